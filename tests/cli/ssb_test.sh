#!/usr/bin/env bash
# SS/PBCH blocks in the files of `bbpool encode`.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

slot_bytes=$((4 * 7680))

# write_config [KEYS OF THE DOWNLINK]
write_config() {
    echo "cells: [{name: a, pci: 7, scs_khz: 30, prbs: ${prbs:-24}, antennas: 1, tdd_pattern: DDDSU,
        downlink: {${1:-}}}]" >cell.yaml
}

# ssb SLOT [SED SCRIPT]
ssb() {
    echo "{\"channel\": \"ssb\", \"sfn\": 0, \"slot\": $1, \"index\": 1, \"l_max\": 8, \"symbol_start\": 4," \
        '"subcarrier_start": 5, "k_ssb": 0, "payload": "010604"}' | sed "${2:-}"
}

# grant SLOT [KEYS], and block SLOT for it.
grant() {
    echo "{\"sfn\": 0, \"slot\": $1, \"rnti\": 1, \"mcs\": 0, \"prbs\": 1${2:+, $2}}"
}

block() {
    echo "{\"sfn\": 0, \"slot\": $1, \"rnti\": 1, \"payload\": \"c0ffee00\"}"
}

encode() {
    "$bin/bbpool" encode cell.yaml blocks -o tx.sigmf-meta "$@"
}

# An x for each slot of the recording that is not silent, and a 0 for the others.
slots_sent() {
    local slot
    for ((slot = 0; slot < $(stat -c %s tx.sigmf-data) / slot_bytes; slot++)); do
        cmp -s -n $slot_bytes -i "$((slot * slot_bytes)):0" tx.sigmf-data /dev/zero && echo -n 0 || echo -n x
    done
}

test_ssbs_alone_need_no_users_and_no_sounding() {
    write_config
    { ssb 0 && ssb 3 's/start": 4/start": 2/'; } >blocks
    exits 0 '' encode
    grep -q 'recorded 4 slots with 0 blocks and 2 SSBs' out
    [ "$(slots_sent)" = x00x ]
    mv tx.sigmf-data identity
    write_config 'precoding: zf, users: [{rnti: 1, mcs: 0, prbs: 1, srs: {}}]'
    exits 0 '' encode
    cmp identity tx.sigmf-data
    block 5 >>blocks
    exits 2 'blocks:3: cell '\''a'\'' has precoding: zf; give' encode
    write_config
    exits 2 'blocks:3: cell '\''a'\'' has no downlink.users' encode
}

test_an_ssb_may_be_in_either_file() {
    write_config
    { grant 1 && grant 2 && grant 6; } >grants
    { block 1 && ssb 1 && ssb 2 && ssb 5 && block 6; } >blocks
    exits 0 '' encode --grants grants
    [ "$(slots_sent)" = xx00xx ]
    mv tx.sigmf-data first
    { ssb 0 && ssb 1 && grant 1 '"channel": "pdsch"' && grant 2 && ssb 2 && ssb 5 && grant 6 && ssb 7; } >grants
    { block 1 && block 6; } >blocks
    exits 0 'grants: left out 2 lines of control channels' encode --grants grants
    grep -q 'with 2 blocks and 3 SSBs' out
    cmp first tx.sigmf-data
    { grant 1 && ssb 2 's/index": 1/index": 8/' && grant 6; } >grants
    exits 2 'grants:2: index: 8 is out of range (0 to 7)' encode --grants grants
}

test_an_ssb_as_people_write_it_reads_like_the_clean_one() {
    write_config
    ssb 0 >blocks
    exits 0 '' encode
    mv tx.sigmf-data clean
    ssb 0 's/"ssb"/"SSB", "cell": "a"/; s/"010604"/"0x010604"/; s/: 8/: "8"/; s/"k_ssb": 0, //; s/$/\r/' >blocks
    exits 0 '' encode
    cmp clean tx.sigmf-data
}

test_a_block_with_a_channel_of_its_own_is_still_a_block() {
    write_config 'users: [{rnti: 1, mcs: 0, prbs: 1}]'
    { block 0 | sed 's/}/, "channel": "pusch"}/' && block 1 | sed 's/}/, "channel": 3}/'; } >blocks
    exits 0 '' encode
    grep -q 'with 2 blocks$' out
}

