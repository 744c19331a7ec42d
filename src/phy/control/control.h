/* What the downlink's control channels share. Each reserves its REs, has a list in the plan, and has one stage that
 * writes straight to the antennas' grid. Pure functions. */
#ifndef BB_PHY_CONTROL_CONTROL_H
#define BB_PHY_CONTROL_CONTROL_H

#include "kernels/common/control_row.h"
#include "nr/re_set.h"
#include "phy/channel.h"

/* Whether some symbols, a bit each, are the downlink's in that slot. `key` is the one that has chosen them. */
bool bb_control_check_symbols(const struct bb_cell *cell, int64_t number, unsigned symbols, const char *key,
                              struct bb_grant_fault *fault);

bool bb_control_check_power(double power_db, struct bb_grant_fault *fault);

/* Whether a PDU that is valid by itself sends on no RE that an SSB, PDCCH or CSI-RS of the request sends on. */
bool bb_control_check_clear(const struct bb_slot_request *request, const struct bb_pdu *pdu, const char *key,
                            struct bb_grant_fault *fault);

void bb_control_reserve(struct bb_reserved *reserved, const struct bb_re_set *res);

float bb_control_amplitude(double power_db);

struct bb_planned_control bb_control_plan(struct bb_plan *plan, struct bb_extent box,
                                          const struct bb_precoding *precoding, double power_db);

/* Adds the cost of a PDU's rows in a range. It has them in so many of its box's PRBs, with so many ports on each RE. */
void bb_control_add_cost(struct bb_amount *sum, const struct bb_cell *cell, const struct bb_planned_control *control,
                         struct bb_range range, float prbs, int ports);

/* The symbols, a bit each, in which they may not write every reserved RE on every antenna. Only those must be zeroed
 * first. */
unsigned bb_control_unfilled_symbols(const struct bb_plan *plan);

struct bb_control_list {
    enum bb_channel_id channel;
    bb_stage_id stage;
    size_t entry_bytes;
};

/* For the functions of those names in struct bb_channel. */
struct bb_channel_work bb_control_work(const struct bb_control_list *list, const struct bb_cell *cell,
                                       const struct bb_plan *plan);
void bb_control_chain(const struct bb_control_list *list, struct bb_builder *builder);
void bb_control_report(struct bb_results *results);

#endif
