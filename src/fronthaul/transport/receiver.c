#include "fronthaul/transport/receiver.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "fronthaul/transport/address.h"
#include "fronthaul/transport/backend.h"

/* A poll stops collecting after this many batches or datagrams, so that its caller gets to its other work. */
enum { MAX_BATCHES = 4, ENOUGH_DATAGRAMS = 512 };

struct bb_receiver {
    struct bb_backend_files files;
    const struct bb_backend *backend;
    void *backend_state;
    struct bb_error fallback;
    struct bb_batch batch;
    int xdp_count;
};

static bool set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

void bb_receiver_ask_buffer(int socket, int bytes)
{
    if (bytes > 0 && !set_option(socket, SOL_SOCKET, SO_RCVBUFFORCE, bytes))
        set_option(socket, SOL_SOCKET, SO_RCVBUF, bytes);
}

/* Two sockets may share a port if both allow it at the time. */
static bool bind_beside(int fd, const struct bb_listen *listen, int outgoing)
{
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(outgoing, SOL_SOCKET, SO_REUSEADDR, 1);
    bool bound = bind(fd, listen->address, listen->address_length) == 0;
    int cause = errno;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 0);
    set_option(outgoing, SOL_SOCKET, SO_REUSEADDR, 0);
    errno = cause;
    return bound;
}

static int bind_socket(const struct bb_listen *listen, bool joins, int outgoing, struct bb_error *error)
{
    int fd = socket(listen->address->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_UDP);
    if (fd >= 0) {
        /* It works without any of these, only less well. */
        bb_receiver_ask_buffer(fd, listen->buffer_bytes);
        set_option(fd, SOL_SOCKET, SO_TIMESTAMPNS, 1);
        set_option(fd, SOL_UDP, UDP_GRO, 1);
        set_option(fd, SOL_IP, IP_FREEBIND, listen->await_address);
        set_option(fd, SOL_SOCKET, SO_REUSEADDR, outgoing == BB_BIND_SHARED);
        set_option(fd, SOL_SOCKET, SO_REUSEPORT, joins);
        if (outgoing >= 0 ? bind_beside(fd, listen, outgoing) : bind(fd, listen->address, listen->address_length) == 0)
            return fd;
    }
    int cause = errno;
    struct bb_address_text address = bb_describe_address(listen->address, listen->address_length);
    bb_error_set(error, BB_FAILED, "cannot listen on %s: %s%s%s", address.text, strerror(cause), bb_bind_advice(cause),
                 cause == EADDRNOTAVAIL ? ", or set fronthaul.await_address if its link comes up later" : "");
    if (fd >= 0)
        close(fd);
    return -1;
}

int bb_receiver_bind(const struct bb_listen *listen, int outgoing, struct bb_error *error)
{
    return bind_socket(listen, false, outgoing, error);
}

/* The first was bound without the option, so that it found the address free; and so would another daemon's be. */
int bb_receiver_bind_another(const struct bb_listen *listen, int first, int outgoing, struct bb_error *error)
{
    set_option(first, SOL_SOCKET, SO_REUSEPORT, 1);
    return bind_socket(listen, true, outgoing, error);
}

static int swap(struct bb_receiver *receiver, int socket_index, int socket, struct bb_backend_reader reader)
{
    struct bb_backend_files *files = &receiver->files;
    int old = files->readers[socket_index].xdp ? -1 : files->sockets[socket_index];
    receiver->xdp_count += (reader.xdp != NULL) - (files->readers[socket_index].xdp != NULL);
    files->sockets[socket_index] = socket;
    files->readers[socket_index] = reader;
    files->socket_count = bb_max(files->socket_count, socket_index + 1);
    bb_counter_set(&receiver->batch.truncated[socket_index], 0);
    receiver->backend->swapped(receiver->backend_state, socket_index);
    return old;
}

int bb_receiver_swap(struct bb_receiver *receiver, int socket_index, int socket)
{
    return swap(receiver, socket_index, socket, (struct bb_backend_reader){0});
}

void bb_receiver_swap_xdp(struct bb_receiver *receiver, int socket_index, struct bb_xdp *xdp, int reader)
{
    swap(receiver, socket_index, bb_xdp_ready_fd(xdp, reader), (struct bb_backend_reader){xdp, reader});
}

void bb_receiver_settle_with(struct bb_receiver *receiver, bb_settle_handler *settle)
{
    receiver->batch.settle = settle;
}

static bool choose_backend(struct bb_receiver *receiver, struct bb_error *error)
{
    receiver->backend = &bb_backend_uring;
    if (bb_uring_is_switched_off())
        bb_error_set(&receiver->fallback, BB_OK, "BBPOOL_NO_IO_URING is 1");
    else
        receiver->backend_state = receiver->backend->create(&receiver->files, &receiver->fallback);
    if (!receiver->backend_state) {
        receiver->backend = &bb_backend_recvmmsg;
        receiver->backend_state = receiver->backend->create(&receiver->files, error);
    }
    return receiver->backend_state != NULL;
}

