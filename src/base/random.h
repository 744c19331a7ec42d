/* Seeded random numbers (SplitMix64), for the radio emulator, benchmarks and tests. One thread a generator. */
#ifndef BB_BASE_RANDOM_H
#define BB_BASE_RANDOM_H

#include <endian.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bb_random {
    uint64_t state; /* any value is a seed */
};

static inline uint64_t bb_random_next(struct bb_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* From 0 to `bound` - 1. */
static inline int bb_random_below(struct bb_random *random, int bound)
{
    return (int)((bb_random_next(random) >> 32) * (uint64_t)bound >> 32);
}

/* From 0 up to, but not including, 1. */
static inline double bb_random_uniform(struct bb_random *random)
{
    return (double)(bb_random_next(random) >> 11) * 0x1p-53;
}

/* Gaussian, with mean 0 and variance 1. */
static inline double bb_random_normal(struct bb_random *random)
{
    double radius = sqrt(-2 * log(1 - bb_random_uniform(random)));
    return radius * cos(2 * M_PI * bb_random_uniform(random));
}

static inline void bb_random_bytes(struct bb_random *random, uint8_t *bytes, size_t count)
{
    struct bb_random own = *random; /* a copy cannot alias the bytes */
    for (size_t done = 0; done < count; done += 8) {
        uint64_t word = htole64(bb_random_next(&own));
        if (count - done >= 8)
            memcpy(bytes + done, &word, 8);
        else
            memcpy(bytes + done, &word, count - done);
    }
    *random = own;
}

#endif
