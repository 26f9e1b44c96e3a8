#!/bin/bash
# The docs against the product.
# shellcheck disable=SC2016 # The programs expand their own variables.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"

DOCS=$TESTS/../docs

README=$TESTS/../README.md
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# blocks LANGUAGE FILE: puts each of its code blocks into a file of its own: block10, block11, …
blocks() {
  awk -v start="\`\`\`$1" '$0 == start {file = "block" 10 + count++; next} /^```/ {file = ""} file {print >file}' "$2"
}

write_programs() {
  printf '#!/bin/bash\necho "ran ${0##*/} ${MASTER_ADDR:-}"\n' | tee sim app fetch >job.sh
  chmod +x sim app fetch job.sh
}

test_every_recipe_runs() {
  in_sandbox -N4
  write_programs
  # The hub has to be there for its joiners.
  printf '#!/bin/bash\nuntil (($(steplace status --all | grep -c "app .*ended") == 2)); do sleep 0.05; done\n' >hub
  chmod +x hub
  blocks sh "$DOCS/recipes.md"
  for recipe in block*; do
    output=$({ sed -n '/^#SBATCH/p' "$recipe" && echo "bash -e $recipe; echo status \$?"; } | HOME=$PWD batch -N4 --exclusive)
    expect_match 'ran .*status 0$' "$output"
    if grep -q srun "$recipe"; then
      expect_equal 0 "$(steplace history --json | jq '[.steps[].exit_status] | unique | .[]')"
    fi
    if grep -q MASTER_ADDR "$recipe"; then expect_match "ran app n3" "$output"; fi
    if grep -q Makefile "$recipe"; then
      expect_equal '[[true,"make"]]' "$(steplace history --json | jq -c '[.steps[] | [.exclusive, .lane]] | unique')"
    fi
  done
}

# Without what depends on which srun comes first, or on the time.
shape() {
  sed -E 's/[0-9]+(\.[0-9]+)?/N/g; s/\b[abc]\b/NAME/g; s/ +/ /g' | sort
}

has_shape_of() {
  [[ $(eval "$(sed -n '2s/^\$ //p' "$1")" | shape) == "$(tail -n +3 "$1" | shape)" ]]
}

test_readme_shows_true_output() {
  in_job -N2
  printf '#!/bin/bash\nexec "%s" sim hold\n' "$TASK" >sim
  chmod +x sim
  blocks console "$README"
  for example in block10 block11; do
    eval "$(sed -n '1s/^\$ //p' $example)"
    await has_shape_of $example
    sruns=$(jobs -p)
    touch sim.go
    for pid in $sruns; do wait "$pid"; done
    rm sim.go
  done
}

# tests/install/from-clone runs the README's lines for installing, and sandbox.sh its demo.
test_readme_commands_run() {
  in_job -N4 --cpus 8 --gpus 1 -- --gres=gpu:1
  write_programs
  srun -J stage --track-steps -N2 -n2 true
  sed -n '/^| You want/,/^$/p' "$README" | grep -oE '`[a-z]+ [^`]*`' | tr -d '`' >commands
  (($(wc -l <commands) > 10))
  while read -ru 3 command; do
    [[ $command != *step:hub* ]] || hold hub -N1 -n1
    case $command in
      *top) TERM=xterm script --quiet --return --command "$command" /dev/null <<<q >command.err ;;
      *) bash -c "${command% &}" >command.err 2>&1 </dev/null || fail "$command" ;;
    esac
    [[ $command != *step:hub* ]] || finish hub
  done 3<commands
  expect_equal 0 "$(steplace history --json | jq '[.steps[].exit_status] | unique | .[]')"
  [[ -s steps.html ]]
}

test_readme_sandbox_command() {
  command=$(grep -oE 'steplace sandbox --cpus [^`]*' "$README")
  expect_equal 4 "$($command --quiet srun hostname </dev/null | wc -l)"
}

test_links_lead_somewhere() {
  cd "$TESTS/.."
  for page in README.md docs/*.md; do
    while IFS='#' read -r path heading; do
      target=$(dirname "$page")/${path:-$(basename "$page")}
      [[ -e $target ]] || fail "$page links to $path, which is missing"
      [[ -z $heading ]] || sed -nE '/^#+ /{s/^#+ //; s/[^A-Za-z0-9_ -]//g; s/ /-/g; p}' "$target" | grep -ixe "$heading" >/dev/null ||
        fail "$page links to $path#$heading, which is no heading"
    done < <(or_none grep -oE '\]\([^):]+\)' "$page" | tr -d '])(')
  done
  for page in docs/*.md; do grep -qF "($page)" README.md || fail "the README does not name $page"; done
}

test_every_option_is_documented() {
  in_sandbox -N1
  expect_equal "$(sed -nE 's/^\| `(--[a-z0-9-]+).*/\1/p' "$DOCS/options.md" | head -n 11 | xargs)" \
    "$(srun --help | sed -n '/provided by plugins/,/options:/p' | grep -oE '^ {6}--[a-z0-9-]+' | xargs)"
}

run_test "$@"
