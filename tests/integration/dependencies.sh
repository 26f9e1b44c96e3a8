#!/bin/bash
# --after-step with names that many steps have, and steps that wait for one that goes away.
# shellcheck disable=SC2016 # The tasks expand their own variables.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

# A run fails while there is a file bad.NUMBER.
RUN=(bash -c 'touch "ran.$0"; [[ ! -e bad.$0 ]]')

sim() {
  srun --quiet --node-exclusive -n1 -J sim "${RUN[@]}" "$@" 2>>sim.err
}

sweep() {
  seq "$1" | xargs -P "$2" -n1 srun --quiet --node-exclusive -n1 -J sim "${@:3}" 2>>sim.err
}

test_failure_counts_until_its_command_succeeds() {
  in_job -N4
  touch bad.2
  if sweep 12 8 "${RUN[@]}"; then fail "run 2 did not fail"; fi
  expect_refusal "--after-step=ok:sim: step 1\.[0-9]+ \(sim\) failed with status 1" --quiet --after-step=ok:sim
  rm bad.2
  # Another command, and the same one in another folder, are other work.
  sim 13
  (mkdir elsewhere && cd elsewhere && sim 2)
  expect_refusal "failed with status 1" --quiet --after-step=ok:sim
  srun -N1 -n1 -c2 -J sim "${RUN[@]}" 2
  srun --after-step=ok:sim -n1 true
}

