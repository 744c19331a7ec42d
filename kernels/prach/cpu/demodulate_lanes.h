/* The loops of `prach_demodulate`, which kernels/prach/demodulate.h explains. */
#ifndef BB_KERNELS_PRACH_CPU_DEMODULATE_LANES_H
#define BB_KERNELS_PRACH_CPU_DEMODULATE_LANES_H

#include "kernels/common/cpu/cpu.h"
#include "kernels/prach/cpu/lanes.h"
#include "kernels/prach/demodulate.h"

enum {
    SHARING = 4,                       /* outputs that are filtered at once, with the same taps */
    CHUNK = SHARING * BB_PRACH_PHASES, /* outputs whose samples are gathered at once */
    CHUNK_SAMPLES = (CHUNK + 2 * BB_PRACH_SPREAD) * BB_MAX_PRACH_DECIMATION + 2 * BB_PRACH_PADDING,
};

/* Real parts, and then imaginary parts. */
struct demodulation {
    struct transform_scratch transform;
    float taps[2 * BB_MAX_PRACH_TAPS], samples[2 * CHUNK_SAMPLES];
    float decimated[2][2 * BB_PRACH_LONG_SIZE], spectra[2][2 * BB_PRACH_LONG_SIZE]; /* of even and of odd outputs */
    int first_sample[BB_PRACH_PHASES + 1];                                          /* of each output, in its chunk */
};
_Static_assert(sizeof(struct demodulation) <= BB_CPU_SCRATCH_BYTES, "scratch");

UNROLLED struct values samples_at(const char *samples, int index, enum bb_sample_format format)
{
    if (format == BB_SAMPLES_CF32) {
        floats low = load((const float *)samples + 2 * index), high = load((const float *)samples + 2 * index + LANES);
        return (struct values){SHUFFLE(low, high, EVERY_OTHER, 0), SHUFFLE(low, high, EVERY_OTHER, 1)};
    }
    ints pairs = (ints)load((const float *)samples + index);
    return (struct values){__builtin_convertvector((ints)((words)pairs << 16) >> 16, floats),
                           __builtin_convertvector(pairs >> 16, floats)};
}

UNROLLED void add_run(struct bb_sample_run run, enum bb_sample_format format, bool adds, float *to)
{
    int i = 0;
    for (; i + LANES <= run.count; i += LANES) {
        struct values x = samples_at(run.first, i, format);
        store_values(to + i, CHUNK_SAMPLES, adds ? plus(x, load_values(to + i, CHUNK_SAMPLES)) : x);
    }
    for (; i < run.count; i++)
        EACH (part, 2) {
            float *sum = to + i + part * CHUNK_SAMPLES;
            *sum = (adds ? *sum : 0) + (format == BB_SAMPLES_CF32 ? ((const float *)run.first)[2 * i + part]
                                                                  : (float)((const int16_t *)run.first)[2 * i + part]);
        }
}

/* Adds up a segment's repetitions at some samples of the period. False if the slot has none of them. */
static bool gather(const struct bb_work *work, const struct bb_planned_prach *own, int antenna, int segment, int first,
                   int count, float *samples)
{
    bool any = false;
    for (int fold = 0; fold < own->folds; fold++)
        for (int done = 0; done < count;) {
            struct bb_sample_run run =
                bb_prach_run(work, own, antenna, segment * own->folds + fold, first + done, count - done);
            if (!run.first && run.count == count && own->folds == 1)
                return false;
            any |= run.first != NULL;
            if (run.first && work->cell.sample_format == BB_SAMPLES_CF32)
                add_run(run, BB_SAMPLES_CF32, fold > 0, samples + done);
            else if (run.first && fold > 0)
                add_run(run, BB_SAMPLES_CI16, true, samples + done);
            else if (run.first)
                add_run(run, BB_SAMPLES_CI16, false, samples + done);
            for (int part = 0; part < 2 && !run.first && fold == 0; part++)
                memset(samples + part * CHUNK_SAMPLES + done, 0, (size_t)run.count * sizeof *samples);
            done += run.count;
        }
    return any;
}

/* Of so many values, rounded up to the padding. */
UNROLLED float energy_of(const float *row, int half, int count)
{
    struct values sum = {0};
    for (int i = 0; i < count; i += LANES) {
        struct values x = load_values(row + i, half);
        sum = (struct values){sum.re + x.re * x.re, sum.im + x.im * x.im};
    }
    struct bb_complex parts = sum_of(sum);
    return parts.re + parts.im;
}

