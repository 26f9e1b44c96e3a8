#!/bin/bash
# Real masks on an emulated node with two sockets and two threads a core.
# These tests are slow.
# shellcheck disable=SC2016 # The tasks expand their own variables.
# shellcheck source=tests/integration/ranks.bash
source "$(dirname "$0")/ranks.bash"

# Runs the calling test again on that machine, where this returns at once.
emulated() {
  if [[ ! ${EMULATED:-} ]]; then
    [[ -d ${KERNEL_FOLDER:-} ]] || skip "there is no kernel for the emulated machine; tests/run fetches one"
    exec "$TESTS/emulated/two-socket-machine" "$KERNEL_FOLDER" env EMULATED=1 DEADLINE=200 MPI_PROGRAMS="$MPI_PROGRAMS" "$TEST_FILE" "$TEST_NAME"
  fi
}

# on_two_sockets [SANDBOX FLAGS]: like in_job, with two such nodes.
on_two_sockets() {
  emulated
  in_job -N2 --cpus 2:4:2 "$@"
}

CPUSETS=(--conf "TaskPlugin=task/affinity,task/cgroup")

allow_cpusets() {
  emulated
  [[ -d /sys/fs/cgroup/cpuset ]] || PATH=$TESTS/emulated/cgroup-v2:$PATH
}

masks() {
  srun --label "$@" grep Cpus_allowed_list /proc/self/status | sort -n | awk '{print $3}' | xargs
}

test_moved_ranks_keep_their_cpus() {
  on_two_sockets
  local differences=0 flags
  while read -ra flags; do
    plain=$(masks -N2 "${flags[@]}" </dev/null)
    moved=$(masks -N2 --rank0=n2 "${flags[@]}" </dev/null)
    echo "${flags[*]}: $plain"
    [[ $plain && $plain == "$moved" ]] || echo "  but with --rank0, difference $((++differences)): $moved"
  done <<'FLAGS'
-n4
-n8 -c2
-n6 -c3 --cpu-bind=cores
-n8 -c1 --hint=nomultithread
-n8 --cpu-bind=threads -m block:cyclic
-n4 -c4 -m block:cyclic
-n8 --cpu-bind=cores -m block:block
-n4 --cpu-bind=sockets -m block:block
-n8 -c1 -m block:block
-n6 -c1 -m block:block
-n16 -c1 -m block:block
-n8 -c2 -m block:block
-n6 -c3 -m block:block
-n6 -c3 --cpu-bind=threads -m block:block
-n6 -c3 --cpu-bind=cores -m block:block
-n6 -c1 --cpu-bind=cores -m block:block
-n6 -c4 --cpu-bind=sockets -m block:block
-n6 -c4 --cpu-bind=ldoms -m block:block
-n6 -c2 --hint=nomultithread -m block:block
-n6 -c1 --hint=compute_bound -m block:block
-n6 -c2 --hint=memory_bound -m block:block
-n4 -c2 --cpu-bind=none -m block:block
-n6 -c1 --hint=multithread -m block:block
-n4 -c2 --threads-per-core=1 --cpu-bind=cores -m block:block
-n4 -c2 --cpu-bind=map_cpu:3,0 -m block:block
FLAGS
  expect_equal 0 "$differences"

  srun --rank0=n2 -N2 -n4 -c4 true
  expect_equal "0-3 0-1 0 0 8-11 4-5 1 1" \
    "$(steplace report --json | jq -r '.tasks[-4:-2][] | .cpus_allowed, .cores, .sockets, .numa_nodes' | xargs)"
}

test_own_bindings_fit_inside_cpusets() {
  allow_cpusets
  on_two_sockets "${CPUSETS[@]}"
  expect_equal "$(masks -N2 -n4 -c2 -m block:block)" "$(masks -N2 -n4 -c2 -m block:block --rank0=n2)"
  hold hub -N1 -n1 -c2
  expect_equal 0-1 "$(find /sys/fs/cgroup -path '*/step_2/*' -name cpuset.cpus -not -path '*/slurm/*' -exec grep -h . {} + | sort -u)"
  hold a --rank0=step:hub -n1 -c2
  expect_equal 12-13 "$(masks --rank0=step:hub -n1 -c2)"
  finish a hub
}

