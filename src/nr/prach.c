#include "nr/prach.h"

#include <math.h>

const struct bb_prach_shape *bb_prach_shape(enum bb_prach_format format)
{
    static const struct bb_prach_shape shapes[BB_PRACH_FORMATS] = {
        {"0", BB_PRACH_LONG, 1, 3168, 0},  {"1", BB_PRACH_LONG, 2, 21024, 0},   {"2", BB_PRACH_LONG, 4, 4688, 0},
        {"3", BB_PRACH_LONG, 4, 3168, 0},  {"A1", BB_PRACH_SHORT, 2, 288, 2},   {"A2", BB_PRACH_SHORT, 4, 576, 4},
        {"A3", BB_PRACH_SHORT, 6, 864, 6}, {"B1", BB_PRACH_SHORT, 2, 216, 2},   {"B2", BB_PRACH_SHORT, 4, 360, 4},
        {"B3", BB_PRACH_SHORT, 6, 504, 6}, {"B4", BB_PRACH_SHORT, 12, 936, 12}, {"C0", BB_PRACH_SHORT, 1, 1240, 2},
        {"C2", BB_PRACH_SHORT, 4, 2048, 6}};
    return &shapes[format];
}

int bb_prach_spacing_hz(const struct bb_cell *cell, enum bb_prach_format format)
{
    return !bb_prach_is_long(format) ? 1000 * cell->scs_khz : format == BB_PRACH_3 ? 5000 : 1250;
}

/* K of 5.3.2. */
static int bins_per_subcarrier(const struct bb_cell *cell, enum bb_prach_format format)
{
    return 1000 * cell->scs_khz / bb_prach_spacing_hz(cell, format);
}

int bb_prach_prbs(const struct bb_cell *cell, enum bb_prach_format format)
{
    return bb_ceil_div(bb_prach_shape(format)->length, BB_SUBCARRIERS * bins_per_subcarrier(cell, format));
}

/* The barred k of table 6.3.3.2-1. */
static int guard_bins(const struct bb_cell *cell, enum bb_prach_format format)
{
    switch (bins_per_subcarrier(cell, format)) {
    case 1:
        return 2;
    case 3:
        return 12;
    case 6:
        return 10;
    case 12:
        return 7;
    case 24:
        return 1;
    default:
        return 133;
    }
}

/* Tables 6.3.3.1-5 to 6.3.3.1-7. */
int bb_prach_shift_step(enum bb_prach_format format, enum bb_restricted_set set, int zero_correlation_zone)
{
    static const int16_t long_steps[2][3][BB_PRACH_ZONES] = {
        {{0, 13, 15, 18, 22, 26, 32, 38, 46, 59, 76, 93, 119, 167, 279, 419},
         {15, 18, 22, 26, 32, 38, 46, 55, 68, 82, 100, 128, 158, 202, 237, -1},
         {15, 18, 22, 26, 32, 38, 46, 55, 68, 82, 100, 118, 137, -1, -1, -1}},
        {{0, 13, 26, 33, 38, 41, 49, 55, 64, 76, 93, 119, 139, 209, 279, 419},
         {36, 57, 72, 81, 89, 94, 103, 112, 121, 132, 137, 152, 173, 195, 216, 237},
         {36, 57, 60, 63, 65, 68, 71, 77, 81, 85, 97, 109, 122, 137, -1, -1}}};
    static const int16_t short_steps[BB_PRACH_ZONES] = {0, 2, 4, 6, 8, 10, 12, 13, 15, 17, 19, 23, 27, 34, 46, 69};
    if ((unsigned)zero_correlation_zone >= BB_PRACH_ZONES || (unsigned)set > BB_RESTRICTED_B)
        return -1;
    if (bb_prach_is_long(format))
        return long_steps[format == BB_PRACH_3][set][zero_correlation_zone];
    return set == BB_UNRESTRICTED ? short_steps[zero_correlation_zone] : -1;
}

int bb_prach_zone(enum bb_prach_format format, enum bb_restricted_set set, int shift_step)
{
    for (int zone = 0; shift_step >= 0 && zone < BB_PRACH_ZONES; zone++)
        if (bb_prach_shift_step(format, set, zone) == shift_step)
            return zone;
    return -1;
}

static int last_zone(const struct bb_prach *prach)
{
    int zone = BB_PRACH_ZONES - 1;
    while (bb_prach_shift_step(prach->format, prach->restricted_set, zone) < 0)
        zone--;
    return zone;
}

