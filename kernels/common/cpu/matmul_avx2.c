/* The products work on two rows by three vectors: twelve sums, which with the operands fill the registers. */
#include "kernels/common/cpu/avx2.h"
#include "kernels/common/cpu/matmul.h"

enum { SHORT_INNER = 4 };

UNROLLED void finish(struct bb_complex *out, int vector, struct sum sum, bool add)
{
    __m256 value = conjugate_total(sum);
    if (add)
        value += load(out, vector);
    store(out, vector, value);
}

UNROLLED void subcarrier_block(struct bb_subcarrier_matmul_job *p, int row, int rows, int column, int columns)
{
    for (int v = 0; v < PRB_VECTORS; v++) {
        const struct bb_complex *a = p->a + row * p->a_row + v * PER_VECTOR;
        const struct bb_complex *b = p->b + column * p->b_column + v * PER_VECTOR;
        struct sum sums[2][3] = {0};
        for (int i = 0; i < p->inner; i++, a += BB_SUBCARRIERS, b += p->b_inner, bb_prefetch_line(&p->prefetch))
            for (int r = 0; r < rows; r++) {
                __m256 real = reals(load(a + r * p->a_row, 0));
                for (int c = 0; c < columns; c++)
                    sums[r][c].by_real = _mm256_fmadd_ps(real, load(b + c * p->b_column, 0), sums[r][c].by_real);
                __m256 imaginary = imaginaries(load(a + r * p->a_row, 0));
                for (int c = 0; c < columns; c++)
                    sums[r][c].by_imaginary =
                        _mm256_fmadd_ps(imaginary, load(b + c * p->b_column, 0), sums[r][c].by_imaginary);
            }
        for (int r = 0; r < rows; r++)
            for (int c = 0; c < columns; c++)
                finish(p->out + (row + r) * p->out_row + (column + c) * p->out_column, v, sums[r][c], p->add);
    }
}

UNROLLED void subcarrier_columns(struct bb_subcarrier_matmul_job *p, int column, int columns)
{
    int row = 0;
    for (; row + 2 <= p->rows; row += 2)
        subcarrier_block(p, row, 2, column, columns);
    if (row < p->rows)
        subcarrier_block(p, row, 1, column, columns);
}

/* With so few terms in each sum, a row of `a` stays in registers for all the columns. */
UNROLLED void subcarrier_rows(const struct bb_subcarrier_matmul_job *job, int inner, bool add)
{
    struct bb_prefetch prefetch = job->prefetch;
    size_t b_column = job->b_column, b_inner = job->b_inner, out_column = job->out_column;
    for (int row = 0; row < job->rows; row++)
        for (int v = 0; v < PRB_VECTORS; v++) {
            __m256 real[SHORT_INNER], imaginary[SHORT_INNER];
            for (int i = 0; i < inner; i++) {
                __m256 a = load(job->a + row * job->a_row + i * BB_SUBCARRIERS, v);
                real[i] = reals(a);
                imaginary[i] = imaginaries(a);
            }
            const struct bb_complex *b = job->b + v * PER_VECTOR;
            struct bb_complex *out = job->out + row * job->out_row + v * PER_VECTOR;
            for (int left = job->columns; left > 0; left--, b += b_column, out += out_column) {
                struct sum sum = {real[0] * load(b, 0), imaginary[0] * load(b, 0)};
                for (int i = 1; i < inner; i++) {
                    sum.by_real = _mm256_fmadd_ps(real[i], load(b + i * b_inner, 0), sum.by_real);
                    sum.by_imaginary = _mm256_fmadd_ps(imaginary[i], load(b + i * b_inner, 0), sum.by_imaginary);
                }
                finish(out, 0, sum, add);
                for (int i = 0; i < (inner + 1) / 2; i++)
                    bb_prefetch_line(&prefetch);
            }
        }
}

static __attribute__((noinline)) void subcarrier_blocks(const struct bb_subcarrier_matmul_job *job)
{
    struct bb_subcarrier_matmul_job p = *job; /* a copy cannot alias the output */
    int column = 0;
    for (; p.columns - column > 4 || p.columns - column == 3; column += 3)
        subcarrier_columns(&p, column, 3);
    for (; p.columns - column >= 2; column += 2)
        subcarrier_columns(&p, column, 2);
    if (column < p.columns)
        subcarrier_columns(&p, column, 1);
}

void bb_subcarrier_matmul_avx2(const struct bb_subcarrier_matmul_job *job)
{
    if (job->inner == SHORT_INNER && job->add)
        subcarrier_rows(job, SHORT_INNER, true);
    else if (job->inner == SHORT_INNER)
        subcarrier_rows(job, SHORT_INNER, false);
    else if (job->inner == 2)
        subcarrier_rows(job, 2, job->add);
    else if (job->inner == 1)
        subcarrier_rows(job, 1, job->add);
    else
        subcarrier_blocks(job);
}

