#!/usr/bin/env bash
# The reference recordings of ../shared (or BBPOOL_SHARED) on aarch64, through that folder's own checkers.
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh
shared=$(realpath -m "${BBPOOL_SHARED:-../shared}")

# check CHECKER FOLDER
check() {
    [ -d "$shared/$2" ] || skip "there is no $shared/$2"
    python3 -c 'import numpy, yaml' 2>/dev/null || skip "its checkers need Python with NumPy and PyYAML"
    python3 -B "$shared/oracle/$1" "$bin/bbpool" "$shared/$2"/*/ -- --devices cpu:2
}

test_the_shared_channels_are_right() {
    check check.py vectors
}

test_the_control_channels_are_right() {
    check check_control.py control
}

run_tests
