/* Whether the control channels write all that a slot reserves. None of them writes an RE twice, so a count tells. */
#include "kernels/csi_rs/csi_rs.h"
#include "kernels/pdcch/pdcch.h"
#include "kernels/ssb/ssb.h"
#include "phy/control/control.h"

static int ssb_res(const struct bb_planned_ssb *ssb)
{
    return ssb->double_spacing ? 0 : BB_SSB_SYMBOLS * BB_SSB_SUBCARRIERS;
}

static int pdcch_res(const struct bb_planned_pdcch *pdcch)
{
    enum { PILOTS = BB_REG_PILOT_BITS / 2 };
    int prbs = bb_pdcch_prbs(pdcch);
    int with_pilots = pdcch->wideband ? __builtin_popcountll(pdcch->pilot_groups) * BB_CORESET_GROUP_PRBS : prbs;
    return pdcch->map.symbols * (prbs * (BB_SUBCARRIERS - PILOTS) + with_pilots * PILOTS);
}

static int csi_rs_res(const struct bb_planned_csi_rs *csi_rs)
{
    const struct bb_csi_rs_pattern *pattern = &csi_rs->pattern;
    const struct bb_extent *box = &csi_rs->control.box;
    int prbs = bb_csi_rs_has_prb(pattern, box->prb_start) * ((box->prbs + 1) / 2) +
               bb_csi_rs_has_prb(pattern, box->prb_start + 1) * (box->prbs / 2);
    return prbs * bb_popcount(pattern->subcarriers) * bb_popcount(pattern->symbols);
}

bool bb_control_fills_reserved(const struct bb_plan *plan)
{
    int count = 0;
    for (int i = 0; i < plan->lists[BB_SSB].count; i++)
        count += bb_plan_ssbs(plan)[i].control.on_all_antennas ? ssb_res(&bb_plan_ssbs(plan)[i]) : 0;
    for (int i = 0; i < plan->lists[BB_PDCCH].count; i++)
        count += bb_plan_pdcchs(plan)[i].control.on_all_antennas ? pdcch_res(&bb_plan_pdcchs(plan)[i]) : 0;
    for (int i = 0; i < plan->lists[BB_CSI_RS].count; i++)
        count += bb_plan_csi_rs(plan)[i].control.on_all_antennas ? csi_rs_res(&bb_plan_csi_rs(plan)[i]) : 0;
    const struct bb_extent *box = &plan->reserved.box;
    struct bb_reservation all = {box->symbols, box->prb_start, box->prbs, {BB_ALL_SUBCARRIERS, BB_ALL_SUBCARRIERS}};
    return count && count == bb_reserved_among(&plan->reserved, &all);
}
