#include "mac/srs_pdu.h"

void bb_fapi_srs(struct bb_codec *codec, struct bb_fapi_srs *pdu)
{
    bb_codec_field(codec, &pdu->rnti, 2);
    bb_codec_field(codec, &pdu->handle, 4);
    bb_fapi_bwp(codec, &pdu->bwp);
    bb_codec_field(codec, &pdu->ports, 1);
    bb_codec_field(codec, &pdu->symbols, 1);
    bb_codec_blank(codec, 1); /* numRepetitions */
    bb_codec_field(codec, &pdu->symbol_start, 1);
    bb_codec_field(codec, &pdu->c_srs, 1);
    bb_codec_field(codec, &pdu->id, 2);
    bb_codec_field(codec, &pdu->b_srs, 1);
    bb_codec_field(codec, &pdu->comb, 1);
    bb_codec_field(codec, &pdu->comb_offset, 1);
    bb_codec_field(codec, &pdu->cyclic_shift, 1);
    bb_codec_field(codec, &pdu->n_rrc, 1);
    bb_codec_field(codec, &pdu->n_shift, 2);
    bb_codec_field(codec, &pdu->b_hop, 1);
    bb_codec_field(codec, &pdu->sequence_hopping, 1);
    bb_codec_field(codec, &pdu->resource_type, 1);
    bb_codec_field(codec, &pdu->period, 2);
    bb_codec_field(codec, &pdu->offset, 2);
    bb_fapi_uplink_beams(codec, &(struct bb_fapi_beams){0}); /* an SRS is taken from every antenna */
}

bool bb_srs_from_pdu(const struct bb_cell *cell, const struct bb_fapi_srs *pdu, struct bb_srs *srs,
                     struct bb_pdu_fault *fault)
{
    const struct bb_demand supported[] = {
        {pdu->b_hop >= pdu->b_srs, "frequencyHopping", pdu->b_hop,
         "below bandwidthIndex it hops, which is not supported"},
        {!pdu->sequence_hopping, "groupOrSequenceHopping", pdu->sequence_hopping, "hopping is not supported"},
        {pdu->comb <= 1, "combSize", pdu->comb, "only combs 2 and 4 are supported"},
    };
    const struct bb_demand valid[] = {
        {pdu->ports <= 2, "numAntPorts", pdu->ports, "use 0, 1 or 2"},
        {pdu->symbols <= 2, "numSymbols", pdu->symbols, "use 0, 1 or 2"},
        {pdu->c_srs < BB_SRS_CONFIGS, "configIndex", pdu->c_srs, "use 0 to 63"},
        {pdu->b_srs <= 3, "bandwidthIndex", pdu->b_srs, "use 0 to 3"},
        {pdu->rnti != 0, "RNTI", 0, "use 1 to 65535"},
    };
    if (!BB_CHECK_DEMANDS(supported, BB_MAC_UNSUPPORTED, fault) || !bb_check_bwp(cell, &pdu->bwp, fault) ||
        !BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault))
        return false;
    /* TS 38.211 6.4.1.4.3: n_shift counts from point A, unless that would be before the bandwidth part. */
    int first = pdu->n_shift + (pdu->n_shift < pdu->bwp.start ? pdu->bwp.start : 0);
    *srs = (struct bb_srs){
        .rnti = pdu->rnti,
        .ports = 1 << pdu->ports,
        .comb = 2 << pdu->comb,
        .comb_offset = pdu->comb_offset,
        .cyclic_shift = pdu->cyclic_shift,
        .symbol_start = pdu->symbol_start,
        .symbols = 1 << pdu->symbols,
        .prb_start = first + bb_srs_first_prb(pdu->c_srs, pdu->b_srs, pdu->n_rrc),
        .prbs = bb_srs_bandwidth(pdu->c_srs, pdu->b_srs),
        .id = pdu->id,
        .max_age_slots = bb_srs_usual_age(pdu->period),
    };
    return true;
}

void bb_fapi_sounding(struct bb_codec *codec, struct bb_fapi_sounding *pdu)
{
    enum { CODEBOOK = 1, CHANNEL_MATRIX = 1, SIXTEEN_BITS_EACH = 1, REPORT_HEADER_BYTES = 9 };
    bb_codec_field(codec, &pdu->handle, 4);
    bb_codec_field(codec, &pdu->rnti, 2);
    bb_codec_field(codec, &pdu->timing_advance, 2);
    pdu->timing_advance_ns = (int16_t)bb_codec_value(codec, (uint16_t)pdu->timing_advance_ns, 2);
    bb_codec_value(codec, CODEBOOK, 1);
    bb_codec_value(codec, CHANNEL_MATRIX, 1);
    bb_codec_blank(codec, 2); /* the tag of a value that is inline */
    bb_codec_blank(codec, 4);
    size_t begun = codec->at;
    bb_codec_value(codec, SIXTEEN_BITS_EACH, 1);
    bb_codec_field(codec, &pdu->antennas, 2);
    bb_codec_field(codec, &pdu->ports, 2);
    bb_codec_field(codec, &pdu->group_prbs, 2);
    bb_codec_field(codec, &pdu->groups, 2);
    size_t bytes = (size_t)4 * pdu->ports * pdu->antennas * pdu->groups;
    bb_codec_bytes(codec, &pdu->matrix, bytes);
    if (codec->writing)
        bb_codec_patch(codec, begun - 4, REPORT_HEADER_BYTES + bytes, 4);
    bb_fapi_pad(codec, REPORT_HEADER_BYTES + bytes);
}

struct bb_fapi_sounding bb_pdu_from_sounding(const struct bb_cell *cell, const struct bb_srs_report *sounded)
{
    enum { MOST_NS = 16800 };
    float late_ns = bb_srs_delay_ns(cell, &sounded->nearest, sounded->lags);
    return (struct bb_fapi_sounding){
        .handle = (int)sounded->handle,
        .rnti = sounded->rnti,
        .antennas = sounded->antennas,
        .ports = sounded->ports,
        .group_prbs = sounded->group_prbs,
        .groups = sounded->groups,
        .matrix = (const uint8_t *)sounded->values,
        .timing_advance = bb_fapi_timing_advance(cell, late_ns),
        .timing_advance_ns =
            isnan(late_ns) ? BB_FAPI_NO_ADVANCE_NS : bb_clamp((int)lroundf(late_ns), -MOST_NS, MOST_NS),
    };
}
