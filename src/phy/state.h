/* What a cell's channels keep from slot to slot, as the engine sees it. The pipeline's `mirrored` buffers are always on
 * the host too, and a slot takes its share of them when it begins. Parts of the `held` ones are each in one place, so
 * slots take those in turns, and they must be moved off a device that drains. The engine's thread only. */
#ifndef BB_PHY_STATE_H
#define BB_PHY_STATE_H

#include "phy/beams/host_weights.h"
#include "phy/prach/parts.h"
#include "phy/pusch/harq.h"
#include "phy/srs/soundings.h"
#include "slot/request.h"

enum { BB_STEERED_SLOTS = 64 };

/* Of one direction. The engine sets `harq.expiry_slots` and `harq.events`. */
struct bb_cell_state {
    const struct bb_cell *cell;
    const struct bb_sounding *sounding; /* as configured */
    struct bb_cell_state *uplink;       /* whose lasting buffers it uses; an uplink's own */
    void *lasting[BB_BUFFERS];          /* on the host */
    struct bb_soundings soundings;
    struct bb_cache cache;
    struct bb_host_weights weights; /* the engine gives its entries their memory */
    /* With category B: what the latest slots' weights were made from, for the slots that receive them. */
    struct bb_steered_slot {
        int64_t end; /* its number, plus 1 */
        uint8_t freshness[BB_MAX_USERS];
    } steered[BB_STEERED_SLOTS];
    struct bb_harq harq;
    struct bb_prach_pages prach_pages; /* which go with the mirrored buffers */
};

/* What the plan in a set of buffers has of that. All zeros is nothing. */
struct bb_slot_state {
    bool has_mirrored, has_held, has_prach_pages;
    struct bb_lease lease;
    struct bb_host_weights_entry *weights;
};

/* It has been zeroed, and is to be freed either way. */
bool bb_state_init(struct bb_cell_state *state, const struct bb_cell *cell, const struct bb_sounding *sounding,
                   struct bb_cell_state *uplink, int sets, struct bb_error *error);
void bb_state_free(struct bb_cell_state *state);

/* For a plan that has just been made. Returns how many of its SRS ports have been left out for want of room. */
int bb_state_take_mirrored(struct bb_cell_state *state, struct bb_slot_state *share, struct bb_plan *plan,
                           const struct bb_slot_request *request);

/* The same for a copy of a plan, which is run again while a device may still write to the first one's share. */
void bb_state_retake_mirrored(struct bb_cell_state *state, struct bb_slot_state *share, struct bb_plan *plan,
                              const struct bb_slot_state *first);

/* After either: gives a category B slot the host's BB_BUFFER_BUNDLES, which may have its weights already. It keeps them
 * until nobody reads its buffers any more. */
void bb_state_take_bundles(struct bb_cell_state *state, struct bb_slot_state *share, void **host, bool may_reuse);
void bb_state_release_bundles(struct bb_slot_state *share);

/* Lets a job use what is resident. It has not been placed, or is off all devices again. */
void bb_state_lease(struct bb_cell_state *state, struct bb_slot_state *share, struct bb_job *job);

/* If so, the slot must not be placed before bb_state_take_held is true, which waits for earlier slots to be settled. */
bool bb_state_wants_held(const struct bb_cell_state *state, const struct bb_plan *plan);
bool bb_state_take_held(struct bb_cell_state *state, struct bb_slot_state *share, struct bb_plan *plan, int64_t number,
                        struct bb_job *job);

/* Notes where a slot that is over has left them. */
void bb_state_settle(struct bb_cell_state *state, const struct bb_slot_state *share, const struct bb_fate *fate);

/* Counts further work of the slot that may change them, with 1 when it begins and -1 when it has left its devices. */
void bb_state_note_writer(struct bb_cell_state *state, const struct bb_slot_state *share, const struct bb_plan *plan,
                          int change);

/* For a slot that was given up, and is about to be run again. It may have changed them in part, so it goes without. */
void bb_state_abandon_held(struct bb_cell_state *state, struct bb_slot_state *share, const struct bb_fate *fate,
                           struct bb_job *job);

/* Each when no device can touch those buffers for the plan any more. The share may have none. */
void bb_state_release_mirrored(struct bb_cell_state *state, struct bb_slot_state *share, const struct bb_plan *plan);
void bb_state_release_held(struct bb_cell_state *state, struct bb_slot_state *share, const struct bb_plan *plan);

/* Whether a device has anything that the host has not. */
bool bb_state_needs_device(const struct bb_cell_state *state, int device);

/* Makes a plan that takes some of that, and the copy that moves it to the host. False if none can go now. */
bool bb_state_plan_migration(struct bb_cell_state *state, struct bb_slot_state *share, struct bb_plan *plan, int device,
                             struct bb_instr *copy);

/* When a device fails: the first for each slot that has not been placed yet, and then the second. */
void bb_state_go_on_without(struct bb_cell_state *state, const struct bb_slot_state *share, struct bb_plan *plan,
                            struct bb_job *job, int device);
void bb_state_lose_device(struct bb_cell_state *state, int device);

/* For a place in the pool that gets a new device. */
void bb_state_forget_device(struct bb_cell_state *state, int device);

/* Gives a cell that replaces another, on the same antennas and PRBs, what still holds and it does not have yet. */
void bb_state_hand_over(const struct bb_cell_state *from, struct bb_cell_state *to);

#endif
