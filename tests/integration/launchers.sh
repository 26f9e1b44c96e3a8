#!/bin/bash
# steplace run and steplace hostfile, with the real launchers.
# shellcheck disable=SC2016 # The commands expand their own variables.
# shellcheck source=tests/integration/ranks.bash
source "$(dirname "$0")/ranks.bash"

view() {
  "$@" "$MPI_VIEW" | sort -n | xargs
}

# Some builds of a library do not work across the sandbox's nodes even without us. Their ranks then only say where they are.
do_without_mpi_unless_it_works() {
  probe_without_plugin 3 "$MPIRUN" -np 6 "$MPI_VIEW"
  probe_shows "0:n1:0,1 1:n1:0,1 2:n2:2,3 3:n2:2,3 4:n3:4,5 5:n3:4,5" || MPI_VIEW=$TESTS/integration/rank-place
}

# expect_view EXPECTED ACTUAL
expect_view() {
  local expected=$1
  case $MPI_VIEW in
    */rank-place) expected=$(sed -E 's/(n[0-9]):[0-9,]+/\1/g' <<<"$1") ;;
    # Hydra starts a proxy for each run of ranks, and ranks of different proxies share no memory.
    *.mpich | *.mvapich) expected=$(sed -E 's/([0-9]):(n[0-9]):(0,2|1,3|0,3)/\1:\2:\1/g' <<<"$1") ;;
  esac
  expect_equal "$expected" "$2"
}

expect_mpirun_follows_the_map() {
  needs "$1"
  do_without_mpi_unless_it_works
  in_job -N3 -- -n6
  run() { view steplace run "$@" -- "$MPIRUN"; }
  expect_view "0:n3:0,1 1:n3:0,1 2:n1:2" "$(run -N2 -n3 --rank0=n3)"
  expect_view "0:n2:0,2 1:n1:1,3 2:n2:0,2 3:n1:1,3" "$(run -N2 -n4 -m cyclic --node-order=n2,n1 --node-exclusive)"
  hold other --node-exclusive -n1 -w n1
  expect_view "0:n2:0,1 1:n2:0,1 2:n3:2" "$(view steplace run --node-exclusive -n4 -- "$MPIRUN" -np 3)"
  finish other

  srun -J placed --placement=file:<(echo n3 n1:2 n3) true
  steplace hostfile --for "$2" placed >hosts
  # The file's first line says how to use it.
  read -ra flags <<<"$(sed -n '1s/^# mpirun //; 1s/THIS_FILE/hosts/p' hosts)"
  # All of the sandbox's nodes have one address, so a recent Hydra would take each for its own host.
  expect_view "0:n3:0,3 1:n1:1,2 2:n1:1,2 3:n3:0,3" "$(HYDRA_LAUNCHER_AUTOFORK=0 view "$MPIRUN" "${flags[@]}")"
}

test_open_mpi_4() { expect_mpirun_follows_the_map openmpi openmpi; }
test_open_mpi_5() { expect_mpirun_follows_the_map openmpi5 OpenMPI; }
test_mpich() { expect_mpirun_follows_the_map mpich hydra; }
test_mvapich() { expect_mpirun_follows_the_map mvapich mvapich; }

test_hydra_keeps_the_order_of_its_own_hosts() {
  needs mpich
  in_job -N2 --cpus 4
  expect_equal "[0] n2 [1] n2 [2] n2 [3] n1" \
    "$(steplace run -N2 -n4 -- "$MPIRUN" -hosts n2:3,n1:1 -prepend-rank hostname | sort | xargs)"
}

test_hostfile_for_slurm_and_for_a_plan() {
  in_job -N3
  steplace hostfile -n 5 -m cyclic --rank0=n3 >planned
  expect_equal "n3 n1 n2 n3 n1" "$(xargs <planned)"
  expect_equal "" "$(steplace status --all --json | jq -r '.steps[].name')"
  expect_equal "n3 n1 n2 n3 n1" "$(SLURM_HOSTFILE=planned map_of -n5 -m arbitrary)"
  expect_equal "n3 n1 n2 n3 n1" "$(steplace hostfile 1.0 --json | jq -r '.ranks[]' | xargs)"
  expect_equal "n2 n2" "$(steplace run -n2 -N1 -w n2 -- steplace hostfile | xargs)"
  expect_error "unknown launcher" steplace hostfile --for lam 1.0
  expect_error "no step 'nope'" steplace hostfile nope
  expect_match "need.*99|99.*room" "$(steplace hostfile -n99 2>&1 || true)"
}

