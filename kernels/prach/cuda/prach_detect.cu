/* `prach_detect`. One block for each occasion makes a panel of its beams orthonormal, and a block for each later beam
 * then takes that panel out of it. A block for each beam also does a round of subspace iteration. At last a block for
 * each root correlates. Up to one panel of branches, that is two launches. */
#include "kernels/ofdm/cuda/stockham.cuh"
#include "kernels/prach/detect.h"

enum { THREADS = 512, PANEL = BB_PRACH_SHORT_BEAMS };

/* What the trailer of a beam has. All but the first are only in that of beam 0. */
enum { ENERGY_BEFORE, BRANCHES_ENERGY, WIDEBAND_ENERGY, CORRELATION };

BB_DEVICE float *beam_of(const bb_work &work, const bb_planned_prach *own, int beam)
{
    return bb_prach_bins(&work, own, own->branches + beam);
}

BB_DEVICE bb_complex bin_of(const float *row, int half, int bin)
{
    return bb_cmake(row[bin], row[half + bin]);
}

/* A beam becomes `kept` times itself, plus a `factor` times its projections on some rows. Returns its new energy. */
BB_DEVICE float project(const float *rows, int count, int half, float kept, float factor, float *beam)
{
    __shared__ bb_complex weights[BB_MAX_ANTENNAS * BB_MAX_PRACH_SEGMENTS];
    int stride = bb_prach_row_values(half), lane = bb_thread() % BB_WARP;
    for (int j = bb_thread() / BB_WARP; j < count; j += THREADS / BB_WARP) {
        bb_complex sum = bb_cmake(0, 0);
        for (int i = lane; i < half; i += BB_WARP)
            sum = bb_add_dot(sum, bin_of(rows + j * stride, half, i), bin_of(beam, half, i));
        sum = bb_team_sum<BB_WARP>(sum);
        if (lane == 0)
            weights[j] = bb_cscale(sum, factor);
    }
    __syncthreads();
    float energy = 0;
    for (int i = bb_thread(); i < half; i += THREADS) {
        bb_complex sum = bb_cscale(bin_of(beam, half, i), kept);
        for (int j = 0; j < count; j++)
            sum = bb_add_product(sum, weights[j], bin_of(rows + j * stride, half, i));
        beam[i] = sum.re;
        beam[half + i] = sum.im;
        energy += bb_cpower(sum);
    }
    return bb_block_sum<THREADS>(bb_cmake(energy, 0)).re;
}

/* Each beam begins as the sum of some branches. */
BB_DEVICE void begin_beams(const bb_work &work, const bb_planned_prach *own)
{
    int half = own->half;
    bb_complex totals = bb_cmake(0, 0); /* the energy in the bins, and in the trailers */
    for (int j = 0; j < own->beams; j++) {
        float *beam = beam_of(work, own, j), energy = 0;
        for (int i = bb_thread(); i < 2 * half; i += THREADS) {
            float sum = 0;
            for (int b = j; b < own->branches; b += own->beams) {
                float value = bb_prach_bins(&work, own, b)[i];
                sum += value;
                totals.re += value * value;
            }
            beam[i] = sum;
            energy += sum * sum;
        }
        energy = bb_block_sum<THREADS>(bb_cmake(energy, 0)).re;
        if (bb_thread() == 0)
            beam[2 * half + ENERGY_BEFORE] = energy;
    }
    for (int b = bb_thread(); b < own->branches; b += THREADS)
        totals.im += bb_prach_bins(&work, own, b)[2 * half];
    totals = bb_block_sum<THREADS>(totals);
    if (bb_thread() == 0) {
        beam_of(work, own, 0)[2 * half + BRANCHES_ENERGY] = totals.re;
        beam_of(work, own, 0)[2 * half + WIDEBAND_ENERGY] = totals.im;
    }
}

/* How many of an occasion's beams, from `first` on, take part in a round. */
BB_INLINE int beams_from(const bb_planned_prach *own, int round, int first)
{
    return own->ends && round <= bb_prach_rounds(own) ? bb_max(own->beams - first, 0) : 0;
}

