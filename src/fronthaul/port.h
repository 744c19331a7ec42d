/* A radio port: all that a live cell knows of its radio. It hides what is behind it, be that sockets, queues, several
 * radios or a simulator. packet_port.c is the port for eCPRI and O-RAN, and rfsim_port.c that for simulated UEs;
 * tests/live/memory_port_test.c has a small one.
 *
 * A port never calls the engine. It borrows buffers from its cell's bb_slot_sink, and hands them back there, but only
 * on the engine's thread: in `poll`, `start` and `flush`, or during bb_fronthaul_wait. A port with threads of its own
 * borrows ahead by its clock, lets them fill the buffers, and has them write to `wake_fd` when there is news.
 *
 * A port serves one configuration of its cell. A reload that changes the cell opens a new port, which takes over. */
#ifndef BB_FRONTHAUL_PORT_H
#define BB_FRONTHAUL_PORT_H

#include "base/clock.h"
#include "base/fence.h"
#include "config/config.h"
#include "fronthaul/assembly/air_clock.h"
#include "fronthaul/assembly/counters.h"
#include "fronthaul/assembly/slot_sink.h"
#include "fronthaul/sections/beam_store.h"

/* Why a downlink slot that was not given up did not go out, or an uplink slot was not asked for. */
enum bb_unsent {
    BB_UNSENT_LATE, /* its samples or weights were not ready in time */
    BB_UNSENT_NO_BUFFER,
    BB_UNSENT_UNSOUNDED, /* none of its users had a fresh sounding */
    BB_UNSENT_HELD_UP,   /* the sending thread got to it only after its window */
    BB_UNSENT_NETWORK,
    BB_UNSENT_NO_LOCK, /* the daemon did not hold the cell's lock */
    BB_UNSENT_REASONS,
};

/* Of one direction. The engine's thread counts the first three reasons, and the thread that sends all the rest. */
struct bb_tx_stats {
    struct bb_counter sent, unsent[BB_UNSENT_REASONS];
    struct bb_counter late_bursts;     /* that left after their window, in slots that had begun within it */
    struct bb_counter without_weights; /* by the engine's thread: slots that were submitted with `lacks_weights` */
    _Atomic int network_error;         /* the last errno */
};

/* A downlink slot to send, or an uplink slot to ask the radio for. */
struct bb_radio_slot {
    enum bb_direction direction;
    int64_t number;
    int64_t start_ns; /* on the air */
    /* Of the downlink: the samples, laid out as in nr/cell.h. A port that keeps them beyond `submit` sets `*lent`, and
     * later clears it and writes to `wake_fd`. */
    const char *samples;
    _Atomic bool *lent;
    /* Of the uplink: if set, only these PRACH occasions are asked for. Valid during `submit`. */
    const struct bb_prach_list *prach;
    /* Or else only these PRBs, which may be none; likewise. */
    const struct bb_prb_set *prbs;
    /* With category B, the buffers of the downlink's slot or of the uplink's weights, which are lent like samples. They
     * then say what is sent or asked for. */
    void *const *host;
    bool lacks_weights;          /* static beams stand in for them */
    struct bb_beam_store *table; /* a MAC's static beams, or NULL. A port that keeps it beyond `submit` holds it */
};

/* How the way to the radio is doing. */
struct bb_link_status {
    const char *fault; /* such as "is down", or NULL */
    uint64_t kernel_drops, truncated;
    int buffer_bytes, wanted_buffer_bytes; /* for receiving */
    const char *interface;                 /* that has the fault */
    const char *xdp_mode;                  /* as in transport/xdp.h, or NULL */
};

/* Who holds up the time of a simulated radio. */
enum bb_party { BB_PARTY_CLOCK, BB_PARTY_UE, BB_PARTY_MAC, BB_PARTY_POOL, BB_PARTIES };

/* Why it has lost a UE, or turned one away. */
enum bb_ue_end { BB_UE_LEFT, BB_UE_STALLED, BB_UE_MALFORMED, BB_UE_NO_ROOM, BB_UE_RELOAD, BB_UE_ENDS };

