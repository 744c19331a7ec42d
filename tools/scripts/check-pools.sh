#!/usr/bin/env bash
# check-pools.sh BIN cpu|cuda MOST FOLDER...
#
# Decodes each folder, as check-recordings.sh does, under every policy on 1 to MOST devices, with and without peer
# access. The counters must show that slots were spread, by every kind of transfer. Ends with "N passed, N failed".
set -euo pipefail
bin=$1 kind=$2 most=$3
shift 3
# shellcheck source=tools/scripts/lib.sh
source "$(dirname "$0")/lib.sh"
make_work_folder

# The devices, policy and settings of each run. Crossovers take turns, so that each method comes up.
list_runs() {
    local count policy devices='' crossovers=(1 1000000000)
    for count in $(seq "$most"); do
        if [ "$kind" = cpu ]; then devices+=,cpu:1; else devices+=,cuda:$((count - 1)); fi
        for policy in lroc frame symbol task; do
            local odd=${crossovers[count % 2]} even=${crossovers[1 - count % 2]}
            echo "${devices#,} $policy lroc.spread=always,transfers.peer_from_bytes=1,transfers.broadcast_from_bytes=$odd"
            [ "$count" = 1 ] || echo "${devices#,} $policy lroc.spread=always,transfers.peer_access=false," \
                "transfers.pipeline_from_bytes=$((even + 20000)),transfers.broadcast_from_bytes=$even"
        done
    done
}

# run DEVICES POLICY SETTINGS FOLDER...: prints a line for each folder, with its counters if it is right.
run() {
    local folder own=$work/$BASHPID
    for folder in "${@:4}"; do
        if "$bin/bbpool" decode "$folder/cell.yaml" "$(recording_in "$folder")" --devices "$1" --policy "$2" \
            --pool "$3" --stats >"$own.jsonl" 2>"$own.log" &&
            cmp -s <(good_blocks "$own.jsonl") <(good_blocks "$folder/expected.jsonl"); then
            tail -n 1 "$own.log"
        else
            echo "$(basename "$folder") on $1 under $2 with $3 does not give the expected blocks"
        fi
    done >>"$own.results"
}

while read -r devices policy settings; do
    run "$devices" "$policy" "$settings" "$@" </dev/null &
    [ "$(jobs -r | wc -l)" -lt "$(nproc)" ] || wait -n
done < <(list_runs)
wait

awk -v spreads=$((most > 2)) '
    !/^{/ { print; failed++; next }
    {
        passed++
        for (i = 1; i < NF; i++)
            total[$i] += $(i + 1)
    }
    END {
        count = split("fragmented one_shot peer pipelined doubling broadcast", names)
        for (i = 1; i <= count; i++) {
            seen = total["\"" names[i] "\":"] + total["{\"" names[i] "\":"]
            printf "%s %d%s", names[i], seen, i < count ? ", " : "\n"
            failed += spreads && !seen
        }
        printf "%d passed, %d failed\n", passed, failed
        exit failed || !passed
    }' "$work"/*.results
