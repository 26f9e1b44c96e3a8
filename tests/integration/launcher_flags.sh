#!/bin/bash
# Under steplace run, mpirun's own placement flags win over the step's map, and its other flags leave the map alone.
# shellcheck disable=SC2016 # The commands expand their own variables.
# shellcheck source=tests/integration/ranks.bash
source "$(dirname "$0")/ranks.bash"

# The tests run on n1. No launcher would come to this map by itself.
MAP="n3 n2 n3 n1 n2 n1"

in_job_with() {
  needs "$1"
  in_job -N4
  echo "$MAP" >map
}

# placed_by FLAGS...: each rank's node, under mpirun with those flags.
placed_by() {
  places steplace run --placement=file:map -- "$MPIRUN" "$@"
}

expect_rank_files_to_win() {
  in_job_with "$1"
  printf 'rank %s slot=0\n' 0=n2 1=n1 2=n3 >named
  printf 'rank %s slot=0\n' 0=+n0 1=+n2 2=+n1 >rankfile
  printf 'rank %s slot=0\n' 0=+n3 >beyond
  expect_equal "n2 n1 n3" "$(placed_by "$2" named)"
  expect_equal "n3 n1 n2" "$(placed_by "$2" rankfile)"
  [[ $1 != openmpi5 ]] || expect_equal "n3 n1 n2" "$(placed_by --map-by rankfile:file=rankfile)"
  expect_equal "n4 n3 n2" "$(places steplace run --node-exclusive -N3 -n3 -w 'n[2-4]' --rank0=n4 -- "$MPIRUN" "$2" rankfile)"
  if steplace run --placement=file:map -- "$MPIRUN" "$2" beyond touch ran 2>beyond.err; then fail "+n3 was taken"; fi
  expect_match "^steplace: \+n3 is past the nodes of the step" "$(cat beyond.err)"
  [[ ! -e ran ]] || fail "a rank of a refused file ran"
}

test_open_mpi_4_rank_file() { expect_rank_files_to_win openmpi -rf; }
test_open_mpi_5_rank_file() { expect_rank_files_to_win openmpi5 --rankfile; }

expect_hosts_and_mappers_to_win() {
  in_job_with "$1"
  expect_equal "n1 n1" "$(placed_by --host n1:2 -np 2)"
  expect_equal "n2 n2" "$(placed_by -np 2 -H n2:2)"
  expect_equal "n3" "$(placed_by --host +n0 -np 1)"
  printf '%s\n' "n2 slots=2" "n3 slots=1" >slots
  expect_equal "n2 n2 n3" "$(placed_by --hostfile slots -np 3)"
  printf '%s\n' n2 n3 n1 n2 >order
  expect_equal "n2 n3 n1 n2" "$(placed_by --map-by seq --hostfile order)"
  expect_equal "n1 n2 n3 n1" "$(placed_by --map-by node -np 4)"
  expect_equal "n1 n2 n3" "$(placed_by -npernode 1)"
  expect_equal "n1 n2 n3" "$(placed_by -x A=b --mca pml ob1 --pernode)"
  expect_equal "n2 n3 n3" "$(placed_by -np 1 --host n2 "$RANK_PLACE" : -np 2 --host n3:2)"
  echo "-np 2 --host n2:2 $RANK_PLACE" >programs
  expect_equal "0:n2 1:n2" "$(steplace run --placement=file:map -- "$MPIRUN" --app programs | sort | cut -d: -f1,2 | xargs)"
  expect_equal "n2 n2 n2" "$(places steplace run -n1 -w n2 -- "$MPIRUN" --oversubscribe -np 3)"
}

test_open_mpi_4_hosts_and_mappers() { expect_hosts_and_mappers_to_win openmpi; }
test_open_mpi_5_hosts_and_mappers() { expect_hosts_and_mappers_to_win openmpi5; }

expect_other_flags_to_keep_the_map() {
  in_job_with "$1"
  expect_equal "$MAP" "$(placed_by --oversubscribe --bind-to none -np 6)"
  expect_equal "$MAP" "$(placed_by --map-by seq --use-hwthread-cpus)"
  expect_equal "$MAP" "$(placed_by --map-by :OVERSUBSCRIBE)"
  expect_equal "n3 n2 n3" "$(placed_by -np 1 "$RANK_PLACE" : -np 2)"
  # These are the program's own.
  expect_equal "$MAP" "$(placed_by sh -c 'exec "$4"' - --host +n9 -N)"
  expect_equal "--host,+n9,a b," "$(steplace run -n1 -- "$MPIRUN" printf %s, --host +n9 'a b')"
}

test_open_mpi_4_other_flags() { expect_other_flags_to_keep_the_map openmpi; }
test_open_mpi_5_other_flags() { expect_other_flags_to_keep_the_map openmpi5; }

# Once with hosts of its own, once without, and once by its full path, which passes over the stand-in.
expect_each_mpirun_of_a_script_steered() {
  in_job_with "$1"
  # Debian keeps each library's mpirun under another name.
  if [[ $MPIRUN == */mpirun ]]; then PATH=${MPIRUN%/*}:$PATH; fi
  export -f places
  export RANK_PLACE
  expect_equal "n2 n2, $MAP, $MAP" "$(steplace run --placement=file:map -- bash -c \
    'echo "$(places "${0##*/}" -host n2:2 -np 2), $(places "${0##*/}"), $(places "$0")"' "$MPIRUN")"
}

test_open_mpi_4_in_a_script() { expect_each_mpirun_of_a_script_steered openmpi; }
test_open_mpi_5_in_a_script() { expect_each_mpirun_of_a_script_steered openmpi5; }
test_mvapich_in_a_script() { expect_each_mpirun_of_a_script_steered mvapich; }

test_prun_flags() {
  in_job_with openmpi5
  start_dvm
  MPIRUN=prun
  printf 'rank %s slot=0\n' 0=+n0 1=+n2 >relative
  expect_equal "n3 n1" "$(placed_by --map-by rankfile:file=relative)"
  expect_equal "n2 n2" "$(placed_by --host n2:2 -np 2)"
  expect_equal "n1 n2 n3" "$(placed_by --map-by ppr:1:node | xargs -n1 | sort | xargs)"
  expect_equal "$MAP" "$(placed_by sh -c 'exec $3' - --map-by node)"
  pterm
}

expect_flags_of_hydra_to_win() {
  in_job_with "$1"
  printf '%s\n' n2:2 n1 >hosts
  expect_equal "n2 n2 n1" "$(placed_by -f hosts)"
  expect_equal "n1 n1" "$(placed_by -host n1:2 -np 2)"
  expect_equal "n3 n2 n1" "$(placed_by -genv A b -ppn 1 -np 3)"
}

test_mpich_flags() { expect_flags_of_hydra_to_win mpich; }
test_mvapich_flags() { expect_flags_of_hydra_to_win mvapich; }

run_test "$@"
