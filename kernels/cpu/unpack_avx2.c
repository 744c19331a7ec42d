#include "kernels/common/bfp.h"
#include "kernels/cpu/avx2.h"
#include "kernels/cpu/unpack.h"

/* Eight mantissas fill `bits` whole bytes, so one load has a vector's worth. `order` brings each one's bytes to the top
 * of its lane, and `left` drops the bits before it. */
UNROLLED __m256 mantissas(const uint8_t *bytes, __m256i order, __m256i left, __m256i right)
{
    __m256i both = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)bytes));
    return _mm256_cvtepi32_ps(_mm256_srav_epi32(_mm256_sllv_epi32(_mm256_shuffle_epi8(both, order), left), right));
}

void bb_unpack_avx2(const struct bb_work *work, int antenna, struct bb_range range)
{
    const struct bb_cell *cell = &work->cell;
    struct bb_prb_format format = bb_prb_format_of(cell);
    int bits = format.bits;
    __m256i starts = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(bits));
    __m256i left = starts & _mm256_set1_epi32(7), right = _mm256_set1_epi32(32 - bits);
    __m256i order = _mm256_add_epi8(_mm256_mullo_epi32(_mm256_srli_epi32(starts, 3), _mm256_set1_epi32(0x01010101)),
                                    _mm256_set1_epi32(0x00010203));
    /* The last load ends where the PRB does, and so begins early. */
    __m256i last_order = _mm256_add_epi8(order, _mm256_set1_epi8((char)(16 - bits)));

    size_t symbol_bytes = bb_cell_row_offset(cell, 1, 0);
    for (int prb = range.first; prb < range.first + range.count; prb++) {
        const uint8_t *first = (const uint8_t *)work->samples + bb_cell_prb_offset(cell, 0, antenna, prb);
        struct bb_complex *out = work->grid + bb_grid_index(cell->antennas, prb, antenna, range.symbol_start);
        for (int symbol = range.symbol_start; symbol < range.symbol_start + range.symbols; symbol++) {
            const uint8_t *in = first + (size_t)symbol * symbol_bytes, *bytes = in + format.bfp;
            __m256 scale = _mm256_cvtepi32_ps(_mm256_set1_epi32(1 << bb_prb_exponent(format, in)));
            store(out, 0, scale * mantissas(bytes, order, left, right));
            store(out, 1, scale * mantissas(bytes + bits, order, left, right));
            store(out, 2, scale * mantissas(bytes + 3 * bits - 16, last_order, left, right));
            out += BB_SUBCARRIERS;
        }
    }
}
