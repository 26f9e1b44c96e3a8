#!/bin/bash
# Bad input gets one line with the cause and the way out. No task starts, and no node stays held.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

test_bad_values() {
  in_job -N2
  expect_refusal "--node-exclusive=maybe: must be yes or no" --node-exclusive=maybe
  expect_refusal "--rank0=: the value is empty" --rank0=
  expect_refusal "a name must follow 'step:'" --rank0=step:
  expect_refusal "write ok:STEP to need its success" --after-step=afterok:stage
  expect_refusal "unknown placement; use pack" --placement=tight
  expect_refusal "write NAME or NAME:MAX_NODES" --queue-lane=sweep:0
  expect_refusal "--node-order: job 1 has no node 'n7'" --node-order=n2,n7
  expect_refusal "-w: job 1 has no node 'n7'" --node-exclusive -w n7
  expect_refusal "has no node 'first'; name one of n\[1-2\], or write batch, here" --rank0=first
  STEPLACE_RANK0=n7 expect_refusal "STEPLACE_RANK0=n7: job 1 has no node"
  expect_error "must be yes or no" sbatch --node-exclusive=maybe --wrap true
}

test_more_than_fits() {
  in_job -N3 --cpus 2,8,4
  for option in --node-exclusive --rank0=n2; do
    expect_refusal "cannot place 3 tasks \(4 CPUs a task\) on 3 nodes.*room for 3: 2 on n2, 1 on n3 and 0 on n1" \
      $option -N3 -n3 -c4
  done
  expect_refusal "cannot place 15 tasks: job 1 has room for 14: 8 on n2" --node-exclusive -n15
  expect_refusal "cannot place 4 tasks on 4 nodes" --node-exclusive -N4
  expect_refusal "including n1: job 1 has room" --rank0=n1 -n1 -c4
}

test_impossible_plain_step_gets_slurms_own_answer() {
  in_job -N2
  hold holder --node-exclusive -n1
  expect_error "More processors requested than permitted" srun -n99 true
  finish holder
}

test_two_ways_to_place_the_ranks() {
  in_job -N2
  printf '%s\n' n1 n2 >hosts
  expect_refusal "--rank0=n2 and -m arbitrary both" --rank0=n2 -m arbitrary -w n1,n2
  SLURM_HOSTFILE=./hosts expect_refusal "--placement=pack and SLURM_HOSTFILE=./hosts both" --placement=pack
  expect_refusal "rank 0 on n1, but --rank0 means n2" --placement=file:hosts --rank0=n2
  expect_refusal "asks for n2, but -x" --rank0=n2 -x n2
  expect_refusal "more nodes than -N or -n allows" --rank0=n2 -w n1 -N1
  expect_refusal "fixes the order of the nodes" --placement=file:hosts --node-order=n2
}

test_unknown_plugstack_key() {
  in_job -N1 --plugin-arg statedir=/tmp
  expect_error "^srun: error: steplace: .*plugstack.conf: 'statedir=/tmp' is not a key" srun --node-exclusive touch ran
  [[ ! -e ran ]]
  expect_equal "" "$(ls -A "$STEPLACE_SANDBOX/ledgers")"
  expect_error "'statedir=/tmp' is not a key" sbatch --track-steps --wrap true
  expect_error "'statedir=/tmp' is not a key" steplace status
  expect_equal n1 "$(srun hostname 2>&1)"
}

test_relative_state_folder() {
  in_job -N1
  for command in "srun --node-exclusive true" "steplace status"; do
    read -ra words <<<"$command"
    STEPLACE_STATE_DIR=state expect_error "STEPLACE_STATE_DIR is 'state', but must start with /" "${words[@]}"
  done
  expect_equal n1 "$(STEPLACE_STATE_DIR=state srun hostname 2>&1)"
}

test_no_such_job() {
  in_sandbox -N1
  expect_error "job 99 is not running" srun --jobid=99 --node-exclusive true
  expect_equal "" "$(find "$STEPLACE_SANDBOX/ledgers" -path '*99*')"
  for command in status report requeue; do
    expect_error "^steplace: .*job 99" steplace $command 99
    status=0
    steplace $command 99 2>/dev/null || status=$?
    expect_equal 2 "$status"
  done
  expect_error "'40ty' is not a job" steplace status 40ty
  expect_error "'forty' is not a job" steplace requeue forty
  expect_error "you have no running job" steplace status
  expect_error "see 'steplace status --help'" steplace status --colour
  expect_error "this shell is in no job" steplace hostfile -n2
}

test_placement_needs_a_job() {
  in_sandbox -N2
  expect_error "is in none; run: salloc --nodelist=n2 --nodes=2 srun -N2 --rank0=n2 echo 'a b'$" \
    srun -N2 --rank0=n2 echo 'a b'
  expect_equal "" "$(squeue -h --states=all)"
}

test_heterogeneous_step_with_our_options() {
  in_job -N2
  expect_error "cannot place a heterogeneous step" srun -n1 true : --node-exclusive -n1 true
  expect_error "cannot place a heterogeneous step" srun --rank0=n2 -n1 true : -n1 true
}

run_test "$@"
