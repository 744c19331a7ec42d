#include "mac/sch_pdu.h"

static void coding(struct bb_codec *codec, struct bb_fapi_channel *pdu)
{
    bb_codec_field(codec, &pdu->rate, 2);
    bb_codec_field(codec, &pdu->bits_per_symbol, 1);
    bb_codec_field(codec, &pdu->mcs, 1);
    bb_codec_field(codec, &pdu->mcs_table, 1);
}

static void ports_and_prbs(struct bb_codec *codec, struct bb_fapi_channel *pdu)
{
    bb_codec_field(codec, &pdu->n_scid, 1);
    bb_codec_field(codec, &pdu->cdm_groups, 1);
    bb_codec_field(codec, &pdu->dmrs_ports, 2);
    bb_codec_field(codec, &pdu->resource_alloc, 1);
    bb_codec_array(codec, pdu->rb_bitmap, sizeof pdu->rb_bitmap);
    bb_codec_field(codec, &pdu->rb_start, 2);
    bb_codec_field(codec, &pdu->rb_size, 2);
    bb_codec_field(codec, &pdu->vrb_to_prb, 1);
}

static void maintenance(struct bb_codec *codec, struct bb_fapi_channel *pdu)
{
    if (pdu->maintenance == BB_FAPI_PUSCH_MAINTENANCE) {
        bb_codec_blank(codec, 5); /* puschTransType, deltaBwp0StartFromActiveBwp and initialUlBwpSize */
        bb_codec_field(codec, &pdu->dmrs_hopping, 1);
        bb_codec_field(codec, &pdu->second_hop_prb, 2);
    }
    if (pdu->maintenance != BB_FAPI_NO_MAINTENANCE) {
        bb_codec_field(codec, &pdu->base_graph, 1);
        bb_codec_field(codec, &pdu->lbrm_bytes, 4);
    }
}

/* Vendors append other fields to a PDU, so these are taken only if they are all that is left, and make sense. */
static bool read_maintenance(struct bb_codec codec, struct bb_fapi_channel *pdu, bool uplink)
{
    enum { BUFFER_BYTES = 5, PUSCH_BYTES = 13 };
    size_t left = codec.end - codec.at;
    if (codec.overrun || (left != BUFFER_BYTES && (!uplink || left != PUSCH_BYTES)))
        return !codec.overrun && !left;
    int base_graph = codec.bytes[codec.end - BUFFER_BYTES];
    if (base_graph > 2 || (!base_graph && pdu->tb_bytes))
        return false;
    pdu->maintenance = left == PUSCH_BYTES ? BB_FAPI_PUSCH_MAINTENANCE : BB_FAPI_BUFFER_MAINTENANCE;
    maintenance(&codec, pdu);
    return true;
}

static void pusch_data(struct bb_codec *codec, struct bb_fapi_channel *pdu)
{
    bb_codec_field(codec, &pdu->rv, 1);
    bb_codec_field(codec, &pdu->harq_id, 1);
    bb_codec_field(codec, &pdu->new_data, 1);
    bb_codec_field(codec, &pdu->tb_bytes, 4);
    bb_codec_field(codec, &pdu->code_blocks, 2);
    bb_codec_blank(codec, (size_t)bb_ceil_div(pdu->code_blocks, 8)); /* cbPresentAndPosition */
}

static void pusch_uci(struct bb_codec *codec, struct bb_fapi_pusch_uci *uci)
{
    bb_codec_field(codec, &uci->harq_bits, 2);
    bb_codec_field(codec, &uci->csi1_bits, 2);
    bb_codec_field(codec, &uci->csi2_bits, 2);
    bb_codec_field(codec, &uci->alpha, 1);
    bb_codec_field(codec, &uci->beta_harq, 1);
    bb_codec_field(codec, &uci->beta_csi1, 1);
    bb_codec_field(codec, &uci->beta_csi2, 1);
}

static void pusch_ptrs(struct bb_codec *codec, struct bb_fapi_ptrs *ptrs)
{
    enum { PORT_BYTES = 4 };
    bb_codec_field(codec, &ptrs->ports, 1);
    if (ptrs->ports) {
        bb_codec_field(codec, &ptrs->port_bitmap, 2);
        bb_codec_field(codec, &ptrs->dmrs_port, 1);
        bb_codec_field(codec, &ptrs->re_offset, 1);
        bb_codec_blank(codec, PORT_BYTES * (size_t)(ptrs->ports - 1));
    }
    bb_codec_field(codec, &ptrs->time_density, 1);
    bb_codec_field(codec, &ptrs->frequency_density, 1);
    bb_codec_field(codec, &ptrs->power, 1);
}

