/* What is asked of one direction of one slot: a list of PDUs, of any channels. phy/request.h fills it. Plain data. */
#ifndef BB_SLOT_REQUEST_H
#define BB_SLOT_REQUEST_H

#include "nr/csi_rs.h"
#include "nr/pdcch.h"
#include "nr/prach.h"
#include "nr/pucch.h"
#include "nr/rate_match.h"
#include "nr/srs.h"
#include "nr/ssb.h"
#include "slot/channel_id.h"
#include "slot/grant_check.h"
#include "slot/re_map.h"

enum {
    BB_MAX_SCHEDULED = 64, /* PDUs of one channel that a MAC may put in a slot */
    BB_MAX_PDUS = 3 * BB_MAX_USERS,
    BB_MAX_SLOT_MATRICES = 128,
};

struct bb_pdu {
    enum bb_channel_id channel;
    uint32_t handle; /* the MAC's own name for it */
    union {
        struct bb_grant grant; /* PUSCH and PDSCH */
        struct bb_srs srs;
        struct bb_pucch pucch;
        struct bb_prach prach;
        struct bb_ssb ssb;
        struct bb_pdcch pdcch;
        struct bb_csi_rs csi_rs;
        struct bb_rate_match rate_match;
    };
};

struct bb_slot_request {
    int64_t number;
    int count;
    int counts[BB_CHANNELS];
    struct bb_codebook codebook; /* for the PDUs' precoding; its memory must last until the slot is planned */
    /* What the PDUs so far take up. */
    struct bb_load load;
    int matrix_count;
    uint16_t matrices[BB_MAX_SLOT_MATRICES]; /* their PMIs */
    struct bb_reserved reserved;
    /* The SRS ports of the users that sound in the slot, or whose weights it needs. */
    struct bb_sounding sounding;
    struct bb_pdu pdus[BB_MAX_PDUS];
};

/* Runs the statement that follows with `pdu` at each of a request's PDUs of one channel, in their order. */
#define BB_EACH_PDU(pdu, request, id)                                                                                  \
    for (const struct bb_pdu *(pdu) = (request)->pdus; (pdu) < (request)->pdus + (request)->count; (pdu)++)            \
        if ((pdu)->channel == (id))

static inline enum bb_channel_id bb_shared_channel(enum bb_direction direction)
{
    return direction == BB_UPLINK ? BB_PUSCH : BB_PDSCH;
}

/* Copies out the grants of PUSCH or PDSCH, and returns how many there are. */
static inline int bb_request_grants(const struct bb_slot_request *request, struct bb_grant grants[BB_MAX_USERS])
{
    int count = 0;
    for (const struct bb_pdu *pdu = request->pdus; pdu < request->pdus + request->count; pdu++)
        if (pdu->channel == BB_PUSCH || pdu->channel == BB_PDSCH)
            grants[count++] = pdu->grant;
    return count;
}

#endif
