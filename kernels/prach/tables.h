/* The constants of the PRACH kernels, which are a part of struct bb_tables. */
#ifndef BB_KERNELS_PRACH_TABLES_H
#define BB_KERNELS_PRACH_TABLES_H

#include "base/complex.h"
#include "nr/prach.h"

enum {
    BB_PRACH_LONG_SIZE = 1024, /* of the transforms over a sequence */
    BB_PRACH_SHORT_SIZE = 256,
    BB_PRACH_COLUMNS = 16, /* of the matrix that a CPU takes a transform as */
    BB_PRACH_SPREAD = 3,   /* the decimation filter reaches so many of its outputs to each side */
};

/* For one length of sequence. */
struct bb_prach_tables {
    /* By row, real or imaginary, and column. */
    __attribute__((aligned(BB_CACHE_LINE))) float twiddles[BB_PRACH_LONG_SIZE / BB_PRACH_COLUMNS][2][BB_PRACH_COLUMNS];
    struct bb_complex quarters[16][4];                /* the twiddles within a column of 64 */
    struct bb_complex circle[2 * BB_PRACH_LONG_SIZE]; /* clockwise, in twice the size steps */
    struct bb_complex phases[BB_PRACH_LONG];          /* anticlockwise, in L_RA steps */
    float gains[BB_PRACH_LONG];                       /* that undo the filter in each bin */
};

/* The filter, from -1 to 1: the exponential of a semicircle (Barnett, Magland and af Klinteberg, 2019). */
BB_INLINE float bb_prach_filter(int length, float at)
{
    return at * at < 1 ? expf((length == BB_PRACH_LONG ? 14.5f : 15.8f) * (sqrtf(1 - at * at) - 1)) : 0;
}

/* The first is for the short formats. */
void bb_prach_make_tables(struct bb_prach_tables tables[2]);

#endif
