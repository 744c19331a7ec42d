/* Blocks that both ends can work out for themselves. Pure. */
#ifndef BB_NR_PATTERN_H
#define BB_NR_PATTERN_H

#include "base/random.h"
#include "nr/cell.h"

/* What a live downlink without a MAC carries. docs/downlink.md defines it. */
static inline void bb_test_pattern(const struct bb_cell *cell, int64_t number, int rnti, uint8_t *bytes, size_t count)
{
    uint64_t seed = (uint64_t)rnti << 32 | (uint64_t)(bb_cell_sfn(cell, number) % 256) << 16 |
                    (uint64_t)bb_cell_slot_in_frame(cell, number);
    bb_random_bytes(&(struct bb_random){seed}, bytes, count);
}

/* What the test MAC and its users send: a MAC PDU (TS 38.321 6.1.2) of random SDUs on logical channel 4. */
static inline void bb_test_block(int rnti, uint32_t handle, uint8_t *bytes, int count)
{
    enum { SUBHEADER = 3, LONG_LENGTH = 0x40, CHANNEL = 4, PADDING = 63 };
    bb_random_bytes(&(struct bb_random){(uint64_t)rnti << 32 | handle}, bytes, (size_t)count);
    while (count > SUBHEADER) {
        int length = bb_min(count - SUBHEADER, UINT16_MAX);
        *bytes++ = LONG_LENGTH | CHANNEL;
        *bytes++ = (uint8_t)(length >> 8);
        *bytes++ = (uint8_t)length;
        bytes += length;
        count -= SUBHEADER + length;
    }
    if (count > 0)
        *bytes = PADDING;
}

#endif
