#!/usr/bin/env bash
# The programs for aarch64 under qemu-user; `make check-arm` runs it.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

write_config() {
    {
        echo "cells:"
        write_cell a 24 4 "deadline_us: 10000000, fronthaul: {listen: '$(own_address):5100', time_scale: 50, wait_us: 10000000}"
    } >cell.yaml
}

test_the_intrinsics_give_what_an_x86_processor_gives() {
    grep -qw avx2 /proc/cpuinfo || skip "this processor has no AVX2 to compare with"
    "${BBPOOL_X86_INTRINSICS:?}" >x86
    has_lines x86 100
    "$bin/../tests/arm/intrinsics" | diff x86 -
}

# qemu lists each piece of code, under its function's name, when it first runs it.
decode_and_list() {
    QEMU_LOG=in_asm QEMU_LOG_FILENAME=$1 "$bin/bbpool" decode cell.yaml rx.sigmf-meta --devices cpu:1 >blocks 2>/dev/null
    same_blocks blocks sent
}

test_the_vector_loops_are_what_runs() {
    write_config
    "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta --slots 1 --blocks sent >/dev/null
    decode_and_list neon
    BBPOOL_PORTABLE=1 decode_and_list portable
    local loop
    for loop in transform ls_estimate demap ldpc_decode crc; do
        grep -q "^IN: bb_${loop}_avx2" neon
        exits 1 '' grep "^IN: bb_${loop}_avx2" portable
    done
    grep -q '^IN: bb_ldpc_decode_plain' portable
    exits 1 '' grep '^IN: bb_ldpc_decode_plain' neon
}

test_the_daemon_decodes_a_radio_with_pages_of_64_kb() {
    export QEMU_PAGESIZE=65536
    write_config
    start_daemon cell.yaml --devices cpu:2
    control status --json | grep -q 'neon kernels'
    "$bin/bbpool" radio live.yaml --slots 4 --blocks sent >/dev/null
    wait_until has_lines blocks.jsonl 8
    same_blocks blocks.jsonl sent
    stop_daemon
}

test_the_package_is_for_arm64_and_names_its_libraries() {
    [ -n "${BBPOOL_PACKAGES:-}" ] || skip "the sample makes no package"
    local packages=("$bin"/../../bbpool_*_arm64.deb)
    [ "$(dpkg-deb -f "${packages[-1]}" Architecture)" = arm64 ]
    dpkg-deb -f "${packages[-1]}" Depends | grep -q 'libc6 (>= .*libfftw3-single3.*libyaml'
    dpkg-deb -x "${packages[-1]}" root
    [ -e root/usr/lib/aarch64-linux-gnu/libbbpool.so ]
    qemu-aarch64 -L "${BBPOOL_SYSROOT:?}" root/usr/bin/bbpoold --check -c root/etc/bbpool/bbpool.yaml
}

run_tests
