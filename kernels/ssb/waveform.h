/* An SSB of twice the carrier's spacing has two symbols, each with its own prefix, in each of the carrier's. No grid of
 * the carrier can hold that, so `ifft` adds its waveform to the samples (TS 38.211 5.3.1). For CPU and GPU alike. */
#ifndef BB_KERNELS_SSB_WAVEFORM_H
#define BB_KERNELS_SSB_WAVEFORM_H

#include "kernels/ssb/ssb.h"

/* A bit each; none if the block is in the grid. */
BB_INLINE unsigned bb_ssb_waveform_symbols(const struct bb_planned_ssb *ssb)
{
    return ssb->double_spacing ? ssb->control.box.symbols : 0;
}

/* What it has in each half of a symbol of the carrier, on its kth subcarrier. */
BB_INLINE struct bb_complex bb_ssb_half_value(const struct bb_planned_ssb *ssb, int symbol, int half, int k)
{
    int nth = 2 * (symbol - ssb->symbol_start) + half;
    return bb_cmul(bb_ssb_scaled_value(ssb, nth, k), ssb->phasors[nth]);
}

/* Of its first subcarrier, in the carrier's from the middle. */
BB_INLINE int bb_ssb_lowest_frequency(const struct bb_planned_ssb *ssb, const struct bb_cell *cell)
{
    return ssb->subcarrier_start - cell->prbs * BB_SUBCARRIERS / 2;
}

/* The sample of a row at which a half's prefix ends. */
BB_INLINE int bb_ssb_half_start(const struct bb_work *work, int symbol, int half)
{
    return work->plan->prefix[symbol] + bb_ssb_half_shift(&work->cell, half);
}

BB_INLINE struct bb_complex bb_ssb_antenna_weight(const struct bb_plan *plan, const struct bb_planned_ssb *ssb,
                                                  int antenna)
{
    const struct bb_complex *weights = bb_precoding_weights(plan, &ssb->control.precoding, ssb->control.box.prb_start);
    return weights ? weights[antenna] : bb_cmake(antenna == 0 ? 1.0f : 0.0f, 0);
}

/* How many symbols of a range have one, counted for each SSB. */
static inline int bb_ssb_waveforms(const struct bb_plan *plan, struct bb_range range)
{
    int count = 0;
    for (int i = 0; i < plan->lists[BB_SSB].count; i++)
        count += bb_popcount(bb_ssb_waveform_symbols(&bb_plan_ssbs(plan)[i]) & bb_range_symbols(range));
    return count;
}

#endif
