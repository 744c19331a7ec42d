#include "kernels/common/cpu/avx2.h"
#include "kernels/common/cpu/cpu.h"

double bb_peak_arithmetic_avx2(enum bb_operation operation, int rounds)
{
    enum { CHAINS = 12 }; /* more than the units times their latency */
    __m256 floats[CHAINS] = {0}, half = _mm256_set1_ps(0.5f);
    __m256i bytes[CHAINS] = {0}, one = _mm256_set1_epi8(1);
    for (int round = 0; operation == BB_OPERATION_FLOAT && round < rounds; round++)
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++) {
            floats[i] = _mm256_fmadd_ps(half, half, floats[i]);
            OPAQUE(floats[i]);
        }
    for (int round = 0; operation == BB_OPERATION_BYTE && round < rounds; round++)
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++) {
            bytes[i] = _mm256_min_epu8(bytes[i], one);
            OPAQUE(bytes[i]);
        }
    return (double)rounds * CHAINS * (operation == BB_OPERATION_FLOAT ? 2 * 8 : 32);
}
