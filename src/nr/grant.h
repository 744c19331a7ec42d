/* One user's share of one slot, and the rules that a slot's grants must keep. Plain data and pure functions. */
#ifndef BB_NR_GRANT_H
#define BB_NR_GRANT_H

#include "nr/cell.h"

enum { BB_MAX_USER_LAYERS = 4, BB_HARQ_PROCESSES = 16, BB_NO_HARQ_ID = -1 };

enum bb_mcs_table { BB_MCS_QAM64, BB_MCS_QAM256, BB_MCS_QAM64_LOW_SE };

/* Indexed by enum bb_mcs_table, and ended by NULL. */
extern const char *const bb_mcs_table_names[];

struct bb_dmrs {
    int ports[BB_MAX_USER_LAYERS];
    int layers; /* how many ports */
    int type;
    int length;
    int additional_position;
    int type_a_position;
    int cdm_groups_without_data;
    int id;
    int n_scid;
    int symbols; /* of the slot, a bit each. If it is 0, they follow from the two positions, by mapping type A */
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

/* The whole carrier and slot, on DM-RS port 0, at MCS 0 and with RNTI 1. */
struct bb_grant bb_grant_default(const struct bb_cell *cell);

/* The symbols that a grant covers, a bit each. */
BB_INLINE unsigned bb_grant_symbols(const struct bb_grant *grant)
{
    return ((1u << grant->symbols) - 1) << grant->symbol_start;
}

#endif
