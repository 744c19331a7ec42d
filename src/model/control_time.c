#include "model/control_time.h"

/* For each PDU, as tests/figures/planning_time.c measures it on an AMD EPYC. `plan_ns` has a guessed 20 ns more for a
 * PUCCH's result. */
static const struct {
    int request_ns, plan_ns;
} costs[BB_CHANNELS] = {
    [BB_PUCCH] = {25, 50}, [BB_PRACH] = {150, 740},  [BB_SSB] = {900, 1300},
    [BB_PDCCH] = {95, 85}, [BB_CSI_RS] = {115, 320}, [BB_RATE_MATCH] = {115, 320},
};

int64_t bb_control_time_ns(struct bb_cached_kinds *cached, const struct bb_kind *kind)
{
    const struct bb_kind **same = &cached->of[kind->key.side][bb_cache_entry_of(&kind->key.control)];
    bool repeats = !kind->pdus[BB_PRACH] && !kind->pdus[BB_SRS];
    /* A MAC's requests are made on a thread of their own. */
    bool makes_request = !kind->job.cell->has_mac && !(repeats && *same == kind);
    int64_t sum_ns = 0;
    *same = repeats ? kind : *same;
    for (int channel = 0; channel < BB_CHANNELS; channel++)
        sum_ns += (int64_t)kind->pdus[channel] * (costs[channel].plan_ns + makes_request * costs[channel].request_ns);
    return sum_ns;
}
