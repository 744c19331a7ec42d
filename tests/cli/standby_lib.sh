# For the tests with two daemons, or with a pod. The first daemon is that of lib.sh, and the second has its live.yaml.
# shellcheck shell=bash
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

second() {
    "$bin/bbpoolctl" -s second.sock "$@"
}

start_second() {
    setpriv --pdeathsig KILL "$bin/bbpoold" -c live.yaml --socket second.sock "$@" 2>second.log &
    second=$!
    wait_until second status >/dev/null 2>&1
}

stop_second() {
    kill "$second"
    wait "$second"
}

# says TEXT COMMAND...
says() {
    [[ $("${@:2}" 2>&1) == *"$1"* ]]
}

slots_sent() {
    "$1" stats --json | sed 's/.*"downlink": //' | json_number sent
}

has_sent() {
    [ "$(slots_sent "$1")" -ge "$2" ]
}

# sends_more CONTROL: waits for 20 further downlink slots.
sends_more() {
    wait_until has_sent "$1" $(($(slots_sent "$1") + 20))
}

# timed_cell FRONTHAUL_KEYS: an item of `cells` that sends by the system's clock, and so needs no radio.
timed_cell() {
    echo "  - {name: a, pci: 7, scs_khz: 30, prbs: 24, antennas: 2, tdd_pattern: DDDU, deadline_us: 100000,"
    echo "     fronthaul: {split: 7.2, clock: system, time_scale: 40, $1,"
    echo "                 t1a_cp_dl_us: [0, 3000], t1a_cp_ul_us: [0, 3000], t1a_up_us: [0, 2500]},"
    echo "     downlink: {lead_us: 6000, deadline_us: 3000, users: [{rnti: 1, mcs: 4}]}, uplink: {users: [{rnti: 1, mcs: 10}]}}"
}

# The second daemon takes the cell on command, is stopped until the first has it again, and wakes.
hand_over_and_hang() {
    second takeover
    sends_more second
    kill -STOP "$second"
    sends_more control
    kill -CONT "$second"
    wait_until says 'cell a: standby' second status
    sends_more control
    says '"silent": 1' control status --json
}

# start_capture FILTER INTERFACE [COMMAND_TO_RUN_IT_UNDER...]
start_capture() {
    "${@:3}" setpriv --pdeathsig KILL tshark -i "$2" -f "$1" -a duration:120 -w air.pcapng 2>tshark.log &
    capture=$!
    wait_until grep -qs 'Capture started' tshark.log
}

# expect_senders FIELD COUNT: by that field of Wireshark's, so many senders took turns, and no slot had packets of two.
expect_senders() {
    kill "$capture"
    wait "$capture"
    tshark -r air.pcapng -d udp.port==5001,ecpri -T fields -e "$1" -eoran_fh_cus.{frameId,subframe_id,slotId} >frames
    [ "$(cut -f 1 frames | uniq | wc -l)" = "$2" ]
    [ "$(cut -f 2- frames | sort -u | wc -l)" -gt 60 ]
    [ -z "$(sort -u frames | cut -f 2- | sort | uniq -d)" ]
}

# Makes standard input config/bbpool.yaml as the kubelet does: that is a link through ..data, which is turned.
publish() {
    local next
    mkdir -p config
    next=$(mktemp -d config/..XXXXXX)
    chmod 755 "$next"
    cat >"$next/bbpool.yaml"
    ln -s "${next#config/}" config/..next
    mv -T config/..next config/..data
    ln -sfn ..data/bbpool.yaml config/bbpool.yaml
}
