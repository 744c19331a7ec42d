#!/usr/bin/env bash
# What users of release 0.1.0 (commit 6d881ca) have stored still gives the same results. The files beside this one are as
# that release shipped them or as its programs wrote them, and must never be edited or made again.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
release=$PWD/tests/release
files=$release/recordings

plan() {
    "$bin/bbpool" plan "$release/configs/$1" --devices "sim:$2" --only lroc --users-only --no-search --slots 1 --json 2>>messages
}

# These figures follow from a cell's carrier, antennas, fronthaul format, TDD pattern, deadlines, grants and SRS.
cells_of() {
    local cell='"name": "[^"]*", "stages"|"sounding_bytes": [0-9]+' stages='"(load|decode|encode)": \{[^}]*\}'
    local direction='"(up|down)link": \{"deadline_us": [0-9.]+, "slots_per_s": [0-9.]+'
    plan "$1" a100 | grep -oE "$cell|$stages|$direction" | tr -d '"{}' | awk '/^name/ { delete seen } !seen[$0]++' | paste -sd ' '
}

test_configurations_are_accepted() {
    local config
    for config in "$release"/configs/{,*/}*.yaml; do
        exits 0 '' "$bin/bbpoold" --check -c "$config"
        grep -q ' is good: ' out
    done
}

test_configurations_describe_the_same_cells() {
    local config
    while read -r config _; do
        echo "$config $(cells_of "$config")"
    done <"$release/cells.txt" >cells.txt
    # Of a slot that only sounds, a device is given just the 272 PRBs of 273 that have SRS.
    sed "s/ 3913728 / $((3913728 * 272 / 273)) /; s/ 1956864 / $((1956864 * 272 / 273)) /" "$release/cells.txt" | diff - cells.txt
}

# The model counts today's kernels' work, so its figures may move a little.
test_profiles_model_the_same_latency() {
    local profile config was is
    while read -r profile config was; do
        is=$(plan "$config" "$release/profiles/$profile" | json_number critical_path_us)
        echo "$config on $profile: $was us then, $is us now"
        awk -v was="$was" -v is="$is" 'BEGIN { exit !(is > 0.95 * was && is < 1.05 * was) }'
    done <"$release/latencies.txt"
}

test_a_recording_decodes() {
    exits 0 '' "$bin/bbpool" decode "$files/cells.yaml" "$files/rx.sigmf-meta" --devices cpu:1
    same_blocks out "$files/rx.jsonl"
}

test_a_capture_decodes() {
    exits 0 '' "$bin/bbpool" decode "$files/cells.yaml" "$files/rx.pcap" --cell oran --devices cpu:1
    same_blocks out "$files/rx-oran.jsonl"
}

test_a_grants_file_decodes_with_its_retransmission() {
    exits 0 '' "$bin/bbpool" decode "$files/cells.yaml" "$files/harq.sigmf-meta" --grants "$files/grants.jsonl" --devices cpu:1
    same_blocks out "$files/harq.jsonl"
    diff <(sed 's/"sinr_db.*//' out) <(sed 's/"sinr_db.*//' "$files/harq.jsonl")
}

test_blocks_encode_to_the_same_capture() {
    exits 0 '' "$bin/bbpool" encode "$files/cells.yaml" "$files/tx.jsonl" --cell oran -o tx.pcap --devices cpu:1
    cmp tx.pcap "$files/tx.pcap"
}

# Processors round the precoder and the transform differently.
test_blocks_encode_to_the_same_samples_within_rounding() {
    exits 0 '' "$bin/bbpool" encode "$files/cells.yaml" "$files/tx.jsonl" --sounding "$files/rx.sigmf-meta" -o tx.sigmf-meta \
        --devices cpu:1
    paste <(od -An -v -td2 -w2 tx.sigmf-data) <(od -An -v -td2 -w2 "$files/tx.sigmf-data") |
        awk 'NF != 2 || ($1 - $2) ^ 2 > 1 { print "value " NR ": " $0; exit 1 }'
}

test_the_example_program_decodes_through_the_shared_library() {
    exits 0 '' "$bin/../tests/release/decode_slot" "$files/cells.yaml" "$files/rx.sigmf-data"
    sed -nE 's/.*"slot": 0, "rnti": ([0-9]+).*"payload": "(.*)".*/slot 0, RNTI \1: \2/p' "$files/rx.jsonl" >sent
    [ "$(wc -l <sent)" = 2 ]
    sed -E 's/, 2[0-9]\.[0-9] dB:/:/' out | diff sent -
}

run_tests
