# shellcheck shell=bash
# How fair and how busy the queue keeps the nodes, beside plain srun.

# compare TITLE UNIT FUNCTION [ARGUMENT]: calls it for plain srun, and then with --node-exclusive.
compare() {
  local plain ours
  plain=$(fresh_job "$3" "${4:-}" "")
  ours=$(fresh_job "$3" "${4:-}" --node-exclusive)
  row "$1" "$2" "$plain" "$ours"
}

# submit NAME NODES MILLISECONDS: without -c, a plain step takes whole nodes too, so both sides do the same work.
submit() {
  srun --quiet ${OPTION:+"$OPTION"} -J "$1" -N"$2" -n"$2" "$TASK" "$1" "$3e-3" &
}

in_order() {
  "$@"
  sleep 0.01
}

measure_wide_wait() {
  in_job
  RANDOM=${SEED:-1}
  for number in $(seq 120); do
    in_order submit "narrow$number" 1 $((500 + RANDOM % 1000))
    if ((number == 10)); then submitted=$(microseconds) && in_order submit wide 8 500; fi
  done
  wait
  awk -v since="$submitted" '$1 == "start" && $2 == "wide" {print ($5 - since) / 1e6; exit}' tasks.log
}

wide_step() {
  compare "wait of an 8-node step, 11th of 121" s measure_wide_wait
}

measure_mixed() {
  in_job
  RANDOM=$ARGUMENT
  began=$(microseconds)
  for number in $(seq 60); do in_order submit "step$number" $((1 << RANDOM % 4)) $((300 + RANDOM % 700)); done
  wait
  echo "$(($(microseconds) - began))e-6"
}

mixed_widths() {
  for seed in $(seq "${SEED:-1}" $((${SEED:-1} + 2))); do
    compare "60 steps of widths 1, 2, 4 and 8, seed $seed" s measure_mixed "$seed"
  done
}

measure_free_node() {
  in_job
  exec 2>leftovers.err # The job ends with steps still waiting.
  hold holder ${OPTION:+"$OPTION"} -N7 -n7
  for number in $(seq 16); do in_order submit "wide$number" 8 10; done
  for number in $(seq 20); do in_order submit "narrow$number" 1 200; done
  sleep 8
  grep -c '^end narrow' tasks.log || true
}

free_node() {
  compare "narrow steps done in 8 s on the one free node, of 20" steps measure_free_node
}
