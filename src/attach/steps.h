/* What a slot means for one attempt at random access: which of its PDUs is the awaited step, and how that went. Pure.
 */
#ifndef BB_ATTACH_STEPS_H
#define BB_ATTACH_STEPS_H

#include "attach/attempt.h"
#include "live/request_queue.h"

static inline bool bb_request_has_dci(const struct bb_slot_request *request, int rnti)
{
    BB_EACH_PDU (pdu, request, BB_PDCCH)
        if (pdu->pdcch.rnti == rnti)
            return true;
    return false;
}

/* The RA-RNTIs that a preamble may be answered with. They are those of a short one and of a long one, since MACs
 * differ over the second. */
void bb_preamble_ra_rntis(const struct bb_cell *cell, const struct bb_preamble *preamble, int rntis[2]);

/* Takes a request that is over. Returns whether the awaited step has succeeded; the attempt then waits for the next, or
 * its result is BB_ATTACHED. */
bool bb_attempt_advance(struct bb_attempt *attempt, enum bb_direction direction, const struct bb_tti_request *tti);

#endif
