/* `track`: a block for each layer of each user, whose values stay in shared memory. */
#include "kernels/pusch/track.h"

#include "kernels/common/cuda/stage.cuh"
#include "kernels/pusch/low_papr_dmrs.h"

enum { THREADS = 288, SEEK_PRBS = 4 };
static_assert(SEEK_PRBS * BB_SUBCARRIERS <= (int)BB_GOLD_STEP, "their pilots are one step of the sequence");

/* Where each PRB of the grant has the layer, and the bits of its pilots. */
struct Places {
    uint64_t bits[BB_MAX_DMRS_SYMBOLS][BB_MAX_PRBS / SEEK_PRBS + 1];
    bb_base_sequence sequences[BB_MAX_DMRS_SYMBOLS]; /* instead, with transform precoding */
    uint8_t streams[BB_MAX_PRBS];
};

BB_DEVICE void find_places(const bb_work *work, int u, int layer, Places *places)
{
    const bb_user *user = &work->plan->users[u];
    int bits = 2 * bb_dmrs_pilots_per_prb(user->grant.dmrs.type), runs = bb_ceil_div(user->grant.prbs, SEEK_PRBS);
    for (int i = bb_thread(); i < user->dmrs_sent * runs; i += THREADS) {
        bb_gold gold = bb_gold_seek(&work->tables->gold, user->dmrs_c_init[i / runs],
                                    bits * (user->grant.prb_start + i % runs * SEEK_PRBS));
        places->bits[i / runs][i % runs] = bb_gold_next(&gold, bits * SEEK_PRBS);
    }
    if (user->grant.transform_precoding && bb_thread() < user->dmrs_sent)
        places->sequences[bb_thread()] = bb_low_papr_dmrs(work->tables, user, bb_thread());
    for (int i = bb_thread(); i < user->grant.prbs; i += THREADS)
        places->streams[i] =
            (uint8_t)(bb_region_first_layer(bb_work_region(work, user->grant.prb_start + i), u) + layer);
}

/* `values` are [DM-RS symbol][value]. */
BB_DEVICE void ls_estimate(const bb_work *work, const bb_user *user, int layer, const Places *places,
                           bb_complex *values)
{
    int pilots = bb_dmrs_pilots_per_prb(user->grant.dmrs.type), count = bb_track_values(user);
    int dc_value = bb_grant_dc_pilot(&work->cell, &user->grant, layer);
    for (int i = bb_thread(); i < count; i += THREADS) {
        int prb = i / pilots, place = 2 * (i - prb / SEEK_PRBS * SEEK_PRBS * pilots);
        const bb_complex *pilot =
            work->streams +
            bb_grid_index(bb_cell_streams(&work->cell), user->grant.prb_start + prb, places->streams[prb], 0) +
            bb_track_subcarrier(user, layer, i - prb * pilots);
        bb_complex received[BB_MAX_DMRS_SYMBOLS];
#pragma unroll
        for (int nth = 0; nth < BB_MAX_DMRS_SYMBOLS; nth++)
            received[nth] = pilot[user->dmrs_symbol[bb_min(nth, user->dmrs_sent - 1)] * BB_SUBCARRIERS];
#pragma unroll
        for (int nth = 0; nth < BB_MAX_DMRS_SYMBOLS; nth++)
            if (nth < user->dmrs_sent) {
                int bits = (int)(places->bits[nth][prb / SEEK_PRBS] >> place & 3);
                bb_complex weight = bb_track_ls_weight(user, layer, nth, i, bits);
                if (user->grant.transform_precoding)
                    weight = bb_track_low_papr_weight(
                        user, nth, i, bb_base_sequence_value(&work->tables->low_papr, places->sequences[nth], i));
                values[nth * count + i] = i == dc_value ? bb_cmake(0, 0) : bb_cmul(weight, received[nth]);
            }
    }
}

BB_DEVICE float find_slope(const bb_cell *cell, const bb_user *user, const bb_complex *values)
{
    float slope = bb_cell_on_time_slope(cell);
    int count = bb_track_values(user);
    for (int lag = bb_track_next_lag(user, 0); lag; lag = bb_track_next_lag(user, lag)) {
        bb_complex sum = {0, 0};
        for (int nth = 0; nth < user->dmrs_sent; nth++)
            for (int i = bb_thread(); i < count - lag; i += THREADS)
                sum = bb_add_dot(sum, values[nth * count + i], values[nth * count + i + lag]);
        slope = bb_track_refine(user, slope, lag, bb_block_sum<THREADS>(sum));
    }
    return slope;
}

