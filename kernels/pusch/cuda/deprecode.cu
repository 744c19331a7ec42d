/* `deprecode`: see kernels/pusch/deprecode.h. A block for each symbol of a user transforms it in shared memory, by
 * Stockham's passes, and writes its LLRs. If the phase is still to be tracked, the samples take the place of the
 * subcarriers instead, and a second kernel has a block for each such user.
 *
 * `reprecode` goes the other way with the same transform; see kernels/sic/reprecode.h. */
#include "kernels/pusch/deprecode.h"

#include "kernels/pusch/cuda/cfo_search.cuh"
#include "kernels/pusch/cuda/llr_writer.cuh"
#include "kernels/sic/reprecode.h"

enum { THREADS = 256 };

/* In the stage's scratch, for each user. */
using Sinrs = float[BB_SYMBOLS];

BB_DEVICE bb_complex *element_of(const bb_work &work, int u, int symbol, int index)
{
    int prb = work.plan->users[u].grant.prb_start + index / BB_SUBCARRIERS;
    return bb_layer_points(&work, prb, bb_region_first_layer(bb_work_region(&work, prb), u)) + symbol * BB_SUBCARRIERS +
           index % BB_SUBCARRIERS;
}

/* Returns the sum of the losses, after a barrier. */
BB_DEVICE float load_subcarriers(const bb_work &work, int u, int symbol, bb_complex *values)
{
    const bb_grant *grant = &work.plan->users[u].grant;
    float losses = 0;
#pragma unroll 1
    for (int index = bb_thread(); index < grant->prbs * BB_SUBCARRIERS; index += THREADS) {
        const bb_complex *kept = element_of(work, u, symbol, index);
        bb_complex point = *kept, gain;
        if (bb_work_is_tracked(&work)) {
            int prb = grant->prb_start + index / BB_SUBCARRIERS, k = index % BB_SUBCARRIERS;
            const bb_region *region = bb_work_region(&work, prb);
            int layer = bb_region_first_layer(region, u);
            point = bb_cmul(bb_tracked_weight(&work, region, layer, prb, k), point);
            gain = bb_track_gain(&work.cell, bb_sinr_on(&work, prb)[layer].mean, prb, k);
        } else {
            gain = kept[BB_PRB_ELEMENTS];
        }
        float loss = bb_subcarrier_loss(gain.im);
        values[index] = bb_cscale(point, gain.re * loss);
        losses += loss;
    }
    return bb_block_sum<THREADS>(bb_cmake(losses, 0)).re;
}

/* There are `points` left to transform, `stride` times side by side. */
template <int RADIX>
BB_DEVICE void pass(int points, int stride, const bb_complex *in, bb_complex *out)
{
    int butterflies = points / RADIX * stride;
#pragma unroll 1
    for (int i = bb_thread(); i < butterflies; i += THREADS) {
        int p = i / stride;
        bb_complex x[RADIX], step = bb_cexpj(2 * BB_PI * (float)p / (float)points), twiddle = step;
#pragma unroll
        for (int leg = 0; leg < RADIX; leg++)
            x[leg] = in[i + leg * butterflies];
        bb_inverse_butterfly(RADIX, x);
        bb_complex *to = out + i + (RADIX - 1) * p * stride;
        to[0] = x[0];
#pragma unroll
        for (int leg = 1; leg < RADIX; leg++, twiddle = bb_cmul(twiddle, step))
            to[leg * stride] = bb_cmul(x[leg], twiddle);
    }
}

/* Returns where the result is. It ends with a barrier. */
BB_DEVICE const bb_complex *inverse_dft(int size, bb_complex *in, bb_complex *out)
{
#pragma unroll 1
    for (int points = size, stride = 1; points > 1;) {
        int radix = bb_dft_radix(points);
        if (radix == 4)
            pass<4>(points, stride, in, out);
        else if (radix == 2)
            pass<2>(points, stride, in, out);
        else if (radix == 3)
            pass<3>(points, stride, in, out);
        else
            pass<5>(points, stride, in, out);
        __syncthreads();
        bb_complex *spare = in;
        in = out;
        out = spare;
        points /= radix;
        stride *= radix;
    }
    return in;
}

