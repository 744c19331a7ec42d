/* A live cell's downlink slots: into the engine, and out to the radio port. The engine's thread. */
#ifndef BB_LIVE_DOWNLINK_H
#define BB_LIVE_DOWNLINK_H

#include "live/live.h"

/* Takes a downlink slot from the engine, and submits it if it is ready in time. */
void bb_live_send(struct bb_live *live, const struct bb_slot_result *result);

/* Begins a downlink slot with what the MAC or the configuration asks of it, if anything. `config` is the downlink's. */
void bb_live_begin_downlink(struct bb_live *live, struct bb_live_cell *cell, const struct bb_cell_config *config,
                            int64_t number, int64_t release_ns, int64_t now_ns);

#endif
