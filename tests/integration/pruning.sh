#!/bin/bash
# A user's ended ledgers stay within the caps, at no cost that a step would notice.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

with_shelf() {
  in_sandbox -N2 "$@"
  SHELF=$(dirname "$(SLURM_JOB_ID=1 ledger_folder)")
  install -d -m 700 "$(dirname "$SHELF")"
}

# shelve FIRST LAST NODES: ledgers of ended jobs, each with 2 + NODES files, from yesterday.
shelve() {
  seq -f "$SHELF/%g/nodes" "$1" "$2" | xargs mkdir -p
  for file in $(seq -f nodes/n%g.jsonl "$3") journal.jsonl; do
    seq -f "$SHELF/%g/$file" "$1" "$2" | xargs touch -d yesterday
  done
}

run_job() {
  salloc --quiet -N1 srun --track-steps true
}

# The time of this file says when pruning last ran to its end.
make_due() {
  touch -d '1 hour ago' "$SHELF/pruned"
}

has_pruned_all() {
  run_job || fail "a job failed while it pruned"
  [[ $(find "$SHELF/pruned" -mmin -10) ]]
}

test_file_cap() {
  with_shelf
  shelve 1001 1600 8
  await has_pruned_all
  # The real jobs are the newest, and each of their ledgers crowds out at most one of the old.
  local old
  old=$(find "$SHELF" -maxdepth 1 -name '1???' | wc -l)
  ((old <= 500 && old > 500 - $(find "$SHELF" -maxdepth 1 -name '?' -o -name '??' | wc -l))) || fail "$old are left"
}

test_byte_cap() {
  with_shelf
  shelve 1001 1004 1
  for job in 1 2 3 4; do
    truncate -s 100M "$SHELF/100$job/nodes/n1.jsonl"
    touch -d "$((5 - job)) hours ago" "$SHELF/100$job/journal.jsonl"
  done
  await has_pruned_all
  expect_equal "1003 1004" "$(cd "$SHELF" && echo 1???)"
}

test_running_suspended_and_requeued_jobs_are_spared() {
  with_shelf --plugin-arg keep_days=0
  for job in 1 2; do
    sbatch --quiet --requeue -N1 --exclusive --wrap "srun --track-steps touch $job.started; sleep 600"
    await has_started $job
    await grep -q '"ended"' "$SHELF/$job/journal.jsonl"
    ((job == 2)) || scontrol requeuehold 1
  done
  touch -d '100 days ago' "$SHELF"/[12]/journal.jsonl
  for state in running suspended; do
    [[ $state == running ]] || scontrol suspend 2
    shelve 1001 1002 1
    make_due
    await has_pruned_all
    [[ ! -e $SHELF/1001 && -s $SHELF/1/journal.jsonl && -s $SHELF/2/journal.jsonl ]] || fail "$state: $(ls "$SHELF")"
  done
}

test_a_step_does_only_a_part_and_most_do_nothing() {
  with_shelf --plugin-arg keep_days=0
  shelve 1001 4000 8
  run_job
  [[ $(find "$SHELF" -maxdepth 1 -name '????' | wc -l) -gt 1500 ]] || fail "one step did most of 30,000 files"
  # As if the rest had been done a moment ago.
  touch "$SHELF/pruned"
  local before
  before="$(requests REQUEST_JOB_USER_INFO) $(cksum <"$SHELF/pruned")"
  expect_match '^1 ' "$before"
  run_job
  expect_equal "$before" "$(requests REQUEST_JOB_USER_INFO) $(cksum <"$SHELF/pruned")"
}

run_test "$@"
