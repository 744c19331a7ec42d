/* `rzf_weights` for a small array. One region's matrices would fill no vector, and each step would wait for the last,
 * so several regions go through the steps together, a lane each. */
#include "kernels/common/cpu/avx2.h"
#include "kernels/srs/cpu/stages.h"
#include "kernels/srs/rzf_weights.h"

enum { ANTENNAS = BB_SMALL_RZF_ANTENNAS, LAYERS = BB_SMALL_RZF_LAYERS, LANES = BB_SMALL_RZF_REGIONS };

typedef __m256 lanes;
_Static_assert(sizeof(lanes) == LANES * sizeof(float), "a region in each lane");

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

UNROLLED struct values weighted(struct values a, lanes scale)
{
    return (struct values){a.re * scale, a.im * scale};
}

/* From four antennas of each lane's region, to the lanes of each antenna's two parts. */
UNROLLED void transpose(__m256 rows[LANES])
{
    __m256 twos[LANES], fours[LANES];
    EACH (i, LANES / 2) {
        twos[2 * i] = _mm256_unpacklo_ps(rows[2 * i], rows[2 * i + 1]);
        twos[2 * i + 1] = _mm256_unpackhi_ps(rows[2 * i], rows[2 * i + 1]);
    }
    EACH (i, LANES / 2) {
        int first = i / 2 * 4 + i % 2;
        fours[2 * i] = _mm256_shuffle_ps(twos[first], twos[first + 2], 0x44);
        fours[2 * i + 1] = _mm256_shuffle_ps(twos[first], twos[first + 2], 0xee);
    }
    EACH (i, LANES / 2) {
        rows[i] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x31);
    }
}

/* Up to four antennas from `first` on. */
UNROLLED __m256 mean_sounding(const struct batch *b, const struct bb_region *region, int layer, int first)
{
    int row = bb_layer_row(b->work, region, layer), left = b->antennas - first;
    __m256 sum = _mm256_setzero_ps();
    if (row == BB_NO_SRS)
        return sum;
    const struct bb_complex *sounding =
        b->work->srs_channel + bb_srs_channel_index(&b->work->cell, row, region->prb_start) + first;
    __m256i mask = _mm256_cmpgt_epi64(_mm256_set1_epi64x(left), _mm256_setr_epi64x(0, 1, 2, 3));
    for (int prb = 0; prb < region->prbs; prb++, sounding += b->antennas) {
        sum += left < PER_VECTOR ? _mm256_maskload_ps(&sounding->re, mask) : _mm256_loadu_ps(&sounding->re);
        __builtin_prefetch(sounding + LANES * region->prbs * b->antennas); /* likely this lane's in the next batch */
    }
    return sum;
}

UNROLLED void gather(struct batch *b, int layer, lanes shares)
{
    for (int first = 0; first < b->antennas; first += PER_VECTOR) {
        __m256 rows[LANES];
        for (int lane = 0; lane < LANES; lane++)
            rows[lane] = mean_sounding(b, b->regions[lane], layer, first);
        transpose(rows);
        for (int i = 0; i < PER_VECTOR && first + i < b->antennas; i++) {
            struct bb_complex gain =
                b->work->cell.direction == BB_DOWNLINK ? b->work->plan->calibration[first + i] : bb_cmake(1, 0);
            b->channel[layer][first + i] = times((struct values){rows[2 * i], rows[2 * i + 1]},
                                                 (struct values){shares * gain.re, shares * gain.im});
        }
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
        lanes pivot = _mm256_max_ps(matrix[k][k].re, _mm256_set1_ps(least_pivot));
        matrix[k][k] = (struct values){.re = (lanes){0} + 1};
        for (int j = 0; j < size; j++)
            matrix[k][j] = weighted(matrix[k][j], 1 / pivot);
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

UNROLLED void apply_inverse(struct batch *b)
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

/* As bb_equal_power and bb_power_limit. */
UNROLLED void share_power(const struct batch *b, lanes scales[LAYERS])
{
    lanes has_signal[LAYERS], sent[LAYERS], active = {0}, most = {0}, one = _mm256_set1_ps(1);
    for (int layer = 0; layer < b->layers; layer++) {
        lanes power = {0};
        for (int antenna = 0; antenna < b->antennas; antenna++)
            power += power_of(b->weights[layer][antenna]);
        scales[layer] = power;
        has_signal[layer] = (lanes)((power > BB_LEAST_SIGNAL) & (power < BB_MOST_SIGNAL));
        active += _mm256_and_ps(has_signal[layer], one);
    }
    for (int layer = 0; layer < b->layers; layer++) {
        lanes amplitudes = {0};
        EACH (lane, LANES)
            amplitudes[lane] = bb_layer_amplitude(b->work->plan, b->regions[lane], layer);
        scales[layer] = _mm256_and_ps(has_signal[layer], _mm256_sqrt_ps((float)b->antennas / (active * scales[layer])));
        sent[layer] = scales[layer] * amplitudes;
    }
    for (int antenna = 0; antenna < b->antennas; antenna++) {
        lanes power = {0};
        for (int layer = 0; layer < b->layers; layer++)
            power += power_of(weighted(b->weights[layer][antenna], sent[layer]));
        most = _mm256_max_ps(power, most);
    }
    lanes limit = _mm256_min_ps(_mm256_sqrt_ps(bb_antenna_limit(&b->work->cell) / most), one);
    for (int layer = 0; layer < b->layers; layer++)
        scales[layer] *= limit;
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
            struct values weight = weighted(b->weights[layer][antenna], scales[layer]);
            for (int lane = 0; lane < LANES; lane++)
                outs[lane][layer * per_layer + antenna * per_antenna] = bb_cmake(weight.re[lane], weight.im[lane]);
        }
}

UNROLLED void make_weights(const struct bb_work *work, const struct bb_region *const *regions, int antennas, int layers)
{
    struct values channel[LAYERS][ANTENNAS], weights[LAYERS][ANTENNAS], matrix[LAYERS][LAYERS];
    struct batch b = {work, regions, antennas, layers, channel, weights, matrix};
    float loading = bb_rzf_loading(&work->cell, b.layers);
    lanes prbs = {0};
    EACH (lane, LANES)
        prbs[lane] = regions[lane]->prbs;
    for (int layer = 0; layer < b.layers; layer++)
        gather(&b, layer, 1 / prbs);
    make_matrix(&b, loading);
    invert(b.matrix, b.layers, loading);
    apply_inverse(&b);
    lanes scales[LAYERS];
    if (work->cell.direction == BB_DOWNLINK)
        share_power(&b, scales);
    else
        for (int layer = 0; layer < b.layers; layer++)
            for (int lane = 0; lane < LANES; lane++)
                scales[layer][lane] = bb_unbiasing(loading, b.matrix[layer][layer].re[lane]);
    scatter(&b, scales);
}

void bb_small_rzf_weights_avx2(const struct bb_work *work, const struct bb_region *const *regions, int count)
{
    enum { USUAL = 4 };
    const struct bb_region *all[LANES];
    for (int lane = 0; lane < LANES; lane++)
        all[lane] = regions[bb_min(lane, count - 1)];
    if (bb_cell_array(&work->cell) == USUAL && all[0]->layers == USUAL)
        make_weights(work, all, USUAL, USUAL);
    else if (bb_cell_array(&work->cell) == USUAL)
        make_weights(work, all, USUAL, all[0]->layers);
    else
        make_weights(work, all, bb_cell_array(&work->cell), all[0]->layers);
}
