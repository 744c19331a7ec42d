/* What the two vector encoders have in common: that of one code block, and that of a batch. */
#ifndef BB_KERNELS_SCH_CPU_LDPC_ENCODE_AVX2_H
#define BB_KERNELS_SCH_CPU_LDPC_ENCODE_AVX2_H

#include "kernels/common/cpu/avx2.h"
#include "kernels/sch/cpu/ldpc_encode.h"

enum { WIDTH = 32, BITS = 8 * WIDTH, CORE_COLUMNS = 22 + BB_LDPC_CORE_ROWS };

UNROLLED int shift_of(const struct bb_ldpc_edge *edge, int set, int z)
{
    return edge->shift[set] < z ? edge->shift[set] : edge->shift[set] % z;
}

/* Transposes the 8 by 8 bits that the same byte of each row holds. */
UNROLLED void transpose_bits(__m256i rows[8])
{
    static const char masks[] = {[1] = 0x55, [2] = 0x33, [4] = 0x0f};
#pragma GCC unroll 3
    for (int step = 1; step < 8; step *= 2)
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            if (i & step)
                continue;
            __m256i differ = (_mm256_srli_epi16(rows[i], step) ^ rows[i + step]) & _mm256_set1_epi8(masks[step]);
            rows[i + step] ^= differ;
            rows[i] ^= _mm256_slli_epi16(differ, step);
        }
}

/* Takes a byte of each row in turn. */
UNROLLED void store_in_turn(__m256i rows[8], uint8_t *out)
{
#pragma GCC unroll 3
    for (int round = 0; round < 3; round++) {
        __m256i mixed[8];
        for (int i = 0; i < 4; i++) {
            mixed[2 * i] = _mm256_unpacklo_epi8(rows[i], rows[i + 4]);
            mixed[2 * i + 1] = _mm256_unpackhi_epi8(rows[i], rows[i + 4]);
        }
        for (int i = 0; i < 8; i++)
            rows[i] = mixed[i];
    }
    for (int i = 0; i < 4; i++) {
        store_bytes(out + i * WIDTH, _mm256_permute2x128_si256(rows[2 * i], rows[2 * i + 1], 0x20));
        store_bytes(out + (4 + i) * WIDTH, _mm256_permute2x128_si256(rows[2 * i], rows[2 * i + 1], 0x31));
    }
}

#endif
