#include "kernels/prach/tables.h"

static struct bb_complex clockwise(int steps, int size)
{
    return bb_cmake((float)cos(2 * M_PI * steps / size), (float)-sin(2 * M_PI * steps / size));
}

static void make(struct bb_prach_tables *tables, int length, int size)
{
    enum { STEPS = 16 }; /* of the integral, from the filter's middle to its end */
    for (int i = 0; i < 2 * size; i++)
        tables->circle[i] = clockwise(i, 2 * size);
    for (int i = 0; i < length; i++)
        tables->phases[i] = clockwise(-i, length);
    for (int i = 0; i < 64; i++)
        tables->quarters[i / 4][i % 4] = clockwise(i / 4 * (i % 4), 64);
    for (int row = 0; row < size / BB_PRACH_COLUMNS; row++)
        for (int column = 0; column < BB_PRACH_COLUMNS; column++) {
            tables->twiddles[row][0][column] = tables->circle[2 * row * column].re;
            tables->twiddles[row][1][column] = tables->circle[2 * row * column].im;
        }
    for (int k = 0, middle = length / 2; k <= middle; k++) {
        double response = 1;
        for (int i = 1; i < STEPS; i++)
            response +=
                2 * bb_prach_filter(length, (float)i / STEPS) * cos(M_PI * k * i * BB_PRACH_SPREAD / STEPS / size);
        tables->gains[middle - k] = tables->gains[middle + k] = (float)(STEPS / (BB_PRACH_SPREAD * response));
    }
}

void bb_prach_make_tables(struct bb_prach_tables tables[2])
{
    make(&tables[0], BB_PRACH_SHORT, BB_PRACH_SHORT_SIZE);
    make(&tables[1], BB_PRACH_LONG, BB_PRACH_LONG_SIZE);
}
