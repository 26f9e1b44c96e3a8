#!/bin/bash
# Under steplace run, each launcher puts every rank where the map says, on four nodes and more.
# For a longer run:  MAPS=200 MAPS_SEED=7 MAPS_NODES=11 tests/integration/launcher_maps.sh test_generated_maps_open_mpi_4
# shellcheck source=tests/integration/ranks.bash
source "$(dirname "$0")/ranks.bash"

MAPS=${MAPS:-8}
MAPS_SEED=${MAPS_SEED:-1}
MAPS_NODES=${MAPS_NODES:-6}
NODE_CPUS=3

# Open MPI's daemons number themselves by Slurm's order of the nodes.
expect_any_order_of_nodes() {
  needs "$1"
  in_job -N4
  expect_equal "n3 n3 n1 n2" "$(places steplace run --placement=file:<(echo n3 n3 n1 n2) -- "$MPIRUN")"
  expect_equal "n3 n1 n2 n4" "$(places steplace run --rank0=n3 -N4 -n4 -- "$MPIRUN")"
}

test_open_mpi_4_takes_any_order_of_nodes() { expect_any_order_of_nodes openmpi; }
test_open_mpi_5_takes_any_order_of_nodes() { expect_any_order_of_nodes openmpi5; }

# Open MPI names no nodes to srun when each of them needs a daemon.
expect_ranks_away_from_mpirun() {
  needs "$1"
  in_job -N4
  expect_equal n1 "$(hostname)"
  expect_equal "n2" "$(places steplace run -n1 -w n2 -- "$MPIRUN")"
  expect_equal "n3 n4" "$(places steplace run -N2 -n2 -w n3,n4 -- "$MPIRUN")"
  # As a script may, after `module load`.
  expect_equal "n3" "$(places steplace run -n1 -w n3 -- env "PATH=$PATH" "$MPIRUN")"
  expect_equal "n4" "$(places steplace run -n1 -w n4 -- "$MPIRUN" --mca plm_slurm_args --job-name=daemons)"
  # Past the stand-in for mpirun, and with the variable that Slurm sets from 23.11.
  export OMPI_MCA_plm_slurm_args=${OMPI_MCA_plm_slurm_args:---quiet}
  expect_equal "n3" "$(places steplace run -n1 -w n3 -- env "$MPIRUN")"
}

test_open_mpi_4_on_a_host_outside_the_step() { expect_ranks_away_from_mpirun openmpi; }
test_open_mpi_5_on_a_host_outside_the_step() { expect_ranks_away_from_mpirun openmpi5; }

# shuffle ARRAY. RANDOM follows the seed only outside subshells, so the generators set variables.
shuffle() {
  local -n list=$1
  local at other item
  for ((at = ${#list[@]} - 1; at > 0; --at)); do
    other=$((RANDOM % (at + 1)))
    item=${list[at]} list[at]=${list[other]} list[other]=$item
  done
}

# generate_step NUMBER: sets `host` for the launcher, the step's `options`, and `pattern`, which its map must match.
# Any eight numbers in a row have each way to ask with the host inside and outside, and exclusive and not.
generate_step() {
  local nodes ranks=() node count list
  mapfile -t nodes < <(seq -f n%g "$MAPS_NODES")
  shuffle nodes
  count=$((4 + RANDOM % (MAPS_NODES - 4)))
  host=${nodes[$1 / 4 % 2 ? count : RANDOM % count]}
  nodes=("${nodes[@]:0:count}")
  list=$(IFS=, && echo "${nodes[*]}")
  local layouts=(block cyclic)
  options=(-N"$count" -n$((count + RANDOM % (count * (NODE_CPUS - 1)))) -m "${layouts[RANDOM % 2]}")
  case $(($1 % 4)) in
    0)
      for node in "${nodes[@]}"; do
        for ((count = RANDOM % NODE_CPUS; count >= 0; --count)); do ranks+=("$node"); done
      done
      ((RANDOM % 3 == 0)) || shuffle ranks
      echo "${ranks[*]}" >map
      options=(--placement=file:map) pattern="^${ranks[*]}$"
      ;;
    1) options+=(-w "$list" --rank0="${nodes[0]}") pattern="^${nodes[0]}( (${list//,/|}))+$" ;;
    2) options+=(--node-order="$list") pattern="^${nodes[0]}( (${list//,/|}))+$" ;;
    3) options+=(-w "$list") pattern="^((${list//,/|}) ?)+$" ;;
  esac
  ((($1 + $1 / 4 + $1 / 8) % 2)) || options+=(--node-exclusive)
}

# expect_generated_maps LAUNCHER
expect_generated_maps() {
  local number host options pattern on_host map actual
  RANDOM=$MAPS_SEED
  for ((number = 0; number < MAPS; ++number)); do
    generate_step "$number"
    on_host=(srun --overlap -N1 -n1 -w "$host")
    # prun finds the DVM only from that one's own host.
    [[ $1 != prun && $host != n1 ]] || host=n1 on_host=()
    echo "map $number of seed $MAPS_SEED, from $host: ${options[*]}"
    actual=$(places "${on_host[@]}" steplace run -J "map$number" "${options[@]}" -- "$1")
    map=$(steplace hostfile "map$number" | xargs)
    expect_match "$pattern" "$map"
    expect_equal "$map" "$actual"
  done
}

expect_mpirun_on_generated_maps() {
  needs "$1"
  in_job -N"$MAPS_NODES" --cpus "$NODE_CPUS"
  expect_generated_maps "$MPIRUN"
}

test_generated_maps_open_mpi_4() { expect_mpirun_on_generated_maps openmpi; }
test_generated_maps_open_mpi_5() { expect_mpirun_on_generated_maps openmpi5; }
test_generated_maps_mpich() { expect_mpirun_on_generated_maps mpich; }
test_generated_maps_mvapich() { expect_mpirun_on_generated_maps mvapich; }

test_generated_maps_prun() {
  needs openmpi5
  in_job -N"$MAPS_NODES" --cpus "$NODE_CPUS"
  start_dvm
  expect_generated_maps prun
  pterm
}

run_test "$@"
