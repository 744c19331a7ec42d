#!/usr/bin/env bash
# Radios that differ from the usual: in their carriers, antennas, phase term and time.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

unit=$PWD/packaging/bbpool.service.in

# cell KEYS FRONTHAUL_KEYS DOWNLINK_KEYS: a slot lasts 20 ms.
cell() {
    local address
    address=$(own_address)
    cat <<END
cells:
  - {name: a, pci: 7, scs_khz: 30, prbs: 24, deadline_us: 1000000, $1,
     fronthaul: {split: 7.2, time_scale: 40, wait_us: 100000, listen: '$address:5000', radio: '$address:5001', $2,
                 t1a_cp_dl_us: [0, 6000], t1a_cp_ul_us: [0, 6000], t1a_up_us: [0, 5500]},
     downlink: {lead_us: 12000, deadline_us: 6000, $3},
     uplink: {users: [{rnti: 1, mcs: 10}]}}
END
}

both_directions_pass() {
    "$bin/bbpool" radio live.yaml --channel awgn --slots 50 --blocks sent >radio.out
    grep -E 'RNTI 1: [1-9][0-9]* blocks?, 0 failed, 0 wrong' radio.out
    wait_until has_lines blocks.jsonl "$(wc -l <sent)"
    same_blocks blocks.jsonl sent
}

test_fdd_with_more_antennas_down_and_the_phase_term_left_to_the_du() {
    cell "antennas: 2, carrier_hz: 1747500000" "phase_compensation: du, downlink_eaxc: [8, 9, 10, 11]" \
        "antennas: 4, carrier_hz: 1842500000, users: [{rnti: 1, mcs: 20, dmrs: {ports: [0, 1, 2, 3]}}]" >cell.yaml
    start_daemon cell.yaml --devices cpu:1
    both_directions_pass
    # Users on another carrier get nothing.
    sed 's/1842500000/1747500000/' live.yaml >other.yaml
    "$bin/bbpool" radio other.yaml --channel awgn --slots 50 --first-slot 200 >radio.out
    grep -E 'RNTI 1: ([1-9][0-9]*) blocks?, \1 failed' radio.out
}

test_inspect_advises_on_unequal_antennas() {
    cell "antennas: 4" "mtu: 9000" "antennas: 2, users: [{rnti: 1, mcs: 4, dmrs: {ports: [1]}}]" >cell.yaml
    start_daemon cell.yaml --devices cpu:1
    setpriv --pdeathsig KILL "$bin/bbpool" radio live.yaml --channel awgn >radio.out &
    local radio=$!
    wait_until has_lines blocks.jsonl 20
    control capture 30 -o both.pcap
    kill "$radio"
    wait "$radio"
    "$bin/bbpool" inspect both.pcap >found
    grep -E 'antennas: 4.*, downlink: \{antennas: 2\}' found
    grep -x '  downlink_eaxc: \[0, 1\]' found
}

daemon_says() {
    grep -qF "$1" "$work/daemon.log"
}

# The emulated radio takes this host's clock for TAI, as a real one's grandmaster does under phc2sys -O 0.
radio_on_tai() {
    sed -E 's/clock: system(, system_timescale: utc)?/clock: system, system_timescale: tai/' live.yaml >tai.yaml
    "$bin/bbpool" radio tai.yaml --channel awgn --slots 30 --blocks sent >radio.out
}

# The slot in which the time was moved is waited for, so the first run after it may find no buffers.
radio_on_tai_is_served() {
    radio_on_tai && grep -qE 'RNTI 1: [1-9][0-9]* blocks?, 0 failed, 0 wrong' radio.out &&
        grep -qF "$(head -n 1 sent | grep -o '"payload": "[0-9a-f]*"')" blocks.jsonl
}

test_a_system_clock_on_tai_is_found_from_the_radio() {
    cell "antennas: 2" "clock: system" "users: [{rnti: 1, mcs: 4}]" >cell.yaml
    start_daemon cell.yaml --devices cpu:1
    radio_on_tai
    wait_until daemon_says "the system clock keeps TAI, 37 s ahead of UTC, by the radio's packets"
    wait_until radio_on_tai_is_served
}

test_a_timescale_that_is_given_holds_and_is_named_if_it_is_wrong() {
    cell "antennas: 2" "clock: system, system_timescale: utc" "users: []" >cell.yaml
    start_daemon cell.yaml --devices cpu:1
    radio_on_tai
    wait_until daemon_says "system_timescale is utc, but the radio"
    [ ! -s blocks.jsonl ]
    "$bin/bbpool" doctor tai.yaml >found || true
    grep -F 'keeps TAI, by system_timescale' found
}

test_a_vlan_over_udp_fails_the_check_but_a_stored_file_still_starts() {
    cell "antennas: 2" "vlan: 5" "users: []" >cell.yaml
    exits 2 'cell.yaml:3: cells[0].fronthaul.vlan: has no effect' "$bin/bbpoold" --check -c cell.yaml
    start_daemon cell.yaml --devices cpu:1
    daemon_says 'fronthaul.vlan: has no effect'
    "$bin/bbpool" doctor cell.yaml >found || true
    grep -F 'fronthaul.vlan: has no effect' found
}

# The unit's own command, as systemd would run it.
reload_as_the_unit_does() {
    local command
    command=$(sed -n '/^ExecReload=/,/[^\\]$/p' "$unit" |
        sed "s/^ExecReload=//; s/\\\\\$//; s/[\$][\$]/\$/g; s|@PREFIX@/bin|$bin|; s|@SYSCONFDIR@.*|live.yaml|")
    MAINPID=$daemon sh -c "$command"
}

test_the_unit_reports_what_the_daemon_made_of_a_reload() {
    cell "antennas: 2" "vlan: 5" "users: []" >cell.yaml
    start_daemon cell.yaml --devices cpu:1
    exits 0 '' reload_as_the_unit_does
    sed -i 's/pci: 7/pci: 7000/' live.yaml
    exits 2 'cells[0].pci' reload_as_the_unit_does
    echo '[' >>live.yaml
    exits 2 'live.yaml:' reload_as_the_unit_does
    wait_until reloads_were_refused 2
}

reloads_were_refused() {
    control stats --json | grep -qE "\"refused_reloads\": $1\b"
}

run_tests
