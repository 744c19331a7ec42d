/* Which soundings the devices still have for a modelled slot, by the engine's rules: a slot takes the set of buffers
 * that its cell and direction freed last, and a set keeps what was copied into it until the next sounding is in. One
 * thread. */
#ifndef BB_MODEL_KEPT_H
#define BB_MODEL_KEPT_H

#include "config/config.h"
#include "sched/group.h"

/* Of one direction of a cell. All zeros is one that has had no slot. */
struct bb_kept {
    struct bb_kept_set {
        int64_t free_ns; /* BB_NEVER while its slot is in flight */
        int64_t soundings;
        struct bb_span prbs[BB_MAX_DEVICES];
    } sets[BB_MAX_LIVE_DEPTH];
};

/* Takes a set for a slot, and fills in its job's `kept`. The cell has had so many `soundings`. NULL if none is free. */
struct bb_kept_set *bb_kept_take(struct bb_kept *kept, struct bb_job *job, int64_t soundings, int64_t now_ns);

/* The slot has retired, and its set is free from `free_ns` on. */
void bb_kept_leave(struct bb_kept_set *set, const struct bb_group *group, int64_t free_ns);

#endif
