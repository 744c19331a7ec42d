/* `uci`: see kernels/pusch/uci.h. First a block for each part of each grant's UCI gathers its LLRs, which one warp then
 * decodes. Then a block for each grant moves the data's. */
#include "kernels/pusch/uci.h"

#include "kernels/sch/cuda/coding.cuh"
#include "kernels/uci/cuda/decode.cuh"

enum { THREADS = 128, MOVING_THREADS = 512, CHUNK_BYTES = 16 << 10 };

/* A polar code's LLRs come first in the dynamic shared memory, and then the decoder's own. */
BB_INLINE int coded_bytes(bb_uci_code code)
{
    return bb_uci_is_polar(code) ? (int)bb_round_up((size_t)code.coded_bits, sizeof(uint4)) : 0;
}

/* One RE of a part, whose first coded bit is `index`. */
BB_DEVICE void gather_re(const bb_work &work, const bb_user *user, bb_uci_code code, int first_llr, bool is_lost,
                         int index, bb_short_uci *sums)
{
    bb_gold gold = bb_gold_seek(&work.tables->gold, bb_scrambling_c_init(&user->grant), first_llr);
    uint32_t scrambling = (uint32_t)bb_gold_next(&gold, BB_MAX_RE_LLRS);
#pragma unroll 1
    for (int bit = 0; bit < bb_llrs_per_re(user); bit++) {
        bb_uci_llr llr = bb_uci_llr_of(code, work.llrs + user->first_llr + first_llr, scrambling, bit);
        llr.value = is_lost ? 0 : llr.value;
        if (index + bit < BB_DOUBTFUL_LLRS)
            sums->first_llrs[index + bit] = (int8_t)(is_lost ? 0 : work.llrs[user->first_llr + first_llr + bit]);
        if (bb_uci_is_polar(code))
            ((int8_t *)bb_dynamic_shared())[index + bit] = (int8_t)llr.value;
        else
            atomicAdd(bb_short_uci_sum(sums, code, llr, index + bit), llr.value);
        atomicAdd(&sums->energy[llr.is_known], llr.value * llr.value);
        atomicAdd(&sums->size[llr.is_known], bb_max(llr.value, -llr.value));
    }
}

BB_DEVICE void gather(const bb_work &work, const bb_user *user, bb_ulsch_part part, bb_short_uci *sums)
{
    const bb_uci_layout *layout = &user->pusch.layout;
    int per_re = bb_llrs_per_re(user);
#pragma unroll 1
    for (int index = bb_thread(); index < layout->res[part]; index += THREADS) {
        int symbol = 0, nth = index, first_re = 0;
        for (; nth >= layout->symbols[symbol].taken[part]; symbol++) {
            nth -= layout->symbols[symbol].taken[part];
            first_re += layout->symbols[symbol].res;
        }
        bb_uci_combs combs = bb_uci_combs_of(layout, symbol);
        int re = bb_uci_re(&combs, part, nth);
        gather_re(work, user, bb_pusch_uci_code(user, part), (first_re + re) * per_re,
                  part == BB_ULSCH_CSI2 && bb_re_has_harq(&combs, re), index * per_re, sums);
    }
}

BB_KERNEL void decode_uci(const bb_work &work, int first_user)
{
    __shared__ bb_short_uci sums;
    __shared__ int8_t folded[BB_REED_MULLER_BITS];
    int u = first_user + (int)blockIdx.x;
    const bb_user *user = &work.plan->users[u];
    bb_ulsch_part part = (bb_ulsch_part)blockIdx.y;
    bb_uci_code code = bb_pusch_uci_code(user, part);
    if (!code.bits)
        return;
    if (bb_thread() < (int)(sizeof sums / sizeof(int)))
        ((int *)&sums)[bb_thread()] = 0;
    __syncthreads();
    gather(work, user, part, &sums);
    __syncthreads();
    if (bb_thread() >= BB_WARP)
        return;
    bb_decoded_part *out = &work.uci[u].parts[part];
    bool is_polar = bb_uci_is_polar(code);
    bb_uci_decoded decoded = {};
    folded[bb_thread()] = bb_folded_llr(&sums, bb_largest_sum(&sums), bb_thread());
    __syncwarp();
    const int8_t *llrs = is_polar ? (const int8_t *)bb_dynamic_shared() : folded;
    if (code.bits > 2)
        decoded = bb_decode_uci(
            work.tables, is_polar ? code : bb_folded_code(code), [=](int i) -> int { return llrs[i]; }, out->words,
            nullptr, (char *)bb_dynamic_shared() + coded_bytes(code));
    if (bb_thread() > 0)
        return;
    if (code.bits <= 2)
        out->words[0] = bb_decode_few(code, &sums);
    bb_judge_part(code, part, decoded, &sums, out);
}

