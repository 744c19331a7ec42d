/* `weights`: cuBLAS forms H^H H of every subcarrier, all terms against all, unless our own kernel has the cell. A block
 * for each PRB collects or forms that as a polynomial in time, and takes the interferers out. It then factors that, a
 * thread for each subcarrier and symbol, in registers. See kernels/pusch/weights.h.
 *
 * A PRB's weights are kept as [symbol][entry][subcarrier]. A channel that does not change has symbol 0 only. */
#include "kernels/pusch/cuda/gram.cuh"
#include "kernels/pusch/cuda/residual.cuh"
#include "kernels/pusch/weights.h"

/* Half the symbols at a time, so that several blocks fit an SM even with twelve layers. */
enum { THREADS = 3 * BB_WARP, POWERS = 2 * BB_MAX_TERMS - 1 };

/* A team of neighbouring threads shares a subcarrier's H^H H, or a layer's SINR. */
enum { TEAM = THREADS / BB_SUBCARRIERS };
static_assert(THREADS / TEAM >= BB_MAX_DMRS_LAYERS, "a team for each layer");

template <int LAYERS>
struct Factoring {
    bb_complex gram[POWERS][LAYERS * (LAYERS + 1) / 2][BB_SUBCARRIERS]; /* a polynomial in time */
    union {
        bb_complex along[BB_MAX_TERMS * LAYERS][BB_SUBCARRIERS]; /* u^H D H, of one interferer */
        float sinr[LAYERS][BB_PRB_ELEMENTS];
    };
};

/* A lower triangle. Every loop over it is unrolled, which is what keeps it in registers. */
template <int LAYERS>
struct Triangle {
    bb_complex at[LAYERS][LAYERS];
};

/* Adds a thread's streams to the product of two terms of D H. */
template <int LAYERS>
BB_DEVICE void add_products(const bb_work *work, const bb_complex *left, const bb_complex *right, int layers,
                            Triangle<LAYERS> &sums)
{
    int streams = bb_cell_streams(&work->cell);
    const float *weights = bb_streams_are_weighted(work) ? work->antenna_weights->weight : nullptr;
    /* With few layers there are registers for the loads of several streams at once. */
#pragma unroll(LAYERS <= 4 ? 4 : 1)
    for (int stream = bb_thread() % TEAM; stream < streams; stream += TEAM) {
        float power = weights ? weights[stream] * weights[stream] : 1;
        bb_complex a[LAYERS], b[LAYERS];
#pragma unroll
        for (int l = 0; l < LAYERS; l++) {
            a[l] = l < layers ? bb_cscale(left[l * streams + stream], power) : bb_cmake(0, 0);
            b[l] = l < layers ? right[l * streams + stream] : bb_cmake(0, 0);
        }
#pragma unroll
        for (int i = 0; i < LAYERS; i++)
#pragma unroll
            for (int j = 0; j <= i; j++)
                sums.at[i][j] = bb_add_dot(sums.at[i][j], a[i], b[j]);
    }
}

/* H^H D D H, from a PRB's channel. */
template <int LAYERS>
BB_DEVICE void make_powers(const bb_work *work, const bb_complex *channel, bb_channel_shape shape, int terms,
                           int layers, Factoring<LAYERS> *factoring)
{
    const bb_cell *cell = &work->cell;
    int k = bb_thread() / TEAM;
#pragma unroll 1
    for (int power = 0; power < 2 * terms - 1; power++) {
        Triangle<LAYERS> sums = {};
#pragma unroll 1
        for (int left = bb_max(power - terms + 1, 0); left <= bb_min(power, terms - 1); left++)
            add_products(work, channel + bb_channel_index(cell, shape, k, left, 0, 0),
                         channel + bb_channel_index(cell, shape, k, power - left, 0, 0), layers, sums);
#pragma unroll
        for (int i = 0; i < LAYERS; i++)
#pragma unroll
            for (int j = 0; j <= i; j++) {
                bb_complex sum = bb_team_sum<TEAM>(sums.at[i][j]);
                if (bb_thread() % TEAM == 0)
                    factoring->gram[power][bb_triangle_index(i, j)][k] = sum;
            }
    }
}

