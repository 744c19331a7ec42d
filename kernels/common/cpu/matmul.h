/* The matrix products of the CPU kernels. Any thread. */
#ifndef BB_KERNELS_COMMON_CPU_MATMUL_H
#define BB_KERNELS_COMMON_CPU_MATMUL_H

#include "kernels/common/cpu/cpu.h"

/* A^H B on each subcarrier of a PRB: out[row][column] = the sum over i of conj(a[row][i]) b[column][i]. An element is
 * twelve values, one a subcarrier. Strides count values. */
struct bb_subcarrier_matmul_job {
    int rows, columns, inner;
    const struct bb_complex *a;
    size_t a_row; /* the elements of a row of `a` follow each other */
    const struct bb_complex *b;
    size_t b_column, b_inner;
    struct bb_complex *out;
    size_t out_row, out_column;
    bool add; /* to what `out` holds */
    struct bb_prefetch prefetch;
};

void bb_subcarrier_matmul_plain(const struct bb_subcarrier_matmul_job *job);
void bb_subcarrier_matmul_avx2(const struct bb_subcarrier_matmul_job *job);

/* Only as many columns as reach the diagonal of each row. The job is overwritten. */
void bb_subcarrier_matmul_lower(const struct bb_cpu *cpu, struct bb_subcarrier_matmul_job *job);

/* The sum of conj(a) b, of single values. */
struct bb_complex bb_cpu_dot(const struct bb_cpu *cpu, const struct bb_complex *a, const struct bb_complex *b,
                             int count);

/* out[row][k] = the sum over i of conj(a[row][i]) b[i][k], of single values. */
struct bb_matmul_job {
    int rows, length, inner;
    const struct bb_complex *a;
    size_t a_row;
    const struct bb_complex *b;
    size_t b_inner;
    struct bb_complex *out;
    size_t out_row;
    bool add;
    struct bb_prefetch prefetch;
};

void bb_matmul_plain(const struct bb_matmul_job *job);
void bb_matmul_avx2(const struct bb_matmul_job *job);
void bb_matmul_avx512(const struct bb_matmul_job *job);

/* A Gram matrix: out[i][j] = the sum over k of conj(rows[i][k]) rows[j][k], of single values. */
struct bb_gram_job {
    int count, length; /* which is a multiple of 4 */
    const struct bb_complex *rows;
    size_t row;
    struct bb_complex *out;
    size_t out_row;
};

void bb_gram_plain(const struct bb_gram_job *job);
void bb_gram_avx2(const struct bb_gram_job *job);

#endif
