/* `ssb`: modulates the PSS, SSS, PBCH and its DM-RS, and maps them to antenna 0. For CPU and GPU alike. */
#ifndef BB_KERNELS_SSB_SSB_H
#define BB_KERNELS_SSB_SSB_H

#include "kernels/common/work.h"
#include "nr/ssb.h"

struct bb_planned_ssb {
    int symbol_start, subcarrier_start;
    struct bb_ssb_bits bits;
};

BB_INLINE const struct bb_planned_ssb *bb_plan_ssbs(const struct bb_plan *plan)
{
    return (const struct bb_planned_ssb *)bb_plan_entries(plan, &plan->lists[BB_SSB]);
}

/* Writes one RE of the grid, if it lies in the block. */
BB_INLINE void bb_ssb_map(const struct bb_work *work, const struct bb_planned_ssb *ssb, int prb, int symbol, int k)
{
    int own_symbol = symbol - ssb->symbol_start, own_k = prb * BB_SUBCARRIERS + k - ssb->subcarrier_start;
    if (own_symbol >= 0 && own_symbol < BB_SSB_SYMBOLS && own_k >= 0 && own_k < BB_SSB_SUBCARRIERS)
        work->grid[bb_grid_index(work->cell.antennas, prb, 0, symbol) + k] =
            bb_ssb_value(&ssb->bits, own_symbol, own_k);
}

#endif
