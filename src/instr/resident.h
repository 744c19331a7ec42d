/* The books on what outlives its slot on a device, so that a later slot need not fetch or compute it again. There are
 * two kinds of it.
 *
 * A mirror is a GPU's copy of some input that the host keeps for the cell, in items that are replaced one by one. The
 * pipeline's owner gives each version of an item its own place, and does not change it while a slot uses it. Two slots
 * in flight may both fetch it to one GPU, and then write the same bytes.
 *
 * The cache has what the pipeline's `cached` stage made of that input, under a key that stands for all that the stage
 * reads. Each device has an entry for each of the cell's sets of buffers, in whose memory it lies. One slot fills an
 * entry, and from when that has finished until the entry is evicted it is only read. So no slot waits for another.
 *
 * Neither has anything that could not be made again from what the host has. One thread. */
#ifndef BB_INSTR_RESIDENT_H
#define BB_INSTR_RESIDENT_H

#include "instr/graph.h"
#include "instr/job.h"
#include "instr/profile.h"

enum { BB_CACHE_ENTRIES = 32, BB_MIRRORED_ITEMS = 128 };

/* Of one version of an item: the PRBs that each device has. All zeros is none. */
struct bb_mirror {
    struct bb_span prbs[BB_MAX_DEVICES];
};

/* Of one direction of a cell. All zeros but for `size` is empty. */
struct bb_cache {
    int size; /* entries on each device */
    uint64_t clock;
    struct bb_cache_entry {
        uint64_t key, used;
        struct bb_span prbs; /* none until it has been filled */
        int holds;
    } entries[BB_MAX_DEVICES][BB_CACHE_ENTRIES];
};

/* What one slot has to do with both. */
struct bb_lease {
    /* The owner sets these. The lists are by item, with NULL for one that the job's `copy` does not bring, or that its
     * `store` does not take. */
    int items;
    struct bb_mirror *reads[BB_MIRRORED_ITEMS], *writes[BB_MIRRORED_ITEMS];
    struct bb_cache *cache;
    uint64_t key;
    /* From its placement on. */
    struct bb_cache_use use;
    int unfinished; /* instructions that fill entries */
};

/* The entry of a device that has these PRBs for the job, or BB_NONE. */
int bb_resident_find(const struct bb_job *job, int device, struct bb_span prbs);

/* The PRBs of its most recently used entry for the job that begins at `prb`. None if there is no such entry. */
struct bb_span bb_resident_from(const struct bb_job *job, int device, int prb);

/* The entry that the job would fill: the least recently used that no slot holds. BB_NONE if there is none. */
int bb_resident_victim(const struct bb_job *job, int device);

/* The least box round what a GPU lacks of the job's `copy` on some PRBs. Its tiles are empty if it lacks nothing. */
struct bb_piece bb_resident_lacking(const struct bb_job *job, int device, struct bb_span prbs);

/* Whether an instruction brings that. Unlike other copies it cannot be lost, so it may share a launch. */
static inline bool bb_resident_is_fetch(const struct bb_job *job, const struct bb_instr *instr)
{
    return instr->stage == BB_STAGE_COPY && instr->piece.buffers & job->pipeline->mirrored;
}

/* The stages that a device would run if it had the job whole. `copy` is set if that is among them. */
bb_stage_set bb_resident_stages(const struct bb_job *job, int device, const struct bb_profile *profile,
                                struct bb_instr *copy);

/* The job is going to run by this graph, which has just been built. */
void bb_resident_claim(const struct bb_job *job, const struct bb_graph *graph);

/* One of its instructions has finished, and it has not been given up. */
void bb_resident_finished(const struct bb_job *job, const struct bb_node *node);

/* Lets go of its entries, once no device can touch them. It may have none. */
void bb_lease_end(struct bb_lease *lease);

/* For a place in the pool that gets a new device. */
void bb_cache_forget(struct bb_cache *cache, int device);

#endif
