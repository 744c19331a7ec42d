#!/usr/bin/env bash
# sensitivity.sh [--quick] BBPOOL [OPTIONS]: the points of TS 38.104 8.2 to 8.4 and the false alarms, as tables in
# Markdown. The options go to `bbpool bler`. It fails unless each point is met at 1 dB below the standard's SNR, and
# false alarms are within their limits. --quick takes only the rows marked `quick`, with fewer trials and no curves.
# ONLY=PATTERN takes the rows that match it.
set -euo pipefail
shopt -s inherit_errexit
quick=
[ "${1:-}" != --quick ] || { quick=1 && shift; }
bbpool=${1:?usage: sensitivity.sh [--quick] BBPOOL [OPTIONS OF bbpool bler]}
shift
options=("$@")
here=$(dirname "$0")
# shellcheck source=tools/scripts/lib.sh
source "$here/lib.sh"

# Reference channel, layers, channel, Doppler, antennas, and the standard's SNR over all layers.
# Tables 8.2.1.2-7 and, for A3-32, 8.2.2.2-2.
pusch_points='A3-14 1 TDLB100 400 4 -5.8
A3-14 1 TDLB100 400 8 -8.7
A4-14 1 TDLC300 100 4 6.5
A4-14 1 TDLC300 100 8 3.2
A5-14 1 TDLA30 10 4 9.0
A5-14 1 TDLA30 10 8 5.8
A3-28 2 TDLB100 400 4 -2.2
A3-28 2 TDLB100 400 8 -5.2
A4-28 2 TDLC300 100 4 11.6
A4-28 2 TDLC300 100 8 7.1
A3-32 1 TDLB100 400 2 -2.5 quick
A3-32 1 TDLB100 400 4 -5.7 quick
A3-32 1 TDLB100 400 8 -8.4'

# Configuration, cell, channel, the rate that is limited, the standard's table, and its SNR.
control_points='pucch-0 short-10mhz-2rx TDLC300 missed_ack 8.3.2.2-2 9.8
pucch-0 short-10mhz-4rx TDLC300 missed_ack 8.3.2.2-2 3.4 quick
pucch-0 short-100mhz-4rx TDLC300 missed_ack 8.3.2.2-2 3.3
pucch-0 long-10mhz-2rx TDLC300 missed_ack 8.3.2.2-2 4.2
pucch-0 long-10mhz-4rx TDLC300 missed_ack 8.3.2.2-2 -0.3 quick
pucch-0 long-100mhz-4rx TDLC300 missed_ack 8.3.2.2-2 -0.8
pucch-1 10mhz-2rx TDLC300 nack_to_ack 8.3.3.1.2-2 -2.8 quick
pucch-1 10mhz-4rx TDLC300 nack_to_ack 8.3.3.1.2-2 -8.1
pucch-1 10mhz-2rx TDLC300 missed_ack 8.3.3.2.2-2 -3.9
pucch-1 10mhz-4rx TDLC300 missed_ack 8.3.3.2.2-2 -8.0 quick
pucch-1 100mhz-4rx TDLC300 missed_ack 8.3.3.2.2-2 -8.3
pucch-2 ack-10mhz-2rx TDLC300 missed_ack 8.3.4.1.2-2 5.5
pucch-2 ack-10mhz-4rx TDLC300 missed_ack 8.3.4.1.2-2 0.3 quick
pucch-2 ack-100mhz-4rx TDLC300 missed_ack 8.3.4.1.2-2 0.4
pucch-2 uci-10mhz-2rx TDLC300 uci_bler 8.3.4.2.2-2 0.5
pucch-2 uci-10mhz-4rx TDLC300 uci_bler 8.3.4.2.2-2 -3.3 quick
pucch-2 uci-100mhz-4rx TDLC300 uci_bler 8.3.4.2.2-2 -3.4
pucch-3 test1-10mhz-2rx TDLC300 uci_bler 8.3.5.2-2 0.9
pucch-3 test1-10mhz-4rx TDLC300 uci_bler 8.3.5.2-2 -3.1 quick
pucch-3 test1-100mhz-4rx TDLC300 uci_bler 8.3.5.2-2 -3.5
pucch-3 test2-10mhz-2rx TDLC300 uci_bler 8.3.5.2-2 1.8 quick
pucch-3 test2-10mhz-4rx TDLC300 uci_bler 8.3.5.2-2 -2.9
pucch-3 test2-100mhz-4rx TDLC300 uci_bler 8.3.5.2-2 -3.0
pucch-4 10mhz-2rx TDLC300 uci_bler 8.3.6.2-2 3.1 quick
pucch-4 10mhz-4rx TDLC300 uci_bler 8.3.6.2-2 -1.7
pucch-4 100mhz-4rx TDLC300 uci_bler 8.3.6.2-2 -2.1
pucch-4 dmrs-10mhz-2rx TDLC300 uci_bler 8.3.6.2-2 2.8
pucch-4 dmrs-10mhz-4rx TDLC300 uci_bler 8.3.6.2-2 -2.0 quick
pucch-4 dmrs-100mhz-4rx TDLC300 uci_bler 8.3.6.2-2 -2.4
prach-long 2rx awgn missed_preamble 8.4.2.2-1 -14.5 quick
prach-long 4rx awgn missed_preamble 8.4.2.2-1 -16.7
prach-long 8rx awgn missed_preamble 8.4.2.2-1 -18.9
prach-long 2rx TDLC300 missed_preamble 8.4.2.2-1 -6.6 quick
prach-long 4rx TDLC300 missed_preamble 8.4.2.2-1 -11.9
prach-long 8rx TDLC300 missed_preamble 8.4.2.2-1 -15.8
prach-short b4-2rx awgn missed_preamble 8.4.2.2-3 -16.5 quick
prach-short b4-4rx awgn missed_preamble 8.4.2.2-3 -19.0
prach-short b4-8rx awgn missed_preamble 8.4.2.2-3 -21.1
prach-short b4-2rx TDLC300 missed_preamble 8.4.2.2-3 -9.9
prach-short b4-4rx TDLC300 missed_preamble 8.4.2.2-3 -14.5 quick
prach-short b4-8rx TDLC300 missed_preamble 8.4.2.2-3 -17.6
prach-short a1-4rx TDLC300 missed_preamble 8.4.2.2-3 -7.2
prach-short a2-4rx TDLC300 missed_preamble 8.4.2.2-3 -10.4
prach-short a3-4rx TDLC300 missed_preamble 8.4.2.2-3 -12.0
prach-short c0-4rx TDLC300 missed_preamble 8.4.2.2-3 -4.5
prach-short c2-4rx TDLC300 missed_preamble 8.4.2.2-3 -10.4
g-fr1-a4-11-uci 7bit TDLC300 csi1_bler 8.2.3.2-1 5.4
g-fr1-a4-11-uci 40bit TDLC300 csi1_bler 8.2.3.2-1 4.3
g-fr1-a4-11-uci 7bit TDLC300 csi2_bler 8.2.3.2-3 -0.2 quick
g-fr1-a4-11-uci 40bit TDLC300 csi2_bler 8.2.3.2-3 2.4 quick'

