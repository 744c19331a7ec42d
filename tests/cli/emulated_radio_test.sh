#!/usr/bin/env bash
# What the emulated radio makes of the daemon's C-plane, and what Wireshark does.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

# live_cell KEYS FRONTHAUL_KEYS: a slot lasts 10 ms, and each window is open for 0.1 s or more.
live_cell() {
    local address
    address=$(own_address)
    echo "cells: [{name: a, pci: 7, scs_khz: 30, prbs: 24, antennas: 4, tdd_pattern: DU, deadline_us: 10000, $1,
        fronthaul: {split: 7.2, compression: bfp, iq_bits: 9, time_scale: 20, wait_us: 20000, $2,
                    listen: '$address:5000', radio: '$address:5001',
                    t1a_cp_ul_us: [0, 8000], t1a_cp_dl_us: [0, 6000], t1a_up_us: [0, 5800]}}]" >cell.yaml
    start_daemon cell.yaml --devices cpu:1
}

prach='prach: {config_index: 160, prb_start: 0, root_index: 3, zero_correlation_zone: 12}'
one_user="uplink: {users: [{rnti: 1, mcs: 4, prb_start: 14, prbs: 6}], $prach}"

radio() {
    "$bin/bbpool" radio "$@" --blocks sent >radio.out
}

preambles() {
    grep -o '"preamble": [0-9]*' "$1"
}

counts() {
    test "$(control stats --json | json_number "$1")" "$2" "$3"
}

has_all_sent() {
    [ -z "$(comm -13 <(good_blocks blocks.jsonl | sort) <(good_blocks sent | sort))" ]
}

has_srs_packets() {
    [ "$(control stats --json | sed 's/.*"srs": //' | json_number packets)" = "$1" ]
}

test_only_what_was_asked_for_in_its_window_is_sent() {
    live_cell "$one_user" 'clock: system'
    radio live.yaml --slots 20 --channel awgn
    wait_until has_all_sent
    # 4 antennas have 6 PRBs in 14 symbols of 10 slots, and 12 PRBs in 12 rows of the PRACH.
    wait_until counts bytes -eq $((4 * (10 * 14 * (16 + 6 * 28) + 12 * (16 + 12 * 28))))
    wait_until eval 'diff <(preambles sent) <(preambles blocks.jsonl)'
    sed 's/t1a_cp_ul_us: .0, 8000./t1a_cp_ul_us: [9000, 10000]/' live.yaml >other.yaml
    radio other.yaml --slots 20 --channel awgn
    grep -q '; 0 packets,' radio.out
    grep -qE '^  messages refused: [0-9]+ late$' radio.out
}

test_weights_for_other_antennas_lose_blocks() {
    live_cell 'uplink: {channel_from: srs, weights_lead_us: 12000, users: [
        {rnti: 1, mcs: 16, prbs: 8, symbols: 12, srs: {symbol_start: 12, period_slots: 2, offset_slots: 1}},
        {rnti: 2, mcs: 16, prbs: 8, symbols: 12, dmrs: {id: 2}, srs: {symbol_start: 13, period_slots: 2, offset_slots: 1}}]}' \
        'category: B, clock: system, srs_eaxc: [10, 11, 12, 13]'
    sed 's/10, 11, 12, 13/13, 12, 11, 10/' live.yaml >crossed.yaml
    radio crossed.yaml --slots 70 --channel flat
    [ "$(wc -l <sent)" -ge 10 ]
    wait_until has_lines blocks.jsonl 70
    counts ok -eq 0
    radio live.yaml --slots 70 --channel flat
    wait_until has_all_sent
}

test_a_replay_has_the_prach_and_the_srs() {
    live_cell "uplink: {channel_from: srs, weights_lead_us: 12000, $prach, users: [{rnti: 1, mcs: 4, prb_start: 14, prbs: 6,
        symbols: 13, srs: {symbol_start: 13, period_slots: 2, offset_slots: 1, prb_start: 12}}]}" 'category: B, prach_cplane: false'
    radio cell.yaml --record rx.pcap --slots 60 --channel awgn
    exits 0 '' "$bin/bbpool" radio live.yaml --replay rx.pcap
    [ "$(preambles sent | wc -l)" = 3 ]
    wait_until eval 'diff <(preambles sent) <(preambles blocks.jsonl)'
    wait_until has_all_sent
    wait_until has_srs_packets $((4 * 30))
}

# dissected FILTER FIELD...: each different line that tshark makes of the C-plane.
dissected() {
    local field fields=()
    for field in "${@:2}"; do fields+=(-e "oran_fh_cus.$field"); done
    tshark -r tx.pcap -o oran_fh_cus.oran.num_weights_per_bundle:4 -o oran_fh_cus.oran.num_bf_antennas:4 \
        -Y "ecpri.type == 2 && $1" -T fields "${fields[@]}" -e _ws.expert 2>/dev/null | sort -u
}

# The numbers of each line, to three places.
rounded() {
    awk -F '[\t,]' '{ for (i = 1; i <= NF; i++) if ($i != "") printf "%s%g", (i > 1 ? " " : ""), sprintf("%.3f", $i); print "" }'
}

# scaler AMPLITUDE: the field for a level of -36 dBFS times that, over the root of 2 (O-RAN WG4 CUS 7.7.4.3 and A.5).
scaler() {
    awk "BEGIN { for (v = 10 ^ (-36 / 20) * $1 / sqrt(2); v < 0.5; v *= 2) e++; printf \"%d\", 2048 * (e + v) + 0.5 }"
}

test_wireshark_finds_the_daemons_values_in_type_3_and_extensions_1_4_and_11() {
    command -v tshark >/dev/null || skip "tshark is not installed"
    for extension in 1 11; do
        live_cell "$one_user, downlink: {lead_us: 12000, deadline_us: 6000, level_dbfs: -36,
            users: [{rnti: 1, mcs: 14, prb_start: 3, prbs: 8}]}" "category: B, clock: system, uplink_streams: 1,
            downlink_streams: 1, downlink: {compression: modulation}, beamforming: {extension: $extension, default_ids: [77],
            table: [{id: 77, real: [0.5, -0.5, 0.25, 0], imag: [0, 0.125, -0.25, 0.5]}]}"
        control capture 44 -o tx.pcap --seconds 60
        stop_daemon
        [ "$(dissected "oran_fh_cus.extType == $extension" bfwI bfwQ | rounded)" = '0.5 -0.5 0.25 0 0 0.125 -0.25 0.5' ]
    done
    # Format B4 from symbol 2, at the carrier's lower edge.
    dissected 'oran_fh_cus.sectionType == 3' filterIndex timeOffset freqOffset numPrbc numSymbol | rounded >type-3
    grep -qxE "3 $((2 * 1096 + 484)) (-288|1.67769e\+07) 12 12" type-3
    dissected 'oran_fh_cus.sectionType == 3' beamId | grep -q 77
    [ "$(dissected 'oran_fh_cus.extType == 11' startPrbc numPrbc numBundPrbs beamId | rounded | xargs)" = \
        '14 6 6 32767 77 3 8 8 32767 77' ]
    # 16QAM reaches 4 over the root of 10. The DM-RS are 3 dB stronger, and lie at half of the scale.
    [ "$(dissected 'oran_fh_cus.extType == 4' csf modcompscaler | rounded | xargs)" = \
        "0 $(scaler 2) 1 $(scaler '4 / sqrt(10)')" ]
}

run_tests