/* Only with `ragged` is the one vector cut short, by the length. */
UNROLLED void matmul_block(struct bb_matmul_job *p, int row, int rows, int first, int vectors, bool ragged)
{
    const struct bb_complex *a = p->a + row * p->a_row, *b = p->b + first;
    __m256i mask = _mm256_cmpgt_epi64(_mm256_set1_epi64x(p->length - first), _mm256_setr_epi64x(0, 1, 2, 3));
    struct sum sums[2][3] = {0};
    for (int i = 0; i < p->inner; i++, a++, b += p->b_inner) {
        __m256 values[3];
        for (int v = 0; v < vectors; v++)
            values[v] = ragged ? _mm256_maskload_ps(&b->re, mask) : load(b, v);
        for (int r = 0; r < rows; r++) {
            __m256 real = _mm256_broadcast_ss(&a[r * p->a_row].re);
            for (int v = 0; v < vectors; v++)
                sums[r][v].by_real = _mm256_fmadd_ps(real, values[v], sums[r][v].by_real);
            __m256 imaginary = _mm256_broadcast_ss(&a[r * p->a_row].im);
            for (int v = 0; v < vectors; v++)
                sums[r][v].by_imaginary = _mm256_fmadd_ps(imaginary, values[v], sums[r][v].by_imaginary);
        }
        bb_prefetch_line(&p->prefetch);
    }
    for (int r = 0; r < rows; r++) {
        struct bb_complex *out = p->out + (row + r) * p->out_row + first;
        for (int v = 0; v < vectors && !ragged; v++)
            finish(out, v, sums[r][v], p->add);
        if (ragged)
            _mm256_maskstore_ps(&out->re, mask,
                                conjugate_total(sums[r][0]) +
                                    _mm256_maskload_ps(&out->re, p->add ? mask : _mm256_setzero_si256()));
    }
}

UNROLLED void matmul_strip(struct bb_matmul_job *p, int first, int vectors, bool ragged)
{
    int row = 0;
    for (; row + 2 <= p->rows; row += 2)
        matmul_block(p, row, 2, first, vectors, ragged);
    if (row < p->rows)
        matmul_block(p, row, 1, first, vectors, ragged);
}

void bb_matmul_avx2(const struct bb_matmul_job *job)
{
    struct bb_matmul_job p = *job;
    int first = 0;
    for (; p.length - first >= 3 * PER_VECTOR && p.length - first != 4 * PER_VECTOR; first += 3 * PER_VECTOR)
        matmul_strip(&p, first, 3, false);
    for (; p.length - first >= 2 * PER_VECTOR; first += 2 * PER_VECTOR)
        matmul_strip(&p, first, 2, false);
    for (; first < p.length; first += PER_VECTOR)
        matmul_strip(&p, first, 1, true);
}

/* Rows beyond the last repeat it. */
UNROLLED void gram_block(const struct bb_gram_job *p, int i, int j)
{
    int lefts[2] = {i, bb_min(i + 1, p->count - 1)}, rights[2] = {j, bb_min(j + 1, p->count - 1)};
    struct sum sums[2][2] = {0};
    for (int v = 0; v < p->length / PER_VECTOR; v++)
        for (int r = 0; r < 2; r++)
            for (int c = 0; c < 2; c++)
                add_product(&sums[r][c], load(p->rows + lefts[r] * p->row, v), load(p->rows + rights[c] * p->row, v));
    __m256 halves[2];
    for (int r = 0; r < 2; r++) {
        __m256 left = conjugate_total(sums[r][0]), right = conjugate_total(sums[r][1]);
        halves[r] = _mm256_shuffle_ps(left, right, 0x44) + _mm256_shuffle_ps(left, right, 0xee);
    }
    struct bb_complex totals[PER_VECTOR];
    store(totals, 0,
          _mm256_permute2f128_ps(halves[0], halves[1], 0x20) + _mm256_permute2f128_ps(halves[0], halves[1], 0x31));
    for (int r = 0; r < 2; r++)
        for (int c = 0; c < 2; c++) {
            p->out[rights[c] * p->out_row + lefts[r]] = bb_conj(totals[2 * r + c]);
            p->out[lefts[r] * p->out_row + rights[c]] = totals[2 * r + c];
        }
}

void bb_gram_avx2(const struct bb_gram_job *job)
{
    const struct bb_gram_job p = *job;
    for (int i = 0; i < p.count; i += 2)
        for (int j = 0; j <= i; j += 2)
            gram_block(&p, i, j);
}
