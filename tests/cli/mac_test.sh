#!/usr/bin/env bash
# bbpool mac, bbpoold and bbpool radio together. What a busy host makes late is sent again, so no result hangs on timing.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

# mac_cell KEYS [FRONTHAUL_KEYS] [TIME_SCALE]: writes cell.yaml.
mac_cell() {
    address=${address:-$(own_address)}
    cat >cell.yaml <<EOF
cells:
  - {name: a, pci: 7, scs_khz: 30, prbs: 12, antennas: 4, deadline_us: 100000, $1,
     fronthaul: {listen: '$address:5000', radio: '$address:5001', time_scale: ${3:-40}, wait_us: 10000, ${2:-}},
     mac: {socket: a.fapi, slots_ahead: 16}}
EOF
}

timing="lead_us: 5000, deadline_us: 2500"

# They end with the test, however that does.
start_radio() {
    setpriv --pdeathsig KILL "$bin/bbpool" radio cell.yaml --snr 14 "$@" >radio.out 2>&1 &
    radio=$!
}

start_mac() {
    setpriv --pdeathsig KILL "$bin/bbpool" mac cell.yaml >mac.out 2>&1 &
    mac=$!
}

finish() {
    kill "$radio"
    wait "$radio"
    stop_daemon
}

counted() {
    [ "$(control stats --json | json_number "$1")" -ge "$2" ]
}

# Waits for so many more.
more() {
    wait_until counted "$1" $(($(control stats --json | json_number "$1") + $2))
}

state_is() {
    [[ $(control status) == *"cell a: its MAC is $1"* ]]
}

# drive SLOTS [OPTIONS]: the MAC itself fails on a wrong byte, or a PUSCH without its one CRC.
drive() {
    exits 0 "" "$bin/bbpool" mac cell.yaml --transmissions 16 --slots "$@"
    cat out
    grep -q ' 0 refused otherwise' out
    [ "$(grep -cE 'link: .* [1-9][0-9]* at once, .* 0 lost, 0 unfinished' out)" = 2 ]
}

test_random_grants_arrive_whole_on_two_devices() {
    mac_cell "tdd_pattern: DDSUU, downlink: {precoding: zf, $timing}"
    start_daemon cell.yaml --devices cpu:1,cpu:1
    [ "$(stat -c %a a.fapi)" = 660 ]
    start_radio
    drive 300 --pcap blocks.pcap
    [ "$(grep -cE ' [1-9][0-9]* recovered by HARQ' out)" = 2 ]
    counted combined 1
    counted srs_reports 1
    control metrics >page
    grep -q '^bbpool_mac_events_total{cell="a",event="connections"} 1$' page
    finish
    test ! -e a.fapi -a ! -e a.fapi.air
    command -v tshark >/dev/null || return 0
    tshark -r blocks.pcap --enable-heuristic mac_nr_udp -T fields -e mac-nr.direction -e mac-nr.rnti -e _ws.malformed >shown 2>/dev/null
    [ "$(grep -cP '^[01]\t0x460[1-8]\t$' shown)" = "$(awk '/link:/ { sum += $4 + $7 } END { print sum }' out)" ]
}

# On a busy host some slots are lost, so it asks only that most of each channel is right, and next to none wrong.
channels_are_right() {
    local name
    for name; do
        awk -v name="$name" 'index($0, "  " name ": ") == 1 { sub(/.*: /, ""); found = $3 > $1 / 2 && $5 <= 1 + $1 / 50 }
            END { exit !found }' out
    done
}

test_every_control_channel_is_right_on_two_devices() {
    mac_cell "tdd_pattern: DDSUU, downlink: {$timing}"
    sed -i 's/prbs: 12/prbs: 25/' cell.yaml
    start_daemon cell.yaml --devices cpu:1,cpu:1
    start_radio
    drive 200
    channels_are_right "UCI on PUSCH" PUCCH PRACH SSB PDCCH CSI-RS
    counted uci_reports 1
    finish
}

test_and_with_the_files_ssb_and_preambles_that_span_slots() {
    mac_cell "downlink: {ssb: {period_ms: 10}, matrices: [{pmi: 3, layers: [{real: [1, -1]}]}], $timing},
        uplink: {prach: {config_index: 44, prb_start: 2, root_index: 22, zero_correlation_zone: 8}}"
    sed -i 's/prbs: 12/prbs: 25/' cell.yaml
    start_daemon cell.yaml --devices cpu:1
    start_radio
    drive 150
    channels_are_right PRACH SSB
    finish
}

