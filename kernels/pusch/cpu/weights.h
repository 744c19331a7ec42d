/* `weights`: MMSE or zero-forcing weights by Cholesky; see kernels/pusch/weights.h. A PRB's are kept as
 * [symbol][entry][subcarrier]. A channel that does not change over the slot has symbol 0 only. Any thread. */
#ifndef BB_KERNELS_PUSCH_CPU_WEIGHTS_H
#define BB_KERNELS_PUSCH_CPU_WEIGHTS_H

#include "kernels/common/cpu/cpu.h"
#include "kernels/pusch/residual.h"
#include "kernels/pusch/weights.h"

/* Room for the two steps below, which `equalize` takes too. */
struct bb_whitening_scratch {
    struct bb_complex gram[(2 * BB_MAX_TERMS - 1) * BB_MAX_DMRS_LAYERS * BB_MAX_DMRS_LAYERS * BB_SUBCARRIERS];
    struct bb_complex nulls[BB_MAX_INTERFERERS][BB_MAX_ANTENNAS], adjoint[BB_MAX_ANTENNAS][BB_MAX_INTERFERERS];
    struct bb_complex whitened[BB_MAX_TERMS * BB_MAX_DMRS_LAYERS * BB_MAX_ANTENNAS * BB_SUBCARRIERS];
};

/* The whitened channel Q H, laid out as the channel. It is the channel itself where Q is I, and otherwise lies in
 * `whitening`. `weights` are the streams', or NULL for those of the slot. */
const struct bb_complex *bb_cpu_whiten_channel(const struct bb_cpu *cpu, const struct bb_work *work, int prb,
                                               const float *weights, struct bb_whitening_scratch *whitening);

/* H^H Q H, as struct bb_cholesky_job takes it. */
void bb_cpu_gram(const struct bb_cpu *cpu, const struct bb_work *work, int prb, const struct bb_complex *whitened,
                 struct bb_complex *gram);

/* One symbol's weights, from H^H H as a polynomial in time. A layer's entry after the triangle holds its gain in the
 * real part and its SINR in the imaginary. */
struct bb_cholesky_job {
    const struct bb_complex *gram; /* [power][row][column][subcarrier]; only the lower triangle is read */
    int powers, layers;
    float time;
    struct bb_loading loading;
    struct bb_complex *out;
    float *sinr; /* each layer's, summed over the subcarriers */
};

/* A single layer needs no root and no division: its triangle is taken to be 1, and its gain makes up for that. */
void bb_cholesky_plain(const struct bb_cholesky_job *job);
void bb_cholesky_avx2(const struct bb_cholesky_job *job);

/* See bb_silent_layers. */
void bb_cpu_leave_out_layers(unsigned silent, int layers, int powers, struct bb_complex *gram);

#endif
