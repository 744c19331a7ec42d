/* The emulated channel from a user's layers to the antennas: the tapped delay lines of TS 38.104 annex G.2, with no
 * correlation between antennas. It is drawn afresh for each block, and holds still within a symbol. One thread.
 * A cell with sounding has the channel of propagation/fading.h instead. */
#ifndef BB_PROPAGATION_CHANNEL_H
#define BB_PROPAGATION_CHANNEL_H

#include "base/error.h"
#include "base/random.h"
#include "kernels/common/cpu/cpu.h"

enum bb_channel_model {
    BB_CHANNEL_TDLA30,
    BB_CHANNEL_TDLB100,
    BB_CHANNEL_TDLC300,
    BB_CHANNEL_FLAT, /* one fading tap */
    BB_CHANNEL_AWGN, /* one tap of unit gain, with a random phase */
};

struct bb_channel_options {
    enum bb_channel_model model;
    double doppler_hz;
    double delay_ns;  /* how late every user arrives */
    double offset_hz; /* as a turn from symbol to symbol */
    double timing_ns; /* with sounding: each user is later still, by its own amount within plus or minus this */
};

enum { BB_MAX_TAPS = 12 };

/* A model's taps on a carrier. */
struct bb_delay_line {
    int taps;
    float amplitude[BB_MAX_TAPS]; /* their powers add up to 1 */
    double delay_ns[BB_MAX_TAPS]; /* rising, with that of the options */
    /* The product takes the matrix's conjugate. These conjugate delays, times the conjugate gains that the product
     * forms, give that. */
    struct bb_complex delays[BB_MAX_PRBS][BB_MAX_TAPS][BB_SUBCARRIERS];
};

void bb_delay_line_make(struct bb_delay_line *line, const struct bb_cell *cell,
                        const struct bb_channel_options *options);

/* In any letter case. The error lists the names. */
bool bb_channel_model_named(const char *name, enum bb_channel_model *model, struct bb_error *error);

const char *bb_channel_model_name(enum bb_channel_model model);

struct bb_channel;

/* NULL if out of memory. */
struct bb_channel *bb_channel_create(const struct bb_cell *cell, const struct bb_channel_options *options);
void bb_channel_destroy(struct bb_channel *channel);

/* Draws a channel of unit mean power for one slot. The same state of `random` gives the same channel, as it is
 * `seconds` later. */
void bb_channel_draw(struct bb_channel *channel, struct bb_random *random, double seconds, int layers);

/* Adds what the antennas receive of the layers on one PRB to `grid`. */
void bb_channel_pass(struct bb_channel *channel, const struct bb_cpu *cpu, int prb, const struct bb_complex *layer_grid,
                     struct bb_complex *grid);

/* Of a channel that was drawn for one layer. */
struct bb_complex bb_channel_gain(const struct bb_channel *channel, int symbol, int antenna, int tap);

const struct bb_delay_line *bb_channel_line(const struct bb_channel *channel);
double bb_channel_offset_hz(const struct bb_channel *channel);

#endif
