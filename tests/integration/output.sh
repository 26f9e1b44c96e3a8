#!/bin/bash
# The habits that all tables share.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

# on_terminal COLUMNS COMMAND: what the command prints on a terminal of that width.
on_terminal() {
  TERM=xterm script --quiet --return --command "stty rows 24 cols $1; $2" /dev/null </dev/null | tr -d '\r'
}

test_slurm_habits() {
  in_job -N2
  srun -J first --track-steps true
  expect_equal "$(steplace status --all 1.first)" "$(steplace status --all -j 1.first)"
  expect_equal "$(steplace status --all | grep -v NODES | xargs)" "$(steplace status --all --noheader | xargs)"
  expect_error "there is no job 7" steplace status --job 7
  started=$(TZ=EAST-5:30 steplace status --all --json | jq -r '.steps[0].started')
  expect_match '^[0-9-]{10}T[0-9:]{8}\.[0-9]{3}\+05:30$' "$started"
  (($(date +%s) - $(date -d "$started" +%s) < DEADLINE && $(date -d "$started" +%s) <= $(date +%s)))
}

test_tables_fit_the_terminal() {
  in_job -N1
  hold holder --node-exclusive -n1
  enqueue 漢字漢字漢字漢字漢字漢字 --node-exclusive -n1
  NO_COLOR=1 on_terminal 64 "steplace status" >narrow
  (($(LC_ALL=C.UTF-8 wc -L <narrow) <= 64 && $(steplace status | wc -L) > 64))
  expect_match "waits for.*own:.*held.*\(holder\)" "$(cat narrow)"
  expect_equal 0 "$(steplace status | cat narrow - | or_none grep -c $'\e')"
  expect_match $'\e\[32mrunning\e\[0m' "$(on_terminal 64 "steplace status")"
  finish holder 漢字漢字漢字漢字漢字漢字
}

test_output_that_cannot_be_written() {
  in_job -N1
  exec {closed}> >(:)
  wait $!
  steplace status 1>&"$closed" 2>closed.err
  expect_equal "" "$(cat closed.err)"
  expect_error "cannot write the output: No space left" bash -c "steplace status >/dev/full"
}

# Waiters that ask for the same share the work of finding their reason.
test_each_waiter_has_its_own_reason() {
  in_job -N2
  hold left --node-exclusive -n1 -w n1
  hold right --node-exclusive -n1 -w n2
  for name in a1 b2 c1 d2; do enqueue $name --node-exclusive -n1 -w "n${name:1}"; done
  expect_equal "1.0 1.1 1.0 1.1" "$(steps '.state == "waiting"' .blocked_by)"
  expect_equal "(left) (right) (left) (right)" "$(steplace status | awk '/waiting/ {print $NF}' | xargs)"
  finish left right a1 b2 c1 d2
}

run_test "$@"
