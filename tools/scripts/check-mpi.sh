#!/usr/bin/env bash
# check-mpi.sh BUILD [scaling] [pipelining]: measures the figures of docs/mpi.md across network namespaces, and fails if
# a second host makes `decode` less than 1.4 times as fast, or pipelining saves less than 25 % between workers. It needs
# two idle cores.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
bin=$(realpath "$1/bin")
# shellcheck source=tools/scripts/lib.sh
source "$here/lib.sh"
# shellcheck source=tools/scripts/hosts.sh
source "$here/hosts.sh"
[ -z "$(lacking_for_hosts)" ] || { echo "skipped: $(lacking_for_hosts)" && exit; }
mapfile -t cores < <(awk '/^Cpus_allowed_list/ { for (i = split($2, runs, ","); i > 0; i--)
    for (core = ends[split(runs[i], ends, "-")]; core >= ends[1]; core--) print core }' /proc/self/status)
[ ${#cores[@]} -ge 2 ] || { echo "skipped: it needs two cores" && exit; }
enter_own_network "$@" || { echo "skipped: it cannot make a network namespace with a veth pair" && exit; }
make_work_folder
make_hosts 2 "$work"
cd "$work"

seconds() {
    local start=$EPOCHREALTIME
    "$@"
    awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print end - start }'
}

# One frame, over and over, in which LDPC takes most of the time, being at its threshold. The time on two hosts includes starting the
# job. Rank 0 writes its blocks itself, as mpirun would pass them on more slowly than they come.
scaling() {
    local one two
    echo 'cells: [{name: a, pci: 1, scs_khz: 30, prbs: 273, antennas: 1,
        uplink: {max_iterations: 30, users: [{rnti: 1, mcs: 20, mcs_table: qam256}]}}]' >cell.yaml
    "$bin/bbpool" radio cell.yaml --record rx.sigmf-meta --slots 20 --channel awgn --snr 18.35 >/dev/null
    mv rx.sigmf-data frame
    for _ in $(seq 250); do cat frame; done >rx.sigmf-data
    sync rx.sigmf-data # or writing it would take the core that is idle on one host
    # shellcheck disable=SC2016 # that shell expands these
    local decode=(taskset -c "${cores[0]}" sh -c 'exec "$0" decode cell.yaml rx.sigmf-meta --devices "$1" >"$2"' "$bin/bbpool")
    one=$(seconds "${decode[@]}" cpu:1 one.jsonl)
    two=$(before_worker="taskset -c ${cores[1]}" seconds in_job cpu:1 "${decode[@]}" cpu:1,mpi two.jsonl)
    cmp one.jsonl two.jsonl
    awk -v one="$one" -v two="$two" -v good="$(grep -c '"crc_ok": true' two.jsonl)" 'BEGIN {
        printf "decode, %d good blocks: %.2f s on one host, %.2f s on two: %.2f times as fast\n", good, one, two, one / two
        exit good < 2500 || one / two < 1.4
    }'
}

pipelining() {
    local rate
    for rate in ${RATES:-1gbit}; do
        limit_links "$rate" 1 2
        BBPOOL_MPI_MODULE=$bin/../lib/bbpool-mpi.so in_job 'cpu:1 cpu:1' "$bin/../tests/figures/transfers" | sed "s/^/$rate /"
    done >transfers
    limit_links none 1 2
    awk '{
        saved = 100 * (1 - $5 / $4)
        printf "%s, %s, %.1f MB: %.1f ms in one shot, %.1f ms pipelined: %.0f %% less\n", $1, $2, $3 / 1e6, $4 / 1e3, $5 / 1e3, saved
        met += $1 == "1gbit" && $2 == "between_workers" && saved >= 25
    } END { exit !met }' transfers
}

[ $# -gt 1 ] || set -- "$1" scaling pipelining
for part in "${@:2}"; do
    case $part in
    scaling) scaling ;;
    pipelining) pipelining ;;
    *) echo "there is no part '$part'" >&2 && exit 2 ;;
    esac
done
