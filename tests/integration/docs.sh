#!/bin/bash
# The docs against the product.
# shellcheck disable=SC2016 # The programs expand their own variables.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

DOCS=$TESTS/../docs

test_every_recipe_runs() {
  in_sandbox -N4
  printf '#!/bin/bash\necho "ran ${0##*/} ${MASTER_ADDR:-}"\n' | tee sim app >fetch
  # The hub has to be there for its joiners.
  printf '#!/bin/bash\nuntil (($(steplace status --all | grep -c "app .*ended") == 2)); do sleep 0.05; done\n' >hub
  chmod +x sim app fetch hub
  awk '/^```sh/ {file = "recipe" ++count; next} /^```/ {file = ""} file {print >file}' "$DOCS/recipes.md"
  for recipe in recipe*; do
    salloc --quiet -N4 --exclusive bash -e "$recipe" >>output 2>>recipes.err
    expect_equal 0 "$(steplace status --all --json | jq '[.steps[].exit_status] | unique | .[]')"
  done
  expect_match "ran app n1" "$(cat output)"
}

test_every_option_is_documented() {
  in_sandbox -N1
  expect_equal "$(sed -nE 's/^\| `(--[a-z0-9-]+).*/\1/p' "$DOCS/options.md" | head -n 11 | xargs)" \
    "$(srun --help | sed -n '/provided by plugins/,/options:/p' | grep -oE '^ {6}--[a-z0-9-]+' | xargs)"
}

run_test "$@"
