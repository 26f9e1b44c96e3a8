#!/bin/bash
# Slurm's daemons restart, and the job changes under its steps.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

test_controller_restarts() {
  in_job -N1 --conf MessageTimeout=2
  hold xholder --node-exclusive
  for name in xfirst xsecond; do enqueue $name --node-exclusive; done
  stop_controller
  if (($(srun --version | grep -o '[0-9]*' | head -n 1) >= 26)); then
    # From here on, srun does not end before the controller has heard of that.
    touch xholder.go
    await grep -q '^end xholder' tasks.log
    start_controller
    finish xholder xfirst xsecond
    expect_no_breach
    return
  fi
  finish xholder
  # A step manager creates steps without the controller.
  if has_step_manager; then await has_started xfirst; else await grep -qs "waits for the controller" xfirst.err; fi
  start_controller
  # The controller has yet to hear from the node.
  launch xthird --node-exclusive
  finish xfirst xsecond xthird
  has_step_manager || expect_match "starts over in the queue: the controller was away" "$(cat xfirst.err)"
  expect_no_breach
}

test_gate_outlives_slurmd() {
  in_job -N2
  hold xholder --node-exclusive -n1 -w n2
  enqueue xnext --node-exclusive -n1 -w n2
  restart_slurmd n2
  without_plugin launch blind --overlap -N1 -n1 -w n2
  expect_status 1 blind
  expect_match "n2 is held by step" "$(cat blind.err)"
  finish xholder xnext
  expect_no_breach
  expect_no_drained_node
}

test_step_leaked_while_slurmd_is_away() {
  in_job -N2 --conf MessageTimeout=2
  stop_slurmd n2
  leak_a_step leaked --node-exclusive -n1 -w n2
  enqueue next --node-exclusive -n1 -w n2
  await grep -qs '"event":"orphaned"' "$(ledger_folder)/journal.jsonl"
  expect_waiting next
  start_slurmd n2
  finish next
}

test_held_node_goes_down() {
  in_job -N3 -- --no-kill
  hold xsafe --node-exclusive -n1 -w n1
  hold doomed --node-exclusive -n2 -N2 -w n2,n3
  enqueue wide --node-exclusive -N3
  enqueue pinned --node-exclusive -n1 -w n3
  enqueue xfirst --node-exclusive -n1
  enqueue xsecond --node-exclusive -n1
  scontrol update NodeName=n3 State=DOWN Reason=test
  # A step manager does not end a step for that.
  if has_step_manager; then scancel 1.1; fi
  expect_start_within 2 xfirst
  for name in wide pinned; do
    expect_status 1 $name
    expect_match "steplace: job 1 has lost n3; cannot place" "$(cat $name.err)"
  done
  expect_waiting xsecond
  finish xfirst xsecond
  finish xsafe
  expect_equal "n2 n2" "$(nodes_of xfirst) $(nodes_of xsecond)"
  expect_equal "n1 n2" "$(map_of --node-exclusive 2>&1)"
}

test_idle_node_goes_down() {
  in_job -N3 -- --no-kill
  hold x --node-exclusive -n1 -w n1
  if has_step_manager; then stop_slurmd n2; fi
  scontrol update NodeName=n2 State=DOWN Reason=test
  if has_step_manager; then
    # It goes on sending steps there, until one fails.
    if srun --node-exclusive -n1 -w n2 true 2>lost.err; then fail "a step ran on a dead node"; fi
    expect_equal n3 "$(map_of --node-exclusive -n1 2>first.err)"
    expect_refusal "job 1 has lost n2" --rank0=n2 -n1
    return
  fi
  expect_equal n3 "$(map_of --node-exclusive -n1 2>first.err)"
  expect_match "starts over in the queue: the job has lost n2" "$(cat first.err)"
  expect_equal n3 "$(map_of -N1 -n1 2>&1)"
  expect_refusal "job 1 has lost n2" --rank0=n2 -n1
  finish x
  expect_equal 4 "$(steplace status --all --json | jq '.steps | length')"
}

test_job_shrinks() {
  in_job -N3
  hold x --node-exclusive -n1 -w n1
  scontrol update JobId=1 NodeList=n1,n3 >/dev/null
  # shellcheck source=/dev/null
  source slurm_job_1_resize.sh
  expect_equal n3 "$(map_of --node-exclusive -n1 2>&1)"
  expect_refusal "job 1 has lost n2" --node-exclusive -N3
  finish x
}

# 22.05 never frees the cores of a step that was running when its job lost a node.
shrink_under_a_step() {
  hold early --track-steps -N1 -n1 -w n1
  scontrol update JobId=1 NodeList=n1,n2 >/dev/null
  finish early
}

test_step_starts_on_cores_that_slurm_has_not_freed() {
  in_job -N3
  shrink_under_a_step
  hold xother --node-exclusive -n1 -w n2
  launch plain -N1 -n1 -c1
  await lists_step plain
  enqueue xnext --node-exclusive -n1 -w n1
  await has_started plain
  expect_waiting xnext
  # Signals still reach it.
  kill -TERM "${SRUN_PID[plain]}"
  finish xnext xother
  expect_equal n1 "$(nodes_of plain)"
  expect_equal 4 "$(steplace status --all --json | jq '.steps | length')"
}

lists_step() {
  [[ $(steps ".name == \"$1\"" .state) ]]
}

