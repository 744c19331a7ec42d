#!/usr/bin/env bash
# run.sh BUILD SECONDS TARGET...: runs libFuzzer targets side by side, from their seeds and from what earlier runs have
# left in BUILD/corpus. An input that fails is kept in BUILD. Ends with "N passed, N failed".
set -uo pipefail
build=$1 seconds=$2
shift 2

run_one() {
    local build=$1 name=$3 log=$1/$3.log
    mkdir -p "$build/corpus/$name"
    if "$build/bin/${name}_fuzz" -seed=1 -max_total_time="$2" -max_len=6000 -timeout=25 -artifact_prefix="$build/$name-" \
        "$build/corpus/$name" "tests/fuzz/seeds/$name" >"$log" 2>&1; then
        echo "ok    $name: $(sed -n 's/^Done //p' "$log")"
    else
        echo "FAIL  $name:"
        grep -v '^#' "$log" | tail -n 40
    fi
}
export -f run_one

printf '%s\n' "$@" | xargs -n 1 -P "$(nproc)" bash -c 'run_one "$@"' - "$build" "$seconds" |
    awk -v all=$# '{ print } /^ok  / { good++ } END { printf "%d passed, %d failed\n", good, all - good; exit good != all }'
