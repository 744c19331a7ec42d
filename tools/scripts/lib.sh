# What the demo, the checks and the tests share. Source it; it needs `bin`, the folder of the programs.
# shellcheck shell=bash

# Makes a scratch folder, $work. It goes when the script ends, and so does a daemon that is still running.
make_work_folder() {
    work=$(mktemp -d)
    daemon=
    trap '[ -z "$daemon" ] || stop_daemon || true; rm -rf "$work"' EXIT
    trap 'exit 130' INT TERM
}

# wait_until COMMAND...: tries for up to a minute.
wait_until() {
    local limit=$((SECONDS + 60))
    until "$@"; do
        [ $SECONDS -lt $limit ] || return 1
        sleep 0.02
    done
}

control() {
    "${bin:?}/bbpoolctl" -s "$work/control.sock" "$@"
}

answers_or_is_gone() {
    control status >/dev/null 2>&1 || ! kill -0 "$daemon" 2>/dev/null
}

# start_daemon CONFIG [OPTIONS]: runs a copy of it, $work/live.yaml, whose socket, blocks.jsonl and daemon.log are in
# $work. Returns when the daemon is ready.
start_daemon() {
    {
        awk '/^[^ #-]/ { own = /^(control|output):/ } !own' "$1"
        printf 'control: {socket: "%s"}\noutput: {blocks: "%s"}\n' "$work/control.sock" "$work/blocks.jsonl"
    } >"$work/live.yaml"
    shift
    : >"$work/blocks.jsonl"
    "$bin/bbpoold" -c "$work/live.yaml" "$@" 2>"$work/daemon.log" &
    daemon=$!
    wait_until answers_or_is_gone && control status >/dev/null 2>&1 && return
    cat "$work/daemon.log" >&2
    stop_daemon || true
    return 1
}

# Returns the daemon's exit status.
stop_daemon() {
    local pid=$daemon
    daemon=
    kill "$pid" 2>/dev/null || true
    wait "$pid"
}

# A loopback address that no other run of these scripts is using.
own_address() {
    echo "127.$((BASHPID / 62500 + 1)).$((BASHPID / 250 % 250)).$((BASHPID % 250 + 1))"
}

# The lines of blocks that hold a payload, cut down to what must match.
good_blocks() {
    awk -F ', "' '/"payload": / { print $1, $2, $3, $4, $NF }' "$@"
}

# recording_in FOLDER: its SigMF recording, or else its capture.
recording_in() {
    if [ -e "$1/rx.sigmf-meta" ]; then echo "$1/rx.sigmf-meta"; else echo "$1/rx.pcap"; fi
}

has_lines() {
    [ "$(wc -l <"$1")" -ge "$2" ]
}

# json_number KEY: its first value in the JSON on standard input.
json_number() {
    awk -v key="\"$1\": " 'i = index($0, key) { print substr($0, i + length(key)) + 0; exit }'
}

# Runs the script again in a network namespace of its own, unless it is in that. Returns 1 if it cannot have one.
enter_own_network() {
    local unshare=(unshare --net)
    if [ -n "${BBPOOL_OWN_NETWORK:-}" ]; then
        ip link set lo up
        return
    fi
    "${unshare[@]}" true 2>/dev/null || unshare+=(--map-root-user)
    "${unshare[@]}" ip link add name du type veth peer name ru 2>/dev/null || return 1
    BBPOOL_OWN_NETWORK=1 exec "${unshare[@]}" bash "$0" "$@"
}

has_own_network() {
    [ "$(readlink "/proc/$1/ns/net")" != "$(readlink /proc/self/ns/net)" ]
}

# at_radio COMMAND...: runs it at the far end of the link.
at_radio() {
    nsenter --net="/proc/$radio_host/ns/net" "$@"
}

# After enter_own_network: a veth pair from `du` here to `ru` in another namespace, which lasts as long as the script.
make_link() {
    if [ -z "${radio_host:-}" ]; then
        unshare --net tail --pid=$$ -f /dev/null >/dev/null 2>&1 &
        radio_host=$!
        wait_until has_own_network $radio_host
    fi
    ip link del du 2>/dev/null || true
    ip link add name du mtu 9000 type veth peer name ru mtu 9000 netns "$radio_host"
    ip link set du up
    at_radio ip link set ru up
}
