#!/bin/bash
# An srun is killed, interrupted or stopped, or its step is ended for it. waiting.sh has the simpler cases.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

# As a shell with job control starts it, since the kernel spares other process groups Ctrl-Z.
in_foreground() {
  set -m
  "$@"
  set +m
}

test_ctrl_c_of_a_holder() {
  in_job -N1
  in_foreground hold holder --node-exclusive --disable-status
  enqueue next --node-exclusive
  kill -INT "${SRUN_PID[holder]}"
  expect_start_within 2 next
  expect_equal "" "$(or_none pgrep -f 'task holder hold')"
  finish next
}

test_ctrl_z_of_a_waiter() {
  in_job -N1
  hold xholder --node-exclusive
  in_foreground enqueue xstopped --node-exclusive
  enqueue xnext --node-exclusive
  kill -TSTP "${SRUN_PID[xstopped]}"
  await is_stopped "${SRUN_PID[xstopped]}"
  finish xholder
  expect_start_within 2 xnext
  kill -CONT "${SRUN_PID[xstopped]}"
  finish xnext xstopped
  expect_no_breach
}

test_ctrl_z_on_another_host_before_the_step_is_created() { stop_on_another_host_before_creation TSTP; }
test_sigstop_on_another_host_before_the_step_is_created() { stop_on_another_host_before_creation STOP; }

stop_on_another_host_before_creation() {
  in_job -N2
  srun --track-steps true
  without_plugin hold unseen -N1 -n1 -w n1
  # shellcheck disable=SC2016 # for the shell on the node
  on_node n2 bash -c 'set -m; srun -J late --rank0=n1 -n1 "$0" late 0 & echo $! >pid; sleep 99' "$TASK"
  await is_in_state late starting
  enqueue xnext --node-exclusive -n1 -w n1
  kill "-$1" "$(<pid)"
  await is_stopped "$(<pid)"
  finish unseen
  expect_start_within 2 xnext
  kill -CONT "$(<pid)"
  finish xnext
  await has_started late
  expect_no_breach
}

# Slurm keeps a step for as long as its srun is stopped.
test_ctrl_z_of_a_holder() {
  in_job -N1
  in_foreground hold xstopped --node-exclusive
  enqueue xnext --node-exclusive
  kill -TSTP -- "-${SRUN_PID[xstopped]}"
  await grep -qs "waits for .* held by 1.0 (xstopped)" xnext.err
  is_stopped "${SRUN_PID[xstopped]}"
  kill -CONT -- "-${SRUN_PID[xstopped]}"
  finish xstopped
  expect_start_within 2 xnext
  finish xnext
  expect_no_breach
}

is_not_in_slurm() {
  [[ -z $(steps_in_slurm | or_none grep " $1$") ]]
}

test_killed_process_group_holds_until_the_step_is_gone() {
  in_job -N1
  in_foreground hold xorphan --node-exclusive
  enqueue xnext --node-exclusive
  kill -KILL -- "-${SRUN_PID[xorphan]}"
  await is_in_state xorphan orphaned
  await grep -qs "waits for .* held by 1.0 (xorphan)" xnext.err
  touch xorphan.go
  await is_not_in_slurm xorphan
  expect_start_within 2 xnext
  finish xnext
  expect_no_breach
}

test_scancel_of_a_holder() {
  in_job -N2
  hold holder --node-exclusive -N2
  enqueue next --node-exclusive -N2
  scancel 1.0
  expect_start_within 2 next
  expect_equal "" "$(or_none pgrep -f 'task holder hold')"
  finish next
}

test_step_leaked_by_a_killed_srun_is_removed() {
  in_job -N1
  leak_a_step leaked --node-exclusive
  launch next --node-exclusive
  expect_start_within 2 next
  finish next
  has_step_manager || await no_steps_in_slurm
}

test_leaked_step_holds_back_no_plain_step() {
  in_job -N1
  leak_a_step leaked --track-steps
  expect_equal n1 "$(map_of -n1 2>plain.err)"
  expect_equal n1 "$(map_of -n1 -c1 2>plain.err)"
}

test_leaked_step_that_the_ledger_never_knew() {
  in_job -N2
  hold x --node-exclusive -n1 -w n2
  without_plugin srun -N1 -n1 -w n1 -o /proc/missing/x true 2>leak.err || true
  (($(steps_in_slurm | wc -l) == 2)) || skip "this Slurm does not show the leaked step"
  expect_equal n1 "$(map_of -N1 -n1 -w n1 2>plain.err)"
  finish x
}

test_step_leaked_from_another_host_before_the_ledger() {
  in_job -N2
  ! has_step_manager || skip "a step manager lets no user remove a step"
  on_node n2 sh -c 'srun -N1 -n1 -w n2 -o /proc/missing/x true; touch leaked'
  await test -e leaked
  [[ $(steps_in_slurm) == *true* ]] || skip "this Slurm does not show the leaked step"
  expect_equal "n1 n2" "$(timeout "$DEADLINE" srun --quiet --node-exclusive -N2 hostname | sort | xargs)"
}

# The pending step is created once the holder has gone, and only then needs a new coordinator, which reads the garbage.
test_step_that_cannot_be_entered_is_not_leaked() {
  in_job -N1
  ! has_step_manager || skip "a step manager lets no user remove a step"
  hold holder --track-steps -n1
  created=$(requests REQUEST_JOB_STEP_CREATE)
  launch late --track-steps -n1
  await has_more_create_requests_than "$created"
  await journal_has '"claimed","ticket":2,'
  echo garbage >>"$(ledger_folder)/journal.jsonl"
  kill_coordinator
  touch holder.go
  expect_status 1 late
  expect_match "cannot read .*journal.jsonl" "$(cat late.err)"
  await no_steps_in_slurm
}

run_test "$@"
