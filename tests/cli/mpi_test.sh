#!/usr/bin/env bash
# Devices on other hosts, with Open MPI across network namespaces. Most cases are for `make test-full`.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
# shellcheck source=tools/scripts/hosts.sh
source tools/scripts/hosts.sh
shared=$(realpath -m "${BBPOOL_SHARED:-../shared}")

lacking=$(lacking_for_hosts)
[ -n "$lacking" ] || enter_own_network "$@" || lacking="it cannot make a network namespace with a veth pair"
if [ -z "$lacking" ]; then
    make_work_folder
    make_hosts 2 "$work"
fi

need_hosts() {
    [ -z "$lacking" ] || skip "$lacking"
    limit_links none 1 2
    rm -f "$hosts"/rank?
}

need_full() {
    [ "${BBPOOL_TEST_FULL:-}" = 1 ] || skip "it is for make test-full"
    need_hosts
}

# signal_rank SIGNAL RANK
signal_rank() {
    kill "-$1" "$(cat "$hosts/rank$2")"
}

is_gone() {
    ! grep -qsE '^State:\s+[^Z[:space:]]' "/proc/$(cat "$hosts/rank$1")/status"
}

test_wrong_usage_is_refused() {
    { echo cells: && write_cell a 12 4; } >cell.yaml
    exits 2 "a worker lends only its own host's devices" "$bin/bbpool" worker --devices mpi
    exits 2 'names a device twice' "$bin/bbpool" bler cell.yaml --devices mpi,mpi:0
    exits 2 'needs the index of a lent device' "$bin/bbpool" bler cell.yaml --devices mpi:x
    BBPOOL_MPI_MODULE=none.so exits 2 'cannot load the MPI module' "$bin/bbpool" worker
    BBPOOL_MPI_MODULE=none.so exits 2 'cannot load the MPI module' "$bin/bbpool" bler cell.yaml --devices mpi
    exits 0 '' "$bin/bbpoold" --check -c cell.yaml --devices cpu,mpi
}

record() {
    { echo cells: && write_cell a 24 4; } >cell.yaml
    "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta --slots "$1" --blocks sent
}

test_a_recording_decodes_on_another_host() {
    need_hosts
    record 6
    exits 0 '"name": "mpi0", "slots": 6' in_job cpu:1 "$bin/bbpool" decode cell.yaml rx.sigmf-meta --devices mpi --stats
    same_blocks out sent
}

end_job() {
    local rank
    for rank in 0 1; do
        [ ! -s "$hosts/rank$rank" ] || is_gone "$rank" || signal_rank KILL "$rank"
    done
    wait
    cat daemon.log
    rm -rf "$work"
}

# start_job KEYS_OF_POOL [PRBS ANTENNAS DEADLINE_US]: a daemon with a local device and a worker's.
start_job() {
    {
        echo "pool: {devices: 'cpu:1,mpi', $1}"
        echo cells:
        write_cell a "${2:-12}" "${3:-4}" \
            "deadline_us: ${4:-1000000}, fronthaul: {listen: '127.0.0.1:5000', time_scale: 10, wait_us: 1000000}"
        echo "control: {socket: '$work/control.sock'}"
        echo "output: {blocks: '$work/blocks.jsonl'}"
    } >live.yaml
    job_seconds=120 in_job cpu:1 "$bin/bbpoold" -c live.yaml >daemon.log 2>&1 &
    mpirun=$! first_slot=0
    trap end_job EXIT
    wait_until control status >/dev/null 2>&1
}

# play SLOTS: each block must come out, whatever happens to the devices meanwhile. The cell has buffers for 32 slots.
play() {
    "$bin/bbpool" radio live.yaml --slots "$1" --first-slot "$first_slot" --blocks played >/dev/null
    first_slot=$((first_slot + $1))
    cat played >>sent
    wait_until has_lines blocks.jsonl "$(wc -l <sent)"
    same_blocks blocks.jsonl sent
}

slots_of() {
    control metrics | awk -v name="bbpool_device_slots_total{device=\"$1\"}" '$1 == name { print $2 }'
}

has_state() {
    control devices | grep -qE "^$1 +[^ ]+ +$2 "
}

play_on_both() {
    local local_slots remote_slots
    local_slots=$(slots_of cpu0) remote_slots=$(slots_of mpi0)
    play 6
    [ "$(slots_of cpu0)" -gt "$local_slots" ]
    [ "$(slots_of mpi0)" -gt "$remote_slots" ]
}

test_a_stopped_worker_is_taken_out_and_can_come_back() {
    need_hosts
    start_job 'policy: round_robin'
    play_on_both
    signal_rank STOP 1
    play 4
    has_state mpi0 failed
    wait_until grep -q 'device mpi0 was taken out' daemon.log
    signal_rank CONT 1
    control device add mpi0
    play_on_both
    signal_rank TERM 0
    wait $mpirun
}

