/* What a slot has to do for a radio that forms the beams (category B): weights from sounding for it, and the static
 * beams of the control channels. slot/sections.h tells the radio of both. Pure functions. */
#ifndef BB_PHY_BEAMS_BEAMS_H
#define BB_PHY_BEAMS_BEAMS_H

#include "phy/channel.h"

extern const struct bb_descriptors bb_beams_descriptors;

/* Of any PDU, beside its channel's own checks. */
bool bb_beams_check(const struct bb_cell *cell, const struct bb_pdu *pdu, struct bb_grant_fault *fault);

/* Those that a PDU of any channel names. */
const struct bb_beam_ids *bb_pdu_beams(const struct bb_pdu *pdu);

/* After all else has been added to the plan. */
void bb_plan_claims(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request);

/* Whether any user has weights for the radio. */
bool bb_plan_has_bundles(const struct bb_cell *cell, const struct bb_plan *plan);

/* Adds what it takes to bring those to the host, unless they are there. Such a slot is never spread. */
void bb_beams_add_work(struct bb_channel_work *work, const struct bb_cell *cell, const struct bb_plan *plan);

/* The instructions of a slot with BB_ROLE_WEIGHTS. */
void bb_beams_chain(struct bb_builder *builder);

#endif
