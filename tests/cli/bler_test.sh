#!/usr/bin/env bash
# `bbpool bler`: its counts, intervals and forms of output.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
root=$PWD

# bler OPTIONS...: of a small cell.
bler() {
    [ -e cell.yaml ] || { echo cells: && write_cell "'a<b'" 4 2 'tdd_pattern: DDSUU'; } >cell.yaml
    exits 0 '' "$bin/bbpool" bler cell.yaml --devices cpu:1 "$@"
}

# between LOW KEY HIGH
between() {
    awk -v low="$1" -v value="$(json_number "$2" <out)" -v high="$3" \
        'BEGIN { if (value == "" || value < low || value > high) { print value, "is out of range"; exit 1 } }'
}

test_it_finds_the_curve_and_draws_it() {
    bler --blocks 60 --errors 15 --step 6 --svg curve.svg
    grep -q '^cell a<b: 4 PRBs at 30 kHz, 2 antennas, 2 users' out
    grep -qE '^10 % block errors at [0-9.]+ dB' out
    grep -q 'cell a&#60;b' curve.svg
    grep -q '<circle' curve.svg
    [ -z "$(sed -n /nan/p curve.svg)" ]
}

test_intervals_hold_for_no_errors_and_for_all() {
    bler --snr 60,-30 --blocks 21
    grep -qE '^ *-30.00 .* 21 +21 +1.0000  0.8454 to 1.0000$' out
    grep -qE '^ *60.00 .* 21 +0 +0.0000  0.0000 to 0.1546$' out
    bler --snr -30 --errors 5 --json
    between 5 blocks 24
    grep -q '"bler_10_snr_db": null' out
}

test_the_seed_decides_the_figures_and_the_pool_does_not() {
    bler --snr 4:8 --step 4 --blocks 40 --errors 10 --harq 2 --json
    mv out first
    bler --snr 8,4 --blocks 40 --errors 10 --harq 2 --json --devices cpu:2,cpu:1
    cmp first out
    bler --snr 8,4 --blocks 40 --errors 10 --harq 2 --json --seed 2
    [ "$(json_number sinr_db <first)" != "$(json_number sinr_db <out)" ]
}

one_user() {
    echo "cells: [{name: a, pci: 1, scs_khz: 30, prbs: 4, antennas: 1, uplink: {${1:-}users: [{rnti: 1, mcs: 16}]}}]" >cell.yaml
}

test_harq_decodes_what_one_transmission_cannot() {
    one_user
    bler --channel awgn --snr 6 --blocks 20 --harq 4 --json
    grep -q '"decoded": \[0, 20, 0, 0\]' out
    between 0.5 throughput 0.5
    [ ! -s messages ]
    one_user 'harq_expiry_ms: 1, '
    bler --channel awgn --snr 6 --blocks 4 --harq 2
    grep -q '4 retransmissions lacked earlier soft bits' messages
}

test_a_fade_outlasts_the_round_trip_unless_the_channel_moves() {
    one_user
    bler --channel flat --snr 9 --blocks 200 --errors 0 --harq 4 --doppler-hz 1 --json
    between 0.09 residual_bler 0.25
    bler --channel flat --snr 9 --blocks 200 --errors 0 --harq 4 --doppler-hz 100 --json
    between 0 residual_bler 0.06
    bler --channel flat --snr 9 --blocks 200 --errors 0 --harq 4 --independent --json
    between 0 residual_bler 0.06
    grep -q '"between_transmissions": "independent"' out
}

test_the_radio_records_a_retransmission_with_its_block() {
    one_user
    printf '{"sfn": 0, "slot": %d, "rnti": 1, "mcs": 16, "harq_id": %d, "rv": %d, "new_data": %s}\n' \
        0 3 0 true 1 4 0 true 2 3 2 false >grants
    "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta --slots 3 --grants grants --channel awgn --snr 6 --blocks sent
    exits 0 '' "$bin/bbpool" decode cell.yaml rx.sigmf-meta --grants grants --devices cpu:1
    [ "$(grep -o '"payload.*' out)" = "$(head -n 1 sent | grep -o '"payload.*')" ]
}

test_a_cell_may_take_its_channel_from_sounding() {
    echo 'cells: [{name: a, pci: 1, scs_khz: 30, prbs: 8, antennas: 4, tdd_pattern: DDDSU, uplink: {channel_from: srs,
           users: [{rnti: 1, mcs: 4, srs: {period_slots: 10, offset_slots: 8}}]}}]' >cell.yaml
    bler --snr 20 --blocks 6 --json
    between 0 errors 0
}

test_the_curve_before_sic_is_that_of_a_cell_without_it() {
    local users='users: [{rnti: 1, mcs: 1}, {rnti: 2, mcs: 20, dmrs: {ports: [1]}}]' before
    echo "cells: [{name: a, pci: 1, scs_khz: 30, prbs: 4, antennas: 2, uplink: {$users}}]" >cell.yaml
    bler --snr 14 --blocks 80 --errors 0 --compare-sic --json --svg curves.svg
    grep -q 'without SIC' curves.svg
    before=$(json_number bler_without_sic <out)
    between 0.15 bler_without_sic 0.5
    between 0 bler 0.1
    sed -i 's/users:/sic: false, users:/' cell.yaml
    bler --snr 14 --blocks 80 --errors 0 --json
    between "$before" bler "$before"
}

test_wrong_usage_is_named() {
    { echo cells: && write_cell a 4 2; } >cell.yaml
    exits 2 "'0:10:2' is not a list" "$bin/bbpool" bler cell.yaml --snr 0:10:2
    exits 2 'write 0:5' "$bin/bbpool" bler cell.yaml --snr 5:0
    exits 2 'more than 200 points' "$bin/bbpool" bler cell.yaml --snr 0:30 --step 0.1
    exits 2 'add --harq' "$bin/bbpool" bler cell.yaml --independent
    exits 2 'awgn does not' "$bin/bbpool" bler cell.yaml --channel awgn --doppler-hz 5
    exits 2 'cannot write' "$bin/bbpool" bler cell.yaml --svg none/curve.svg
    exits 2 '4rx, 8rx' "$bin/bbpool" bler "$root/configs/reference/g-fr1-a3-14.yaml" --cell 2rx
    echo 'cells: [{name: a, pci: 1, scs_khz: 30, prbs: 4, antennas: 2}]' >cell.yaml
    exits 2 'no uplink.users' "$bin/bbpool" bler cell.yaml
}

run_tests
