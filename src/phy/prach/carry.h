/* Continues the PRACH occasions that span slots, so that a MAC or a user names each only in its first. One thread. */
#ifndef BB_PHY_PRACH_CARRY_H
#define BB_PHY_PRACH_CARRY_H

#include "nr/prach_section.h"
#include "slot/request.h"

/* Of one cell. All zeros is none. */
struct bb_prach_carry {
    int count;
    struct bb_carried_prach {
        int64_t first, last; /* slots */
        struct bb_pdu pdu;
    } occasions[2 * BB_MAX_PRACH_FDM];
};

/* Whether a slot must be run for an occasion that began earlier, even if nothing else is asked of it. */
bool bb_prach_is_carried(const struct bb_prach_carry *carry, int64_t number);

/* For every uplink request, once it is filled and before it is begun: notes the occasions that begin in it and go on,
 * and appends a PDU for each that began earlier. An occasion with a slot that is not run reports nothing. */
void bb_prach_carry_on(struct bb_prach_carry *carry, const struct bb_cell *cell, struct bb_slot_request *request);

/* After that, offline: whether the next slots must wait for this one, so that on any pool they use its sounding, and
 * find the pages of its long preambles free. `was_carried` is bb_prach_is_carried from before. */
static inline bool bb_is_awaited(const struct bb_slot_request *request, const struct bb_prach_carry *carry,
                                 bool was_carried)
{
    return request->counts[BB_SRS] || (was_carried && request->counts[BB_PRACH] > carry->count);
}

/* After that: its occasions, in their order. */
void bb_prach_list_of(const struct bb_slot_request *request, struct bb_prach_list *list);

#endif
