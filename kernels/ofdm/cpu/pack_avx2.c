/* A PRB that reaches full scale, or holds what is not a number, is left to the plain code. */
#include "kernels/ofdm/cpu/pack_avx2.h"
#include "kernels/ofdm/cpu/pack.h"

/* With the gain to levels, which is complex if `rotated`. */
UNROLLED struct levels levels_of(const struct bb_complex *elements, __m256 gain, bool rotated)
{
    __m256i wide[PRB_VECTORS];
    for (int v = 0; v < PRB_VECTORS; v++)
        wide[v] = _mm256_cvtps_epi32(scaled(load(elements, v), gain, rotated));
    return (struct levels){_mm256_permute4x64_epi64(_mm256_packs_epi32(wide[0], wide[1]), 0xd8),
                           _mm256_permute4x64_epi64(_mm256_packs_epi32(wide[2], wide[2]), 0xd8)};
}

/* Without compression at 16 bits, two symbols fill three vectors. False if they must be done again. */
UNROLLED bool pack_two_whole(const struct bb_complex *elements, __m256 gain, uint8_t *first, uint8_t *second)
{
    __m256i levels[3],
        swap = _mm256_broadcastsi128_si256(_mm_setr_epi8(1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14));
    for (int v = 0; v < 3; v++)
        levels[v] = _mm256_packs_epi32(_mm256_cvtps_epi32(load(elements, 2 * v) * gain),
                                       _mm256_cvtps_epi32(load(elements, 2 * v + 1) * gain));
    __m256i most = _mm256_max_epu16(_mm256_max_epu16(_mm256_abs_epi16(levels[0]), _mm256_abs_epi16(levels[1])),
                                    _mm256_abs_epi16(levels[2]));
    for (int v = 0; v < 3; v++)
        levels[v] = _mm256_permute4x64_epi64(_mm256_shuffle_epi8(levels[v], swap), 0xd8);
    store_bytes(first, levels[0]);
    _mm256_storeu2_m128i((__m128i *)second, (__m128i *)(first + 32), levels[1]);
    store_bytes(second + 16, levels[2]);
    return _mm256_testz_si256(_mm256_add_epi16(most, _mm256_set1_epi16(1)), _mm256_set1_epi16(INT16_MIN));
}

static __attribute__((noinline, cold)) void pack_clipped_prb(const struct bb_pack_job *job, int antenna, int prb,
                                                             int symbol)
{
    bb_pack_plain(job, antenna, (struct bb_range){prb, 1, symbol, 1});
}

UNROLLED void pack(const struct bb_pack_job *job, struct bb_prb_format format, bool rotated, int antenna,
                   struct bb_range range)
{
    const struct bb_cell *cell = job->cell;
    __m256 gain = _mm256_set1_ps(bb_iq_level_gain(format, job->gain));
    __m256 gains[BB_SYMBOLS];
    for (int symbol = range.symbol_start; rotated && symbol < range.symbol_start + range.symbols; symbol++)
        gains[symbol] = gain * broadcast(&job->phasors[symbol]) * _mm256_setr_ps(1, -1, 1, -1, 1, -1, 1, -1);
    struct orders orders = orders_for(format.bits);
    size_t symbol_bytes = bb_cell_row_offset(cell, 1, 0), prb_bytes = (size_t)(3 * format.bits) + format.bfp;
    size_t prb_values = bb_grid_index(bb_pack_antennas(job), 1, 0, 0);
    const struct bb_complex *in = bb_pack_row(job, range.first, antenna);
    uint8_t *first = (uint8_t *)job->samples + bb_cell_prb_offset(cell, range.symbol_start, antenna, range.first);
    /* A few symbols are too short a run for the processor to fetch the next antenna's by itself. */
    int next = antenna + 1 < cell->antennas ? BB_PRB_ELEMENTS : 0;
    for (int i = 0; i < range.count; i++, in += prb_values) {
        struct levels levels[BB_SYMBOLS];
        int magnitudes[BB_SYMBOLS], end = range.symbol_start + range.symbols;
        unsigned waiting = 0;
        uint8_t *row = first + i * prb_bytes, *out = row;
        for (int symbol = range.symbol_start; symbol < end; symbol++, out += symbol_bytes) {
            const struct bb_complex *elements = in + symbol * BB_SUBCARRIERS;
            __builtin_prefetch(elements + next, 0, 2);
            __builtin_prefetch(elements + next + BB_SUBCARRIERS - 1, 0, 2);
            __builtin_prefetch(out + BB_CACHE_LINE * 2);
            if (!rotated && format.bits == 16 && !format.bfp && symbol + 1 < end &&
                pack_two_whole(elements, gain, out, out + symbol_bytes)) {
                __builtin_prefetch(elements + next + 2 * BB_SUBCARRIERS - 1, 0, 2);
                symbol++;
                out += symbol_bytes;
                continue;
            }
            levels[symbol] = levels_of(elements, rotated ? gains[symbol] : gain, rotated);
            magnitudes[symbol] = magnitude_of(levels[symbol]);
            waiting |= 1u << symbol;
        }
        BB_EACH_BIT (symbol, waiting)
            if (__builtin_expect(magnitudes[symbol] < bb_iq_top_level(format), 1))
                pack_levels(format, levels[symbol], magnitudes[symbol], orders,
                            row + (size_t)(symbol - range.symbol_start) * symbol_bytes);
            else
                pack_clipped_prb(job, antenna, range.first + i, symbol);
    }
}

void bb_pack_avx2(const struct bb_pack_job *job, int antenna, struct bb_range range)
{
    struct bb_prb_format format = bb_prb_format_of(job->cell);
    if (job->phasors && format.bfp && format.bits == 9)
        pack(job, (struct bb_prb_format){9, true}, true, antenna, range);
    else if (job->phasors)
        pack(job, format, true, antenna, range);
    else if (format.bfp && format.bits == 9)
        pack(job, (struct bb_prb_format){9, true}, false, antenna, range);
    else if (!format.bfp && format.bits == 16)
        pack(job, (struct bb_prb_format){16, false}, false, antenna, range);
    else
        pack(job, format, false, antenna, range);
}
