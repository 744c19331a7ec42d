#!/usr/bin/env bash
# Emulated UEs attach under the test MAC. A UE tries again after whatever a busy host makes late, so no result hangs on
# timing.
root=$PWD
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

# demo_cell [SED_SCRIPT]: writes cell.yaml.
demo_cell() {
    sed -e "s/127.0.0.1/$(own_address)/" -e "${1:-}" "$root/configs/demo-attach.yaml" >cell.yaml
}

start_cell() {
    start_daemon cell.yaml --devices cpu:1
    setpriv --pdeathsig KILL "$bin/bbpool" radio cell.yaml >radio.out 2>&1 &
}

shows() {
    [[ $(control attaches --json) == *"$1"* ]]
}

test_the_log_the_table_and_the_capture_follow_an_attach() {
    demo_cell
    start_cell
    exits 0 '' control attaches
    grep -q '^cell demo: no preamble, after 0 SSBs .* the MAC is not running' out
    control log-level debug
    "$bin/bbpoolctl" -s control.sock capture --mac --seconds 600 -o pdus.pcap 2>capture.log &
    local capture=$!
    wait_until grep -q 'asked for capture' daemon.log
    exits 0 '' "$bin/bbpool" mac cell.yaml --attach --users 3 --seconds 0.3
    grep -q 'random access: 3 of 3 users attached' out
    grep -q ' 0 refused otherwise' out
    exits 0 '' control attaches demo
    grep -E '^ +[0-9]+ .* 17923 .* attached in [0-9.]+ ms' out
    shows '"state": "attached", "rnti": 17921,'
    control metrics | grep -x 'bbpool_attach_results_total{cell="demo",result="attached"} [3-9]'
    for step in 'preamble [0-9]* in' 'Msg2 in .* TC-RNTI 17921' 'Msg3 in .* identity 1' 'Msg4 in' 'complete in'; do
        grep "cell demo: attach [0-9]*: $step" daemon.log
    done
    kill $capture
    wait $capture
    [ "$(stat -c %a pdus.pcap)" = "$(printf %o $((0660 & ~$(umask))))" ]

    command -v tshark >/dev/null || return 0
    tshark -r pdus.pcap --enable-heuristic mac_nr_udp -T fields -e mac-nr.direction -e mac-nr.rnti-type \
        -e mac-nr.rar.temp_crnti -e _ws.col.Info -e nr-rrc.logicalChannelIdentity -e _ws.malformed >shown 2>/dev/null
    grep -q $'^1\t0\t\t.*MIB' shown
    grep -qE $'^1\t2\t(17921|0x4601)\t' shown
    grep -q $'^0\t3\t\t.*RRC Setup Request' shown
    grep -qE $'^1\t3\t\t.*RRC Setup .*\t1\t' shown
    exits 1 '' grep -i malformed shown
}

test_a_failed_attach_shows_where_it_stopped() {
    demo_cell
    start_cell
    # Without --attach the UEs send preambles, and the MAC only counts them.
    setpriv --pdeathsig KILL "$bin/bbpool" mac cell.yaml --users 1 >mac.out 2>&1 &
    wait_until shows '"state": "failed", "step": "msg2", "cause": "msg2_missing"'
    grep 'warning: cell demo: attach [0-9]* (preamble [0-9]*) stopped at Msg2: the MAC sent no response' daemon.log
    exits 0 '' control attaches
    grep -q ' failed at msg2  *msg2_missing$' out
    grep -q '^msg2_missing (attach [0-9]*): the MAC sent no response' out
    exits 0 ' MAC PDU' control capture 5 --mac -o pdus.pcap --seconds 60
}

test_the_demo_attaches_with_long_preambles_in_fdd() {
    demo_cell '/tdd_pattern/d; s/scs_khz: 30/scs_khz: 15/; s/bandwidth_mhz: 10/bandwidth_mhz: 5/; /carrier_hz/d
        s/config_index: 98/config_index: 27/; s/time_scale: 20/time_scale: 30/'
    echo 'pool: {devices: [cpu:1]}' >>cell.yaml # and not the emulated GPUs, which are far too slow
    exits 0 '' "$bin/bbpool" demo cell.yaml --seconds 2
    grep -q '4 of 4 users attached' out
    [ "$(grep -c ' attached in ' out)" -ge 4 ]
}

test_mistakes_are_named() {
    demo_cell 's/lead_us: 4000/precoding: zf/'
    exits 2 'a UE sounds only once it is attached' "$bin/bbpool" mac cell.yaml --attach
    exits 2 '--mac is for capture' control status --mac
    { echo cells: && write_cell a 12 2 "fronthaul: {listen: '$(own_address):5000'}"; } >cell.yaml
    start_daemon cell.yaml --devices cpu:1
    exits 2 'no cell has a MAC' control attaches
    exits 2 'no cell' control attaches b
    exits 2 'cell a has no MAC' control capture --mac -o pdus.pcap
    [ ! -e pdus.pcap ]
    sed -i 's/fronthaul: {/&transport: rfsim, /' live.yaml
    control reload
    exits 2 'connect a software UE to it' "$bin/bbpool" radio live.yaml
    exits 2 "needs another's UE or MAC" "$bin/bbpool" demo live.yaml
}

run_tests
