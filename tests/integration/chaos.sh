#!/bin/bash
# Steps from sruns on four nodes, under a seeded mix of faults. docs/faults.md says what is judged.
# CHAOS_STEPS and CHAOS_SEED choose the run.
# These tests are slow.
# shellcheck source=tests/integration/bookings.bash
source "$(dirname "$0")/bookings.bash"

STEPS=${CHAOS_STEPS:-240}
SEED=${CHAOS_SEED:-1}
WORKERS=16
CHAOS_TASK=$TESTS/integration/chaos-task
# Only a long run has the faults that take Slurm a minute: a time limit, and a restart of the controller, which
# then misses the end of a step.
LONG_RUN=$((STEPS >= 2000))
LONGEST_STANDSTILL=$((LONG_RUN ? 400 : 150))

SHAPES=("-N1 -n1" "-N1 -n1" "-N1 -n1 -c1" "-N1 -n1 --overlap" "-N1 -n2 --exact" "-N2 -n2 -c1" "-N1 -n1 -w n2"
  "-N3 -n3 --overlap")
EXTRAS=(--track-steps --queue-lane=lane:3 --rank0=n3 --placement=pack --nice=5 --time=9)
HARMS=(kill kill_group interrupt terminate ctrl_z sigstop scancel leak failed_create)

pause() {
  read -rt "$1" <>silence || true
}

# do_harm HARM PID NAME: the srun may be waiting, starting, running or gone by then.
do_harm() {
  pause "0.$((RANDOM % 3))$((RANDOM % 10))"
  case $1 in
    kill) kill -KILL "$2" ;;
    kill_group) kill -KILL -- "-$2" ;;
    interrupt) kill -INT -- "-$2" && pause 0.02 && kill -INT -- "-$2" ;;
    terminate) kill -TERM "$2" ;;
    ctrl_z) kill -TSTP -- "-$2" && pause "$((RANDOM % 2)).5" && kill -CONT -- "-$2" ;;
    sigstop) kill -STOP "$2" && pause "$((RANDOM % 2)).5" && kill -CONT "$2" ;;
    scancel) steps_in_slurm | awk -v name="$3" '$2 == name {print $1}' | xargs -r scancel ;;
  esac
}

# Adds a line to steps.log:  NAME HARM STATUS calm|troubled FROM UNTIL
run_step() {
  local name=p$1 harm=none beats=$((RANDOM % 3)) words=() child=() prefix=() status=0 before after from pid
  read -ra words <<<"${SHAPES[RANDOM % ${#SHAPES[@]}]}"
  if ((RANDOM % 3)); then name=x$1 words+=(--node-exclusive); fi
  if ((RANDOM % 5 == 0)) && [[ ${words[*]} != *-w* ]]; then words+=("${EXTRAS[RANDOM % ${#EXTRAS[@]}]}"); fi
  case $((RANDOM % 100)) in
    [0-9]) harm=${HARMS[RANDOM % ${#HARMS[@]}]} beats=8 ;;
    1[01]) harm=no_plugin name=p$1 words=(-N2 -n2 --overlap) prefix=(env "SLURM_CONF=$BLIND_CONF") ;;
    1[23]) name=x$1 words=(-N1 -n1 --node-exclusive) child=(env ROLE=child srun -J child -n1 "$CHAOS_TASK" "$name" 1) ;;
  esac
  if ((LONG_RUN)) && [[ $1 == 0_50 ]]; then
    harm=time_limit name=x$1 beats=99999 words=(-N1 -n1 -w n4 --time=1 --node-exclusive) child=() prefix=()
  fi
  [[ $harm != leak ]] || words+=(-o /proc/missing/x)
  [[ $harm != failed_create ]] || words+=(--time=9999)

  read -r before <trouble
  from=${EPOCHREALTIME/[.,]/}
  # Job control only for a process group. With it, `wait` returns at a stop, and `wait -f` now and then spins for good.
  set -m
  "${prefix[@]}" srun -J "$name" "${words[@]}" "$CHAOS_TASK" "$name" $beats "${child[@]}" 2>"errors/$name" &
  pid=$!
  set +m
  if [[ " ${HARMS[*]} " == *" $harm "* ]]; then do_harm "$harm" $pid "$name" 2>/dev/null || true; fi
  wait $pid 2>/dev/null || status=$?
  read -r after <trouble
  if ((before == after && after % 2 == 0)); then after=calm; else after=troubled; fi
  echo "$name $harm $status $after $from ${EPOCHREALTIME/[.,]/}" >>steps.log
}

