/* Soft demapping to LLRs: the stage `demap`, and the end of `equalize`. Any thread. */
#ifndef BB_KERNELS_PUSCH_CPU_DEMAP_H
#define BB_KERNELS_PUSCH_CPU_DEMAP_H

#include "kernels/common/cpu/cpu.h"

/* A single layer's points are its matched filter's. With few streams it pays to form them while demapping. */
enum { BB_MAX_FILTER_STREAMS = 8 };

struct bb_matched_filter {
    const struct bb_complex *channel; /* [term][stream][subcarrier] */
    int streams, terms;
};

/* Applies one layer's gain, removes its CFO, and demaps all twelve subcarriers of each symbol. */
struct bb_demap_job {
    const struct bb_complex *points; /* [symbol][subcarrier]; with a filter, a PRB's streams */
    struct bb_matched_filter filter; /* none without a channel; only for a user of one layer, and without `phasors` */
    const struct bb_complex *gains;  /* the layer's entry among the weights */
    int weights_per_symbol;
    const struct bb_complex *phasors; /* a further factor for each subcarrier, if one set serves all; or NULL */
    const struct bb_complex *cfo_phasor;
    unsigned symbols;
    int bits_per_symbol;
    int stride; /* from one subcarrier's LLRs to the next's */
    int8_t *llrs[BB_SYMBOLS];
    int skipped; /* bytes of each of those, by earlier PRBs */
};

void bb_demap_plain(const struct bb_demap_job *job);
void bb_demap_avx2(const struct bb_demap_job *job);

/* Puts a layer's LLRs of one PRB in their places. The job needs its fields up to `symbols`, and is overwritten. Returns
 * whether it can go on to the user's next PRB with bb_cpu_demap_next_prb, which is far less work. */
bool bb_cpu_demap_layer(const struct bb_cpu *cpu, const struct bb_work *work, int prb, int layer,
                        struct bb_demap_job *job);

/* The job has been given that PRB's fields before `symbols`. */
static inline void bb_cpu_demap_next_prb(const struct bb_cpu *cpu, struct bb_demap_job *job)
{
    job->skipped += BB_SUBCARRIERS * job->stride;
    cpu->loops->demap(job);
}

#endif
