#!/usr/bin/env bash
# on-hosts.sh BIN WORKERS COMMAND...
#
# Runs a command for which `bbpool` is rank 0 of an MPI job across network namespaces. WORKERS has a list of devices
# for each worker, such as 'cpu:1 cuda'. For example:
#
#   on-hosts.sh build/bin cpu:2 bbpool decode cell.yaml rx.sigmf-meta --devices mpi
set -euo pipefail
here=$(dirname "$(realpath "$0")")
bin=$(realpath "$1") workers=$2
# shellcheck source=tools/scripts/lib.sh
source "$here/lib.sh"
# shellcheck source=tools/scripts/hosts.sh
source "$here/hosts.sh"
[ -z "$(lacking_for_hosts)" ] || { echo "skipped: $(lacking_for_hosts)" && exit; }
enter_own_network "$@" || { echo "skipped: it cannot make a network namespace with a veth pair" && exit; }
make_work_folder
make_hosts "$(wc -w <<<"$workers")" "$work"

mkdir "$work/bin"
wrap_in_job "$workers" bbpool "$work/bin"
PATH=$work/bin:$PATH "${@:3}"
