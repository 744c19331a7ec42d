#!/usr/bin/env bash
# The control channels of a configuration in the daemon, against the emulated radio.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
root=$PWD

dci='{rnti: 1, cce: 0, level: 2, bits: "1011001110001111", coreset: {groups: "1111", symbols: 1}}'
pucch='{rnti: 1, format: 2, prb_start: 23, symbol_start: 12, symbols: 2, harq_bits: 9}'

# cell KEYS FRONTHAUL_KEYS UPLINK_KEYS DOWNLINK_KEYS: a slot lasts 20 ms.
cell() {
    local address
    address=$(own_address)
    cat <<END
cells:
  - {name: a, pci: 7, scs_khz: 30, prbs: 24, antennas: 2, deadline_us: 1000000, $1,
     fronthaul: {time_scale: 40, wait_us: 100000, listen: '$address:5000', radio: '$address:5001', $2},
     uplink: {$3},
     downlink: {lead_us: 12000, deadline_us: 6000, $4}}
END
}

play() {
    "$bin/bbpool" radio live.yaml --channel awgn --blocks sent "$@" >radio.out
    wait_until has_lines blocks.jsonl "$(wc -l <sent)"
}

heard() {
    grep -E "^  $1: [1-9][0-9]* heard, 0 wrong" radio.out
}

# What must be the same in the lines that were sent and in those that were received.
essentials() {
    awk '{
        for (rest = $0; match(rest, /"(channel|sfn|slot|rnti|preamble|harq|sr|csi1|payload)": [^,}]*/); rest = substr(rest, RSTART + RLENGTH))
            print NR, substr(rest, RSTART, RLENGTH)
    }' "$1" | sort
}

received_as_sent() {
    [ -s sent ] && diff <(essentials sent) <(essentials blocks.jsonl) | cut -c 1-100
}

# counted NAME RESULT COUNT: in the metrics, and in the statistics.
counted() {
    control metrics >page && grep -qx "bbpool_$1_total{cell=\"[a-z]*\",result=\"$2\"} $3" page &&
        control stats >table && grep -qE "^  $1 +(.*, )?$2 $3(,|\$)" table
}

test_the_example_runs_every_channel() {
    sed "s/127.0.0.1/$(own_address)/; s/^    deadline_us: 10000$/&00/; s/wait_us: 5000/&0/; s/mtu: 9000/time_scale: 40/" \
        "$root/configs/control.yaml" >cell.yaml
    start_daemon cell.yaml --devices cpu:1,cpu:1 --pool hang_ms=0
    play --slots 100
    received_as_sent
    heard SSB && heard PDCCH && heard CSI-RS
    wait_until counted pucch detected 65
    counted pusch_uci ok 20
    counted prach searched 5
    grep -qx 'bbpool_prach_preambles_total{cell="control"} 5' page
    grep -qE '^bbpool_pdcch_total\{cell="control",result="ok"\} [1-9]' page
    control top -n 1 >table
    grep -A 1 '^CONTROL .* PREAMBLES$' table | grep -q '^control .* 5$'
    [ "$(wc -L <table)" -le 80 ]
}

# Format 1 begins in subframe 1 and lasts five slots. Nothing else is in the uplink.
test_a_long_preamble_spans_slots_that_have_nothing_else() {
    cell "priority: 1" "" "prach: {config_index: 44, fdm: 2, root_index: 5, zero_correlation_zone: 8}" "ssb: {}" >cell.yaml
    start_daemon cell.yaml --devices cpu:1 --pool hang_ms=0
    play --slots 60
    received_as_sent
    [ "$(grep -c '"slot": 2, ' blocks.jsonl)" = 6 ]
    wait_until counted prach searched 6
    counted prach given_up 0
}

test_special_slots_carry_control_channels_over_oran_and_a_reload_changes_them() {
    local windows='t1a_cp_dl_us: [0, 6000], t1a_cp_ul_us: [0, 6000], t1a_up_us: [0, 5500]'
    cell "tdd_pattern: DDDSU" "split: 7.2, compression: bfp, iq_bits: 9, $windows" "pucch: [$pucch]" \
        "ssb: {positions: '0000001', period_ms: 5}, pdcch: [$dci]" >cell.yaml
    start_daemon cell.yaml --devices cpu:1 --pool hang_ms=0
    play --slots 60
    received_as_sent
    grep -q '"slot": 3, ' blocks.jsonl
    heard SSB && heard PDCCH

    control reload >reloaded
    exits 1 '' grep 'changed cell' reloaded
    sed -i 's/1011001110001111/1111000111001101/' live.yaml
    control reload | grep -x 'changed cell a'
    control config | grep -q 'bits: "1111000111001101"'
    play --slots 60 --first-slot 400
    heard PDCCH

    sed -i 's/cce: 0/cce: 3/' live.yaml
    exits 2 'live.yaml:5: cells[0].downlink.pdcch[0].cce: 3 is' control reload
}

# The radio's file has no MAC, so it looks for the PDCCH too.
test_a_cell_with_a_mac_sends_only_its_ssb_while_the_mac_is_away() {
    cell "mac: {socket: $work/a.fapi, slots_ahead: 26}" "" "users: [{rnti: 1, mcs: 0}]" \
        "ssb: {period_ms: 5}, pdcch: [$dci]" >cell.yaml
    start_daemon cell.yaml --devices cpu:1 --pool hang_ms=0
    sed 's/mac: {[^}]*},//' live.yaml >radio.yaml
    "$bin/bbpool" radio radio.yaml --channel awgn --slots 80 >radio.out
    control metrics >page
    grep -qE '^bbpool_ssb_total\{cell="a",result="ok"\} [1-9]' page
    grep -qx 'bbpool_pdcch_total{cell="a",result="ok"} 0' page
    heard SSB
}

test_decode_and_encode_take_them_from_the_configuration() {
    cell "tdd_pattern: DDDSU" "" "pucch: [$pucch]" \
        "ssb: {period_ms: 5}, users: [{rnti: 1, mcs: 0, prbs: 1}]" >cell.yaml
    "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta --blocks sent >/dev/null
    "$bin/bbpool" decode cell.yaml rx.sigmf-meta --devices cpu:1 >blocks.jsonl
    received_as_sent
    printf '{"sfn": %d, "slot": 1, "rnti": 1, "payload": "c0ffee00"}\n' 0 2 >down.jsonl
    exits 0 '' "$bin/bbpool" encode cell.yaml down.jsonl -o tx.sigmf-meta --devices cpu:1
    grep -h '41 slots with 2 blocks and 4 SSBs' out messages
}

test_a_line_that_lacks_its_channel_is_told_so() {
    cell "priority: 1" "" "pucch: [$pucch]" "ssb: {}" >cell.yaml
    "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta >/dev/null
    echo '{"sfn": 0, "slot": 1, "rnti": 1, "format": 0, "symbol_start": 0, "symbols": 1, "harq_bits": 1}' >up.jsonl
    exits 2 'up.jsonl:1: channel: missing; the line has the keys of pucch' \
        "$bin/bbpool" decode cell.yaml rx.sigmf-meta --grants up.jsonl --devices cpu:1
    echo '{"sfn": 0, "slot": 1, "rnti": 1, "cce": 0, "level": 1, "bits": "1", "coreset": {"groups": "1"}}' >down.jsonl
    exits 2 'add "channel": "pdcch"' "$bin/bbpool" encode cell.yaml down.jsonl -o tx.sigmf-meta --devices cpu:1
}

run_tests