/* The same from cuBLAS's products. A thread has one entry, and loads it for all subcarriers at once. */
template <int LAYERS>
BB_DEVICE void collect_powers(const bb_complex *products, bb_channel_shape shape, int terms, int layers,
                              Factoring<LAYERS> *factoring)
{
    static_assert(LAYERS * (LAYERS + 1) / 2 <= THREADS, "a thread for each entry");
    int side = shape.terms * shape.layers, column = 0, row = bb_thread();
    while (row >= layers && column < layers)
        row -= layers - ++column;
#pragma unroll 1
    for (int power = 0; column < layers && power < 2 * terms - 1; power++) {
        bb_complex sums[BB_SUBCARRIERS] = {};
#pragma unroll 1
        for (int left = bb_max(power - terms + 1, 0); left <= bb_min(power, terms - 1); left++) {
            const bb_complex *product = products + ((power - left) * side + left) * shape.layers + column * side + row;
#pragma unroll
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                sums[k] = bb_cadd(sums[k], product[k * side * side]);
        }
#pragma unroll
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            factoring->gram[power][bb_triangle_index(row, column)][k] = sums[k];
    }
}

/* One of the values of Factoring::gram. */
struct Entry {
    int power, row, column, k;
};

BB_DEVICE Entry entry_at(int index, int layers)
{
    int entries = bb_triangle_index(layers, 0), place = index / BB_SUBCARRIERS;
    Entry entry = {place / entries, 0, place % entries, index % BB_SUBCARRIERS};
    while (entry.column > entry.row)
        entry.column -= ++entry.row;
    return entry;
}

BB_DEVICE int entries_of(int terms, int layers)
{
    return (2 * terms - 1) * bb_triangle_index(layers, 0) * BB_SUBCARRIERS;
}

/* It ends with a barrier. */
template <int LAYERS>
BB_DEVICE void take_out_interferer(const bb_work *work, bb_channel_shape shape, int prb, int interferer, int terms,
                                   int layers, Factoring<LAYERS> *factoring)
{
    const bb_complex *direction = bb_interferer_direction(work, prb, interferer);
    for (int row = 0, k = bb_thread() / TEAM; row < terms * layers; row++) {
        const bb_complex *channel =
            bb_channel_on(work, prb) + bb_channel_index(&work->cell, shape, k, row / layers, row % layers, 0);
        bb_complex sum = {0, 0};
        for (int s = bb_thread() % TEAM; s < bb_cell_streams(&work->cell); s += TEAM)
            sum = bb_add_dot(sum, bb_cscale(direction[s], bb_stream_weight(work, s)), channel[s]);
        sum = bb_team_sum<TEAM>(sum);
        if (bb_thread() % TEAM == 0)
            factoring->along[row][k] = sum;
    }
    __syncthreads();
    float depth = bb_null_depth(work, prb, interferer);
    for (int i = bb_thread(); i < entries_of(terms, layers); i += THREADS) {
        Entry at = entry_at(i, layers);
        bb_complex &sum = factoring->gram[at.power][bb_triangle_index(at.row, at.column)][at.k];
        for (int left = bb_max(at.power - terms + 1, 0); left <= bb_min(at.power, terms - 1); left++)
            sum = bb_add_dot(sum, bb_cscale(factoring->along[left * layers + at.row][at.k], -depth),
                             factoring->along[(at.power - left) * layers + at.column][at.k]);
    }
    __syncthreads();
}

