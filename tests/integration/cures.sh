#!/bin/bash
# Each test makes a mistake, applies the cure that `steplace report` prints, and sees the finding go.
# gpu_report.sh has those on GPUs, and two_sockets.sh those that need a larger node.
# shellcheck disable=SC2016 # The tasks expand their own variables.
# shellcheck source=tests/integration/ranks.bash
source "$(dirname "$0")/ranks.bash"

on_two_cores() {
  in_job -N1 "$@"
  needs_cores_0_and_1
}

in_batch_on_two_cores() {
  in_sandbox -N1
  needs_cores_0_and_1
  in_batch -n2 "$@"
}

# A team must have worked for a while to count.
has_worked() {
  local pid thread
  while read -r pid; do
    for thread in "/proc/$pid/task"/*; do (($(cut -d' ' -f14 "$thread/stat") >= 5)) || return 1; done
  done <"$1.ranks"
}

# expect_none KIND NAME COUNT COMMAND...: runs the mended launch.
expect_none() {
  start "${@:2}"
  [[ ${*: -1} != busy ]] || await has_worked "$2"
  expect_equal "" "$(message_of "$1")"
  finish "$2"
}

test_openmp_binds_unbound_ranks() {
  on_two_cores
  export OMP_PROC_BIND=true
  start a 2 srun -n2 --cpu-bind=none "$WORKER" a
  expect_cure overlap "OMP_PROC_BIND=true binds.*give srun (--cpu-bind=cores)"
  finish a
  expect_none overlap b 2 srun -n2 "$CURE" -c1 "$WORKER" b
}

test_list_of_cpus_for_openmp() {
  on_two_cores
  export GOMP_CPU_AFFINITY=0
  start a 2 srun -n2 --cpu-bind=none "$WORKER" a
  expect_cure overlap "GOMP_CPU_AFFINITY=0 gives.*unset ([A-Z_]+);"
  finish a
  OMP_NUM_THREADS=2 start b 1 srun -n1 -c2 "$WORKER" b busy
  expect_cure oversubscribed "GOMP_CPU_AFFINITY=0 has fewer CPUs.*unset ([A-Z_]+)"
  finish b
  unset "$CURE"
  expect_none overlap c 2 srun -n2 --cpu-bind=none "$WORKER" c
  OMP_NUM_THREADS=2 expect_none oversubscribed d 1 srun -n1 -c2 "$WORKER" d busy
}

test_team_on_its_first_threads_place() {
  on_two_cores
  export OMP_NUM_THREADS=2
  OMP_PROC_BIND=master start a 1 srun -n1 -c2 "$WORKER" a busy
  expect_cure oversubscribed "OMP_PROC_BIND=master puts.*set (OMP_PROC_BIND=close)"
  finish a
  expect_none oversubscribed b 1 env "$CURE" srun -n1 -c2 "$WORKER" b busy
}

# expect_both_cures_of_a_team FLAG_PATTERN MISTAKEN_FLAGS LAUNCHER...
expect_both_cures_of_a_team() {
  local wrong cure
  read -ra wrong <<<"$2"
  export OMP_NUM_THREADS=2
  start a 1 "${@:3}" "${wrong[@]}" "$WORKER" a busy
  expect_cure oversubscribed "set OMP_NUM_THREADS=1, or give $1"
  finish a
  read -ra cure <<<"$CURE"
  expect_none oversubscribed b 1 "${@:3}" "${cure[@]}" "$WORKER" b busy
  OMP_NUM_THREADS=1 expect_none oversubscribed c 1 "${@:3}" "${wrong[@]}" "$WORKER" c busy
}

test_team_under_srun() {
  on_two_cores
  expect_both_cures_of_a_team "srun (-c2)" -c1 srun -n1
}

test_team_under_open_mpi() {
  needs openmpi
  in_batch_on_two_cores
  expect_both_cures_of_a_team "mpirun (--map-by slot:PE=2)" "" "$MPIRUN" -np 1
}

test_team_under_mpich() {
  needs mpich
  in_batch_on_two_cores
  expect_both_cures_of_a_team "mpirun (-bind-to core:2)" "-bind-to core" "$MPIRUN" -np 1
}

test_team_is_recorded() {
  on_two_cores
  export OMP_NUM_THREADS=2
  OMP_PROC_BIND=master start a 1 srun -J a --report-bindings -n1 -c2 "$WORKER" a busy
  await has_recorded '"crowded_threads":2' 1
  finish a
  expect_faults oversubscribed
  expect_cure oversubscribed "kept up to 2 threads each busy, too many for CPU 0.*OMP_PROC_BIND=master.*set (OMP_PROC_BIND=close)"
  start b 1 env "$CURE" srun -J b --report-bindings -n1 -c2 "$WORKER" b busy
  await has_worked b
  finish b
  expect_faults "" .b
}

test_more_ranks_than_cpus() {
  on_two_cores
  export OMP_NUM_THREADS=1
  start a 3 srun -n3 --overcommit --cpu-bind=none "$WORKER" a busy
  expect_cure oversubscribed "start fewer at a time"
  expect_cure unbound "drop --overcommit, and run fewer ranks"
  finish a
  start b 3 srun -n3 --overcommit --cpu-bind=map_cpu:0,1 "$WORKER" b
  expect_cure overlap "drop --overcommit, and run fewer ranks"
  finish b
  expect_none oversubscribed c 2 srun -n2 --cpu-bind=none "$WORKER" c busy
  expect_none overlap d 2 srun -n2 --cpu-bind=cores "$WORKER" d
}

test_inherited_and_typed_lists_of_cpus() {
  in_job -N2
  needs_cores_0_and_1
  local outer=(srun -N1 -n1 -w n1 --cpu-bind=map_cpu:0)
  start a 2 "${outer[@]}" srun --overlap -N1 -n2 -w n2 "$WORKER" a
  expect_cure overlap "SLURM_CPU_BIND.*give this srun (--cpu-bind=cores)"
  finish a
  expect_none overlap b 2 "${outer[@]}" srun --overlap -N1 -n2 -w n2 "$CURE" "$WORKER" b
}

test_steps_with_overlap() {
  on_two_cores
  for name in a b; do start $name 1 srun -J $name --overlap -n1 -c1 "$WORKER" $name; done
  expect_cure overlap "drop --overlap, or .*--share-with"
  finish a b
  start c 1 srun -J c -n1 -c1 "$WORKER" c
  expect_none overlap d 1 srun -n1 -c1 "$WORKER" d
  expect_none overlap e 1 srun --share-with=c -n1 -c1 "$WORKER" e
  finish c
}

test_wrapper_that_binds() {
  on_two_cores
  start a 2 srun -n2 --cpu-bind=cores taskset -c 0 "$WORKER" a
  for kind in overlap drift; do expect_cure $kind "taskset or numactl.*drop that binding"; done
  finish a
  start b 2 srun -n2 --cpu-bind=cores "$WORKER" b
  expect_equal "" "$(findings true)"
  finish b
}

test_jobs_that_share_cores() {
  in_sandbox -N1 --conf "PartitionName=shared Nodes=ALL OverSubscribe=YES"
  needs_cores_0_and_1
  submit() { sbatch --quiet -p shared -n2 -o /dev/null "${@:2}" --wrap "srun --cpu-bind=cores $WORKER $1"; }
  submit a --oversubscribe
  submit b --oversubscribe
  await has_ranks a 2
  await has_ranks b 2
  expect_cure overlap "without --oversubscribe" 1
  touch a.go b.go
  submit c
  submit d
  await has_ranks c 2
  expect_equal PENDING "$(squeue -hj 4 -o %T)"
  expect_faults "" 3
}

test_mpirun_on_anothers_cpu() {
  with_mpirun_on_anothers_cpu
  for kind in overlap outside; do expect_cure $kind "add (--confine) to sbatch" 2; done
  touch second.go
  sbatch --quiet -n1 -o /dev/null "$CURE" --wrap "$MPIRUN -np 1 $WORKER third"
  await has_ranks third 1
  await has_masks third 1
  expect_faults "" 3
}

test_unbound_and_idle_under_srun() {
  on_two_cores
  start a 2 srun -n2 --cpu-bind=none "$WORKER" a
  expect_cure unbound "give srun (--cpu-bind=cores) and a -c"
  finish a
  start b 1 srun -n1 -c1 "$CURE" "$WORKER" b
  expect_equal idle "$(findings true)"
  expect_cure idle "N cores with srun (-c)N"
  finish b
  start c 1 srun -n1 "${CURE}2" --cpu-bind=cores "$WORKER" c
  expect_equal "" "$(findings true)"
  finish c
}

test_unbound_and_idle_under_mpirun() {
  needs mpich
  on_two_cores
  start a 2 "$MPIRUN" -np 2 "$WORKER" a
  expect_cure unbound "add (--confine)"
  finish a
  start b 1 "$MPIRUN" -np 1 -bind-to core "$WORKER" b
  expect_cure idle "N cores with mpirun -bind-to (core:)N"
  finish b
  start c 1 "$MPIRUN" -np 1 -bind-to "${CURE}2" "$WORKER" c
  expect_equal "" "$(findings true)"
  finish c
  start d 2 steplace run --confine -n2 -- "$MPIRUN" "$WORKER" d
  await has_masks d "0 1"
  expect_equal "" "$(findings true)"
  finish d
}

run_test "$@"
