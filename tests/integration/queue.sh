#!/bin/bash
# The order of the queue: backfill, priorities, lanes, dependencies, and steplace why.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

test_wide_step_is_overtaken_only_for_a_while() {
  in_job -N2
  hold xa --node-exclusive -n1
  hold xb --node-exclusive -n1
  enqueue xwide --node-exclusive -N2
  for number in $(seq 10); do enqueue "x$number" --node-exclusive -n1; done
  # One node at a time comes free, so without a reservation the wide step would be last.
  local running=(xa xb)
  for number in 1 2 3 4; do
    finish "${running[0]}"
    await has_started "x$number"
    running=("${running[1]}" "x$number")
  done
  finish x3
  expect_waiting x5
  expect_match "kept for xwide" "$(steplace why x5)"
  finish x4 xwide x{5..10}
  expect_match "^xa xb x1 x2 x3 x4 xwide x[56] " "$(start_order)"
  expect_no_breach
}

test_free_node_runs_narrow_steps_behind_wide_ones() {
  in_job -N3
  hold long --node-exclusive -N2
  for number in $(seq 16); do enqueue "wide$number" --node-exclusive -N3; done
  for _ in $(seq 12); do srun --node-exclusive -n1 --immediate true; done
  finish long wide{1..16}
}

test_fifo_lets_nobody_overtake() {
  in_job -N2 --plugin-arg queue=fifo
  hold first --node-exclusive -n1
  enqueue wide --node-exclusive -N2
  enqueue narrow --node-exclusive -n1
  finish first wide narrow
  expect_equal "first wide narrow" "$(start_order)"
}

test_short_step_borrows_a_kept_node() {
  in_job -N2
  hold old --node-exclusive -n1
  enqueue wide --node-exclusive -N2
  for _ in 1 2 3; do srun --node-exclusive -n1 true; done
  hold timed --node-exclusive -n1 --time=30
  finish old
  enqueue unlimited --node-exclusive -n1
  enqueue long --node-exclusive -n1 --time=45
  srun --node-exclusive -n1 --time=5 --immediate true
  expect_waiting unlimited long
  finish timed wide unlimited long
}

test_nice() {
  in_job -N1
  hold first --node-exclusive
  enqueue last --node-exclusive --nice=100
  enqueue third --node-exclusive --nice=5
  enqueue second --node-exclusive
  finish first second third last
  expect_equal "first second third last" "$(start_order)"
}

test_lanes_take_turns() {
  in_job -N1
  hold sweep1 --node-exclusive --queue-lane=sweep
  for name in sweep2 sweep3; do enqueue $name --node-exclusive --queue-lane=Sweep; done
  for name in work1 work2; do enqueue $name --node-exclusive; done
  finish sweep{1..3} work{1..2}
  expect_equal "sweep1 work1 sweep2 work2 sweep3" "$(start_order)"
}

test_lane_cap() {
  in_job -N4
  hold a --node-exclusive -n1 --queue-lane=sweep:2
  hold b -n1 -c1 --queue-lane=sweep:2
  hold shares-b -n1 -c1 --queue-lane=sweep:2
  expect_equal "$(nodes_of b)" "$(nodes_of shares-b)"
  enqueue c --node-exclusive -n1 --queue-lane=sweep
  expect_match "lane 'sweep' may hold 2 nodes" "$(steplace why c)"
  srun --node-exclusive -N2 --immediate true
  expect_refusal "needs 3 nodes, but lane 'sweep' may hold only 2" -N3 --queue-lane=sweep:2
  finish a c b shares-b
}

test_after_step_in_any_order_of_arrival() {
  in_job -N4
  enqueue merge --after-step=part -n1
  hold part -N1 -n1
  srun -J part -N1 -n1 "$TASK" part2 hold &
  SRUN_PID[part2]=$!
  await has_started part2
  await blocked_by merge "1.0 1.1"
  finish part
  expect_waiting merge
  finish part2 merge
  srun --after-step=ok:part,1.0 -n1 true
}

blocked_by() {
  [[ $(steps ".name == \"$1\"" .blocked_by) == "$2" ]]
}

