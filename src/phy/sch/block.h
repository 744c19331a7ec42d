/* A transport block as it leaves the engine, and its line of JSON. Any thread. */
#ifndef BB_PHY_SCH_BLOCK_H
#define BB_PHY_SCH_BLOCK_H

#include <stdio.h>

#include "instr/outcome.h"
#include "nr/uci.h"
#include "phy/pusch/measurements.h"

struct bb_block {
    int sfn, slot, rnti, harq_id, tb_bits;
    int transmissions; /* that were combined */
    bool crc_ok;       /* in the downlink: it is in the samples, and those were ready in time */
    bool saved_by_sic; /* it had failed in the first pass */
    enum bb_freshness freshness;
    float sinr_db;            /* NAN if it was not measured */
    const uint8_t *payload;   /* if crc_ok */
    const struct bb_uci *uci; /* if a PUSCH was to carry any. One without data has a `tb_bits` of 0 */
    /* Of a live slot only. */
    bool live;
    enum bb_outcome outcome;
    enum bb_loss loss; /* if it was given up */
    int64_t latency_ns;
    int missing_samples;

    struct bb_measurements measured;
};

/* Fills in what is known of a user's block before any work. */
void bb_block_describe(struct bb_block *block, const struct bb_user *user);

/* Where a user's transport block lies among a slot's buffers. */
static inline uint8_t *bb_block_payload(void *const host[BB_BUFFERS], const struct bb_user *user)
{
    return (uint8_t *)host[BB_BUFFER_BYTES] + user->first_byte;
}

/* What goes between the quotes of a JSON string. */
void bb_print_json_text(FILE *file, const char *text);

/* Errors show in ferror(). */
void bb_block_print(FILE *file, const char *cell_name, const struct bb_block *block);

#endif