BB_DEVICE void erase_punctured(const bb_user *user, int8_t *llrs)
{
    const bb_uci_layout *layout = &user->pusch.layout;
    int per_re = bb_llrs_per_re(user);
#pragma unroll 1
    for (int symbol = 0, first_re = 0; symbol < BB_SYMBOLS; first_re += layout->symbols[symbol++].res)
#pragma unroll 1
        for (int i = bb_thread(); i < layout->symbols[symbol].taken[BB_ULSCH_HARQ] * per_re; i += MOVING_THREADS) {
            bb_uci_combs combs = bb_uci_combs_of(layout, symbol);
            llrs[(first_re + bb_uci_re(&combs, BB_ULSCH_HARQ, i / per_re)) * per_re + i % per_re] = 0;
        }
}

struct Moving {
    uint32_t sequences[2][BB_MAX_SYMBOL_LLRS / BB_WORD_BITS + 1]; /* of the old places, and of the new */
    int8_t chunk[CHUNK_BYTES];
};

/* From the symbol's end, since the new places may be old ones of what follows. */
BB_DEVICE void move_symbol(const bb_work &work, const bb_user *user, int symbol, bb_data_move move, Moving *shared)
{
    int per_re = bb_llrs_per_re(user), half = MOVING_THREADS / 2, second = bb_thread() / half;
    int8_t *llrs = work.llrs + user->first_llr;
    bb_make_scrambling({bb_thread() % half, half}, &work, user, (second ? move.to : move.from) * per_re,
                       (second ? move.count : user->pusch.layout.symbols[symbol].res) * per_re,
                       shared->sequences[second]);
    bb_uci_combs combs = bb_uci_combs_of(&user->pusch.layout, symbol);
    __syncthreads();
#pragma unroll 1
    for (int end = move.count, first; end > 0; end = first) {
        first = bb_max(end - CHUNK_BYTES / per_re, 0);
#pragma unroll 1
        for (int nth = first + bb_thread(); nth < end; nth += MOVING_THREADS) {
            int from = bb_data_re(&combs, nth) * per_re;
            uint32_t flips = bb_bits_at(shared->sequences[0], from) ^ bb_bits_at(shared->sequences[1], nth * per_re);
            for (int bit = 0; bit < per_re; bit++) {
                int8_t llr = llrs[move.from * per_re + from + bit];
                shared->chunk[(nth - first) * per_re + bit] = (int8_t)(flips >> bit & 1 ? -llr : llr);
            }
        }
        __syncthreads();
        for (int i = bb_thread(); i < (end - first) * per_re; i += MOVING_THREADS)
            llrs[(move.to + first) * per_re + i] = shared->chunk[i];
        __syncthreads();
    }
}

BB_KERNEL void move_data(const bb_work &work, int first_user)
{
    __shared__ Moving shared;
    const bb_user *user = &work.plan->users[first_user + (int)blockIdx.x];
    if (!bb_grant_has_uci(&user->grant) || !user->transport.blocks)
        return;
    if (bb_harq_punctures(&user->pusch.layout))
        erase_punctured(user, work.llrs + user->first_llr);
#pragma unroll 1
    for (int symbol = BB_SYMBOLS - 1; symbol >= 0; symbol--)
        if (bb_data_move move = bb_data_move_of(user, symbol); move.to != move.from && move.count)
            move_symbol(work, user, symbol, move, &shared);
}

static constexpr auto DECODE = bb_kernel_of<decode_uci, THREADS, 4>;
static constexpr auto MOVE = bb_kernel_of<move_data, MOVING_THREADS, 1>;

static auto call_decode(const bb_cuda_item *item)
{
    int bytes = 0;
    for (int u = item->range.first; u < item->range.first + item->range.count; u++)
        for (int part = 0; part < BB_ULSCH_PARTS; part++) {
            bb_uci_code code = bb_pusch_uci_code(&item->plan->users[u], (bb_ulsch_part)part);
            bytes = bb_max(bytes, coded_bytes(code) + bb_uci_shared_bytes(code));
        }
    return DECODE(dim3(item->range.count, BB_ULSCH_PARTS), THREADS, (size_t)bytes, item->range.first);
}

static auto call_move(const bb_cuda_item *item)
{
    return MOVE(item->plan->blocks ? item->range.count : 0, MOVING_THREADS, 0, item->range.first);
}

static bool prepare(const bb_cell *, bb_cuda_needs *needs, bb_error *error)
{
    size_t most = (size_t)2 * BB_POLAR_MAX_SENT_BITS + sizeof(uint4) + bb_uci_shared_bytes_for(BB_POLAR_MAX_SIZE);
    return bb_allow_shared(DECODE, most, error) && bb_prepare_kernel(DECODE, THREADS, most, 1, needs, error) &&
           bb_prepare_kernel(MOVE, MOVING_THREADS, 0, 1, needs, error);
}

const bb_cuda_stage bb_cuda_uci_stage = {prepare, bb_launch_batch<call_decode, call_move>};
