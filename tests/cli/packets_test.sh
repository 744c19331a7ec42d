#!/usr/bin/env bash
# bbpoold with threads for its packets, with AF_XDP, and with several radios in a cell.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
enter_own_network "$@" || true

need_link() {
    [ -n "${BBPOOL_OWN_NETWORK:-}" ] || skip "it cannot make a network namespace with a veth pair"
    make_link
}

only_in_full() {
    [ "${BBPOOL_TEST_FULL:-}" = 1 ] || skip "only in make test-full"
}

# After the cell has been written.
need_xdp() {
    "$bin/bbpool" doctor cell.yaml >found || true
    ! grep -qE '^problem +xdp .*(not permitted|has no AF_XDP|Linux 6.6)' found || skip "$(grep -E '^problem +xdp' found)"
}

# cell NAME FRONTHAUL_KEYS [PRBS]: in both directions. A slot lasts 20 ms, and has 0.2 s each to be made and to leave.
cell() {
    echo "  - {name: $1, pci: 7, scs_khz: 30, prbs: ${3:-24}, antennas: 4, tdd_pattern: DU, deadline_us: 1000000,"
    echo "     fronthaul: {split: 7.2, compression: bfp, iq_bits: 9, time_scale: 40, wait_us: ${wait_us:-100000}, $2,"
    echo "                 t1a_cp_dl_us: [0, 6000], t1a_cp_ul_us: [0, 6000], t1a_up_us: [0, 5500]},"
    echo "     downlink: {lead_us: 12000, deadline_us: 6000, users: [{rnti: 1, mcs: 4}]},"
    echo "     uplink: {users: [{rnti: 1, mcs: 4}]}}"
}

threads() {
    echo "packets: {receive_threads: $1, send_threads: $2, steering: ${3:-eaxc}}"
    echo "metrics: {listen: '$address:9100'}"
    echo cells:
}

address=$(own_address)
ethernet="transport: ethernet, interface: du"
mac=02:00:5e:10:00
first=0

play() {
    local far=() link=()
    ! grep -q 'transport: ethernet' live.yaml || far=(at_radio) link=(--interface ru)
    "${far[@]}" "$bin/bbpool" radio live.yaml "${link[@]}" --channel awgn --blocks sent --heard heard "$@" >radio.out
}

