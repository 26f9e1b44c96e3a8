#!/bin/bash
# The job's coordinator: how it starts, is found, is replaced and ends.
# shellcheck disable=SC2016 # The scripts expand their own variables.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

# enqueue_on NODE NAME SRUN FLAGS...: like enqueue, from that node. NAME.status gets srun's.
enqueue_on() {
  launch_on "$@"
  await is_in_state "$2" waiting
}

launch_on() {
  on_node "$1" bash -c 'srun -J "$0" "$@" 2>"$0.err"; echo $? >"$0.status"' "$2" "${@:3}" "$TASK" "$2" hold
}

has_coordinator_other_than() {
  [[ $(coordinators) =~ ^[0-9]+$ && $(coordinators) != "$1" ]]
}

test_killed_with_waiters_on_three_hosts() {
  in_job -N3
  hold xholder --node-exclusive -N3
  enqueue_on n2 xa --node-exclusive -N3
  enqueue xb --node-exclusive -N3
  enqueue_on n3 xc --node-exclusive -N3 --after-step=ok:xholder
  enqueue xd --node-exclusive -N3 --nice=1
  for _ in 1 2 3; do
    old=$(coordinators)
    kill_coordinator
    await has_coordinator_other_than "$old"
  done
  touch x{a,b,c,d}.go
  finish xholder xb
  finish_far xa xc
  finish xd
  expect_no_breach
  expect_match "^xholder xa xb " "$(start_order)"
  await journal_has '"ended".*"xd"'
  expect_equal "xholder:0 xa:0 xb:0 xc:0 xd:0" "$(outcomes)"
}

test_killed_without_a_state_folder() {
  in_job -N1 --plugin-arg state_dir=/proc/steplace
  hold xholder --node-exclusive
  for number in $(seq 8); do enqueue "x$number" --node-exclusive; done
  enqueue plain --overlap
  kill_coordinator
  await is_exclusive xholder
  finish xholder x{1..8} plain
  expect_no_breach
  expect_equal "$(echo xholder x{1..8} plain)" "$(start_order)"
}

test_killed_while_a_holders_srun_is_stopped_or_dead() {
  in_job -N2
  hold xstopped --node-exclusive -n1 -w n1
  setsid srun -J xorphan --node-exclusive -n1 -w n2 "$TASK" xorphan hold &
  await has_started xorphan
  await journal_has '"started","ticket":2,'
  kill -STOP "${SRUN_PID[xstopped]}"
  kill -KILL -- "-$!"
  kill_coordinator
  enqueue plain --overlap -N1 -n1
  await grep -qs "waits for .* held by 1.0 (xstopped) and 1.1 (xorphan)" plain.err
  kill -CONT "${SRUN_PID[xstopped]}"
  touch xorphan.go
  finish plain xstopped
  expect_no_breach
}

test_stopped_one_is_resumed_from_its_own_host() {
  in_job -N1
  hold xholder --node-exclusive
  enqueue xnext --node-exclusive
  kill -STOP "$(coordinators)"
  expect_equal "running waiting" "$(await journal_has '"came_first"' && steps true .state)"
  touch xholder.go
  expect_start_within 2 xnext
  finish xholder xnext
}

test_stopped_one_is_replaced_from_another_host() {
  in_job -N2
  srun -J first --track-steps true
  old=$(coordinators)
  await journal_has '"ended"'
  # Past its last look at the folder. With nothing left to write, only the resumption makes it look again.
  sleep 1
  kill -STOP "$old"
  launch_on n2 xfar --node-exclusive -N2 --after-step=ok:first
  await has_started xfar
  kill -CONT "$old"
  await is_gone "$old"
  enqueue xnear --node-exclusive -N2
  finish_far xfar
  finish xnear
  expect_no_breach
  await journal_has '"ended".*"xnear"'
  expect_equal "first:0 xfar:0 xnear:0" "$(outcomes)"
}

test_started_inside_a_step() {
  in_job -N2
  end_with_the_step_that_started_it outliving
}

test_two_hosts_start_one_at_once() {
  in_sandbox -N4
  for job in 1 2 3; do
    salloc --quiet --no-shell --exclusive -N4
    mkfifo "go$job"
    for node in n1 n2 n3 n4; do
      SLURM_JOB_ID=$job on_node $node bash -c ': >"$1.ready"; : <"$2"; srun -J "$1" --node-exclusive -N4 "$0" "$1" 0.05' \
        "$TASK" "x$job$node" "go$job"
      await test -e "x$job$node.ready"
    done
    exec 3>"go$job"
    for node in n1 n2 n3 n4; do SLURM_JOB_ID=$job await journal_has "\"ended\".*\"x$job$node\""; done
    exec 3>&-
    expect_equal 1 "$(coordinators | wc -l)"
    scancel $job
    await has_no_coordinator
  done
  expect_no_breach
  expect_equal "" "$(cat n?.log | or_none grep -v 'waits for 4 nodes')"
}

test_broken_connections() {
  in_job -N2
  srun -J first --track-steps true
  launch_on n2 xholder --node-exclusive -N2
  await has_started xholder
  enqueue_on n2 xfar --node-exclusive -N2 --after-step=ok:xholder
  old=$(coordinators)
  broken=$(break_connections)
  ((broken > 0)) || skip "this kernel lets no process take another's sockets"
  expect_equal 2 "$broken"
  expect_waiting xfar
  finish_far xholder xfar
  expect_no_breach
  expect_equal "$old first:0 xholder:0 xfar:0" "$(coordinators) $(outcomes)"
}

