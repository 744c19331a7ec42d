#include "kernels/common/cpu/control_row.h"

#include "kernels/common/cpu/avx2.h"

void bb_modulate_row_avx2(uint32_t bits, float amplitude, struct bb_complex *values)
{
    __m256i to_top = _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24);
    __m256 level = _mm256_set1_ps(amplitude * BB_QPSK_LEVEL);
    for (int v = 0; v < PRB_VECTORS; v++)
        store(values, v, level * signs_of(_mm256_set1_epi32((int)(bits >> 2 * PER_VECTOR * v)), to_top));
}

/* A whole row is not read first. The products are rounded as bb_cmul's are. */
UNROLLED void precode(const struct bb_row_job *job, bool by_subcarrier, bool whole)
{
    __m256i to_top = _mm256_setr_epi32(31, 31, 30, 30, 29, 29, 28, 28);
    __m256 values[PRB_VECTORS], written[PRB_VECTORS];
    for (int v = 0; v < PRB_VECTORS; v++) {
        values[v] = load(job->values, v);
        written[v] = _mm256_castsi256_ps(
            _mm256_sllv_epi32(_mm256_set1_epi32((int)(job->subcarriers >> PER_VECTOR * v)), to_top));
    }
    const struct bb_complex *weights = job->weights;
    struct bb_complex *out = job->out;
    for (int left = job->antennas, ahead = job->ahead; left > 0; left--, out += BB_PRB_ELEMENTS) {
        __builtin_prefetch(out + ahead, 1);
        __builtin_prefetch(out + ahead + BB_SUBCARRIERS - 1, 1);
#pragma GCC unroll 3
        for (int v = 0; v < PRB_VECTORS; v++) {
            __m256 weight = by_subcarrier ? load(weights, v) : broadcast(weights);
            __m256 product = _mm256_addsub_ps(reals(weight) * values[v], imaginaries(weight) * swapped(values[v]));
            store(out, v, whole ? product : _mm256_blendv_ps(load(out, v), product, written[v]));
        }
        weights += by_subcarrier ? BB_SUBCARRIERS : 1;
    }
}

void bb_precode_row_avx2(const struct bb_row_job *job)
{
    if (job->by_subcarrier)
        precode(job, true, false);
    else if (job->subcarriers == BB_ALL_SUBCARRIERS)
        precode(job, false, true);
    else
        precode(job, false, false);
}
