/* Reads with ppoll and recvmmsg, which work everywhere. */
#include <errno.h>
#include <poll.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "fronthaul/transport/backend.h"

enum { BATCH = 32 };

struct buffer {
    union bb_backend_source source;
    alignas(struct cmsghdr) uint8_t control[BB_BACKEND_CONTROL_BYTES];
    uint8_t bytes[BB_BACKEND_READ_BYTES];
};

struct state {
    const struct bb_backend_files *files;
    struct pollfd watched[1 + BB_RECEIVER_MAX_SOCKETS]; /* the eventfd, then the sockets */
    struct mmsghdr reads[BATCH];
    struct iovec vectors[BATCH];
    struct buffer buffers[BATCH];
};

static void *create(const struct bb_backend_files *files, struct bb_error *error)
{
    struct state *state = bb_memory_zeros(sizeof *state, error);
    if (!state)
        return NULL;
    state->files = files;
    for (int i = 0; i <= BB_RECEIVER_MAX_SOCKETS; i++)
        state->watched[i] = (struct pollfd){.fd = i ? -1 : files->wake_fd, .events = POLLIN};
    for (int i = 0; i < BATCH; i++) {
        state->vectors[i] = (struct iovec){state->buffers[i].bytes, BB_BACKEND_READ_BYTES};
        state->reads[i].msg_hdr = (struct msghdr){.msg_name = &state->buffers[i].source,
                                                  .msg_namelen = sizeof state->buffers[i].source,
                                                  .msg_iov = &state->vectors[i],
                                                  .msg_iovlen = 1,
                                                  .msg_control = state->buffers[i].control,
                                                  .msg_controllen = BB_BACKEND_CONTROL_BYTES};
    }
    return state;
}

static void swapped(void *opaque, int index)
{
    struct state *state = opaque;
    state->watched[1 + index].fd = state->files->sockets[index];
}

static bool read_socket(struct state *state, struct bb_batch *batch, int index, struct bb_error *error)
{
    int count = recvmmsg(state->files->sockets[index], state->reads, BATCH, MSG_DONTWAIT, NULL);
    if (count < 0 && errno != EAGAIN && errno != EINTR && errno != ENETDOWN)
        return bb_fail(error, "cannot receive: recvmmsg: %s", strerror(errno));
    for (int i = 0; i < count; i++) {
        struct mmsghdr *read = &state->reads[i];
        bb_batch_on_read(batch, index, &read->msg_hdr, state->buffers[i].bytes, read->msg_len);
        read->msg_hdr.msg_namelen = sizeof state->buffers[i].source;
        read->msg_hdr.msg_controllen = BB_BACKEND_CONTROL_BYTES;
    }
    bb_batch_settle(batch);
    return true;
}

static int collect(void *opaque, struct bb_batch *batch, int64_t timeout_ns, struct bb_error *error)
{
    struct state *state = opaque;
    struct timespec timeout = bb_timespec(timeout_ns);
    int ready =
        ppoll(state->watched, (nfds_t)state->files->socket_count + 1, timeout_ns == BB_NEVER ? NULL : &timeout, NULL);
    if (ready < 0 && errno != EINTR) {
        bb_error_set(error, BB_FAILED, "cannot wait for packets: ppoll: %s", strerror(errno));
        return -1;
    }
    if (ready <= 0)
        return 0;
    for (int i = 0; i < state->files->socket_count; i++)
        if (state->watched[1 + i].revents && !state->files->readers[i].xdp && !read_socket(state, batch, i, error))
            return -1;
    if (state->watched[0].revents)
        bb_batch_on_wake(batch, state->files->wake_fd);
    return ready;
}

const struct bb_backend bb_backend_recvmmsg = {"recvmmsg", create, free, swapped, collect};
