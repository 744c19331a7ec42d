/* A PRB's twelve QAM indices are half a vector, so two PRBs go at once. */
#include <string.h>

#include "kernels/common/cpu/avx2.h"
#include "kernels/pdsch/cpu/stages.h"
#include "kernels/pdsch/modulate_compress.h"

enum { HALF = 16 };

#define NONE (-1)
#define GATHER(k, layers, load) ((k) * (layers) / HALF == (load) ? (k) * (layers) % HALF : NONE)
#define ORDER(byte, bits, unused) ((byte) < 3 * (bits) ? (byte) / (bits)*4 + (bits)-1 - (byte) % (bits) : NONE)
#define ROW(f, a, b)                                                                                                   \
    {                                                                                                                  \
        f(0, a, b), f(1, a, b), f(2, a, b), f(3, a, b), f(4, a, b), f(5, a, b), f(6, a, b), f(7, a, b), f(8, a, b),    \
            f(9, a, b), f(10, a, b), f(11, a, b), NONE, NONE, NONE, NONE                                               \
    }
#define GATHERS(layers)                                                                                                \
    {                                                                                                                  \
        ROW(GATHER, layers, 0), ROW(GATHER, layers, 1), ROW(GATHER, layers, 2)                                         \
    }

/* By the user's layers: one layer's indices, from each load of a PRB's. */
static const int8_t gathers[BB_MAX_USER_LAYERS][3][HALF] = {GATHERS(1), GATHERS(2), GATHERS(3), GATHERS(4)};

/* By bits: from three numbers of as many bytes to their big-endian order. */
static const int8_t orders[BB_MODULATED_BITS - 1][HALF] = {ROW(ORDER, 1, 0), ROW(ORDER, 2, 0), ROW(ORDER, 3, 0)};

UNROLLED __m256i twice(const int8_t *half)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)half));
}

UNROLLED __m256i mantissas_of(__m256i indices, __m256i table)
{
    indices &= _mm256_set1_epi8(0x55);
    return _mm256_shuffle_epi8(table, (indices | _mm256_srli_epi16(indices, 3)) & _mm256_set1_epi8(15));
}

UNROLLED void store_prb(uint8_t *out, __m128i bytes)
{
    uint8_t all[HALF];
    _mm_storeu_si128((__m128i *)all, bytes);
    memcpy(out, all, BB_MODULATED_PRB_BYTES);
}

/* It reads up to 15 bytes beyond the last index. A slot's DM-RS leaves that much of the buffer unused. */
UNROLLED void compress(const struct bb_compression_job *job, int bits)
{
    int loads = (BB_SUBCARRIERS - 1) * job->layers / HALF + 1, step = BB_SUBCARRIERS * job->layers;
    int8_t mantissas[BB_AXIS_CODES]; /* as in struct bb_qam_levels */
#pragma GCC unroll 16
    for (int code = 0; code < BB_AXIS_CODES; code++)
        mantissas[code] = (int8_t)bb_axis_mantissa((code & 5) | (code & 10) << 3, bits);
    __m256i table = twice(mantissas);
    for (int prb = 0; prb < job->prbs; prb += 2) {
        int other = bb_min(prb + 1, job->prbs - 1);
        __m256i indices = _mm256_setzero_si256();
        for (int i = 0; i < loads; i++)
            indices |= _mm256_shuffle_epi8(
                _mm256_setr_m128i(_mm_loadu_si128((const __m128i *)(job->qam_indices + prb * step + i * HALF)),
                                  _mm_loadu_si128((const __m128i *)(job->qam_indices + other * step + i * HALF))),
                twice(gathers[job->layers - 1][i]));
        __m256i bytes =
            _mm256_slli_epi16(mantissas_of(indices, table), bits) | mantissas_of(_mm256_srli_epi16(indices, 1), table);
        if (bits < BB_MODULATED_BITS) {
            bytes = _mm256_maddubs_epi16(bytes, _mm256_set1_epi16((short)(1 << 8 | 1 << 2 * bits)));
            bytes = _mm256_shuffle_epi8(_mm256_madd_epi16(bytes, _mm256_set1_epi32(1 << 16 | 1 << 4 * bits)),
                                        twice(orders[bits - 1]));
        }
        store_prb(job->out + prb * BB_MODULATED_PRB_BYTES, _mm256_castsi256_si128(bytes));
        store_prb(job->out + other * BB_MODULATED_PRB_BYTES, _mm256_extracti128_si256(bytes, 1));
    }
}

void bb_compress_qam_avx2(const struct bb_compression_job *job)
{
    if (job->bits == 1)
        compress(job, 1);
    else if (job->bits == 2)
        compress(job, 2);
    else if (job->bits == 3)
        compress(job, 3);
    else
        compress(job, 4);
}
