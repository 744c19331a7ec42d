#include "mac/ssb_pdu.h"

enum { PSS_BOOST_DB = 3, FR2_SCS_KHZ = 60 };

void bb_fapi_ssb(struct bb_codec *codec, struct bb_fapi_ssb *pdu)
{
    bb_codec_field(codec, &pdu->pci, 2);
    bb_codec_field(codec, &pdu->beta_pss, 1);
    bb_codec_field(codec, &pdu->index, 1);
    bb_codec_field(codec, &pdu->subcarrier_offset, 1);
    bb_codec_field(codec, &pdu->prb_offset, 2);
    bb_codec_field(codec, &pdu->payload_flag, 1);
    bb_codec_array(codec, pdu->payload, sizeof pdu->payload);
    bb_fapi_precoding(codec, &pdu->precoding);
}

/* At 30 kHz, TS 38.104 table 5.4.3.3-1 has case B in the paired bands, which are all below 3 GHz, and case C in the
 * others. L_max is that of TS 38.213 4.1, and without a frequency the larger. */
void bb_ssb_pattern_of(const struct bb_cell *cell, const struct bb_mac_setup *setup, enum bb_ssb_case *pattern,
                       int *l_max)
{
    enum { LOW_KHZ = 3000000, LOW_UNPAIRED_KHZ = 1880000 };
    int64_t khz = cell->carrier_hz / 1000;
    bool paired = !cell->tdd_pattern[0], low = khz > 0 && khz <= LOW_KHZ;
    *pattern = setup->ssb_case != BB_NOT_GIVEN ? (enum bb_ssb_case)setup->ssb_case
               : cell->scs_khz == 15           ? BB_SSB_CASE_A
               : cell->scs_khz >= FR2_SCS_KHZ  ? BB_SSB_CASE_D
               : paired && low                 ? BB_SSB_CASE_B
                                               : BB_SSB_CASE_C;
    low &= *pattern != BB_SSB_CASE_C || paired || khz < LOW_UNPAIRED_KHZ;
    *l_max = setup->l_max != BB_NOT_GIVEN ? setup->l_max : *pattern >= BB_SSB_CASE_D ? BB_MOST_L_MAX : low ? 4 : 8;
}

/* TS 38.211 4.4.4.2 and 7.4.3.1: the spacings in which ssbOffsetPointA and k_SSB count. */
static int prb_unit_khz(const struct bb_cell *cell)
{
    return cell->scs_khz >= FR2_SCS_KHZ ? FR2_SCS_KHZ : 15;
}

static int subcarrier_unit_khz(const struct bb_cell *cell)
{
    return cell->scs_khz >= FR2_SCS_KHZ ? cell->scs_khz : 15;
}

static bool take_payload(const struct bb_cell *cell, int64_t number, const struct bb_fapi_ssb *pdu, struct bb_ssb *ssb,
                         struct bb_pdu_fault *fault)
{
    const uint8_t *given = pdu->payload;
    if (pdu->payload_flag != BB_FAPI_MIB_FIELDS) {
        /* The whole PBCH ends with eight bits of timing, which follow from the slot. */
        int top = pdu->payload_flag == BB_FAPI_WHOLE_PBCH ? 3 : 2;
        for (int i = 0; i < BB_SSB_PAYLOAD_BYTES; i++)
            ssb->payload[i] = given[top - i];
        return true;
    }
    const struct bb_demand valid[] = {
        {given[0] <= 1, "DmrsTypeAPosition", given[0], "use 0 or 1"},
        {given[2] <= 1, "CellBarred", given[2], "use 0 for barred, or 1"},
        {given[3] <= 1, "IntraFreqReselection", given[3], "use 0 for allowed, or 1"},
    };
    const struct bb_mib mib = {cell->scs_khz, 2 + given[0], given[1], !given[2], given[3]};
    if (!BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault))
        return false;
    bb_mib_pack(&mib, bb_cell_sfn(cell, number), ssb->k_ssb, ssb->payload);
    return true;
}

