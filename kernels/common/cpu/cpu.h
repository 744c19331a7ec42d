/* What every CPU kernel is given besides its work: the inner loops for this processor, and room to work in. One
 * struct bb_cpu serves one thread at a time.
 *
 * Each stage has its outer loops and its plain inner loops in STAGE.c, and the same inner loops in STAGE_avx2.c.
 * Those that gain from it have a third version in STAGE_avx512.c. */
#ifndef BB_KERNELS_COMMON_CPU_CPU_H
#define BB_KERNELS_COMMON_CPU_CPU_H

#include "kernels/common/work.h"

struct bb_cholesky_job;
struct bb_code_batch_job;
struct bb_code_block_job;
struct bb_compression_job;
struct bb_conversion_job;
struct bb_cpu;
struct bb_deinterleave_job;
struct bb_demap_job;
struct bb_gram_job;
struct bb_ici_job;
struct bb_interpolation_job;
struct bb_ldpc_job;
struct bb_llr_correlation;
struct bb_ls_job;
struct bb_matmul_job;
struct bb_pack_job;
struct bb_pair_sums;
struct bb_qam_job;
struct bb_residual_job;
struct bb_sending_job;
struct bb_snapshots;
struct bb_row_job;
struct bb_solve_job;
struct bb_srs_filter_job;
struct bb_subcarrier_job;
struct bb_subcarrier_matmul_job;
struct bb_transform_job;
struct bb_transform_scratch;
struct bb_uci_job;

/* Memory that the caller needs next, for a long loop to fetch meanwhile. All zeros is none. */
struct bb_prefetch {
    const void *next;
    int lines;
};

enum { BB_LINE_VALUES = BB_CACHE_LINE / sizeof(struct bb_complex) };

/* Brings one more line to the second cache. */
static inline void bb_prefetch_line(struct bb_prefetch *prefetch)
{
    if (prefetch->lines > 0) {
        __builtin_prefetch(prefetch->next, 0, 2);
        prefetch->next = (const char *)prefetch->next + BB_CACHE_LINE;
        prefetch->lines--;
    }
}

enum bb_operation {
    BB_OPERATION_FLOAT, /* a multiply-add counts as two */
    BB_OPERATION_BYTE,
    BB_OPERATIONS,
};

