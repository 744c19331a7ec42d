#include "nr/prach_section.h"

#include <math.h>

int bb_prach_row_prbs(const struct bb_cell *cell, enum bb_prach_format format)
{
    return bb_prach_prbs(cell, format) * 1000 * cell->scs_khz / bb_prach_spacing_hz(cell, format);
}

static int frequency_offset(const struct bb_cell *cell, const struct bb_prach *prach)
{
    int bins = 1000 * cell->scs_khz / bb_prach_spacing_hz(cell, prach->format);
    return bins * BB_SUBCARRIERS * (2 * prach->prb_start - cell->prbs);
}

static int k_bar(const struct bb_cell *cell, const struct bb_prach *prach)
{
    return bb_prach_place(cell, prach, 0).first_bin - frequency_offset(cell, prach) / 2;
}

int bb_prach_row_guard(const struct bb_cell *cell, const struct bb_prach *prach)
{
    return cell->prach_guard_omitted ? 0 : k_bar(cell, prach);
}

int bb_prach_row_skip(const struct bb_cell *cell, const struct bb_prach *prach)
{
    return cell->prach_guard_omitted ? k_bar(cell, prach) : 0;
}

/* A long format counts symbols of 15 kHz, and begins with the one in which its prefix ends. */
static int first_label(const struct bb_cell *cell, const struct bb_prach *prach)
{
    enum { SYMBOL_KAPPAS = 2048 + 144 };
    const struct bb_prach_shape *shape = bb_prach_shape(prach->format);
    if (!bb_prach_is_long(prach->format))
        return prach->symbol_start;
    return bb_min(prach->symbol_start / (cell->scs_khz / 15) + shape->prefix / SYMBOL_KAPPAS,
                  BB_SYMBOLS - shape->repetitions);
}

struct bb_prach_section bb_prach_section_of(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number)
{
    double ticks_per_sample = BB_PRACH_TICK_HZ / (1e3 * cell->scs_khz * cell->fft_size);
    return (struct bb_prach_section){
        .number = number,
        .id = prach->symbol_start * BB_MAX_PRACH_FDM + prach->frequency_index,
        .filter = !bb_prach_is_long(prach->format) ? BB_FILTER_SHORT
                  : prach->format == BB_PRACH_3    ? BB_FILTER_5000_HZ
                                                   : BB_FILTER_1250_HZ,
        .symbol = first_label(cell, prach),
        .repetitions = bb_prach_shape(prach->format)->repetitions,
        .prbs = bb_prach_row_prbs(cell, prach->format),
        .spacing_hz = bb_prach_spacing_hz(cell, prach->format),
        .time_offset = (int)lround(bb_prach_place(cell, prach, number).body * ticks_per_sample),
        .frequency_offset = frequency_offset(cell, prach),
    };
}

int bb_prach_prbs_due(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number)
{
    bool ends = prach->slots_ago == bb_prach_slots(cell, prach, number - prach->slots_ago) - 1;
    return ends ? bb_prach_shape(prach->format)->repetitions * bb_prach_row_prbs(cell, prach->format) : 0;
}

/* Radios differ in how they label long rows, so any two long occasions of a slot may meet. */
bool bb_prach_share_labels(const struct bb_prach *first, const struct bb_prach *second)
{
    bool is_long = bb_prach_is_long(first->format);
    if (first->slots_ago != second->slots_ago || is_long != bb_prach_is_long(second->format))
        return false;
    return is_long || (first->symbol_start < second->symbol_start + bb_prach_shape(second->format)->repetitions &&
                       second->symbol_start < first->symbol_start + bb_prach_shape(first->format)->repetitions);
}
