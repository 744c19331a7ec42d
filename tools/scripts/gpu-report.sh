# A report in Markdown that is written as it goes, within a limit on its time. Source it.
# shellcheck shell=bash

# What each section may take is given for a report of this length, and grows with a longer one.
usual_seconds=450

# begin_report FILE SECONDS
begin_report() {
    report=$1 allowed=$2 began=$SECONDS mark='' running=''
    failed=() left_out=()
    : >"$report"
    # A section is in a process group of its own, which a terminal's signals do not reach.
    trap '[ -z "$running" ] || kill "$running"; say "" "Interrupted."; exit 130' INT TERM
}

say() {
    printf '%s\n' "$@" | tee -a "$report"
}

# run_section TITLE SECONDS COMMAND...: the command may be a function that has been exported. Returns its status, which
# is 77 if this host cannot do it; or 124 if time ran out.
run_section() {
    local title=$1 share=$(($2 * allowed / usual_seconds)) left=$((began + allowed - SECONDS)) start=$SECONDS status
    shift 2
    say '' "## $title$mark" ''
    if [ $left -le 0 ]; then
        say 'No time was left for this.'
        return 124
    fi
    say '```'
    # shellcheck disable=SC2016 # for the inner shell
    timeout -k 5 $((share < 1 ? 1 : share < left ? share : left)) \
        bash -o pipefail -c '"$@" 2>&1 | tee -a "$0"' "$report" "$@" </dev/null &
    running=$!
    wait $running
    status=$? running=''
    say '```' ''
    case $status in
    0) say "Passed in $((SECONDS - start)) s." ;;
    77) say 'This host cannot do that.' ;;
    124 | 137) say "Cut short after $((SECONDS - start)) s." && return 124 ;;
    *) say "Failed after $((SECONDS - start)) s, with status $status." ;;
    esac
    return $status
}

# section TITLE SECONDS COMMAND...: it must end in time.
section() {
    run_section "$@"
    case $? in
    0) return ;;
    77) left_out+=("$1") ;;
    *) failed+=("$1") ;;
    esac
    return 1
}

# extra_section TITLE SECONDS COMMAND...: it may run out of time, but not fail.
extra_section() {
    run_section "$@"
    case $? in
    0) return ;;
    77 | 124) left_out+=("$1") ;;
    *) failed+=("$1") ;;
    esac
    return 1
}

end_report() {
    trap - INT TERM
    say '' "## Result$mark" '' "$([ ${#failed[@]} = 0 ] && echo Passed || echo Failed) in $((SECONDS - began)) s."
    [ $((${#failed[@]} + ${#left_out[@]})) = 0 ] || say '' "${failed[@]/#/- Failed: }" "${left_out[@]/#/- Not checked, or not to the end: }"
    [ ${#failed[@]} = 0 ]
}
