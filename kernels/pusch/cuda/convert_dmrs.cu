/* `convert_dmrs`: a block for a few PRBs in one DM-RS symbol of a user, and a thread for each of their pilots on every
 * few antennas. See kernels/pusch/low_papr_dmrs.h. */
#include "kernels/common/cuda/stage.cuh"
#include "kernels/pusch/low_papr_dmrs.h"

enum { PRBS = 8, PILOTS = PRBS * BB_LOW_PAPR_PILOTS, ANTENNAS = 4, THREADS = PILOTS * ANTENNAS };

/* The part of the grid that is worked on, but for its symbols. */
struct Box {
    bb_span prbs, antennas;
};

BB_KERNEL void convert_dmrs(const bb_work &work, Box box, unsigned symbols)
{
    int u = (int)blockIdx.y / BB_MAX_DMRS_SYMBOLS, nth = (int)blockIdx.y % BB_MAX_DMRS_SYMBOLS;
    const bb_user *user = &work.plan->users[u];
    int index = (int)blockIdx.x * PILOTS + bb_thread() % PILOTS, pilot = index % BB_LOW_PAPR_PILOTS;
    int prb = user->grant.prb_start + index / BB_LOW_PAPR_PILOTS;
    if (prb < box.prbs.first || prb >= bb_min(box.prbs.end, user->grant.prb_start + user->grant.prbs) ||
        nth >= user->dmrs_sent || !(symbols >> user->dmrs_symbol[nth] & 1) || !bb_user_converts_dmrs(work.plan, u))
        return;
    bb_gold gold = bb_gold_seek(&work.tables->gold, user->dmrs_c_init[nth], 2 * (prb * BB_LOW_PAPR_PILOTS + pilot));
    bb_complex factor = bb_dmrs_conversion(
        bb_base_sequence_value(&work.tables->low_papr, bb_low_papr_dmrs(work.tables, user, nth), index),
        (int)bb_gold_next(&gold, 2));
    bb_complex *values = work.grid + bb_grid_index(work.cell.antennas, prb, 0, user->dmrs_symbol[nth]) +
                         bb_dmrs_subcarrier(1, bb_user_cdm_group(user), pilot);
#pragma unroll 4
    for (int antenna = box.antennas.first + bb_thread() / PILOTS; antenna < box.antennas.end; antenna += ANTENNAS)
        values[antenna * BB_PRB_ELEMENTS] = bb_cmul(values[antenna * BB_PRB_ELEMENTS], factor);
}

static constexpr auto KERNEL = bb_kernel_of<convert_dmrs, THREADS>;

template <bool BY_ANTENNA>
static auto call(const bb_cuda_item *item)
{
    const bb_plan *plan = item->plan;
    int prbs = 0;
    for (const bb_user *user = plan->users; user < plan->users + plan->user_count; user++)
        prbs = bb_max(prbs, user->grant.transform_precoding ? user->grant.prbs : 0);
    Box box = {bb_span_of(0, item->work->cell.prbs), bb_span_of(0, item->work->cell.antennas)};
    (BY_ANTENNA ? box.antennas : box.prbs) = bb_span_of(item->range.first, item->range.first + item->range.count);
    return KERNEL(dim3(bb_ceil_div(prbs, PRBS), plan->user_count * BB_MAX_DMRS_SYMBOLS), THREADS, 0, box,
                  bb_range_symbols(item->range));
}

/* A block does its PRBs on all antennas, for one of two symbols among those between. */
template <bool BY_ANTENNA>
static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    float tiles = BY_ANTENNA ? (float)(cell->antennas * PRBS) / (float)cell->prbs : (float)PRBS;
    return bb_prepare_kernel(KERNEL, THREADS, 0, tiles * BB_SYMBOLS / 2, needs, error);
}

const bb_cuda_stage bb_cuda_convert_dmrs_stage = {prepare<false>, bb_launch_batch<call<false>>};
const bb_cuda_stage bb_cuda_convert_antenna_dmrs_stage = {prepare<true>, bb_launch_batch<call<true>>};
