#include "mac/prach_pdu.h"

#include "nr/prach_config.h"

/* By prachFormat. From FIRST_MIXED on they are A1/B1, A2/B2 and A3/B3. */
static const enum bb_prach_format FORMATS[] = {BB_PRACH_0,  BB_PRACH_1,  BB_PRACH_2,  BB_PRACH_3,  BB_PRACH_A1,
                                               BB_PRACH_A2, BB_PRACH_A3, BB_PRACH_B1, BB_PRACH_B4, BB_PRACH_C0,
                                               BB_PRACH_C2, BB_PRACH_A1, BB_PRACH_A2, BB_PRACH_A3};
enum { FIRST_MIXED = 11 };

void bb_fapi_prach(struct bb_codec *codec, struct bb_fapi_prach *pdu)
{
    bb_codec_field(codec, &pdu->pci, 2);
    bb_codec_field(codec, &pdu->occasions, 1);
    bb_codec_field(codec, &pdu->format, 1);
    bb_codec_field(codec, &pdu->frequency_index, 1);
    bb_codec_field(codec, &pdu->symbol_start, 1);
    bb_codec_field(codec, &pdu->shift_step, 2);
    bb_fapi_uplink_beams(codec, &pdu->beams);
    pdu->has_beam_each = codec->big_endian && pdu->beams.interfaces == pdu->occasions;
}

static bool check_pdu(const struct bb_cell *cell, const struct bb_mac_setup *setup, const struct bb_fapi_prach *pdu,
                      struct bb_pdu_fault *fault)
{
    const struct bb_fd_occasion *place = &setup->occasions[pdu->frequency_index % BB_MAX_PRACH_FDM];
    bool is_long = pdu->format < BB_COUNT(FORMATS) && bb_prach_is_long(FORMATS[pdu->format]);
    const struct bb_demand supported[] = {
        {pdu->pci == cell->pci, "physCellID", pdu->pci, "the cell has another pci"},
    };
    const struct bb_demand valid[] = {
        {pdu->format < BB_COUNT(FORMATS), "prachFormat", pdu->format, "use 0 to 13"},
        {setup->short_prach != is_long, "prachFormat", pdu->format, "CONFIG.request gave another prachSequenceLength"},
        {pdu->occasions >= 1 && pdu->occasions <= (is_long ? 1 : BB_MOST_TD_OCCASIONS), "NumPrachOcas", pdu->occasions,
         is_long ? "a long format has 1" : "use 1 to 7"},
        {pdu->frequency_index < setup->fd_occasions && place->root_index != BB_NOT_GIVEN &&
             place->prb_start != BB_NOT_GIVEN,
         "numRa", pdu->frequency_index, "CONFIG.request gave no prachRootSequenceIndex and k1 for that occasion"},
        {pdu->symbol_start < BB_SYMBOLS, "prachStartSymbol", pdu->symbol_start, "use 0 to 13"},
    };
    return BB_CHECK_DEMANDS(supported, BB_MAC_UNSUPPORTED, fault) && BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault);
}

bool bb_prach_from_pdu(const struct bb_cell *cell, const struct bb_mac_setup *setup, const struct bb_fapi_prach *pdu,
                       int64_t *number, struct bb_prach occasions[BB_MOST_TD_OCCASIONS], struct bb_pdu_fault *fault)
{
    if (!check_pdu(cell, setup, pdu, fault))
        return false;
    const struct bb_fd_occasion *place = &setup->occasions[pdu->frequency_index];
    struct bb_prach first = {.format = FORMATS[pdu->format],
                             .symbol_start = pdu->symbol_start,
                             .prb_start = place->prb_start,
                             .root_index = place->root_index,
                             .restricted_set = (enum bb_restricted_set)setup->restricted_set,
                             .frequency_index = pdu->frequency_index,
                             .short_prefix = setup->short_prefix};
    first.zero_correlation_zone = bb_prach_zone(first.format, first.restricted_set, pdu->shift_step);
    if (first.zero_correlation_zone < 0)
        return bb_refuse(&fault->fault, "numCs", "is %d, which format %s does not have with restrictedSetConfig %d",
                         pdu->shift_step, bb_prach_shape(first.format)->name, setup->restricted_set);
    if (bb_prach_is_long(first.format)) { /* its symbols are those of a subframe at 15 kHz (TS 38.211 5.3.2) */
        int slots = cell->scs_khz / 15, symbol = pdu->symbol_start * slots;
        *number = bb_max64(*number, *number / slots * slots + symbol / BB_SYMBOLS);
        first.symbol_start = symbol % BB_SYMBOLS;
    }
    for (int nth = 0; nth < pdu->occasions; nth++) {
        const struct bb_fapi_beams own = {1, pdu->beams.vary, {pdu->beams.ids[nth]}};
        occasions[nth] = bb_prach_nth_in_time(first, pdu->format >= FIRST_MIXED, nth, pdu->occasions);
        if (!bb_beams_from_pdu(cell, pdu->has_beam_each ? &own : &pdu->beams, &occasions[nth].beams, fault))
            return false;
    }
    return true;
}

