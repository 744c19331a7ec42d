#!/usr/bin/env bash
# Captures: `bbpool decode`, `encode`, `radio` and `inspect` on them.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

link='split: 7.2, compression: bfp, iq_bits: 9, vlan: 5, radio_mac: "02:00:00:00:00:0a", uplink_eaxc: [7, 300]'

# A record of this cell, with one antenna's symbol, has this many bytes.
record_bytes=$((16 + 18 + 16 + 24 * 28))

# write_config FRONTHAUL [KEYS]
write_config() {
    echo cells:
    write_cell a 24 2 "${2:+$2, }fronthaul: {$1}"
}

# record FRONTHAUL KEYS [OPTIONS]: makes cell.yaml, rx.pcap and sent.
record() {
    write_config "$1" "$2" >cell.yaml
    "$bin/bbpool" radio cell.yaml --record rx.pcap --blocks sent --channel flat "${@:3}" >/dev/null
}

decode() {
    "$bin/bbpool" decode --devices cpu:1 "$@"
}

# refused TEXT SED: with cell.yaml changed so.
refused() {
    sed "$2" cell.yaml >other.yaml
    exits 2 "$1" decode other.yaml rx.pcap
    [ ! -s out ]
}

need() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}

test_frames_count_on_from_the_first_frame_id() {
    record "$link" 'tdd_pattern: DDDSU' --first-slot 5110
    exits 0 '' decode cell.yaml rx.pcap
    same_blocks out sent
    [ ! -s messages ]
    grep -q '"sfn": 256' out
    record "$link" '' --first-slot 20478 --slots 4
    exits 0 '' decode cell.yaml rx.pcap --first-slot 20000
    same_blocks out sent
    exits 0 '' decode cell.yaml <(cat rx.pcap) --first-slot 20000
    same_blocks out sent
}

test_grants_reach_the_uplink_of_an_s_slot() {
    echo '{"sfn": 0, "slot": 3, "rnti": 9, "mcs": 4, "symbol_start": 2, "symbols": 12}' >grants
    record "$link" 'tdd_pattern: DDDSU, special_slot: {downlink: 0, uplink: 12}' --grants grants
    exits 0 '' decode cell.yaml rx.pcap --grants grants
    same_blocks out sent
}

test_split_8_is_captured_too_and_sigmf_stays_in_the_time_domain() {
    record 'split: 8' 'fft_size: 384' --slots 3
    write_config 'split: 8' >plain.yaml
    exits 0 '' decode plain.yaml rx.pcap
    same_blocks out sent
    refused 'an FFT of 384, and fft_size is 512' s/384/512/
    refused 'antennas [0, 1], and the cell has 3' 's/antennas: 2/antennas: 3/'
    refused 'it is of split 8' 's/split: 8/split: 7.2/'
    exits 0 '' "$bin/bbpool" inspect rx.pcap
    grep -q 'FFT of 384, antennas 0-1' out
    write_config "$link, listen: \"$(own_address):5000\"" >cell.yaml
    "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta --blocks sent --slots 2 >/dev/null
    exits 0 '' decode cell.yaml rx.sigmf-meta
    same_blocks out sent
    exits 2 'replay a capture' "$bin/bbpool" radio cell.yaml --replay rx.sigmf-meta
}

test_a_difference_from_the_configuration_is_named() {
    record "$link" 'tdd_pattern: DDDSU' --slots 40
    refused 'MAC 02:00:00:00:00:0a, and radio_mac is 02:00:00:00:00:0b' s/:0a/:0b/
    refused 'VLAN 5, and vlan is 6' 's/vlan: 5/vlan: 6/'
    refused 'eAxC [7, 300], and uplink_eaxc has 8' s/300/8/
    refused '24 PRBs, and the cell 25' 's/prbs: 24/prbs: 25/'
    refused '24 PRBs, and the cell 23' 's/prbs: 24/prbs: 23/'
    refused 'spacing of 30 kHz, and scs_khz is 15' 's/scs_khz: 30/scs_khz: 15/'
    refused 'spacing of 30 kHz, and scs_khz is 60' 's/scs_khz: 30/scs_khz: 60/'
    refused 'iq_bits: 9, compression_header: static}, and the cell {compression: none' s/bfp/none/
    refused 'the cell {compression: bfp, iq_bits: 12' 's/iq_bits: 9/iq_bits: 12/'
    refused 'compression_header: dynamic}' 's/bfp/bfp, compression_header: dynamic/'
    refused 'in the pattern ---SU, and the cell has tdd_pattern DDSUD' s/DDDSU/DDSUD/
    refused 'symbols 10 to 13 of slot 18' s/DDDSU/DDSUU/
    refused "lacks 'split: 7.2'" 's/fronthaul: {[^}]*}, //'
}

