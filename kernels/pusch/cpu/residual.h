/* The residual of a PRB's DM-RS symbols, for `weights`; see kernels/pusch/residual.h. Any thread. */
#ifndef BB_KERNELS_PUSCH_CPU_RESIDUAL_H
#define BB_KERNELS_PUSCH_CPU_RESIDUAL_H

#include "kernels/common/cpu/cpu.h"
#include "kernels/pusch/residual.h"

/* What a layer sends in a DM-RS symbol: `gains` times +-1 +-j, where a PRB's bits have the signs. */
struct bb_pilot_pattern {
    struct bb_complex gains[BB_SUBCARRIERS]; /* 0 between its pilots */
    int32_t shifts[2 * BB_SUBCARRIERS];      /* that take each sign's bit to the top */
    const uint16_t *bits;
};

/* What all PRBs of a region have in common, by bb_residual_nth_dmrs. Each part is made when it is first needed. */
struct bb_region_pilots {
    const struct bb_region *region;
    int terms;
    unsigned made;
    struct bb_symbol_pilots {
        int symbol;
        unsigned known;
        float absorbed; /* by the PRBs whose estimates use both neighbours */
        struct bb_pilot_pattern patterns[BB_MAX_DMRS_LAYERS];
    } symbols[BB_MAX_DMRS_SYMBOLS];
};

void bb_region_pilots_begin(struct bb_region_pilots *pilots, const struct bb_work *work,
                            const struct bb_region *region);

struct bb_cpu_residual {
    struct bb_residual_sample sample;
    struct bb_residual sums;
    /* Of the sample's first symbol. */
    int symbol;
    unsigned known;
    float energy[BB_SUBCARRIERS];
    struct bb_complex rest[BB_MAX_ANTENNAS][BB_SUBCARRIERS];
};

/* `out` has its sample. The pilots are taken to leak into their neighbours within `ici_reach`. */
void bb_cpu_residual(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_region_pilots *pilots, int prb,
                     int ici_reach, struct bb_cpu_residual *out);

/* rest[stream] = received[stream] less the sum over the terms and layers of time^term sent[layer] channel[..][stream].
 * `energy` is the sum over the streams of its power times the square of their weights, on the subcarriers that are
 * known, and is added to `sums`. Each is twelve subcarriers. */
struct bb_residual_job {
    int streams, terms, layers, prb;
    unsigned known;
    float time;
    const struct bb_complex *received; /* streams are BB_PRB_ELEMENTS apart */
    const struct bb_complex *later;    /* the same for a later job, to be fetched */
    const struct bb_pilot_pattern *patterns;
    const struct bb_complex *ici; /* that are sent besides the pilots, or NULL */
    const struct bb_complex *channel;
    size_t channel_row;   /* from one layer to the next */
    const float *weights; /* NULL if all are 1 */
    struct bb_cpu_residual *out;
};

void bb_subtract_dmrs_plain(const struct bb_residual_job *job);
void bb_subtract_dmrs_avx2(const struct bb_residual_job *job);

#endif
