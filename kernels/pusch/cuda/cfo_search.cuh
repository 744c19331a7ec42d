/* The search of kernels/pusch/data_cfo.h, by a block that has a thread for each element of a PRB. */
#ifndef BB_KERNELS_PUSCH_CUDA_CFO_SEARCH_CUH
#define BB_KERNELS_PUSCH_CUDA_CFO_SEARCH_CUH

#include "kernels/common/cuda/stage.cuh"
#include "kernels/pusch/data_cfo.h"

enum { BB_CFO_THREADS = 192 };
static_assert(BB_CFO_THREADS >= (int)BB_PRB_ELEMENTS && BB_CFO_THREADS >= (int)BB_CFO_GUESSES, "a thread for each");

namespace cfo_search
{

BB_DEVICE bb_fourth_power add(bb_fourth_power a, bb_fourth_power b)
{
    return {a.re + b.re, a.im + b.im, a.mean + b.mean};
}

template <class Points>
BB_DEVICE bb_cfo_search guess(const bb_user *user, Points point_of)
{
    __shared__ bb_fourth_power parts[BB_CFO_THREADS], fourths[BB_SYMBOLS];
    __shared__ float scores[BB_CFO_GUESSES];
    bb_fourth_power own = {0, 0, 0}, sum = own;
    for (int index = 0; index < bb_user_cfo_rows(user); index++)
        own = add(own, bb_fourth_power_of(point_of(index), bb_user_qam_bits(user)));
    parts[bb_thread()] = own;
    __syncthreads();
    if (bb_thread() < BB_SYMBOLS) {
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            sum = add(sum, parts[bb_thread() * BB_SUBCARRIERS + k]);
        fourths[bb_thread()] = sum;
    }
    __syncthreads();
    if (bb_thread() < BB_CFO_GUESSES)
        scores[bb_thread()] = bb_cfo_guess_score(user, fourths, bb_thread());
    __syncthreads();
    return bb_cfo_search_begin(user, fourths, scores);
}

template <class Points>
BB_DEVICE bb_likelihood likelihood_at(const bb_user *user, Points point_of, float cfo)
{
    int bits = bb_user_qam_bits(user);
    float time = bb_track_time(user, bb_thread() / BB_SUBCARRIERS);
    bb_complex phasor = bb_cexpj(cfo * time);
    bb_likelihood own = {0, 0, 0};
    for (int index = 0; index < bb_user_cfo_rows(user); index++) {
        bb_likelihood part = bb_point_likelihood(point_of(index), phasor, bb_qam_step(bits), bb_last_boundary(bits));
        own = {own.value + part.value, own.slope + part.slope, own.curvature + part.curvature};
    }
    own = bb_likelihood_by_cfo(own, time);
    bb_complex derivatives = bb_block_sum<BB_CFO_THREADS>(bb_cmake(own.slope, own.curvature));
    return {bb_block_sum<BB_CFO_THREADS>(bb_cmake(own.value, 0)).re, derivatives.re, derivatives.im};
}

} // namespace cfo_search

/* `point_of` gives the thread's own point of one of the user's bb_user_cfo_rows. Each thread gets the offset. */
template <class Points>
BB_DEVICE float bb_search_cfo(const bb_user *user, Points point_of)
{
    bb_cfo_search search = cfo_search::guess(user, point_of);
    while (bb_cfo_search_step(&search, cfo_search::likelihood_at(user, point_of, search.cfo)))
        continue;
    return search.cfo;
}

#endif
