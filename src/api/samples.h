/* Between a caller's values and a slot's rows. A grid passes through the engine as split 7.2 without compression. */
#ifndef BB_API_SAMPLES_H
#define BB_API_SAMPLES_H

#include "config/config.h"
#include "recording/poll_hook.h"

/* A caller's slot. */
struct bb_values {
    unsigned flags;
    const struct bb_cell *cell;
    int64_t number;
    void *values;
    size_t stride;
    float gain; /* from a grid to its rows */
};

/* Whatever its radio sends, the cell takes and gives the flags' form. */
void bb_samples_configure(struct bb_cell_config *config, unsigned flags);

size_t bb_samples_count(const struct bb_cell *cell, int64_t number);

/* Whether the slot has `count` values, which its stride has room for. */
bool bb_samples_check(const struct bb_values *slot, size_t count, struct bb_error *error);

/* That, and for the uplink: finds a grid's gain. */
bool bb_samples_check_uplink(struct bb_values *slot, size_t count, struct bb_error *error);

/* Runs the hook between symbols. Returns what the values were amplified by, in dB. */
float bb_samples_read(const struct bb_values *slot, char *rows, struct bb_poll_hook hook);

/* With `rows` NULL it is silence. */
void bb_samples_write(const struct bb_values *slot, const char *rows);

#endif
