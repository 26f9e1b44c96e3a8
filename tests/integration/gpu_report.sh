#!/bin/bash
# GPUs in `steplace report`, and the cures of its findings on them.
# shellcheck disable=SC2016 # The tasks expand their own variables.
# shellcheck source=tests/integration/gpus.bash
source "$(dirname "$0")/gpus.bash"

gpu_findings() {
  findings '.kind | startswith("gpu")' "$@"
}

test_live_and_recorded_in_each_form() {
  on_two_numa_nodes
  start a 2 srun -J a --track-steps -n2 --gres=gpu:4 --gpu-bind=mask_gpu:0xC,0x3 --cpu-bind=map_cpu:0,1 "$WORKER" a
  for source in live recorded; do
    expect_equal "$source:2-3:0 $source:0-1:1" "$(tasks .source,.gpus,.gpu_numa_nodes)"
    expect_equal "" "$(gpu_findings)"
    expect_match "MEMS_ALLOWED +GPUS +GPU_NUMA +OPEN_GPUS +SOURCE.* 2-3 +0 " "$(steplace report)"
    expect_match ",program,gpus,gpu_numa_nodes,open_gpus.*,0-1,1," "$(steplace report --csv 2>notes)"
    expect_match "GPU 0 NUMA 1  a1.*GPU 3 NUMA 0  a0.*network mlx5_0 NUMA 1" "$(steplace report --map)"
    expect_equal "gpu:0:1 gpu:1:1 gpu:2:0 gpu:3:0 network:mlx5_0:1" \
      "$(steplace report --json | jq -r '.devices[] | "\(.kind):\(.name):\(.numa_nodes)"' | xargs)"
    [[ $source == recorded ]] || finish a
  done
}

test_tables_of_a_job_without_gpus_are_no_wider() {
  in_job -N1
  start a 1 srun --track-steps -n1 "$WORKER" a
  expect_equal "" "$({ steplace report && steplace report --csv && steplace status; } 2>notes | or_none grep -i gpu)"
  finish a
}

test_ranks_that_see_all_raise_no_alarm() {
  with_gpus 1
  start a 4 srun -n4 "$WORKER" a
  expect_equal "0-3 0-3 0-3 0-3" "$(tasks .gpus)"
  expect_equal "" "$(gpu_findings)"
  finish a
  for flags in --gres=gpu:1 "--gres=gpu:2 --ntasks-per-gpu=2"; do
    rm a.*
    # shellcheck disable=SC2086 # Two flags.
    start a 4 srun --track-steps -n4 $flags "$WORKER" a
    expect_equal gpu_idle "$(gpu_findings)"
    finish a
  done
  expect_equal "" "$(gpu_findings)"
}

test_idle_gpus() {
  with_gpus 1
  start a 2 srun -n2 --gpus-per-task=1 "$WORKER" a
  expect_cure gpu_idle "the job's GPUs 2-3.*--gpus-per-task"
  finish a
  start b 2 srun -n2 --gpus-per-task=2 "$WORKER" b
  expect_equal "" "$(gpu_findings)"
  finish b
}

test_program_that_takes_the_first_gpu() {
  with_gpus 1
  # It opens the first that it sees.
  local program=(bash -c 'exec "$@" 5<"$STEPLACE_SANDBOX/gpu${CUDA_VISIBLE_DEVICES%%,*}"' - "$WORKER")
  start a 2 srun -n2 "${program[@]}" a
  expect_equal "0-3:0 0-3:0" "$(tasks .gpus,.open_gpus)"
  expect_faults gpu_overlap
  expect_cure gpu_overlap "share GPU 0, with GPUs 1-3 unused.*give srun (--gpus-per-task=1),"
  finish a
  start b 2 srun -n2 "$CURE" "${program[@]}" b
  expect_faults ""
  finish b
}

