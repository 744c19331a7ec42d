/* `rzf_weights`: a block for each region. H stays in shared memory, and M is inverted in registers.
 *
 * BEAMS has conj(w) as [PRB][layer][antenna], with a copy for each PRB of a region and zeros for the layers that a PRB
 * lacks. That makes `beamform` and `precode` one batched product each, whatever the grants are. With category B it is
 * not used, and the weights go to BUNDLES. */
#include "kernels/srs/rzf_weights.h"

#include "kernels/beams/pack.h"
#include "kernels/common/cuda/stage.cuh"
#include "slot/streams.h"

enum { SIDE = 16, THREADS = SIDE * SIDE, WARPS = THREADS / BB_WARP };
static_assert(THREADS >= (int)BB_MAX_ANTENNAS && 2 * SIDE >= (int)BB_MAX_LAYERS && BB_WARP >= (int)BB_MAX_LAYERS,
              "fit");

/* A column for each layer: first of H, then of H M^-1. */
struct Columns {
    bb_complex *at;
    int layers, antennas, stride;
};

/* It is odd, so that one antenna's values lie in different banks. */
BB_INLINE int column_stride(int antennas)
{
    return antennas | 1;
}

static size_t column_bytes(int layers, int antennas)
{
    return sizeof(bb_complex) * layers * column_stride(antennas);
}

BB_DEVICE void gather(const bb_work *work, const bb_region *region, const Columns &h)
{
    int prbs = region->prbs;
    for (int layer = bb_thread() / BB_WARP; layer < h.layers; layer += WARPS) {
        int source = bb_layer_row(work, region, layer);
        for (int antenna = bb_thread() % BB_WARP; antenna < h.antennas; antenna += BB_WARP) {
            bb_complex sum = {0, 0};
#pragma unroll
            for (int i = 0; i < BB_MAX_BEAM_PRBS; i++)
                if (source != BB_NO_SRS && i < prbs)
                    sum = bb_cadd(
                        sum,
                        work->srs_channel[bb_srs_channel_index(&work->cell, source, region->prb_start + i) + antenna]);
            sum = bb_cscale(sum, 1 / (float)prbs);
            h.at[layer * h.stride + antenna] =
                work->cell.direction == BB_DOWNLINK ? bb_cmul(sum, work->plan->calibration[antenna]) : sum;
        }
    }
}

/* A thread has TILE x TILE entries of M, SIDE apart. Those beyond the layers hold nonsense that reaches no other. */

BB_DEVICE int own_row(int i)
{
    return bb_thread() / SIDE + i * SIDE;
}

BB_DEVICE int own_column(int j)
{
    return bb_thread() % SIDE + j * SIDE;
}

template <int TILE>
BB_DEVICE void make_gram(const Columns &h, float loading, bb_complex (&m)[TILE][TILE])
{
    const bb_complex *rows[TILE], *columns[TILE];
#pragma unroll
    for (int i = 0; i < TILE; i++) {
        rows[i] = h.at + bb_min(own_row(i), h.layers - 1) * h.stride;
        columns[i] = h.at + bb_min(own_column(i), h.layers - 1) * h.stride;
#pragma unroll
        for (int j = 0; j < TILE; j++)
            m[i][j] = bb_cmake(own_row(i) == own_column(j) ? loading : 0, 0);
    }
    int antennas = own_row(0) < h.layers && own_column(0) < h.layers ? h.antennas : 0;
#pragma unroll 4
    for (int antenna = 0; antenna < antennas; antenna++)
#pragma unroll
        for (int i = 0; i < TILE * TILE; i++)
            m[i / TILE][i % TILE] =
                bb_add_dot(m[i / TILE][i % TILE], rows[i / TILE][antenna], columns[i % TILE][antenna]);
}

/* Gauss-Jordan. The pivot's row and column take turns between two places, so a step needs one barrier. */
template <int TILE>
BB_DEVICE void invert(int size, float least_pivot, bb_complex (&m)[TILE][TILE])
{
    __shared__ bb_complex rows[2][TILE * SIDE], columns[2][TILE * SIDE];
    for (int k = 0; k < size; k++) {
        bb_complex *row = rows[k % 2], *column = columns[k % 2];
#pragma unroll
        for (int n = 0; n < TILE * TILE; n++) {
            int i = own_row(n / TILE), j = own_column(n % TILE);
            if (i == k)
                row[j] = m[n / TILE][n % TILE];
            if (j == k)
                column[i] = m[n / TILE][n % TILE];
        }
        __syncthreads();
        float scale = 1 / fmaxf(row[k].re, least_pivot);
#pragma unroll
        for (int n = 0; n < TILE * TILE; n++) {
            int i = own_row(n / TILE), j = own_column(n % TILE);
            bb_complex &entry = m[n / TILE][n % TILE], scaled = bb_cscale(j == k ? bb_cmake(1, 0) : row[j], scale);
            entry = i == k ? scaled : bb_add_product(j == k ? bb_cmake(0, 0) : entry, bb_cscale(column[i], -1), scaled);
        }
    }
}

