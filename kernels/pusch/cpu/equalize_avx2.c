#include "kernels/common/cpu/avx2.h"
#include "kernels/pusch/cpu/equalize.h"

UNROLLED void solve_symbol(const struct bb_solve_job *job, int layers, int symbol)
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

UNROLLED void solve(const struct bb_solve_job *job, int layers)
{
    for (unsigned left = job->symbols; left; left &= left - 1)
        solve_symbol(job, layers, __builtin_ctz(left));
}

void bb_solve_avx2(const struct bb_solve_job *job)
{
    const struct bb_solve_job copy = *job; /* which cannot alias the output */
    if (copy.layers == 1 && copy.terms == 1)
        return; /* see bb_cholesky_plain */
    if (copy.layers == 1)
        solve(&copy, 1);
    else if (copy.layers == 2)
        solve(&copy, 2);
    else if (copy.layers == 4)
        solve(&copy, 4);
    else
        solve(&copy, copy.layers);
}
