#!/usr/bin/env bash
# sensitivity.sh BBPOOL [OPTIONS]: the PUSCH points of TS 38.104, as a table in Markdown. The options go to `bbpool bler`.
# It fails unless each has 70 % of full throughput at 1 dB below the standard's SNR.
set -euo pipefail
bbpool=${1:?usage: sensitivity.sh BBPOOL [OPTIONS OF bbpool bler]}
shift
here=$(dirname "$0")
# shellcheck source=tools/scripts/lib.sh
source "$here/lib.sh"

# Reference channel, layers, channel, Doppler, and the standard's SNR over all layers for 4 and for 8 antennas.
points='A3-14 1 TDLB100 400 -5.8 -8.7
A4-14 1 TDLC300 100 6.5 3.2
A5-14 1 TDLA30 10 9.0 5.8
A3-28 2 TDLB100 400 -2.2 -5.2
A4-28 2 TDLC300 100 11.6 7.1'

# calculate EXPRESSION
calculate() {
    awk "BEGIN { printf \"%.2f\", ($1) }"
}

# measure NAME LAYERS CHANNEL DOPPLER ANTENNAS LISTED OPTIONS...
measure() {
    local name=$1 layers=$2 channel=$3 doppler=$4 antennas=$5 listed=$6 required goal result throughput low reached
    local bler=("$bbpool" bler "$here/../../configs/reference/g-fr1-${name,,}.yaml" --cell "${antennas}rx"
        --channel "$channel" --doppler-hz "$doppler" --harq 4 --errors 0 --json)
    shift 6
    required=$(calculate "$listed - 10 * log($layers) / log(10)")
    goal=$(calculate "$required - 1")
    result=$("${bler[@]}" --snr "$goal" --blocks 500 "$@")
    throughput=$(json_number throughput <<<"$result")
    low=$(sed -E 's/.*"throughput_interval": \[([^,]*),.*/\1/' <<<"$result")
    result=$("${bler[@]}" --snr "$(calculate "$goal - 3"):$goal" --blocks 100 "$@")
    reached=-
    [[ $result = *'"throughput_70_snr_db": null'* ]] || reached=$(calculate "$(json_number throughput_70_snr_db <<<"$result")")
    echo "| G-FR1-$name | $channel, $doppler Hz | $antennas | $listed | $required | $goal |" \
        "$(calculate "$throughput") ($(calculate "$low")) | $reached |"
    [ "$(calculate "$throughput >= 0.7")" = 1.00 ] || missed=$((missed + 1))
}

missed=0
echo '| Reference channel | Channel | Antennas | Listed | For a layer | Goal | Throughput at the goal | SNR for 70 % |'
echo '|---|---|---|---|---|---|---|---|'
while read -r name layers channel doppler four eight; do
    measure "$name" "$layers" "$channel" "$doppler" 4 "$four" "$@"
    measure "$name" "$layers" "$channel" "$doppler" 8 "$eight" "$@"
done <<<"$points"
[ $missed = 0 ] || { echo "$missed of the points missed 70 %" >&2 && exit 1; }
