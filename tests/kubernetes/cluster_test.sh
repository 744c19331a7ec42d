#!/usr/bin/env bash
# The chart and the Lease against a real kube-apiserver, on loopback in a network namespace of the test's own. There is no
# controller and no kubelet, so no pod runs. The test runs the daemons, with the chart's ConfigMap and service account.
# BBPOOL_SERVICE_MONITOR_CRD may name the Prometheus Operator's definition; without it, one that takes anything stands in.
# shellcheck source=tests/cli/standby_lib.sh
source tests/cli/standby_lib.sh
chart=$PWD/packaging/helm/bbpool
enter_own_network "$@" || true

lacking=$([ -n "${BBPOOL_OWN_NETWORK:-}" ] || echo 'network namespace')
for tool in helm kubectl kube-apiserver etcd openssl tshark; do
    command -v "$tool" >/dev/null || lacking=$tool
done

cluster=$(mktemp -d)
servers=()
trap '[ ${#servers[@]} = 0 ] || { kill -KILL "${servers[@]}"; wait; } 2>/dev/null; rm -rf "$cluster"' EXIT
export HOME=$cluster KUBECONFIG=$cluster/kubeconfig KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=6443
export NO_PROXY=127.0.0.1

start_cluster() {
    local token=$RANDOM$RANDOM$RANDOM
    openssl genrsa -out "$cluster/key" 2048 2>/dev/null
    echo "$token,admin,1,system:masters" >"$cluster/tokens"
    setpriv --pdeathsig KILL etcd --data-dir "$cluster/etcd" --unsafe-no-fsync --listen-peer-urls http://127.0.0.1:2380 \
        --{listen,advertise}-client-urls=http://127.0.0.1:2379 2>"$cluster/etcd.log" &
    servers+=($!)
    setpriv --pdeathsig KILL kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$cluster" \
        --{bind,advertise}-address=127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/24 \
        --authorization-mode RBAC --token-auth-file "$cluster/tokens" --service-account-issuer https://127.0.0.1:6443 \
        --service-account-{signing-,}key-file="$cluster/key" 2>"$cluster/apiserver.log" &
    servers+=($!)
    cat >"$KUBECONFIG" <<END
{apiVersion: v1, kind: Config, current-context: test, contexts: [{name: test, context: {cluster: test, user: admin}}],
 clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: apiserver.crt}}],
 users: [{name: admin, user: {token: "$token"}}]}