test_equal_commands_side_by_side_are_no_retries() {
  in_job -N2
  local run=(bash -c 'touch $SLURMD_NODENAME.started; until [[ -e $SLURMD_NODENAME.go ]]; do sleep 0.03; done
    [[ $SLURMD_NODENAME == n2 ]]')
  for node in n1 n2; do
    srun --node-exclusive -n1 -w $node -J sim "${run[@]}" 2>$node.err &
    SRUN_PID[$node]=$!
    await has_started $node
  done
  touch n1.go
  expect_status 1 n1
  finish n2
  expect_refusal "step 1.0 \(sim\) failed" --quiet --after-step=ok:sim
}

test_retry_at_once_keeps_a_waiting_dependant() {
  in_job -N2 --plugin-arg name_wait=600
  enqueue merge --after-step=ok:sim -n1
  # It fails the first time.
  until srun --node-exclusive -n1 -J sim bash -c '[[ -e tried ]] || ! touch tried' 2>>sim.err; do :; done
  finish merge
}

test_failure_from_before_the_ledger_can_be_mended() {
  in_job -N2
  local run=(bash -c 'touch sim.started; until [[ -e sim.go ]]; do sleep 0.03; done; [[ ! -e bad ]]')
  touch bad
  srun -J sim -N1 -n1 "${run[@]}" 2>sim.err &
  SRUN_PID[sim]=$!
  await has_started sim
  enqueue merge --after-step=ok:sim -n1
  touch sim.go
  expect_status 1 sim
  expect_status 1 merge
  rm bad
  srun -J sim -N1 -n1 "${run[@]}"
  srun --after-step=ok:sim -n1 true
}

# The runs outlast the second for which namesakes may come, so no single look sees them all.
expect_dependant_to_wait_for() {
  "$@" bash -c 'sleep 0.4; touch "ran.$0"' &
  local feeder=$!
  expect_equal 8 "$(srun --quiet --after-step=ok:sim -n1 bash -c 'ls ran.* | wc -l')"
  wait $feeder
}

test_dependant_waits_for_all_that_xargs_feeds() {
  in_job -N4
  expect_dependant_to_wait_for sweep 8 2
}

test_dependant_waits_for_all_that_parallel_feeds() {
  in_job -N4
  # shellcheck disable=SC2317 # It is called by name.
  feed() { seq 8 | parallel --will-cite --quote -j2 srun --quiet --node-exclusive -n1 -J sim "$@"; }
  expect_dependant_to_wait_for feed
}

test_late_failure_refuses_a_waiting_dependant() {
  in_job -N2
  hold sim --node-exclusive -n1
  enqueue merge --after-step=ok:sim -n1
  await grep -qs waits merge.err
  touch bad.1
  if sim 1; then fail "run 1 did not fail"; fi
  finish sim
  expect_status 1 merge
  expect_match "step 1.1 \(sim\) failed with status 1" "$(<merge.err)"
}

has_waiters() {
  [[ $(steps '.state == "waiting"' .name | wc -w) == "$1" ]]
}

# link NUMBER [SRUN FLAGS]: one step of the chain s.
link() {
  srun --quiet -J s -n1 --node-exclusive "${@:2}" bash -c 'until [[ -e go ]]; do sleep 0.03; done
    [[ ! -e bad.$0 ]] && echo "$0" >>order' "$1" 2>>s.err
}

test_chain_of_one_name_runs_in_order_and_resumes() {
  in_job -N4
  touch bad.3
  link 1 &
  await is_in_state s running
  for number in 2 3 4 5; do
    (link $number --after-step=ok:s || echo $number >>failed) &
    await has_waiters $((number - 1))
  done
  touch go
  wait
  expect_equal "1 2, 3 4 5" "$(xargs <order), $(sort failed | xargs)"
  rm bad.3
  link 3
  for number in 4 5; do link $number --after-step=ok:s; done
  expect_equal "1 2 3 4 5" "$(xargs <order)"
  srun --after-step=ok:s -n1 true
}

test_two_names_that_follow_each_other_in_turn() {
  in_job -N2
  hold sim --node-exclusive -n1
  local waiters=0 name other
  for name in post1 sim2 post2; do
    [[ $name == sim* ]] && other=post || other=sim
    srun --quiet -J "${name%?}" --after-step=ok:$other -n1 "$TASK" $name 0 &
    await has_waiters $((++waiters))
  done
  finish sim
  wait
  expect_equal "sim post1 sim2 post2" "$(start_order)"
}

test_number_that_is_an_id_and_a_name() {
  in_job -N2
  if srun --track-steps -N1 -n1 -J 1 false 2>/dev/null; then fail "false succeeded"; fi
  srun -N1 -n1 -J other true
  local both="may mean the step with id 1 or the one named '1'; write 1.1 for the id, or name:1 for the name"
  for option in --after-step=ok:1 --after-step=1 --placement=like:1; do expect_refusal "$both" --quiet $option; done
  expect_refusal "step 1.0 \(1\) failed" --quiet --after-step=ok:name:1
  srun --after-step=ok:1.1 --placement=like:1.1 true
  hold 0 -N1 -n1 -w n2
  for option in --rank0=step:0 --share-with=0; do expect_refusal "id 0 or the one named '0'" $option; done
  expect_equal n2 "$(map_of --rank0=step:name:0 -n1)"
  finish 0
}

test_step_that_lost_its_tasks_has_not_succeeded() {
  if has_step_manager; then skip "a step manager does not end a step whose node is set down"; fi
  in_job -N3 --conf MessageTimeout=2 -- --no-kill
  srun -J earlier --node-exclusive -n1 -w n3 true
  hold producer --node-exclusive -n1 -w n3
  # The node must not tell srun of the task's death, as one that has really failed would not.
  local stepd
  stepd=$(pgrep -f '^slurmstepd: \[1\.1\]')
  kill -STOP "$stepd"
  scontrol update NodeName=n3 State=DOWN Reason=test
  await grep -qs "Node failure" producer.err
  await is_gone "${SRUN_PID[producer]}"
  kill -CONT "$stepd"
  expect_refusal "step 1.1 \(producer\) (lost its srun or a node|failed)" --quiet --after-step=ok:producer -n1
  srun --after-step=ok:earlier -n1 true
}

test_joiner_is_refused_once_its_hub_has_ended() {
  in_job -N2
  hold hub -N1 -n1 -c1 -w n1 --track-steps
  hold x --node-exclusive -n1 -w n2
  enqueue joiner --rank0=step:hub -N2 -n2
  finish hub
  expect_status 1 joiner
  expect_match "--rank0=step:hub: step 1.0 \(hub\) has ended" "$(<joiner.err)"
  finish x
  [[ ! -e joiner.started ]] || fail "the joiner ran"
}

test_child_passes_a_step_that_slurm_holds_back_for_its_parent() {
  in_job -N1 --cpus 4
  srun --track-steps true
  # Slurm has created the parent, but the ledger does not know where, when the wide step is granted the same CPUs.
  printf '#!/bin/bash\n: >created\nuntil [[ -e land ]]; do sleep 0.03; done\n' >prolog
  chmod +x prolog
  srun -J parent --prolog=./prolog -n1 -c1 srun -J child -n1 -c1 "$TASK" child hold 2>parent.err &
  SRUN_PID[child]=$!
  await test -e created
  local creates
  creates=$(requests REQUEST_JOB_STEP_CREATE)
  launch wide --rank0=n1 -n1 -c4
  await has_more_create_requests_than "$creates"
  touch land
  await has_started child
  expect_waiting wide
  # The wide step is still ahead of later ones.
  enqueue later -n1 -c4
  finish child wide later
  expect_equal "child wide later" "$(start_order)"
}

test_step_that_starts_over_keeps_what_it_names() {
  if has_step_manager; then skip "a step manager creates steps without the controller"; fi
  in_job -N2 --conf MessageTimeout=2 --plugin-arg name_wait=600
  srun -J model --rank0=n2 -N2 -n3 true
  enqueue gate --after-step=never -n1
  enqueue copy --placement=like:model --after-step=gate
  stop_controller
  kill "${SRUN_PID[gate]}"
  await grep -qs "waits for the controller" copy.err
  start_controller
  finish copy
  expect_match "starts over in the queue" "$(<copy.err)"
  expect_equal "n2 n2 n1" "$(nodes_of copy)"
  expect_equal 0 "$(steplace status --all --json | jq '.steps[] | select(.name == "copy") | .exit_status' | xargs)"
  srun --after-step=ok:copy -n1 true
}

test_failed_look_up_is_no_answer() {
  in_job -N2
  hold plain -N2 -n2
  for call in slurm_job_step_layout_get slurm_load_node; do
    expect_error "cannot look up .*: Unable to contact slurm controller" \
      env LD_PRELOAD="$MPI_PROGRAMS/libfailing_calls.so" FAILING_CALL=$call srun --node-exclusive -n1 "$TASK" x 0
  done
  enqueue x --node-exclusive -n1
  finish plain x
  expect_no_breach
}

run_test "$@"
