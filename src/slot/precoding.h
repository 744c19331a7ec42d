/* The precoding matrices that a slot's PDUs use. A request books them, and its plan carries a copy. Pure functions. */
#ifndef BB_SLOT_PRECODING_H
#define BB_SLOT_PRECODING_H

#include "slot/plan.h"
#include "slot/request.h"

/* Whether the request's codebook has the PDU's matrices, each for so many layers, there is one for each PRG of its
 * extent, and the slot has room for them. Without a matrix, the cell must have an antenna for each layer. */
bool bb_precoding_check(const struct bb_slot_request *request, const struct bb_cell *cell,
                        const struct bb_precoding *precoding, int layers, struct bb_extent extent,
                        struct bb_grant_fault *fault);

/* For a PDU that is added. */
void bb_precoding_book(struct bb_slot_request *request, const struct bb_precoding *precoding);

/* What a plan holds in place of a PDU's precoding. PDUs are planned in turn, by channel. */
struct bb_planned_precoding bb_plan_precoding(struct bb_plan *plan, const struct bb_precoding *precoding,
                                              int prb_start);

/* After all of that, for each of those PDUs in the same order; and then for the slot. */
void bb_plan_add_prgs(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                      const struct bb_precoding *precoding);
void bb_plan_add_matrices(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request);

bool bb_precoding_has_matrix(const struct bb_precoding *precoding);

/* Whether the fronthaul can carry what it gives. */
bool bb_precoding_suits_format(const struct bb_cell *cell, const struct bb_precoding *precoding,
                               struct bb_grant_fault *fault);

#endif
