/* Whether the control channels write all that a symbol reserves. None of them writes an RE twice, so a count tells. */
#include "kernels/csi_rs/csi_rs.h"
#include "kernels/pdcch/pdcch.h"
#include "kernels/ssb/ssb.h"
#include "phy/control/control.h"

static int ssb_res(const struct bb_planned_ssb *ssb)
{
    return ssb->double_spacing ? 0 : BB_SSB_SUBCARRIERS;
}

static int pdcch_res(const struct bb_planned_pdcch *pdcch)
{
    enum { PILOTS = BB_REG_PILOT_BITS / 2 };
    int prbs = bb_pdcch_prbs(pdcch);
    int with_pilots = pdcch->wideband ? __builtin_popcountll(pdcch->pilot_groups) * BB_CORESET_GROUP_PRBS : prbs;
    return prbs * (BB_SUBCARRIERS - PILOTS) + with_pilots * PILOTS;
}

static int csi_rs_res(const struct bb_planned_csi_rs *csi_rs)
{
    const struct bb_csi_rs_pattern *pattern = &csi_rs->pattern;
    const struct bb_extent *box = &csi_rs->control.box;
    int prbs = bb_csi_rs_has_prb(pattern, box->prb_start) * ((box->prbs + 1) / 2) +
               bb_csi_rs_has_prb(pattern, box->prb_start + 1) * (box->prbs / 2);
    return prbs * bb_popcount(pattern->subcarriers);
}

/* A PDU has as many REs in each of its symbols. */
static void add_res(int counts[BB_SYMBOLS], const struct bb_planned_control *control, int res)
{
    BB_EACH_BIT (symbol, control->on_all_antennas ? control->box.symbols : 0)
        counts[symbol] += res;
}

unsigned bb_control_unfilled_symbols(const struct bb_plan *plan)
{
    int counts[BB_SYMBOLS] = {0};
    for (int i = 0; i < plan->lists[BB_SSB].count; i++)
        add_res(counts, &bb_plan_ssbs(plan)[i].control, ssb_res(&bb_plan_ssbs(plan)[i]));
    for (int i = 0; i < plan->lists[BB_PDCCH].count; i++)
        add_res(counts, &bb_plan_pdcchs(plan)[i].control, pdcch_res(&bb_plan_pdcchs(plan)[i]));
    for (int i = 0; i < plan->lists[BB_CSI_RS].count; i++)
        add_res(counts, &bb_plan_csi_rs(plan)[i].control, csi_rs_res(&bb_plan_csi_rs(plan)[i]));
    const struct bb_extent *box = &plan->reserved.box;
    unsigned unfilled = 0;
    BB_EACH_BIT (symbol, box->symbols)
        if (!counts[symbol] || counts[symbol] != bb_reserved_count(&plan->reserved, symbol, box->prb_start,
                                                                   box->prb_start + box->prbs, UINT64_MAX))
            unfilled |= 1u << symbol;
    return unfilled;
}
