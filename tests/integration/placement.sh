#!/bin/bash
# --placement, --node-order, --show-map and steplace requeue.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

test_pack_takes_the_fewest_nodes() {
  in_job -N3 --cpus 2,8,4
  expect_equal "n2 n2 n2 n2 n2 n2" "$(map_of -n6 --placement=pack)"
  expect_equal "n2 n2 n2 n2 n3" "$(map_of -n5 -c2 --placement=PACK)"
  expect_equal "n2 n2 n2 n2 n3 n1" "$(map_of -n6 -N3 --placement=pack)"
  expect_equal "n1 n1 n2 n2 n2" "$(map_of -n5 --placement=pack --rank0=n1)"
  expect_equal "n2 n2 n2 n3 n3" "$(map_of -n5 --placement=pack --ntasks-per-node=3)"
}

test_pack_waits_rather_than_settle() {
  in_job -N3 --cpus 2,8,4
  hold holder --node-exclusive -n1 -w n2
  enqueue packed -n6 --placement=pack
  finish holder packed
  expect_equal "n2 n2 n2 n2 n2 n2" "$(nodes_of packed)"
}

test_pack_counts_threads_memory_and_gres() {
  in_job -N3 --cpus 1:4:2 --gpus 2 --conf SelectTypeParameters=CR_Core_Memory -- --mem=3000 --gres=gpu:2
  count() { map_of --placement=pack "$@" | xargs -n1 | uniq -c | awk '{print $1}' | xargs; }
  expect_equal "8 1" "$(count -n9)"
  expect_equal "4 4 1" "$(count -n9 --hint=nomultithread)"
  expect_equal "4 1" "$(count -n5 --threads-per-core=1)"
  expect_equal "3 1" "$(count -n4 --exact --mem-per-cpu=750 --threads-per-core=2 --ntasks-per-node=3)"
  expect_equal "2 1" "$(count -n3 -c2 --mem-per-cpu=750)"
  expect_equal "2 2 1" "$(count -n5 --gpus-per-task=1)"
  expect_equal 2 "$(count -n2 --gpus=4 | wc -w)"
  expect_refusal "gpu:3 a node" --placement=pack -n1 --gres=gpu:3
}

test_spread() {
  in_job -N3 --cpus 2,8,4
  expect_equal "n1 n1 n2 n3" "$(map_of -n4 --placement=spread --node-exclusive)"
  expect_equal "n1 n1 n2 n2 n2 n2 n3 n3 n3" "$(map_of -n9 --placement=spread)"
  expect_equal "n2 n3" "$(map_of -n2 -c4 --placement=spread)"
}

test_node_order() {
  in_job -N4 --cpus 2,8,4,2
  expect_equal "n4 n2 n1 n3" "$(map_of --node-order=n4,n2)"
  expect_equal "n4 n4 n3 n3 n3 n3 n1" "$(map_of -n7 --placement=pack --node-order='n4, n3')"
  hold holder --node-exclusive -n1 --node-order='n[3-4]'
  expect_equal "n3 n4" "$(nodes_of holder) $(map_of --node-exclusive -n1 --node-order='n[3-4]')"
  finish holder
}

test_like_repeats_a_map() {
  in_job -N3
  srun -J stage --track-steps -n3 -m arbitrary -w n3,n1,n3 true
  srun -J other -N2 -n4 -x n1 -m cyclic true
  for name in stage 0 1.0 1.stage; do expect_equal "n3 n1 n3" "$(map_of --placement=like:$name)"; done
  expect_equal "n2 n3 n2 n3" "$(map_of --placement=like:other --node-exclusive)"
  srun -J crowded -O -N1 -n3 -w n2 true
  expect_equal "n2 n2 n2" "$(map_of --placement=like:crowded -O)"
  expect_refusal "the map has 3 tasks, but -n asks for 2" --placement=like:stage -n2
  expect_refusal "the map puts 2 tasks \(2 CPUs a task\) on n3, where job 1 has room for 1" --placement=like:stage -c2
}

test_like_follows_a_step_that_is_yet_to_run() {
  in_job -N2
  enqueue copy --placement=like:model --node-exclusive
  hold model --rank0=n2 -N2 -n3 --node-exclusive
  expect_waiting copy
  finish model copy
  expect_equal "n2 n2 n1" "$(nodes_of copy)"
}

