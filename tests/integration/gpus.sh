#!/bin/bash
# Which GPUs steps get.
# shellcheck disable=SC2016 # The tasks expand their own variables.
# shellcheck source=tests/integration/gpus.bash
source "$(dirname "$0")/gpus.bash"

ONE=(-n1 -c1)

test_server_and_three_clients_have_one_each() {
  with_gpus 1
  launch server --track-steps "${ONE[@]}" --gpus=1
  for name in a b c; do launch $name --rank0=step:server "${ONE[@]}" --gpus=1; done
  for name in server a b c; do await has_started $name; done
  expect_equal "0 1 2 3" "$(gpus_of server a b c | xargs -n1 | sort | xargs)"
  expect_match "n1 +8 +4/4 " "$(steplace status)"

  enqueue fourth --rank0=step:server "${ONE[@]}" --gpus=1
  await grep -qs "the GRES of n1 (gpu) are held by .*)$" fourth.err
  finish b
  await has_gpus fourth "$(gpus_of b)"
  finish a c fourth server
}

test_step_from_before_the_queue_keeps_its_gpu() {
  with_gpus 2
  hold stranger -N1 -n2 -c1 -w n1 --gpus-per-task=1
  hold parent --track-steps -N1 "${ONE[@]}" -w n2 --gres=none
  run_inside parent child -N2 -n2 -c1 --gres=gpu:1
  await has_gpus child "2 0"
  hold host -N1 "${ONE[@]}" -w n2 --gres=none
  hold guest --share-with=host -N2 -n2 -c1 --gres=gpu:1
  await has_gpus guest "3 1"
  finish_far child
  finish guest host parent stranger
}

test_nested_steps_run_at_once() {
  with_gpus 1
  hold parent --track-steps -n1
  for name in a b c d; do inside parent $name "${ONE[@]}" --gres=gpu:1; done
  for name in a b c d; do await has_started $name; done
  expect_equal "0 1 2 3" "$(gpus_of a b c d | xargs -n1 | sort | xargs)"
  finish_far a b c d
  finish parent
}

test_children_take_theirs_from_the_parents() {
  with_gpus 1
  hold stranger --track-steps "${ONE[@]}" --gpus=1
  hold parent "${ONE[@]}" --gres=gpu:2
  run_inside parent a "${ONE[@]}" --gres=gpu:1
  run_inside parent unnamed "${ONE[@]}"
  run_inside parent b "${ONE[@]}" --gres=gpu:1
  expect_equal "1,2 1 2 2" "$(gpus_of parent a unnamed b)"
  inside parent c "${ONE[@]}" --gres=gpu:1
  await is_in_state c waiting
  inside parent large --track-steps --queue-lane=any "${ONE[@]}" --gres=gpu:3
  await test -s large.status
  expect_match "can have only that step's GPUs" "$(<large.err)"
  finish_far a
  await has_gpus c 1
  finish_far b c unnamed
  finish parent stranger
}

test_plain_step_keeps_off_those_that_we_chose() {
  with_gpus 1
  hold hub --track-steps "${ONE[@]}" --gres=none
  hold joiner --rank0=step:hub "${ONE[@]}" --gres=gpu:1
  hold plain "${ONE[@]}" --gres=gpu:2
  hold any --share-with=any "${ONE[@]}" --gpus=1
  expect_equal "0 1,2 3" "$(gpus_of joiner plain any)"
  finish any plain joiner hub
}

# Slurm gives the GPU to the step that was pending there, and the queue gives it to the joiner.
test_step_that_pends_in_slurm_and_a_joiner_get_one_gpu_in_turn() {
  with_gpus 1
  hold hub --track-steps "${ONE[@]}" --gres=gpu:3
  hold first "${ONE[@]}" --gres=gpu:1
  launch pending "${ONE[@]}" --gres=gpu:1
  await is_in_state pending waiting
  enqueue joiner --rank0=step:hub "${ONE[@]}" --gres=gpu:1
  kill -STOP "${SRUN_PID[pending]}"
  finish first
  await has_gpus joiner 3
  kill -CONT "${SRUN_PID[pending]}"
  await grep -qs "starts over" pending.err
  expect_equal "" "$(gpus_of pending)"
  finish joiner
  await has_gpus pending 3
  finish pending hub
}

test_step_that_names_none_sees_no_strangers() {
  with_gpus 1
  hold stranger --track-steps "${ONE[@]}" --gres=gpu:3
  hold hub "${ONE[@]}" --gres=none
  hold first --rank0=step:hub "${ONE[@]}"
  expect_equal 3 "$(gpus_of first)"
  enqueue later "${ONE[@]}" --gres=gpu:1
  finish first
  await has_gpus later 3
  hold second --rank0=step:hub "${ONE[@]}"
  expect_equal -1 "$(gpus_of second)"
  finish second later hub stranger
}

# The step of on_node is 1, so the joiner is 2. Job ids come round again, and may meet an old record.
test_record_of_an_earlier_run_is_ignored() {
  with_gpus 1
  hold hub --track-steps "${ONE[@]}" --gres=gpu:1
  local records=/dev/shm/steplace-$UID/tasks
  on_node n1 bash -c 'sed -E "s/ [0-9]+-0 / 1-0 /; s/\\{/{\"step\":2,/" "$0" >"$0.old" && cat "$0.old" >>"$0"; cp "$0.old" old' "$records"
  await test -s old
  hold joiner --rank0=step:hub "${ONE[@]}" --gres=gpu:1
  expect_equal "0 1" "$(gpus_of hub joiner)"
  finish joiner hub
}

