#include <string.h>

#include "kernels/common/bfp.h"
#include "kernels/cpu/avx2.h"
#include "kernels/cpu/pack.h"

/* As bb_iq_level. */
UNROLLED __m256i levels_of(__m256 values, __m256 top)
{
    values = _mm256_and_ps(values, _mm256_cmp_ps(values, values, _CMP_ORD_Q));
    return _mm256_cvtps_epi32(_mm256_max_ps(_mm256_min_ps(values, top), -1 - top));
}

UNROLLED __m256i magnitudes_of(__m256i levels)
{
    return levels ^ _mm256_srai_epi32(levels, 31);
}

UNROLLED int or_across(__m256i a)
{
    __m128i half = _mm256_castsi256_si128(a) | _mm256_extracti128_si256(a, 1);
    half |= _mm_shuffle_epi32(half, 0x4e);
    return _mm_cvtsi128_si32(half | _mm_shuffle_epi32(half, 0xb1));
}

UNROLLED int count_clips(const __m256i *levels, int top)
{
    int clips = 0;
    for (int v = 0; v < PRB_VECTORS; v++) {
        __m256i at_top = _mm256_cmpeq_epi32(magnitudes_of(levels[v]), _mm256_set1_epi32(top));
        clips += __builtin_popcount((unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(at_top)));
    }
    return clips;
}

/* Eight mantissas fill `bits` bytes, which two stores of eight cover by overlapping. */
UNROLLED void write_mantissas(__m256i mantissas, int bits, uint8_t *out)
{
    __m256i width = _mm256_set1_epi64x(bits);
    __m256i twos =
        _mm256_sllv_epi64(mantissas & _mm256_set1_epi64x(UINT32_MAX), width) | _mm256_srli_epi64(mantissas, 32);
    __m256i fours = _mm256_sllv_epi64(twos, width + width) | _mm256_srli_si256(twos, 8);
    uint64_t high = (uint64_t)_mm256_extract_epi64(fours, 0), low = (uint64_t)_mm256_extract_epi64(fours, 2);
    /* Shifts that can reach 64 are made in halves. */
    uint64_t head = __builtin_bswap64(high << (64 - 4 * bits) | low >> (4 * bits - 32) >> (4 * bits - 32));
    uint64_t tail = __builtin_bswap64(high << 2 * bits << 2 * bits | low);
    memcpy(out, &head, sizeof head);
    memcpy(out + bits - sizeof tail, &tail, sizeof tail);
}

/* As bb_prb_pack, with the gain to levels. */
UNROLLED int pack_prb(struct bb_prb_format format, const struct bb_complex *elements, __m256 gain, uint8_t *prb)
{
    int bits = format.bits, top = bb_iq_top_level(format);
    __m256i levels[PRB_VECTORS], any = _mm256_setzero_si256();
    for (int v = 0; v < PRB_VECTORS; v++) {
        levels[v] = levels_of(load(elements, v) * gain, _mm256_set1_ps((float)top));
        any |= magnitudes_of(levels[v]);
    }
    int magnitudes = or_across(any), shift = 31 - __builtin_clz((unsigned)magnitudes >> (bits - 2) | 1);
    if (format.bfp)
        *prb++ = (uint8_t)shift;
    __m256 step = _mm256_castsi256_ps(_mm256_set1_epi32((127 - shift) << 23)); /* 2^-shift */
    for (int v = 0; v < PRB_VECTORS; v++) {
        __m256i rounded = _mm256_cvtps_epi32(_mm256_cvtepi32_ps(levels[v]) * step);
        rounded = _mm256_min_epi32(rounded, _mm256_set1_epi32((1 << (bits - 1)) - 1));
        write_mantissas(rounded & _mm256_set1_epi32((1 << bits) - 1), bits, prb + v * bits);
    }
    return magnitudes == top ? count_clips(levels, top) : 0;
}

void bb_pack_avx2(const struct bb_packing *job, int antenna, struct bb_range range)
{
    const struct bb_cell *cell = job->cell;
    struct bb_prb_format format = bb_prb_format_of(cell);
    __m256 gain = _mm256_set1_ps(bb_iq_level_gain(format, job->gain));
    size_t symbol_bytes = bb_cell_row_offset(cell, 1, 0);
    for (int prb = range.first; prb < range.first + range.count; prb++) {
        const struct bb_complex *in = job->grid + bb_grid_index(cell->antennas, prb, antenna, 0);
        uint8_t *out = (uint8_t *)job->samples + bb_cell_prb_offset(cell, 0, antenna, prb);
        /* A few symbols are too short a run for the processor to fetch the next antenna's by itself. */
        const struct bb_complex *next = in + (antenna + 1 < cell->antennas ? BB_PRB_ELEMENTS : 0);
        for (int symbol = range.symbol_start; symbol < range.symbol_start + range.symbols; symbol++) {
            __builtin_prefetch(next + symbol * BB_SUBCARRIERS);
            __builtin_prefetch(next + (symbol + 1) * BB_SUBCARRIERS - 1);
            int clips = pack_prb(format, in + symbol * BB_SUBCARRIERS, gain, out + (size_t)symbol * symbol_bytes);
            if (clips && job->clips)
                job->clips[symbol * cell->prbs + prb] += (uint32_t)clips;
        }
    }
}
