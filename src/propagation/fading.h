/* The emulated channel of a cell with sounding. It has the delay lines of propagation/channel.h, but goes on from slot
 * to slot and is the same in both directions: a pure function of the seed, RNTI, port, antenna, subcarrier and time.
 * Its mean power is 1, and each user has its own phase and timing. Allocation-free after creation. One thread. */
#ifndef BB_PROPAGATION_FADING_H
#define BB_PROPAGATION_FADING_H

#include "propagation/channel.h"

struct bb_fading;

/* `snr_db` says how closely time is followed: the channel holds still over as many symbols as keep the error of
 * max_layers layers together 10 dB below the noise. NULL if out of memory. */
struct bb_fading *bb_fading_create(const struct bb_cell *cell, const struct bb_channel_options *options, uint64_t seed,
                                   double snr_db);
void bb_fading_destroy(struct bb_fading *fading);

/* The layers' grid is [PRB][max_layers][symbol][subcarrier], and has the rows of each of the plan's regions. A user's
 * layer i is its port i. */

/* Adds what the antennas receive of the layers to `grid`. */
void bb_fading_up(struct bb_fading *fading, const struct bb_cpu *cpu, const struct bb_plan *plan, int64_t number,
                  const struct bb_complex *layer_grid, struct bb_complex *grid);

/* Adds what they receive of the SRS that are due in the slot. */
void bb_fading_sound(struct bb_fading *fading, const struct bb_cpu *cpu, const struct bb_sounding *sounding,
                     int64_t number, struct bb_complex *grid);

/* Sets the layers' grid to what each port receives of `grid`, which the antennas send with these gains. */
void bb_fading_down(struct bb_fading *fading, const struct bb_cpu *cpu, const struct bb_plan *plan, int64_t number,
                    const struct bb_complex *gains, const struct bb_complex *grid, struct bb_complex *layer_grid);

/* A port's true channel in one symbol, as [antenna][subcarrier of the carrier]. */
void bb_fading_response(struct bb_fading *fading, const struct bb_cpu *cpu, int rnti, int port, int64_t number,
                        int symbol, struct bb_complex *out);

#endif