test_prun_jobs_in_one_dvm_take_turns() {
  needs openmpi5
  in_job -N2
  start_dvm
  echo 'hostname >"$2.node"; exec "$@"' >task
  job() { steplace run -J "$1" --node-exclusive -n1 -- "${@:2}" bash task "$WORKER" "$1"; }
  start a 1 job a prun
  start b 1 job b "$(command -v prun)"
  job c bash -c 'prun "$@"' - >c.out 2>c.err &
  SRUN_PID[c]=$!
  await is_in_state c waiting
  expect_equal "n1 n2" "$(cat a.node b.node | xargs)"
  expect_equal "$(sort a.ranks b.ranks | xargs)" "$(tasks .pid | xargs -n1 | sort | xargs)"
  finish b
  await has_ranks c 1
  expect_equal n2 "$(cat c.node)"
  finish a c
  expect_equal "0:n2:0,2 1:n1:1 2:n2:0,2" "$(view steplace run -N2 -n3 -m cyclic --rank0=n2 -- prun)"
  pterm
}

test_dvm_in_a_job_of_exclusive_steps_blocks_nobody() {
  needs openmpi5
  in_job -N2 -- --node-exclusive
  start_dvm
  expect_equal "0:n2:0,1 1:n2:0,1 2:n1:2" "$(view steplace run -N2 -n3 --rank0=n2 -- prun)"
  expect_equal "n1 n2" "$(map_of -N2)"
  pterm
}

test_run_queues_holds_and_passes_on_the_status() {
  in_job -N1
  hold first --node-exclusive -n1
  steplace run -J second --node-exclusive -n1 -- bash -c 'touch second.started; until [[ -e second.go ]]; do sleep 0.03; done; exit 3' \
    >second.out 2>second.err &
  SRUN_PID[second]=$!
  await is_in_state second waiting
  enqueue third -n1
  finish first
  await has_started second
  expect_waiting third
  touch second.go
  expect_status 3 second
  finish third
  expect_equal "" "$(or_none grep -v 'steplace: step second waits' second.err)"
  # Another command of the same name is no retry.
  steplace run -J second -n1 -- true
  expect_refusal "second" --after-step=ok:second
  expect_equal "in n1 out" "$(echo in | steplace run -n1 -- bash -c 'cat; echo $STEPLACE_RANK0_NODE; echo out >&2' 2>&1 | xargs)"
}

test_run_passes_on_signals() {
  in_job -N1
  steplace run --node-exclusive -J a -- bash -c 'trap "touch got" USR1; trap "exit 7" TERM; touch a.started; while :; do sleep 0.03; done' &
  SRUN_PID[a]=$!
  await has_started a
  steplace run --node-exclusive -J b -- touch b.started 2>b.err &
  SRUN_PID[b]=$!
  await is_in_state b waiting
  kill -TERM "${SRUN_PID[b]}"
  expect_status 143 b
  kill -USR1 "${SRUN_PID[a]}"
  await test -e got
  kill -TERM "${SRUN_PID[a]}"
  expect_status 7 a
  [[ ! -e b.started ]] || fail "a cancelled command ran"
  expect_equal "" "$(steps true .name)"
}

test_command_ends_when_its_nodes_are_lost() {
  in_job -N1
  is_gone() { ! kill -0 "$(ask cat "$1.ranks")" 2>/dev/null; }
  start a 1 steplace run --node-exclusive -- "$WORKER" a
  scancel 1.0
  if wait "${SRUN_PID[a]}"; then fail "a cancelled run succeeded"; fi
  is_gone a

  start b 1 steplace run --node-exclusive -- "$WORKER" b
  kill -KILL "${SRUN_PID[b]}"
  await is_gone b
  expect_equal n1 "$(map_of --node-exclusive 2>c.err)"
}

test_run_refuses_bad_input() {
  in_sandbox -N2
  expect_error "in no job" steplace run -n1 -- true
  expect_error "name a command after '--'" steplace run -n1 mpirun ./app
  expect_error "--rank0=n9" salloc --quiet -N2 steplace run --rank0=n9 -- touch ran
  expect_error "cannot run ./nothing" salloc --quiet -N2 steplace run -- ./nothing
  expect_error "cannot run ./mpirun" salloc --quiet -N2 steplace run -- ./mpirun
  [[ ! -e ran ]] || fail "a refused command ran"
}

run_test "$@"
