/* Big-endian fields at any alignment. */
#ifndef BB_FRONTHAUL_WIRE_BYTES_H
#define BB_FRONTHAUL_WIRE_BYTES_H

#include <stdint.h>

static inline int bb_get16(const uint8_t *bytes)
{
    return bytes[0] << 8 | bytes[1];
}

static inline uint32_t bb_get32(const uint8_t *bytes)
{
    return (uint32_t)bb_get16(bytes) << 16 | (uint32_t)bb_get16(bytes + 2);
}

static inline void bb_put16(uint8_t *bytes, int value)
{
    bytes[0] = (uint8_t)(value >> 8);
    bytes[1] = (uint8_t)value;
}

static inline void bb_put32(uint8_t *bytes, uint32_t value)
{
    bb_put16(bytes, (int)(value >> 16));
    bb_put16(bytes + 2, (int)(value & 0xffff));
}

#endif
