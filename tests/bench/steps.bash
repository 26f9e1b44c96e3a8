# shellcheck shell=bash
# What one step costs: time, requests, memory and file operations.

# Times each line of the pipe $ARGUMENT.in as a command, so that two clusters can take turns.
measure_on_request() {
  in_sandbox
  local plain exclusive command
  plain=$(new_job -N1) exclusive=$(new_job -N1)
  export plain exclusive
  while read -r command <&3; do microseconds_of "$command" >&4; done 3<"$ARGUMENT.in" 4>"$ARGUMENT.out"
}

measure_flux_run() {
  in_flux
  median_ms 50 "flux run -N1 true"
}

# shellcheck disable=SC2016 # The clusters expand these.
overhead() {
  local folder round
  folder=$(mktemp -d)
  mkfifo "$folder"/{bare,loaded,near}.{in,out}
  fresh_job measure_on_request "$folder/bare" "" --no-plugin &
  fresh_job measure_on_request "$folder/loaded" "" &
  ROUND_TRIP=0 fresh_job measure_on_request "$folder/near" "" &
  exec 3>"$folder/bare.in" 4<"$folder/bare.out" 5>"$folder/loaded.in" 6<"$folder/loaded.out"
  exec 7>"$folder/near.in" 8<"$folder/near.out"
  for ((round = 0; round < ${ROUNDS:-400}; round++)); do
    ask_cluster 3 'SLURM_JOB_ID=$plain srun -n1 true' >>"$folder/srun.bare"
    ask_cluster 5 'SLURM_JOB_ID=$plain srun -n1 true' >>"$folder/srun.loaded"
    ask_cluster 7 'SLURM_JOB_ID=$plain srun -n1 true' >>"$folder/srun.near"
    ask_cluster 5 'SLURM_JOB_ID=$exclusive srun --node-exclusive -n1 true' >>"$folder/exclusive.loaded"
    ask_cluster 7 'SLURM_JOB_ID=$exclusive srun --node-exclusive -n1 true' >>"$folder/exclusive.near"
  done
  for ((round = 0; round < 100; round++)); do
    ask_cluster 3 'sbatch --hold --wrap true' >>"$folder/sbatch.bare"
    ask_cluster 5 'sbatch --hold --wrap true' >>"$folder/sbatch.loaded"
  done
  exec 3>&- 4<&- 5>&- 6<&- 7>&- 8<&-
  wait
  ms() { echo "$(median <"$folder/$1")e-3"; }
  row "srun true: a cluster without the plugin, and one with it" ms "$(ms srun.bare)" "$(ms srun.loaded)"
  row "  with --node-exclusive, on free nodes" ms "$(ms srun.bare)" "$(ms exclusive.loaded)"
  row "  plain, with the state folder in memory" ms "$(ms srun.bare)" "$(ms srun.near)"
  row "  with --node-exclusive, and the state folder in memory" ms "$(ms srun.bare)" "$(ms exclusive.near)"
  ! has_flux || row "  flux run true" ms "$(ms srun.bare)" "$(fresh_job measure_flux_run "" "")"
  row "sbatch: without the plugin, and with it" ms "$(ms sbatch.bare)" "$(ms sbatch.loaded)"
  rm -r "$folder"
}

# ask_cluster DESCRIPTOR COMMAND. The pause lets the step's slurmstepd end before the next cluster has its turn.
ask_cluster() {
  local took
  echo "$2" >&"$1"
  read -r -u $(($1 + 1)) took
  echo "$took"
  sleep 0.02
}

SHORT_STEPS=${SHORT_STEPS:-1000}

# Each step first ends its own one of $sleepers, if there are any.
loop_on() {
  local number
  for ((number = $1; number <= SHORT_STEPS; number += SLURM_JOB_NUM_NODES)); do
    [[ -z ${sleepers[number]:-} ]] || kill "${sleepers[number]}"
    srun --quiet -N1 -n1 -w "n$1" "$TASK" "step$number" 0.05
  done
}

loops() {
  for node in $(seq "$SLURM_JOB_NUM_NODES"); do loop_on "$node" & done
}

