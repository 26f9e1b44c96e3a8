#!/bin/bash
# steplace doctor.
# shellcheck disable=SC2016 # The scripts expand their own variables.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

# expect_failure CHECK PATTERN [DOCTOR FLAGS]: it is the first check that fails, and "FINDING: CURE" matches.
expect_failure() {
  local status=0
  steplace doctor --json "${@:3}" >doctor.json || status=$?
  expect_match "^$1: .*$2" "$(jq -r 'first(.checks[] | select(.ok | not)) | "\(.check): \(.finding): \(.cure)"' doctor.json)"
  expect_equal 1 "$status"
}

set_line() {
  printf '%s\n' "$@" >"$STEPLACE_SANDBOX/plugstack.conf"
}

test_sound_installation() {
  in_sandbox -N3
  steplace doctor >doctor.out
  expect_equal "ok" "$(cut -d' ' -f1 doctor.out | uniq)"
  expect_match "version.*plugstack.*plugin.*srun.*state folder.*loaded on n\[1-2\].*files are seen on n2$" "$(cat doctor.out)"
  expect_equal "" "$(find "$STEPLACE_SANDBOX/ledgers" -type f)"
}

test_in_a_job_whose_nodes_are_held() {
  in_job -N3 -- --ntasks=6
  hold holder --node-exclusive
  expect_match "loaded on n\[1-3\].*files are seen on n\[2-3\]$" "$(steplace doctor)"
  finish holder
}

test_faults_of_the_line() {
  in_sandbox -N1
  line=$(cut -d' ' -f2- "$STEPLACE_SANDBOX/plugstack.conf")
  set_line ""
  expect_failure plugstack "has no line for steplace.so: add the line 'optional /.*steplace.so'.*steplace enable"
  set_line "required $line"
  expect_failure plugstack "as 'required'.*make it 'optional'" --local
  set_line "" "Optional $line"
  expect_failure plugstack "plugstack.conf:2 starts with 'Optional'" --local
  set_line "optional $line qeue=fifo"
  expect_failure plugstack "'qeue=fifo' is not a key"
  echo "optional $line" >more.conf
  set_line "optional $line" "include $PWD/*.conf"
  expect_failure plugstack "plugstack.conf:1 and .*more.conf:1 both load" --local
  set_line "optional /missing/steplace.so ${line#* }"
  expect_failure plugin "cannot read /missing/steplace.so" --local
  expect_equal false "$(jq '.checks[] | select(.check == "srun").ok' doctor.json)"
  set_line "optional $line state_dir=/proc/steplace"
  expect_failure "state folder" "/proc/steplace.*set state_dir"
}

test_plugin_of_an_older_slurm() {
  in_sandbox -N1
  cp "$STEPLACE_SANDBOX/steplace.so" .
  # 21.08.0, as the plugin would have it.
  offset=0x$(nm -D steplace.so | awk '$3 == "plugin_version" {print $1}')
  printf '\0\010\025' | dd of=steplace.so bs=1 seek=$((offset)) conv=notrunc status=none
  set_line "optional $PWD/steplace.so state_dir=$STEPLACE_SANDBOX/ledgers"
  expect_equal n1 "$(srun hostname 2>/dev/null)"
  version=$(sinfo --version | cut -d' ' -f2)
  both="is for Slurm 21.08, but this is Slurm $version"
  expect_failure plugin "$both: build steplace against Slurm $version" --local
  sed -i s/^optional/required/ "$STEPLACE_SANDBOX/plugstack.conf"
  expect_match "$both" "$(steplace doctor || true)"
}

# Each node has a /dev/shm of its own.
test_node_without_the_plugin() {
  in_sandbox -N2
  cp "$STEPLACE_SANDBOX/steplace.so" /dev/shm
  set_line "optional /dev/shm/steplace.so state_dir=$STEPLACE_SANDBOX/ledgers"
  expect_failure plugin "/dev/shm/steplace-coordinator is missing" --local
  cp "$(dirname "$(realpath "$STEPLACE_SANDBOX/steplace.so")")"/steplace-{follow,coordinator} /dev/shm
  expect_failure "node plugin" "not loaded on n2: "
  expect_failure nodes "failed: .*partition" -- --partition=none
}

test_folder_that_is_not_shared() {
  in_sandbox -N2 --plugin-arg state_dir=/dev/shm/state
  expect_failure sharing "cannot be opened for writing on n2: set state_dir"
}

run_test "$@"
