/* `equalize`: a block for each PRB, and a thread for each of its elements, from the grid through the matched filter and
 * the weights to LLRs. Grid and channel pass through shared memory a few streams at a time, and the next few are on
 * their way while those are used. Where the noise is not white, y becomes Q y there. */
#include "kernels/pusch/cuda/channel.cuh"
#include "kernels/pusch/cuda/erasures.cuh"
#include "kernels/pusch/ici.h"

enum { MAX_THREADS = 192, STREAMS = 8 };
static_assert(MAX_THREADS >= (int)BB_PRB_ELEMENTS, "a thread for each element");

/* One term of some streams' channel. */
template <int LAYERS>
struct Slice {
    struct alignas(16) {
        bb_complex at[LAYERS][STREAMS];
        bb_complex spacer[2]; /* keeps neighbouring subcarriers in different banks */
    } subcarriers[BB_SUBCARRIERS];
};

/* A block has two of these, which take turns. Each is only as long as the slot's terms make it. */
template <int LAYERS>
struct Batch {
    bb_complex received[STREAMS][BB_PRB_ELEMENTS];
    Slice<LAYERS> terms[BB_MAX_TERMS];
};

template <int LAYERS>
BB_INLINE size_t batch_bytes(int terms)
{
    return offsetof(Batch<LAYERS>, terms) + terms * sizeof(Slice<LAYERS>);
}

/* A thread's resource element, and its region's shape. */
struct Element {
    int prb, symbol, k, layers, terms;
};

/* These two start copies of `streams` streams from `from`, which is the first one's place in the PRB. */

BB_DEVICE void fetch_received(const bb_complex *from, int streams, bb_range range, bb_complex (*to)[BB_PRB_ELEMENTS])
{
    int elements = range.symbols * BB_SUBCARRIERS, second = 2 * bb_thread() >= elements;
    int own = 2 * bb_thread() - second * elements, element = range.symbol_start * BB_SUBCARRIERS + own;
#pragma unroll
    for (int stream = 0; stream < STREAMS; stream += 2)
        if (own < elements && stream + second < streams)
            __pipeline_memcpy_async(&to[stream + second][element], from + (stream + second) * BB_PRB_ELEMENTS + element,
                                    2 * sizeof *from);
}

/* Beyond the last stream it repeats that, to be multiplied by zero. */
template <int LAYERS>
BB_DEVICE void fetch_channel(const bb_complex *from, int streams, const bb_cell *cell, bb_channel_shape shape,
                             const Element &at, Slice<LAYERS> *to)
{
    int own = bb_thread() % STREAMS, stream = bb_min(own, streams - 1);
#pragma unroll 1
    for (int row = bb_thread() / STREAMS; row < at.layers * BB_SUBCARRIERS; row += bb_threads() / STREAMS) {
        int layer = (int)((unsigned)row / BB_SUBCARRIERS), k = row - layer * BB_SUBCARRIERS;
#pragma unroll
        for (int term = 0; term < BB_MAX_TERMS; term++)
            if (term < at.terms)
                __pipeline_memcpy_async(&to[term].subcarriers[k].at[layer][own],
                                        from + bb_channel_index(cell, shape, k, term, layer, stream), sizeof *from);
    }
}

/* Each element's -depth u^H D y, for each interferer. It follows the batches. */
using Along = bb_complex[BB_MAX_INTERFERERS][BB_PRB_ELEMENTS];

/* What Q is made of. It waits in shared memory, as the matched filter has no register to spare. */
struct Whitening {
    bool needed;
    int interferers;
    const float *weights; /* NULL if all are 1 */
    const bb_complex *directions;
    Along *along;
};

