#!/bin/bash
# Real masks on an emulated node with two sockets and two threads a core.
# These tests are slow.
# shellcheck disable=SC2016 # The tasks expand their own variables.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

# on_two_sockets [SANDBOX FLAGS]: like in_job, with two such nodes.
on_two_sockets() {
  if [[ ! ${EMULATED:-} ]]; then
    [[ -d ${KERNEL_FOLDER:-} ]] || skip "there is no kernel for the emulated machine; tests/run fetches one"
    exec "$TESTS/emulated/two-socket-machine" "$KERNEL_FOLDER" env EMULATED=1 "$TEST_FILE" "$TEST_NAME"
  fi
  in_job -N2 --cpus 2:4:2 "$@"
}

masks() {
  srun --label "$@" grep Cpus_allowed_list /proc/self/status | sort -n | awk '{print $3}' | xargs
}

test_moved_ranks_keep_their_cpus() {
  on_two_sockets
  local differences=0 flags
  while read -ra flags; do
    plain=$(masks -N2 "${flags[@]}" </dev/null)
    moved=$(masks -N2 --rank0=n2 "${flags[@]}" </dev/null)
    echo "${flags[*]}: $plain"
    [[ $plain && $plain == "$moved" ]] || echo "  but with --rank0, difference $((++differences)): $moved"
  done <<'FLAGS'
-n4
-n8 -c2
-n6 -c3 --cpu-bind=cores
-n8 -c1 --hint=nomultithread
-n8 --cpu-bind=threads -m block:cyclic
-n4 -c4 -m block:cyclic
-n8 --cpu-bind=cores -m block:block
-n4 --cpu-bind=sockets -m block:block
-n8 -c1 -m block:block
-n6 -c1 -m block:block
-n16 -c1 -m block:block
-n8 -c2 -m block:block
-n6 -c3 -m block:block
-n6 -c3 --cpu-bind=threads -m block:block
-n6 -c3 --cpu-bind=cores -m block:block
-n6 -c1 --cpu-bind=cores -m block:block
-n6 -c4 --cpu-bind=sockets -m block:block
-n6 -c4 --cpu-bind=ldoms -m block:block
-n6 -c2 --hint=nomultithread -m block:block
-n6 -c1 --hint=compute_bound -m block:block
-n6 -c2 --hint=memory_bound -m block:block
-n4 -c2 --cpu-bind=none -m block:block
-n6 -c1 --hint=multithread -m block:block
-n4 -c2 --threads-per-core=1 --cpu-bind=cores -m block:block
-n4 -c2 --cpu-bind=map_cpu:3,0 -m block:block
FLAGS
  expect_equal 0 "$differences"

  srun --rank0=n2 -N2 -n4 -c4 true
  expect_equal "0-3 0-1 0 0 8-11 4-5 1 1" \
    "$(steplace report --json | jq -r '.tasks[-4:-2][] | .cpus_allowed, .cores, .sockets, .numa_nodes' | xargs)"
}

test_own_bindings_fit_inside_cpusets() {
  on_two_sockets --conf TaskPlugin=task/affinity,task/cgroup
  expect_equal "$(masks -N2 -n4 -c2 -m block:block)" "$(masks -N2 -n4 -c2 -m block:block --rank0=n2)"
  hold hub -N1 -n1 -c2
  expect_equal 0-1 "$(cat /sys/fs/cgroup/cpuset/slurm*/uid_*/job_1/step_2/cpuset.cpus)"
  hold a --rank0=step:hub -n1 -c2
  expect_equal 12-13 "$(masks --rank0=step:hub -n1 -c2)"
  finish a hub
}

run_test "$@"
