#include "mac/pucch_pdu.h"

/* TS 38.213 table 9.2.5.2-1. */
static const double MAX_CODE_RATES[] = {0.08, 0.15, 0.25, 0.35, 0.45, 0.6, 0.8};

/* maxCodeRate and ulBwpId are read only if they are all that is left. */
static void maintenance(struct bb_codec *codec, struct bb_fapi_pucch *pdu)
{
    enum { BYTES = 2, NOT_GIVEN = 0xff };
    if (codec->writing) {
        bb_codec_value(codec, pdu->max_code_rate, 1);
        bb_codec_blank(codec, 1);
        return;
    }
    pdu->max_code_rate = NOT_GIVEN;
    for (int with_scheme = 0; with_scheme <= 1 && pdu->max_code_rate == NOT_GIVEN; with_scheme++) {
        struct bb_codec rest = bb_fapi_after_beams(codec, with_scheme);
        if (!rest.overrun && rest.end - rest.at == BYTES)
            bb_codec_field(&rest, &pdu->max_code_rate, 1);
    }
}

void bb_fapi_pucch(struct bb_codec *codec, struct bb_fapi_pucch *pdu)
{
    bb_codec_field(codec, &pdu->rnti, 2);
    bb_codec_field(codec, &pdu->handle, 4);
    bb_fapi_bwp(codec, &pdu->bwp);
    bb_codec_field(codec, &pdu->format, 1);
    bb_codec_blank(codec, 1); /* multiSlotTxIndicator: each repetition is decoded by itself */
    bb_codec_field(codec, &pdu->pi2_bpsk, 1);
    bb_codec_field(codec, &pdu->prb_start, 2);
    bb_codec_field(codec, &pdu->prbs, 2);
    bb_codec_field(codec, &pdu->symbol_start, 1);
    bb_codec_field(codec, &pdu->symbols, 1);
    bb_codec_field(codec, &pdu->hopping, 1);
    bb_codec_field(codec, &pdu->second_hop_prb, 2);
    bb_codec_field(codec, &pdu->group_hopping, 1);
    bb_codec_field(codec, &pdu->sequence_hopping, 1);
    bb_codec_field(codec, &pdu->hopping_id, 2);
    bb_codec_field(codec, &pdu->cyclic_shift, 2);
    bb_codec_field(codec, &pdu->scrambling_id, 2);
    bb_codec_field(codec, &pdu->time_occ_index, 1);
    bb_codec_field(codec, &pdu->dft_occ_index, 1);
    bb_codec_field(codec, &pdu->dft_occ_length, 1);
    bb_codec_field(codec, &pdu->additional_dmrs, 1);
    bb_codec_field(codec, &pdu->dmrs_id, 2);
    bb_codec_blank(codec, 1); /* DMRScyclicshift, which follows from the cover code */
    bb_codec_field(codec, &pdu->bits[BB_UCI_SR], 1);
    bb_codec_field(codec, &pdu->bits[BB_UCI_HARQ], 2);
    bb_codec_field(codec, &pdu->bits[BB_UCI_CSI1], 2);
    bb_codec_field(codec, &pdu->bits[BB_UCI_CSI2], 2);
    bb_fapi_uplink_beams(codec, &pdu->beams);
    if (pdu->bits[BB_UCI_CSI2])
        maintenance(codec, pdu);
}

static enum bb_group_hopping group_hopping_of(const struct bb_fapi_pucch *pdu)
{
    return pdu->group_hopping      ? BB_GROUP_HOPPING_ENABLE
           : pdu->sequence_hopping ? BB_GROUP_HOPPING_DISABLE
                                   : BB_GROUP_HOPPING_NEITHER;
}