/* The barriers of match_all come between this and its use. */
BB_DEVICE void begin_whitening(const bb_work *work, const Element &at, bool has_data, Along *along,
                               Whitening *whitening)
{
    int streams = bb_cell_streams(&work->cell), element = at.symbol * BB_SUBCARRIERS + at.k;
    int interferers = bb_interferers_on(work, at.prb);
    if (bb_thread() == 0)
        *whitening = {interferers || bb_streams_are_weighted(work), interferers,
                      bb_streams_are_weighted(work) ? work->antenna_weights->weight : nullptr,
                      interferers ? bb_interferer_direction(work, at.prb, 0) : nullptr, along};
    const bb_complex *received = work->streams + bb_grid_index(streams, at.prb, 0, 0);
#pragma unroll 1
    for (int i = 0; has_data && i < interferers; i++) {
        const bb_complex *direction = bb_interferer_direction(work, at.prb, i);
        bb_complex sum = {0, 0};
#pragma unroll 4
        for (int s = 0; s < streams; s++)
            sum = bb_add_dot(sum, bb_cscale(direction[s], bb_stream_weight(work, s)),
                             received[s * BB_PRB_ELEMENTS + element]);
        (*along)[i][element] = bb_cscale(sum, -bb_null_depth(work, at.prb, i));
    }
}

/* From y to Q y, for one element of the batch that begins at stream `first` of `all`. */
BB_DEVICE void whiten(const Whitening *whitening, int first, int all, int element,
                      bb_complex (*received)[BB_PRB_ELEMENTS])
{
#pragma unroll 1
    for (int s = first; s < bb_min(first + STREAMS, all); s++) {
        float weight = whitening->weights ? whitening->weights[s] : 1;
        bb_complex value = bb_cscale(received[s - first][element], weight);
#pragma unroll 1
        for (int i = 0; i < whitening->interferers; i++)
            value = bb_add_product(value, whitening->directions[i * all + s], (*whitening->along)[i][element]);
        received[s - first][element] = bb_cscale(value, weight);
    }
}

/* Adds some streams' part of H^H y. Layers that the region lacks get nonsense, which is cheaper than a branch. */
template <int LAYERS, int TERMS>
BB_DEVICE void match(const Batch<LAYERS> *batch, int streams, const Element &at, bb_complex (&matched)[LAYERS])
{
    float time = bb_symbol_time(at.symbol);
    int element = at.symbol * BB_SUBCARRIERS + at.k;
#pragma unroll 1
    for (int stream = 0; stream < streams; stream += 2) {
        bb_complex first = batch->received[stream][element];
        bb_complex second = stream + 1 < streams ? batch->received[stream + 1][element] : bb_cmake(0, 0);
#pragma unroll
        for (int l = 0; l < LAYERS; l++) {
            float4 h = *(const float4 *)&batch->terms[TERMS - 1].subcarriers[at.k].at[l][stream];
#pragma unroll
            for (int term = TERMS - 2; term >= 0; term--) {
                float4 next = *(const float4 *)&batch->terms[term].subcarriers[at.k].at[l][stream];
                h = make_float4(h.x * time + next.x, h.y * time + next.y, h.z * time + next.z, h.w * time + next.w);
            }
            matched[l] = bb_add_dot(bb_add_dot(matched[l], bb_cmake(h.x, h.y), first), bb_cmake(h.z, h.w), second);
        }
    }
}

template <int LAYERS>
BB_DEVICE Batch<LAYERS> *batch_of(int first_stream, int terms)
{
    return (Batch<LAYERS> *)((char *)bb_dynamic_shared() + first_stream / STREAMS % 2 * batch_bytes<LAYERS>(terms));
}

/* H^H Q y, for the whole block. It ends with a barrier. */
template <int LAYERS>
BB_DEVICE void match_all(const bb_work *work, bb_channel_shape shape, bb_range range, const Element &at, bool has_data,
                         bb_complex (&matched)[LAYERS])
{
    int all = bb_cell_streams(&work->cell);
    const bb_complex *grid = work->streams + bb_grid_index(all, at.prb, 0, 0);
    const bb_complex *channel = bb_channel_on(work, at.prb);
    __shared__ Whitening whitening;
    begin_whitening(work, at, has_data, (Along *)((char *)bb_dynamic_shared() + 2 * batch_bytes<LAYERS>(at.terms)),
                    &whitening);
#pragma unroll 1
    for (int next = 0, now = -STREAMS; now < all; now = next, next += STREAMS) {
        if (next < all) {
            Batch<LAYERS> *batch = batch_of<LAYERS>(next, at.terms);
            /* Both are the same place, here and below. Each form spills a register where the other does not. */
            const bb_complex *received = LAYERS == BB_MAX_DMRS_LAYERS
                                             ? grid + next * BB_PRB_ELEMENTS
                                             : work->streams + bb_grid_index(all, at.prb, next, 0);
            fetch_received(received, all - next, range, batch->received);
            fetch_channel((LAYERS == BB_MAX_DMRS_LAYERS ? channel : bb_channel_on(work, at.prb)) + next, all - next,
                          &work->cell, shape, at, batch->terms);
            __pipeline_commit();
        }
        if (has_data && now >= 0) {
            if (whitening.needed)
                whiten(&whitening, now, all, at.symbol * BB_SUBCARRIERS + at.k,
                       batch_of<LAYERS>(now, at.terms)->received);
            static_assert(BB_MAX_TERMS == 3, "a case for each");
            if (at.terms == 1)
                match<LAYERS, 1>(batch_of<LAYERS>(now, 1), bb_min(all - now, STREAMS), at, matched);
            else if (at.terms == 2)
                match<LAYERS, 2>(batch_of<LAYERS>(now, 2), bb_min(all - now, STREAMS), at, matched);
            else
                match<LAYERS, 3>(batch_of<LAYERS>(now, 3), bb_min(all - now, STREAMS), at, matched);
        }
        __pipeline_wait_prior(0);
        __syncthreads();
    }
}

