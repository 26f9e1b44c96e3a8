#!/bin/bash
# steplace top, in a real terminal.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/integration/terminal.bash
source "$TESTS/integration/terminal.bash"

# open_top COLUMNS ROWS FLAGS...: from a shell that is still there afterwards.
open_top() {
  open_terminal "$1" "$2" env PS1='> ' HISTFILE= bash --norc
  terminal send-keys "stty -g >before; steplace top -i1 ${*:3}" Enter
}

expect_terminal_as_before() {
  await_screen 'steplace top -i1'
  terminal send-keys 'stty -g >after.new; mv after.new after' Enter
  await test -e after
  expect_equal "$(cat before)" "$(cat after)"
  rm after
}

expect_steps_so_far() {
  expect_equal "$1" "$(srun --share-with=any -N1 -n1 printenv SLURM_STEP_ID)"
}

test_follows_the_job_with_one_step() {
  in_job -N2
  srun -J sim --node-exclusive -n2 --cpu-bind=none sleep 600 2>sim.err &
  await is_in_state sim running
  enqueue $'wide\e[2J' --node-exclusive -N2
  open_top 120 24
  await_screen '1 running, 1 waiting.*n1 +2 +yes +1\.0.*wide\\x1b\[2J +waiting .*n1 is held by 1\.0 \(sim\)'
  await_screen 'CPUS_ALLOWED.1\.0 +0 +n1 +[0-9]+ +sleep.*1\.0 +1 +n1 +[0-9]+ +sleep'

  pid=$(steplace report --json | jq '.tasks[] | select(.rank == 1 and .source == "live").pid')
  cpu=$(awk '/Cpus_allowed_list/ {print $2 + 0}' /proc/self/status)
  taskset --all-tasks --pid --cpu-list "$cpu" "$pid" >/dev/null
  await_screen "1\.0 +1 +n1 +$pid +[a-z]+ +$cpu"$'\n'

  # The probe is on both nodes, and holds neither.
  scancel 1.0
  finish $'wide\e[2J'
  await_screen 'No steps are running or waiting.*No ranks are running'
  terminal send-keys q
  expect_terminal_as_before
  await no_steps_in_slurm
  # One each for sim, wide, report and top.
  expect_steps_so_far 4
}

fits() {
  shows "$2" && (($(screen | wc -L) <= $1)) && [[ $(screen | tail -n 1) == "q quit"* ]]
}

test_size_keys_and_signals() {
  in_job -N1
  hold holder --node-exclusive -n1
  for name in w1 w2 w3 w4 w5; do enqueue $name --node-exclusive -n1; done
  open_top 120 24 --no-bindings
  await fits 120 'w5 +waiting .*\(holder\)'
  terminal resize-window -x 60 -y 10
  await fits 60 'NODES.*holder +running.*and [0-9] more'
  terminal send-keys s NPage
  await fits 60 $'waiting\n\nSTEP.*w5 +waiting.*\\+'
  terminal resize-window -x 41 -y 10
  await fits 41 'w5 +waiting[^+]*\+'
  terminal resize-window -x 10 -y 3
  await fits 10 '^Job 1 at \+'
  terminal resize-window -x 120 -y 24

  terminal send-keys C-z
  expect_terminal_as_before
  terminal send-keys fg Enter
  await fits 120 holder
  terminal send-keys C-c
  expect_terminal_as_before
  expect_steps_so_far 1
  finish holder w1 w2 w3 w4 w5
}

test_ends_with_the_job() {
  in_sandbox -N1
  expect_error "top needs a terminal" steplace top
  hold plain -n1
  open_top 80 24
  await_screen 'plain +running.*CPUS_ALLOWED'
  finish plain
  await_screen 'Job 1 has ended\.'
}

test_shows_gpus() {
  in_job -N1 --gpus 4 -- --gres=gpu:4
  hold sim --track-steps -n1 --gpus=2
  open_top 120 40
  await_screen "n1 +2 +2/4 .*gpu_idle.*CPUS_ALLOWED +GPUS.* 0-1"
  finish sim
}

run_test "$@"
