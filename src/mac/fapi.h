/* The layouts of 5G FAPI's messages (SCF 222.10.02; SRS.indication from 222.10.04). Each function reads or writes, as
 * its codec does. docs/fapi.md describes the fields. Pure. */
#ifndef BB_MAC_FAPI_H
#define BB_MAC_FAPI_H

#include "mac/codec.h"

enum bb_fapi_type {
    BB_FAPI_PARAM_REQUEST = 0x00,
    BB_FAPI_PARAM_RESPONSE,
    BB_FAPI_CONFIG_REQUEST,
    BB_FAPI_CONFIG_RESPONSE,
    BB_FAPI_START_REQUEST,
    BB_FAPI_STOP_REQUEST,
    BB_FAPI_STOP_INDICATION,
    BB_FAPI_ERROR_INDICATION,
    BB_FAPI_DL_TTI_REQUEST = 0x80,
    BB_FAPI_UL_TTI_REQUEST,
    BB_FAPI_SLOT_INDICATION,
    BB_FAPI_UL_DCI_REQUEST,
    BB_FAPI_TX_DATA_REQUEST,
    BB_FAPI_RX_DATA_INDICATION,
    BB_FAPI_CRC_INDICATION,
    BB_FAPI_SRS_INDICATION = 0x88,
};

enum bb_fapi_code {
    BB_FAPI_OK,
    BB_FAPI_INVALID_STATE,
    BB_FAPI_INVALID_CONFIG,
    BB_FAPI_SFN_OUT_OF_SYNC,
    BB_FAPI_SLOT_ERR,
    BB_FAPI_INVALID_SFN = 6,
    BB_FAPI_UL_DCI_ERR,
    BB_FAPI_TX_ERR,
};

enum { BB_FAPI_PDSCH = 1, BB_FAPI_PUSCH = 1, BB_FAPI_SRS = 3 }; /* types of PDU */
enum { BB_FAPI_HEADER_BYTES = 2, BB_FAPI_BODY_HEADER_BYTES = 6 };
enum { BB_FAPI_PUSCH_DATA = 1 };                           /* its bit in pduBitmap */
enum { BB_FAPI_NO_CQI = 0xff, BB_FAPI_NO_VALUE = 0xffff }; /* for what was not measured */
enum { BB_FAPI_NO_ADVANCE_NS = INT16_MIN };
enum { BB_FAPI_POWER_0_DB = 8, BB_FAPI_POWER_SS_0_DB = 1 }; /* powerControlOffset and powerControlOffsetSS */

/* Such as "UL_TTI.request". */
const char *bb_fapi_name(int type);

/* Writing: these return what the matching end takes. */
size_t bb_fapi_begin(struct bb_codec *codec, int handle, enum bb_fapi_type type);
void bb_fapi_end(const struct bb_codec *codec, size_t begun);
size_t bb_fapi_begin_pdu(struct bb_codec *codec, int type);
void bb_fapi_end_pdu(const struct bb_codec *codec, size_t begun);

/* Reading: the next PDU of a TTI request. False if its size is wrong. */
bool bb_fapi_next_pdu(struct bb_codec *codec, int *type, struct bb_codec *pdu);

struct bb_fapi_tlv {
    int tag, length;
    const uint8_t *value;
};

void bb_fapi_tlv(struct bb_codec *codec, struct bb_fapi_tlv *tlv);

/* Writes one that holds a number. */
void bb_fapi_put_tlv(struct bb_codec *codec, int tag, int value, int length);

/* How a message about a slot begins. */
struct bb_fapi_slot {
    int sfn, slot;
    int pdus;  /* not in SLOT.indication or ERROR.indication */
    int pusch; /* how many of them are that, in UL_TTI.request */
};

void bb_fapi_slot(struct bb_codec *codec, enum bb_fapi_type type, struct bb_fapi_slot *slot);

struct bb_fapi_error {
    struct bb_fapi_slot slot;
    int type, code;
};

void bb_fapi_error(struct bb_codec *codec, struct bb_fapi_error *error);

struct bb_fapi_bwp {
    int size, start, numerology, cyclic_prefix;
};

/* A PUSCH or a PDSCH PDU. */
struct bb_fapi_channel {
    int bitmap, rnti;
    int handle; /* in the downlink, pduIndex */
    struct bb_fapi_bwp bwp;
    int rate, bits_per_symbol, mcs, mcs_table, rv, tb_bytes;
    int scrambling_id, layers;
    int dmrs_symbols, dmrs_type, dmrs_id, n_scid, cdm_groups, dmrs_ports;
    int resource_alloc, rb_start, rb_size, vrb_to_prb, symbol_start, symbols;
    int transform_precoding, hopping, shift_7p5, harq_id, new_data, code_blocks; /* of the uplink */
    int codewords, ref_point, beam_interfaces, pm_index; /* of the downlink; the last is the largest of any PRG */
    int power_offset, power_offset_ss;                   /* likewise: powerControlOffset and powerControlOffsetSS */
    int lbrm_bytes;                                      /* tbSizeLbrmBytes, if `has_lbrm_bytes` */
    bool has_lbrm_bytes;
};

void bb_fapi_pusch(struct bb_codec *codec, struct bb_fapi_channel *pdu);

/* Reading ends early if it has other than one codeword, or any bit in `bitmap`. */
void bb_fapi_pdsch(struct bb_codec *codec, struct bb_fapi_channel *pdu);

/* Of `ports` and `symbols`, these are the logarithms. */
struct bb_fapi_srs {
    int rnti, handle;
    struct bb_fapi_bwp bwp;
    int ports, symbols, symbol_start, c_srs, id, b_srs, comb, comb_offset, cyclic_shift;
    int n_rrc, n_shift, b_hop, sequence_hopping, resource_type, period, offset;
};

void bb_fapi_srs(struct bb_codec *codec, struct bb_fapi_srs *pdu);

/* Writes a PDU of TX_DATA.request. */
void bb_fapi_put_tx_pdu(struct bb_codec *codec, int index, const uint8_t *bytes, int count);

/* Reads one's pduIndex, and how many TLVs follow. */
void bb_fapi_tx_pdu(struct bb_codec *codec, int *index, int *tlvs);

/* A PDU of RX_DATA.indication or of CRC.indication. */
struct bb_fapi_result {
    int handle, rnti, harq_id, cqi, timing_advance, rssi;
    int failed; /* in the second */
    int length; /* in the first */
    const uint8_t *bytes;
};

void bb_fapi_rx_data(struct bb_codec *codec, struct bb_fapi_result *pdu);
void bb_fapi_crc(struct bb_codec *codec, struct bb_fapi_result *pdu);

/* A PDU of SRS.indication. */
struct bb_fapi_sounding {
    int handle, rnti, antennas, ports, group_prbs, groups;
    const uint8_t *matrix;                 /* [port][antenna][group], 16 bits of I and of Q */
    int timing_advance, timing_advance_ns; /* the second is signed */
};

void bb_fapi_sounding(struct bb_codec *codec, struct bb_fapi_sounding *pdu);

#endif