/* `point_at` gives the symbol's `nth` point of data. */
template <class Points>
BB_DEVICE void write_llrs(const bb_work &work, const bb_user *user, int symbol, float sinr, Points point_at)
{
    int bits = user->transport.bits_per_symbol, first = bb_pusch_first_re(&user->pusch, symbol), each = 1 + (bits == 1);
#pragma unroll 1
    for (int nth = each * bb_thread(); nth < user->pusch.layout.symbols[symbol].res; nth += each * bb_threads()) {
        bb_complex even = {0, 0}, point = even;
#pragma unroll 1
        for (int i = 0; i < each; i++) {
            even = point;
            point = point_at(nth + i);
            if (work.dump_points)
                work.dump_points[user->first_point + first + nth + i] = bb_cscale(point, sinr > 0 ? 1 / sinr : 0);
        }
        bb_store_llrs(bits == 1 ? bb_bpsk_pair(even, point) : point, (float)each * sinr, each * bits,
                      work.llrs + user->first_llr + (first + nth) * bits);
    }
}

BB_KERNEL void deprecode(const bb_work &work, int first_user, Sinrs *sinrs)
{
    int u = first_user + (int)blockIdx.x, symbol = (int)blockIdx.y;
    const bb_user *user = &work.plan->users[u];
    if (!bb_is_deprecoded(work.plan, u) || !(bb_spread_symbols(user) >> symbol & 1))
        return;
    int size = user->grant.prbs * BB_SUBCARRIERS;
    bb_complex *values = (bb_complex *)bb_dynamic_shared();
    bb_sample_scale scale = bb_sample_scale_of(&work, u, symbol, load_subcarriers(work, u, symbol, values));
    const bb_complex *sums = inverse_dft(size, values, values + size);
    if (!bb_user_tracks_samples(user)) {
        write_llrs(work, user, symbol, scale.sinr, [=](int nth) { return bb_cmul(scale.factor, sums[nth]); });
        return;
    }
    for (int index = bb_thread(); index < size; index += THREADS)
        *element_of(work, u, symbol, index) = bb_cmul(scale.factor, sums[index]);
    if (bb_thread() == 0)
        sinrs[u][symbol] = scale.sinr;
}

/* From the first samples of each symbol. It ends with a barrier, as does the next. */
BB_DEVICE void follow_data(const bb_work &work, int u, const float *sinrs, bb_sample_phases *phases)
{
    const bb_user *user = &work.plan->users[u];
    int symbol = bb_thread() / BB_SUBCARRIERS;
    bool has_data = bb_spread_symbols(user) >> symbol & 1;
    float cfo = bb_search_cfo(user, [&](int row) -> bb_soft_point {
        if (!has_data)
            return {0, 0, 0};
        return bb_soft_point_of(*element_of(work, u, symbol, row * BB_SUBCARRIERS + bb_thread() % BB_SUBCARRIERS),
                                sinrs[symbol], bb_saturation_sinr(bb_user_qam_bits(user)));
    });
    if (bb_thread() < BB_SYMBOLS)
        phases->common[bb_thread()] = bb_cexpj(cfo * bb_track_time(user, bb_thread()));
    __syncthreads();
}

BB_DEVICE void follow_ptrs(const bb_work &work, int u, bb_sample_phases *phases)
{
    static_assert(BB_SYMBOLS * BB_MAX_PTRS_GROUPS <= BB_CFO_THREADS, "a thread for each group");
    const bb_user *user = &work.plan->users[u];
    const bb_grant *grant = &user->grant;
    unsigned symbols = bb_spread_symbols(user), with_ptrs = symbols & user->pusch.ptrs_symbols;
    int symbol = bb_thread() / BB_MAX_PTRS_GROUPS, group = bb_thread() % BB_MAX_PTRS_GROUPS;
    if (with_ptrs >> symbol & 1 && group < grant->ptrs.groups) {
        uint32_t signs = bb_ptrs_signs(&work.tables->gold, grant, user->pusch.ptrs_c_init);
        bb_complex sum = {0, 0};
#pragma unroll 1
        for (int i = 0; i < grant->ptrs.group_samples; i++)
            sum = bb_add_dot(sum, bb_ptrs_sample(grant, signs, user->transport.bits_per_symbol, group, i),
                             *element_of(work, u, symbol, bb_ptrs_group_start(grant, group) + i));
        phases->groups[symbol][group] = sum;
    }
    __syncthreads();
    if (with_ptrs >> symbol & 1 && group == 0)
        bb_settle_phases(user, symbol, phases);
    __syncthreads();
    if ((symbols & ~with_ptrs) >> symbol & 1 && group == 0)
        phases->common[symbol] = bb_phasor_between(user, symbol, phases);
    __syncthreads();
}

