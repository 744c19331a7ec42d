#!/usr/bin/env bash
# Runs the Containerfile's steps in chroots, and then the image as the chart's pod: its configuration, command, user,
# volumes and probes. BBPOOL_IMAGE may name what packaging/container/build-root.sh has built before.
# shellcheck source=tests/cli/standby_lib.sh
source tests/cli/standby_lib.sh
chart=$PWD/packaging/helm/bbpool
export KUBECONFIG=/dev/null

lacking=$([ "$(id -u)" = 0 ] || echo "root's right to chroot")
for tool in helm debootstrap curl; do
    command -v "$tool" >/dev/null || lacking=$tool
done

built=${BBPOOL_IMAGE:-}
if [ -z "$lacking$built" ]; then
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    built=$scratch/built
    {
        debootstrap --variant=minbase bookworm "$scratch/base" &&
            packaging/container/build-root.sh "$built" {BUILD_,}BASE="$scratch/base"
    } >"$scratch/log" 2>&1 || { tail -n 30 "$scratch/log" && exit 1; }
fi

# render [HELM_OPTIONS]: publishes the ConfigMap, and reads the pod.
render() {
    [ -z "$lacking" ] || skip "there is no $lacking"
    helm template t "$chart" "$@" -s templates/statefulsets.yaml -s templates/configmaps.yaml >both.yaml
    sed '1,/bbpool.yaml: |/d; s/^    //' both.yaml | publish
    sed '/^kind: ConfigMap/,$d' both.yaml >pod.yaml
    read -ra command <<<"$(sed -n 's/ *command: //p' pod.yaml | tr -d '[],')"
    volumes=$(sed -n 's/.*mountPath: \([^,]*\)}/\1/p' pod.yaml)
    local capabilities settings
    capabilities=$(sed -n 's/ *add: //p' pod.yaml | tr -d '[]"' | sed 's/.*/,&/; s/,/,+/g' | tr '[:upper:]' '[:lower:]')
    mapfile -t settings < <(sed -n 's/^ENV //p' "$built/settings")
    grep -qx "USER $(pod_has runAsUser):$(pod_has runAsGroup)" "$built/settings"
    as_container=(env -i -C "$(sed -n 's/^WORKDIR //p' "$built/settings")" PATH=/usr/bin:/bin "${settings[@]}"
        setpriv --reuid "$(pod_has runAsUser)" --regid "$(pod_has runAsGroup)" --clear-groups --no-new-privs
        --inh-caps -all --bounding-set "-all$capabilities")
}

pod_has() {
    sed -n "s/.* $1: \([0-9]*\).*/\1/p" pod.yaml
}

# start_pod COMMAND...: as process 1 of namespaces of its own, with a read-only root and the pod's volumes.
start_pod() {
    # shellcheck disable=SC2016 # for the inner shell
    root=$built/image volumes=$volumes setpriv --pdeathsig KILL \
        unshare --mount --net --pid --fork --kill-child bash -ec '
        ip link set lo up
        mount --bind -o ro "$root" "$root"
        mount --bind -o ro config "$root/etc/bbpool"
        for volume in $volumes; do mount -t tmpfs -o mode=777 tmpfs "$root$volume"; done
        for place in /dev ${BIND:-}; do mount --rbind "$place" "$root$place"; done
        mount -t proc proc "$root/proc"
        exec chroot "$root" "$@"' - "${as_container[@]}" "$@" >pod.log 2>&1 &
    runtime=$!
    wait_until find_pod
}

find_pod() {
    [ -e "/proc/$runtime" ] || { cat pod.log && exit 1; }
    pod=$(tr -d ' ' <"/proc/$runtime/task/$runtime/children")
    [ -n "$pod" ] && has_own_network "$pod"
}

stop_pod() {
    kill "$pod"
    wait "$runtime"
}

# As `kubectl exec`.
in_pod() {
    nsenter --target "$pod" --mount --net --pid --root --wd "${as_container[@]}" "$@"
}

# probe KIND
probe() {
    [ -e "/proc/$pod/ns/net" ] || { cat pod.log && exit 1; }
    nsenter --target "$pod" --net curl --noproxy '*' -fs -m 2 -o /dev/null \
        "http://127.0.0.1:$(pod_has containerPort)$(sed -n "/$1Probe:/{n; s/.*path: \([^,]*\),.*/\1/p}" pod.yaml)"
}

test_the_demo_runs_on_the_charts_configuration() {
    render
    start_pod bbpool demo /etc/bbpool/bbpool.yaml --seconds 2
    wait "$runtime" || { cat pod.log && false; }
    cat pod.log
    [ "$(grep -cE '^Decoded right +[1-9].* 0 wrong' pod.log)" = 2 ]
}

test_the_charts_command_passes_its_probes_decodes_and_follows_the_configmap() {
    render
    start_pod "${command[@]}"
    wait_until probe startup
    probe readiness
    probe liveness
    [ "$(grep -cE '^(Uid:\s+10001|CapEff:\s+0+$|NoNewPrivs:\s+1)' "/proc/$pod/status")" = 3 ]
    in_pod bbpool radio /etc/bbpool/bbpool.yaml --seconds 1
    [ "$(in_pod bbpoolctl stats --json | json_number ok)" -gt 0 ]

    render --set config.output.blocks=blocks.jsonl \
        -f <(echo cells: && write_cell a 12 2 "deadline_us: 1000000, fronthaul: {listen: '127.0.0.1:5002', time_scale: 10, wait_us: 1000000}")
    wait_until grep -q 'reload is done' pod.log
    in_pod bbpool radio /etc/bbpool/bbpool.yaml --slots 20 --blocks sent
    wait_until says '40 blocks.jsonl' in_pod wc -l blocks.jsonl
    same_blocks <(in_pod cat blocks.jsonl) <(in_pod cat sent)
    stop_pod
    cat pod.log
}

test_an_ethernet_cell_gets_the_one_capability_that_it_needs() {
    render -f <(echo cells: && timed_cell 'transport: ethernet, interface: lo, radio_mac: 02:00:5e:10:00:01')
    start_pod "${command[@]}"
    wait_until probe startup
    grep -E '^CapEff:\s+0+2000$' "/proc/$pod/status"
    wait_until has_sent pod_control 5
    stop_pod
}

pod_control() {
    in_pod bbpoolctl "$@"
}

run_tests
