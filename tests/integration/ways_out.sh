#!/bin/bash
# Each test has a step wait, takes the way out that it and `steplace why` print, and sees the step run.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

# expect_way_out PATTERN "HOLDER'S FLAGS" "WAITER'S FLAGS" "HOLDER'S, MENDED" "WAITER'S, MENDED"
# shellcheck disable=SC2086 # Each is several flags.
expect_way_out() {
  rm -f holder.* waiter.*
  hold holder $2
  enqueue waiter $3
  await grep -qsE -e "$1" waiter.err
  expect_match "Hint: .*$1" "$(steplace why waiter)"
  finish holder waiter
  rm holder.* waiter.*
  hold holder $4
  hold waiter $5
  finish waiter holder
}

with_queue() {
  in_job -N1 --cpus 4 "$@"
  srun --track-steps -n1 true
}

test_held_node() {
  with_queue
  expect_way_out "--share-with=STEP" "--node-exclusive -n1 -c1" "-n1 -c1" "--node-exclusive -n1 -c1" "-n1 -c1 --share-with=holder"
  expect_way_out "--share-with=any" "-n1 -c1" --node-exclusive "-n1 -c1 --share-with=any" --node-exclusive
}

test_cpus() {
  with_queue
  for flag in -c1 --exact --overlap; do
    expect_way_out "unless it has -c or --exact, and none with --overlap" -n1 "-n1 -c1" "-n1 $flag" "-n1 -c1"
  done
}

test_memory() {
  with_queue --conf SelectTypeParameters=CR_Core_Memory -- --mem=3000
  for flag in --mem=1000 --mem=0; do
    expect_way_out "a smaller --mem, or --mem=0" "-n1 -c1" "-n1 -c1" "-n1 -c1 $flag" "-n1 -c1 $flag"
  done
}

test_gpus_of_a_job_with_gres() {
  with_queue --gpus 4 -- --gres=gpu:4
  for flag in --gres=gpu:2 --gres=none; do
    expect_way_out "asks for fewer, or has --gres=none" "-n1 -c1" "-n1 -c1 --gpus=1" "-n1 -c1 $flag" "-n1 -c1 --gpus=1"
  done
}

test_gpus_of_a_job_with_gpus_per_node() {
  with_queue --gpus 4 -- --gpus-per-node=4
  for flag in --gpus-per-node=2 --gpus-per-node=0; do
    expect_way_out "the job's --gpus-per-node unless it has a smaller one, which may be 0" \
      "-n1 -c1" "-n1 -c1 --gpus=1" "-n1 -c1 $flag" "-n1 -c1 --gpus-per-node=1"
  done
}

test_gpus_of_a_job_with_a_total() {
  with_queue --gpus 4 -- --gpus=4
  for flag in --gpus=2 --gpus=0; do
    expect_way_out "the job's --gpus unless it has a smaller one, which may be 0" "-n1 -c1" "-n1 -c1 --gpus=1" "-n1 -c1 $flag" "-n1 -c1 --gpus=1"
  done
}

test_steps_that_named_their_gres_get_no_advice_and_the_short_one_is_named() {
  in_sandbox -N1 --cpus 4 --gpus 2 --conf GresTypes=bw,gpu
  if [[ ! ${SLURM_JOB_ID:-} ]]; then
    sed -i 's/Gres=gpu:2/Gres=bw:10,gpu:2/' "$SLURM_CONF"
    echo "Name=bw Count=10 Flags=CountOnly" >>"$STEPLACE_SANDBOX/gres.conf"
    stop_slurmd n1
    stop_controller
    start_controller
    start_slurmd n1
  fi
  in_job -- --gres=gpu:2,bw:10
  hold holder --track-steps -n1 -c1 --gres=gpu:2,bw:1
  enqueue waiter -n1 -c1 --gres=gpu:1,bw:1
  expect_match "the GRES of n1 \(gpu\) are held by [0-9]+\.0 \(holder\)\.?$" "$(steplace why waiter)"
  finish holder waiter
}

run_test "$@"
