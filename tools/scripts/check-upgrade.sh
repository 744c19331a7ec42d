#!/usr/bin/env bash
# check-upgrade.sh BIN CONFIG UPGRADES: upgrades a daemon so many times while the emulated radio sends, on loopback. It
# prints what the daemons and the radio say was lost, and fails if that is more than 20 slots an upgrade in a direction.
# The configuration has one cell, with users in both directions.
set -euo pipefail
bin=$1 config=$2 upgrades=$3 most=20
# shellcheck source=tools/scripts/lib.sh
source "$(dirname "$0")/lib.sh"
make_work_folder

is_active() {
    [[ $(control status --json) == *'"role": "active"'* ]]
}

has_sent() {
    [[ $(control status --json) == *slots_skipped* ]]
}

start_daemon <(cat "$config" && echo "standby: {locks: $work/locks}")
wait_until is_active
setpriv --pdeathsig KILL "$bin/bbpool" radio "$work/live.yaml" --blocks "$work/sent.jsonl" >"$work/radio.out" &
radio=$!
skipped=()
for ((i = 0; i < upgrades; i++)); do
    sleep 0.5
    successor=$(control upgrade --json) || { tail "$work/daemon.log" >&2 && exit 1; }
    daemon=$(json_number pid <<<"$successor")
    wait_until has_sent
    skipped+=("$(control status --json | json_number slots_skipped)")
done
sleep 0.5
kill $radio
wait $radio
kill "$daemon"
tail --pid="$daemon" -s 0.05 -f /dev/null
daemon=

undecoded=$(comm -23 <(good_blocks "$work/sent.jsonl" | sort) <(good_blocks "$work/blocks.jsonl" | sort) |
    awk '{ print $2, $4, $6 }' | uniq | wc -l)
read -r heard due < <(sed -n 's/.*: heard \([0-9]*\) of \([0-9]*\) downlink.*/\1 \2/p' "$work/radio.out")
cat "$work/radio.out"
echo "Slot numbers skipped in each upgrade: ${skipped[*]}"
echo "Lost in the whole run, for any reason: $((due - heard)) downlink slots, and $undecoded uplink slots"
[ $((due - heard)) -le $((most * upgrades)) ] && [ "$undecoded" -le $((most * upgrades)) ]
