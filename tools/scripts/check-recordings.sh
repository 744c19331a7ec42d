#!/usr/bin/env bash
# check-recordings.sh BIN decode|replay|ethernet DEVICES FOLDER...
#
# Each folder has cell.yaml, rx.sigmf-meta or rx.pcap, and expected.jsonl. `decode` runs it offline; `replay` sends it
# over UDP to a daemon, in slow motion; `ethernet` does that over a veth pair between network namespaces of its own. The
# blocks must be the expected ones. Ends with "N passed, N failed".
set -euo pipefail
bin=$1 mode=$2 devices=$3
# shellcheck source=tools/scripts/lib.sh
source "$(dirname "$0")/lib.sh"
if [ "$mode" = ethernet ]; then
    enter_own_network "$@" || { echo "skipped: it cannot make a network namespace with a veth pair" && exit; }
    make_link
fi
shift 3
make_work_folder

decode() {
    "$bin/bbpool" decode "$1/cell.yaml" "$(recording_in "$1")" --devices "$devices" >"$work/blocks.jsonl"
}

# play FOLDER LINK_KEYS RADIO...
play() {
    awk -v keys="$2" -v has_link="$(grep -c '^ *fronthaul:$' "$1/cell.yaml")" '
    function link(indent) {
        for (i = split(keys ";time_scale: 50;wait_us: 100000", lines, ";"); i > 0; i--)
            print indent "  " lines[i]
    }
    { print }
    match($0, /^ *fronthaul:$/) { link(substr($0, 1, RLENGTH - 10)) }
    match($0, /^[ -]+antennas:/) {
        indent = sprintf("%" RLENGTH - 9 "s", "")
        print indent "deadline_us: 1000000"
        if (!has_link) {
            print indent "fronthaul:"
            link(indent)
        }
    }' "$1/cell.yaml" >"$work/cell.yaml"
    start_daemon "$work/cell.yaml" --devices "$devices" || return 1
    "${@:3}" "$work/live.yaml" --replay "$(recording_in "$1")" --reorder 0.1 >/dev/null &&
        wait_until has_lines "$work/blocks.jsonl" "$(wc -l <"$1/expected.jsonl")"
    stop_daemon
}

replay() {
    play "$1" "listen: $(own_address):5000" "$bin/bbpool" radio
}

ethernet() {
    play "$1" 'transport: ethernet;interface: du;radio_mac: 02:00:00:00:00:02;mtu: 9000' \
        at_radio "$bin/bbpool" radio --interface ru
}

passed=0 failed=0
for folder in "$@"; do
    if "$mode" "$folder" && cmp -s <(good_blocks "$work/blocks.jsonl") <(good_blocks "$folder/expected.jsonl"); then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "$(basename "$folder"): $mode on $devices does not give the expected blocks"
    fi
done
echo "$passed passed, $failed failed"
[ $failed = 0 ] && [ $passed -gt 0 ]
