/* AF_XDP's hot path: frames out of the rings and into them. */
#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "fronthaul/transport/backend.h"
#include "fronthaul/transport/xdp_state.h"
#include "fronthaul/wire/ethernet.h"

enum { BATCH = 64, PIECES_AHEAD = 4, PREFETCHED_BYTES = 256 };

/* How long a writer waits for a card that does not send. */
static const int64_t PATIENCE_NS = 2 * BB_MS;

/* NULL if there is none. Either way, `leave` follows. */
static struct bb_xdp_binding *enter(struct bb_xdp *xdp, struct bb_xdp_thread *thread)
{
    atomic_store(&thread->busy, true);
    return atomic_load(&xdp->binding);
}

static void leave(struct bb_xdp_thread *thread)
{
    atomic_store_explicit(&thread->busy, false, memory_order_release);
}

typedef void chore_step(struct bb_xdp_binding *binding, struct bb_xdp_queue *queue);

/* A thread that finds another at it leaves word, and that one goes round again. */
static void do_chore(struct bb_xdp_chore *chore, chore_step *step, struct bb_xdp_binding *binding,
                     struct bb_xdp_queue *queue)
{
    for (unsigned served = atomic_fetch_add(&chore->requests, 1) ? 0 : 1; served;) {
        step(binding, queue);
        served = atomic_fetch_sub(&chore->requests, served) - served;
    }
}

static void refill(struct bb_xdp_binding *binding, struct bb_xdp_queue *queue)
{
    unsigned last = binding->chunks - 1, count = 0, first = 0, room = xsk_prod_nb_free(&queue->fill, binding->chunks);
    while (count < room &&
           atomic_load_explicit(&queue->is_read[(queue->next_to_fill + count) & last], memory_order_acquire))
        count++;
    xsk_ring_prod__reserve(&queue->fill, count, &first);
    for (unsigned i = 0; i < count; i++) {
        unsigned chunk = queue->next_to_fill++ & last;
        atomic_store_explicit(&queue->is_read[chunk], false, memory_order_relaxed);
        *xsk_ring_prod__fill_addr(&queue->fill, first + i) = chunk * queue->stride;
    }
    xsk_ring_prod__submit(&queue->fill, count);
}

static uint8_t *bytes_of(const struct bb_xdp_queue *queue, const struct xdp_desc *piece)
{
    return queue->area + xsk_umem__add_offset_to_addr(piece->addr);
}

/* Puts the destination address back. */
static int64_t take_stamp(const struct bb_xdp_binding *binding, const struct bb_batch *batch, uint8_t *frame)
{
    uint64_t stamp = 0;
    memcpy(&stamp, frame, sizeof stamp);
    memcpy(frame, binding->address, BB_MAC_BYTES);
    int64_t age_ns = (int64_t)(((uint64_t)batch->read_ns - stamp) & (BB_BIT(BB_XDP_STAMP_BITS) - 1));
    return bb_max64(batch->read_ns - age_ns, batch->drained_ns);
}

/* The descriptors that a reader has in hand. */
struct reading {
    const struct bb_xdp_binding *binding;
    const struct bb_xdp_queue *queue;
    const struct xsk_ring_cons *ring;
    struct bb_batch *batch;
    int socket_index;
};

static void hand_over(const struct reading *reading, uint8_t *frame, size_t length)
{
    struct bb_batch *batch = reading->batch;
    batch->handler(batch->context, reading->socket_index, frame, length, take_stamp(reading->binding, batch, frame));
    batch->result->datagrams++;
}

/* For pieces that do not lie end to end. */
__attribute__((noinline)) static void join(const struct reading *reading, unsigned first, unsigned end, size_t length)
{
    uint8_t frame[BB_XDP_LONGEST_FRAME];
    if (length > sizeof frame) {
        bb_counter_add(&reading->batch->truncated[reading->socket_index], 1);
        return;
    }
    for (size_t done = 0; first != end; first++) {
        const struct xdp_desc *piece = xsk_ring_cons__rx_desc(reading->ring, first);
        memcpy(frame + done, bytes_of(reading->queue, piece), piece->len);
        done += piece->len;
    }
    hand_over(reading, frame, length);
    bb_batch_settle(reading->batch);
}

