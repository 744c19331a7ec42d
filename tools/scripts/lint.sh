#!/usr/bin/env bash
# The linters, over every source file; `make lint` gives the compiler options. Ends with "N passed, N failed".
set -uo pipefail
passed=0 failed=0

sources() {
    local pattern
    for pattern in "$@"; do
        find include src kernels tests tools examples packaging .ci -type f -path "$pattern"
    done
}

check() {
    local name=$1
    shift
    if "$@"; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "$name failed"
    fi
}

# tidy OPTIONS FILE...
tidy() {
    # The analyser follows paths until its budget is spent; the default one would take most of CI's time.
    local options budget=(-Xclang -analyzer-config -Xclang max-nodes=40000)
    read -ra options <<<"$1"
    shift
    printf '%s\n' "$@" | xargs -P "$(nproc)" -I {} clang-tidy --quiet {} -- "${options[@]}" "${budget[@]}" 2>&1 |
        sed -E '/^[0-9]+ warnings? generated\.$/d'
}

mapfile -t all < <(sources '*.c' '*.h' '*.cu' '*.cuh' '*.cpp')
mapfile -t plain < <(sources '*.c' | grep -vE '_avx(2|512)\.c$|^src/device/(cuda|mpi)/')
mapfile -t shell < <(sources '*.sh' '*.bash' 'packaging/debian/p*' .ci/run)

check "the folders' layers" tools/scripts/check-layers.sh
# shellcheck disable=SC2086 # BUILD is a command with its options
check "circles between modules" $BUILD check-circles
check clang-format clang-format --dry-run --Werror "${all[@]}"
check "clang-tidy on C" tidy "$C_OPTIONS" "${plain[@]}"
[ "$(uname -m)" != x86_64 ] || check "clang-tidy on vector loops" tidy "$C_OPTIONS $VECTOR_OPTIONS" kernels/*/cpu/*_avx*.c
if [ -n "$CUDA_TIDY_C" ]; then
    check "clang-tidy on the cuda device" tidy "$CUDA_TIDY_C" src/device/cuda/*.c
    check "clang-tidy on kernels" tidy "${CUDA_TIDY_CU:?}" kernels/*/cuda/*.cu tests/emu/*.cu
    check "clang-tidy on the emulation" tidy "${CUDA_TIDY_C/c11/c++17}" tests/emu/*.cpp
else
    echo "skipped: clang-tidy on CUDA code, for want of the toolkit"
fi
if [ -n "$MPI_TIDY" ]; then
    check "clang-tidy on the MPI module" tidy "$MPI_TIDY" src/device/mpi/*.c
else
    echo "skipped: clang-tidy on the MPI module, for want of its headers"
fi
check shellcheck shellcheck --external-sources "${shell[@]}"
python=(.ci/*.py tools/scripts/*.py python/bbpool/*.py examples/*.py setup.py)
ruff=(--quiet --no-cache --line-length 120)
check ruff ruff check "${ruff[@]}" --select E,F,I,B,UP,ANN "${python[@]}"
check "ruff on tests" ruff check "${ruff[@]}" --select E,F,I,B,UP tests/python
check "ruff format" ruff format "${ruff[@]}" --check "${python[@]}" tests/python
check mypy env MYPYPATH=python mypy --strict --no-error-summary --cache-dir /dev/null "${python[@]}"

echo "$passed passed, $failed failed"
[ $failed = 0 ]