bool bb_prach_check(const struct bb_cell *cell, const struct bb_prach *prach, struct bb_grant_fault *fault)
{
    const struct bb_allowed kinds[] = {{"format", (int)prach->format, 0, BB_PRACH_FORMATS - 1},
                                       {"restricted_set", (int)prach->restricted_set, 0, BB_RESTRICTED_B}};
    if (cell->split == BB_SPLIT_7_2 && !cell->has_prach)
        return bb_refuse(fault, "channel", "with split 7.2, prach needs fronthaul.prach_eaxc or uplink.prach");
    if (!bb_check_allowed(kinds, BB_COUNT(kinds), fault))
        return false;
    const struct bb_prach_shape *shape = bb_prach_shape(prach->format);
    bool is_long = bb_prach_is_long(prach->format);
    if (is_long && cell->scs_khz > 60)
        return bb_refuse(fault, "format", "%s is long, and at %d kHz only short formats exist", shape->name,
                         cell->scs_khz);
    if (!is_long && prach->restricted_set != BB_UNRESTRICTED)
        return bb_refuse(fault, "restricted_set", "format %s has none; only formats 0 to 3 do", shape->name);
    int prbs = bb_prach_prbs(cell, prach->format);
    if (prbs > cell->prbs)
        return bb_refuse(fault, "format", "%s takes %d PRBs, and the carrier has %d", shape->name, prbs, cell->prbs);
    const struct bb_allowed ranges[] = {
        {"symbol_start", prach->symbol_start, 0, BB_SYMBOLS - bb_max(shape->symbols, 1)},
        {"prb_start", prach->prb_start, 0, cell->prbs - prbs},
        {"root_index", prach->root_index, 0, shape->length - 2},
        {"zero_correlation_zone", prach->zero_correlation_zone, 0, last_zone(prach)},
        {"frequency_index", prach->frequency_index, 0, BB_MAX_PRACH_FDM - 1}};
    return bb_check_allowed(ranges, BB_COUNT(ranges), fault);
}

/* Where a symbol begins, in samples from the start of a slot. Symbols from 14 on are of the slots that follow. */
static int symbol_start(const struct bb_cell *cell, int64_t number, int symbol)
{
    /* A subframe has a power of two of slots, and two symbols whose prefix is longer. */
    int per_subframe = cell->scs_khz / 15, first = (int)(number & (per_subframe - 1)) * BB_SYMBOLS;
    int longer = bb_ceil_div(first + symbol, 7 * per_subframe) - bb_ceil_div(first, 7 * per_subframe);
    return (symbol * (BB_FFT_STEP + 9) + longer * per_subframe) * (cell->fft_size / BB_FFT_STEP);
}

struct bb_prach_place bb_prach_place(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number)
{
    const struct bb_prach_shape *shape = bb_prach_shape(prach->format);
    int bins = bins_per_subcarrier(cell, prach->format), usual_prefix = bb_cell_prefix(cell, 0, 1);
    struct bb_prach_place place = {.period = bins * cell->fft_size,
                                   .first_bin = bins * BB_SUBCARRIERS / 2 * (2 * prach->prb_start - cell->prbs) +
                                                guard_bins(cell, prach->format)};
    place.start = symbol_start(cell, number, prach->symbol_start);
    int units = shape->prefix * (bb_prach_is_long(prach->format) ? cell->scs_khz / 15 : 1);
    place.body = place.start + units * (cell->fft_size / 2048.0);
    /* A short format's prefix grows by 16 kappa for each half subframe that begins during it, as the symbols' do. */
    int symbols = bb_min(bb_ceil_div(shape->prefix + 2048 * shape->repetitions, 2048 + 144), shape->symbols);
    symbols = prach->short_prefix ? bb_min(symbols, 1) : symbols;
    place.body += symbol_start(cell, number, prach->symbol_start + symbols) - place.start -
                  symbols * (usual_prefix + cell->fft_size);
    place.end = (int)ceil(place.body) + shape->repetitions * place.period;
    return place;
}

/* The first symbol after it, counted from its first slot's. */
static int end_symbol(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number)
{
    int end = bb_prach_place(cell, prach, number).end;
    int symbol = bb_ceil_div(end, (BB_FFT_STEP + 9) * (cell->fft_size / BB_FFT_STEP));
    return symbol - (symbol_start(cell, number, symbol - 1) >= end);
}

int bb_prach_slots(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number)
{
    return bb_prach_is_long(prach->format) ? bb_ceil_div(end_symbol(cell, prach, number), BB_SYMBOLS) : 1;
}

unsigned bb_prach_symbols(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number, int nth)
{
    return bb_symbols_in(nth ? 0 : prach->symbol_start,
                         bb_clamp(end_symbol(cell, prach, number) - nth * BB_SYMBOLS, 0, BB_SYMBOLS));
}

bool bb_prach_is_in_uplink(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number)
{
    for (int nth = 0, slots = cell->tdd_pattern[0] ? bb_prach_slots(cell, prach, number) : 0; nth < slots; nth++)
        if (bb_prach_symbols(cell, prach, number, nth) & ~bb_cell_uplink_symbols(cell, number + nth))
            return false;
    return true;
}
