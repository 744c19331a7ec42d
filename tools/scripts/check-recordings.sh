#!/usr/bin/env bash
# check-recordings.sh BIN decode|replay DEVICES FOLDER...
#
# Each folder has cell.yaml, rx.sigmf-meta or rx.pcap, and expected.jsonl. `decode` runs it offline; `replay` sends it
# over UDP to a daemon, in slow motion. The blocks must be the expected ones. Ends with "N passed, N failed".
set -euo pipefail
bin=$1 mode=$2 devices=$3
shift 3
# shellcheck source=tools/scripts/lib.sh
source "$(dirname "$0")/lib.sh"
make_work_folder

decode() {
    "$bin/bbpool" decode "$1/cell.yaml" "$(recording_in "$1")" --devices "$devices" >"$work/blocks.jsonl"
}

replay() {
    awk -v address="$(own_address):5000" -v has_link="$(grep -c '^ *fronthaul:$' "$1/cell.yaml")" '
    function link(indent) {
        print indent "  listen: \"" address "\"\n" indent "  time_scale: 50\n" indent "  wait_us: 100000"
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
    "$bin/bbpool" radio "$work/live.yaml" --replay "$(recording_in "$1")" --reorder 0.1 >/dev/null &&
        wait_until has_lines "$work/blocks.jsonl" "$(wc -l <"$1/expected.jsonl")"
    stop_daemon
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
