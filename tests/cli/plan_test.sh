#!/usr/bin/env bash
# `bbpool plan`, `calibrate`, and `bench` of the scheduler, packets, sounding and the downlink.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
root=$PWD

# policy_number POLICY KEY, from `out`.
policy_number() {
    sed "s/.*\"$1\": {\"modelled\"//" out | json_number "$2"
}

test_a_plan_has_every_policy_under_the_bound() {
    local policy bound
    exits 0 '' "$bin/bbpool" plan "$root/configs/grid/64x12-100mhz.yaml" --devices 'sim:a100*2' --slots 1 --json
    # 64 antennas x 14 symbols x 273 PRBs x 28 bytes; two links of 26 GB/s carry 3.8 such cells.
    grep -q '"load": {"operations": 0, "bytes": 6849024}' out
    bound=$(policy_number bound max_cells)
    [ "$bound" = 3 ]
    for policy in lroc frame symbol task pinned round_robin fifo; do
        [ "$(policy_number $policy max_cells)" -le "$bound" ]
        [ "$(policy_number $policy miss_rate)" = 0 ]
        [ "$(policy_number $policy p999_us | cut -d . -f 1)" -gt "$(policy_number bound critical_path_us | cut -d . -f 1)" ]
    done
    [ "$(policy_number lroc max_cells)" = 3 ]
}

test_passes_of_sic_cost_no_cell_and_no_deadline() {
    local plan=("$bin/bbpool" plan "$root/configs/grid/64x12-100mhz.yaml" --slots 1 --only lroc --json --block-errors 10)
    exits 0 '' "${plan[@]}" --devices 'sim:a100*2'
    [ "$(policy_number lroc max_cells)" = 3 ]
    [ "$(policy_number lroc miss_rate)" = 0 ]
    exits 0 '' "${plan[@]}" --devices 'sim:h100*4' --no-search
    grep -qE '"sic_passes": \{"wanted": [0-9]+, "done": [1-9]' out
}

test_the_first_line_is_the_answer_and_the_host_can_limit_it() {
    local plan=("$bin/bbpool" plan "$root/configs/grid/64x12-100mhz.yaml" --devices 'sim:a100*2' --slots 1)
    exits 0 '' "${plan[@]}"
    [ "$(head -n 1 out)" = "The modelled pool holds 3 cells, limited by the devices' compute." ]
    [ -z "$(sed -n /STAGE/p out)" ]
    # A cell sends 10.75 million packets a second, of 1274 bytes and 86 of headers. A core takes 3.9 million.
    grep -q 'up to 350.9 Gb/s in and 0.0 out, and 8.3 cores' out
    exits 0 '' "${plan[@]}" --nic-gb-s 234
    [ "$(head -n 1 out)" = 'The modelled pool holds 2 cells, limited by the network (--nic-gb-s).' ]
    exits 0 '' "${plan[@]}" --nic-gb-s 400 --cores 5.5 --only fifo --cells 2 --json
    grep -q '"max_cells": 1, "cells_held": 1, "limit": "cores", "fronthaul": {"uplink_gbps": 116.98' out
    grep -q '"exceeds": "cores"' out
    exits 0 '' "${plan[@]}" --nic-gb-s 100 --no-search
    [ "$(head -n 1 out)" = 'The modelled pool does not hold 1 cell, limited by the network (--nic-gb-s).' ]
}

# One launch takes 200 us, and a slot lasts 125.
test_a_pool_that_holds_no_cell_says_what_is_short() {
    printf 'version: 2\nname: slow\nlike: h100\nstages:\n  load_plan: {submit_us: 200}\n' >slow.yaml
    echo 'cells: [{name: a, pci: 1, scs_khz: 120, prbs: 66, antennas: 2, uplink: {users: [{rnti: 1, mcs: 5}]}}]' >fr2.yaml
    exits 0 '' "$bin/bbpool" plan fr2.yaml --devices sim:slow.yaml --slots 1 --pool lroc.batch=false
    [ "$(head -n 1 out)" = "The modelled pool holds 0 cells, limited by the threads that launch the GPUs' work." ]
}

