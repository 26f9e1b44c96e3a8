#!/bin/bash
# Real MPI programs under our placement: Open MPI with pmix, MPICH with pmi2, and their own launchers.
# shellcheck source=tests/integration/ranks.bash
source "$(dirname "$0")/ranks.bash"

# needs_true_groups LIBRARY MPI_TYPE: Debian's Slurm 26.05 has no pmix, and its MPICH 5 no node map under pmi2.
needs_true_groups() {
  needs "$1"
  probe_without_plugin 1 srun --mpi="$2" "$MPI_VIEW"
  probe_shows "0:n1:0,1 1:n1:0,1" || skip "$1 does not work with --mpi=$2 here even without the plugin: $PROBED"
}

expect_true_groups() {
  local program=$MPI_PROGRAMS/mpi_view.$1 mpi=--mpi=$2
  needs_true_groups "$1" "$2"
  in_job -N3
  view() { srun "$mpi" "$@" "$program" | sort -n | xargs; }
  expect_equal "0:n3:0,1 1:n3:0,1 2:n1:2,3 3:n1:2,3" "$(view --rank0=n3 -N2 -n4)"
  expect_equal "0:n3:0,2 1:n1:1,3 2:n3:0,2 3:n1:1,3" "$(view --rank0=n3 -N2 -n4 -m cyclic --node-exclusive)"
  expect_equal "0:n3:0,1 1:n3:0,1 2:n2:2" "$(view --node-order=n3,n2 --placement=pack -n3 -m block:block)"
  expect_equal "0:n2:0,3 1:n1:1,2 2:n1:1,2 3:n2:0,3" "$(view --placement=file:<(echo n2 n1:2 n2))"
}

test_open_mpi_ranks_and_shared_memory() {
  expect_true_groups openmpi pmix
}

# Otherwise MPI_Init now and then hangs on any two nodes but the job's first and a later one.
test_pmix_numbers_the_nodes_in_one_way() {
  needs_true_groups openmpi pmix
  in_job -N3 --conf SlurmdDebug=debug
  srun --mpi=pmix --node-order=n3,n2 --placement=pack -n3 "$MPI_PROGRAMS/mpi_view.openmpi"
  logged() { sed -nE "s/.*$2.*/\\1/p" "$STEPLACE_SANDBOX/log/$1.log" | sort -u; }
  own_index() { logged "$1" " $1 \\[([0-9]+)\\]: .*collective message"; }
  senders_index() { logged "$1" 'collective message from nodeid ?= ?([0-9]+)'; }
  expect_match '^(0 1|1 0)$' "$(own_index n2) $(own_index n3)"
  expect_equal "$(own_index n2) $(own_index n3)" "$(senders_index n3) $(senders_index n2)"
  expect_equal "SLURM_JOB_NODELIST=n[1-3]" \
    "$(srun --mpi=pmix --node-exclusive -N2 -n2 -w n2,n3 printenv | grep -E 'JOB_NODE(LIST|S)=|STEERED' | sort -u)"
}

test_mpich_ranks_and_shared_memory() {
  expect_true_groups mpich pmi2
}

test_coupled_example() {
  needs_true_groups openmpi pmix
  in_sandbox -N3 --conf SelectTypeParameters=CR_Core_Memory
  ln -s "$MPI_PROGRAMS/hub" hub
  ln -s "$MPI_PROGRAMS/solver.openmpi" solver
  expect_match "hub: total 12" "$(tail -n +2 "$TESTS/../etc/examples/coupled/job.sh" | batch)"
}

# Each order gets a job of its own, so that the hub also comes before there is a ledger.
expect_coupled_in_every_order() {
  needs "$1"
  probe_without_plugin 1 srun --mpi=list
  [[ $PROBED == *"$2"* ]] || skip "this Slurm has no $2"
  in_sandbox -N3 --conf SelectTypeParameters=CR_Core_Memory
  needs_binding
  if [[ ${ORDER:-} ]]; then
    for name in $ORDER; do
      if [[ $name == hub ]]; then
        srun -J hub -N1 -n1 "$MPI_PROGRAMS/hub" &
      else
        srun -J "$name" --mpi="$2" -n3 --rank0=step:hub "${@:3}" "$MPI_PROGRAMS/solver.$1" "${name#solver}" &
      fi
      [[ $ORDER == *"$name" ]] || await has_arrived "$name"
    done
    for _ in 1 2 3; do wait -n; done
    return
  fi
  for order in "hub solver"{"0 solver1","1 solver0"} "solver0 "{"hub solver1","solver1 hub"} "solver1 "{"hub solver0","solver0 hub"}; do
    output=$(ORDER=$order salloc --quiet -N3 --exclusive --mem=3000 "$TEST_FILE" "$TEST_NAME" | sort | xargs)
    expect_match "^hub: total 12 solver 0: sent 6, got 12, on CPU ([0-9]+) solver 1: sent 6, got 12, on CPU ([0-9]+)$" "$output"
    [[ ${BASH_REMATCH[1]} != "${BASH_REMATCH[2]}" ]] || fail "$order: both rank 0s had CPU ${BASH_REMATCH[1]}"
  done
}

has_arrived() {
  [[ $(steps ".name == \"$1\"" .state) ]]
}

test_coupled_open_mpi_in_every_order() {
  expect_coupled_in_every_order openmpi pmix
}

test_coupled_exclusive_mpich_in_every_order() {
  expect_coupled_in_every_order mpich pmi2 --node-exclusive
}

expect_mpirun_inside_its_parent() {
  expect_equal "n2 n2 n3 n3" "$(srun --node-exclusive -n4 -w 'n[2-3]' bash -c \
    "[ \$SLURM_PROCID != 0 ] || mpirun.$1 --bind-to none -np 4 hostname" | sort | xargs)"
}

test_open_mpi_mpirun_in_a_task() {
  needs openmpi
  in_job -N4
  expect_mpirun_inside_its_parent openmpi
}

test_hydra_mpirun_in_a_task() {
  needs mpich
  in_job -N4
  expect_mpirun_inside_its_parent mpich
}

test_daemons_ignore_placement_defaults_and_queue() {
  needs mpich
  in_job -N2 -- -n2
  hold holder --node-exclusive -n1 -w n2
  STEPLACE_RANK0=n2 STEPLACE_PLACEMENT=pack mpirun.mpich -np 2 -prepend-rank hostname >ranks 2>mpirun.err &
  await is_in_state hydra_pmi_proxy waiting
  finish holder
  wait $!
  expect_equal "[0] n1 [1] n2" "$(sort ranks | xargs)"
}

run_test "$@"
