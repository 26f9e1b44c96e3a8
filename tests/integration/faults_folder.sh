#!/bin/bash
# The state folder fails, or the journal is damaged or lost.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

needs_to_mount() {
  ((EUID == 0)) || skip "only root can mount in the sandbox"
}

NOTICE="the queue works, but no history of job 1 is kept: "

# A plain step and an exclusive one wait for a holder. The first of them all may say why no history is kept.
expect_a_working_queue() {
  hold xholder --node-exclusive -N1 -n1 -w n1
  enqueue plain --overlap -N1 -n1 -w n1
  enqueue xnext --node-exclusive -N1 -n1 -w n1
  finish xholder plain xnext
  expect_no_breach
  expect_equal "" "$(cat plain.err xnext.err | or_none grep -v 'waits for 1 node')"
}

names_in_history() {
  steplace history --json | jq -r '.steps[].name[:7]' | xargs
}

test_full_folder() {
  needs_to_mount
  in_job -N2
  mount -t tmpfs -o size=64k,mode=1777 small $LEDGERS
  srun -J first --track-steps true
  head -c 1M /dev/zero >$LEDGERS/filler 2>/dev/null || true
  # Longer than what is left of the journal's last page.
  for _ in 1 2 3; do srun -J "$(printf 'x%.0s' {1..1000})" -N1 -n1 true; done
  expect_a_working_queue
  expect_match "$NOTICE.*No space left on device; set STEPLACE_STATE_DIR" "$(cat xholder.err)"
  rm $LEDGERS/filler
  await journal_has '"ended".*"xnext"'
  kill_coordinator
  expect_equal "first xxxxxxx xxxxxxx xxxxxxx xholder plain xnext" "$(names_in_history)"
}

test_read_only_folder() {
  needs_to_mount
  in_job -N1
  mount --bind -o ro $LEDGERS $LEDGERS
  expect_a_working_queue
  expect_match "$NOTICE.*Read-only file system" "$(cat xholder.err)"
  expect_equal "xholder plain xnext" "$(names_in_history)"
}

test_absent_folder() {
  in_job -N2 --plugin-arg state_dir=/proc/steplace
  expect_a_working_queue
  expect_match "$NOTICE.*cannot create /proc/steplace" "$(cat xholder.err)"
  # A task on another host has the address.
  expect_equal n2 "$(srun -J outer -N1 -n1 -w n2 srun --node-exclusive --after-step=ok:xnext -n1 -w n2 hostname 2>&1)"
  on_node n2 sh -c 'srun --node-exclusive -n1 true; srun -N1 -n1 -w n2 hostname'
  await grep -qsx n2 n2.log
  expect_match "cannot find or start the job's queue from n2: .*set STEPLACE_STATE_DIR" "$(cat n2.log)"
  expect_equal 1 "$(coordinators | wc -l)"
}

test_absent_folder_in_a_batch_job_and_without_a_job() {
  in_sandbox -N2 --plugin-arg state_dir=/proc/steplace
  expect_equal n2 "$(batch -N1 -w n2 <<<'srun --quiet --node-exclusive hostname')"
  expect_equal n2 "$(srun --quiet -N1 -w n2 --node-exclusive hostname 2>&1)"
}

test_users_own_folder() {
  in_job -N2 --plugin-arg state_dir=/proc/steplace
  export STEPLACE_STATE_DIR="$PWD/my state"
  expect_equal "n1 n2" "$(map_of --node-exclusive 2>&1)"
  on_node n2 srun -J far --node-exclusive -n1 true
  await grep -qs '"ended".*"far"' "my state/sandbox/1/journal.jsonl"
  kill_coordinator
  expect_equal "printen far" "$(names_in_history)"
  expect_equal 3 "$(steplace report --json | jq '.tasks | length')"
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
  # Behind this look-up, another cannot even be killed.
  ls $LEDGERS/other &
  started=$(clock)
  expect_equal n1 "$(srun -N1 -n1 hostname 2>&1)"
  expect_within 2000 $(($(clock) - started))
  expect_a_working_queue
  expect_match "$NOTICE$LEDGERS/.* does not answer" "$(cat xholder.err)"
}

# on_slow_folder MICROSECONDS: the state folder has no locks, and each call on it adds a line to calls.log.
on_slow_folder() {
  needs_to_hang
  in_job -N1 "${@:2}"
  mkdir -m 1777 backing
  "$MPI_PROGRAMS/slow_folder" backing $LEDGERS "$1" >calls.log &
  SERVER=$!
  await mountpoint -q $LEDGERS
}

