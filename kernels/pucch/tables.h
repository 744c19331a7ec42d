/* The PUCCH receiver's part of the kernels' tables. Plain data. */
#ifndef BB_KERNELS_PUCCH_TABLES_H
#define BB_KERNELS_PUCCH_TABLES_H

#include "base/complex.h"
#include "nr/cell.h"

enum {
    BB_PUCCH_LANES = 16, /* of a vector, which holds a PRB's subcarriers and then zeros */
    BB_PUCCH_GROUPS = 4, /* in a PRB */
    BB_PUCCH_FILTERS = 4,
    BB_PUCCH_COVER = 7, /* the longest of format 1 */
};

/* From the groups of three subcarriers in three PRBs to those of the middle one. */
struct bb_pucch_filter {
    float taps[3 * BB_PUCCH_GROUPS][BB_PUCCH_GROUPS][2]; /* the same for the real and the imaginary part */
    float factors[2][2][BB_PUCCH_LANES]; /* that give a gain of 1, by whether the first and the last PRB are missing */
};

struct bb_pucch_tables {
    float cosines[BB_SUBCARRIERS][BB_PUCCH_LANES], sines[BB_SUBCARRIERS][BB_PUCCH_LANES]; /* of each cyclic shift */
    struct bb_pucch_filter filters[BB_PUCCH_FILTERS];                         /* each twice as wide as the last */
    struct bb_complex covers[BB_PUCCH_COVER][BB_PUCCH_COVER][BB_PUCCH_COVER]; /* by length less 1, index and symbol */
};

void bb_make_pucch_tables(struct bb_pucch_tables *tables);

#endif
