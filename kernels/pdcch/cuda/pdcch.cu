/* `pdcch`: a block for each DCI and few antennas. Its threads code the DCI together in shared memory, and then take an
 * element each. */
#include "kernels/pdcch/pdcch.h"

#include "kernels/common/cuda/control_row.cuh"

enum { THREADS = 192, PILOT_THREADS = BB_CORESET_SYMBOLS * BB_PILOT_STEPS };
static_assert(THREADS >= (int)BB_DCI_MOST_BITS + BB_DCI_CRC_BITS && THREADS >= (int)BB_SCRAMBLING_STEPS + PILOT_THREADS,
              "a thread for each bit, and for each step of the sequences");

struct Shared {
    bb_pdcch_bits bits;
    uint32_t parity, u[BB_DCI_BUFFER_WORDS], d[BB_DCI_BUFFER_WORDS];
    uint16_t prbs[BB_MOST_CCES * BB_CCE_REGS]; /* of its CCEs, from the lowest */
};

BB_DEVICE void make_sequences(const bb_work &work, const bb_planned_pdcch *pdcch, bb_pdcch_bits *bits)
{
    bool is_pilot = bb_thread() >= BB_SCRAMBLING_STEPS;
    int nth = is_pilot ? (bb_thread() - BB_SCRAMBLING_STEPS) / BB_PILOT_STEPS : 0;
    int step = is_pilot ? (bb_thread() - BB_SCRAMBLING_STEPS) % BB_PILOT_STEPS : bb_thread();
    if (is_pilot ? nth >= pdcch->map.symbols || step * BB_PILOT_PRBS_PER_STEP >= pdcch->map.prbs
                 : step * BB_REGS_PER_STEP >= pdcch->dci.level * BB_CCE_REGS)
        return;
    int position = is_pilot ? pdcch->first_pilot_bit + step * BB_PILOT_PRBS_PER_STEP * BB_REG_PILOT_BITS
                            : step * BB_REGS_PER_STEP * BB_REG_BITS;
    bb_gold gold = bb_gold_seek(&work.tables->gold, is_pilot ? pdcch->dmrs_c_init[nth] : pdcch->c_init, position);
    (is_pilot ? bits->pilots[nth] : bits->scrambling)[step] = bb_gold_next(&gold, BB_GOLD_STEP);
}

/* The shared words that it sums in are zeros. */
BB_DEVICE void encode(const bb_dci_tables *tables, const bb_dci *dci, Shared *shared)
{
    int own = bb_thread(), words = bb_dci_words(dci);
    uint32_t parity = own < dci->count ? bb_dci_parity_of(tables, dci, own) : 0;
#pragma unroll
    for (int distance = BB_WARP / 2; distance > 0; distance /= 2)
        parity ^= __shfl_xor_sync(~0U, parity, distance);
    if (own % BB_WARP == 0)
        atomicXor(&shared->parity, parity);
    __syncthreads();
    if (own < dci->count + BB_DCI_CRC_BITS && bb_dci_bit(dci, shared->parity ^ dci->crc_mask, own)) {
        int channel = bb_dci_code_of(tables, dci)->channels[own];
        atomicOr(&shared->u[channel / 32], 1U << channel % 32);
    }
    __syncthreads();
    if (own < words)
        shared->d[own] = bb_dci_transform(shared->u, words, own);
    __syncthreads();
    if (own < words)
        shared->bits.buffer[own] = bb_dci_interleave(tables, shared->d, words, own);
}

/* The PRB of the thread among those of the DCI's CCEs, in the order of their bundles; or -1. */
BB_DEVICE int own_prb(const bb_planned_pdcch *pdcch)
{
    const bb_cce_map *map = &pdcch->map;
    return bb_thread() < bb_pdcch_prbs(pdcch)
               ? bb_bundle_prb(map, pdcch->cce * bb_cce_bundles(map) + bb_thread() / map->bundle_prbs) +
                     bb_thread() % map->bundle_prbs
               : -1;
}

BB_DEVICE void send(const bb_work &work, const bb_planned_pdcch *pdcch, const Shared *shared, bb_extent box)
{
    const bb_pdcch_bits *bits = &shared->bits;
    int own_prbs = bb_pdcch_prbs(pdcch), per_prb = pdcch->map.symbols * BB_SUBCARRIERS;
    bool fills = pdcch->pilot_groups != 0;
#pragma unroll 1
    for (int i = bb_thread(); i < (fills ? box.prbs : own_prbs) * per_prb; i += THREADS) {
        int prb = fills ? box.prb_start + i / per_prb : shared->prbs[i / per_prb];
        int nth = i % per_prb / BB_SUBCARRIERS, k = i % BB_SUBCARRIERS, symbol = pdcch->map.symbol_start + nth;
        bool has_data = bb_bit_at(bits->prbs.words, prb);
        if (prb < box.prb_start || prb >= box.prb_start + box.prbs || !(box.symbols >> symbol & 1) ||
            !(bb_pdcch_subcarriers(pdcch, prb, has_data) >> k & 1))
            continue;
        int rank = fills ? bb_prb_bits_below(&bits->prbs, prb) : i / per_prb;
        uint32_t data = has_data ? bb_pdcch_data(work.tables, pdcch, bits, nth * own_prbs + rank) : 0;
        bb_send_element(work, &pdcch->control, prb, symbol, k,
                        bb_row_value(bb_pdcch_row(pdcch, bits, prb, nth, data), pdcch->control.amplitude, k));
    }
}

BB_KERNEL void pdcch(const bb_work &work, bb_range range)
{
    __shared__ Shared shared;
    const bb_planned_pdcch *own = &bb_plan_pdcchs(work.plan)[blockIdx.x];
    bb_extent box = bb_control_within(&own->control, range);
    if (!box.symbols || (blockIdx.y && !own->control.precoding.prg_prbs))
        return;
    if (bb_thread() < BB_DCI_BUFFER_WORDS)
        shared.u[bb_thread()] = 0;
    if (bb_thread() < BB_PRB_SET_WORDS)
        shared.bits.prbs.words[bb_thread()] = 0;
    if (bb_thread() == 0)
        shared.parity = 0;
    __syncthreads();
    make_sequences(work, own, &shared.bits);
    int prb = own_prb(own);
    if (prb >= 0)
        atomicOr(&shared.bits.prbs.words[prb / 32], 1U << prb % 32);
    encode(&work.tables->dci, &own->dci, &shared);
    if (prb >= 0)
        shared.prbs[bb_prb_bits_below(&shared.bits.prbs, prb)] = (uint16_t)prb;
    __syncthreads();
    send(work, own, &shared, box);
}

static constexpr auto KERNEL = bb_kernel_of<pdcch, THREADS, 4>;

static auto call(const bb_cuda_item *item)
{
    return KERNEL(dim3(item->plan->lists[BB_PDCCH].count, bb_control_rows(item)), THREADS, 0, item->range);
}

/* A DCI of the usual four CCEs has so many tiles. */
static bool prepare(const bb_cell *, bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(KERNEL, THREADS, 0, 4 * BB_CCE_REGS, needs, error);
}

const bb_cuda_stage bb_cuda_pdcch_stage = {prepare, bb_launch_batch<call>};
