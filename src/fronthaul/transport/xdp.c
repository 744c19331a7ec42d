/* Setting AF_XDP up on an interface, and taking it down. xdp_rings.c moves the frames. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_link.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "fronthaul/transport/interface.h"
#include "fronthaul/transport/xdp_state.h"
#include "fronthaul/wire/ethernet.h"

enum {
    QUEUE_BYTES = 32 << 20, /* 2 ms at 100 Gb/s */
    SMALL_CHUNK = 2048,
    LARGE_CHUNK = 4096,
    FRAME_BYTES = BB_ETHERNET_MAX_HEADER + BB_ETHERNET_TAG_BYTES, /* beyond the MTU */
    TAILROOM = 512,                                               /* that drivers keep of a page, at most */
};

int bb_xdp_plain_mtu(void)
{
    return LARGE_CHUNK - BB_XDP_HEADROOM - TAILROOM - FRAME_BYTES;
}

struct bb_xdp *bb_xdp_create(const char *interface, int readers, int writers, struct bb_error *error)
{
    struct bb_xdp *xdp = bb_memory_allocate(sizeof *xdp, true, error);
    if (!xdp)
        return NULL;
    snprintf(xdp->interface, sizeof xdp->interface, "%s", interface);
    xdp->writers = writers;
    xdp->references = 1;
    pthread_mutex_init(&xdp->lock, NULL);
    while (xdp->readers < readers && (xdp->ready_fds[xdp->readers] = epoll_create1(EPOLL_CLOEXEC)) >= 0)
        xdp->readers++;
    if (xdp->readers == readers)
        return xdp;
    bb_error_set(error, BB_FAILED, "cannot use AF_XDP: epoll_create1: %s", strerror(errno));
    bb_xdp_release(xdp);
    return NULL;
}

struct bb_xdp *bb_xdp_retain(struct bb_xdp *xdp)
{
    if (xdp)
        xdp->references++;
    return xdp;
}

void bb_xdp_release(struct bb_xdp *xdp)
{
    if (!xdp || --xdp->references)
        return;
    bb_xdp_detach(xdp);
    for (int i = 0; i < xdp->readers; i++)
        close(xdp->ready_fds[i]);
    pthread_mutex_destroy(&xdp->lock);
    free(xdp);
}

static void free_binding(const struct bb_xdp *xdp, struct bb_xdp_binding *binding)
{
    bb_xdp_program_close(&binding->program);
    for (int i = 0; i < xdp->writers; i++)
        xsk_socket__delete(binding->sinks[i].socket);
    for (struct bb_xdp_queue *queue = binding->queues; queue < binding->queues + binding->queue_count; queue++) {
        for (int i = 0; i < xdp->readers; i++)
            xsk_socket__delete(queue->sources[i].socket);
        xsk_umem__delete(queue->umem);
        free((void *)queue->is_read);
        free(queue->area);
    }
    free(binding);
}

static uint64_t count_drops(const struct bb_xdp *xdp, const struct bb_xdp_binding *binding)
{
    uint64_t drops = 0;
    for (const struct bb_xdp_queue *queue = binding->queues; queue < binding->queues + binding->queue_count; queue++)
        for (int i = 0; i < xdp->readers; i++) {
            struct xdp_statistics counts = {0};
            getsockopt(xsk_socket__fd(queue->sources[i].socket), SOL_XDP, XDP_STATISTICS, &counts,
                       &(socklen_t){sizeof counts});
            drops += counts.rx_dropped + counts.rx_ring_full;
        }
    return drops;
}

void bb_xdp_detach(struct bb_xdp *xdp)
{
    pthread_mutex_lock(&xdp->lock);
    struct bb_xdp_binding *binding = atomic_exchange(&xdp->binding, NULL);
    xdp->earlier_drops += binding ? count_drops(xdp, binding) : 0;
    pthread_mutex_unlock(&xdp->lock);
    if (!binding)
        return;
    for (int i = 0; i < BB_XDP_MAX_THREADS; i++)
        while (atomic_load(&xdp->reading[i].busy) || atomic_load(&xdp->writing[i].busy))
            bb_sleep_until(bb_now_ns() + 20 * BB_US);
    free_binding(xdp, binding);
}

static bool comes_in_pieces(const struct bb_xdp_binding *binding)
{
    return binding->mtu > bb_xdp_plain_mtu();
}

/* `result` is a negative errno. */
static bool refuse(const struct bb_xdp *xdp, const struct bb_xdp_binding *binding, const char *what, int result,
                   struct bb_error *error)
{
    if (comes_in_pieces(binding) && (result == -EINVAL || result == -EOPNOTSUPP || result == -ERANGE))
        return bb_fail(error,
                       "cannot %s on %s: %s; its MTU of %d takes Linux 6.6 and a driver with multi-buffer XDP, so "
                       "lower that to %d or use io: socket",
                       what, xdp->interface, strerror(-result), binding->mtu, bb_xdp_plain_mtu());
    return bb_fail(error, "cannot %s on %s: %s%s", what, xdp->interface, strerror(-result), bb_xdp_advice(-result));
}

