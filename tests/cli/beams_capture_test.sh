#!/usr/bin/env bash
# The offline commands with category B, and with several radios in a cell.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

# beams_cell FRONTHAUL_KEYS [UPLINK_KEYS]: two users on one DM-RS port, whom only weights keep apart.
beams_cell() {
    echo "cells: [{name: a, pci: 7, scs_khz: 30, prbs: 24, antennas: 16, tdd_pattern: DDDSU,
        fronthaul: {split: 7.2, compression: bfp, iq_bits: 9, $1},
        uplink: {channel_from: srs, ${2:+$2,} users: &users [{rnti: 1, mcs: 16, prb_start: 12, srs: {symbol_start: 12}},
            {rnti: 2, mcs: 16, prb_start: 12, dmrs: {id: 2}, srs: {symbol_start: 13}}]},
        downlink: {precoding: zf, users: *users}}]" >cell.yaml
}

record() {
    exits 0 '' "$bin/bbpool" radio cell.yaml --record rx.pcap --slots 20 --blocks sent "$@"
}

decode() {
    "$bin/bbpool" decode "$@" --devices cpu:1
}

test_a_recording_decodes_with_either_extension_and_its_prach_on_beams() {
    for extension in 1 11; do
        beams_cell "category: B, beamforming: {extension: $extension}" \
            'prach: {config_index: 159, prb_start: 0, root_index: 3, zero_correlation_zone: 12}'
        record
        exits 0 '' decode cell.yaml rx.pcap
        [ "$(grep -c 'warning\|passed over' messages || true)" = 0 ]
        [ "$(grep -c payload out)" = 8 ]
        same_blocks out sent
        diff <(grep -o '"preamble": [0-9]*' out) <(grep -o '"preamble": [0-9]*' sent)
    done
}

test_inspect_reports_the_beams_and_its_block_decodes() {
    beams_cell "category: B, uplink_eaxc: [5, 6, 7, 9], srs_eaxc: [$(seq -s , 300 315)], ta4_srs_us: [800, 1600],
        beamforming: {iq_bits: 12, dynamic_ids: [20000, 20999]}"
    record
    exits 0 '' "$bin/bbpool" inspect rx.pcap --json
    grep -qF '"category": "B"' out
    grep -qF '"weights": {"vectors": 50, "antennas": 16, "compression": "bfp", "bits": 12, "bundle_prbs": 2}' out
    exits 0 '' "$bin/bbpool" inspect rx.pcap
    grep -q '^  SRS  *128 messages, eAxC 300-315$' out
    grep -qE '^    timing   \+(899|900)\.. to \+(899|900)\.. us' out
    grep -q 'prbs: 24, antennas: 16, tdd_pattern: DDDSU' out
    sed -n '/^fronthaul:/,$s/^/    /p' out >block
    grep -qF 'beamforming: {extension: 11, compression: bfp, iq_bits: 12}' block
    printf 'cells:\n  - name: a\n    pci: 7\n    scs_khz: 30\n    prbs: 24\n    antennas: 16\n    tdd_pattern: DDDSU
    uplink: {channel_from: srs, users: [{rnti: 1, mcs: 16, prb_start: 12, srs: {symbol_start: 12}},
        {rnti: 2, mcs: 16, prb_start: 12, dmrs: {id: 2}, srs: {symbol_start: 13}}]}\n' | cat - block >pasted.yaml
    exits 0 '' decode pasted.yaml rx.pcap
    same_blocks out sent
}

test_encode_writes_weights_and_modulation_compression() {
    beams_cell 'category: B, downlink: {compression: modulation}'
    record
    sed -n 's/"slot": 4/"slot": 10/p' sent >blocks
    exits 0 '' "$bin/bbpool" encode cell.yaml blocks --sounding rx.pcap -o tx.pcap --devices cpu:1
    grep -q 'recorded 1 slot with 2 blocks' out
    exits 0 '' "$bin/bbpool" inspect tx.pcap
    grep -qE 'extensions 4(-5)?, 11' out
    grep -q 'for 16 antennas' out
    grep -A 1 '^  downlink:' out | grep -q 'compression: modulation$'
    [ "$(grep -c 'other formats\|malformed\|^    bad' out || true)" = 0 ]
    exits 2 'give an uplink recording' "$bin/bbpool" encode cell.yaml blocks -o tx.pcap --devices cpu:1
    exits 2 'write a .pcap' "$bin/bbpool" encode cell.yaml blocks --sounding rx.pcap -o tx.sigmf-meta
    exits 2 'write a .pcap' "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta
}

# errors_at SNR [OPTIONS]: of 40 blocks.
errors_at() {
    "$bin/bbpool" bler cell.yaml --blocks 40 --devices cpu:1 --json --snr "$@" | json_number errors
}

test_bler_has_the_radios_beams_in_the_loop() {
    beams_cell 'category: B'
    [ "$(errors_at 10)" = 0 ]
    [ "$(errors_at -8)" = 40 ]
    # The users move on while their SRS is on its way.
    beams_cell 'category: B, ta4_srs_us: [8000, 12000]'
    [ "$(errors_at 10 --doppler-hz 30)" -ge 30 ]
    beams_cell 'category: A'
    [ "$(errors_at 10 --doppler-hz 30)" = 0 ]
}

test_the_capture_of_several_radios_decodes_with_one_lost() {
    beams_cell 'radios: [{antennas: 8}, {antennas: 4}, {antennas: 4}]'
    sed -i 's/channel_from: srs,//; s/dmrs: {id: 2}/dmrs: {ports: [1]}/' cell.yaml
    record
    exits 0 '' decode cell.yaml rx.pcap
    [ "$(grep -c warning messages || true)" = 0 ]
    same_blocks out sent
    record --lose-radio 0 --lose-after 8 --lose-for 5
    exits 0 'lacks packets of 1 slot' decode cell.yaml rx.pcap
    same_blocks out sent
    exits 2 'has 3 radios' "$bin/bbpool" radio cell.yaml --record rx.pcap --lose-radio 3
}

run_tests