/* Each is described where its plain version is declared. */
struct bb_cpu_loops {
    const char *name;
    /* kernels/common */
    void (*subcarrier_matmul)(const struct bb_subcarrier_matmul_job *job);
    void (*matmul)(const struct bb_matmul_job *job);
    void (*gram)(const struct bb_gram_job *job);
    double (*peak_arithmetic)(enum bb_operation operation, int rounds);
    void (*modulate_row)(uint32_t bits, float amplitude, struct bb_complex *values);
    void (*precode_row)(const struct bb_row_job *job);
    /* kernels/ofdm */
    void (*transform)(const struct bb_transform_job *job, struct bb_transform_scratch *scratch);
    void (*demap_subcarriers)(const struct bb_subcarrier_job *job);
    void (*map_subcarriers)(const struct bb_subcarrier_job *job);
    int (*to_int16)(const float *values, int count, float gain, int16_t *out);
    void (*unpack)(const struct bb_work *work, int antenna, struct bb_range range);
    void (*pack)(const struct bb_pack_job *job, int antenna, struct bb_range range);
    /* kernels/sch */
    uint32_t (*crc)(enum bb_crc kind, const uint8_t *bytes, size_t count);
    void (*encode_code_block)(const struct bb_code_block_job *job, void *scratch);
    void (*encode_code_batch)(const struct bb_code_batch_job *job, void *scratch); /* or NULL */
    bool (*ldpc_decode)(struct bb_ldpc_job *job, void *scratch);
    uint32_t (*ldpc_decode_pack)(struct bb_ldpc_job *jobs, int count, void *scratch);
    int ldpc_lanes; /* 0 where there are no packs */
    void (*extend_gold)(uint64_t *words, int count);
    void (*scramble)(const uint8_t *sequence, int bits_per_symbol, int symbols, uint8_t *qam_indices);
    /* kernels/pusch */
    void (*correlate_pairs)(const struct bb_work *work, int user, struct bb_pair_sums *sums);
    void (*gather_snapshots)(const struct bb_work *work, int user, const struct bb_snapshots *snapshots,
                             struct bb_complex *values);
    void (*orthonormalize)(struct bb_complex *vectors, int count, int length);
    void (*ls_estimate)(const struct bb_ls_job *job);
    void (*interpolate)(const struct bb_interpolation_job *job);
    void (*subtract_dmrs)(const struct bb_residual_job *job);
    void (*cholesky)(const struct bb_cholesky_job *job);
    void (*solve)(const struct bb_solve_job *job);
    void (*predict_ici)(const struct bb_ici_job *job);
    float (*find_cfo)(const struct bb_work *work, int user, void *scratch);
    void (*demap)(const struct bb_demap_job *job);
    void (*convert_dmrs)(const struct bb_conversion_job *job, void *scratch);
    void (*deprecode)(const struct bb_cpu *cpu, const struct bb_work *work, int user);
    void (*deinterleave)(const struct bb_deinterleave_job *job);
    void (*combine_llrs)(int8_t *sums, const int8_t *llrs, int count);
    void (*correlate_llrs)(struct bb_llr_correlation *correlation, const int8_t *llrs, const uint8_t *qam_indices,
                           int bit, int count);
    /* kernels/sic */
    void (*cancel_prb)(const struct bb_cpu *cpu, const struct bb_work *work, int prb);
    void (*reprecode)(const struct bb_work *work, int user, void *scratch);
    /* kernels/uci and kernels/pucch */
    void (*decode_uci)(struct bb_uci_job *job, void *scratch);
    void (*receive_pucch)(const struct bb_work *work, int index, void *scratch);
    /* kernels/srs */
    void (*filter_srs)(const struct bb_srs_filter_job *job);
    void (*invert)(struct bb_complex *matrix, int size, float least_pivot);
    /* kernels/prach */
    const struct bb_prach_loops *prach;
    void (*small_rzf_weights)(const struct bb_work *work, const struct bb_region *const *regions,
                              int count); /* or NULL */
    /* kernels/pdsch */
    void (*map_qam)(const struct bb_qam_job *job);
    void (*compress_qam)(const struct bb_compression_job *job);
    void (*pack_bundle)(const struct bb_cell *cell, const struct bb_complex *values, uint8_t *bytes);
    bool (*send_symbol)(const struct bb_sending_job *job); /* or NULL */
};

/* Keeps every arithmetic unit busy for some rounds, and returns how many operations that was. */
double bb_peak_arithmetic_plain(enum bb_operation operation, int rounds);
double bb_peak_arithmetic_avx2(enum bb_operation operation, int rounds);
double bb_peak_arithmetic_avx512(enum bb_operation operation, int rounds);

/* bb_crc of nr/crc.h, by carry-less multiplication. */
uint32_t bb_crc_avx2(enum bb_crc kind, const uint8_t *bytes, size_t count);

const struct bb_cpu_loops *bb_cpu_plain_loops(void);

/* All that this processor runs, from the plain ones at 0 to the fastest; then NULL. */
const struct bb_cpu_loops *bb_cpu_loops_at(int index);

/* The fastest, but for what the variables BBPOOL_PORTABLE and BBPOOL_NO_AVX512 rule out. */
const struct bb_cpu_loops *bb_cpu_best_loops(void);

/* Each stage asserts that its own scratch fits. Pages that a small cell does not reach stay untouched.
 */
enum { BB_CPU_SCRATCH_BYTES = 7 << 18 };

struct bb_cpu {
    const struct bb_cpu_loops *loops;
    void *scratch;
};

typedef void bb_cpu_stage(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

/* False if out of memory. */
bool bb_cpu_init(struct bb_cpu *cpu, const struct bb_cpu_loops *loops);
void bb_cpu_free(struct bb_cpu *cpu);

#endif
