#include "emulator/ue_prach.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/ofdm/cpu/transform.h"

enum { MOST_BINS_PER_SUBCARRIER = 48 };

struct bb_ue_prach {
    struct bb_transform_scratch scratch;
    struct bb_complex folded[BB_MAX_FFT], transformed[BB_MAX_FFT];
    struct bb_cell cell;
    struct bb_fft_plan *plan;
    struct bb_complex *period;
};

struct bb_ue_prach *bb_ue_prach_create(const struct bb_cell *cell)
{
    struct bb_ue_prach *ue = aligned_alloc(_Alignof(struct bb_ue_prach), sizeof *ue);
    if (!ue)
        return NULL;
    ue->cell = *cell;
    ue->plan = bb_fft_plan_create(cell->fft_size, true, false);
    ue->period = malloc((size_t)MOST_BINS_PER_SUBCARRIER * (size_t)cell->fft_size * sizeof *ue->period);
    if (ue->plan && ue->period)
        return ue;
    bb_ue_prach_destroy(ue);
    return NULL;
}

void bb_ue_prach_destroy(struct bb_ue_prach *ue)
{
    if (!ue)
        return;
    bb_fft_plan_destroy(ue->plan);
    free(ue->period);
    free(ue);
}

static struct bb_complex phasor(double turns)
{
    return bb_cexpj((float)(2 * M_PI * (turns - floor(turns))));
}

/* One period, from `early` samples after its start. It is some multiple K of the cell's FFT size, so each of K
 * transforms of that size gives every Kth sample. */
static void make_period(struct bb_ue_prach *ue, struct bb_prach_sequence sequence, int length,
                        struct bb_prach_place place, double early)
{
    int size = ue->cell.fft_size, phases = place.period / size;
    struct bb_complex bins[BB_PRACH_LONG], steps[BB_PRACH_LONG];
    for (int k = 0; k < length; k++) {
        double frequency = (double)(place.first_bin + k) / place.period;
        bins[k] = phasor((double)bb_prach_phase(sequence, length, k) / length + frequency * early);
        steps[k] = phasor(frequency);
    }
    struct bb_transform_job job = {ue->plan, BB_SAMPLES_CF32, .out = ue->transformed};
    for (int part = 0; part < 8; part++)
        job.eighths[part] = ue->folded + part * size / 8;
    for (int phase = 0; phase < phases; phase++) {
        memset(ue->folded, 0, (size_t)size * sizeof ue->folded[0]);
        for (int k = 0, at = (place.first_bin + place.period) % size; k < length;
             k++, at = at + 1 < size ? at + 1 : 0) {
            ue->folded[at] = bb_cadd(ue->folded[at], bins[k]);
            bins[k] = bb_cmul(bins[k], steps[k]);
        }
        bb_cpu_best_loops()->transform(&job, &ue->scratch);
        for (int n = 0; n < size; n++)
            ue->period[n * phases + phase] = ue->transformed[n];
    }
}

void bb_ue_prach_add(struct bb_ue_prach *ue, const struct bb_prach *prach, int64_t number,
                     const struct bb_ue_preamble *preamble, int first, int count, struct bb_complex *samples)
{
    enum { RUN = 64 }; /* of samples, after which the frequency offset's phase is computed anew */
    const struct bb_cell *cell = &ue->cell;
    struct bb_prach_place place = bb_prach_place(cell, prach, number);
    double rate = 1e3 * cell->scs_khz * cell->fft_size, delay = 1e-9 * (preamble->delay_ns - cell->ta_offset_ns) * rate;
    int body = (int)ceil(place.body + delay), length = bb_prach_shape(prach->format)->length;
    int start = bb_max((int)ceil(place.start + delay), first);
    int end = bb_min(body + bb_prach_shape(prach->format)->repetitions * place.period, first + count);
    if (start >= end)
        return;
    struct bb_prach_sequence sequences[BB_PREAMBLES];
    bb_prach_sequences(prach, sequences);
    make_period(ue, sequences[preamble->index], length, place, body - place.body - delay);
    struct bb_complex gain = {0}, step = phasor(preamble->offset_hz / rate);
    for (int n = start, at = (start - body + 2 * place.period) % place.period; n < end; n++) {
        gain = (n - start) % RUN
                   ? bb_cmul(gain, step)
                   : bb_cscale(phasor(preamble->offset_hz / rate * n), preamble->amplitude / sqrtf((float)length));
        samples[n - first] = bb_cadd(samples[n - first], bb_cmul(gain, ue->period[at]));
        at = at + 1 < place.period ? at + 1 : 0;
    }
}

float bb_ue_prach_unit_amplitude(const struct bb_cell *cell, enum bb_prach_format format)
{
    return sqrtf((float)(bb_prach_shape(format)->length * bb_prach_spacing_hz(cell, format)) /
                 (1000 * (float)cell->scs_khz * (float)cell->fft_size));
}

/* A frequency offset, of the UE or of the section, spreads each subcarrier over its neighbours. */
void bb_ue_prach_bins(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number,
                      const struct bb_ue_preamble *preamble, const struct bb_prach_section *section, double seconds,
                      struct bb_complex *bins)
{
    enum { NEIGHBOURS = 8 }; /* to each side. Those beyond have at most 2.5 % of the power */
    struct bb_prach_place place = bb_prach_place(cell, prach, number);
    struct bb_prach_sequence sequences[BB_PREAMBLES];
    bb_prach_sequences(prach, sequences);
    int length = bb_prach_shape(prach->format)->length, count = section->prbs * BB_SUBCARRIERS;
    double periods =
        (seconds - 1e-9 * (preamble->delay_ns - cell->ta_offset_ns)) * section->spacing_hz - place.body / place.period;
    double first = place.first_bin - bb_prach_row_skip(cell, prach) - section->frequency_offset / 2.0 +
                   preamble->offset_hz / section->spacing_hz;
    double rest = first - round(first);
    int reach = rest == 0 ? 0 : NEIGHBOURS;
    struct bb_complex leaks[2 * NEIGHBOURS + 1];
    for (int i = -reach; i <= reach; i++)
        leaks[i + reach] =
            bb_cscale(phasor((rest - i) / 2), rest == 0 ? 1 : (float)(sin(M_PI * (rest - i)) / (M_PI * (rest - i))));
    memset(bins, 0, (size_t)count * sizeof *bins);
    for (int k = 0, at = (int)round(first); k < length; k++, at++) {
        struct bb_complex value = phasor((double)bb_prach_phase(sequences[preamble->index], length, k) / length +
                                         (place.first_bin + k) * periods);
        for (int i = bb_max(-reach, -at); i <= bb_min(reach, count - 1 - at); i++)
            bins[at + i] = bb_cadd(bins[at + i], bb_cmul(value, leaks[i + reach]));
    }
}