# refuses TEXT SLOT [SED SCRIPT]: as the second line, after a good one in slot 0.
refuses() {
    { ssb 0 && ssb "${@:2}"; } >blocks
    exits 2 "blocks:2: $1" encode
    [ ! -e tx.sigmf-data ]
}

test_a_bad_ssb_is_named_by_its_line_and_nothing_is_written() {
    write_config
    refuses 'channel: "pbch" is not allowed; use pdsch, ssb, pdcch, csi_rs or rate_match' 1 's/"ssb"/"pbch"/'
    refuses 'l_max: 16 is not 4, 8 or 64' 1 's/: 8/: 16/'
    refuses 'l_max: missing' 1 's/"l_max": 8, //'
    refuses 'lmax: unknown key; the nearest known one is l_max' 1 's/l_max/lmax/'
    refuses 'harq_id: unknown key' 1 's/k_ssb/harq_id/'
    refuses 'index: -1 is out of range (0 to 7)' 1 's/index": 1/index": -1/'
    refuses 'k_ssb: 32 is out of range (0 to 31)' 1 's/k_ssb": 0/k_ssb": 32/'
    refuses 'k_ssb: 16 is out of range (0 to 15)' 1 's/k_ssb": 0/k_ssb": 16/; s/: 8/: 64/'
    refuses 'payload: has 32 bits, and must have 24' 1 's/010604/01060400/'
    refuses 'payload: has 16 bits, and must have 24' 1 's/010604/0106/'
    refuses 'payload: missing' 1 's/"010604"/10604/'
    refuses 'symbol_start: 11 is out of range (0 to 10)' 1 's/start": 4/start": 11/'
    refuses "subcarrier_start: 49 puts some of the SSB's 240 subcarriers outside the carrier (0 to 48)" 1 's/: 5/: 49/'
    refuses 'subcarrier_start: 2147483647 puts some' 1 's/: 5/: 2147483647/'
    refuses 'symbol_start: 4 symbols from symbol 4 end after the downlink of this S slot (symbols 0 to 5)' 3
    refuses 'slot: sfn 0 slot 4 has no downlink in tdd_pattern DDDSU' 4
    refuses 'symbol_start: the SSB overlaps that of index 1, from symbol 4 and subcarrier 5' 0 's/start": 4/start": 7/'
    prbs=19 write_config
    exits 2 'blocks:1: channel: an SSB takes 20 PRBs, and the carrier has 19' encode
}

test_a_slot_holds_four_ssbs_which_may_share_a_prb() {
    prbs=51 write_config
    { ssb 0 && ssb 0 's/: 5/: 245/' && ssb 0 's/: 4/: 8/' && ssb 0 's/: 4/: 0/'; } >blocks
    exits 0 '' encode
    ssb 0 's/: 4/: 8/; s/: 5/: 300/' >>blocks
    exits 2 'blocks:5: channel: a slot holds at most 4 SSBs' encode
}

test_pdsch_that_cannot_go_round_an_ssb_is_refused_in_either_order() {
    write_config 'users: [{rnti: 1, mcs: 0, prbs: 1}]'
    { ssb 0 's/: 4/: 2/' && block 0; } >blocks
    exits 2 'blocks:2: dmrs: the DM-RS of RNTI 1 in symbol 2 falls on PRB 0,' encode
    { block 0 && ssb 0 's/: 4/: 8/'; } >blocks
    exits 2 'blocks:2: dmrs: the DM-RS of RNTI 1 in symbol 11 falls on PRB 0,' encode
    write_config 'users: [{rnti: 1, mcs: 9, prbs: 1}]'
    { block 0 | sed "s/c0ffee00/$(printf '%046d' 0)/" && ssb 0; } >blocks
    exits 2 'blocks:2: mcs: other channels leave RNTI 1 only 96 of its 144 resource elements' encode
}

test_the_uplink_takes_no_ssb() {
    { echo cells: && write_cell a 24 2; } >cell.yaml
    "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta --slots 2 >/dev/null
    echo '{"channel": "pusch", "sfn": 0, "slot": 0, "rnti": 1, "mcs": 10}' >grants
    exits 0 '' "$bin/bbpool" decode cell.yaml rx.sigmf-meta --grants grants
    ssb 1 >>grants
    exits 2 'grants:2: channel: "ssb" is not allowed; use pusch' \
        "$bin/bbpool" decode cell.yaml rx.sigmf-meta --grants grants
}

run_tests
