/* The thread that sends for all cells, each at the pace of the air: the downlink's slots, and O-RAN's C-plane.
 * The engine's thread gives it slots; transmit queues are made and freed by the thread that makes changes. */
#ifndef BB_FRONTHAUL_TRANSMITTER_H
#define BB_FRONTHAUL_TRANSMITTER_H

#include <pthread.h>

#include "fronthaul/port.h"
#include "fronthaul/recorder.h"

struct bb_transmitter;

/* The socket to its radio of one direction of a cell. */
struct bb_tx_queue;

/* It writes to the eventfd `wake_fd` after clearing a `lent`. NULL on error. */
struct bb_transmitter *bb_transmitter_create(int wake_fd, struct bb_recorder *recorder, struct bb_error *error);

/* Slots that wait are dropped. Accepts NULL. */
void bb_transmitter_destroy(struct bb_transmitter *transmitter);

/* From now on slots go out at once. */
void bb_transmitter_hurry(struct bb_transmitter *transmitter);

pthread_t bb_transmitter_thread(const struct bb_transmitter *transmitter);

/* NULL on error. */
struct bb_tx_queue *bb_tx_queue_create(struct bb_transmitter *transmitter, const struct bb_cell_config *config,
                                       enum bb_direction direction, struct bb_tx_stats *stats, struct bb_fence *fence,
                                       struct bb_error *error);

/* Whether it has no slot left. Accepts NULL. */
bool bb_tx_queue_is_idle(const struct bb_tx_queue *tx_queue);

/* It is idle, or its transmitter has been destroyed. Accepts NULL. */
void bb_tx_queue_destroy(struct bb_tx_queue *tx_queue);

/* Never waits. If it holds BB_MAX_LIVE_DEPTH slots already, the slot counts as unsent. */
void bb_tx_queue_send(struct bb_tx_queue *tx_queue, const struct bb_radio_slot *slot);

#endif