# An A100 has the compute for 1.7 of these cells.
test_a_plan_says_how_many_gpus_the_cells_need() {
    local plan=("$bin/bbpool" plan "$root/configs/grid/64x12-100mhz.yaml" --devices sim:a100 --slots 1)
    exits 0 '' "${plan[@]}" --cells 5
    grep -q '^5 cells need 3 x NVIDIA A100' out
    exits 0 '' "${plan[@]}" --cells 5 --policy pinned --only pinned --json
    grep -q '"needs": {.*"devices": 5}' out
    grep -q '"cells": \[{"name": "massive", "copy": 0, "slots": 400, "miss_rate": 0\.[1-9]' out
    exits 0 '' "${plan[@]}" --cells 17 --policy pinned
    grep -q '^No pool of up to 16 devices holds 17 cells' out
}

# The same cells, with a MAC and with the users that it may bring at most.
test_a_cell_with_a_mac_is_planned_at_its_maxima() {
    local cell='name: a, pci: 1, scs_khz: 30, prbs: 51, antennas: 8' user='mcs: 27, mcs_table: qam256'
    echo "cells: [{$cell, mac: {socket: a.fapi, max_layers: 2}, uplink: {users: [{rnti: 1, mcs: 0}]}}]" >mac.yaml
    echo "cells: [{$cell, uplink: &both {users: [{rnti: 1, $user}, {rnti: 2, $user, dmrs: {ports: [1]}}]},
                  downlink: *both}]" >users.yaml
    exits 0 '2 layers up and 2 down' "$bin/bbpool" plan mac.yaml --no-search --slots 1 --only lroc --json
    grep -oE '"(en|de)code": \{"op[^}]*\}' out >mac.txt
    exits 0 '' "$bin/bbpool" plan users.yaml --no-search --slots 1 --only lroc --json
    grep -oE '"(en|de)code": \{"op[^}]*\}' out | diff - mac.txt
    grep -q encode mac.txt
    exits 0 '4 layers up and 4 down' "$bin/bbpool" plan "$root/configs/fapi.yaml" --no-search --slots 1 --only lroc --json
    grep -q '"sounding": {"slots": 80, "late": 0' out
}

test_max_cells_counts_copies_of_the_whole_configuration() {
    exits 0 '' "$bin/bbpool" plan "$root/configs/grid/mix.yaml" --devices 'sim:h100*2' --only lroc --slots 1 --json
    local held
    held=$(policy_number lroc cells_held)
    [ "$(policy_number lroc max_cells)" = $((held / 4)) ]
    exits 0 '' "$bin/bbpool" plan "$root/configs/grid/mix.yaml" --devices 'sim:h100*2' --only lroc --slots 1 --json \
        --cells $((held * 3 / 2)) --no-search
    [ "$(policy_number lroc given_up)" -gt 0 ]
}

# The second profile has the two launch figures that matter here as they were measured on an H200, not as guessed.
test_cells_that_are_written_out_share_launches_as_copies_do() {
    echo 'cells: [&a {name: a, pci: 0, scs_khz: 30, prbs: 51, antennas: 4, uplink: {users: [{rnti: 1, mcs: 5}]}},' >many.yaml
    for pci in {1..15}; do
        echo "  {<<: *a, name: c$pci, pci: $pci},"
    done >>many.yaml
    echo ']' >>many.yaml
    exits 0 '' "$bin/bbpool" plan many.yaml --devices sim:h100 --slots 1 --no-search --only lroc --json
    grep -q '"holds": *true' out
}

test_one_h100_holds_every_count_of_4t4r_cells_up_to_forty() {
    local profile cells
    printf 'version: 2\nname: measured\nlike: h100\njitter: 0.21\nstages:\n  load: {submit_us: 34}\n' >measured.yaml
    for profile in h100 measured.yaml; do
        for cells in $(seq "$([ "$profile" = h100 ] && echo 40 || echo 34)"); do
            exits 0 '' "$bin/bbpool" plan "$root/configs/grid/4t4r.yaml" --devices "sim:$profile" --only lroc \
                --cells "$cells" --no-search --slots 1 --json
            [ "$(policy_number lroc miss_rate)" = 0 ]
        done
    done
    exits 0 '' "$bin/bbpool" plan "$root/configs/grid/4t4r.yaml" --devices sim:h100 --only lroc --slots 1 --json \
        --pool lroc.batch=false
    [ "$(policy_number lroc max_cells)" -le 5 ]
}

