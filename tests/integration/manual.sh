#!/bin/bash
# The man pages and completion.
# shellcheck disable=SC2016 # The text is for other shells.
# shellcheck source=tests/integration/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/integration/terminal.bash
source "$TESTS/integration/terminal.bash"

COMPLETION=$TESTS/../etc/completion

page() {
  steplace man-page "$1" | mandoc -T ascii -O width=400 | sed 's/.\x08//g'
}

long_options() {
  grep -oE '^ {2,10}([A-Z]+, )?(-[a-zA-Z], *)?--[a-z0-9-]+' | grep -oE -- '--[a-z0-9-]+' | grep -vx -- --help | xargs
}

test_man_pages_have_what_help_has() {
  in_sandbox -N1
  for name in steplace.1 steplace-plugstack.5 steplace-options.7; do
    steplace man-page $name >source
    # A missing date gives it a status of 2.
    mandoc -T lint -W warning source >warnings || (($? == 2))
    expect_equal "" "$(or_none grep -v 'missing date' warnings)"
  done
  commands=$(steplace --help | sed -nE '/^See:/,/^Examples:/s/^  ([a-z]+) .*/\1/p')
  expect_match status "$commands"
  expect_equal "$commands" "$(page steplace.1 | sed -nE 's/^   steplace ([a-z]+)$/\1/p')"
  expect_equal "$(for name in $commands; do steplace "$name" --help; done | long_options)" "$(page steplace.1 | long_options)"
  expect_equal "$(srun --help | sed -n '/provided by plugins/,/options:/p' | long_options)" \
    "$(page steplace-options.7 | long_options)"
}

test_keys_are_those_of_the_plugin() {
  in_sandbox -N1 --plugin-arg "$(page steplace-plugstack.5 | grep -E '^ +[a-z_]+=' | xargs) wrong=1"
  keys=$(page steplace-plugstack.5 | sed -nE 's/^ +([a-z_]+)=.*/\1/p' | xargs)
  # The first fault is the one that is named, so each default has passed.
  expect_error "'wrong=1' is not a key \(${keys// /, }\)" steplace status
  expect_equal "$(page steplace-plugstack.5 | grep -E '^ +[a-z_]+=' | xargs)" \
    "$(sed -nE 's/^\| `([a-z_]+)` \| `([^`]+)`.*/\1=\2/p' "$TESTS/../docs/administration.md" | xargs)"
}

# expect_completion TYPED PATTERN: what the line is after a tab.
expect_completion() {
  terminal send-keys C-u C-l "$1" Tab '!'
  await_screen "> $2!"
}

check_completion() {
  hold 'si m$(touch ran)' --track-steps -N1 -n1
  await_screen '>'
  expect_completion "steplace hist" "steplace history "
  expect_completion "steplace status --noh" "steplace status --noheader "
  expect_completion "steplace status -j " "steplace status -j 1 "
  expect_completion "steplace history --html=tasks.l" "steplace history --html=tasks.log "
  expect_completion "steplace enable --plugin-arg keep" "steplace enable --plugin-arg keep_days\\\\?="
  expect_completion "steplace history 1.s" "steplace history 1.si.*ran.*"
  expect_completion "steplace why s" "steplace why si.*ran.*"
  terminal send-keys BSpace Enter
  await_screen 'Step 1.0 \(si m\$\(touch ran\)\) is running'
  [[ ! -e ran ]]
  finish 'si m$(touch ran)'
}

test_completion_in_bash() {
  in_job -N1
  printf 'PS1="> " HISTFILE=\nsource %q\n' "$COMPLETION/steplace.bash" >bashrc
  open_terminal 100 20 bash --rcfile bashrc
  check_completion
}

test_completion_in_zsh() {
  in_job -N1
  printf 'PS1="> "\nbindkey -e\nfpath+=(%q)\nautoload compinit\ncompinit -u -D\n' "$COMPLETION" >.zshrc
  open_terminal 100 20 env ZDOTDIR="$PWD" zsh --no-globalrcs
  check_completion
}

run_test "$@"