struct bb_receiver *bb_receiver_create(int wake_fd, struct bb_error *error)
{
    struct bb_receiver *receiver = bb_memory_zeros(sizeof *receiver, error);
    if (!receiver)
        return NULL;
    memset(receiver->files.sockets, -1, sizeof receiver->files.sockets);
    receiver->files.wake_fd = wake_fd;
    receiver->batch.drained_ns = bb_now_ns();
    /* A back end may report a write that an earlier read already took, and then a read must not block. */
    bool ok = wake_fd < 0 || fcntl(wake_fd, F_SETFL, O_NONBLOCK) == 0 ||
              bb_fail(error, "cannot use the eventfd: %s", strerror(errno));
    if (ok && choose_backend(receiver, error))
        return receiver;
    bb_receiver_destroy(receiver);
    return NULL;
}

void bb_receiver_destroy(struct bb_receiver *receiver)
{
    if (!receiver)
        return;
    if (receiver->backend_state)
        receiver->backend->destroy(receiver->backend_state);
    for (int i = 0; i < receiver->files.socket_count; i++)
        if (receiver->files.sockets[i] >= 0 && !receiver->files.readers[i].xdp)
            close(receiver->files.sockets[i]);
    free(receiver);
}

/* AF_XDP's rings are read without a system call. Returns whether they had anything. */
static bool read_rings(struct bb_receiver *receiver)
{
    const struct bb_backend_reader *readers = receiver->files.readers;
    int before = receiver->batch.result->datagrams, found = receiver->xdp_count, rounds = 0;
    for (; found && receiver->batch.result->datagrams - before<ENOUGH_DATAGRAMS / 2; rounds += found> 0) {
        found = 0;
        for (int i = 0; i < receiver->files.socket_count; i++)
            found += readers[i].xdp ? bb_xdp_read(readers[i].xdp, readers[i].number, &receiver->batch, i) : 0;
    }
    return rounds > 0;
}

bool bb_receiver_poll(struct bb_receiver *receiver, int64_t until_ns, bb_datagram_handler *handler, void *context,
                      struct bb_poll_result *result, struct bb_error *error)
{
    *result = (struct bb_poll_result){0};
    receiver->batch.handler = handler;
    receiver->batch.context = context;
    receiver->batch.result = result;
    for (int round = 0; round < MAX_BATCHES && result->datagrams < ENOUGH_DATAGRAMS && !result->drained; round++) {
        int64_t start_ns = bb_now_ns();
        int64_t timeout_ns = 0;
        bool busy = read_rings(receiver);
        if (round == 0 && !busy && until_ns > start_ns)
            timeout_ns = until_ns == BB_NEVER ? BB_NEVER : until_ns - start_ns;
        receiver->batch.read_ns = 0;
        int found = receiver->backend->collect(receiver->backend_state, &receiver->batch, timeout_ns, error);
        if (found < 0)
            return false;
        /* After a sleep `start_ns` is stale, so only a look without one counts. */
        if (found == 0 && !busy && timeout_ns == 0) {
            result->drained = true;
            receiver->batch.drained_ns = start_ns;
        }
    }
    result->drained_ns = receiver->batch.drained_ns;
    return true;
}

uint64_t bb_receiver_host(const struct bb_receiver *receiver)
{
    return receiver->batch.host;
}

const char *bb_receiver_backend(const struct bb_receiver *receiver)
{
    return receiver->backend->name;
}

const char *bb_receiver_fallback_reason(const struct bb_receiver *receiver)
{
    return receiver->backend == &bb_backend_uring ? NULL : receiver->fallback.message;
}

uint64_t bb_receiver_truncated(const struct bb_receiver *receiver, int socket_index)
{
    return bb_counter_get(&receiver->batch.truncated[socket_index]);
}

struct bb_socket_status bb_receiver_socket_status(const struct bb_receiver *receiver, int socket_index)
{
    struct bb_socket_status status = bb_socket_status_of(receiver->files.sockets[socket_index]);
    status.truncated = bb_receiver_truncated(receiver, socket_index);
    return status;
}

struct bb_socket_status bb_socket_status_of(int fd)
{
    struct bb_socket_status status = {0};
    struct sockaddr_in6 address = {0}; /* IPv4 has its port in the same place */
    socklen_t length = sizeof address;
    if (getsockname(fd, (struct sockaddr *)&address, &length) == 0)
        status.port = ntohs(address.sin6_port);

    length = sizeof status.buffer_bytes;
    if (getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &status.buffer_bytes, &length) == 0)
        status.buffer_bytes /= 2; /* the kernel doubles what is asked for, for its own bookkeeping */

    uint32_t memory[SK_MEMINFO_VARS] = {0};
    length = sizeof memory;
    if (getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &length) == 0)
        status.kernel_drops = memory[SK_MEMINFO_DROPS];
    return status;
}
