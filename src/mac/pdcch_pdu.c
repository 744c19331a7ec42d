#include "mac/pdcch_pdu.h"

enum { FROM_MIB, FROM_RRC }; /* CoreSetType */
enum { GROUP_PRBS = 6, MOST_GROUPS = 45 };

void bb_fapi_coreset(struct bb_codec *codec, struct bb_fapi_coreset *coreset)
{
    bb_fapi_bwp(codec, &coreset->bwp);
    bb_codec_field(codec, &coreset->symbol_start, 1);
    bb_codec_field(codec, &coreset->symbols, 1);
    bb_codec_array(codec, coreset->groups, sizeof coreset->groups);
    bb_codec_field(codec, &coreset->interleaved, 1);
    bb_codec_field(codec, &coreset->bundle, 1);
    bb_codec_field(codec, &coreset->rows, 1);
    bb_codec_field(codec, &coreset->type, 1);
    bb_codec_field(codec, &coreset->shift, 2);
    bb_codec_field(codec, &coreset->granularity, 1);
    bb_codec_field(codec, &coreset->dcis, 2);
}

void bb_fapi_dci(struct bb_codec *codec, struct bb_fapi_dci *dci)
{
    bb_codec_field(codec, &dci->rnti, 2);
    bb_codec_field(codec, &dci->scrambling_id, 2);
    bb_codec_field(codec, &dci->scrambling_rnti, 2);
    bb_codec_field(codec, &dci->cce, 1);
    bb_codec_field(codec, &dci->level, 1);
    bb_fapi_precoding(codec, &dci->precoding);
    bb_codec_value(codec, BB_FAPI_POWER_0_DB, 1); /* beta_PDCCH_1_0, for a DCI format that the PHY is not told */
    bb_codec_field(codec, &dci->power_offset_ss, 1);
    bb_codec_field(codec, &dci->bits, 2);
    size_t bytes = (size_t)bb_ceil_div(dci->bits, 8);
    if (bytes <= sizeof dci->payload)
        bb_codec_array(codec, dci->payload, bytes);
    else
        bb_codec_blank(codec, bytes);
}

static void read_bits(const uint8_t *bytes, int count, struct bb_bit_string *bits)
{
    *bits = (struct bb_bit_string){.count = count};
    for (int i = 0; i < count; i++)
        if (bytes[i / 8] << i % 8 & 0x80)
            bb_bit_set(bits->words, i);
}

static void write_bits(const struct bb_bit_string *bits, uint8_t *bytes)
{
    for (int i = 0; i < bits->count; i++)
        bytes[i / 8] |= (uint8_t)(bb_bit_at(bits->words, i) << (7 - i % 8));
}

static bool take_coreset(const struct bb_cell *cell, const struct bb_fapi_coreset *pdu, struct bb_coreset *coreset,
                         struct bb_pdu_fault *fault)
{
    const struct bb_demand valid[] = {
        {pdu->type <= FROM_RRC, "CoreSetType", pdu->type, "use 0 or 1"},
        {pdu->interleaved <= 1, "CceRegMappingType", pdu->interleaved, "use 0 or 1"},
        {!pdu->interleaved || pdu->rows, "InterleaverSize", pdu->rows, "use 2, 3 or 6"},
        {pdu->granularity <= BB_ALL_CONTIGUOUS, "precoderGranularity", pdu->granularity, "use 0 or 1"},
    };
    if (!bb_check_bwp(cell, &pdu->bwp, fault) || !BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault))
        return false;
    *coreset = (struct bb_coreset){
        /* TS 38.213 10.1: other CORESETs' groups begin at a multiple of 6 from point A. */
        .prb_start = pdu->type == FROM_MIB ? pdu->bwp.start : GROUP_PRBS * bb_ceil_div(pdu->bwp.start, GROUP_PRBS),
        .from_mib = pdu->type == FROM_MIB,
        .symbol_start = pdu->symbol_start,
        .symbols = pdu->symbols,
        .bundle = pdu->interleaved ? pdu->bundle : GROUP_PRBS,
        .rows = pdu->interleaved ? pdu->rows : 0,
        .shift = pdu->interleaved ? pdu->shift : 0,
        .granularity = (enum bb_precoder_granularity)pdu->granularity,
    };
    struct bb_bit_string *groups = &coreset->groups;
    read_bits(pdu->groups, MOST_GROUPS, groups);
    while (groups->count && !bb_bit_at(groups->words, groups->count - 1))
        groups->count--;
    return (groups->count && coreset->prb_start + GROUP_PRBS * groups->count <= pdu->bwp.start + pdu->bwp.size) ||
           bb_refuse(&fault->fault, "FreqDomainResource", "needs some groups within the part's %d PRBs, and no others",
                     pdu->bwp.size);
}

bool bb_pdcch_from_pdu(const struct bb_cell *cell, const struct bb_fapi_coreset *coreset, const struct bb_fapi_dci *dci,
                       struct bb_pdcch *pdcch, struct bb_pdu_fault *fault)
{
    const struct bb_demand valid[] = {
        {dci->bits <= BB_MAX_STRING_BITS, "PayloadSizeBits", dci->bits, "a DCI has at most 140"},
        bb_power_ss_demand(dci->power_offset_ss),
    };
    *pdcch = (struct bb_pdcch){.rnti = dci->rnti,
                               .cce = dci->cce,
                               .level = dci->level,
                               .scrambling_id = dci->scrambling_id,
                               .scrambling_rnti = dci->scrambling_rnti,
                               .power_db = bb_power_ss_db(dci->power_offset_ss)};
    if (!take_coreset(cell, coreset, &pdcch->coreset, fault) || !BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault))
        return false;
    pdcch->coreset.dmrs_id = dci->scrambling_id;
    read_bits(dci->payload, dci->bits, &pdcch->bits);
    return bb_precoding_from_pdu(cell, &dci->precoding, &pdcch->precoding, fault);
}

struct bb_fapi_coreset bb_pdu_from_coreset(const struct bb_cell *cell, const struct bb_coreset *coreset)
{
    struct bb_fapi_coreset pdu = {
        .bwp = {cell->prbs - coreset->prb_start, coreset->prb_start, .numerology = bb_numerology(cell)},
        .symbol_start = coreset->symbol_start,
        .symbols = coreset->symbols,
        .interleaved = coreset->rows != 0,
        .bundle = coreset->rows ? coreset->bundle : GROUP_PRBS,
        .rows = coreset->rows,
        .type = coreset->from_mib ? FROM_MIB : FROM_RRC,
        .shift = coreset->shift,
        .granularity = (int)coreset->granularity,
        .dcis = 1,
    };
    write_bits(&coreset->groups, pdu.groups);
    return pdu;
}

struct bb_fapi_dci bb_pdu_from_pdcch(const struct bb_cell *cell, const struct bb_pdcch *pdcch)
{
    struct bb_fapi_dci dci = {
        .rnti = pdcch->rnti,
        .scrambling_id = pdcch->scrambling_id,
        .scrambling_rnti = pdcch->scrambling_rnti,
        .cce = pdcch->cce,
        .level = pdcch->level,
        .precoding = bb_pdu_from_precoding(&pdcch->precoding, cell->prbs),
        .power_offset_ss = BB_FAPI_POWER_SS_0_DB + (int)pdcch->power_db / BB_POWER_SS_STEP_DB,
        .bits = pdcch->bits.count,
    };
    write_bits(&pdcch->bits, dci.payload);
    return dci;
}
