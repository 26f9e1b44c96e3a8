# shellcheck shell=bash
# What the integration tests are written with. A file defines test_* functions and ends with `run_test "$@"`;
# ctest runs each function in a sandbox of its own. By hand:  PATH=build/bin:$PATH tests/integration/FILE.sh test_NAME

set -euo pipefail

TEST_FILE=$(realpath "$0")
TESTS=$(dirname "$(dirname "$TEST_FILE")")
TASK=$TESTS/integration/task
# Only a failing test waits this long.
DEADLINE=${DEADLINE:-60}
declare -A SRUN_PID
# A subshell cannot end the test, so it leaves its failure in this file. A test that runs itself again has a new one,
# and reports by its exit status.
FAILURES=$(mktemp --dry-run --tmpdir steplace-test.XXXXXXXXXX)

run_test() {
  TEST_NAME=${1:?usage: $0 test_NAME}
  trap 'fail "line $LINENO failed: $BASH_COMMAND"' ERR
  set -E
  "$TEST_NAME"
  stop_if_failed
}

fail() {
  trap - ERR
  if ((BASHPID != $$)); then
    echo "FAILED in a subshell: $*" >>"$FAILURES" || kill $$
    exit 1
  fi
  if [[ -e $FAILURES ]]; then
    cat "$FAILURES" >&2
    rm "$FAILURES"
  fi
  echo "FAILED: $*" >&2
  if [[ ${SLURM_JOB_ID:-} ]]; then
    timeout 10 steplace status --all | tail -n 20 >&2 || true
    tail -n 5 ./*.err >&2 2>/dev/null || true
  fi
  exit 1
}

stop_if_failed() {
  [[ ! -e $FAILURES ]] || fail "a subshell has failed"
}

skip() {
  stop_if_failed
  echo "SKIPPED: $*"
  exit 77
}

# in_sandbox [SANDBOX FLAGS]: runs the calling test again inside a sandbox, where this returns at once.
# The words of $SANDBOX_CONF are further lines for its slurm.conf.
in_sandbox() {
  local lines
  stop_if_failed
  read -ra lines <<<"${SANDBOX_CONF:-}"
  [[ ${STEPLACE_SANDBOX:-} ]] || exec steplace sandbox "${lines[@]/#/--conf=}" "$@" -- "$TEST_FILE" "$TEST_NAME" </dev/null
  mkdir -p "$STEPLACE_SANDBOX/work"
  cd "$STEPLACE_SANDBOX/work"
}

# in_job [SANDBOX FLAGS] [-- SALLOC FLAGS]: the same, and inside a job that has all nodes.
in_job() {
  local sandbox=()
  while (($#)) && [[ $1 != -- ]]; do
    sandbox+=("$1")
    shift
  done
  in_sandbox "${sandbox[@]}"
  [[ ${SLURM_JOB_ID:-} ]] || exec salloc --quiet --exclusive -N "$(sinfo -ho %D)" "${@:2}" "$TEST_FILE" "$TEST_NAME"
}

# comes_true COMMAND...: whether COMMAND succeeds before the deadline, with an answer to all that it has to `ask`.
comes_true() {
  local end=$((SECONDS + DEADLINE)) UNANSWERED=$FAILURES.$BASHPID
  until "$@" && [[ ! -e $UNANSWERED ]]; do
    [[ ! -e $UNANSWERED ]] || rm "$UNANSWERED"
    stop_if_failed
    ((SECONDS < end)) || return 1
    sleep 0.03
  done
  stop_if_failed
}

# await COMMAND...: returns once COMMAND succeeds.
await() {
  comes_true "$@" || fail "never came true: $*"
}

# ask COMMAND...: for a query in a condition, where bash ignores errors and no output would pass for "there is none".
# An error fails the test. Under `await`, it only means another try.
ask() {
  "$@" && return
  [[ ${UNANSWERED:-} ]] || fail "no answer from: $*"
  : >"$UNANSWERED"
  return 1
}

# or_none COMMAND...: a grep or pgrep that may find nothing. Unlike `|| true`, it hides no error in its pipeline.
or_none() {
  "$@" || (($? == 1)) || fail "no answer from: $*"
}

expect_equal() {
  stop_if_failed
  [[ $1 == "$2" ]] || fail "line ${BASH_LINENO[0]}: expected '$1', but got '$2'"
}

expect_match() {
  stop_if_failed
  [[ $2 =~ $1 ]] || fail "line ${BASH_LINENO[0]}: expected a match of '$1', but got '$2'"
}

# expect_error PATTERN COMMAND...: COMMAND fails, and prints one line, which matches.
expect_error() {
  local pattern=$1 output
  shift
  if output=$("$@" 2>&1); then fail "line ${BASH_LINENO[0]}: succeeded: $*"; fi
  [[ $output =~ $pattern && $output != *$'\n'* ]] ||
    fail "line ${BASH_LINENO[0]}: expected one line that matches '$pattern', but got '$output'"
}

# expect_refusal PATTERN SRUN FLAGS...: the same for an srun, which starts no task and leaves no node held.
expect_refusal() {
  local pattern=$1
  shift
  expect_error "^srun: error: steplace: .*$pattern" srun -J refused "$@" touch refused.ran
  [[ ! -e refused.ran ]] || fail "a task of a refused step ran"
  expect_equal "" "$(steps '.name == "refused"' .state)"
}

# steps FILTER FIELD: that field of each live step that passes the filter, on one line.
steps() {
  local status
  status=$(ask steplace status --json) || return
  jq -er "[.steps[] | select($1) | $2] | flatten | join(\" \")" <<<"$status" || fail "cannot read the status: $status"
}

is_in_state() {
  [[ $(steps ".name == \"$1\"" .state) == "$2" ]]
}

# launch NAME SRUN FLAGS...: starts a step in the background. Its tasks run until `finish NAME`.
launch() {
  local name=$1
  shift
  srun -J "$name" "$@" "$TASK" "$name" hold >"$name.out" 2>"$name.err" &
  SRUN_PID[$name]=$!
}

has_started() {
  [[ -e $1.started ]]
}

# The same as launch, and waits until the step runs, or until it is in the queue.
hold() {
  launch "$@"
  await has_started "$1"
}

enqueue() {
  launch "$@"
  await is_in_state "$1" waiting
}

# finish NAME...: lets the steps' tasks end, and checks that their sruns succeed.
finish() {
  local name
  for name; do touch "$name.go"; done
  for name; do wait "${SRUN_PID[$name]}" || fail "step $name exited with $?: $(cat "$name.err")"; done
}

# expect_status STATUS NAME: the step's srun ends by itself, with that status.
expect_status() {
  local status=0
  wait "${SRUN_PID[$2]}" || status=$?
  expect_equal "$1" "$status"
}

expect_waiting() {
  local name
  for name; do
    if ! is_in_state "$name" waiting || has_started "$name"; then fail "line ${BASH_LINENO[0]}: $name does not wait"; fi
  done
}

# nodes_of NAME: each rank's node, by the tasks' own word.
nodes_of() {
  awk -v name="$1" '$1 == "start" && $2 == name {print $3, $4}' tasks.log | sort -n | cut -d' ' -f2 | xargs
}

has_tasks() {
  [[ $(grep -cs "^start $1 " tasks.log || true) == "$2" ]]
}

# The names of the steps, in the order in which they started.
start_order() {
  awk '$1 == "start" && $3 == 0 {print $5, $2}' tasks.log | sort -n | cut -d' ' -f2 | xargs
}

# map_of SRUN FLAGS...: runs a step, and prints each rank's node.
map_of() {
  srun --label "$@" printenv SLURMD_NODENAME | sort -n | awk '{print $2}' | xargs
}

# By the tasks' own clocks, each time that a step whose name starts with x shared a node with another.
breaches() {
  grep -q '^start x' tasks.log || fail "no task of a step whose name starts with x has run"
  sort -k5,5n tasks.log | awk '
    $1 == "end" { if (--tasks[$4, $2] == 0) delete tasks[$4, $2]; next }
    { for (key in tasks) {
        split(key, other, SUBSEP)
        if (other[1] == $4 && other[2] != $2 && (other[2] ~ /^x/ || $2 ~ /^x/)) print $2, "met", other[2], "on", $4
      }
      ++tasks[$4, $2] }'
}

expect_no_breach() {
  expect_equal "" "$(breaches)"
}

# requests [TYPE]: how many requests the controller has had, or how many of one type.
requests() {
  if has_step_manager && [[ ${1:-} =~ STEP_(CREATE|COMPLETE) ]]; then
    # 26.05 names the connection, and logs each request twice.
    awk -v type="msg_type=$1 " '/AUDIT_RPCS/ && index($0, type) {count += /\] msg_type/ ? 0.5 : 1} END {print int(count)}' \
      "$STEPLACE_SANDBOX"/log/n*.log
    return
  fi
  ask sdiag | awk -v type="${1:-}" '
    /by user/ { exit }
    $1 ~ /^(REQUEST|MESSAGE)_/ && $1 != "REQUEST_STATS_INFO" && (type == "" || $1 == type) {
      sub(/.*count:/, ""); total += $1 }
    END { print total + 0 }'
}

ledger_folder() {
  echo "$STEPLACE_SANDBOX/ledgers/$(id -un)/sandbox/$SLURM_JOB_ID"
}

# The pid of each coordinator in the sandbox.
coordinators() {
  or_none pgrep --runstates D,R,S,T -x steplace-coordi
}

has_no_coordinator() {
  [[ -z $(coordinators) ]]
}

# batch SBATCH FLAGS... <SCRIPT: runs a batch job to its end, and prints its output.
batch() {
  local job
  job=$({
    echo '#!/bin/bash'
    cat
  } | sbatch --parsable -o 'batch-%j.out' "$@")
  await has_ended "$job"
  cat "batch-$job.out"
}

has_step_manager() {
  [[ ${SANDBOX_CONF:-} == *enable_stepmgr* ]]
}

# The id and the name of each step that srun has made. squeue does not ask step managers.
steps_in_slurm() {
  if ! has_step_manager; then
    ask squeue -hs -o '%i %j'
    return
  fi
  for job in $(ask squeue -ho %A); do
    scontrol -o show step "$job" | sed -nE 's/^StepId=([^ .]+\.[0-9+]+) .* Name=([^ ]*) .*/\1 \2/p' || true
  done
}

no_steps_in_slurm() {
  [[ -z $(steps_in_slurm) ]]
}

is_running() {
  [[ $(squeue -hj "$1" -o %T) == RUNNING ]]
}

has_ended() {
  [[ -z $(ask squeue -hj "$1") ]]
}

# The sandbox binds tasks only if its nodes claim no more CPUs than the machine has.
needs_binding() {
  grep -q task/affinity "$SLURM_CONF" || skip "this machine has too few CPUs to bind tasks"
}
