# shellcheck shell=bash
# How long the subcommands take, and what the follower costs.

has_sleepers() {
  (($(pgrep -cx sleep || true) >= $1))
}

# shellcheck disable=SC2016 # The tasks expand their own variables.
measure_live_report() {
  if [[ $ARGUMENT ]]; then in_job -- --gres=gpu:4; else in_job; fi
  srun --quiet --overcommit -N8 -n512 sleep 600 2>sleepers.err &
  await has_sleepers 512
  # The sandbox's nodes see each other's processes, so the loop keeps to an eighth of them.
  echo 'for pid in $(pgrep -x sleep | head -n 64); do grep Cpus_allowed_list /proc/$pid/status; done' >loop
  read -r loop grep report map < <(median_ms 20 "srun --overlap -N8 -n8 sh loop" \
    "srun --overlap -N8 -n8 sh -c 'grep -s Cpus_allowed_list /proc/[0-9]*/status || true'" "steplace report" "steplace report --map")
  expect_equal 512 "$(steplace report --json | jq '.tasks | length')"
  row "64 ranks a node$ARGUMENT: srun --overlap of a shell loop, and report" ms "$loop" "$report"
  row "  report --map" ms "$loop" "$map"
  row "  srun --overlap of a single grep" ms "$loop" "$grep"
}

live_report() {
  fresh_job measure_live_report "" ""
  fresh_job measure_live_report ", 4 GPUs" "" --gpus 4
}

measure_follower() {
  in_job
  local worker=$BUILD/tests/integration/worker pid before began
  srun --confine -N1 -n64 --overcommit "$worker" steady helper 0 &
  sleep 5
  pid=$(pgrep -x steplace-follow)
  on_cpu() { cat /proc/"$pid"/task/*/schedstat | awk '{sum += $1} END {printf "%d", sum}'; }
  before=$(on_cpu)
  sleep 30
  figure "follower of 64 steady ranks of 2 threads: CPU time a second" ms "$((($(on_cpu) - before) / 30))e-6"
  figure "  its memory (RSS)" MB "$(awk '/^VmRSS/ {print $2 / 1000}' "/proc/$pid/status")"
  touch steady.go
  wait

  srun --confine -N1 -n1 -c1 "$worker" escapee &
  await test -s escapee.ranks
  pid=$(cat escapee.ranks)
  for round in {1..10}; do
    sleep "2.$round"
    began=$(microseconds)
    taskset -cp 1 "$pid" >/dev/null
    await grep -qx 'Cpus_allowed_list:.0' "/proc/$pid/status"
    echo "$(($(microseconds) - began))e-3"
  done >returns
  figure "  the longest of 10 escapes" ms "$(sort -g returns | tail -n 1)"
  touch escapee.go
  wait
}

follower() {
  fresh_job measure_follower "" ""
}

# time_commands TITLE STEP
time_commands() {
  local commands=(status why "status --all" history "hostfile $2" "hostfile -n4" report doctor enable) times at
  read -ra times < <(median_ms 21 "squeue -s" "${commands[@]/#/steplace }" 2>commands.err)
  echo "$1, against squeue -s:"
  for at in "${!commands[@]}"; do row "  ${commands[at]}" ms "${times[0]}" "${times[at + 1]}"; done
}

measure_commands() {
  in_job
  exec 2>leftovers.err
  read -r srun run < <(median_ms 50 "srun --node-exclusive -n1 true" "steplace run --node-exclusive -n1 -- true")
  row "srun --node-exclusive true, and steplace run" ms "$srun" "$run"
  hold holder --node-exclusive -n14
  time_commands "1 running and 100 ended steps" holder
  finish holder
  seq 500 | xargs -P8 -I{} srun --quiet --node-exclusive -n2 true
  hold other --node-exclusive -n14
  for number in $(seq 300); do launch "waiter$number" --quiet --node-exclusive -n4; done
  await is_in_state waiter300 waiting
  time_commands "600 ended and 300 waiting" other
}

commands() {
  fresh_job measure_commands "" ""
}

# with_memory COMMAND...
with_memory() {
  env time --format '%e %M' --output used steplace "$@" >/dev/null
  read -r seconds kilobytes <used
  figure "  $*: $((kilobytes / 1000)) MB" s "$seconds"
}

# A made-up job of 100,000 steps and a million tasks.
measure_long_job() {
  in_job
  local folder form
  folder=$(ledger_folder)
  srun --track-steps true
  kill "$(coordinators)"
  await has_no_coordinator
  "$TESTS/integration/long-journal" 1 8 100000 | sed -E 's/\[([0-9]+),1\]/[\1,10]/g' | tail -n +2 >>"$folder/journal.jsonl"
  awk -v folder="$folder/nodes" -F '"id":|,"map":\\[\\[|\\]\\],"granted_at' '/^{"event":"ended"/ && NF == 4 {
    nodes = split($3, runs, /\],\[/)
    for (run = 1; run <= nodes; ++run) for (task = 0; task < 10; ++task)
      printf "{\"step\":%d,\"rank\":%d,\"pid\":%d,\"started\":%d,\"cpus_allowed\":\"%d\",\"mems_allowed\":\"0\"}\n",
        $2, 10 * (run - 1) + task, 1000 + ++tasks % 4000000, 500000 + tasks, task >>(folder "/n" (runs[run] + 1) ".jsonl")
  }' "$folder/journal.jsonl"
  figure "100,000 steps: until a new coordinator has read them and run a step" s "$(microseconds_of 'srun true')e-6"
  echo "$(cat "$folder"/nodes/*.jsonl | wc -l) recorded tasks of 100,000 steps:"
  for form in --noheader --csv --json --map; do with_memory report 1 $form; done
  for form in --noheader --csv --json --html=-; do with_memory history 1 $form; done
  with_memory status 1
}

long_job() {
  ROUND_TRIP=0 fresh_job measure_long_job "" ""
}
