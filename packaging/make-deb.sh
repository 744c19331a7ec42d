#!/usr/bin/env bash
# make-deb.sh BUILD VERSION [cuda] [mpi]: packs what has been built as BUILD/bbpool_VERSION_ARCH.deb, and each module that is
# named as bbpool-MODULE. `make deb` runs it. A cross build sets DEB_HOST_ARCH, and SYSROOT as tests/arm/sysroot.sh
# makes it.
set -euo pipefail
build=$(realpath "$1") version=$2
here=$(dirname "$0")
if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "make deb needs dpkg-dev: apt-get install dpkg-dev" >&2
    exit 1
fi
architecture=${DEB_HOST_ARCH:-$(dpkg --print-architecture)}
eval "$(dpkg-architecture -a "$architecture" --force --print-set 2>/dev/null)"
in_sysroot=(${SYSROOT:+"--admindir=$SYSROOT/var/lib/dpkg" "-l$SYSROOT/lib/$DEB_HOST_MULTIARCH" "-l$SYSROOT/usr/lib/$DEB_HOST_MULTIARCH"})
read -ra make <<<"${MAKE:-make}"
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
umask 022
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/debian"
: >"$stage/debian/control"

# fill PACKAGE TARGET
fill() {
    "${make[@]}" "$2" DESTDIR="$stage/$1" PREFIX=/usr UNITDIR=/lib/systemd/system \
        LIBDIR="/usr/lib/$DEB_HOST_MULTIARCH" >/dev/null
    install -D -m 644 "$here/debian/copyright" "$stage/$1/usr/share/doc/$1/copyright"
    mkdir "$stage/$1/DEBIAN"
}

# pack PACKAGE FILE...: the files are its programs and libraries.
pack() {
    local name=$1 root=$stage/$1 libraries
    shift
    "$DEB_HOST_GNU_TYPE-strip" --strip-unneeded --remove-section=.comment --remove-section=.note "$@"
    # NVIDIA's libraries may have come from anywhere, and are only recommended.
    libraries=$(cd "$stage" && dpkg-shlibdeps -O "${in_sysroot[@]}" --ignore-missing-info -xlibcufft -xlibcublas "$@" 2>/dev/null)
    sed "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/; s|@MAINTAINER@|${MAINTAINER:?}|; s/@CUDA@/${cuda_release:-}/g
         s/@LIBRARIES@/${libraries#*=}/; s/@SIZE@/$(du -sk --apparent-size "$root" | cut -f 1)/" \
        "$here/debian/$name.control" >"$root/DEBIAN/control"
    (cd "$root" && find . -path ./DEBIAN -prune -o -path ./etc -prune -o -type f -printf '%P\0' | xargs -0 md5sum) |
        sort -k 2 >"$root/DEBIAN/md5sums"
    dpkg-deb --root-owner-group --build "$root" "$build/${name}_${version}_$architecture.deb" >/dev/null
    echo "$build/${name}_${version}_$architecture.deb"
}

fill bbpool install-programs
control=$stage/bbpool/DEBIAN
gzip -9n "$stage"/bbpool/usr/share/man/*/*
install -t "$control" "$here"/debian/{postinst,prerm,postrm}
echo /etc/bbpool/bbpool.yaml >"$control/conffiles"
echo "activate-noawait ldconfig" >"$control/triggers"
echo "libbbpool 0 bbpool (>= $version)" >"$control/shlibs"
pack bbpool "$stage"/bbpool/usr/bin/* "$stage"/bbpool/usr/lib/*/"libbbpool.so.$version"

for module in "${@:3}"; do
    [ "$module" != cuda ] || cuda_release=$("${NVCC:?}" --version | sed -nE 's/.*release ([0-9]+)\.([0-9]+).*/\1-\2/p')
    fill "bbpool-$module" "install-$module"
    pack "bbpool-$module" "$stage/bbpool-$module"/usr/lib/bbpool/*.so
done
