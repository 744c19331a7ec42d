#include "recording/sigmf_samples.h"

#include <float.h>
#include <math.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* A tile is a square whose rows are a vector each: 4 by 4 samples of ci16, or 2 by 2 of cf32. */
enum { TILE_BYTES = 16, BLOCK_ROWS = 16 };

/* Inlined so that each sample size gets its own loops. Strides are in bytes from here on. */
#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED void transpose_plain(char *to, size_t to_stride, const char *from, size_t from_stride, int rows,
                                 int columns, size_t size)
{
    for (int column = 0; column < columns; column++)
        for (int row = 0; row < rows; row++)
            memcpy(to + column * to_stride + row * size, from + row * from_stride + column * size, size);
}

#ifdef __SSE2__
SPECIALISED void transpose_tile(char *to, size_t to_stride, const char *from, size_t from_stride, size_t size)
{
    __m128i a = _mm_loadu_si128((const void *)from), b = _mm_loadu_si128((const void *)(from + from_stride));
    if (size == 4) {
        __m128i c = _mm_loadu_si128((const void *)(from + 2 * from_stride));
        __m128i d = _mm_loadu_si128((const void *)(from + 3 * from_stride));
        __m128i upper = _mm_unpackhi_epi32(a, b), lower = _mm_unpackhi_epi32(c, d);
        _mm_storeu_si128((void *)(to + 2 * to_stride), _mm_unpacklo_epi64(upper, lower));
        _mm_storeu_si128((void *)(to + 3 * to_stride), _mm_unpackhi_epi64(upper, lower));
        a = _mm_unpacklo_epi32(a, b);
        b = _mm_unpacklo_epi32(c, d);
    }
    _mm_storeu_si128((void *)to, _mm_unpacklo_epi64(a, b));
    _mm_storeu_si128((void *)(to + to_stride), _mm_unpackhi_epi64(a, b));
}
#else
SPECIALISED void transpose_tile(char *to, size_t to_stride, const char *from, size_t from_stride, size_t size)
{
    transpose_plain(to, to_stride, from, from_stride, (int)(TILE_BYTES / size), (int)(TILE_BYTES / size), size);
}
#endif

SPECIALISED void transpose(char *to, size_t to_stride, const char *from, size_t from_stride, int rows, int columns,
                           size_t size)
{
    int tile = (int)(TILE_BYTES / size), tiled_rows = rows / tile * tile, tiled_columns = columns / tile * tile;
    /* A block's lines of `from` stay in the cache until all their columns have been taken. */
    for (int block = 0; block < tiled_rows; block += BLOCK_ROWS)
        for (int column = 0; column < tiled_columns; column += tile)
            for (int row = block; row < bb_min(block + BLOCK_ROWS, tiled_rows); row += tile)
                transpose_tile(to + column * to_stride + row * size, to_stride,
                               from + row * from_stride + column * size, from_stride, size);
    if (tiled_rows < rows)
        transpose_plain(to + tiled_rows * size, to_stride, from + tiled_rows * from_stride, from_stride,
                        rows - tiled_rows, tiled_columns, size);
    if (tiled_columns < columns)
        transpose_plain(to + tiled_columns * to_stride, to_stride, from + tiled_columns * size, from_stride, rows,
                        columns - tiled_columns, size);
}

void bb_sigmf_transpose(void *to, size_t to_stride, const void *from, size_t from_stride, int rows, int columns,
                        size_t sample_bytes)
{
    if ((columns == 1 && from_stride == 1) || (rows == 1 && to_stride == 1))
        memcpy(to, from, (size_t)rows * columns * sample_bytes);
    else if (sample_bytes == 4)
        transpose(to, to_stride * 4, from, from_stride * 4, rows, columns, 4);
    else
        transpose(to, to_stride * 8, from, from_stride * 8, rows, columns, 8);
}

