#!/bin/bash
# Heterogeneous jobs and steps, and job arrays.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

# Job 1 has n1 and n2, and job 2, its second component, has n3 and n4.
in_heterogeneous_job() {
  in_sandbox -N4 "$@"
  [[ ${SLURM_JOB_ID:-} ]] || exec salloc --quiet --exclusive -N2 -w n1,n2 : --exclusive -N2 -w n3,n4 "$TEST_FILE" "$TEST_NAME"
}

waits_in_second() {
  SLURM_JOB_ID=2 is_in_state "$1" waiting
}

test_options_work_on_each_component() {
  in_heterogeneous_job
  expect_equal "n4 n3" "$(map_of --het-group=1 --rank0=n4 2>&1)"
  expect_equal "n2 n1" "$(map_of --het-group=0 --rank0=n2 2>&1)"
  hold xa --het-group=1 --node-exclusive -n1
  expect_equal n4 "$(map_of --het-group=1 -n1 --overlap 2>/dev/null)"
  hold xb --het-group=1 --node-exclusive -n1
  launch xc --het-group=1 --node-exclusive -n1
  await waits_in_second xc
  expect_equal "n1 n2" "$(map_of --node-exclusive 2>&1)"
  finish xa xb xc
  expect_no_breach
  expect_equal "xa xb xc" "$(steplace status --all --json 1+1 | jq -r '.steps[] | select(.exclusive) | .name' | xargs)"
  expect_equal n3 "$(srun --het-group=1 --node-exclusive -n1 srun --het-group=1 -n1 hostname 2>&1)"
}

test_component_from_outside_the_job() {
  in_heterogeneous_job
  outside=(env -i "PATH=$PATH" "SLURM_CONF=$SLURM_CONF" srun --jobid=1 --het-group=1)
  hold x --het-group=1 --node-exclusive -n1 -w n3
  expect_equal n4 "$("${outside[@]}" --node-exclusive -n1 hostname 2>&1)"
  expect_equal n4 "$("${outside[@]}" -N1 -n1 --overlap hostname 2>/dev/null)"
  finish x
}

test_step_that_spans_components() {
  in_heterogeneous_job
  hold xa --het-group=1 --node-exclusive -N2
  srun -J xboth --node-exclusive -n1 -w n2 "$TASK" xboth hold : -J xboth --node-exclusive -n1 "$TASK" xboth hold 2>xboth.err &
  SRUN_PID[xboth]=$!
  await waits_in_second xboth
  finish xa
  await has_tasks xboth 2
  expect_equal "n2 n3" "$(nodes_of xboth)"
  without_plugin launch blind --het-group=0 --overlap -N1 -n1 -w n2
  without_plugin launch deaf --het-group=1 --overlap -N1 -n1 -w n3
  for name in blind deaf; do expect_status 1 $name; done
  launch xlate --het-group=1 --node-exclusive -n1 -w n3
  await waits_in_second xlate
  expect_equal "n1 n4" "$(map_of -n1 --overlap printenv SLURMD_NODENAME : -n1 --overlap 2>/dev/null)"
  finish xboth xlate
  expect_no_breach
  expect_equal "" "$(steps true .name)$(SLURM_JOB_ID=2 steps true .name)"
}

test_each_component_has_its_own_placement() {
  in_heterogeneous_job
  # shellcheck disable=SC2016 # for the tasks
  tell=(bash -c 'echo $SLURM_PROCID $SLURMD_NODENAME/$STEPLACE_RANK0_NODE')
  expect_equal "0 n2/n2 1 n1/n2 2 n4/n4 3 n3/n4" \
    "$(srun --rank0=n2 "${tell[@]}" : --rank0=n4 "${tell[@]}" 2>&1 | sort | xargs)"
  expect_equal "n1 n3" "$(map_of --het-group=0,1 --node-exclusive -n1 2>&1)"
  expect_error "different orders could deadlock; write --het-group=0 earlier" \
    srun --het-group=1 --node-exclusive true : --het-group=0 --node-exclusive true
  expect_equal "" "$(steps true .name)$(SLURM_JOB_ID=2 steps true .name)"
}

test_plain_ones_are_not_disturbed() {
  if [[ -z ${STEPLACE_SANDBOX:-} ]]; then
    with=$(steplace sandbox -N4 -- "$TEST_FILE" "$TEST_NAME" 2>&1 </dev/null)
    without=$(steplace sandbox -N4 --no-plugin -- "$TEST_FILE" "$TEST_NAME" 2>&1 </dev/null)
    expect_match "^n1 n2 n3 n4.*lookups: 0" "$without"
    diff <(echo "$without") <(echo "$with")
    return
  fi
  in_heterogeneous_job
  map_of --het-group=0,1
  map_of --het-group=1
  map_of --het-group=1 printenv SLURMD_NODENAME : --het-group=0
  echo "lookups: $(requests REQUEST_JOB_INFO_SINGLE)"
  ls -A "$STEPLACE_SANDBOX/ledgers"
}

test_srun_that_makes_a_heterogeneous_job() {
  in_sandbox -N2 --plugin-arg node_exclusive=yes
  expect_equal "n1 n2" "$(map_of --quiet -N1 --exclusive printenv SLURMD_NODENAME : -N1 --exclusive 2>&1)"
  for job in 1+0 1+1; do expect_equal true "$(steplace status --all --json $job | jq '.steps[].exclusive')"; done
}

test_array_tasks_on_one_node_hold_it_each_for_itself() {
  in_sandbox -N1 --cpus 4
  # shellcheck disable=SC2016 # for the job
  sbatch --quiet --array=1-2 -n1 -o /dev/null --wrap 'for name in a b; do
    srun -J $name --node-exclusive '"$TASK"' $name$SLURM_ARRAY_TASK_ID hold & until [ -e a$SLURM_ARRAY_TASK_ID.started ]; do sleep 0.03; done
  done; wait'
  for task in 1 2; do SLURM_JOB_ID=1_$task await is_in_state b waiting; done
  for name in a1 a2; do has_started $name; done
  touch {a,b}{1,2}.go
  await has_ended 1
  expect_equal 4 "$(grep -c ^end tasks.log)"
}

run_test "$@"
