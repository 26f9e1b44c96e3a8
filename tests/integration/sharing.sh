#!/bin/bash
# Steps that share nodes on purpose: --share-with, --rank0=step: and nested steps.
# shellcheck disable=SC2016 # The tasks expand their own variables.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

test_share_with_whichever_starts_first() {
  in_job -N1
  hold sim --node-exclusive -n1
  hold viewer --share-with=sim -n1
  enqueue stranger -n1 -c1
  finish sim viewer stranger
  enqueue viewer2 --share-with=sim2 --node-exclusive -n1
  hold sim2 --node-exclusive -n1
  await has_started viewer2
  finish sim2 viewer2
}

test_share_with_any_never_waits_and_never_blocks() {
  in_job -N2
  hold before --share-with=any
  hold sim --node-exclusive -n4
  STEPLACE_NODE_EXCLUSIVE=1 hold during --share-with=ANY --immediate
  finish sim
  srun --immediate true
  finish before during
}

test_joiner_has_rank0_alone_on_the_hubs_node() {
  in_job -N3 --cpus 4
  hold hub -N1 -n1 -w n2
  hold a --rank0=step:hub -n3
  hold b --rank0=step:hub -n8
  await has_tasks a 3
  await has_tasks b 8
  expect_equal "n2 n1 n1" "$(nodes_of a)"
  expect_equal "n2 n2 n3 n3 n3 n3 n1 n1" "$(nodes_of b)"
  finish hub a b
}

test_exclusive_joiners_share_only_the_hubs_node() {
  in_job -N3
  hold hub --node-exclusive -n1
  hold a --rank0=step:hub --node-exclusive -n2
  hold b --rank0=step:a --node-exclusive -n2
  await has_tasks b 2
  expect_equal "n1 n2 n1 n3" "$(nodes_of a) $(nodes_of b)"
  enqueue stranger -N1 -n1 --overlap
  finish hub a b stranger
}

test_joiners_get_cpus_of_their_own() {
  in_job -N1
  needs_binding
  hold hub --track-steps -n1 -c1
  hold a --rank0=step:hub -n1
  mask() { steplace report --json | jq -r ".tasks[] | select(.name == \"$1\") | .cpus_allowed"; }
  expect_equal "0 1" "$(mask hub) $(mask a)"
  hold b --rank0=step:hub -n1 -c1
  expect_equal 0 "$(mask b)"
  finish hub a b
}

test_child_stays_inside_an_exclusive_parent() {
  in_job -N4 --conf SelectTypeParameters=CR_Core_Memory -- --mem=3000
  inside() { srun --node-exclusive -N2 -n2 -w 'n[2-3]' bash -c "[ \$SLURM_PROCID != 0 ] || $1" 2>&1 | sort | xargs; }
  expect_equal "n2 n3" "$(inside 'srun hostname')"
  expect_equal "n2 n2 n3 n3" "$(inside 'srun -n4 hostname')"
  expect_equal "n3" "$(inside 'srun --node-exclusive -n1 --rank0=n3 srun --export=PATH srun hostname')"
  expect_match "the enclosing exclusive step 1\.[0-9]+ \(bash\) has room for" "$(inside 'srun -N3 -n3 true' || true)"
}

test_siblings_exclude_each_other() {
  in_job -N2
  srun -J parent --node-exclusive -N2 -n2 bash -c '[ $SLURM_PROCID != 0 ] || {
    for name in x1 x2 x3 x4 x5; do srun -J $name --node-exclusive -n1 -c1 "$0" $name 0.1 & pids+=($!); done
    for pid in "${pids[@]}"; do wait $pid || exit; done; }' "$TASK"
  expect_equal 5 "$(grep -c ^end tasks.log)"
  expect_no_breach
}

test_nested_siblings_get_different_cpus() {
  in_job -N1
  needs_binding
  srun --node-exclusive -n1 bash -c 'srun -J a -n1 -c1 "$0" a hold & srun -J b -n1 -c1 "$0" b hold && wait $!' "$TASK" &
  await has_started a
  await has_started b
  expect_equal "0 1" "$(steplace report --json | jq -r '.tasks[] | select(.step != "1.0").cpus_allowed' | sort | xargs)"
  touch a.go b.go
  wait $!
}

test_driver_under_pty_uses_the_whole_job() {
  in_job -N2
  mkfifo keyboard
  cat >driver <<DRIVER
srun --node-exclusive -n1 $TASK xa hold &
srun --node-exclusive -n1 $TASK xb hold && wait \$! || exit
srun --node-exclusive -N2 -n2 $TASK xc 0
DRIVER
  script -qec 'srun -N1 -n1 --pty bash driver' /dev/null >driver.err 0<>keyboard &
  await has_started xa
  await has_started xb
  touch xa.go xb.go
  wait $!
  expect_equal "n1 n2" "$(nodes_of xc)"
  expect_no_breach
}

test_child_passes_a_reservation() {
  in_job -N2 --plugin-arg queue=fifo
  srun -J parent --node-exclusive -n1 bash -c 'touch parent.started
    until [ -e parent.go ]; do sleep 0.03; done; srun hostname' >parent.out &
  SRUN_PID[parent]=$!
  await has_started parent
  enqueue wide --node-exclusive -N2
  finish parent wide
  expect_equal n1 "$(cat parent.out)"
}

test_joiner_passes_a_reservation() {
  in_job -N2 --plugin-arg queue=fifo
  hold hub --node-exclusive -n1
  enqueue wide --node-exclusive -N2
  hold joiner --rank0=step:hub -n2
  finish joiner hub wide
}

test_nothing_waits_for_a_grandparent_from_before_the_ledger() {
  in_job -N2
  expect_equal "n1 n2" "$(srun -N1 -n1 -w n1 srun --overlap --cpu-bind=none -N1 -n1 -w n2 \
    srun --node-exclusive --immediate=20 -N2 -n2 hostname | sort | xargs)"
}

test_joiner_of_a_nested_hub() {
  in_job -N2
  srun -J parent --node-exclusive -n1 srun -J hub "$TASK" hub hold &
  await has_started hub
  expect_equal n1 "$(map_of --rank0=step:hub -n1 --immediate)"
  touch hub.go
  wait $!
}

test_plain_child_runs_once_the_job_has_used_an_option() {
  in_job -N1
  expect_equal "n1 n1" "$(srun bash -c 'srun --track-steps hostname; srun --immediate=20 hostname' | xargs)"
  expect_equal n1 "$(srun srun --immediate=20 hostname)"
}

run_test "$@"
