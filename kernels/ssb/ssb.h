/* `ssb`: modulates the PSS, SSS, PBCH and its DM-RS, and precodes them. For CPU and GPU alike. */
#ifndef BB_KERNELS_SSB_SSB_H
#define BB_KERNELS_SSB_SSB_H

#include "kernels/common/control_row.h"
#include "nr/ssb.h"

struct bb_planned_ssb {
    struct bb_planned_control control;
    int symbol_start, subcarrier_start;
    float pss_gain;
    /* If set, the grid has only zeros for it: see waveform.h. A phasor has a symbol's phase term and scale. */
    bool double_spacing;
    struct bb_complex phasors[BB_SSB_SYMBOLS];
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
    return ssb->double_spacing ? 0
                               : (1u << bb_min(first + BB_SSB_SUBCARRIERS, BB_SUBCARRIERS)) - (1u << bb_max(first, 0));
}

/* Counted within the block. */
BB_INLINE struct bb_complex bb_ssb_scaled_value(const struct bb_planned_ssb *ssb, int symbol, int k)
{
    return bb_cscale(bb_ssb_value(&ssb->bits, symbol, k), ssb->control.amplitude * (symbol ? 1 : ssb->pss_gain));
}

/* One of its subcarriers in a PRB, in one of its symbols. */
BB_INLINE struct bb_complex bb_ssb_element(const struct bb_planned_ssb *ssb, int prb, int symbol, int k)
{
    return bb_ssb_scaled_value(ssb, symbol - ssb->symbol_start, prb * BB_SUBCARRIERS + k - ssb->subcarrier_start);
}

#endif
