# bbpool's image. docs/kubernetes.md says how to build it with CUDA. packaging/container/build-root.sh runs these same
# steps without a container engine, and knows only the instructions that are used here.
ARG BUILD_BASE=docker.io/library/debian:bookworm-slim
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BUILD_BASE} AS build
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends gcc make dpkg-dev
WORKDIR /src
COPY . .
# Such as "CUDA_ARCHS=90". The CUDA module is built if BUILD_BASE has the toolkit.
ARG MAKE_OPTIONS=
RUN make deb ${MAKE_OPTIONS} && mkdir /packages && mv build/*.deb /packages

FROM ${BASE}
# The capabilities are only permitted: the daemon has those that its container is given, and runs without any.
RUN --mount=type=bind,from=build,source=/packages,target=/packages \
    groupadd --gid 10001 bbpool && \
    useradd --uid 10001 --gid 10001 --no-create-home --home-dir /var/lib/bbpool --shell /usr/sbin/nologin bbpool && \
    apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends libcap2-bin /packages/*.deb && \
    setcap cap_net_raw,cap_net_admin,cap_bpf,cap_sys_nice,cap_ipc_lock=p /usr/bin/bbpoold && \
    install -d -o bbpool -g bbpool /run/bbpool /var/lib/bbpool && \
    rm -rf /var/lib/apt/lists/*
ENV CUDA_CACHE_PATH=/tmp/cuda
USER 10001:10001
WORKDIR /var/lib/bbpool
# NVIDIA's bases have an entry point of their own.
ENTRYPOINT []
CMD ["bbpoold", "-c", "/etc/bbpool/bbpool.yaml"]
