#include "kernels/pucch/tables.h"

#include "nr/pucch_format.h"

void bb_make_pucch_tables(struct bb_pucch_tables *tables)
{
    *tables = (struct bb_pucch_tables){0};
    for (int length = 1; length <= BB_PUCCH_COVER; length++)
        for (int index = 0; index < length; index++)
            for (int m = 0; m < length; m++)
                tables->covers[length - 1][index][m] =
                    bb_cexpj(2 * BB_PI * (float)bb_pucch_1_cover(length, index, m) / (float)length);
    for (int i = 0; i < BB_SUBCARRIERS; i++)
        for (int k = 0; k < BB_SUBCARRIERS; k++) {
            tables->cosines[i][k] = (float)cos(2 * M_PI * i * k / BB_SUBCARRIERS);
            tables->sines[i][k] = (float)sin(2 * M_PI * i * k / BB_SUBCARRIERS);
            for (int filter = 0; filter < BB_PUCCH_FILTERS; filter++) {
                double width = 2 << filter, distance = (3 * i + 1 - BB_SUBCARRIERS - k) / width, sum = 0;
                for (int j = 0; j < BB_SUBCARRIERS; j++)
                    sum += exp(-pow((3 * j + 1 - BB_SUBCARRIERS - k) / width, 2) / 2);
                /* Taps so small could make subnormal numbers, which are slow. */
                tables->filters[filter][i][k] = fabs(distance) < 4 ? (float)(exp(-distance * distance / 2) / sum) : 0;
            }
        }
}