/* C^-H C^-1, reading each row of C^-1 once. Layers that the region lacks count as zeros, so that no load need wait for
 * a branch. */
template <int LAYERS>
BB_DEVICE void solve(const bb_complex *inverse, int layers, bb_complex (&matched)[LAYERS], bb_complex (&points)[LAYERS])
{
#pragma unroll
    for (int i = 0; i < LAYERS; i++) {
        bb_complex row[LAYERS], half_way = {0, 0};
        matched[i] = i < layers ? matched[i] : bb_cmake(0, 0);
#pragma unroll
        for (int j = 0; j <= i; j++) {
            row[j] = i < layers ? inverse[bb_triangle_index(i, j) * BB_SUBCARRIERS] : bb_cmake(0, 0);
            half_way = bb_add_product(half_way, row[j], matched[j]);
        }
#pragma unroll
        for (int j = 0; j <= i; j++)
            points[j] = bb_add_dot(points[j], row[j], half_way);
    }
}

/* `all` are the PRB's. */
BB_DEVICE const bb_complex *weights_of(const bb_complex *all, const Element &at)
{
    return all + at.k + (at.terms > 1 ? at.symbol * bb_weight_entries(at.layers) * BB_SUBCARRIERS : 0);
}

/* D times a stream, at the element. */
BB_DEVICE bb_complex ici_of(const bb_work *work, const Element &at, int stream)
{
    const bb_region *region = bb_work_region(work, at.prb);
    bb_complex sum = {0, 0};
#pragma unroll 1
    for (int reach = bb_ici_reach_on(work, at.prb), distance = -reach; distance <= reach; distance++)
        if (int step = bb_prb_step(at.k - distance); distance && bb_region_has(region, at.prb + step))
            sum = bb_add_product(
                sum, bb_ici_tap(work->plan, distance),
                work->streams[bb_grid_index(bb_cell_streams(&work->cell), at.prb + step, stream, at.symbol) + at.k -
                              distance - step * BB_SUBCARRIERS]);
    return sum;
}

/* What a null takes out of that, along its interferer's direction. */
BB_DEVICE bb_complex ici_along(const bb_work *work, const Element &at, int interferer)
{
    const bb_complex *direction = bb_interferer_direction(work, at.prb, interferer);
    bb_complex sum = {0, 0};
#pragma unroll 1
    for (int s = 0; s < bb_cell_streams(&work->cell); s++)
        sum = bb_add_dot(sum, bb_cscale(direction[s], bb_stream_weight(work, s)), ici_of(work, at, s));
    return bb_cscale(sum, -bb_null_depth(work, at.prb, interferer));
}

/* What the weights make of D times the grid. It is worked out where the batches will be, which costs the usual way no
 * registers, and waits in BB_BUFFER_POINTS. */