test_it_holds_forty_with_a_prach_occasion_in_every_frame() {
    sed 's/^    uplink:/&\n      prach: {config_index: 156, prb_start: 5, root_index: 1, zero_correlation_zone: 14}/' \
        "$root/configs/grid/4t4r.yaml" >prach.yaml
    exits 0 '' "$bin/bbpool" plan prach.yaml --devices sim:h100 --only lroc --cells 40 --no-search --json
    grep -q '"prach_detect": "' out
    grep -q '"holds": *true' out
}

# A device whose thread is busy with urgent slots must not look cheap to the last of the large cells.
test_large_cells_keep_off_the_devices_that_urgent_ones_fill() {
    exits 0 '' "$bin/bbpool" plan "$root/configs/grid/mixed-numerology.yaml" --devices 'sim:h100*8' --only lroc \
        --cells 25 --no-search --json
    [ "$(policy_number lroc miss_rate)" = 0 ]
}

test_a_daemons_configuration_can_be_planned_and_all_of_it_says_modelled() {
    exits 0 'modelling one A100' "$bin/bbpool" plan "$root/configs/64x12-20mhz.yaml" --only frame --no-search \
        --verbose --slots 1 --trace t.json --svg t.svg
    grep -q 'slow-motion applies time_scale' messages
    grep -q '^Modelled latency of 1 cell' out
    grep -q '"modelled":true' t.json
    grep -q '{"ph":"X","name":"decode","pid":1,"tid":[0-9]*,"ts":[0-9.]*,"dur":' t.json
    [ "$(tail -n 1 t.json)" = ']}' ]
    grep -q 'Modelled timeline' t.svg
    grep -q '<title>decode, cell .*, copy 0' t.svg
}

test_both_directions_are_reported_apart_and_derived_stages_are_named() {
    local plan=("$bin/bbpool" plan --devices 'sim:a100*2' --only lroc --no-search --slots 1)
    exits 0 '' "${plan[@]}" "$root/configs/grid/64x16-both.yaml" --json
    grep -q '"derived_stages": {"track": "measure", .*"rzf_weights": "weights", .*"modulate_precode_pack": "equalize"}' out
    grep -q '"downlink": {"deadline_us": 1250.0, "slots_per_s": 1600.0, "operations": [1-9]' out
    # 14 symbols x 273 PRBs x (64 antennas x 28 bytes, and 4 to count clipping)
    grep -q '"store": {"operations": 0, "bytes": 6864312}' out
    grep -q '"uplink": {"slots": 80, "late": 0, .*"sounding": {"slots": 80, .*"downlink": {"slots": 320, "late": 0' out
    exits 0 'slow-motion' "${plan[@]}" "$root/configs/64x16-100mhz.yaml" --users-only --verbose --trace t.json --svg t.svg
    grep -q 'derived from other stages, not measured: track, demap, srs_estimate, .*, ifft$' out
    grep -q '^One downlink slot of cell m64x16' out
    grep -qE '^    downlink( +[0-9]+){4} +0.000 %$' out
    grep -q '"name":"ifft",[^}]*"direction":"downlink"' t.json
    grep -q '<title>srs_estimate, cell m64x16, copy 0, sounding slot' t.svg
    exits 0 '' "${plan[@]}" "$root/configs/grid/64x12-20mhz.yaml" --json
    grep -q '"derived_stages": {"antenna_noise": "measure"}' out
}

test_a_cells_name_stays_text_in_a_trace_and_a_drawing() {
    { echo cells: && write_cell "'<北 \"x\" & \\>'" 12 4; } >cell.yaml
    exits 0 '' "$bin/bbpool" plan cell.yaml --only frame --no-search --slots 1 --trace t.json --svg t.svg
    grep -qF '"cell":"<北 \"x\" & \\>"' t.json
    grep -qF '<title>decode, cell &#60;北 &#34;x&#34; &#38; \&#62;, copy 0' t.svg
}

