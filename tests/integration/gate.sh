#!/bin/bash
# The gate on each node: no breach, whatever became of the ledger.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

test_probe_is_no_step() {
  in_job -N2 -- --node-exclusive
  SLURM_STEPLACE_PROBE=1 hold steplace-probe --overlap -N2
  [[ ! -e $(ledger_folder) ]] || fail "the probe started a ledger"
  hold x -N2
  expect_equal x "$(steps true .name)"
  expect_equal "n1 n2" "$(SLURM_STEPLACE_PROBE=1 map_of --overlap -N2)"
  finish x steplace-probe
}

run_test "$@"
