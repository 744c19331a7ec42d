#include "kernels/common/cpu/avx2.h"
#include "kernels/pusch/cpu/estimate.h"

UNROLLED __m256 weight_of(const struct bb_ls_job *job, int term, int nth, int v)
{
    __m256i bits = _mm256_set1_epi32(job->layer->stats->sequence[nth][job->prb]) & load_bytes(job->bit_of + 8 * v);
    __m256 sent = _mm256_cvtepi32_ps(_mm256_cmpgt_epi32(bits, _mm256_setzero_si256()) | _mm256_set1_epi32(1));
    struct sum sum = empty_sum();
    add_product(&sum, multiply(broadcast(&job->phasor), sent), load(job->weights[term][nth], v));
    __m256i is_dc =
        _mm256_cmpeq_epi64(_mm256_set1_epi64x(job->dc_subcarrier - v * PER_VECTOR), _mm256_setr_epi64x(0, 1, 2, 3));
    return _mm256_andnot_ps(_mm256_castsi256_ps(is_dc), conjugate_total(sum));
}

UNROLLED void ls_estimate(const struct bb_ls_job *job, int symbols)
{
    const struct bb_complex *rows[BB_MAX_DMRS_SYMBOLS];
    for (int nth = 0; nth < symbols; nth++)
        rows[nth] = job->rows + job->layer->user->dmrs_symbol[nth] * BB_SUBCARRIERS;
    struct bb_complex *out = job->out;
    int streams = job->streams;
    for (int term = 0; term < job->terms; term++) {
        __m256 weights[BB_MAX_DMRS_SYMBOLS][PRB_VECTORS];
        for (int nth = 0; nth < symbols; nth++)
            for (int v = 0; v < PRB_VECTORS; v++)
                weights[nth][v] = weight_of(job, term, nth, v);
        for (int stream = 0; stream < streams; stream++, out += BB_SUBCARRIERS) {
            for (int v = 0; v < PRB_VECTORS; v++) {
                struct sum sum = empty_sum();
                for (int nth = 0; nth < symbols; nth++)
                    add_product(&sum, load(rows[nth] + stream * BB_PRB_ELEMENTS, v), weights[nth][v]);
                store(out, v, total(sum));
            }
            /* The next PRB's rows, which are too far apart for the processor to fetch by itself. */
            for (int nth = 0; nth < symbols; nth++) {
                __builtin_prefetch(rows[nth] + (streams + stream) * BB_PRB_ELEMENTS, 0, 2);
                __builtin_prefetch(rows[nth] + (streams + stream) * BB_PRB_ELEMENTS + BB_SUBCARRIERS - 1, 0, 2);
            }
        }
    }
}

void bb_ls_estimate_avx2(const struct bb_ls_job *job)
{
    switch (bb_user_dmrs_symbols(job->layer->user)) {
    case 1:
        ls_estimate(job, 1);
        break;
    case 2:
        ls_estimate(job, 2);
        break;
    case 3:
        ls_estimate(job, 3);
        break;
    default:
        ls_estimate(job, 4);
    }
}

UNROLLED void interpolate(const struct bb_interpolation_job *job, int type, int stream, int streams)
{
    static const int32_t each_twice[] = {0, 0, 1, 1, 2, 2, 3, 3};
    __m256 sums[4][PRB_VECTORS] = {0};
    const float *taps = job->taps;
    for (int p = 0; p < job->prb_count; p++)
#pragma GCC unroll 1
        for (int pilot = 0; pilot < bb_dmrs_pilots_per_prb(type); pilot++, taps += BB_FILTER_OUTPUTS) {
            const struct bb_complex *values =
                job->prbs[p] + stream * BB_SUBCARRIERS + bb_dmrs_subcarrier(type, 0, pilot);
            const int32_t *order = each_twice;
            /* Or it would be kept in a register, and the sums need them all. */
            X86_HINT(__asm__ volatile("" : "+r"(order)));
            __m256 twice[PRB_VECTORS]; /* for the real and the imaginary part */
            for (int v = 0; v < PRB_VECTORS; v++)
                twice[v] = _mm256_permutevar_ps(_mm256_castsi256_ps(_mm256_broadcastsi128_si256(
                                                    _mm_loadu_si128((const __m128i *)(taps + v * PER_VECTOR)))),
                                                load_bytes(order));
            for (int s = 0; s < streams; s++)
                for (int v = 0; v < PRB_VECTORS; v++)
                    sums[s][v] = _mm256_fmadd_ps(twice[v], broadcast(values + s * BB_SUBCARRIERS), sums[s][v]);
        }
    struct bb_complex *out = job->out + stream * BB_SUBCARRIERS;
    for (int v = 0; v < PRB_VECTORS; v++) {
        __m256 phasor = multiply(broadcast(&job->phasor), load(job->ramp, v));
        for (int s = 0; s < streams; s++)
            store(out + s * BB_SUBCARRIERS, v, multiply(phasor, sums[s][v]));
    }
}

UNROLLED void interpolate_all(const struct bb_interpolation_job *job, int type)
{
    int stream = 0;
    for (; stream + 4 <= job->streams; stream += 4)
        interpolate(job, type, stream, 4);
    for (; stream < job->streams; stream++)
        interpolate(job, type, stream, 1);
}

void bb_interpolate_avx2(const struct bb_interpolation_job *job)
{
    if (job->type == 1)
        interpolate_all(job, 1);
    else
        interpolate_all(job, 2);
}