test_wrong_plans_are_refused_at_once() {
    local plan=("$bin/bbpool" plan "$root/configs/demo.yaml")
    exits 2 "'bbpool calibrate' makes a profile" "${plan[@]}" --devices cuda:0
    exits 2 'built in are v100' "${plan[@]}" --devices sim:b200
    exits 2 "'edf' is not one of lroc" "${plan[@]}" --only lroc,edf
    exits 2 'give one of them' "${plan[@]}" --quick --no-search
    exits 2 'neither steady nor bursty' "${plan[@]}" --load heavy
    exits 2 "'50' is not a fraction" "${plan[@]}" --tenant 50
    exits 2 'more entries than the pool has devices' "${plan[@]}" --tenant 0.5,0.5
    exits 2 'none/t.json: cannot write there' "${plan[@]}" --trace none/t.json
    echo 'cells: [{name: a, pci: 1, scs_khz: 30, prbs: 6, antennas: 1}]' >idle.yaml
    exits 2 "cell 'a' has no uplink.users" "$bin/bbpool" plan idle.yaml
    exits 2 "cell 'a' has no uplink.users" "$bin/bbpool" calibrate idle.yaml --devices cpu:1
    exits 2 'plan' "$bin/bbpool" calibrate --devices sim:a100
}

test_a_calibrated_profile_can_be_planned_with() {
    [ "${BBPOOL_TEST_FULL:-}" = 1 ] || skip "calibrating takes minutes under the sanitisers; make test-full does it"
    exits 0 '' "$bin/bbpool" calibrate "$root"/configs/{demo,64x16-100mhz}.yaml --devices cpu:1 --seconds 0 -o cpu.yaml
    grep -q '^# Median latency of cell m64x16, downlink: measured [1-9][0-9]* us, modelled [1-9]' cpu.yaml
    [ "$(grep -cE '^  (srs_estimate|rzf_weights|track|demap|encode|modulate|precode|ifft|unpack|pack): \{[a-z]' cpu.yaml)" = 10 ]
    grep -q '^# Median latency of cell demo: measured [0-9]* us, modelled [0-9]* us' cpu.yaml
    exits 0 '' "$bin/bbpool" plan "$root/configs/demo.yaml" --devices sim:cpu.yaml,sim:a100 --no-search --json
}

test_bench_times_the_scheduler_at_two_depths() {
    exits 0 '' "$bin/bbpool" bench dispatch --seconds 0 --json
    grep -qE '^\{"case": "dispatch", "us": [0-9.]*[1-9][0-9]*, "devices": 8, "cells": 32, "deep_us": [0-9.]+,' out
}

test_bench_counts_packets_with_either_backend() {
    exits 0 '' "$bin/bbpool" bench packets-1500 --seconds 0 --json
    grep -qE '^\{"case": "packets-1500", "us": [0-9.]+, "runs": 3, "packets": 5376, .*"recvmmsg": .*"packets_per_s": ' out
    BBPOOL_NO_IO_URING=1 exits 0 '' "$bin/bbpool" bench packets-9000 --seconds 0
    grep -q 'with recvmmsg; median of 3 slots of 896 packets' out
}

test_bench_times_the_downlink_with_weights_from_sounding() {
    [ "${BBPOOL_TEST_FULL:-}" = 1 ] || skip "these cells take minutes under the sanitisers; make test-full does them"
    exits 0 '' "$bin/bbpool" bench {uplink-srs,sounding,downlink,uplink-bfp,downlink-bfp}-64x16 --seconds 0 --json
    grep -q '^{"case": "uplink-srs-64x16", .*"blocks": 112, "good_blocks": 112, .*"demap": ' out
    grep -q '^{"case": "sounding-64x16", .*"srs_estimate": ' out
    grep -q '^{"case": "downlink-64x16", .*"blocks": 112, "good_blocks": 112, .*"precode": ' out
    grep -q '^{"case": "uplink-bfp-64x16", .*"blocks": 112, "good_blocks": 112, .*"unpack": ' out
    grep -q '^{"case": "downlink-bfp-64x16", .*"blocks": 112, "good_blocks": 112, .*"modulate_precode_pack": ' out
}

test_bench_times_category_b() {
    [ "${BBPOOL_TEST_FULL:-}" = 1 ] || skip "these cells take minutes under the sanitisers; make test-full does them"
    exits 0 '' "$bin/bbpool" bench {uplink,weights}-b-64x8 downlink-b-modulation --seconds 0 --json
    grep -q '^{"case": "uplink-b-64x8", .*"blocks": 56, "good_blocks": 56, ' out
    grep -q '^{"case": "weights-b-64x8", .*"rzf_weights": ' out
    grep -q '^{"case": "downlink-b-modulation", .*"modulate_compress": ' out
}

run_tests