# expect_wrapper_to_be_mended LAUNCHER...
expect_wrapper_to_be_mended() {
  start a 2 "$@" bash -c 'CUDA_VISIBLE_DEVICES=2 "$0" a; true' "$WORKER"
  expect_equal "2 2" "$(tasks .gpus)"
  expect_cure gpu_overlap 'a script gives each rank the same.*set (CUDA_VISIBLE_DEVICES=\$[A-Z_]+),'
  await has_recorded '"gpus":"2"' 2
  finish a
  expect_match "shared GPU 2" "$(message_of gpu_overlap)"
  start b 2 "$@" bash -c "$CURE \"\$0\" b; true" "$WORKER"
  expect_equal "0 1" "$(steplace report --json | jq -r '.tasks[] | select(.source == "live").gpus' | xargs)"
  expect_equal "" "$(findings '.kind == "gpu_overlap" and (.message | contains("shared") | not)')"
  finish b
}

test_wrapper_under_srun() {
  with_gpus 1
  expect_wrapper_to_be_mended srun --report-bindings -n2
}

wrapper_under() {
  needs "$1"
  in_sandbox -N1 --gpus 4
  in_batch -n2 --gres=gpu:4 --report-bindings
  expect_wrapper_to_be_mended "$MPIRUN" -np 2
}

test_wrapper_under_open_mpi() { wrapper_under openmpi; }
test_wrapper_under_mpich() { wrapper_under mpich; }

test_steps_with_overlap() {
  with_gpus 1
  for name in a b; do start $name 1 srun -J $name --track-steps --overlap -n1 --gpus=1 "$WORKER" $name; done
  expect_cure gpu_overlap "share GPU 0.*--gpus=1.*--share-with in place of --overlap"
  finish a b
  expect_faults gpu_overlap
  start c 1 srun -J c -n1 -c1 --gpus=1 "$WORKER" c
  start d 1 srun -J d --share-with=c -n1 -c1 --gpus=1 "$WORKER" d
  expect_faults "" .d
  finish c d
  expect_faults "" .d
}

test_far_gpus_under_srun() {
  on_two_numa_nodes
  local flags=(--track-steps -n2 --gres=gpu:4 "--gpu-bind=map_gpu:0,2")
  start a 2 srun -J a "${flags[@]}" --cpu-bind=map_cpu:0,1 "$WORKER" a
  expect_cure gpu_far "are on another NUMA node than GPUs 0,2.*give srun (--cpu-bind=mask_cpu:0x2,0x1) "
  finish a
  expect_equal gpu_far "$(gpu_findings .a)"
  start b 2 srun -J b "${flags[@]}" "$CURE" "$WORKER" b
  expect_equal "" "$(gpu_findings .b)"
  finish b

  # Both GPUs are beside the one CPU.
  start c 2 srun -J c -n2 --gpus-per-task=1 --cpu-bind=map_cpu:0,1 "$WORKER" c
  expect_cure gpu_far "all of the job's GPUs, and (--gpu-bind=map_gpu:2,0)" .c
  finish c
  start d 2 srun -J d -n2 --gres=gpu:4 "$CURE" --cpu-bind=map_cpu:0,1 "$WORKER" d
  expect_equal "" "$(gpu_findings .d)"
  finish d
}

test_far_gpus_under_mpirun() {
  needs mpich
  on_two_numa_nodes
  local script='gpus=(${1//,/ }); CUDA_VISIBLE_DEVICES=${gpus[MPI_LOCALRANKID]} exec taskset -c "$MPI_LOCALRANKID" "$0" "$2"'
  start a 2 "$MPIRUN" -np 2 bash -c "$script" "$WORKER" 0,2 a
  expect_cure gpu_far 'the GPUs (2,0) in the order of \$MPI_LOCALRANKID'
  finish a
  start b 2 "$MPIRUN" -np 2 bash -c "$script" "$WORKER" "$CURE" b
  expect_equal gpu_idle "$(gpu_findings)"
  finish b
}

run_test "$@"
