/* Each user's latest channel, kept from slot to slot. A cell's two directions share it.
 *
 * A port has a few banks. A slot that sounds it writes one that nobody uses, which becomes the latest when that slot is
 * delivered; a slot that needs weights reads the latest. Either holds its bank for as long as a device may touch it, so
 * no slot ever waits for another. The host has every sounding. A GPU has the same banks, with the soundings that it has
 * made or fetched. The engine's thread only. */
#ifndef BB_PHY_SRS_SOUNDINGS_H
#define BB_PHY_SRS_SOUNDINGS_H

#include "instr/resident.h"
#include "slot/plan.h"

struct bb_soundings {
    uint64_t last_version;
    struct bb_port_state {
        bool known;
        uint16_t rnti;  /* a MAC's users take turns on the ports */
        int8_t latest;  /* bank */
        int64_t number; /* of the slot that sounded it */
        uint16_t holds[BB_SRS_BANKS];
        uint64_t versions[BB_SRS_BANKS]; /* no two soundings of a cell have the same */
        struct bb_mirror mirrors[BB_SRS_BANKS];
    } ports[BB_MAX_SRS_PORTS];
};

/* Gives a plan, after bb_plan_request, its banks and each user's freshness, and holds the banks. A user without a
 * sounding gets no weights, nor does one with a stale one in the downlink. Returns how many ports had to be taken out
 * of the plan's `srs`, for want of a free bank. */
int bb_soundings_assign(struct bb_soundings *soundings, struct bb_plan *plan, const struct bb_cell *cell,
                        const struct bb_sounding *sounding, int64_t number);

/* Holds a plan's banks once more, or with `change` -1 lets go of them. */
void bb_soundings_hold(struct bb_soundings *soundings, const struct bb_plan *plan, const struct bb_cell *cell,
                       int change);

/* What a slot has sounded becomes the latest. */
void bb_soundings_renew(struct bb_soundings *soundings, const struct bb_plan *plan, int64_t number);

/* Gives a port the sounding that another cell's port has. Returns the bank that its values must be copied to; or
 * BB_NO_BANK, if it has that sounding already or no bank is free. */
int bb_soundings_adopt(struct bb_soundings *soundings, int port, const struct bb_port_state *other);

/* For a copy of a plan that is run again, while a device may still write the first one's banks. It holds those that it
 * reads, and writes others where any are free. */
void bb_soundings_reassign(struct bb_soundings *soundings, struct bb_plan *plan, const struct bb_cell *cell);

/* Of a plan that holds its banks: it stands for all that `rzf_weights` reads in one cell. */
uint64_t bb_soundings_key(const struct bb_soundings *soundings, const struct bb_plan *plan, const struct bb_cell *cell);

/* Opens a lease for such a plan, with that key. */
void bb_soundings_lease(struct bb_soundings *soundings, const struct bb_plan *plan, const struct bb_cell *cell,
                        struct bb_cache *cache, struct bb_lease *lease);

/* For a place in the pool that gets a new device. */
void bb_soundings_forget(struct bb_soundings *soundings, int device);

#endif
