/* The PDUs of all control channels, between the wire and struct bb_pdu: PRACH, PUCCH, SSB, PDCCH and CSI-RS. Pure. */
#ifndef BB_MAC_CONTROL_PDUS_H
#define BB_MAC_CONTROL_PDUS_H

#include "mac/setup.h"
#include "mac/translate.h"

/* For the PDUs of one request. */
struct bb_control_reader {
    const struct bb_cell *cell; /* of its direction */
    const struct bb_mac_setup *setup;
    int64_t number;
    void *context;
    /* Takes a PDU for that slot, or for a PRACH perhaps a later one. False if it refuses. */
    bool (*add)(void *context, int64_t number, const struct bb_pdu *pdu, struct bb_grant_fault *fault);
    /* `what` is such as "PUCCH of RNTI 7". It may be NULL. */
    void (*refuse)(void *context, const char *what, const struct bb_pdu_fault *fault);
};

/* Whether a type of PDU is of a control channel. */
bool bb_is_control_pdu(enum bb_direction direction, int type);

/* Reads one that is, and adds or refuses it; each DCI by itself. False if it is cut short. */
bool bb_read_control_pdu(const struct bb_control_reader *reader, int type, struct bb_codec *codec);

/* Writes one, with its type and size. */
void bb_put_control_pdu(struct bb_codec *codec, const struct bb_cell *cell, const struct bb_pdu *pdu);

#endif
