# For the tests that run the programs. A test is a function named test_*, which fails at its first failing command and
# has a folder of its own, $work. `run_tests` reports in TAP, as cmocka does.
# shellcheck shell=bash
bin=$(realpath "${BBPOOL_BIN:-build/bin}")
# shellcheck source=tools/scripts/lib.sh
source tools/scripts/lib.sh

skip() {
    echo "skipped: $*"
    exit 77
}

# exits STATUS TEXT COMMAND...: it must end so, with TEXT among its messages. Its results go to `out`.
exits() {
    local wanted=$1 text=$2 status=0
    shift 2
    "$@" >out 2>messages || status=$?
    [ $status = "$wanted" ] && { [ -z "$text" ] || grep -qF -- "$text" messages; } && return
    echo "$*: status $status, not $wanted with '$text':"
    cat messages
    return 1
}

# fetch PATH [METHOD]: from port 9464 of $address, with the headers.
fetch() (
    exec 3<>"/dev/tcp/${address:?}/9464"
    printf '%s %s HTTP/1.0\r\n\r\n' "${2:-GET}" "$1" >&3
    cat <&3
)

same_blocks() {
    good_blocks "$1" >got
    [ -s got ] && diff got <(good_blocks "$2") | cut -c 1-100
}

# write_cell NAME PRBS ANTENNAS [KEYS]: an item of `cells`, with two users.
write_cell() {
    echo "  - {name: $1, pci: 7, scs_khz: 30, prbs: $2, antennas: $3, ${4:+$4, }uplink: {users: ["
    echo "      {rnti: 1, mcs: 10}, {rnti: 2, mcs: 4, dmrs: {ports: [1]}}]}}"
}

run_tests() {
    local name status number=0 failed=0
    for name in $(compgen -A function test_); do
        (
            set -eE -o pipefail
            trap 'echo "failed at line $LINENO: $BASH_COMMAND"' ERR
            make_work_folder
            cd "$work"
            "$name"
        )
        status=$? number=$((number + 1))
        case $status in
        0) echo "ok $number - ${name#test_}" ;;
        77) echo "ok $number # SKIP ${name#test_}" ;;
        *) echo "not ok $number - ${name#test_}" && failed=1 ;;
        esac
    done
    return $failed
}
