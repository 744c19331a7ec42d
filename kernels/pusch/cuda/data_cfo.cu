/* `data_cfo`: a block for each user, and a thread for each element of a PRB. See kernels/pusch/data_cfo.h and
 * common_phase.h. */
#include "kernels/pusch/common_phase.h"
#include "kernels/pusch/cuda/cfo_search.cuh"

enum { THREADS = BB_CFO_THREADS };

/* The thread's own, of a row. */
BB_DEVICE bb_soft_point point_of(const bb_work *work, int u, int index)
{
    const bb_user *user = &work->plan->users[u];
    int element = bb_thread(), k = element % BB_SUBCARRIERS;
    bb_cfo_row row = bb_cfo_row_at(work, u, index);
    if (element >= BB_PRB_ELEMENTS ||
        !(bb_user_data_subcarriers(work->plan, user, row.prb, element / BB_SUBCARRIERS) >> k & 1))
        return {0, 0, 0};
    const bb_complex *solved = bb_layer_points(work, row.prb, row.layer) + element;
    bb_complex gain = bb_work_is_tracked(work)
                          ? bb_track_gain(&work->cell, bb_sinr_on(work, row.prb)[row.layer].mean, row.prb, k)
                          : solved[BB_PRB_ELEMENTS];
    return bb_soft_point_of(bb_cscale(bb_cmul(bb_cfo_weight(work, row, k), *solved), gain.re), gain.im,
                            bb_saturation_sinr(user->transport.bits_per_symbol));
}

BB_DEVICE void find_cfo(const bb_work *work, int u)
{
    float cfo = bb_search_cfo(&work->plan->users[u], [=](int row) { return point_of(work, u, row); });
    if (bb_thread() < work->plan->users[u].transport.layers)
        bb_user_tracks(work, u)[bb_thread()].cfo = cfo;
}

/* A symbol's twelve threads share its PRBs. */
BB_DEVICE void find_common_phase(const bb_work *work, int u)
{
    __shared__ bb_ptrs_sum parts[THREADS], sums[BB_SYMBOLS];
    const bb_re_map *map = &work->plan->users[u].map;
    int symbol = bb_thread() / BB_SUBCARRIERS,
        first = map->prbs.first_ptrs + bb_thread() % BB_SUBCARRIERS * map->ptrs_spacing;
    bb_ptrs_sum own = {}, sum = {};
    for (int prb = first; map->ptrs_symbols >> symbol & 1 && prb < map->prbs.end;
         prb += BB_SUBCARRIERS * map->ptrs_spacing)
        bb_add_ptrs_prb(work, u, prb, symbol, 1, &own);
    parts[bb_thread()] = own;
    __syncthreads();
    if (bb_thread() < BB_SYMBOLS) {
        for (int i = bb_thread() * BB_SUBCARRIERS; i < (bb_thread() + 1) * BB_SUBCARRIERS; i++)
            sum = {bb_cadd(sum.correlation, parts[i].correlation), sum.sinr + parts[i].sinr};
        sums[bb_thread()] = sum;
    }
    __syncthreads();
    if (bb_thread() < BB_SYMBOLS)
        bb_set_common_phase(work, u, sums, bb_thread());
}

BB_KERNEL void data_cfo(const bb_work &work, int first_user)
{
    int u = first_user + (int)blockIdx.x;
    if (bb_user_needs_data_cfo(&work.plan->users[u]))
        find_cfo(&work, u);
    if (work.plan->users[u].map.ptrs_symbols)
        find_common_phase(&work, u);
}

static constexpr auto KERNEL = bb_kernel_of<data_cfo, THREADS, 2>;

static auto call(const bb_cuda_item *item)
{
    return KERNEL(item->range.count, THREADS, 0, item->range.first);
}

static bool prepare(const bb_cell *, bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(KERNEL, THREADS, 0, 1, needs, error);
}

const bb_cuda_stage bb_cuda_data_cfo_stage = {prepare, bb_launch_batch<call>};