# damage RECORD OFFSET OCTAL: changes a byte of a message in rx.pcap.
damage() {
    printf '%b' "\\0$3" | dd of=rx.pcap bs=1 seek=$((24 + $1 * record_bytes + 16 + 18 + $2)) conv=notrunc status=none
}

test_a_few_damaged_headers_cost_only_their_packets() {
    record "$link" '' --slots 4
    damage 30 14 100 # startPrbu 64
    damage 34 11 303 # slotId 3
    damage 38 9 100  # frameId 64
    damage 42 15 001 # numPrbu 1
    exits 0 'lacks packets of 1 slot' decode cell.yaml rx.pcap
    grep -q "2 messages outside the cell's grid" messages
    same_blocks <(sed 3,4d out) <(sed 3,4d sent)
}

# rewrite AWK: passes each record of rx.pcap through a program, as a line with a field of hex for each byte.
rewrite() {
    local escaped
    escaped=$(od -An -v -j 24 -t x1 -w$record_bytes rx.pcap | awk "$1" | sed -E 's/ *([0-9a-f]{2})/\\x\1/g' | tr -d '\n')
    truncate -s 24 rx.pcap
    printf '%b' "$escaped" >>rx.pcap
}

test_a_wrong_ecpri_size_is_advised_on_and_ignored() {
    local size
    for size in '02 b0' '02 a8' '00 00'; do # 02 ac is right
        record "$link" '' --slots 2
        rewrite "{ \$37 = \"$size\"; \$38 = \"\"; print }"
        exits 2 'set fronthaul.ignore_ecpri_size: true' decode cell.yaml rx.pcap
        exits 0 '' "$bin/bbpool" inspect rx.pcap
        grep -q '^  ignore_ecpri_size: true' out
        grep -q '24 PRBs, compression bfp, 9 bits' out
        write_config "$link, ignore_ecpri_size: true" >cell.yaml
        exits 0 '' decode cell.yaml rx.pcap
        same_blocks out sent
        [ ! -s messages ]
    done
}

test_a_capture_needs_only_the_granted_prbs_and_symbols() {
    local user='"rnti": 1, "mcs": 10, "prb_start": 4, "prbs": 20, "symbol_start": 2, "symbols": 10'
    local cell="name: a, pci: 7, scs_khz: 30, antennas: 2, fronthaul: {$link}"
    echo "cells: [{$cell, prbs: 24, uplink: {users: [{$user}]}}]" >cell.yaml
    "$bin/bbpool" radio cell.yaml --record rx.pcap --blocks sent --channel flat --slots 6 >/dev/null
    rewrite 'int((NR - 1) % 28 / 2) >= 2 && int((NR - 1) % 28 / 2) < 12'
    sed -i 's/prbs: 24/prbs: 51/' cell.yaml
    exits 0 '' decode cell.yaml rx.pcap
    same_blocks out sent
    [ ! -s messages ]

    # Slots with an odd id are absent, as they would be at 15 kHz.
    rewrite 'int((NR - 1) / 20) % 2 == 0'
    printf "{\"sfn\": 0, \"slot\": %d, $user}\\n" 0 2 4 >grants
    exits 0 '' decode cell.yaml rx.pcap --grants grants
    same_blocks out <(sed -n '1p; 3p; 5p' sent)
    [ ! -s messages ]
    sed -i '2s/"prbs": 20/"prbs": 21/' grants
    exits 0 'lacks packets of 1 slot' decode cell.yaml rx.pcap --grants grants
}

test_a_wrong_capture_is_refused_before_its_end() {
    record "$link" '' --slots 200
    sed -i 's/vlan: 5/vlan: 6/' cell.yaml
    tail -c +25 rx.pcap >records
    exits 2 'by its first 512 MiB: its uplink is on VLAN 5' decode cell.yaml \
        <(cat rx.pcap && for _ in {1..1000}; do cat records || break; done)
}

test_more_than_the_cell_needs_is_passed_over() {
    record "${link/:0a/:0b}" '' --slots 5 --seed 2
    mv rx.pcap other.pcap
    record "$link" '' --slots 5
    cat other.pcap <(tail -c +25 rx.pcap) >both.pcap
    exits 0 'taking the uplink from 02:00:00:00:00:0a' decode cell.yaml both.pcap
    same_blocks out sent
    echo "cells: [{name: a, pci: 7, scs_khz: 30, prbs: 24, antennas: 1, tdd_pattern: DDDSU,
        fronthaul: {${link/7, /}}, uplink: {users: [{rnti: 1, mcs: 10}]}}]" >fewer.yaml
    exits 0 'eAxC 7 was seen' decode fewer.yaml rx.pcap
    grep -q 'not of the uplink' messages
    [ "$(wc -l <out)" = 1 ]
}

