#!/usr/bin/env bash
# check-mac.sh BIN CONFIG DEVICES SLOTS: runs the test MAC, the daemon and a radio, and kills the MAC once on the way.
# It fails on a wrong byte, a PUSCH without its one CRC, UCI without its one report, a lost block, a control channel that
# is mostly missed or often wrong, or a daemon that grows.
set -euo pipefail
bin=$(realpath "$1") config=$(realpath "$2") devices=$3 slots=$4
# shellcheck source=tools/scripts/lib.sh
source "$(dirname "$0")/lib.sh"
make_work_folder
cd "$work"

resident_kb() {
    awk '/^VmRSS/ { print $2 }' "/proc/$daemon/status"
}

drive() {
    "$bin/bbpool" mac cell.yaml --users 16 --transmissions 16 --slots "$1" --seed "$2" | tee -a results
}

crcs() {
    json_number crcs <<<"$(control stats --json)"
}

has_crcs() {
    [ "$(crcs)" -gt "$1" ]
}

sed "s/127.0.0.1/$(own_address)/" "$config" >cell.yaml
start_daemon cell.yaml --devices "$devices"
setpriv --pdeathsig KILL "$bin/bbpool" radio cell.yaml --snr 12 &
radio=$!
drive $((slots / 2)) 1
before=$(resident_kb)

setpriv --pdeathsig KILL "$bin/bbpool" mac cell.yaml --users 16 --seed 2 &
mac=$!
wait_until has_crcs $(($(crcs) + 100))
kill -KILL $mac
wait $mac 2>/dev/null || echo "killed a MAC in mid-run"

drive $((slots - slots / 2)) 3
after=$(resident_kb)
kill $radio
wait $radio
control stats
echo "the daemon held $before KB half way, and $after KB at the end"
awk '/ sent, / { sub(/.*: /, ""); lines++; bad += $3 <= $1 / 2 || $5 > 1 + $1 / 100 } END { exit bad || lines != 12 }' results
[ "$(grep -c 'link: .* 0 lost' results)" = 4 ] && [ "$after" -le $((before + 1024)) ]
