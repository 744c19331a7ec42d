#!/usr/bin/env bash
# gpu-check.sh OUT [PART...]: for `make gpu-check`, which sets the variables below. Each part builds what it needs, checks
# the GPUs of BBPOOL_CUDA_MODULE within GPU_SECONDS, the most important things first, and writes OUT/PART.md as it goes.
# With no part it does all three, and joins their reports in GPU_REPORT.
set -uo pipefail
: "${BUILD:?}" "${O:?}" "${CUDA_HOME:?}" "${RECORDINGS:?}" "${GPU_SECONDS:?}" "${GPU_REPORT:?}" "${BBPOOL_CUDA_MODULE:?}"
out=${1:?} parts=("${@:2}")
[ $# -gt 1 ] || parts=(verify costs capacity)
for part in "${parts[@]}"; do
    [[ $part =~ ^(verify|costs|capacity)$ ]] || { echo "gpu-check: PART is verify, costs or capacity" >&2 && exit 2; }
done
[[ $GPU_SECONDS =~ ^[1-9][0-9]*$ ]] || { echo "gpu-check: GPU_SECONDS is a whole number of seconds" >&2 && exit 2; }
mkdir -p "$out" "$O/gpu-cells" || exit 1

scripts=$(dirname "$0")
# shellcheck source=tools/scripts/gpu-report.sh
source "$scripts/gpu-report.sh"
# shellcheck source=tools/scripts/gpu-commands.sh
source "$scripts/gpu-commands.sh"
export BBPOOL_BIN=$O/bin PATH=$PATH:$CUDA_HOME/bin
figures=$O/tests/figures profile=$out/profile.yaml

# cell CONFIG [SED_SCRIPT]: prints the path of the configuration to use. The emulation takes seconds for a slot of 100
# MHz, so it gets one of 5 MHz, in slow motion.
cell() {
    local copy=$O/gpu-cells/${1##*/}
    [ -n "$emulated${2:-}" ] || { echo "$1" && return; }
    sed -E "${2:-}" "$1" | awk -v emulated="$emulated" '
        !emulated { print; next }
        /^cells:/ { print "pool: {hang_ms: 0}" }
        match($0, /prb_start: [0-9]+/) { sub(/prb_start: [0-9]+/, "prb_start: " substr($0, RSTART + 11, RLENGTH - 11) / 45) }
        { sub(/bandwidth_mhz: [0-9]+/, "bandwidth_mhz: 5"); sub(/prbs: 45/, "prbs: 1") }
        { sub(/fronthaul: \{/, "&time_scale: 200, "); print }' >"$copy"
    echo "$copy"
}

# scaled FOR_A_GPU FOR_THE_EMULATION
scaled() {
    if [ -n "$emulated" ]; then echo "$2"; else echo "$1"; fi
}

# check_recordings section|extra_section TITLE SECONDS COMMAND...
check_recordings() {
    if [ ${#recordings[@]} -gt 0 ]; then
        "$@"
    else
        "${@:1:3}" bash -c 'echo "There are no recordings; make gpu-bundle packs them." && exit 77'
    fi
}

verify() {
    local recordings slots=tests/device/cuda_slots_test others tool
    mapfile -t recordings < <(find -L "$RECORDINGS" \( -name rx.sigmf-meta -o -name rx.pcap \) -printf '%h\n' 2>/dev/null | sort -u)
    check_recordings section 'Recordings, decoded' 100 \
        "$scripts/check-recordings.sh" "$BBPOOL_BIN" decode cuda:0 "${recordings[@]}"
    section "Every stage against the CPU's" 150 run_tests tests/device/cuda_*_test.c
    section 'A live cell' 30 "$scripts/demo.sh" "$BBPOOL_BIN" \
        "$(cell configs/demo.yaml "$(scaled '' 's/^    fronthaul:/&\n      time_scale: 100/')")" 5
    section 'A live cell of 64x16 in both directions, in slow motion' 60 env BLOCKS="$(scaled 160 80)" \
        "$scripts/check-massive.sh" "$BBPOOL_BIN" cuda:0 "$(cell configs/64x16-100mhz.yaml)"
    # shellcheck disable=SC2046 # they are several arguments
    section 'Reloads under load' 40 "$scripts/check-reload.sh" "$BBPOOL_BIN" cuda:0 $(scaled '10 1500 273 64' '100 100 11 4')
    for tool in memcheck racecheck synccheck; do
        if [ -n "$emulated" ]; then
            left_out+=("compute-sanitizer's $tool, which needs a real GPU")
        else
            section "A small slot of each kind under compute-sanitizer's $tool" 80 sanitize $tool "$O/$slots"
        fi
    done

    mapfile -t others < <(grep -l 'need_gpus' tests/engine/*_test.c tests/kernels/*_test.c tests/daemon/*_test.c)
    [ -z "$emulated" ] || others=(tests/engine/explicit_test.c) recordings=("${recordings[@]:0:2}")
    [ "$gpus" -lt 2 ] || check_recordings extra_section 'Recordings, spread over the GPUs' 200 \
        "$scripts/check-pools.sh" "$BBPOOL_BIN" cuda $((gpus < 4 ? gpus : 4)) "${recordings[@]}"
    extra_section 'The other tests that use a GPU' 200 run_tests "${others[@]}"
    check_recordings extra_section 'Recordings, replayed' 200 \
        "$scripts/check-recordings.sh" "$BBPOOL_BIN" replay cuda "${recordings[@]}"
    [ -n "$emulated" ] || extra_section 'Live cells of 128x32 and 256x32, spread over all the GPUs' 300 env BLOCKS=160 \
        "$scripts/check-massive.sh" "$BBPOOL_BIN" cuda configs/{128x32,256x32}-100mhz.yaml
}

# A first profile takes one round, and a better one replaces it if there is time.
costs() {
    local devices=cuda:0
    [ "$gpus" -lt 2 ] || devices=cuda:0,cuda:1
    rm -f "$profile"
    # Its cells are fixed, and too large for the emulation to run their kernels.
    BBPOOL_EMULATION_DRY=1 section 'The profile, from one round' 200 calibrate "$profile" --devices $devices --rounds 1 \
        --seconds "$(scaled 0.1 0)"
    BBPOOL_EMULATION_DRY=1 section 'cuFFT and cuBLAS against our own kernels' 60 "$figures/gpu_choices"
    BBPOOL_EMULATION_DRY=1 section 'A short kernel beside long ones' 30 "$figures/gpu_partition" "$(scaled 500 2)"
    [ -e "$profile" ] || return
    section 'Each stage against its floor' 150 floors "$figures/gpu_floors" "$profile" "$(scaled 1 0)" \
        "$(cell configs/grid/64x16-both.yaml)" "$(cell configs/grid/4t4r.yaml)" "$(cell configs/64x16-100mhz.yaml)" \
        "$(cell configs/grid/64x12-100mhz.yaml 's/^    uplink:/&\n      detector: irc/')" \
        "$(cell configs/64x32x4-100mhz.yaml)" \
        "$(cell configs/grid/64t64r.yaml 's/category: B/&, downlink: {compression: modulation}/')" \
        "$(cell configs/grid/64x12-20mhz.yaml 's/type: 2/&, additional_position: 0/')"
    # shellcheck disable=SC2046 # they are several arguments
    extra_section Benchmarks 60 "$BBPOOL_BIN/bbpool" bench --devices cuda:0 uplink-8x4 \
        $(scaled 'uplink-4x1 uplink-small-grants uplink-64x12 uplink-64x32x4 uplink-bfp-64x16 downlink-bfp-64x16' '--seconds 0')
    [ -n "$emulated" ] || extra_section 'The profile, from three rounds' 400 calibrate "$profile" --devices $devices --seconds 0.1
    # shellcheck disable=SC2046 # there may be none
    extra_section 'The policies with mixed deadlines, measured and modelled' 60 "$figures/policies" "$profile" cuda:0 \
        "$(scaled 1 0)" "$(cell configs/grid/light-beside-tdd.yaml)" $(scaled configs/grid/three-deadlines.yaml '')
    local model=(model_cells "$profile" "$(cell configs/grid/64x16-both.yaml)")
    extra_section 'Cells of 64x16 held, modelled with the profile' 60 "${model[@]}"
    extra_section 'Cells of 64x16 held on a third of the SMs, modelled' 60 "${model[@]}" --tenant 0.667
}

capacity() {
    local name seconds
    seconds=$(scaled 2 0)
    for name in 4t4r 64x16-both 64t64r; do
        section "Cells of $name held in real time" 190 "$figures/gpu_cells" "$(cell configs/grid/$name.yaml)" cuda "$seconds" lroc
    done
    section "The threads' time for 4T4R cells, with and without graphs" 60 \
        "$figures/gpu_threads" "$(cell configs/grid/4t4r.yaml)" "$(scaled 40 1)" "$(scaled 1 0)"
    extra_section "The threads' time for a 64x16 cell, with and without graphs" 40 \
        "$figures/gpu_threads" "$(cell configs/grid/64x16-both.yaml)" 1 "$(scaled 1 0)"
    for name in $(scaled '64x16-both 4t4r' 64x16-both); do
        # shellcheck disable=SC2046 # they are several arguments
        extra_section "Cells of $name held under the other policies" 300 \
            "$figures/gpu_cells" "$(cell "configs/grid/$name.yaml")" cuda "$seconds" $(scaled 'frame symbol task' frame)
    done
}

# check PART
check() {
    local targets=(programs cuda)
    [ "$(realpath -m "$BBPOOL_CUDA_MODULE")" != "$(realpath -m "$O/tests/bbpool-cuda-emulated.so")" ] || targets+=(emulation)
    [ "$1" != costs ] || targets+=("$figures/gpu_floors" "$figures"/{gpu_choices,gpu_partition,policies})
    [ "$1" != capacity ] || targets+=("$figures/gpu_cells" "$figures/gpu_threads")
    begin_report "$out/$1.md" "$GPU_SECONDS"
    say "# GPU check: $1, $(date -u +%F)"
    section Host 20 describe_host
    if section Build "$usual_seconds" build "${targets[@]}" && section 'A first slot' 60 first_slot; then
        emulated=$(grep -m 1 -o '^card:.*emulated' "$report") gpus=$(nvidia-smi -L 2>/dev/null | grep -c '^GPU')
        [ -z "$emulated" ] || say '' '**This GPU is emulated, and its cells are scaled down. No time or count below says anything of a real one.**'
        mark=${emulated:+ (emulated)}
        case $1 in
        verify) verify ;;
        costs) costs ;;
        capacity) capacity ;;
        esac
    fi
    end_report
}

result=0
for part in "${parts[@]}"; do
    check "$part" || result=1
    echo "The report is in $report."
done
if [ $# = 1 ]; then
    awk 'FNR == 1 && NR > 1 { print "" } 1' "$out"/{verify,costs,capacity}.md >"$GPU_REPORT"
    [ ! -e "$profile" ] || cp "$profile" "${GPU_REPORT%.md}-profile.yaml"
    echo "All three are in $GPU_REPORT."
fi
exit $result
