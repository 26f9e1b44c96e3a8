#!/bin/bash
# --node-exclusive: who may share a node, and how many nodes a step takes.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

test_plain_srun_shares_nodes() {
  in_job -N2
  for name in xa xb xc; do hold $name -N1 -n1 -c1; done
  finish xa xb xc
  expect_match "^xc met x[ab] on n[12]$" "$(breaches)"
}

test_third_step_waits_for_a_whole_node() {
  in_job -N2
  for flag in -c1 --exact --exclusive --overlap; do
    hold "xa$flag" --node-exclusive -n1 "$flag"
    hold "xb$flag" --node-exclusive -n1 "$flag"
    enqueue "xc$flag" --node-exclusive -n1 "$flag"
    finish "xb$flag" "xc$flag" "xa$flag"
  done
  expect_no_breach
  expect_equal 12 "$(grep -c ^end tasks.log)"
}

test_plain_steps_keep_off_a_held_node() {
  in_job -N1
  hold x --node-exclusive -n1 -c1
  for flag in -c1 --exact --exclusive --overlap --overcommit; do enqueue "plain$flag" -n1 "$flag"; done
  finish x plain-c1 plain--exact plain--exclusive plain--overlap plain--overcommit
  expect_no_breach
}

test_plain_steps_share_the_unheld_nodes() {
  in_job -N2
  hold x --node-exclusive -n1
  hold a -N1 -n1 -c1
  hold b -N1 -n1 -c1
  enqueue c -N1 -n1 -c1
  hold monitor -N1 -n1 --overlap
  expect_equal "n1 n2 n2 n2" "$(nodes_of x) $(nodes_of a) $(nodes_of b) $(nodes_of monitor)"
  finish a c b monitor x
}

test_waits_for_steps_from_before_the_ledger() {
  in_job -N2
  hold a -N1 -n1 --overlap -w n1
  hold b -N1 -n1 -c1 -w n2
  enqueue x --node-exclusive -n1 -c1
  expect_equal "$SLURM_JOB_ID.0 $SLURM_JOB_ID.1" "$(steps '.name == "x"' .blocked_by)"
  finish b x
  finish a
  expect_equal n2 "$(nodes_of x)"
  expect_no_breach
}

# Each round is a new job, as the race is with the start of its ledger.
test_plain_step_races_the_first_exclusive_one() {
  in_sandbox -N2
  for round in $(seq 25); do
    salloc --quiet -N2 --exclusive bash -ec "
      srun -N1 -n1 --overlap $TASK monitor$round hold 2>>race.err & monitor=\$!
      sleep 0.00$((round % 10))
      srun --node-exclusive -n1 -c1 $TASK x$round 0.1
      touch monitor$round.go; wait \$monitor"
  done
  expect_no_breach
  expect_equal 50 "$(grep -c ^end tasks.log)"
}

test_plain_step_that_lands_on_a_held_node_starts_over() {
  in_job -N1
  hold a -n1
  # It is pending in the controller, which knows nothing of what the ledger grants.
  launch pending -n1
  await has_had_creates 2
  enqueue x --node-exclusive -n1
  let_x_win_the_node
  finish x pending
  expect_no_breach
  await no_steps_in_slurm
}

# Step x in our queue and step `pending` in Slurm's would race for the node of step a.
let_x_win_the_node() {
  kill -STOP "${SRUN_PID[pending]}"
  finish a
  await has_started x
  kill -CONT "${SRUN_PID[pending]}"
  await grep -qs 'starts over in the queue: n1 went to' pending.err
  await is_in_state pending waiting
}

has_had_creates() {
  (($(requests REQUEST_JOB_STEP_CREATE) >= $1))
}

test_sruns_on_other_hosts_use_the_same_queue() {
  in_job -N3
  hold xa --node-exclusive -n1 -w n1
  # A shell on n3 that is in no step, as after ssh.
  srun --share-with=any -N1 -n1 -w n3 env -u SLURM_STEPLACE_STEP setsid --fork \
    srun -J xb --node-exclusive -n1 -w n1 "$TASK" xb 0 &
  await is_in_state xb waiting
  finish xa
  await has_started xb
  wait $!
  expect_no_breach
}

test_node_counts() {
  in_job -N4 -- -n8
  expect_equal "n1" "$(map_of --node-exclusive -n1 2>&1)"
  expect_equal "n1 n1 n2" "$(map_of --node-exclusive -n3 2>&1)"
  expect_equal "n1 n2 n3" "$(map_of --node-exclusive -n3 -c2)"
  expect_equal "n1 n2 n3" "$(map_of --node-exclusive -n3 -N3)"
  expect_equal "n1 n2" "$(map_of --node-exclusive -n2 --ntasks-per-node=1)"
  expect_equal "$(map_of)" "$(map_of --node-exclusive)"
  expect_equal "n1 n2 n1 n2" "$(map_of --node-exclusive -n4 -m cyclic)"
  expect_equal "n1 n1 n4 n4" "$(map_of --node-exclusive -n4 -w n4)"
  expect_equal "n3" "$(map_of --node-exclusive -n1 -x 'n[1-2]')"
  expect_equal "n3" "$(map_of --node-exclusive -n1 --relative=2)"
  expect_equal "n2 n2 n2 n2 n2" "$(map_of --node-exclusive -n5 -N1 -w n2 --overcommit)"
}

