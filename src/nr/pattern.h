/* The blocks that a live downlink carries until a MAC supplies them. docs/downlink.md defines them. Pure. */
#ifndef BB_NR_PATTERN_H
#define BB_NR_PATTERN_H

#include "base/random.h"
#include "nr/cell.h"

static inline void bb_test_pattern(const struct bb_cell *cell, int64_t number, int rnti, uint8_t *bytes, size_t count)
{
    uint64_t seed = (uint64_t)rnti << 32 | (uint64_t)(bb_cell_sfn(cell, number) % 256) << 16 |
                    (uint64_t)bb_cell_slot_in_frame(cell, number);
    bb_random_bytes(&(struct bb_random){seed}, bytes, count);
}

#endif
