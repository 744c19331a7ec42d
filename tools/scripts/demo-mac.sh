#!/usr/bin/env bash
# demo-mac.sh BIN CONFIG SECONDS [--attach]: runs the daemon, the radio and the test MAC on loopback. The MAC compares
# what comes out with what was sent.
set -euo pipefail
bin=$(realpath "$1") config=$2 seconds=$3
shift 3
# shellcheck source=tools/scripts/lib.sh
source "$(dirname "$0")/lib.sh"
make_work_folder
cat -- "$config" >"$work/cell.yaml"
cd "$work" # where a relative mac.socket then lies

start_daemon cell.yaml
cat daemon.log
(LC_ALL=C && printf 'Running %q with 4 UEs, for %s s%s ...\n' "$config" "$seconds" "${1:+ after they have attached}")
setpriv --pdeathsig KILL "$bin/bbpool" radio live.yaml --snr 20 >radio.log 2>&1 &
radio=$!
status=0
"$bin/bbpool" mac live.yaml --users 4 --transmissions 8 --seconds "$seconds" "$@" >mac.out || status=$?
kill $radio 2>/dev/null || true
wait $radio || { status=$? && cat radio.log >&2; }

if [ $# -gt 0 ]; then
    printf '\nRandom access, as "bbpoolctl attaches" shows it\n'
    control attaches
fi
printf '\nWhat the test MAC sent, and what arrived\n'
cat mac.out
stop_daemon
[ $status = 0 ] || exit 1
if grep -qE 'link: .* 0 at once, 0 recovered' mac.out; then
    echo "No block arrived in one direction. Stop other work on this host, or raise time_scale in the configuration." >&2
    exit 1
fi
