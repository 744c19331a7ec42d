/* Decoding UCI on a GPU, by one warp: call bb_decode_uci. kernels/uci/decode.h describes the LLRs. In the list decoder,
 * a thread has one path of every fourth value. */
#ifndef BB_KERNELS_UCI_CUDA_DECODE_CUH
#define BB_KERNELS_UCI_CUDA_DECODE_CUH

#include "kernels/common/cuda/stage.cuh"
#include "kernels/uci/decode.h"

namespace uci
{

#define LIST_STEP BB_DEVICE

enum { GROUPS = BB_WARP / BB_POLAR_PATHS };

/* In shared memory. The arrays of `list` follow it. */
struct header {
    bb_polar_channels channels;
    uint8_t orders[16][BB_POLAR_PATHS]; /* of the left child of each level */
};

struct list {
    header *fixed;
    int16_t *llrs;     /* [value][path], those of level L from 2^L on; then the channel's, which all paths share */
    uint32_t *history; /* for each information bit, four bits a path: its parent, and above that its bit */
    uint8_t *bits;     /* of the finished nodes' codewords, a bit for each path */
    int size;
    int metric, parent; /* of the thread's path */
    unsigned checks;
};

BB_DEVICE int lane()
{
    return bb_thread() % BB_WARP;
}

BB_DEVICE int path()
{
    return bb_thread() % BB_POLAR_PATHS;
}

BB_DEVICE int group()
{
    return lane() / BB_POLAR_PATHS;
}

template <class T>
BB_DEVICE T warp_sum(T value)
{
#pragma unroll
    for (int distance = BB_WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(~0U, value, distance);
    return value;
}

BB_DEVICE int least_of_paths(int value)
{
#pragma unroll
    for (int distance = BB_POLAR_PATHS / 2; distance > 0; distance /= 2)
        value = bb_min(value, __shfl_xor_sync(~0U, value, distance));
    return value;
}

BB_DEVICE int llr_at(const list *list, int index, int path)
{
    return list->llrs[index < list->size ? index * BB_POLAR_PATHS + path : list->size * (BB_POLAR_PATHS - 1) + index];
}

LIST_STEP void go_left(list *list, int level)
{
#pragma unroll 1
    for (int count = 1 << level, i = group(); i < count; i += GROUPS)
        list->llrs[(count + i) * BB_POLAR_PATHS + path()] =
            (int16_t)bb_polar_left(llr_at(list, 2 * count + i, path()), llr_at(list, 3 * count + i, path()));
    __syncwarp();
}

LIST_STEP void go_right(list *list, int level, int first)
{
#pragma unroll 1
    for (int count = 1 << level, i = group(); i < count; i += GROUPS)
        list->llrs[(count + i) * BB_POLAR_PATHS + path()] = (int16_t)bb_polar_right(
            llr_at(list, 2 * count + i, list->parent), llr_at(list, 3 * count + i, list->parent),
            list->bits[first - count + i] >> path() & 1);
    __syncwarp();
}

LIST_STEP void freeze(list *list, int level, int first)
{
    int count = 1 << level, penalty = 0;
#pragma unroll 1
    for (int i = group(); i < count; i += GROUPS)
        penalty = bb_polar_penalize(penalty, llr_at(list, count + i, path()), false);
#pragma unroll 1
    for (int i = lane(); i < count; i += BB_WARP)
        list->bits[first + i] = 0;
    penalty += __shfl_xor_sync(~0U, penalty, BB_POLAR_PATHS);
    penalty += __shfl_xor_sync(~0U, penalty, 2 * BB_POLAR_PATHS);
    list->metric = bb_polar_penalize(list->metric, penalty, true);
    list->parent = path();
    __syncwarp();
}

BB_DEVICE void take_bit(list *list, int first, bool bit)
{
    unsigned bits = __ballot_sync(~0U, bit);
    if (lane() == 0)
        list->bits[first] = (uint8_t)bits;
    __syncwarp();
}

LIST_STEP void check(list *list, int first, int shift)
{
    bool bit = list->checks >> shift & 1;
    list->metric = bb_polar_penalize(list->metric, llr_at(list, 1, path()), bit);
    list->parent = path();
    take_bit(list, first, bit);
}

/* As the cpu's plain version. */
LIST_STEP void split(list *list, int first, int nth, unsigned toggles)
{
    int llr = llr_at(list, 1, path()), other = bb_polar_penalize(list->metric, llr, llr >= 0);
    bool flipped = false;
    list->parent = path();
#pragma unroll 1
    for (;;) {
        int best = least_of_paths(other * BB_POLAR_PATHS + path());
        int worst = least_of_paths((BB_POLAR_WORST - list->metric) * BB_POLAR_PATHS + path());
        if (best / BB_POLAR_PATHS >= BB_POLAR_WORST - worst / BB_POLAR_PATHS)
            break;
        if (path() == worst % BB_POLAR_PATHS) {
            list->metric = best / BB_POLAR_PATHS;
            list->parent = best % BB_POLAR_PATHS;
            flipped = true;
        }
        if (path() == best % BB_POLAR_PATHS)
            other = BB_POLAR_WORST;
    }
    unsigned inherited = __shfl_sync(~0U, list->checks << 1 | (llr < 0), list->parent);
    bool bit = (inherited & 1) != flipped;
    list->checks = inherited >> 1 ^ (bit ? toggles : 0);
    /* Each group of the warp votes on one of the four bits. */
    unsigned planes = __ballot_sync(~0U, (list->parent | bit * BB_POLAR_PATHS) >> group() & 1);
    if (lane() == 0) {
        list->history[nth] = planes;
        list->bits[first] = (uint8_t)(planes >> 24);
    }
    __syncwarp();
}

/* A thread reorders the paths of four values at once, unless there are fewer. */
LIST_STEP void join(list *list, int level, int first)
{
    int count = 1 << (level - 1);
    if (count <= GROUPS) {
        unsigned left = __ballot_sync(~0U, group() < count && list->bits[first + group()] >> list->parent & 1);
        if (lane() < count)
            list->bits[first + lane()] =
                (uint8_t)(left >> BB_POLAR_PATHS * lane() ^ list->bits[first + count + lane()]);
    } else {
        uint32_t *words = (uint32_t *)(list->bits + first);
#pragma unroll 1
        for (int start = 0; start < count / 4; start += GROUPS) {
            int i = start + group();
            uint32_t left = i < count / 4 ? (words[i] >> list->parent & 0x01010101) << path() : 0;
#pragma unroll
            for (int distance = BB_POLAR_PATHS / 2; distance > 0; distance /= 2)
                left |= __shfl_xor_sync(~0U, left, distance);
            if (path() == 0 && i < count / 4)
                words[i] = left ^ words[count / 4 + i];
        }
    }
    list->parent = list->fixed->orders[level - 1][list->parent];
    __syncwarp();
}

LIST_STEP void keep_order(list *list, int level)
{
    if (group() == 0)
        list->fixed->orders[level][path()] = (uint8_t)list->parent;
}

#include "kernels/uci/polar_walk.h"

template <class Llrs>
BB_DEVICE int64_t rank_few(bb_uci_code code, Llrs llrs, int64_t *energy)
{
    int first = 0, second = 0, third = 0;
#pragma unroll 1
    for (int i = lane(); i < code.coded_bits; i += BB_WARP) {
        if (bb_uci_placeholder(code, i) == BB_UCI_X)
            continue;
        int llr = llrs(i), place = bb_uci_short_place(code, i);
        first += place == 0 ? llr : 0;
        second += place == 1 ? llr : 0;
        third += place == 2 ? llr : 0;
        *energy += llr * llr;
    }
    return bb_uci_rank_few(code, warp_sum(first), warp_sum(second), warp_sum(third));
}

/* A thread sums the repeats of the coded bit that is in its column of the Hadamard matrix, and ends with its row. */
template <class Llrs>
BB_DEVICE int64_t rank_reed_muller(bb_uci_code code, Llrs llrs, int64_t *energy)
{
    uint32_t in_column = ~0U;
#pragma unroll
    for (int n = 0; n < 5; n++)
        in_column &= lane() >> n & 1 ? bb_reed_muller(2U << n) : ~bb_reed_muller(2U << n);
    int sum = 0;
#pragma unroll 1
    for (int i = __ffs((int)in_column) - 1; i < code.coded_bits; i += BB_REED_MULLER_BITS) {
        int llr = llrs(i);
        sum += llr;
        *energy += llr * llr;
    }
    int64_t best = INT64_MIN;
#pragma unroll 1
    for (int mask = 0; mask < 1 << bb_max(code.bits - 6, 0); mask++) {
        int value = bb_reed_muller((unsigned)mask << 6) & in_column ? -sum : sum;
#pragma unroll
        for (int half = 1; half < BB_WARP; half *= 2)
            value = __shfl_xor_sync(~0U, value, half) + (lane() & half ? -value : value);
        if (lane() < 1 << (code.bits - 1))
            best = bb_max64(best, bb_reed_muller_rank(value, lane(), mask));
    }
#pragma unroll
    for (int distance = BB_WARP / 2; distance > 0; distance /= 2)
        best = bb_max64(best, __shfl_xor_sync(~0U, best, distance));
    return best;
}

/* Calls `visit` with the place among the sent bits of each repeat of a bit of the codeword. */
template <class Visit>
BB_DEVICE void each_repeat(const bb_polar_code &polar, bb_polar_triangle triangle, int place, Visit visit)
{
#pragma unroll 1
    for (int k = place - polar.skipped; k >= 0 && k < polar.sent_bits; k += polar.size)
        visit(bb_polar_sent_place(triangle, k));
}

/* By one thread: follows a path back, and sets its bits from `first` on. */
BB_DEVICE void take_payload(const list *list, int path, int info_bits, int first, int count, uint32_t *words)
{
    uint32_t word = 0;
#pragma unroll 1
    for (int nth = info_bits - 1; nth >= 0 && first + nth >= 0; nth--) {
        uint32_t planes = list->history[nth] >> path;
        path = (int)((planes & 1) | (planes >> 7 & 2) | (planes >> 14 & 4));
        if (nth >= count)
            continue;
        word |= (planes >> 24 & 1) << (first + nth) % 32;
        if ((first + nth) % 32 == 0) {
            words[(first + nth) / 32] = word;
            word = 0;
        }
    }
    if (first > 0 && first % 32)
        words[first / 32] |= word;
}

template <class Llrs>
BB_DEVICE void decode_segment(list list, const struct bb_polar_tables *tables, bb_uci_code code, int segment, Llrs llrs,
                              uint32_t *words, int8_t *signs, bb_uci_decoded *decoded, int64_t *energy)
{
    bb_polar_code polar = bb_uci_polar_code(code);
    bb_polar_triangle triangle = bb_polar_triangle_of(polar.sent_bits);
    int start = segment * polar.sent_bits;
    int16_t *channel = list.llrs + polar.size * BB_POLAR_PATHS, *sums = channel + polar.size;
#pragma unroll 1
    for (int bit = lane(); bit < polar.size; bit += BB_WARP) {
        int place = bb_polar_buffer_place(tables, &polar, bit), sum = 0;
        each_repeat(polar, triangle, place, [&](int i) {
            int llr = llrs(start + i);
            sum += llr;
            *energy += llr * llr;
        });
        sums[bit] = (int16_t)sum;
        channel[bit] = (int16_t)bb_polar_channel_llr(&polar, place, sum);
    }
    __syncwarp();
    walk(&list, &list.fixed->channels, polar.levels, bb_uci_crc_polynomial(code.bits));
    int rank = least_of_paths(bb_polar_path_rank(path(), list.metric, list.checks)), best = rank % BB_POLAR_PATHS;
#pragma unroll 1
    for (int bit = lane(); bit < polar.size; bit += BB_WARP) {
        int sign = list.bits[bit] >> best & 1 ? -1 : 1;
        decoded->correlation += sign * sums[bit];
        if (signs)
            each_repeat(polar, triangle, bb_polar_buffer_place(tables, &polar, bit),
                        [&](int i) { signs[start + i] = (int8_t)sign; });
    }
    int count = bb_uci_segment_bits(code);
    if (lane() == 0)
        take_payload(&list, best, polar.info_bits, code.bits - (bb_uci_segments(code) - segment) * count, count, words);
    __syncwarp();
    decoded->ok &= bb_polar_rank_holds(rank);
    decoded->likeliest &= rank / BB_POLAR_PATHS == least_of_paths(list.metric);
}

} // namespace uci

/* The shared memory that a code takes, in multiples of 16. */
BB_INLINE int bb_uci_shared_bytes_for(int size)
{
    return (int)sizeof(uci::header) + size * (2 * BB_POLAR_PATHS + 2 + 2 + 4 + 1);
}

BB_INLINE int bb_uci_shared_bytes(bb_uci_code code)
{
    return bb_uci_is_polar(code) ? bb_uci_shared_bytes_for(bb_uci_polar_code(code).size) : 0;
}

/* All threads of one warp call it with the same valid code, and each gets the result. `llrs(i)` gives the LLR of coded
 * bit i, to any thread. `words` and `signs` are as in the cpu's struct bb_uci_job, and the warp may read them at once.
 * `shared` has bb_uci_shared_bytes, at most bb_uci_shared_bytes_for(BB_POLAR_MAX_SIZE), aligned to 4. */
template <class Llrs>
BB_DEVICE bb_uci_decoded bb_decode_uci(const struct bb_tables *tables, bb_uci_code code, Llrs llrs, uint32_t *words,
                                       int8_t *signs, void *shared)
{
    int64_t energy = 0;
    bb_uci_decoded decoded = {true, 0, 0, true};
    if (bb_uci_is_polar(code)) {
        bb_polar_code polar = bb_uci_polar_code(code);
        uci::header *fixed = (uci::header *)shared;
        int16_t *values = (int16_t *)(fixed + 1);
        uint32_t *history = (uint32_t *)(values + polar.size * (BB_POLAR_PATHS + 2));
        uci::list list = {
            fixed, values, history, (uint8_t *)(history + polar.size), polar.size, uci::path() ? BB_POLAR_WORST : 0,
            0,     0};
        if (uci::lane() == 0)
            bb_polar_choose_channels(&tables->polar, &polar, &fixed->channels);
#pragma unroll 1
        for (int segment = 0; segment < bb_uci_segments(code); segment++)
            uci::decode_segment(list, &tables->polar, code, segment, llrs, words, signs, &decoded, &energy);
        if (signs && uci::lane() == 0 && code.coded_bits % bb_uci_segments(code))
            signs[code.coded_bits - 1] = 1;
        decoded.correlation = uci::warp_sum(decoded.correlation);
    } else {
        int64_t rank = code.bits > 2 ? uci::rank_reed_muller(code, llrs, &energy) : uci::rank_few(code, llrs, &energy);
        decoded.correlation = bb_uci_ranked_correlation(rank);
        if (uci::lane() == 0)
            words[0] = bb_uci_ranked_bits(rank);
        int sign = bb_reed_muller(bb_uci_ranked_bits(rank)) >> uci::lane() & 1 ? -1 : 1;
#pragma unroll 1
        for (int i = uci::lane(); signs && code.bits > 2 && i < code.coded_bits; i += BB_WARP)
            signs[i] = (int8_t)sign;
    }
    __syncwarp();
    decoded.ok &= decoded.correlation > 0;
    decoded.energy = (float)uci::warp_sum(energy);
    return decoded;
}

#endif
