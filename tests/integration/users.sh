#!/bin/bash
# One user cannot read, change or block another's queue, ledger or gate, and none can make root write.
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "$0")/mishaps.bash"

# The users are alice and mallory, and the working folder is open to both.
with_two_users() {
  ((EUID == 0)) || skip "only root can act as two users"
  in_sandbox -N1 "$@"
  printf 'alice:x:61001:65534::/nonexistent:/bin/sh\nmallory:x:61002:65534::/nonexistent:/bin/sh\n' >>/etc/passwd
  chmod 777 .
  install -m 666 /dev/null tasks.log
  # The source and build trees may be closed to them.
  cp "$TASK" "$TESTS/integration/stranger.py" "$(command -v steplace)" .
  TASK=$PWD/task
  cp --remove-destination "$(dirname "$(realpath "$STEPLACE_SANDBOX/steplace.so")")"/steplace{.so,-coordinator} "$STEPLACE_SANDBOX"
}

as() {
  setpriv --reuid="$1" --regid=65534 --clear-groups "${@:2}"
}

# start_job USER: prints its id.
start_job() {
  local job
  job=$(as "$1" sbatch --parsable -n1 -o /dev/null --wrap 'sleep infinity')
  await is_running "$job"
  echo "$job"
}

test_ledger_and_gate_are_closed_to_others() {
  with_two_users
  job=$(start_job alice)
  as alice srun --jobid="$job" -J x --node-exclusive "$TASK" x hold &
  await has_started x
  for path in $LEDGERS/alice "$LEDGERS/alice/sandbox/$job/"{journal.jsonl,coordinator} "$STEPLACE_SANDBOX/spool/n1/steplace-gate.n1"; do
    [[ -e $path ]]
    if as mallory test -r "$path" -o -w "$path"; then fail "mallory can open $path"; fi
  done
  expect_error "not permitted" as mallory mv $LEDGERS/alice $LEDGERS/mine
  expect_error "another user's" as mallory ./steplace status "$job"
  expect_equal "" "$(as mallory srun --node-exclusive -n1 ls -l /proc/self/fd/ | or_none grep gate)"
  touch x.go
  wait $!
}

test_srun_under_hidepid_knows_the_step_around_it() {
  with_two_users
  nsenter --mount --target "$(pgrep -ox slurmd)" mount -t proc -o hidepid=2 proc /proc
  job=$(start_job alice)
  # shellcheck disable=SC2016 # The task expands it.
  as alice srun --jobid="$job" -n1 sh -c 'test ! -e /proc/$PPID' || skip "this kernel ignores hidepid on a second mount"
  expect_equal n1 "$(as alice timeout "$DEADLINE" srun --jobid="$job" -n1 -c1 \
    srun --node-exclusive -n1 --cpu-bind=none hostname 2>&1)"
  as alice ./steplace history "$job" --json >history.json
  expect_equal 2 "$(jq '.steps | length' history.json)"
}

# The name of the socket of job 1's coordinator.
socket_name() {
  grep -om1 'steplace/[0-9a-f]*/1/' /proc/net/unix
}

# stranger WORDS...: mallory runs stranger.py in the background, and this returns once it is ready.
stranger() {
  rm -f stranger.ready
  setpriv --reuid=mallory --regid=65534 --clear-groups /usr/bin/python3 stranger.py "$@" >>stranger.out &
  STRANGER=$!
  await test -e stranger.ready
}

# An exclusive step of job 1 makes a plain one wait, whether or not the state folder can tell that one of the queue.
expect_a_working_queue() {
  rm -f x*.started x*.go plain.*
  as alice srun --jobid=1 --quiet -J x --node-exclusive "$TASK" x hold &
  local holder=$!
  await has_started x
  STEPLACE_STATE_DIR=/proc/none as alice srun --jobid=1 -J plain --overlap "$TASK" plain 0 2>plain.err &
  await grep -qs "waits for .* held by" plain.err
  touch x.go
  wait $holder
  wait $!
  expect_no_breach
}

test_socket_and_port_tell_others_nothing() {
  with_two_users
  start_job alice
  as alice srun --jobid=1 --track-steps true
  read -r _ _ port _ <$LEDGERS/alice/sandbox/1/coordinator
  stranger ask "$(socket_name)"
  stranger ask "$port"
  stranger crowd "$port"
  expect_a_working_queue
  expect_equal n1 "$(as alice unshare -Uu --map-current-user --keep-caps sh -c 'hostname other
    srun --jobid=1 --node-exclusive hostname' 2>&1)"
  expect_equal "nothing nothing" "$(xargs <stranger.out)"
  expect_equal 1 "$(coordinators | wc -l)"
}