test_failed_dependency() {
  in_job -N2
  srun -J build --track-steps -N1 -n1 "$TASK" build hold 3 2>/dev/null &
  await has_started build
  enqueue check --after-step=ok:build -n1
  enqueue publish --after-step=ok:check -n1
  enqueue tidy --after-step=build -n1
  await grep -qs waits publish.err
  touch build.go
  expect_status 1 check
  expect_status 1 publish
  expect_match "step 1.0 \(build\) failed with status 3" "$(cat check.err)"
  finish tidy
  expect_refusal "failed with status 3" --after-step=ok:build
  expect_equal "build tidy" "$(start_order)"
}

test_unknown_step_blocks_nobody() {
  in_job -N1 --plugin-arg name_wait=1
  for option in --after-step=ghost --share-with=ghost --rank0=step:ghost --placement=like:ghost --after-step=99; do
    expect_refusal "$option: no such step of job 1 .* within 1 s" --node-exclusive --quiet $option
  done
}

test_waiter_for_a_name_reserves_nothing() {
  in_job -N1 --plugin-arg name_wait=600 --plugin-arg queue=fifo
  enqueue early --node-exclusive --after-step=late
  srun --node-exclusive --immediate true
  srun -J late true
  finish early
}

test_cycle() {
  in_job -N2
  enqueue a --after-step=b -n1
  launch b --after-step=a -n1
  await grep -qs "makes a cycle" a.err b.err
  if grep -q "makes a cycle" a.err; then refused=a other=b; else refused=b other=a; fi
  expect_status 1 $refused
  finish $other
  expect_equal $other "$(start_order)"
  expect_match "step 1.* \(outer\) started this srun" "$(srun -J outer -N1 -n1 srun --after-step=outer true 2>&1 || true)"
}

test_child_may_not_wait_for_its_parent_by_way_of_another_step() {
  in_job -N2
  srun -J parent --node-exclusive -n1 bash -c 'touch parent.started
    until [ -e parent.go ]; do sleep 0.03; done; srun --after-step=wide true' 2>parent.err &
  SRUN_PID[parent]=$!
  await has_started parent
  enqueue wide --node-exclusive -N2
  touch parent.go
  expect_status 1 parent
  expect_match "deadlock: the step waits for --after-step=wide" "$(cat parent.err)"
  finish wide
}

test_why_names_who_has_the_gres() {
  in_job -N1 --gpus 2 -- --gres=gpu:2
  hold first -n1 -c1
  enqueue second --track-steps -n1 -c1
  expect_match "the GRES of n1 \(gpu\) are held by 1.0 \(first\).*Hint: .*--gres=none" "$(steplace why second)"
  await grep -qs "steplace: step second waits .* held by 1.0 (first)" second.err
  expect_equal 1.0 "$(steplace why --json second | jq -r '.steps[0].blocked_by[]')"
  finish first second
}

test_why_without_a_ledger() {
  in_job -N1 --gpus 2 -- --gres=gpu:2
  hold first -n1 -c1
  launch second -n1 -c1
  await is_in_state "" waiting
  expect_match "srun ${SRUN_PID[second]} on n1.*the GRES of n1 \(gpu\) are held by 1.0" "$(steplace why)"
  finish first second
}

test_why_names_who_has_the_memory() {
  in_job -N2 --conf SelectTypeParameters=CR_Core_Memory -- --mem=3000
  hold holder --node-exclusive -n1
  hold first -N1 -n1 -c1
  enqueue second -N1 -n1 -c1
  expect_match "the memory of n2 is held by 1.1 \(first\)" "$(steplace why 1.second)"
  srun -N1 -n1 -c1 --mem=0 --immediate true
  expect_equal "Step 1.1 (first) is running on n2." "$(steplace why first)"
  expect_error "job 1 has no step 'ghost'" steplace why ghost
  finish first second holder
  expect_equal "No step of job 1 is waiting." "$(steplace why)"
}

test_ok_sees_refusals_and_quick_failures() {
  in_job -N2
  srun -J prepare --track-steps true
  expect_error "no node 'nope'" srun -J prepare --rank0=nope true
  expect_refusal "step prepare failed with status 1" --after-step=ok:prepare
  hold sweep -N1 -n1
  srun -J sweep -N1 -n1 "$TASK" failing hold 4 2>/dev/null &
  await has_started failing
  enqueue merge --after-step=ok:sweep -n1
  touch failing.go
  expect_status 1 merge
  finish sweep
}

run_test "$@"
