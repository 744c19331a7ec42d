#include "api/samples.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "bbpool/bbpool.h"
#include "kernels/ofdm/level.h"
#include "recording/sigmf_samples.h"

/* Of a resource element of the downlink's grid. It leaves 24 dB for precoding and the peaks of QAM. */
enum { GRID_LEVEL_DBFS = -24, FULL_SCALE = 32768 };

void bb_samples_configure(struct bb_cell_config *config, unsigned flags)
{
    struct bb_cell *cell = &config->cell;
    struct bb_downlink_config *downlink = &config->downlink;
    cell->split = flags & BBPOOL_GRID ? BB_SPLIT_7_2 : BB_SPLIT_8;
    cell->sample_format = flags & BBPOOL_CF32 ? BB_SAMPLES_CF32 : BB_SAMPLES_CI16;
    if (!(flags & BBPOOL_GRID))
        return;
    cell->compression = BB_COMPRESSION_NONE;
    cell->iq_bits = 16;
    cell->phase_compensation = BB_PHASE_BY_RADIO;
    for (int direction = 0; direction < BB_DIRECTIONS; direction++)
        config->fronthaul.wire.formats[direction] =
            (struct bb_iq_format){.compression = cell->compression, .iq_bits = 16};
    downlink->limit_dbfs += GRID_LEVEL_DBFS - downlink->level_dbfs;
    downlink->level_dbfs = GRID_LEVEL_DBFS;
    downlink->default_level = false;
}

/* Of one antenna, in complex values. */
static size_t symbol_length(const struct bb_cell *cell, int64_t number, int symbol)
{
    return (size_t)(cell->split == BB_SPLIT_7_2 ? cell->prbs * BB_SUBCARRIERS
                                                : cell->fft_size + bb_cell_prefix(cell, number, symbol));
}

size_t bb_samples_count(const struct bb_cell *cell, int64_t number)
{
    size_t count = 0;
    for (int symbol = 0; number >= 0 && symbol < BB_SYMBOLS; symbol++)
        count += 2 * (size_t)cell->antennas * symbol_length(cell, number, symbol);
    return count;
}

bool bb_samples_check(const struct bb_values *slot, size_t count, struct bb_error *error)
{
    const struct bb_cell *cell = slot->cell;
    size_t wanted = bb_samples_count(cell, slot->number), each = wanted / (size_t)cell->antennas;
    bool grid = slot->flags & BBPOOL_GRID;
    if (count != wanted)
        return bb_invalid(error, "slot %" PRId64 " has %zu values, not %zu: I and Q of %d antennas, with %s %d",
                          slot->number, wanted, count, cell->antennas, grid ? "14 symbols and prbs" : "an fft_size of",
                          grid ? cell->prbs : cell->fft_size);
    if (slot->stride == BBPOOL_INTERLEAVED)
        return !grid || bb_invalid(error, "a grid cannot be interleaved; its stride is at least %zu", each);
    return slot->stride >= each ||
           bb_invalid(error, "a stride of %zu is less than an antenna's %zu values", slot->stride, each);
}

/* Magnitudes order as their bits do, with infinity and NaN last. */
static float peak_of(const float *values, size_t count, float so_far)
{
    int32_t peak, bits;
    memcpy(&peak, &so_far, sizeof peak);
    for (size_t i = 0; i < count; i++) {
        memcpy(&bits, values + i, sizeof bits);
        peak = bb_max(peak, bits & INT32_MAX);
    }
    memcpy(&so_far, &peak, sizeof peak);
    return so_far;
}

bool bb_samples_check_uplink(struct bb_values *slot, size_t count, struct bb_error *error)
{
    if (!bb_samples_check(slot, count, error))
        return false;
    float peak = 0;
    for (size_t antenna = 0; slot->flags & BBPOOL_GRID && antenna < (size_t)slot->cell->antennas; antenna++)
        peak =
            peak_of((const float *)slot->values + antenna * slot->stride, count / (size_t)slot->cell->antennas, peak);
    slot->gain = INT16_MAX / fmaxf(peak, 2 * INT16_MAX / FLT_MAX);
    return isfinite(peak) || bb_invalid(error, "the grid has a value that is NaN or infinite");
}

static void quantise(const float *restrict from, uint16_t *restrict to, size_t count, float gain)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t level = (uint16_t)(int)(from[i] * gain + copysignf(0.5f, from[i]));
        to[i] = (uint16_t)(level << 8 | level >> 8);
    }
}

static size_t value_bytes(const struct bb_values *slot)
{
    return slot->flags & (BBPOOL_CF32 | BBPOOL_GRID) ? sizeof(float) : sizeof(int16_t);
}

