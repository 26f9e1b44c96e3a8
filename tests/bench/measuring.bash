# shellcheck shell=bash
# What the benchmark's scenarios are written with. Each measure_* function runs in a sandbox of 8 nodes.

microseconds() {
  echo "${EPOCHREALTIME/[.,]/}"
}

# row TITLE UNIT BASE MEASURED
row() {
  awk -v title="$1" -v unit="$2" -v plain="$3" -v ours="$4" 'BEGIN {
    printf "%-66s %9.2f %9.2f %-5s %s\n", title, plain, ours, unit, (plain > 0 ? sprintf("%6.2f", ours / plain) : "     -") }'
}

# figure TITLE UNIT VALUE: one that has nothing to be compared with.
figure() {
  awk -v title="$1" -v unit="$2" -v value="$3" 'BEGIN {printf "%-66s %9s %9.2f %s\n", title, "", value, unit}'
}

# fresh_job FUNCTION ARGUMENT OPTION [SANDBOX FLAGS]: the state folder is in a home that is $ROUND_TRIP microseconds
# away. With 0 it is the sandbox's own, in memory.
fresh_job() {
  local folder server flags=() status=0
  if ((${ROUND_TRIP:=1000} > 0)); then
    folder=$(mktemp -d)
    mkdir -p "$folder/near/$(id -un)/.local" "$folder/far"
    "$BUILD/tests/integration/slow_folder" "$folder"/{near,far} "$ROUND_TRIP" >"$folder/calls" 3>&- 5>&- 7>&- &
    server=$!
    await mountpoint -q "$folder/far"
    flags=(--plugin-arg "state_dir=$folder/far/%u/.local/state/steplace")
  fi
  CALLS=${folder:-}/calls ARGUMENT=$2 OPTION=$3 steplace sandbox -N"${NODES:-8}" "${flags[@]}" "${@:4}" -- \
    "$TEST_FILE" "$1" </dev/null || status=$?
  if ((ROUND_TRIP > 0)); then
    kill "$server"
    wait "$server" || true
    rm -r "$folder"
  fi
  return $status
}

median() {
  sort -g | awk '{values[NR] = $1} END {print values[int((NR + 1) / 2)]}'
}

# microseconds_of COMMAND: COMMAND is one string.
microseconds_of() {
  local began=${EPOCHREALTIME/[.,]/}
  eval "$1" >/dev/null
  echo $((${EPOCHREALTIME/[.,]/} - began))
}

# median_ms ROUNDS COMMAND...: they take turns, so that drift hits all alike.
median_ms() {
  local rounds=$1 round at
  shift
  for ((round = 0; round < rounds; round++)); do
    for ((at = 1; at <= $#; at++)); do
      microseconds_of "${!at}" >>"times.$at"
      sleep 0.02
    done
  done
  for ((at = 1; at <= $#; at++)); do
    echo -n "$(median <"times.$at")e-3 "
    rm "times.$at"
  done
  echo
}

new_job() {
  salloc --no-shell --exclusive "$@" 2>&1 | grep -om1 '[0-9]\+$'
}

has_flux() {
  command -v flux >/dev/null
}

# Runs the calling measurement again inside a Flux instance that has a broker on each node of a job.
in_flux() {
  # Flux takes Slurm's variables out of what it runs.
  [[ -z ${FLUX_URI:-} ]] || return 0
  in_job
  exec srun --quiet -N8 -n8 --mpi=pmi2 env -u SLURM_JOB_ID -u SLURM_JOBID flux start "$TEST_FILE" "$TEST_NAME"
}
