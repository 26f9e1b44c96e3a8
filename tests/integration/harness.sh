#!/bin/bash
# The harness itself: a check that does not hold fails its test, wherever it stands. The case_* functions are small
# tests, which the test_* functions run.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

# expect_case STATUS PATTERN NAME: case_NAME exits with that status, and its output matches.
expect_case() {
  local status=0 output
  output=$("$TEST_FILE" "case_$3" 2>&1) || status=$?
  # Not by `fail`, which is under test.
  [[ $status == "$1" && $output =~ $2 ]] && return
  echo "FAILED: expected case_$3 to exit with $1 and to match '$2', but it exited with $status: $output" >&2
  exit 1
}

case_substitution() { : "$(fail planted) $(pwd)"; }
case_nested_substitution() { : "$(true "$(fail planted)")"; }
case_condition() { if [[ $(fail planted) ]]; then :; fi; }
case_pipeline() { fail planted | cat || true; }
case_process_substitution() { cat <(fail planted); }
case_silenced() { (fail planted) 2>/dev/null || true; }
case_before_a_skip() { skip "$(fail planted)"; }
case_before_a_sandbox() { in_sandbox -N1 "$(fail planted)"; }
case_polled() { await eval '(fail planted) || true'; }

case_background() {
  fail planted &
  wait
}

case_background_during_a_wait() {
  fail planted &
  DEADLINE=9999 await false
}

test_failure_in_a_subshell_fails_the_test() {
  for name in substitution nested_substitution condition pipeline process_substitution silenced before_a_skip \
    before_a_sandbox polled background background_during_a_wait; do
    expect_case 1 "FAILED in a subshell: planted" $name
  done
}

case_silent_error() { expect_equal "" "$(env false)"; }
case_error_before_grep() { expect_equal "" "$(env false | or_none grep x)"; }
case_error_of_grep() { expect_equal "" "$(or_none grep x /proc/missing)"; }
case_error_in_a_condition() { [[ -z $(ask false) ]] || true; }
case_error_while_polling() { DEADLINE=0 await has_no_output false; }

has_no_output() {
  [[ -z $(ask "$@") ]]
}

test_error_is_no_empty_answer() {
  expect_case 1 "failed: env false" silent_error
  expect_case 1 "FAILED in a subshell: line [0-9]+ failed" error_before_grep
  expect_case 1 "no answer from: grep" error_of_grep
  expect_case 1 "no answer from: false" error_in_a_condition
  expect_case 1 "never came true" error_while_polling
}

fails_twice() {
  echo >>tries
  (($(wc -l <tries) > 2))
}

case_sound() {
  in_sandbox -N1
  await has_no_output fails_twice
  expect_equal 3 "$(wc -l <tries)"
  expect_equal "" "$(echo a | or_none grep b)"
  # There is no job to ask about at first.
  sbatch --quiet --hold -o /dev/null --wrap "srun -J x --node-exclusive $TASK x hold"
  if DEADLINE=0 comes_true is_in_state x ""; then fail "a job that has not started had a status"; fi
  scontrol release 1
  await is_in_state x running
  await has_started x
  expect_no_breach
  echo passed
}

case_skipped() { skip "for a reason"; }

test_sound_tests_pass() {
  expect_case 0 'passed$' sound
  expect_case 77 "^SKIPPED: for a reason$" skipped
}

case_no_tasks() {
  in_sandbox -N1
  expect_no_breach
}

case_no_status() {
  in_sandbox -N1
  expect_equal "" "$(steps true .name)"
}

case_bad_filter() {
  in_job -N1
  await is_in_state '"' ""
}

case_no_controller() {
  in_sandbox -N1 --conf MessageTimeout=1
  stop_controller
  if no_steps_in_slurm; then :; fi
}

test_queries_need_something_to_go_by() {
  expect_case 1 "no task of a step whose name starts with x has run" no_tasks
  expect_case 1 "no answer from: steplace status" no_status
  expect_case 1 "cannot read the status" bad_filter
  expect_case 1 "no answer from: squeue" no_controller
}

case_in_a_job() {
  in_job -N1
  case_substitution
}

# As the tests that compare two sandboxes do.
case_in_a_captured_run() {
  [[ ${STEPLACE_SANDBOX:-} ]] || : "$(steplace sandbox -N1 -- "$TEST_FILE" "$TEST_NAME" </dev/null)"
  [[ -z ${STEPLACE_SANDBOX:-} ]] || case_substitution
}

case_in_a_batch_job() {
  in_sandbox -N1
  batch <<<"${TEST_FILE@Q} case_substitution; echo status \$?"
}

test_failure_comes_out_of_a_job() {
  expect_case 1 planted in_a_job
  expect_case 1 planted in_a_captured_run
  expect_case 0 'planted.*status 1$' in_a_batch_job
}

run_test "$@"
