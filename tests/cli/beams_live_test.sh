#!/usr/bin/env bash
# bbpoold with an emulated radio of category B, which knows of the beams only what the packets tell it.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

# beams_cell FRONTHAUL_KEYS UPLINK_KEYS DOWNLINK_KEYS [KEYS]: writes cell.yaml. A slot lasts 20 ms, and each step has
# 0.1 s or more, so that a busy host is not late.
beams_cell() {
    address=${address:-$(own_address)}
    cat >cell.yaml <<END
cells:
  - {name: a, pci: 7, scs_khz: 30, prbs: 24, antennas: 16, tdd_pattern: ${pattern:-DDSUU}, deadline_us: 5000, ${4:+$4,}
     fronthaul: {split: 7.2, category: B, compression: bfp, iq_bits: 9, time_scale: 40, wait_us: 10000,
                 listen: '$address:5000', radio: '$address:5001', $1,
                 t1a_cp_ul_us: [0, 3000], t1a_cp_dl_us: [0, 3000], t1a_up_us: [0, 2800]},
     uplink: {channel_from: srs, $2},
     downlink: {precoding: zf, lead_us: 6000, deadline_us: 3000, $3}}
END
}

# Four users on the same PRBs and two DM-RS ports, whom only the right weights keep apart.
users='users: [{rnti: 1, mcs: 16, prbs: 20, dmrs: {ports: [0], id: 1}, srs: {symbol_start: 10}},
    {rnti: 2, mcs: 16, prbs: 20, dmrs: {ports: [2], id: 1}, srs: {symbol_start: 11}},
    {rnti: 3, mcs: 16, prbs: 20, dmrs: {ports: [0], id: 2}, srs: {symbol_start: 12}},
    {rnti: 4, mcs: 16, prbs: 20, dmrs: {ports: [2], id: 2}, srs: {symbol_start: 13}}]'
in_time='weights_lead_us: 6000'

# It ends with the test, however that does.
start_radio() {
    setpriv --pdeathsig KILL "$bin/bbpool" radio live.yaml --seconds 120 "$@" >radio.out 2>&1 &
    radio=$!
}

stop_radio() {
    kill "$radio"
    wait "$radio"
}

# count SECTION KEY: the first such number after the first such section of the cell's counts.
count() {
    control stats --json | sed -E "s/\"$1\": /\n/" | tail -n 1 | json_number "$2"
}

reaches() {
    [ "$(count "$1" "$2")" -ge "$3" ]
}

# Waits for so many more.
more() {
    wait_until reaches "$1" "$2" $(($(count "$1" "$2") + $3))
}

# says PATTERN COMMAND...
says() {
    [[ $(control "${@:2}") =~ $1 ]]
}

# Of the blocks that the radio's users sent, and that were sent to them.
expect_none_lost() {
    "$bin/bbpool" radio live.yaml --slots 80 --blocks sent >radio.out
    cat radio.out
    [ "$(wc -l <sent)" -ge 40 ]
    wait_until has_decoded_all
    [ "$(grep -cE '^  RNTI [1-4]: [1-9][0-9]* blocks, 0 failed, 0 wrong' radio.out)" = 4 ]
}

has_decoded_all() {
    [ -z "$(comm -13 <(good_blocks blocks.jsonl | sort) <(good_blocks sent | sort))" ]
}

test_no_block_is_lost_before_or_after_a_reload_to_the_other_extension() {
    beams_cell 'clock: system, downlink: {compression: modulation}' "$in_time, $users" "$users"
    start_daemon cell.yaml --devices cpu:1
    expect_none_lost
    sed -i 's/downlink: {compression: modulation}/beamforming: {extension: 1}/' live.yaml
    control reload
    expect_none_lost
    [ "$(count weights replaced) $(count weights too_late)" = '0 0' ]
    reaches srs slots_complete 20
    says '"antennas": 16, .*"category": "B", "uplink_streams": 4, "downlink_streams": 4' status --json
    says 'bbpool_srs_packets_total.cell="a". [1-9]' metrics
}

