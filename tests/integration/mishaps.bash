# shellcheck shell=bash
# Ways to make things go wrong in a sandbox, for the tests of faults and for the chaos run.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "${BASH_SOURCE[0]}")/harness.bash"

# shellcheck disable=SC2034 # for the tests
LEDGERS=/run/steplace/ledgers
BLIND_CONF=/run/steplace/without-plugin.conf

# without_plugin COMMAND...: its sruns do not load the plugin. The nodes still do.
without_plugin() {
  [[ -e $BLIND_CONF ]] || sed 's|^PlugStackConfig=.*|PlugStackConfig=/dev/null|' "$SLURM_CONF" >$BLIND_CONF
  SLURM_CONF=$BLIND_CONF "$@"
}

# finish_far NAME...: `finish`, for sruns that are not our children, and write their status to NAME.status.
finish_far() {
  local name
  for name; do touch "$name.go"; done
  for name; do
    await test -s "$name.status"
    expect_equal "$name 0" "$name $(<"$name.status")"
  done
}

# on_node NODE COMMAND...: starts COMMAND on that node's host, in no step, as ssh would. It has our
# environment, and its output goes to NODE.log.
on_node() {
  local node=$1 variables
  shift
  mapfile -d '' variables < <(env -0)
  # shellcheck disable=SC2016 # for the shell on the node
  SLURM_STEPLACE_PROBE=1 srun -J steplace-probe --overlap --cpu-bind=none -N1 -n1 -w "$node" bash -c \
    'setsid --fork "$@" </dev/null >>"$0.log" 2>&1' "$node" env -i "${variables[@]}" "$@"
}

is_gone() {
  [[ ! -e /proc/$1 || $(cat "/proc/$1/stat" 2>/dev/null) == *") Z "* ]]
}

has_more_create_requests_than() {
  (($(requests REQUEST_JOB_STEP_CREATE) > $1))
}

is_stopped() {
  [[ $(<"/proc/$1/stat") == *") T "* ]]
}

# expect_no_drained_node [SINFO FLAGS]
expect_no_drained_node() {
  local node
  for node in $(ask sinfo -hN -t drain -o %N "$@"); do
    fail "$node is drained: $(sinfo -hn "$node" -o %E); $(tail -n 30 "$STEPLACE_SANDBOX/log/$node.log")"
  done
}

# The time in milliseconds.
clock() {
  echo $((${EPOCHREALTIME/[.,]/} / 1000))
}

# expect_within LIMIT MILLISECONDS: the limit is for an idle machine, and grows with the load on it.
expect_within() {
  local load
  read -r load _ </proc/loadavg
  (($2 <= $1 * (1 + ${load%.*} / $(nproc)))) || fail "it took $2 ms, which is more than $1"
}

# expect_start_within SECONDS NAME: from now, and by the task's own clock.
expect_start_within() {
  local from started
  from=$(clock)
  await has_started "$2"
  started=$(awk -v name="$2" '$1 == "start" && $2 == name {print substr($5, 1, length($5) - 3); exit}' tasks.log)
  expect_within $(($1 * 1000)) $((started - from))
}

is_exclusive() {
  [[ $(steps ".name == \"$1\"" .exclusive) == true ]]
}

# kill_coordinator: returns once that one has gone. The job's sruns may have started another by then.
kill_coordinator() {
  local pid
  pid=$(coordinators)
  [[ $pid ]] || fail "there is no coordinator to kill"
  kill -KILL "$pid"
  await is_gone "$pid"
}

# Resets the connections of the sruns on other hosts, and prints how many there were.
break_connections() {
  local port pid
  read -r _ _ port _ <"$(ledger_folder)/coordinator"
  for pid in $(coordinators); do "$MPI_PROGRAMS/break_connections" "$pid" "$port"; done
}

# Whether the journal has a line that matches.
journal_has() {
  grep -qs "$1" "$(ledger_folder)/journal.jsonl"
}

stop_controller() {
  local pid
  pid=$(<"$STEPLACE_SANDBOX/slurmctld.pid")
  kill "$pid"
  await is_gone "$pid"
}

start_controller() {
  PATH=$PATH:/usr/sbin setsid --fork slurmctld -D </dev/null &>/dev/null
  await squeue &>/dev/null
}

# stop_slurmd NODE: its steps live on. A shell stays on the node, to start it again.
stop_slurmd() {
  local old
  old=$(<"$STEPLACE_SANDBOX/$1.pid")
  rm -f "$1.restart"
  # shellcheck disable=SC2016 # for the shell on the node
  PATH=$PATH:/usr/sbin on_node "$1" bash -c \
    'until [[ -e $0.restart ]]; do sleep 0.03; done; exec slurmd -D -N "$0" 2>/dev/null' "$1"
  kill "$old"
  await is_gone "$old"
}

start_slurmd() {
  touch "$1.restart"
  await answers "$1"
}

restart_slurmd() {
  stop_slurmd "$1"
  start_slurmd "$1"
}

answers() {
  SLURM_STEPLACE_PROBE=1 srun -J steplace-probe --overlap -N1 -n1 -w "$1" true 2>/dev/null
}

# leak_a_step NAME SRUN FLAGS...: its srun is killed between the step's creation and its launch.
leak_a_step() {
  printf '#!/bin/bash\n: >created\nsleep 99\n' >prolog
  chmod +x prolog
  set -m
  launch "$@" --prolog=./prolog
  set +m
  await test -e created
  kill -KILL -- "-${SRUN_PID[$1]}"
}

outcomes() {
  steplace history --json | jq -r '.steps[] | "\(.name):\(.exit_status)"' | xargs
}

# The first step with an option runs inside another, on n2. With "gone", Slurm is to end the coordinator with it.
# shellcheck disable=SC2016 # for the task's shell
end_with_the_step_that_started_it() {
  srun -J outer --overlap -N1 -n1 -w n2 bash -c 'srun -J inner --track-steps --overlap -n1 true; "$0" outer hold' "$TASK" &
  local outer=$!
  await has_started outer
  hold xholder --node-exclusive -n1 -w n1
  enqueue xnext --node-exclusive -N2
  local first
  first=$(coordinators)
  touch outer.go
  wait $outer
  if [[ $1 == gone ]]; then await is_gone "$first"; fi
  expect_waiting xnext
  finish xholder xnext
  expect_no_breach
  await journal_has '"ended".*"xnext"'
  expect_match "inner:0 xholder:0 xnext:0$" "$(outcomes)"
}
