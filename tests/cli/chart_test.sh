#!/usr/bin/env bash
# `bbpool plan --hosts`, and the Helm chart as far as it can be checked without a server. tests/kubernetes has the rest.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
chart=$PWD/packaging/helm/bbpool
export KUBECONFIG=/dev/null

need_helm() {
    command -v helm >/dev/null || skip "there is no helm"
}

# One large cell and three small ones, with names and values that YAML would take for something else.
write_cells() {
    local number=0 name
    echo 'x-users: &users {users: [{rnti: 0x4601, mcs: 10}]}'
    echo 'log: {level: debug}'
    echo cells:
    for name in large 007 no 'b: #c'; do
        echo "  - {name: '$name', pci: 010, scs_khz: 30, carrier_hz: 3489420000, uplink: *users,"
        echo "     fronthaul: {listen: '127.0.0.1:$((5000 + number))', split: 7.2},"
        echo "     prbs: $((number ? 24 : 273)), antennas: $((number++ ? 2 : 32))}"
    done
}

plan() {
    "$bin/bbpool" plan cells.yaml --slots 500 "$@"
}

test_cells_are_shared_by_cost_and_not_by_count() {
    write_cells >cells.yaml
    exits 0 '' plan --hosts 2 --devices 'sim:a100*2' -o values.yaml
    grep -q '^Host 0 holds its cells, .*: large$' out
    grep -q '^Host 1 holds its cells, .*: 007, no, b: #c$' out
    grep -qx 'gpus: 2' values.yaml
    diff values.yaml <(plan --hosts 2 --devices 'sim:a100*2')
    exits 0 'not every host holds its cells' plan --hosts 2 --nic-gb-s 1 --json
    grep -q '"resource": "nic", "holds": false' out
    exits 2 '5 hosts cannot share 4 cells' plan --hosts 5
    exits 2 'goes with none of' plan --hosts 2 --cells 9
    exits 2 '--output is for' plan -o values.yaml
    exits 2 'cells.yaml' plan --hosts 2 -o cells.yaml
    diff cells.yaml <(write_cells)
}

test_the_chart_has_the_programs_version() {
    grep -qx "appVersion: \"$("$bin/bbpool" --version | cut -d ' ' -f 2)\"" "$chart/Chart.yaml"
}

# The cells of a configuration as the daemon has them.
cells_in() {
    start_daemon "$1" --devices cpu:1 --metrics off
    control config --json | grep -oE '\{"name": "'"$2"'.*' | sed 's/}]}$//; s/}, {"name": .*//'
    stop_daemon
}

test_a_pod_gets_its_cells_as_they_were_written() {
    need_helm
    local address
    address=$(own_address)
    write_cells | sed "s/127.0.0.1/$address/; s/273/25/" >cells.yaml
    plan --hosts 2 >values.yaml
    helm lint --strict "$chart" >/dev/null
    helm lint --strict "$chart" -f values.yaml --set standby.enabled=true >/dev/null
    helm template t "$chart" -f values.yaml -s templates/configmaps.yaml |
        awk '/^---/ { file = "" } file { print substr($0, 5) >file } /bbpool.yaml: \|/ { file = "host" count++ ".yaml" }'
    exits 0 '' "$bin/bbpoold" --check -c host0.yaml
    [ "$(cat host?.yaml | grep -c '^  name: ')" = 4 ]
    cells_in "$(grep -l '"007"' host?.yaml)" 007 >got
    [ -s got ]
    diff got <(cells_in cells.yaml 007)
}

test_values_that_would_lose_or_double_a_cell_are_refused() {
    need_helm
    while IFS='|' read -r values message; do
        exits 1 "$message" helm template t "$chart" -f <(echo "$values")
    done <<'END'
{cells: [{name: a}, {name: b}], hosts: [{cells: [a]}]}|none has the cells b
{cells: [{name: a}], hosts: [{cells: [a]}, {cells: [a]}]}|hosts[1].cells: "a" is not one of
{cells: [{name: a}, {name: a}]}|two are named "a"
{config: {standby: {locks: /tmp}}}|config.standby is set by the chart
{cpus: 1.5}|cpus
{gpu: 1}|gpu
END
}

run_tests