# Configuration, cell, and the rate that is limited.
alarm_points='pucch-0 short-10mhz-2rx dtx_to_ack
pucch-0 long-10mhz-4rx dtx_to_ack quick
pucch-1 10mhz-4rx dtx_to_ack quick
pucch-2 ack-10mhz-4rx dtx_to_ack quick
g-fr1-a4-11-uci ack dtx_to_ack quick
prach-long 4rx false_alarm
prach-short b4-4rx false_alarm
prach-short a1-4rx false_alarm quick'

# Noise alone at two levels, and then with an interferer.
alarm_conditions=('--noise-dbfs -20' '--noise-dbfs -70' '--interferers 1 --inr 10' '--interferers 1 --inr 30')
[ -z "$quick" ] || alarm_conditions=("${alarm_conditions[1]}" "${alarm_conditions[3]}")

# calculate EXPRESSION
calculate() {
    awk "BEGIN { printf \"%.2f\", ($1) }"
}

holds() {
    [ "$(calculate "$1")" = 1.00 ]
}

# chosen ROWS: those that this run takes.
chosen() {
    grep -E -- "${quick:+ quick$}" <<<"$1" | grep -E -- "${ONLY:-}" || true
}

# bler CONFIGURATION CELL OPTIONS...
bler() {
    "$bbpool" bler "$here/../../configs/reference/$1.yaml" --cell "$2" --errors 0 --json "${@:3}" "${options[@]}"
}

