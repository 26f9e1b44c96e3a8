#!/bin/bash
# --rank0, and what the tasks of a placed step see.
# shellcheck disable=SC2016 # The tasks expand their own variables.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

test_named_node_comes_first() {
  in_job -N4
  expect_equal "n3 n1 n2 n4" "$(map_of --rank0=n3)"
  expect_equal "n3 n3 n1 n1 n2 n4" "$(map_of --rank0=node:n3 -n6)"
  expect_equal "n4 n1" "$(map_of --rank0=n4 -n2 2>&1)"
  expect_equal "n4 n4" "$(map_of --rank0=n4 -n2 --node-exclusive)"
  expect_equal "n3 n1 n3 n1" "$(map_of --rank0=n3 -N2 -n4 -m cyclic)"
  expect_equal "n3 n4" "$(map_of --rank0=n3 -N2 -x 'n[1-2]')"
  expect_equal "n3 n2" "$(map_of --rank0=n3 -N2 -w n2)"
  expect_equal "$(map_of)" "$(map_of --rank0=n1)"
}

test_tasks_learn_where_rank0_is() {
  in_job -N3
  for export in ALL NONE; do
    expect_equal "n3 n[3,1-2]" "$(srun --export=$export --rank0=n3 -n6 \
      /bin/sh -c 'echo $STEPLACE_RANK0_NODE $STEPLACE_NODES' | sort -u)"
  done
  expect_equal "n3 n1 n2" "$(scontrol show hostnames 'n[3,1-2]' | xargs)"
  expect_equal n2 "$(srun --node-exclusive -n1 -w n2 printenv STEPLACE_RANK0_NODE)"
}

test_node_by_any_of_its_names() {
  in_job -N3 --host-prefix h-
  expect_equal "h-n2 h-n2.sandbox.test" "$(srun -N1 -w n2 bash -c 'echo $(hostname) $(hostname --fqdn)')"
  for name in n2 N2 h-n2 H-N2 h-n2.sandbox.test H-n2.Sandbox.TEST " n2 "; do
    expect_equal n2 "$(map_of --rank0="$name" -n1)"
  done
  expect_refusal "job 1 has no node 'h-n9'; name one of n\[1-3\]" --rank0=h-n9
}

test_batch_and_here() {
  in_sandbox -N3 --host-prefix h-
  expect_equal "n2 n2" "$(batch -N2 -w 'n[2-3]' <<'JOB' | xargs
srun -n1 --rank0=batch printenv SLURMD_NODENAME
srun -n1 --rank0=HERE printenv SLURMD_NODENAME
JOB
  )"
  expect_equal n3 "$(salloc --quiet -N3 srun --track-steps -N1 -n1 -w n3 srun -n1 --rank0=here printenv SLURMD_NODENAME)"
  expect_error "srun runs on h-n1, which is not a node of job 3; name one of n\[2-3\]" \
    salloc --quiet -w 'n[2-3]' srun --rank0=here true
}

test_most_cpus() {
  in_job -N3 --cpus 2,8,4
  expect_equal "n2 n2 n2" "$(map_of --rank0=most-cpus)"
  expect_equal "n2 n2 n2 n2 n3" "$(map_of --rank0=most-cpus -n5 -c2)"
  hold holder --node-exclusive -n1 -w n2
  enqueue next --rank0=most-cpus -n1
  finish holder next
  expect_equal n2 "$(nodes_of next)"
}

test_other_options_keep_working() {
  in_job -N2 --conf SelectTypeParameters=CR_Core_Memory -- --mem=1000
  printf '%s\n' '0 echo master' '* echo worker' >programs
  expect_equal "0: master 1: worker" "$(srun --rank0=n2 -n2 -l --multi-prog programs | sort | xargs)"
  expect_match "TRES=cpu=4,mem=600M" "$(srun --rank0=n2 -n2 -c2 --mem=300 bash -c 'scontrol show step $SLURM_JOB_ID.$SLURM_STEP_ID')"
  expect_equal "from stdin" "$(echo "from stdin" | srun --rank0=n2 -n2 --input=0 cat)"
  srun --rank0=n2 -n2 -o 'out.%t' printenv SLURMD_NODENAME
  expect_equal "n2 n1" "$(cat out.0 out.1 | xargs)"
  masks() { srun -l -n4 --cpu-bind=cores "$@" grep Cpus_allowed_list /proc/self/status | sort -n | xargs; }
  expect_equal "$(masks)" "$(masks --rank0=n2)"
}

test_nested_srun_and_sbatch_run() {
  in_job -N4
  run_on_rank0() { srun --rank0=n3 -N2 -n4 --cpu-bind=cores bash -c "[ \$SLURM_PROCID != 0 ] || $1"; }
  expect_equal 2 "$(run_on_rank0 'srun --overlap -n2 hostname' | wc -l)"
  expect_equal "" "$(run_on_rank0 env | or_none grep -E 'arbitrary|SPANK_OPTION|^SLURM_CPU_BIND=|STEPLACE_ORDERS')"
  expect_match "^[0-9]+$" "$(run_on_rank0 'sbatch --parsable -N1 -o /dev/null --wrap true')"
}

test_job_submitted_from_a_step_is_its_own() {
  in_sandbox -N3
  salloc --quiet -N2 srun --rank0=n2 --node-exclusive -n1 \
    sbatch --quiet -N1 -w n3 -o inner.out --wrap 'srun hostname; srun --node-exclusive hostname'
  await has_ended 2
  expect_equal "n3 n3" "$(xargs <inner.out)"
}

test_map_too_large_for_slurm_is_refused() {
  in_job -N5 --conf MaxTasksPerNode=65533
  expect_refusal "262144 ranks at most" --rank0=n2 --overcommit -n262145
}

run_test "$@"