static bool take_place(const struct bb_cell *cell, enum bb_ssb_case pattern, int64_t number, struct bb_ssb *ssb,
                       struct bb_pdu_fault *fault)
{
    ssb->double_spacing = bb_ssb_case_scs_khz(pattern) != cell->scs_khz;
    int symbol = bb_ssb_first_symbol(pattern, ssb->index) >> ssb->double_spacing;
    int slot = bb_cell_slot_in_frame(cell, number) % (bb_cell_slots_per_frame(cell) / 2);
    ssb->symbol_start = symbol % BB_SYMBOLS;
    return symbol / BB_SYMBOLS == slot ||
           bb_refuse(&fault->fault, "ssbBlockIndex", "is %d, which case %c sends in slot %d of a half frame, not in %d",
                     ssb->index, 'A' + (int)pattern, symbol / BB_SYMBOLS, slot);
}

bool bb_ssb_from_pdu(const struct bb_cell *cell, const struct bb_mac_setup *setup, int64_t number,
                     const struct bb_fapi_ssb *pdu, struct bb_ssb *ssb, struct bb_pdu_fault *fault)
{
    enum bb_ssb_case pattern;
    int l_max;
    int khz =
        pdu->prb_offset * BB_SUBCARRIERS * prb_unit_khz(cell) + pdu->subcarrier_offset * subcarrier_unit_khz(cell);
    bb_ssb_pattern_of(cell, setup, &pattern, &l_max);
    const struct bb_demand supported[] = {
        {pdu->pci == cell->pci, "physCellId", pdu->pci, "the cell has another pci"},
        {khz % cell->scs_khz == 0, "ssbSubcarrierOffset", pdu->subcarrier_offset,
         "the block must lie on the carrier's subcarriers"},
    };
    const struct bb_demand valid[] = {
        {pdu->beta_pss <= 1, "betaPss", pdu->beta_pss, "use 0 or 1"},
        {pdu->index < l_max, "ssbBlockIndex", pdu->index,
         l_max == 4   ? "L_max is 4 in this band"
         : l_max == 8 ? "L_max is 8 in this band"
                      : "use 0 to 63"},
        {pdu->payload_flag <= BB_FAPI_MIB_FIELDS, "bchPayloadFlag", pdu->payload_flag, "use 0, 1 or 2"},
    };
    *ssb = (struct bb_ssb){.index = pdu->index,
                           .l_max = l_max,
                           .subcarrier_start = khz / cell->scs_khz,
                           .k_ssb = pdu->subcarrier_offset,
                           .pss_db = PSS_BOOST_DB * pdu->beta_pss};
    return BB_CHECK_DEMANDS(supported, BB_MAC_UNSUPPORTED, fault) && BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault) &&
           take_place(cell, pattern, number, ssb, fault) && take_payload(cell, number, pdu, ssb, fault) &&
           bb_precoding_from_pdu(cell, &pdu->precoding, &ssb->precoding, fault);
}

struct bb_fapi_ssb bb_pdu_from_ssb(const struct bb_cell *cell, const struct bb_ssb *ssb)
{
    int khz = ssb->subcarrier_start * cell->scs_khz - ssb->k_ssb * subcarrier_unit_khz(cell);
    return (struct bb_fapi_ssb){
        .pci = cell->pci,
        .beta_pss = ssb->pss_db / PSS_BOOST_DB,
        .index = ssb->index,
        .subcarrier_offset = ssb->k_ssb,
        .prb_offset = khz / (BB_SUBCARRIERS * prb_unit_khz(cell)),
        .payload_flag = BB_FAPI_WHOLE_MIB,
        .payload = {ssb->payload[2], ssb->payload[1], ssb->payload[0]},
        .precoding = bb_pdu_from_precoding(&ssb->precoding, bb_ssb_place_of(ssb).prbs),
    };
}
