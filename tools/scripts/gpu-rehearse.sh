#!/usr/bin/env bash
# gpu-rehearse.sh ROOT BUNDLE CUDA_HOME OUT [PART...]: runs each part of `make gpu-check` as an offline GPU host would,
# but on the emulation. ROOT is a Debian system with nothing but a compiler and make, which debootstrap makes if it is not
# there. It gets a fresh copy of this tree, the bundle and the toolkit, and no network. The reports are copied to OUT.
set -euo pipefail
root=$(realpath -m "$1") bundle=$2 toolkit=$(realpath "$3") out=$4 parts=("${@:5}")
[ ${#parts[@]} -gt 0 ] || parts=(verify costs capacity)
[ "$(id -u)" = 0 ] || { echo "gpu-rehearse: this needs root, for chroot" >&2 && exit 1; }

if [ ! -e "$root/.bare" ]; then
    [ -z "$(ls -A "$root" 2>/dev/null)" ] || { echo "gpu-rehearse: $root has other files; name a new ROOT" >&2 && exit 1; }
    command -v debootstrap >/dev/null || { echo "gpu-rehearse: install debootstrap" >&2 && exit 1; }
    # shellcheck source=/dev/null
    debootstrap --variant=minbase --include=make,gcc,g++,libc6-dev "$(source /etc/os-release && echo "$VERSION_CODENAME")" "$root"
    touch "$root/.bare"
fi

tree=$root/bbpool
rm -rf "$tree" "$root/reports"
mkdir -p "$tree/build" "$root/usr/local/cuda" "$out"
git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$tree"
cp -r "$bundle" "$tree/build/gpu-bundle"
echo "The tree and the bundle are $(du -sm --apparent-size "$tree" | cut -f 1) MB."

# The mounts end with their namespace, and so does any process that is left.
in_root() {
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount --net --pid --fork --kill-child bash -ec '
        ip link set lo up
        mount --bind -o ro "$2" "$1/usr/local/cuda"
        mount --rbind /dev "$1/dev"
        mount -t proc proc "$1/proc"
        exec chroot "$1" env -i -C /bbpool PATH=/usr/bin:/bin "${@:3}"' - "$root" "$toolkit" "$@"
}

# As much work as 16 cores do in the usual time.
seconds=$((450 * (16 > $(nproc) ? 16 / $(nproc) : 1))) status=0
for part in "${parts[@]}"; do
    in_root BBPOOL_CUDA_MODULE=/bbpool/build/tests/bbpool-cuda-emulated.so \
        make gpu-check PART="$part" OUT=/reports GPU_SECONDS=$seconds || status=1
    cp "$root"/reports/* "$out"
done

# Even a bare system has libsystemd and Jansson, for its package manager and linker. Those must not have been used.
if in_root ldd build/bin/{bbpool,bbpoold} build/lib/bbpool-cuda.so | grep '=>' |
    grep -vE '=> /(bbpool/build/gpu-bundle|usr/local/cuda)/|/lib(c|m|dl|rt|pthread|resolv|stdc\+\+|gcc_s)\.so'; then
    echo "gpu-rehearse: those libraries are not the bundle's" >&2
    status=1
fi
echo "The rehearsal $([ $status = 0 ] && echo passed || echo failed). Its reports are in $out."
exit $status
