#!/bin/bash
# The gate on each node: no breach, whatever an srun knows of the ledger.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

test_step_without_the_plugin_is_cancelled_as_a_whole() {
  in_job -N3
  hold x --node-exclusive -n1 -w n2
  without_plugin launch narrow --overlap -N1 -n2 -w n2
  without_plugin launch wide --overlap -N3
  without_plugin launch parts --overlap -n1 -w n1 "$TASK" parts hold : --overlap -n1 -w n2
  expect_status 1 narrow
  for name in wide parts; do
    if wait "${SRUN_PID[$name]}"; then fail "$name succeeded"; fi
  done
  for name in narrow wide parts; do
    expect_equal 1 "$(grep -c 'is cancelled: n2 is held by step 1.0, .*loads the plugin' $name.err)"
  done
  expect_equal "n1 n3" "$(nodes_of wide)"
  finish x
  expect_no_breach
  await no_steps_in_slurm
  expect_no_drained_node
}

test_first_step_wins_and_the_queue_learns_of_it() {
  in_job -N1
  srun --track-steps true
  without_plugin hold unseen
  launch xfirst --node-exclusive
  await is_in_state xfirst running
  enqueue xsecond --node-exclusive
  expect_status 1 xfirst
  expect_match "n1 is in use by step 1.1" "$(cat xfirst.err)"
  await is_in_state unseen running
  expect_waiting xsecond
  finish unseen xsecond
  expect_equal "unseen xsecond" "$(start_order)"
}

test_gate_waits_for_a_step_that_ends() {
  in_job -N1 --conf SlurmdDebug=verbose
  hold x --node-exclusive
  without_plugin launch late --overlap
  await has_waited_at_the_gate
  finish x late
  expect_no_breach
}

has_waited_at_the_gate() {
  grep -q "waits at the gate" "$STEPLACE_SANDBOX/log/n1.log"
}

test_hand_off_does_not_wait() {
  in_job -N1 --conf SlurmdDebug=verbose
  for number in {1..20}; do
    touch "x$number.go"
    launch "x$number" --node-exclusive
  done
  finish x{1..20}
  expect_no_breach
  # srun hears of the end a moment before the gate does, and slurmstepd may lose its CPU in between.
  (($(or_none grep -c "waits at the gate" "$STEPLACE_SANDBOX/log/n1.log") < 5))
}

test_job_cancelled_at_the_gate_drains_nothing() {
  in_sandbox -N1 --conf SlurmdDebug=verbose
  job=$(sbatch --parsable -o /dev/null --wrap 'sleep infinity')
  await is_running "$job"
  hold x --jobid="$job" --node-exclusive
  without_plugin launch late --jobid="$job" --overlap
  await has_waited_at_the_gate
  scancel "$job"
  await has_ended "$job"
  expect_no_drained_node
  expect_equal n1 "$(srun hostname)"
}

test_relatives_and_monitors_pass() {
  in_job -N1
  without_plugin true
  hold friend --track-steps -n1 -c1
  hold x --node-exclusive --share-with=friend -n1 -c1
  expect_equal n1 "$(srun --share-with=any hostname)"
  finish friend
  expect_equal n1 "$(srun --share-with=x -n1 -c1 env SLURM_CONF=$BLIND_CONF srun --overlap hostname)"
  printf '#!/bin/sh\nhostname\n' >prted
  chmod +x prted
  expect_equal n1 "$(without_plugin srun --overlap ./prted --prtemca ess_base_nspace prte-n1-1@0)"
  finish x
  expect_equal n1 "$(srun --node-exclusive srun env SLURM_CONF=$BLIND_CONF srun --overlap hostname)"
}

test_other_jobs_steps_are_no_concern() {
  in_sandbox -N1
  hold xone --node-exclusive -n1
  expect_equal n1 "$(srun --node-exclusive -n1 hostname 2>&1)"
  finish xone
}

test_probe_is_no_step() {
  in_job -N2 -- --node-exclusive
  SLURM_STEPLACE_PROBE=1 hold steplace-probe --overlap -N2
  [[ ! -e $(ledger_folder) ]] || fail "the probe started a ledger"
  hold x -N2
  expect_equal x "$(steps true .name)"
  expect_equal "n1 n2" "$(SLURM_STEPLACE_PROBE=1 map_of --overlap -N2)"
  finish x steplace-probe
}

run_test "$@"
