/* The test MAC's decisions for a slot, as FAPI requests. One thread. */
#ifndef BB_EMULATOR_MAC_MESSAGES_H
#define BB_EMULATOR_MAC_MESSAGES_H

#include "emulator/mac_scheduler.h"

/* Writes the scheduler's request for the daemon, and its copy for the radio unless `air` is NULL. */
void bb_mac_put_requests(struct bb_mac_scheduler *scheduler, const struct bb_cell *cell, struct bb_codec *out,
                         struct bb_codec *air);

/* Tells the radio which users are attached. */
void bb_mac_put_states(const struct bb_mac_users *users, struct bb_codec *air);

#endif
