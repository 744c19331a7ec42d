#include "kernels/common/cpu/avx2.h"
#include "kernels/pusch/cpu/residual.h"

UNROLLED __m256 sent_on(const struct bb_residual_job *job, int l, int v)
{
    const struct bb_pilot_pattern *pattern = &job->patterns[l];
    __m256 signs =
        signs_of(_mm256_set1_epi32(pattern->bits[job->prb]), load_bytes(pattern->shifts + 2 * PER_VECTOR * v));
    __m256 sent = multiply(load(pattern->gains, v), signs);
    return job->ici ? _mm256_add_ps(sent, load(job->ici + l * BB_SUBCARRIERS, v)) : sent;
}

UNROLLED void add_energy(const struct bb_residual_job *job, int v, __m256 squares)
{
    struct bb_residual *sums = &job->out->sums;
    __m128i bits = _mm_set1_epi32((int)job->known >> v * PER_VECTOR) & _mm_setr_epi32(1, 2, 4, 8);
    __m128 known = _mm_castsi128_ps(_mm_cmpgt_epi32(bits, _mm_setzero_si128()));
    __m128 energy = _mm_and_ps(known, _mm_hadd_ps(_mm256_castps256_ps128(squares), _mm256_extractf128_ps(squares, 1)));
    int k = v * PER_VECTOR;
    _mm_storeu_ps(job->out->energy + k, energy);
    _mm_storeu_ps(sums->energy + k, _mm_loadu_ps(sums->energy + k) + energy);
    _mm_storeu_ps(sums->samples + k, _mm_loadu_ps(sums->samples + k) + _mm_and_ps(known, _mm_set1_ps(1)));
}

UNROLLED void subtract(const struct bb_residual_job *job, int terms, int layers)
{
    __m256 energy[PRB_VECTORS] = {0}, time = _mm256_set1_ps(job->time), sent[BB_MAX_DMRS_LAYERS][PRB_VECTORS];
    for (int l = 0; l < layers; l++)
#pragma GCC unroll 3
        for (int v = 0; v < PRB_VECTORS; v++)
            sent[l][v] = sent_on(job, l, v);
    for (int s = 0; s < job->streams; s++) {
        struct sum sums[PRB_VECTORS] = {0};
        const struct bb_complex *channel = job->channel + s * BB_SUBCARRIERS;
        for (int l = 0; l < layers; l++)
#pragma GCC unroll 3
            for (int v = 0; v < PRB_VECTORS; v++) {
                __m256 now = load(channel + ((terms - 1) * layers + l) * job->channel_row, v);
                for (int term = terms - 2; term >= 0; term--)
                    now = _mm256_fmadd_ps(now, time, load(channel + (term * layers + l) * job->channel_row, v));
                add_product(&sums[v], sent[l][v], now);
            }
        float weight = job->weights ? job->weights[s] : 1;
        __builtin_prefetch(job->later + s * BB_PRB_ELEMENTS);
        __builtin_prefetch(job->later + s * BB_PRB_ELEMENTS + BB_LINE_VALUES);
#pragma GCC unroll 3
        for (int v = 0; v < PRB_VECTORS; v++) {
            __m256 rest = load(job->received + s * BB_PRB_ELEMENTS, v) - total(sums[v]);
            store(job->out->rest[s], v, rest);
            energy[v] = _mm256_fmadd_ps(rest * weight, rest * weight, energy[v]);
        }
    }
#pragma GCC unroll 3
    for (int v = 0; v < PRB_VECTORS; v++)
        add_energy(job, v, energy[v]);
}

void bb_subtract_dmrs_avx2(const struct bb_residual_job *job)
{
    if (job->terms == 1 && job->layers == 1)
        subtract(job, 1, 1);
    else if (job->terms == 1)
        subtract(job, 1, job->layers);
    else
        subtract(job, job->terms, job->layers);
}
