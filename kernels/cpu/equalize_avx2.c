#include <string.h>

#include "kernels/common/demap.h"
#include "kernels/cpu/avx2.h"
#include "kernels/cpu/equalize.h"

UNROLLED void solve_symbol(const struct bb_solving *job, int layers, int symbol)
{
    struct bb_complex *matched = job->matched + symbol * BB_SUBCARRIERS;
    const struct bb_complex *inverse = job->weights + symbol * job->weights_per_symbol;
    __m256 time = _mm256_set1_ps(bb_symbol_time(symbol)), half[BB_MAX_DMRS_LAYERS][PRB_VECTORS];
    for (int term = job->terms - 2; term >= 0; term--)
        for (int l = 0; l < layers; l++) {
            struct bb_complex *lower = matched + (term * layers + l) * BB_PRB_ELEMENTS;
            for (int v = 0; v < PRB_VECTORS; v++)
                store(lower, v, _mm256_fmadd_ps(load(lower + layers * BB_PRB_ELEMENTS, v), time, load(lower, v)));
        }
    for (int i = 0; i < layers; i++) {
        struct sum sums[PRB_VECTORS] = {0};
        for (int j = 0; j <= i; j++)
            for (int v = 0; v < PRB_VECTORS; v++)
                add_product(&sums[v], load(inverse + bb_triangle_index(i, j) * BB_SUBCARRIERS, v),
                            load(matched + j * BB_PRB_ELEMENTS, v));
        for (int v = 0; v < PRB_VECTORS; v++)
            half[i][v] = total(sums[v]);
    }
    for (int j = 0; j < layers; j++) {
        struct sum sums[PRB_VECTORS] = {0};
        for (int i = j; i < layers; i++)
            for (int v = 0; v < PRB_VECTORS; v++)
                add_product(&sums[v], load(inverse + bb_triangle_index(i, j) * BB_SUBCARRIERS, v), half[i][v]);
        for (int v = 0; v < PRB_VECTORS; v++)
            store(matched + j * BB_PRB_ELEMENTS, v, conjugate_total(sums[v]));
    }
}

UNROLLED void solve(const struct bb_solving *job, int layers)
{
    for (unsigned left = job->symbols; left; left &= left - 1)
        solve_symbol(job, layers, __builtin_ctz(left));
}

void bb_solve_avx2(const struct bb_solving *job)
{
    const struct bb_solving copy = *job; /* which cannot alias the output */
    if (copy.layers == 1)
        solve(&copy, 1);
    else if (copy.layers == 2)
        solve(&copy, 2);
    else if (copy.layers == 4)
        solve(&copy, 4);
    else
        solve(&copy, copy.layers);
}

/* The LLRs of four subcarriers, eight bytes for each. */
UNROLLED __m256i demap_vector(__m256 point, __m256 sinr, int bits)
{
    float step = bb_qam_step(bits), full_scale = 4 * BB_LLR_PER_NAT * step;
    __m256 scale =
        _mm256_min_ps(_mm256_rcp_ps(sinr) * (bb_most_trusted_sinr(bits) * full_scale), _mm256_set1_ps(full_scale));
    __m256 distance = point * scale, fold = sinr * scale * (step * (float)(1 << (bits / 2 - 1)));
    __m256 is_number = _mm256_cmp_ps(distance, distance, _CMP_ORD_Q);
    __m256i levels[4] = {0};
    for (int level = 0; level < bits / 2; level++) {
        /* A value too large to convert comes out as the most negative, which is right for all but positive ones. */
        __m256 limited = _mm256_min_ps(distance, _mm256_set1_ps(BB_LLR_MAX));
        levels[level] = _mm256_cvtps_epi32(_mm256_and_ps(limited, is_number));
        distance = fold - _mm256_andnot_ps(_mm256_set1_ps(-0.0f), distance);
        fold *= 0.5f;
    }
    __m256i by_level =
        _mm256_packs_epi16(_mm256_packs_epi32(levels[0], levels[1]), _mm256_packs_epi32(levels[2], levels[3]));
    __m128i by_subcarrier = _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15);
    return _mm256_shuffle_epi8(_mm256_max_epi8(by_level, _mm256_set1_epi8(-BB_LLR_MAX)),
                               _mm256_broadcastsi128_si256(by_subcarrier));
}

UNROLLED void demap(const struct bb_demapping *job, int bits)
{
    int stride = job->stride;
    for (unsigned left = job->symbols; left; left &= left - 1) {
        int symbol = __builtin_ctz(left);
        struct bb_complex back = bb_conj(job->drift[symbol]);
        __m256 turn = broadcast(&back);
        const struct bb_complex *gains = job->gains + symbol * job->weights_per_symbol;
        const struct bb_complex *points = job->points + symbol * BB_SUBCARRIERS;
        int8_t *out = job->llrs[symbol];
        for (int v = 0; v < PRB_VECTORS; v++) {
            __m256i llrs = demap_vector(multiply(turn, load(points, v)) * reals(load(gains, v)),
                                        imaginaries(load(gains, v)), bits);
            for (int k = 0; k < PER_VECTOR; k++, out += stride) {
                long long word = llrs[k];
                memcpy(out, &word, (size_t)bits);
            }
        }
    }
}

void bb_demap_avx2(const struct bb_demapping *job)
{
    switch (job->bits_per_symbol) {
    case 2:
        demap(job, 2);
        break;
    case 4:
        demap(job, 4);
        break;
    case 6:
        demap(job, 6);
        break;
    default:
        demap(job, 8);
    }
}
