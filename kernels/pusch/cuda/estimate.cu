/* `estimate`: PUSCH channel estimation from DM-RS, in the two steps that kernels/pusch/cpu/estimate.c explains.
 *
 * A block has one PRB, one layer and a run of streams. It puts the LS estimates under the filter in shared memory, with
 * neighbouring threads reading neighbouring pilots. It then interpolates across frequency, with neighbouring threads
 * writing neighbouring streams. channel.cuh has the layout of the result. */
#include "kernels/pusch/cuda/channel.cuh"
#include "kernels/pusch/pilots.h"

/* In interpolation, a thread has one stream and a run of subcarriers. */
enum { STREAMS_PER_BLOCK = 32, RUN = 4, THREADS = STREAMS_PER_BLOCK * BB_SUBCARRIERS / RUN };

struct Pilots {
    alignas(16) float taps[BB_FILTER_PILOTS][BB_SUBCARRIERS];
    bb_complex weights[BB_MAX_TERMS][BB_MAX_DMRS_SYMBOLS][BB_FILTER_PILOTS];
    bb_complex phasor[BB_SUBCARRIERS];
    bb_complex ls[BB_MAX_TERMS][BB_FILTER_PILOTS][STREAMS_PER_BLOCK + 1];
};

/* A block's part of the work. */
struct Tile {
    int prb, layer, first_stream, streams;
    bb_complex *out; /* the PRB's channel */
};

/* The PRBs under the filter. */
struct Window {
    int before, after, per_prb, pilots;
};

BB_DEVICE void fetch_taps(const bb_work *work, const bb_layer *layer, int prb, const Window &window, Pilots *pilots)
{
    const bb_wiener_filter *filter = bb_layer_filter(work, layer, window.before, window.after);
    int first_output = BB_FILTER_LEAD - bb_pilot_subcarrier(layer, 0), k = bb_thread() % BB_SUBCARRIERS;
    int dc_pilot = bb_dc_pilot_from(layer, prb - window.before);
    for (int pilot = bb_thread() / BB_SUBCARRIERS; pilot < window.pilots; pilot += THREADS / BB_SUBCARRIERS)
        if (dc_pilot >= 0 && dc_pilot < window.pilots)
            pilots->taps[pilot][k] = bb_tap_without(filter, dc_pilot, pilot, first_output + k);
        else
            __pipeline_memcpy_async(&pilots->taps[pilot][k], &filter->taps[pilot][first_output + k], sizeof(float));
    __pipeline_commit();
}

/* Which pilot under the filter a thread works on. The threads form groups, each with one thread for each pilot. */
struct Place {
    int group, pilot, prb, pilot_of_prb;
};

BB_DEVICE Place place_in(const Tile &tile, const Window &window)
{
    int pilot = bb_thread() % window.pilots, prbs = (pilot >= window.per_prb) + (pilot >= 2 * window.per_prb);
    return {bb_thread() / window.pilots, pilot, tile.prb - window.before + prbs, pilot - prbs * window.per_prb};
}

/* A group for each DM-RS symbol. The last threads, which are in none of those, make the delay phasors. */
BB_DEVICE void make_weights(const bb_cell *cell, const bb_layer *layer, const Tile &tile, const Place &place,
                            Pilots *pilots)
{
    static_assert(BB_MAX_DMRS_SYMBOLS * BB_FILTER_PILOTS + BB_SUBCARRIERS <= THREADS, "a thread for each");
    int nth = place.group, k = bb_thread() - (THREADS - BB_SUBCARRIERS);
    if (k < 0 && nth >= bb_user_dmrs_symbols(layer->user))
        return;
    bb_complex phasor = bb_prb_delay_phasor(layer, k < 0 ? place.prb : tile.prb);
    if (k >= 0)
        pilots->phasor[k] = bb_subcarrier_delay_phasor(cell, layer, tile.prb, phasor, k);
    else
        for (int term = 0; term < layer->stats->terms; term++)
            pilots->weights[term][nth][place.pilot] =
                bb_pilot_weight(layer, term, nth, place.prb, phasor, place.pilot_of_prb);
}

/* A thread loads the pilots of several streams before it uses any. */
template <int SYMBOLS>
BB_DEVICE void ls_estimate(const bb_work *work, const bb_layer *layer, const Tile &tile, const Window &window,
                           const Place &place, Pilots *pilots)
{
    enum { AT_ONCE = 4 };
    int terms = layer->stats->terms, groups = THREADS / window.pilots;
    const bb_complex *elements = work->streams +
                                 bb_grid_index(bb_cell_streams(&work->cell), place.prb, tile.first_stream, 0) +
                                 bb_pilot_subcarrier(layer, place.pilot_of_prb);
    for (int first = place.group; place.group < groups && first < tile.streams; first += AT_ONCE * groups) {
        bb_complex received[AT_ONCE][SYMBOLS];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
#pragma unroll
            for (int nth = 0; nth < SYMBOLS; nth++)
                received[i][nth] = elements[bb_min(first + i * groups, tile.streams - 1) * BB_PRB_ELEMENTS +
                                            layer->user->dmrs_symbol[nth] * BB_SUBCARRIERS];
#pragma unroll 1
        for (int term = 0; term < terms; term++) {
            bb_complex sums[AT_ONCE] = {};
#pragma unroll
            for (int nth = 0; nth < SYMBOLS; nth++)
#pragma unroll
                for (int i = 0; i < AT_ONCE; i++)
                    sums[i] = bb_add_product(sums[i], pilots->weights[term][nth][place.pilot], received[i][nth]);
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++)
                if (first + i * groups < tile.streams)
                    pilots->ls[term][place.pilot][first + i * groups] = sums[i];
        }
    }
}