BB_KERNEL void orthonormalize(const bb_work &work, int first_occasion, int round, int first)
{
    const bb_planned_prach *own = &bb_plan_prachs(work.plan)[first_occasion + (int)blockIdx.y];
    int half = own->half, end = first + bb_min(beams_from(own, round, first), PANEL);
    bool begins = end > first && round == 0 && first == 0;
    float correlation = 0;
    if (begins)
        begin_beams(work, own);
    for (int j = first; j < end; j++) {
        float *beam = beam_of(work, own, j), before = beam[2 * half + ENERGY_BEFORE];
        float after = project(beam_of(work, own, first), j - first, half, 1, -1, beam);
        if (bb_prach_beam_needs_more(before, after))
            after = project(beam_of(work, own, 0), j, half, 1, -1, beam);
        float gain = bb_prach_beam_gain(before, after);
        for (int i = bb_thread(); i < 2 * half; i += THREADS)
            beam[i] *= gain;
        correlation += bb_prach_beam_correlation(own->length, j, before, after);
        __syncthreads();
    }
    if (begins && bb_thread() == 0)
        beam_of(work, own, 0)[2 * half + CORRELATION] = correlation;
}

/* For the beams from `first` on. With 0 that is a round's iteration, and otherwise they lose the panel before them. */
BB_KERNEL void update(const bb_work &work, int first_occasion, int round, int first)
{
    const bb_planned_prach *own = &bb_plan_prachs(work.plan)[first_occasion + (int)blockIdx.y];
    if ((int)blockIdx.x >= beams_from(own, round, first))
        return;
    int half = own->half;
    float *beam = beam_of(work, own, first + (int)blockIdx.x);
    if (first > 0) {
        project(beam_of(work, own, first - PANEL), PANEL, half, 1, -1, beam);
        return;
    }
    float factor = 1 / beam_of(work, own, 0)[2 * half + BRANCHES_ENERGY];
    float energy = project(bb_prach_bins(&work, own, 0), own->branches, half, 0, factor, beam);
    if (bb_thread() == 0)
        beam[2 * half + ENERGY_BEFORE] = energy;
}

/* Half of a profile, over some rows. */
template <int SIZE>
BB_DEVICE void correlate_rows(const bb_work &work, const bb_planned_prach *own, int inverse, const float *rows,
                              int count, int odd, float *profile)
{
    constexpr int EACH = SIZE / BB_RADIX;
    bb_complex reference[BB_RADIX], values[BB_RADIX];
    float powers[BB_RADIX] = {};
#pragma unroll
    for (int i = 0; i < BB_RADIX; i++)
        reference[i] =
            bb_prach_reference(bb_prach_tables_of(&work, own), own->length, inverse, odd, bb_thread() + i * EACH);
    for (int row = 0; row < count; row++, rows += bb_prach_row_values(own->half)) {
#pragma unroll
        for (int i = 0; i < BB_RADIX; i++) {
            int k = bb_thread() + i * EACH;
            values[i] = k < own->length ? bb_conj_mul(bin_of(rows, own->half, k), reference[i]) : bb_cmake(0, 0);
        }
        bb_stockham(values);
#pragma unroll
        for (int i = 0; i < BB_RADIX; i++)
            powers[i] += bb_cpower(values[i]);
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < BB_RADIX; i++)
        profile[odd * SIZE + bb_thread() + i * EACH] = powers[i];
    __syncthreads();
}

/* Whether a share passes the threshold, or with the next one a gate. */
template <int SIZE>
BB_DEVICE bool passes(const float *shares, int count, float threshold, float gate)
{
    float any = 0;
    for (int i = bb_thread(); i < count; i += SIZE / BB_RADIX)
        any += shares[i] > threshold || shares[i] + shares[(i + 1) & (count - 1)] > gate ? 1 : 0;
    return bb_block_sum<SIZE / BB_RADIX>(bb_cmake(any, 0)).re > 0;
}

