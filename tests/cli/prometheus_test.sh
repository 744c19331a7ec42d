#!/usr/bin/env bash
# The alert rules, and the dashboard's queries on a Prometheus that scrapes a live cell.
root=$PWD
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

test_each_alert_fires_for_its_fault_and_for_nothing_else() {
    command -v promtool >/dev/null || skip "there is no promtool"
    promtool test rules "$root/tests/cli/alerts.yaml"
}

# has_number QUERY
has_number() {
    promtool query instant "http://$address:9090" "$1" >answer 2>&1 && grep -q '=> -\?[0-9]' answer
}

test_every_query_of_the_dashboard_has_an_answer() {
    [ "$(command -v prometheus promtool | wc -l)" = 2 ] || skip "there is no prometheus"
    address=$(own_address)
    sed "s/127.0.0.1/$address/; s/^ *mtu:.*/&\n      time_scale: 40/" "$root/configs/demo-control.yaml" >cell.yaml
    echo "metrics: {listen: '$address:9464'}" >>cell.yaml
    echo "scrape_configs: [{job_name: bbpool, scrape_interval: 1s, static_configs: [{targets: ['$address:9464']}]}]" >p.yml
    start_daemon cell.yaml --devices cpu:1
    setpriv --pdeathsig KILL prometheus --config.file p.yml --storage.tsdb.path data --web.listen-address "$address:9090" 2>p.log &
    local server=$! query
    setpriv --pdeathsig KILL "$bin/bbpool" radio live.yaml --seconds 200 >/dev/null 2>&1 &
    local radio=$!
    wait_until has_number 'increase(bbpool_blocks_total{result="ok"}[5m]) > 0'
    # shellcheck disable=SC2016
    sed -n 's/\$__[a-z_]*/5m/g; s/\$[a-z]*/.*/g; s/\\"/"/g; s/.*"expr": "\(.*\)"}.*/\1/p' "$root/packaging/grafana.json" >queries
    [ "$(wc -l <queries)" = "$(grep -c '"expr"' "$root/packaging/grafana.json")" ]
    grep -o 'bbpool_[a-z_]*' "$root/packaging/alerts.yaml" | sort -u >>queries
    while read -r query; do
        has_number "$query" || echo "$query: $(cat answer)"
    done <queries >unanswered
    kill $server $radio
    wait $server $radio
    cat unanswered
    [ ! -s unanswered ]
}

run_tests
