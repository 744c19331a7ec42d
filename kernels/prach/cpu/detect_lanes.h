/* The loops of `prach_detect`, which kernels/prach/detect.h explains. */
#ifndef BB_KERNELS_PRACH_CPU_DETECT_LANES_H
#define BB_KERNELS_PRACH_CPU_DETECT_LANES_H

#include "kernels/prach/cpu/demodulate_lanes.h"
#include "kernels/prach/detect.h"

enum {
    ROWS_AT_ONCE = 4,   /* in registers */
    BEAMS_AT_ONCE = 16, /* in the second cache */
};

struct detection {
    struct transform_scratch transform;
    float references[2][2 * BB_PRACH_LONG_HALF]; /* for even and for odd lags */
    float shares[2 * BB_PRACH_LONG_SIZE], raw[2 * BB_PRACH_LONG_SIZE];
    float beams[2][BB_PRACH_LONG_BEAMS * BB_PRACH_LONG_ROW];
};
_Static_assert(sizeof(struct detection) <= BB_CPU_SCRATCH_BYTES, "scratch");

/* Adds to `sum` a `factor` times the projections of `source` on a constant count of rows, as if those were units. */
UNROLLED void project_on(const float *rows, int count, int half, const float *source, float factor, float *sum)
{
    struct values weights[ROWS_AT_ONCE] = {0};
    int stride = bb_prach_row_values(half);
    for (int i = 0; i < half; i += LANES) {
        struct values x = load_values(source + i, half);
        EACH (j, count) {
            struct values row = load_values(rows + j * stride + i, half);
            /* With few sums, each would wait for two multiplications. */
            weights[j] = count < 3 ? plus(weights[j], conj_times(row, x))
                                   : add_product(weights[j], (struct values){row.re, -row.im}, x);
        }
    }
    EACH (j, count)
        weights[j] = spread_value(bb_cscale(sum_of(weights[j]), factor));
    for (int i = 0; i < half; i += LANES) {
        struct values x = load_values(sum + i, half);
        EACH (j, count)
            x = add_product(x, weights[j], load_values(rows + j * stride + i, half));
        store_values(sum + i, half, x);
    }
}

static void project(const float *rows, int count, int half, const float *source, float factor, float *sum)
{
    for (; count >= ROWS_AT_ONCE; count -= ROWS_AT_ONCE, rows += ROWS_AT_ONCE * bb_prach_row_values(half))
        project_on(rows, ROWS_AT_ONCE, half, source, factor, sum);
    if (count == 3)
        project_on(rows, 3, half, source, factor, sum);
    else if (count == 2)
        project_on(rows, 2, half, source, factor, sum);
    else if (count == 1)
        project_on(rows, 1, half, source, factor, sum);
}

/* By Gram and Schmidt. Returns how correlated they were. */
static float orthonormalize(const struct bb_planned_prach *own, float *beams)
{
    float correlation = 0;
    for (int j = 0, half = own->half; j < own->beams; j++) {
        float *beam = beams + j * bb_prach_row_values(half), before = energy_of(beam, half, half), after = before;
        for (int pass = 0; j > 0 && (pass == 0 || (pass == 1 && bb_prach_beam_needs_more(before, after))); pass++) {
            project(beams, j, half, beam, -1, beam);
            after = energy_of(beam, half, half);
        }
        float gain = bb_prach_beam_gain(before, after);
        for (int i = 0; i < 2 * half; i += LANES)
            store(beam + i, load(beam + i) * gain);
        correlation += bb_prach_beam_correlation(own->length, j, before, after);
    }
    return correlation;
}

static float branches_energy(const struct bb_planned_prach *own, const float *branches)
{
    float energy = 0;
    for (int b = 0; b < own->branches; b++)
        energy += energy_of(branches + b * bb_prach_row_values(own->half), own->half, own->half);
    return energy;
}

static const float *make_beams(const struct bb_planned_prach *own, const float *branches, struct detection *scratch,
                               float *correlation)
{
    int half = own->half, stride = bb_prach_row_values(half), rounds = bb_prach_rounds(own),
        values = own->beams * stride;
    float *beams = memcpy(scratch->beams[0], branches, (size_t)values * sizeof *beams);
    for (int i = values; i < own->branches * stride; i += LANES)
        store(beams + i % values, load(beams + i % values) + load(branches + i));
    *correlation = orthonormalize(own, beams);
    float factor = rounds ? 1 / branches_energy(own, branches) : 0;
    for (int round = 1; round <= rounds; round++) {
        float *next = memset(scratch->beams[round % 2], 0, (size_t)values * sizeof *next);
        for (int first = 0; first < values; first += BEAMS_AT_ONCE * stride)
            for (int b = 0; b < own->branches; b += ROWS_AT_ONCE)
                for (int j = first; j < bb_min(first + BEAMS_AT_ONCE * stride, values); j += stride)
                    project(branches + b * stride, bb_min(own->branches - b, ROWS_AT_ONCE), half, beams + j, factor,
                            next + j);
        beams = next;
        orthonormalize(own, beams);
    }
    return beams;
}

