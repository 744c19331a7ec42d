#include "kernels/common/cpu/cpu.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "kernels/beams/cpu/bundles.h"
#include "kernels/common/cpu/control_row.h"
#include "kernels/common/cpu/matmul.h"
#include "kernels/ofdm/cpu/ifft.h"
#include "kernels/ofdm/cpu/pack.h"
#include "kernels/pdsch/cpu/stages.h"
#include "kernels/prach/cpu/stages.h"
#include "kernels/pucch/cpu/stages.h"
#include "kernels/pusch/cpu/decode.h"
#include "kernels/pusch/cpu/demap.h"
#include "kernels/pusch/cpu/deprecode.h"
#include "kernels/pusch/cpu/equalize.h"
#include "kernels/pusch/cpu/estimate.h"
#include "kernels/pusch/cpu/ici.h"
#include "kernels/pusch/cpu/measure.h"
#include "kernels/pusch/cpu/residual.h"
#include "kernels/pusch/cpu/stages.h"
#include "kernels/pusch/cpu/weights.h"
#include "kernels/sch/cpu/ldpc_decode.h"
#include "kernels/sch/cpu/ldpc_encode.h"
#include "kernels/sch/cpu/scrambling.h"
#include "kernels/sic/cpu/stages.h"
#include "kernels/srs/cpu/stages.h"
#include "kernels/uci/cpu/decode.h"

const struct bb_cpu_loops *bb_cpu_plain_loops(void)
{
    static const struct bb_cpu_loops plain = {
        .name = "portable",
        .transform = bb_transform_plain,
        .demap_subcarriers = bb_demap_subcarriers_plain,
        .map_subcarriers = bb_map_subcarriers_plain,
        .to_int16 = bb_to_int16_plain,
        .unpack = bb_unpack_plain,
        .pack = bb_pack_plain,
        .subcarrier_matmul = bb_subcarrier_matmul_plain,
        .matmul = bb_matmul_plain,
        .gram = bb_gram_plain,
        .modulate_row = bb_modulate_row_plain,
        .precode_row = bb_precode_row_plain,
        .invert = bb_invert_plain,
        .correlate_pairs = bb_correlate_pairs_plain,
        .gather_snapshots = bb_gather_snapshots_plain,
        .orthonormalize = bb_orthonormalize_plain,
        .ls_estimate = bb_ls_estimate_plain,
        .interpolate = bb_interpolate_plain,
        .filter_srs = bb_filter_srs_plain,
        .subtract_dmrs = bb_subtract_dmrs_plain,
        .cholesky = bb_cholesky_plain,
        .solve = bb_solve_plain,
        .predict_ici = bb_predict_ici_plain,
        .find_cfo = bb_find_cfo_plain,
        .demap = bb_demap_plain,
        .convert_dmrs = bb_convert_dmrs_plain,
        .deprecode = bb_deprecode_plain,
        .deinterleave = bb_deinterleave_plain,
        .combine_llrs = bb_combine_llrs_plain,
        .correlate_llrs = bb_correlate_llrs_plain,
        .cancel_prb = bb_cancel_prb_plain,
        .reprecode = bb_reprecode_plain,
        .ldpc_decode = bb_ldpc_decode_plain,
        .crc = bb_crc,
        .extend_gold = bb_extend_gold_plain,
        .encode_code_block = bb_encode_code_block_plain,
        .scramble = bb_scramble_plain,
        .decode_uci = bb_decode_uci_plain,
        .receive_pucch = bb_receive_pucch_plain,
        .map_qam = bb_map_qam_plain,
        .compress_qam = bb_compress_qam_plain,
        .pack_bundle = bb_pack_bundle_plain,
        .prach = &bb_prach_plain,
        .peak_arithmetic = bb_peak_arithmetic_plain,
    };
    return &plain;
}