# map_of, with the nodes numbered as they first appear: which ones Slurm takes differs between releases.
shape_of() {
  map_of "$@" | xargs -n1 | awk '!($1 in number) {number[$1] = ++count} {print number[$1]}' | xargs
}

test_task_counts_without_n_are_those_of_plain_srun() {
  in_job -N3
  for flags in "" -N2 -c1 -c2 --ntasks-per-node=2 "-N2 --ntasks-per-node=2"; do
    read -ra words <<<"$flags"
    expect_equal "$(shape_of "${words[@]}")" "$(shape_of --node-exclusive "${words[@]}")"
  done
}

test_uneven_nodes() {
  in_job -N3 --cpus 4,8,2
  expect_equal n3 "$(map_of --node-exclusive -n1)"
  expect_equal n2 "$(map_of --node-exclusive -n1 --relative=1)"
  expect_equal "n1 n1 n1" "$(map_of --node-exclusive -n3)"
  expect_equal "n1 n2 n2" "$(map_of --node-exclusive -n3 -c4)"
  expect_equal "n1 n2 n3" "$(map_of --node-exclusive -n3 --ntasks-per-node 1 -w n2)"
}

test_arbitrary_map_queues_for_its_own_nodes() {
  in_job -N3
  hold xa --node-exclusive -n1 -w n3
  printf '%s\n' n3 n1 n3 >hosts
  SLURM_HOSTFILE=./hosts enqueue xb --node-exclusive -n3
  finish xa xb
  expect_equal "n3 n1 n3" "$(nodes_of xb)"
  expect_no_breach
}

test_heterogeneous_step_keeps_off_a_held_node() {
  in_job -N2
  hold x --node-exclusive -n1 -w n2
  srun -J het -n1 "$TASK" het 0 : -n1 "$TASK" het 0 2>het.err &
  await grep -qs 'starts over' het.err
  await is_in_state het waiting
  finish x
  wait $!
  expect_no_breach
  has_tasks het 2
}

test_200_mixed_steps_on_8_nodes() {
  in_job -N8
  local flags=("-n1" "-n1 -c1" "-n1 --exact" "-n1 --exclusive" "-n1 --overlap" "-n2 -c2" "-n3" "-N2 -n2 -c1"
    "-N4 -n4 --overlap" "-N8 -n8 --exact")
  local pids=()
  RANDOM=7
  for number in $(seq 200); do
    read -ra words <<<"${flags[RANDOM % ${#flags[@]}]}"
    name=plain$number
    if ((RANDOM % 2)); then name=x$number words+=(--node-exclusive); fi
    srun -J "$name" "${words[@]}" "$TASK" "$name" 0.0$((RANDOM % 9 + 1)) 2>>steps.err &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid"; done
  expect_no_breach
  expect_equal 200 "$(awk '$1 == "end" && $3 == 0' tasks.log | wc -l)"
}

test_step_that_starts_over_keeps_its_dependents() {
  in_job -N2
  hold a --track-steps -N1 -n1 -w n1
  enqueue pending -N1 -n1 -w n1
  enqueue dependent --after-step=ok:pending -n1 -w n2
  enqueue x --node-exclusive -n1 -w n1
  await has_had_creates 2
  let_x_win_the_node
  finish x pending dependent
  expect_equal "a x pending dependent" "$(start_order)"
}

all_ended_in_slurm() {
  [[ $(steps_in_slurm | cut -d' ' -f2) =~ ^x?$ ]]
}

test_queued_plain_steps_keep_their_layout() {
  in_job -N4
  local flags=("-N1-2 -n2" "-N2-3 -n4" "-N2 -n3 -m cyclic" "-N2 -n3 -m block,pack" "-N1 -n5 -O")
  layouts() {
    for each in "${flags[@]}"; do
      read -ra words <<<"$each"
      await all_ended_in_slurm
      shape_of "${words[@]}" "$@"
    done
  }
  plain=$(layouts)
  expect_match "^1 2.1 1 2 3.1 2 1" "$plain"
  expect_equal "$plain" "$(layouts --show-map 2>/dev/null)"
  hold x --node-exclusive -n1 -w n4
  expect_equal "$plain" "$(layouts)"
  finish x
}

test_unsteerable_step_and_its_exclusive_dependent() {
  in_job -N2
  hold x --node-exclusive -n1 -w n1
  launch plain -n1 "$TASK" plain hold : -J plain -n1
  await grep -qs 'starts over' plain.err
  enqueue xafter --node-exclusive -n1 --after-step=plain
  finish x plain xafter
  expect_no_breach
}

run_test "$@"