/* H M^-1 in the place of H, and the power of each column. A warp has a few layers, and takes 32 antennas at a time. */
template <int SIZE>
BB_DEVICE void apply(const bb_complex (*inverse)[SIZE], const Columns &h, float *powers)
{
    enum { EACH = SIZE / WARPS };
    int first_layer = bb_thread() / BB_WARP * EACH;
    float power[EACH] = {};
    for (int first = 0; first < h.antennas; first += BB_WARP) {
        int antenna = first + bb_thread() % BB_WARP;
        bool works = antenna < h.antennas && first_layer < h.layers;
        bb_complex sums[EACH] = {};
        for (int i = 0; works && i < h.layers; i++) {
            bb_complex value = h.at[i * h.stride + antenna];
#pragma unroll
            for (int l = 0; l < EACH; l++)
                sums[l] = bb_add_product(sums[l], value, inverse[i][first_layer + l]);
        }
        __syncthreads();
#pragma unroll
        for (int l = 0; l < EACH; l++)
            if (works && first_layer + l < h.layers) {
                h.at[(first_layer + l) * h.stride + antenna] = sums[l];
                power[l] += bb_cpower(sums[l]);
            }
    }
#pragma unroll
    for (int l = 0; l < EACH; l++) {
        float total = bb_team_sum<BB_WARP>(power[l]);
        if (bb_thread() % BB_WARP == 0)
            powers[first_layer + l] = total;
    }
}

/* Turns the columns' powers into their scales, and returns the factor that keeps every antenna within the limit. */
BB_DEVICE float share_power(const bb_work *work, const bb_region *region, const Columns &w, float *scales)
{
    const bb_cell *cell = &work->cell;
    __shared__ float sent[BB_MAX_LAYERS];
    __shared__ unsigned most; /* floats that are not negative compare as their bits do */
    if (bb_thread() < BB_WARP) {
        float power = bb_thread() < w.layers ? scales[bb_thread()] : 0;
        int active = __popc(__ballot_sync(~0U, bb_has_signal(power)));
        if (bb_thread() < w.layers) {
            scales[bb_thread()] = bb_equal_power(cell, power, active);
            sent[bb_thread()] = scales[bb_thread()] * bb_layer_amplitude(work->plan, region, bb_thread());
        }
        if (bb_thread() == 0)
            most = 0;
    }
    __syncthreads();
    float power = 0;
    for (int layer = 0; bb_thread() < w.antennas && layer < w.layers; layer++)
        power += bb_cpower(bb_cscale(w.at[layer * w.stride + bb_thread()], sent[layer]));
    if (power > 0)
        atomicMax(&most, __float_as_uint(power));
    __syncthreads();
    return bb_power_limit(cell, __uint_as_float(most));
}

BB_DEVICE void write_weights(const bb_work *work, bb_range prbs, const Columns &w, const float *scales, float limit)
{
    int layers = work->cell.max_layers;
    for (int layer = bb_thread() / BB_WARP; layer < layers; layer += WARPS)
        for (int antenna = bb_thread() % BB_WARP; antenna < w.antennas; antenna += BB_WARP) {
            bb_complex value = layer < w.layers
                                   ? bb_cscale(bb_conj(w.at[layer * w.stride + antenna]), scales[layer] * limit)
                                   : bb_cmake(0, 0);
            for (int prb = prbs.first; prb < prbs.first + prbs.count; prb++)
                work->beams[((size_t)prb * layers + layer) * w.antennas + antenna] = value;
        }
}

