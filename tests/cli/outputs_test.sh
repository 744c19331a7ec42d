#!/usr/bin/env bash
# No command writes over its own input, or loses an earlier output by refusing.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

prepare() {
    echo "cells: [{name: a, pci: 7, scs_khz: 30, prbs: 4, antennas: 2, tdd_pattern: DDDSU,
        fronthaul: {split: 7.2, listen: \"$(own_address):5000\", radio: \"$(own_address):5001\"},
        uplink: {users: [{rnti: 1, mcs: 0}]},
        downlink: {precoding: zf, users: [{rnti: 1, mcs: 0, prbs: 1, srs: {}}]}}]" >cell.yaml
    "$bin/bbpool" radio cell.yaml --record rx --blocks sent >/dev/null
    "$bin/bbpool" radio cell.yaml --record rx.pcap >/dev/null
    echo '{"sfn": 0, "slot": 10, "rnti": 1, "payload": "c0ffee00"}' >blocks
    echo '{"sfn": 0, "slot": 4, "rnti": 1, "mcs": 99}' >grants
}

state() {
    find . -type f ! -name out ! -name messages -exec cksum {} + | sort
}

# harmless STATUS TEXT PROGRAM ARGUMENTS...: it ends so, and no file comes, goes or changes.
harmless() {
    local before
    before=$(state)
    exits "$1" "$2" "$bin/$3" "${@:4}"
    diff <(echo "$before") <(state)
}

test_an_output_is_never_an_input_under_any_name() {
    prepare
    ln -s cell.yaml soft
    ln cell.yaml hard
    local name
    for name in cell.yaml "$work/./cell.yaml" soft hard; do
        harmless 2 'would overwrite the configuration' bbpool radio cell.yaml --record new --blocks "$name"
    done
    harmless 2 'would overwrite the configuration' bbpool bler cell.yaml --svg hard
    harmless 2 'would overwrite the configuration' bbpool plan cell.yaml --trace soft
    harmless 2 'would overwrite the configuration' bbpool calibrate cell.yaml --devices cpu:1 -o soft
    harmless 2 'would overwrite the capture' bbpool inspect rx.pcap --svg rx.pcap
    harmless 2 'would overwrite the capture' bbpool encode cell.yaml blocks --sounding rx.pcap -o rx.pcap
    harmless 2 "would overwrite the recording's" bbpool encode cell.yaml blocks --sounding rx.sigmf-data -o rx
    harmless 2 'would overwrite the grants' bbpool radio cell.yaml --record new --grants grants --blocks grants
    ln -s blocks tx.sigmf-data
    harmless 2 'would overwrite the blocks' bbpool encode cell.yaml blocks --sounding rx -o tx
    mkdir dump
    ln -s ../rx.pcap dump/slot4-rnti1-channel.npy
    harmless 2 'would overwrite the capture' bbpool decode cell.yaml rx.pcap --dump dump
    echo 'output: {blocks: soft}' >>cell.yaml
    harmless 2 'output.blocks: soft is this configuration' bbpoold --check -c hard
    cp rx.pcap before
    # shellcheck disable=SC2094
    if "$bin/bbpool" inspect rx.pcap >>rx.pcap 2>messages; then false; fi
    cmp rx.pcap before
}

test_two_outputs_are_never_one_file() {
    prepare
    ln -s new.pcap dangling
    harmless 2 'are one file' bbpool radio cell.yaml --record new.pcap --blocks dangling
    harmless 2 'are one file' bbpool plan cell.yaml --trace sent --svg ./sent
}

test_a_refusal_keeps_the_earlier_output() {
    prepare
    harmless 2 'grants:1: mcs' bbpool radio cell.yaml --record rx --blocks sent --grants grants
    harmless 2 'grants:1: mcs' bbpool radio cell.yaml --record rx.pcap --grants grants
    harmless 2 'cannot create' bbpool radio cell.yaml --record rx --blocks none/sent
    harmless 2 'cannot create' bbpool radio cell.yaml --blocks sent --heard none/heard
    (ulimit -f 16 && harmless 1 'cannot write' bbpool radio cell.yaml --record rx --blocks sent --seed 2)
}

test_a_replaced_file_keeps_its_link_and_its_permissions() {
    prepare
    chmod 640 sent
    ln -s sent link
    "$bin/bbpool" radio cell.yaml --record rx --blocks link --slots 5 >/dev/null
    [ -L link ]
    [ "$(stat -c %a sent) $(wc -l <sent)" = '640 1' ]
}

test_pipes_devices_and_standard_output_are_written_in_place() {
    prepare
    echo earlier >log
    "$bin/bbpool" radio cell.yaml --record new --blocks /dev/stdout >>log
    diff <(grep -v recorded log) <(echo earlier && cat sent)
    "$bin/bbpool" radio cell.yaml --record new --blocks /dev/stdout | grep -v recorded | cmp - sent
    "$bin/bbpool" radio cell.yaml --record new --blocks /dev/fd/3 3>third >/dev/null
    cmp third sent
    "$bin/bbpool" inspect rx.pcap --svg /dev/null >/dev/null
    mkfifo piped.sigmf-data
    "$bin/bbpool" radio cell.yaml --record piped >/dev/null &
    wait_until test -s piped.sigmf-meta
    exits 0 '' "$bin/bbpool" decode cell.yaml piped
    same_blocks out sent
    [ -p piped.sigmf-data ]
}

run_tests
