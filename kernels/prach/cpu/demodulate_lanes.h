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

/* Real parts, and then imaginary parts. See in_integers for the other use of `taps` and `samples`. */
struct demodulation {
    struct transform_scratch transform;
    float taps[2 * BB_MAX_PRACH_TAPS], samples[2 * CHUNK_SAMPLES];
    float decimated[2][2 * BB_PRACH_LONG_SIZE], spectra[2][2 * BB_PRACH_LONG_SIZE]; /* of even and of odd outputs */
    float tap_scale;                       /* what the taps have been multiplied by */
    int first_sample[BB_PRACH_PHASES + 1]; /* of each output, in its chunk */
};
_Static_assert(sizeof(struct demodulation) <= BB_CPU_SCRATCH_BYTES, "scratch");

/* Samples of 16 bits that need not be added up are filtered as they are, which takes half the multiplications and no
 * conversion. A float's place then has a sample; or a tap's factors of that, for the real or the imaginary part. */
static bool in_integers(const struct bb_work *work, const struct bb_planned_prach *own)
{
    return HAS_PAIR_PRODUCTS && work->cell.sample_format == BB_SAMPLES_CI16 && own->folds == 1;
}

/* The same samples of the period in each of a segment's repetitions that the slot has. */
struct runs {
    int folds, count;
    const char *first[BB_MAX_PRACH_FOLDS];
};

static struct runs runs_at(const struct bb_work *work, const struct bb_planned_prach *own, int antenna, int segment,
                           int sample, int most)
{
    struct runs runs = {.count = most};
    for (int fold = 0; fold < own->folds; fold++) {
        struct bb_sample_run run = bb_prach_run(work, own, antenna, segment * own->folds + fold, sample, runs.count);
        runs.count = run.count;
        runs.first[runs.folds] = run.first;
        runs.folds += run.first != NULL;
    }
    return runs;
}

UNROLLED struct values sum_at(const struct runs *runs, int folds, enum bb_sample_format format, int index)
{
    floats low = {0}, high = {0};
    ints re = {0}, im = {0};
    for (int fold = 0; fold < folds; fold++) {
        const float *samples = (const float *)runs->first[fold];
        if (format == BB_SAMPLES_CF32) {
            low += load(samples + 2 * index);
            high += load(samples + 2 * index + LANES);
        } else {
            re += (ints)((words)load(samples + index) << 16) >> 16;
            im += (ints)load(samples + index) >> 16;
        }
    }
    if (format == BB_SAMPLES_CF32)
        return (struct values){SHUFFLE(low, high, EVERY_OTHER, 0), SHUFFLE(low, high, EVERY_OTHER, 1)};
    return (struct values){__builtin_convertvector(re, floats), __builtin_convertvector(im, floats)};
}

UNROLLED void add_up(struct runs runs, int folds, enum bb_sample_format format, float *to)
{
    if (runs.count >= LANES) {
        for (int i = 0; i < runs.count - LANES; i += LANES)
            store_values(to + i, CHUNK_SAMPLES, sum_at(&runs, folds, format, i));
        store_values(to + runs.count - LANES, CHUNK_SAMPLES, sum_at(&runs, folds, format, runs.count - LANES));
        return;
    }
    for (int i = 0; i < 2 * runs.count; i++) {
        float sum = 0;
        for (int fold = 0; fold < folds; fold++)
            sum += format == BB_SAMPLES_CF32 ? ((const float *)runs.first[fold])[i]
                                             : (float)((const int16_t *)runs.first[fold])[i];
        to[i / 2 + i % 2 * CHUNK_SAMPLES] = sum;
    }
}

/* Adds up a segment's repetitions at some samples of the period. False if the slot has none of them. */
static bool gather(const struct bb_work *work, const struct bb_planned_prach *own, int antenna, int segment, int first,
                   int count, float *samples)
{
    for (int done = 0; done < count;) {
        struct runs runs = runs_at(work, own, antenna, segment, first + done, count - done);
        if (runs.folds == 0 && runs.count == count)
            return false;
        if (in_integers(work, own) && runs.folds)
            memcpy(samples + done, runs.first[0], (size_t)runs.count * sizeof *samples);
        else if (work->cell.sample_format == BB_SAMPLES_CF32)
            add_up(runs, runs.folds, BB_SAMPLES_CF32, samples + done);
        else if (!HAS_PAIR_PRODUCTS && runs.folds == 1)
            add_up(runs, 1, BB_SAMPLES_CI16, samples + done);
        else if (runs.folds == BB_MAX_PRACH_FOLDS)
            add_up(runs, BB_MAX_PRACH_FOLDS, BB_SAMPLES_CI16, samples + done);
        else
            add_up(runs, runs.folds, BB_SAMPLES_CI16, samples + done);
        done += runs.count;
    }
    return true;
}

/* Of so many values, rounded up to the padding. */
UNROLLED float energy_of(const float *row, int half, int count)
{
    floats sum = {0};
    for (int i = 0; i < count; i += BB_PRACH_PADDING) {
        floats part = -(floats){0};
        EACH (j, BB_PRACH_PADDING / LANES) {
            struct values x = load_values(row + i + j * LANES, half);
            part = part + x.re * x.re + x.im * x.im;
        }
        sum += part;
    }
    return sum_of((struct values){sum, sum}).re;
}

/* The same of samples in integers, from one vector in four. */
static float energy_of_integers(const float *samples, int count)
{
    floats sum = {0};
    int vectors = 0;
    for (int i = 0; i < count; i += 4 * LANES, vectors++) {
        ints x = (ints)load(samples + i);
        sum += __builtin_convertvector((ints)((words)pair_products(x, x) >> 1), floats);
    }
    return sum_of((struct values){sum, sum}).re * (float)(2 * count) / (float)(vectors * LANES);
}