/* Picks the variant for the user's number of DM-RS symbols. */
template <int SYMBOLS = 1, class... Arguments>
BB_DEVICE void ls_estimate_any(int symbols, const Arguments &...arguments)
{
    if (symbols == SYMBOLS)
        ls_estimate<SYMBOLS>(arguments...);
    else if constexpr (SYMBOLS < BB_MAX_DMRS_SYMBOLS)
        ls_estimate_any<SYMBOLS + 1>(symbols, arguments...);
}

BB_DEVICE void interpolate(const bb_work *work, bb_channel_shape shape, const Tile &tile, int terms, int pilot_count,
                           const Pilots *pilots)
{
    const bb_cell *cell = &work->cell;
    int own = bb_thread() % STREAMS_PER_BLOCK, stream = tile.first_stream + own,
        first_k = bb_thread() / STREAMS_PER_BLOCK * RUN;
    for (int term = 0; own < tile.streams && term < terms; term++) {
        bb_complex sums[RUN] = {};
#pragma unroll 4
        for (int pilot = 0; pilot < pilot_count; pilot++)
#pragma unroll
            for (int i = 0; i < RUN; i++)
                sums[i] = bb_cadd(sums[i], bb_cscale(pilots->ls[term][pilot][own], pilots->taps[pilot][first_k + i]));
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            int k = first_k + i;
            bb_complex value = bb_cmul(pilots->phasor[k], sums[i]);
            tile.out[bb_channel_index(cell, shape, k, term, tile.layer, stream)] = value;
            if (term == 0 && work->dump_channel) {
                size_t row = (size_t)tile.layer * bb_cell_streams(cell) + stream;
                work->dump_channel[(row * cell->prbs + tile.prb) * BB_SUBCARRIERS + k] = value;
            }
        }
    }
}

/* Zeros for the terms that only other layers of the region have. */
BB_DEVICE void pad(const bb_cell *cell, bb_channel_shape shape, const Tile &tile, int first_term, int end_term)
{
    int own = bb_thread() % STREAMS_PER_BLOCK, first_k = bb_thread() / STREAMS_PER_BLOCK * RUN;
    for (int term = first_term; own < tile.streams && term < end_term; term++)
        for (int i = 0; i < RUN; i++)
            tile.out[bb_channel_index(cell, shape, first_k + i, term, tile.layer, tile.first_stream + own)] =
                bb_cmake(0, 0);
}

BB_KERNEL void estimate(const bb_work &work, bb_channel_shape shape, int first_prb, int run_bits)
{
    __shared__ Pilots pilots;
    int prb = first_prb + (int)(blockIdx.y >> run_bits),
        first_stream = (int)(blockIdx.y & ((1U << run_bits) - 1)) * STREAMS_PER_BLOCK;
    Tile tile = {prb, (int)blockIdx.x, first_stream,
                 bb_min(STREAMS_PER_BLOCK, bb_cell_streams(&work.cell) - first_stream), bb_channel_on(&work, prb)};
    const bb_region *region = bb_work_region(&work, prb);
    if (!region || tile.layer >= region->layers || tile.streams <= 0)
        return;
    bb_layer layer = bb_region_layer(&work, region, tile.layer);
    int before = bb_uses_neighbour(&layer, region, prb, prb - 1),
        after = bb_uses_neighbour(&layer, region, prb, prb + 1);
    int per_prb = bb_dmrs_pilots_per_prb(layer.type);
    Window window = {before, after, per_prb, (before + 1 + after) * per_prb};
    Place place = place_in(tile, window);
    int terms = layer.stats->terms;
    fetch_taps(&work, &layer, prb, window, &pilots);
    make_weights(&work.cell, &layer, tile, place, &pilots);
    __syncthreads();
    ls_estimate_any(bb_user_dmrs_symbols(layer.user), &work, &layer, tile, window, place, &pilots);
    __pipeline_wait_prior(0);
    __syncthreads();
    interpolate(&work, shape, tile, terms, window.pilots, &pilots);
    if (terms < shape.terms)
        pad(&work.cell, shape, tile, terms, bb_region_terms(&work, region));
}

static constexpr auto KERNEL = bb_kernel_of<estimate, THREADS>;

/* Layers count fastest, so that the blocks which read the same pilots run together. The low bits of blockIdx.y are the
 * run of streams. */
static auto call(const bb_cuda_item *item)
{
    const bb_cell *cell = &item->work->cell;
    bb_channel_shape shape = bb_channel_shape_of(item);
    int run_bits = 0;
    while (STREAMS_PER_BLOCK << run_bits < bb_cell_streams(cell))
        run_bits++;
    return KERNEL(dim3(shape.layers, item->range.count << run_bits), THREADS, 0, shape, item->range.first, run_bits);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    int blocks_per_prb = bb_cell_dmrs_layers(cell) * bb_ceil_div(bb_cell_streams(cell), STREAMS_PER_BLOCK);
    return bb_prepare_kernel(KERNEL, THREADS, 0, 1 / (float)blocks_per_prb, needs, error);
}

const bb_cuda_stage bb_cuda_estimate_stage = {prepare, bb_launch_batch<call>};
