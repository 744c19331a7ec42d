/* A PUCCH in a slot's plan, and in BB_BUFFER_PUCCH_RESULTS. Plain data and pure functions, also for a GPU. */
#ifndef BB_KERNELS_PUCCH_BUFFERS_H
#define BB_KERNELS_PUCCH_BUFFERS_H

#include "nr/pucch_format.h"
#include "slot/buffers.h"

struct bb_planned_pucch {
    struct bb_pucch pdu;
    int slot;                     /* in the frame */
    int result_start, result_end; /* in bytes */
    /* Of it and those before it, so that the engine's thread goes through them only once. */
    int64_t operations;
    int rows; /* PRBs of one symbol */
    struct bb_tiles box;
    /* Of formats 2 to 4. */
    struct bb_uci_code codes[BB_PUCCH_PARTS];
    int16_t first_counts[BB_SYMBOLS]; /* from bb_pucch_multiplex, if there are two parts */
};

/* Each part's bits follow it, in whole words. Only `detected` means anything unless that is set. */
struct bb_pucch_reception {
    bool detected, second_ok;
    float sinr_db, power_dbfs, timing_advance_ns; /* as in struct bb_pucch_result */
};

BB_INLINE const struct bb_planned_pucch *bb_plan_pucchs(const struct bb_plan *plan)
{
    return (const struct bb_planned_pucch *)bb_plan_entries(plan, &plan->lists[BB_PUCCH]);
}

BB_INLINE struct bb_pucch_reception *bb_pucch_reception_in(void *results, const struct bb_planned_pucch *planned)
{
    return (struct bb_pucch_reception *)((char *)results + planned->result_start);
}

BB_INLINE uint32_t *bb_pucch_words_in(void *results, const struct bb_planned_pucch *planned, int part)
{
    return (uint32_t *)(bb_pucch_reception_in(results, planned) + 1) +
           (part ? bb_ceil_div(planned->codes[0].bits, 32) : 0);
}

#endif
