/* Made-up failures of a modelled slot's blocks, so that it gets the passes of SIC that the engine would give it. One
 * thread. */
#ifndef BB_MODEL_FAILURES_H
#define BB_MODEL_FAILURES_H

#include "base/random.h"
#include "phy/sic/sic.h"
#include "sched/sched.h"

struct bb_failures {
    struct bb_random random;
    struct bb_code_block_status statuses[BB_MAX_CODE_BLOCKS];
    struct bb_plan plan;
};

/* Of the passes that were worth making, and of those that ran to their end. */
struct bb_pass_counts {
    int64_t wanted, done;
};

/* For an uplink slot that has just been retired. True if it has been given a further pass. At first each transport
 * block fails with a `chance`, and then in half of its code blocks and at least one. Each pass gains half of those that
 * it tries. `luck` is the slot's own. */
bool bb_failures_extend(struct bb_failures *failures, struct bb_sched *sched, struct bb_group *group, double chance,
                        uint64_t luck, struct bb_pass_counts *counts);

#endif
