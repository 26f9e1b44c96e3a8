#!/bin/bash
# What is different where a job's steps are managed on its batch host. tests/matrix runs all other tests that way too.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

in_managed_job() {
  has_step_manager || skip "tests/matrix runs this, on Slurm 24.11 and later"
  in_job "$@"
  expect_equal n1 "${SLURM_STEPMGR:-}"
}

test_step_that_starts_over_runs_once_with_all_its_input_and_leaves_nothing() {
  in_managed_job -N2
  hold x --node-exclusive -n1 -w n2
  local program=(sh -c 'echo ran >>runs; cat >>received')
  echo input | srun -n1 "${program[@]}" : -n1 "${program[@]}" 2>parts.err &
  await grep -qs 'starts over' parts.err
  await is_in_state sh waiting
  finish x
  wait $!
  expect_equal "ran ran input" "$(cat runs received | xargs)"
  await no_steps_in_slurm
}

has_asked_more_than() {
  (($(requests REQUEST_JOB_STEP_INFO) > $1))
}

# The controller lists none of a suspended job's steps.
test_orphan_of_a_suspended_job_keeps_its_node() {
  in_managed_job -N1
  setsid srun -J xorphan --node-exclusive -n1 "$TASK" xorphan hold &
  await has_started xorphan
  kill -KILL -- "-$!"
  enqueue xnext --node-exclusive -n1
  await is_in_state xorphan orphaned
  scontrol suspend "$SLURM_JOB_ID"
  await has_asked_more_than $(($(requests REQUEST_JOB_STEP_INFO) + 3))
  scontrol resume "$SLURM_JOB_ID"
  expect_waiting xnext
  scancel "$SLURM_JOB_ID.0"
  finish xnext
}

run_test "$@"