struct bb_fapi_prach bb_pdu_from_prach(const struct bb_cell *cell, const struct bb_prach *prach)
{
    struct bb_fapi_prach pdu = {
        .pci = cell->pci,
        .occasions = 1,
        .frequency_index = prach->frequency_index,
        .symbol_start = prach->symbol_start / (bb_prach_is_long(prach->format) ? cell->scs_khz / 15 : 1),
        .shift_step = bb_prach_shift_step(prach->format, prach->restricted_set, prach->zero_correlation_zone),
        .beams = bb_pdu_from_beams(&prach->beams),
    };
    while (pdu.format < FIRST_MIXED && FORMATS[pdu.format] != prach->format)
        pdu.format++;
    if (pdu.format == FIRST_MIXED) /* B2 or B3, which come only as the last of a mixed run */
        pdu.format += (int)(prach->format - BB_PRACH_B1);
    return pdu;
}

void bb_fapi_rach(struct bb_codec *codec, struct bb_fapi_rach *pdu)
{
    bb_codec_field(codec, &pdu->pci, 2);
    bb_codec_field(codec, &pdu->symbol, 1);
    bb_codec_field(codec, &pdu->slot, 1);
    bb_codec_field(codec, &pdu->frequency_index, 1);
    bb_codec_field(codec, &pdu->rssi, 1);
    bb_codec_field(codec, &pdu->snr, 1);
    bb_codec_field(codec, &pdu->count, 1);
    codec->overrun |= pdu->count > BB_PREAMBLES;
    for (int i = 0; i < pdu->count && !codec->overrun; i++) {
        bb_codec_field(codec, &pdu->preambles[i].index, 1);
        bb_codec_field(codec, &pdu->preambles[i].timing_advance, 2);
        bb_codec_field(codec, &pdu->preambles[i].power, 4);
    }
}

static bool share_occasion(const struct bb_preamble *a, const struct bb_preamble *b)
{
    return a->number == b->number && a->symbol_start == b->symbol_start && a->frequency_index == b->frequency_index;
}

/* Writes the PDU of the first preamble's occasion, and returns how many preambles that has. */
static int put_occasion(struct bb_codec *codec, const struct bb_cell *cell, const struct bb_preamble *first, int most)
{
    enum { MOST_ADVANCE = 3846, MOST_POWER = 170000, POWER_FLOOR_DB = -140, NO_RSSI = 0xff };
    struct bb_fapi_rach pdu = {cell->pci, first->symbol_start, bb_cell_slot_in_frame(cell, first->number),
                               first->frequency_index, .rssi = NO_RSSI};
    float snr_db = 0;
    for (const struct bb_preamble *found = first;
         pdu.count < bb_min(most, BB_PREAMBLES) && share_occasion(first, found); found++) {
        pdu.preambles[pdu.count++] = (struct bb_fapi_preamble){
            found->index, bb_fapi_scaled(found->delay_ns / bb_advance_step_ns(cell), MOST_ADVANCE, BB_FAPI_NO_VALUE),
            bb_fapi_scaled(1000 * (found->power_dbfs - POWER_FLOOR_DB), MOST_POWER, -1)};
        snr_db += found->snr_db;
    }
    pdu.snr = bb_fapi_cqi(snr_db / (float)pdu.count);
    bb_fapi_rach(codec, &pdu);
    return pdu.count;
}

void bb_put_preambles(struct bb_codec *codec, int handle, const struct bb_cell *cell,
                      const struct bb_preamble *preambles, int count)
{
    for (int next = 0; next < count;) {
        int64_t number = preambles[next].number;
        struct bb_fapi_slot slot = bb_fapi_slot_of(cell, number, 0);
        size_t begun = bb_fapi_begin(codec, handle, BB_FAPI_RACH_INDICATION);
        bb_fapi_slot(codec, BB_FAPI_RACH_INDICATION, &slot);
        size_t counted = codec->at - 1;
        for (; next < count && preambles[next].number == number; slot.pdus++)
            next += put_occasion(codec, cell, preambles + next, count - next);
        bb_codec_patch(codec, counted, (size_t)slot.pdus, 1);
        bb_fapi_end(codec, begun);
    }
}
