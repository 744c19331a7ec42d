/* The grants on offer in a downlink slot. Those that are given a block go in its request. */
#ifndef BB_OFFLINE_OFFER_H
#define BB_OFFLINE_OFFER_H

#include "config/grants_file.h"

struct bb_offer {
    const struct bb_cell_config *config;
    const struct bb_cell *cell; /* its downlink */
    struct bb_slot_request *request;
    const char *source; /* of the grants, for messages; NULL for downlink.users */
    struct bb_grant grants[BB_MAX_USERS];
    int64_t lines[BB_MAX_USERS]; /* of the block that each was given, or 0 */
    int count;
};

/* The caller has set the first three members. It offers the grants that the file has for the slot, and adds the file's
 * control channels to the request; or with no file, it offers downlink.users. */
bool bb_offer_make(struct bb_offer *offer, struct bb_grants_file *file, const char *source, struct bb_error *error);

/* The index of an RNTI's grant, or -1. */
int bb_offer_find(const struct bb_offer *offer, int rnti, struct bb_error *error);

/* Adds the RNTI's grant to the request, for a block of that size. `line` counts from 1. */
bool bb_offer_take(struct bb_offer *offer, int rnti, size_t bytes, int64_t line, struct bb_error *error);

/* Leaves of a cell's uplink only the SRS, and sizes its downlink for its users or for any grants. Returns the downlink.
 */
struct bb_cell bb_cell_config_only_to_send(struct bb_cell_config *config, bool any_grants);

#endif