test_a_killed_worker_is_taken_out_where_the_job_lives() {
    need_full
    recovery=1 start_job 'policy: round_robin'
    play_on_both
    (wait_until has_lines blocks.jsonl 16 && signal_rank KILL 1) &
    play 24
    wait $!
    play 2
    has_state mpi0 failed
    exits 1 'the worker at rank 1 on host1: it has been silent' control device add mpi0
    play 4
    signal_rank TERM 0
    wait $mpirun
    grep -q 'bbpoold: stopped' daemon.log
}

test_the_daemon_says_why_it_ends_where_the_job_does_not_live() {
    need_full
    start_job 'policy: round_robin'
    play_on_both
    signal_rank KILL 1
    exits 137 '' wait $mpirun
    grep -qE 'bbpoold: .*(rank 1 on host1|a worker has died).*--enable-recovery' daemon.log
}

test_the_job_ends_although_a_worker_is_still_stopped() {
    need_full
    for recovery in '' 1; do
        start_job 'policy: lroc'
        signal_rank STOP 1
        signal_rank TERM 0
        wait $mpirun
        grep -q 'ending the MPI job' daemon.log
        wait_until is_gone 1
    done
}

test_a_worker_ends_when_the_daemon_is_killed() {
    need_full
    BBPOOL_MPI_TIMEOUT=2 recovery=1 start_job 'policy: lroc'
    signal_rank KILL 0
    wait $mpirun || true
    grep -q 'rank 0 has been silent' daemon.log
}

test_cells_reload_on_a_worker_and_slots_spread_to_it() {
    need_full
    start_job 'lroc: {spread: always}'
    play_on_both
    sed -i 's/prbs: 12/prbs: 25/' live.yaml
    control reload
    play_on_both
    control device remove mpi0
    play 4
    control device add mpi
    play_on_both
    signal_rank TERM 0
    wait $mpirun
}

# A slot's samples take 200 ms to cross that link, and the slot has 100.
test_lroc_keeps_slots_off_a_link_that_is_too_slow_for_them() {
    need_full
    limit_links 20mbit 1
    start_job 'policy: lroc' 51 8 10000
    "$bin/bbpool" radio live.yaml --slots 100 >/dev/null
    wait_until has_lines blocks.jsonl 200
    [ "$(slots_of mpi0)" = 0 ]
    [ "$(slots_of cpu0)" -gt 0 ]
    signal_rank TERM 0
    wait $mpirun
}

has_a_device() {
    [ -s "$hosts/rank1" ] && grep -qs bb-worker "/proc/$(cat "$hosts/rank1")"/task/*/comm
}

test_an_offline_command_ends_when_its_worker_stops() {
    need_full
    { echo cells: && write_cell a 24 4; } >cell.yaml
    (wait_until has_a_device && signal_rank STOP 1) &
    BBPOOL_MPI_TIMEOUT=2 exits 1 'the worker at rank 1 on host1: it has been silent for 2' \
        in_job cpu:1 "$bin/bbpool" bler cell.yaml --devices mpi
}

test_the_other_offline_commands_use_a_worker() {
    need_full
    record 2
    exits 0 '' in_job cpu:1 "$bin/bbpool" decode cell.yaml rx.sigmf-meta --devices mpi --dump remote
    exits 0 '' "$bin/bbpool" decode cell.yaml rx.sigmf-meta --devices cpu:1 --dump local
    diff -r local remote
    local bler=("$bin/bbpool" bler cell.yaml --snr 4 --blocks 40 --harq 2 --json --devices)
    diff <("${bler[@]}" cpu:1) <(in_job 'cpu:1 cpu:1' "${bler[@]}" mpi)
    exits 0 '' in_job cpu:1 "$bin/bbpool" bench uplink-8x4 pucch-0 --seconds 0.05 --json --devices mpi
    has_lines out 2
}

test_wrong_ranks_are_refused() {
    need_full
    record 1
    exits 2 'a worker cannot be rank 0' in_job cpu:1 "$bin/bbpool" worker --devices cpu:1
    exits 2 'the MPI job has no other rank' in_job '' "$bin/bbpool" decode cell.yaml rx.sigmf-meta --devices mpi
    # The same program, but for the hash of its sources.
    mkdir -p other/bin
    ln -s "$bin/../lib" other/lib
    LC_ALL=C sed -E 's/([0-9]\.[0-9]+\+)[0-9a-f]{12}/\1another-hash/' "$bin/bbpool" >other/bin/bbpool
    chmod +x other/bin/bbpool
    worker_bin=$PWD/other/bin exits 2 'another-hash, and this is' \
        in_job cpu:1 "$bin/bbpool" decode cell.yaml rx.sigmf-meta --devices mpi
}

test_the_shared_recordings_decode_on_remote_devices_alone() {
    need_full
    [ -d "$shared/oracle" ] || skip "there is no $shared"
    python3 -c 'import numpy, yaml' || skip "its checkers need NumPy and PyYAML"
    for devices in cpu:1 ${BBPOOL_CUDA_MODULE:+cuda:0}; do
        wrap_in_job "$devices" bbpool .
        python3 "$shared/oracle/check.py" ./bbpool "$shared"/vectors/*/ -- --devices mpi
        python3 "$shared/oracle/check_control.py" ./bbpool "$shared"/control/*/ -- --devices mpi
    done
}

run_tests