BB_DEVICE void equalize_ici(const bb_work *work, bb_channel_shape shape, const Element &at)
{
    const bb_complex *channel = bb_channel_on(work, at.prb);
    const bb_complex *inverse = weights_of(bb_weights_on(work, at.prb), at);
    auto *own = (bb_complex(*)[MAX_THREADS])((bb_complex *)bb_dynamic_shared() + bb_thread());
#pragma unroll 1
    for (int l = 0; l < at.layers; l++)
        *own[l] = bb_cmake(0, 0);
        /* Q is the streams' weights, and then a part for each interferer. */
#pragma unroll 1
    for (int i = -1; i < bb_interferers_on(work, at.prb); i++) {
        bb_complex along = i < 0 ? bb_cmake(0, 0) : ici_along(work, at, i);
#pragma unroll 1
        for (int s = 0; s < bb_cell_streams(&work->cell); s++) {
            bb_complex leak = i < 0 ? bb_cscale(ici_of(work, at, s), bb_stream_weight(work, s))
                                    : bb_cmul(bb_interferer_direction(work, at.prb, i)[s], along);
            leak = bb_cscale(leak, bb_stream_weight(work, s));
#pragma unroll 1
            for (int term = 0; term < at.terms; term++, leak = bb_cscale(leak, bb_symbol_time(at.symbol)))
#pragma unroll 1
                for (int l = 0; l < at.layers; l++)
                    *own[l] =
                        bb_add_dot(*own[l], channel[bb_channel_index(&work->cell, shape, at.k, term, l, s)], leak);
        }
    }
#pragma unroll 1
    for (int i = at.layers - 1; i >= 0; i--)
        *own[i] = bb_triangle_row(inverse, i, own[0], MAX_THREADS);
#pragma unroll 1
    for (int j = 0; j < at.layers; j++)
        bb_layer_points(work, at.prb, j)[at.symbol * BB_SUBCARRIERS + at.k] =
            bb_triangle_column(inverse, j, at.layers, own[0], MAX_THREADS);
}

/* The points wait where the batches were, so that one copy of the demappers' long code can serve all layers. */
template <int LAYERS>
BB_DEVICE void detect(const bb_work *work, const bb_complex *weights, const bb_llr_writer *llr_writers,
                      const Element &at, bb_complex (&matched)[LAYERS])
{
    static_assert(2 * sizeof(Slice<LAYERS>) >= sizeof(bb_complex) * LAYERS * MAX_THREADS, "they must fit");
    const bb_complex *gains = weights + bb_triangle_index(at.layers, 0) * BB_SUBCARRIERS;
    bb_complex *waiting = (bb_complex *)bb_dynamic_shared() + bb_thread(), points[LAYERS] = {}, gain = gains[0];
    solve(weights, at.layers, matched, points);
#pragma unroll
    for (int l = 0; l < LAYERS; l++)
        waiting[l * MAX_THREADS] = points[l];
#pragma unroll 1
    for (int l = 0; l < at.layers; l++) {
        bb_complex next = gains[bb_min(l + 1, at.layers - 1) * BB_SUBCARRIERS];
        bb_complex point = waiting[l * MAX_THREADS];
        if (llr_writers[l].ici_cfo != 0)
            point = bb_without_ici(point, work->points[llr_writers[l].kept + at.k], llr_writers[l].ici_cfo);
        bb_write_equalized(work, llr_writers[l], at.k, point, gain);
        gain = next;
    }
}

/* Detects the symbols that have erasures, and returns them. */
template <int LAYERS>
BB_DEVICE unsigned equalize_erasures(const bb_work *work, bb_channel_shape shape, bb_range range)
{
    static_assert(sizeof(bb_erasure_scratch<LAYERS>) <= 2 * (offsetof(Batch<LAYERS>, terms) + sizeof(Slice<LAYERS>)),
                  "it must fit");
    int prb = range.first + (int)blockIdx.x;
    const bb_region *region = bb_work_region(work, prb);
    unsigned erased = bb_symbols_with_erasures(work, prb, region->symbols & bb_range_symbols(range));
#pragma unroll 1
    for (int symbol = 0; erased >> symbol; symbol++)
        if (erased >> symbol & 1)
            bb_detect_around_erasures(
                work, {shape, prb, symbol, bb_interferers_on(work, prb), region->layers, bb_region_terms(work, region)},
                (bb_erasure_scratch<LAYERS> *)bb_dynamic_shared());
    return erased;
}

