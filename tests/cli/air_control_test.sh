#!/usr/bin/env bash
# The control channels in `bbpool bler`, `radio`, `demo` and `bench`.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
root=$PWD

pucch='pucch: [{rnti: 9, format: 1, prb_start: 0, second_hop_prb: 5, symbol_start: 0, symbols: 14, harq_bits: 2}]'

# small_cell UPLINK_KEYS
small_cell() {
    echo "cells: [{name: a, pci: 1, scs_khz: 30, prbs: 6, antennas: 2, uplink: {$1}}]" >cell.yaml
}

bler() {
    exits 0 '' "$bin/bbpool" bler cell.yaml --devices cpu:1 --json "$@"
}

# counts RATE: its trials and errors at each SNR in `out`, on one line.
counts() {
    sed -E "s/.*\"$1\": \\{//; s/\\}\\]\\}.*//" out | grep -oE '"(trials|errors)": [0-9]+' | cut -d ' ' -f 2 | paste -sd ' '
}

test_pucch_errors_follow_the_snr_and_the_seed_and_not_the_pool() {
    small_cell "$pucch"
    bler --snr -40,20 --blocks 50 --errors 0 --svg curves.svg
    [[ $(counts uci_bler) =~ ^50\ (49|50)\ 50\ 0$ ]]
    grep -q 'missed ACK' curves.svg
    bler --snr -12 --blocks 400 --errors 2
    mv out first
    bler --snr -12 --blocks 400 --errors 2 --devices cpu:2,cpu:1
    cmp first out
}

test_it_finds_the_curves_of_pucch() {
    small_cell "$pucch"
    exits 0 '' "$bin/bbpool" bler cell.yaml --devices cpu:1 --blocks 100 --step 4
    grep -q '^cell a: 6 PRBs at 30 kHz, 2 antennas; PUCCH$' out
    grep -qE '^1 % missed ACK at -?[0-9.]+ dB' out
}

test_silence_counts_false_alarms_of_the_channel_that_is_measured() {
    small_cell "$pucch, users: [{rnti: 1, mcs: 4, prb_start: 1, prbs: 4, uci: {harq_bits: 1, csi1_bits: 5}}]"
    bler --measure pucch --silent --noise-dbfs -60 --blocks 100
    [[ $(counts dtx_to_ack) =~ ^200\ [0-9]$ ]]
    bler --measure uci --silent --snr 20 --blocks 100
    [[ $(counts dtx_to_ack) =~ ^100\ [0-4]$ ]]
    [ "$(counts csi1_bler)" = '100 0' ] # the rest of the PUSCH is sent
    bler --measure uci --snr -30,20 --blocks 20
    [[ $(counts csi1_bler) =~ ^20\ (18|19|20)\ 20\ 0$ ]]
}

test_a_preamble_must_be_timed_within_the_tolerance() {
    small_cell 'prach: {config_index: 27, root_index: 22, zero_correlation_zone: 1}'
    bler --snr -40,0 --blocks 10 --channel awgn
    [ "$(counts missed_preamble)" = '10 10 10 0' ]
    grep -q '"tolerance_ns": 1040' out
    bler --snr 0 --blocks 10 --channel awgn --tolerance-ns 1
    [[ $(counts missed_preamble) =~ ^10\ (8|9|10)$ ]]
    bler --silent --blocks 10
    [ "$(counts false_alarm)" = '10 0' ]
}

test_wrong_usage_is_named() {
    small_cell "$pucch"
    exits 2 "there is no 'srs'" "$bin/bbpool" bler cell.yaml --measure srs
    exits 2 'has an occasion of uplink.prach' "$bin/bbpool" bler cell.yaml --measure prach
    exits 2 'are of --measure prach' "$bin/bbpool" bler cell.yaml --preamble 3
    exits 2 'sent only once' "$bin/bbpool" bler cell.yaml --harq 2
    exits 2 'there are none' "$bin/bbpool" bler cell.yaml --silent --svg curves.svg
    exits 2 'add --measure' "$bin/bbpool" bler cell.yaml --measure pusch --silent
}

# What a line must have in common with the one that was sent.
contents() {
    sed -E 's/, "(sinr_db|snr_db|power_dbfs|timing_advance_ns|frequency_offset_hz|delay_ns|ldpc_iterations|detected)": [^,}]*//g' "$1" | sort
}

test_a_recording_has_the_lines_of_a_grants_file() {
    echo 'cells: [{name: a, pci: 1, scs_khz: 30, prbs: 24, antennas: 2}]' >cell.yaml
    cat >grants <<'END'
{"sfn": 0, "slot": 0, "channel": "prach", "format": "0", "symbol_start": 0, "prb_start": 20, "root_index": 5, "zero_correlation_zone": 8}
{"sfn": 0, "slot": 0, "rnti": 1, "mcs": 9, "prbs": 6, "second_hop_prb": 4, "uci": {"harq_bits": 2, "csi1_bits": 30}}
{"sfn": 0, "slot": 1, "rnti": 2, "mcs": 5, "prb_start": 2, "prbs": 8, "transform_precoding": true}
{"sfn": 0, "slot": 1, "channel": "pucch", "rnti": 3, "format": 3, "prb_start": 12, "prbs": 2, "symbol_start": 0, "symbols": 14, "csi1_bits": 40}
END
    exits 0 '' "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta --slots 2 --grants grants --snr 20 --blocks sent
    grep -q 'and 1 PUCCH, 1 preamble' out
    exits 0 '' "$bin/bbpool" decode cell.yaml rx.sigmf-meta --grants grants --devices cpu:1
    [ "$(wc -l <out)" = 4 ]
    diff <(contents sent) <(contents out)
}