BB_KERNEL void track_samples(const bb_work &work, int first_user, Sinrs *sinrs)
{
    __shared__ bb_sample_phases phases;
    int u = first_user + (int)blockIdx.x;
    const bb_user *user = &work.plan->users[u];
    if (!bb_is_deprecoded(work.plan, u) || !bb_user_tracks_samples(user))
        return;
    if (user->pusch.ptrs_symbols)
        follow_ptrs(work, u, &phases);
    else
        follow_data(work, u, sinrs[u], &phases);
#pragma unroll 1
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        if (bb_spread_symbols(user) >> symbol & 1)
            write_llrs(work, user, symbol, sinrs[u][symbol], [&](int nth) {
                if (!(user->pusch.ptrs_symbols >> symbol & 1))
                    return bb_conj_mul(phases.common[symbol], *element_of(work, u, symbol, nth));
                int sample = bb_data_sample(&user->grant, nth),
                    before = (sample - nth) / user->grant.ptrs.group_samples;
                return bb_without_phase(bb_phasor_line_of(&user->grant, phases.groups[symbol], before), sample,
                                        *element_of(work, u, symbol, sample));
            });
}

BB_KERNEL void reprecode(const bb_work &work, int first_user, Sinrs *)
{
    int u = first_user + (int)blockIdx.x, symbol = (int)blockIdx.y;
    const bb_user *user = &work.plan->users[u];
    if (!(bb_reprecoded_symbols(work.plan, u) >> symbol & 1))
        return;
    int size = user->grant.prbs * BB_SUBCARRIERS, count = user->pusch.layout.symbols[symbol].res;
    int each = bb_ceil_div(count, THREADS), first = bb_thread() * each;
    bb_complex *values = (bb_complex *)bb_dynamic_shared();
    if (first < count)
        bb_fill_data_samples(&work, user, symbol, first, bb_min(first + each, count), values);
    if (bb_thread() == THREADS - 1)
        bb_fill_ptrs_samples(&work, user, symbol, values);
    __syncthreads();
    const bb_complex *sums = inverse_dft(size, values, values + size);
    for (int index = bb_thread(); index < size; index += THREADS)
        *element_of(work, u, symbol, index) = bb_cscale(bb_conj(sums[index]), 1 / sqrtf((float)size));
}

static constexpr auto FORWARD = bb_kernel_of<reprecode, THREADS, 3>;
static constexpr auto TRANSFORM = bb_kernel_of<deprecode, THREADS, 3>;
static constexpr auto TRACK = bb_kernel_of<track_samples, BB_CFO_THREADS, 2>;

static size_t shared_bytes(int prbs)
{
    return 2 * sizeof(bb_complex) * BB_SUBCARRIERS * prbs;
}

template <const auto &KERNEL>
static auto call_transform(const bb_cuda_item *item)
{
    int prbs = 0;
    for (int u = item->range.first; u < item->range.first + item->range.count; u++)
        prbs = bb_max(prbs, item->plan->users[u].grant.transform_precoding ? item->plan->users[u].grant.prbs : 0);
    return KERNEL(dim3(item->range.count, BB_SYMBOLS), THREADS, shared_bytes(prbs), item->range.first,
                  (Sinrs *)item->scratch);
}

static auto call_track(const bb_cuda_item *item)
{
    bool any = false;
    for (int u = item->range.first; u < item->range.first + item->range.count; u++)
        any |= item->plan->users[u].grant.transform_precoding && bb_user_tracks_samples(&item->plan->users[u]);
    return TRACK(any ? item->range.count : 0, BB_CFO_THREADS, 0, item->range.first, (Sinrs *)item->scratch);
}

template <const auto &KERNEL>
static bool prepare_transform(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    return bb_allow_shared(KERNEL, shared_bytes(BB_MAX_DFT_PRBS), error) &&
           bb_prepare_kernel(KERNEL, THREADS, shared_bytes(bb_min(cell->prbs, BB_MAX_DFT_PRBS)), 1.0f / BB_SYMBOLS,
                             needs, error);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    needs->scratch_bytes = bb_most_users(cell) * sizeof(Sinrs);
    return bb_prepare_kernel(TRACK, BB_CFO_THREADS, 0, 1, needs, error) &&
           prepare_transform<TRANSFORM>(cell, needs, error);
}

const bb_cuda_stage bb_cuda_deprecode_stage = {prepare, bb_launch_batch<call_transform<TRANSFORM>, call_track>};
const bb_cuda_stage bb_cuda_reprecode_stage = {prepare_transform<FORWARD>, bb_launch_batch<call_transform<FORWARD>>};
