/* PRACH's descriptor, and what its files share. docs/prach.md has the detector. Pure functions. */
#ifndef BB_PHY_PRACH_PRACH_H
#define BB_PHY_PRACH_PRACH_H

#include "kernels/prach/buffers.h"
#include "nr/prach_section.h"
#include "phy/channel.h"

extern const struct bb_channel bb_prach;

/* planning.c */

/* The chance of a false preamble in an occasion, which the threshold is made for. TS 38.104 8.4.1 allows 1e-3. */
#define BB_PRACH_FALSE_ALARMS 2.5e-4

/* The share that noise in so many beams passes with that chance, somewhere in so many chips of delay. */
float bb_prach_threshold(int length, int beams, float chips);

/* Of BB_BUFFER_PRACH_BINS: the floats that an occasion takes in its last slot, and those that a slot has. */
int bb_prach_values(const struct bb_cell *cell, enum bb_prach_format format);
int bb_prach_most_values(const struct bb_cell *cell);

void bb_prach_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                   const struct bb_pdu *pdu);

/* stages.c */

extern const struct bb_descriptors bb_prach_descriptors;

struct bb_channel_work bb_prach_work(const struct bb_cell *cell, const struct bb_plan *plan);
void bb_prach_chain(struct bb_builder *builder);

/* rows.c, for split 7.2 */

/* Whether the radio's sections tell the occasion from the request's others, and its rows have room. */
bool bb_prach_rows_check(const struct bb_slot_request *request, const struct bb_cell *cell,
                         const struct bb_prach *prach, struct bb_grant_fault *fault);

/* The tile of each antenna that its rows count as part of. It is in the last symbol, which waits for them. */
struct bb_tiles bb_prach_rows_tiles(const struct bb_cell *cell, const struct bb_plan *plan);

/* For BB_BUFFER_SAMPLES: offers the rows that belong to a visit's tiles. */
bool bb_prach_visit_rows(struct bb_visit *visit);

/* result.c */

void bb_prach_report(struct bb_results *results);

#endif
