/* The three vectors of a PRB go through each step together, which hides the latency of Cholesky's chains. */
#include "kernels/common/cpu/avx2.h"
#include "kernels/pusch/cpu/weights.h"

struct progress {
    __m256 factor[BB_MAX_DMRS_LAYERS][BB_MAX_DMRS_LAYERS][PRB_VECTORS]; /* with 1 / pivot on the diagonal */
    __m256 squares[BB_MAX_DMRS_LAYERS][PRB_VECTORS]; /* of each column of the inverse, by real and imaginary */
};

UNROLLED __m256 gram_at(const struct bb_cholesky_job *job, int row, int column, int v)
{
    const struct bb_complex *entry = job->gram + (row * job->layers + column) * BB_SUBCARRIERS;
    int size = job->layers * job->layers * BB_SUBCARRIERS;
    __m256 sum = load(entry + (job->powers - 1) * size, v);
    for (int power = job->powers - 2; power >= 0; power--)
        sum = _mm256_fmadd_ps(sum, _mm256_set1_ps(job->time), load(entry + power * size, v));
    return sum;
}

UNROLLED void factor_row(const struct bb_cholesky_job *job, struct progress *p, int i)
{
    __m256 used[PRB_VECTORS] = {0};
    for (int j = 0; j < i; j++) {
        struct sum sums[PRB_VECTORS] = {0};
        for (int m = 0; m < j; m++)
            for (int v = 0; v < PRB_VECTORS; v++)
                add_product(&sums[v], p->factor[j][m][v], p->factor[i][m][v]);
        for (int v = 0; v < PRB_VECTORS; v++) {
            __m256 value = (gram_at(job, i, j, v) - conjugate_total(sums[v])) * p->factor[j][j][v];
            p->factor[i][j][v] = value;
            used[v] = _mm256_fmadd_ps(value, value, used[v]);
        }
    }
    for (int v = 0; v < PRB_VECTORS; v++) {
        __m256 whole = reals(gram_at(job, i, i, v)) * (1 + BB_DIAGONAL_GUARD) + job->loading.loading;
        __m256 pivot = _mm256_max_ps(whole - used[v] - swapped(used[v]), whole * BB_DIAGONAL_GUARD);
        p->factor[i][i][v] = 1 / _mm256_sqrt_ps(pivot);
    }
}

UNROLLED void invert_row(const struct bb_cholesky_job *job, struct progress *p, int i)
{
    struct bb_complex *out = job->out + bb_triangle_index(i, 0) * BB_SUBCARRIERS;
    for (int j = 0; j < i; j++) {
        struct sum sums[PRB_VECTORS] = {0};
        for (int m = j; m < i; m++)
            for (int v = 0; v < PRB_VECTORS; v++)
                add_product(&sums[v], p->factor[i][m][v], load(job->out + bb_triangle_index(m, j) * BB_SUBCARRIERS, v));
        for (int v = 0; v < PRB_VECTORS; v++) {
            __m256 value = -total(sums[v]) * p->factor[i][i][v];
            store(out + j * BB_SUBCARRIERS, v, value);
            p->squares[j][v] = _mm256_fmadd_ps(value, value, p->squares[j][v]);
        }
    }
    for (int v = 0; v < PRB_VECTORS; v++) {
        __m256 value = _mm256_blend_ps(p->factor[i][i][v], _mm256_setzero_ps(), 0xaa);
        store(out + i * BB_SUBCARRIERS, v, value);
        p->squares[i][v] = value * value;
    }
}

/* Between 0 and BB_MAX_SINR; the second operand is the result if the first is not a number. */
UNROLLED __m256 limit_sinr(__m256 sinr)
{
    return _mm256_min_ps(_mm256_max_ps(sinr, _mm256_setzero_ps()), _mm256_set1_ps(BB_MAX_SINR));
}

static void single_layer(const struct bb_cholesky_job *job)
{
    float gain = 1 / job->loading.noise, offset = job->loading.loading * gain - job->loading.bias;
    __m256 sinrs[PRB_VECTORS], gains[PRB_VECTORS];
    for (int v = 0; v < PRB_VECTORS; v++) {
        __m256 sinr = reals(gram_at(job, 0, 0, v)) * gain + offset;
        sinrs[v] = limit_sinr(sinr);
        gains[v] = gain * (BB_MAX_SINR / _mm256_max_ps(sinr, _mm256_set1_ps(BB_MAX_SINR))); /* as in bb_layer_gain */
    }
    struct bb_complex *out = job->out;
    for (int v = 0; v < PRB_VECTORS; v++) {
        store(out, v, _mm256_setr_ps(1, 0, 1, 0, 1, 0, 1, 0));
        store(out + BB_SUBCARRIERS, v, _mm256_blend_ps(gains[v], sinrs[v], 0xaa));
    }
    *job->sinr = across(sinrs[0] + sinrs[1] + sinrs[2])[0];
}

static __attribute__((noinline)) void several_layers(const struct bb_cholesky_job *job)
{
    const struct bb_cholesky_job copy = *job; /* which cannot alias the output */
    struct progress p;
    for (int i = 0; i < copy.layers; i++) {
        factor_row(&copy, &p, i);
        invert_row(&copy, &p, i);
    }
    for (int l = 0; l < copy.layers; l++) {
        __m256 sum = _mm256_setzero_ps();
        for (int v = 0; v < PRB_VECTORS; v++) {
            __m256 gain = 1 / ((p.squares[l][v] + swapped(p.squares[l][v])) * copy.loading.noise);
            gain = _mm256_min_ps(_mm256_set1_ps(BB_MAX_SINR), gain);
            __m256 sinr = limit_sinr(gain - copy.loading.bias);
            store(copy.out + bb_triangle_index(copy.layers, l) * BB_SUBCARRIERS, v, _mm256_blend_ps(gain, sinr, 0xaa));
            sum += sinr;
        }
        copy.sinr[l] = across(sum)[0];
    }
}

void bb_cholesky_avx2(const struct bb_cholesky_job *job)
{
    if (job->layers == 1)
        single_layer(job);
    else
        several_layers(job);
}
