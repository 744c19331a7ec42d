/* The receiver's vectors on a GPU, as kernels/pucch/receiver.h describes them. A lane is a thread, a team is half a
 * warp, and the teams of a block share a PUCCH. */
#ifndef BB_KERNELS_PUCCH_CUDA_LANES_CUH
#define BB_KERNELS_PUCCH_CUDA_LANES_CUH

#include "kernels/ofdm/cuda/packed.cuh"
#include "kernels/uci/cuda/decode.cuh"

#define STEP BB_DEVICE
#define INLINE BB_DEVICE
#define IS_ONE_TEAM false
#define ROLLED _Pragma("unroll 1") /* the kernel is long enough as it is */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_FIXED(i, count) BB_UNROLL for (int i = 0; i < (count); i++)
#define EACH_TURN(i, count) ROLLED for (int i = 0; i < (count); i++)
#define EACH_SHARE(i, count)                                                                                           \
    ROLLED for (int i = bb_thread() / BB_PUCCH_LANES; i < (count); i += bb_threads() / BB_PUCCH_LANES)
#define EACH_THREAD(i, count) ROLLED for (int i = bb_thread(); i < (count); i += bb_threads())
#define EACH_LANE(k, count) if (int k = own_lane(); k < (count))
/* NOLINTEND(bugprone-macro-parentheses) */
#define LANE(vector, k) (vector)

using lanes = float;

struct alignas(8) row {
    lanes re, im;
};

enum {
    MAX_THREADS = 256,
    ROW_BYTES = BB_SUBCARRIERS * sizeof(row),
    ACROSS_BYTES = MAX_THREADS / BB_WARP * BB_PUCCH_LANES * sizeof(float),
};

INLINE int first_of(unsigned bits)
{
    return __ffs((int)bits) - 1;
}

INLINE int own_lane()
{
    return bb_thread() % BB_PUCCH_LANES;
}

INLINE unsigned own_team()
{
    return 0xffffU << (bb_thread() & BB_PUCCH_LANES);
}

INLINE lanes lane_numbers()
{
    return (float)own_lane();
}

INLINE lanes all_lanes(float value)
{
    return value;
}

INLINE lanes lanes_of_bits(unsigned bits)
{
    return bits >> own_lane() & 1 ? 1.0F : 0.0F;
}

INLINE lanes load_lanes(const float *values)
{
    return values[own_lane()];
}

INLINE void store_lanes(float *values, lanes vector)
{
    values[own_lane()] = vector;
}

INLINE lanes plus(lanes a, lanes b)
{
    return a + b;
}

INLINE lanes minus(lanes a, lanes b)
{
    return a - b;
}

INLINE lanes times(lanes a, lanes b)
{
    return a * b;
}

INLINE lanes over(lanes a, lanes b)
{
    return a / b;
}

INLINE lanes magnitudes(lanes vector)
{
    return fabsf(vector);
}

INLINE lanes roots_of(lanes vector)
{
    return sqrtf(vector);
}

INLINE float sum_of_lanes(lanes vector)
{
#pragma unroll
    for (int distance = BB_PUCCH_LANES / 2; distance > 0; distance /= 2)
        vector += __shfl_xor_sync(own_team(), vector, distance);
    return vector;
}

INLINE bb_complex sum_of_row(row value)
{
    return bb_cmake(sum_of_lanes(value.re), sum_of_lanes(value.im));
}

INLINE lanes ahead(lanes vector, int distance)
{
    return __shfl_down_sync(own_team(), vector, distance, BB_PUCCH_LANES);
}

INLINE lanes load_bytes(const int8_t *bytes)
{
    return bytes[own_lane()];
}

INLINE void store_bytes(int8_t *bytes, lanes vector)
{
    bytes[own_lane()] = (int8_t)bb_clamp(__float2int_rn(vector), -INT8_MAX, INT8_MAX);
}

INLINE int own_place_among(unsigned places)
{
    return __popc(places & ((1U << own_lane()) - 1));
}

INLINE row load_values(const float *values, unsigned places)
{
    return places >> own_lane() & 1 ? ((const row *)values)[own_place_among(places)] : row{0, 0};
}

INLINE void store_values(float *values, row value, unsigned places)
{
    if (places >> own_lane() & 1)
        ((row *)values)[own_place_among(places)] = value;
}

