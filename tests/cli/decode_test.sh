#!/usr/bin/env bash
# `bbpool decode`, on recordings that `bbpool radio` makes.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

SLOT_BYTES=$((3840 * 4 * 4))

record() {
    { echo cells: && write_cell a 12 4 "${KEYS:-}"; } >cell.yaml
    "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta --blocks sent --slots 6 "$@" >/dev/null
}

decode() {
    "$bin/bbpool" decode cell.yaml rx.sigmf-meta "$@"
}

test_blocks_come_out_in_order_across_the_frame_counters_wrap() {
    record --first-slot 20477
    exits 0 '' decode
    same_blocks out sent
    [ ! -s messages ]
    tail -n 1 out | grep -q '"sfn": 0, "slot": 2, "rnti": 2,'
    exits 0 '' decode --first-slot 3
    [ "$(grep -c '"crc_ok": false' out)" = 12 ]
}

test_only_uplink_slots_are_decoded() {
    KEYS='tdd_pattern: DDSUU' record
    decode >out
    same_blocks out sent
    [ "$(wc -l <out)" = 4 ]
}

test_grants_may_change_in_every_slot() {
    cat >grants <<'END'
{"cell": "a", "sfn": 0, "slot": 0, "rnti": 5, "mcs": 3, "dmrs": {"ports": [0, 1, 2]}, "harq_id": 7}
{"cell": "a", "sfn": 0, "slot": 2, "rnti": 6, "mcs": 20, "prbs": 8, "dmrs": {"type": 2}}
{"cell": "a", "sfn": 0, "slot": 2, "rnti": 5, "mcs": 9, "prb_start": 4, "dmrs": {"type": 2, "ports": [3]}}
{"cell": "a", "sfn": 9, "slot": 0, "rnti": 5, "mcs": 9}
END
    record --grants grants
    exits 0 '1 grant is for slots that the recording does not hold' decode --grants grants
    same_blocks out sent
    [ "$(wc -l <out)" = 3 ]
    grep -q '"harq_id": 7' out
    sed -i '4s/.*/{"sfn": 0, "slot": 4, "rnti": 5, "mcs": 29}/' grants
    exits 2 'grants:4: mcs: 29 is not in table' decode --grants grants
    head -n 1 out | grep -q '"crc_ok": true'
}

test_a_recording_that_is_cut_short_gives_its_whole_slots() {
    record
    truncate -s $((4 * SLOT_BYTES + 1001)) rx.sigmf-data
    exits 0 'cut short: after 4 whole slots' decode
    same_blocks out <(head -n 8 sent)
    : >rx.sigmf-data
    exits 0 'holds no samples' decode
}

test_a_recording_that_does_not_fit_is_refused() {
    record
    sed -i 's/antennas: 4/antennas: 8/' cell.yaml
    exits 2 '8 antennas' decode
    sed -i 's/antennas: 8/antennas: 4/; s/prbs: 12/prbs: 50/' cell.yaml
    exits 2 '50 PRBs' decode
    [ ! -s out ]
}

test_silence_and_nan_are_results() {
    record
    head -c $((2 * SLOT_BYTES)) /dev/zero >rx.sigmf-data
    exits 0 '' decode
    [ "$(grep -c '"crc_ok": false' out)" = 4 ]
    sed -i 's/ci16_le/cf32_le/' rx.sigmf-meta
    head -c $((4 * SLOT_BYTES)) /dev/zero | tr '\0' '\377' >rx.sigmf-data
    exits 0 'NaN or infinite' decode
    [ "$(grep -c '"crc_ok": false, "sinr_db": -50.0' out)" = 4 ]
}

test_the_dump_has_three_arrays_a_block() {
    record
    decode --dump deep/dump >out
    same_blocks out sent
    local files=(deep/dump/*.npy)
    [ ${#files[@]} = 36 ]
    grep -aq "'<c8'.*(1, 4, 144)" deep/dump/slot5-rnti2-channel.npy
    grep -aq "'<c8'.*(1728, 1)" deep/dump/slot5-rnti2-symbols.npy
    grep -aq "'<f4'.*(3456,)" deep/dump/slot5-rnti2-llrs.npy
    [ "$(wc -c <deep/dump/slot5-rnti2-llrs.npy)" = $((128 + 4 * 3456)) ]

    # The first coded bits that are sent are the block's own, after 2 Z = 224 punctured ones; QPSK deals them out to
    # every second LLR.
    local signs
    signs=$(od -An -v -j 128 -N 64 -t f4 -w8 deep/dump/slot5-rnti2-llrs.npy | awk '{ printf "%d", $1 < 0 }')
    [ "$(printf %02x $((2#$signs)))" = "$(tail -n 1 sent | sed 's/.*"payload": "//' | cut -c 57-58)" ]
    exits 2 '--dump: cannot' decode --dump sent/dump
}

test_a_full_disk_is_a_failure() {
    record
    ln -s /dev/full out
    exits 1 'cannot write to standard output' decode
}

test_without_a_gpu_auto_takes_the_cpu_and_cuda_is_refused() {
    record
    export BBPOOL_CUDA_MODULE=$work/absent.so
    decode --devices auto >out
    same_blocks out sent
    exits 2 'absent.so' decode --devices cuda
}

test_gpus_give_the_same_blocks() {
    [ -n "${BBPOOL_CUDA_MODULE:-}" ] || skip "there is no CUDA module"
    record
    decode --devices cuda,cpu:1 >out
    same_blocks out sent
    exits 2 'there is no cuda:15' decode --devices cuda:15
}

# Through a pipe, which keeps the decoder alive between the two readings.
test_memory_does_not_grow_with_the_recording() {
    record --slots 200
    mv rx.sigmf-data slots
    mkfifo rx.sigmf-data
    # ASan's fill would give a buffer small pages before it asks for huge ones, and khugepaged would add the rest later.
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:max_malloc_fill_size=0 \
        "$bin/bbpool" decode cell.yaml rx.sigmf-meta --devices cpu:2 >out &
    local decoder=$! early_kb late_kb
    {
        cat slots
        early_kb=$(awk '/^VmHWM/ { print $2 }' /proc/$decoder/status)
        for _ in {1..49}; do cat slots; done
        late_kb=$(awk '/^VmHWM/ { print $2 }' /proc/$decoder/status)
    } >rx.sigmf-data
    wait $decoder
    [ "$(grep -c '"crc_ok": true' out)" = 20000 ]
    [ $((late_kb - early_kb)) -lt 1024 ]
}

test_counters_come_after_the_blocks_in_one_file() {
    printf 'cells:\n%s\n' "$(write_cell a 6 2)" >cell.yaml
    exits 0 '' "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta --slots 3
    "$bin/bbpool" decode cell.yaml rx.sigmf-meta --devices cpu:1,cpu:1 --policy task --stats >both 2>&1
    [ "$(grep -c '^{"cell": .*}$' both)" = 6 ]
    tail -n 1 both | grep -q '^{"transfers": .*"fragmented": 3'
}

run_tests
