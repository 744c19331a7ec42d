#include "kernels/cpu/fft.h"

#include <fftw3.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct scratch {
    struct bb_complex samples[BB_MAX_FFT];
    struct bb_complex bins[BB_MAX_FFT + BB_SUBCARRIERS];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

/* FFTW's planner is not thread-safe. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

struct bb_fft_plan *bb_fft_plan_create(int size, bool inverse, bool tuned)
{
    fftwf_complex *arrays = aligned_alloc(BB_CACHE_LINE, 2 * (size_t)size * sizeof *arrays);
    if (!arrays)
        return NULL;
    pthread_mutex_lock(&planner);
    fftwf_plan plan = fftwf_plan_dft_1d(size, arrays, arrays + size, inverse ? FFTW_BACKWARD : FFTW_FORWARD,
                                        (tuned ? FFTW_MEASURE : FFTW_ESTIMATE) | FFTW_DESTROY_INPUT);
    pthread_mutex_unlock(&planner);
    free(arrays);
    return (struct bb_fft_plan *)plan;
}

void bb_fft_plan_destroy(struct bb_fft_plan *plan)
{
    pthread_mutex_lock(&planner);
    fftwf_destroy_plan((fftwf_plan)plan);
    pthread_mutex_unlock(&planner);
}

void bb_fft_run(const struct bb_fft_plan *plan, struct bb_complex *in, struct bb_complex *out)
{
    fftwf_execute_dft((fftwf_plan)plan, (fftwf_complex *)in, (fftwf_complex *)out);
}

void bb_widen_plain(const int16_t *samples, int count, struct bb_complex *out)
{
    for (int i = 0; i < count; i++)
        out[i] = bb_cmake(samples[2 * i], samples[2 * i + 1]);
}

void bb_scatter_plain(const struct bb_complex *bins, struct bb_complex turn, int prbs, struct bb_complex *out,
                      size_t prb_stride)
{
    for (int prb = 0; prb < prbs; prb++, out += prb_stride)
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            out[k] = bb_cmul(turn, *bins++);
}

/* The window's early samples take the place of the body's last, which they repeat. So the advance turns no bin. */
static void take_window(const struct bb_cpu *cpu, const struct bb_work *work, const char *body, struct bb_complex *out)
{
    int size = work->cell.fft_size, advance = work->plan->advance;
    if (work->cell.sample_format == BB_SAMPLES_CI16) {
        cpu->loops->widen((const int16_t *)body, size, out);
        bb_widen_plain((const int16_t *)body - 2 * advance, advance, out + size - advance);
    } else {
        memcpy(out, body, (size_t)(size - advance) * sizeof *out);
        memcpy(out + size - advance, body - advance * sizeof *out, (size_t)advance * sizeof *out);
    }
}

void bb_cpu_fft(const struct bb_cpu *cpu, const struct bb_fft_plan *plan, const struct bb_work *work,
                struct bb_range range)
{
    const struct bb_cell *cell = &work->cell;
    struct scratch *scratch = cpu->scratch;
    int size = cell->fft_size, half = cell->prbs * BB_SUBCARRIERS / 2, lower_prbs = (cell->prbs + 1) / 2;
    size_t prb_stride = bb_grid_index(cell->antennas, 1, 0, 0);
    for (int antenna = range.first; antenna < range.first + range.count; antenna++)
        for (int symbol = range.symbol_start; symbol < range.symbol_start + range.symbols; symbol++) {
            const char *body = work->samples + bb_cell_row_offset(cell, symbol, antenna) +
                               work->plan->prefix[symbol] * bb_cell_sample_bytes(cell);
            take_window(cpu, work, body, scratch->samples);
            bb_fft_run(plan, scratch->samples, scratch->bins);

            /* With an odd number of PRBs, the middle one wraps around the end of the bins. */
            memcpy(scratch->bins + size, scratch->bins, BB_SUBCARRIERS / 2 * sizeof scratch->bins[0]);
            struct bb_complex *out = work->grid + bb_grid_index(cell->antennas, 0, antenna, symbol);
            struct bb_complex turn = work->plan->turn[symbol];
            cpu->loops->scatter(scratch->bins + size - half, turn, lower_prbs, out, prb_stride);
            cpu->loops->scatter(scratch->bins + lower_prbs * BB_SUBCARRIERS - half, turn, cell->prbs - lower_prbs,
                                out + lower_prbs * prb_stride, prb_stride);
        }
}
