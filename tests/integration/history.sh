#!/bin/bash
# steplace history.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

test_table_and_usage() {
  in_job -N2
  hold sim --node-exclusive -n1
  enqueue wide --node-exclusive -N2
  expect_equal "running waiting" "$(steplace history --noheader | awk '{print $3}' | xargs)"
  finish sim wide
  srun -J broken -N1 -n1 -w n2 sh -c 'exit 3' 2>broken.err || true

  expect_equal "1.0 sim ended 0 n1 1.1 wide ended 0 n[1-2] 1.2 broken ended 3 n2" \
    "$(steplace history --noheader | awk '{print $1, $2, $3, $7, $8}' | xargs)"
  expect_equal "$(TZ=WEST+7 date -d "$(steplace history 1.wide --json | jq -r '.steps[].started')" +%FT%T)" \
    "$(TZ=WEST+7 steplace history -j 1.wide --noheader | awk '{print $4}')"
  expect_match "EXIT.*Job 1: 3 steps on 2 nodes.*Utilisation: [0-9.]+% .*needed more or other nodes" "$(steplace history)"
  expect_match "^Job 1: 3 steps" "$(steplace history --summary)"
  # While wide waited for sim's node, the other one was idle. Rows are exact to a millisecond.
  steplace history --json | jq -e 'def near(seconds): (. * 3600 - seconds | fabs) < 0.01;
    .steps as $steps | .usage as $usage | $usage |
    (.busy_node_hours | near([$steps[] | .run_seconds * .node_count] | add)) and
    (.node_hours | near(($usage.busy_node_hours + ($usage.idle_node_hours | add)) * 3600)) and
    .idle_node_hours.no_fit > 0 and .idle_node_hours.no_fit * 3600 < $steps[1].wait_seconds'
}

test_names_stay_text() {
  in_job -N1
  for name in '=cmd|x' ' @SUM(1)' 'a,"b"' $'<img src=x>\n"&'; do srun -J "$name" --track-steps true; done
  diff - <(steplace history --csv | sed -E 's/,(ended|state),.*//') <<'CSV'
id,name
1.0,'=cmd|x
1.1,' @SUM(1)
1.2,"a,""b"""
1.3,"<img src=x>\x0a""&"
CSV
  expect_match '^1.0,.*,ended,no,,n1,1,[12],([0-9T:.+-]{29},){3}([0-9]+\.[0-9]{3},){2}0,$' "$(steplace history 1.0 --csv --noheader)"
  steplace history --html page.html
  expect_equal 4 "$(grep -c '^<div class="c[0-9]".* data-tip="1\.[0-3] (' page.html)"
  expect_match '&#60;img src=x&#62;\\x0a&#34;&#38;' "$(cat page.html)"
  expect_equal 0 "$(or_none grep -ciE '<(img|script|link)|https?:|url\(' page.html)"
}

test_long_history() {
  in_sandbox -N1
  mkdir -p "$(SLURM_JOB_ID=77 ledger_folder)"
  "$TESTS/integration/long-journal" 77 16 2000 >"$(SLURM_JOB_ID=77 ledger_folder)/journal.jsonl"
  diff <(seq -f 77.%g 0 1999) <(steplace history 77 --noheader | cut -d' ' -f1)
  expect_equal 10 "$(steplace history 77 --html - | grep -c '^<div class="c. failed"')"
}

test_bad_input() {
  in_job -N1
  expect_error "job 1 has no ledger, so no history; .*--track-steps" steplace history
  srun --track-steps true
  expect_error "only one of --csv, --json and --html" steplace history --csv --json
  expect_error "job 1 has no step 'sim'" steplace history 1.sim
  expect_error "the page shows a whole job" steplace history 1.0 --html page.html
  expect_error "cannot write missing/page.html: No such file" steplace history --html missing/page.html
  expect_error "cannot write /dev/full: No space" steplace history --html /dev/full
}

run_test "$@"