test_a_capture_that_is_cut_short_gives_its_whole_slots() {
    local bytes
    record "$link" '' --slots 3
    head -n 4 sent >whole
    for bytes in $((60 * record_bytes)) $((60 * record_bytes + 100)) $((56 * record_bytes + 9)); do
        head -c $((24 + bytes)) rx.pcap >cut.pcap
        exits 0 'is cut short' decode cell.yaml cut.pcap
        same_blocks out whole
        [ "$(wc -l <out)" = 4 ]
    done
    head -c $((24 + record_bytes)) rx.pcap >cut.pcap
    exits 0 'is cut short' decode cell.yaml cut.pcap
    [ ! -s out ]
}

test_what_is_no_capture_is_named() {
    record "$link" '' --slots 1
    : >empty.pcap
    exits 2 'empty.pcap: is empty' decode cell.yaml empty.pcap
    exits 2 'cannot open the capture' decode cell.yaml none.pcap
    exits 2 'not a pcap or pcapng capture' "$bin/bbpool" inspect cell.yaml
    exits 2 'Is a directory' "$bin/bbpool" inspect .
    gzip -k rx.pcap
    exits 2 "unpack it with 'gzip -d'" decode cell.yaml rx.pcap.gz
    head -c 10 rx.pcap >cut.pcap
    exits 2 'header is damaged or cut short' decode cell.yaml cut.pcap
    head -c 24 rx.pcap >cut.pcap
    exits 2 'holds no packets' decode cell.yaml cut.pcap
    exits 2 'nothing to draw' "$bin/bbpool" inspect cut.pcap --svg grid.svg
    [ ! -e grid.svg ]
}

test_wiresharks_conversions_decode_or_are_explained() {
    need editcap
    record "$link" '' --slots 3
    editcap -F pcapng rx.pcap rx.pcapng
    mergecap -w twice.pcapng rx.pcap rx.pcapng
    exits 0 '' decode cell.yaml twice.pcapng
    same_blocks out sent
    editcap rx.pcap lossy.pcapng 40
    exits 0 'lacks packets of 1 slot' decode cell.yaml lossy.pcapng
    [ "$(wc -l <out)" = 6 ]
    editcap -s 96 rx.pcap snapped.pcapng
    exits 2 'a snap length of 96 bytes has cut 84 packets of up to 706' decode cell.yaml snapped.pcapng
    editcap -T ieee-802-11 rx.pcap radio.pcapng
    exits 2 'its link type is 802.11' decode cell.yaml radio.pcapng
}

test_inspect_needs_no_configuration_and_its_block_decodes() {
    record "$link, compression_header: dynamic" 'tdd_pattern: DDDSU' --slots 20
    exits 0 '' "$bin/bbpool" inspect rx.pcap --json
    grep -qF '"uplane_messages": 144, "cplane_messages": 0, "vlans": [5], "eaxc": [7, 300], ' out
    grep -qF '"prbs": 24, "iq_bits": 9, "compression": "bfp", "compression_header": "dynamic", "scs_khz": 30' out
    exits 0 '' "$bin/bbpool" inspect <(cat rx.pcap) --svg grid.svg
    grep -q 'scs_khz: 30, prbs: 24, antennas: 2, tdd_pattern: DDDSU' out
    grep -q 'by GPS time' out
    {
        printf 'cells:\n  - name: a\n'
        sed -n 's/^# For a cell with //p' out | sed 's/, \([a-z_]*: [^{]\)/\n\1/g; s/, special.*//' | sed '/^uplink/d; s/^/    /'
        echo '    pci: 7'
        echo '    uplink: {users: [{rnti: 1, mcs: 10}, {rnti: 2, mcs: 4, dmrs: {ports: [1]}}]}'
        sed -n '/^fronthaul:/,$s/^/    /p' out
    } >pasted.yaml
    exits 0 '' decode pasted.yaml rx.pcap
    same_blocks out sent
    # The first slot's uplink begins at symbol 10.
    grep -q '[z"]M10 [0-9]*h1v' grid.svg
    ! grep -q '[z"]M9 ' grid.svg
}

test_the_picture_of_a_long_capture_is_small() {
    record "$link" '' --slots 1000
    exits 0 '' "$bin/bbpool" inspect rx.pcap --svg grid.svg
    [ "$(wc -c <grid.svg)" -lt 200000 ]
    grep -q '[z"]M279 ' grid.svg
}

