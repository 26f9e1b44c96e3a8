# shellcheck shell=bash
# For the tests of GPUs, on top of ranks.bash.
# shellcheck source=tests/integration/ranks.bash
source "$(dirname "$0")/ranks.bash"

TASK=$TESTS/integration/gpu-task

# with_gpus NODES [SALLOC FLAGS]: in_job, with 4 GPUs and 8 CPUs a node.
with_gpus() {
  in_job -N"$1" --cpus 8 --gpus 4 -- "${2:---gres=gpu:4}"
}

# inside PARENT NAME SRUN FLAGS...: that step's rank 0 starts a step. It has ended once there is a file NAME.status.
inside() {
  local words=(srun -J "$2" --cpu-bind=none "${@:3}" "$TASK" "$2")
  echo "${words[*]@Q} 2>$2.err; echo \$? >$2.status" >"$2.script"
  mv "$2.script" "$1.$2.run"
}

# run_inside PARENT NAME SRUN FLAGS...: the same, and waits until the step runs.
run_inside() {
  inside "$@"
  await has_started "$2"
}

# gpus_of NAME...: what each of their ranks sees, by its own word.
gpus_of() {
  local name
  for name; do awk -v name="$name" '$1 == "start" && $2 == name {print $3, $6}' gpus.log | sort -n | cut -d' ' -f2; done | xargs
}

has_gpus() {
  [[ $(gpus_of "$1") == "$2" ]]
}

# Runs the calling test again on a node with two CPUs and the GPUs of two-numa-nodes.xml, where this returns at once.
on_two_numa_nodes() {
  if [[ ! ${STEPLACE_SANDBOX:-} ]]; then
    export HWLOC_XMLFILE=$TESTS/integration/two-numa-nodes.xml
  fi
  in_job -N1 --cpus 2:1:1 --gpus 4 --conf "TaskProlog=$TESTS/integration/use-two-numa-nodes" -- --gres=gpu:4
  needs_binding
}
