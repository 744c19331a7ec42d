/* A UE's random-access preamble, as samples at the cell's rate (TS 38.211 5.3.2). One thread at a time. */
#ifndef BB_EMULATOR_UE_PRACH_H
#define BB_EMULATOR_UE_PRACH_H

#include "base/complex.h"
#include "nr/prach_section.h"

struct bb_ue_prach;

struct bb_ue_preamble {
    int index;        /* 0 to 63 */
    float amplitude;  /* RMS of its samples */
    double delay_ns;  /* against a UE that is on time by the cell's ta_offset_ns; need not be whole samples */
    double offset_hz; /* of its frequency */
};

/* The cell is copied. NULL if out of memory. */
struct bb_ue_prach *bb_ue_prach_create(const struct bb_cell *cell);

/* Accepts NULL. */
void bb_ue_prach_destroy(struct bb_ue_prach *ue);

/* Adds a preamble of an occasion that begins in slot `number`, to `count` samples that follow each other without gaps.
 * The first of them is `first` samples after that slot's start, so one call can give one slot, or all bb_prach_slots.
 */
void bb_ue_prach_add(struct bb_ue_prach *ue, const struct bb_prach *prach, int64_t number,
                     const struct bb_ue_preamble *preamble, int first, int count, struct bb_complex *samples);

/* The amplitude that gives each of its subcarriers the power 1, after a transform that keeps the power. With noise of
 * power N in each sample, that is an SNR of 1 / N as TS 38.104 8.4 counts it. */
float bb_ue_prach_unit_amplitude(const struct bb_cell *cell, enum bb_prach_format format);

/* Writes what a section's transform has of a preamble, in a window that begins `seconds` after its slot does and lies
 * in the preamble. Each of its subcarriers has unit power, whatever its amplitude. */
void bb_ue_prach_bins(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number,
                      const struct bb_ue_preamble *preamble, const struct bb_prach_section *section, double seconds,
                      struct bb_complex *bins);

#endif
