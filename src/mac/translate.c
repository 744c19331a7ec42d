#include "mac/translate.h"

int64_t bb_fapi_number(const struct bb_cell *cell, const struct bb_fapi_slot *slot, int64_t near)
{
    int64_t per_frame = bb_cell_slots_per_frame(cell), round = BB_FRAMES * per_frame;
    if (slot->sfn >= BB_FRAMES || slot->slot >= per_frame)
        return -1;
    int64_t later = ((slot->sfn * per_frame + slot->slot - near) % round + round) % round;
    return later >= round / 2 && near + later >= round ? near + later - round : near + later;
}

bool bb_check_demands(const struct bb_demand *demands, int count, enum bb_mac_refusal kind, struct bb_pdu_fault *fault)
{
    for (const struct bb_demand *demand = demands; demand < demands + count; demand++)
        if (!demand->met) {
            fault->kind = kind;
            return bb_refuse(&fault->fault, demand->field, "is %d; %s", demand->value, demand->reason);
        }
    fault->kind = BB_MAC_INVALID;
    return true;
}

bool bb_check_bwp(const struct bb_cell *cell, const struct bb_fapi_bwp *bwp, struct bb_pdu_fault *fault)
{
    const struct bb_demand valid[] = {
        {bwp->numerology == bb_numerology(cell), "SubcarrierSpacing", bwp->numerology, "the cell has another"},
        {bwp->size > 0, "BWPSize", bwp->size, "the part needs at least one PRB"},
        {bwp->start + bwp->size <= cell->prbs, "BWPSize", bwp->size, "the part ends outside the carrier"},
    };
    const struct bb_demand supported[] = {
        {!bwp->cyclic_prefix, "CyclicPrefix", bwp->cyclic_prefix, "only the normal one is supported"},
    };
    return BB_CHECK_DEMANDS(supported, BB_MAC_UNSUPPORTED, fault) && BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault);
}

/* The top bit of an index says that the beam is the radio's own, as any is that no table has. */
bool bb_beams_from_pdu(const struct bb_cell *cell, const struct bb_fapi_beams *pdu, struct bb_beam_ids *beams,
                       struct bb_pdu_fault *fault)
{
    *beams = (struct bb_beam_ids){0};
    if (!cell->array)
        return true;
    const struct bb_demand supported[] = {
        {pdu->interfaces <= cell->antennas, "digBFInterfaces", pdu->interfaces, "the cell has fewer streams"},
        {!pdu->vary, "beamIdx", pdu->ids[0], "all of a PDU's PRGs must have the same beams"},
    };
    if (!BB_CHECK_DEMANDS(supported, BB_MAC_UNSUPPORTED, fault))
        return false;
    for (; beams->count < pdu->interfaces; beams->count++)
        beams->ids[beams->count] = pdu->ids[beams->count] & BB_MAX_BEAM_ID;
    return true;
}

struct bb_fapi_beams bb_pdu_from_beams(const struct bb_beam_ids *beams)
{
    struct bb_fapi_beams pdu = {.interfaces = beams->count};
    memcpy(pdu.ids, beams->ids, sizeof pdu.ids);
    return pdu;
}

/* One PMI throughout needs no groups, so a MAC may count those as it likes. */
bool bb_precoding_from_pdu(const struct bb_cell *cell, const struct bb_fapi_precoding *pdu,
                           struct bb_precoding *precoding, struct bb_pdu_fault *fault)
{
    bool wideband = true;
    for (int group = 1; group < bb_min(pdu->groups, BB_MAX_PRBS); group++)
        wideband &= pdu->pmis[group] == pdu->pmis[0];
    const struct bb_demand valid[] = {
        {pdu->groups <= (wideband ? BB_MAX_PRBS : BB_MAX_PRGS), "numPRGs", pdu->groups, "no carrier has so many"},
    };
    if (!BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault))
        return false;
    *precoding = wideband ? (struct bb_precoding){.count = pdu->groups && pdu->pmis[0]}
                          : (struct bb_precoding){.count = pdu->groups, .prg_prbs = pdu->group_prbs};
    memcpy(precoding->pmis, pdu->pmis, (size_t)precoding->count * sizeof pdu->pmis[0]);
    return bb_beams_from_pdu(cell, &pdu->beams, &precoding->beams, fault);
}

struct bb_fapi_precoding bb_pdu_from_precoding(const struct bb_precoding *precoding, int prbs)
{
    struct bb_fapi_precoding pdu = {.groups = bb_max(precoding->count, 1),
                                    .group_prbs = precoding->count > 1 ? precoding->prg_prbs : prbs,
                                    .beams = bb_pdu_from_beams(&precoding->beams)};
    memcpy(pdu.pmis, precoding->pmis, (size_t)precoding->count * sizeof pdu.pmis[0]);
    return pdu;
}

int bb_nearest_index(const double *values, int count, double value)
{
    int index = 0;
    while (index + 1 < count && 2 * value > values[index] + values[index + 1])
        index++;
    return index;
}

int bb_fapi_scaled(float value, int most, int none)
{
    return isnan(value) ? none : (int)lroundf(fminf(fmaxf(value, 0), (float)most));
}

int bb_fapi_cqi(float sinr_db)
{
    return bb_fapi_scaled(2 * (sinr_db + 64), BB_FAPI_NO_CQI - 1, BB_FAPI_NO_CQI);
}

int bb_fapi_rssi(float power_dbfs)
{
    return bb_fapi_scaled(10 * (power_dbfs + 128), 1280, BB_FAPI_NO_VALUE);
}

/* 31 is no change. */
int bb_fapi_timing_advance(const struct bb_cell *cell, float late_ns)
{
    return bb_fapi_scaled(31 + late_ns / bb_advance_step_ns(cell), 63, BB_FAPI_NO_VALUE);
}