/* `active` values of a symbol have not been made zero. It ends with a barrier. */
BB_DEVICE void fit(const bb_cell *cell, const bb_user *user, int layer, const bb_complex *values, int active,
                   bb_track *out)
{
    __shared__ bb_complex totals[BB_MAX_DMRS_SYMBOLS];
    float slope = find_slope(cell, user, values), energy = 0;
    int count = bb_track_values(user);
    bb_complex sums[BB_MAX_DMRS_SYMBOLS] = {};
    for (int i = bb_thread(); i < count; i += THREADS) {
        bb_complex phasor = bb_cexpj(slope * (float)bb_track_subcarrier(user, layer, i));
#pragma unroll
        for (int nth = 0; nth < BB_MAX_DMRS_SYMBOLS; nth++)
            if (nth < user->dmrs_sent) {
                sums[nth] = bb_add_dot(sums[nth], phasor, values[nth * count + i]);
                energy += bb_cpower(values[nth * count + i]);
            }
    }
#pragma unroll
    for (int nth = 0; nth < BB_MAX_DMRS_SYMBOLS; nth++) {
        bb_complex total = nth < user->dmrs_sent ? bb_block_sum<THREADS>(sums[nth]) : sums[nth];
        if (bb_thread() == 0)
            totals[nth] = total;
    }
    energy = bb_block_sum<THREADS>(bb_cmake(energy, 0)).re;
    if (bb_thread() == 0)
        *out = bb_track_finish(user, active, slope, totals, energy);
    __syncthreads();
}

/* A thread for each PRB. One that is jammed keeps the noise that the first fit left, and its values become zeros. */
BB_DEVICE void track_layer(const bb_work *work, int u, int layer, bb_complex *values)
{
    static_assert(THREADS >= (int)BB_MAX_PRBS, "a thread for each");
    __shared__ bb_track_model model;
    const bb_user *user = &work->plan->users[u];
    bb_track *track = &bb_user_tracks(work, u)[layer];
    int pilots = bb_dmrs_pilots_per_prb(user->grant.dmrs.type), count = bb_track_values(user), own = bb_thread();
    int active = count - (bb_grant_dc_pilot(&work->cell, &user->grant, layer) >= 0);
    bool has_prb = own < user->grant.prbs, jammed = false;
    float noise = 0;
#pragma unroll 1
    for (int pass = 0, fitted = 0; pass < 2 && active != fitted; pass++) {
        fit(&work->cell, user, layer, values, fitted = active, track);
        if (own < user->dmrs_sent * pilots)
            bb_track_model_fill(&model, &work->cell, user, layer, track, own);
        __syncthreads();
        if (has_prb && !jammed)
            noise = bb_track_prb_noise(&model, user, values, count, own);
        jammed = pass == 0 && has_prb && bb_track_is_jammed(&model, user, noise);
        for (int i = 0; jammed && i < user->dmrs_sent * pilots; i++)
            values[i / pilots * count + own * pilots + i % pilots] = bb_cmake(0, 0);
        active -=
            (int)bb_block_sum<THREADS>(bb_cmake(jammed ? (float)bb_track_prb_values(&model, user, own) : 0, 0)).re;
    }
    float sinr = has_prb ? *bb_tracked_sinr(work, u, layer, own) = bb_track_prb_sinr(&model, user, track, noise) : 0;
    sinr = bb_block_sum<THREADS>(bb_cmake(sinr, 0)).re;
    if (own == 0)
        track->sinr = sinr / (float)user->grant.prbs;
}

BB_KERNEL void track(const bb_work &work, int first_user)
{
    __shared__ Places places;
    int u = first_user + (int)blockIdx.x, layer = (int)blockIdx.y;
    const bb_user *user = &work.plan->users[u];
    bb_complex *values = (bb_complex *)bb_dynamic_shared();
    if (layer >= user->transport.layers)
        return;
    find_places(&work, u, layer, &places);
    __syncthreads();
    ls_estimate(&work, user, layer, &places, values);
    __syncthreads();
    track_layer(&work, u, layer, values);
}

static constexpr auto KERNEL = bb_kernel_of<track, THREADS, 3>;

static auto call(const bb_cuda_item *item)
{
    int layers = 0, values = 0;
    for (int u = item->range.first; u < item->range.first + item->range.count; u++) {
        const bb_user *user = &item->plan->users[u];
        layers = bb_max(layers, user->transport.layers);
        values = bb_max(values, user->dmrs_sent * bb_track_values(user));
    }
    return KERNEL(dim3(item->range.count, layers), THREADS, values * sizeof(bb_complex), item->range.first);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    enum { MOST_BYTES = sizeof(bb_complex) * BB_MAX_DMRS_SYMBOLS * BB_MAX_TRACK_VALUES, USUAL_SYMBOLS = 2 };
    size_t usual = sizeof(bb_complex) * USUAL_SYMBOLS * bb_dmrs_pilots_per_prb(1) * cell->prbs;
    return bb_allow_shared(KERNEL, MOST_BYTES, error) && bb_prepare_kernel(KERNEL, THREADS, usual, 1, needs, error);
}

const bb_cuda_stage bb_cuda_track_stage = {prepare, bb_launch_batch<call>};
