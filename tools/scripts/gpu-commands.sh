# The commands of the GPU check's sections. Source it; they run in shells of their own, with gpu-check.sh's variables.
# shellcheck shell=bash

describe_host() {
    echo "kernels: $(tools/scripts/gpu-hash.sh)"
    echo "commit:  $(git describe --always --dirty 2>/dev/null || echo unknown)"
    echo "cpu:     $(LC_ALL=C lscpu | sed -n 's/^Model name: *//p' | head -n 1), $(nproc) cores"
    echo "toolkit: $("$CUDA_HOME/bin/nvcc" --version | tail -n 1)"
    ! command -v nvidia-smi >/dev/null || nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv
}

# build TARGET...
build() {
    $BUILD "$@" | { grep -vE '^  (CC|CXX|NVCC|EMU|LINK) ' || true; }
}

first_slot() {
    "$BBPOOL_BIN/bbpool" bench uplink-8x4 --devices cuda:0 --seconds 0 --json |
        sed -E 's/.*"device": "([^"]*)".*/card:    \1/'
}

# run_tests SOURCE...: a few at a time, as each has contexts of its own on the GPUs.
run_tests() {
    local programs=("${@%.c}")
    build "${programs[@]/#/$O/}" &&
        BBPOOL_TEST_JOBS=${BBPOOL_TEST_JOBS:-$((($(nproc) + 3) / 4))} tests/run.sh "$O/gpu-logs" "${programs[@]/#/$O/}"
}

# sanitize TOOL PROGRAM: the module checks each call's result itself, and expects some to fail.
sanitize() {
    local log=$O/gpu-$1.log
    command -v compute-sanitizer >/dev/null || { echo "There is no compute-sanitizer." && return 77; }
    compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no --print-limit 20 "$2" 2>&1 | tee "$log"
    local status=$?
    ! grep -q 'Device not supported' "$log" || return 77
    [ "$status" = 0 ] && ! grep -q SKIPPED "$log"
}

# calibrate PROFILE OPTION...
calibrate() {
    "$BBPOOL_BIN/bbpool" calibrate -o "$@" && cat "$1" && grep -q '^# Every stage was measured' "$1"
}

# floors PROGRAM ARGUMENT...
floors() {
    "$@" | tee "$O/gpu-floors.log" && grep -q '^Every stage was timed' "$O/gpu-floors.log"
}

# model_cells PROFILE CONFIG OPTION...: the last table of `plan`.
model_cells() {
    "$BBPOOL_BIN/bbpool" plan "$2" --devices "sim:$1" --only lroc --verbose "${@:3}" | sed -n '/^Modelled latency/,$p'
}

export -f describe_host build first_slot run_tests sanitize calibrate floors model_cells
