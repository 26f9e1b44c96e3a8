#!/bin/bash
# The chaos run's judge of the queue, on real cancellations at the gate.
# shellcheck source=tests/integration/bookings.bash
source "$(dirname "$0")/bookings.bash"

# Step 1.0, xholder, has the job's one node.
with_a_holder() {
  in_job -N1
  mkdir errors
  touch faults.log
  hold xholder --node-exclusive
  echo "xholder own.0/0 n1 ${EPOCHREALTIME/[.,]/}" >beats.log
}

# cancel_at_the_gate HARM SRUN FLAGS...: runs a step called late, and writes the records of a chaos run.
cancel_at_the_gate() {
  local from=${EPOCHREALTIME/[.,]/}
  if srun -J late "${@:2}" true 2>errors/late; then fail "the gate let the step in"; fi
  [[ $1 == no_plugin ]] || await journal_has '"ended".*"late"'
  printf '%s\n' "xholder none 0 calm 0 $from" "late $1 1 calm $from ${EPOCHREALTIME/[.,]/}" >steps.log
}

journal() {
  echo "$(ledger_folder)/journal.jsonl"
}

# The holder's srun then tells no new coordinator of its step.
stop_holder_and_coordinator() {
  await journal_has '"started"'
  kill -STOP "${SRUN_PID[xholder]}"
  await is_stopped "${SRUN_PID[xholder]}"
  kill_coordinator
}

test_node_that_is_booked_twice() {
  with_a_holder
  local forged='{"event":"ended","ticket":1,"request":{"name":"forged"},"progress":{"phase":"ended","id":0}}' from until
  # The queue takes the node for free, and the judge does not get to see why.
  stop_holder_and_coordinator
  echo "$forged" >>"$(journal)"
  cancel_at_the_gate none --node-exclusive
  expect_equal "" "$(double_bookings)"
  sed -i /forged/d "$(journal)"
  expect_equal "late was granted a node of xholder" "$(double_bookings)"

  verdict="errors/late:step 1.1 is cancelled: n1 is held by step 1.0"
  expect_equal "$verdict" "$(unexplained_cancellations)"
  read -r _ from until _ < <(passages | grep '^1 ')
  printf '%s\n' {restart_slurmd,full_folder,killed_coordinator}" $from $until" "garbage $((from - 2)) $((from - 1))" \
    "lost_ledger $((until + 1)) $((until + 2))" >faults.log
  expect_equal "$verdict" "$(unexplained_cancellations)"
  echo "lost_ledger $from $until" >faults.log
  expect_equal "" "$(unexplained_cancellations)"
}

test_step_without_the_plugin_is_excused() {
  with_a_holder
  without_plugin cancel_at_the_gate no_plugin --overlap
  expect_equal "" "$(unexplained_cancellations)"
  sed -i s/no_plugin/none/ steps.log
  expect_match "step 1.1 is cancelled" "$(unexplained_cancellations)"
}

test_holder_that_is_not_back_in_a_new_ledger_is_an_excuse() {
  with_a_holder
  stop_holder_and_coordinator
  mv "$(ledger_folder)" $LEDGERS/lost
  cancel_at_the_gate none --track-steps --overlap
  expect_equal "" "$(double_bookings)$(unexplained_cancellations)"
  expect_match "step 1.1 is cancelled: n1 is held" "$(cat cancellations.log)"
}

run_test "$@"