#if defined(__x86_64__) || defined(__aarch64__)
static const struct bb_cpu_loops avx2 = {
#ifdef __aarch64__
    .name = "neon",
#else
    .name = "avx2",
#endif
    .transform = bb_transform_avx2,
    .demap_subcarriers = bb_demap_subcarriers_avx2,
    .map_subcarriers = bb_map_subcarriers_avx2,
    .to_int16 = bb_to_int16_avx2,
    .unpack = bb_unpack_avx2,
    .pack = bb_pack_avx2,
    .subcarrier_matmul = bb_subcarrier_matmul_avx2,
    .matmul = bb_matmul_avx2,
    .gram = bb_gram_avx2,
    .modulate_row = bb_modulate_row_avx2,
    .precode_row = bb_precode_row_avx2,
    .invert = bb_invert_avx2,
    .small_rzf_weights = bb_small_rzf_weights_avx2,
    .correlate_pairs = bb_correlate_pairs_avx2,
    .gather_snapshots = bb_gather_snapshots_avx2,
    .orthonormalize = bb_orthonormalize_avx2,
    .ls_estimate = bb_ls_estimate_avx2,
    .interpolate = bb_interpolate_avx2,
    .filter_srs = bb_filter_srs_avx2,
    .subtract_dmrs = bb_subtract_dmrs_avx2,
    .cholesky = bb_cholesky_avx2,
    .solve = bb_solve_avx2,
    .predict_ici = bb_predict_ici_avx2,
    .find_cfo = bb_find_cfo_avx2,
    .demap = bb_demap_avx2,
    .convert_dmrs = bb_convert_dmrs_avx2,
    .deprecode = bb_deprecode_avx2,
    .deinterleave = bb_deinterleave_avx2,
    .combine_llrs = bb_combine_llrs_avx2,
    .correlate_llrs = bb_correlate_llrs_avx2,
    .cancel_prb = bb_cancel_prb_avx2,
    .reprecode = bb_reprecode_avx2,
    .ldpc_decode = bb_ldpc_decode_avx2,
    .ldpc_decode_pack = bb_ldpc_decode_pack_avx2,
    .ldpc_lanes = 32,
    .crc = bb_crc_avx2,
    .extend_gold = bb_extend_gold_avx2,
    .encode_code_block = bb_encode_code_block_avx2,
    .encode_code_batch = bb_encode_code_batch_avx2,
    .scramble = bb_scramble_avx2,
    .decode_uci = bb_decode_uci_avx2,
    .receive_pucch = bb_receive_pucch_avx2,
    .map_qam = bb_map_qam_avx2,
    .compress_qam = bb_compress_qam_avx2,
    .pack_bundle = bb_pack_bundle_avx2,
    .prach = &bb_prach_avx2,
    .send_symbol = bb_send_symbol_avx2,
    .peak_arithmetic = bb_peak_arithmetic_avx2,
};
#endif

#ifdef __x86_64__
static struct bb_cpu_loops avx512;

static void make_avx512(void)
{
    avx512 = avx2;
    avx512.name = "avx512";
    avx512.transform = bb_transform_avx512;
    avx512.receive_pucch = bb_receive_pucch_avx512;
    avx512.matmul = bb_matmul_avx512;
    avx512.ldpc_decode = bb_ldpc_decode_avx512;
    avx512.ldpc_decode_pack = bb_ldpc_decode_pack_avx512;
    avx512.deprecode = bb_deprecode_avx512;
    avx512.ldpc_lanes = 64;
    avx512.prach = &bb_prach_avx512;
    avx512.peak_arithmetic = bb_peak_arithmetic_avx512;
}

static const struct bb_cpu_loops *vector_loops(int index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("pclmul"))
        return NULL;
    if (index == 1)
        return &avx2;
    /* VBMI leaves out the first processors with AVX-512, which slow their clocks for it. */
    if (index != 2 || !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512vbmi"))
        return NULL;
    pthread_once(&once, make_avx512);
    return &avx512;
}
#elif defined(__aarch64__)
static const struct bb_cpu_loops *vector_loops(int index)
{
    return index == 1 && getauxval(AT_HWCAP) & HWCAP_PMULL ? &avx2 : NULL;
}
#else
#define vector_loops(index) NULL
#endif

const struct bb_cpu_loops *bb_cpu_loops_at(int index)
{
    return index == 0 ? bb_cpu_plain_loops() : vector_loops(index);
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

const struct bb_cpu_loops *bb_cpu_best_loops(void)
{
    int index = is_set("BBPOOL_PORTABLE") ? 0 : is_set("BBPOOL_NO_AVX512") ? 1 : 2;
    while (!bb_cpu_loops_at(index))
        index--;
    return bb_cpu_loops_at(index);
}

bool bb_cpu_init(struct bb_cpu *cpu, const struct bb_cpu_loops *loops)
{
    cpu->loops = loops;
    cpu->scratch = aligned_alloc(BB_CACHE_LINE, BB_CPU_SCRATCH_BYTES);
    return cpu->scratch != NULL;
}

void bb_cpu_free(struct bb_cpu *cpu)
{
    free(cpu->scratch);
    cpu->scratch = NULL;
}
