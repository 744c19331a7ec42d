/* What a radio with split 7.2 is asked for of the uplink: the PRBs that have been granted, and the PRACH occasions. For
 * the engine's thread. */
#ifndef BB_LIVE_GRANTS_H
#define BB_LIVE_GRANTS_H

#include "live/live.h"

/* Whether the cell's C-plane names only what is needed. */
bool bb_live_asks_by_grants(const struct bb_live_cell *cell);

/* The PRBs of a slot that is run for this request. A PRACH has rows of its own. */
struct bb_prb_set bb_live_needs(const struct bb_live_cell *cell, const struct bb_slot_request *request);

/* With category B, those of its SRS, which are not among them. */
struct bb_prb_set bb_live_srs_needs(const struct bb_slot_request *request);

/* Has the radio asked for a slot that begins at `start_ns`, and returns 0. If its MAC has yet to speak and there is
 * time, it only returns when to call again at the latest. */
int64_t bb_live_ask(struct bb_live_cell *cell, int64_t number, int64_t start_ns, int64_t now_ns);

void bb_live_ask_for_prach(struct bb_live_cell *cell, int64_t number, int64_t start_ns);

#endif
