/* `rzf_weights` for a small array. One region's matrices would fill no vector, and each step would wait for the last,
 * so several regions go through the steps together, a lane each. */
#include "kernels/srs/cpu/stages.h"
#include "kernels/srs/rzf_weights.h"

/* Inlined even when large, so that constant sizes unroll their loops. */
#define UNROLLED static inline __attribute__((always_inline))

enum { ANTENNAS = BB_SMALL_RZF_ANTENNAS, LAYERS = BB_SMALL_RZF_LAYERS, LANES = BB_SMALL_RZF_REGIONS };

typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));

struct values {
    lanes re, im;
};

struct batch {
    const struct bb_work *work;
    const struct bb_region *const *regions;
    int antennas, layers;
    struct values (*channel)[ANTENNAS], (*weights)[ANTENNAS], (*matrix)[LAYERS];
};

UNROLLED struct values times(struct values a, struct values b)
{
    return (struct values){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

UNROLLED struct values plus_conj_times(struct values sum, struct values a, struct values b)
{
    return (struct values){sum.re + (a.re * b.re + a.im * b.im), sum.im + (a.re * b.im - a.im * b.re)};
}

UNROLLED struct values scaled(struct values a, lanes scale)
{
    return (struct values){a.re * scale, a.im * scale};
}

UNROLLED void gather(struct batch *b, int layer)
{
    const struct bb_work *work = b->work;
    struct bb_complex sums[LANES][ANTENNAS];
    lanes share;
    for (int lane = 0; lane < LANES; lane++) {
        const struct bb_region *region = b->regions[lane];
        int row = bb_layer_row(work, region, layer), prbs = row == BB_NO_SRS ? 0 : region->prbs;
        const struct bb_complex *sounding =
            prbs ? work->srs_channel + bb_srs_channel_index(&work->cell, row, region->prb_start) : NULL;
        share[lane] = 1 / (float)region->prbs;
        struct bb_complex *restrict sum = sums[lane];
        for (int antenna = 0; antenna < b->antennas; antenna++)
            sum[antenna] = bb_cmake(0, 0);
        for (int prb = 0; prb < prbs; prb++, sounding += b->antennas)
            for (int antenna = 0; antenna < b->antennas; antenna++)
                sum[antenna] = bb_cadd(sum[antenna], sounding[antenna]);
        for (int i = 0; i < prbs * b->antennas; i += BB_LINE_VALUES) /* likely this lane's in the next batch */
            __builtin_prefetch(sounding + (LANES - 1) * prbs * b->antennas + i);
    }
    for (int i = 0; i < b->antennas; i++) {
        struct values sum = {{sums[0][i].re, sums[1][i].re, sums[2][i].re, sums[3][i].re},
                             {sums[0][i].im, sums[1][i].im, sums[2][i].im, sums[3][i].im}};
        struct bb_complex gain = work->cell.direction == BB_DOWNLINK ? work->plan->calibration[i] : bb_cmake(1, 0);
        b->channel[layer][i] = times(sum, (struct values){share * gain.re, share * gain.im});
    }
}

UNROLLED void make_matrix(struct batch *b, float loading)
{
    for (int i = 0; i < b->layers; i++) {
        for (int j = 0; j <= i; j++) {
            struct values sum = {0};
            for (int antenna = 0; antenna < b->antennas; antenna++)
                sum = plus_conj_times(sum, b->channel[i][antenna], b->channel[j][antenna]);
            b->matrix[j][i] = (struct values){sum.re, -sum.im};
            b->matrix[i][j] = sum;
        }
        b->matrix[i][i].re += loading;
    }
}

/* As bb_invert_plain. */
UNROLLED void invert(struct values matrix[LAYERS][LAYERS], int size, float least_pivot)
{
    for (int k = 0; k < size; k++) {
        lanes pivot = matrix[k][k].re;
        for (int lane = 0; lane < LANES; lane++)
            pivot[lane] = pivot[lane] > least_pivot ? pivot[lane] : least_pivot;
        matrix[k][k] = (struct values){.re = (lanes){0} + 1};
        for (int j = 0; j < size; j++)
            matrix[k][j] = scaled(matrix[k][j], 1 / pivot);
        for (int i = 0; i < size; i++) {
            if (i == k)
                continue;
            struct values ratio = matrix[i][k];
            matrix[i][k] = (struct values){0};
            for (int j = 0; j < size; j++) {
                struct values product = times(ratio, matrix[k][j]);
                matrix[i][j] = (struct values){matrix[i][j].re - product.re, matrix[i][j].im - product.im};
            }
        }
    }
}

UNROLLED void multiply(struct batch *b)
{
    for (int layer = 0; layer < b->layers; layer++)
        for (int antenna = 0; antenna < b->antennas; antenna++) {
            struct values sum = {0};
            for (int j = 0; j < b->layers; j++)
                sum = plus_conj_times(sum, b->matrix[layer][j], b->channel[j][antenna]);
            b->weights[layer][antenna] = sum;
        }
}

UNROLLED lanes power_of(struct values a)
{
    return a.re * a.re + a.im * a.im;
}

UNROLLED void share_power(const struct batch *b, lanes scales[LAYERS])
{
    const struct bb_cell *cell = &b->work->cell;
    lanes sent[LAYERS], most = {0};
    int active[LANES] = {0};
    for (int layer = 0; layer < b->layers; layer++) {
        scales[layer] = (lanes){0};
        for (int antenna = 0; antenna < b->antennas; antenna++)
            scales[layer] += power_of(b->weights[layer][antenna]);
        for (int lane = 0; lane < LANES; lane++)
            active[lane] += bb_has_signal(scales[layer][lane]);
    }
    for (int layer = 0; layer < b->layers; layer++)
        for (int lane = 0; lane < LANES; lane++) {
            scales[layer][lane] = bb_equal_power(cell, scales[layer][lane], active[lane]);
            sent[layer][lane] = scales[layer][lane] * bb_layer_amplitude(b->work->plan, b->regions[lane], layer);
        }
    for (int antenna = 0; antenna < b->antennas; antenna++) {
        lanes power = {0};
        for (int layer = 0; layer < b->layers; layer++)
            power += power_of(scaled(b->weights[layer][antenna], sent[layer]));
        for (int lane = 0; lane < LANES; lane++)
            most[lane] = power[lane] > most[lane] ? power[lane] : most[lane];
    }
    for (int lane = 0; lane < LANES; lane++)
        most[lane] = bb_power_limit(cell, most[lane]);
    for (int layer = 0; layer < b->layers; layer++)
        scales[layer] *= most;
}

UNROLLED void scatter(const struct batch *b, const lanes scales[LAYERS])
{
    const struct bb_cell *cell = &b->work->cell;
    bool sends = cell->direction == BB_DOWNLINK;
    int per_layer = sends ? 1 : b->antennas, per_antenna = sends ? cell->max_layers : 1;
    struct bb_complex *outs[LANES];
    for (int lane = 0; lane < LANES; lane++)
        outs[lane] = bb_beams_on(b->work, b->regions[lane]->prb_start);
    for (int layer = 0; layer < b->layers; layer++)
        for (int antenna = 0; antenna < b->antennas; antenna++) {
            struct values weight = scaled(b->weights[layer][antenna], scales[layer]);
            for (int lane = 0; lane < LANES; lane++)
                outs[lane][layer * per_layer + antenna * per_antenna] = bb_cmake(weight.re[lane], weight.im[lane]);
        }
}

UNROLLED void make_weights(const struct bb_work *work, const struct bb_region *const *regions, int antennas, int layers)
{
    struct values channel[LAYERS][ANTENNAS], weights[LAYERS][ANTENNAS], matrix[LAYERS][LAYERS];
    struct batch b = {work, regions, antennas, layers, channel, weights, matrix};
    float loading = bb_rzf_loading(&work->cell, b.layers);
    for (int layer = 0; layer < b.layers; layer++)
        gather(&b, layer);
    make_matrix(&b, loading);
    invert(b.matrix, b.layers, loading);
    multiply(&b);
    lanes scales[LAYERS];
    if (work->cell.direction == BB_DOWNLINK)
        share_power(&b, scales);
    else
        for (int layer = 0; layer < b.layers; layer++)
            for (int lane = 0; lane < LANES; lane++)
                scales[layer][lane] = bb_unbiasing(loading, b.matrix[layer][layer].re[lane]);
    scatter(&b, scales);
}

void bb_small_rzf_weights(const struct bb_work *work, const struct bb_region *const *regions, int count)
{
    enum { USUAL = 4 };
    const struct bb_region *all[LANES];
    for (int lane = 0; lane < LANES; lane++)
        all[lane] = regions[bb_min(lane, count - 1)];
    if (work->cell.antennas == USUAL && all[0]->layers == USUAL)
        make_weights(work, all, USUAL, USUAL);
    else if (work->cell.antennas == USUAL)
        make_weights(work, all, USUAL, all[0]->layers);
    else
        make_weights(work, all, work->cell.antennas, all[0]->layers);
}
