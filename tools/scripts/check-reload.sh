#!/usr/bin/env bash
# check-reload.sh BIN DEVICES TIME_SCALE SLOTS PRBS ANTENNAS: while one cell carries so many slots, reloads add and
# remove a second one of that size, again and again. The first must lose no block.
set -euo pipefail
bin=$1 devices=$2 time_scale=$3 slots=$4 prbs=$5 antennas=$6
# shellcheck source=tools/scripts/lib.sh
source "$(dirname "$0")/lib.sh"
make_work_folder
address=$(own_address)

cat >"$work/cell.yaml" <<CONFIG
pool: {devices: '$devices', hang_ms: 0}
cells:
  - {name: steady, pci: 1, scs_khz: 30, prbs: 24, antennas: 4, tdd_pattern: DDDSU, deadline_us: 1000000,
     fronthaul: {listen: '$address:5000', mtu: 9000, wait_us: 100000, time_scale: $time_scale},
     uplink: {users: [{rnti: 1, mcs: 16}, {rnti: 2, mcs: 16, dmrs: {ports: [2]}}]}}
CONFIG
start_daemon "$work/cell.yaml"
cp "$work/live.yaml" "$work/alone.yaml"
sed "/^cells:/a\\  - {name: guest, pci: 2, scs_khz: 30, prbs: $prbs, antennas: $antennas, tdd_pattern: DDDSU,\\
     fronthaul: {listen: '$address:5001'}, uplink: {users: [{rnti: 1, mcs: 16}]}}" "$work/alone.yaml" >"$work/both.yaml"

"$bin/bbpool" radio "$work/alone.yaml" --slots "$slots" --snr 30 --blocks "$work/sent.jsonl" &
radio=$! reloads=0
wait_until has_lines "$work/blocks.jsonl" 1
while kill -0 $radio 2>/dev/null; do
    for config in both alone; do
        cp "$work/$config.yaml" "$work/live.yaml"
        if ! said=$(control reload 2>&1); then
            echo "$said"
            kill $radio
            exit 1
        fi
        reloads=$((reloads + 1))
    done
done
wait $radio
sent=$(wc -l <"$work/sent.jsonl")
wait_until has_lines "$work/blocks.jsonl" "$sent" || true
stop_daemon

right=$(comm -12 <(good_blocks "$work/sent.jsonl" | sort) <(good_blocks "$work/blocks.jsonl" | sort) | wc -l)
longest=$(grep -o '"latency_us": [0-9]*' "$work/blocks.jsonl" | cut -d ' ' -f 2 | sort -n | tail -n 1)
echo "$right of $sent blocks right through $reloads reloads; the longest latency was $longest us"
[ "$right" = "$sent" ] || grep -m 20 'warning: cell steady' "$work/daemon.log"
[ "$right" = "$sent" ] && [ $reloads -gt 0 ]
