/* The layouts of 5G FAPI's messages (SCF 222.10.02), and of the parts that their PDUs share. Each function reads or
 * writes, as its codec does. docs/fapi.md describes the fields. Pure. */
#ifndef BB_MAC_FAPI_H
#define BB_MAC_FAPI_H

#include "base/complex.h"
#include "mac/codec.h"
#include "nr/cell.h"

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
    BB_FAPI_UCI_INDICATION,
    BB_FAPI_SRS_INDICATION,
    BB_FAPI_RACH_INDICATION,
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

/* Types of PDU. */
enum { BB_FAPI_PRACH, BB_FAPI_PUSCH, BB_FAPI_PUCCH, BB_FAPI_SRS };
enum { BB_FAPI_PDCCH, BB_FAPI_PDSCH, BB_FAPI_CSI_RS, BB_FAPI_SSB };

enum { BB_FAPI_HEADER_BYTES = 2, BB_FAPI_BODY_HEADER_BYTES = 6 };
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
    bool big_endian; /* as the codec that read it is */
};

void bb_fapi_tlv(struct bb_codec *codec, struct bb_fapi_tlv *tlv);

static inline struct bb_codec bb_fapi_tlv_reader(const struct bb_fapi_tlv *tlv)
{
    return (struct bb_codec){(uint8_t *)tlv->value, .end = (size_t)tlv->length, .big_endian = tlv->big_endian};
}

/* The number that it holds, or -1 if it is empty. */
int bb_fapi_tlv_number(const struct bb_fapi_tlv *tlv);

/* Writes one that holds a number. */
void bb_fapi_put_tlv(struct bb_codec *codec, int tag, int value, int length);

/* How a message about a slot begins. */
struct bb_fapi_slot {
    int sfn, slot;
    int pdus;                /* not in SLOT.indication or ERROR.indication */
    int pusch, pucch, prach; /* of UL_TTI.request: how many of them are the first two, and whether any is the last */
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

void bb_fapi_bwp(struct bb_codec *codec, struct bb_fapi_bwp *bwp);

/* The beams' indices of a PDU's first group of PRBs. */
struct bb_fapi_beams {
    int interfaces;
    bool vary;                    /* another group has others */
    uint16_t ids[BB_MAX_STREAMS]; /* of the first interfaces, if there are more */
};

/* The precoding and beamforming of a downlink PDU. */
struct bb_fapi_precoding {
    int groups, group_prbs;
    struct bb_fapi_beams beams;
    uint16_t pmis[BB_MAX_PRBS]; /* of the first groups, if there are more */
};

void bb_fapi_precoding(struct bb_codec *codec, struct bb_fapi_precoding *precoding);

/* An uplink PDU's beamforming. Reading passes over nothing, and finds none in what does not look like it. */
void bb_fapi_uplink_beams(struct bb_codec *codec, struct bb_fapi_beams *beams);

/* A reader of what follows that beamforming, which from 222.10.03 on begins with a further byte, trpScheme. Since a PDU
 * that ends before its beamforming is whole, `codec` stays as it is. */
struct bb_codec bb_fapi_after_beams(const struct bb_codec *codec, bool with_scheme);

enum { BB_WEIGHT_ONE = INT16_MAX };

/* A weight of a matrix or a beam: writes this one, and returns the one that was read. */
struct bb_complex bb_fapi_weight(struct bb_codec *codec, struct bb_complex weight);

/* Of a TLV's value: to a multiple of four bytes. A message's last value may go without. */
void bb_fapi_pad(struct bb_codec *codec, size_t length);

/* Writes the TLVs that hold a transport block, and returns how many those are. */
int bb_fapi_put_block(struct bb_codec *codec, const uint8_t *bytes, int count);

/* Writes a PDU of TX_DATA.request. */
void bb_fapi_put_tx_pdu(struct bb_codec *codec, int index, const uint8_t *bytes, int count);

/* One's pduIndex, and how many TLVs follow. */
void bb_fapi_tx_pdu(struct bb_codec *codec, int *index, int *tlvs);

#endif
