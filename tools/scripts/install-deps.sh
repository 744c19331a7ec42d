#!/usr/bin/env bash
# Installs what building and testing need, if anything is missing. With --check it only says what is.
# Other arguments name more that is needed, each as PROGRAM:PACKAGE or FILE:PACKAGE.
set -euo pipefail

compiler=${CC:-cc}
missing=()

# A library is there if its header compiles, wherever it came from.
need_header() {
    # shellcheck disable=SC2086 # CC and CPPFLAGS are lists of words
    echo "#include <$1>" | $compiler ${CPPFLAGS:-} -D_GNU_SOURCE -E -x c - >/dev/null 2>&1 || missing+=("$2")
}

command -v "${compiler%% *}" >/dev/null || missing+=(gcc)
for tool in "$@"; do
    [ "$tool" = --check ] || [ -e "${tool%:*}" ] || command -v "${tool%:*}" >/dev/null || missing+=("${tool#*:}")
done
[ -z "${NEON_CC:-}" ] || command -v "${NEON_CC%% *}" >/dev/null || missing+=(clang)
need_header stdio.h libc6-dev
need_header yaml.h libyaml-dev
need_header liburing.h liburing-dev
need_header xdp/xsk.h libxdp-dev
need_header bpf/bpf.h libbpf-dev
need_header fftw3.h libfftw3-dev
need_header jansson.h libjansson-dev
need_header systemd/sd-daemon.h libsystemd-dev
need_header microhttpd.h libmicrohttpd-dev
need_header curl/curl.h libcurl4-openssl-dev
need_header pcap/pcap.h libpcap-dev
need_header zlib.h zlib1g-dev
[ "${1:-}" = --check ] || need_header cmocka.h libcmocka-dev
[ -z "${WITH_CUDA:-}" ] || command -v g++ >/dev/null || missing+=(g++)
[ ${#missing[@]} -gt 0 ] || exit 0

if [ "${1:-}" = --check ]; then
    echo "Missing: ${missing[*]}. 'make deps' installs them." >&2
    exit 1
fi
if ! command -v apt-get >/dev/null; then
    echo "Missing, by their Debian names: ${missing[*]}. Install them with this system's package manager." >&2
    exit 1
fi
as_root=()
if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "Missing: ${missing[*]}. There is no sudo, so as root run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
    as_root=(sudo)
fi
echo "Installing what is missing${as_root[*]:+, through sudo}: ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}" >/dev/null
