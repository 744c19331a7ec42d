/* Paces a cell whose radio is simulated. Its time is the count of its samples, and goes on only when the UEs, the MAC
 * and the pool have each done their part of a slot, so nothing is ever late. The engine's thread. */
#ifndef BB_LIVE_LOCKSTEP_H
#define BB_LIVE_LOCKSTEP_H

#include "live/live.h"

/* Polls the cell's port, and takes all the steps that wait for nobody. Call it after each step of the engine too.
 * Returns when to call it again at the latest. */
int64_t bb_lockstep_pace(struct bb_live *live, struct bb_live_cell *cell, int64_t now_ns);

#endif
