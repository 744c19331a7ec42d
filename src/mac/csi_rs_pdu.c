#include "mac/csi_rs_pdu.h"

enum { TRACKING, NON_ZERO_POWER, ZERO_POWER }; /* CSIType */

/* CDMType by row, from TS 38.211 table 7.4.1.5.3-1. */
static const uint8_t CDM_TYPES[] = {[3] = 1, 1, 1, 1, 1, 2, 1, 2, 1, 2, 1, 2, 3, 1, 2, 3};

/* By FreqDensity. */
static const enum bb_csi_rs_density DENSITIES[] = {BB_DENSITY_EVEN, BB_DENSITY_ODD, BB_DENSITY_1, BB_DENSITY_3};

void bb_fapi_csi_rs(struct bb_codec *codec, struct bb_fapi_csi_rs *pdu)
{
    bb_fapi_bwp(codec, &pdu->bwp);
    bb_codec_field(codec, &pdu->prb_start, 2);
    bb_codec_field(codec, &pdu->prbs, 2);
    bb_codec_field(codec, &pdu->type, 1);
    bb_codec_field(codec, &pdu->row, 1);
    bb_codec_field(codec, &pdu->bitmap, 2);
    bb_codec_field(codec, &pdu->symbol, 1);
    bb_codec_field(codec, &pdu->second_symbol, 1);
    bb_codec_field(codec, &pdu->cdm_type, 1);
    bb_codec_field(codec, &pdu->density, 1);
    bb_codec_field(codec, &pdu->scrambling_id, 2);
    bb_codec_value(codec, BB_FAPI_POWER_0_DB, 1); /* powerControlOffset, which is a PDSCH's over this */
    bb_codec_field(codec, &pdu->power_offset_ss, 1);
    bb_fapi_precoding(codec, &pdu->precoding);
}

static bool has_second_symbol(int row)
{
    return row == 13 || row == 14 || row == 16 || row == 17;
}

bool bb_csi_rs_from_pdu(const struct bb_cell *cell, const struct bb_fapi_csi_rs *pdu, struct bb_csi_rs *csi_rs,
                        struct bb_pdu_fault *fault)
{
    bool has_row = pdu->row >= 1 && pdu->row < BB_COUNT(CDM_TYPES), silent = pdu->type == ZERO_POWER;
    /* TS 38.214 5.2.2.3.1: it is moved up to the bandwidth part, and cut at its end. */
    int first = bb_max(pdu->prb_start, pdu->bwp.start), room = pdu->bwp.start + pdu->bwp.size - first;
    const struct bb_demand valid[] = {
        {pdu->type <= ZERO_POWER, "CSIType", pdu->type, "use 0, 1 or 2"},
        {has_row, "Row", pdu->row, "use 1 to 18"},
        {pdu->type != TRACKING || pdu->row == 1, "Row", pdu->row, "a CSI-RS for tracking is of row 1"},
        {has_row && pdu->cdm_type == CDM_TYPES[pdu->row], "CDMType", pdu->cdm_type, "the row has another"},
        {pdu->density < BB_COUNT(DENSITIES), "FreqDensity", pdu->density, "use 0 to 3"},
        {room > 0, "StartRB", pdu->prb_start, "that is outside the bandwidth part"},
        bb_power_ss_demand(silent ? 0 : pdu->power_offset_ss),
    };
    if (!bb_check_bwp(cell, &pdu->bwp, fault) || !BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault))
        return false;
    *csi_rs = (struct bb_csi_rs){
        .row = pdu->row,
        .bitmap = pdu->bitmap,
        .symbol = pdu->symbol,
        .second_symbol = has_second_symbol(pdu->row) ? pdu->second_symbol : 0,
        .density = DENSITIES[pdu->density],
        .prb_start = first,
        .prbs = bb_min(pdu->prbs, room),
        .scrambling_id = silent ? 0 : pdu->scrambling_id,
        .zero_power = silent,
        .power_db = silent ? 0 : bb_power_ss_db(pdu->power_offset_ss),
    };
    return silent || bb_precoding_from_pdu(cell, &pdu->precoding, &csi_rs->precoding, fault);
}

struct bb_fapi_csi_rs bb_pdu_from_csi_rs(const struct bb_cell *cell, const struct bb_csi_rs *csi_rs)
{
    struct bb_fapi_csi_rs pdu = {
        .bwp = bb_carrier_bwp(cell),
        .prb_start = csi_rs->prb_start,
        .prbs = csi_rs->prbs,
        .type = csi_rs->zero_power ? ZERO_POWER : NON_ZERO_POWER,
        .row = csi_rs->row,
        .bitmap = csi_rs->bitmap,
        .symbol = csi_rs->symbol,
        .second_symbol = csi_rs->second_symbol,
        .cdm_type = CDM_TYPES[csi_rs->row],
        .scrambling_id = csi_rs->scrambling_id,
        .power_offset_ss = BB_FAPI_POWER_SS_0_DB + (int)csi_rs->power_db / BB_POWER_SS_STEP_DB,
        .precoding = bb_pdu_from_precoding(&csi_rs->precoding, csi_rs->prbs),
    };
    while (DENSITIES[pdu.density] != csi_rs->density)
        pdu.density++;
    return pdu;
}
