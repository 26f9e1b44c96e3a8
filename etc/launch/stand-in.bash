# shellcheck shell=bash
# shellcheck disable=SC2034 # The stand-ins use these variables.
# What the stand-ins for mpirun and prun share: finding a launcher's own placement flags, and running it.

# The flags of Open MPI, prun and Hydra that take one value. Only they tell where the program's own arguments start.
with_value=" H N add-host add-hostfile am amca app app-prefix arch bind-to binding bindto bootstrap bootstrap-exec c
  cartofile cf configfile cpu-list cpu-set cpus-per-proc cpus-per-rank debugger default-hostfile demux display dvm
  dvm-uri envlist errfile errfile-pattern f file forward-signals g genvlist gpu-subdevs-per-proc gpu-support
  gpus-per-proc hnp host hostfile hostlist hosts iface initial-errhandler launch-agent launcher launcher-exec localhost
  machine machinefile machinelist machines map-by mapby max-restarts max-vm-size membind memory-alloc-kinds n nameserver
  namespace np npernode npersocket num-connect-retries ompi-server order-nodes outfile outfile-pattern output
  output-directory output-filename output-from path personality pid ppn ppr prefix preload-files prepend-pattern profile
  pset rank-by rankby rankfile rankmap report-events report-pid report-uri rf rmk rtos runtime-options set-env
  spawn-timeout stdin stream-buffering timeout tmpdir topolib tune unset-env usize wait-to-connect wd wdir with-ft x
  xml-file xterm "

# read_command_line WORDS...: calls the stand-in's `see_flag NAME` for each flag and MCA parameter, which may change its
# `value`. Sets `words` to the outcome, and `names_hosts` and `picks_mapper` if the flags do that.
read_command_line() {
  words=("$@") names_hosts='' picks_mapper=''
  local at name before value ranks=0 modifiers_at=''
  for ((at = 0; at < $#; ++at)); do
    if [[ ${words[at]} != -* ]]; then
      # A program and its arguments, up to the colon before the next program's flags.
      while ((at < $#)) && [[ ${words[at]} != : ]]; do ((++at)); done
      continue
    fi
    name=${words[at]#-} before=''
    name=${name#-}
    if [[ $name == *=* ]]; then
      before=${words[at]%%=*}= name=${name%%=*}
    elif [[ $name == *mca ]]; then
      name=${words[at + 1]}
      ((at += 2))
    elif [[ $name =~ ^(g|prepend-|append-)?env$ ]]; then
      if [[ ${words[at + 1]} == *=* ]]; then ((at += 1)); else ((at += 2)); fi
    elif [[ $with_value == *[[:space:]]"$name"[[:space:]]* ]]; then
      ((at += 1))
    fi
    ((at < $#)) || break
    value=${words[at]#"$before"}
    note_placement "$name"
    see_flag "$name"
    words[at]=$before$value
  done
  # `--map-by :OVERSUBSCRIBE` names no mapper, but would displace ours.
  [[ $modifiers_at && -z $names_hosts$picks_mapper ]] || return 0
  words[modifiers_at]=${words[modifiers_at]/:/seq:} picks_mapper=yes
}

note_placement() {
  case $1 in
    N | npernode | pernode | npersocket | ppr | bycore | bynode | byslot | nolocal | rank-by | rankby | cpu-list | \
      cpu-set | rmaps_ppr_*) picks_mapper=yes ;;
    H | host)
      names_hosts=yes
      value=$(with_node_names "$value") || exit
      ;;
    rf | rankfile | hostfile | machinefile | default-hostfile | orte_rankfile | rmaps_rank_file_path)
      names_hosts=yes
      name_nodes_in_file "$value"
      ;;
    map-by | mapby)
      if [[ $value == :* ]]; then modifiers_at=$at; else picks_mapper=yes; fi
      [[ $value =~ :[fF][iI][lL][eE]=([^:]+) ]] || return
      names_hosts=yes
      name_nodes_in_file "${BASH_REMATCH[1]}"
      ;;
    app) ! grep -qsE '(^|\s)--?(H|host|hostfile|machinefile)\s' "$value" || names_hosts=yes ;;
    # The map has no place for more ranks than the step's, but --oversubscribe may allow them.
    c | n | np) [[ ! $value =~ ^[0-9]+$ ]] || (((ranks += 10#$value) <= SLURM_NTASKS)) || picks_mapper=yes ;;
  esac
}

# In the order of their first ranks.
step_nodes() {
  scontrol show hostnames "$STEPLACE_NODES"
}

# To Open MPI, +n0 would be mpirun's own host if that is in the step, and to prun the DVM's first node.
with_node_names() {
  [[ $1 == *+* ]] || { printf '%s' "$1" && return; }
  awk 'NR == FNR { nodes[count++] = $0; next }
    { sub(/#.*/, "")
      while (match($0, /\+[nN][0-9]+/)) {
        place = substr($0, RSTART + 2, RLENGTH - 2) + 0
        if (place >= count) {
          print "steplace: +n" place " is past the nodes of the step, " ENVIRON["STEPLACE_NODES"] \
            "; +n0 is the first" >"/dev/stderr"
          exit 2
        }
        $0 = substr($0, 1, RSTART - 1) nodes[place] substr($0, RSTART + RLENGTH)
      }
      print }' <(step_nodes) - <<<"$1"
}

# Where `value` has this file's path, it gets that of a copy with names for +n0 and the like.
name_nodes_in_file() {
  local text
  [[ -f $1 ]] && grep -qs '^[^#]*+[nN][0-9]' "$1" || return 0
  text=$(with_node_names "$(<"$1")") || exit
  keep_file "$text"
  if [[ $value == "$1" ]]; then value=$kept; else value=${value/"=$1"/=$kept}; fi
}

# Sets `kept` to a path that has this text for as long as the launcher runs.
keep_file() {
  local file descriptor
  file=$(mktemp) && printf '%s\n' "$1" >"$file" && exec {descriptor}<"$file" && rm "$file" || exit 2
  kept=/proc/$$/fd/$descriptor
}

# Sets `program`. The stand-in's folder leaves PATH for good, as Hydra looks there for the folder of its proxy.
find_real_program() {
  local folders=$PATH:
  program=${STEPLACE_LAUNCHER:-${0##*/}}
  unset STEPLACE_LAUNCHER
  folders=${folders//"${0%/*}:"/}
  PATH=${folders%:}
  type -P "$program" >/dev/null && return
  echo "steplace: cannot run $program: there is no such program; check its name and PATH" >&2
  exit 127
}
