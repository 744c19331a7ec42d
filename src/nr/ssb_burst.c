#include "nr/ssb_burst.h"

enum { HALF_FRAME_MS = 5, LONGEST_PERIOD_MS = 160, USUAL_PERIOD_MS = 20 };

/* First symbols, which repeat every `step`. With L_max 64, one repetition is left out after each four. */
static const struct pattern {
    int scs_khz, count, step;
    uint8_t firsts[8];
} patterns[] = {
    [BB_SSB_CASE_A] = {15, 2, 14, {2, 8}},
    [BB_SSB_CASE_B] = {30, 4, 28, {4, 8, 16, 20}},
    [BB_SSB_CASE_C] = {30, 2, 14, {2, 8}},
    [BB_SSB_CASE_D] = {120, 4, 28, {4, 8, 16, 20}},
    [BB_SSB_CASE_E] = {240, 8, 56, {8, 12, 16, 20, 32, 36, 40, 44}},
};

int bb_ssb_case_scs_khz(enum bb_ssb_case pattern)
{
    return patterns[pattern].scs_khz;
}

int bb_ssb_first_symbol(enum bb_ssb_case pattern, int index)
{
    const struct pattern *own = &patterns[pattern];
    int n = index / own->count;
    return own->firsts[index % own->count] + own->step * (n + n / 4);
}

/* In the carrier's symbols. */
static int first_symbol(const struct bb_ssb_burst *burst, const struct bb_cell *cell, int index)
{
    return bb_ssb_first_symbol(burst->pattern, index) * cell->scs_khz / patterns[burst->pattern].scs_khz;
}

int bb_ssb_offset_of(const struct bb_cell *cell, int subcarrier_start)
{
    return subcarrier_start % BB_SUBCARRIERS * (cell->scs_khz == 30 ? 2 : 1);
}

void bb_mib_pack(const struct bb_mib *mib, int sfn, int k_ssb, uint8_t payload[BB_SSB_PAYLOAD_BYTES])
{
    bool is_wider = mib->common_scs_khz == 30 || mib->common_scs_khz == 120;
    /* The first bit chooses the MIB among the BCCH's messages, and the last is spare. */
    int bits = sfn >> 4 << 17 | is_wider << 16 | (k_ssb & 15) << 12 | (mib->type_a_position == 3) << 11 |
               mib->pdcch_config_sib1 << 3 | !mib->barred << 2 | mib->forbids_reselection << 1;
    for (int i = 0; i < BB_SSB_PAYLOAD_BYTES; i++)
        payload[i] = (uint8_t)(bits >> (16 - 8 * i));
}

struct bb_ssb_burst bb_ssb_burst_default(const struct bb_cell *cell)
{
    bool is_fr2 = cell->scs_khz >= 60;
    int prbs = BB_SSB_SUBCARRIERS / BB_SUBCARRIERS * (cell->scs_khz == 60 ? 2 : 1);
    return (struct bb_ssb_burst){
        .pattern = is_fr2                ? BB_SSB_CASE_D
                   : cell->scs_khz == 30 ? BB_SSB_CASE_C
                                         : BB_SSB_CASE_A,
        .l_max = is_fr2                ? BB_MOST_L_MAX
                 : cell->scs_khz == 30 ? 8
                                       : 4,
        .positions = {1, {1}},
        .period_ms = USUAL_PERIOD_MS,
        .subcarrier_start = bb_max(cell->prbs - prbs, 0) / 2 * BB_SUBCARRIERS,
        .mib = {.common_scs_khz = cell->scs_khz, .type_a_position = 2},
    };
}

static bool check_pattern(const struct bb_ssb_burst *burst, const struct bb_cell *cell, struct bb_grant_fault *fault)
{
    int scs_khz = patterns[burst->pattern].scs_khz, letter = 'A' + (int)burst->pattern;
    if (scs_khz != cell->scs_khz && scs_khz != 2 * cell->scs_khz)
        return bb_refuse(fault, "case", "%c has %d kHz, and an SSB must have the carrier's %d or twice that", letter,
                         scs_khz, cell->scs_khz);
    if (scs_khz != cell->scs_khz && cell->split != BB_SPLIT_8)
        return bb_refuse(fault, "case", "%c has twice the carrier's spacing, which needs split 8", letter);
    bool is_fr2 = burst->pattern >= BB_SSB_CASE_D;
    if (is_fr2 ? burst->l_max != BB_MOST_L_MAX : burst->l_max != 4 && burst->l_max != 8)
        return bb_refuse(fault, "l_max", "is %d, and case %c has %s", burst->l_max, letter, is_fr2 ? "64" : "4 or 8");
    if (burst->positions.count > burst->l_max)
        return bb_refuse(fault, "positions", "has %d bits, and l_max is %d", burst->positions.count, burst->l_max);
    if (!burst->positions.words[0] && !burst->positions.words[1])
        return bb_refuse(fault, "positions", "has no 1; set one for each block that is sent");
    int lower = is_fr2 ? 60 : 15;
    return burst->mib.common_scs_khz == lower || burst->mib.common_scs_khz == 2 * lower ||
           bb_refuse(fault, "mib.common_scs_khz", "is %d, and case %c goes with %d or %d", burst->mib.common_scs_khz,
                     letter, lower, 2 * lower);
}