END
    chmod 600 "$KUBECONFIG"
    wait_until is_ready || tail "$cluster"/*.log
}

is_ready() {
    sleep 1 # each try costs as much as the server's own work
    kubectl get --raw /readyz >/dev/null 2>&1
}

# own_namespace NAME LEVEL: whose pods must meet that Pod Security Standard.
own_namespace() {
    [ -z "$lacking" ] || skip "there is no $lacking"
    kubectl create namespace "$1"
    kubectl label namespace "$1" "pod-security.kubernetes.io/enforce=$2"
    kubectl config set-context --current --namespace "$1"
}

# pod_of STATEFULSET: the pod that its controller would ask for, as the server admits it.
pod_of() {
    kubectl get statefulset "$1" -o jsonpath='{"{"}"apiVersion": "v1", "kind": "Pod", "metadata": {"{"}"name": "p"{"}"}, "spec": {.spec.template.spec}{"}"}' |
        kubectl create --dry-run=server -o yaml -f -
}

define_service_monitors() {
    kubectl create -f "${BBPOOL_SERVICE_MONITOR_CRD:--}" <<'END'
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ServiceMonitor, plural: servicemonitors}
  versions:
    - {name: v1, served: true, storage: true,
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
END
    kubectl wait --for condition=established crd/servicemonitors.monitoring.coreos.com
}

generation_of() {
    kubectl get statefulset "$1" -o jsonpath='{.metadata.generation}'
}

test_the_defaults_make_a_restricted_pod_that_a_change_of_cells_leaves_running() {
    own_namespace plain restricted
    helm install ran "$chart" >/dev/null
    pod_of ran-bbpool-0 | grep 'qosClass: Guaranteed'
    helm upgrade ran "$chart" -f <(echo cells: && write_cell a 12 2) >/dev/null
    says 'prbs: 12' kubectl get configmap ran-bbpool-0 -o yaml
    [ "$(generation_of ran-bbpool-0)" = 1 ]
    helm upgrade ran "$chart" --set config.realtime.priority=50 >/dev/null
    [ "$(generation_of ran-bbpool-0)" = 2 ]
}

test_planned_hosts_with_gpus_interfaces_and_a_monitor_are_accepted() {
    own_namespace full privileged
    define_service_monitors
    {
        echo cells:
        for cell in 1 2 3; do
            write_cell c$cell 273 4 "fronthaul: {split: 7.2, transport: ethernet, interface: fh0, vlan: $cell}"
        done
    } >cells.yaml
    "$bin/bbpool" plan cells.yaml --hosts 2 --devices 'sim:h100*2' --slots 500 -o planned.yaml
    printf '%s\n' 'standby: {enabled: true}' \
        'networks: [{name: fronthaul, interface: fh0, resource: intel.com/sriov_netdevice}]' >site.yaml
    helm template ran "$chart" -f planned.yaml -f site.yaml --set serviceMonitor.enabled=true |
        kubectl create --dry-run=server --validate=strict -f -
    helm install ran "$chart" -f planned.yaml -f site.yaml >/dev/null
    kubectl get servicemonitor/ran-bbpool poddisruptionbudget/ran-bbpool-{0,1}
    pod_of ran-bbpool-1 >pod.yaml
    [ "$(grep -cE 'nvidia.com/gpu: "2"|intel.com/sriov_netdevice: "1"|- NET_RAW|qosClass: Guaranteed' pod.yaml)" = 6 ]
}

holder() {
    kubectl get lease ran-bbpool-a -o jsonpath='{.spec.holderIdentity}'
}

# What the kubelet would give a pod.
mount_account() {
    mkdir account
    kubectl create token ran-bbpool >account/token
    cp "$cluster/apiserver.crt" account/ca.crt
    printf leases >account/namespace
    kubectl get configmap ran-bbpool-0 -o jsonpath='{.data.bbpool\.yaml}' |
        sed "s|^standby:|&\n  service_account: $PWD/account|" >cell.yaml
}

# It runs last, since a failure may leave the server stopped.
test_the_lease_keeps_two_daemons_apart_with_the_charts_rights() {
    own_namespace leases restricted
    helm install ran "$chart" --set standby.enabled=true,standby.silenceMs=3000,pinCpus=false \
        -f <(echo cells: && timed_cell "listen: '127.0.0.1:5000', radio: '127.0.0.1:5001'") >/dev/null
    mount_account
    exits 1 '' kubectl auth can-i get secrets --as system:serviceaccount:leases:ran-bbpool
    start_capture 'udp dst port 5001 and udp[12:2] = 0 and udp[16] & 0x80 != 0' lo
    start_daemon cell.yaml --devices cpu:1 --metrics 127.0.0.1:9464
    sends_more control
    [[ $(holder) == *_"$daemon"_* ]]
    start_second --devices cpu:1 --metrics off
    hand_over_and_hang
    [ "$(kubectl get lease ran-bbpool-a -o jsonpath='{.spec.leaseTransitions}')" = 2 ]
    kubectl delete lease ran-bbpool-a
    wait_until says "_${daemon}_" holder
    sends_more control
    stop_second

    kill -STOP "${servers[1]}"
    wait_until says 'cell a: standby' control status
    says 'cell a is degraded: cannot reach the API server' control status
    local sent
    sent=$(slots_sent control)
    sleep 1
    [ "$(slots_sent control)" = "$sent" ]
    kill -CONT "${servers[1]}"
    sends_more control

    kubectl delete rolebinding ran-bbpool
    wait_until says "the pod's Role must let it" control status
    stop_daemon
    expect_senders udp.srcport 4 # the downlink of the first, the second, the first, and the first again
}

[ -n "$lacking" ] || start_cluster
run_tests
