#include "nr/cell.h"

#include <math.h>
#include <string.h>

int bb_cell_slot_samples(const struct bb_cell *cell, int64_t number)
{
    int samples = 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        samples += bb_cell_prefix(cell, number, symbol) + cell->fft_size;
    return samples;
}

static unsigned symbols_of(const struct bb_cell *cell, int64_t number, char letter, unsigned special)
{
    int64_t period = (int64_t)strlen(cell->tdd_pattern);
    if (period == 0 || cell->tdd_pattern[number % period] == letter)
        return BB_ALL_SYMBOLS;
    return cell->tdd_pattern[number % period] == 'S' ? special : 0;
}

unsigned bb_cell_uplink_symbols(const struct bb_cell *cell, int64_t number)
{
    return symbols_of(cell, number, 'U', BB_ALL_SYMBOLS & BB_ALL_SYMBOLS << (BB_SYMBOLS - cell->special_uplink));
}

unsigned bb_cell_downlink_symbols(const struct bb_cell *cell, int64_t number)
{
    return symbols_of(cell, number, 'D', (1u << cell->special_downlink) - 1);
}

unsigned bb_cell_symbols(const struct bb_cell *cell, int64_t number)
{
    return cell->direction == BB_UPLINK ? bb_cell_uplink_symbols(cell, number) : bb_cell_downlink_symbols(cell, number);
}

const char *bb_direction_name(enum bb_direction direction)
{
    return direction == BB_UPLINK ? "uplink" : "downlink";
}

double bb_cell_carrier_phase(const struct bb_cell *cell, int64_t number, int symbol)
{
    int per_subframe = cell->scs_khz / 15;
    int in_subframe = (int)(number % per_subframe) * BB_SYMBOLS + symbol;
    int usual_prefix = bb_cell_prefix(cell, 0, 1);
    int longer_prefixes = in_subframe / (7 * per_subframe) + 1;
    int64_t first_sample = in_subframe * (cell->fft_size + usual_prefix) + usual_prefix +
                           longer_prefixes * (bb_cell_prefix(cell, 0, 0) - usual_prefix);
    /* Whole cycles are dropped in integers: a double would lose the fraction at millimetre-wave carriers. */
    int64_t rate = (int64_t)cell->fft_size * cell->scs_khz * 1000;
    return -2 * M_PI * (double)(cell->carrier_hz % rate * first_sample % rate) / (double)rate;
}

int bb_cell_window_advance(const struct bb_cell *cell)
{
    int prefix = bb_cell_prefix(cell, 0, 1);
    double offset = 1e-6 * cell->ta_offset_ns * cell->scs_khz * cell->fft_size;
    return bb_clamp((int)lround(cell->fft_advance * prefix + offset), 0, prefix);
}

int bb_default_fft_size(int prbs)
{
    int size = 128;
    while (100 * BB_SUBCARRIERS * prbs > 85 * size)
        size *= 2;
    return size;
}

double bb_cell_carrier_dbfs(const struct bb_cell *cell, double level_dbfs)
{
    return level_dbfs + 10 * log10(cell->prbs * BB_SUBCARRIERS);
}

double bb_default_level_dbfs(const struct bb_cell *cell)
{
    /* At an RMS of LEAST_STEPS, rounding leaves an EVM of 0.9 %. At 44 it would pass 1 % for 64QAM. Above LOUDEST_DBFS,
     * the peaks of a precoded element would clip. */
    enum { LEAST_STEPS = 45, LOUDEST_DBFS = -15 };
    if (cell->split == BB_SPLIT_8)
        return LOUDEST_DBFS;
    int bits = cell->compression == BB_COMPRESSION_NONE ? cell->iq_bits : 16;
    double carried = 20 * log10(ldexp(LEAST_STEPS, 1 - bits));
    return fmin(fmax(BB_USUAL_CARRIER_DBFS - bb_cell_carrier_dbfs(cell, 0), carried), LOUDEST_DBFS);
}
