#include "nr/pucch_format.h"

#include <string.h>

static const int code_rate_percents[] = {8, 15, 25, 35, 45, 60, 80}; /* TS 38.213 table 9.2.5.2-1 */

/* 0 if it is none of them. */
static int code_rate_percent(const struct bb_pucch *pucch)
{
    for (int i = 0; i < BB_COUNT(code_rate_percents); i++)
        if (fabs(100 * pucch->max_code_rate - code_rate_percents[i]) < 0.01)
            return code_rate_percents[i];
    return 0;
}

void bb_pucch_codes(const struct bb_pucch *pucch, struct bb_uci_code codes[BB_PUCCH_PARTS])
{
    int bits = pucch->bits[BB_UCI_HARQ] + pucch->bits[BB_UCI_SR] + pucch->bits[BB_UCI_CSI1];
    int all = bb_pucch_coded_bits(pucch), first = all, per_point = bb_pucch_bits_per_point(pucch);
    int percent = pucch->bits[BB_UCI_CSI2] ? code_rate_percent(pucch) : 0;
    if (percent)
        first = bb_min(all, bb_ceil_div(100 * (bits + bb_uci_crc_bits(bits)), percent * per_point) * per_point);
    codes[0] = (struct bb_uci_code){bits, first, per_point};
    codes[1] = (struct bb_uci_code){pucch->bits[BB_UCI_CSI2], all - first, per_point};
}

void bb_pucch_multiplex(const struct bb_pucch *pucch, int first_coded_bits, int16_t counts[BB_SYMBOLS])
{
    int per_point = bb_pucch_bits_per_point(pucch), room = bb_pucch_points(pucch), left = first_coded_bits / per_point;
    unsigned data = bb_pucch_data_symbols(pucch), near = pucch->format == 2 ? data : bb_pucch_dmrs_symbols(pucch);
    memset(counts, 0, BB_SYMBOLS * sizeof *counts);
    while (data) {
        near |= near << 1 | near >> 1;
        int symbols = bb_popcount(data & near);
        BB_EACH_BIT (nth, data & near) {
            int points = left >= symbols * room ? room : bb_ceil_div(left, symbols);
            counts[nth] = (int16_t)(points * per_point);
            left -= points;
            symbols--;
        }
        data &= ~near;
    }
}

static bool check_place(const struct bb_cell *cell, int64_t number, const struct bb_pucch *pucch,
                        struct bb_grant_fault *fault)
{
    int format = pucch->format, prbs = pucch->prbs;
    bool is_short = format == 0 || format == 2;
    if (pucch->symbols < (is_short ? 1 : 4) || pucch->symbols > (is_short ? 2 : BB_SYMBOLS))
        return bb_refuse(fault, "symbols", "format %d has %s symbols, not %d", format, is_short ? "1 or 2" : "4 to 14",
                         pucch->symbols);
    if (format != 2 && format != 3 && prbs != 1)
        return bb_refuse(fault, "prbs", "format %d has 1 PRB, not %d", format, prbs);
    if (format == 3 && (prbs == 7 || prbs == 11 || prbs == 13 || prbs == 14))
        return bb_refuse(fault, "prbs", "format 3 has 1 to 6, 8, 9, 10, 12, 15 or 16 PRBs, not %d", prbs);
    const struct bb_allowed width = {"prbs", prbs, 1, bb_min(BB_PUCCH_MAX_PRBS, cell->prbs)};
    if (!bb_check_allowed(&width, 1, fault))
        return false;
    const struct bb_allowed ranges[] = {
        {"prb_start", pucch->prb_start, 0, cell->prbs - prbs},
        {"second_hop_prb", pucch->second_hop_prb.given ? pucch->second_hop_prb.value : 0, 0, cell->prbs - prbs},
        {"symbol_start", pucch->symbol_start, 0, BB_SYMBOLS - pucch->symbols},
    };
    if (!bb_check_allowed(ranges, BB_COUNT(ranges), fault))
        return false;
    int end = pucch->symbol_start + pucch->symbols;
    if (bb_symbols_in(pucch->symbol_start, end) & ~bb_cell_uplink_symbols(cell, number))
        return bb_refuse(fault, "symbol_start",
                         "symbols %d to %d are not all uplink in this slot; see tdd_pattern and special_slot",
                         pucch->symbol_start, end - 1);
    return true;
}

