# shellcheck shell=bash
# Completion of steplace for bash. The command itself knows what may come next.

_steplace() {
  local typed=${COMP_WORDS[COMP_CWORD]} words=() word kind
  # bash makes a word of each '='.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do [[ $word == = ]] || words+=("$word"); done
  [[ $typed != = ]] || typed=
  COMPREPLY=()
  {
    read -r kind
    while IFS=$'\t' read -r word _; do
      # A step's name is any text, and must not run when the line does.
      printf -v word %q "$word"
      [[ $word != "$typed"* ]] || COMPREPLY+=("$word")
    done
  } < <(steplace complete -- "${words[@]}" "$typed" 2>/dev/null)
  case $kind in
    files) compopt -o default ;;
    programs) compopt -o filenames && mapfile -t COMPREPLY < <(compgen -c -- "$typed") ;;
    *) [[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace ;;
  esac
}

complete -F _steplace steplace
