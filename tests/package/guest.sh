#!/usr/bin/env bash
# The package under a booted systemd. boot.sh runs this inside its guest; it would change any other host.
grep -q systemd.unit=check.service /proc/cmdline || { echo "This is for the guest of tests/package/boot.sh" && exit 1; }
export BBPOOL_BIN=/usr/bin LD_LIBRARY_PATH=/opt
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
config=/etc/bbpool/bbpool.yaml blocks=/var/lib/bbpool/blocks.jsonl

property() {
    systemctl show --value -p "$1" bbpool
}

# Starting a program is slow here, and lib.sh's would take the processor from the daemon.
wait_until() {
    local limit=$((SECONDS + 90))
    until "$@"; do
        [ $SECONDS -lt $limit ] || { journalctl -q -n 30 -u bbpool && return 1; }
        sleep 0.5
    done
}

logged() {
    journalctl -q -o cat -u bbpool | grep -F -- "$1" >/dev/null
}

# slow_cell NAME PORT: one that an emulated processor keeps up with.
slow_cell() {
    write_cell "$1" 12 2 "deadline_us: 10000000, fronthaul: {listen: '127.0.0.1:$2', time_scale: 200, wait_us: 10000000}"
}

# configure CELL...
configure() {
    printf '%s\n' "pool: {devices: ['cpu:1']}" "output: {blocks: $blocks}" cells: "$@" >$config
}

restart_with_a_cell() {
    configure "$(slow_cell a 5100)"
    systemctl restart bbpool
    pid=$(property MainPID)
}

# decodes CELL
decodes() {
    local before
    before=$(wc -l <$blocks)
    bbpool radio $config --cell "$1" --slots 3 --blocks sent >/dev/null
    wait_until has_lines $blocks $((before + 6))
    same_blocks <(tail -n 6 $blocks) sent
}

has_restarted() {
    [ "$(property NRestarts)" = 1 ] && systemctl -q is-active bbpool && [ "$(property MainPID)" != "$pid" ]
}

# They run in the order of their names.

test_1_the_package_installs_and_starts_with_its_own_configuration() {
    dpkg -i /opt/bbpool_*.deb >/dev/null
    exits 3 '' systemctl is-active bbpool
    [ "$(cat /proc/sys/net/core/rmem_max)" = 268435456 ]
    systemctl enable --now bbpool
    pid=$(property MainPID)
    [ "$(stat -c %U "/proc/$pid")" = bbpool ]
    grep -qP '^Seccomp:\t2' "/proc/$pid/status"
    bbpoolctl status >said
    grep -q example said
    grep -q io_uring said
    systemctl stop bbpool
    [ "$(property Result)" = success ]
}

test_2_a_reload_adds_a_cell_and_a_bad_one_changes_nothing() {
    restart_with_a_cell
    decodes a
    configure "$(slow_cell a 5100)" "$(slow_cell b 5102)"
    systemctl reload bbpool
    decodes b
    cp $config good.yaml
    echo "nonsense: 1" >>$config
    exits 1 '' systemctl reload bbpool
    wait_until logged nonsense
    cp good.yaml $config
    systemctl -q is-active bbpool
    decodes b
    [ "$(property MainPID)" = "$pid" ]
}

test_3_the_watchdog_spares_an_idle_daemon_and_restarts_one_whose_engine_hangs() {
    restart_with_a_cell
    sleep 15 # WatchdogSec and a half
    [ "$(property MainPID)" = "$pid" ]
    # Only the engine's thread is frozen, so the one that feeds the watchdog runs on.
    local group=/sys/fs/cgroup/system.slice/bbpool.service/frozen
    mkdir $group
    echo threaded >$group/cgroup.type
    grep -lx bb-engine "/proc/$pid"/task/*/comm | cut -d / -f 5 >$group/cgroup.threads
    echo 1 >$group/cgroup.freeze
    wait_until has_restarted
    logged "Failed with result 'watchdog'"
    decodes a
}

test_4_a_crash_is_followed_by_a_restart() {
    restart_with_a_cell
    kill -SEGV "$pid"
    wait_until has_restarted
    logged status=11/SEGV
    decodes a
}

# serve_vnf HOST COMMAND...: the command is a VNF there.
serve_vnf() {
    configure "  - {name: a, pci: 417, scs_khz: 30, prbs: 24, antennas: 1, mac: {nfapi: '$1:25001'},
                   fronthaul: {transport: rfsim, listen: '127.0.0.1:4043', time_scale: 200}}"
    systemctl restart bbpool
    "${@:2}"
    [ "$(bbpoolctl attaches --json | json_number prach_occasions)" = 9 ]
}

test_5_the_service_is_a_pnf_over_sctp() {
    serve_vnf 127.0.0.1 /opt/vnf
    # The sandbox has let it watch the queue of a MAC on its own host.
    ss -pf netlink | grep tcpdiag:bbpoold >/dev/null
    # The other host has an address in common with this one, as hosts with containers do.
    ip netns add mac
    ip link add du type veth peer name mac netns mac
    printf '%s\n' 'address add 10.0.0.1/24 dev du' 'link set du up' 'address add 172.17.0.1/32 dev du' | ip -batch -
    printf '%s\n' 'address add 10.0.0.2/24 dev mac' 'link set mac up' 'address add 172.17.0.1/32 dev mac' 'link set lo up' |
        ip -n mac -batch -
    serve_vnf 10.0.0.2 ip netns exec mac /opt/vnf
    systemctl stop bbpool
}

test_6_p5_withstands_what_befalls_a_connection() {
    BBPOOL_TEST_FULL=1 /opt/nfapi_sockets_test >log 2>&1 || { cat log && false; }
    grep -E '^given up| OK ' log
    exits 1 '' grep -i skipped log
}

test_7_with_locks_an_upgrade_hands_the_cells_over_within_the_unit() {
    configure "$(slow_cell a 5100)" 'standby: {locks: /run/bbpool}'
    systemctl restart bbpool
    local invocation
    pid=$(property MainPID) invocation=$(property InvocationID)
    dpkg -i /opt/bbpool_*.deb >/dev/null
    [ "$(property MainPID)" != "$pid" ]
    pid=$(property MainPID)
    sleep 15 # the watchdog must now listen to the new process
    systemctl reload bbpool
    decodes a
    [ "$(property MainPID) $(property InvocationID)" = "$pid $invocation" ]
}

test_8_otherwise_an_upgrade_restarts_the_service_and_a_purge_stops_it() {
    restart_with_a_cell
    dpkg -i /opt/bbpool_*.deb >/dev/null
    [ "$(property MainPID)" != "$pid" ]
    decodes a
    pid=$(property MainPID)
    dpkg --purge bbpool >/dev/null
    [ ! -e "/proc/$pid" ]
    [ ! -e $config ]
    [ -s $blocks ]
}

echo "Linux $(uname -r), $(systemctl --version | head -n 1)"
# Not in a condition, where bash would not stop a test at its first failure.
run_tests
# shellcheck disable=SC2181
[ $? != 0 ] || echo "all passed"
