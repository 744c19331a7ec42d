/* The pages that hold what earlier slots have of PRACH occasions which span slots. A slot that has a part of one stores
 * it to the host, and the occasion's last slot waits until those slots are delivered, loads their parts and adds them.
 * The host's copy is the only one that counts, so any device may run each slot. The engine's thread only. */
#ifndef BB_PHY_PRACH_PARTS_H
#define BB_PHY_PRACH_PARTS_H

#include "kernels/prach/buffers.h"

/* Of an occasion or a part of one, from the worst. A holed one lacks some samples. */
enum bb_prach_state { BB_PRACH_PENDING, BB_PRACH_LOST, BB_PRACH_HOLED, BB_PRACH_WHOLE };

/* All zeros is none in use. */
struct bb_prach_pages {
    int awaited; /* pages */
    struct bb_prach_page {
        int holds;    /* by plans that a device may yet run */
        bool awaited; /* by its occasion's last slot, which has not begun */
        enum bb_prach_state state;
        struct bb_prach prach;
        int64_t number, last; /* the occasion's first slot, and its last */
        int segment;
    } pages[BB_MAX_PRACH_PAGES];
};

/* Of a cell: enough for eight of the longest occasions side by side. */
int bb_prach_page_count(const struct bb_cell *cell);

/* Gives a plan that has just been made its pages, and holds them. An occasion that lacks any is `lost`. */
void bb_prach_pages_assign(struct bb_prach_pages *pages, struct bb_plan *plan, const struct bb_cell *cell);

/* Adds 1 or -1 to the holds of a plan's pages. */
void bb_prach_pages_hold(struct bb_prach_pages *pages, const struct bb_plan *plan, int change);

/* Whether a page that the plan reads is of a slot that has not been delivered. */
bool bb_prach_pages_pending(const struct bb_prach_pages *pages, const struct bb_plan *plan);

/* For an occasion of a slot that is being delivered in some state. Returns that of all its parts together. */
enum bb_prach_state bb_prach_pages_settle(struct bb_prach_pages *pages, const struct bb_planned_prach *own,
                                          enum bb_prach_state state);

#endif