test_stale_address_after_a_requeue() {
  in_sandbox -N2
  sbatch --quiet --requeue -N2 -o job.out --wrap 'sleep infinity'
  export SLURM_JOB_ID=1
  for run in 0 1 2; do
    await is_running 1
    launch_on "n$((run % 2 + 1))" "x$run" --node-exclusive -N2
    await has_started "x$run"
    finish_far "x$run"
    expect_equal "x$run:0" "$(outcomes)"
    # The first is alive as the next run starts, and the second is not.
    if ((run == 1)); then kill_coordinator; fi
    scontrol requeuehold 1
    await is_pending
    # Slurm's credentials go by seconds, so a run must not start in the one in which the last was revoked.
    await is_past $((EPOCHSECONDS + 1))
    scontrol update JobId=1 StartTime=now
    scontrol release 1
  done
  await is_running 1
  expect_equal n1 "$(SLURM_RESTART_COUNT=3 srun -N1 -n1 -w n1 hostname 2>&1)"
  [[ ! -e $(ledger_folder) ]] || fail "a run that uses no option has a ledger"
  expect_equal 3 "$(find $LEDGERS -name journal.jsonl | wc -l)"
}

is_past() {
  ((EPOCHSECONDS > $1))
}

is_pending() {
  [[ $(squeue -hj 1 -o %T) == PENDING ]]
}

test_ends_with_its_job_and_leaves_a_whole_ledger() {
  in_sandbox -N2
  local script='srun --node-exclusive -n1 true & srun --node-exclusive -n1 true; wait' job=0 way
  for way in "sbatch --quiet --wait -N2 -o /dev/null --wrap" "salloc --quiet -N2 bash -c" "srun -J true -N1 --track-steps bash -c"; do
    read -ra words <<<"$way"
    if [[ $way == srun* ]]; then script=true; fi
    "${words[@]}" "$script"
    ended=$(clock)
    await has_no_coordinator
    expect_within 2000 $(($(clock) - ended))
    job=$((job + 1))
    expect_match '^(true:0 ?)+$' "$(SLURM_JOB_ID=$job outcomes)"
  done
}

switches_of() {
  cat "/proc/$1"/task/*/status | awk '/ctxt_switches/ {sum += $2} END {print sum}'
}

# Whether it has not run at all for a second.
is_at_rest() {
  local before
  before=$(switches_of "$1")
  sleep 1
  [[ $(switches_of "$1") == "$before" ]]
}

test_small_and_at_rest_while_nothing_changes() {
  in_job -N2
  hold xholder --node-exclusive -N2
  pid=$(coordinators)
  await is_at_rest "$pid"
  enqueue xnext --node-exclusive -N2
  await is_at_rest "$pid"
  finish xholder xnext
  before=$(requests)
  await is_at_rest "$pid"
  (($(requests) <= before + 1)) || fail "it asks the controller while the job is idle"
  (($(awk '/^Pss:/ {print $2}' "/proc/$pid/smaps_rollup") < 10000)) || fail "$(cat "/proc/$pid/smaps_rollup")"
}

test_more_sruns_than_its_starter_may_open_files() {
  in_job -N1
  ulimit -Sn 64
  hold xholder --node-exclusive
  for _ in $(seq 100); do srun --quiet --node-exclusive true & done
  await has_waiters 100
  finish xholder
  wait
  expect_equal 101 "$(steplace history --json | jq '[.steps[] | select(.exit_status == 0)] | length')"
}

has_waiters() {
  (($(steps '.state == "waiting"' .name | wc -w) == $1))
}

test_port_is_one_of_sruns() {
  in_job -N1 --conf SrunPortRange=31000-31040
  srun --track-steps true
  read -r _ _ port _ <"$(ledger_folder)/coordinator"
  ((port >= 31000 && port <= 31040)) || fail "it listens on $port"
}

test_clock_of_an_sruns_host_does_not_count() {
  in_job -N2
  # Slurm's own library then sees that time too.
  skewed() { FAKETIME_DONT_FAKE_MONOTONIC=1 faketime -f "$@"; }
  srun -J sim --track-steps -N1 -n1 false 2>/dev/null || true
  hold xholder --node-exclusive -N2
  skewed +15s srun -J xahead --node-exclusive -N2 --after-step=late env -u LD_PRELOAD "$TASK" xahead 0 2>ahead.err &
  await is_in_state xahead waiting
  skewed -15s srun -J late --node-exclusive -N2 env -u LD_PRELOAD "$TASK" late 0 2>late.err &
  await is_in_state late waiting
  finish xholder
  wait
  expect_equal "xholder late xahead" "$(start_order)"
  skewed +15s srun -J sim -N1 -n1 true
  if journal_has '"lapsed"'; then fail "a grant has lapsed"; fi
  expect_equal 0 "$(steplace history --json | jq '[.steps[] | select(.wait_seconds + .run_seconds > 14)] | length')"
}

test_srun_in_a_container_knows_the_step_around_it() {
  in_job -N1
  unshare -pf --mount-proc true || skip "this user cannot make a pid namespace"
  expect_equal n1 "$(timeout "$DEADLINE" srun -n1 -c1 unshare -pf --mount-proc srun --node-exclusive -n1 -w n1 --cpu-bind=none hostname 2>&1)"
}

test_sruns_with_one_pid_in_two_containers() {
  in_job -N1
  unshare -pf --mount-proc true || skip "this user cannot make a pid namespace"
  hold xholder --node-exclusive
  for name in xa xb; do unshare -pf --mount-proc srun -J $name --node-exclusive "$TASK" $name 0.1 2>$name.err & done
  await has_waiters 2
  finish xholder
  wait
  expect_no_breach
  expect_match "^xholder:0 x[ab]:0 x[ab]:0$" "$(outcomes)"
}

run_test "$@"
