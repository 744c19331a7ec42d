#!/usr/bin/env bash
# check-bench.sh BBPOOL: times `bbpool decode` on long recordings from outside, in turns with `bbpool bench` on the same
# work. Prints a table of the median round, and takes 2 GB in TMPDIR.
set -euo pipefail
bbpool=$1 rounds=5
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# row CASE SLOTS SNR PRBS ANTENNAS USERS
row() {
    local name=$1 slots=$2 start bench_us
    echo "cells: [{name: a, pci: 1, scs_khz: 30, prbs: $4, antennas: $5, uplink: {users: [$6]}}]" >"$folder/cell.yaml"
    "$bbpool" radio "$folder/cell.yaml" --record "$folder/rx.sigmf-meta" --slots "$slots" --snr "$3" >/dev/null 2>&1
    sync "$folder/rx.sigmf-data"
    for ((round = 0; round < rounds; round++)); do
        bench_us=$("$bbpool" bench "$name" --json --no-portable --seconds 1 | sed -E 's/.*, "us": ([0-9.]+),.*/\1/')
        start=$(date +%s%N)
        "$bbpool" decode "$folder/cell.yaml" "$folder/rx.sigmf-meta" --devices cpu:1 >/dev/null
        awk -v ns=$(($(date +%s%N) - start)) -v slots="$slots" -v bench="$bench_us" \
            'BEGIN { printf "%.0f | %.0f | %.2f |\n", bench, ns / slots / 1000, ns / slots / 1000 / bench }'
    done | sort -t '|' -k 3n | sed -n "$((rounds / 2 + 1))s/^/| \`$name\` | $slots | /p"
}

twelve=$(for port in {0..11}; do
    echo "{rnti: $((port + 1)), mcs: 20, dmrs: {ports: [$port], type: 2, length: 2, cdm_groups_without_data: 3}}"
done | paste -sd,)
echo '| Case | Slots | bench, us | decode, us a slot | Ratio |'
echo '|---|---:|---:|---:|---:|'
row uplink-4x1 2000 30 273 4 '{rnti: 1, mcs: 27, mcs_table: qam256}'
row uplink-64x12 500 5 51 64 "$twelve"
