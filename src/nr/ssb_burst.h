/* A cell's periodic SS/PBCH blocks (TS 38.213 4.1), and the MIB that they carry (TS 38.331). Pure functions. */
#ifndef BB_NR_SSB_BURST_H
#define BB_NR_SSB_BURST_H

#include "base/bit_string.h"
#include "nr/ssb.h"

enum { BB_MOST_L_MAX = 64 };

enum bb_ssb_case { BB_SSB_CASE_A, BB_SSB_CASE_B, BB_SSB_CASE_C, BB_SSB_CASE_D, BB_SSB_CASE_E };

/* What a MIB says besides the frame's number and k_SSB. */
struct bb_mib {
    int common_scs_khz;       /* subCarrierSpacingCommon: 15, 30, 60 or 120 */
    int type_a_position;      /* 2 or 3 */
    int pdcch_config_sib1;    /* 16 times controlResourceSetZero, plus searchSpaceZero */
    bool barred;              /* cellBarred */
    bool forbids_reselection; /* intraFreqReselection is notAllowed */
};

struct bb_ssb_burst {
    enum bb_ssb_case pattern;
    int l_max;
    struct bb_bit_string positions; /* ssb-PositionsInBurst: a bit for each index, from 0. It may be short */
    int period_ms;                  /* 5, 10, 20, 40, 80 or 160 */
    int offset_ms;                  /* of its half frame within the period, from frame 0 */
    int subcarrier_start, k_ssb;    /* these four are as in struct bb_ssb */
    double power_db;
    int pss_db;
    struct bb_mib mib;
    uint16_t pmis[BB_MOST_L_MAX], beam_ids[BB_MOST_L_MAX]; /* by index */
};

int bb_ssb_case_scs_khz(enum bb_ssb_case pattern);

/* A block's first symbol within its half frame, at the case's spacing. */
int bb_ssb_first_symbol(enum bb_ssb_case pattern, int index);

/* k_SSB of a block, if the carrier has the common spacing (TS 38.211 7.4.3.1). */
int bb_ssb_offset_of(const struct bb_cell *cell, int subcarrier_start);

/* The BCCH-BCH message. It takes the top six bits of the SFN and the low four of k_SSB. */
void bb_mib_pack(const struct bb_mib *mib, int sfn, int k_ssb, uint8_t payload[BB_SSB_PAYLOAD_BYTES]);

/* Case A, C or D, by the carrier's spacing, with one block every 20 ms in the middle of the carrier. */
struct bb_ssb_burst bb_ssb_burst_default(const struct bb_cell *cell);

/* Whether the standard has the burst, and each of its blocks falls on symbols of the downlink. The keys at fault are
 * case, l_max, positions, period_ms, offset_ms, and mib.common_scs_khz, .type_a_position and .pdcch_config_sib1. What
 * is copied to each block is left to bb_request_add. */
bool bb_ssb_burst_check(const struct bb_ssb_burst *burst, const struct bb_cell *cell, struct bb_grant_fault *fault);

/* The blocks of a slot, if the burst has passed. Returns how many there are. */
int bb_ssb_burst_blocks(const struct bb_ssb_burst *burst, const struct bb_cell *cell, int64_t number,
                        struct bb_ssb blocks[BB_MAX_SSBS]);

#endif
