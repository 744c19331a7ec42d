#include "kernels/ssb/cpu/ssb.h"

#include "kernels/common/cpu/control_row.h"
#include "kernels/ssb/ssb.h"

static void send(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_planned_ssb *ssb,
                 struct bb_extent box)
{
    for (int prb = box.prb_start; prb < box.prb_start + box.prbs; prb++)
        BB_EACH_BIT (symbol, box.symbols) {
            struct bb_complex values[BB_SUBCARRIERS] = {0};
            unsigned subcarriers = bb_ssb_subcarriers(ssb, prb);
            BB_EACH_BIT (k, subcarriers)
                values[k] = bb_ssb_element(ssb, prb, symbol, k);
            bb_cpu_send_row(cpu, work, &ssb->control, prb, symbol, values, subcarriers);
        }
}

void bb_cpu_ssb(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    const struct bb_planned_ssb *ssbs = bb_plan_ssbs(work->plan);
    for (int i = 0; i < work->plan->lists[BB_SSB].count; i++)
        if (!ssbs[i].double_spacing)
            send(cpu, work, &ssbs[i], bb_control_within(&ssbs[i].control, range));
}
