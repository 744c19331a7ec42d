#include "recording/correlator.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/common/tables.h"
#include "kernels/ofdm/cpu/transform.h"
#include "nr/air_time.h"
#include "nr/allocation.h"

enum { MOST_ANTENNAS = 8, MOST_PILOTS = BB_CORRELATED_PRBS * 6, KEPT_BANDS = 4, STEP_PLANS = 3 };

/* A band's subcarriers in the symbol that was taken, at unit power on each antenna. */
struct received {
    struct bb_pilot_band band; /* no PRBs if it is not in use */
    float mean, scale;         /* of the correlation's power with other pilots than those that were sent */
    struct bb_complex values[MOST_ANTENNAS][MOST_PILOTS];
};

struct bb_correlator {
    struct bb_transform_scratch room;
    struct bb_complex samples[2][MOST_ANTENNAS * BB_MAX_FFT], spectra[MOST_ANTENNAS * BB_MAX_FFT];
    struct bb_complex products[BB_MOST_DELAY_STEPS], delays[BB_MOST_DELAY_STEPS];
    struct received bands[KEPT_BANDS];
    int next_band;
    const struct bb_cell *cell;
    int antennas, chosen[MOST_ANTENNAS];
    struct bb_fft_plan *symbol_plan, *step_plans[STEP_PLANS];
    struct bb_complex *folded; /* over half a subframe */
    int64_t effort, signal;
};

/* Of those that the grant has in one of its symbols. */
static struct bb_extent widest_segment(const struct bb_grant *grant, int symbol)
{
    struct bb_extent segments[BB_MAX_SEGMENTS], widest = {0};
    for (int i = 0, count = bb_grant_segments(grant, segments); i < count; i++)
        if (segments[i].symbols >> symbol & 1 && segments[i].prbs > widest.prbs)
            widest = segments[i];
    return widest;
}

void bb_pilots_of(struct bb_pilots *pilots, const struct bb_cell *cell, const struct bb_grant *grant, int64_t number,
                  int symbol)
{
    const struct bb_dmrs *dmrs = &grant->dmrs;
    struct bb_extent segment = widest_segment(grant, symbol);
    int prbs = bb_min(segment.prbs, BB_CORRELATED_PRBS), port = dmrs->ports[0];
    pilots->band = (struct bb_pilot_band){segment.prb_start + (segment.prbs - prbs) / 2, prbs, dmrs->type,
                                          bb_dmrs_cdm_group(dmrs->type, port)};
    pilots->port = port;
    pilots->body = bb_air_body(cell, number, symbol);
    pilots->seed = bb_dmrs_c_init(dmrs, bb_cell_slot_in_frame(cell, number), symbol);
    struct bb_gold gold =
        bb_gold_seek(&bb_tables()->gold, pilots->seed, 2 * pilots->band.prb_start * bb_dmrs_pilots_per_prb(dmrs->type));
    for (int i = 0; i < bb_pilot_count(&pilots->band); i++) {
        uint64_t bits = bb_gold_next(&gold, 2);
        float size = (float)(M_SQRT1_2 * bb_dmrs_occ(dmrs->type, port, i, 0));
        pilots->values[i] = bb_cmake(bits & 1 ? -size : size, bits & 2 ? -size : size);
    }
}

void bb_pilots_flip(struct bb_pilots *pilots)
{
    for (int i = 1; i < bb_pilot_count(&pilots->band); i += 2)
        pilots->values[i] = bb_cscale(pilots->values[i], -1);
}

struct bb_correlator *bb_correlator_create(const struct bb_cell *cell, struct bb_error *error)
{
    struct bb_correlator *c = aligned_alloc(_Alignof(struct bb_correlator), sizeof *c);
    if (c) {
        memset(c->bands, 0, sizeof *c - offsetof(struct bb_correlator, bands));
        c->cell = cell;
        c->antennas = bb_min(cell->antennas, MOST_ANTENNAS);
        /* Spread over the array, and over its polarisations, which often alternate. */
        for (int i = 0; i < c->antennas; i++)
            c->chosen[i] = i * cell->antennas / c->antennas + i % (cell->antennas / c->antennas);
        bool made = (c->folded = malloc((size_t)(bb_air_subframe(cell) / 2) * sizeof *c->folded)) &&
                    (c->symbol_plan = bb_fft_plan_create(cell->fft_size, false, false));
        for (int i = 0; i < STEP_PLANS; i++)
            made = made && (c->step_plans[i] = bb_fft_plan_create(BB_LEAST_DELAY_STEPS << i, false, false));
        if (made)
            return c;
    }
    bb_correlator_destroy(c);
    bb_error_set(error, BB_FAILED, "out of memory");
    return NULL;
}

void bb_correlator_destroy(struct bb_correlator *c)
{
    if (!c)
        return;
    bb_fft_plan_destroy(c->symbol_plan);
    for (int i = 0; i < STEP_PLANS; i++)
        bb_fft_plan_destroy(c->step_plans[i]);
    free(c->folded);
    free(c);
}

