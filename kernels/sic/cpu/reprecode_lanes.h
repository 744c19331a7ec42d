/* The loops of `reprecode`, on those of the inverse DFT; see kernels/sic/reprecode.h. */
#ifndef BB_KERNELS_SIC_CPU_REPRECODE_LANES_H
#define BB_KERNELS_SIC_CPU_REPRECODE_LANES_H

#include "kernels/pusch/cpu/deprecode.h"
#include "kernels/pusch/cpu/inverse_dft_lanes.h"
#include "kernels/sic/cpu/stages.h"
#include "kernels/sic/reprecode.h"

struct scratch {
    struct batch batches[2];
    struct bb_complex turns[BB_MAX_DFT_SIZE], samples[BB_MAX_DFT_SIZE];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

static inline void store_subcarriers(const struct bb_work *work, int u, const int *symbols, int count,
                                     const struct batch *sums)
{
    const struct bb_grant *grant = &work->plan->users[u].grant;
    float scale = 1 / sqrtf((float)(grant->prbs * BB_SUBCARRIERS));
    for (int prb = grant->prb_start, n1 = 0, n2 = 0; prb < grant->prb_start + grant->prbs; prb++) {
        struct bb_complex *points = bb_layer_points(work, prb, bb_region_first_layer(bb_work_region(work, prb), u));
        for (int k = 0; k < BB_SUBCARRIERS; k++) {
            for (int s = 0, at = n2 * dft_row(grant->prbs) + n1 * BATCH; s < count; s++, at++)
                points[symbols[s] * BB_SUBCARRIERS + k] = bb_cmake(scale * sums->re[at], -scale * sums->im[at]);
            n2 += ++n1 == grant->prbs;
            n1 = n1 == grant->prbs ? 0 : n1;
        }
    }
}

static inline void reprecode(const struct bb_work *work, int u, struct scratch *scratch)
{
    const struct bb_user *user = &work->plan->users[u];
    int size = user->grant.prbs * BB_SUBCARRIERS;
    bb_make_powers(2 * BB_PI / (float)size, size, scratch->turns);
    for (unsigned left = bb_reprecoded_symbols(work->plan, u); left;) {
        int symbols[BATCH], count = bb_min(bb_popcount(left), BATCH);
        /* Lanes that have no symbol repeat the last. */
        for (int s = 0; s < BATCH; s++, left &= left - 1) {
            if (left) {
                int symbol = symbols[s] = __builtin_ctz(left);
                bb_fill_data_samples(work, user, symbol, 0, user->pusch.layout.symbols[symbol].res, scratch->samples);
                bb_fill_ptrs_samples(work, user, symbol, scratch->samples);
            }
            for (int n = 0; n < size; n++) {
                scratch->batches->re[n * BATCH + s] = scratch->samples[n].re;
                scratch->batches->im[n * BATCH + s] = scratch->samples[n].im;
            }
        }
        store_subcarriers(work, u, symbols, count, inverse_dft(user->grant.prbs, scratch->turns, scratch->batches));
    }
}

#endif
