#!/bin/bash
# Steering changes where and when a step runs, and nothing else. differential.sh tries many more lines.
# shellcheck disable=SC2016 # The tasks expand their own variables.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

# shares SRUN FLAGS...: the task count of each node, in rank order.
shares() {
  map_of "$@" | xargs -n1 | uniq -c | awk '{print $1}' | xargs
}

is_slurm_since() {
  [[ ! $(ask srun --version | grep -oE '[0-9]+\.[0-9]+') < $1 ]]
}

test_multi_prog_runs_all_of_its_ranks() {
  in_job -N4 --cpus 8
  printf '0 echo first\n1-5 echo other\n' >programs
  count() { srun "$@" --multi-prog programs | wc -l; }
  for option in --node-exclusive --rank0=n2 --placement=pack --placement=spread --queue-lane=a --show-map; do
    expect_equal "$option 6" "$option $(count $option)"
  done
  hold x --node-exclusive -n1
  expect_equal 6 "$(count -N2)"
  finish x
  echo n2:3 n1:2 >five
  srun -J five --placement=file:five true
  for option in --placement={file,like}:five; do
    expect_error "$option has 5 ranks, but the file of --multi-prog names 6" srun "$option" --multi-prog programs
  done
  printf '0 echo first\n* echo other\n' >programs
  expect_equal 5 "$(count --placement=file:five)"
}

test_multi_prog_with_the_jobs_tasks_per_node() {
  in_job -N4 --cpus 8 -- --ntasks-per-node=2
  printf '0 echo first\n1-2 echo other\n* echo rest\n' >programs
  for nodes in 2 1-2 2-8; do
    plain=$(without_plugin srun -N$nodes --multi-prog programs | wc -l)
    ours=$(srun --node-exclusive -N$nodes --multi-prog programs | wc -l)
    # Plain srun of 24.05 may leave out a rank that the file names.
    ((plain < 3 && ours >= 3)) || expect_equal "$nodes $plain" "$nodes $ours"
  done
}

test_arbitrary_list_leaves_out_no_program() {
  in_job -N4
  printf '0 echo first\n1-3 echo other\n' >programs
  expect_error "-m arbitrary has 2 ranks, but the file of --multi-prog names 4" \
    srun --queue-lane=a -m arbitrary -w n1,n3 --multi-prog programs
}

test_overcommit_uses_a_node_too_small_for_a_task() {
  in_job -N4 --cpus 2,8,4,4
  expect_equal "1 1 1 1" "$(shares --node-order=n3,n2 -n4 -c4 --overcommit)"
  expect_equal 4 "$(ask srun --rank0=most-cpus -c9 --overcommit hostname | wc -l)"
  expect_equal "$(without_plugin ask srun -c4 --overcommit hostname | wc -l)" \
    "$(ask srun --share-with=any -c4 --overcommit hostname | wc -l)"
}

test_tasks_per_gpu() {
  in_job -N4 --cpus 8 --gpus 4 -- --gres=gpu:4
  expect_equal 4 "$(shares --node-exclusive -N1 --gres=gpu:2 --ntasks-per-gpu=2)"
  expect_equal "4 4" "$(shares --node-exclusive -n8 --gres=gpu:2 --ntasks-per-gpu=2)"
  # Five on each would leave two tasks without their GPU.
  expect_equal "6 4" "$(shares --node-exclusive -n10 --gpus=5 --ntasks-per-gpu=2)"
}

test_tasks_go_where_slurm_puts_a_gpu_total() {
  in_job -N4 --gpus 2 -- --gres=gpu:2
  expect_equal 6 "$(ask srun -N2-8 -n6 --gpus=6 --ntasks-per-gpu=1 --node-order=n3,n2 \
    sh -c 'echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES' | sort -u | wc -l)"
  printf 'n%s\n' 1 2 3 >map
  expect_error "the map has 3 nodes, .* but --gpus is 2" srun --gpus=2 --placement=file:map true
}

