#!/usr/bin/env bash
# build-root.sh OUT NAME=VALUE...: runs the Containerfile's steps in chroots, for a host without a container engine. It
# needs root, and the repository's root as its working directory.
#
# The NAMEs are its ARGs, and are also in the environment of each RUN. BUILD_BASE and BASE are folders that hold a
# Debian system. The folders in BIND, such as a CUDA Toolkit, are mounted in their places during each RUN. The image's
# files end up in OUT/image, and its ENV, USER, WORKDIR and CMD in OUT/settings.
set -euo pipefail
out=$(realpath -m "$1")
shift
[ "$(id -u)" = 0 ] || { echo "build-root: this needs root, for chroot" >&2 && exit 1; }
mkdir "$out"
declare -A given=()
for pair; do given[${pair%%=*}]=${pair#*=}; done
arguments=("$@") root='' folder=/

# FROM ${ARG} [AS NAME]
step_from() {
    local base=${1//[\$\{\}]/}
    root=$out/${3:-image} folder=/
    cp -a "${given[$base]:?must name a folder}" "$root"
    : >"$out/settings"
}

# As the tree is for git, which leaves out what .dockerignore does.
step_copy() {
    [ "$*" = '. .' ] || { echo "build-root: only 'COPY . .' is known" >&2 && exit 1; }
    git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$root$folder"
}

# The mounts end with their namespace, and so does any process that is left.
step_run() {
    local command=$1 place mounts=()
    if [[ $command =~ ^--mount=type=bind,from=([^,]+),source=([^,]+),target=([^ ]+)\ +(.*) ]]; then
        mounts=("$out/${BASH_REMATCH[1]}${BASH_REMATCH[2]}" "${BASH_REMATCH[3]}") command=${BASH_REMATCH[4]}
        mkdir -p "$root${mounts[1]}"
    fi
    for place in ${BIND:-}; do
        mkdir -p "$root$place"
        mounts+=("$place" "$place")
    done
    touch "$root/etc/resolv.conf" "$root/etc/hosts"
    # shellcheck disable=SC2016 # for the inner shell
    root=$root unshare --mount --pid --fork --kill-child bash -ec '
        while [ "$1" != -- ]; do mount --rbind "$1" "$root$2" && shift 2; done
        mount -t proc proc "$root/proc"
        exec chroot "$root" "${@:2}"' - /dev /dev /etc/resolv.conf /etc/resolv.conf /etc/hosts /etc/hosts "${mounts[@]}" -- \
        env -i -C "$folder" PATH=/usr/sbin:/usr/bin:/sbin:/bin "${arguments[@]}" sh -c "$command" </dev/null
}

# shellcheck disable=SC2162 # so that a backslash continues a line
while read instruction rest; do
    read -ra words <<<"$rest"
    [[ -z $instruction || $instruction == '#'* ]] && continue
    echo "STEP $instruction ${words[*]}"
    case $instruction in
    ARG) [[ -v given[${rest%%=*}] ]] || arguments+=("$rest") ;;
    FROM) step_from "${words[@]}" ;;
    COPY) step_copy "${words[@]}" ;;
    RUN) step_run "$rest" ;;
    WORKDIR) folder=$rest && mkdir -p "$root$folder" ;;&
    ENV) arguments+=("$rest") ;;&
    WORKDIR | ENV | USER | ENTRYPOINT | CMD) echo "$instruction $rest" >>"$out/settings" ;;
    *) echo "build-root: $instruction is not known" >&2 && exit 1 ;;
    esac
done <Containerfile
