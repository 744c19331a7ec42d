/* Plays the UEs that send PRACH preambles. Those have subcarriers and prefixes of their own, and may last several
 * slots, so they are added to a slot's samples and not to its grid; with split 7.2 they are in rows of their own.
 * Allocation-free after creation. One thread. */
#ifndef BB_EMULATOR_RANDOM_ACCESS_H
#define BB_EMULATOR_RANDOM_ACCESS_H

#include "nr/prach_section.h"
#include "phy/results.h"
#include "propagation/channel.h"
#include "propagation/noise.h"

enum { BB_NO_PREAMBLE = -1 };

struct bb_random_access;

/* NULL if out of memory. `channel` is drawn anew for each preamble, and `gain` is that of bb_emulator_gain. The cell is
 * copied, and the rest must outlast it. `table` is for category B, or NULL. */
struct bb_random_access *bb_random_access_create(const struct bb_cell *cell, const struct bb_beam_table *table,
                                                 const struct bb_cpu *cpu, struct bb_channel *channel,
                                                 const struct bb_noise *noise, float gain);

/* Accepts NULL. */
void bb_random_access_destroy(struct bb_random_access *access);

/* An occasion that begins in this slot, with its one preamble or with BB_NO_PREAMBLE. The preamble is as late as in
 * TS 38.141-1 8.4.1.4.2: a long one by half its zone, and any by a random share of a microsecond. */
void bb_random_access_begin(struct bb_random_access *access, struct bb_random *random, int64_t number,
                            const struct bb_prach *prach, int preamble);

/* Whether an occasion is in this slot. Slots come in rising order, and may be left out. */
bool bb_random_access_is_open(const struct bb_random_access *access, int64_t number);

/* Adds the preambles and the noise to such a slot's samples. Noise on the grid would not do: its cyclic prefixes make
 * it anything but white to a PRACH. `sent` gets the occasions and the preambles that end in the slot, each with the
 * delay of the channel's strongest tap. With split 7.2 it writes the rows of those instead, behind the samples
 * unless those are NULL. */
void bb_random_access_add(struct bb_random_access *access, struct bb_random *random, int64_t number, int16_t *samples,
                          struct bb_results *sent);

/* Until the next slot, with split 7.2: the rows that a radio would get with a section's window and transform, whatever
 * the occasions' own are. They are written for each antenna, `stride` bytes apart. Preambles of another spacing are
 * left out, and so is a repetition that the window does not lie in. With category B the rows are the streams', through
 * `beams`: the conjugate weights, as [stream][antenna]. */
void bb_random_access_receive(struct bb_random_access *access, struct bb_random *random,
                              const struct bb_prach_section *section, const struct bb_complex *beams, uint8_t *rows,
                              size_t stride);

#endif