test_exclusive_step_is_charged_memory_for_each_gpu_once() {
  in_job -N2 --gpus 2 --conf SelectTypeParameters=CR_Core_Memory -- --gres=gpu:2 --mem=0
  memory() {
    ask srun -N1 --gres=none --mem-per-gpu=500 "$@" sh -c 'scontrol -o show step $SLURM_JOB_ID.$SLURM_STEP_ID' |
      sed -E 's/.*(mem=[^, ]*).*/\1/; /^StepId/s/.*/none/'
  }
  expect_equal "$(without_plugin memory)" "$(memory --node-exclusive)"
}

test_gpu_total_in_a_job_with_gpus_per_node() {
  in_job -N4 --cpus 8 --gpus 2 -- --gpus-per-node=2
  local compared=0 task=(--label printenv CUDA_VISIBLE_DEVICES)
  for line in "--share-with=any -n12 --gpus=2" "--node-exclusive -N4 -n8 --gres=none --ntasks-per-gpu=2"; do
    read -ra words <<<"$line"
    without_plugin srun --immediate "${words[@]:1}" "${task[@]}" >plain || continue
    srun "${words[@]}" "${task[@]}" >steered
    expect_equal "$(sort plain)" "$(sort steered)"
    compared=$((compared + 1))
  done
  ((compared > 0)) || skip "this release of srun refuses these lines without the plugin too"
}

test_shared_out_gpus_leave_the_variables_of_plain_srun() {
  in_job -N2 --gpus 2 -- --gres=gpu:2
  variables() { ask srun -N2 --gpus=2 "$@" printenv | sed -n '/^SLURM_GPUS\(_PER_NODE\)\?=/p' | sort; }
  expect_equal "$(without_plugin variables)" "$(variables --share-with=any)"
}

test_cpus_from_tres_per_task() {
  in_job -N4 --cpus 8
  is_slurm_since 23.11 || skip "--tres-per-task sets no CPUs before Slurm 23.11"
  local four=cpu=4
  [[ $(srun --version) != *" 23.11."* ]] || four=cpu:4
  expect_equal "2 2" "$(shares --node-exclusive -n4 --tres-per-task=$four)"
}

test_every_limit_counts_toward_a_nodes_room() {
  in_job -N4 --cpus 2:4:1 --gpus 4 --conf SelectTypeParameters=CR_Core_Memory -- --gres=gpu:4 --mem=4000
  expect_equal "1 1" "$(shares --node-exclusive -n2 --gpus=2 --cpus-per-gpu=8)"
  expect_equal "4 4" "$(shares --node-exclusive -n8 --ntasks-per-socket=2)"
  expect_equal "2 2" "$(shares --node-exclusive -n4 --gpus-per-task=1 --mem-per-gpu=2000)"
  expect_equal "3 2" "$(shares -n5 --placement=pack --ntasks-per-node=3)"
  expect_refusal "9 CPUs a GPU.*srun has --ntasks=1 --cpus-per-gpu=9 .*--gpus=1" --node-exclusive -n1 --gpus=1 --cpus-per-gpu=9
}

test_one_task_per_core_of_the_site() {
  in_job -N4 --cpus 1:4:2 --conf SelectTypeParameters=CR_Core,CR_ONE_TASK_PER_CORE
  expect_equal "4 4" "$(shares --node-exclusive -n8)"
}

test_jobs_tasks_per_node_gives_way_as_under_plain_srun() {
  in_job -N2 --cpus 8 -- --ntasks-per-node=2
  expect_equal "2 2" "$(shares --node-exclusive -n4)"
  expect_equal 6 "$(shares --node-exclusive -n6)"
  expect_refusal "srun has --ntasks=6 --ntasks-per-node=2" --node-exclusive -n6 --ntasks-per-node=2
}

test_site_that_packs_keeps_sruns_count() {
  in_job -N4 --cpus 4 --conf SelectTypeParameters=CR_Core,CR_Pack_Nodes
  local plain
  plain=$(without_plugin srun --ntasks-per-node=2 hostname | wc -l)
  expect_equal "$plain" "$(srun --ntasks-per-node=2 --queue-lane=a hostname | wc -l)"
  hold x --node-exclusive -n1
  launch plain --ntasks-per-node=2
  finish x plain
  expect_equal "$plain" "$(nodes_of plain | wc -w)"
}

