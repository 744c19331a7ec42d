#include "kernels/ssb/cpu/ssb.h"

#include "kernels/ssb/ssb.h"

void bb_cpu_ssb(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    (void)cpu;
    for (const struct bb_planned_ssb *ssb = bb_plan_ssbs(work->plan);
         ssb < bb_plan_ssbs(work->plan) + work->plan->lists[BB_SSB].count; ssb++) {
        struct bb_range own =
            bb_range_within(range, ssb->subcarrier_start / BB_SUBCARRIERS, BB_SSB_SUBCARRIERS / BB_SUBCARRIERS + 1);
        BB_EACH_BIT (symbol,
                     bb_range_symbols(range) & bb_symbols_in(ssb->symbol_start, ssb->symbol_start + BB_SSB_SYMBOLS))
            for (int prb = own.first; prb < own.first + own.count; prb++)
                for (int k = 0; k < BB_SUBCARRIERS; k++)
                    bb_ssb_map(work, ssb, prb, symbol, k);
    }
}
