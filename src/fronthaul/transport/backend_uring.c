/* Reads with io_uring: one multishot recvmsg a socket, into a ring of provided buffers that they share.
 *
 * The ring defers its work until the polling thread asks for it. So packets never interrupt that thread, and the kernel
 * writes to the buffers only during a poll. Such a ring belongs to the thread that enables it, which is why that and
 * the first requests wait for the first poll. */
#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "fronthaul/transport/backend.h"

enum { BUFFERS = 64, BUFFER_GROUP = 0 };

/* A request is named by its socket's index or by one of these; and above that by how often the index has been swapped,
 * so that what is still on its way from an earlier socket can be told. */
enum { WAKE = BB_RECEIVER_MAX_SOCKETS, CANCEL, REQUESTS, INDEX_BITS = 16 };

/* As the kernel fills it. */
struct buffer {
    _Alignas(struct cmsghdr) struct io_uring_recvmsg_out out;
    union bb_backend_source source;
    uint8_t control[BB_BACKEND_CONTROL_BYTES];
    uint8_t bytes[BB_BACKEND_READ_BYTES];
};

struct state {
    struct io_uring_buf free_buffers[BUFFERS]; /* first, because it must begin a page */
    const struct bb_backend_files *files;
    struct io_uring ring;
    bool enabled;
    struct msghdr layout;
    uint32_t swaps[REQUESTS];
    /* Requests to make, oldest first, so that a busy socket cannot starve the others of buffers. */
    int unarmed[REQUESTS];
    int unarmed_count;
    struct buffer buffers[BUFFERS];
};

static void provide(struct state *state, int id)
{
    struct io_uring_buf_ring *ring = (struct io_uring_buf_ring *)state->free_buffers;
    io_uring_buf_ring_add(ring, &state->buffers[id], sizeof(struct buffer), (unsigned short)id, BUFFERS - 1, 0);
    io_uring_buf_ring_advance(ring, 1);
}

static bool explain(const char *call, int result, struct bb_error *error)
{
    const char *advice = "";
    if (result == -EPERM || result == -EACCES || result == -ENOSYS)
        advice = " (forbidden by a seccomp filter or kernel.io_uring_disabled, or not in this kernel)";
    else if (result == -EINVAL)
        advice = " (Linux 6.1 or later is needed)";
    return bb_fail(error, "%s: %s%s", call, strerror(-result), advice);
}

static bool set_up_ring(struct state *state, struct bb_error *error)
{
    /* A kernel that knows these flags has multishot recvmsg too. */
    struct io_uring_params parameters = {
        .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_R_DISABLED |
                 IORING_SETUP_CQSIZE | IORING_SETUP_SUBMIT_ALL,
        .cq_entries = 4 * (BUFFERS + REQUESTS),
    };
    int result = io_uring_queue_init_params(2 * REQUESTS, &state->ring, &parameters);
    if (result < 0)
        return explain("io_uring_setup", result, error);
    struct io_uring_buf_reg buffers = {
        .ring_addr = (uintptr_t)state->free_buffers, .ring_entries = BUFFERS, .bgid = BUFFER_GROUP};
    result = io_uring_register_buf_ring(&state->ring, &buffers, 0);
    if (result < 0) {
        io_uring_queue_exit(&state->ring);
        return explain("io_uring_register", result, error);
    }
    return true;
}

static void *create(const struct bb_backend_files *files, struct bb_error *error)
{
    struct state *state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (state == MAP_FAILED) {
        bb_error_set(error, BB_FAILED, "out of memory for receive buffers");
        return NULL;
    }
    state->files = files;
    if (!set_up_ring(state, error)) {
        munmap(state, sizeof *state);
        return NULL;
    }
    state->layout.msg_namelen = sizeof(union bb_backend_source);
    state->layout.msg_controllen = BB_BACKEND_CONTROL_BYTES;
    for (int id = 0; id < BUFFERS; id++)
        provide(state, id);
    if (files->wake_fd >= 0)
        state->unarmed[state->unarmed_count++] = WAKE;
    return state;
}

static void destroy(void *opaque)
{
    struct state *state = opaque;
    /* Closing a ring frees its sockets' ports only some time later, so the requests are ended first. That fails in
     * another thread than the poller's, but a poller that has exited has ended them. */
    struct io_uring_sync_cancel_reg all = {.flags = IORING_ASYNC_CANCEL_ANY, .timeout = {.tv_sec = 1}};
    if (state->enabled && io_uring_register_sync_cancel(&state->ring, &all) >= 0)
        for (int i = 0; i <= state->files->socket_count; i++)
            io_uring_get_events(&state->ring);
    io_uring_queue_exit(&state->ring);
    munmap(state, sizeof *state);
}

static uint64_t name_of(const struct state *state, int request)
{
    return (uint64_t)state->swaps[request] << INDEX_BITS | (uint64_t)request;
}