# shellcheck disable=SC2153 # WORKER comes from the environment
work() {
  local number
  RANDOM=$((SEED * 100 + WORKER))
  for ((number = 0; number * WORKERS + WORKER < STEPS; ++number)); do run_step "${WORKER}_$number"; done
}

lose_ledger() {
  mv "$(ledger_folder)" "$LEDGERS/lost.$RANDOM.$SECONDS"
  await test -s "$(ledger_folder)/journal.jsonl"
  sleep 1.5
}

append_to_journal() {
  printf '%s' "$1" >>"$(ledger_folder)/journal.jsonl"
}

# The sruns of four hosts then race to start the next.
kill_coordinators() {
  coordinators | xargs -r kill -KILL || true
}

# The sruns of its own host resume it. If it has none, those of the others replace it.
stop_coordinators() {
  local pids
  pids=$(coordinators)
  xargs -r kill -STOP <<<"$pids" || true
  sleep 1
  xargs -r kill -CONT <<<"$pids" 2>/dev/null || true
}

strike() {
  case $1 in
    restart_controller) stop_controller && start_controller && await answers n1 ;;
    restart_slurmd) restart_slurmd "n$((RANDOM % 4 + 1))" ;;
    torn_line) append_to_journal '{"event":"ended","tick' ;;
    killed_coordinator) kill_coordinators ;;
    stopped_coordinator) stop_coordinators ;;
    broken_connections) break_connections >/dev/null ;;
    lost_ledger) lose_ledger ;;
    garbage) append_to_journal $'garbage\n' && kill_coordinators && sleep 0.2 && lose_ledger ;;
    full_folder) { cat /dev/zero >$LEDGERS/filler || sleep 0.2; } 2>/dev/null && rm $LEDGERS/filler ;;
    shrink) scontrol update JobId="$SLURM_JOB_ID" NodeList='n[1-9]' >/dev/null ;;
    node_down) scontrol update NodeName=n9 State=DOWN Reason=chaos ;;
    suspend) scontrol suspend "$SLURM_JOB_ID" && sleep 1 && scontrol resume "$SLURM_JOB_ID" ;;
  esac
}

# The faults of the whole job, in order.
plan() {
  local kinds=(restart_slurmd torn_line lost_ledger killed_coordinator stopped_coordinator broken_connections) number
  if ((EUID == 0)); then kinds+=(full_folder); fi
  echo "${kinds[@]}"
  if ((LONG_RUN)); then kinds+=(garbage); fi
  for ((number = 1; number <= STEPS / 125; ++number)); do
    echo "${kinds[RANDOM % ${#kinds[@]}]}"
    if ((number % 16 == 0)); then echo restart_controller suspend; fi
  done
  echo shrink node_down
}

# srun has two races of its own, after which it may hang, or exit with 0 though no task has run. A node fails
# while the step is launched; or srun takes for its own a node's late answer to a dead srun that had its port.
SRUN_RACES='Node failure on n|Could not locate task state'

kill_victims_of_srun_races() {
  local file
  grep -rlE "$SRUN_RACES" errors | while read -r file; do pkill -KILL -f "^srun -J ${file#*/} " || true; done
}

describe_standstill() {
  cat n?.log
  ps -o pid,ppid,stat,wchan,args -p "$(pgrep -d, -f chaos)"
  steps_in_slurm
  steplace status
  steps true .name | xargs -n1 | xargs -I{} tail -v errors/{}
}

await_steps() {
  local count=0 moved=$SECONDS last=0
  until count=$(wc -l <steps.log) && ((count >= $1)); do
    if ((count > last)); then last=$count moved=$SECONDS; fi
    ((SECONDS - moved < 5)) || kill_victims_of_srun_races || true
    ((SECONDS - moved < LONGEST_STANDSTILL)) || fail "no step has ended since step $count: $(describe_standstill 2>&1 || true)"
    pause 0.1
  done
}

# `trouble` is odd while a fault lasts.
set_trouble() {
  echo "$1" >trouble.new
  mv trouble.new trouble
}

# Each node has mounts of its own, so they all reach this one through the first node's root.
make_ledgers_fillable() {
  mkdir small
  mount -t tmpfs -o "size=$((STEPS * 8 + 4000))k,mode=1777" small small
  rmdir $LEDGERS
  ln -s "/proc/1/root$PWD/small" $LEDGERS
}

