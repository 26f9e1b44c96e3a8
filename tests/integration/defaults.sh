#!/bin/bash
# The environment twins, the defaults of sbatch and salloc, and the plugstack keys.
# shellcheck disable=SC2016 # The jobs and tasks expand their own variables.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

# Prints whether the step that runs it is exclusive.
IS_EXCLUSIVE=(bash -c 'steplace status --json "$SLURM_JOB_ID.$SLURM_STEP_ID" | jq ".steps[0].exclusive"')

test_variables_are_defaults() {
  in_job -N3
  export STEPLACE_NODE_EXCLUSIVE=' Yes '
  expect_equal true "$(srun -n1 "${IS_EXCLUSIVE[@]}" 2>&1)"
  expect_equal false "$(srun -N1 -n1 --node-exclusive=no "${IS_EXCLUSIVE[@]}")"
  expect_equal "n1 n1 n2 n2 n3 n3" "$(map_of --node-exclusive=no --ntasks-per-node=2)"
  export STEPLACE_RANK0=n3
  expect_equal "n3 n2 n1" "$(map_of -n1) $(map_of -n1 --rank0=n2) $(map_of -n1 --rank0=no)"
  expect_equal "" "$(srun -n1 env | or_none grep -E '^STEPLACE_(RANK0|NODE_EXCLUSIVE)=|SPANK_OPTION')"
}

test_sbatch_and_salloc_give_defaults() {
  in_sandbox -N2
  declare -p IS_EXCLUSIVE >steps.sh
  cat >>steps.sh <<'JOB'
srun -n1 "${IS_EXCLUSIVE[@]}"
srun -N1 -n1 --node-exclusive=no "${IS_EXCLUSIVE[@]}"
STEPLACE_NODE_EXCLUSIVE=0 srun -N1 -n1 "${IS_EXCLUSIVE[@]}"
JOB
  expect_equal "true false false" "$(batch -N2 --node-exclusive <steps.sh | xargs)"
  expect_equal "true false false" "$(salloc --quiet -N2 --node-exclusive bash steps.sh 2>&1 | xargs)"
  expect_match "rank 0 on n1: Cpus_allowed" "$(printf '#SBATCH --report-bindings\nsrun true\n' | batch -N1)"
}

test_interactive_step_holds_no_node() {
  in_sandbox -N1 --conf LaunchParameters=use_interactive_step \
    --conf 'InteractiveStepOptions="--interactive --preserve-env bash steps.sh"'
  declare -p IS_EXCLUSIVE >steps.sh
  echo 'srun -n1 "${IS_EXCLUSIVE[@]}"' >>steps.sh
  expect_equal true "$(STEPLACE_NODE_EXCLUSIVE=1 salloc --quiet -N1)"
}

test_srun_with_its_own_allocation() {
  in_sandbox -N2
  expect_equal true "$(srun --node-exclusive -n1 "${IS_EXCLUSIVE[@]}")"
  expect_equal 2 "$(srun --report-bindings -N2 true 2>&1 | grep -c Cpus_allowed)"
  expect_equal "n1 n2" "$(steplace report --json | jq -r '.tasks[].node' | xargs)"
}

test_site_default_is_exclusive() {
  in_job -N2 --plugin-arg node_exclusive=yes
  expect_equal true "$(srun -n1 "${IS_EXCLUSIVE[@]}" 2>&1)"
  expect_equal false "$(srun -N1 -n1 --node-exclusive=no "${IS_EXCLUSIVE[@]}")"
}

test_track_all() {
  in_job -N2 --plugin-arg track=all
  expect_equal "n1 n2" "$(map_of 2>&1)"
  expect_equal "n1 n2" "$(steplace report --json | jq -r '.tasks[].node' | xargs)"
}

test_ledger_is_private() {
  in_job -N1 --plugin-arg 'state_dir=/run/steplace/work/%u/ledgers'
  HOME=/nowhere USER=mallory srun --track-steps true
  expect_equal "" "$(find "$(id -un)" -perm /077)"
  [[ -s $(id -un)/ledgers/sandbox/1/journal.jsonl ]]
}

test_keep_days() {
  in_sandbox -N2 --plugin-arg keep_days=2
  state_dir=$STEPLACE_SANDBOX/ledgers/$(id -un)/sandbox
  hold live -N1 --track-steps
  for _ in 2 3 4; do srun -N1 --track-steps true; done
  for job in 2 3 4; do await has_ended $job; done
  touch -d '3 days ago' "$state_dir"/{1,2}/journal.jsonl "$state_dir/pruned"
  srun -N1 --track-steps true
  await test ! -e "$state_dir/2"
  expect_equal "1 3 4 5" "$(cd "$state_dir" && echo [0-9]*)"
  finish live
}

test_each_array_task_has_its_own_ledger() {
  in_sandbox -N2
  sbatch --quiet --array=3-4 -N1 --exclusive -o /dev/null --wrap 'srun --node-exclusive -J task$SLURM_ARRAY_TASK_ID true'
  await has_ended 1
  for task in 3 4; do expect_equal task$task "$(steplace status --all --json 1_$task | jq -r '.steps[].name')"; done
}

test_job_defaults_stay_with_their_job() {
  in_sandbox -N3
  salloc --quiet -N1 --exclusive --node-exclusive sbatch --quiet -N2 -n4 -o inner.out --wrap 'srun -n2 hostname'
  await has_ended 2
  expect_equal 2 "$(sort -u inner.out | wc -l)"
}

run_test "$@"