template <int SIZE>
BB_KERNEL void correlate(const bb_work &work, int first_occasion)
{
    __shared__ float shares[2 * SIZE], raw[2 * SIZE];
    int occasion = first_occasion + (int)blockIdx.y, root = (int)blockIdx.x;
    const bb_planned_prach *own = &bb_plan_prachs(work.plan)[occasion];
    if (!own->ends || own->size != SIZE || root >= own->roots)
        return;
    int first = own->first_of_root[root], end = own->first_of_root[root + 1], inverse = own->sequences[first].inverse;
    const float *beams = beam_of(work, own, 0), *trailer = beams + 2 * own->half;
    /* The even shares, the odd ones, and then both halves of the raw profile. */
    bool goes_on = true;
#pragma unroll 1
    for (int step = 0; goes_on && step < 4; step++) {
        correlate_rows<SIZE>(work, own, inverse, step < 2 ? beams : bb_prach_bins(&work, own, 0),
                             step < 2 ? own->beams : own->branches, step % 2, step < 2 ? shares : raw);
        goes_on = step > 1 || passes<SIZE>(shares, SIZE << step, own->threshold, step ? INFINITY : own->gate);
    }
    const bb_prach_profiles profiles = {shares, raw, trailer[BRANCHES_ENERGY], trailer[WIDEBAND_ENERGY],
                                        trailer[CORRELATION]};
    for (int preamble = first + bb_thread(); preamble < end; preamble += SIZE / BB_RADIX)
        bb_prach_peaks(work.preambles, occasion)[preamble] =
            goes_on ? bb_prach_find(own, &profiles, preamble) : bb_prach_peak{};
}

static constexpr auto ORTHONORMALIZE = bb_kernel_of<orthonormalize, THREADS, 1>;
static constexpr auto UPDATE = bb_kernel_of<update, THREADS, 1>;
template <int SIZE>
static constexpr auto CORRELATE = bb_kernel_of<correlate<SIZE>, SIZE / BB_RADIX, 1>;

/* The most that any of an item's occasions has of something. */
template <class Function>
static int most_of(const bb_cuda_item *item, Function count)
{
    int most = 0;
    for (int i = item->range.first; i < item->range.first + item->range.count; i++)
        most = bb_max(most, count(&bb_plan_prachs(item->plan)[i]));
    return most;
}

template <int SIZE>
static auto call_correlate(const bb_cuda_item *item)
{
    int roots =
        most_of(item, [](const bb_planned_prach *own) { return own->ends && own->size == SIZE ? own->roots : 0; });
    return CORRELATE<SIZE>(dim3(roots, item->range.count), SIZE / BB_RADIX, bb_stockham_bytes(SIZE), item->range.first);
}

static bool launch(const bb_cuda_batch *batch, bb_error *error)
{
    for (int round = 0, first = 0; round <= BB_PRACH_MOST_ROUNDS;
         first = (first + PANEL) % BB_PRACH_LONG_BEAMS, round += !first) {
        auto beams = [=](const bb_cuda_item *item) {
            return most_of(item, [=](const bb_planned_prach *own) { return beams_from(own, round, first); });
        };
        auto call_update = [=](const bb_cuda_item *item) {
            return UPDATE(dim3(round || first ? beams(item) : 0, item->range.count), THREADS, 0, item->range.first,
                          round, first);
        };
        auto call_orthonormalize = [=](const bb_cuda_item *item) {
            return ORTHONORMALIZE(dim3(beams(item) > 0, item->range.count), THREADS, 0, item->range.first, round,
                                  first);
        };
        if (!bb_launch_variants(call_update, batch, error) || !bb_launch_variants(call_orthonormalize, batch, error))
            return false;
    }
    return bb_launch_batch<call_correlate<BB_PRACH_SHORT_SIZE>, call_correlate<BB_PRACH_LONG_SIZE>>(batch, error);
}

template <int SIZE>
static bool prepare_correlate(bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(CORRELATE<SIZE>, SIZE / BB_RADIX, bb_stockham_bytes(SIZE), 1.0f / 8, needs, error);
}

static bool prepare(const bb_cell *, bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(ORTHONORMALIZE, THREADS, 0, 1, needs, error) &&
           bb_prepare_kernel(UPDATE, THREADS, 0, 1, needs, error) &&
           prepare_correlate<BB_PRACH_SHORT_SIZE>(needs, error) && prepare_correlate<BB_PRACH_LONG_SIZE>(needs, error);
}

const bb_cuda_stage bb_cuda_prach_detect_stage = {prepare, launch};
