/* The constant tables of the kernels, in one block without pointers, of which each GPU gets a copy. Any thread. */
#ifndef BB_KERNELS_COMMON_TABLES_H
#define BB_KERNELS_COMMON_TABLES_H

#include "kernels/prach/tables.h"
#include "kernels/pucch/tables.h"
#include "nr/crc.h"
#include "nr/dci.h"
#include "nr/dmrs.h"
#include "nr/gold.h"
#include "nr/ldpc_graph.h"
#include "nr/polar.h"
#include "nr/srs.h"

enum {
    BB_FILTER_PRBS = 3, /* a PRB's estimate uses its neighbours' pilots: the halo is one PRB */
    BB_FILTER_PILOTS = 6 * BB_FILTER_PRBS,
    BB_FILTER_LEAD = 4, /* the highest first subcarrier of a CDM group */
    BB_FILTER_OUTPUTS = BB_FILTER_LEAD + BB_SUBCARRIERS,
    BB_SPREAD_CLASSES = 5,
    BB_SNR_CLASSES = 5,
    BB_SNR_CLASS_DB = 10,   /* class i is for pilots at i times this */
    BB_SRS_TAPS = 48,       /* the most values of an SRS that a PRB's estimate uses */
    BB_SRS_WINDOW_STEP = 4, /* PRBs; every SRS is a multiple of this wide */
    BB_SRS_WINDOW_PRBS = 16,
    BB_SRS_FILTER_KINDS = 4,
    BB_LIFTING_SETS = 8,
    BB_LINK_SHIFT_BITS = 9, /* the column is above them */
    BB_CRC_RUN_BYTES = 8,
    BB_CRC_RUNS = BB_LDPC_MAX_INFO_BITS / 8 / BB_CRC_RUN_BYTES, /* in a code block */
    BB_CRC_STRETCH_BYTES = 1024,
    BB_CRC_STRETCHES = BB_GOLD_MAX_BITS / 8 / BB_CRC_STRETCH_BYTES + 1, /* in a transport block */
};

/* The RMS delay spread of class 0, in cycles a subcarrier: 67 ns at 30 kHz. Each class doubles it. */
#define BB_LEAST_SPREAD 0.002f

/* A real Wiener filter from the pilots of a window of PRBs to the subcarriers of one of them, for a channel whose mean
 * delay has been removed. It also despreads the OCC in frequency, by rejecting the other port of the CDM group. */
struct bb_wiener_filter {
    /* Output i is BB_FILTER_LEAD - i subcarriers before the PRB's first pilot, so that all CDM groups share a filter.
     */
    float taps[BB_FILTER_PILOTS][BB_FILTER_OUTPUTS];
    float noise_gain; /* of an output */
    float absorbs;    /* how many samples' worth of the white noise on a PRB's pilots ends up in its estimates there */
    float predictors[BB_FILTER_PILOTS][BB_FILTER_PILOTS]; /* row i predicts pilot i from the others */
};

/* A tap of the Wiener filter that does without the pilot `lost`. */
BB_INLINE float bb_tap_without(const struct bb_wiener_filter *filter, int lost, int pilot, int output)
{
    return filter->taps[pilot][output] + filter->taps[lost][output] * filter->predictors[lost][pilot];
}

struct bb_tables {
    struct bb_gold_jumps gold;
    struct bb_dci_tables dci;
    struct bb_ldpc_graph graphs[2];
    /* Their edges once more, by lifting set, so that a block of threads reads two bytes of each. */
    uint16_t links[2][BB_LIFTING_SETS][BB_LDPC_MAX_EDGES];
    uint32_t crc_factors[BB_CRC_KINDS][BB_CRC_RUNS]; /* bb_crc_factor, by how many runs follow */
    uint32_t crc_stretch_factors[BB_CRC_KINDS][BB_CRC_STRETCHES];
    /* By DM-RS type, then by whether the window has the PRB before, and the PRB after. */
    struct bb_wiener_filter dmrs_filters[2][2][2][BB_SPREAD_CLASSES][BB_SNR_CLASSES];
    /* By kind, by the window's PRBs, and by the PRB in it: see kernels/srs/srs_estimate.h. */
    float srs_filters[BB_SRS_FILTER_KINDS][BB_SRS_WINDOW_PRBS / BB_SRS_WINDOW_STEP][BB_SRS_WINDOW_PRBS][BB_SRS_TAPS];
    struct bb_low_papr low_papr;
    struct bb_prach_tables prach[2];
    struct bb_polar_tables polar;
    struct bb_pucch_tables pucch;
    struct bb_complex points[4][256]; /* by half the bits per symbol less 1, and by QAM index */
};

/* The first call makes them, which takes a few milliseconds. */
const struct bb_tables *bb_tables(void);

#endif
