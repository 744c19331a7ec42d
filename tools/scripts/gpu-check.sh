#!/usr/bin/env bash
# gpu-check.sh BUILD REPORT RECORDINGS TEST...: the tests, recordings, benchmarks, floors, cells held and demo on
# the GPUs of BBPOOL_CUDA_MODULE. The report is Markdown, and the profile for `bbpool plan` is written beside it.
set -uo pipefail
build=$1 report=$2 recordings=$3
shift 3
scripts=$(dirname "$0")
export BBPOOL_BIN=$build/bin
profile=${report%.md}-profile.yaml goal=configs/grid/64x16-both.yaml

if ! probe=$("$BBPOOL_BIN/bbpool" bench uplink-8x4 --devices cuda:0 --seconds 0 --json); then
    echo "gpu-check: the first slot on a GPU failed, so no report was written." >&2
    exit 1
fi
device=${probe#*\"device\": \"} failures=()
device=${device%%\"*}

# section TITLE COMMAND...
section() {
    local title=$1
    shift
    printf '\n## %s\n\n```\n' "$title"
    "$@" 2>&1 || failures+=("$title")
    printf '```\n'
}

describe_host() {
    echo "device:  $device"
    echo "commit:  $(git describe --always --dirty 2>/dev/null || echo unknown)"
    echo "cpu:     $(sed -n 's/^model name.*: //p' /proc/cpuinfo | head -n 1), $(nproc) cores"
    echo "toolkit: $("${NVCC:-nvcc}" --version | tail -n 1)"
    ! command -v nvidia-smi >/dev/null || nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv
}

# run_live GPUS: what has deadlines, which the emulation would miss.
run_live() {
    local cells=(configs/{64x16,128x32,256x32}-100mhz.yaml)
    section "Sounding and both directions" "$scripts/check-massive.sh" "$BBPOOL_BIN" cuda:0 "${cells[@]}"
    [ "$1" -lt 2 ] || section "Sounding and both directions, spread over the GPUs" \
        env SPREAD=always "$scripts/check-massive.sh" "$BBPOOL_BIN" cuda "${cells[@]}"
    section Demo "$scripts/demo.sh" "$BBPOOL_BIN" configs/demo.yaml 5
}

calibrate() {
    rm -f "$profile"
    "$BBPOOL_BIN/bbpool" calibrate --devices "$@" -o "$profile" && cat "$profile"
}

# model_cells OPTION...: the last table of `plan`.
model_cells() {
    "$BBPOOL_BIN/bbpool" plan $goal --devices "sim:$profile" "$@" | sed -n '/^Modelled latency/,$p'
}

# measure_goal GPUS: the emulation takes seconds for a slot, so it gets the fewest.
measure_goal() {
    local figures=$build/tests/figures devices=cuda:0 seconds=2 brief=()
    [ "$1" -lt 2 ] || devices=cuda:0,cuda:1
    [[ $device != *emulated* ]] || seconds=0 brief=(--seconds 0)
    section "Profile, measured" calibrate $devices "${brief[@]}"
    section "Stages against their floors, measured" "$figures/gpu_floors" "$profile" $seconds $goal \
        configs/grid/64x12-100mhz.yaml configs/64x16-100mhz.yaml
    section "Cells held in real time, measured" "$figures/gpu_cells" $goal cuda $seconds
    section "Cells held, modelled with that profile" model_cells
    section "Cells held on a third of the SMs, modelled" model_cells --tenant 0.667
}

run_all() {
    echo "# GPU check, $(date -u +%F)"
    [[ $device != *emulated* ]] || printf '\n**These GPUs are emulated. No time below says anything of a real one.**\n'
    section Host describe_host
    section Tests tests/run.sh "$build/gpu-logs" "$@"
    local folders=("$recordings"/*/) gpus
    gpus=$(nvidia-smi -L 2>/dev/null | grep -c '^GPU')
    if [ -d "${folders[0]}" ]; then
        section "Recordings, decoded" "$scripts/check-recordings.sh" "$BBPOOL_BIN" decode cuda "${folders[@]}"
        section "Recordings, replayed" "$scripts/check-recordings.sh" "$BBPOOL_BIN" replay cuda "${folders[@]}"
        [ "$gpus" -lt 2 ] || section "Recordings, spread over the GPUs" \
            "$scripts/check-pools.sh" "$BBPOOL_BIN" cuda $((gpus < 4 ? gpus : 4)) "${folders[@]}"
    else
        printf '\nNo recordings were checked; "make gpu-bundle" packs them.\n'
    fi
    section Benchmarks "$BBPOOL_BIN/bbpool" bench --devices cuda:0 uplink-{8x4,4x1,64x12,64x32x4} \
        {uplink,downlink}-bfp-64x16
    measure_goal "$gpus"
    [[ $device == *emulated* ]] || run_live "$gpus"
    printf '\n## Result\n\n'
    [ ${#failures[@]} = 0 ] && echo "Everything passed." && return
    printf 'Failed: %s\n' "${failures[@]}"
    return 1
}

# A few tests at a time: each has contexts of its own on the GPUs.
BBPOOL_TEST_JOBS=${BBPOOL_TEST_JOBS:-2} run_all "$@" | tee "$report"
status=$?
echo "The report is in $report."
[ $status = 0 ]