# COUNT cells, each of which has had all its uplink decoded, and some of its downlink.
expect_both_directions() {
    wait_until has_lines blocks.jsonl "$(wc -l <sent)"
    same_blocks <(sort -s -k 2,2 blocks.jsonl) <(sort -s -k 2,2 sent)
    [ "$(grep '"payload"' heard | cut -d '"' -f 4 | sort -u | wc -l)" = "$1" ]
    [ "$(grep -c ' 0 wrong' radio.out)" = "$1" ]
}

status_has() {
    control status --json | grep -qF -- "$1"
}

count() {
    control stats --json | json_number "$1"
}

metric() {
    local page
    exec {page}<>"/dev/tcp/$address/9100"
    printf 'GET /metrics HTTP/1.0\r\n\r\n' >&"$page"
    awk -v name="bbpool_$1" '$1 == name { print $2 }' <&"$page"
}

thread_took() {
    [ "$(metric "receive_thread_packets_total{thread=\"$1\"}")" = "$2" ]
}

hears_the_radio() {
    local before
    before=$(count ok)
    play --slots 40 --first-slot $((first += 200))
    [ "$(count ok)" -gt "$before" ] && grep -q '"payload"' heard
}

# Cell a has two antennas on each of threads 0 and 1, and cell b all four on thread 2. Each sends 20 slots.
steer_two_cells() {
    { threads 3 2 && cell a "$1, receive_threads: [0, 1]" 273 && cell b "$2, receive_threads: [2]"; } >cell.yaml
    [[ $1 != *xdp* ]] || need_xdp
    start_daemon cell.yaml --devices cpu:1
    play --slots 40
    expect_both_directions 2
    local packets=$((20 * 14 * 2 * ${3:-1}))
    wait_until thread_took 0 $packets
    wait_until thread_took 1 $packets
    wait_until thread_took 2 $((20 * 14 * 4))
    [ "$(count packets) $(count out_of_sequence) $(count slots_complete)" = "$((2 * packets)) 0 20" ]
}

test_threads_share_an_interface_by_cell_and_eaxc() {
    need_link
    steer_two_cells "$ethernet, radio_mac: $mac:01, vlan: 5, uplink_eaxc: [256, 2, 4, 0], mtu: 9000" \
        "$ethernet, radio_mac: $mac:02"
}

test_so_they_do_through_xdp_with_frames_in_pieces() {
    need_link
    steer_two_cells "$ethernet, io: xdp, radio_mac: $mac:01, vlan: 5, uplink_eaxc: [256, 2, 4, 0], mtu: 9000" \
        "$ethernet, io: xdp, radio_mac: $mac:02"
    status_has '"xdp": "copy"'
    ip link show du | grep -q ' xdp '
    stop_daemon
    [[ $(ip link show du) != *xdp* ]]
}

test_threads_take_both_splits_over_udp_through_reloads() {
    {
        threads 2 2
        cell a "listen: '$address:5000', radio: '$address:5001'"
        write_cell b 12 4 "deadline_us: 1000000, fronthaul: {listen: '$address:5002', time_scale: 40, wait_us: 100000}"
    } >cell.yaml
    start_daemon cell.yaml --devices cpu:1
    # Through the wrap of frameId.
    play --slots 40 --first-slot 5100 --reorder 0.2 --duplicate 0.1
    wait_until has_lines blocks.jsonl "$(wc -l <sent)"
    same_blocks <(sort -s -k 2,2 blocks.jsonl) <(sort -s -k 2,2 sent)
    [ "$(count refused_duplicate)" -gt 0 ]
    sed 's/^control:.*/control: {socket: other.sock}/; /^metrics/d' live.yaml >other.yaml
    exits 1 'Address already in use' "$bin/bbpoold" -c other.yaml --devices cpu:1
    sed -i "s/$address:5000/$address:5004/; s/mcs: 10/mcs: 9/" live.yaml
    control reload >/dev/null
    wait_until hears_the_radio
    sed -i 's/receive_threads: 2/receive_threads: 1/' live.yaml
    exits 2 'packets: it changes only with a restart' control reload
    stop_daemon
}

test_xdp_follows_its_interface_and_leaves_other_traffic_alone() {
    only_in_full
    need_link
    { threads 0 1 && cell a "$ethernet, io: xdp, radio_mac: $mac:01, await_address: true"; } >cell.yaml
    need_xdp
    ip link del du
    start_daemon cell.yaml --devices cpu:1
    wait_until status_has 'interface du does not exist'
    make_link
    ip link set du mtu 1500
    at_radio ip link set ru mtu 1500
    wait_until hears_the_radio
    ip address add 10.9.0.1/24 dev du
    at_radio ip address add 10.9.0.2/24 dev ru
    [[ $(at_radio timeout 30 bash -c ': </dev/tcp/10.9.0.1/1' 2>&1) == *refused* ]]
    sed 's/^control:.*/control: {socket: other.sock}/; /^metrics/d; s/await_address: true/mtu: 1500/' live.yaml >other.yaml
    exits 1 'another program uses XDP on it' "$bin/bbpoold" -c other.yaml --devices cpu:1
    sed -i 's/io: xdp/io: socket/' live.yaml
    control reload >/dev/null
    [[ $(ip link show du) != *xdp* ]]
    wait_until hears_the_radio
}

# The radios have the same eAxC ids. One of them is silent for 2 s.
lose_a_radio() {
    start_daemon cell.yaml --devices cpu:1
    play --slots 120 --lose-radio 1 --lose-after 6 --lose-for 100
    expect_both_directions 1
    grep -qE 'cell a is degraded: radio 1 \(.*\) is lost, and it goes on with 3 of its 4 antennas' daemon.log
    [ "$(count slots_incomplete)" -lt 25 ]
    [ "$(metric 'radio_slots_without_total{cell="a",radio="1"}')" -ge 50 ]
    [ "$(metric 'radio_slots_without_total{cell="a",radio="0"}') $(metric 'radio_lost{cell="a",radio="1"}')" = '0 0' ]
    status_has '"losses": 1'
}

test_a_cell_goes_on_without_one_of_its_radios_over_udp() {
    only_in_full
    {
        threads 0 1
        wait_us=5000 cell a "radios: [{antennas: 3, listen: '$address:5000', radio: '$address:5001'},
                                       {antennas: 1, listen: '$address:5002', radio: '$address:5003'}]"
    } >cell.yaml
    lose_a_radio
}

test_and_over_ethernet_with_threads() {
    need_link
    {
        threads 2 2
        wait_us=5000 cell a "$ethernet, radios: [{antennas: 3, radio_mac: $mac:01, vlan: 5},
                                                  {antennas: 1, radio_mac: $mac:02, vlan: 6}]"
    } >cell.yaml
    lose_a_radio
}

# 64 antennas send 110 Gb/s.
test_the_doctor_and_the_plan_say_what_a_large_cell_takes() {
    need_link
    echo "cells: [{name: a, pci: 1, scs_khz: 30, prbs: 273, antennas: 64, uplink: {users: [{rnti: 1, mcs: 1}]},
          fronthaul: {split: 7.2, compression: bfp, iq_bits: 9, $ethernet, radio_mac: $mac:01, mtu: 9000}}]" >cell.yaml
    "$bin/bbpool" doctor cell.yaml >out || true
    grep -qE '^(warning +xdp +io: xdp suits du, whose uplink takes 5\..* cores|ok +xdp .* does not tell)' out
    grep -qE "^warning +receive_threads +the engine's thread needs 5\." out
    sed -i 's/mtu: 9000/mtu: 9000, io: xdp/' cell.yaml
    exits 0 '' "$bin/bbpool" plan cell.yaml --devices sim:h100 --only lroc --no-search --slots 1
    grep -qF 'that takes packets: {receive_threads: 2, send_threads: 1}; the configuration has 0 and 1' out
    echo 'packets: {receive_threads: 2}' >>cell.yaml
    "$bin/bbpool" doctor cell.yaml >out || true
    grep -qE '^ok +receive_threads +thread 0, the busiest of 2, needs 0\.7' out
}

# Each case compares the slots with what it sent.
test_the_benchmarks_move_whole_slots() {
    only_in_full
    exits 0 '' "$bin/bbpool" bench queues-9000 --seconds 0 --json
    grep -qE '^\{"case": "queues-9000", "us": [0-9.]+, "one_queue_us": [0-9.]+, "runs": 32, "packets": 896, "ratio"' out
    need_link
    { threads 0 1 && cell a "$ethernet, io: xdp, radio_mac: $mac:01"; } >cell.yaml
    need_xdp
    exits 0 '' "$bin/bbpool" bench veth-9000 --seconds 0 --json
    grep -qE '"runs": 3, "packets": 896, .*"xdp_mode": "copy", "ratio": [0-9.]+, .*"socket": .*"softirq_us": ' out
}

run_tests
