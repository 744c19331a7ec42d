#!/usr/bin/env bash
# DCIs, CSI-RS and rate-match patterns in the files of `bbpool encode`.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

slot_bytes=$((4 * 7680))

write_config() {
    echo 'cells: [{name: a, pci: 7, scs_khz: 30, prbs: 24, antennas: 1,
        downlink: {users: [{rnti: 1, mcs: 0, prbs: 1}], matrices: [{pmi: 5, layers: [{real: [0.5]}]}]}}]' >cell.yaml
}

# line CHANNEL SLOT KEYS
line() {
    echo "{\"channel\": \"$1\", \"sfn\": 0, \"slot\": $2, $3}"
}

# dci SLOT [KEYS OF THE CORESET] [KEYS]
dci() {
    line pdcch "$1" "\"rnti\": 9, \"coreset\": {\"groups\": \"1111\"${2:+, $2}}, \"cce\": 0, \"level\": 2,
        \"bits\": \"1011001110001\"${3:+, $3}" | tr -d '\n'
    echo
}

csi_rs() {
    line csi_rs "$1" "\"row\": 1, \"bitmap\": 1, \"symbol\": 5, \"density\": 3${2:+, $2}"
}

block() {
    echo "{\"sfn\": 0, \"slot\": $1, \"rnti\": 1, \"payload\": \"c0ffee00\"}"
}

encode() {
    "$bin/bbpool" encode cell.yaml blocks -o tx.sigmf-meta "$@"
}

# same_as FILE: what the lines on standard input give.
same_as() {
    cat >blocks
    exits 0 '' encode
    cmp "$1" tx.sigmf-data
}

test_keys_that_are_left_out_follow_from_the_cell() {
    write_config
    { dci 0 && dci 1 '"from_mib": true' && csi_rs 1; } >blocks
    exits 0 '' encode
    grep -q 'recorded 2 slots with 0 blocks, 2 DCIs and 1 CSI-RS$' out
    mv tx.sigmf-data short
    {
        dci 0 '"symbols": 1, "dmrs_id": 7, "granularity": "bundle"' '"scrambling_id": 7, "scrambling_rnti": 0'
        dci 1 '"interleaving": {"bundle": 6, "rows": 2}'
        csi_rs 1 '"prb_start": 0, "prbs": 24, "scrambling_id": 7'
    } | same_as short
}

test_a_matrix_comes_from_the_configuration() {
    write_config
    dci 0 '' '"power_db": -6.0206' >blocks
    exits 0 '' encode
    mv tx.sigmf-data weaker
    dci 0 '' '"pmi": 5' | same_as weaker
    dci 0 '' '"pmi": 6' >blocks
    exits 2 'blocks:1: pmi: the cell has no matrix 6' encode
}

test_a_slot_that_only_reserves_is_silent() {
    write_config
    for slot in 0 1 2 3 4 5 6 7 8 9; do dci $slot; done >blocks
    { csi_rs 10 '"zero_power": true' && line rate_match 11 '"coreset": {"groups": "1"}'; } >>blocks
    exits 0 '' encode
    [ "$(stat -c %s tx.sigmf-data)" = $((12 * slot_bytes)) ]
    cmp -n $((2 * slot_bytes)) -i $((10 * slot_bytes)):0 tx.sigmf-data /dev/zero
}

test_pdsch_goes_round_the_same_res_however_they_are_given() {
    write_config
    block 0 >blocks
    exits 0 '' encode
    mv tx.sigmf-data whole
    { block 0 && csi_rs 0 '"zero_power": true'; } >blocks
    exits 0 '' encode
    mv tx.sigmf-data round
    exits 1 '' cmp -s whole round
    { line rate_match 0 '"prbs": 1, "symbol_bitmap": "000001", "subcarrier_bitmap": "100010001"' && block 0; } |
        same_as round
}

test_a_bad_line_is_named_and_nothing_is_written() {
    write_config
    { dci 0 && dci 0; } >blocks
    exits 2 'blocks:2: cce: CCE 0 is taken by the PDCCH of RNTI 9' encode
    dci 0 '"interleaving": {"bundle": 6}' >blocks
    exits 2 'blocks:1: coreset.interleaving.rows: missing' encode
    dci 0 '"interleaving": {"bundle": 6, "rows": 0}' >blocks
    exits 2 'blocks:1: coreset.interleaving.rows: ' encode
    dci 0 | sed 's/1011001110001/10a1/' >blocks
    exits 2 'blocks:1: bits: ' encode
    csi_rs 0 | sed 's/, "density": 3//' >blocks
    exits 2 'blocks:1: density: missing' encode
    { block 0 && dci 0 '"symbols": 3'; } >blocks
    exits 2 'blocks:2: dmrs: the DM-RS of RNTI 1 in symbol 2' encode
    [ ! -e tx.sigmf-data ]
}

run_tests
