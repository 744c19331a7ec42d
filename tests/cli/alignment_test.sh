#!/usr/bin/env bash
# `bbpool decode` on SigMF recordings as other programs write them: from any sample on, with gaps, a phase term, or at
# any level.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

# Of 12 PRBs at 30 kHz.
SLOT=3840

# record CELL_KEYS USERS [OPTIONS]
record() {
    echo "cells: [{name: a, pci: 7, $1, uplink: {users: [$2]}}]" >cell.yaml
    "$bin/bbpool" radio cell.yaml --record rx --blocks sent "${@:3}" >/dev/null
}

record_plain() {
    record 'scs_khz: 30, prbs: 12, antennas: 2' '{rnti: 1, mcs: 10}' --channel flat --first-slot 7 --slots 10 "$@"
}

captures() {
    sed -i "s/\"captures\": .*/\"captures\": [$1],/" rx.sigmf-meta
}

# shellcheck disable=SC2120 # options come through `exits`
decode() {
    "$bin/bbpool" decode cell.yaml rx --devices cpu:1 "$@"
}

# keep FIRST COUNT FIRST COUNT...: those samples of the plain recording.
keep() {
    mv rx.sigmf-data whole
    for ((; $#; )); do
        dd if=whole bs=8 skip="$1" count="$2" status=none
        shift 2
    done >rx.sigmf-data
}

test_the_start_is_found_at_every_spacing_and_offset() {
    local scs start type=1
    for scs in 15 30 60 120; do
        type=$((3 - type))
        record "scs_khz: $scs, prbs: 12, antennas: 4" "{rnti: 1, mcs: 10, dmrs: {type: $type}},
            {rnti: 2, mcs: 10, dmrs: {type: $type, ports: [1]}}" --channel flat --first-slot 5 --slots 4 \
            --offset-hz $((10 * scs))
        decode | tail -n 6 >whole
        # A sixth, a quarter and half of the FFT are where the pilots look the same.
        for start in 43 64 128 256 3000; do
            captures "{\"core:sample_start\": $start}"
            exits 0 'into sfn 0, slot 5;' decode
            same_blocks out whole
            captures "{\"core:sample_start\": $start, \"bbpool:first_slot\": 5}"
            exits 0 'into sfn 0, slot 5, and not with' decode
            same_blocks out whole
        done
    done
}

test_the_start_is_found_from_the_prbs_that_a_grant_has() {
    record 'scs_khz: 30, prbs: 52, antennas: 2' "{rnti: 1, mcs: 10, prb_bitmap: '11111111$(printf %040d 0)1111'}" \
        --channel flat --first-slot 5 --slots 3
    captures '{"core:sample_start": 300}'
    exits 0 '300 samples into sfn 0, slot 5;' decode
}

test_transform_precoding_does_not_show_the_start() {
    record 'scs_khz: 30, prbs: 12, antennas: 2' '{rnti: 1, mcs: 10, transform_precoding: true}' --slots 2
    captures '{"core:sample_start": 0}'
    exits 0 'no uplink grant whose DM-RS could show it' decode
    same_blocks out sent
}

test_a_stated_start_holds_for_users_who_are_late_or_early() {
    local delay
    for delay in -3900 -1500 2800 3900; do
        record_plain --delay-ns $delay
        exits 0 '' decode
        same_blocks out sent
        sed 's/.*"timing_advance_ns": \([-0-9.]*\).*/\1/' out |
            awk -v delay=$delay '($1 - delay) ^ 2 > 50 ^ 2 { exit 1 }'
    done
    record 'scs_khz: 30, prbs: 24, antennas: 2' '{rnti: 1, mcs: 4, prbs: 2}' --channel flat --slots 6 --delay-ns 3300
    exits 0 'later or earlier than the cyclic prefix covers' decode
    same_blocks out sent
}

test_a_start_within_a_slot_costs_only_that_slot() {
    record_plain
    captures '{"core:sample_start": 1000}'
    exits 0 'it starts 1000 samples into sfn 0, slot 7' decode
    same_blocks out <(tail -n 9 sent)
    exits 0 'following the DM-RS' decode --first-slot 7
    same_blocks out <(tail -n 9 sent)
    exits 0 'without that option the DM-RS is followed' decode --first-slot 3
    mv rx.sigmf-data samples
    mkfifo rx.sigmf-data
    cat samples >rx.sigmf-data &
    exits 0 '' decode
    same_blocks out <(tail -n 9 sent)
}

test_a_weak_narrow_signal_is_found_in_a_tdd_pattern_of_two_frames() {
    record 'scs_khz: 15, prbs: 24, antennas: 16, tdd_pattern: DDDSUDDDUUDDDDDDDSUU' \
        '{rnti: 1, mcs: 0, prb_start: 17, prbs: 4}' --snr -10 --first-slot 12 --slots 20
    decode >stated
    [ "$(grep -c payload stated)" -ge 4 ]
    captures '{"core:sample_start": 5000}'
    exits 0 'into sfn 1, slot 2;' decode
    same_blocks out stated
}

test_a_file_of_grants_gives_the_frame() {
    local i
    for i in {0..59}; do
        echo "{\"sfn\": $((800 + i / 20)), \"slot\": $((i % 20)), \"rnti\": 1, \"mcs\": 4, \"prbs\": 4," \
            "\"prb_start\": $((i % 3 * 4))}"
    done >grants
    record_plain --grants grants --first-slot 16027
    captures '{"core:sample_start": 77}'
    exits 0 'into sfn 801, slot 7' decode --grants <(cat grants)
    same_blocks out <(tail -n 9 sent)
}

test_slot_0_stays_the_default_and_a_message_says_why() {
    record_plain --first-slot 0 --delay-ns 1000
    decode >stated
    captures ''
    exits 0 '' decode
    [ ! -s messages ]
    cmp out stated
    sed -i 's/pci: 7/pci: 8/' cell.yaml
    exits 0 "there are OFDM symbols, but not the grants' DM-RS" decode
    grep -q '"sfn": 0, "slot": 0,' out
    sed -i 's/scs_khz: 30/scs_khz: 15/' cell.yaml
    exits 0 'neither cyclic prefixes of this scs_khz' decode
    head -c $((16 * SLOT)) /dev/zero >rx.sigmf-data
    exits 0 'there is no signal; starting at slot 0' decode
}

test_gaps_are_crossed_by_any_clue() {
    local clue first='{"bbpool:first_slot": 7, "core:datetime": "2026-01-01T00:00:00.000000Z"}'
    record_plain
    keep 0 $((2 * SLOT + 500)) $((5 * SLOT)) $((5 * SLOT))
    for clue in '"bbpool:first_slot": 12' "\"core:global_index\": $((5 * SLOT))" \
        '"core:datetime": "2026-01-01T00:00:00.002500Z"' '"core:datetime": "2026-01-01T00:00:00.003177Z"' '"core:frequency": 0'; do
        captures "$first, {\"core:sample_start\": $((2 * SLOT + 500)), $clue}"
        exits 0 '500 samples were left out' decode
        same_blocks out <(sed 3,5d sent)
        [ "$(wc -l <out)" = 7 ]
    done
}

test_stamps_that_jitter_and_repeated_numbers_are_no_gap() {
    record_plain
    local first='{"bbpool:first_slot": 7, "core:datetime": "2026-01-01T00:00:00.000Z"}'
    local late='{"core:sample_start": 9000, "core:datetime": "2026-01-01T00:00:00.004Z"}'
    captures "$first, $late, {\"core:sample_start\": $((5 * SLOT)), \"bbpool:first_slot\": 7}"
    exits 0 '' decode
    same_blocks out sent
    [ ! -s messages ]
    local i list=$first
    for i in {1..37}; do
        list+=", {\"core:sample_start\": ${i}000, \"core:datetime\": \"2026-01-01T00:00:00.00$((i / 8 + i % 3))Z\"}"
    done
    captures "$list"
    decode >out
    same_blocks out sent
}

test_the_phase_term_is_found_with_or_without_carrier_hz() {
    local dmrs stated='{"bbpool:first_slot": 0, "core:frequency": 3489420000}'
    for dmrs in 0 2; do
        local user="{rnti: 1, mcs: 10, dmrs: {additional_position: $dmrs}}" cell='scs_khz: 30, prbs: 12, antennas: 2'
        record "carrier_hz: 3489420000, $cell" "$user" --slots 6 --channel flat
        decode >right
        same_blocks right sent
        sed -i 's/carrier_hz: [0-9]*, //' cell.yaml
        decode | cmp - right
        captures '{"bbpool:first_slot": 0}'
        exits 0 'no block has decoded' decode
        captures "$stated"
        exits 0 '' decode
        cmp out right
        [ ! -s messages ]
        sed -i 's/scs_khz/carrier_hz: 3500010000, &/' cell.yaml
        exits 0 "core:frequency is 3489420000 Hz, and the cell's carrier_hz is 3500010000" decode
        cmp out right

        record "$cell" "$user" --slots 6 --channel flat
        decode >right
        captures "$stated"
        exits 0 '' decode
        cmp out right
        sed -i 's/scs_khz/carrier_hz: 3489420000, &/' cell.yaml
        exits 0 'lacks the phase term' decode
        cmp out right
    done
}

power() {
    decode | sed -n 's/.*"crc_ok": true.*"power_dbfs": \([-0-9.]*\).*/\1/p' | head -n 1
}

# As 32-bit integers the same samples are 96.3 dB further below full scale.
test_power_is_against_the_datatypes_full_scale() {
    record_plain --slots 1
    local wide narrow
    narrow=$(power)
    od -An -v -t u1 -w2 rx.sigmf-data |
        awk '{ sign = $2 > 127 ? 255 : 0; printf "\\x%02x\\x%02x\\x%02x\\x%02x", sign, sign, $2, $1 }' >escaped
    printf '%b' "$(<escaped)" >rx.sigmf-data
    sed -i 's/ci16_le/ci32_be/' rx.sigmf-meta
    wide=$(power)
    awk -v a="$narrow" -v b="$wide" 'BEGIN { exit !(a - b > 96.15 && a - b < 96.45) }'
}

run_tests
