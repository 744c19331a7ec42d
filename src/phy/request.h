/* Filling a slot's request, and working it out into the plan that kernels read. Pure functions. */
#ifndef BB_PHY_REQUEST_H
#define BB_PHY_REQUEST_H

#include "slot/plan.h"
#include "slot/request.h"

/* Leaves it with no PDUs, and with no users that have SRS ports. */
void bb_request_clear(struct bb_slot_request *request, int64_t number);

/* Checks a PDU, alone and against those before it, and adds it. What is refused changes nothing. */
bool bb_request_add(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                    struct bb_grant_fault *fault);

/* Adds one that is known to pass bb_request_add. What only a check books, such as the load, stays as it was. */
void bb_request_add_valid(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu);

/* Takes one out. What it has taken up stays taken. */
void bb_request_remove(struct bb_slot_request *request, int index);

/* The request of a cell without a MAC: grants that have passed bb_grants_check and end before any SRS, and in the
 * uplink the periodic SRS that are due. PDUs of other channels may be added to it. */
void bb_request_of_users(struct bb_slot_request *request, const struct bb_cell *cell, int64_t number,
                         const struct bb_grant *grants, int count, const struct bb_sounding *periodic);

struct bb_extent bb_pdu_extent(const struct bb_pdu *pdu);

/* All soundings are taken to be fresh, and to be in bank 0; see phy/srs/soundings.h. */
void bb_plan_request(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request);

/* The same for bb_request_of_users. */
void bb_plan_users(struct bb_plan *plan, const struct bb_cell *cell, int64_t number, const struct bb_grant *grants,
                   int count, const struct bb_sounding *periodic);

#endif
