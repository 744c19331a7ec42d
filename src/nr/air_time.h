/* Time on the air in samples of a cell's rate, from the start of slot 0 of frame 0 (TS 38.211 5.3.1). Pure functions.
 */
#ifndef BB_NR_AIR_TIME_H
#define BB_NR_AIR_TIME_H

#include "nr/cell.h"

static inline int64_t bb_air_subframe(const struct bb_cell *cell)
{
    return (int64_t)cell->fft_size * cell->scs_khz;
}

static inline int64_t bb_air_frame(const struct bb_cell *cell)
{
    return 10 * bb_air_subframe(cell);
}

/* The cyclic prefix of most symbols. */
static inline int bb_air_prefix(const struct bb_cell *cell)
{
    return bb_cell_prefix(cell, 0, 1);
}

static inline int64_t bb_air_slot_start(const struct bb_cell *cell, int64_t number)
{
    int per_subframe = cell->scs_khz / 15;
    int64_t start = number / per_subframe * bb_air_subframe(cell);
    for (int slot = 0; slot < number % per_subframe; slot++)
        start += bb_cell_slot_samples(cell, slot);
    return start;
}

/* Where a symbol's cyclic prefix ends. */
static inline int64_t bb_air_body(const struct bb_cell *cell, int64_t number, int symbol)
{
    int64_t time = bb_air_slot_start(cell, number) + (int64_t)symbol * cell->fft_size;
    for (int i = 0; i <= symbol; i++)
        time += bb_cell_prefix(cell, number, i);
    return time;
}

/* The slot that holds a sample; 0 for one before slot 0. */
static inline int64_t bb_air_slot_at(const struct bb_cell *cell, int64_t time)
{
    int64_t number = bb_max64(time, 0) / bb_air_subframe(cell) * (cell->scs_khz / 15);
    while (bb_air_slot_start(cell, number + 1) <= time)
        number++;
    return number;
}

/* The time nearest to `near` that is whole frames from `time`. */
static inline int64_t bb_air_nearest(const struct bb_cell *cell, int64_t time, int64_t near)
{
    int64_t frame = bb_air_frame(cell);
    return near + ((time - near + frame / 2) % frame + frame) % frame - frame / 2;
}

#endif
