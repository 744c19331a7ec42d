/* `unpack_beamform_demap`: `unpack`, `beamform` and `demap` in one, from packed samples to LLRs. Layers with
 * transform precoding go only as far as the beams' grid. */
#include "kernels/pusch/cuda/combine.cuh"
#include "kernels/pusch/cuda/llr_writer.cuh"

/* A PRB's. */
template <int LAYERS>
struct Demapping {
    bb_llr_writer llr_writers[LAYERS][BB_SUBGRID_SYMBOLS];
    bb_complex weights[LAYERS][BB_SUBCARRIERS];
    float sinrs[LAYERS];
};

/* The threads that have a PRB's elements in one symbol take a layer at a time. */
template <int LAYERS>
BB_DEVICE void fill(const bb_work *work, const bb_subgrid &subgrid, const bb_subgrid_element &at,
                    const bb_region *region, int first, int layers, Demapping<LAYERS> *own)
{
    static_assert(BB_SUBGRID_SYMBOLS <= (int)BB_SUBCARRIERS, "a thread for each LLR writer");
    int prb = subgrid.prb + at.prb;
#pragma unroll 1
    for (int l = at.nth; l < layers; l += subgrid.symbols.count) {
        own->weights[l][at.k] = bb_tracked_weight(work, region, first + l, prb, at.k);
        if (at.k < subgrid.symbols.count)
            own->llr_writers[l][at.k] =
                bb_demap_llr_writer(work, region, first + l, prb, bb_symbol_at(subgrid.symbols, at.k));
        if (at.k == 0)
            own->sinrs[l] = bb_sinr_on(work, prb)[first + l].mean;
    }
}

template <int LAYERS>
BB_KERNEL void unpack_beamform_demap(const bb_work &work, bb_subgrid all)
{
    __shared__ union {
        bb_combining<LAYERS> combining;
        Demapping<LAYERS> prbs[BB_SUBGRID_PRBS];
    } shared;
    bb_subgrid subgrid = bb_own_subgrid(all);
    int first = bb_own_depth(all) * LAYERS;
    bb_complex sums[LAYERS] = {};
    bb_combine(&work, subgrid, first, &shared.combining, sums);

    bb_subgrid_element at = bb_own_element(subgrid);
    const bb_region *region = at.exists ? bb_work_region(&work, subgrid.prb + at.prb) : nullptr;
    int layers = region ? bb_min(region->layers - first, LAYERS) : 0;
    Demapping<LAYERS> *own = &shared.prbs[at.prb];
    if (region)
        fill(&work, subgrid, at, region, first, layers, own);
    __syncthreads();
    /* The sums move down, so that one copy of the demappers' long code can serve all layers from registers. */
#pragma unroll 1
    for (int l = 0; l < layers; l++) {
        const bb_llr_writer &llr_writer = own->llr_writers[l][at.nth];
        if (llr_writer.waits)
            work.streams[llr_writer.kept + at.k] = sums[0];
        else
            bb_write_llrs(&work, llr_writer, at.k, bb_cmul(own->weights[l][at.k], sums[0]),
                          bb_track_gain(&work.cell, own->sinrs[l], subgrid.prb + at.prb, at.k));
#pragma unroll
        for (int i = 1; i < LAYERS; i++)
            sums[i - 1] = sums[i];
    }
}

static const bb_combiners kernels = {bb_kernel_of<unpack_beamform_demap<BB_FEW_LAYERS>, BB_SUBGRID_THREADS, 2>,
                                     bb_kernel_of<unpack_beamform_demap<BB_MANY_LAYERS>, BB_SUBGRID_THREADS, 2>};

static auto call(const bb_cuda_item *item)
{
    unsigned symbols = 0;
    for (int i = 0; i < item->plan->region_count; i++)
        symbols |= item->plan->regions[i].symbols;
    return bb_combiner_call(kernels, item, symbols);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_combiners(kernels, cell, BB_SUBGRID_SYMBOLS, BB_SUBGRID_SYMBOLS, needs, error);
}

const bb_cuda_stage bb_cuda_unpack_beamform_demap_stage = {prepare, bb_launch_batch<call>};