int bb_sigmf_count_not_finite(const float *samples, int count)
{
    int found = 0, i = 0;
#ifdef __SSE2__
    /* Skips to the first group that has any: a finite number times zero is zero, and the others give NaN. */
    for (__m128 zero = _mm_setzero_ps(); i + 4 <= count; i += 4)
        if (_mm_movemask_ps(_mm_cmpunord_ps(_mm_mul_ps(_mm_loadu_ps(samples + 2 * i), zero),
                                            _mm_mul_ps(_mm_loadu_ps(samples + 2 * i + 4), zero))))
            break;
#endif
    for (; i < count; i++)
        found += !isfinite(samples[2 * i]) || !isfinite(samples[2 * i + 1]);
    return found;
}

enum { EXPONENTS = 256, EXPONENT_BIAS = 127, LOWEST_KEPT = -12, HIGHEST_KEPT = 15 };

static int row_values(const struct bb_cell *cell, int64_t number, int symbol)
{
    return 2 * (bb_cell_prefix(cell, number, symbol) + cell->fft_size);
}

/* Counts the exponents of every `step`th value, leaving out zeros and what is not finite. Returns their sum. */
static int count_exponents(const struct bb_cell *cell, int64_t number, const char *rows, int step,
                           int counts[EXPONENTS])
{
    int total = 0, i = 0;
    memset(counts, 0, EXPONENTS * sizeof *counts);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (int antenna = 0, values = row_values(cell, number, symbol); antenna < cell->antennas; antenna++) {
            const char *row = rows + bb_cell_row_offset(cell, symbol, antenna);
            for (; i < values; i += step) {
                uint32_t bits;
                memcpy(&bits, row + i * sizeof bits, sizeof bits);
                uint32_t exponent = bits >> 23 & 0xff;
                if (bits << 1 != 0 && exponent != EXPONENTS - 1) {
                    counts[exponent]++;
                    total++;
                }
            }
            i -= values;
        }
    return total;
}

/* The exponent that an eighth of the values reach. Wild samples are too few to move it, and unlike the median it is
 * that of the signal when only the shortest grant was sent. */
static int typical_exponent(const struct bb_cell *cell, int64_t number, const void *rows)
{
    enum { WANTED = 2048, ENOUGH = 256 };
    int counts[EXPONENTS];
    int step = 2 * bb_cell_slot_samples(cell, number) * cell->antennas / WANTED | 1; /* odd, to see both I and Q */
    int total = count_exponents(cell, number, rows, step, counts);
    if (total < ENOUGH)
        total = count_exponents(cell, number, rows, 1, counts);
    int exponent = EXPONENTS - 1;
    for (int above = 0; 8 * above < total;)
        above += counts[--exponent];
    return total ? exponent - EXPONENT_BIAS : 0;
}

/* A finite value stays finite: one that would overflow becomes the largest float. */
static void scale_values(float *values, int count, float factor)
{
    int i = 0;
#ifdef __SSE2__
    for (__m128 zero = _mm_setzero_ps(); i + 4 <= count; i += 4) {
        __m128 scaled = _mm_mul_ps(_mm_loadu_ps(values + i), _mm_set1_ps(factor));
        if (_mm_movemask_ps(_mm_cmpunord_ps(_mm_mul_ps(scaled, zero), zero)))
            break;
        _mm_storeu_ps(values + i, scaled);
    }
#endif
    for (; i < count; i++)
        if (isfinite(values[i])) {
            float scaled = values[i] * factor;
            values[i] = isfinite(scaled) ? scaled : copysignf(FLT_MAX, scaled);
        }
}

int bb_sigmf_level_slot(const struct bb_cell *cell, int64_t number, void *rows)
{
    int exponent = typical_exponent(cell, number, rows);
    if (exponent >= LOWEST_KEPT && exponent < HIGHEST_KEPT)
        return 0;
    int gain = bb_max(-exponent, FLT_MIN_EXP - 1);
    float factor = ldexpf(1, gain);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (int antenna = 0; antenna < cell->antennas; antenna++)
            scale_values((float *)((char *)rows + bb_cell_row_offset(cell, symbol, antenna)),
                         row_values(cell, number, symbol), factor);
    return gain;
}