/* Returns where the next frame begins. */
static unsigned read_frame(const struct reading *reading, unsigned first)
{
    const struct xdp_desc *piece = xsk_ring_cons__rx_desc(reading->ring, first);
    uint8_t *frame = bytes_of(reading->queue, piece);
    size_t length = piece->len;
    unsigned end = first + 1;
    bool in_a_row = true;
    for (; piece->options & BB_XDP_PKT_CONTD; length += piece->len) {
        piece = xsk_ring_cons__rx_desc(reading->ring, end++);
        in_a_row &= bytes_of(reading->queue, piece) == frame + length;
    }
    if (in_a_row)
        hand_over(reading, frame, length);
    else
        join(reading, first, end, length);
    return end;
}

/* Another core or the card has written it. The processor's own prefetcher takes over after the first few lines. */
static void prefetch(const struct bb_xdp_queue *queue, const struct xdp_desc *piece)
{
    for (int at = 0; at < bb_min((int)piece->len, PREFETCHED_BYTES); at += BB_CACHE_LINE)
        __builtin_prefetch(bytes_of(queue, piece) + at);
}

static int read_queue(struct bb_xdp_binding *binding, struct bb_xdp_queue *queue, int reader, struct bb_batch *batch,
                      int socket_index)
{
    struct xsk_ring_cons *ring = &queue->sources[reader].ring;
    unsigned first = 0, count = xsk_ring_cons__peek(ring, BATCH, &first);
    for (; count && xsk_ring_cons__rx_desc(ring, first + count - 1)->options & BB_XDP_PKT_CONTD; count--)
        xsk_ring_cons__cancel(ring, 1);
    if (!count)
        return 0;
    batch->read_ns = bb_now_ns();
    batch->host = 0;
    const struct reading reading = {binding, queue, ring, batch, socket_index};
    for (unsigned done = 0, fetched = 0; done < count; done = read_frame(&reading, first + done) - first)
        for (; fetched < count && fetched <= done + PIECES_AHEAD; fetched++)
            prefetch(queue, xsk_ring_cons__rx_desc(ring, first + fetched));
    bb_batch_settle(batch);
    for (unsigned i = 0; i < count; i++) {
        uint32_t address = (uint32_t)xsk_umem__extract_addr(xsk_ring_cons__rx_desc(ring, first + i)->addr);
        atomic_store_explicit(&queue->is_read[address / (uint32_t)queue->stride], true, memory_order_release);
    }
    xsk_ring_cons__release(ring, count);
    do_chore(&queue->refilling, refill, binding, queue);
    return (int)count;
}

int bb_xdp_ready_fd(const struct bb_xdp *xdp, int reader)
{
    return xdp->ready_fds[reader];
}

int bb_xdp_read(struct bb_xdp *xdp, int reader, struct bb_batch *batch, int socket_index)
{
    struct bb_xdp_binding *binding = enter(xdp, &xdp->reading[reader]);
    int count = 0;
    for (int i = 0; binding && i < binding->queue_count; i++)
        count += read_queue(binding, &binding->queues[i], reader, batch, socket_index);
    leave(&xdp->reading[reader]);
    return count;
}

static void reap(struct bb_xdp_binding *binding, struct bb_xdp_queue *queue)
{
    int index = (int)(queue - binding->queues), shift = __builtin_ctz(binding->chunk_bytes);
    unsigned first = 0, count = xsk_ring_cons__peek(&queue->completions, UINT32_MAX, &first);
    for (unsigned i = 0; i < count; i++) {
        uint64_t chunk =
            (*xsk_ring_cons__comp_addr(&queue->completions, first + i) - binding->sinks[index].first_address) >> shift;
        struct bb_xdp_sink *sink = &binding->sinks[index + (int)(chunk / BB_XDP_SEND_CHUNKS) * binding->queue_count];
        atomic_store_explicit(&sink->in_flight[chunk % BB_XDP_SEND_CHUNKS], false, memory_order_release);
    }
    xsk_ring_cons__release(&queue->completions, count);
}

