/* What was received of a PUCCH, and its line of JSON. Any thread. */
#ifndef BB_PHY_PUCCH_RESULT_H
#define BB_PHY_PUCCH_RESULT_H

#include <stdio.h>

#include "nr/pucch.h"

struct bb_pucch_result {
    int rnti, format;
    bool detected;                                /* false for DTX, a failed CRC, and a slot that was given up */
    float sinr_db, power_dbfs, timing_advance_ns; /* each NAN if it could not be measured */
    struct bb_uci uci;                            /* the counts are set even if it was not detected */
};

struct bb_results;

/* A line for each of a slot's. `gain_db` is taken off their power. Errors show in ferror(). */
void bb_pucch_print(FILE *file, const char *cell_name, const struct bb_results *results, float gain_db);

#endif
