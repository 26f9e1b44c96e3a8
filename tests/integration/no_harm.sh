#!/bin/bash
# A job that uses none of our options is as it would be without the plugin.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

# Runs in a sandbox with the plugin, and in one without.
test_same_output_status_and_requests() {
  if [[ -z ${STEPLACE_SANDBOX:-} ]]; then
    with=$(steplace sandbox -N3 -- "$TEST_FILE" "$TEST_NAME" 2>&1 </dev/null)
    without=$(steplace sandbox -N3 --no-plugin -- "$TEST_FILE" "$TEST_NAME" 2>&1 </dev/null)
    expect_match "status 3.*requests: [1-9]" "$without"
    diff <(echo "$without") <(echo "$with")
    return
  fi
  in_job
  for flags in -n1 -n5 "-n4 -m cyclic" "-N2 -c2 -n2" "-n2 -m arbitrary -w n3,n1" "-N1 -x n1"; do
    read -ra words <<<"$flags"
    # Slurm prefers idle nodes, and may not have heard yet that the last step has ended.
    await no_steps_in_slurm
    map_of "${words[@]}"
  done
  await no_steps_in_slurm
  sdiag --reset >/dev/null
  srun --overlap -N1 -n1 env | cut -d= -f1 | sort
  srun --overlap -N1 -n1 ls /proc/self/fd
  srun --overlap -N1 -n1 bash -c 'exit 3' 2>/dev/null || echo "status $?"
  srun --overlap -n99 true || echo "status $?"
  await all_steps_are_counted
  echo "requests: $(requests)"
  ls -A "$STEPLACE_SANDBOX/ledgers" /dev/shm
  coordinators
}

all_steps_are_counted() {
  # The controller hears nothing of managed steps.
  has_step_manager || (($(requests REQUEST_STEP_COMPLETE) >= 3))
}

test_missing_state_folder_is_not_made() {
  in_job -N1 --plugin-arg state_dir=/run/steplace/work/state/%u
  expect_equal n1 "$(srun hostname 2>&1)"
  [[ ! -e state ]]
}

test_track_all_without_a_state_folder() {
  in_job -N1 --plugin-arg track=all --plugin-arg state_dir=/proc/steplace
  expect_equal n1 "$(srun hostname 2>&1)"
}

test_other_jobs_ledger_is_no_concern() {
  in_sandbox -N2
  hold holder --node-exclusive -N1 -n1 -c1
  expect_equal n1 "$(srun -N1 -n1 -w n1 hostname 2>&1)"
  expect_equal 1 "$(cd "$STEPLACE_SANDBOX/ledgers/$(id -un)/sandbox" && echo [0-9]*)"
  finish holder
}

test_plugin_is_lean() {
  plugin=$(steplace sandbox -N1 -- realpath /run/steplace/steplace.so)
  expect_equal "" "$(nm -D --defined-only "$plugin" | or_none grep -vE ' (slurm_spank_|plugin_|spank_plugin_version)')"
  expect_equal "" "$(nm -D --undefined-only "$plugin" | or_none grep -vE '@| w | (slurm|spank)_')"
  expect_equal "" "$(readelf -d "$plugin" | grep NEEDED | or_none grep -vE 'lib(c|m|dl|pthread)\.so|ld-linux')"
}

test_later_component_of_a_tracked_heterogeneous_job() {
  in_sandbox -N2
  expect_equal "n1 n2 n2" "$(salloc --quiet -N1 : -N1 bash -ec \
    'srun --node-exclusive hostname; srun --het-group=1 hostname; srun --het-group=1 --track-steps hostname' 2>&1 | xargs)"
}

run_test "$@"
