#!/bin/bash
# The state folder fails, or the journal is damaged or lost.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

needs_to_mount() {
  ((EUID == 0)) || skip "only root can mount in the sandbox"
}

test_full_folder() {
  needs_to_mount
  in_job -N2
  mount -t tmpfs -o size=64k,mode=1777 small $LEDGERS
  hold xholder --node-exclusive -n1 -w n1
  head -c 1M /dev/zero >$LEDGERS/filler 2>/dev/null || true
  # Longer than what is left of the journal's last page.
  name=$(printf 'x%.0s' {1..5000})
  expect_error "No space left on device; make room" srun -J "$name" --node-exclusive -n1 true
  expect_error "No space left on device" srun -J "$name" -N1 -n1 true
  finish xholder
  expect_equal n1 "$(srun -J "${name:0:1000}" -N1 -n1 -w n1 hostname 2>&1)"
  rm $LEDGERS/filler
  expect_equal "n1 n2" "$(map_of --node-exclusive 2>&1)"
}

test_read_only_folder() {
  needs_to_mount
  in_job -N1
  srun --node-exclusive true
  mount --bind -o ro $LEDGERS $LEDGERS
  expect_error "Read-only file system; make that folder writable" srun --node-exclusive true
  expect_equal true "$(steplace status --all --json | jq -r '.steps[].name')"
  expect_equal n1 "$(srun hostname 2>&1)"
}

test_folder_is_read_only_or_missing_on_a_node() {
  needs_to_mount
  in_job -N3
  SLURM_STEPLACE_PROBE=1 srun -N1 -n1 -w n2 mount --bind -o ro $LEDGERS $LEDGERS
  SLURM_STEPLACE_PROBE=1 srun -N1 -n1 -w n3 mount -t tmpfs -o ro empty $LEDGERS
  expect_equal "n1 n2 n3" "$(srun --node-exclusive --export=NONE -l /bin/hostname 2>&1 | sort | cut -c4- | xargs)"
  expect_equal "n2 n3" "$(steplace report --json 1.2 | jq -r '.unanswered[]' | xargs)"
  hold x --node-exclusive -n1 -w n1
  on_node n3 srun --overlap -N1 -n1 -w n1 "$TASK" blind 0
  await grep -qs "n1 is held by step .* sees the state folder" n3.log
  finish x
  expect_no_breach
}

# The requests to a FUSE file system that nobody serves wait for good, as those to a dead NFS server do.
# shellcheck disable=SC2016 # for another shell
HANG='exec 9<>/dev/fuse && mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 hung "$0" &&
  : >"$1" && exec sleep 999'

needs_to_hang() {
  needs_to_mount
  [[ -w /dev/fuse ]] || skip "there is no /dev/fuse"
}

test_hung_folder() {
  needs_to_hang
  in_job -N2
  bash -c "$HANG" $LEDGERS hung &
  await test -e hung
  expect_error "gave up under --immediate" srun --node-exclusive --quiet --immediate true
  launch waiter --node-exclusive -n1
  await grep -qs "waits for the state folder: $LEDGERS/.* does not answer" waiter.err
  # Behind the waiter's look-up, another cannot even be killed.
  started=$(clock)
  expect_equal n1 "$(srun -N1 -n1 hostname 2>&1)"
  took=$(($(clock) - started))
  kill -TERM "${SRUN_PID[waiter]}"
  expect_status 143 waiter
  expect_within 2000 "$took"
}

test_hung_folder_on_a_node() {
  needs_to_hang
  in_job -N2
  on_node n2 bash -c "$HANG" $LEDGERS hung
  await test -e hung
  expect_equal "n1 n2" "$(map_of --node-exclusive 2>&1)"
  expect_no_drained_node
}

test_locks_fail() {
  in_job -N1
  strace -o /dev/null true || skip "strace does not work here"
  srun --node-exclusive true
  for error in ENOSYS ENOLCK 524; do
    broken=(strace -o /dev/null -P "$(ledger_folder)/journal.jsonl" -e trace=fcntl -e "inject=fcntl:error=$error")
    expect_error "cannot lock .*journal.jsonl: .*mount /run \(tmpfs\) with locks" "${broken[@]}" srun --node-exclusive true
    expect_equal n1 "$("${broken[@]}" srun hostname 2>&1)"
  done
  expect_equal 1 "$(steplace status --all --json | jq '.steps | length')"
}

test_locks_are_local_to_a_host() {
  needs_to_mount
  in_job -N1
  # The mount table of that srun says so of every mount.
  # shellcheck disable=SC2016 # for another shell
  lying=(unshare --mount bash -c 'sed "s/$/,localflock/" /proc/$$/mountinfo >table &&
    mount --bind table /proc/$$/mountinfo && exec "$@"' -)
  "${lying[@]}" true || skip "this kernel lets nothing cover a process's mount table"
  expect_error "with 'localflock' a lock holds on one host only; .* mount /run " "${lying[@]}" srun --node-exclusive true
  expect_equal n1 "$("${lying[@]}" srun hostname 2>&1)"
  expect_equal "" "$(cat "$(ledger_folder)/journal.jsonl")"
}

test_torn_last_line() {
  in_job -N1
  hold xholder --node-exclusive
  printf '{"event":"ended","ticket":1,"progr' >>"$(ledger_folder)/journal.jsonl"
  enqueue xnext --node-exclusive
  finish xholder xnext
  expect_no_breach
  jq . "$(ledger_folder)/journal.jsonl" >/dev/null
}

test_garbage_or_a_newer_journal_is_refused_until_it_is_deleted() {
  in_job -N1
  hold xholder --node-exclusive
  journal=$(ledger_folder)/journal.jsonl
  printf '\0\377{"event":\n' >>"$journal"
  expect_error "cannot read .*journal.jsonl at byte .* delete $(ledger_folder)," srun --node-exclusive true
  printf '{"steplace_ledger":9,' | dd of="$journal" conv=notrunc status=none
  expect_error "format 9, from a newer steplace" srun --node-exclusive true
  mv "$(ledger_folder)" deleted
  await is_exclusive xholder
  enqueue xnext --node-exclusive
  finish xholder xnext
  expect_no_breach
}

test_lost_ledger_is_rebuilt() {
  in_job -N2
  hold xa --node-exclusive -n1 -w n1
  hold monitor --share-with=any -N2
  enqueue plain -N1 -n1 -w n1 --overlap
  for loss in deleted emptied; do
    if [[ $loss == deleted ]]; then mv $LEDGERS/* deleted; else : >"$(ledger_folder)/journal.jsonl"; fi
    await is_in_state plain waiting
    is_exclusive xa
    expect_equal n2 "$(map_of --node-exclusive -n1 2>&1)"
  done
  finish monitor xa plain
  expect_equal "xa monitor plain" "$(start_order)"
  expect_equal "" "$(breaches | or_none grep -v monitor)"
}

test_new_ledger_reuses_the_tickets_of_live_sruns() {
  in_job -N3
  srun --track-steps -n1 -N1 true
  hold monitor --share-with=any -n1 -w n2
  srun -n1 -N1 true
  hold xa --node-exclusive -n1 -w n1
  : >"$(ledger_folder)/journal.jsonl"
  await is_exclusive xa
  for _ in 1 2 3; do srun --node-exclusive -n1 true; done
  finish monitor xa
}

run_test "$@"
