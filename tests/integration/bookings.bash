# shellcheck shell=bash
# Judges the queue of a chaos run. The gate keeps steps apart even if the queue books a node twice, so the tasks' clocks
# do not show that. These functions go by the journals, by each step's messages in errors/NAME, and by:
#   steps.log   NAME HARM STATUS calm|troubled FROM UNTIL
#   faults.log  KIND FROM UNTIL
#   beats.log   NAME ROLE.STEP_ID/RANK NODE TIME
# shellcheck source=tests/integration/mishaps.bash
source "$(dirname "${BASH_SOURCE[0]}")/mishaps.bash"

# The sound lines of the job's journals, those that were lost too.
journals() {
  # File by file, as a journal may have been lost with its last line torn.
  find $LEDGERS/ -name journal.jsonl -exec grep -ah '^{.*}$' {} + | jq -cR 'fromjson?'
}

# replay FILTER: applies FILTER to each event, with $steps as the live steps of its journal after that event.
replay() {
  journals | jq -nr 'foreach inputs as $line ({};
    ($line.ticket | tostring) as $ticket |
    if $line.steplace_ledger then {} elif $line.event == "ended" then del(.[$ticket]) else .[$ticket] += $line end;
    . as $steps | select($line.event) | $steps[$line.ticket | tostring] // empty | '"$1)"
}

# Each grant of a node that another step had in the same journal, if one is exclusive and not the other's ancestor.
# shellcheck disable=SC2016 # jq's variables
double_bookings() {
  replay 'def nodes: [.progress.map[]?[0]];
    def descends_from($other): any(.request.ancestors[]?; . == $other.ticket);
    select(.event == "granted") | . as $new | $steps[] | . as $old |
    select(.ticket != $new.ticket and (.request.exclusive or $new.request.exclusive)) |
    select(descends_from($new) or ($new | descends_from($old)) | not) |
    select(nodes - ($new | nodes) != nodes) |
    "\($new.request.name) was granted a node of \(.request.name)"'
}

# For each step that went through the queue:  STEP_ID GRANTED STARTED, and then the ids of the steps that the ledger
# knew at its grant only from the controller's list. That does not say who is exclusive.
# shellcheck disable=SC2016 # jq's variables
passages() {
  replay 'if .event == "granted" then
      {ticket, taken_over: [$steps[] | select(.request.owner.signed_in | not).progress.id // empty]}
    else select(.event == "started" and .request.owner.signed_in and .progress.granted) end' |
    jq -nr 'foreach inputs as $line ({}; if $line.event then . else .[$line.ticket | tostring] = $line.taken_over end;
      select($line.event) | [$line.progress | .id, .granted, .started] + .[$line.ticket | tostring] | join(" "))'
}

# Each step that the gate cancelled although the queue could know of both steps. It could not if one of them
#  - ran without the plugin,
#  - was on its way from its grant to its start while the ledger was lost, or
#  - was an exclusive step of a lost ledger, which its srun had yet to enter in the new one.
unexplained_cancellations() {
  passages >passages.log
  or_none grep -rEo 'step [0-9.]+ is cancelled: n[0-9]+ is (held|in use) by step [0-9.]+' errors >cancellations.log
  awk '
    function id_in(word) { sub(/^[^.]*\./, "", word); sub(/\/.*/, "", word); return word }
    function was_unknown(id,    from, until, fault) {
      if (!(id in name)) return 0
      if (harm[name[id]] == "no_plugin") return 1
      # One that no journal has may have been on its way since its srun began.
      from = id in granted ? granted[id] : began[name[id]]
      until = id in granted ? started[id] : id in first_beat ? first_beat[id] : ended[name[id]]
      for (fault in fault_from) if (from <= fault_until[fault] && until >= fault_from[fault]) return 1
      return 0
    }
    FILENAME == "steps.log" { harm[$1] = $2; began[$1] = $5; ended[$1] = $6 }
    FILENAME == "faults.log" && $1 ~ /^(lost_ledger|garbage)$/ { fault_from[FNR] = $2; fault_until[FNR] = $3 }
    FILENAME == "beats.log" && !(id_in($2) in name) { name[id_in($2)] = $1; first_beat[id_in($2)] = $4 }
    FILENAME == "passages.log" { granted[$1] = $2; started[$1] = $3; for (at = 4; at <= NF; ++at) taken_over[$1, $at] }
    FILENAME == "cancellations.log" {
      victim = id_in($2); rival = id_in($NF)
      split($1, path, /[\/:]/); name[victim] = path[2]
      if (!was_unknown(victim) && !was_unknown(rival) && !(/ is held / && (victim, rival) in taken_over)) print
    }' steps.log faults.log beats.log passages.log cancellations.log
}
