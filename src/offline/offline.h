/* `bbpool decode` and `bbpool encode`: recordings through the engine. The main thread. */
#ifndef BB_OFFLINE_OFFLINE_H
#define BB_OFFLINE_OFFLINE_H

#include <jansson.h>
#include <stdio.h>

#include "config/config.h"

/* The one cell of a configuration that a command works on. */
struct bb_chosen_cell {
    const char *name; /* NULL for the first */
    struct bb_pool_options pool;

    const char *path;
    struct bb_config *config;
    int index;
    struct bb_config alone; /* with only that cell */
};

/* It has its name and options. Free its `config` either way. */
bool bb_choose_cell(struct bb_chosen_cell *chosen, const char *path, struct bb_error *error);

struct bb_offline_totals {
    int64_t slots, blocks, good_blocks;
    int64_t pucchs, detected_pucchs, occasions, preambles;
    json_t *stats; /* if they were asked for: each device's counters, for the caller to release */
    int64_t ssbs, dcis, csi_rs;
};

struct bb_decode_options {
    const char *recording_path, *grants_path, *dump_folder;
    int64_t first_slot; /* negative unless the user gave one */
    bool stats;
};

/* Writes each block to standard output as it is decoded, and logs what may explain those that fail. */
bool bb_decode_recording(struct bb_chosen_cell *chosen, const struct bb_decode_options *options,
                         struct bb_offline_totals *totals, struct bb_error *error);

struct bb_encode_options {
    const char *blocks_path, *output_path, *grants_path, *sounding_path;
    bool stats;
    _Atomic bool *interrupted;
};

/* After an error nothing is written. */
bool bb_encode_recording(struct bb_chosen_cell *chosen, const struct bb_encode_options *options,
                         struct bb_offline_totals *totals, struct bb_error *error);

#endif
