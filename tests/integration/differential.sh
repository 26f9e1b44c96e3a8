#!/bin/bash
# Made-up srun lines with the plugin, against plain Slurm. docs/testing.md says what is compared.
# DIFFERENTIAL_LINES and DIFFERENTIAL_SEED choose the run.
# These tests are slow.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

compare_in() {
  python3 -B "$TESTS/differential/compare.py" "$1" --lines "${DIFFERENTIAL_LINES:-25}" --seed "${DIFFERENTIAL_SEED:-1}"
}

test_bound_tasks() { compare_in bound; }
test_gpus_and_memory() { compare_in gpus; }
test_threads_and_inherited_counts() { compare_in threads; }
test_uneven_nodes() { compare_in uneven; }
test_parts_of_nodes() { compare_in partial; }
test_site_that_packs() { compare_in packing; }

run_test "$@"
