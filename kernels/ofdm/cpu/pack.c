/* `pack`: from the grid to the PRBs that a radio takes with split 7.2. */
#include "kernels/ofdm/cpu/pack.h"

#include <string.h>

#include "kernels/ofdm/bfp.h"
#include "kernels/ofdm/level.h"

void bb_pack_plain(const struct bb_pack_job *job, int antenna, struct bb_range range)
{
    const struct bb_cell *cell = job->cell;
    struct bb_prb_format format = bb_prb_format_of(cell);
    for (int prb = range.first; prb < range.first + range.count; prb++)
        for (int symbol = range.symbol_start; symbol < range.symbol_start + range.symbols; symbol++) {
            const struct bb_complex *elements = bb_pack_row(job, prb, antenna) + symbol * BB_SUBCARRIERS;
            struct bb_complex rotated[BB_SUBCARRIERS];
            for (int k = 0; job->phasors && k < BB_SUBCARRIERS; k++)
                rotated[k] = bb_conj_mul(job->phasors[symbol], elements[k]);
            int clips = bb_prb_pack(format, job->phasors ? rotated : elements, job->gain,
                                    (uint8_t *)job->samples + bb_cell_prb_offset(cell, symbol, antenna, prb));
            if (clips && job->clips)
                job->clips[symbol * cell->prbs + prb] += (uint32_t)clips;
        }
}

void bb_pack_clear_clips(const struct bb_pack_job *job, struct bb_range range)
{
    for (int symbol = range.symbol_start; job->clips && symbol < range.symbol_start + range.symbols; symbol++)
        memset(job->clips + symbol * job->cell->prbs + range.first, 0, (size_t)range.count * sizeof *job->clips);
}

void bb_pack_grid(const struct bb_cpu *cpu, const struct bb_pack_job *job, struct bb_range range)
{
    bb_pack_clear_clips(job, range);
    /* The grid has a PRB's antennas together, so a narrow strip reads it nearly in order. */
    enum { STRIP_PRBS = 16 };
    for (int end = range.first + range.count; range.first < end; range.first += STRIP_PRBS) {
        range.count = bb_min(end - range.first, STRIP_PRBS);
        for (int antenna = 0; antenna < job->cell->antennas; antenna++)
            cpu->loops->pack(job, antenna, range);
    }
}

struct bb_pack_job bb_pack_job_of(const struct bb_work *work)
{
    return (struct bb_pack_job){
        &work->cell,   work->grid,  bb_downlink_gain(&work->cell),
        work->samples, work->clips, .phasors = bb_prb_phase_compensation(&work->cell, work->plan)};
}

void bb_cpu_pack(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    struct bb_pack_job job = bb_pack_job_of(work);
    bb_pack_grid(cpu, &job, range);
}
