/* The PUCCH as a channel: pucch.c has its PDUs, stages.c its work, and result.c its results. */
#ifndef BB_PHY_PUCCH_PUCCH_H
#define BB_PHY_PUCCH_PUCCH_H

#include "phy/channel.h"

extern const struct bb_channel bb_pucch;
extern const struct bb_descriptors bb_pucch_descriptors;

struct bb_planned_pucch;

/* Sets the sums of a plan's entry. `before` is the one before it, or zeros. */
void bb_pucch_add_work(struct bb_planned_pucch *planned, const struct bb_planned_pucch *before,
                       const struct bb_cell *cell, struct bb_extent extent);

struct bb_channel_work bb_pucch_work(const struct bb_cell *cell, const struct bb_plan *plan);
void bb_pucch_chain(struct bb_builder *builder);
void bb_pucch_report(struct bb_results *results);

#endif
