/* The physical random-access channel (TS 38.211 6.3.3): one occasion. Plain data. */
#ifndef BB_NR_PRACH_H
#define BB_NR_PRACH_H

#include "nr/grant.h"

enum {
    BB_PREAMBLES = 64,  /* of an occasion */
    BB_MAX_PRACHS = 56, /* occasions in one slot: 8 in frequency by 7 in time */
};

enum bb_prach_format {
    BB_PRACH_0,
    BB_PRACH_1,
    BB_PRACH_2,
    BB_PRACH_3,
    BB_PRACH_A1,
    BB_PRACH_A2,
    BB_PRACH_A3,
    BB_PRACH_B1,
    BB_PRACH_B2,
    BB_PRACH_B3,
    BB_PRACH_B4,
    BB_PRACH_C0,
    BB_PRACH_C2,
    BB_PRACH_FORMATS,
};

enum bb_restricted_set { BB_UNRESTRICTED, BB_RESTRICTED_A, BB_RESTRICTED_B };

/* Short formats have the carrier's subcarrier spacing. */
struct bb_prach {
    enum bb_prach_format format;
    int symbol_start; /* in the slot where it begins, and at the carrier's spacing */
    int prb_start;    /* from point A */
    int root_index;   /* logical */
    int zero_correlation_zone;
    enum bb_restricted_set restricted_set;
    int frequency_index; /* n_RA, which is only handed back */
};

#endif
