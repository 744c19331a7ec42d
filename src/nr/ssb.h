/* The SS/PBCH block (TS 38.211 7.4.3): what a MAC says of one, its bits, and the value of each of its resource
 * elements. Plain data and pure functions; the inline ones also run on a GPU. */
#ifndef BB_NR_SSB_H
#define BB_NR_SSB_H

#include "base/complex.h"
#include "nr/gold.h"
#include "nr/precoding.h"

enum {
    BB_MAX_SSBS = 4, /* in one slot */
    BB_SSB_SYMBOLS = 4,
    BB_SSB_SUBCARRIERS = 240,
    BB_SSB_PAYLOAD_BYTES = 3,
    BB_SYNC_LENGTH = 127, /* of the PSS and the SSS */
    BB_PBCH_BITS = 864,
    BB_PBCH_DMRS_BITS = 288,
};

/* Its place is in the carrier's symbols and subcarriers. */
struct bb_ssb {
    int index;
    int l_max; /* 4, 8 or 64 */
    int symbol_start;
    int subcarrier_start;                  /* from point A */
    int k_ssb;                             /* the PBCH adds its fifth bit to the four in the MIB */
    uint8_t payload[BB_SSB_PAYLOAD_BYTES]; /* the BCCH-BCH message, first bit on top */
    double power_db;                       /* of an RE, over that of a PDSCH layer at the cell's level */
    int pss_db;                            /* 0 or 3, over the rest of the block */
    bool double_spacing;                   /* twice the carrier's: it takes 2 of its symbols, and 480 subcarriers */
    struct bb_precoding precoding;
};

/* A block's four sequences before modulation, each with its first bit in bit 0 of word 0. */
struct bb_ssb_bits {
    uint32_t pss[4], sss[4], pbch[BB_PBCH_BITS / 32], dmrs[BB_PBCH_DMRS_BITS / 32];
    int dmrs_shift; /* v */
};

/* The symbols that a block takes, a bit each, and the PRBs that it touches. */
struct bb_ssb_place {
    unsigned symbols;
    int prb_start, prbs;
    int subcarriers;
};

struct bb_ssb_place bb_ssb_place_of(const struct bb_ssb *ssb);

/* With double spacing: how many samples after the end of the carrier's prefix that of a symbol's first or second half
 * ends, and the phase that the half has for the carrier frequency (TS 38.211 5.4). */
BB_INLINE int bb_ssb_half_shift(const struct bb_cell *cell, int half)
{
    return half ? cell->fft_size / 2 : -bb_cell_prefix(cell, 0, 1) / 2;
}

double bb_ssb_half_phase(const struct bb_cell *cell, int64_t number, int symbol, int half);

struct bb_dci_tables;

/* `half_frame` is 0 or 1. */
void bb_ssb_encode(const struct bb_ssb *ssb, int pci, int sfn, int half_frame, const struct bb_gold_jumps *jumps,
                   const struct bb_dci_tables *codes, struct bb_ssb_bits *bits);

BB_INLINE float bb_ssb_sign(const uint32_t *words, int bit)
{
    return words[bit / 32] >> bit % 32 & 1 ? -1.0f : 1.0f;
}

/* Table 7.4.3.1-1, for a symbol and a subcarrier counted within the block. */
BB_INLINE struct bb_complex bb_ssb_value(const struct bb_ssb_bits *bits, int symbol, int k)
{
    enum { SYNC_START = 56, EDGE = 48, GAP = BB_SSB_SUBCARRIERS - 2 * EDGE };
    if (symbol == 0 || (symbol == 2 && k >= EDGE && k < EDGE + GAP)) {
        bool sent = k >= SYNC_START && k < SYNC_START + BB_SYNC_LENGTH;
        return bb_cmake(sent ? bb_ssb_sign(symbol ? bits->sss : bits->pss, k - SYNC_START) : 0, 0);
    }
    /* Among the elements of the PBCH and its DM-RS, which has every fourth. */
    int nth = (symbol - 1) * BB_SSB_SUBCARRIERS + k - (symbol == 3 || (symbol == 2 && k >= EDGE) ? GAP : 0);
    bool is_dmrs = nth % 4 == bits->dmrs_shift;
    const uint32_t *words = is_dmrs ? bits->dmrs : bits->pbch;
    int point = is_dmrs ? nth / 4 : nth - nth / 4 - (nth % 4 > bits->dmrs_shift);
    return bb_cscale(bb_cmake(bb_ssb_sign(words, 2 * point), bb_ssb_sign(words, 2 * point + 1)), 0.70710678f);
}

#endif
