#!/usr/bin/env bash
# Command lines: help, versions, and exit statuses.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
root=$PWD

test_every_command_has_help_and_a_version() {
    local command option
    for command in bbpoold bbpoolctl bbpool 'bbpool decode' 'bbpool radio' 'bbpool bench' 'bbpool plan' \
        'bbpool calibrate' 'bbpool doctor' 'bbpool demo' 'bbpool bler' 'bbpool inspect' 'bbpool worker'; do
        read -ra words <<<"$command"
        exits 0 '' "$bin/${words[0]}" "${words[@]:1}" --help
        grep -q "^Usage: $command" out
        exits 0 '' "$bin/${words[0]}" "${words[@]:1}" --version
        grep -qE "^${words[0]} [0-9]+\.[0-9]+\.[0-9]+$" out
        exits 2 'no option --nonsense' "$bin/${words[0]}" "${words[@]:1}" --nonsense
        [ ! -s out ]
        # Each of its options is in its manual page.
        for option in $("$bin/${words[0]}" "${words[@]:1}" --help | grep -oE '^  (-., )?--[a-z-]+' | sed 's/.*--/--/'); do
            grep -qF -- "${option//-/\\-}" "$root/packaging/man/${words[0]}".?
        done
    done
}

test_wrong_usage_is_named() {
    exits 2 'with -c FILE' "$bin/bbpoold" a.yaml
    exits 2 'needs a value' "$bin/bbpoold" -c
    exits 2 "no command 'decod'" "$bin/bbpool" decod
    exits 2 'argument is missing' "$bin/bbpool" decode a.yaml
    exits 2 "'c' is one argument too many" "$bin/bbpool" decode a b c
    exits 2 "'3,5' is not a number" "$bin/bbpool" radio a.yaml --snr 3,5
    exits 2 "'nan' is not a number" "$bin/bbpool" radio a.yaml --loss=nan
    exits 2 'there are TDLA30' "$bin/bbpool" radio a.yaml --channel TDLX
    exits 2 "no case 'x'" "$bin/bbpool" bench x
    exits 2 "no command 'statu'" "$bin/bbpoolctl" -s none.sock statu
    exits 1 'is bbpoold running?' "$bin/bbpoolctl" -s none.sock status
}

test_options_may_stand_anywhere_in_any_form() {
    local config=$root/configs/demo.yaml
    exits 0 '' "$bin/bbpoold" "-c$config" --check
    exits 0 '' "$bin/bbpoold" --check "--config=$config"
    POSIXLY_CORRECT=1 exits 1 'daemon at none.sock' "$bin/bbpoolctl" status -s none.sock
    exits 2 '--json: cannot open' "$bin/bbpool" doctor -- --json
    exits 2 '-: cannot open' "$bin/bbpool" doctor -
    exits 2 'a.yaml: cannot open' "$bin/bbpool" radio --snr -3 a.yaml
    exits 2 '--check takes no value' "$bin/bbpoold" --check=yes
    exits 2 '--config needs a value' "$bin/bbpoold" --check --config
    exits 2 'no option -xyz' "$bin/bbpoold" --check -xyz
}

test_no_control_character_of_a_users_text_comes_out() {
    local odd=$'\e[2J\xc2\x9b\xe2\x80\xae\xef\xbf\xbf\xff' shown='\u001b[2J\u009b\u202e\uffff?' name
    exits 2 "no option --$shown" "$bin/bbpoold" "--$odd"
    exits 2 "no command '$shown'" "$bin/bbpool" "$odd"
    exits 1 "daemon at $shown:" "$bin/bbpoolctl" -s "$odd" status
    cp "$root/configs/demo.yaml" "$odd"
    exits 0 '' "$bin/bbpoold" --check -c "$odd"
    grep -qF "$shown is good" out
    for name in '\u009b' '\u202e' '\uffff'; do
        { echo cells: && write_cell "\"a$name\"" 12 2; } >c.yaml
        exits 2 "\"a$name\" holds a control character" "$bin/bbpoold" --check -c c.yaml
    done
    { echo cells: && write_cell '"<北&>"' 12 2; } >c.yaml
    exits 0 '' "$bin/bbpool" bler c.yaml --snr 9 --blocks 1 --svg b.svg
    grep -qF '&#60;北&#38;&#62;' b.svg
}

test_the_example_configurations_are_good_and_checking_opens_nothing() {
    local config
    for config in "$root"/configs/*.yaml "$root"/packaging/bbpool.yaml; do
        exits 0 '' "$bin/bbpoold" --check -c "$config"
    done
    [ ! -e bbpool.sock ]
    grep -v listen "$root/configs/demo.yaml" >offline.yaml
    exits 0 'not the daemon' "$bin/bbpoold" --check -c offline.yaml
    exits 2 'listen' "$bin/bbpoold" -c offline.yaml
    sed 's/antennas/antenas/' "$root/configs/demo.yaml" >bad.yaml
    exits 2 'bad.yaml:10: cells[0].antenas' "$bin/bbpoold" --check -c bad.yaml
}

test_bench_times_every_stage_on_both_paths() {
    exits 0 '' "$bin/bbpool" bench uplink-8x4 ldpc-decode-short --seconds 0 --json
    [ "$(grep -c '^{"case": "[a-z0-9-]*", "us": [0-9.]*,.*"portable_us": ' out)" = 2 ]
    [ "$(json_number good_blocks <out)" = "$(json_number blocks <out)" ]
    grep -q '"stages_us": {[^}]*"fft": [^}]*"equalize": [^}]*"decode": .*"portable_stages_us": {' out
}

run_tests
