#include "kernels/common/cpu/avx2.h"
#include "kernels/ofdm/bfp.h"
#include "kernels/ofdm/cpu/pack.h"

/* Eight mantissas fill `bits` whole bytes, so one load has a vector's worth. `order` brings each one's bytes to the top
 * of its lane, `left` drops the bits before it, and `own` those after. It is left there, 2^(32 - bits) too large. */
UNROLLED __m256 mantissas(const uint8_t *bytes, int bits, __m256i order, __m256i left, __m256i own)
{
    __m256i lanes = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)bytes)), order);
    return _mm256_cvtepi32_ps((bits == 16 ? lanes : _mm256_sllv_epi32(lanes, left)) & own);
}

UNROLLED void unpack(const struct bb_work *work, struct bb_prb_format format, bool rotated, int antenna,
                     struct bb_range range)
{
    static const float powers[] = {0x1p-24f, 0x1p-23f, 0x1p-22f, 0x1p-21f, 0x1p-20f, 0x1p-19f, 0x1p-18f, 0x1p-17f,
                                   0x1p-16f, 0x1p-15f, 0x1p-14f, 0x1p-13f, 0x1p-12f, 0x1p-11f, 0x1p-10f, 0x1p-9f,
                                   0x1p-8f,  0x1p-7f,  0x1p-6f,  0x1p-5f,  0x1p-4f,  0x1p-3f,  0x1p-2f,  0x1p-1f};
    const struct bb_cell *cell = &work->cell;
    int bits = format.bits;
    __m256i starts = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(bits));
    __m256i left = starts & _mm256_set1_epi32(7), own = _mm256_set1_epi32(-(1 << (32 - bits)));
    __m256i order = _mm256_add_epi8(_mm256_mullo_epi32(_mm256_srli_epi32(starts, 3), _mm256_set1_epi32(0x01010101)),
                                    _mm256_set1_epi32(0x00010203));
    /* The last load ends where the PRB does, and so begins early. */
    __m256i last_order = _mm256_add_epi8(order, _mm256_set1_epi8((char)(16 - bits)));

    size_t symbol_bytes = bb_cell_row_offset(cell, 1, 0), prb_bytes = (size_t)(3 * bits) + format.bfp;
    size_t prb_values = bb_grid_index(cell->antennas, 1, 0, 0);
    const uint8_t *samples =
        (const uint8_t *)work->samples + bb_cell_prb_offset(cell, range.symbol_start, antenna, range.first);
    struct bb_complex *grid = work->grid + bb_grid_index(cell->antennas, range.first, antenna, range.symbol_start);
    for (int prb = 0; prb < range.count; prb++)
        for (int symbol = 0; symbol < range.symbols; symbol++) {
            const uint8_t *in = samples + prb * prb_bytes + symbol * symbol_bytes, *bytes = in + format.bfp;
            struct bb_complex *out = grid + prb * prb_values + symbol * BB_SUBCARRIERS;
            /* Neither side is in an order that the processor would fetch by itself. */
            __builtin_prefetch(in + 2 * BB_CACHE_LINE);
            __builtin_prefetch(out + prb_values, 1);
            __builtin_prefetch(out + prb_values + BB_LINE_VALUES, 1);
            __m256 scale = _mm256_broadcast_ss(&powers[bb_prb_exponent(format, in) + bits - BB_MIN_IQ_BITS]);
            if (rotated)
                scale *= broadcast(&work->plan->phase_compensation[range.symbol_start + symbol]);
            store(out, 0, scaled(mantissas(bytes, bits, order, left, own), scale, rotated));
            store(out, 1, scaled(mantissas(bytes + bits, bits, order, left, own), scale, rotated));
            store(out, 2, scaled(mantissas(bytes + 3 * bits - 16, bits, last_order, left, own), scale, rotated));
        }
}

void bb_unpack_avx2(const struct bb_work *work, int antenna, struct bb_range range)
{
    struct bb_prb_format format = bb_prb_format_of(&work->cell);
    if (bb_cell_compensates_phase(&work->cell))
        unpack(work, format, true, antenna, range);
    else if (format.bfp && format.bits == 9)
        unpack(work, (struct bb_prb_format){9, true}, false, antenna, range);
    else if (!format.bfp && format.bits == 16)
        unpack(work, (struct bb_prb_format){16, false}, false, antenna, range);
    else
        unpack(work, format, false, antenna, range);
}
