/* The loops of `convert_dmrs`; see kernels/pusch/low_papr_dmrs.h. */
#ifndef BB_KERNELS_PUSCH_CPU_CONVERT_DMRS_LANES_H
#define BB_KERNELS_PUSCH_CPU_CONVERT_DMRS_LANES_H

#include "kernels/pusch/cpu/deprecode.h"
#include "kernels/pusch/low_papr_dmrs.h"

struct scratch {
    struct bb_complex sent[BB_MAX_DFT_PRBS * BB_LOW_PAPR_PILOTS], spare[BB_MAX_DFT_PRBS * BB_LOW_PAPR_PILOTS];
    struct bb_complex factors[BB_MAX_DFT_PRBS][BB_SUBCARRIERS];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

/* The other CDM group's subcarriers are multiplied by 1, so that a row is whole vectors. */
static inline void make_factors(const struct bb_conversion_job *job, struct scratch *scratch)
{
    const struct bb_user *user = job->user;
    int group = bb_user_cdm_group(user), prb_bits = 2 * BB_LOW_PAPR_PILOTS;
    struct bb_gold gold =
        bb_gold_seek(&job->work->tables->gold, user->dmrs_c_init[job->nth], prb_bits * job->prbs.first);
    bb_cpu_low_papr_dmrs(user, job->nth, scratch->sent, scratch->spare);
    const struct bb_complex *sent = scratch->sent + (job->prbs.first - user->grant.prb_start) * BB_LOW_PAPR_PILOTS;
    for (int i = 0; i < bb_span_length(job->prbs); i++)
        for (int pilot = 0, bits = (int)bb_gold_next(&gold, prb_bits); pilot < BB_LOW_PAPR_PILOTS; pilot++) {
            scratch->factors[i][2 * pilot + group] = bb_dmrs_conversion(*sent++, bits >> 2 * pilot);
            scratch->factors[i][2 * pilot + !group] = bb_cmake(1, 0);
        }
}

static inline void multiply_row(struct bb_complex *restrict row, const struct bb_complex *restrict factors)
{
#pragma GCC unroll 1
    for (int k = 0; k < BB_SUBCARRIERS; k++)
        row[k] = bb_cmul(row[k], factors[k]);
}

static inline void convert_dmrs(const struct bb_conversion_job *job, struct scratch *scratch)
{
    const struct bb_work *work = job->work;
    make_factors(job, scratch);
    for (int prb = job->prbs.first, symbol = job->user->dmrs_symbol[job->nth]; prb < job->prbs.end; prb++)
        for (int antenna = job->antennas.first; antenna < job->antennas.end; antenna++)
            multiply_row(work->grid + bb_grid_index(work->cell.antennas, prb, antenna, symbol),
                         scratch->factors[prb - job->prbs.first]);
}

#endif
