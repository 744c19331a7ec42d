#include "kernels/cpu/ifft.h"

#include <string.h>

#include "kernels/common/level.h"

struct scratch {
    struct bb_complex bins[BB_MAX_FFT], samples[BB_MAX_FFT];
    struct bb_complex subcarriers[BB_MAX_PRBS * BB_SUBCARRIERS];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

void bb_narrow(const float *values, int count, float gain, int16_t *out)
{
    /* Adding 1.5 times 2^23 leaves the rounded value in the low bits, in a form that compilers vectorise. */
    const float offset = 0x1.8p23f;
    for (int i = 0; i < count; i++) {
        float value = values[i] * gain + offset;
        int32_t bits;
        memcpy(&bits, &value, sizeof bits);
        int level = bb_clamp(bits, 0x4b400000 + INT16_MIN, 0x4b400000 + INT16_MAX) - 0x4b400000;
        out[i] = (int16_t)((bits & INT32_MAX) > 0x7f800000 ? 0 : level);
    }
}

static uint32_t count_clips(const int16_t *values, size_t count)
{
    uint32_t clips = 0;
    for (size_t i = 0; i < count; i++)
        clips += bb_is_clipped(values[i]);
    return clips;
}

void bb_synthesize(const struct bb_cpu *cpu, const struct bb_synthesis *job, struct bb_range range)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_cell *cell = job->cell;
    size_t size = (size_t)cell->fft_size, half = (size_t)cell->prbs * BB_SUBCARRIERS / 2, value = sizeof *job->grid;
    for (int antenna = range.first; antenna < range.first + range.count; antenna++)
        for (int symbol = range.symbol_start; symbol < range.symbol_start + range.symbols; symbol++) {
            for (int prb = 0; prb < cell->prbs; prb++)
                cpu->loops->scatter(job->grid + bb_grid_index(cell->antennas, prb, antenna, symbol),
                                    bb_conj(job->plan->turn[symbol]), 1, scratch->subcarriers + prb * BB_SUBCARRIERS,
                                    0);
            memcpy(scratch->bins, scratch->subcarriers + half, half * value);
            memset(scratch->bins + half, 0, (size - 2 * half) * value);
            memcpy(scratch->bins + size - half, scratch->subcarriers, half * value);
            bb_fft_run(job->inverse, scratch->bins, scratch->samples);

            int16_t *row = (int16_t *)(job->samples + bb_cell_row_offset(cell, symbol, antenna));
            size_t prefix = (size_t)job->plan->prefix[symbol];
            bb_narrow((const float *)scratch->samples, 2 * cell->fft_size, job->gain, row + 2 * prefix);
            memcpy(row, row + 2 * size, 2 * prefix * sizeof *row);
            if (job->clips)
                job->clips[symbol * cell->antennas + antenna] = count_clips(row, 2 * (prefix + size));
        }
}

void bb_cpu_ifft(const struct bb_cpu *cpu, const struct bb_fft_plan *inverse, const struct bb_work *work,
                 struct bb_range range)
{
    struct bb_synthesis job = {&work->cell,   work->plan, inverse, work->grid, bb_downlink_gain(&work->cell),
                               work->samples, work->clips};
    bb_synthesize(cpu, &job, range);
}
