/* A preamble that was found, and its line of JSON. Any thread. */
#ifndef BB_PHY_PRACH_RESULT_H
#define BB_PHY_PRACH_RESULT_H

#include <stdio.h>

#include "nr/prach.h"

enum { BB_MAX_SLOT_PREAMBLES = 256 }; /* that are reported; if there are more, the strongest */

struct bb_preamble {
    int64_t number; /* of the slot in which its occasion began */
    int symbol_start, prb_start, frequency_index;
    int index; /* 0 to 63 */
    float delay_ns, power_dbfs, snr_db;
};

struct bb_results;

/* A line for each of a slot's. `gain_db` is taken off their power. Errors show in ferror(). */
void bb_prach_print(FILE *file, const char *cell_name, const struct bb_results *results, float gain_db);

#endif
