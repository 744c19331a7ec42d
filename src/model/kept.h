/* What the devices keep for a modelled cell with SRS. The books are the engine's own, so a slot fetches soundings and
 * computes weights exactly where a real one would. Every user has sounded before the first slot, and no sounding goes
 * stale. A MAC is taken to choose other users for every slot. One thread. */
#ifndef BB_MODEL_KEPT_H
#define BB_MODEL_KEPT_H

#include "config/config.h"
#include "phy/beams/host_weights.h"
#include "phy/srs/soundings.h"
#include "sched/group.h"

struct bb_kept {
    const struct bb_sounding *sounding;
    struct bb_soundings soundings;
    struct bb_cache caches[BB_DIRECTIONS];
    struct bb_host_weights weights[BB_DIRECTIONS];
    uint64_t slots;
};

/* What a slot in flight has of it. */
struct bb_kept_slot {
    struct bb_lease lease;
    struct bb_host_weights_entry *weights;
    struct bb_plan plan;
};

/* NULL if out of memory. It is freed with free(), and `sounding` must outlive it. */
struct bb_kept *bb_kept_create(const struct bb_sounding *sounding);

/* Gives a slot's job its lease. False if that leaves it no work, as the host has the weights that it was to make. */
bool bb_kept_take(struct bb_kept *kept, struct bb_kept_slot *slot, struct bb_job *job);

/* The slot has retired. */
void bb_kept_leave(struct bb_kept *kept, struct bb_kept_slot *slot, const struct bb_group *group);

#endif