# seen SRUN FLAGS...: each rank's variables.
seen() {
  srun --label "$@" bash -c 'echo "$CUDA_VISIBLE_DEVICES/$ROCR_VISIBLE_DEVICES/$ZE_AFFINITY_MASK/$GPU_DEVICE_ORDINAL/$SLURM_STEP_GPUS/$SLURM_GPUS_ON_NODE"' |
    sort -n | xargs
}

test_options_mean_what_they_do_in_plain_srun() {
  with_gpus 2
  hold host --track-steps -N2 -n2 -c1 --gres=none
  local line flags
  for line in "-N1 -n2 --gpus-per-task=2" "-N2 -n4 --gpus-per-task=1" "-N1 -n4 --gpus=2 --ntasks-per-gpu=2" "-N2 -n2 --gpus-per-node=3" \
    "-N1 -n3 --gres=gpu:4 --gpu-bind=map_gpu:3,0*2" "-N1 -n2 --gres=gpu:4 --gpu-bind=mask_gpu:0x5,0xA" \
    "-N1 -n4 --gres=gpu:2 --gpu-bind=single:2" "-N1 -n2 --gres=gpu:4 --gpu-bind=per_task:2"; do
    read -ra flags <<<"$line"
    expect_equal "$line: $(without_plugin seen -c1 "${flags[@]}")" "$line: $(seen --share-with=host -c1 "${flags[@]}")"
  done
  # Slurm 22.05 itself unsets the variables for this one.
  expect_match "^0: 0,1/.* 1: 0,1/" "$(seen --share-with=host -N1 -n2 -c1 --gpus-per-task=1 --gpu-bind=none)"
  expect_equal "0: 0,1/0,1/0,1/0,1/0,1/2 1: 0/0/0/0/0/1" "$(seen --share-with=host -N2 -n2 -c1 --gpus=3)"
  finish host
}

test_gpu_bind_counts_among_the_steps_own() {
  with_gpus 1
  hold host --track-steps "${ONE[@]}" --gres=gpu:2
  hold guest --share-with=host -n2 -c1 --gres=gpu:2 --gpu-bind=map_gpu:1,0
  await has_gpus guest "3 2"
  finish guest
  expect_match "names GPU 2, but the step has 2 GPUs" "$(srun --share-with=host -n2 -c1 --gres=gpu:2 --gpu-bind=map_gpu:2 touch ran 2>&1 || true)"
  [[ ! -e ran ]] || fail "the task ran"
  finish host
}

test_types() {
  in_job -N1 --cpus 8 --gpus old:2,new:2 -- --gres=gpu:old:2,gpu:new:2
  hold hub --track-steps "${ONE[@]}" --gres=gpu:new:1
  hold a --rank0=step:hub "${ONE[@]}" --gpus=new:1
  enqueue b --rank0=step:hub "${ONE[@]}" --gres=gpu:new:1
  await grep -qs "the GRES of n1 (gpu:new)" b.err
  hold c --rank0=step:hub "${ONE[@]}" --gpus-per-task=old:1
  expect_equal "2 3 0" "$(gpus_of hub a c)"
  finish a
  await has_gpus b 3
  finish b c hub
}

test_steps_that_inherit_the_jobs_gpus_still_meet() {
  with_gpus 1 --gpus-per-node=4
  hold hub "${ONE[@]}"
  hold joiner --rank0=step:hub "${ONE[@]}"
  hold client --rank0=step:hub "${ONE[@]}" --gpus-per-node=1
  expect_equal "0,1,2,3 0,1,2,3 0" "$(gpus_of hub joiner client)"
  finish client joiner hub
}

expect_ranks_on_the_gpus_of_steplace_run() {
  needs "$1"
  in_sandbox -N2 --gpus 4
  in_batch -N2 --exclusive --gres=gpu:4
  hold stranger --track-steps -N1 "${ONE[@]}" -w n1 --gres=gpu:1
  expect_equal "n1:1,2 n2:0,1" "$(steplace run -N2 -n2 -c1 --gres=gpu:2 -- "$MPIRUN" bash -c 'echo "$(hostname):$CUDA_VISIBLE_DEVICES"' </dev/null | sort | xargs)"
  finish stranger
}

test_open_mpi_has_the_gpus_of_steplace_run() { expect_ranks_on_the_gpus_of_steplace_run openmpi; }
test_mpich_has_the_gpus_of_steplace_run() { expect_ranks_on_the_gpus_of_steplace_run mpich; }

test_cpus_are_near_the_gpus() {
  on_two_numa_nodes
  hold hub --track-steps -n1 --overlap --cpu-bind=none --gres=none
  # CPUs are otherwise chosen from the last, and GPUs from the first.
  hold first --share-with=any -n1 --cpu-bind=none --gres=gpu:2
  hold a --rank0=step:hub "${ONE[@]}" --gpus=1
  finish first
  hold b --rank0=step:hub "${ONE[@]}" --gpus=1
  expect_equal "2:0:0 0:1:1" "$(tasks .gpus,.gpu_numa_nodes,.cpus_allowed .a) $(tasks .gpus,.gpu_numa_nodes,.cpus_allowed .b)"
  finish a b hub
}

test_mixes() {
  in_job -N2 --cpus 32 --gpus 4 -- --gres=gpu:4
  python3 -B "$TESTS/integration/gpu_mixes.py" "$TASK" "${GPU_MIXES:-8}" "${GPU_SEED:-1}"
}

run_test "$@"
