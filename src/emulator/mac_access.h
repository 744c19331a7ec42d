/* The test MAC's part in four-step random access (TS 38.321 5.1): it answers preambles, receives Msg3 with HARQ, and
 * sends Msg4 until that is acknowledged. A user then gets the random grants. One thread. */
#ifndef BB_EMULATOR_MAC_ACCESS_H
#define BB_EMULATOR_MAC_ACCESS_H

#include "emulator/mac_control.h"
#include "emulator/mac_users.h"
#include "mac/prach_pdu.h"
#include "mac/uci_indication.h"

enum { BB_MOST_PROCEDURES = 16 };

struct bb_mac_access {
    struct bb_mac_users *users; /* NULL if they are attached from the start */
    struct bb_mac_control *control;
    bool changed; /* the state of some RNTI, since the radio was told */
    int most_attached;
    int64_t preambles, given_up;
    /* Msg3 and Msg4 both begin in the downlink, which makes an appointment in the uplink. */
    struct bb_mac_procedure {
        enum { BB_PROCEDURE_FREE, BB_DOWNLINK_DUE, BB_UPLINK_DUE, BB_RESULT_DUE } phase;
        bool has_msg3, had_pusch;
        int tries; /* of the present message */
        int ra_rnti, prb_start;
        int64_t number;               /* of the preamble's slot, and then of the appointment */
        const struct bb_pdu *sending; /* its last PDU in the downlink's present request, or NULL */
        struct bb_rar rar;
        uint8_t identity[BB_IDENTITY_BYTES];
    } procedures[BB_MOST_PROCEDURES];
};

/* Whether UEs can attach to such a cell. */
bool bb_mac_access_check(const struct bb_cell_config *config, struct bb_error *error);

/* It has been zeroed. The users are detached. */
bool bb_mac_access_init(struct bb_mac_access *access, const struct bb_cell_config *config, struct bb_mac_users *users,
                        struct bb_mac_control *control, struct bb_error *error);

/* The rest does nothing without that, but for bb_mac_access_take_rach, which needs it. */
void bb_mac_access_detach_all(struct bb_mac_access *access);

/* These add to a slot's request, and return the PRB below which their PDUs lie; 0 if there are none. Those of the
 * downlink have a CORESET of their own, and leave out slots that have other PDUs already. */
int bb_mac_access_add_downlink(struct bb_mac_access *access, const struct bb_cell cells[BB_DIRECTIONS],
                               struct bb_slot_request *request);
int bb_mac_access_add_uplink(struct bb_mac_access *access, const struct bb_cell *cell, struct bb_slot_request *request);

enum { BB_ACCESS_CORESET_SYMBOLS = 2 };

/* Writes the block of one of those PDSCHs. */
void bb_mac_access_write_block(const struct bb_mac_access *access, const struct bb_pdu *pdu, uint8_t *bytes);

void bb_mac_access_take_rach(struct bb_mac_access *access, const struct bb_cell *cell, int64_t number,
                             const struct bb_fapi_rach *pdu);

/* PDUs with BB_ACCESS_HANDLE, of RX_DATA.indication and of UCI.indication. */
void bb_mac_access_take_msg3(struct bb_mac_access *access, int64_t number, const struct bb_fapi_result *pdu);
void bb_mac_access_take_ack(struct bb_mac_access *access, int64_t number, const struct bb_fapi_uci *pdu);

/* A slot's UL_TTI.request was refused. */
void bb_mac_access_take_refusal(struct bb_mac_access *access, int64_t number);

#endif