test_topology_does_not_reorder_ranks() {
  in_sandbox -N4 --conf TopologyPlugin=topology/tree
  if [[ -z ${SLURM_JOB_ID:-} ]]; then
    stop_controller
    printf 'SwitchName=%s\n' 'even Nodes=n2,n4' 'odd Nodes=n1,n3' 'top Switches=even,odd' >"$STEPLACE_SANDBOX/topology.conf"
    start_controller
  fi
  in_job -N4
  # Only from 26.05 on does the topology order plain srun's ranks.
  if is_slurm_since 26.05; then expect_equal "n2 n2 n1 n1" "$(without_plugin map_of -N2 -n4 -w n1,n2)"; fi
  expect_equal "n1 n1 n2 n2" "$(map_of -N2 -n4 -w n1,n2 --rank0=n1)"
  expect_equal "n1 n1 n2 n3 n4" "$(map_of -n5 --node-order=n1)"
}

test_distribution_is_that_of_plain_srun() {
  in_job -N4 --cpus 8
  told() { srun "$@" bash -c 'echo "$SLURM_DISTRIBUTION/$SLURM_DIST_PLANESIZE"' | sort -u; }
  for flags in "-n8 -m plane=2" "-n4" "-n8" "-n8 -m cyclic:block"; do
    read -ra words <<<"$flags"
    expect_equal "$flags $(told "${words[@]}")" "$flags $(told --rank0=n2 "${words[@]}")"
  done
}

test_plain_range_keeps_to_its_listed_nodes() {
  in_job -N4 --cpus 8
  maps() { for range in 1-4 2-4; do map_of -N$range -w n4,n2; done | xargs -d '\n'; }
  expect_equal "n2 n2 n4 n4 n2 n2 n4 n4" "$(without_plugin maps)"
  hold x --node-exclusive -n1 -w n1
  expect_equal "n2 n2 n4 n4 n2 n2 n4 n4" "$(maps)"
  finish x
}

test_variable_leaves_a_tool_one_task_a_node() {
  in_job -N4 --cpus 8
  expect_equal "n1 n2 n3 n4" "$(STEPLACE_NODE_EXCLUSIVE=1 map_of --ntasks 4)"
  expect_equal "n1 n1 n1" "$(STEPLACE_NODE_EXCLUSIVE=1 map_of --ntasks 3)"
  expect_equal "n1 n1 n1 n1" "$(STEPLACE_NODE_EXCLUSIVE=1 map_of --ntasks 4 --node-exclusive)"
}

test_large_placement_file_is_refused_without_a_trace() {
  in_job -N4 --cpus 8
  awk 'BEGIN { for (line = 0; line < 4000000; ++line) print "n" (line * 3 % 4 + 1) }' >in_turn
  head -n 200000 in_turn >fewer
  tr -d '\n' <in_turn >one_word
  tr '\n' ' ' <fewer | sed 's/ /=/g' >keys
  # On a busy machine srun would also say that it waits for the coordinator.
  expect_refusal "in_turn, line 262133: n1 gets more than 65533 ranks" --quiet --placement=file:in_turn
  expect_equal "n1 n4" "$(map_of --quiet --placement=file:fewer -n2)"
  expect_refusal "the map puts 50000 tasks on n1" --quiet --placement=file:fewer
  expect_refusal "one_word, line 1: a line may have" --quiet --placement=file:one_word
  expect_refusal "keys, line 1: cannot read" --quiet --placement=file:keys
  (($(stat -c %s "$(ledger_folder)/journal.jsonl") < 20000)) || fail "the journal has the files' contents"
}

test_wait_for_a_placement_file_can_be_ended() {
  in_job -N2
  mkfifo map
  launch cancelled --placement=file:map
  await grep -qs "waits for its placement file: nothing has finished writing map" cancelled.err
  kill -TERM "${SRUN_PID[cancelled]}"
  expect_status 143 cancelled
  expect_error "gave up under --immediate: the step waits for its placement file" \
    srun --quiet --immediate --placement=file:map true
  launch patient --placement=file:map
  echo n2 n1 >map
  finish patient
  expect_equal "n2 n1" "$(nodes_of patient)"
}

run_test "$@"
