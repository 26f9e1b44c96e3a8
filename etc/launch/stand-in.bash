# shellcheck shell=bash
# How a stand-in hands over to the real program.

# run_real_program WORDS...: the stand-in's folder leaves PATH for good, as Hydra looks there for the folder of its proxy.
run_real_program() {
  local program=${STEPLACE_LAUNCHER:-${0##*/}} folders=$PATH:
  unset STEPLACE_LAUNCHER
  folders=${folders//"${0%/*}:"/}
  PATH=${folders%:}
  type -P "$program" >/dev/null && exec "$program" "$@"
  echo "steplace: cannot run $program: there is no such program; check its name and PATH" >&2
  exit 127
}
