/* What `unpack` and `pack` share. A run of packed PRBs may begin and end at any byte, so it passes through shared
 * memory, where it lies as far past a multiple of 16 as in the slot. All but its ends then move as whole words. */
#ifndef BB_KERNELS_CUDA_PACKED_CUH
#define BB_KERNELS_CUDA_PACKED_CUH

#include "kernels/common/bfp.h"
#include "kernels/cuda/stage.cuh"

enum { BB_PRB_PAIRS = BB_SUBCARRIERS / 2 }; /* of subcarriers, a float4 each */

template <int PRBS>
struct bb_packed_room {
    uint4 words[PRBS * BB_MAX_PRB_BYTES / sizeof(uint4) + 2];
};

template <int PRBS>
BB_DEVICE uint8_t *bb_packed_twin(bb_packed_room<PRBS> *room, const uint8_t *run)
{
    return (uint8_t *)room->words + (uintptr_t)run % sizeof(uint4);
}

/* Between a run of up to PRBS and its twin, by as many neighbouring threads. A PRB is longer than any head. */
template <int PRBS>
BB_DEVICE void bb_packed_copy(uint8_t *to, const uint8_t *from, int bytes)
{
    constexpr int word = sizeof(uint4);
    int member = bb_thread() % PRBS, head = (int)(-(uintptr_t)to % word);
    int words = (bytes - head) / word, middle = words * word;
    /* All loads go before the first store, which they would otherwise wait for. */
    constexpr int WORDS = (PRBS * BB_MAX_PRB_BYTES / word + PRBS - 1) / PRBS, ENDS = 2 * word / PRBS;
    uint4 held[WORDS] = {};
    uint8_t ends[ENDS] = {};
#pragma unroll
    for (int n = 0, i = member; n < WORDS; n++, i += PRBS)
        if (i < words)
            held[n] = ((const uint4 *)(from + head))[i];
#pragma unroll
    for (int n = 0, i = member; n < ENDS; n++, i += PRBS)
        if (i < bytes - middle)
            ends[n] = from[i < head ? i : i + middle];
#pragma unroll
    for (int n = 0, i = member; n < WORDS; n++, i += PRBS)
        if (i < words)
            ((uint4 *)(to + head))[i] = held[n];
#pragma unroll
    for (int n = 0, i = member; n < ENDS; n++, i += PRBS)
        if (i < bytes - middle)
            to[i < head ? i : i + middle] = ends[n];
}

#endif
