#!/usr/bin/env bash
# What an operator sees: bbpoolctl's tables, the metrics, traces, completion, and `bbpool doctor`.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
root=$PWD
odd='北 "x" \<'

# Two cells, the first of which has decoded four slots.
start() {
    address=$(own_address)
    local timing="time_scale: 10, wait_us: 1000000"
    {
        echo "metrics: {listen: '$address:9464'}"
        echo cells:
        write_cell "'$odd'" 12 4 "deadline_us: 1000000, fronthaul: {listen: '$address:5000', $timing}"
        write_cell b 25 2 "deadline_us: 1000000, fronthaul: {listen: '$address:5001', $timing}"
    } >cell.yaml
    start_daemon cell.yaml --devices cpu:1,cpu:1 --pool hang_ms=0
    "$bin/bbpool" radio live.yaml --cell "$odd" --slots 4 --snr 20 >/dev/null
    wait_until has_lines blocks.jsonl 8
    wait_until eval 'control stats --json | grep -q "\"on_time\": 4"'
}

test_tables_line_up_in_any_script_and_every_answer_is_json() {
    start
    local command
    for command in status stats cells devices scoreboard config metrics policy log-level reload 'top -n 1' \
        'cell stop b' 'cell start b' 'device drain cpu1' 'device add cpu1'; do
        read -ra words <<<"$command"
        exits 0 '' control "${words[@]}"
        [ -s out ]
        exits 0 '' control "${words[@]}" --json
        [[ $(wc -l <out) = 1 && $(<out) = '{'*'}' ]]
    done
    control cells >table
    grep -q '^CELL       HEALTH ' table
    grep -qF "$odd  " table
    grep -q '^b          degraded .* no radio has been heard yet$' table
    [ "$(control top -n 2 --interval 0.1 | grep -c '^cpu1 *cpu:1 *active')" = 2 ]
    [ "$(control top -n 1 | LC_ALL=C.UTF-8 wc -L)" -le 80 ]
    [ "$(control policy Frame)" = frame ]
    [ "$(control log-level debug)" = debug ]
    control status >/dev/null
    grep -q 'asked for status' daemon.log
}

test_wrong_commands_are_named_and_get_status_2() {
    start
    exits 2 'cell takes start NAME or stop NAME' control cell halt b
    exits 2 'cell stop needs a name' control cell stop
    exits 2 'there is no cell "c"' control cell stop c
    exits 2 'there are lroc, frame' control policy fastest
    exits 2 'from 1 to 1000' control trace 1001
    exits 2 'from 1 to 1000' control trace many
    exits 2 'takes no arguments' control cells b
    sed -i 's/time_scale: 10/time_scale: 1,5/' live.yaml
    exits 2 'live.yaml:3: cells[0].fronthaul.5: unknown key; if it is the end of a number' control reload
    control status | grep -q '^the last reload was refused: .*live.yaml:3'
}

test_the_configuration_in_effect_can_be_saved_and_used() {
    start
    control policy task >/dev/null
    control config >saved.yaml
    grep -q '^  policy: task$' saved.yaml
    cp saved.yaml live.yaml
    [ "$("$bin/bbpoolctl" -c saved.yaml reload)" = 'reloaded; no cell or device has changed' ]
    control config --json >live.yaml
    control reload --json | grep -qF '"changed": []'
    control config | diff - saved.yaml
}

