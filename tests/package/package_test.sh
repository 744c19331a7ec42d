#!/usr/bin/env bash
# The Debian packages of BBPOOL_PACKAGES, unpacked in a folder of their own; `make check-package` runs it.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
packages=$(realpath "${BBPOOL_PACKAGES:?}") checkout=$PWD
version=$("$packages/bin/bbpool" --version)
version=${version#* }
unset BBPOOL_CUDA_MODULE

unpack() {
    dpkg-deb -x "$packages/$1_${version}"_*.deb root
    bin=$PWD/root/usr/bin
}

need() {
    command -v "$1" >/dev/null || skip "there is no $1"
}

test_it_runs_the_demo_and_nothing_in_it_points_to_the_checkout() {
    unpack bbpool
    sed -i "s/127.0.0.1/$(own_address)/" root/usr/share/bbpool/examples/demo.yaml
    exits 0 '' "$bin/bbpool" demo --seconds 1
    grep -q ' 0 wrong' out
    exits 1 '' grep -rlF "$checkout/" root
}

test_the_example_decodes_a_slot_through_the_library() {
    need pkg-config
    unpack bbpool
    local examples=root/usr/share/bbpool/examples libraries=(root/usr/lib/*/libbbpool.so) flags
    read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_LIBDIR=${libraries[0]%/*}/pkgconfig pkg-config --cflags --libs bbpool)
    cc -std=c99 -Wall -Wextra -Werror $examples/decode_slot.c "${flags[@]}" -o decode_slot
    "$bin/bbpool" radio $examples/demo.yaml --record rx.sigmf-meta --slots 5 --blocks sent >/dev/null
    LD_LIBRARY_PATH=${libraries[0]%/*} ./decode_slot $examples/demo.yaml rx.sigmf-data >got
    [ "$(wc -l <got)" = 4 ]
    diff <(sed 's/.*: //' got) <(sed 's/.*"payload": "//; s/".*//' sent)
    exits 1 '' grep -v ' bbpool_\| BBPOOL_' <(nm -D --defined-only "${libraries[0]}")
}

test_the_mpi_module_is_a_package_of_its_own_and_is_found() {
    compgen -G "$packages/bbpool-mpi_${version}_*.deb" >/dev/null || skip "MPI was left out"
    unpack bbpool
    exits 2 'bbpool-mpi is not installed' "$bin/bbpool" worker --devices cpu:1
    exits 1 '' grep -i 'libopenmpi\|libmpi' <(dpkg-deb -f "$packages/bbpool_${version}"_*.deb Depends)
    dpkg-deb -f "$packages/bbpool-mpi_${version}"_*.deb Depends | grep -q 'libopenmpi\|libmpi'
    unpack bbpool-mpi
    BBPOOL_MPI_TIMEOUT=never exits 2 'not a number of seconds' "$bin/bbpool" worker --devices cpu:1
}

test_the_cuda_module_is_a_package_of_its_own_and_is_found() {
    compgen -G "$packages/bbpool-cuda_${version}_*.deb" >/dev/null || skip "CUDA was left out"
    unpack bbpool
    exits 2 'bbpool-cuda is not installed' "$bin/bbpool" bench uplink-8x4 --devices cuda:255
    exits 1 '' grep -i 'cuda\|cublas\|cufft' <(dpkg-deb -f "$packages/bbpool_${version}"_*.deb Depends)
    unpack bbpool-cuda
    exits 2 '' "$bin/bbpool" bench uplink-8x4 --devices cuda:255
    grep -qE 'NVIDIA driver|there is no cuda:255' messages
}

test_the_unit_is_sound_and_hardened() {
    need systemd-analyze
    unpack bbpool
    sed "s|=/usr/bin/|=$bin/|" root/lib/systemd/system/bbpool.service >bbpool.service
    MANPATH=$PWD/root/usr/share/man exits 0 '' systemd-analyze verify "$PWD/bbpool.service"
    [ ! -s messages ]
    exits 0 '' systemd-analyze security --offline=true --threshold=30 "$PWD/root/lib/systemd/system/bbpool.service"
    # MPS needs its pipes in /tmp, and its shared memory.
    grep -qx 'BindPaths=-/tmp/nvidia-mps' bbpool.service
    exits 1 '' grep -E '^(PrivateIPC|RemoveIPC|PrivateDevices)=' bbpool.service
    exits 0 '' "$bin/bbpoold" --check -c root/etc/bbpool/bbpool.yaml
}

test_the_manual_pages_render_without_a_warning() {
    need man
    unpack bbpool
    local page
    for page in bbpool bbpoold bbpoolctl bbpool.yaml libbbpool; do
        MANWIDTH=80 exits 0 '' man --warnings -M root/usr/share/man $page
        grep -qF "bbpool $version" out
        [ ! -s messages ]
    done
}

run_tests
