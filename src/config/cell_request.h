/* A slot's request from a cell's configuration: its users, their SRS, and its periodic control channels. Every kind of
 * slot was checked when the configuration was read, so nothing is checked here. Pure functions.
 *
 * `cell` is the direction that is meant: &config->cell, or bb_downlink_cell(config). */
#ifndef BB_CONFIG_CELL_REQUEST_H
#define BB_CONFIG_CELL_REQUEST_H

#include "config/config.h"
#include "phy/request.h"

/* Sets of channels, with a bit for each enum bb_channel_id. */
enum {
    BB_ALL_CHANNELS = (1 << BB_CHANNELS) - 1,
    BB_ALL_BUT_USERS = BB_ALL_CHANNELS & ~(1 << BB_PUSCH | 1 << BB_PDSCH),
    BB_CONTROL_CHANNELS = BB_ALL_BUT_USERS & ~(1 << BB_SRS),
};

/* Clears the request, gives it the configuration's codebook, and adds what is due of `channels`. Weights from sounding
 * need BB_SRS, in the downlink too. Users are left out unless they have room, so take them from the request and not
 * from the configuration. More PDUs may follow by bb_request_add, but no more grants if the users are among `channels`.
 * A PRACH occasion is in the slot where it begins; phy/prach/carry.h takes it on from there. */
void bb_cell_request(struct bb_slot_request *request, const struct bb_cell_config *config, const struct bb_cell *cell,
                     int64_t number, unsigned channels);

/* Slots of a cell for which this is equal, byte for byte, have the same control channels in the same places. */
struct bb_control_due {
    uint64_t periodic[BB_MAX_PERIODIC / 64]; /* of the direction's list, a bit each */
    uint64_t ssbs;                           /* by index */
    struct bb_extent prach;                  /* round the occasions, those that began in earlier slots too */
    int prach_age;                           /* how many slots ago the oldest of them began */
    unsigned symbols;                        /* of the direction */
    unsigned channels;                       /* that have anything to send or to receive */
};

struct bb_control_due bb_control_due_in(const struct bb_control_config *control, const struct bb_cell *cell,
                                        int64_t number);

static inline bool bb_extents_meet(struct bb_extent a, struct bb_extent b)
{
    return a.symbols & b.symbols && a.prb_start < b.prb_start + b.prbs && b.prb_start < a.prb_start + a.prbs;
}

/* Whether a user gets its grant beside a request's control channels and the slot's `prach`. It gives way to a PRACH
 * occasion, and to an SSB that it cannot be sent round. */
bool bb_user_has_room(const struct bb_slot_request *request, struct bb_extent prach, const struct bb_grant *grant);

/* Requests of one cell and direction that can serve further slots: the last for an S slot, for a whole one, and for one
 * with SSBs. All zeros is none. */
enum { BB_CACHED_REQUESTS = 3 };

static inline int bb_cache_entry_of(const struct bb_control_due *due)
{
    return due->ssbs ? 2 : due->symbols == BB_ALL_SYMBOLS;
}

struct bb_request_cache {
    struct bb_cached_request {
        int count; /* of the request as it was made */
        unsigned channels;
        struct bb_control_due due;
        struct bb_slot_request request;
    } entries[BB_CACHED_REQUESTS];
};

/* As bb_cell_request, but a slot that is like an earlier one only gets its number. One with a PRACH or an SRS
 * is made in `spare`. PDUs may be added to the request, and none changed or taken out. */
struct bb_slot_request *bb_cell_request_cached(struct bb_request_cache *cache, struct bb_slot_request *spare,
                                               const struct bb_cell_config *config, const struct bb_cell *cell,
                                               int64_t number, unsigned channels);

#endif