template <int LAYERS>
BB_DEVICE void evaluate(const Factoring<LAYERS> *factoring, int layers, int terms, int symbol, int k, unsigned silent,
                        Triangle<LAYERS> &m)
{
#pragma unroll
    for (int i = 0; i < LAYERS; i++)
#pragma unroll
        for (int j = 0; j <= i; j++)
            m.at[i][j] = bb_cmake(0, 0);
    float time = bb_symbol_time(symbol);
#pragma unroll 1
    for (int power = 2 * terms - 2; power >= 0; power--)
#pragma unroll
        for (int i = 0; i < LAYERS; i++)
#pragma unroll
            for (int j = 0; j <= i; j++)
                if (i < layers)
                    m.at[i][j] =
                        bb_cadd(bb_cscale(m.at[i][j], time), factoring->gram[power][bb_triangle_index(i, j)][k]);
    if (!silent)
        return;
#pragma unroll
    for (int i = 0; i < LAYERS; i++)
#pragma unroll
        for (int j = 0; j < i; j++)
            if (bb_product_is_left_out(silent, i, j))
                m.at[i][j] = bb_cmake(0, 0);
}

/* From H^H H to C, with the diagonal inverted. */
template <int LAYERS>
BB_DEVICE void factor(Triangle<LAYERS> &m, int layers, float loading)
{
#pragma unroll
    for (int i = 0; i < LAYERS; i++) {
        if (i >= layers)
            continue;
        float whole = m.at[i][i].re * (1 + BB_DIAGONAL_GUARD) + loading, pivot = whole;
#pragma unroll
        for (int j = 0; j < i; j++) {
            bb_complex sum = m.at[i][j];
#pragma unroll
            for (int n = 0; n < j; n++)
                sum = bb_add_dot(sum, m.at[j][n], bb_cmake(-m.at[i][n].re, -m.at[i][n].im));
            m.at[i][j] = bb_cscale(sum, m.at[j][j].re);
            pivot -= bb_cpower(m.at[i][j]);
        }
        m.at[i][i].re = rsqrtf(fmaxf(pivot, BB_DIAGONAL_GUARD * whole));
    }
}

/* Writes column j of C^-1, and returns [M^-1]_jj. Later columns do not need that column of C, so it is overwritten. */
template <int LAYERS>
BB_DEVICE float invert_column(Triangle<LAYERS> &m, int layers, int j, bb_complex *out)
{
    bb_complex diagonal = bb_cmake(m.at[j][j].re, 0);
    out[bb_triangle_index(j, j) * BB_SUBCARRIERS] = diagonal;
    float power = bb_cpower(diagonal);
#pragma unroll
    for (int i = 0; i < LAYERS; i++) {
        if (i <= j || i >= layers)
            continue;
        bb_complex sum = bb_cscale(m.at[i][j], diagonal.re);
#pragma unroll
        for (int n = 0; n < i; n++)
            if (n > j)
                sum = bb_add_product(sum, m.at[i][n], m.at[n][j]);
        m.at[i][j] = bb_cscale(sum, -m.at[i][i].re);
        out[bb_triangle_index(i, j) * BB_SUBCARRIERS] = m.at[i][j];
        power += bb_cpower(m.at[i][j]);
    }
    return power;
}

template <int LAYERS>
BB_DEVICE void make_element_weights(Factoring<LAYERS> *factoring, int layers, int terms, bb_loading loading,
                                    int element, unsigned silent, const float *spur_weights, bb_complex *weights)
{
    int symbol = element / BB_SUBCARRIERS, k = element % BB_SUBCARRIERS;
    bb_complex *out = weights + symbol * bb_weight_entries(layers) * BB_SUBCARRIERS + k;
    Triangle<LAYERS> m;
    evaluate(factoring, layers, terms, symbol, k, silent, m);
    factor(m, layers, loading.loading);
#pragma unroll
    for (int l = 0; l < LAYERS; l++) {
        if (l >= layers)
            continue;
        float gain = bb_layer_gain(loading, invert_column(m, layers, l, out));
        float sinr = bb_sinr_of_gain(loading, gain) * spur_weights[k];
        out[bb_triangle_index(layers, l) * BB_SUBCARRIERS] = bb_cmake(gain * spur_weights[k], sinr);
        factoring->sinr[l][element] = sinr;
    }
}

