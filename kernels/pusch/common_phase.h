/* The common phase error of each symbol, from a user's PT-RS after the equaliser (TS 38.211 6.4.1.2.2.1). It is part of
 * `data_cfo`, for CPU and GPU alike.
 *
 * The phase is measured against what the DM-RS and the frequency offset foretell, and trusted as far as it stands out
 * from its own noise. So PT-RS costs a UE with a clean oscillator nothing but its resource elements. */
#ifndef BB_KERNELS_PUSCH_COMMON_PHASE_H
#define BB_KERNELS_PUSCH_COMMON_PHASE_H

#include "kernels/pusch/data_cfo.h"

/* Of one symbol's PT-RS: its correlation with what was sent, each by its SINR, and what that would be without error. */
struct bb_ptrs_sum {
    struct bb_complex correlation;
    float sinr;
};

/* Adds a PRB with PT-RS to the sums of some symbols, which are indexed from the first of those. */
BB_INLINE void bb_add_ptrs_prb(const struct bb_work *work, int u, int prb, int first_symbol, int symbols,
                               struct bb_ptrs_sum *sums)
{
    const struct bb_user *user = &work->plan->users[u];
    const struct bb_region *region = &work->plan->regions[work->plan->region_of_prb[prb]];
    struct bb_cfo_row row = {region, prb, bb_region_first_layer(region, u) + user->grant.ptrs.layer};
    int k = user->map.ptrs_subcarrier;
    struct bb_complex sent =
        bb_cscale(bb_ptrs_value(user, bb_user_sequence_bits(&work->tables->gold, user, user->ptrs_c_init, prb)),
                  user->ptrs_amplitude);
    struct bb_complex weight = bb_conj_mul(sent, bb_cfo_weight(work, row, k));
    for (int i = 0; i < symbols; i++) {
        if (!bb_re_map_ptrs(&user->map, &work->plan->reserved, prb, first_symbol + i))
            continue;
        const struct bb_complex *solved =
            bb_layer_points(work, prb, row.layer) + (first_symbol + i) * BB_SUBCARRIERS + k;
        struct bb_complex gain = bb_work_is_tracked(work)
                                     ? bb_track_gain(&work->cell, bb_sinr_on(work, prb)[row.layer].mean, prb, k)
                                     : solved[BB_PRB_ELEMENTS];
        sums[i].correlation = bb_cadd(sums[i].correlation, bb_cscale(bb_cmul(weight, *solved), gain.re));
        sums[i].sinr += gain.im * bb_cpower(sent);
    }
}

/* The phase of a layer's symbol without the error. */
BB_INLINE float bb_foretold_phase(const struct bb_work *work, int u, int layer, int symbol)
{
    const struct bb_user *user = &work->plan->users[u];
    return bb_work_is_tracked(work) || bb_user_needs_data_cfo(user)
               ? bb_user_tracks(work, u)[layer].cfo * bb_track_time(user, symbol)
               : bb_carg(work->dmrs_stats[u].cfo_phasor[symbol]);
}

/* In a symbol with PT-RS as measured, and 0 in one with DM-RS. */
BB_INLINE float bb_phase_error_at(const struct bb_work *work, int u, const struct bb_ptrs_sum *sums, int symbol)
{
    float foretold = bb_foretold_phase(work, u, work->plan->users[u].grant.ptrs.layer, symbol);
    return sums[symbol].sinr > 0 ? bb_carg(bb_conj_mul(bb_cexpj(foretold), sums[symbol].correlation)) : 0;
}

/* Of any symbol, between its neighbours that have PT-RS or DM-RS. */
BB_INLINE float bb_phase_error(const struct bb_work *work, int u, const struct bb_ptrs_sum *sums, int symbol)
{
    const struct bb_user *user = &work->plan->users[u];
    unsigned known = user->map.ptrs_symbols | (unsigned)bb_user_dmrs_mask(user);
    int before = symbol, after = symbol;
    while (before >= 0 && !(known >> before & 1))
        before--;
    while (after < BB_SYMBOLS && !(known >> after & 1))
        after++;
    before = before < 0 ? after : before;
    after = after == BB_SYMBOLS ? before : after;
    float power = 0, noise = 0;
    for (int other = 0; other < BB_SYMBOLS; other++) {
        float error = bb_phase_error_at(work, u, sums, other);
        power += 2 * sums[other].sinr * error * error;
        noise += sums[other].sinr > 0 ? 1.5f : 0;
    }
    float first = bb_phase_error_at(work, u, sums, before);
    float change = bb_carg(bb_cexpj(bb_phase_error_at(work, u, sums, after) - first));
    float error = first + change * (float)(symbol - before) / (float)bb_max(after - before, 1);
    return power > noise ? error * (1 - noise / power) : 0;
}

/* `sums` are of all symbols, and zeros for those without PT-RS. */
BB_INLINE void bb_set_common_phase(const struct bb_work *work, int u, const struct bb_ptrs_sum *sums, int symbol)
{
    float error = bb_phase_error(work, u, sums, symbol);
    for (int layer = 0; layer < work->plan->users[u].transport.layers; layer++) {
        float steps = (bb_foretold_phase(work, u, layer, symbol) + error) / BB_PHASE_STEP;
        bb_user_tracks(work, u)[layer].phases[symbol] = (uint8_t)(fabsf(steps) < 1e6f ? (int)rintf(steps) : 0);
    }
}

#endif
