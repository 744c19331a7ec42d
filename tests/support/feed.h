/* Feeds a live engine at its cells' pace. Samples come from memory, symbol by symbol, so no network or radio is the
 * limit. All cells begin their frames together. One thread.
 *
 * A cell's users sound once in each period of its TDD pattern, if at all, in a slot without grants. Its
 * control channels are fed too, but for PRACH. Each period takes
 * the same slot numbers of a new frame, so that a set of buffers can keep its samples: copying them in would take this
 * thread longer than the slot. */
#ifndef BB_TESTS_FEED_H
#define BB_TESTS_FEED_H

#include "engine/engine.h"

enum { FEED_MOST_CELLS = 128 };

struct feed;

struct fed_slot {
    int cell;
    enum bb_flow flow;
    enum bb_outcome outcome;        /* one that found no buffer counts as given up */
    int64_t latency_ns, allowed_ns; /* from its end on the air; in the downlink, from its release */
    int failed_blocks;              /* if it was on time */
    void *const *host;              /* as in struct bb_slot_result; NULL if it found no buffer */
};

/* Makes the samples of each of the configuration's cells, which are the shapes. NULL on error. */
struct feed *feed_create(const struct bb_config *config, double snr_db, struct bb_error *error);

/* Accepts NULL. */
void feed_destroy(struct feed *feed);

/* So many cells on a pool, of which cell i has shape i % shapes. It lasts until the next call. */
const struct bb_config *feed_config(struct feed *feed, const struct bb_pool_config *pool, int cells);

/* Starts an engine with that, and warms it up for two periods at least. `count` gets every later slot. */
bool feed_start(struct feed *feed, double warm_up_seconds, void (*count)(void *context, const struct fed_slot *slot),
                void *context, struct bb_error *error);

const struct bb_engine *feed_engine(const struct feed *feed);

/* From now on, adds to `*cpu_ns` this thread's time for the engine while that has slots. NULL stops it. */
void feed_time(struct feed *feed, int64_t *cpu_ns);

/* Goes on for so long, and for a few periods at least. */
bool feed_play(struct feed *feed, double seconds, struct bb_error *error);

/* Sees the slots that have begun to their end, and stops the engine. */
bool feed_finish(struct feed *feed, struct bb_error *error);

#endif