/* With one of the two rings. Returns 0 or a negative errno. The kernel takes the card's zero-copy mode if it can. */
static int open_socket(const struct bb_xdp *xdp, const struct bb_xdp_binding *binding, int index,
                       struct xsk_socket **socket, struct xsk_ring_cons *source, struct xsk_ring_prod *sink)
{
    const struct xsk_socket_config config = {.rx_size = binding->chunks,
                                             .tx_size = BB_XDP_SEND_CHUNKS,
                                             .libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
                                             .bind_flags = comes_in_pieces(binding) ? BB_XDP_USE_SG : 0};
    return xsk_socket__create(socket, xdp->interface, (unsigned)index, binding->queues[index].umem, source, sink,
                              &config);
}

/* The kernel frees a queue some time after its last sockets were closed. */
static int open_first_socket(const struct bb_xdp *xdp, struct bb_xdp_binding *binding, int index, size_t bytes,
                             unsigned completions)
{
    struct bb_xdp_queue *queue = &binding->queues[index];
    const struct xsk_umem_config config = {binding->chunks, completions, binding->chunk_bytes, 0,
                                           XDP_UMEM_UNALIGNED_CHUNK_FLAG};
    for (int64_t until_ns = bb_now_ns() + BB_SECOND;; bb_sleep_until(bb_now_ns() + 10 * BB_MS)) {
        int result = xsk_umem__create(&queue->umem, queue->area, bytes, &queue->fill, &queue->completions, &config);
        if (result == 0)
            result = open_socket(xdp, binding, index, &queue->sources[0].socket, &queue->sources[0].ring, NULL);
        if (result != -EBUSY || bb_now_ns() > until_ns)
            return result;
        xsk_umem__delete(queue->umem);
        queue->umem = NULL;
    }
}

/* Where the kernel copies, chunks overlap by the room that it leaves unused at their starts. The pieces of a long frame
 * then lie end to end, and need not be put together. A card could not take chunks that cross pages. */
static void lay_out_chunks(struct bb_xdp_binding *binding, struct bb_xdp_queue *queue)
{
    struct xdp_options options = {0};
    getsockopt(xsk_socket__fd(queue->sources[0].socket), SOL_XDP, XDP_OPTIONS, &options, &(socklen_t){sizeof options});
    binding->zero_copy = options.flags & XDP_OPTIONS_ZEROCOPY;
    queue->stride = binding->chunk_bytes - (binding->zero_copy ? 0 : BB_XDP_HEADROOM);
    unsigned first = 0;
    xsk_ring_prod__reserve(&queue->fill, binding->chunks, &first);
    for (unsigned chunk = 0; chunk < binding->chunks; chunk++)
        *xsk_ring_prod__fill_addr(&queue->fill, first + chunk) = chunk * queue->stride;
    xsk_ring_prod__submit(&queue->fill, binding->chunks);
}