test_like_a_step_of_an_earlier_job() {
  in_sandbox -N3
  salloc --quiet -N3 srun -J stage --rank0=n3 -N2 true
  expect_equal "0: n3 1: n1" "$(salloc --quiet -N3 srun -l --placement=like:1.stage hostname | sort | xargs)"
  expect_error "job 3 has no node 'n3'" salloc --quiet -N2 srun --placement=like:1.stage true
  expect_error "no step 'fetch' of job 1" salloc --quiet -N2 srun --placement=like:1.fetch true
  expect_error "no ledger of job 77" salloc --quiet -N2 srun --placement=like:77.stage true
}

test_placement_files() {
  in_job -N3 -- -n6
  printf 'n3\nn3\nn1\n' >slurm
  printf '\xef\xbb\xbf# big one first\r\nN3  slots=2 max_slots=4\r\n\r\n n1 slots = 1' >openmpi
  printf 'n3:2\nn1:1\n' >hydra
  for file in slurm openmpi hydra <(echo 'n3*2,n1'); do expect_equal "n3 n3 n1" "$(map_of --placement="file:$file")"; done
  expect_equal "n3 n3" "$(map_of --placement=file:hydra -n2)"
  expect_refusal "the map has 3 tasks, but -n asks for 4" --placement=file:hydra -n4
  printf 'n1\n\nn2 slots=two\n' >bad
  expect_refusal "bad, line 3: 'two' is not a task count" --placement=file:bad
  echo n1:3 >big
  expect_refusal "puts 3 tasks on n1, where job 1 has room for 2" --placement=file:big
  expect_refusal "no such file" --placement=file:missing
}

test_show_map() {
  in_job -N3
  hold holder --node-exclusive -n1 -w n3
  expect_equal $'n3: ranks 0,2\nn1: ranks 1,3' "$(srun --show-map --test-only --rank0=n3 -N2 -n4 -m cyclic touch ran)"
  expect_equal holder "$(steplace status --all --json | jq -r '.steps[].name')"
  [[ ! -e ran ]]
  expect_refusal "cannot place 9 tasks" --show-map --test-only -n9
  finish holder
  expect_equal $'srun: steplace: step 1.1: n2: ranks 0-1\nsrun: steplace: step 1.1: n1: rank 2\nrun\nrun\nrun' \
    "$(srun --show-map --node-order=n2 --placement=pack -n3 echo run 2>&1)"
}

test_requeue_comes_back_to_the_same_nodes() {
  in_sandbox -N4 --conf AuthInfo=cred_expire=5
  # While this job has the first nodes, the next gets the last. Afterwards Slurm would prefer the first.
  hold blocker -N2 --exclusive
  sbatch --quiet -N2 --exclusive --requeue --open-mode=append -o job.out <<'JOB'
#!/bin/bash
if [[ -z $SLURM_RESTART_COUNT ]]; then
  srun -J stage --rank0=n4 -n3 bash -c 'touch staged; sleep infinity' &
  until [[ -e staged ]]; do sleep 0.03; done
  # The ledger never hears of this step's end.
  kill -KILL $!
  touch blocker.go
  trap '' TERM
  steplace requeue
  exit
fi
srun -l --placement=like:stage hostname | sort | xargs
steplace status --all --json | jq -r '.steps[].name'
JOB
  await test -e blocker.go
  finish blocker
  await has_ended 2
  expect_equal "0: n4 1: n4 2: n3 hostname" "$(tail -n2 job.out | xargs)"
  expect_error "cannot be requeued" salloc --quiet steplace requeue
}

test_steps_get_all_of_their_gpus() {
  in_job -N2 --gpus 2 -- --gres=gpu:2
  gpus() { srun -N2 -n2 "$@" printenv CUDA_VISIBLE_DEVICES | tr , '\n' | wc -l; }
  expect_equal "4 3 4" "$(gpus --gpus=4 --node-exclusive) $(gpus --gpus=3 --node-exclusive) $(gpus --gpus=4 --share-with=any)"
  expect_equal "4 2" "$(gpus --gpus-per-task=2 --node-exclusive) $(gpus --gres=gpu:1 --node-exclusive)"
  expect_equal 3 "$(gpus --gpus=3 --share-with=any)"
}

run_test "$@"
