#include "kernels/pucch/tables.h"

#include "nr/pucch_format.h"

/* A Gaussian, whose deviation is so many subcarriers. */
static void make_filter(struct bb_pucch_filter *filter, double width)
{
    for (int group = 0; group < BB_PUCCH_GROUPS; group++) {
        float sums[3] = {0};
        for (int i = 0; i < 3 * BB_PUCCH_GROUPS; i++) {
            double distance = 3 * (i - BB_PUCCH_GROUPS - group) / width;
            /* Taps too small to matter could make subnormal numbers, which are slow. */
            float tap = fabs(distance) < 4 ? (float)exp(-distance * distance / 2) : 0;
            filter->taps[i][group][0] = filter->taps[i][group][1] = tap;
            sums[i / BB_PUCCH_GROUPS] += tap;
        }
        for (int first = 0; first < 2; first++)
            for (int last = 0; last < 2; last++)
                for (int k = 3 * group; k < 3 * group + 3; k++)
                    filter->factors[first][last][k] = 1 / ((first ? 0 : sums[0]) + sums[1] + (last ? 0 : sums[2]));
    }
}

void bb_make_pucch_tables(struct bb_pucch_tables *tables)
{
    *tables = (struct bb_pucch_tables){0};
    for (int i = 0; i < BB_SUBCARRIERS; i++)
        for (int k = 0; k < BB_SUBCARRIERS; k++) {
            tables->cosines[i][k] = (float)cos(2 * M_PI * i * k / BB_SUBCARRIERS);
            tables->sines[i][k] = (float)sin(2 * M_PI * i * k / BB_SUBCARRIERS);
        }
    for (int i = 0; i < BB_PUCCH_FILTERS; i++)
        make_filter(&tables->filters[i], 2 << i);
    for (int length = 1; length <= BB_PUCCH_COVER; length++)
        for (int index = 0; index < length; index++)
            for (int m = 0; m < length; m++)
                tables->covers[length - 1][index][m] =
                    bb_cexpj(2 * BB_PI * (float)bb_pucch_1_cover(length, index, m) / (float)length);
}
