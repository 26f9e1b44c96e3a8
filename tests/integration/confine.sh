#!/bin/bash
# --confine and the follower, on nodes of two CPUs. two_sockets.sh has larger ones.
# shellcheck source=tests/integration/ranks.bash
source "$(dirname "$0")/ranks.bash"

followers() {
  or_none pgrep -x steplace-follow
}

# Whether the one follower is asleep for its longest pause, as it is long after a launch.
is_steady() {
  local status before
  status=/proc/$(followers)/status
  before=$(grep ^voluntary "$status") || return
  sleep 0.45
  [[ $(grep ^voluntary "$status") == "$before" ]]
}

has_no_followers() {
  [[ -z $(followers) ]]
}

# The job has CPU 1 of n1, and both CPUs of n2.
expect_ranks_inside_the_job() {
  needs "$1"
  in_sandbox -N2
  needs_cores_0_and_1
  [[ ${SLURM_JOB_ID:-} ]] || take_first_cpu_of n1
  in_batch -N2 -n3 --confine
  start a 3 "$MPIRUN" -np 3 "$WORKER" a
  await shows "0:n1:1 1:n2:0 2:n2:1" .rank,.node,.cpus_allowed
  expect_equal "0 1 1" "$(masks_of a)"
  expect_equal "" "$(findings true)"
  finish a

  start b 3 "$MPIRUN" -np 3 "$2" core "$WORKER" b
  await has_masks b "0 1 1"
  await finds confined true
  expect_match "^rank 0 of .* went to CPU 0, and was brought back to CPU 1" "$(message_of confined)"
  finish b
  expect_faults ""
}

test_open_mpi_4_stays_inside() { expect_ranks_inside_the_job openmpi --bind-to; }
test_open_mpi_5_stays_inside() { expect_ranks_inside_the_job openmpi5 --bind-to; }
test_mpich_stays_inside() { expect_ranks_inside_the_job mpich -bind-to; }
test_mvapich_stays_inside() { expect_ranks_inside_the_job mvapich -bind-to; }

test_two_mpiruns_get_a_cpu_each() {
  needs openmpi
  in_sandbox -N1
  needs_cores_0_and_1
  in_batch -n2 --confine
  for name in a b; do start $name 1 "$MPIRUN" -np 1 "$WORKER" $name; done
  await has_masks b 1
  await has_masks a 0
  finish a b
  for name in c d; do start $name 1 "$MPIRUN" -np 1 --bind-to core "$WORKER" $name; done
  await has_masks d 1
  expect_equal 0 "$(masks_of c)"
  finish c d
}

test_launches_in_different_steps_get_a_cpu_each() {
  needs mpich
  in_job -N2 -- --confine
  needs_cores_0_and_1
  for name in a b; do SLURM_OVERLAP=1 start $name 1 "$MPIRUN" -hosts n2 -np 1 "$WORKER" $name; done
  await shows "1.0:n2:0 1.1:n2:1" .step,.node,.cpus_allowed
  finish a b
}

test_distinct_binding_is_left_alone() {
  needs mpich
  in_sandbox -N1
  needs_cores_0_and_1
  in_batch -n2 --confine
  start a 2 "$MPIRUN" -np 2 -bind-to user:1,0 "$WORKER" a
  await grep -qs '"rank":1' "$(ledger_folder)/nodes/n1.followed.jsonl"
  expect_equal "0:1 1:0" "$(tasks .rank,.cpus_allowed)"
  expect_equal "" "$(findings true)"
  finish a
}

test_on_srun_it_covers_the_daemons_of_an_mpirun() {
  needs openmpi
  in_sandbox -N2
  needs_cores_0_and_1
  [[ ${SLURM_JOB_ID:-} ]] || take_first_cpu_of n1 n2
  in_batch -N2 -n2
  # shellcheck disable=SC2016 # The task expands these.
  start a 2 srun --confine -N2 bash -c '[ $SLURM_PROCID != 0 ] || exec "$0" -np 2 --bind-to core "$1" a' "$MPIRUN" "$WORKER"
  await has_masks a "1 1"
  finish a
}

test_under_salloc_and_steplace_run() {
  needs openmpi
  in_sandbox -N1
  needs_cores_0_and_1
  take_first_cpu_of n1
  start a 1 salloc --quiet --confine -n1 "$MPIRUN" -np 1 --bind-to core "$WORKER" a
  await has_masks a 1
  finish a
  start b 1 salloc --quiet -n1 steplace run --confine -n1 -- "$MPIRUN" --bind-to core "$WORKER" b
  await has_masks b 1
  finish b
}

test_what_escapes_later_comes_back() {
  in_job -N1
  needs_cores_0_and_1
  GOMP_CPU_AFFINITY=0 start a 2 srun --confine -n2 --cpu-bind=cores "$WORKER" a
  await has_masks a "0 1"
  await finds confined true
  finish a

  start b 1 srun -J b --confine -n1 -c1 "$WORKER" b move 1
  await is_steady
  touch b.move
  await finds confined true .b
  expect_equal 0 "$(masks_of b)"
  finish b
}

test_follower_is_small_unseen_and_ends_with_its_step() {
  in_job -N2
  srun --track-steps true
  start plain 2 srun -N2 "$WORKER" plain
  expect_equal "" "$(followers)"
  finish plain

  start a 4 srun --confine -n4 "$WORKER" a
  expect_equal 2 "$(followers | wc -l)"
  for pid in $(followers); do
    await grep -q libhwloc "/proc/$pid/maps"
    (($(awk '/^VmRSS/ {print $2}' "/proc/$pid/status") < 5000)) || fail "$(grep VmRSS "/proc/$pid/status")"
    kill -USR1 "$pid"
  done
  expect_equal "" "$(or_none pgrep -P "$(paste -sd, a.ranks)")"
  expect_equal "worker worker worker worker" "$(tasks .program 1.2)"
  expect_equal 2 "$(followers | wc -l)"
  finish a
  await has_no_followers
}

run_test "$@"