test_pucchs_alone_show_which_phase_term_a_recording_has() {
    small_cell "$pucch"
    sed 's/antennas: 2/&, carrier_hz: 3489420000/' cell.yaml >phone.yaml
    exits 0 '' "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta --slots 8 --snr 20 --blocks sent
    exits 0 'lacks the phase term' "$bin/bbpool" decode phone.yaml rx.sigmf-meta --devices cpu:1
    [ "$(grep -c '"harq": ' out)" = 8 ]
    diff <(contents sent) <(contents out)
    exits 0 '' "$bin/bbpool" radio phone.yaml --record rx.sigmf-meta --slots 8 --snr 20 --blocks sent
    exits 0 '' "$bin/bbpool" decode phone.yaml rx.sigmf-meta --devices cpu:1
    diff <(contents sent) <(contents out)
}

test_a_pusch_without_data_is_no_failed_block() {
    small_cell 'users: [{rnti: 1, mcs: 4, uci: {csi1_bits: 20, without_data: true}}]'
    exits 0 '' "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta --slots 2 --snr 20
    "$bin/bbpool" decode cell.yaml rx.sigmf-meta --devices cpu:1 >out 2>err
    [ "$(grep -c '"csi1": ' out)" = 2 ]
    [ ! -s err ]
}

test_one_core_decodes_what_two_workers_do() {
    local config=$root/configs/demo-control.yaml core
    core=$(taskset -pc $BASHPID | sed -E 's/.*: ([0-9]+).*/\1/')
    exits 0 '' "$bin/bbpool" radio "$config" --record rx.sigmf-meta --slots 40
    exits 0 '' "$bin/bbpool" decode "$config" rx.sigmf-meta --devices cpu:2
    grep -q '"preamble": ' out
    taskset -c "$core" "$bin/bbpool" decode "$config" rx.sigmf-meta --devices cpu:1 | cmp - out
}

# It has neither a MAC nor sounding, so nothing else asks for its special slots.
test_the_demo_checks_the_control_channels_of_special_slots() {
    local address
    address=$(own_address)
    cat >cell.yaml <<END
pool: {devices: "cpu:1"}
cells:
  - {name: a, pci: 7, scs_khz: 30, prbs: 24, antennas: 2, tdd_pattern: DDDSU, deadline_us: 100000,
     fronthaul: {time_scale: 40, wait_us: 20000, listen: '$address:5000', radio: '$address:5001'},
     uplink: {users: [{rnti: 1, mcs: 4, prbs: 8, uci: {harq_bits: 3}}],
              prach: {config_index: 159, prb_start: 10, root_index: 1, zero_correlation_zone: 14},
              pucch: [{rnti: 2, format: 2, prb_start: 22, prbs: 2, symbol_start: 12, symbols: 2, csi1_bits: 20,
                       period_slots: 5, offset_slots: 3}]},
     downlink: {lead_us: 12000, deadline_us: 3000, ssb: {positions: "00000010", period_ms: 5},
                pdcch: [{rnti: 1, cce: 0, level: 4, bits: "101100111000", coreset: {groups: "1111", symbols: 1}}],
                csi_rs: [{row: 2, bitmap: 1, density: 1, symbol: 13}],
                users: [{rnti: 1, mcs: 4, symbol_start: 1, symbols: 13}]}}
END
    exits 0 '' "$bin/bbpool" demo cell.yaml --seconds 2
    for kind in PUCCH 'UCI on PUSCH' Preambles SSB PDCCH CSI-RS; do
        grep -E "^$kind +[1-9][0-9]* of [0-9]+ right" out
    done
}

test_the_radio_notices_another_dci_than_its_own() {
    local address
    address=$(own_address)
    cat >cell.yaml <<END
cells:
  - {name: a, pci: 7, scs_khz: 30, prbs: 6, antennas: 1, deadline_us: 100000, uplink: {$pucch},
     fronthaul: {time_scale: 40, wait_us: 20000, listen: '$address:5000', radio: '$address:5001'},
     downlink: {lead_us: 12000, deadline_us: 3000,
                pdcch: [{rnti: 1, cce: 0, level: 1, bits: "101100111000", coreset: {groups: "1", symbols: 1}}]}}
END
    start_daemon cell.yaml --devices cpu:1
    sed 's/101100111000/101100111001/' live.yaml >other.yaml
    "$bin/bbpool" radio other.yaml --slots 50 >out
    grep -E 'PDCCH: ([1-9][0-9]*) heard, \1 wrong' out
}

test_the_bench_cases_receive_what_they_time() {
    exits 0 '' "$bin/bbpool" bench pucch-{0,1,2-4bit,2-30bit} prach-0-zcz1 prach-b4-zcz14 --seconds 0 --no-portable --json
    [ "$(grep -c '"pdus": 8, "with_signal_us": [0-9.]*, "detected": 8}' out)" = 6 ]
}

test_every_reference_cell_is_valid() {
    for config in "$root"/configs/reference/*.yaml "$root/configs/demo-control.yaml"; do
        exits 0 '' "$bin/bbpoold" --check -c "$config"
    done
}

run_tests