static void swapped(void *opaque, int index)
{
    struct state *state = opaque;
    int kept = 0;
    for (int i = 0; i < state->unarmed_count; i++)
        if (state->unarmed[i] != index)
            state->unarmed[kept++] = state->unarmed[i];
    state->unarmed_count = kept;
    struct io_uring_sqe *entry = state->enabled ? io_uring_get_sqe(&state->ring) : NULL;
    if (entry) {
        io_uring_prep_cancel64(entry, name_of(state, index), 0);
        io_uring_sqe_set_data64(entry, CANCEL);
    }
    state->swaps[index]++;
    if (state->files->sockets[index] >= 0)
        state->unarmed[state->unarmed_count++] = index;
}

static void arm(struct state *state)
{
    for (int i = 0; i < state->unarmed_count; i++) {
        int request = state->unarmed[i];
        struct io_uring_sqe *entry = io_uring_get_sqe(&state->ring); /* the queue has room for every request */
        if (request == WAKE) {
            io_uring_prep_poll_multishot(entry, state->files->wake_fd, POLLIN);
        } else if (state->files->readers[request].xdp) {
            io_uring_prep_poll_multishot(entry, state->files->sockets[request], POLLIN);
        } else {
            io_uring_prep_recvmsg_multishot(entry, state->files->sockets[request], &state->layout, 0);
            entry->flags |= IOSQE_BUFFER_SELECT;
            entry->buf_group = BUFFER_GROUP;
        }
        io_uring_sqe_set_data64(entry, name_of(state, request));
    }
    state->unarmed_count = 0;
}

static bool complete(struct state *state, struct bb_batch *batch, const struct io_uring_cqe *completion,
                     struct bb_error *error)
{
    int request = (int)(completion->user_data & ((1 << INDEX_BITS) - 1));
    int id = (int)(completion->flags >> IORING_CQE_BUFFER_SHIFT);
    if (request == CANCEL || completion->user_data != name_of(state, request)) {
        if (completion->flags & IORING_CQE_F_BUFFER)
            provide(state, id);
        return true;
    }
    if (!(completion->flags & IORING_CQE_F_MORE))
        state->unarmed[state->unarmed_count++] = request;
    if (completion->res == -ENOBUFS || completion->res == -ENETDOWN)
        return true; /* the socket keeps what it has, for the next request */
    if (completion->res < 0)
        return bb_fail(error, "cannot receive: io_uring: %s; BBPOOL_NO_IO_URING=1 does without it",
                       strerror(-completion->res));
    if (request == WAKE) {
        bb_batch_on_wake(batch, state->files->wake_fd);
    } else if (completion->flags & IORING_CQE_F_BUFFER) {
        struct buffer *buffer = &state->buffers[id];
        struct msghdr header = {.msg_name = &buffer->source,
                                .msg_control = buffer->control,
                                .msg_controllen = buffer->out.controllen,
                                .msg_flags = (int)buffer->out.flags};
        bb_batch_on_read(batch, request, &header, buffer->bytes, buffer->out.payloadlen);
        provide(state, id);
    }
    return true;
}

static int enter(struct state *state, int64_t timeout_ns)
{
    if (!state->enabled) {
        /* liburing 2.3 declares io_uring_enable_rings but does not export it. */
        int result = io_uring_register((unsigned)state->ring.ring_fd, IORING_REGISTER_ENABLE_RINGS, NULL, 0);
        if (result < 0)
            return result;
        state->enabled = true;
    }
    arm(state);
    if (timeout_ns == 0)
        return io_uring_submit_and_get_events(&state->ring);
    if (timeout_ns == BB_NEVER)
        return io_uring_submit_and_wait(&state->ring, 1);
    struct __kernel_timespec timeout = {timeout_ns / BB_SECOND, timeout_ns % BB_SECOND};
    struct io_uring_cqe *first;
    return io_uring_submit_and_wait_timeout(&state->ring, &first, 1, &timeout, NULL);
}

static int collect(void *opaque, struct bb_batch *batch, int64_t timeout_ns, struct bb_error *error)
{
    struct state *state = opaque;
    int result = enter(state, timeout_ns);
    if (result < 0 && result != -ETIME && result != -EINTR) {
        bb_error_set(error, BB_FAILED, "cannot wait for packets: io_uring: %s; BBPOOL_NO_IO_URING=1 does without it",
                     strerror(-result));
        return -1;
    }
    int count = 0;
    bool ok = true;
    unsigned head;
    struct io_uring_cqe *completion;
    io_uring_for_each_cqe(&state->ring, head, completion)
    {
        ok &= complete(state, batch, completion, error);
        count++;
    }
    io_uring_cq_advance(&state->ring, (unsigned)count);
    bb_batch_settle(batch);
    return ok ? count : -1;
}

const struct bb_backend bb_backend_uring = {"io_uring", create, destroy, swapped, collect};
