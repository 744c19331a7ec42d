/* Cuts a cell's samples into messages and sends them over UDP or Ethernet, with seeded loss, duplicates and
 * reordering if asked. One thread calls it; any thread may read the counts. */
#ifndef BB_FRONTHAUL_TRANSPORT_SENDER_H
#define BB_FRONTHAUL_TRANSPORT_SENDER_H

#include <sys/socket.h>

#include "base/error.h"
#include "fronthaul/transport/send_ring.h"
#include "fronthaul/transport/xdp.h"
#include "nr/prach_section.h"
#include "nr/wire.h"

enum { BB_SENDER_MIN_MTU = 576, BB_SENDER_DEFAULT_MTU = 1500, BB_SENDER_MAX_MTU = 9000 };

/* Gets a packet as an Ethernet frame in two parts, whatever the transport. */
typedef void bb_sender_tap(void *context, const uint8_t *head, size_t head_length, const uint8_t *rest,
                           size_t rest_length);

struct bb_sender_options {
    /* Over UDP. */
    const struct sockaddr *to;
    socklen_t to_length;
    const struct sockaddr *from;
    socklen_t from_length; /* 0 leaves the source to the system */
    int mtu;               /* any IP and UDP headers included; 0 for the wire's or the default */
    uint16_t stream;       /* should differ from that of the radio's last run */
    double loss;           /* probabilities, for each packet */
    double duplicate;
    double reorder; /* the packet is held back while a few others pass */
    uint64_t seed;
    bool await_route;           /* with no route to `to` yet, sending fails until there is one, and creating does not */
    struct bb_send_ring *ring;  /* of the thread that sends, or NULL */
    const struct bb_wire *wire; /* is copied; it may be NULL with split 8 */
    bool from_radio;            /* which way its frames go */

    /* Of the wire's radios. It passes over the other ones' antennas, unless it is `tap_only`. */
    int radio;
    int first_antenna, antennas; /* if there are any, it passes over all but these too */
    struct bb_xdp *xdp;          /* to send through, in place of a packet socket; it is retained */
    int xdp_writer;

    bb_sender_tap *tap; /* or NULL */
    void *tap_context;
    bool tap_only; /* there is no socket, and the MTU is that of Ethernet */
};

struct bb_sender_counts {
    uint64_t sent;    /* packets that the kernel took, duplicates included */
    uint64_t dropped; /* on purpose */
    uint64_t refused; /* times the network reported that nobody listens, or had no room */
};

struct bb_sender;

/* NULL on error. The cell, whose samples must be BB_SAMPLES_CI16, is copied. */
struct bb_sender *bb_sender_create(const struct bb_cell *cell, const struct bb_sender_options *options,
                                   struct bb_error *error);

/* Accepts NULL. */
void bb_sender_destroy(struct bb_sender *sender);

/* Sends one symbol of `antenna_count` antennas. `rows` points at the row of `first_antenna` in that symbol, and the
 * others follow as in a slot: for a whole slot's buffer, add bb_cell_row_offset(cell, symbol,
 * first_antenna). The more antennas in a call, the fewer system calls. `rows` is free again on return. */
bool bb_sender_send(struct bb_sender *sender, int64_t number, int symbol, int first_antenna, int antenna_count,
                    const void *rows, struct bb_error *error);

/* With split 7.2: sends each antenna's C-plane message for the slot's symbols of the cell's direction. */
bool bb_sender_send_control(struct bb_sender *sender, int64_t number, struct bb_error *error);

/* For a cell that takes PRACH with split 7.2: sends each antenna's C-plane message for an occasion. */
bool bb_sender_ask_prach(struct bb_sender *sender, const struct bb_prach_section *section, struct bb_error *error);

/* For messages that the caller writes, of up to bb_sender_most_bytes. Each is for the radio that has an
 * antenna, and must stay as it is until the next push, which sends all that is queued. */
bool bb_sender_queue(struct bb_sender *sender, int antenna, const uint8_t *message, size_t bytes,
                     struct bb_error *error);
bool bb_sender_push(struct bb_sender *sender, struct bb_error *error);
int bb_sender_most_bytes(const struct bb_sender *sender);

enum { BB_SENDER_BURST_BYTES = 64 << 10 };

/* A symbol's antennas should go out so many at a time, spread over its time, so as not to flood the other end. */
static inline int bb_sender_burst(const struct bb_cell *cell)
{
    return bb_max(BB_SENDER_BURST_BYTES / (int)bb_cell_row_offset(cell, 0, 1), 1);
}

/* Sends the packets that are held back. Call it before a pause. */
bool bb_sender_flush(struct bb_sender *sender, struct bb_error *error);

/* Whether the network has reported, since the last send, that nobody listens. It is not counted. On loopback the report
 * is there as soon as the send returns. */
bool bb_sender_take_refusal(struct bb_sender *sender);

/* For a fence to guard. */
int bb_sender_socket(const struct bb_sender *sender);

/* The errno of the last send that failed. */
int bb_sender_cause(const struct bb_sender *sender);

struct bb_sender_counts bb_sender_counts(const struct bb_sender *sender);

#endif
