#!/bin/bash
# steplace sandbox, and the installed files.
# shellcheck disable=SC2016 # The sandboxes expand their own variables.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

test_nodes_are_hosts_of_their_own() {
  in_job
  expect_equal "n1 n2 n3 n4" "$(srun hostname | sort | xargs)"
  srun bash -c 'touch /dev/shm/from-$(hostname)'
  expect_equal "1 1 1 1" "$(srun bash -c 'ls /dev/shm/from-* | wc -l' | xargs)"
}

test_flags() {
  expect_equal "2/1000 8/1000 2/1000" "$(steplace sandbox -N3 --cpus 2,2:2:2 --memory 1000 -- sinfo -hNo %c/%m | xargs)"
  expect_equal "ClusterName = mine" "$(steplace sandbox --conf ClusterName=mine -- scontrol show config 2>&1 | grep ClusterName | xargs)"
  expect_error "slurmctld did not start.*Nonsense" steplace sandbox --conf Nonsense=1 -- true
  expect_error "write sizes like" steplace sandbox --cpus many
  expect_error "cannot run /missing" steplace sandbox -- /missing
}

test_status_and_input_pass_through() {
  steplace sandbox -N1 -- bash -c 'exit 5' || status=$?
  expect_equal 5 "$status"
  expect_equal n1 "$(echo 'srun hostname' | SHELL=/bin/sh steplace sandbox -N1 2>/dev/null)"
}

test_is_cut_off_from_the_host() {
  expect_equal "" "$(SLURM_JOB_ID=7 SLURM_CONF=/missing SBATCH_PARTITION=real steplace sandbox -N1 -- \
    bash -c 'srun true; printenv SLURM_JOB_ID SBATCH_PARTITION; grep -v -e ^Iface -e ^br0 /proc/net/route; true' 2>&1)"
  for kind in net pid mnt ipc uts; do
    [[ $(steplace sandbox -N1 -- readlink /proc/self/ns/$kind) != "$(readlink /proc/self/ns/$kind)" ]]
  done
}

test_leaves_nothing_behind() {
  scratch=$(mktemp -d)
  trap 'rm -r "$scratch"' EXIT
  for signal in TERM KILL; do
    HOME=$scratch TMPDIR=$scratch steplace sandbox -N2 -- salloc --quiet -N2 srun --node-exclusive -n1 \
      bash -c "readlink /proc/self/ns/pid >$scratch/namespace; exec sleep infinity" </dev/null &
    await test -s "$scratch/namespace"
    namespace=$(cat "$scratch/namespace")
    rm "$scratch/namespace"
    ! has_no_processes "$namespace" || fail "the sandbox's processes cannot be seen"
    kill -$signal $!
    wait $! || true
    await has_no_processes "$namespace"
    expect_equal "" "$(ls -A "$scratch")"
    [[ ! -e /run/steplace ]]
  done
}

has_no_processes() {
  [[ -z $(find /proc -maxdepth 3 -path '/proc/[0-9]*/ns/pid' -lname "${1//[][]/?}" 2>/dev/null) ]]
}

needs_user_namespaces() {
  unshare --user --map-root-user true 2>/dev/null || skip "this machine forbids user namespaces"
}

test_installed_copy_works_without_root() {
  needs_user_namespaces
  prefix=$(mktemp -d /tmp/'any prefix.XXXXXX')
  trap 'rm -r "$prefix"' EXIT
  chmod 755 "$prefix"
  cmake --install "$(dirname "$(command -v steplace)")/.." --prefix "$prefix" >/dev/null
  as_user=()
  # Slurm 26.05 does not run as "nobody".
  ((EUID != 0)) || as_user=(setpriv --reuid=daemon --regid=daemon --clear-groups)
  cd /
  expect_equal "0: n2 1: n1 $prefix" "$("${as_user[@]}" "$prefix/bin/steplace" sandbox -- salloc --quiet -N2 bash -c '
    srun --node-exclusive --rank0=n2 -N2 -l hostname | sort
    steplace report --json | jq -e ".tasks | length == 2" >/dev/null && realpath /run/steplace/steplace.so | sed "s|/lib.*||"' </dev/null 2>&1 | xargs)"
}

test_says_when_user_namespaces_are_forbidden() {
  needs_user_namespaces
  expect_error "needs user namespaces, and this machine forbids them" unshare --user --map-root-user bash -c \
    'echo 0 >/proc/sys/user/max_user_namespaces; exec setpriv --bounding-set=-all --inh-caps=-all steplace sandbox -- true'
}

test_demo() {
  output=$("$TESTS/../etc/demo" --no-build </dev/null 2>&1)
  expect_match "shares? a node.*waits for 1 node of its own.*rank 0 is on n2.*CPUS_ALLOWED" "$output"
}

run_test "$@"
