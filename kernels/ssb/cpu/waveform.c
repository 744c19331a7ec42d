#include "kernels/ssb/cpu/waveform.h"

#include <string.h>

#include "kernels/ofdm/level.h"
#include "kernels/ssb/waveform.h"

enum { MOST_SAMPLES = 2 * BB_MAX_FFT, RUN = 8 }; /* a loop of constant length is vectorised */

struct scratch {
    struct bb_transform_scratch transform;
    struct bb_complex bins[BB_MAX_FFT], period[BB_MAX_FFT], waveform[MOST_SAMPLES], sum[MOST_SAMPLES];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

/* The carrier's transform of every other bin gives a half's samples, and those of its prefix before them. */
static void modulate_half(const struct bb_cpu *cpu, const struct bb_fft_plan *inverse, const struct bb_work *work,
                          const struct bb_planned_ssb *ssb, int symbol, int half)
{
    struct scratch *scratch = cpu->scratch;
    int size = work->cell.fft_size, lowest = bb_ssb_lowest_frequency(ssb, &work->cell);
    memset(scratch->bins, 0, (size_t)size * sizeof *scratch->bins);
    for (int k = 0; k < BB_SSB_SUBCARRIERS; k++)
        scratch->bins[lowest + 2 * k + (lowest + 2 * k < 0 ? size : 0)] = bb_ssb_half_value(ssb, symbol, half, k);
    struct bb_transform_job dft = {inverse, BB_SAMPLES_CF32, .out = scratch->period};
    for (int part = 0; part < 8; part++)
        dft.eighths[part] = scratch->bins + part * size / 8;
    cpu->loops->transform(&dft, &scratch->transform);
    int start = bb_ssb_half_start(work, symbol, half);
    int prefix = start - (half ? bb_ssb_half_start(work, symbol, 0) + size / 2 : 0);
    memcpy(scratch->waveform + start - prefix, scratch->period + size - prefix,
           (size_t)prefix * sizeof *scratch->period);
    memcpy(scratch->waveform + start, scratch->period, (size_t)size / 2 * sizeof *scratch->period);
}

static void add_run(const int16_t *restrict row, struct bb_complex weight, const float *restrict waveform,
                    float *restrict sum)
{
    for (int i = 0; i < 2 * RUN; i += 2) {
        sum[i] = (float)row[i] + (weight.re * waveform[i] - weight.im * waveform[i + 1]);
        sum[i + 1] = (float)row[i + 1] + (weight.re * waveform[i + 1] + weight.im * waveform[i]);
    }
}

/* A row has room for whole runs. */
static void add_to_row(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_complex weight, int antenna,
                       int symbol)
{
    struct scratch *scratch = cpu->scratch;
    int16_t *row = (int16_t *)(work->samples + bb_cell_row_offset(&work->cell, symbol, antenna));
    int length = work->plan->prefix[symbol] + work->cell.fft_size;
    for (int n = 0; n < length; n += RUN)
        add_run(row + 2 * n, weight, (const float *)(scratch->waveform + n), (float *)(scratch->sum + n));
    work->clips[symbol * work->cell.antennas + antenna] =
        (uint32_t)cpu->loops->to_int16((const float *)scratch->sum, 2 * length, 1, row);
}

void bb_cpu_add_ssb_waveforms(const struct bb_cpu *cpu, const struct bb_fft_plan *inverse, const struct bb_work *work,
                              struct bb_range range)
{
    const struct bb_planned_ssb *all = bb_plan_ssbs(work->plan);
    for (const struct bb_planned_ssb *ssb = all; ssb < all + work->plan->lists[BB_SSB].count; ssb++)
        BB_EACH_BIT (symbol, bb_ssb_waveform_symbols(ssb) & bb_range_symbols(range)) {
            for (int half = 0; half < 2; half++)
                modulate_half(cpu, inverse, work, ssb, symbol, half);
            for (int antenna = range.first; antenna < range.first + range.count; antenna++) {
                struct bb_complex weight = bb_ssb_antenna_weight(work->plan, ssb, antenna);
                if (bb_cpower(weight) > 0)
                    add_to_row(cpu, work, bb_cscale(weight, bb_downlink_gain(&work->cell)), antenna, symbol);
            }
        }
}
