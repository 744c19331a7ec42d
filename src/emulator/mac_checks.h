/* The test MAC's tally of its control channels: what it has asked for, against what the PHY and the UEs report. One
 * thread. */
#ifndef BB_EMULATOR_MAC_CHECKS_H
#define BB_EMULATOR_MAC_CHECKS_H

#include "mac/prach_pdu.h"
#include "mac/uci_indication.h"

enum { BB_AWAITED_UCI = 4096 };

/* What is neither right nor wrong was missed, or its slot was lost. */
struct bb_control_tally {
    int64_t sent, right, wrong;
};

struct bb_mac_checks {
    struct bb_control_tally tallies[BB_CHANNELS]; /* that of PUSCH is of its UCI */
    int64_t unanswered, stray;                    /* PDUs with UCI that got no report, and reports for no PDU */
    size_t next;
    struct bb_awaited_uci {
        enum { BB_UCI_NOT_AWAITED, BB_UCI_AWAITED, BB_UCI_MAYBE_REFUSED } state;
        int64_t number;
        uint32_t handle;
        int rnti;
        enum bb_fapi_uci_type type;
        struct bb_uci sent;
    } awaited[BB_AWAITED_UCI];
};

/* Of a request that is sent. */
void bb_mac_expect(struct bb_mac_checks *checks, const struct bb_slot_request *request);

void bb_mac_take_uci(struct bb_mac_checks *checks, int64_t number, enum bb_fapi_uci_type type,
                     const struct bb_fapi_uci *pdu);
void bb_mac_take_rach(struct bb_mac_checks *checks, const struct bb_cell *cell, int64_t number,
                      const struct bb_fapi_rach *pdu);

/* A slot's UL_TTI.request was refused, whole or in part. */
void bb_mac_excuse_uci(struct bb_mac_checks *checks, int64_t number);

/* If the cell has `stopped` in order, all UCI should have been reported. */
void bb_mac_stop_awaiting(struct bb_mac_checks *checks, bool stopped);

#endif