test_taken_socket_name_and_port_block_nobody() {
  with_two_users
  start_job alice
  as alice srun --jobid=1 --track-steps true
  name=$(socket_name)
  for way in bind listen; do
    read -r _ _ port _ <$LEDGERS/alice/sandbox/1/coordinator
    kill_coordinator
    stranger "$way" "$name" "$port"
    expect_a_working_queue
    kill $STRANGER
    await is_gone $STRANGER
    await grep -q "@$name\$" /proc/net/unix
    expect_a_working_queue
    expect_equal 1 "$(coordinators | wc -l)"
  done
}

test_forged_claim_holds_nothing_of_another_job() {
  with_two_users
  job=$(start_job alice)
  as mallory env SLURM_STEPLACE_PASS="$job.0:x::;$job.1:x::;" SLURM_JOB_UID=61001 SLURMD_NODENAME=../forged \
    srun -n1 "$TASK" forger hold &
  await has_started forger
  expect_equal n1 "$(as alice srun --jobid="$job" --node-exclusive hostname 2>&1)"
  expect_equal "$STEPLACE_SANDBOX/spool/n1/steplace-gate.n1" "$(find "$STEPLACE_SANDBOX" -name 'steplace-gate*')"
  touch forger.go
  wait $!
}

test_taken_name_blocks_nobody() {
  with_two_users
  job=$(start_job alice)
  as mallory mkdir -m 777 lure
  as mallory ln -s "$PWD/lure" $LEDGERS/alice
  as mallory mkdir -m 700 $LEDGERS/alice.1
  as alice srun --jobid="$job" -J first --node-exclusive true
  as mallory rm -r $LEDGERS/alice $LEDGERS/alice.1
  as alice srun --jobid="$job" -J second true
  expect_equal "first second" "$(as alice ./steplace status --all --json "$job" | jq -r '.steps[].name' | xargs)"
  expect_equal "" "$(ls -A lure)"
  expect_equal "alice 700" "$(stat -c '%U %a' $LEDGERS/*)"
}

test_planted_links_and_forged_orders_make_root_write_nothing() {
  with_two_users
  mkdir -m 755 closed closed/nodes
  echo precious >closed/file
  job=$(start_job mallory)
  as mallory srun --jobid="$job" --track-steps true
  folder=$LEDGERS/mallory/sandbox/$job
  for name in nodes/n1.jsonl nodes/n1.topology.json; do as mallory ln -sf "$PWD/closed/file" "$folder/$name"; done
  as mallory srun --jobid="$job" --node-exclusive true
  without_plugin as mallory env SLURM_STEPLACE_ORDERS="{\"job\":$job,\"step\":2,\"ledger_folder\":\"$PWD/closed\"}" \
    srun --jobid="$job" true
  as mallory ln -sf "$PWD/closed/new" "$folder/coordinator"
  for command in status report; do steplace $command "$job" &>/dev/null || true; done
  as mallory ln -s "$PWD/closed" $LEDGERS/root
  srun -n1 --node-exclusive true
  expect_equal "closed closed/file closed/nodes precious" "$(find closed | sort | xargs) $(<closed/file)"
}

test_garbage_in_our_variables_fails_only_its_own_step() {
  in_job -N1
  for value in '{' '{"job":"x"}' '{"job":1,"shape":{"cpus":0}}'; do
    if SLURM_STEPLACE_ORDERS=$value srun true 2>garbage.err; then fail "it ran with orders $value"; fi
    expect_match "error: steplace: " "$(cat garbage.err)"
  done
  many=$(seq -s, 15000)
  expect_equal n1 "$(SLURM_STEPLACE_PASS="1.3:x:$many:;;:.:" SLURM_STEPLACE_OUTER_STEPS=1.-1,,1.x srun hostname 2>&1)"
  expect_no_drained_node
}

test_hostile_name_stays_text_in_a_waiters_message() {
  in_job -N1
  # shellcheck disable=SC2016 # it must not be expanded
  srun -J $'%n{}$(touch pwned)\e[2J\n"ticket":2,' --node-exclusive "$TASK" x hold &
  await has_started x
  expect_error 'held by 1.0 \(%n\{}\$\(touch pwned\)\\x1b\[2J\\x0a"ticket":2,\)' srun --node-exclusive --immediate true
  touch x.go
  wait $!
  [[ ! -e pwned ]]
}

run_test "$@"
