#include "nr/csi_rs_pattern.h"

/* Table 7.4.1.5.3-1. */
static const struct row {
    uint8_t ports, cdm_symbols;
    uint8_t bitmap_bits, ones;
    uint8_t step, subcarriers; /* a bit at place f stands for these, a bit each, from subcarrier f times the step */
    uint8_t symbols;           /* from l_0 on, and as many from l_1 */
    bool has_l_1, may_halve;
} rows[BB_CSI_RS_ROWS] = {
    {1, 1, 4, 1, 1, 1, 1, false, false},  {1, 1, 12, 1, 1, 1, 1, false, true}, {2, 1, 6, 1, 2, 3, 1, false, true},
    {4, 1, 3, 1, 4, 15, 1, false, false}, {4, 1, 6, 1, 2, 3, 2, false, false}, {8, 1, 6, 4, 2, 3, 1, false, false},
    {8, 1, 6, 2, 2, 3, 2, false, false},  {8, 2, 6, 2, 2, 3, 2, false, false}, {12, 1, 6, 6, 2, 3, 1, false, false},
    {12, 2, 6, 3, 2, 3, 2, false, false}, {16, 1, 6, 4, 2, 3, 2, false, true}, {16, 2, 6, 4, 2, 3, 2, false, true},
    {24, 1, 6, 3, 2, 3, 2, true, true},   {24, 2, 6, 3, 2, 3, 2, true, true},  {24, 4, 6, 3, 2, 3, 4, false, true},
    {32, 1, 6, 4, 2, 3, 2, true, true},   {32, 2, 6, 4, 2, 3, 2, true, true},  {32, 4, 6, 4, 2, 3, 4, false, true},
};

static bool check_symbols(const struct bb_csi_rs *csi_rs, const struct row *row, struct bb_grant_fault *fault)
{
    if (csi_rs->symbol < 0 || csi_rs->symbol > BB_SYMBOLS - row->symbols)
        return bb_refuse(fault, "symbol", "%d is out of range for row %d (0 to %d)", csi_rs->symbol, csi_rs->row,
                         BB_SYMBOLS - row->symbols);
    if (!row->has_l_1)
        return true;
    if (csi_rs->second_symbol < 2 || csi_rs->second_symbol > 12)
        return bb_refuse(fault, "second_symbol", "%d is out of range (2 to 12); row %d needs it", csi_rs->second_symbol,
                         csi_rs->row);
    int apart = csi_rs->second_symbol - csi_rs->symbol;
    return apart >= row->symbols || -apart >= row->symbols ||
           bb_refuse(fault, "second_symbol", "%d is too near symbol %d, since row %d takes %d symbols from each",
                     csi_rs->second_symbol, csi_rs->symbol, csi_rs->row, row->symbols);
}

static bool check_density(const struct bb_csi_rs *csi_rs, const struct row *row, struct bb_grant_fault *fault)
{
    bool is_halved = csi_rs->density == BB_DENSITY_EVEN || csi_rs->density == BB_DENSITY_ODD;
    bool allowed = csi_rs->row == 1 ? csi_rs->density == BB_DENSITY_3
                                    : csi_rs->density == BB_DENSITY_1 || (is_halved && row->may_halve);
    return allowed || bb_refuse(fault, "density", "that of row %d is %s", csi_rs->row,
                                csi_rs->row == 1 ? "3"
                                : row->may_halve ? "1, even or odd"
                                                 : "1");
}

bool bb_csi_rs_check(const struct bb_csi_rs *csi_rs, const struct bb_cell *cell, struct bb_grant_fault *fault)
{
    const struct bb_allowed ranges[] = {
        {"row", csi_rs->row, 1, BB_CSI_RS_ROWS},
        {"prb_start", csi_rs->prb_start, 0, cell->prbs - 1},
        {"prbs", csi_rs->prbs, 1, cell->prbs - bb_clamp(csi_rs->prb_start, 0, cell->prbs)},
        {"scrambling_id", csi_rs->scrambling_id, 0, 1023},
    };
    if (!bb_check_allowed(ranges, BB_COUNT(ranges), fault))
        return false;
    const struct row *row = &rows[csi_rs->row - 1];
    if ((unsigned)csi_rs->bitmap >> row->bitmap_bits || bb_popcount((unsigned)csi_rs->bitmap) != row->ones)
        return bb_refuse(fault, "bitmap", "%d does not suit row %d, which sets %d of the lowest %d bits",
                         csi_rs->bitmap, csi_rs->row, row->ones, row->bitmap_bits);
    return check_symbols(csi_rs, row, fault) && check_density(csi_rs, row, fault);
}

struct bb_csi_rs_pattern bb_csi_rs_pattern_of(const struct bb_csi_rs *csi_rs)
{
    const struct row *row = &rows[csi_rs->row - 1];
    struct bb_csi_rs_pattern pattern = {
        .ports = row->ports, .cdm_symbols = row->cdm_symbols, .density = (uint8_t)csi_rs->density};
    BB_EACH_BIT (place, (unsigned)csi_rs->bitmap)
        pattern.subcarriers |= (uint16_t)((csi_rs->row == 1 ? 0x111 : row->subcarriers) << place * row->step);
    for (int nth = 0; nth < row->symbols << row->has_l_1; nth++) {
        int symbol = nth < row->symbols ? csi_rs->symbol + nth : csi_rs->second_symbol + nth - row->symbols;
        pattern.order[nth] = (uint8_t)symbol;
        pattern.symbols |= (uint16_t)(1 << symbol);
    }
    return pattern;
}

struct bb_re_set bb_csi_rs_res(const struct bb_csi_rs *csi_rs)
{
    struct bb_csi_rs_pattern pattern = bb_csi_rs_pattern_of(csi_rs);
    struct bb_re_set res = {.symbols = pattern.symbols, .subcarriers = pattern.subcarriers};
    bb_prb_bits_add(&res.prbs, csi_rs->prb_start, csi_rs->prbs);
    uint32_t parities =
        (bb_csi_rs_has_prb(&pattern, 0) ? 0x55555555 : 0) | (bb_csi_rs_has_prb(&pattern, 1) ? 0xaaaaaaaa : 0);
    for (int word = 0; word < BB_PRB_SET_WORDS; word++)
        res.prbs.words[word] &= parities;
    return res;
}