# Slurm tells devices apart by their numbers, which the sandbox's all share.
test_gpus_with_constrained_devices() {
  allow_cpusets
  in_sandbox -N1 --cpus 2:4:2 --gpus 4 "${CPUSETS[@]}"
  if [[ ! ${SLURM_JOB_ID:-} ]]; then
    for gpu in 0 1 2 3; do mknod "/dev/gpu$gpu" c 60 $gpu; done
    echo "Name=gpu File=/dev/gpu[0-3]" >"$STEPLACE_SANDBOX/gres.conf"
    stop_slurmd n1
    echo ConstrainDevices=yes >>"$STEPLACE_SANDBOX/cgroup.conf"
    start_slurmd n1
  fi
  in_job -- --gres=gpu:4
  # Each notes its variable, and which devices it may open.
  local task=(bash -c 'echo "$CUDA_VISIBLE_DEVICES:$(for gpu in 0 1 2 3; do test -r /dev/gpu$gpu && printf $gpu; done)" >>$1.sees; exec "$0" "$1"' "$WORKER")
  # Before the job has a queue, nothing says which GPU a bound task has.
  start early 2 srun -n2 -c2 --gpus-per-task=1 "$WORKER" early
  expect_equal "null null" "$(report_now '.tasks[].gpus, (.findings[].kind | select(startswith("gpu")))')"
  finish early
  start hub 2 srun -J hub --track-steps -n2 -c2 --gpus-per-task=1 "${task[@]}" hub
  start a 1 srun --rank0=step:hub -n1 -c2 --gpus=1 "${task[@]}" a
  start b 1 srun -n1 -c2 --gpus=1 "${task[@]}" b
  expect_equal "0:0 0:1 2:0123 3:0123" "$(sort hub.sees a.sees b.sees | xargs)"
  expect_equal "0 1 2 3" "$(report_now '.tasks[].gpus, (.findings[].kind | select(startswith("gpu")))')"
  finish a b hub

  # The cures that need such a node. See cures.sh.
  start c 2 srun --gres=none -n2 -c1 -m block:block --cpu-bind=threads "$WORKER" c
  expect_match "same_core.*--hint=nomultithread" "$(report_now '.findings[] | select(.kind == "same_core") | .kind, .cure')"
  finish c
  start d 2 srun --gres=none -n2 -c1 -m block:block --hint=nomultithread "$WORKER" d
  expect_equal "" "$(report_now '.findings[] | select(.kind == "same_core")')"
  finish d
  start e 2 srun --gres=none -n2 -c4 -m block:fcyclic "$WORKER" e
  expect_match "numa.*-m block:cyclic" "$(report_now '.findings[] | select(.kind == "numa") | .kind, (.cure | split(",")[0])')"
  finish e
  start f 2 srun --gres=none -n2 -c4 -m block:cyclic "$WORKER" f
  expect_equal "" "$(report_now '.findings[] | select(.kind == "numa")')"
  finish f
}

# Another job has the first two cores. This one has the other two of socket 0, and all four of socket 1.
in_second_job() {
  needs mpich
  emulated
  in_sandbox -N1 --cpus 2:4:2 "$@"
  if [[ -z ${SLURM_JOB_ID:-} ]]; then
    sbatch --quiet -n4 -m block:block -o /dev/null --wrap "touch taken; exec sleep 900"
    await test -e taken
  fi
  in_batch -n12 --confine
}

report_now() {
  # On this machine, even jq is busy for long enough to count as a program of the batch script.
  steplace report --timeout 100 --json >report.json
  jq -r "$1" report.json | xargs
}

expect_shares_of_the_job() {
  start a 3 "$MPIRUN" -np 3 "$WORKER" a
  await has_masks a "4-7 8-11 12-15"
  expect_equal "0 4-7 2-3 0 1 8-11 4-5 1 2 12-15 6-7 1" "$(report_now '.findings[], (.tasks[] | select(.program == "worker") | .rank, .cpus_allowed, .cores, .numa_nodes)')"
  finish a
}

test_report_and_confine_without_cpusets() {
  in_second_job
  expect_shares_of_the_job

  # Hydra takes cores 0 to 2, of which only the last is the job's. The rank that has it keeps it, unless the
  # follower has dealt out even shares before that rank was started.
  start b 3 "$MPIRUN" -np 3 -bind-to core "$WORKER" b
  await has_masks b "4-5 6-7 8-15" "4-7 8-11 12-15"
  finish b

  for cpu in 4 5; do start on$cpu 1 srun --confine=no --overlap -n1 taskset -c $cpu "$WORKER" on$cpu; done
  start out 1 srun --confine=no --overlap -n1 taskset -c 0,15 "$WORKER" out
  expect_equal "same_core outside drift numa" "$(report_now '.findings[] | select(.fault or .kind == "numa") | .kind')"
  finish on4 on5 out
}

test_report_and_confine_with_cpusets() {
  allow_cpusets
  in_second_job "${CPUSETS[@]}"
  expect_shares_of_the_job
}

test_coordinator_goes_with_the_step_that_started_it() {
  allow_cpusets
  on_two_sockets --conf ProctrackType=proctrack/cgroup
  end_with_the_step_that_started_it gone
}

run_test "$@"
