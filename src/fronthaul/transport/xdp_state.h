/* What the parts of AF_XDP share. Private to them. */
#ifndef BB_FRONTHAUL_TRANSPORT_XDP_STATE_H
#define BB_FRONTHAUL_TRANSPORT_XDP_STATE_H

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <xdp/xsk.h>

#include "fronthaul/transport/xdp.h"

/* Of Linux 6.6, which the headers here may be older than. */
enum { BB_XDP_USE_SG = 1 << 4, BB_XDP_PKT_CONTD = 1 };

enum {
    BB_XDP_HEADROOM = 256,     /* that the kernel leaves before what it receives into a chunk */
    BB_XDP_SEND_CHUNKS = 1024, /* of a writer */
    BB_XDP_LONGEST_FRAME = 16 << 10,
    BB_XDP_STAMP_BITS = 48,
};

/* A job that any thread may want done and one at a time does, so that none waits for another. */
struct bb_xdp_chore {
    alignas(BB_CACHE_LINE) _Atomic unsigned requests;
};

/* One of the card's queues, with its memory: the chunks to receive into, and then each of its writers'. */
struct bb_xdp_queue {
    uint8_t *area;
    struct xsk_umem *umem;
    size_t stride; /* between the chunks that are received into */

    /* Chunks go back to the kernel in the order of their addresses, so that a long frame's stay neighbours. */
    _Atomic uint8_t *is_read;
    struct bb_xdp_chore refilling;
    struct xsk_ring_prod fill;
    unsigned next_to_fill;

    struct bb_xdp_chore reaping;
    struct xsk_ring_cons completions;

    struct bb_xdp_source {
        alignas(BB_CACHE_LINE) struct xsk_socket *socket;
        struct xsk_ring_cons ring;
    } sources[BB_XDP_MAX_THREADS]; /* by reader */
};

struct bb_xdp_sink {
    alignas(BB_CACHE_LINE) struct xsk_socket *socket;
    struct xsk_ring_prod ring;
    struct bb_xdp_queue *queue;
    uint64_t first_address;
    unsigned next_chunk;
    bool is_stuck; /* the card took nothing the last time, so it is not waited for */
    _Atomic bool in_flight[BB_XDP_SEND_CHUNKS];
};

/* The program that takes the frames, with its maps and its link to the interface: descriptors, or -1. */
struct bb_xdp_program {
    int sockets, rules, program, link;
};

/* All that belongs to one incarnation of the interface. */
struct bb_xdp_binding {
    int ifindex, mtu;
    uint8_t address[BB_MAC_BYTES];
    bool zero_copy, generic;
    unsigned chunks, chunk_bytes; /* of a queue, to receive into; a power of two each */
    struct bb_xdp_program program;
    int queue_count;
    struct bb_xdp_queue queues[BB_XDP_MAX_CARD_QUEUES];
    struct bb_xdp_sink sinks[BB_XDP_MAX_THREADS]; /* by writer */
};

struct bb_xdp {
    char interface[BB_INTERFACE_SIZE];
    int readers, writers, references;
    int ready_fds[BB_XDP_MAX_THREADS]; /* an epoll of each reader's sockets */
    pthread_mutex_t lock;              /* between a change of the binding and bb_xdp_status */
    uint64_t earlier_drops;
    _Atomic(struct bb_xdp_binding *) binding; /* or NULL */

    /* A binding is freed only once no thread that may have seen it is busy. */
    struct bb_xdp_thread {
        alignas(BB_CACHE_LINE) _Atomic bool busy;
    } reading[BB_XDP_MAX_THREADS], writing[BB_XDP_MAX_THREADS];
};

/* xdp_program.c. A frame of card queue q for reader r goes to the socket at q * readers + r. In place of its
 * destination address it then has the low BB_XDP_STAMP_BITS of the monotonic time of its arrival, little-endian. */
bool bb_xdp_program_load(struct bb_xdp_program *program, int readers, bool pieces, struct bb_error *error);
void bb_xdp_program_steer(const struct bb_xdp_program *program, const struct bb_queue_rules *rules);
void bb_xdp_program_close(struct bb_xdp_program *program);

/* What to do about an errno of AF_XDP or BPF, beginning with "; ", or "". */
const char *bb_xdp_advice(int cause);

#endif
