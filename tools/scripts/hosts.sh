# Hosts for an MPI job, as network namespaces with a veth pair each to a bridge. Nothing of Open MPI, its runtime
# included, can reach or be reached from outside them. Source it after lib.sh.
# shellcheck shell=bash

SUBNET=10.77.0

# Says what is missing, if anything. The rest of this file is for after enter_own_network.
lacking_for_hosts() {
    [ -e "${bin:?}/../lib/bbpool-mpi.so" ] || { echo "the MPI module was not built" && return; }
    mpirun --version 2>/dev/null | grep -q 'Open MPI' || { echo "Open MPI's mpirun is not installed" && return; }
    command -v ip tc nsenter taskset | awk 'END { if (NR < 4) print "iproute2 or util-linux is not installed" }'
}

# on_host N COMMAND...: host 0 is this one.
on_host() {
    nsenter --target "$(cat "$hosts/$1")" --net --uts "${@:2}"
}

has_name() {
    has_own_network "$(cat "$hosts/$1")" && [ "$(on_host "$1" uname -n)" = "host$1" ]
}

# make_hosts COUNT FOLDER: they last as long as the script. Their files go in the folder.
make_hosts() {
    hosts=$2
    ip link add name hosts mtu 9000 type bridge
    ip address add "$SUBNET.100/24" dev hosts
    ip link set hosts up
    for ((host = 1; host <= $1; host++)); do
        unshare --net --uts sh -c "echo host$host >/proc/sys/kernel/hostname; exec tail --pid=$$ -f /dev/null" >/dev/null 2>&1 &
        echo $! >"$hosts/$host"
        wait_until has_name $host
        ip link add name "to$host" mtu 9000 type veth peer name eth0 mtu 9000 netns $!
        ip link set "to$host" master hosts up
        on_host $host sh -c "ip link set lo up && ip address add $SUBNET.$host/24 dev eth0 && ip link set eth0 up"
    done
    # In place of ssh.
    # shellcheck disable=SC2016 # the agent expands these
    printf '#!/bin/sh\nhost=${1##*.}\nshift\nexec nsenter --target "$(cat "%s/$host")" --net --uts sh -c "$*"\n' \
        "$hosts" >"$hosts/agent"
    chmod +x "$hosts/agent"
}

# limit_links RATE HOST...: in both directions, such as 1gbit. With `none` they are as fast as memory again.
limit_links() {
    local host limit=(root tbf rate "$1" burst 64kb latency 50ms)
    [ "$1" != none ] || limit=(root pfifo)
    for host in "${@:2}"; do
        tc qdisc replace dev "to$host" "${limit[@]}"
        on_host "$host" tc qdisc replace dev eth0 "${limit[@]}"
    done
}

# job_of WORKERS COMMAND...: sets `job` to the mpirun command with COMMAND as rank 0. WORKERS has each worker's list of
# devices, with blanks between. A worker runs `$before_worker bbpool worker`, and each rank leaves its process id in $hosts/rankN.
job_of() {
    local host=0 devices
    job=(mpirun --allow-run-as-root --bind-to none --mca plm_rsh_agent "$hosts/agent" --mca plm_rsh_no_tree_spawn 1
        --mca orte_tmpdir_base "$hosts" --mca rtc '^hwloc' --mca pml ob1 --mca btl 'tcp,self'
        --mca btl_tcp_if_include "$SUBNET.0/24" --mca oob_tcp_if_include "$SUBNET.0/24"
        ${recovery:+--enable-recovery} --host "$SUBNET.100" -n 1
        sh -c "echo \$\$ >'$hosts/rank0'; exec \"\$@\"" - "${@:2}")
    for devices in $1; do
        host=$((host + 1))
        job+=(: --host "$SUBNET.$host" -n 1 sh -c
            "echo \$\$ >'$hosts/rank$host'; exec ${before_worker:-} '${worker_bin:-$bin}/bbpool' worker --devices $devices")
    done
}

# in_job WORKERS COMMAND...: runs that. Open MPI leaks, so only the tests without it look for leaks.
in_job() {
    job_of "$@"
    ASAN_OPTIONS=detect_leaks=0 timeout -k 5 "${job_seconds:-600}" "${job[@]}" </dev/null
}

# wrap_in_job WORKERS PROGRAM FOLDER: writes a program of that name there, which runs the real one as rank 0.
wrap_in_job() {
    {
        echo '#!/usr/bin/env bash'
        declare -p bin hosts SUBNET
        declare -f job_of in_job
        echo "in_job ${1@Q} ${bin@Q}/$2 \"\$@\""
    } >"$3/$2"
    chmod +x "$3/$2"
}