test_metrics_come_over_http_and_agree_with_the_blocks() {
    start
    fetch /metrics >page
    grep -q '^Content-Type: text/plain; version=0.0.4' page
    local cell='cell="北 \"x\" \\<"' line
    for line in "slots_total{$cell,timing=\"on_time\"} 4" "blocks_total{$cell,result=\"ok\"} 8" \
        "slot_latency_seconds_count{$cell} 4" "slot_slack_seconds_bucket{$cell,le=\"0\"} 0" \
        "decoded_bytes_total{$cell} $(awk -F '"tb_bits": ' '{ sum += $2 / 8 } END { print sum }' blocks.jsonl)" \
        "block_sinr_db_bucket{$cell,le=\"21\"} $(awk -F '"sinr_db": ' '$2 + 0 <= 21 { n++ } END { print n + 0 }' blocks.jsonl)" \
        'cell_health{cell="b",health="degraded"} 1'; do
        grep -qxF "bbpool_$line" page
    done
    [ "$(grep -cF "bbpool_antenna_power_dbfs{$cell" page)" = 4 ]
    diff <(grep '^# ' page) <(control metrics | grep '^# ')
    fetch / >page && grep -q '^HTTP/1.. 404' page
    fetch /metrics POST >page && grep -q '^HTTP/1.. 405' page
    sed -i '/^metrics/d' live.yaml
    control reload >/dev/null
    exits 1 'refused' fetch /metrics
}

test_the_docs_list_every_metric_and_the_dashboard_uses_no_other() {
    start
    control metrics | awk '$2 == "TYPE" { print $3 }' | sort >names
    # shellcheck disable=SC2016
    diff names <(sed -n 's/^| `\(bbpool_[a-z_]*\)`.*/\1/p' "$root/docs/monitoring.md" | sort)
    [ -z "$(grep -o 'bbpool_[a-z_]*' "$root/packaging/grafana.json" | sed 's/_bucket$//' | sort -u | comm -23 - names)" ]
}

test_promtool_accepts_the_metrics_and_the_dashboards_queries() {
    command -v promtool >/dev/null || skip "there is no promtool"
    start
    control metrics | promtool check metrics
    {
        printf 'groups:\n- name: dashboard\n  rules:\n'
        # shellcheck disable=SC2016
        sed -n 's/\$__[a-z_]*/1m/g; s/\$[a-z]*/.*/g; s/.*"expr": \(".*"\)}.*/  - {alert: a, expr: \1}/p' "$root/packaging/grafana.json"
    } >rules.yaml
    promtool check rules --lint none rules.yaml >out
    grep -q "$(grep -c '"expr"' "$root/packaging/grafana.json") rules found" out
}

test_a_trace_has_the_next_slots() {
    start
    exits 1 'no slot came in 1 s' control trace --seconds 1
    "$bin/bbpool" radio live.yaml --cell "$odd" --first-slot 4 >/dev/null 2>&1 &
    local radio=$!
    exits 0 't.json has 3 slots' control trace 3 -o t.json --seconds 60
    kill $radio
    wait $radio
    [ "$(grep -o '"name":"store"' t.json | wc -l)" -ge 3 ]
    [ "$(grep -oF '"ph":"b","cat":"slot","name":"北 \"x\" \\<"' t.json | wc -l)" = 3 ]
    grep -q '"modelled":false' t.json
}

# completes WORDS...: what the last of them may become.
completes() {
    # shellcheck source=packaging/completion.bash
    source "$root/packaging/completion.bash"
    COMP_WORDS=("$bin/$1" "${@:2}") COMP_CWORD=$(($# - 1))
    (trap - ERR && set +e && _bbpool && echo "${COMPREPLY[*]}")
}

test_the_shell_completes_commands_options_and_names() {
    start
    [ "$(completes bbpool d)" = 'decode doctor demo' ]
    [ "$(completes bbpool decode --d)" = '--dump --devices' ]
    [ "$(completes bbpool b)" = 'bler bench' ]
    [ "$(completes bbpool bler --d)" = '--doppler-hz --delay-ns --devices' ]
    [ "$(completes bbpool bler --channel T)" = 'TDLA30 TDLB100 TDLC300' ]
    [ "$(completes bbpoold --ch)" = --check ]
    [ "$(completes bbpoolctl c)" = 'cells config cell capture' ]
    [ "$(completes bbpoolctl -s control.sock device drain '')" = 'cpu0 cpu1' ]
    [ "$(completes bbpoolctl -s control.sock cell stop '')" = '北\ \"x\"\ \\\< b' ]
}

test_the_doctor_says_what_to_change() {
    (ulimit -n 100 && BBPOOL_NO_IO_URING=1 exits 0 '' "$bin/bbpool" doctor)
    grep -A 1 '^warning  io_uring' out | grep -q 'Linux 6.1'
    grep -A 1 '^warning  limit_files *100$' out | grep -q 'ulimit -n'
    grep -q socket_buffers out && grep -q clock_source out
    { echo cells: && for i in {1..20}; do
        echo "  - {name: c$i, pci: 1, scs_khz: 30, prbs: 1, antennas: 1, mac: {socket: m$i}, fronthaul: {listen: '127.0.0.1:50$i'}}"
    done; } >many.yaml
    (ulimit -Sn 100 && exits 0 '' "$bin/bbpool" doctor many.yaml)
    (ulimit -n 100 && exits 1 '' "$bin/bbpool" doctor many.yaml)
    grep -q '^problem  limit_files *100; the cells need 120 open files' out
    (ulimit -n 100 && exits 2 'need 120 open files, and the hard limit is 100' "$bin/bbpoold" -c many.yaml)
    { echo 'pool: {devices: cuda:200}' && echo cells: && write_cell a 12 4; } >cell.yaml
    exits 1 '' "$bin/bbpool" doctor cell.yaml --json
    grep -q '^{"problems": 1,.*"check": "pool", "result": "problem"' out
    [[ ${BBPOOL_CUDA_MODULE:-} = *emulated* ]] || return 0
    BBPOOL_EMULATED_PEERS=0 "$bin/bbpool" doctor >out
    grep -q '^ok  *gpus  *cuda:1: emulated GPU 1, 8 SMs' out
    grep -q '^warning  peer_access  *0 of the 2 ways' out
    grep -q '^warning  partition  *cuda:0: stream priorities only: the GPU has too few SMs' out
    BBPOOL_EMULATED_SMS=108 "$bin/bbpool" doctor >out
    grep -q '^ok  *partition  *cuda:1: a green context reserves 8 SMs' out
    BBPOOL_EMULATED_PEERS=2 "$bin/bbpool" doctor >out
    grep -q '^warning  peer_access  *0 of the 2 ways' out
    CUDA_DEVICE_ORDER=FASTEST_FIRST "$bin/bbpool" doctor >out
    grep -q '^ok  *gpus  *cuda:0: emulated GPU 1, 8 SMs' out
    grep -q '^ok  *peer_access  *2 of the 2 ways' out
}

run_tests
