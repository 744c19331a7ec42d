/* The weights that go to the radio. `rzf_weights` packs them, so a device keeps them as they travel. */
#include "phy/beams/beams.h"

#include "slot/streams.h"

static size_t bundles_bytes(const struct bb_cell *cell)
{
    return cell->array && bb_cell_makes_weights(cell) ? bb_bundle_offset(cell, cell->antennas, 0) : 0;
}

/* Streams are given out from the lowest. */
static bool visit_bundles(struct bb_visit *visit)
{
    const struct bb_plan *plan = visit->plan;
    int first = 0, end = plan->region_count;
    while (first < end && plan->regions[first].prb_start < visit->tiles.prbs.first)
        first++;
    while (first < end && plan->regions[end - 1].prb_start >= visit->tiles.prbs.end)
        end--;
    return first == end || !bundles_bytes(visit->cell) ||
           bb_offer(visit, (struct bb_strided){.rows = plan->most_layers,
                                               .planes = 1,
                                               .offset = bb_bundle_offset(visit->cell, 0, first),
                                               .row_bytes = bb_bundle_offset(visit->cell, 0, end - first),
                                               .row_stride = bb_bundle_offset(visit->cell, 1, 0)});
}

static const struct bb_buffer_type buffers[] = {
    {BB_BUFFER_BUNDLES, BB_BY_PRB, BB_HOST_ALWAYS, .bytes = bundles_bytes, .visit = visit_bundles},
    {0},
};

const struct bb_descriptors bb_beams_descriptors = {.buffers = buffers};

bool bb_plan_has_bundles(const struct bb_cell *cell, const struct bb_plan *plan)
{
    for (const struct bb_user *user = plan->users; bundles_bytes(cell) && user < plan->users + plan->grant_count;
         user++)
        if (bb_user_has_weights(user))
            return true;
    return false;
}

void bb_beams_add_work(struct bb_channel_work *work, const struct bb_cell *cell, const struct bb_plan *plan)
{
    if (plan ? !bb_plan_has_bundles(cell, plan) || plan->reuses_bundles : !bundles_bytes(cell))
        return;
    work->stages |= BB_RUNS(RZF_WEIGHTS);
    work->fused_stages |= work->fused_stages ? BB_RUNS(RZF_WEIGHTS) : 0;
    work->copies |= BB_ON(SRS_CHANNEL);
    work->stores |= BB_ON(BUNDLES);
    work->tiles = plan ? bb_tiles_of_grants(cell, plan) : work->tiles;
}

void bb_beams_chain(struct bb_builder *builder)
{
    bb_build_cached(builder);
    bb_ledger_move(builder->ledger, BB_STAGE_STORE, (struct bb_piece){BB_ON(BUNDLES), builder->job->granted},
                   bb_device_of(builder, builder->leader), BB_HOST);
}
