/* `modulate_precode_pack`: `modulate`, `precode` and `pack` in one, from QAM indices to packed samples. A thread keeps
 * its element's layers in registers. A batch of antennas passes through shared memory twice: as values, of which a
 * thread packs a PRB, and as bytes, of which a warp writes a row. Reserved REs hold no PDSCH, and come from the
 * antennas' grid, where control channels have put them. */
#include "kernels/common/cuda/stage.cuh"
#include "kernels/ofdm/cuda/packed.cuh"
#include "kernels/ofdm/cuda/subgrid.cuh"
#include "kernels/ofdm/level.h"
#include "kernels/pdsch/resource_mapping.h"

enum { TILES = BB_SUBGRID_SYMBOLS * BB_SUBGRID_PRBS };
static_assert(BB_SUBGRID_ANTENNAS <= (int)BB_SUBCARRIERS, "a thread for each PRB of a batch");

/* Of a tile. Its place is kept here too, or finding it in the grid would hold registers that the layers need. */
struct Reserved {
    uint16_t subcarriers; /* a bit each */
    uint16_t prb, symbol;
};

template <int LAYERS>
struct Shared {
    union {
        bb_prb_content contents[TILES][LAYERS];
        bb_complex values[TILES * BB_SUBGRID_ANTENNAS][BB_SUBCARRIERS + 1]; /* the odd row is for the banks */
    };
    /* A row lies as far past a multiple of 4 as in the slot. */
    uint32_t rows[BB_SUBGRID_SYMBOLS * BB_SUBGRID_ANTENNAS][(BB_SUBGRID_PRBS * BB_MAX_PRB_BYTES + 6) / 4];
    bb_subgrid_weights<LAYERS> weights;
    uint32_t clips[TILES];
    Reserved reserved[TILES];
    int weight_prbs[BB_SUBGRID_PRBS];
};

/* A PRB of one symbol: its twelve threads share the work of finding what their layers send. */
template <int LAYERS>
BB_DEVICE void modulate(const bb_work *work, const bb_subgrid &subgrid, const bb_subgrid_element &at,
                        Shared<LAYERS> *shared, bb_complex (&points)[LAYERS])
{
    int tile = bb_thread() / BB_SUBCARRIERS;
#pragma unroll 1
    for (int l = at.k; at.exists && l < LAYERS; l += BB_SUBCARRIERS)
        shared->contents[tile][l] =
            bb_prb_content_of(work, subgrid.prb + at.prb, l, bb_symbol_at(subgrid.symbols, at.nth));
    if (at.exists && at.k == 0) {
        int prb = subgrid.prb + at.prb, symbol = bb_symbol_at(subgrid.symbols, at.nth);
        shared->reserved[tile] = {(uint16_t)bb_reserved_subcarriers(&work->plan->reserved, prb, symbol), (uint16_t)prb,
                                  (uint16_t)symbol};
    }
    __syncthreads();
#pragma unroll
    for (int l = 0; l < LAYERS; l++)
        points[l] = at.exists ? bb_re_value(work, &shared->contents[tile][l], at.k) : bb_cmake(0, 0);
    /* It is the same on every antenna, and there are fewer layers. */
    if (at.exists)
        bb_add_phase(work, bb_symbol_at(subgrid.symbols, at.nth), points);
}

/* Antennas beyond the cell's get nonsense, which is not packed. */
template <int LAYERS>
BB_DEVICE void precode(const bb_subgrid_element &at, const bb_complex (&points)[LAYERS], Shared<LAYERS> *shared)
{
#pragma unroll 2
    for (int own = 0; own < BB_SUBGRID_ANTENNAS; own++) {
        bb_complex sum = {0, 0};
#pragma unroll
        for (int l = 0; l < LAYERS; l += 2) {
            float4 pair = *(const float4 *)&shared->weights.prbs[at.prb].at[own][l];
            sum = bb_add_product(sum, points[l], bb_cmake(pair.x, pair.y));
            sum = bb_add_product(sum, points[l + 1], bb_cmake(pair.z, pair.w));
        }
        shared->values[bb_thread() / BB_SUBCARRIERS * BB_SUBGRID_ANTENNAS + own][at.k] = sum;
    }
}

BB_DEVICE void take_from_grid(const bb_work *work, Reserved at, int antenna, bb_complex *values)
{
    const bb_complex *row = work->grid + bb_grid_index(work->cell.antennas, at.prb, antenna, at.symbol);
#pragma unroll 1
    for (unsigned left = at.subcarriers; left; left &= left - 1) {
        int k = __ffs(left) - 1;
        bb_complex value[] = {row[k]};
        bb_add_phase(work, at.symbol, value);
        values[k] = value[0];
    }
}

