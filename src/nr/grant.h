/* One user's share of one slot, and the rules that a slot's grants must keep. Plain data and pure functions. */
#ifndef BB_NR_GRANT_H
#define BB_NR_GRANT_H

#include "base/bit_string.h"
#include "nr/precoding.h"

enum { BB_MAX_USER_LAYERS = 4, BB_HARQ_PROCESSES = 16, BB_NO_HARQ_ID = -1 };

enum bb_mcs_table { BB_MCS_QAM64, BB_MCS_QAM256, BB_MCS_QAM64_LOW_SE };

/* Indexed by enum bb_mcs_table, and ended by NULL. */
extern const char *const bb_mcs_table_names[];

/* A number that may be left out. */
struct bb_optional {
    bool given;
    int value;
};

enum bb_mapping_type { BB_MAPPING_A, BB_MAPPING_B };
enum bb_dmrs_hopping { BB_DMRS_HOPPING_NEITHER, BB_DMRS_HOPPING_GROUP, BB_DMRS_HOPPING_SEQUENCE };

struct bb_dmrs {
    int ports[BB_MAX_USER_LAYERS];
    int layers; /* how many ports */
    int type;
    int length;
    int additional_position;
    int type_a_position;
    int cdm_groups_without_data;
    int id; /* with transform precoding, n_RS_ID */
    int n_scid;
    int symbols;                  /* of the slot, a bit each. If it is 0, they follow from the mapping type */
    enum bb_dmrs_hopping hopping; /* with transform precoding */
    int reference_prb;            /* of a PDSCH: where its sequence begins, which for SIB1 is at CORESET 0 */
};

/* Phase-tracking reference signals (TS 38.211 6.4.1.2 and 7.4.1.2). */
struct bb_ptrs {
    int time_density;          /* L; 0 for no PT-RS */
    int frequency_density;     /* K */
    int re_offset;             /* resourceElementOffset, 0 to 3 */
    int layer;                 /* whose DM-RS port it goes with */
    double power_db;           /* over that layer's data */
    int groups, group_samples; /* with transform precoding, instead of the four above */
};

/* The control information on a PUSCH. All zeros is none. */
struct bb_pusch_uci {
    int harq_bits, csi1_bits, csi2_bits;
    int beta_harq, beta_csi1, beta_csi2; /* indices of TS 38.213 9.3 */
    double alpha;
    bool without_data; /* there is no transport block */
};

/* What a MAC says in place of an MCS, since a retransmission's size is that of the first transmission. */
struct bb_tb_format {
    int tb_bytes; /* 0 if all three follow from the MCS */
    int bits_per_symbol;
    int rate; /* in 2048ths; it chooses the base graph */
};

struct bb_grant {
    int rnti;
    int mcs;
    enum bb_mcs_table mcs_table;
    int rv;
    int tbs_lbrm_bytes; /* 0 for the full buffer */
    int prb_start;
    int prbs;
    int symbol_start;
    int symbols;
    int scrambling_id;
    int harq_id; /* handed back with the block, or BB_NO_HARQ_ID */
    bool retransmission;
    struct bb_dmrs dmrs;
    struct bb_tb_format coding;
    uint32_t serial; /* of its process's block; a retransmission is combined only with the same */
    int power_db;    /* of a PDSCH and its DM-RS, over the cell's level */

    enum bb_direction direction;
    enum bb_mapping_type mapping_type;
    int bwp_start, bwp_prbs; /* the bandwidth part, with 0 PRBs for the carrier. PRBs still count from point A */
    /* Allocation type 0, if it has bits: which of the `prbs` from `prb_start` are the grant's. */
    struct bb_bit_string prb_bitmap;
    struct bb_ptrs ptrs;
    /* Of a PUSCH. */
    struct bb_optional second_hop_prb;
    bool transform_precoding, pi2_bpsk;
    struct bb_pusch_uci uci;
    /* Of a PDSCH. */
    int vrb_bundle; /* 2 or 4 if its PRBs are virtual ones, which are interleaved over the bandwidth part */
    struct bb_precoding precoding;
};

/* What is wrong with a list of grants, in parts, so that the caller can point at the line that it came from. */
struct bb_grant_fault {
    int index;       /* of the grant at fault */
    const char *key; /* as a user writes it: "mcs", "dmrs.ports" */
    char reason[256];
};

/* Fills in a fault's key and reason, and is false. */
__attribute__((format(printf, 3, 4))) bool bb_refuse(struct bb_grant_fault *fault, const char *key, const char *format,
                                                     ...);

/* A key's value, and what it may be. */
struct bb_allowed {
    const char *key;
    int value, low, high;
};

bool bb_check_allowed(const struct bb_allowed *ranges, int count, struct bb_grant_fault *fault);

/* Whether an id, or each of a PDU's, may be that of a static beam in the cell. */
bool bb_beam_id_check(const struct bb_cell *cell, int id, const char *key, struct bb_grant_fault *fault);
bool bb_beam_ids_check(const struct bb_cell *cell, const struct bb_beam_ids *beams, struct bb_grant_fault *fault);

/* The whole carrier and slot, on DM-RS port 0, at MCS 0 and with RNTI 1. */
struct bb_grant bb_grant_default(const struct bb_cell *cell);

/* How many PRBs it has in a symbol. */
BB_INLINE int bb_grant_prb_count(const struct bb_grant *grant)
{
    int count = grant->prb_bitmap.count ? 0 : grant->prbs;
    for (int word = 0; 32 * word < grant->prb_bitmap.count; word++)
        count += bb_popcount(grant->prb_bitmap.words[word]);
    return count;
}

/* The symbols that a grant covers, a bit each. */
BB_INLINE unsigned bb_grant_symbols(const struct bb_grant *grant)
{
    return ((1u << grant->symbols) - 1) << grant->symbol_start;
}

#endif
