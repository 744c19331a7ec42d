#!/usr/bin/env bash
# sysroot.sh FOLDER: unpacks there the arm64 packages of the libraries that install-deps.sh names, from this host's
# apt sources. It needs no root, and leaves the host's own packages and lists as they are.
set -euo pipefail
root=$(realpath -m "$1") state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mapfile -t wanted < <(sed -nE 's/(^|.*\|\| )need_header [^ ]+ ([^ ]+)$/\2/p' "$(dirname "$0")/../../tools/scripts/install-deps.sh")

apt_for_arm() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root -o Debug::NoLocking=1 \
        -o "Dir::State::Lists=$state/lists" -o "Dir::State::Status=$state/status" -o "Dir::Cache=$state" "$@"
}

mkdir -p "$state"/{lists,archives}/partial "$state/root"
: >"$state/status"
apt_for_arm update
apt_for_arm install --download-only --no-install-recommends -y "${wanted[@]}"
rm -rf "$root"
mkdir -p "$root/var/lib/dpkg/info"
# With the packages' records, from which dpkg-shlibdeps finds what a program depends on.
unpack() {
    local name info=$root/var/lib/dpkg/info file
    name=$(basename "$1") name=${name%%_*}
    dpkg-deb --fsys-tarfile "$1" | tar -xv -C "$root" --exclude ./usr/share --exclude ./etc | sed "s|^\.|$root|" >"$info/$name.list"
    dpkg-deb --control "$1" "$state/$name"
    for file in shlibs symbols; do
        [ ! -e "$state/$name/$file" ] || cp "$state/$name/$file" "$info/$name.$file"
    done
    { grep -v '^Multi-Arch:' "$state/$name/control"; printf 'Status: install ok installed\n\n'; } >"$state/$name.status"
}
export -f unpack
export root state
# shellcheck disable=SC2016 # for the inner shell
printf '%s\n' "$state"/archives/*.deb | xargs -P "$(nproc)" -n 1 bash -euo pipefail -c 'unpack "$1"' -
cat "$state"/*.status >"$root/var/lib/dpkg/status"
find "$root" -type l -lname '/*' -printf '%p %l\n' | while read -r link target; do
    ln -sfnr "$root$target" "$link"
done
touch "$root/.complete"
