/* Successive interference cancellation (SIC): further passes of the PUSCH receiver over a slot in which code blocks
 * have failed. passes.c decides what a pass does and takes its results, and stages.c has its stages, buffers and chain.
 * The kernels are in kernels/sic. One thread. */
#ifndef BB_PHY_SIC_SIC_H
#define BB_PHY_SIC_SIC_H

#include "kernels/sic/sic.h"
#include "phy/channel.h"

extern const struct bb_descriptors bb_sic_descriptors;

/* The kernels that a pass of the cell can need, besides those of the first. */
bb_stage_set bb_sic_kernels(const struct bb_cell *cell);

/* The pipeline's `extend`. */
void bb_sic_chain(struct bb_builder *builder);

/* Gives a job's plan its next pass, by how its code blocks stand. False if none is worth making. `host` has the slot's
 * results; without them, every grant is taken to have nearly passed. */
bool bb_sic_plan(struct bb_job *job, struct bb_plan *plan, const struct bb_code_block_status *statuses,
                 void *const *host);

/* After a pass: adds the code blocks that it has gained to the host's results. */
void bb_sic_merge(void *const *host);

/* Whether any pass has been planned for one of the plan's grants. */
static inline bool bb_sic_has_tried(const struct bb_plan *plan, int grant)
{
    return plan->sic.count && bb_sic_of(plan)->users[grant].is_tried;
}

#endif
