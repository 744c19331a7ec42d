#!/usr/bin/env bash
# check-massive.sh BIN DEVICES CONFIG...: runs each cell live, in both directions, until each has carried BLOCKS (1000)
# blocks, and wants none of them lost or wrong. The channel is TDLA30 at 25 dB and 10 Hz, and each slot is spread over all
# the devices. Ends with "N passed, N failed".
set -uo pipefail
bin=$1 devices=$2 wanted=${BLOCKS:-1000}
shift 2
# shellcheck source=tools/scripts/lib.sh
source "$(dirname "$0")/lib.sh"
make_work_folder

check() {
    local users slots
    start_daemon "$1" --devices "$devices" --pool lroc.spread=always || return
    users=$(control status --json | json_number users)
    # One slot in five is uplink, and the first ones come before any sounding.
    slots=$((5 * ((wanted + users - 1) / users + 1)))
    "$bin/bbpool" radio "$work/live.yaml" --slots $slots --snr 25 --channel TDLA30 --doppler-hz 10 \
        --blocks "$work/sent.jsonl" >"$work/radio.out"
    wait_until has_lines "$work/blocks.jsonl" "$(wc -l <"$work/sent.jsonl")"
    stop_daemon
    grep warning "$work/daemon.log"
    awk -F ', "' -v name="$1 on $devices" -v wanted="$wanted" '
        FILENAME ~ /sent.jsonl$/ { sent[$1 $2 $3 $4 $NF]; up++; next }
        FILENAME ~ /blocks.jsonl$/ && /"sounding": "none"/ { up--; next }
        FILENAME ~ /blocks.jsonl$/ {
            right += /"timing": "on_time"/ && ($1 $2 $3 $4 $NF) in sent
            up_db += substr($0, index($0, "sinr_db") + 10, 6)
            next
        }
        { split($0, word, " ") }
        / downlink slots;/ { if (missed = word[6] - word[4]) print }
        /^  RNTI / { down += word[3]; bad += word[5] + word[7]; down_db += word[3] * word[13] }
        END {
            good = up >= wanted && right == up && down >= wanted && bad + missed == 0
            printf "%s %s: uplink %d of %d blocks right and on time at %.1f dB; downlink %d of %d at %.1f dB, %d slots missed\n",
                good ? "ok   " : "FAIL ", name, right, up, up ? up_db / up : 0, down - bad, down, down ? down_db / down : 0, missed
            exit !good
        }' "$work/sent.jsonl" "$work/blocks.jsonl" "$work/radio.out"
}

failed=0
for config in "$@"; do
    check "$config" || failed=$((failed + 1))
done
echo "$(($# - failed)) passed, $failed failed"
[ $failed = 0 ]
