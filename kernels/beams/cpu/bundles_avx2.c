#include <string.h>

#include "kernels/beams/cpu/bundles.h"
#include "kernels/beams/pack.h"
#include "kernels/ofdm/cpu/pack_avx2.h"

enum { STEP = 2 * BB_BEAM_PADDING }; /* floats */

static float peak_of(const float *values, int count)
{
    __m256 most = _mm256_setzero_ps(), sign = _mm256_set1_ps(-0.0f);
    for (int i = 0; i < count; i += STEP / 2)
        most = _mm256_max_ps(_mm256_andnot_ps(sign, _mm256_loadu_ps(values + i)), most);
    float lanes[STEP / 2], peak = 0;
    _mm256_storeu_ps(lanes, most);
    for (int i = 0; i < STEP / 2; i++)
        peak = lanes[i] > peak ? lanes[i] : peak;
    return peak;
}

void bb_pack_bundle_avx2(const struct bb_cell *cell, const struct bb_complex *values, uint8_t *bytes)
{
    const float *parts = (const float *)values;
    int count = 2 * cell->array, bits = cell->weight_bits;
    struct bb_beam_packing packing = bb_beam_packing_of(cell, peak_of(parts, count), bb_beam_scale(cell), true);
    float re = packing.gains.re, im = packing.gains.im;
    __m256 gains = _mm256_setr_ps(re, im, re, im, re, im, re, im);
    __m256i top = _mm256_set1_epi16((short)((1 << (bits - 1)) - 1));
    struct orders orders = orders_for(bits);
    uint8_t packed[1 + (BB_MAX_ANTENNAS + BB_BEAM_PADDING) * sizeof(uint32_t)], *next = packed + packing.format.bfp;
    packed[0] = (uint8_t)packing.exponent;
    for (int i = 0; i < count; i += STEP, next += 2 * bits) {
        __m256i levels = _mm256_packs_epi32(_mm256_cvtps_epi32(_mm256_loadu_ps(parts + i) * gains),
                                            _mm256_cvtps_epi32(_mm256_loadu_ps(parts + i + STEP / 2) * gains));
        __m256i both = squeeze(_mm256_min_epi16(_mm256_permute4x64_epi64(levels, 0xd8), top), bits, orders);
        _mm_storeu_si128((__m128i *)next, _mm256_castsi256_si128(both));
        _mm_storeu_si128((__m128i *)(next + bits), _mm256_extracti128_si256(both, 1));
    }
    memcpy(bytes, packed, (size_t)bb_beam_bytes(cell));
}
