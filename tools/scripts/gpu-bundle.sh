#!/usr/bin/env bash
# gpu-bundle.sh BUNDLE RECORDINGS: fills the folder BUNDLE with this host's copies of the libraries, and with the
# recordings, and packs it as BUNDLE.tar.gz.
set -euo pipefail
bundle=$1 recordings=$2
limit_mb=40
read -ra compiler <<<"${CC:-cc}"

# Filled beside its place, since the Makefile uses a bundle as soon as it is there.
new=$bundle.new
rm -rf "$new"
mkdir -p "$new"/{include,lib,recordings,licences}

for name in yaml uring xdp bpf fftw3f jansson cmocka systemd microhttpd curl pcap z; do
    library=$(realpath "$("${compiler[@]}" -print-file-name="lib$name.so")")
    cp "$library" "$new/lib/lib$name.so"
    cp "$library" "$new/lib/$(objdump -p "$library" | awk '$1 == "SONAME" { print $2 }')"
    # And what it needs in turn, but for the C library.
    ldd "$library" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|resolv)\.so/ { print $1, $3 }' |
        while read -r soname file; do cp -L "$file" "$new/lib/$soname"; done
done
# The libraries' own headers, and not the C library's.
printf '#include <%s.h>\n' setjmp stdarg stddef yaml liburing fftw3 jansson cmocka systemd/sd-daemon microhttpd pcap/pcap zlib \
    curl/curl xdp/xsk bpf/bpf bpf/libbpf |
    "${compiler[@]}" -D_GNU_SOURCE -M -x c - | grep -oE '[^ ]*/(yaml|liburing|fftw3|jansson|cmocka|systemd|microhttpd|pcap|zlib|zconf|curl/|xdp/|bpf/)[^ ]*' |
    while read -r header; do
        place=$(basename "$header")
        [[ $header != */liburing/* ]] || place=liburing/$place
        [[ $header != */systemd/* ]] || place=systemd/$place
        [[ $header != */curl/* ]] || place=curl/$place
        [[ $header != */pcap/* ]] || place=pcap/$place
        [[ $header != */xdp/* ]] || place=xdp/$place
        [[ $header != */bpf/* ]] || place=bpf/$place
        install -D -m 644 "$header" "$new/include/$place"
    done
for package in libyaml-dev liburing-dev libfftw3-dev libjansson-dev libcmocka-dev libsystemd-dev libmicrohttpd-dev \
    libcurl4-openssl-dev libpcap0.8-dev zlib1g-dev libxdp-dev libbpf-dev; do
    [ ! -e "/usr/share/doc/$package/copyright" ] || cp "/usr/share/doc/$package/copyright" "$new/licences/$package"
done

count=0
for recording in "$recordings"/*/rx.{sigmf-meta,pcap}; do
    [ -e "$recording" ] || continue
    cp -rL --no-preserve=mode "$(dirname "$recording")" "$new/recordings/"
    count=$((count + 1))
done
[ $count -gt 0 ] || echo "No recordings in $recordings; RECORDINGS=FOLDER names others. The tests make their own."

size_mb=$(du -sm --apparent-size "$new" | cut -f 1)
if [ "$size_mb" -ge $limit_mb ]; then
    rm -rf "$new"
    echo "The bundle would be $size_mb MB, over its limit of $limit_mb; name fewer recordings." >&2
    exit 1
fi
rm -rf "$bundle"
mv "$new" "$bundle"
tar -czf "$bundle.tar.gz" -C "$(dirname "$bundle")" "$(basename "$bundle")"
echo "$bundle: $size_mb MB with $count recordings, and packed as $bundle.tar.gz."
echo "Put that folder in build/ of a checkout on the GPU host, and run 'make gpu-check PART=verify' there."
