#!/usr/bin/env bash
# The shipped configurations of real radios, against the emulated one.
root=$PWD
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
enter_own_network "$@" || true

test_each_is_good_and_draws_no_warning() {
    for config in "$root"/configs/radios/*.yaml; do
        exits 0 '' "$bin/bbpoold" --check -c "$config"
        [ ! -s messages ]
        grep -q 'UNTRIED ON HARDWARE' "$config"
        grep -qF "${config##*/}" "$root/docs/radios.md"
    done
}

test_a_radio_without_the_prach_guard_needs_its_key() {
    echo 'cells: [{name: a, pci: 1, scs_khz: 30, prbs: 24, antennas: 2, fronthaul: {split: 7.2, prach_guard: false},
        uplink: {prach: {config_index: 217, root_index: 3, zero_correlation_zone: 12}}}]' >cell.yaml
    exits 0 '' "$bin/bbpool" radio cell.yaml --record rx.pcap --slots 12 --channel awgn --blocks sent
    grep -o '"preamble": [0-9]*' sent >wanted
    exits 0 '' "$bin/bbpool" decode cell.yaml rx.pcap --devices cpu:1
    grep -o '"preamble": [0-9]*' out | diff - wanted
    sed -i 's/, prach_guard: false//' cell.yaml
    exits 0 '' "$bin/bbpool" decode cell.yaml rx.pcap --devices cpu:1
    [ "$(grep -o '"preamble": [0-9]*' out)" != "$(cat wanted)" ]
}

# The narrowest window lasts 20 ms.
test_a_user_attaches_through_each() {
    [ "${BBPOOL_TEST_FULL:-}" = 1 ] || skip "each takes half a minute in slow motion; make test-full runs them"
    [ -n "${BBPOOL_OWN_NETWORK:-}" ] || skip "it cannot make a network namespace with a veth pair"
    make_link
    for config in "$root"/configs/radios/*.yaml; do
        sed 's/eth1/du/; s|/run/bbpool/||; s/^\( *\)clock: system/&\n\1system_timescale: utc\n\1time_scale: 400/' "$config" >cell.yaml
        start_daemon cell.yaml --devices cpu:1
        nsenter --net="/proc/$radio_host/ns/net" setpriv --pdeathsig KILL "$bin/bbpool" radio cell.yaml --interface ru >radio.out 2>&1 &
        local radio=$!
        exits 0 '' "$bin/bbpool" mac cell.yaml --attach --users 1 --seconds 2
        grep 'random access: 1 of 1 users attached' out
        kill $radio
        wait $radio
        stop_daemon
    done
}

run_tests
