/* A thread that sends for many cells, each at the pace of the air: the downlink's slots, and O-RAN's C-plane.
 * The engine's thread gives it slots; transmit queues are made and freed by the thread that makes changes. */
#ifndef BB_FRONTHAUL_TRANSMITTER_H
#define BB_FRONTHAUL_TRANSMITTER_H

#include <pthread.h>

#include "fronthaul/port.h"
#include "fronthaul/recorder.h"
#include "fronthaul/transport/xdp.h"

struct bb_transmitter;

/* The socket to a radio of one direction of a cell, for some of its antennas. */
struct bb_tx_queue;

struct bb_tx_part {
    enum bb_direction direction;
    int radio, first_antenna, antennas;
    struct bb_xdp *xdp; /* or NULL */
    int thread;         /* which of its writers */
};

/* What the queues that share a slot have in common. The last to finish counts the slot, and gives its samples back. */
struct bb_tx_join {
    _Atomic int left;
    _Atomic unsigned outcomes; /* a bit for each enum bb_unsent, and BB_UNSENT_REASONS for a part that was sent */
    _Atomic bool in_use;
};

/* As many as a queue can hold. */
enum { BB_TX_PRACH_JOBS = 16, BB_TX_JOBS = BB_MAX_LIVE_DEPTH + BB_TX_PRACH_JOBS };

/* It writes to the eventfd `wake_fd` after clearing a `lent`. NULL on error. */
struct bb_transmitter *bb_transmitter_create(int wake_fd, struct bb_recorder *recorder, struct bb_error *error);

/* Slots that wait are dropped. Accepts NULL. */
void bb_transmitter_destroy(struct bb_transmitter *transmitter);

/* From now on slots go out at once. */
void bb_transmitter_hurry(struct bb_transmitter *transmitter);

pthread_t bb_transmitter_thread(const struct bb_transmitter *transmitter);

/* NULL on error. */
struct bb_tx_queue *bb_tx_queue_create(struct bb_transmitter *transmitter, const struct bb_port_setup *setup,
                                       const struct bb_tx_part *part, struct bb_error *error);

/* It is idle, or its transmitter has been destroyed. Accepts NULL. */
void bb_tx_queue_destroy(struct bb_tx_queue *tx_queue);

/* Never waits. `place` is below BB_MAX_LIVE_DEPTH, or for PRACH occasions from there up to BB_TX_JOBS. It is free, as
 * is the queue, once the join of its last slot is no longer in use. */
void bb_tx_queue_send(struct bb_tx_queue *tx_queue, const struct bb_radio_slot *slot, int place,
                      struct bb_tx_join *join);

#endif