/* Of outputs whose samples are `apart`. Each is the sum of its lanes. */
UNROLLED void apply_taps(const float *set, int taps, const float *samples, int apart, bool integers,
                         struct values sums[SHARING])
{
    ints re[SHARING] = {0}, im[SHARING] = {0};
    EACH (j, SHARING)
        sums[j] = (struct values){0};
    for (int i = 0; i < taps; i += LANES) {
        struct values tap = load_values(set + i, BB_MAX_PRACH_TAPS);
        EACH (j, SHARING)
            if (integers) {
                ints x = (ints)load_once(samples + j * apart + i);
                re[j] += pair_products(x, (ints)tap.re);
                im[j] += pair_products(x, (ints)tap.im);
            } else {
                sums[j] = add_product(sums[j], tap, load_values(samples + j * apart + i, CHUNK_SAMPLES));
            }
    }
    if (integers)
        EACH (j, SHARING)
            sums[j] = (struct values){__builtin_convertvector(re[j], floats), __builtin_convertvector(im[j], floats)};
}

/* A chunk's outputs, from its samples. Meanwhile it fetches so many bytes from the start of each of the next runs. */
UNROLLED void filter(const struct bb_planned_prach *own, struct demodulation *scratch, int first_output, bool integers,
                     const struct runs *next, int bytes)
{
    int taps = bb_prach_taps(own), phases = bb_prach_phases(own), apart = scratch->first_sample[BB_PRACH_PHASES];
    int used = bb_ceil_div(BB_PRACH_SPREAD * own->period, own->size);
    floats sums[2][2][CHUNK / 2];
    for (int output = 0, fetched = 0; output < BB_PRACH_PHASES; output++) {
        struct values sum[SHARING];
        for (; fetched < bytes * (output + 1) / BB_PRACH_PHASES; fetched += BB_CACHE_LINE)
            for (int fold = 0; fold < next->folds; fold++)
                __builtin_prefetch(next->first[fold] + fetched, 0, 2);
        apply_taps(scratch->taps + (output & (phases - 1)) * taps, used,
                   scratch->samples + scratch->first_sample[output], apart, integers, sum);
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
        if (!gather(work, own, antenna, segment, first, (int)bb_round_up((size_t)count, BB_PRACH_PADDING),
                    scratch->samples))
            continue;
        struct runs next = runs_at(work, own, antenna, segment, first + count, step);
        int bytes = next.count * (int)bb_cell_sample_bytes(&work->cell);
        if (in_integers(work, own)) {
            energy += energy_of_integers(scratch->samples, step);
            filter(own, scratch, output, true, &next, bytes);
        } else {
            energy += energy_of(scratch->samples, CHUNK_SAMPLES, step);
            filter(own, scratch, output, false, &next, bytes);
        }
    }
    return energy;
}

/* The last step of the transform, for bins whose places follow each other. */
static void join_spectra(const float *restrict even, const float *restrict odd, int size,
                         const struct bb_complex *restrict turns, const float *restrict gains, float scale, int count,
                         float *restrict re, float *restrict im)
{
    for (int i = 0; i < count; i++) {
        struct bb_complex value =
            bb_cadd(bb_cmake(even[i], even[size + i]), bb_cmul(turns[i], bb_cmake(odd[i], odd[size + i])));
        re[i] = value.re * (scale * gains[i]);
        im[i] = value.im * (scale * gains[i]);
    }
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
    for (int bin = 0, size = own->size, count; bin < own->length; bin += count) {
        int place = bb_prach_place_of_bin(own, bin), at = place & (size - 1);
        count = bb_min(own->length - bin, size - at);
        join_spectra(scratch->spectra[0] + at, scratch->spectra[1] + at, size, tables->circle + place,
                     tables->gains + bin, bb_prach_scale(own) / scratch->tap_scale, count, row + bin,
                     row + own->half + bin);
    }
}

/* Makes the taps as large as they can be without any samples overflowing the sum in a lane. */
static void round_taps(const struct bb_planned_prach *own, struct demodulation *scratch)
{
    float *re = scratch->taps, *im = re + BB_MAX_PRACH_TAPS, most = 0;
    int taps = bb_prach_taps(own), count = bb_prach_phases(own) * taps;
    for (int first = 0; first < count; first += taps)
        for (int lane = 0; lane < LANES; lane++) {
            float sum = 0;
            for (int i = first + lane; i < first + taps; i += LANES)
                sum += fabsf(re[i]) + fabsf(im[i]);
            most = fmaxf(most, sum);
        }
    scratch->tap_scale = fminf((float)(UINT16_MAX - taps) / most, INT16_MAX);
    for (int i = 0; i < count; i++) {
        int16_t a = (int16_t)lrintf(re[i] * scratch->tap_scale), b = (int16_t)lrintf(im[i] * scratch->tap_scale);
        memcpy(re + i, (int16_t[]){a, (int16_t)-b}, sizeof *re);
        memcpy(im + i, (int16_t[]){b, a}, sizeof *im);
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
    scratch->tap_scale = 1;
    for (int output = 0; output <= BB_PRACH_PHASES; output++)
        scratch->first_sample[output] = bb_prach_first_tapped(own, output) - bb_prach_first_tapped(own, 0);
}

static void demodulate(const struct bb_work *work, int occasion, struct bb_range antennas, void *scratch)
{
    const struct bb_planned_prach *own = &bb_plan_prachs(work->plan)[occasion];
    int values = bb_prach_row_values(own->half);
    make_taps(own, scratch);
    if (in_integers(work, own))
        round_taps(own, scratch);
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
