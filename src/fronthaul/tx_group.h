/* One direction of what a cell sends, shared out by antenna over its radios and its send threads. The engine's thread
 * gives it slots; it is made and freed by the thread that makes changes. */
#ifndef BB_FRONTHAUL_TX_GROUP_H
#define BB_FRONTHAUL_TX_GROUP_H

#include "fronthaul/transmitter.h"

struct bb_tx_group;

struct bb_tx_group_setup {
    const struct bb_port_setup *port;
    enum bb_direction direction;
    struct bb_transmitter *const *transmitters;
    uint32_t threads;                   /* those of them to use, a bit each */
    struct bb_xdp *xdps[BB_MAX_RADIOS]; /* by radio; NULL for a socket */
};

/* NULL on error. */
struct bb_tx_group *bb_tx_group_create(const struct bb_tx_group_setup *setup, struct bb_error *error);

/* It is idle, or its transmitters have been destroyed. Accepts NULL. */
void bb_tx_group_destroy(struct bb_tx_group *group);

/* Whether it has no slot left. Accepts NULL. */
bool bb_tx_group_is_idle(const struct bb_tx_group *group);

/* Never waits. If it holds BB_MAX_LIVE_DEPTH slots already, the slot counts as unsent. */
void bb_tx_group_send(struct bb_tx_group *group, const struct bb_radio_slot *slot);

#endif
