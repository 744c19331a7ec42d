/* A list decoder's memory on a CPU. The eight paths of each value lie side by side, in half an AVX2 vector. */
#ifndef BB_KERNELS_UCI_CPU_LIST_H
#define BB_KERNELS_UCI_CPU_LIST_H

#include "kernels/uci/cpu/decode.h"

#define LIST_STEP static inline __attribute__((always_inline))

struct __attribute__((aligned(16))) paths {
    int16_t of[BB_POLAR_PATHS];
};

/* An order holds, for each path, the two bytes of struct paths that it comes from. */
enum { ORDER_OF_FIRST = 0x0100, ORDER_STEP = 0x0202 };

static inline int path_in(const struct paths *order, int path)
{
    return (order->of[path] & 0xff) / 2;
}

struct list_memory {
    struct paths llrs[2 * BB_POLAR_MAX_SIZE]; /* those of level L from 2^L on */
    struct paths signs[BB_POLAR_MAX_SIZE];    /* of the finished nodes' codewords: -1 for a 1 */
    struct paths history[BB_POLAR_MAX_SIZE];  /* each information bit's order, with the bit as its sign bit */
    struct paths orders[BB_POLAR_MAX_LEVELS]; /* of the left child of each level */
    struct paths metrics, checks;             /* before and after the walk */
};

#endif
