/* The loops of `deprecode`; see kernels/pusch/deprecode.h. */
#ifndef BB_KERNELS_PUSCH_CPU_DEPRECODE_LANES_H
#define BB_KERNELS_PUSCH_CPU_DEPRECODE_LANES_H

#include <string.h>

#include "kernels/pusch/cpu/data_cfo_lanes.h"
#include "kernels/pusch/cpu/demap.h"
#include "kernels/pusch/cpu/deprecode.h"
#include "kernels/pusch/cpu/inverse_dft_lanes.h"

struct scratch {
    struct batch batches[2];
    struct bb_complex turns[BB_MAX_DFT_SIZE];
    struct bb_complex samples[BB_SYMBOLS][BB_MAX_DFT_SIZE + BB_SUBCARRIERS];
    float sinrs[BB_SYMBOLS];
    struct points points[BB_SYMBOLS];
    struct bb_complex data[BB_MAX_DFT_SIZE + BB_SUBCARRIERS];
    int8_t llrs[8 * (BB_MAX_DFT_SIZE + BB_PRB_ELEMENTS)];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

/* One PRB's, by subcarrier. */
struct rows {
    const struct bb_complex *points[BATCH], *gains[BATCH];
};

static inline void weigh_rows(struct rows rows, float *restrict re, float *restrict im, float *restrict losses)
{
    float own[3][BATCH][BB_SUBCARRIERS];
    for (int s = 0; s < BATCH; s++) {
#pragma GCC unroll 1
        for (int k = 0; k < BB_SUBCARRIERS; k++) {
            float loss = own[2][s][k] = bb_subcarrier_loss(rows.gains[s][k].im);
            own[0][s][k] = rows.points[s][k].re * (rows.gains[s][k].re * loss);
            own[1][s][k] = rows.points[s][k].im * (rows.gains[s][k].re * loss);
        }
    }
#pragma GCC unroll 1
    for (int k = 0; k < BB_SUBCARRIERS; k++)
        for (int s = 0; s < BATCH; s++) {
            re[k * BATCH + s] = own[0][s][k];
            im[k * BATCH + s] = own[1][s][k];
        }
    for (int s = 0; s < BATCH; s++)
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            losses[s * BB_SUBCARRIERS + k] += own[2][s][k];
}

/* With weights from SRS, the points still have the gain and the delay that `track` has found. */
static inline void load_batch(const struct bb_work *work, int u, const int symbols[BATCH], struct batch *batch,
                              float losses[BATCH_LANES])
{
    const struct bb_grant *grant = &work->plan->users[u].grant;
    const struct bb_track *track = bb_user_tracks(work, u);
    bool tracked = bb_work_is_tracked(work);
    struct bb_complex ramp[BB_SUBCARRIERS], gains[BB_SUBCARRIERS], points[BATCH][BB_SUBCARRIERS];
    for (int k = 0; tracked && k < BB_SUBCARRIERS; k++)
        ramp[k] = bb_conj_mul(bb_cexpj(track->slope * (float)k), bb_track_weight(track));
    for (int i = 0, prb = grant->prb_start; i < grant->prbs; i++, prb++) {
        int layer = bb_region_first_layer(bb_work_region(work, prb), u);
        struct rows rows;
        for (int s = 0; s < BATCH; s++) {
            rows.points[s] = bb_layer_points(work, prb, layer) + symbols[s] * BB_SUBCARRIERS;
            rows.gains[s] = tracked ? gains : rows.points[s] + BB_PRB_ELEMENTS;
        }
        if (tracked) {
            struct bb_complex phasor = bb_cexpj(track->slope * (float)(BB_SUBCARRIERS * i));
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                gains[k] = bb_track_gain(&work->cell, bb_sinr_on(work, prb)[layer].mean, prb, k);
            for (int s = 0; s < BATCH; s++) {
                for (int k = 0; k < BB_SUBCARRIERS; k++)
                    points[s][k] = bb_cmul(bb_conj_mul(phasor, ramp[k]), rows.points[s][k]);
                rows.points[s] = points[s];
            }
        }
        weigh_rows(rows, batch->re + i * BATCH_LANES, batch->im + i * BATCH_LANES, losses);
    }
}

static inline void store_samples(const float *restrict re, const float *restrict im, int count,
                                 struct bb_complex factor, struct bb_complex *restrict samples)
{
    for (int n = 0; n < count; n++)
        samples[n] = bb_cmul(factor, bb_cmake(re[n * BATCH], im[n * BATCH]));
}

/* Takes up to BATCH of the symbols to their samples, and returns the others. */
static inline unsigned transform_batch(const struct bb_work *work, int u, unsigned left, struct scratch *scratch)
{
    int prbs = work->plan->users[u].grant.prbs, symbols[BATCH], count = bb_min(bb_popcount(left), BATCH);
    for (int s = 0; s < BATCH; s++, left &= left - 1)
        symbols[s] = left ? __builtin_ctz(left) : symbols[0];
    float losses[BATCH_LANES] = {0};
    load_batch(work, u, symbols, scratch->batches, losses);
    const struct batch *result = inverse_dft(prbs, scratch->turns, scratch->batches);
    for (int s = 0, row = dft_row(prbs); s < count; s++) {
        float sum = 0;
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            sum += losses[s * BB_SUBCARRIERS + k];
        struct bb_sample_scale scale = bb_sample_scale_of(work, u, symbols[s], sum);
        scratch->sinrs[symbols[s]] = scale.sinr;
        for (int n2 = 0; n2 < BB_SUBCARRIERS; n2++)
            store_samples(result->re + n2 * row + s, result->im + n2 * row + s, prbs, scale.factor,
                          scratch->samples[symbols[s]] + n2 * prbs);
    }
    return left;
}

/* From the first samples of each symbol. */
static inline float cfo_of_samples(const struct bb_user *user, unsigned symbols, struct scratch *scratch)
{
    float most = bb_saturation_sinr(bb_user_qam_bits(user));
    BB_EACH_BIT (symbol, symbols)
        for (int i = 0, count = bb_user_cfo_rows(user) * BB_SUBCARRIERS; i < count; i++)
            put_point(&scratch->points[symbol], i,
                      bb_soft_point_of(scratch->samples[symbol][i], scratch->sinrs[symbol], most));
    return search_cfo(user, symbols, scratch->points);
}

static inline void follow_ptrs(const struct bb_work *work, const struct bb_user *user, unsigned symbols,
                               const struct scratch *scratch, struct bb_sample_phases *phases)
{
    const struct bb_grant *grant = &user->grant;
    uint32_t signs = bb_ptrs_signs(&work->tables->gold, grant, user->pusch.ptrs_c_init);
    BB_EACH_BIT (symbol, symbols & user->pusch.ptrs_symbols) {
        for (int group = 0; group < grant->ptrs.groups; group++) {
            const struct bb_complex *samples = scratch->samples[symbol] + bb_ptrs_group_start(grant, group);
            struct bb_complex sum = {0};
            for (int i = 0; i < grant->ptrs.group_samples; i++)
                sum = bb_cadd(sum, bb_conj_mul(bb_ptrs_sample(grant, signs, user->transport.bits_per_symbol, group, i),
                                               samples[i]));
            phases->groups[symbol][group] = sum;
        }
        bb_settle_phases(user, symbol, phases);
    }
    BB_EACH_BIT (symbol, symbols & ~(unsigned)user->pusch.ptrs_symbols)
        phases->common[symbol] = bb_phasor_between(user, symbol, phases);
}

/* Leaves out the PT-RS, and takes its phase out of the rest. */
static inline void pick_data(const struct bb_grant *grant, const struct bb_complex *groups,
                             const struct bb_complex *restrict samples, struct bb_complex *restrict data)
{
    for (int before = 0, first = 0; before <= grant->ptrs.groups; before++) {
        int end = before < grant->ptrs.groups ? bb_ptrs_group_start(grant, before) : grant->prbs * BB_SUBCARRIERS;
        struct bb_phasor_line line = bb_phasor_line_of(grant, groups, before);
        for (int m = first; m < end; m++)
            *data++ = bb_without_phase(line, m, samples[m]);
        first = end + grant->ptrs.group_samples;
    }
}

/* The demapper takes up to BB_PRB_ELEMENTS at a time, as if they were a PRB's. It reads up to 11 beyond `count`. */
static inline void demap_points(const struct bb_cpu *cpu, const struct bb_complex *points, int count, int bits,
                                struct bb_complex phasor, float sinr, int8_t *llrs)
{
    struct bb_complex gains[BB_SUBCARRIERS], phasors[BB_SYMBOLS];
    for (int k = 0; k < BB_SUBCARRIERS; k++)
        gains[k] = bb_cmake(1, sinr);
    for (int row = 0; row < BB_SYMBOLS; row++)
        phasors[row] = phasor;
    struct bb_demap_job job = {.gains = gains, .cfo_phasor = phasors, .bits_per_symbol = bits, .stride = bits};
    for (int first = 0; first < count; first += BB_PRB_ELEMENTS) {
        job.points = points + first;
        job.symbols = (1u << bb_min(bb_ceil_div(count - first, BB_SUBCARRIERS), BB_SYMBOLS)) - 1;
        for (int row = 0; row < BB_SYMBOLS; row++)
            job.llrs[row] = llrs + (first + row * BB_SUBCARRIERS) * bits;
        cpu->loops->demap(&job);
    }
}

static inline void demap_symbol(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_user *user,
                                int symbol, const struct bb_sample_phases *phases)
{
    struct scratch *scratch = cpu->scratch;
    struct bb_complex *points = scratch->samples[symbol], phasor = phases->common[symbol];
    int bits = user->transport.bits_per_symbol, count = user->pusch.layout.symbols[symbol].res;
    int first = bb_pusch_first_re(&user->pusch, symbol);
    float sinr = scratch->sinrs[symbol];
    if (user->pusch.ptrs_symbols >> symbol & 1) {
        pick_data(&user->grant, phases->groups[symbol], points, scratch->data);
        points = scratch->data;
        phasor = bb_cmake(1, 0);
    }
    for (int i = 0; work->dump_points && i < count; i++)
        work->dump_points[user->first_point + first + i] =
            bb_cscale(bb_conj_mul(phasor, points[i]), sinr > 0 ? 1 / sinr : 0);
    if (bits == 1) {
        struct bb_complex *restrict pairs = points == scratch->data ? scratch->samples[symbol] : scratch->data;
        for (int i = 0; i < count / 2; i++)
            pairs[i] = bb_bpsk_pair(bb_conj_mul(phasor, points[2 * i]), bb_conj_mul(phasor, points[2 * i + 1]));
        demap_points(cpu, pairs, count / 2, 2, bb_cmake(1, 0), 2 * sinr, scratch->llrs);
    } else {
        demap_points(cpu, points, count, bits, phasor, sinr, scratch->llrs);
    }
    memcpy(work->llrs + user->first_llr + first * bits, scratch->llrs, (size_t)count * bits);
}

static inline void deprecode(const struct bb_cpu *cpu, const struct bb_work *work, int u)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_user *user = &work->plan->users[u];
    unsigned symbols = bb_spread_symbols(user);
    int size = user->grant.prbs * BB_SUBCARRIERS;
    bb_make_powers(2 * BB_PI / (float)size, size, scratch->turns);
    for (unsigned left = symbols; left;)
        left = transform_batch(work, u, left, scratch);
    struct bb_sample_phases phases;
    if (user->pusch.ptrs_symbols) {
        follow_ptrs(work, user, symbols, scratch, &phases);
    } else {
        float cfo = bb_user_tracks_samples(user) ? cfo_of_samples(user, symbols, scratch) : 0;
        BB_EACH_BIT (symbol, symbols)
            phases.common[symbol] = bb_cexpj(cfo * bb_track_time(user, symbol));
    }
    BB_EACH_BIT (symbol, symbols)
        demap_symbol(cpu, work, user, symbol, &phases);
}

#endif