static bool check_timing(const struct bb_ssb_burst *burst, struct bb_grant_fault *fault)
{
    int halves = burst->period_ms / HALF_FRAME_MS;
    if (halves < 1 || burst->period_ms > LONGEST_PERIOD_MS || burst->period_ms % HALF_FRAME_MS || halves & (halves - 1))
        return bb_refuse(fault, "period_ms", "%d is not 5, 10, 20, 40, 80 or 160", burst->period_ms);
    return (burst->offset_ms >= 0 && burst->offset_ms < burst->period_ms && burst->offset_ms % HALF_FRAME_MS == 0) ||
           bb_refuse(fault, "offset_ms", "%d is not a multiple of %d below the period", burst->offset_ms,
                     HALF_FRAME_MS);
}

/* A TDD pattern divides 20 ms, so the bursts of that long show all that can happen. */
static bool check_downlink(const struct bb_ssb_burst *burst, const struct bb_cell *cell, struct bb_grant_fault *fault)
{
    int length = BB_SSB_SYMBOLS * cell->scs_khz / patterns[burst->pattern].scs_khz;
    for (int ms = burst->offset_ms; ms < burst->offset_ms + USUAL_PERIOD_MS; ms += burst->period_ms)
        for (int index = 0; index < burst->positions.count; index++) {
            int first = first_symbol(burst, cell, index), number = ms * cell->scs_khz / 15 + first / BB_SYMBOLS;
            first %= BB_SYMBOLS;
            if (bb_bit_at(burst->positions.words, index) &&
                bb_symbols_in(first, first + length) & ~bb_cell_downlink_symbols(cell, number))
                return bb_refuse(
                    fault, "positions",
                    "block %d takes symbols %d to %d of sfn %d slot %d, which are not all the downlink's in "
                    "tdd_pattern %s; leave it out",
                    index, first, first + length - 1, bb_cell_sfn(cell, number), bb_cell_slot_in_frame(cell, number),
                    cell->tdd_pattern);
        }
    return true;
}

bool bb_ssb_burst_check(const struct bb_ssb_burst *burst, const struct bb_cell *cell, struct bb_grant_fault *fault)
{
    const struct bb_allowed ranges[] = {
        {"case", (int)burst->pattern, BB_SSB_CASE_A, BB_SSB_CASE_E},
        {"mib.type_a_position", burst->mib.type_a_position, 2, 3},
        {"mib.pdcch_config_sib1", burst->mib.pdcch_config_sib1, 0, UINT8_MAX},
    };
    return bb_check_allowed(ranges, BB_COUNT(ranges), fault) && check_pattern(burst, cell, fault) &&
           check_timing(burst, fault) && check_downlink(burst, cell, fault);
}

int bb_ssb_burst_blocks(const struct bb_ssb_burst *burst, const struct bb_cell *cell, int64_t number,
                        struct bb_ssb blocks[BB_MAX_SSBS])
{
    int per_ms = cell->scs_khz / 15, count = 0;
    int slot = (int)(number % (burst->period_ms * per_ms)) - burst->offset_ms * per_ms;
    if (slot < 0 || slot >= HALF_FRAME_MS * per_ms)
        return 0;
    BB_EACH_BIT (index, burst->positions.words[0] | (uint64_t)burst->positions.words[1] << 32) {
        int first = first_symbol(burst, cell, index);
        if (first / BB_SYMBOLS != slot)
            continue;
        blocks[count] =
            (struct bb_ssb){.index = index,
                            .l_max = burst->l_max,
                            .symbol_start = first % BB_SYMBOLS,
                            .subcarrier_start = burst->subcarrier_start,
                            .k_ssb = burst->k_ssb,
                            .power_db = burst->power_db,
                            .pss_db = burst->pss_db,
                            .double_spacing = patterns[burst->pattern].scs_khz != cell->scs_khz,
                            .precoding = {.count = burst->pmis[index] != 0,
                                          .pmis = {burst->pmis[index]},
                                          .beams = {burst->beam_ids[index] != 0, {burst->beam_ids[index]}}}};
        bb_mib_pack(&burst->mib, bb_cell_sfn(cell, number), burst->k_ssb, blocks[count++].payload);
    }
    return count;
}
