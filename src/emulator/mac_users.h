/* The test MAC's users: their HARQ processes and link adaptation, and the tally of their blocks. One thread. */
#ifndef BB_EMULATOR_MAC_USERS_H
#define BB_EMULATOR_MAC_USERS_H

#include "emulator/access_rules.h"
#include "mac/block_indications.h"

struct bb_mac_process {
    enum { BB_PROCESS_FREE, BB_PROCESS_SENT, BB_PROCESS_AGAIN } state;
    struct bb_grant grant;
    uint32_t handle;
    int64_t number; /* of the slot that it was last sent in */
    int transmissions;
    bool right;         /* its bytes have come */
    bool maybe_refused; /* a PDU of its slot was refused, so there may be no answer */
};

struct bb_mac_user {
    int rnti, bwp_start, bwp_prbs, rank;
    enum bb_rnti_state state;
    bool sounded;
    struct bb_mac_link {
        float sinr_db, margin_db; /* the second follows the errors */
        struct bb_mac_process processes[BB_HARQ_PROCESSES];
    } links[BB_DIRECTIONS];
};

struct bb_mac_tally {
    int64_t blocks, at_once, recovered, lost, dropped; /* the last were under way when the connection ended */
    int64_t wrong, stray, unanswered;
    int64_t bytes, mcs; /* summed */
};

struct bb_mac_users {
    int count, most_transmissions;
    struct bb_mac_user all[BB_MOST_MAC_USERS];
    struct bb_mac_tally tallies[BB_DIRECTIONS];
    uint8_t *block; /* room for one */
};

/* NULL if there is no such user. */
struct bb_mac_user *bb_mac_user_of(struct bb_mac_users *users, int rnti);

/* The highest that the link is thought to bear, for a grant that has all else. */
int bb_mac_choose_mcs(const struct bb_mac_link *link, const struct bb_grant *grant);

/* A PDU of an RX_DATA.indication; true if its bytes are right. Then one of a CRC.indication. */
bool bb_mac_take_data(struct bb_mac_users *users, enum bb_direction direction, int64_t number,
                      const struct bb_fapi_result *pdu);
void bb_mac_take_crc(struct bb_mac_users *users, enum bb_direction direction, int64_t number,
                     const struct bb_fapi_result *pdu);

/* A slot's request was refused, `whole` or in part. */
void bb_mac_take_refusal(struct bb_mac_users *users, enum bb_direction direction, int64_t number, bool whole);

/* Gives up waiting where no answer need come. Returns how many processes are busy. */
int bb_mac_expire(struct bb_mac_users *users, int64_t number);

/* Frees all processes. If the cell has `stopped` in order, each PUSCH should have had its CRC. */
void bb_mac_drop_all(struct bb_mac_users *users, bool stopped);

#endif
