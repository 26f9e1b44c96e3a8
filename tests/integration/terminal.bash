# shellcheck shell=bash
# A real terminal, for tests in a sandbox. It goes when the sandbox does.

terminal() {
  LC_ALL=C.UTF-8 tmux -S "$STEPLACE_SANDBOX/tmux" -f /dev/null "$@"
}

# open_terminal COLUMNS ROWS COMMAND...
open_terminal() {
  terminal new-session -d -x "$1" -y "$2" "${@:3}"
}

screen() {
  terminal capture-pane -p
}

shows() {
  [[ $(screen) =~ $1 ]]
}

await_screen() {
  comes_true shows "$1" || fail "the screen is: $(screen)"
}
