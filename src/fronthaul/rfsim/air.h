/* The air between a cell's antennas and its simulated UEs: their channels, the sum of their uplinks, and the noise. A
 * UE is known by its place in fronthaul.rfsim.ues. Timestamps count samples from the start of the downlink's slot 0.
 * Allocation-free after creation. One thread. */
#ifndef BB_FRONTHAUL_RFSIM_AIR_H
#define BB_FRONTHAUL_RFSIM_AIR_H

#include "fronthaul/rfsim/outflow.h"
#include "propagation/multipath.h"

struct bb_rfsim_air;

/* NULL on error. */
struct bb_rfsim_air *bb_rfsim_air_create(const struct bb_cell_config *config, struct bb_error *error);

/* Accepts NULL. */
void bb_rfsim_air_destroy(struct bb_rfsim_air *air);

/* When a slot of the downlink begins. */
int64_t bb_rfsim_timestamp(const struct bb_cell *cell, int64_t number);

/* How much more of a UE's samples an uplink slot needs than its own. */
struct bb_multipath_reach bb_rfsim_air_reach(const struct bb_rfsim_air *air, int place);

/* Writes an uplink slot's symbols as in nr/cell.h, from the samples at its start of the UEs in `places`. */
void bb_rfsim_air_receive(struct bb_rfsim_air *air, int64_t number, unsigned places,
                          const struct bb_sample_rows ues[BB_MAX_RFSIM_UES], char *rows);

/* The antennas send the next downlink slot to the UEs in `places`. `rows` is as in nr/cell.h, or NULL for silence, and
 * lasts for as long as the blocks are used. */
void bb_rfsim_air_transmit(struct bb_rfsim_air *air, int64_t number, unsigned places, const char *rows);

/* What a UE hears of that slot. It lasts until the next call. */
void bb_rfsim_air_hear(struct bb_rfsim_air *air, int place, struct bb_rfsim_block *block);

/* The one sample of silence that sets a UE's clock, before it hears the slot `number`. */
void bb_rfsim_air_greet(const struct bb_rfsim_air *air, int place, int64_t number, struct bb_rfsim_block *block);

#endif
