/* A transport block as it leaves the engine, and its line of JSON. Any thread. */
#ifndef BB_ENGINE_BLOCK_H
#define BB_ENGINE_BLOCK_H

#include <stdio.h>

#include "engine/measurements.h"
#include "sched/group.h"

enum bb_outcome { BB_ON_TIME, BB_LATE, BB_GIVEN_UP, BB_OUTCOMES };

const char *bb_outcome_name(enum bb_outcome outcome);

struct bb_block {
    int sfn, slot, rnti, harq_id, tb_bits;
    int transmissions; /* that were combined */
    bool crc_ok;       /* in the downlink: it is in the samples, and those were ready in time */
    enum bb_freshness freshness;
    float sinr_db;          /* NAN if it was not measured */
    const uint8_t *payload; /* if crc_ok */
    /* Of a live slot only. */
    bool live;
    enum bb_outcome outcome;
    enum bb_loss loss; /* if it was given up */
    int64_t latency_ns;
    int missing_samples;

    struct bb_measurements measured;
};

/* Whether a user's block has passed its CRC, and is the one that its latest transmission carried. */
bool bb_block_holds(const struct bb_user *user, const struct bb_code_block_status *statuses);

/* Fills in what is known of a user's block before any work. */
void bb_block_describe(struct bb_block *block, const struct bb_user *user);

/* Fills in a user's result, from the `host` buffers of a slot that has been stored. */
void bb_block_collect(struct bb_block *block, const struct bb_cell *cell, void *const host[BB_BUFFERS], int user);

/* Errors show in ferror(). */
void bb_block_print(FILE *file, const char *cell_name, const struct bb_block *block);

#endif
