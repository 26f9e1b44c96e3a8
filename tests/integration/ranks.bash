# shellcheck shell=bash
# For the tests of bindings and launchers, on top of harness.bash.
# shellcheck disable=SC2034 # The tests use these variables.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1 PMIX_MCA_psec=native
export PRTE_ALLOW_RUN_AS_ROOT=1 PRTE_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^openib,ofi,uct UCX_LOG_LEVEL=error FI_PROVIDER=tcp

# Each sandbox has the same host names, job ids and pids, by which the runtimes name their files. This is a node's own.
[[ -z ${STEPLACE_SANDBOX:-} ]] || export TMPDIR=/dev/shm

WORKER=${MPI_PROGRAMS:-}/worker

# needs openmpi|mpich|openmpi5|mvapich: sets MPIRUN, MPI_VIEW, and RANK_PLACE, a rank that prints RANK:HOST first.
needs() {
  MPI_VIEW=${MPI_PROGRAMS:-}/mpi_view.$1
  [[ -x $MPI_VIEW ]] || skip "$1 is not installed"
  MPIRUN=$(command -v "mpirun.$1" || echo "$MPI_PROGRAMS/../../mpi/$1/bin/mpirun")
  RANK_PLACE=$TESTS/integration/rank-place
  # Also without the plugin, Open MPI 5's launchers now and then never return if the ranks end at once.
  [[ $1 != openmpi5 ]] || RANK_PLACE=$MPI_VIEW
  # The UCX that comes with MVAPICH finds no route between the sandbox's nodes.
  [[ $1 != mvapich ]] || export MPIR_CVAR_CH4_NETMOD=ofi
}

# probe_without_plugin NODES COMMAND...: sets PROBED to what COMMAND prints in a job of a cluster that has no plugin, so
# that no fault of ours can pass for the machine's. It goes before in_sandbox, inside which PROBED stays as it is.
probe_without_plugin() {
  [[ -z ${STEPLACE_SANDBOX:-} ]] || return 0
  local lines
  read -ra lines <<<"${SANDBOX_CONF:-}"
  PROBED=$(steplace sandbox "${lines[@]/#/--conf=}" --no-plugin -N"$1" -- salloc --quiet --exclusive -N"$1" -n$((2 * $1)) \
    bash -c 'TMPDIR=/dev/shm timeout 20 "$@" 2>&1 || true' - "${@:2}" </dev/null)
  export PROBED
}

# probe_shows VIEW: the ranks of mpi_view have printed that.
probe_shows() {
  [[ $(grep -E '^[0-9]+:n' <<<"$PROBED" | sort -n | xargs) == "$1" ]]
}

# places COMMAND...: runs a launcher on RANK_PLACE, and prints each rank's node.
places() {
  "$@" "$RANK_PLACE" </dev/null | sort -n | cut -d: -f2 | xargs
}

start_dvm() {
  PATH=$(dirname "$MPIRUN"):$PATH
  prte >dvm.out 2>dvm.err &
  await grep -qs "DVM ready" dvm.out
}

# in_batch SBATCH FLAGS...: in a sandbox, runs the calling test again as a batch script, where this returns at once.
in_batch() {
  [[ -z ${SLURM_JOB_ID:-} ]] || return 0
  local job
  job=$(sbatch --parsable -o test.out "$@" --wrap "'$TEST_FILE' $TEST_NAME; echo \$? >test.status")
  DEADLINE=$((10 * DEADLINE)) await test -s test.status
  cat test.out
  scancel "$job"
  exit "$(cat test.status)"
}

# Leaves the next job the second CPU of each of these nodes, which have two.
take_first_cpu_of() {
  local node
  for node; do
    sbatch --quiet -w "$node" -n1 -o /dev/null --wrap "touch $node.taken; sleep 600"
    await test -e "$node.taken"
  done
}

has_ranks() {
  [[ $(grep -cs . "$1.ranks") == "$2" ]]
}

# start NAME COUNT COMMAND...: runs COMMAND in the background, and waits for that many workers of that name.
start() {
  "${@:3}" >"$1.out" 2>"$1.err" </dev/null &
  SRUN_PID[$1]=$!
  await has_ranks "$1" "$2"
}

# Job 1 has CPU 0 of the node, and the mpirun of job 2 binds its rank there too.
with_mpirun_on_anothers_cpu() {
  needs openmpi
  in_sandbox -N1
  needs_cores_0_and_1
  sbatch --quiet -n1 -o /dev/null --wrap "srun $WORKER first"
  await has_ranks first 1
  sbatch --quiet -n1 -o /dev/null --wrap "$MPIRUN -np 1 $WORKER second"
  await has_ranks second 1
}

# tasks FIELDS [REPORT ARGUMENTS]: those fields of each task, with colons between them.
tasks() {
  steplace report --json "${@:2}" | jq -r "[.tasks[] | [$1] | join(\":\")] | join(\" \")"
}

shows() {
  [[ $(tasks "$2" "${@:3}") == "$1" ]]
}

# findings FILTER [REPORT ARGUMENTS]: the kinds of those that pass the filter.
findings() {
  steplace report --json "${@:2}" | jq -r "[.findings[] | select($1) | .kind] | unique | join(\" \")"
}

finds() {
  [[ $(findings "$2" "${@:3}") == "$1" ]]
}

# message_of KIND [REPORT ARGUMENTS]
message_of() {
  steplace report --json "${@:2}" | jq -r ".findings[] | select(.kind == \"$1\") | .message"
}

# expect_cure KIND PATTERN [REPORT ARGUMENTS]: a finding of that kind comes to match. Sets CURE to the pattern's group.
expect_cure() {
  comes_true has_finding "$@" || fail "line ${BASH_LINENO[0]}: expected $1 with '$2' in: $(steplace report "${@:3}")"
}

has_finding() {
  [[ $(message_of "$1" "${@:3}") =~ $2 ]] && CURE=${BASH_REMATCH[1]:-}
}

# has_recorded TEXT COUNT: the follower has recorded that of so many ranks.
has_recorded() {
  [[ $(cat "$(ledger_folder)"/nodes/*.followed.jsonl 2>/dev/null | grep -F "$1" | jq .root | sort -u | wc -l) == "$2" ]]
}

# expect_faults KINDS [REPORT ARGUMENTS]: the report has just these faults, and --check says so.
expect_faults() {
  local status=0
  [[ $(findings .fault "${@:2}") == "$1" ]] || fail "line ${BASH_LINENO[0]}: expected faults '$1' in: $(steplace report "${@:2}")"
  steplace report --check "${@:2}" >/dev/null || status=$?
  expect_equal $((${#1} > 0)) "$status"
}

# masks_of NAME: each worker's CPUs by the kernel's own word, sorted.
masks_of() {
  local pid
  while read -r pid; do awk '/^Cpus_allowed_list/ {print $2}' "/proc/$pid/status"; done <"$1.ranks" | sort -V | xargs
}

# has_masks NAME MASKS [OTHER MASKS]. A test that fails shows the last that were seen.
has_masks() {
  local masks
  masks=$(masks_of "$1" | tee masks.err)
  [[ $masks == "$2" || $masks == "${3:-$2}" ]]
}

# For tests that take CPUs 0 and 1 for the two cores of a node.
needs_cores_0_and_1() {
  needs_binding
  [[ $(lscpu --parse=cpu,core,socket | grep -cE '^(0,0,0|1,1,0)$') == 2 && $(lscpu --parse=core | grep -cx 0) == 1 ]] ||
    skip "CPUs 0 and 1 are not this machine's first two cores; two_sockets.sh covers such machines"
}