/* Two neighbouring threads have the same subcarrier, since shared memory serves such pairs twice as fast. */
template <int LAYERS>
BB_KERNEL void equalize(const bb_work &given, bb_channel_shape shape, bb_range range)
{
    /* As it is already. Knowing that saves the registers that twelve layers would spill. */
    bb_work work = given;
    work.cell.weighting = BB_WEIGHTS_PLAIN;
#ifdef __CUDACC__
    if (LAYERS < BB_MAX_DMRS_LAYERS) /* likewise for eight */
        __builtin_assume(work.cell.max_layers >= 0);
#endif
    static_assert(LAYERS <= BB_SUBCARRIERS, "the threads of a symbol make an LLR writer each");
    __shared__ bb_llr_writer llr_writers[BB_SYMBOLS][LAYERS];
    int prb = range.first + (int)blockIdx.x;
    const bb_region *region = bb_work_region(&work, prb);
    if (!region)
        return;
    if (bb_ici_reach_on(&work, prb)) {
        int symbol = range.symbol_start + bb_thread() / BB_SUBCARRIERS;
        if ((region->symbols & bb_range_symbols(range)) >> symbol & 1)
            equalize_ici(&work, shape,
                         {prb, symbol, bb_thread() % BB_SUBCARRIERS, region->layers, bb_region_terms(&work, region)});
    }
    unsigned erased = equalize_erasures<LAYERS>(&work, shape, range); /* its barriers come after that */
    Element at = {prb, range.symbol_start + bb_thread() / (2 * BB_SUBCARRIERS) * 2 + bb_thread() % 2,
                  bb_thread() / 2 % BB_SUBCARRIERS, region->layers,
                  shape.terms > 1 ? bb_region_terms(&work, region) : 1};
    bool has_data = (region->symbols & bb_range_symbols(range) & ~erased) >> at.symbol & 1;
    /* What `detect` needs waits here, as the matched filter has no register to spare. */
    __shared__ const bb_complex *weights[BB_SYMBOLS];
    __shared__ int layers;
    if (has_data && at.k < at.layers)
        llr_writers[at.symbol][at.k] = bb_equalizer_llr_writer(&work, region, at.k, prb, at.symbol);
    if (has_data && at.k == 0)
        weights[at.symbol] = weights_of(bb_weights_on(&work, prb), at);
    if (bb_thread() == 0)
        layers = at.layers;
    bb_complex matched[LAYERS] = {};
    match_all(&work, shape, range, at, has_data, matched);
    at.layers = layers;
    if (has_data)
        detect(&work, weights[at.symbol] + at.k, llr_writers[at.symbol], at, matched);
}

struct Variant {
    bb_kernel<bb_channel_shape, bb_range> kernel;
    size_t (*batch_bytes)(int terms);
};

template <int LAYERS>
constexpr Variant VARIANT = {bb_kernel_of<equalize<LAYERS>, MAX_THREADS, 3>, batch_bytes<LAYERS>};

static const Variant variants[BB_LAYER_CLASSES] = {VARIANT<1>, VARIANT<2>, VARIANT<4>, VARIANT<8>,
                                                   VARIANT<BB_MAX_DMRS_LAYERS>};

static size_t shared_bytes(const Variant *variant, int terms, bool with_interferers)
{
    return 2 * variant->batch_bytes(terms) + (with_interferers ? sizeof(Along) : 0);
}

static auto call(const bb_cuda_item *item)
{
    bb_channel_shape shape = bb_channel_shape_of(item);
    const Variant *variant = &variants[bb_layer_class(shape.layers)];
    int threads = bb_whole_warps(bb_ceil_div(item->range.symbols, 2) * 2 * BB_SUBCARRIERS);
    return variant->kernel(item->range.count, threads,
                           shared_bytes(variant, shape.terms, bb_cell_rejects_interference(&item->work->cell)), shape,
                           item->range);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    enum { USUAL_TERMS = 2 };
    for (const Variant *variant = variants; variant <= &variants[bb_layer_class(bb_cell_dmrs_layers(cell))];
         variant++) {
        if (!bb_allow_shared(variant->kernel, shared_bytes(variant, BB_MAX_TERMS, true), error) ||
            !bb_prepare_kernel(variant->kernel, MAX_THREADS,
                               shared_bytes(variant, USUAL_TERMS, bb_cell_rejects_interference(cell)), BB_SYMBOLS,
                               needs, error))
            return false;
    }
    return true;
}

const bb_cuda_stage bb_cuda_equalize_stage = {prepare, bb_launch_batch<call>};