# What it costs Slurm that waiters are processes at all: each slurmstepd reads all of /proc as its step ends.
loops_beside_sleepers() {
  local sleepers=()
  for number in $(seq "$SHORT_STEPS"); do
    sleep 600 &
    sleepers[number]=$!
    disown
  done
  loops
}

# Prints the mean and the median gap in ms, then the create requests and all requests for a step.
measure_short_steps() {
  if [[ $ARGUMENT == flux ]]; then in_flux; else in_job; fi
  case $ARGUMENT in
    srun) for number in $(seq "$SHORT_STEPS"); do submit "step$number" 1 50; done ;;
    parallel) seq "$SHORT_STEPS" | parallel --will-cite -j"$SLURM_JOB_NUM_NODES" srun --quiet -N1 -n1 -w 'n{%}' "$TASK" 'step{}' 0.05 ;;
    floor) loops ;;
    sleepers) loops_beside_sleepers ;;
    xargs) seq "$SHORT_STEPS" | xargs -P 32 -I{} srun --quiet "$OPTION" -N1 -n1 "$TASK" 'step{}' 0.05 ;;
    flux)
      # shellcheck disable=SC2016 # The task expands it.
      flux submit --quiet --wait --cc="1-$SHORT_STEPS" -N1 bash -c 'SLURM_PROCID=0 SLURMD_NODENAME=$HOSTNAME exec "$0" step{cc} 0.05' "$TASK"
      ;;
  esac
  wait
  expect_equal "$SHORT_STEPS" "$(grep -c ^end tasks.log)"
  sort -k5,5n tasks.log | awk '$1 == "end" {ended[$4] = $5; next} $4 in ended {print ($5 - ended[$4]) / 1000}' >gaps
  local counts="0 0"
  [[ $ARGUMENT == flux ]] || counts="$(requests REQUEST_JOB_STEP_CREATE) $(requests)"
  echo "$(awk '{sum += $1} END {print sum / NR}' gaps) $(median <gaps) $counts" |
    awk -v steps="$SHORT_STEPS" '{print $1, $2, $3 / steps, $4 / steps}'
}

