/* Turns samples between a recording's order and a slot's rows, and evens out their level. Private to the SigMF reader
 * and writer. Pure functions. */
#ifndef BB_RECORDING_SIGMF_SAMPLES_H
#define BB_RECORDING_SIGMF_SAMPLES_H

#include "nr/cell.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "little-endian recordings are read and written without swapping bytes"
#endif

/* What passes between file and rows at once: large against a system call, yet within the second-level cache. */
enum { BB_SIGMF_CHUNK_BYTES = 128 << 10 };

/* Samples of one antenna in a chunk. They fill whole cache lines of a row. */
static inline int bb_sigmf_chunk_samples(const struct bb_cell *cell)
{
    return (int)(BB_SIGMF_CHUNK_BYTES / (cell->antennas * bb_cell_sample_bytes(cell))) / 16 * 16;
}

/* to[column][row] = from[row][column], for samples of 4 or 8 bytes. Strides are in samples. */
void bb_sigmf_transpose(void *to, size_t to_stride, const void *from, size_t from_stride, int rows, int columns,
                        size_t sample_bytes);

/* How many of `count` cf32 samples have a part that is NaN or infinite. */
int bb_sigmf_count_not_finite(const float *samples, int count);

/* Scales a cf32 slot by a power of two, if its level is one whose squares a float could not hold with room to spare.
 * Returns the exponent. */
int bb_sigmf_level_slot(const struct bb_cell *cell, int64_t number, void *rows);

#endif
