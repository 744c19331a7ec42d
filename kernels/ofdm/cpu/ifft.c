#include "kernels/ofdm/cpu/ifft.h"

#include <string.h>

#include "kernels/ofdm/level.h"
#include "kernels/ssb/cpu/waveform.h"

struct scratch {
    struct bb_transform_scratch transform;
    struct bb_complex samples[BB_MAX_FFT], rows[BB_SYMBOLS * (BB_MAX_FFT + BB_ROW_GAP)];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

void bb_map_subcarriers_plain(const struct bb_subcarrier_job *job)
{
    for (int prb = 0; prb < job->prbs; prb++)
        for (int symbol = 0; symbol < job->symbols; symbol++) {
            const struct bb_complex *from = job->from + prb * job->prb_stride + symbol * BB_SUBCARRIERS;
            struct bb_complex *to = job->to + symbol * job->row_stride + prb * BB_SUBCARRIERS,
                              phasor = job->phasors[symbol];
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                to[k] = bb_conj_mul(phasor, from[k]);
        }
}

int bb_to_int16_plain(const float *values, int count, float gain, int16_t *out)
{
    /* Adding 1.5 times 2^23 leaves the rounded value in the low bits, in a form that compilers vectorise. */
    const float offset = 0x1.8p23f;
    int clips = 0;
    for (int i = 0; i < count; i++) {
        float value = values[i] * gain + offset;
        int32_t bits;
        memcpy(&bits, &value, sizeof bits);
        int level = bb_clamp(bits, 0x4b400000 + INT16_MIN, 0x4b400000 + INT16_MAX) - 0x4b400000;
        out[i] = (int16_t)((bits & INT32_MAX) > 0x7f800000 ? 0 : level);
        clips += bb_is_clipped(out[i]);
    }
    return clips;
}

static void modulate_symbol(const struct bb_cpu *cpu, const struct bb_ofdm_job *job, const struct bb_complex *bins,
                            int antenna, int symbol)
{
    struct scratch *scratch = cpu->scratch;
    int size = job->cell->fft_size, prefix = job->plan->prefix[symbol];
    int16_t *row = (int16_t *)(job->samples + bb_cell_row_offset(job->cell, symbol, antenna));
    struct bb_transform_job dft = {job->inverse, BB_SAMPLES_CF32, .out = scratch->samples,
                                   .prefetch = {row, 4 * (prefix + size) / BB_CACHE_LINE}};
    for (int part = 0; part < 8; part++)
        dft.eighths[part] = bins + (part ^ 4) * size / 8;
    cpu->loops->transform(&dft, &scratch->transform);
    int clips = cpu->loops->to_int16(&scratch->samples[size - prefix].re, 2 * prefix, job->gain, row);
    clips += cpu->loops->to_int16(&scratch->samples->re, 2 * size, job->gain, row + 2 * prefix);
    if (job->clips)
        job->clips[symbol * job->cell->antennas + antenna] = (uint32_t)clips;
}

void bb_ofdm_modulate(const struct bb_cpu *cpu, const struct bb_ofdm_job *job, struct bb_range range)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_cell *cell = job->cell;
    size_t size = (size_t)cell->fft_size, stride = size + BB_ROW_GAP,
           guard = (size - (size_t)cell->prbs * BB_SUBCARRIERS) / 2;
    for (int i = 0; i < range.symbols; i++) {
        memset(scratch->rows + i * stride, 0, guard * sizeof *scratch->rows);
        memset(scratch->rows + i * stride + size - guard, 0, guard * sizeof *scratch->rows);
    }
    for (int antenna = range.first; antenna < range.first + range.count; antenna++) {
        cpu->loops->map_subcarriers(&(struct bb_subcarrier_job){
            .symbols = range.symbols,
            .prbs = cell->prbs,
            .phasors = job->plan->phase_compensation + range.symbol_start,
            .from = job->grid + bb_grid_index(cell->antennas, 0, antenna, range.symbol_start),
            .to = scratch->rows + guard,
            .row_stride = stride,
            .prb_stride = bb_grid_index(cell->antennas, 1, 0, 0),
        });
        for (int i = 0; i < range.symbols; i++)
            modulate_symbol(cpu, job, scratch->rows + i * stride, antenna, range.symbol_start + i);
    }
}

void bb_cpu_ifft(const struct bb_cpu *cpu, const struct bb_fft_plan *inverse, const struct bb_work *work,
                 struct bb_range range)
{
    struct bb_ofdm_job job = {&work->cell,   work->plan, inverse, work->grid, bb_downlink_gain(&work->cell),
                              work->samples, work->clips};
    bb_ofdm_modulate(cpu, &job, range);
    bb_cpu_add_ssb_waveforms(cpu, inverse, work, range);
}
