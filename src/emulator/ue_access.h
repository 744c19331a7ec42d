/* The emulated UEs' part in four-step random access (TS 38.321 5.1). A UE waits for an SSB, sends a preamble, takes its
 * TC-RNTI and its grant from the response that it decodes, asks for an RRC connection in Msg3, and acknowledges a Msg4
 * that repeats its identity. If any of that fails it begins again. Seeded. One thread at a time. */
#ifndef BB_EMULATOR_UE_ACCESS_H
#define BB_EMULATOR_UE_ACCESS_H

#include "emulator/access_rules.h"
#include "emulator/emulator.h"

enum { BB_UES_AT_ONCE = 4 };

/* All zeros, but for `random`, is a MAC whose users are attached from the start. */
struct bb_ue_access {
    struct bb_random random;
    bool has_heard_ssb;
    int users;
    uint8_t states[BB_MOST_MAC_USERS]; /* enum bb_rnti_state, as the MAC has told them */
    struct bb_attaching_ue {
        enum { BB_UE_IDLE, BB_UE_AWAITS_MSG2, BB_UE_AWAITS_MSG4, BB_UE_RESOLVED } phase;
        int ra_rnti;
        int64_t number; /* of its preamble's slot, and then of the response's */
        struct bb_rar rar;
        uint8_t request[BB_IDENTITY_BYTES];
    } ues[BB_UES_AT_ONCE];
};

/* Says what the UEs send in the PRACH occasions and the PDUs of random access of an uplink slot. A PDU that no UE has a
 * use for is taken out. `signals` is by PDU. */
void bb_ue_access_send(struct bb_ue_access *access, const struct bb_cell *cell, struct bb_slot_request *request,
                       struct bb_ue_signal signals[BB_MAX_PDUS]);

/* Takes a downlink slot: a block for each of its grants, and for each PDU of a control channel whether it was heard. */
void bb_ue_access_hear(struct bb_ue_access *access, const struct bb_slot_request *request,
                       const struct bb_block *blocks, const bool *right);

#endif
