/* The PUCCH receiver's part of the kernels' tables. Plain data. */
#ifndef BB_KERNELS_PUCCH_TABLES_H
#define BB_KERNELS_PUCCH_TABLES_H

#include "nr/cell.h"

enum {
    BB_PUCCH_LANES = 16, /* of a vector, which holds a PRB's subcarriers and then zeros */
    BB_PUCCH_FILTERS = 4,
};

struct bb_pucch_tables {
    float cosines[BB_SUBCARRIERS][BB_PUCCH_LANES], sines[BB_SUBCARRIERS][BB_PUCCH_LANES]; /* of each cyclic shift */
    /* From the pilots on every third subcarrier of three PRBs to the middle PRB. Each is twice as wide as the last. */
    float filters[BB_PUCCH_FILTERS][BB_SUBCARRIERS][BB_PUCCH_LANES];
};

void bb_make_pucch_tables(struct bb_pucch_tables *tables);

#endif
