#!/bin/bash
# A user's ended ledgers stay within the caps, at no cost that a step would notice.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

with_state_dir() {
  in_sandbox -N2 "$@"
  LEDGER_DIR=$(dirname "$(SLURM_JOB_ID=1 ledger_folder)")
  install -d -m 700 "$(dirname "$LEDGER_DIR")"
}

# add_ledgers FIRST LAST NODES: ledgers of ended jobs, each with 2 + NODES files, from yesterday.
add_ledgers() {
  seq -f "$LEDGER_DIR/%g/nodes" "$1" "$2" | xargs mkdir -p
  for file in $(seq -f nodes/n%g.jsonl "$3") journal.jsonl; do
    seq -f "$LEDGER_DIR/%g/$file" "$1" "$2" | xargs touch -d yesterday
  done
}

run_job() {
  salloc --quiet -N1 srun --track-steps true
  # The job's coordinator prunes, and ends after that.
  await has_only_coordinators_of_running_jobs
}

has_only_coordinators_of_running_jobs() {
  (($(coordinators | wc -l) <= $(ask squeue -ht R,S | wc -l)))
}

# The time of this file says when pruning last ran to its end.
make_due() {
  touch -d '1 hour ago' "$LEDGER_DIR/pruned"
}

has_pruned_all() {
  run_job || fail "a job failed while it pruned"
  [[ $(find "$LEDGER_DIR/pruned" -mmin -10) ]]
}

test_file_cap() {
  with_state_dir
  add_ledgers 1001 1600 8
  await has_pruned_all
  # The real jobs are the newest, and each of their ledgers crowds out at most one of the old.
  local old
  old=$(find "$LEDGER_DIR" -maxdepth 1 -name '1???' | wc -l)
  ((old <= 500 && old > 500 - $(find "$LEDGER_DIR" -maxdepth 1 -name '?' -o -name '??' | wc -l))) || fail "$old are left"
}

test_byte_cap() {
  with_state_dir
  add_ledgers 1001 1004 1
  for job in 1 2 3 4; do
    truncate -s 100M "$LEDGER_DIR/100$job/nodes/n1.jsonl"
    touch -d "$((5 - job)) hours ago" "$LEDGER_DIR/100$job/journal.jsonl"
  done
  await has_pruned_all
  expect_equal "1003 1004" "$(cd "$LEDGER_DIR" && echo 1???)"
}

test_running_suspended_and_requeued_jobs_are_spared() {
  with_state_dir --plugin-arg keep_days=0
  for job in 1 2; do
    sbatch --quiet --requeue -N1 --exclusive --wrap "srun --track-steps touch $job.started; sleep 600"
    await has_started $job
    await grep -q '"ended"' "$LEDGER_DIR/$job/journal.jsonl"
    ((job == 2)) || scontrol requeuehold 1
  done
  touch -d '100 days ago' "$LEDGER_DIR"/[12]/journal.jsonl
  for state in running suspended; do
    [[ $state == running ]] || scontrol suspend 2
    add_ledgers 1001 1002 1
    make_due
    await has_pruned_all
    [[ ! -e $LEDGER_DIR/1001 && -s $LEDGER_DIR/1/journal.jsonl && -s $LEDGER_DIR/2/journal.jsonl ]] || fail "$state: $(ls "$LEDGER_DIR")"
  done
}

test_a_job_does_only_a_part_and_most_do_nothing() {
  with_state_dir --plugin-arg keep_days=0
  add_ledgers 1001 4000 8
  run_job
  [[ $(find "$LEDGER_DIR" -maxdepth 1 -name '????' | wc -l) -gt 1500 ]] || fail "one job did most of 30,000 files"
  # As if the rest had been done a moment ago.
  touch "$LEDGER_DIR/pruned"
  local before
  before="$(requests REQUEST_JOB_USER_INFO) $(cksum <"$LEDGER_DIR/pruned")"
  expect_match '^1 ' "$before"
  run_job
  expect_equal "$before" "$(requests REQUEST_JOB_USER_INFO) $(cksum <"$LEDGER_DIR/pruned")"
}

run_test "$@"
