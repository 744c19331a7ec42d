/* `ssb`: modulates the PSS, SSS, PBCH and its DM-RS, and precodes them. For CPU and GPU alike. */
#ifndef BB_KERNELS_SSB_SSB_H
#define BB_KERNELS_SSB_SSB_H

#include "kernels/common/control_row.h"
#include "nr/ssb.h"

struct bb_planned_ssb {
    struct bb_planned_control control;
    int symbol_start, subcarrier_start;
    float pss_gain;
    struct bb_ssb_bits bits;
};

BB_INLINE const struct bb_planned_ssb *bb_plan_ssbs(const struct bb_plan *plan)
{
    return (const struct bb_planned_ssb *)bb_plan_entries(plan, &plan->lists[BB_SSB]);
}

/* Those of a PRB that it touches, a bit each. Another block may have the rest. */
BB_INLINE unsigned bb_ssb_subcarriers(const struct bb_planned_ssb *ssb, int prb)
{
    int first = ssb->subcarrier_start - prb * BB_SUBCARRIERS;
    return (1u << bb_min(first + BB_SSB_SUBCARRIERS, BB_SUBCARRIERS)) - (1u << bb_max(first, 0));
}

/* One of those, in one of its symbols. */
BB_INLINE struct bb_complex bb_ssb_element(const struct bb_planned_ssb *ssb, int prb, int symbol, int k)
{
    int own_symbol = symbol - ssb->symbol_start;
    return bb_cscale(bb_ssb_value(&ssb->bits, own_symbol, prb * BB_SUBCARRIERS + k - ssb->subcarrier_start),
                     ssb->control.amplitude * (own_symbol ? 1 : ssb->pss_gain));
}

#endif