/* A warp for each layer, and a thread for each word. */
BB_DEVICE void write_bundles(const bb_work *work, int index, const Columns &w, const float *scales, float limit)
{
    enum { BIG_ENDIAN_ORDER = 0x0123 };
    const bb_cell *cell = &work->cell;
    for (int layer = bb_thread() / BB_WARP; layer < w.layers; layer += WARPS) {
        const bb_complex *column = w.at + layer * w.stride;
        float peak = 0;
        for (int antenna = bb_thread() % BB_WARP; antenna < w.antennas; antenna += BB_WARP)
            peak = fmaxf(peak, bb_beam_peak(column + antenna, 1));
#pragma unroll
        for (int distance = BB_WARP / 2; distance > 0; distance /= 2)
            peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, distance));
        bb_beam_packing packing = bb_beam_packing_of(cell, peak, scales[layer] * limit * bb_beam_scale(cell), true);
        int stream = bb_layer_stream(work->plan, &work->plan->regions[index], layer);
        uint32_t *out = (uint32_t *)(work->bundles + bb_bundle_offset(cell, stream, index));
        for (int word = bb_thread() % BB_WARP; word < bb_beam_stride(cell) / 4; word += BB_WARP)
            out[word] = __byte_perm(bb_beam_word(&packing, column, w.antennas, word), 0, BIG_ENDIAN_ORDER);
    }
}

BB_DEVICE void clear(const bb_work *work, int prb)
{
    int values = work->cell.max_layers * bb_cell_array(&work->cell);
    for (int i = bb_thread(); i < values; i += THREADS)
        work->beams[(size_t)prb * values + i] = bb_cmake(0, 0);
}

/* After the blocks of the regions there may be one for each PRB, which clears it if it has no user. */
template <int TILE>
BB_KERNEL void rzf_weights(const bb_work &work, bb_range range, int first_region, int regions)
{
    __shared__ bb_complex inverse[TILE * SIDE][TILE * SIDE];
    __shared__ float scales[TILE * SIDE];
    if ((int)blockIdx.x >= regions) {
        int prb = range.first + (int)blockIdx.x - regions;
        if (!bb_work_region(&work, prb) && !work.cell.array)
            clear(&work, prb);
        return;
    }
    const bb_region *region = &work.plan->regions[first_region + blockIdx.x];
    Columns columns = {(bb_complex *)bb_dynamic_shared(), region->layers, bb_cell_array(&work.cell),
                       column_stride(bb_cell_array(&work.cell))};
    float loading = bb_rzf_loading(&work.cell, columns.layers), limit = 1;
    gather(&work, region, columns);
    __syncthreads();
    bb_complex m[TILE][TILE];
    make_gram(columns, loading, m);
    invert(columns.layers, loading, m);
#pragma unroll
    for (int n = 0; n < TILE * TILE; n++)
        inverse[own_row(n / TILE)][own_column(n % TILE)] = m[n / TILE][n % TILE];
    __syncthreads();
    apply<TILE * SIDE>(inverse, columns, scales);
    __syncthreads();
    if (work.cell.direction == BB_DOWNLINK)
        limit = share_power(&work, region, columns, scales);
    else if (bb_thread() < columns.layers)
        scales[bb_thread()] = bb_unbiasing(loading, inverse[bb_thread()][bb_thread()].re);
    __syncthreads();
    if (work.cell.array)
        write_bundles(&work, first_region + (int)blockIdx.x, columns, scales, limit);
    else
        write_weights(&work, bb_range_within(range, region->prb_start, region->prbs), columns, scales, limit);
}

static const bb_kernel<bb_range, int, int> kernels[] = {bb_kernel_of<rzf_weights<1>, THREADS, 3>,
                                                        bb_kernel_of<rzf_weights<2>, THREADS, 3>};

static auto call(const bb_cuda_item *item)
{
    const bb_plan *plan = item->plan;
    int first = 0, regions = 0;
    bool has_gaps = false;
    for (int prb = item->range.first; prb < item->range.first + item->range.count; prb++) {
        int index = plan->region_of_prb[prb];
        has_gaps |= index == BB_NO_REGION && !item->work->cell.array;
        first = regions ? first : index;
        regions = index == BB_NO_REGION ? regions : index - first + 1;
    }
    return kernels[plan->most_layers > SIDE](bb_max(regions + (has_gaps ? item->range.count : 0), 1), THREADS,
                                             column_bytes(plan->most_layers, bb_cell_array(&item->work->cell)),
                                             item->range, first, regions);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    for (int i = 0; i <= (cell->max_layers > SIDE); i++)
        if (!bb_allow_shared(kernels[i], column_bytes(BB_MAX_LAYERS, BB_MAX_ANTENNAS), error) ||
            !bb_prepare_kernel(kernels[i], THREADS, column_bytes(cell->max_layers, bb_cell_array(cell)),
                               (float)cell->prb_group, needs, error))
            return false;
    return true;
}

const bb_cuda_stage bb_cuda_rzf_weights_stage = {prepare, bb_launch_batch<call>};
