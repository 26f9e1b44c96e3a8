#!/bin/bash
# The queue on a real NFS, on an emulated machine. Each node is a client of its own, and root is squashed.
# These tests are slow.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

NFS_STEPS=${NFS_STEPS:-18}

# on_nfs MOUNT_OPTIONS...: like in_job, with a node for each argument. The job is alice's, and the state folder is in
# her home, which each node sees through its own client.
on_nfs() {
  if [[ ! ${EMULATED:-} ]]; then
    local tools
    tools=$(dirname "${KERNEL_FOLDER:-}")/nfs-tools
    [[ -d ${KERNEL_FOLDER:-} && -d $tools ]] || skip "there is no kernel or NFS server to emulate; tests/run fetches them"
    exec "$TESTS/emulated/machine" "$KERNEL_FOLDER" -- "$TESTS/emulated/with-nfs" "$tools" "$@" -- \
      env EMULATED=1 DEADLINE=120 NFS_STEPS="$NFS_STEPS" "$TEST_FILE" "$TEST_NAME"
  fi
  [[ ${STEPLACE_SANDBOX:-} ]] || add_alice
  in_sandbox -N$# --plugin-arg state_dir=%h/state
  chmod 777 .
  for number in $(seq $#); do as_root_on "n$number" mount --bind "/nfs/$number" /shared; done
  expect_error "Permission denied" ls /shared/alice
  # When a client's first requests come at once, this server may leave them unanswered for up to a minute.
  for number in $(seq $#); do HOST=n$number as_alice flock /shared/alice/first true; done
  as_alice salloc --quiet --no-shell --exclusive -N$#
  export SLURM_JOB_ID=1
  # As with the programs, it is for the caller to judge their status.
  # shellcheck disable=SC2317 # The harness calls these.
  {
    srun() { as_alice srun "$@" || return; }
    steplace() { as_alice steplace "$@" || return; }
  }
}

add_alice() {
  echo 'alice:x:4001:4001::/shared/alice:/bin/bash' >>/etc/passwd
  install -d -m 700 -o 4001 -g 4001 /export/alice
  mkdir /shared
  # The sources and the build may be in somebody's home.
  for path in "$TEST_FILE" "$(command -v steplace)"; do
    while path=$(dirname "$path") && [[ $path != / ]]; do chmod o+rx "$path"; done
  done
}

as_root_on() {
  nsenter --mount --uts --ipc --wd=. --target "$(<"$STEPLACE_SANDBOX/$1.pid")" "${@:2}"
}

# as_alice COMMAND...: on the node that $HOST names.
as_alice() {
  as_root_on "${HOST:-n1}" setpriv --reuid 4001 --regid 4001 --clear-groups "$@"
}

# As the server has it.
journal() {
  cat /export/alice/state/sandbox/1/journal.jsonl
}

has_ends() {
  (($(journal | or_none grep -c '^{"event":"ended"') >= $1))
}

# feed NODE FIRST: from that node, runs every sixth step, one after another.
feed() {
  local flags=("-n1" "-n1 -c1" "-n1 --overlap" "-n3" "-N3 -n3 --exact") name number words
  RANDOM=$2
  for number in $(seq "$2" 6 "$NFS_STEPS"); do
    read -ra words <<<"${flags[RANDOM % ${#flags[@]}]}"
    name=plain$number
    if ((RANDOM % 4)); then name=x$number words+=(--node-exclusive); fi
    HOST=$1 srun -J "$name" --track-steps "${words[@]}" "$TASK" "$name" 0.$((RANDOM % 9 + 1)) 2>>steps.err
  done
}

# The sruns of all three clients race to start the ledger, too.
expect_a_sound_queue() {
  local pids=()
  for first in 1 2 3 4 5 6; do
    feed "n$((first % 3 + 1))" $first &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || fail "a step failed: $(grep -v "waits for" steps.err)"; done
  expect_no_breach
  expect_equal "$NFS_STEPS" "$(awk '$1 == "end" && $3 == 0' tasks.log | wc -l)"
  await has_ends "$NFS_STEPS"
  for event in arrived ended; do
    expect_equal "$(seq "$NFS_STEPS")" "$(journal | jq "select(.event == \"$event\").ticket" | sort -n)"
  done
  expect_equal "n1 n2 n3" "$(journal | jq -r '.request.owner.process.host // empty' | sort -u | xargs)"
  expect_equal "$(grep -c ^start tasks.log)" "$(cat /export/alice/state/sandbox/1/nodes/*.jsonl | jq .rank | wc -l)"
  expect_equal "$NFS_STEPS" "$(HOST=n2 steplace status --all --json | jq '.steps | length')"
  echo "$NFS_STEPS steps, $(grep -c 'waits for' steps.err) of which said that they wait"
}

expect_the_dead_to_be_missed() {
  HOST=n1 hold xholder --node-exclusive -N3
  HOST=n2 enqueue xdoomed --node-exclusive -N3
  HOST=n3 enqueue xlast --node-exclusive -N3
  await grep -q xdoomed /export/alice/state/sandbox/1/journal.jsonl
  kill -KILL "$(journal | jq 'select(.request.name == "xdoomed").request.owner.process.pid')"
  await has_ended_in_journal xdoomed
  expect_equal "running waiting" "$(steps true .state)"
  finish xholder xlast
  expect_no_breach
}

has_ended_in_journal() {
  journal | jq -e --slurp "any(.event == \"ended\" and .request.name == \"$1\")" >/dev/null
}

# A client remembers that a name was not there. By default it does for 30 to 60 s, which an emulator may outlast.
LONG_MEMORY=acdirmin=600,acdirmax=600

# miss HOST FIRST THEN: runs two command lines there; the second once HOST.again exists, with its output in HOST.out and
# HOST.err. They share a shell, as newer kernels ask the server again after each login.
miss() {
  HOST=$1 as_alice bash -ec "$2; : >$1.missed; until [[ -e $1.again ]]; do sleep 0.2; done; $3" >"$1.out" 2>"$1.err" &
  SRUN_PID[$1]=$!
  await test -e "$1.missed"
}

test_plain_step_finds_a_ledger_that_it_missed_before() {
  on_nfs vers=4.2 vers={4.2,3},$LONG_MEMORY
  for host in n2 n3; do miss $host "srun -n1 -w $host true" "srun -J $host --overlap -n1 -w n1 ${TASK@Q} $host hold"; done
  HOST=n1 hold xholder --node-exclusive -n1 -w n1
  touch n{2,3}.again
  for host in n2 n3; do await grep -qs "step $host waits for 1 node\|error" $host.err; done
  expect_waiting n2 n3
  finish xholder n2 n3
  expect_no_breach
}

test_our_steps_and_commands_find_a_folder_that_they_missed_before() {
  on_nfs vers=4.2 vers={4.2,3,4.2},$LONG_MEMORY
  for host in n2 n3; do miss $host "test ! -e /shared/alice/state" "srun --node-exclusive -J second -n1 true"; done
  miss n4 "test ! -e /shared/alice/state" "steplace status --all --json"
  HOST=n1 srun --node-exclusive -J first -n1 true
  touch n{2,3}.again
  finish n2 n3
  touch n4.again
  finish n4
  expect_equal "first second second" "$(jq -r '.steps[].name' n4.out | xargs)"
}

test_report_finds_records_that_it_missed_before() {
  on_nfs vers=4.2 vers=3,$LONG_MEMORY
  srun --track-steps -n1 -w n2 true
  miss n2 "steplace report --timeout 100 >/dev/null" "steplace report --timeout 100 --json"
  srun -n1 -w n1 true
  touch n2.again
  finish n2
  expect_equal "n2 n1" "$(jq -r '.tasks[].node' n2.out | xargs)"
}

test_ledger_of_an_earlier_run_is_set_aside_once() {
  on_nfs vers=4.2 vers={4.2,3},$LONG_MEMORY
  local rerun="env SLURM_RESTART_COUNT=1 srun --node-exclusive -n1"
  srun --track-steps -n1 true
  await has_ends 1
  for host in n2 n3; do miss $host "test -e /shared/alice/state/sandbox/1/journal.jsonl" "$rerun -J second true"; done
  kill -KILL "$(coordinators)"
  await has_no_coordinator
  journal | sed '1s/"submitted":./"submitted":2/' >earlier.jsonl
  cat earlier.jsonl >/export/alice/state/sandbox/1/journal.jsonl
  as_alice bash -c "$rerun -J first -w n1 true"
  touch n{2,3}.again
  finish n2 n3
  await has_ends 3
  expect_equal "first second second" "$(journal | jq -r 'select(.event == "ended").request.name' | xargs)"
}

test_queue_on_nfs_4() {
  on_nfs vers=4.2 vers=4.2 vers=4.0
  expect_a_sound_queue
  expect_the_dead_to_be_missed
}

test_queue_on_nfs_3() {
  on_nfs vers=3 vers=3 vers=3
  expect_a_sound_queue
  expect_the_dead_to_be_missed
}

test_queue_on_nfs_without_locks() {
  on_nfs vers=3,nolock vers=3,nolock vers=3,local_lock=posix
  expect_a_sound_queue
}

run_test "$@"
