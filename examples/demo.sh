#!/usr/bin/env bash
# Starts a node in the background and loads a made-up book: demo.sh book|carriers|stop
set -euo pipefail
cd "$(dirname "$0")/.."
folder=.demo

# The node holds this lock while it runs, so a stale process ID is never signalled.
running() { [[ -e $folder/data/lock ]] && ! flock --nonblock "$folder/data/lock" true; }

stop() {
  if running; then
    kill "$(<"$folder/pid")"
    flock "$folder/data/lock" true
  fi
  rm -rf "$folder"
}

start_node() {
  nohup bin/dossier serve --data "$folder/data" --http "$1" >"$folder/log" 2>&1 </dev/null &
  echo $! >"$folder/pid"
  until DOSSIER_ADDR=$(sed -n 's/.*msg=serving url=\([^ ]*\).*/\1/p' "$folder/log") && [[ -n $DOSSIER_ADDR ]]; do
    kill -0 $! 2>/dev/null || return 1
    sleep 0.1
  done
  export DOSSIER_ADDR
  until bin/dossier status >/dev/null 2>&1; do
    kill -0 $! 2>/dev/null || return 1
    sleep 0.1
  done
}

start() {
  mkdir -p "$folder"
  unset "${!DOSSIER_@}" # they may point at a real cluster
  start_node 127.0.0.1:7450 || start_node 127.0.0.1:0 || { cat "$folder/log" >&2; exit 1; }
}

load_carriers() {
  bin/dossier apply examples/carriers/model | tail -n 1
  for sender in alder birch cedar; do
    bin/dossier load --sender $sender examples/carriers/files/$sender
  done
  cat <<TEXT

A node is running at $DOSSIER_ADDR, with a wide CSV file, a COBOL system's records and XML in one model:

  bin/dossier export policy
  bin/dossier sql "select carrier, count(*), sum(premium) from policy group by all order by all"

docs/carriers.md adds a fourth carrier. \`make demo-stop\` stops the node and removes its data.
TEXT
}

load_book() {
  go run ./examples/generate -policies "${POLICIES:-2000}" "$folder/book"
  bin/dossier apply examples/model | tail -n 1
  bin/dossier load "$folder/book"
  printf '%s\n' endorsement_id,policy_id,effective_on,wording '900000001,42,2026-07-01,Cover extended to Europe' >"$folder/endorsement.csv"

  local token="-H \"Authorization: Bearer \$(cat $folder/data/admin.token)\""
  cat <<TEXT

A node is running at $DOSSIER_ADDR. Open its console, with this link or a new one from \`bin/dossier console\`:

  $(bin/dossier console)

Or look up a policy:

  curl $token $DOSSIER_ADDR/v1/documents/policy/P-00000042

Send a change, then look again: it is under "endorsements".

  curl $token -T $folder/endorsement.csv "$DOSSIER_ADDR/v1/tables/endorsement/files/endorsement.csv?wait=true"

Ask questions:

  bin/dossier sql "select * from loss_ratio order by carrier, line"
  bin/dossier find policy surname=mac --fields policy_number,totals
  bin/dossier lineage policy.totals.paid_to_date

Also try \`bin/dossier get policy P-00000042\` and \`bin/dossier status\`. \`make demo-stop\` stops the node and removes its data.
\`make demo EXAMPLE=carriers\` shows three carriers whose files have different layouts.
TEXT
}

case ${1:-} in
  book) stop; start; load_book ;;
  carriers) stop; start; load_carriers ;;
  stop) stop ;;
  *) echo "usage: demo.sh book|carriers|stop" >&2; exit 2 ;;
esac
