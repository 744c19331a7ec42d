/* `modulate`: a block for each PRB and few streams, and a thread for each element. It writes every stream, with zeros
 * where nothing is sent. */
#include "kernels/cuda/stage.cuh"

enum { MAX_THREADS = 192, STREAMS = 8, NO_LAYER = -1 };
static_assert(MAX_THREADS >= (int)BB_PRB_ELEMENTS && STREAMS <= (int)BB_SUBCARRIERS, "enough threads for either phase");

/* What a stream sends in one symbol of the PRB. */
struct Source {
    int first_point;
    float amplitude;                                 /* of a pilot's I and Q */
    uint16_t data, pilots, negative_re, negative_im; /* subcarriers, a bit each */
    uint8_t table, stride;
};

/* Without weights, port p is antenna p. */
BB_DEVICE int layer_on(const bb_work *work, const bb_region *region, int stream)
{
    if (bb_cell_is_sounded(&work->cell))
        return stream < region->layers ? stream : NO_LAYER;
    for (int layer = 0; layer < region->layers; layer++)
        if (work->plan->users[region->user[layer]].grant.dmrs.ports[region->user_layer[layer]] == stream)
            return layer;
    return NO_LAYER;
}

BB_DEVICE void add_pilots(const bb_work *work, const bb_user *user, int port, int nth, int prb, Source *source)
{
    const bb_dmrs *dmrs = &user->grant.dmrs;
    int pilots = bb_dmrs_pilots_per_prb(dmrs->type), group = bb_dmrs_cdm_group(dmrs->type, port);
    bb_gold gold = bb_gold_seek(&work->tables->gold, user->dmrs_seed[nth], 2 * pilots * prb);
    int bits = (int)bb_gold_next(&gold, 2 * pilots);
    source->amplitude = sqrtf((float)dmrs->cdm_groups_without_data / 2);
    for (int pilot = 0; pilot < pilots; pilot++, bits >>= 2) {
        int k = bb_dmrs_subcarrier(dmrs->type, group, pilot);
        int signs = bb_dmrs_cover(dmrs->type, port, pilot, nth & (dmrs->length - 1)) < 0 ? ~bits : bits;
        source->pilots |= 1 << k;
        source->negative_re |= (signs & 1) << k;
        source->negative_im |= (signs >> 1 & 1) << k;
    }
}

BB_DEVICE Source source_of(const bb_work *work, int prb, int stream, int symbol)
{
    const bb_region *region = bb_work_region(work, prb);
    int layer = region ? layer_on(work, region, stream) : NO_LAYER, nth = 0;
    Source source = {};
    if (layer == NO_LAYER)
        return source;
    const bb_user *user = &work->plan->users[region->user[layer]];
    source.first_point = user->first_point + bb_user_first_point(user, prb, symbol) + region->user_layer[layer];
    source.data = user->data_subcarriers[symbol];
    source.table = (uint8_t)(user->transport.bits_per_symbol / 2 - 1);
    source.stride = (uint8_t)user->transport.layers;
    while (nth < user->dmrs_sent && user->dmrs_symbol[nth] != symbol)
        nth++;
    if (nth < user->dmrs_sent)
        add_pilots(work, user, user->grant.dmrs.ports[region->user_layer[layer]], nth, prb, &source);
    return source;
}

BB_DEVICE bb_complex value_of(const bb_work *work, const Source &source, int k)
{
    if (source.data >> k & 1) {
        int point = source.first_point + __popc(source.data & ((1U << k) - 1)) * source.stride;
        return work->tables->points[source.table][__ldg(work->labels + point)];
    }
    float level = source.pilots >> k & 1 ? source.amplitude : 0;
    return bb_cmake(source.negative_re >> k & 1 ? -level : level, source.negative_im >> k & 1 ? -level : level);
}

static __global__ void __launch_bounds__(MAX_THREADS) modulate(bb_work work, bb_range range)
{
    __shared__ Source sources[BB_SYMBOLS][STREAMS];
    int prb = range.first + (int)blockIdx.x, first = (int)blockIdx.y * STREAMS, streams = bb_cell_streams(&work.cell);
    if (bb_thread() < range.symbols * STREAMS)
        sources[bb_thread() / STREAMS][bb_thread() % STREAMS] =
            source_of(&work, prb, first + bb_thread() % STREAMS, range.symbol_start + bb_thread() / STREAMS);
    __syncthreads();
    if (bb_thread() >= range.symbols * BB_SUBCARRIERS)
        return;
    bb_complex values[STREAMS], *out = work.streams + bb_grid_index(streams, prb, first, range.symbol_start);
#pragma unroll
    for (int i = 0; i < STREAMS; i++)
        values[i] = value_of(&work, sources[bb_thread() / BB_SUBCARRIERS][i], bb_thread() % BB_SUBCARRIERS);
#pragma unroll
    for (int i = 0; i < STREAMS; i++)
        if (first + i < streams)
            out[i * BB_PRB_ELEMENTS + bb_thread()] = values[i];
}

bool bb_cuda_modulate(const bb_cuda_job *job, bb_error *error)
{
    dim3 grid(job->range.count, bb_ceil_div(bb_cell_streams(&job->work->cell), STREAMS));
    int threads = (int)bb_round_up((size_t)job->range.symbols * BB_SUBCARRIERS, BB_WARP);
    return BB_LAUNCH(job, error, modulate, grid, threads, 0, *job->work, job->range);
}

bool bb_cuda_modulate_prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    float tiles = BB_SYMBOLS / (float)bb_ceil_div(bb_cell_streams(cell), STREAMS);
    return bb_occupy(modulate, MAX_THREADS, 0, tiles, needs, error);
}
