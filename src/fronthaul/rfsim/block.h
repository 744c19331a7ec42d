/* The wire of OpenAirInterface's rfsimulator: a TCP stream of blocks each way. A block is a little-endian header, and
 * then 16-bit I and Q, antenna after antenna. Any thread. */
#ifndef BB_FRONTHAUL_RFSIM_BLOCK_H
#define BB_FRONTHAUL_RFSIM_BLOCK_H

#include <endian.h>
#include <stdint.h>

enum { BB_RFSIM_SAMPLE_BYTES = 4 };

struct bb_rfsim_header {
    uint32_t samples, antennas;
    uint64_t timestamp; /* of its first sample */
    uint64_t options;   /* which nobody uses */
    uint64_t beams;     /* a bit for each whose samples follow; 1 unless beams are simulated */
};

_Static_assert(BYTE_ORDER == LITTLE_ENDIAN && sizeof(struct bb_rfsim_header) == 32,
               "headers and samples travel as they lie in memory");

static inline struct bb_rfsim_header bb_rfsim_header_of(int samples, int antennas, int64_t timestamp)
{
    return (struct bb_rfsim_header){(uint32_t)samples, (uint32_t)antennas, (uint64_t)timestamp, 0, 1};
}

#endif
