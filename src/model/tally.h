/* How some modelled slots fared against their deadlines. One thread. */
#ifndef BB_MODEL_TALLY_H
#define BB_MODEL_TALLY_H

#include "sched/group.h"

enum bb_quantile { BB_P50, BB_P90, BB_P99, BB_P999, BB_PMAX, BB_QUANTILES };

/* All zeros is empty. */
struct bb_tally {
    int64_t slots, late, given_up;
    /* From a slot's end on the air, or in the downlink from when work on it may begin. One that was given up counts as
     * having taken its deadline. */
    double latency_us[BB_QUANTILES];
    /* Until it is closed. */
    float *each_us;
    int64_t room;
};

/* A slot that has retired at `now_ns`. False if out of memory. */
bool bb_tally_add(struct bb_tally *tally, const struct bb_group *group, int64_t now_ns);

/* Works out the latencies, and frees its memory. */
void bb_tally_close(struct bb_tally *tally);

static inline int64_t bb_misses(const struct bb_tally *tally)
{
    return tally->late + tally->given_up;
}

static inline double bb_miss_rate(const struct bb_tally *tally)
{
    return (double)bb_misses(tally) / (double)bb_max64(tally->slots, 1);
}

#endif
