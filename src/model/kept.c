#include "model/kept.h"

#include <stdlib.h>
#include <string.h>

#include "phy/beams/beams.h"
#include "phy/pipeline.h"

/* The fewest that a live cell has. Only the latest weights are ever used again here, so more would not help. */
enum { CACHE_ENTRIES = 3 };

struct bb_kept *bb_kept_create(const struct bb_sounding *sounding)
{
    struct bb_kept *kept = calloc(1, sizeof *kept);
    if (!kept)
        return NULL;
    kept->sounding = sounding;
    for (int port = 0; port < sounding->port_count; port++)
        bb_soundings_adopt(&kept->soundings, port, &(struct bb_port_state){.rnti = sounding->ports[port].rnti});
    kept->caches[BB_UPLINK].size = kept->caches[BB_DOWNLINK].size = CACHE_ENTRIES;
    kept->weights[BB_UPLINK].count = kept->weights[BB_DOWNLINK].count = BB_CACHE_ENTRIES;
    return kept;
}

bool bb_kept_take(struct bb_kept *kept, struct bb_kept_slot *slot, struct bb_job *job)
{
    const struct bb_cell *cell = job->cell;
    bool works = true;
    memcpy(&slot->plan, job->plan, bb_plan_bytes(job->plan));
    bb_soundings_assign(&kept->soundings, &slot->plan, cell, kept->sounding, 0);
    bb_soundings_lease(&kept->soundings, &slot->plan, cell, &kept->caches[cell->direction], &slot->lease);
    slot->lease.key += cell->has_mac ? ++kept->slots : 0;
    slot->weights = bb_plan_has_bundles(cell, &slot->plan)
                        ? bb_host_weights_take(&kept->weights[cell->direction], slot->lease.key, true)
                        : NULL;
    slot->plan.reuses_bundles = slot->weights && slot->weights->is_filled;
    if (slot->plan.reuses_bundles)
        works = bb_job_make(job, cell, &slot->plan, false);
    job->lease = &slot->lease;
    return works;
}

void bb_kept_leave(struct bb_kept *kept, struct bb_kept_slot *slot, const struct bb_group *group)
{
    if (!group->given_up)
        bb_soundings_renew(&kept->soundings, &slot->plan, 0);
    bb_soundings_hold(&kept->soundings, &slot->plan, group->job.cell, -1);
    if (slot->weights) {
        slot->weights->is_filled |= !group->given_up;
        slot->weights->holds--;
    }
    bb_lease_end(&slot->lease);
}