INLINE void push_means(float *window, row means)
{
    int k = own_lane(), from = 3 * (k % BB_PUCCH_GROUPS);
    row value = {__shfl_sync(own_team(), means.re, from, BB_PUCCH_LANES),
                 __shfl_sync(own_team(), means.im, from, BB_PUCCH_LANES)};
    __syncwarp(own_team());
    if (k < 2 * BB_PUCCH_GROUPS)
        value = ((const row *)window)[k + BB_PUCCH_GROUPS];
    __syncwarp(own_team());
    if (k < 3 * BB_PUCCH_GROUPS)
        ((row *)window)[k] = value;
    __syncwarp(own_team());
}

INLINE row smoothed(const float *window, const bb_pucch_filter *filter)
{
    row sum = {0, 0};
    if (own_lane() >= BB_SUBCARRIERS)
        return sum;
#pragma unroll 4
    for (int i = 0; i < 3 * BB_PUCCH_GROUPS; i++) {
        row mean = ((const row *)window)[i];
        float tap = filter->taps[i][own_lane() / 3][0];
        sum = {fmaf(tap, mean.re, sum.re), fmaf(tap, mean.im, sum.im)};
    }
    return sum;
}

INLINE row phasors_of(lanes cycles)
{
    row phasor;
    sincospif(2 * cycles, &phasor.im, &phasor.re);
    return phasor;
}

INLINE float lane_of(lanes vector, int k)
{
    return __shfl_sync(own_team(), vector, k, BB_PUCCH_LANES);
}

INLINE row row_at(const void *rows, int index)
{
    return own_lane() < BB_SUBCARRIERS ? ((const row *)rows)[index * BB_SUBCARRIERS + own_lane()] : row{0, 0};
}

INLINE void set_row(void *rows, int index, row value)
{
    if (own_lane() < BB_SUBCARRIERS)
        ((row *)rows)[index * BB_SUBCARRIERS + own_lane()] = value;
}

INLINE bb_complex value_at(const void *rows, int index, int k)
{
    row value = ((const row *)rows)[index * BB_SUBCARRIERS + k];
    return bb_cmake(value.re, value.im);
}

struct held {
    row value;
};

INLINE void hold(held *place, row value)
{
    place->value = value;
}

INLINE bb_complex held_value(const held *place, int k)
{
    return bb_cmake(lane_of(place->value.re, k), lane_of(place->value.im, k));
}

INLINE bool is_first_thread()
{
    return bb_thread() == 0;
}

INLINE void sync_team()
{
    __syncwarp(own_team());
}

INLINE void sync_teams()
{
    __syncthreads();
}

INLINE lanes across_teams(void *room, lanes vector)
{
    vector += __shfl_xor_sync(~0U, vector, BB_PUCCH_LANES);
    if (bb_threads() == BB_WARP)
        return vector;
    float *parts = (float *)room + own_lane();
    __syncthreads(); /* the call before may still be reading */
    if (bb_thread() % BB_WARP < BB_PUCCH_LANES)
        parts[bb_thread() / BB_WARP * BB_PUCCH_LANES] = vector;
    __syncthreads();
    vector = 0;
#pragma unroll 2
    for (int warp = 0; warp < bb_threads() / BB_WARP; warp++)
        vector += parts[warp * BB_PUCCH_LANES];
    return vector;
}

INLINE row received_row(const bb_work *work, bool packed, int prb, int antenna, int symbol)
{
    const bb_cell *cell = &work->cell;
    if (own_lane() >= BB_SUBCARRIERS)
        return {0, 0};
    if (!packed)
        return ((const row *)(work->grid + bb_grid_index(cell->antennas, prb, antenna, symbol)))[own_lane()];
    bb_complex value[] = {bb_prb_element(bb_prb_format_of(cell),
                                         (const uint8_t *)work->samples + bb_packed_offset(cell, symbol, antenna, prb),
                                         own_lane())};
    bb_remove_phase(work, symbol, value);
    return {value[0].re, value[0].im};
}

BB_INLINE int decoder_bytes(bb_uci_code code)
{
    return bb_uci_shared_bytes(code);
}

/* The first warp decodes, and tells the others. */
INLINE bb_uci_decoded decode_part(const bb_work *work, bb_uci_code code, int8_t *llrs, uint32_t *words, void *room,
                                  void *across)
{
    if (bb_thread() < BB_WARP) {
        auto llr_at = [=](int i) { return (int)llrs[i]; };
        bb_uci_decoded decoded = bb_decode_uci(work->tables, code, llr_at, words, llrs, room);
        if (is_first_thread())
            *(bb_uci_decoded *)across = decoded;
    }
    __syncthreads();
    bb_uci_decoded decoded = *(const bb_uci_decoded *)across;
    __syncthreads();
    return decoded;
}

#endif