# crossing KEY: from the JSON on standard input, or a dash if it is null.
crossing() {
    local json
    json=$(cat)
    if [[ ${json#*\""$1"\": } = null* ]]; then echo -; else calculate "$(json_number "$1" <<<"$json")"; fi
}

# measure_pusch NAME LAYERS CHANNEL DOPPLER ANTENNAS LISTED
measure_pusch() {
    local name=$1 layers=$2 channel=$3 doppler=$4 antennas=$5 listed=$6 required goal result throughput low reached=-
    local run=(bler "g-fr1-${name,,}" "${antennas}rx" --channel "$channel" --doppler-hz "$doppler" --harq 4)
    required=$(calculate "$listed - 10 * log($layers) / log(10)")
    goal=$(calculate "$required - 1")
    result=$("${run[@]}" --snr "$goal" --blocks 500)
    throughput=$(json_number throughput <<<"$result")
    low=$(sed -E 's/.*"throughput_interval": \[([^,]*),.*/\1/' <<<"$result")
    [ -n "$quick" ] || reached=$("${run[@]}" --snr "$(calculate "$goal - 3"):$goal" --blocks 100 | crossing throughput_70_snr_db)
    echo "| G-FR1-$name | $channel, $doppler Hz | $antennas | $listed | $required | $goal |" \
        "$(calculate "$throughput") ($(calculate "$low")) | $reached |"
    holds "$throughput >= 0.7" || missed=$((missed + 1))
}

# rate_of RATE CONFIGURATION CELL OPTIONS...: the JSON from that rate on.
rate_of() {
    local json own=()
    [[ $2 != *-uci ]] || own=(--measure uci)
    json=$(bler "${@:2}" "${own[@]}")
    echo "${json#*\""$1"\": }"
}

# judge JSON: sets `shown` to its rate in per cent, and counts a miss. With --quick the trials are too few to tell a near
# thing, so there it is a miss only if all of the 95 % interval is over the limit.
judge() {
    local rate judged
    rate=$(json_number rate <<<"$1")
    judged=$rate
    [ -z "$quick" ] || judged=$(json_number rate_interval <<<"${1//[/}")
    shown=$(awk "BEGIN { printf \"%.3f\", 100 * $rate }")
    holds "$judged <= $(json_number limit <<<"$1")" || { shown="**$shown**" && missed=$((missed + 1)); }
}

# pdus_for RATE: enough for 100 errors at a limit of 1 %, and for 30 at one of 0.1 %; with --quick, for 20 and 10.
pdus_for() {
    case $1 in
    nack_to_ack | csi1_bler | false_alarm) echo $((quick ? 10000 : 30000)) ;;
    *) echo $((quick ? 2000 : 10000)) ;;
    esac
}

# measure_control CONFIGURATION CELL CHANNEL RATE TABLE LISTED
measure_control() {
    local config=$1 cell=$2 channel=$3 rate=$4 table=$5 listed=$6 goal result
    local run=(rate_of "$rate" "$config" "$cell" --channel "$channel")
    [ "$channel" = awgn ] || run+=(--doppler-hz 100)
    [ "$channel" = awgn ] || [[ $config != prach-* ]] || run+=(--offset-hz 400)
    [ "$config" != prach-long ] || run+=(--preamble 32)
    [ "$config" != prach-short ] || run+=(--preamble 0)
    goal=$(calculate "$listed - 1")
    result=$("${run[@]}" --snr "$goal" --blocks "$(pdus_for "$rate")")
    judge "$result"
    echo "| $config | $cell | $channel | $rate | $table | $listed |" \
        "$(awk "BEGIN { print 100 * $(json_number limit <<<"$result") }") | $shown |"
}

# measure_alarms CONFIGURATION CELL RATE
measure_alarms() {
    local row="| $1 | $2 | $3 |" condition words result
    for condition in "${alarm_conditions[@]}"; do
        read -ra words <<<"$condition"
        result=$(rate_of "$3" "$1" "$2" --silent --channel TDLC300 --doppler-hz 100 --blocks "$(pdus_for "$3")" "${words[@]}")
        judge "$result"
        row+=" $shown |"
    done
    echo "$row"
}

# table FUNCTION ROWS COLUMNS...
table() {
    local rows words
    rows=$(chosen "$2")
    [ -n "$rows" ] || return 0
    printf '| %s ' "${@:3}"
    printf '|\n'
    printf '|---%.0s' "${@:3}"
    printf '|\n'
    while read -ra words; do
        "$1" "${words[@]}"
    done <<<"$rows"
    echo
}

missed=0
table measure_pusch "$pusch_points" 'Reference channel' Channel Antennas Listed 'For a layer' Goal \
    'Throughput at the goal' 'SNR for 70 %'
table measure_control "$control_points" Configuration Cell Channel Rate Table Listed 'Limit, %' '% at 1 dB below'
table measure_alarms "$alarm_points" Configuration Cell 'Rate, %' "${alarm_conditions[@]}"
[ $missed = 0 ] || { echo "$missed of the points were missed" >&2 && exit 1; }