/* Of a port whose samples set the time. It takes each direction's slots in order and leaves none out, as far as its
 * cell lets it, and the downlink first. A downlink slot that has not been submitted by then is silent. The engine's
 * thread writes all this. */
struct bb_lockstep {
    int64_t next[BB_DIRECTIONS]; /* by the port: the first slot that it has not offered to the sink, or not sent */
    int64_t end[BB_DIRECTIONS];  /* by the cell: the first slot that it may not */
    bool hurries;                /* by the cell: these slots need not last their real time */
    enum bb_party awaited;       /* by the port: the clock or a UE, or else the pool */

    /* For any thread to read. */
    struct bb_counter ues, connections, ends[BB_UE_ENDS];
    struct bb_counter air_ns, waited_ns[BB_PARTIES];
    _Atomic enum bb_party waits_for;
};

struct bb_radio_port {
    const struct bb_radio_port_ops *ops;
    const struct bb_rx_stats *rx; /* set by the time that `start` returns */
    int64_t uplink_notice_ns;     /* how long before its start an uplink slot is to be submitted; 0 for never */
    int64_t n_ta_offset_ns;       /* how much later than by its `clock` the downlink's slots begin */
    int64_t prach_notice_ns;      /* the same for its PRACH occasions, which a MAC has had longer to name */
    struct bb_lockstep *lockstep; /* NULL unless its samples set the time. It then has no `clock` */
};

struct bb_radio_port_ops {
    /* These five are for the engine's thread. The port takes over from the one that it replaces, if there is one. */
    void (*start)(struct bb_radio_port *port, struct bb_radio_port *predecessor);

    /* Hands the sink the symbols that have come or are overdue. Returns when to call it again at the latest: 0 if more
     * is waiting, and BB_NEVER only if it holds no buffer. */
    int64_t (*poll)(struct bb_radio_port *port);

    /* When the uplink's slots are on the air. It may be set anew in every `poll`. */
    const struct bb_air_clock *(*clock)(const struct bb_radio_port *port);

    /* Never waits. Downlink slots that were begun before the port was replaced are still submitted to it. */
    void (*submit)(struct bb_radio_port *port, const struct bb_radio_slot *slot);

    /* Hands every buffer back with what it holds. The port is not polled again. */
    void (*flush)(struct bb_radio_port *port);

    /* For the thread that makes changes: whether all that was submitted has gone out, and freeing it. */
    bool (*is_idle)(const struct bb_radio_port *port);
    void (*destroy)(struct bb_radio_port *port);

    /* For the daemon's reports, from any thread, of the port in use. `explain` tells how the last packet that was
     * refused for a reason differed from what is configured, or leaves `text` empty. */
    struct bb_link_status (*link)(const struct bb_radio_port *port);
    void (*explain)(const struct bb_radio_port *port, enum bb_rx_counter refusal, char *text, size_t size);
};

/* What a port is opened with. */
struct bb_port_setup {
    const struct bb_cell_config *config; /* valid during the call */
    int depth;                           /* the most buffers that the sink can lend at once */
    struct bb_slot_sink sink;
    struct bb_tx_stats *tx;                  /* one for each direction; they outlive the port */
    int wake_fd;                             /* an eventfd that has the engine's thread poll */
    const struct bb_radio_port *predecessor; /* that it is to replace, or NULL */
    struct bb_fence *fence;                  /* that every send must pass, or NULL; it outlives the port */
    /* Of a port for SRS: the clock of the cell's own port, by whose numbers it goes. It is given the sink's context. */
    const struct bb_air_clock *(*leader)(void *context);
};

/* A configured time, in slow motion if the cell runs so. */
static inline int64_t bb_scaled_ns(const struct bb_cell_config *config, int us)
{
    return (int64_t)(us * config->fronthaul.time_scale * BB_US);
}

#endif
