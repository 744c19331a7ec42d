#!/usr/bin/env bash
# bbpoold, bbpoolctl and `bbpool radio` on loopback. Slots are slow and deadlines long, so that no result hangs on timing.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

# write_config [WAIT_US]: two cells of different shapes.
write_config() {
    local address timing="time_scale: 10, wait_us: ${1:-1000000}"
    address=$(own_address)
    {
        echo cells:
        write_cell a 12 4 "deadline_us: 1000000, fronthaul: {listen: '$address:5000', $timing}"
        write_cell b 25 2 "deadline_us: 1000000, tdd_pattern: DU, fronthaul: {listen: '$address:5001', $timing}"
    } >cell.yaml
}

radio() {
    "$bin/bbpool" radio live.yaml --blocks sent "$@" >radio.out
}

counts() {
    test "$(control stats --json | json_number "$1")" "$2" "$3"
}

# Cells take turns in any order, and each keeps its own.
expect_all_sent() {
    wait_until has_lines blocks.jsonl "$(wc -l <sent)"
    same_blocks <(sort -s -k 2,2 blocks.jsonl) <(sort -s -k 2,2 sent)
}

run_two_cells() {
    write_config
    start_daemon cell.yaml "$@"
    radio --slots 12 --first-slot 20475 --reorder 0.2 --duplicate 0.1
    expect_all_sent
    [ "$(wc -l <sent)" = 36 ]
}

# The second user's rate is too high for what nulling the first leaves.
test_spare_time_saves_blocks_that_failed() {
    echo "cells: [{name: a, pci: 1, scs_khz: 30, prbs: 4, antennas: 2, deadline_us: 1000000,
        fronthaul: {listen: '$(own_address):5000', time_scale: 10, wait_us: 1000000},
        uplink: {users: [{rnti: 1, mcs: 1}, {rnti: 2, mcs: 20, dmrs: {ports: [1]}}]}}]" >cell.yaml
    start_daemon cell.yaml --devices cpu:1
    radio --slots 16 --snr 14
    wait_until has_lines blocks.jsonl 32
    grep -q '"saved_by_sic": true' blocks.jsonl
    wait_until counts saved_blocks = "$(grep -c saved_by_sic blocks.jsonl)"
    stop_daemon
}

test_two_cells_decode_through_reordering_and_duplicates() {
    run_two_cells --devices cpu:1,cpu:1
    wait_until counts ok = 24
    counts refused_duplicate -gt 0
    counts bits_ok -gt 24000
    control status | grep -E '^(cpu1 +1 +1 worker|b +(receiving|silent) +30 +25 +2 +2 )' >rows
    [ "$(wc -l <rows)" = 2 ]
    control stats >table
    grep -q 'blocks  *ok 12, failed 0' table
    stop_daemon
    [ ! -e control.sock ]
}

test_the_same_on_a_gpu() {
    [ -n "${BBPOOL_CUDA_MODULE:-}" ] || skip "there is no CUDA module"
    run_two_cells --devices cuda
}

test_the_same_without_io_uring() {
    BBPOOL_NO_IO_URING=1 run_two_cells --devices cpu:1
    grep -q 'recvmmsg, not io_uring' daemon.log
}

test_slots_go_ahead_with_lost_packets() {
    write_config 20000
    start_daemon cell.yaml --devices cpu:2
    radio --cell a --slots 10 --loss 0.02
    wait_until has_lines blocks.jsonl 20
    counts slots_incomplete -gt 0
    grep -q '"crc_ok": true.*"missing_samples"' blocks.jsonl
    [ -z "$(comm -23 <(good_blocks blocks.jsonl | sort) <(good_blocks sent | sort))" ]
}

test_junk_is_counted_and_a_recording_can_be_replayed_twice() {
    write_config
    start_daemon cell.yaml --devices cpu:2
    "$bin/bbpool" radio cell.yaml --cell a --record rx --slots 3 --first-slot 41 --blocks once >/dev/null
    echo hello >"/dev/udp/$(sed -n "s/.*listen: '\(.*\):5000.*/\1/p" cell.yaml)/5000"
    wait_until counts refused_short = 1
    : >sent
    for _ in 1 2; do
        "$bin/bbpool" radio cell.yaml --cell a --replay rx.sigmf-meta >/dev/null
        cat once >>sent
        expect_all_sent
    done
    counts restarts = 1
    wait_until grep -q 'cell a: refused_short +1' daemon.log
}

test_a_radio_that_starts_first_waits_and_loses_nothing() {
    write_config
    "$bin/bbpool" radio cell.yaml --slots 4 --blocks sent >radio.out 2>radio.log &
    local radio=$!
    wait_until grep -q 'waiting for a daemon' radio.log
    start_daemon cell.yaml --devices cpu:1
    wait $radio
    expect_all_sent
    kill -HUP "$daemon"
    wait_until grep -q 'reload is done' daemon.log
    stop_daemon
}

test_cells_that_the_host_has_no_memory_for_are_refused() {
    {
        echo 'control: {socket: control.sock}'
        echo cells:
        for i in {1..256}; do
            echo "  - {name: c$i, pci: 1, scs_khz: 30, prbs: 275, antennas: 256, fronthaul: {listen: '$(own_address):$((5000 + i))'}}"
        done
    } >cell.yaml
    exits 2 'MB of memory, and this host has' "$bin/bbpoold" -c cell.yaml --devices "$(printf 'cpu:1,%.0s' {1..15})cpu:1"
}

test_a_deadline_that_cannot_be_met_is_reported() {
    write_config
    sed -i 's/deadline_us: 1000000/deadline_us: 1/; s/time_scale: 10/time_scale: 1/' cell.yaml
    start_daemon cell.yaml --devices cpu:1
    radio --cell a --slots 2
    wait_until has_lines blocks.jsonl 4
    [ "$(grep -cE '"timing": "(given_up|late)"' blocks.jsonl)" = 4 ]
    counts on_time = 0
}

test_a_second_daemon_is_refused_and_a_killed_one_is_replaced() {
    write_config
    start_daemon cell.yaml --devices cpu:1
    exits 1 'another bbpoold' "$bin/bbpoold" -c live.yaml
    control status >/dev/null
    kill -KILL "$daemon"
    { stop_daemon || true; } 2>/dev/null
    [ -S control.sock ]
    write_config
    start_daemon cell.yaml --devices cpu:1
}

run_tests
