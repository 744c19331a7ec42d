/* The weights of a category B uplink: the engine makes them before the slot is on the air, and the C-plane takes them
 * to the radio. For the engine's thread. */
#ifndef BB_LIVE_WEIGHTS_H
#define BB_LIVE_WEIGHTS_H

#include "live/live.h"

void bb_live_begin_weights(struct bb_live_cell *cell, const struct bb_slot_request *request, int64_t start_ns,
                           int64_t now_ns);

/* Takes the result. Static beams stand in for weights that were given up, and a slot whose C-plane has missed its
 * window is not asked for. */
void bb_live_send_weights(struct bb_live *live, const struct bb_slot_result *result);

#endif