# idle_gaps ROUNDS VARIANT...: a VARIANT is "TITLE|WAY|OPTION", and the first is the base. A machine's speed drifts, so
# they take turns, and each figure is the median of the rounds.
idle_gaps() {
  local folder round at title way option flags
  folder=$(mktemp -d)
  for ((round = 0; round < $1; round++)); do
    for ((at = 2; at <= $#; at++)); do
      IFS='|' read -r title way option <<<"${!at}"
      if [[ $option ]]; then flags=(); else flags=(--no-plugin); fi
      fresh_job measure_short_steps "$way" "$option" "${flags[@]}" >>"$folder/$at"
    done
  done
  column() { cut -d' ' -f"$2" "$folder/$1" | median; }
  for ((at = 3; at <= $#; at++)); do
    IFS='|' read -r title way option <<<"${!at}"
    row "  mean idle gap: $title" ms "$(column 2 1)" "$(column "$at" 1)"
    [[ $option ]] || continue
    row "    create requests a step" "" "$(column 2 3)" "$(column "$at" 3)"
    row "    all controller requests a step" "" "$(column 2 4)" "$(column "$at" 4)"
  done
  rm -r "$folder"
}

short_steps() {
  local variants=("|srun|" "--node-exclusive, all at once|srun|--node-exclusive"
    "--node-exclusive under xargs -P 32|xargs|--node-exclusive" "GNU parallel|parallel|"
    "the floor: a loop of sruns for each node|floor|" "the floor, with a sleep for each step to come|sleepers|")
  ! has_flux || variants+=("Flux|flux|")
  echo "$SHORT_STEPS steps of 50 ms, against plain sruns that all start at once:"
  idle_gaps 3 "${variants[@]}"
}

measure_burst() {
  in_job
  local began
  began=$(microseconds)
  for number in $(seq 400); do submit "step$number" 1 50; done
  wait
  echo "$(($(microseconds) - began))e-6"
  expect_equal 400 "$(grep -c ^end tasks.log)"
}

burst() {
  local plain=() ours=()
  for _ in 1 2 3; do
    plain+=("$(fresh_job measure_burst "" "" --no-plugin)")
    ours+=("$(ROUND_TRIP=3000 fresh_job measure_burst "" --node-exclusive)")
  done
  row "400 steps of 50 ms at once, with the state folder 3 ms away" s \
    "$(printf '%s\n' "${plain[@]}" | median)" "$(printf '%s\n' "${ours[@]}" | median)"
}

# With one node the machine has a core to spare, so the gap is the hand-off, and not a wait for a CPU.
hand_off() {
  echo "60 steps of 50 ms on one node, against plain sruns that all start at once:"
  NODES=1 SHORT_STEPS=60 idle_gaps 7 "|srun|" "--node-exclusive, all at once|srun|--node-exclusive" "the floor: a loop of sruns|floor|"
}

# Ours say so after 2 s. A plain srun has asked the controller.
all_wait() {
  if [[ $OPTION ]]; then (($(wc -l <said) >= $1)); else (($(requests REQUEST_JOB_STEP_CREATE) > $1)); fi
}

# Prints the kB that each waiting srun has to itself, the requests in 10 s, and the CPU that all use, in per cent.
measure_crowd() {
  in_job
  exec 2>leftovers.err # The job ends with steps still waiting.
  local count=2000 pids=() before ticks
  hold holder ${OPTION:+"$OPTION"} -N8 -n8
  for _ in $(seq $count); do
    srun ${OPTION:+"$OPTION"} -N1 -n1 true 2>>said &
    pids+=("$!")
  done
  await all_wait $count
  local coordinator
  coordinator=$(coordinators)
  of_all() { printf "/proc/%s/$1\n" "${pids[@]}" | xargs cat; }
  ticks() { of_all stat | awk '{sum += $14 + $15} END {print sum}'; }
  before=$(requests) ticks=$(ticks)
  sleep 10
  echo "$(of_all smaps_rollup | awk -v count=$count '/^Pss:/ {sum += $2} END {print sum / count}')" \
    "$(($(requests) - before)) $(($(ticks) - ticks))e-1" \
    "$(awk '/^Pss:/ {print $2}' "/proc/${coordinator:-self}/smaps_rollup")"
  kill -KILL "${pids[@]}"
}

crowd() {
  local plain ours
  read -ra plain < <(fresh_job measure_crowd "" "" --no-plugin)
  read -ra ours < <(fresh_job measure_crowd "" --node-exclusive)
  row "2,000 waiting sruns: memory of each (PSS)" kB "${plain[0]}" "${ours[0]}"
  row "  controller requests in 10 s while nothing changes" "" "${plain[1]}" "${ours[1]}"
  row "  share of one core that all of them use" % "${plain[2]}" "${ours[2]}"
  figure "  memory of the coordinator (PSS)" kB "${ours[3]}"
}

# The step is created, and srun then fails to open its output, so that no task is launched.
measure_largest_map() {
  in_job
  local ranks began
  for ranks in 26214 262144; do
    began=$(microseconds)
    srun --rank0=n2 --overcommit -n$ranks -o /proc/none/out true 2>map.err || true
    grep -q "Could not open stdout" map.err || fail "$(cat map.err)"
    figure "$ranks ranks with rank 0 moved: until the step is created and given up" s "$(($(microseconds) - began))e-6"
  done
}

largest_map() {
  fresh_job measure_largest_map "" "" --conf MaxTasksPerNode=65533
}

# count_trips TITLE SRUN FLAGS...: the round trips of all processes, for each of 20 steps in a row.
count_trips() {
  local before
  before=$(wc -l <"$CALLS")
  for _ in {1..20}; do srun "${@:2}" true; done
  figure "$1" trips "$(awk -v before="$before" 'END {print (NR - before) / 20}' "$CALLS")"
}

measure_file_operations() {
  in_job
  count_trips "round trips of a plain step in a job without a queue" -N1 -n1
  srun --node-exclusive -n1 -w n1 true
  count_trips "  of an exclusive step, with its node's and the coordinator's" --node-exclusive -n1 -w n1
  count_trips "  of one with 128 tasks on that node" --node-exclusive --overcommit -N1 -n128 -w n1
  figure "memory of that job's coordinator (RSS)" MB "$(awk '/^VmRSS/ {print $2 / 1000}' "/proc/$(coordinators)/status")"
}

file_operations() {
  fresh_job measure_file_operations "" ""
}
