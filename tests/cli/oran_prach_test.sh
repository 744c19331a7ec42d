#!/usr/bin/env bash
# PRACH with split 7.2: in captures, live with and without its C-plane, and under a MAC.
root=$PWD
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

preambles() {
    grep -o '"slot": [0-9]*, "symbol_start.*"preamble": [0-9]*' "$1"
}

test_a_capture_gives_the_preambles_of_every_kind_of_occasion() {
    local scs index
    for kind in '15 27' '30 44' '30 58' '30 86' '60 27' '30 116' '30 217'; do
        read -r scs index <<<"$kind"
        echo "cells: [{name: a, pci: 1, scs_khz: $scs, prbs: 25, antennas: 2,
            fronthaul: {split: 7.2, compression: bfp, iq_bits: 9, uplink_eaxc: [1, 0]},
            uplink: {prach: {config_index: $index, fdm: 2, root_index: 3, zero_correlation_zone: 12}}}]" >cell.yaml
        exits 0 '' "$bin/bbpool" radio cell.yaml --record rx.pcap --slots 12 --channel awgn --blocks sent
        grep -qE '"preamble": [0-9]+, "delay_ns": [0-9]+}$' sent # nothing was measured
        exits 0 '' "$bin/bbpool" decode cell.yaml rx.pcap --devices cpu:1
        [ "$(preambles out | wc -l)" -ge 2 ]
        diff <(preambles sent) <(preambles out)
    done
    exits 0 '' "$bin/bbpool" inspect rx.pcap
    grep -F 'prach_eaxc: [2, 3]' out
    sed -i 's/uplink_eaxc/prach_eaxc: [8, 9], &/' cell.yaml
    exits 0 'eAxC 3 was seen; prach_eaxc is [8, 9]' "$bin/bbpool" decode cell.yaml rx.pcap --devices cpu:1
    grep 'lacks PRACH packets' messages
    [ ! -s out ]
}

test_a_capture_may_have_nothing_but_the_prach() {
    command -v tshark >/dev/null || skip "tshark is not installed"
    for index in 44 217; do
        live_cell $index 'prach_cplane: true'
        exits 0 '' "$bin/bbpool" radio cell.yaml --record rx.pcap --slots 30 --channel awgn --blocks sent
        tshark -r rx.pcap -Y 'oran_fh_cus.filterIndex != 0' -F pcap -w prach.pcap
        exits 0 '' "$bin/bbpool" decode cell.yaml prach.pcap --devices cpu:1
        [ "$(wc -l <out)" -ge 2 ]
        diff <(preambles sent) <(preambles out)
        [ "$(grep -c rnti out || true)" = 0 ]
    done
}

test_the_lines_of_a_grants_file_may_lie_side_by_side() {
    echo 'cells: [{name: a, pci: 1, scs_khz: 30, prbs: 24, antennas: 2, fronthaul: {split: 7.2}}]' >cell.yaml
    for place in '"0", "prb_start": 20' '"A3", "prb_start": 12' '"C2", "symbol_start": 2'; do
        echo "{\"sfn\": 0, \"slot\": 0, \"channel\": \"prach\", \"format\": $place, \"root_index\": 5, \"zero_correlation_zone\": 9}"
    done >grants
    exits 2 'needs fronthaul.prach_eaxc' "$bin/bbpool" radio cell.yaml --record rx.pcap --slots 3 --grants grants
    sed -i 's/7.2/&, prach_eaxc: [0, 1]/' cell.yaml
    exits 0 '' "$bin/bbpool" radio cell.yaml --record rx.pcap --slots 3 --grants grants --channel awgn --blocks sent
    exits 0 '' "$bin/bbpool" decode cell.yaml rx.pcap --grants grants --devices cpu:1
    [ "$(wc -l <out)" = 3 ]
    diff <(preambles sent) <(preambles out)
}

# live_cell CONFIG_INDEX FRONTHAUL_KEYS: a slot lasts 20 ms, and the C-plane leaves 0.3 s before it.
live_cell() {
    local address
    address=$(own_address)
    echo "cells: [{name: a, pci: 1, scs_khz: 30, prbs: 24, antennas: 2, deadline_us: 1000000,
        fronthaul: {split: 7.2, listen: '$address:5000', radio: '$address:5001', time_scale: 40, wait_us: 20000,
                    t1a_cp_ul_us: [0, 9000], $2},
        uplink: {users: [{rnti: 1, mcs: 0, prb_start: 20}],
                 prach: {config_index: $1, prb_start: 0, root_index: 3, zero_correlation_zone: 12}}}]" >cell.yaml
}

# run_radio CONFIG: leaves the preambles that were `sent` and `found` after the first frame, before which there is no C-plane.
run_radio() {
    "$bin/bbpool" radio "$1" --slots 60 --channel awgn --blocks all >radio.out
    wait_until has_lines_of_users "$(grep -c rnti all)"
    preambles <(grep -v '"sfn": 0,' all) >sent
    preambles <(grep -v '"sfn": 0,' blocks.jsonl) >found || true
    [ -s sent ]
}

has_lines_of_users() {
    [ "$(grep -c rnti blocks.jsonl)" -ge "$1" ]
}

test_the_radio_sends_long_preambles_as_the_c_plane_asks() {
    live_cell 27 'prach_cplane: true'
    start_daemon cell.yaml --devices cpu:1
    run_radio cell.yaml
    diff sent found
}

test_the_radio_goes_by_the_c_plane_and_not_by_its_own_file() {
    live_cell 217 'prach_cplane: true'
    start_daemon cell.yaml --devices cpu:1
    sed 's/prb_start: 0,/prb_start: 6,/' cell.yaml >other.yaml
    run_radio other.yaml
    [ "$(grep -cFf <(sed 's/"prb_start": 6/"prb_start": 0/' sent) found || true)" -lt "$(($(wc -l <sent) / 2))" ]
}

test_a_radio_needs_no_c_plane_if_both_ends_say_so() {
    live_cell 217 'prach_cplane: false'
    start_daemon cell.yaml --devices cpu:1
    run_radio cell.yaml
    diff sent found
}

test_users_attach_under_a_mac() {
    sed "s/127.0.0.1/$(own_address)/" "$root/configs/oran-attach.yaml" >cell.yaml
    start_daemon cell.yaml --devices cpu:1
    setpriv --pdeathsig KILL "$bin/bbpool" radio cell.yaml >radio.out 2>&1 &
    exits 0 '' "$bin/bbpool" mac cell.yaml --attach --users 2 --seconds 0.1
    grep 'random access: 2 of 2 users attached' out
}

run_tests
