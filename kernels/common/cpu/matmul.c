#include "kernels/common/cpu/matmul.h"

void bb_subcarrier_matmul_plain(const struct bb_subcarrier_matmul_job *job)
{
    const struct bb_subcarrier_matmul_job *p = job;
    for (int row = 0; row < p->rows; row++)
        for (int column = 0; column < p->columns; column++) {
            struct bb_complex sum[BB_SUBCARRIERS] = {0}, *out = p->out + row * p->out_row + column * p->out_column;
            for (int i = 0; i < p->inner; i++) {
                const struct bb_complex *a = p->a + row * p->a_row + i * BB_SUBCARRIERS;
                const struct bb_complex *b = p->b + column * p->b_column + i * p->b_inner;
                for (int k = 0; k < BB_SUBCARRIERS; k++)
                    sum[k] = bb_cadd(sum[k], bb_conj_mul(a[k], b[k]));
            }
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                out[k] = p->add ? bb_cadd(out[k], sum[k]) : sum[k];
        }
}

void bb_matmul_plain(const struct bb_matmul_job *job)
{
    for (int row = 0; row < job->rows; row++)
        for (int first = 0; first < job->length; first += BB_SUBCARRIERS) {
            struct bb_complex sum[BB_SUBCARRIERS] = {0}, *out = job->out + row * job->out_row + first;
            int count = bb_min(job->length - first, BB_SUBCARRIERS);
            for (int i = 0; i < job->inner; i++)
                for (int k = 0; k < count; k++)
                    sum[k] = bb_cadd(sum[k],
                                     bb_conj_mul(job->a[row * job->a_row + i], job->b[i * job->b_inner + first + k]));
            for (int k = 0; k < count; k++)
                out[k] = job->add ? bb_cadd(out[k], sum[k]) : sum[k];
        }
}

void bb_gram_plain(const struct bb_gram_job *job)
{
    for (int i = 0; i < job->count; i++)
        for (int j = 0; j <= i; j++) {
            struct bb_complex sum = {0};
            for (int k = 0; k < job->length; k++)
                sum = bb_cadd(sum, bb_conj_mul(job->rows[i * job->row + k], job->rows[j * job->row + k]));
            job->out[j * job->out_row + i] = bb_conj(sum);
            job->out[i * job->out_row + j] = sum;
        }
}

void bb_subcarrier_matmul_lower(const struct bb_cpu *cpu, struct bb_subcarrier_matmul_job *job)
{
    /* Two rows at a time, which is what the vector loops hold in registers. */
    for (int row = 0, rows = job->rows; row < rows; row += 2) {
        job->rows = bb_min(2, rows - row);
        job->columns = row + job->rows;
        cpu->loops->subcarrier_matmul(job);
        job->a += job->rows * job->a_row;
        job->out += job->rows * job->out_row;
    }
}

struct bb_complex bb_cpu_dot(const struct bb_cpu *cpu, const struct bb_complex *a, const struct bb_complex *b,
                             int count)
{
    struct bb_complex sums[BB_SUBCARRIERS], sum = {0};
    int whole = count / BB_SUBCARRIERS;
    cpu->loops->subcarrier_matmul(
        &(struct bb_subcarrier_matmul_job){1, 1, whole, a, .b = b, .b_inner = BB_SUBCARRIERS, .out = sums});
    for (int i = whole * BB_SUBCARRIERS; i < count; i++)
        sum = bb_cadd(sum, bb_conj_mul(a[i], b[i]));
    for (int i = 0; i < BB_SUBCARRIERS; i++)
        sum = bb_cadd(sum, sums[i]);
    return sum;
}