/* From one run of 16 bins to the next, the phase of a reference takes a step, and that step grows by a constant. */
UNROLLED void make_reference_of(int length, int half, const struct bb_prach_tables *tables, int inverse, int odd,
                                float *reference)
{
    enum { RUN = BB_PRACH_PADDING, VECTORS = RUN / LANES };
    struct bb_prach_sequence root = {(int16_t)inverse, 0};
    int first_step = bb_prach_phase(root, length, RUN);
    float seeds[4][RUN];
    for (int k = 0; k < RUN; k++) {
        struct bb_complex value = bb_prach_reference(tables, length, inverse, odd, k);
        struct bb_complex step =
            bb_cmul(tables->phases[(first_step + RUN * inverse * k) % length], tables->circle[odd * RUN]);
        seeds[0][k] = value.re, seeds[1][k] = value.im, seeds[2][k] = step.re, seeds[3][k] = step.im;
    }
    struct values values[VECTORS], steps[VECTORS], growth = spread_value(tables->phases[RUN * RUN * inverse % length]);
    EACH (j, VECTORS) {
        values[j] = load_values(seeds[0] + j * LANES, RUN);
        steps[j] = load_values(seeds[2] + j * LANES, RUN);
    }
    for (int i = 0; i < half; i += RUN)
        EACH (j, VECTORS) {
            store_values(reference + i + j * LANES, half, values[j]);
            values[j] = times(values[j], steps[j]);
            steps[j] = times(steps[j], growth);
        }
}

static void make_reference(const struct bb_planned_prach *own, const struct bb_prach_tables *tables, int inverse,
                           int odd, struct detection *scratch)
{
    if (own->length == BB_PRACH_LONG)
        make_reference_of(BB_PRACH_LONG, BB_PRACH_LONG_HALF, tables, inverse, odd, scratch->references[odd]);
    else
        make_reference_of(BB_PRACH_SHORT, BB_PRACH_SHORT_HALF, tables, inverse, odd, scratch->references[odd]);
}

/* Whether a share passes the threshold, or with the next one a gate. The last has no next. */
static bool passes(const float *shares, int count, float threshold, float gate)
{
    ints any = (load(shares + count - LANES) > threshold) |
               (load(shares + count - LANES - 1) + load(shares + count - LANES) > gate);
    for (int i = 0; i < count - LANES; i += LANES)
        any |= (load(shares + i) > threshold) | (load(shares + i) + load(shares + i + 1) > gate);
    floats flags = __builtin_convertvector(any, floats);
    return sum_of((struct values){flags, flags}).re < 0;
}

/* Half of a profile, over some rows. */
static void correlate(const struct bb_planned_prach *own, const struct bb_prach_tables *tables, const float *rows,
                      int count, int odd, float *profile, struct detection *scratch)
{
    const float *reference = scratch->references[odd];
    float *out = memset(profile + odd * own->size, 0, (size_t)own->size * sizeof *out);
    for (int i = 0; i < count; i++, rows += bb_prach_row_values(own->half))
        if (own->length == BB_PRACH_LONG)
            transform((struct transform){BB_PRACH_LONG_SIZE, BB_PRACH_LONG_HALF, tables, rows, reference, out}, true,
                      &scratch->transform);
        else
            transform((struct transform){BB_PRACH_SHORT_SIZE, BB_PRACH_SHORT_HALF, tables, rows, reference, out}, true,
                      &scratch->transform);
}

static void detect(const struct bb_work *work, int occasion, void *room)
{
    const struct bb_planned_prach *own = &bb_plan_prachs(work->plan)[occasion];
    const struct bb_prach_tables *tables = bb_prach_tables_of(work, own);
    struct detection *scratch = room;
    struct bb_prach_profiles profiles = {scratch->shares, scratch->raw, .energy = 0};
    const float *branches = bb_prach_bins(work, own, 0),
                *beams = make_beams(own, branches, scratch, &profiles.correlation);
    struct bb_prach_peak *peaks = memset(bb_prach_peaks(work->preambles, occasion), 0, BB_PREAMBLES * sizeof *peaks);
    for (int root = 0; root < own->roots; root++) {
        int inverse = own->sequences[own->first_of_root[root]].inverse;
        make_reference(own, tables, inverse, 0, scratch);
        correlate(own, tables, beams, own->beams, 0, scratch->shares, scratch);
        if (!passes(scratch->shares, own->size, own->threshold, own->gate) &&
            !(scratch->shares[own->size - 1] + scratch->shares[0] > own->gate))
            continue;
        make_reference(own, tables, inverse, 1, scratch);
        correlate(own, tables, beams, own->beams, 1, scratch->shares, scratch);
        if (!passes(scratch->shares, 2 * own->size, own->threshold, INFINITY))
            continue;
        for (int odd = 0; odd < 2; odd++)
            correlate(own, tables, branches, own->branches, odd, scratch->raw, scratch);
        if (profiles.energy == 0) {
            profiles.energy = branches_energy(own, branches);
            for (int b = 0; b < own->branches; b++)
                profiles.wideband += bb_prach_bins(work, own, b)[2 * own->half];
        }
        for (int preamble = own->first_of_root[root]; preamble < own->first_of_root[root + 1]; preamble++)
            peaks[preamble] = bb_prach_find(own, &profiles, preamble);
    }
}

#endif