/* Where an antenna's symbol is among the caller's values, if `first` complex ones of the antenna come before it. */
static char *place_of(const struct bb_values *slot, size_t first, int antenna)
{
    size_t index = slot->stride ? (size_t)antenna * slot->stride + 2 * first
                                : 2 * (first * (size_t)slot->cell->antennas + (size_t)antenna);
    return (char *)slot->values + index * value_bytes(slot);
}

static void read_symbol(const struct bb_values *slot, size_t first, size_t length, int symbol, char *rows)
{
    const struct bb_cell *cell = slot->cell;
    if (slot->stride == BBPOOL_INTERLEAVED) {
        bb_sigmf_transpose(rows + bb_cell_row_offset(cell, symbol, 0), (size_t)bb_cell_row_samples(cell),
                           place_of(slot, first, 0), (size_t)cell->antennas, (int)length, cell->antennas,
                           bb_cell_sample_bytes(cell));
        return;
    }
    for (int antenna = 0; antenna < cell->antennas; antenna++) {
        void *to = rows + bb_cell_row_offset(cell, symbol, antenna), *from = place_of(slot, first, antenna);
        if (slot->flags & BBPOOL_GRID)
            quantise(from, to, 2 * length, slot->gain);
        else
            memcpy(to, from, length * bb_cell_sample_bytes(cell));
    }
}

float bb_samples_read(const struct bb_values *slot, char *rows, struct bb_poll_hook hook)
{
    size_t first = 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; first += symbol_length(slot->cell, slot->number, symbol++)) {
        read_symbol(slot, first, symbol_length(slot->cell, slot->number, symbol), symbol, rows);
        bb_poll_hook_run(hook);
    }
    if (slot->flags & BBPOOL_GRID)
        return 20 * log10f(slot->gain / FULL_SCALE);
    return slot->flags & BBPOOL_CF32 ? 20 * log10f(2) * (float)bb_sigmf_level_slot(slot->cell, slot->number, rows) : 0;
}

/* `step` values lie between one of the caller's I and the next. */
static void write_row(const struct bb_values *slot, const int16_t *restrict from, void *restrict to, size_t length,
                      size_t step)
{
    float *floats = to;
    if (slot->flags & BBPOOL_GRID) {
        float gain = 1 / bb_downlink_gain(slot->cell);
        for (size_t i = 0; i < 2 * length; i++)
            floats[i] = gain * (float)(int16_t)((uint16_t)from[i] << 8 | (uint16_t)from[i] >> 8);
    } else if (!(slot->flags & BBPOOL_CF32)) {
        memcpy(to, from, 2 * length * sizeof *from);
    } else if (step == 2) {
        for (size_t i = 0; i < 2 * length; i++)
            floats[i] = (float)from[i] / FULL_SCALE;
    } else {
        for (size_t i = 0; i < 2 * length; i++)
            floats[i / 2 * step + i % 2] = (float)from[i] / FULL_SCALE;
    }
}

static void write_symbol(const struct bb_values *slot, size_t first, size_t length, const char *rows)
{
    const struct bb_cell *cell = slot->cell;
    if (slot->stride == BBPOOL_INTERLEAVED && !(slot->flags & BBPOOL_CF32)) {
        bb_sigmf_transpose(place_of(slot, first, 0), (size_t)cell->antennas, rows, (size_t)bb_cell_row_samples(cell),
                           cell->antennas, (int)length, bb_cell_sample_bytes(cell));
        return;
    }
    for (int antenna = 0; antenna < cell->antennas; antenna++)
        write_row(slot, (const void *)(rows + bb_cell_row_offset(cell, 0, antenna)), place_of(slot, first, antenna),
                  length, slot->stride ? 2 : 2 * (size_t)cell->antennas);
}

void bb_samples_write(const struct bb_values *slot, const char *rows)
{
    const struct bb_cell *cell = slot->cell;
    size_t first = 0, each = bb_samples_count(cell, slot->number) / (size_t)cell->antennas;
    for (int symbol = 0; rows && symbol < BB_SYMBOLS; first += symbol_length(cell, slot->number, symbol++))
        write_symbol(slot, first, symbol_length(cell, slot->number, symbol),
                     rows + bb_cell_row_offset(cell, symbol, 0));
    for (size_t antenna = 0; !rows && antenna < (size_t)cell->antennas; antenna++)
        memset((char *)slot->values + antenna * (slot->stride ? slot->stride : each) * value_bytes(slot), 0,
               each * value_bytes(slot));
}