test_and_with_o_ran_and_weights_from_sounding() {
    mac_cell "uplink: {channel_from: srs}, downlink: {$timing}" \
        "split: 7.2, compression: bfp, iq_bits: 9, t1a_cp_dl_us: [0, 2500], t1a_up_us: [0, 2400]"
    start_daemon cell.yaml --devices cpu:1
    start_radio
    drive 150
    finish
}

# The users' delay is the radio's, and the paths of TDLA30 add some 25 ns.
srs_shows_delay() {
    local mean
    mean=$(sed -nE 's/^  SRS: [0-9]+ with a timing advance, mean (-?[0-9]+) ns$/\1/p' out)
    [ "$mean" -ge $(($1 - 20)) ] && [ "$mean" -le $(($1 + 70)) ]
}

test_and_with_fewer_antennas_down_and_users_who_are_late() {
    mac_cell "carrier_hz: 1747500000, downlink: {antennas: 2, carrier_hz: 1842500000, $timing}" \
        "split: 7.2, phase_compensation: du, t1a_cp_dl_us: [0, 2500], t1a_up_us: [0, 2400]"
    sed -i 's/slots_ahead: 16/&, lbrm_layers: 2, uplink_lbrm: true/' cell.yaml
    start_daemon cell.yaml --devices cpu:1,cpu:1
    start_radio --delay-ns 600 --timing-ns 0
    drive 100
    srs_shows_delay 600
    finish
}

test_and_on_emulated_cuda() {
    [[ ${BBPOOL_CUDA_MODULE:-} == *emulated* ]] || skip "this needs the emulation"
    mac_cell "tdd_pattern: DU, downlink: {precoding: zf, $timing}" "" 400
    start_daemon cell.yaml --devices cuda:0 --pool hang_ms=0
    start_radio --delay-ns -150 --timing-ns 0
    drive 60
    srs_shows_delay -150
    channels_are_right PUCCH PDCCH
    finish
}

test_either_side_restarts_without_the_other() {
    mac_cell "downlink: {$timing}"
    start_daemon cell.yaml --devices cpu:1
    start_radio
    start_mac
    more crcs 20
    exits 1 "does the cell have another MAC" "$bin/bbpool" mac cell.yaml
    kill -KILL "$mac"
    wait_until state_is absent
    drive 150

    start_mac
    more crcs 20
    kill -KILL "$daemon"
    wait "$daemon" || true
    start_daemon cell.yaml --devices cpu:1
    more ok 20
    kill "$mac"
    wait "$mac"
    grep -q "connected again" mac.out
    finish
}

test_a_reload_hangs_up_only_on_the_mac_of_a_changed_cell() {
    mac_cell "downlink: {$timing}"
    start_daemon cell.yaml --devices cpu:1
    start_radio
    start_mac
    more crcs 20
    echo "log: {level: debug}" >>live.yaml
    control reload
    more crcs 20
    [ "$(grep -c "a MAC has connected" daemon.log)" = 1 ]
    sed -i 's/socket: a.fapi/socket: cell.yaml/' live.yaml
    exits 2 "cell.yaml exists and is not a socket" control reload
    sed -i 's/socket: cell.yaml/socket: a.fapi/; s/deadline_us: 100000/deadline_us: 90000/' live.yaml
    control reload
    more crcs 20
    [ "$(grep -c "a MAC has connected" daemon.log)" = 2 ]
    kill "$mac"
    wait "$mac"
    sed -i 's/mac: {[^}]*}/carrier_hz: 0/' live.yaml
    control reload
    [ ! -e a.fapi ]
    finish
}

test_a_mac_that_hangs_holds_up_no_other_cell() {
    mac_cell "downlink: {$timing}"
    write_cell b 12 2 "deadline_us: 1000000, fronthaul: {listen: '$address:5002', time_scale: 40}" >other
    sed -i "1r other" cell.yaml
    start_daemon cell.yaml --devices cpu:1
    start_radio
    start_mac
    wait_until state_is running
    more crcs 20
    kill -STOP "$mac"
    more on_time 100
    kill -CONT "$mac"
    more crcs 20
    kill "$mac"
    wait "$mac"
    finish
}

test_mistakes_are_named() {
    mac_cell "downlink: {precoding: zf}"
    exits 2 "raise that, or have fewer" "$bin/bbpool" mac cell.yaml --users 40
    start_daemon cell.yaml --devices cpu:1
    sed 's/pci: 7/pci: 8/' cell.yaml >other.yaml
    exits 2 "refused TLV 0x100C" "$bin/bbpool" mac other.yaml
    grep -qF "TLV 0x100C (phyCellId) is 8, but by pci it is 7" daemon.log
    sed 's/mac: {[^}]*}/carrier_hz: 0/' cell.yaml >other.yaml
    exits 2 "cell a has no mac.socket" "$bin/bbpool" mac other.yaml
}

run_tests