test_encode_writes_the_slots_that_have_blocks_or_nothing() {
    echo "cells: [{name: a, pci: 7, scs_khz: 30, prbs: 4, antennas: 2, fronthaul: {$link, downlink: {iq_bits: 12}},
        downlink: {users: [{rnti: 1, mcs: 0, prbs: 1}]}, uplink: {users: [{rnti: 1, mcs: 0}]}}]" >cell.yaml
    printf '{"sfn": %d, "slot": %d, "rnti": 1, "payload": "c0ffee00"}\n' 1023 19 0 0 0 5 >blocks
    exits 0 '' "$bin/bbpool" encode cell.yaml blocks -o tx.pcap
    exits 0 '' "$bin/bbpool" inspect tx.pcap --json
    grep -qF '"uplane_messages": 84, "cplane_messages": 6,' out
    grep -qF '"directions": ["downlink"], "category": "A", "prbs": 4, "iq_bits": 12' out
    grep -qF '"span_slots": 7, "slots": 3' out
    grep -qF '"least_us": -350.0' out
    exits 2 'only downlink packets' decode cell.yaml tx.pcap
    cp tx.pcap before
    echo '{"sfn": 0, "slot": 6, "rnti": 2, "payload": "00"}' >>blocks
    exits 2 'blocks:4' "$bin/bbpool" encode cell.yaml blocks -o tx.pcap
    sed -i 4d blocks
    (ulimit -f 4 && exits 1 'cannot write the capture' "$bin/bbpool" encode cell.yaml blocks -o tx.pcap)
    exits 2 'written as .pcap' "$bin/bbpool" encode cell.yaml blocks -o tx.pcapng
    cmp tx.pcap before
    [ "$(echo tx.*)" = tx.pcap ]
}

test_zero_forcing_takes_its_soundings_from_a_capture() {
    echo "cells: [{name: a, pci: 7, scs_khz: 30, prbs: 4, antennas: 2, tdd_pattern: DDDSU, fronthaul: {$link},
        downlink: {precoding: zf, users: [{rnti: 1, mcs: 0, prbs: 1, srs: {}}]}}]" >cell.yaml
    "$bin/bbpool" radio cell.yaml --record rx.pcap >/dev/null
    echo '{"sfn": 0, "slot": 10, "rnti": 1, "payload": "c0ffee00"}' >blocks
    exits 0 '' "$bin/bbpool" encode cell.yaml blocks --sounding rx.pcap -o tx.pcap
    grep -q 'recorded 1 slot with 1 block' out
    exits 2 'both be captures' "$bin/bbpool" encode cell.yaml blocks --sounding rx.pcap -o tx.sigmf-meta
}

test_a_replayed_capture_keeps_its_gaps() {
    record "$link" '' --slots 6
    { head -c $((24 + 56 * record_bytes)) rx.pcap && tail -c $((28 * record_bytes)) rx.pcap; } >gap.pcap
    sed -i 5,10d sent
    write_config "${link/:0a/:0c}, listen: \"$(own_address):5000\", time_scale: 50, wait_us: 100000" \
        'deadline_us: 1000000' >cell.yaml
    start_daemon cell.yaml --devices cpu:1
    exits 0 'has nothing of 3 uplink slots' "$bin/bbpool" radio live.yaml --replay gap.pcap
    grep -q 'sent 3 uplink slots' out
    wait_until has_lines blocks.jsonl 6
    stop_daemon
    same_blocks blocks.jsonl sent
}

capture_loopback() {
    ip link set lo up
    timeout 60 tcpdump -i any -Z root -U -w any.pcap udp 2>tcpdump.log &
    local capturer=$! status=0
    wait_until grep -qs listening tcpdump.log && start_daemon cell.yaml --devices cpu:1 &&
        "$bin/bbpool" radio live.yaml --slots 3 --blocks sent --channel flat >/dev/null &&
        wait_until has_every_block || status=1
    [ -z "${daemon:-}" ] || stop_daemon
    kill $capturer
    wait
    return $status
}

has_every_block() {
    decode cell.yaml any.pcap >out 2>/dev/null && has_lines out 6
}

test_tcpdump_on_any_interface_decodes() {
    need tcpdump
    need ip
    unshare -n true 2>/dev/null || skip "a network namespace cannot be made"
    write_config 'split: 7.2, listen: "[::1]:5000", time_scale: 50' >cell.yaml
    bin=$bin work=$work unshare -n bash -c "$(declare -f); capture_loopback"
    same_blocks out sent
}

run_tests
