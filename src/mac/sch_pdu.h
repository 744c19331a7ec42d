/* The PUSCH and PDSCH PDUs: their layouts in sch_pdu.c, and in sch_grant.c what grants they mean. Pure. */
#ifndef BB_MAC_SCH_PDU_H
#define BB_MAC_SCH_PDU_H

#include "mac/translate.h"

/* The bits of pduBitmap. */
enum { BB_FAPI_PUSCH_DATA = 1, BB_FAPI_PUSCH_UCI = 2, BB_FAPI_PUSCH_PTRS = 4, BB_FAPI_PUSCH_DFT = 8 };
enum { BB_FAPI_PDSCH_PTRS = 1 };

enum { BB_FAPI_RB_BITMAP_BYTES = 36 };

struct bb_fapi_pusch_uci {
    int harq_bits, csi1_bits, csi2_bits, alpha, beta_harq, beta_csi1, beta_csi2;
};

/* Of its first port. The densities and `power` are indices. */
struct bb_fapi_ptrs {
    int ports, dmrs_port; /* of the uplink: how many there are, and the first one's DM-RS port */
    int port_bitmap, re_offset, time_density, frequency_density, power;
};

/* dftsOfdm. */
struct bb_fapi_dft {
    int group, sequence, ptrs_groups, ptrs_group_samples;
};

/* How much of the maintenance parameters of 222.10.03 a PDU ends with. */
enum bb_fapi_maintenance {
    BB_FAPI_NO_MAINTENANCE,
    BB_FAPI_BUFFER_MAINTENANCE, /* ldpcBaseGraph and tbSizeLbrmBytes */
    BB_FAPI_PUSCH_MAINTENANCE,  /* all of a PUSCH's, which end with those two */
};

struct bb_fapi_channel {
    int bitmap, rnti;
    int handle; /* in the downlink, pduIndex */
    struct bb_fapi_bwp bwp;
    int rate, bits_per_symbol, mcs, mcs_table, rv, tb_bytes;
    int scrambling_id, layers;
    int dmrs_symbols, dmrs_type, dmrs_id, n_scid, cdm_groups, dmrs_ports;
    int resource_alloc, rb_start, rb_size, vrb_to_prb, symbol_start, symbols;
    uint8_t rb_bitmap[BB_FAPI_RB_BITMAP_BYTES];
    struct bb_fapi_ptrs ptrs;
    enum bb_fapi_maintenance maintenance;
    int base_graph, lbrm_bytes;
    /* Of the uplink. */
    int transform_precoding, pusch_identity, hopping, shift_7p5, harq_id, new_data, code_blocks;
    struct bb_fapi_pusch_uci uci;
    struct bb_fapi_dft dft;
    int dmrs_hopping, second_hop_prb; /* among the maintenance parameters */
    struct bb_fapi_beams beams;
    /* Of the downlink. */
    int codewords, ref_point;
    int power_offset, power_offset_ss; /* powerControlOffset and powerControlOffsetSS */
    struct bb_fapi_precoding precoding;
};

void bb_fapi_pusch(struct bb_codec *codec, struct bb_fapi_channel *pdu);

/* Reading ends early if it has other than one codeword. */
void bb_fapi_pdsch(struct bb_codec *codec, struct bb_fapi_channel *pdu);

/* Whether mcsIndex gives only the modulation, as it may in a retransmission. */
bool bb_fapi_mcs_is_reserved(const struct bb_fapi_channel *pdu);

/* A PUSCH or a PDSCH, by the cell's direction. The grant is yet to be checked. */
bool bb_grant_from_pdu(const struct bb_cell *cell, const struct bb_fapi_channel *pdu, struct bb_grant *grant,
                       struct bb_pdu_fault *fault);

/* The reverse, of a grant that lies in the bandwidth part and has -8 to 15 dB. */
struct bb_fapi_channel bb_pdu_from_grant(const struct bb_cell *cell, const struct bb_grant *grant, int bwp_start,
                                         int bwp_prbs, uint32_t handle);

#endif