test_folder_without_locks() {
  on_slow_folder 1000
  if flock --nonblock $LEDGERS/lock true; then fail "the folder has locks"; fi
  expect_a_working_queue
  expect_equal "" "$(cat xholder.err)"
  await journal_has '"ended".*"xnext"'
  expect_equal 3 "$(steplace report --json | jq '.tasks | length')"
}

test_folder_hangs_in_the_middle_of_a_job() {
  on_slow_folder 0
  hold first --track-steps
  kill -STOP $SERVER
  started=$(clock)
  finish first
  expect_within 1000 $(($(clock) - started))
  hold xholder --node-exclusive --quiet
  enqueue xnext --node-exclusive
  finish xholder xnext
  expect_no_breach
  kill -CONT $SERVER
  await journal_has '"ended".*"xnext"'
  kill_coordinator
  expect_equal "first xholder xnext" "$(names_in_history)"
}

calls_on_records() {
  grep -c '^\(open\|write\) .*/nodes/' calls.log
}

test_128_tasks_cost_the_folder_no_more_than_one() {
  on_slow_folder 0 --cpus 128
  srun --track-steps -n1 true
  first=$(calls_on_records)
  srun -n1 true
  one=$(calls_on_records)
  srun -n128 true
  expect_equal "2 2" "$((one - first)) $(($(calls_on_records) - one))"
  expect_equal 128 "$(steplace report --json 1.2 | jq '.tasks | length')"
}

test_tasks_get_cpus_of_their_own_on_a_node_without_the_folder() {
  needs_to_mount
  in_job -N2
  needs_binding
  SLURM_STEPLACE_PROBE=1 srun -N1 -n1 -w n2 mount -t tmpfs -o ro empty $LEDGERS
  nested() {
    srun --node-exclusive -N1 -n1 -w n2 srun -n2 -c1 grep Cpus_allowed_list /proc/self/status | cut -f2 | sort | xargs
  }
  expect_equal "0 1" "$(nested)"
  SLURM_STEPLACE_PROBE=1 srun -N1 -n1 -w n2 mount -t tmpfs -o ro empty /dev/shm
  expect_equal "0 1" "$(nested)"
}

test_hung_folder_on_a_node() {
  needs_to_hang
  in_job -N2
  on_node n2 bash -c "$HANG" $LEDGERS hung
  await test -e hung
  expect_equal "n1 n2" "$(map_of --node-exclusive 2>&1)"
  expect_no_drained_node
}

test_torn_last_line() {
  in_job -N1
  hold xholder --node-exclusive
  await journal_has '"started"'
  for end_of_coordinator in true kill_coordinator; do
    printf '{"event":"ended","ticket":1,"progr' >>"$(ledger_folder)/journal.jsonl"
    $end_of_coordinator
    enqueue "x$end_of_coordinator" --node-exclusive
    await journal_has "x$end_of_coordinator"
    await jq . "$(ledger_folder)/journal.jsonl" >/dev/null 2>&1
  done
  finish xholder xtrue xkill_coordinator
  expect_no_breach
}

test_garbage_or_a_newer_journal_is_refused_until_it_is_deleted() {
  in_job -N1
  hold xholder --node-exclusive
  await journal_has '"started"'
  journal=$(ledger_folder)/journal.jsonl
  printf '\0\377{"event":\n' >>"$journal"
  kill_coordinator
  expect_error "cannot read .*journal.jsonl at byte .* delete $(ledger_folder)," srun --node-exclusive true
  if srun --overlap touch ran 2>plain.err; then fail "a damaged ledger has read as free"; fi
  printf '{"steplace_ledger":9,' | dd of="$journal" conv=notrunc status=none
  expect_error "format 9, from a newer steplace" srun --node-exclusive true
  mv "$(ledger_folder)" deleted
  await is_exclusive xholder
  enqueue xnext --node-exclusive
  finish xholder xnext
  expect_no_breach
  [[ ! -e ran ]]
}

test_lost_ledger_is_rebuilt() {
  in_job -N2
  hold xa --node-exclusive -n1 -w n1
  hold monitor --share-with=any -N2
  enqueue plain -N1 -n1 -w n1 --overlap
  for loss in deleted emptied; do
    if [[ $loss == deleted ]]; then mv $LEDGERS/* deleted; else : >"$(ledger_folder)/journal.jsonl"; fi
    expect_equal n2 "$(map_of --node-exclusive -n1 2>&1)"
    await journal_has '"plain"'
    kill_coordinator
    await is_in_state plain waiting
    is_exclusive xa
  done
  finish monitor xa plain
  expect_equal "xa monitor plain" "$(start_order)"
  expect_equal "" "$(breaches | or_none grep -v monitor)"
}

run_test "$@"