# Its SRS come ten slots late, which is 0.2 s.
test_the_radios_clock_serves_too_and_blocks_do_not_wait_for_srs() {
    local with_data=${users//symbol_start: 1?/period_slots: 5, offset_slots: 4, symbol_start: 13}
    with_data=$(awk '{ sub(/srs: \{/, "symbols: 13, srs: {comb: 4, comb_offset: " NR - 1 ", ") } 1' <<<"$with_data")
    beams_cell 'clock: radio, ta4_srs_us: [5000, 6000]' "$in_time, $with_data" "$with_data"
    start_daemon cell.yaml --devices cpu:1
    expect_none_lost
    reaches srs slots_complete 5
    [ "$(count latency_us p50)" -lt 100000 ]
}

# Each uplink slot follows a new sounding, so none can use weights that are there already.
test_late_weights_lose_blocks_and_are_counted() {
    pattern=DDDSU beams_cell 'clock: system' "$in_time, $users" "$users"
    start_daemon cell.yaml --devices cpu:1
    start_radio
    more blocks ok 8
    sed -i "s/$in_time/weights_lead_us: 3001/" live.yaml
    control reload
    wait_until says "most of its uplink's weights are late" status
    local failed
    failed=$(count blocks failed)
    more weights replaced 10
    reaches blocks failed $((failed + 24))
    says 'bbpool_uplink_weights_late_total.cell="a",result="replaced". [1-9]' metrics
    sed -i "s/weights_lead_us: 3001/$in_time/" live.yaml
    control reload
    more blocks ok 16
    stop_radio
}

# fields FILTER FIELD: each value that tshark finds in rx.pcap, once.
fields() {
    tshark -r rx.pcap -o oran_fh_cus.oran.num_weights_per_bundle:16 -o oran_fh_cus.oran.num_bf_antennas:16 \
        -Y "$1" -T fields -e "$2" 2>/dev/null | tr ',' '\n' | sort -un | xargs
}

test_a_capture_has_the_weights_the_granted_prbs_and_the_late_srs() {
    beams_cell 'clock: system' "$in_time, $users" "$users"
    start_daemon cell.yaml --devices cpu:1
    start_radio
    more blocks ok 8
    control capture 5 -o rx.pcap
    stop_radio
    "$bin/bbpool" decode live.yaml rx.pcap --devices cpu:1 >decoded
    [ "$(grep -c '"payload"' decoded)" = 8 ]
    command -v tshark >/dev/null || skip "tshark is not installed"
    local uplink='oran_fh_cus.data_direction == 0'
    [ "$(fields "$uplink && oran_fh_cus.extType" oran_fh_cus.extType)" = 11 ]
    [ "$(fields "$uplink && oran_fh_cus.extType" oran_fh_cus.numPrbc)" = 20 ]
    [ "$(tshark -r rx.pcap -Y "$uplink && oran_fh_cus.numPrbu == 24" 2>/dev/null | wc -l)" = $((16 * 4)) ]
}

# mac_cell [SED_SCRIPT]
mac_cell() {
    beams_cell "clock: system, uplink_streams: 4, downlink_streams: 4, prach_eaxc: [8, 9, 10, 11]" "$in_time" \
        'ssb: {positions: "1", period_ms: 20}' 'mac: {socket: a.fapi, slots_ahead: 18, max_layers: 4}'
    sed -i "${1:-}" cell.yaml
    start_daemon cell.yaml --devices cpu:1
    start_radio --snr 25 "${@:2}"
}

# The radio sends only what is asked for, and the daemon must wait for just that.
drive() {
    exits 0 '' "$bin/bbpool" mac live.yaml --transmissions 16 --users 4 --slots 120
    cat out
    grep -q ' 0 refused otherwise' out
    [ "$(grep -cE 'link: .* [1-9][0-9]* at once, .* 0 lost, 0 unfinished' out)" = 2 ]
    reaches mac srs_reports 1
    reaches mac preambles 1
    grep -qE 'SSB: [1-9] sent, [1-9] right' out
    [ "$(count fronthaul slots_incomplete)" -lt $(($(count fronthaul slots_complete) / 10)) ]
    stop_radio
}

# frameId wraps at slot 5120, before the first SRS.
test_the_srs_has_the_cells_slot_numbers_when_time_follows_the_radio() {
    mac_cell 's/clock: system/clock: radio/' --first-slot 5100
    wait_until reaches fronthaul slots_unwanted 3
    drive
}

test_the_test_macs_random_grants_arrive() {
    mac_cell
    drive
}

test_they_do_so_with_category_a_too() {
    [ "${BBPOOL_TEST_FULL:-}" = 1 ] || skip "it is for make test-full"
    mac_cell "s/antennas: 16/antennas: 4/; s/category: B, //; s/[a-z]*_streams: 4, //g; s/$in_time//; s/system/radio/"
    drive
}

test_users_attach_on_static_beams() {
    mac_cell
    exits 0 '' "$bin/bbpool" mac live.yaml --attach --users 2 --seconds 0.1
    grep 'random access: 2 of 2 users attached' out
    stop_radio
}

run_tests