int64_t bb_correlator_effort(const struct bb_correlator *c)
{
    return c->effort;
}

int64_t bb_correlator_signal(const struct bb_correlator *c)
{
    return c->signal;
}

/* To unit power, without DC. Doubles hold the squares of any floats. */
static void level_samples(struct bb_correlator *c, struct bb_complex *samples, int count)
{
    double re = 0, im = 0, power = 0;
    for (struct bb_complex *x = samples; x < samples + count; x++) {
        if (!isfinite(x->re) || !isfinite(x->im))
            *x = bb_cmake(0, 0);
        re += x->re;
        im += x->im;
        power += (double)x->re * x->re + (double)x->im * x->im;
    }
    c->signal += power > 0 ? count : 0;
    double scale = power > 0 ? sqrt(count / power) : 0;
    re /= count;
    im /= count;
    for (struct bb_complex *x = samples; x < samples + count; x++)
        *x = bb_cmake((float)((x->re - re) * scale), (float)((x->im - im) * scale));
}

/* An FFT's length of each chosen antenna. */
static bool read_samples(struct bb_correlator *c, const struct bb_sample_source *source, int64_t first,
                         struct bb_complex *to)
{
    int size = c->cell->fft_size;
    if (first < 0 || first + size > source->count ||
        !source->read(source->context, first, size, c->chosen, c->antennas, to))
        return false;
    for (int antenna = 0; antenna < c->antennas; antenna++)
        level_samples(c, to + antenna * size, size);
    c->effort += (int64_t)size * (c->cell->antennas + 5 * c->antennas);
    return true;
}

static void transform(struct bb_correlator *c, const struct bb_fft_plan *plan, const struct bb_complex *from,
                      struct bb_complex *to)
{
    struct bb_transform_job job = {plan, BB_SAMPLES_CF32, .out = to};
    for (int part = 0; part < BB_COUNT(job.eighths); part++)
        job.eighths[part] = from + part * plan->size / BB_COUNT(job.eighths);
    bb_cpu_best_loops()->transform(&job, &c->room);
    c->effort += 2 * (int64_t)plan->size;
}

/* The window begins this part of an FFT's length early, which is about half the prefix. */
enum { EARLY_PART = 32 };

bool bb_correlator_take(struct bb_correlator *c, const struct bb_sample_source *source, int64_t body)
{
    int size = c->cell->fft_size;
    if (!read_samples(c, source, body - size / EARLY_PART, c->samples[0]))
        return false;
    for (int antenna = 0; antenna < c->antennas; antenna++)
        transform(c, c->symbol_plan, c->samples[0] + antenna * size, c->spectra + antenna * size);
    for (int i = 0; i < KEPT_BANDS; i++)
        c->bands[i].band.prbs = 0;
    return true;
}

/* To unit power, with spurs and narrow interferers clipped. Each round lowers the level that they are held against. */
static void level_pilots(struct bb_complex *values, int count)
{
    enum { ROUNDS = 4 };
    const float most = 6, silence = 1e-6f;
    for (int round = 1; round <= ROUNDS; round++) {
        float power = 0;
        for (int i = 0; i < count; i++)
            power += bb_cpower(values[i]);
        float scale = power > silence ? sqrtf((float)count / power) : 0;
        bool clipped = false;
        for (int i = 0; i < count; i++) {
            values[i] = bb_cscale(values[i], scale);
            if (round < ROUNDS && bb_cpower(values[i]) > most) {
                values[i] = bb_cscale(values[i], sqrtf(most / bb_cpower(values[i])));
                clipped = true;
            }
        }
        if (!clipped)
            return;
    }
}

/* Antennas that hear the same signal are fewer independent looks than those that hear only noise. */
static void measure_spread(struct received *received, int antennas, int count)
{
    float mean = 0, variance = 0;
    for (int a = 0; a < antennas; a++)
        for (int b = 0; b <= a; b++) {
            struct bb_complex sum = {0, 0};
            for (int i = 0; i < count; i++)
                sum = bb_cadd(sum, bb_conj_mul(received->values[a][i], received->values[b][i]));
            sum = bb_cscale(sum, 1 / (float)count);
            mean += a == b ? sum.re : 0;
            variance += (a == b ? 1.0f : 2.0f) * bb_cpower(sum);
        }
    received->mean = mean;
    received->scale = mean > 0 ? fmaxf(variance / mean - mean / (float)count, 1) : 1;
}

