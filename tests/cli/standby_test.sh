#!/usr/bin/env bash
# A standby as an operator meets it. tests/daemon/standby_test.c accounts for the slots, and tests/kubernetes has the Lease.
# shellcheck source=tests/cli/standby_lib.sh
source tests/cli/standby_lib.sh
enter_own_network "$@" || true
unset "${!KUBERNETES_@}"

# configure TOP_KEYS [CELL_KEYS]: two cells.
configure() {
    address=$(own_address)
    {
        printf '%s\n' "$1" 'pool: {devices: cpu:1}' cells:
        write_cell a 12 2 "fronthaul: {listen: '$address:5000'}"
        echo "  - {name: B b, pci: 1, scs_khz: 30, prbs: 12, antennas: 2, fronthaul: {listen: '$address:5001'}${2:+, $2}}"
    } >cell.yaml
}

locks='standby: {locks: locks, silence_ms: 400}'

test_wrong_keys_are_refused_with_the_way_out() {
    while IFS='|' read -r keys message; do
        configure "$keys"
        exits 2 "$message" "$bin/bbpoold" -c cell.yaml --socket control.sock
    done <<'END'
standby: {silence_ms: 50}|cell.yaml:1: standby: needs either locks
standby: {locks: a, lease: b}|standby.lease: is for Kubernetes
standby: {lease: Big}|standby.lease: takes lower-case letters
standby: {lease: b, silence_ms: 50}|standby.silence_ms: is at least 1000
standby: {lease: b, service_account: account}|KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set
standby: {locks: cell.yaml}|standby.locks: cannot use the folder cell.yaml: Not a directory
realtime: {own_cpus: 2, engine_cpus: 0}|realtime.own_cpus: chooses engine_cpus
END
    exits 2 '--metrics: ' "$bin/bbpoold" --check -c <(tail -n +2 cell.yaml) --metrics nowhere
}

test_without_locks_nothing_is_taken_over() {
    configure ''
    start_daemon cell.yaml
    exits 2 'the cells have no locks' control takeover
    exits 2 'needs standby.locks' control upgrade
    echo "$locks" >>live.yaml
    exits 2 'standby: it changes only with a restart' control reload
    exits 2 'does not use the locks' "$bin/bbpoold" -c live.yaml --upgrade
    stop_daemon
}

test_one_cell_moves_with_its_mac_socket_and_comes_back_when_its_daemon_stops() {
    configure "${locks/400/2000}" 'mac: {socket: b.fapi}'
    start_daemon cell.yaml
    wait_until says 'cell B b: its MAC is absent' control status
    start_second --metrics "$address:9464"
    exits 2 'there is no cell "c"' second takeover c
    [ "$(second takeover 'B b')" = 'this daemon has cell B b' ]
    wait_until says 'cell B b: its MAC is absent' second status
    wait_until says 'cell B b: standby; its lock is held by' control status
    says 'cell a: active' control status
    fetch /metrics >page
    grep -qxF 'bbpool_cell_role{cell="a",role="standby"} 1' page
    grep -qxF 'bbpool_cell_takeovers_total{cell="B b",reason="handed"} 1' page
    says ' 200 OK' fetch /readyz
    stop_second
    wait_until says 'cell B b: its MAC is absent' control status
    [ -S b.fapi ]
    stop_daemon
}

test_a_cell_that_is_removed_is_released_and_a_failed_upgrade_changes_nothing() {
    configure "$locks"
    start_daemon cell.yaml
    wait_until says 'cell B b: active' control status
    echo 'nonsense: 1' >>live.yaml
    exits 2 'the new daemon has ended with status 2, and this one goes on' control upgrade
    sed -i '/nonsense/d' live.yaml
    start_second
    sed -i '/B b/d' live.yaml
    control reload >/dev/null
    wait_until says 'cell B b: active' second status
    stop_second
    stop_daemon
}

test_an_upgrade_starts_the_program_that_a_link_names_now() {
    configure "$locks"
    ln -s "$bin"/bbpool{d,ctl} .
    bin=$PWD start_daemon cell.yaml
    ln -sf /bin/false bbpoold
    exits 1 'the new daemon has ended with status 1' control upgrade
    stop_daemon
}

test_an_upgrade_keeps_the_cells_if_the_address_for_metrics_is_taken() {
    configure "$locks"
    start_daemon cell.yaml
    wait_until says 'cell B b: active' control status
    sed '1d; s/:500/:600/' cell.yaml >other.yaml
    start_second -c other.yaml --metrics "$address:9464"
    setpriv --pdeathsig KILL "$bin/bbpoold" -c live.yaml --socket control.sock --metrics "$address:9464" --upgrade 2>new.log &
    wait "$daemon"
    daemon=$!
    wait_until grep -q 'going on without metrics' new.log
    wait_until says 'cell B b: active' control status
    stop_second
    stop_daemon
}

test_the_probes_answer_and_a_changed_configmap_is_reloaded() {
    configure ''
    publish <cell.yaml
    "$bin/bbpoold" -c config/bbpool.yaml --socket control.sock --metrics "$address:9464" --watch 2>daemon.log &
    daemon=$!
    wait_until says ' 200 OK' fetch /readyz
    says ' 200 OK' fetch /healthz
    sed 's/pci: 1,/pci: -1,/' cell.yaml | publish
    wait_until says 'the last reload was refused' control status
    says ' 200 OK' fetch /readyz
    sed 's/pci: 1,/pci: 2,/' cell.yaml | publish
    wait_until says '"reloads": 1, "refused_reloads": 1,' control stats --json
    grep -q 'cell B b was changed' daemon.log
    stop_daemon
}

# The frames of each daemon have a source address of their own here, so a capture at the radio tells them apart.
test_over_ethernet_no_slot_has_frames_of_both() {
    [ -n "${BBPOOL_TEST_FULL:-}" ] || skip "only in make test-full"
    [ -n "${BBPOOL_OWN_NETWORK:-}" ] || skip "it cannot make a network namespace with a veth pair"
    command -v tshark >/dev/null || skip "there is no tshark"
    make_link
    printf '%s\n' 'standby: {locks: locks, silence_ms: 1000}' 'pool: {devices: cpu:1}' cells: >cell.yaml
    timed_cell 'transport: ethernet, interface: du, radio_mac: 02:00:5e:10:00:01, du_mac: 02:00:00:00:00:0a' >>cell.yaml
    start_capture 'ether proto 0xaefe' ru nsenter --net="/proc/$radio_host/ns/net"
    start_daemon cell.yaml
    sed -i 's/00:0a/00:0b/' live.yaml
    wait_until has_sent control 10
    start_second
    hand_over_and_hang
    stop_second
    stop_daemon
    expect_senders eth.src 3
}

run_tests