template <int LAYERS>
BB_DEVICE void pack(const bb_work *work, const bb_subgrid &subgrid, int first_antenna, float gain,
                    Shared<LAYERS> *shared)
{
    const bb_cell *cell = &work->cell;
    int own = (int)(threadIdx.x % BB_SUBGRID_ANTENNAS), tile = (int)(threadIdx.x / BB_SUBGRID_ANTENNAS);
    int nth = tile / BB_SUBGRID_PRBS, prb = tile % BB_SUBGRID_PRBS;
    if (nth >= subgrid.symbols.count || prb >= subgrid.prbs || first_antenna + own >= cell->antennas)
        return;
    if (shared->reserved[tile].subcarriers)
        take_from_grid(work, shared->reserved[tile], first_antenna + own, shared->values[bb_thread()]);
    unsigned start = bb_packed_offset(cell, bb_symbol_at(subgrid.symbols, nth), first_antenna + own, subgrid.prb);
    uint8_t *out =
        (uint8_t *)shared->rows[nth * BB_SUBGRID_ANTENNAS + own] + start % 4 + bb_packed_offset(cell, 0, 0, prb);
    if (int clips = bb_prb_pack(bb_prb_format_of(cell), shared->values[bb_thread()], gain, out))
        atomicAdd(&shared->clips[tile], (uint32_t)clips);
}

/* In words, but for the bytes of a word that the row shares with its neighbour. */
BB_DEVICE void write_row(const uint32_t *row, unsigned start, unsigned bytes, char *samples)
{
    unsigned head = start % 4, end = head + bytes;
    char *out = samples + (start - head);
#pragma unroll 1
    for (unsigned first = 4 * (bb_thread() % BB_WARP); first < end; first += 4 * BB_WARP) {
        uint32_t word = row[first / 4];
        if (first >= head && first + 4 <= end) {
            *(uint32_t *)(out + first) = word;
            continue;
        }
#pragma unroll 1
        for (unsigned i = max(first, head); i < min(first + 4, end); i++)
            out[i] = (char)(word >> 8 * (i - first));
    }
}

template <int LAYERS>
BB_DEVICE void write_rows(const bb_work *work, const bb_subgrid &subgrid, int first_antenna,
                          const Shared<LAYERS> *shared)
{
    const bb_cell *cell = &work->cell;
#pragma unroll 1
    for (int row = bb_thread() / BB_WARP; row < subgrid.symbols.count * BB_SUBGRID_ANTENNAS;
         row += bb_threads() / BB_WARP) {
        int antenna = first_antenna + row % BB_SUBGRID_ANTENNAS;
        int symbol = bb_symbol_at(subgrid.symbols, row / BB_SUBGRID_ANTENNAS);
        if (antenna < cell->antennas)
            write_row(shared->rows[row], bb_packed_offset(cell, symbol, antenna, subgrid.prb),
                      bb_packed_offset(cell, 0, 0, subgrid.prbs), work->samples);
    }
}

template <int LAYERS>
BB_KERNEL void modulate_precode_pack(const bb_work &work, bb_subgrid all, float gain)
{
    __shared__ Shared<LAYERS> shared;
    bb_subgrid subgrid = bb_own_subgrid(all);
    bb_subgrid_element at = bb_own_element(subgrid);
    if (bb_thread() < TILES)
        shared.clips[bb_thread()] = 0;
    bb_find_weights(&work, subgrid, shared.weight_prbs);
    bb_fetch_weights(&work, subgrid, shared.weight_prbs, 0, 0, &shared.weights);
    __pipeline_commit();
    bb_complex points[LAYERS];
    modulate(&work, subgrid, at, &shared, points);
    __pipeline_wait_prior(0);
    __syncthreads();
#pragma unroll 1
    for (int first = 0; first < work.cell.antennas; first += BB_SUBGRID_ANTENNAS) {
        if (at.exists)
            precode(at, points, &shared);
        __syncthreads();
        bb_fetch_weights(&work, subgrid, shared.weight_prbs, 0, first + BB_SUBGRID_ANTENNAS, &shared.weights);
        __pipeline_commit();
        pack(&work, subgrid, first, gain, &shared);
        __pipeline_wait_prior(0);
        __syncthreads();
        write_rows(&work, subgrid, first, &shared);
    }
    if (int nth = bb_thread() / BB_SUBGRID_PRBS, prb = bb_thread() % BB_SUBGRID_PRBS;
        nth < subgrid.symbols.count && prb < subgrid.prbs)
        work.clips[bb_symbol_at(subgrid.symbols, nth) * work.cell.prbs + subgrid.prb + prb] = shared.clips[bb_thread()];
}

template <int LAYERS>
constexpr auto KERNEL = bb_kernel_of<modulate_precode_pack<LAYERS>, BB_SUBGRID_THREADS, (LAYERS > 16 ? 1 : 2)>;

static const bb_kernel<bb_subgrid, float> kernels[] = {KERNEL<4>, KERNEL<16>, KERNEL<BB_MAX_LAYERS>};

static int variant_for(int layers)
{
    return (layers > 4) + (layers > 16);
}

static auto call(const bb_cuda_item *item)
{
    return bb_subgrid_call(kernels[variant_for(item->plan->most_layers)], item->range, bb_range_symbols(item->range), 1,
                           bb_downlink_gain(&item->work->cell));
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    for (int i = 0; i <= variant_for(cell->max_layers); i++)
        if (!bb_prepare_kernel(kernels[i], BB_SUBGRID_THREADS, 0, TILES, needs, error))
            return false;
    return true;
}

const bb_cuda_stage bb_cuda_modulate_precode_pack_stage = {prepare, bb_launch_batch<call>};