test_chaos() {
  in_job -N10 --conf MessageTimeout=5 --conf EnforcePartLimits=ALL -- --no-kill
  scontrol update PartitionName=main MaxTime=999
  if ((EUID == 0)); then make_ledgers_fillable; fi
  mkdir errors
  mkfifo silence
  touch steps.log faults.log
  set_trouble 0
  without_plugin true
  srun --track-steps -N1 -n1 true
  RANDOM=$SEED
  plan >plan.txt
  read -ra faults <<<"$(xargs <plan.txt)"
  for ((worker = 0; worker < WORKERS; ++worker)); do
    WORKER=$worker on_node "n$((worker % 4 + 1))" "$TEST_FILE" work
  done
  for at in "${!faults[@]}"; do
    await_steps $(((at + 1) * STEPS / (${#faults[@]} + 3)))
    # These are to harm no step.
    [[ ${faults[at]} =~ ^(torn_line|full_folder|.*_coordinator|broken_connections)$ ]] || set_trouble $((2 * at + 1))
    from=${EPOCHREALTIME/[.,]/}
    strike "${faults[at]}"
    echo "${faults[at]} $from ${EPOCHREALTIME/[.,]/}" >>faults.log
    (($(<trouble) % 2 == 0)) || set_trouble $((2 * at + 2))
  done
  await_steps "$STEPS"
  judge
}

judge() {
  # Every node is free again, and nothing is left over.
  timeout "$DEADLINE" srun --node-exclusive -N8 true
  await no_live_steps
  await has_one_coordinator
  # Without the plugin too, 24.11 now and then drains a node that leaves the job just as a step ends there.
  if [[ $(srun --version) == *" 24.11."* ]]; then expect_no_drained_node -n 'n[1-8]'; else expect_no_drained_node; fi

  awk '{ key = $1 " " $2 " " $3; if (!(key in first)) first[key] = $4; last[key] = $4 }
    END { for (key in first) printf "start %s %s\nend %s %.0f\n", key, first[key], key, last[key] + 1 }' beats.log >tasks.log
  expect_no_breach
  expect_equal "" "$(double_bookings)"
  expect_equal "" "$(unexplained_cancellations)"
  expect_equal "" "$(unexplained_failures)"
  journals | jq -r 'if .steplace_ledger then "journal" else select(.event == "ended") |
    "\(.ticket) \(.progress.id // "-") \(.progress.exit_status // "-") \(.request.name)" end' >records.log
  expect_equal "" "$(lost_or_doubled_records | with_errors | or_none grep -vE " never ran: .*($SRUN_RACES)")"

  echo "seed $SEED: $(wc -l <steps.log) steps and $(grep -c ^start tasks.log) tasks in $SECONDS s, with no breach"
  echo "$(count_of 'is cancelled: n') were cancelled at the gate, $(count_of 'starts over') started over," \
    "and $(or_none grep -c ' none [1-9][0-9]* troubled' steps.log) failed during a fault of the whole job"
  awk 'FILENAME == "faults.log" {print $1; next} $2 != "none" {print $2}' steps.log faults.log | sort | uniq -c | xargs
}

count_of() {
  or_none grep -rl "$1" errors | wc -l
}

has_one_coordinator() {
  (($(coordinators | wc -l) == 1))
}

no_live_steps() {
  [[ -z $(steps true .name) ]]
}

# A step that nobody harmed succeeds. Those that the gate cancelled have a judge of their own.
unexplained_failures() {
  local excuse="is cancelled: n|$SRUN_RACES"
  # A step manager goes on sending plain steps to a node that the job has lost.
  if has_step_manager; then excuse+='|^p.* failed on node n(9|10): '; fi
  awk '$2 == "none" && $3 != 0 && $4 == "calm" {print $1, "failed"}' steps.log | with_errors | or_none grep -vE "$excuse"
}

with_errors() {
  local name verdict
  while read -r name verdict; do echo "$name $verdict: $(xargs -d '\n' <"errors/$name")"; done
}

lost_or_doubled_records() {
  awk '
    FILENAME == "records.log" && $1 == "journal" { ++journal; next }
    FILENAME == "records.log" {
      if (ticket[journal, $1]++ || ($2 != "-" && id[journal, $2]++)) print $4, "is recorded twice"
      if ($2 != "-") status[$4] = $3
      next }
    FILENAME == "tasks.log" { if ($1 == "start" && $3 ~ /^own.*\/0$/) ++runs[$2]; next }
    $2 == "none" && $3 == 0 && !runs[$1] { print $1, "never ran" }
    $2 == "none" && $3 == 0 && $4 == "calm" && status[$1] != "0" { print $1, "is not recorded" }
    runs[$1] > 1 { print $1, "ran twice" }' records.log tasks.log steps.log
}

run_test "$@"