/* A chunk's outputs, from its samples. */
static void filter(const struct bb_planned_prach *own, struct demodulation *scratch, int first_output)
{
    int taps = bb_prach_taps(own), phases = bb_prach_phases(own), apart = scratch->first_sample[BB_PRACH_PHASES];
    floats sums[2][2][CHUNK / 2];
    for (int output = 0; output < BB_PRACH_PHASES; output++) {
        const float *set = scratch->taps + (output & (phases - 1)) * taps;
        const float *samples = scratch->samples + scratch->first_sample[output];
        struct values sum[SHARING] = {0};
        for (int i = 0; i < taps; i += LANES) {
            struct values tap = load_values(set + i, BB_MAX_PRACH_TAPS);
            EACH (j, SHARING)
                sum[j] = add_product(sum[j], tap, load_values(samples + j * apart + i, CHUNK_SAMPLES));
        }
        EACH (j, SHARING) {
            sums[output % 2][0][(output + j * BB_PRACH_PHASES) / 2] = sum[j].re;
            sums[output % 2][1][(output + j * BB_PRACH_PHASES) / 2] = sum[j].im;
        }
    }
    for (int odd = 0; odd < 2; odd++)
        for (int part = 0; part < 2; part++)
            for (int i = 0; i < CHUNK / 2; i += LANES) {
                floats rows[LANES];
                EACH (j, LANES)
                    rows[j] = sums[odd][part][i + j];
                store(scratch->decimated[odd] + part * own->size + first_output / 2 + i, sums_of(rows));
            }
}

/* Returns the energy of the samples, to within a few per cent. */
static float decimate(const struct bb_work *work, const struct bb_planned_prach *own, int antenna, int segment,
                      struct demodulation *scratch)
{
    int step = SHARING * scratch->first_sample[BB_PRACH_PHASES], first = bb_prach_first_tapped(own, 0);
    int count = bb_prach_first_tapped(own, CHUNK - 1) - first + bb_prach_taps(own);
    float energy = 0;
    for (int odd = 0; odd < 2; odd++)
        memset(scratch->decimated[odd], 0, 2 * (size_t)own->size * sizeof(float));
    for (int output = 0; output < 2 * own->size; output += CHUNK, first += step) {
        if (!gather(work, own, antenna, segment, first, (int)bb_round_up((size_t)count, LANES), scratch->samples))
            continue;
        energy += energy_of(scratch->samples, CHUNK_SAMPLES, step);
        filter(own, scratch, output);
    }
    return energy;
}

static void make_bins(const struct bb_planned_prach *own, const struct bb_prach_tables *tables,
                      struct demodulation *scratch, float *row)
{
    enum { LONG = BB_PRACH_LONG_SIZE, SHORT = BB_PRACH_SHORT_SIZE };
    for (int odd = 0; odd < 2; odd++) {
        const float *in = scratch->decimated[odd];
        if (own->size == LONG)
            transform((struct transform){LONG, LONG, tables, in, .out = scratch->spectra[odd]}, false,
                      &scratch->transform);
        else
            transform((struct transform){SHORT, SHORT, tables, in, .out = scratch->spectra[odd]}, false,
                      &scratch->transform);
    }
    float scale = bb_prach_scale(own);
    const float *even = scratch->spectra[0], *odd = scratch->spectra[1];
    for (int bin = 0, size = own->size; bin < own->length; bin++) {
        int place = bb_prach_place_of_bin(own, bin), at = place & (size - 1);
        struct bb_complex value = bb_cadd(bb_cmake(even[at], even[size + at]),
                                          bb_cmul(tables->circle[place], bb_cmake(odd[at], odd[size + at])));
        row[bin] = value.re * (scale * tables->gains[bin]);
        row[own->half + bin] = value.im * (scale * tables->gains[bin]);
    }
}

static void make_taps(const struct bb_planned_prach *own, struct demodulation *scratch)
{
    for (int output = 0, taps = bb_prach_taps(own); output < bb_prach_phases(own); output++)
        for (int i = 0; i < taps; i++) {
            struct bb_complex tap = bb_prach_tap(own, output, i);
            scratch->taps[output * taps + i] = tap.re;
            scratch->taps[BB_MAX_PRACH_TAPS + output * taps + i] = tap.im;
        }
    for (int output = 0; output <= BB_PRACH_PHASES; output++)
        scratch->first_sample[output] = bb_prach_first_tapped(own, output) - bb_prach_first_tapped(own, 0);
}

static void demodulate(const struct bb_work *work, int occasion, struct bb_range antennas, void *scratch)
{
    const struct bb_planned_prach *own = &bb_plan_prachs(work->plan)[occasion];
    int values = bb_prach_row_values(own->half);
    make_taps(own, scratch);
    for (int antenna = antennas.first; antenna < antennas.first + antennas.count; antenna++)
        for (int segment = 0; segment < own->segments; segment++) {
            float *row = bb_prach_destination(work, own, antenna, segment);
            if (!row)
                continue;
            memset(row, 0, (size_t)values * sizeof *row);
            if (bb_prach_segment_samples(own, segment)) {
                row[2 * own->half] = decimate(work, own, antenna, segment, scratch) / (float)(own->folds * own->folds);
                make_bins(own, bb_prach_tables_of(work, own), scratch, row);
            }
            for (const struct bb_prach_part *part = own->earlier; part < own->earlier + own->earlier_count; part++)
                for (int i = 0; part->segment == segment && i < values; i += LANES)
                    store(row + i, load(row + i) + load(bb_prach_page_row(work, part->page, antenna) + i));
        }
}

#endif
