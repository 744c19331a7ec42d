/* The PUCCH receiver's part of the kernels' tables. Plain data. */
#ifndef BB_KERNELS_PUCCH_TABLES_H
#define BB_KERNELS_PUCCH_TABLES_H

#include "base/complex.h"
#include "nr/cell.h"

enum {
    BB_PUCCH_LANES = 16, /* of a vector, which holds a PRB's subcarriers and then zeros */
    BB_PUCCH_FILTERS = 4,
    BB_PUCCH_COVER = 7, /* the longest of format 1 */
};

struct bb_pucch_tables {
    float cosines[BB_SUBCARRIERS][BB_PUCCH_LANES], sines[BB_SUBCARRIERS][BB_PUCCH_LANES]; /* of each cyclic shift */
    /* From the pilots on every third subcarrier of three PRBs to the middle PRB. Each is twice as wide as the last. */
    float filters[BB_PUCCH_FILTERS][BB_SUBCARRIERS][BB_PUCCH_LANES];
    struct bb_complex covers[BB_PUCCH_COVER][BB_PUCCH_COVER][BB_PUCCH_COVER]; /* by length less 1, index and symbol */
};

void bb_make_pucch_tables(struct bb_pucch_tables *tables);

#endif
