#!/usr/bin/env bash
# boot.sh BUILD [SCRIPT]: boots this release of Debian in qemu, with its own kernel and systemd, and there runs SCRIPT
# (tests/package/guest.sh) on the package in BUILD. Its output is that script's. `make check-systemd` runs it.
#
# The guest is emulated in software and has no network card. Its disk is kept in BUILD/guest, and a run does not change it.
set -euo pipefail
build=$(realpath "${1:-${BBPOOL_PACKAGES:?}}") script=${2:-tests/package/guest.sh}
guest=$build/guest
bin=$build/bin
# shellcheck source=tools/scripts/lib.sh
source tools/scripts/lib.sh
if [ "$(id -u)" != 0 ]; then
    printf 'skipped: debootstrap needs root\nok 1 # SKIP systemd\n'
    exit
fi
make_work_folder
mkdir -p "$guest/downloads"
package=$build/bbpool_$("$bin/bbpool" --version | cut -d ' ' -f 2)_amd64.deb
packages=systemd-sysv,dbus,kmod,iproute2,$(dpkg-deb -f "$package" Depends | sed -E 's/ \([^)]*\)| \|[^,]*| //g')

# The kernel for clouds has NVMe and ext4 built in, so it needs no initrd.
make_disk() {
    local root=$work/root kernel
    debootstrap --variant=minbase --include="$packages" --cache-dir="$guest/downloads" \
        "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >"$guest/debootstrap.log"
    kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '$1 == "Depends:" { print $2 }')
    (cd "$work" && apt-get download -qq -o APT::Sandbox::User=root "$kernel")
    dpkg-deb --fsys-tarfile "$work/$kernel"_*.deb | tar -x --keep-directory-symlink -C "$root"
    chroot "$root" depmod "${kernel#linux-image-}"
    mv "$root"/boot/vmlinuz-* "$guest/kernel"
    rm -f "$root"/var/cache/apt/archives/*.deb
    cat >"$root/etc/systemd/system/check.service" <<'UNIT'
[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'cd /opt && tar -xf /dev/nvme0n2 && bash script >/dev/ttyS1 2>&1'
UNIT
    mkfs.ext4 -qF -d "$root" "$guest/disk" 2G >/dev/null
    echo "$packages" >"$guest/packages"
}

[ "$(cat "$guest/packages" 2>/dev/null)" = "$packages" ] || make_disk
mkdir "$work/files"
cp "$package" "$build/tests/package/vnf" "$build/tests/mac/nfapi_sockets_test" "$work/files"
cp "$script" "$work/files/script"
cp --parents tests/cli/lib.sh tools/scripts/lib.sh "$work/files"
ldd "$work/files/vnf" "$work/files/nfapi_sockets_test" | awk '/cmocka/ { print $3; exit }' | xargs cp -t "$work/files"
tar -cf "$work/files.tar" -C "$work/files" .

timeout "${BBPOOL_TEST_SECONDS:-1200}" qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 2G -nodefaults -nic none -display none \
    -no-reboot -kernel "$guest/kernel" \
    -append 'root=/dev/nvme0n1 rw console=ttyS0 panic=-1 mitigations=off systemd.show_status=error systemd.unit=check.service systemd.mask=getty.target' \
    -drive "file=$guest/disk,format=raw,if=none,id=root,snapshot=on" -drive "file=$work/files.tar,format=raw,if=none,id=files" \
    -device nvme,serial=guest -device nvme-ns,drive=root,nsid=1 -device nvme-ns,drive=files,nsid=2 \
    -serial "file:$guest/console.log" -serial "file:$guest/output" </dev/null || echo "qemu ended with status $?"
tr -d '\r' <"$guest/output"
# Only a script that has run to its end says so.
grep -q '^all passed' "$guest/output" || { echo "The guest's console is in $guest/console.log" && exit 1; }
