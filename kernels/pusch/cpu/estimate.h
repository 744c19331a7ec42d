/* The inner loops of `estimate`: see estimate.c. Any thread. */
#ifndef BB_KERNELS_PUSCH_CPU_ESTIMATE_H
#define BB_KERNELS_PUSCH_CPU_ESTIMATE_H

#include "kernels/common/cpu/cpu.h"
#include "kernels/pusch/pilots.h"

enum { BB_FINE_PHASORS = 8 };

/* A layer's LS estimates in one PRB, without its mean delay and fitted in time: out[term][stream][k] = the sum over the
 * DM-RS symbols of weights[term][nth][k] conj(phasor sent[nth][k]) rows[stream][symbol][k]. */
struct bb_ls_job {
    struct bb_complex weights[BB_MAX_TERMS][BB_MAX_DMRS_SYMBOLS][BB_SUBCARRIERS]; /* 0 between the layer's pilots */
    int32_t bit_of[2 * BB_SUBCARRIERS]; /* which of a PRB's Gold bits gives the sign of each pilot's I and Q */
    const struct bb_layer *layer;
    int terms, streams;
    /* The phasors of one PRB and of the grant's first few, as far as they have been needed. */
    int coarse_prb;
    unsigned fine_made;
    struct bb_complex coarse, fine[BB_FINE_PHASORS];

    int prb;
    int dc_subcarrier;             /* whose pilot is left out, or BB_NO_DC */
    struct bb_complex phasor;      /* bb_prb_delay_phasor */
    const struct bb_complex *rows; /* the PRB in the grid */
    struct bb_complex *out;        /* [term][stream][subcarrier] */
};

/* Once for a layer, and then for each PRB. The job then has the PRB's phasor. */
void bb_ls_job_begin(struct bb_ls_job *job, const struct bb_layer *layer, int streams, int terms);
void bb_cpu_ls_estimate(const struct bb_cpu *cpu, struct bb_ls_job *job, const struct bb_complex *grid, int prb,
                        struct bb_complex *out);

void bb_ls_estimate_plain(const struct bb_ls_job *job);
void bb_ls_estimate_avx2(const struct bb_ls_job *job);

/* out[stream][k] = phasor ramp[k] times the sum over the pilots i of taps[i][k] times the LS estimate at i. */
struct bb_interpolation_job {
    struct bb_complex phasor;
    const struct bb_complex *ramp;
    const struct bb_complex *prbs[BB_FILTER_PRBS]; /* LS estimates [stream][subcarrier], from the first pilot on */
    const float *taps;                             /* rows are BB_FILTER_OUTPUTS apart */
    int prb_count, type, streams;
    struct bb_complex *out;
};

void bb_interpolate_plain(const struct bb_interpolation_job *job);
void bb_interpolate_avx2(const struct bb_interpolation_job *job);

#endif