test_steps_on_such_cores_share_no_gpu() {
  in_job -N3 --gpus 2 -- --gres=gpu:2
  shrink_under_a_step
  # shellcheck disable=SC2016 # for the tasks' shell
  seq 3 | timeout "$DEADLINE" xargs -P3 -I{} srun --quiet -N1 -n1 -c1 -w n1 --gres=gpu:1 \
    sh -c 'flock --nonblock "gpu${SLURM_STEP_GPUS:?}" sleep 0.5'
}

test_step_does_not_force_its_way_past_a_stranger() {
  in_job -N2
  hold x --node-exclusive -n1 -w n2
  without_plugin hold xstranger -N1 -n1 -w n1
  created=$(requests REQUEST_JOB_STEP_CREATE)
  launch plain -N1 -n1 -c1
  await has_more_create_requests_than $((created + 2))
  finish xstranger plain x
  expect_no_breach
  [[ $(<plain.err) != *"starts over"* ]] || fail "$(<plain.err)"
}

test_job_grows() {
  [[ ${SANDBOX_CONF:-} != *topology/tree* ]] || skip "only select/linear lets a job grow, and it takes no topology"
  in_sandbox -N2 --conf SchedulerParameters=permit_job_expansion --conf SelectType=select/linear \
    --conf SelectTypeParameters=CR_Memory --conf DefMemPerNode=100 --conf TaskPlugin=task/none
  [[ ! $(srun --version) =~ \ (25\.11|26\.05)\. ]] || skip "a merge of jobs crashes this controller, also without the plugin"
  ! has_step_manager || skip "Slurm cannot merge jobs that have an extern step"
  [[ ${SLURM_JOB_ID:-} ]] || exec salloc --quiet -N1 "$TEST_FILE" "$TEST_NAME"
  hold x --node-exclusive -n1 --mem=0
  salloc --quiet -N1 --dependency=expand:1 scontrol update JobId=2 NumNodes=0 >/dev/null
  expect_equal n2 "$(srun -N1 -n1 -w n2 hostname 2>/dev/null)"
  await is_exclusive x
  expect_equal n2 "$(map_of --node-exclusive -n1 2>&1)"
  finish x
}

test_requeued_job_starts_afresh_on_other_nodes() {
  in_sandbox -N2
  job=$(sbatch --parsable --requeue -w n1 -o /dev/null --wrap 'sleep infinity')
  await is_running "$job"
  hold old --jobid="$job" --node-exclusive
  scontrol requeuehold "$job"
  await has_no_nodes "$job"
  scontrol update JobId="$job" ReqNodeList=n2 StartTime=now
  scontrol release "$job"
  await is_running "$job"
  expect_equal n2 "$(srun --jobid="$job" -J new --node-exclusive hostname 2>&1)"
  expect_equal "$job.0 new" "$(steplace status --all --json "$job" | jq -r '.steps[] | "\(.id) \(.name)"')"
}

has_no_nodes() {
  [[ $(squeue -hj "$1" -o %T) == PENDING ]]
}

test_job_is_suspended() {
  in_sandbox -N1
  job=$(sbatch --parsable -o job.out --wrap "for name in xa xb xc; do
    srun -J \$name --node-exclusive $TASK \$name hold & until [ -e xa.started ]; do sleep 0.03; done
  done; wait")
  await has_started xa
  for name in xb xc; do await is_in_state $name waiting; done
  scontrol suspend "$job"
  await is_stopped "$(pgrep -f '^srun -J xc')"
  touch x{a,b,c}.go
  scontrol resume "$job"
  await has_ended "$job"
  expect_no_breach
  expect_equal "0 0 0" "$(steplace status --all --json "$job" | jq -r '.steps[].exit_status' | xargs)"
}

# Left to itself, such an srun sleeps for two minutes, and here it would keep a node from the others.
test_step_that_arrives_while_the_job_is_suspended() {
  in_job -N1
  scontrol suspend 1
  if has_step_manager; then
    expect_error "while it is suspended; try again" srun --node-exclusive true
    scontrol resume 1
    expect_equal n1 "$(map_of --node-exclusive)"
    return
  fi
  launch xfirst --node-exclusive
  await has_more_create_requests_than 0
  enqueue xnext --node-exclusive
  scontrol resume 1
  expect_start_within 17 xfirst
  finish xfirst xnext
  expect_no_breach
}

# Slurm counts a step's limit in minutes, and looks twice a minute. The test sleeps through that.
test_time_limits() {
  in_sandbox -N2
  for node in n1 n2; do
    job=$(sbatch --parsable -t 5 -w $node -o /dev/null --wrap 'sleep infinity')
    await is_running "$job"
    hold holder_$node --jobid="$job" --node-exclusive --time=1
    SLURM_JOB_ID=$job launch waiter_$node --node-exclusive
    SLURM_JOB_ID=$job await is_in_state waiter_$node waiting
  done
  scontrol update JobId=2 EndTime=now+1
  expect_status 1 waiter_n2
  wait "${SRUN_PID[holder_n1]}" || true
  expect_start_within 2 waiter_n1
  expect_match "DUE TO TIME LIMIT" "$(cat holder_n1.err)"
  finish waiter_n1
  expect_no_drained_node
}

test_async_step_never_breaches() {
  grep -qa -- --async "$(command -v srun)" || skip "this srun has no --async"
  in_job -N1 --conf SlurmctldParameters=enable_stepmgr --conf PrologFlags=contain
  hold x --node-exclusive
  expect_error "drop --async" srun --async --overlap true
  expect_error "drop --async" srun --async --node-exclusive true
  without_plugin srun --async --overlap -o blind.out "$TASK" blind 0
  await grep -qs "n1 is held by step" blind.out
  finish x
  expect_equal x "$(start_order)"
}

run_test "$@"
