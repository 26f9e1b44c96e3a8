# shellcheck shell=bash
# Ways to make things go wrong in a sandbox, for the tests of faults and for the chaos run.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "${BASH_SOURCE[0]}")/harness.bash"

# without_plugin COMMAND...: its sruns do not load the plugin. The nodes still do.
without_plugin() {
  local conf=$STEPLACE_SANDBOX/without-plugin.conf
  [[ -e $conf ]] || sed 's|^PlugStackConfig=.*|PlugStackConfig=/dev/null|' "$SLURM_CONF" >"$conf"
  SLURM_CONF=$conf "$@"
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

is_stopped() {
  [[ $(<"/proc/$1/stat") == *") T "* ]]
}

expect_no_drained_node() {
  expect_equal "" "$(sinfo -hN -t drain -o '%N %E')"
}

# The time in milliseconds.
clock() {
  echo $((${EPOCHREALTIME/[.,]/} / 1000))
}

# expect_start_within SECONDS NAME: from now, and by the task's own clock. PATIENCE stretches it, for a machine
# that has other work.
expect_start_within() {
  local from started
  from=$(clock)
  await has_started "$2"
  started=$(awk -v name="$2" '$1 == "start" && $2 == name {print substr($5, 1, length($5) - 3); exit}' tasks.log)
  ((started - from <= $1 * 1000 * ${PATIENCE:-1})) || fail "$2 started only after $((started - from)) ms"
}