/* A thread's part of the mean over the user's data elements in the PRB. */
BB_DEVICE float part_of_sinr(const bb_user *user, int terms, const float *sinr)
{
    float total = 0;
    for (int symbol = bb_thread() % TEAM; symbol < BB_SYMBOLS; symbol += TEAM) {
        if (!user->map.per_prb[symbol])
            continue;
        float sum = 0;
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            sum += sinr[(terms > 1 ? symbol * BB_SUBCARRIERS : 0) + k];
        total += sum * bb_symbol_share(user, symbol);
    }
    return total / BB_SUBCARRIERS;
}

/* `scratch` is NULL unless cuBLAS has left its products there. */
template <int LAYERS>
BB_KERNEL void weigh(const bb_work &work, bb_channel_shape shape, int first_prb, bb_complex *scratch)
{
    __shared__ Factoring<LAYERS> factoring;
    __shared__ bb_residual_scratch<LAYERS> shared;
    int prb = first_prb + (int)blockIdx.x;
    const bb_region *region = bb_work_region(&work, prb);
    if (!region)
        return;
    int layers = region->layers, terms = bb_region_terms(&work, region);
    const bb_residual_place place = {region, shape, prb, terms, bb_residual_sample_of(&work, region, prb)};
    bb_estimate_prb_noise<LAYERS, TEAM>(&work, place, &shared);
    bb_loading loading = bb_prb_loading(&work, prb, 0);
    if (scratch)
        collect_powers(bb_grams_on(&work.cell, scratch, prb), shape, terms, layers, &factoring);
    else
        make_powers(&work, bb_channel_on(&work, prb), shape, terms, layers, &factoring);
    __syncthreads();
    for (int i = 0; i < bb_interferers_on(&work, prb); i++)
        take_out_interferer(&work, shape, prb, i, terms, layers, &factoring);
    unsigned symbols =
        terms > 1 ? bb_weighted_symbols(region, place.sample.measures_errors, bb_residual_symbol(&work, region, prb, 0))
                  : 1;
#pragma unroll 1
    for (int element = bb_thread(); element < BB_PRB_ELEMENTS; element += THREADS)
        if (symbols >> element / BB_SUBCARRIERS & 1)
            make_element_weights(&factoring, layers, terms, loading, element,
                                 bb_silent_layers(&work, region, element / BB_SUBCARRIERS), shared.spur_weights,
                                 bb_weights_on(&work, prb));
    __syncthreads();
    int layer = bb_thread() / TEAM;
    float sinr = bb_team_sum<TEAM>(
        layer < layers ? part_of_sinr(&work.plan->users[region->user[layer]], terms, factoring.sinr[layer]) : 0);
    if (layer < layers && bb_thread() % TEAM == 0)
        bb_sinr_on(&work, prb)[layer].mean = sinr;
    bb_set_pilot_errors(&work, place, loading.noise, &shared);
}

template <int LAYERS>
constexpr auto KERNEL = bb_kernel_of<weigh<LAYERS>, THREADS, (LAYERS > 8 ? 2 : 4)>;

static const bb_kernel<bb_channel_shape, int, bb_complex *> kernels[BB_LAYER_CLASSES] = {
    KERNEL<1>, KERNEL<2>, KERNEL<4>, KERNEL<8>, KERNEL<BB_MAX_DMRS_LAYERS>};

static auto call(const bb_cuda_item *item)
{
    bb_channel_shape shape = bb_channel_shape_of(item);
    return kernels[bb_layer_class(shape.layers)](item->range.count, THREADS, 0, shape, item->range.first,
                                                 item->own_kernel ? nullptr : (bb_complex *)item->scratch);
}

static bool launch(const bb_cuda_batch *batch, bb_error *error)
{
    return bb_launch_grams(batch, error) && bb_launch_batch<call>(batch, error);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    needs->has_own_kernel = true;
    bool fine = bb_prepare_grams(cell, needs, error);
    for (int i = 0; fine && i <= bb_layer_class(bb_cell_dmrs_layers(cell)); i++)
        fine = bb_prepare_kernel(kernels[i], THREADS, 0, 1, needs, error);
    return fine;
}

const bb_cuda_stage bb_cuda_weights_stage = {prepare, launch};