bool bb_pucch_from_pdu(const struct bb_cell *cell, const struct bb_fapi_pucch *pdu, struct bb_pucch *pucch,
                       struct bb_pdu_fault *fault)
{
    int format = pdu->format, prbs = format == 2 || format == 3 ? pdu->prbs : 1;
    const struct bb_demand valid[] = {
        {format <= 4, "FormatType", format, "use 0 to 4"},
        {pdu->prb_start + prbs <= pdu->bwp.size, "prbStart", pdu->prb_start, "it ends outside the bandwidth part"},
        {!pdu->hopping || pdu->second_hop_prb + prbs <= pdu->bwp.size, "secondHopPRB", pdu->second_hop_prb,
         "it ends outside the bandwidth part"},
        {format == 2 || !pdu->group_hopping || !pdu->sequence_hopping, "sequenceHopFlag", pdu->sequence_hopping,
         "it cannot go with groupHopFlag"},
        {pdu->max_code_rate < BB_COUNT(MAX_CODE_RATES), "BitLenCsiPart2", pdu->bits[BB_UCI_CSI2],
         "it needs a maxCodeRate of 0 to 6; end the PDU with the maintenance parameters of 222.10.03"},
    };
    if (!bb_check_bwp(cell, &pdu->bwp, fault) || !BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault))
        return false;
    *pucch = (struct bb_pucch){
        .rnti = pdu->rnti,
        .format = format,
        .prb_start = pdu->bwp.start + pdu->prb_start,
        .prbs = prbs,
        .second_hop_prb = {pdu->hopping, pdu->hopping ? pdu->bwp.start + pdu->second_hop_prb : 0},
        .symbol_start = pdu->symbol_start,
        .symbols = pdu->symbols,
        .group_hopping = format == 2 ? BB_GROUP_HOPPING_NEITHER : group_hopping_of(pdu),
        .hopping_id = format == 2 ? 0 : pdu->hopping_id,
        .cyclic_shift = format <= 1 ? pdu->cyclic_shift : 0,
        .occ_index = format == 1   ? pdu->time_occ_index
                     : format == 4 ? pdu->dft_occ_index
                                   : 0,
        .occ_length = format == 4 ? pdu->dft_occ_length : 0,
        .additional_dmrs = format >= 3 && pdu->additional_dmrs,
        .pi2_bpsk = format >= 3 && pdu->pi2_bpsk,
        .scrambling_id = format >= 2 ? pdu->scrambling_id : 0,
        .dmrs_id = format == 2 ? pdu->dmrs_id : 0,
        .max_code_rate = pdu->bits[BB_UCI_CSI2] ? MAX_CODE_RATES[pdu->max_code_rate] : 0,
    };
    memcpy(pucch->bits, pdu->bits, sizeof pucch->bits);
    return bb_beams_from_pdu(cell, &pdu->beams, &pucch->beams, fault);
}

struct bb_fapi_pucch bb_pdu_from_pucch(const struct bb_cell *cell, const struct bb_pucch *pucch, uint32_t handle)
{
    struct bb_fapi_pucch pdu = {
        .rnti = pucch->rnti,
        .handle = (int)handle,
        .bwp = bb_carrier_bwp(cell),
        .format = pucch->format,
        .pi2_bpsk = pucch->pi2_bpsk,
        .prb_start = pucch->prb_start,
        .prbs = pucch->prbs,
        .symbol_start = pucch->symbol_start,
        .symbols = pucch->symbols,
        .hopping = pucch->second_hop_prb.given,
        .second_hop_prb = pucch->second_hop_prb.value,
        .group_hopping = pucch->group_hopping == BB_GROUP_HOPPING_ENABLE,
        .sequence_hopping = pucch->group_hopping == BB_GROUP_HOPPING_DISABLE,
        .hopping_id = pucch->hopping_id,
        .cyclic_shift = pucch->cyclic_shift,
        .scrambling_id = pucch->scrambling_id,
        .time_occ_index = pucch->format == 1 ? pucch->occ_index : 0,
        .dft_occ_index = pucch->format == 4 ? pucch->occ_index : 0,
        .dft_occ_length = pucch->format == 4 ? pucch->occ_length : 0,
        .additional_dmrs = pucch->additional_dmrs,
        .dmrs_id = pucch->dmrs_id,
        .max_code_rate = bb_nearest_index(MAX_CODE_RATES, BB_COUNT(MAX_CODE_RATES), pucch->max_code_rate),
        .beams = bb_pdu_from_beams(&pucch->beams),
    };
    memcpy(pdu.bits, pucch->bits, sizeof pdu.bits);
    return pdu;
}
