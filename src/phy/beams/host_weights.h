/* The books on the weights that the host has for a category B radio. They hold until a user sounds again, and a slot
 * that finds its own there neither makes them nor takes them over the link.
 *
 * There is an entry for each of a cell's sets of buffers, and a set holds at most one, so one is always free. The
 * engine's thread only. */
#ifndef BB_PHY_BEAMS_HOST_WEIGHTS_H
#define BB_PHY_BEAMS_HOST_WEIGHTS_H

#include "instr/resident.h"

struct bb_host_weights_entry {
    uint64_t key;
    bool is_filled;
    int holds;
    void *bundles; /* a BB_BUFFER_BUNDLES */
};

/* All zeros but for `count` and the memory is empty. */
struct bb_host_weights {
    int count;
    struct bb_host_weights_entry entries[BB_CACHE_ENTRIES];
};

/* Holds the entry that is filled for a key, or else one for the slot to fill. NULL if all are held. */
struct bb_host_weights_entry *bb_host_weights_take(struct bb_host_weights *weights, uint64_t key, bool may_reuse);

#endif
