/* The thread that sends the downlink slots of all cells, each at the pace of the air. The engine's thread gives it
 * slots; outlets are made and freed by the thread that makes changes. */
#ifndef BB_ENGINE_TRANSMITTER_H
#define BB_ENGINE_TRANSMITTER_H

#include <pthread.h>

#include "config/config.h"
#include "engine/stats.h"

struct bb_transmitter;

/* One cell's socket to its radio. */
struct bb_outlet;

struct bb_outgoing {
    int64_t number;
    const char *samples;
    int64_t first_ns, last_ns; /* between which its first packet may leave */
    struct bb_cell_stats *stats;
    _Atomic bool *lent; /* is cleared once none of this is needed any more */
};

/* It writes to the eventfd `wake_fd` after clearing a `lent`. NULL on error. */
struct bb_transmitter *bb_transmitter_create(int wake_fd, struct bb_error *error);

/* Slots that wait are dropped. Accepts NULL. */
void bb_transmitter_destroy(struct bb_transmitter *transmitter);

/* From now on slots go out at once. */
void bb_transmitter_hurry(struct bb_transmitter *transmitter);

pthread_t bb_transmitter_thread(const struct bb_transmitter *transmitter);

/* For a downlink's configuration. NULL on error. */
struct bb_outlet *bb_outlet_create(struct bb_transmitter *transmitter, const struct bb_cell_config *config,
                                   struct bb_error *error);

/* It has no slot left, or its transmitter has been destroyed. Accepts NULL. */
void bb_outlet_destroy(struct bb_outlet *outlet);

/* Never waits. An outlet holds up to BB_MAX_LIVE_DEPTH slots. */
void bb_outlet_send(struct bb_outlet *outlet, const struct bb_outgoing *slot);

#endif
