#!/bin/bash
# What it is like to wait in the queue, and what happens when an srun fails or dies.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

test_waiters_start_in_order_for_one_request_each() {
  in_job -N1
  hold x0 --node-exclusive -n1
  for number in $(seq 20); do enqueue "x$number" --node-exclusive -n1; done
  finish x{0..20}
  expect_equal "$(echo x{0..20})" "$(start_order)"
  expect_equal 21 "$(requests REQUEST_JOB_STEP_CREATE)"
  expect_no_breach
}

test_waiters_say_why_once_and_ask_nothing_meanwhile() {
  in_job -N1
  hold sim --node-exclusive -n1
  before=$(requests)
  launch first --node-exclusive -n1
  launch quiet --node-exclusive -n1 --quiet
  await grep -qs waits first.err
  launch second -n1
  await grep -qs waits second.err
  expect_equal "$before" "$(requests)"
  finish sim first quiet second
  expect_equal "srun: steplace: step first waits for 1 node of its own: n1 is held by 1.0 (sim)" "$(cat first.err)"
  expect_match "held by 1.0 .sim.; --share-with=STEP would" "$(cat second.err)"
  expect_equal "" "$(cat quiet.err sim.err)"
}

test_signals_end_a_wait() {
  in_job -N1
  hold holder --node-exclusive -n1
  for signal in INT TERM HUP; do
    enqueue $signal --node-exclusive -n1
    kill -$signal "${SRUN_PID[$signal]}"
    expect_status $((128 + $(kill -l $signal))) $signal
  done
  expect_equal holder "$(steps true .name)"
  finish holder
  expect_equal holder "$(start_order)"
}

test_immediate_gives_up_as_srun_does() {
  in_job -N1
  srun --node-exclusive --immediate -n1 true
  hold holder --node-exclusive -n1
  expect_refusal "gave up under --immediate.*held by 1.1" --node-exclusive -n1 --immediate
  started=$SECONDS
  SLURM_EXIT_ERROR=42 launch bounded --node-exclusive -n1 --immediate=3
  expect_status 42 bounded
  ((SECONDS - started >= 2))
  enqueue patient --node-exclusive -n1 --immediate=600
  finish holder patient
}

test_exit_status_is_the_tasks() {
  in_job -N1
  srun --node-exclusive -n1 bash -c 'exit 7' 2>/dev/null || status=$?
  expect_equal "7 7" "$status $(steplace status --all --json | jq '.steps[0].exit_status')"
  srun --node-exclusive --immediate -n1 true
}

test_failed_create_frees_its_nodes() {
  in_job -N1 --conf MaxStepCount=3
  for _ in 1 2; do srun --node-exclusive -n1 true; done
  hold last --node-exclusive -n1
  enqueue fourth --node-exclusive -n1
  enqueue fifth --node-exclusive -n1
  finish last
  expect_status 1 fourth
  expect_status 1 fifth
  expect_match "Step limit" "$(cat fifth.err)"
  expect_equal "" "$(steps true .name)"
}

test_step_that_srun_leaks_is_removed() {
  in_job -N1
  for option in --node-exclusive --rank0=n1; do
    expect_error "Could not open stdout" srun $option -n1 -o /proc/missing/x true
    expect_equal "" "$(steps true .name)"
    # It lets no user remove a step, so the CPUs stay taken for all but exclusive steps.
    if has_step_manager; then
      srun --immediate --node-exclusive -n1 true
      return
    fi
    expect_equal "" "$(steps_in_slurm)"
  done
  srun --immediate -n1 true
}

test_killed_waiter_blocks_nobody() {
  in_job -N1
  hold holder --node-exclusive -n1
  enqueue killed --node-exclusive -n1
  enqueue next --node-exclusive -n1
  kill -KILL "${SRUN_PID[killed]}"
  finish holder next
  expect_equal "holder next" "$(start_order)"
}

test_stopped_waiter_is_passed_and_keeps_its_place() {
  in_job -N1
  hold holder --node-exclusive -n1
  for name in stopped next last; do enqueue $name --node-exclusive -n1; done
  kill -STOP "${SRUN_PID[stopped]}"
  finish holder
  await has_started next
  kill -CONT "${SRUN_PID[stopped]}"
  await waits_for_a_node stopped
  finish next stopped last
  expect_equal "holder next stopped last" "$(start_order)"
}

waits_for_a_node() {
  [[ $(steps ".name == \"$1\"" .reason) == *"held by"* ]]
}

test_killed_holder_frees_its_node() {
  in_job -N1
  hold holder --node-exclusive -n1
  enqueue next --node-exclusive -n1
  kill -KILL "${SRUN_PID[holder]}"
  await has_started next
  expect_equal "" "$(or_none pgrep -f 'task holder hold')"
  finish next
}

test_orphaned_step_keeps_its_node() {
  in_job -N1
  set -m
  hold xorphan --node-exclusive -n1
  set +m
  enqueue xnext --node-exclusive -n1
  kill -KILL -- "-${SRUN_PID[xorphan]}"
  await grep -qs '"event":"orphaned"' "$(ledger_folder)/journal.jsonl"
  is_in_state xorphan orphaned
  expect_waiting xnext
  touch xorphan.go
  finish xnext
  expect_no_breach
}

test_waiter_outlives_a_deleted_ledger() {
  in_job -N1
  hold xholder --node-exclusive -n1
  enqueue xnext --node-exclusive -n1
  mv "$(ledger_folder)" deleted
  await is_in_state xnext waiting
  finish xholder xnext
  expect_no_breach
}

test_waiters_end_with_their_job() {
  in_sandbox -N1
  job=$(sbatch --parsable -o /dev/null --wrap 'sleep infinity')
  await is_running "$job"
  hold holder --jobid="$job" --node-exclusive -n1
  enqueue waiter --jobid="$job" --node-exclusive -n1
  scancel "$job"
  expect_status 1 waiter
}

test_immediate_sees_past_a_killed_holder() {
  in_job -N1 --plugin-arg name_wait=0
  for check in immediate join; do
    hold $check --node-exclusive -n1
    kill -KILL "${SRUN_PID[$check]}"
    await no_steps_in_slurm
    if [[ $check == join ]]; then expect_refusal "no such step" --rank0=step:join; else srun --immediate true; fi
  done
}

test_stopped_srun_that_is_pending_in_slurm_keeps_its_dependents() {
  in_job -N2
  hold a --track-steps -N1 -n1 -w n1
  enqueue pending -N1 -n1 -w n1
  enqueue dependent --after-step=pending -n1 -w n2
  kill -STOP "${SRUN_PID[pending]}"
  await grep -qs "waits for .*pending has not ended" dependent.err
  expect_waiting dependent
  kill -CONT "${SRUN_PID[pending]}"
  finish a pending dependent
  expect_equal "a pending dependent" "$(start_order)"
}

run_test "$@"