/* Copies so many of a frame's bytes from `at` on, with zeros beyond its end. */
static void gather(uint8_t *to, const struct iovec parts[2], size_t at, size_t bytes)
{
    for (int i = 0; i < 2; i++) {
        size_t skipped = at < parts[i].iov_len ? at : parts[i].iov_len, left = parts[i].iov_len - skipped;
        size_t count = left < bytes ? left : bytes;
        if (count)
            memcpy(to, (const uint8_t *)parts[i].iov_base + skipped, count);
        to += count;
        bytes -= count;
        at -= skipped;
    }
    memset(to, 0, bytes);
}

/* False if there is no room. */
static bool queue_frame(const struct bb_xdp_binding *binding, struct bb_xdp_sink *sink, const struct iovec parts[2])
{
    int length = bb_max((int)(parts[0].iov_len + parts[1].iov_len), BB_ETHERNET_LEAST_FRAME);
    int most = (int)binding->chunk_bytes;
    unsigned pieces = (unsigned)bb_ceil_div(length, most), first = 0;
    for (unsigned i = 0; i < pieces; i++)
        if (atomic_load_explicit(&sink->in_flight[(sink->next_chunk + i) % BB_XDP_SEND_CHUNKS], memory_order_acquire))
            return false;
    if (!xsk_ring_prod__reserve(&sink->ring, pieces, &first))
        return false;
    for (int at = 0; at < length; at += most) {
        unsigned chunk = sink->next_chunk++ % BB_XDP_SEND_CHUNKS;
        struct xdp_desc *piece = xsk_ring_prod__tx_desc(&sink->ring, first++);
        *piece = (struct xdp_desc){sink->first_address + (uint64_t)chunk * binding->chunk_bytes,
                                   (uint32_t)bb_min(length - at, most), at + most < length ? BB_XDP_PKT_CONTD : 0};
        atomic_store_explicit(&sink->in_flight[chunk], true, memory_order_relaxed);
        gather(sink->queue->area + piece->addr, parts, (size_t)at, piece->len);
    }
    xsk_ring_prod__submit(&sink->ring, pieces);
    return true;
}

/* A card that reads the ring itself need only be woken. Otherwise each call sends a few frames. */
static bool kick(struct bb_xdp_binding *binding, struct bb_xdp_sink *sink, int64_t until_ns)
{
    for (unsigned room = 0, before;;) {
        if (sendto(xsk_socket__fd(sink->socket), NULL, 0, MSG_DONTWAIT, NULL, 0) < 0 && errno != EAGAIN &&
            errno != EBUSY && errno != EINTR)
            return false;
        do_chore(&sink->queue->reaping, reap, binding, sink->queue);
        before = room;
        room = xsk_prod_nb_free(&sink->ring, BB_XDP_SEND_CHUNKS);
        if (binding->zero_copy || room == BB_XDP_SEND_CHUNKS || (room == before && bb_now_ns() > until_ns))
            return true;
    }
}

static bool fits(const struct bb_xdp_binding *binding, const struct iovec parts[2])
{
    return parts[0].iov_len + parts[1].iov_len <= (size_t)binding->mtu + BB_ETHERNET_MAX_HEADER;
}

static int write_frames(struct bb_xdp_binding *binding, struct bb_xdp_sink *sink, const struct iovec *parts, int count)
{
    int64_t until_ns = bb_now_ns() + (sink->is_stuck ? 0 : PATIENCE_NS);
    int done = 0, cause = fits(binding, parts) ? 0 : EMSGSIZE;
    for (bool expired = false; !done && !cause; expired = bb_now_ns() > until_ns) {
        for (; done < count && fits(binding, parts) && queue_frame(binding, sink, parts); parts += 2)
            done++;
        if (!kick(binding, sink, until_ns))
            return -1;
        cause = expired ? ENETDOWN : 0;
    }
    sink->is_stuck = !done && cause == ENETDOWN;
    errno = cause;
    return done ? done : -1;
}

int bb_xdp_write(struct bb_xdp *xdp, int writer, const struct iovec *parts, int count)
{
    struct bb_xdp_binding *binding = enter(xdp, &xdp->writing[writer]);
    errno = ENODEV;
    int done = binding ? write_frames(binding, &binding->sinks[writer], parts, count) : -1;
    leave(&xdp->writing[writer]);
    return done;
}