static bool check_sequences(const struct bb_pucch *pucch, struct bb_grant_fault *fault)
{
    int format = pucch->format;
    if (format == 4 && pucch->occ_length != 2 && pucch->occ_length != 4)
        return bb_refuse(fault, "occ_length", "format 4 spreads by 2 or 4, not %d", pucch->occ_length);
    int covers = format == 4 ? pucch->occ_length : pucch->symbols / 2 / bb_pucch_hops(pucch);
    const struct bb_allowed ranges[] = {
        {"rnti", pucch->rnti, 0, UINT16_MAX},
        {"group_hopping", format != 2 ? (int)pucch->group_hopping : 0, 0, BB_GROUP_HOPPING_DISABLE},
        {"hopping_id", format != 2 ? pucch->hopping_id : 0, 0, 1023},
        {"cyclic_shift", format < 2 ? pucch->cyclic_shift : 0, 0, BB_SUBCARRIERS - 1},
        {"scrambling_id", format >= 2 ? pucch->scrambling_id : 0, 0, 1023},
        {"dmrs_id", format == 2 ? pucch->dmrs_id : 0, 0, UINT16_MAX},
        {"occ_index", pucch->occ_index, 0, covers - 1},
    };
    return bb_check_allowed(ranges, BB_COUNT(ranges) - (format != 1 && format != 4), fault);
}

static bool check_few_bits(const struct bb_pucch *pucch, struct bb_grant_fault *fault)
{
    const int *bits = pucch->bits;
    if (bits[BB_UCI_CSI1] || bits[BB_UCI_CSI2])
        return bb_refuse(fault, bits[BB_UCI_CSI1] ? "csi1_bits" : "csi2_bits",
                         "format %d carries no CSI; use format 2, 3 or 4", pucch->format);
    if (bits[BB_UCI_HARQ] > 2 || bits[BB_UCI_SR] > 1)
        return bb_refuse(fault, bits[BB_UCI_HARQ] > 2 ? "harq_bits" : "sr_bits",
                         "format %d carries at most 2 bits of HARQ-ACK and 1 of SR; use format 2, 3 or 4",
                         pucch->format);
    if (!bits[BB_UCI_HARQ] && !bits[BB_UCI_SR])
        return bb_refuse(fault, "harq_bits", "it carries nothing; give harq_bits or sr_bits");
    return true;
}

static bool check_code(struct bb_uci_code code, const char *key, struct bb_grant_fault *fault)
{
    if (code.bits > BB_MAX_UCI_BITS)
        return bb_refuse(fault, key, "%d bits are to be coded together, and the most is %d", code.bits,
                         BB_MAX_UCI_BITS);
    int least = bb_uci_least_coded_bits(code.bits, code.bits_per_symbol);
    if (code.coded_bits < least)
        return bb_refuse(
            fault, key,
            "%d bits need at least %d coded bits, and the resource has %d for them; give it more PRBs or symbols",
            code.bits, least, code.coded_bits);
    return true;
}

static bool check_coded_bits(const struct bb_pucch *pucch, struct bb_grant_fault *fault)
{
    const int *bits = pucch->bits;
    if (bits[BB_UCI_CSI2] && pucch->format == 2)
        return bb_refuse(fault, "csi2_bits", "format 2 carries no CSI part 2; use format 3 or 4");
    if (bits[BB_UCI_CSI2] && !bits[BB_UCI_CSI1])
        return bb_refuse(fault, "csi2_bits", "CSI part 2 comes only with part 1; give csi1_bits");
    if (bits[BB_UCI_CSI2] && bits[BB_UCI_CSI2] < 3)
        return bb_refuse(fault, "csi2_bits",
                         "a UE pads CSI part 2 on PUCCH to 3 bits (TS 38.212 6.3.1.1.2); give 3, not %d",
                         bits[BB_UCI_CSI2]);
    if (bits[BB_UCI_CSI2] && !code_rate_percent(pucch))
        return bb_refuse(fault, "max_code_rate",
                         "with CSI part 2 it must be 0.08, 0.15, 0.25, 0.35, 0.45, 0.6 or 0.8, not %g",
                         pucch->max_code_rate);
    struct bb_uci_code codes[BB_PUCCH_PARTS];
    bb_pucch_codes(pucch, codes);
    const char *key = bits[BB_UCI_CSI1] ? "csi1_bits" : "harq_bits";
    if (codes[0].bits < 3)
        return bb_refuse(fault, key, "format %d carries at least 3 bits, not %d; use format 0 or 1", pucch->format,
                         codes[0].bits);
    return check_code(codes[0], key, fault) && (!codes[1].bits || check_code(codes[1], "csi2_bits", fault));
}

bool bb_pucch_check(const struct bb_cell *cell, int64_t number, const struct bb_pucch *pucch,
                    struct bb_grant_fault *fault)
{
    const struct bb_allowed ranges[] = {
        {"format", pucch->format, 0, 4},
        {"harq_bits", pucch->bits[BB_UCI_HARQ], 0, BB_MAX_UCI_BITS},
        {"sr_bits", pucch->bits[BB_UCI_SR], 0, 4},
        {"csi1_bits", pucch->bits[BB_UCI_CSI1], 0, BB_MAX_UCI_BITS},
        {"csi2_bits", pucch->bits[BB_UCI_CSI2], 0, BB_MAX_UCI_BITS},
    };
    return bb_check_allowed(ranges, BB_COUNT(ranges), fault) && check_place(cell, number, pucch, fault) &&
           check_sequences(pucch, fault) && (pucch->format < 2 ? check_few_bits : check_coded_bits)(pucch, fault);
}