static const struct received *receive(struct bb_correlator *c, const struct bb_pilot_band *band)
{
    for (int i = 0; i < KEPT_BANDS; i++)
        if (memcmp(&c->bands[i].band, band, sizeof *band) == 0)
            return &c->bands[i];
    struct received *received = &c->bands[c->next_band];
    c->next_band = (c->next_band + 1) % KEPT_BANDS;
    received->band = *band;
    int size = c->cell->fft_size, count = bb_pilot_count(band);
    int first = (size - c->cell->prbs * BB_SUBCARRIERS) / 2 + band->prb_start * BB_SUBCARRIERS;
    for (int antenna = 0; antenna < c->antennas; antenna++) {
        for (int i = 0; i < count; i++)
            received->values[antenna][i] =
                c->spectra[antenna * size + first + bb_dmrs_subcarrier(band->type, band->cdm_group, i)];
        level_pilots(received->values[antenna], count);
    }
    measure_spread(received, c->antennas, count);
    c->effort += (int64_t)count * c->antennas * (c->antennas + 8);
    return received;
}

float bb_correlator_match(struct bb_correlator *c, const struct bb_pilots *pilots, int steps, float *powers)
{
    const struct received *received = receive(c, &pilots->band);
    if (!(received->mean > 0))
        return 0;
    const struct bb_fft_plan *plan = c->step_plans[__builtin_ctz((unsigned)(steps / BB_LEAST_DELAY_STEPS))];
    int count = bb_pilot_count(&pilots->band), type = pilots->band.type;
    /* A forward transform shows a delay as a negative frequency. */
    const struct bb_complex *earliest = c->delays + steps / 2 - steps / EARLY_PART + steps / 8;
    float scale = 1 / ((float)count * received->scale);
    memset(c->products, 0, (size_t)steps * sizeof *c->products);
    memset(powers, 0, (size_t)steps / 4 * sizeof *powers);
    for (int antenna = 0; antenna < c->antennas; antenna++) {
        for (int i = 0; i < count; i++)
            c->products[bb_dmrs_subcarrier(type, 0, i)] = bb_conj_mul(pilots->values[i], received->values[antenna][i]);
        transform(c, plan, c->products, c->delays);
        for (int i = 0; i < steps / 4; i++)
            powers[i] += scale * bb_cpower(earliest[-i]);
    }
    return received->mean / received->scale;
}

/* Sums each sample's product with the one an FFT's length later, by its place in half a subframe. */
static void fold_products(struct bb_correlator *c, const struct bb_sample_source *source, int64_t first, int64_t end)
{
    int size = c->cell->fft_size, period = (int)(bb_air_subframe(c->cell) / 2);
    memset(c->folded, 0, (size_t)period * sizeof *c->folded);
    for (int64_t block = 0, at = first; at < end && read_samples(c, source, at, c->samples[block % 2]);
         block++, at += size)
        for (int antenna = 0; block && antenna < c->antennas; antenna++) {
            const struct bb_complex *earlier = c->samples[1 - block % 2] + antenna * size;
            const struct bb_complex *later = c->samples[block % 2] + antenna * size;
            for (int i = 0, place = (int)((at - size) % period); i < size;
                 i++, place = place + 1 < period ? place + 1 : 0)
                c->folded[place] = bb_cadd(c->folded[place], bb_conj_mul(earlier[i], later[i]));
        }
}

/* Makes each the sum of those before it, less their mean, which is what a spur leaves. */
static void accumulate(struct bb_complex *folded, int period)
{
    struct bb_complex mean = {0, 0}, sum = {0, 0};
    for (int i = 0; i < period; i++)
        mean = bb_cadd(mean, bb_cscale(folded[i], 1 / (float)period));
    for (int i = 0; i < period; i++) {
        struct bb_complex own = bb_csub(folded[i], mean);
        folded[i] = sum;
        sum = bb_cadd(sum, own);
    }
}

bool bb_correlator_find_prefixes(struct bb_correlator *c, const struct bb_sample_source *source, int64_t first,
                                 int64_t end, int64_t *start)
{
    /* Of the best timing's power over the mean: noise gives about 5, and a clean signal about 20. */
    const double stands_out = 8;
    const struct bb_cell *cell = c->cell;
    int period = (int)(bb_air_subframe(cell) / 2), prefix = bb_air_prefix(cell), symbols = 7 * cell->scs_khz / 15;
    int first_body = bb_cell_prefix(cell, 0, 0), step = bb_max(prefix / 16, 1), tried = 0;
    fold_products(c, source, first, end);
    accumulate(c->folded, period);
    double best = 0, total = 0;
    for (int guess = 0; guess < period; guess += step, tried++) {
        struct bb_complex sum = {0, 0};
        for (int symbol = 0; symbol < symbols; symbol++) {
            int body = guess + first_body + symbol * (cell->fft_size + prefix);
            sum = bb_cadd(sum, bb_csub(c->folded[body % period], c->folded[(body - prefix) % period]));
        }
        total += bb_cpower(sum);
        if (bb_cpower(sum) > best) {
            best = bb_cpower(sum);
            *start = guess;
        }
    }
    c->effort += 4 * (int64_t)tried * symbols + 4 * (int64_t)period;
    return best * tried > stands_out * total;
}
