/* `demap`: a block for each PRB and few layers, and a thread for each element, from the beams' grid to LLRs. With
 * weights from DM-RS it serves only the users that waited for `data_cfo`, and takes their points. */
#include "kernels/pusch/cuda/llr_writer.cuh"

enum { MAX_THREADS = 192, LAYERS = 8 };
static_assert(MAX_THREADS >= (int)BB_PRB_ELEMENTS && LAYERS <= (int)BB_SUBCARRIERS, "enough threads for either phase");

struct Shared {
    bb_llr_writer llr_writers[BB_SYMBOLS][LAYERS];
    bb_complex weights[LAYERS][BB_SUBCARRIERS];
    float sinrs[LAYERS];
};

BB_DEVICE void fill(const bb_work *work, const bb_region *region, int prb, int first, int layers, bb_range range,
                    Shared *shared)
{
    int own = bb_thread() % LAYERS, layer = first + own;
    if (own >= layers)
        return;
    for (int k = bb_thread() / LAYERS; k < BB_SUBCARRIERS; k += bb_threads() / LAYERS)
        shared->weights[own][k] = bb_tracked_weight(work, region, layer, prb, k);
    int symbol = range.symbol_start + bb_thread() / LAYERS;
    if (symbol < range.symbol_start + range.symbols)
        shared->llr_writers[symbol][own] = bb_ptrs_llr_writer(work, region, layer, prb, symbol);
    if (bb_thread() < LAYERS)
        shared->sinrs[own] = bb_sinr_on(work, prb)[layer].mean;
}

BB_KERNEL void demap(const bb_work &work, bb_range range)
{
    __shared__ Shared shared;
    int prb = range.first + (int)blockIdx.x, first = (int)blockIdx.y * LAYERS;
    const bb_region *region = bb_work_region(&work, prb);
    if (!region || first >= region->layers)
        return;
    int layers = bb_min(region->layers - first, LAYERS);
    fill(&work, region, prb, first, layers, range, &shared);
    __syncthreads();
    int symbol = range.symbol_start + bb_thread() / BB_SUBCARRIERS, k = bb_thread() % BB_SUBCARRIERS;
    if (!((region->symbols & bb_range_symbols(range)) >> symbol & 1))
        return;
    const bb_complex *received = work.streams + bb_grid_index(bb_cell_streams(&work.cell), prb, first, symbol) + k;
    bb_complex value = received[0];
#pragma unroll 1
    for (int l = 0; l < layers; l++) {
        bb_complex next = received[bb_min(l + 1, layers - 1) * BB_PRB_ELEMENTS];
        bb_write_llrs(&work, shared.llr_writers[symbol][l], k, bb_cmul(shared.weights[l][k], value),
                      bb_track_gain(&work.cell, shared.sinrs[l], prb, k));
        value = next;
    }
}

/* A block for each PRB and layer. */
BB_KERNEL void demap_points(const bb_work &work, bb_range range)
{
    int prb = range.first + (int)blockIdx.x, layer = (int)blockIdx.y;
    int symbol = range.symbol_start + bb_thread() / BB_SUBCARRIERS, k = bb_thread() % BB_SUBCARRIERS;
    const bb_region *region = bb_work_region(&work, prb);
    if (!region || layer >= region->layers || !bb_user_waits_for_phase(&work.plan->users[region->user[layer]]) ||
        !((region->symbols & bb_range_symbols(range)) >> symbol & 1))
        return;
    const bb_complex *solved = bb_layer_points(&work, prb, layer) + symbol * BB_SUBCARRIERS + k;
    bb_write_llrs(&work, bb_ptrs_llr_writer(&work, region, layer, prb, symbol), k, solved[0], solved[BB_PRB_ELEMENTS]);
}

static constexpr auto FROM_BEAMS = bb_kernel_of<demap, MAX_THREADS>;
static constexpr auto FROM_POINTS = bb_kernel_of<demap_points, MAX_THREADS>;

static auto call(const bb_cuda_item *item)
{
    bool sounded = bb_plan_is_tracked(&item->work->cell, item->plan);
    dim3 grid(item->range.count, bb_ceil_div(item->plan->most_layers, sounded ? LAYERS : 1));
    int threads = bb_whole_warps(item->range.symbols * BB_SUBCARRIERS);
    return (sounded ? FROM_BEAMS : FROM_POINTS)(grid, threads, 0, item->range);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    if (!bb_cell_is_sounded(cell) &&
        !bb_prepare_kernel(FROM_POINTS, MAX_THREADS, 0, BB_SYMBOLS / (float)cell->max_layers, needs, error))
        return false;
    return !bb_cell_uses_soundings(cell) ||
           bb_prepare_kernel(FROM_BEAMS, MAX_THREADS, 0, BB_SYMBOLS / (float)bb_ceil_div(cell->max_layers, LAYERS),
                             needs, error);
}

const bb_cuda_stage bb_cuda_demap_stage = {prepare, bb_launch_batch<call>};