static int register_source(const struct bb_xdp *xdp, const struct bb_xdp_binding *binding, int index, int reader)
{
    int fd = xsk_socket__fd(binding->queues[index].sources[reader].socket), place = index * xdp->readers + reader;
    bool done = epoll_ctl(xdp->ready_fds[reader], EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0 &&
                bpf_map_update_elem(binding->program.sockets, &place, &fd, BPF_ANY) == 0;
    return done ? 0 : -errno;
}

/* Writers take the card's queues in turn. */
static bool open_queue(const struct bb_xdp *xdp, struct bb_xdp_binding *binding, int index, struct bb_error *error)
{
    struct bb_xdp_queue *queue = &binding->queues[index];
    size_t sink_bytes = (size_t)BB_XDP_SEND_CHUNKS * binding->chunk_bytes;
    unsigned sinks = 1;
    while ((int)sinks * binding->queue_count < xdp->writers)
        sinks *= 2;
    size_t bytes = QUEUE_BYTES + sinks * sink_bytes;
    if (!(queue->area = bb_memory_allocate(bytes, false, error)) ||
        !(queue->is_read = bb_memory_zeros(binding->chunks, error)))
        return false;
    int result = open_first_socket(xdp, binding, index, bytes, sinks * BB_XDP_SEND_CHUNKS);
    for (int i = 0; result == 0 && i < xdp->readers; i++) {
        result = i ? open_socket(xdp, binding, index, &queue->sources[i].socket, &queue->sources[i].ring, NULL) : 0;
        result = result ? result : register_source(xdp, binding, index, i);
    }
    for (int i = index; result == 0 && i < xdp->writers; i += binding->queue_count) {
        struct bb_xdp_sink *sink = &binding->sinks[i];
        sink->queue = queue;
        sink->first_address = QUEUE_BYTES + (size_t)(i / binding->queue_count) * sink_bytes;
        result = open_socket(xdp, binding, index, &sink->socket, NULL, &sink->ring);
    }
    if (result == 0)
        lay_out_chunks(binding, queue);
    return result == 0 || refuse(xdp, binding, "open an AF_XDP socket", result, error);
}

/* XDP_ATTACHED_NONE, or how its program runs. */
static int attach_mode(int ifindex)
{
    struct bpf_xdp_query_opts query;
    memset(&query, 0, sizeof query);
    query.sz = sizeof query;
    return bpf_xdp_query(ifindex, 0, &query) == 0 ? query.attach_mode : XDP_ATTACHED_NONE;
}

/* Through a link, the program leaves the interface when this process ends, however it does. */
static bool bind_all(const struct bb_xdp *xdp, struct bb_xdp_binding *binding, struct bb_error *error)
{
    if (!bb_xdp_program_load(&binding->program, xdp->readers, comes_in_pieces(binding), error))
        return false;
    if (attach_mode(binding->ifindex) != XDP_ATTACHED_NONE)
        return refuse(xdp, binding, "use XDP", -EBUSY, error);
    for (int index = 0; index < binding->queue_count; index++)
        if (!open_queue(xdp, binding, index, error))
            return false;
    if ((binding->program.link = bpf_link_create(binding->program.program, binding->ifindex, BPF_XDP, NULL)) < 0)
        return refuse(xdp, binding, "attach the XDP program", -errno, error);
    binding->generic = attach_mode(binding->ifindex) == XDP_ATTACHED_SKB;
    return true;
}

bool bb_xdp_is_attached(const struct bb_xdp *xdp)
{
    struct bb_interface found;
    struct bb_error absent;
    const struct bb_xdp_binding *binding = atomic_load(&xdp->binding);
    return binding && bb_interface_find(xdp->interface, &found, &absent) && binding->ifindex == found.index &&
           binding->mtu == found.mtu && binding->queue_count == found.queues;
}

bool bb_xdp_attach(struct bb_xdp *xdp, struct bb_error *error)
{
    if (bb_xdp_is_attached(xdp))
        return true;
    bb_xdp_detach(xdp);
    struct bb_interface found;
    struct bb_xdp_binding *binding;
    bool exists = bb_interface_find(xdp->interface, &found, error);
    if (exists && found.queues > BB_XDP_MAX_CARD_QUEUES)
        return bb_fail(error, "%s has %d receive queues, and io: xdp takes up to %d; run 'ethtool -L %s combined %d'",
                       xdp->interface, found.queues, BB_XDP_MAX_CARD_QUEUES, xdp->interface,
                       bb_min(xdp->readers, BB_XDP_MAX_CARD_QUEUES));
    if (!exists || !(binding = bb_memory_allocate(sizeof *binding, true, error)))
        return false;
    binding->ifindex = found.index;
    binding->mtu = found.mtu;
    binding->queue_count = found.queues;
    memcpy(binding->address, found.address.bytes, BB_MAC_BYTES);
    binding->chunk_bytes = found.mtu <= ETH_DATA_LEN ? SMALL_CHUNK : LARGE_CHUNK;
    binding->chunks = QUEUE_BYTES / binding->chunk_bytes;
    if (!bind_all(xdp, binding, error)) {
        free_binding(xdp, binding);
        return false;
    }
    atomic_store(&xdp->binding, binding);
    return true;
}

void bb_xdp_steer(struct bb_xdp *xdp, const struct bb_queue_rules *rules)
{
    const struct bb_xdp_binding *binding = atomic_load(&xdp->binding);
    if (binding && xdp->readers > 1)
        bb_xdp_program_steer(&binding->program, rules);
}

struct bb_xdp_status bb_xdp_status(struct bb_xdp *xdp)
{
    pthread_mutex_lock(&xdp->lock);
    const struct bb_xdp_binding *binding = atomic_load(&xdp->binding);
    struct bb_xdp_status status = {.drops = xdp->earlier_drops};
    if (binding) {
        status.mode = binding->zero_copy ? "zero_copy" : binding->generic ? "generic" : "copy";
        status.drops += count_drops(xdp, binding);
    }
    pthread_mutex_unlock(&xdp->lock);
    return status;
}

bool bb_xdp_inspect(const char *interface, struct bb_xdp_offer *offer)
{
    enum { REDIRECT = 1 << 1, ZERO_COPY = 1 << 3, RECEIVES_PIECES = 1 << 5 }; /* enum netdev_xdp_act */
    struct bb_interface found;
    struct bb_error absent;
    uint64_t features = 0;
    if (!bb_interface_find(interface, &found, &absent))
        return false;
    *offer = (struct bb_xdp_offer){.known = bb_interface_xdp_features(found.index, &features),
                                   .taken = attach_mode(found.index) != XDP_ATTACHED_NONE,
                                   .queues = found.queues,
                                   .mtu = found.mtu};
    offer->native = features & REDIRECT;
    offer->zero_copy = features & ZERO_COPY;
    offer->pieces = features & RECEIVES_PIECES;
    return true;
}

bool bb_xdp_is_allowed(int mtu, struct bb_error *error)
{
    int fd = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return bb_fail(error, "cannot open an AF_XDP socket: %s%s", strerror(errno), bb_xdp_advice(errno));
    close(fd);
    struct bb_xdp_program program;
    bool loaded = bb_xdp_program_load(&program, 1, mtu > bb_xdp_plain_mtu(), error);
    bb_xdp_program_close(&program);
    return loaded;
}