static void pusch_dft(struct bb_codec *codec, struct bb_fapi_dft *dft)
{
    bb_codec_field(codec, &dft->group, 1);
    bb_codec_field(codec, &dft->sequence, 2);
    bb_codec_field(codec, &dft->ptrs_groups, 1);
    bb_codec_field(codec, &dft->ptrs_group_samples, 1);
}

static void pusch_options(struct bb_codec *codec, struct bb_fapi_channel *pdu)
{
    if (pdu->bitmap & BB_FAPI_PUSCH_DATA)
        pusch_data(codec, pdu);
    if (pdu->bitmap & BB_FAPI_PUSCH_UCI)
        pusch_uci(codec, &pdu->uci);
    if (pdu->bitmap & BB_FAPI_PUSCH_PTRS)
        pusch_ptrs(codec, &pdu->ptrs);
    if (pdu->bitmap & BB_FAPI_PUSCH_DFT)
        pusch_dft(codec, &pdu->dft);
}

void bb_fapi_pusch(struct bb_codec *codec, struct bb_fapi_channel *pdu)
{
    bb_codec_field(codec, &pdu->bitmap, 2);
    bb_codec_field(codec, &pdu->rnti, 2);
    bb_codec_field(codec, &pdu->handle, 4);
    bb_fapi_bwp(codec, &pdu->bwp);
    coding(codec, pdu);
    bb_codec_field(codec, &pdu->transform_precoding, 1);
    bb_codec_field(codec, &pdu->scrambling_id, 2);
    bb_codec_field(codec, &pdu->layers, 1);
    bb_codec_field(codec, &pdu->dmrs_symbols, 2);
    bb_codec_field(codec, &pdu->dmrs_type, 1);
    bb_codec_field(codec, &pdu->dmrs_id, 2);
    bb_codec_field(codec, &pdu->pusch_identity, 2);
    ports_and_prbs(codec, pdu);
    bb_codec_field(codec, &pdu->hopping, 1);
    bb_codec_blank(codec, 2); /* txDirectCurrentLocation */
    bb_codec_field(codec, &pdu->shift_7p5, 1);
    bb_codec_field(codec, &pdu->symbol_start, 1);
    bb_codec_field(codec, &pdu->symbols, 1);
    pusch_options(codec, pdu);
    bb_fapi_uplink_beams(codec, &pdu->beams);
    if (codec->writing)
        maintenance(codec, pdu);
    else if (!read_maintenance(bb_fapi_after_beams(codec, false), pdu, true))
        read_maintenance(bb_fapi_after_beams(codec, true), pdu, true);
}

static void pdsch_ptrs(struct bb_codec *codec, struct bb_fapi_ptrs *ptrs)
{
    bb_codec_field(codec, &ptrs->port_bitmap, 1);
    bb_codec_field(codec, &ptrs->time_density, 1);
    bb_codec_field(codec, &ptrs->frequency_density, 1);
    bb_codec_field(codec, &ptrs->re_offset, 1);
    bb_codec_field(codec, &ptrs->power, 1);
}

void bb_fapi_pdsch(struct bb_codec *codec, struct bb_fapi_channel *pdu)
{
    bb_codec_field(codec, &pdu->bitmap, 2);
    bb_codec_field(codec, &pdu->rnti, 2);
    bb_codec_field(codec, &pdu->handle, 2);
    bb_fapi_bwp(codec, &pdu->bwp);
    bb_codec_field(codec, &pdu->codewords, 1);
    if (!codec->writing && pdu->codewords != 1)
        return;
    coding(codec, pdu);
    bb_codec_field(codec, &pdu->rv, 1);
    bb_codec_field(codec, &pdu->tb_bytes, 4);
    bb_codec_field(codec, &pdu->scrambling_id, 2);
    bb_codec_field(codec, &pdu->layers, 1);
    bb_codec_blank(codec, 1); /* transmissionScheme */
    bb_codec_field(codec, &pdu->ref_point, 1);
    bb_codec_field(codec, &pdu->dmrs_symbols, 2);
    bb_codec_field(codec, &pdu->dmrs_type, 1);
    bb_codec_field(codec, &pdu->dmrs_id, 2);
    ports_and_prbs(codec, pdu);
    bb_codec_field(codec, &pdu->symbol_start, 1);
    bb_codec_field(codec, &pdu->symbols, 1);
    if (pdu->bitmap & BB_FAPI_PDSCH_PTRS)
        pdsch_ptrs(codec, &pdu->ptrs);
    bb_fapi_precoding(codec, &pdu->precoding);
    bb_codec_field(codec, &pdu->power_offset, 1);
    bb_codec_field(codec, &pdu->power_offset_ss, 1);
    if (codec->writing)
        maintenance(codec, pdu);
    else
        read_maintenance(*codec, pdu, false);
}
