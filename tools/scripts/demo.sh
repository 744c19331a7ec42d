#!/usr/bin/env bash
# demo.sh BIN CONFIG SECONDS: runs the daemon and the radio on loopback, and compares what came out with what was sent.
set -euo pipefail
bin=$1 config=$2 seconds=$3
# shellcheck source=tools/scripts/lib.sh
source "$(dirname "$0")/lib.sh"
make_work_folder

start_daemon "$config"
cat "$work/daemon.log"
(LC_ALL=C && printf 'Sending %q for %s s ...\n' "$config" "$seconds")
radio=$("$bin/bbpool" radio "$work/live.yaml" --seconds "$seconds" --blocks "$work/sent.jsonl")
echo "$radio"
devices=$(sed -n 's/^bbpoold: device //p' "$work/daemon.log" | paste -sd ';')
status=$(control status --json)
deadline=$(awk "BEGIN { print $(json_number deadline_us <<<"$status") * $(json_number time_scale <<<"$status") / 1000 }")
stop_daemon
grep 'warning: cell .* +[0-9]' "$work/daemon.log" || true

# Every figure below comes from the two files of blocks, not from the daemon's own counters.
awk -F ', "' -v devices="$devices" -v seconds="$seconds" -v advice="$work/advice" \
    -v latencies="sort -n >'$work/latencies'" '
    function value(key) { return substr($0, index($0, "\"" key "\": ") + length(key) + 4, 20) + 0 }
    /"channel": "/ { next }
    FILENAME ~ /sent.jsonl$/ { sent[$1 $2 $3 $4 $NF]; granted[$1 $2 $3 $4]; count++; next }
    # With category B, users keep silent until the daemon can have weights for them.
    !/"payload": / && !(($1 $2 $3 $4) in granted) { next }
    { out++ }
    /"timing": "late"/ { late++ }
    /"timing": "given_up"/ { given_up++; next }
    { print value("latency_us") | latencies }
    !/"payload": / { failed++; next }
    !(($1 $2 $3 $4 $NF) in sent) { wrong++; next }
    { right++; bits += value("tb_bits"); if (/"timing": "on_time"/) on_time++ }
    END {
        printf "\nDevice             %s\n", devices
        print "\nUplink"
        printf "Blocks sent        %d\n", count
        printf "Decoded right      %d (%.2f %%); %d failed their CRC, %d wrong, %d lost in the fronthaul\n",
            right, count ? 100 * right / count : 0, failed, wrong, count - out
        printf "Right and on time  %d (%.2f %%)\n", on_time, count ? 100 * on_time / count : 0
        printf "Throughput         %.1f Mbit/s\n", bits / seconds / 1e6
        printf "Deadline misses    %d blocks (%d late, %d given up)\n", late + given_up, late, given_up
        if (on_time < 0.99 * count)
            print "\nThis host did not keep up. Stop other work on it, or raise time_scale in the configuration." >advice
        exit wrong > 0 || right == 0
    }' "$work/sent.jsonl" "$work/blocks.jsonl"
awk -v deadline="$deadline" '
    function at(share) { return us[int(share * (NR - 1)) + 1] / 1000 }
    { us[NR] = $1 }
    END { printf "Latency            p50 %.2f ms, p99 %.2f ms, p99.9 %.2f ms, most %.2f ms; deadline %g ms\n",
              at(0.5), at(0.99), at(0.999), at(1), deadline }' "$work/latencies"

# Each piece of control that was sent must have come out with the same bits, or as the same preamble.
awk '
    function part(pattern) { return match($0, pattern) ? substr($0, RSTART, RLENGTH) : "" }
    {
        kind = /"channel": "prach"/ ? "Preambles" : /"channel": "pucch"/ ? "PUCCH" : "UCI on PUSCH"
        place = kind part("\"cell\": .*, \"slot\": [0-9]+") part("\"rnti\": [0-9]+") part("\"format\": [0-9]+") \
            part("\"symbol_start\": [0-9]+") part("\"prb_start\": [0-9]+")
        bits = part("\"preamble\": [0-9]+") part("(, \"(harq|sr|csi1|csi2)\": \"[01]+\")+")
    }
    bits == "" { next }
    FILENAME ~ /sent.jsonl$/ { sent[place bits]; count[kind]++; next }
    (place bits) in sent { right[kind]++; next }
    { wrong[kind]++ }
    END {
        split("PUCCH,UCI on PUSCH,Preambles", kinds, ",")
        for (i = 1; (kind = kinds[i]) != ""; i++) {
            if (!count[kind])
                continue
            printf "%-18s %d of %d right (%.2f %%); %d wrong\n", kind, right[kind], count[kind],
                100 * right[kind] / count[kind], wrong[kind]
            failed += !right[kind]
        }
        exit failed > 0
    }' "$work/sent.jsonl" "$work/blocks.jsonl"

# These come from the emulated users, who compare what they decode with the test pattern.
awk -v seconds="$seconds" '
    / downlink slots?;/ { split(substr($0, index($0, ": heard ")), word); heard += word[3]; due += word[5]; unread += word[13] }
    /^  RNTI / { blocks += $3; failed += $5; wrong += $7; mbit += $9; sinr += $3 * $13; users++ }
    /^  (SSB|PDCCH|CSI-RS): / {
        control = control sprintf("%-18s %d of %d right\n", substr($1, 1, length($1) - 1), $2 - $4, $2)
        wrong_control += $4
    }
    END {
        if (!users && control == "")
            exit
        right = blocks - failed - wrong
        print "\nDownlink"
        printf "Slots heard        %d of %d (%.2f %%)%s\n", heard, due, due ? 100 * heard / due : 0,
            unread ? "; the emulated users had no time to decode " unread : ""
        printf "Decoded right      %d (%.2f %%); %d failed their CRC, %d wrong\n", right, blocks ? 100 * right / blocks : 0,
            failed, wrong
        printf "Throughput         %.1f Mbit/s\n", mbit / seconds
        printf "SINR               %.1f dB\n", blocks ? sinr / blocks : 0
        printf "%s", control
        exit wrong + wrong_control > 0 || (right == 0 && due > 0 && users)
    }' <<<"$radio"
[ ! -e "$work/advice" ] || cat "$work/advice" >&2
