/* `pack` and `unpack`: between the grid and the PRBs on a fronthaul with split 7.2. Any thread. */
#ifndef BB_KERNELS_OFDM_CPU_PACK_H
#define BB_KERNELS_OFDM_CPU_PACK_H

#include "kernels/common/cpu/cpu.h"

struct bb_pack_job {
    const struct bb_cell *cell;
    const struct bb_complex *grid;
    float gain;                       /* to a full scale of 32768 */
    char *samples;                    /* laid out as in nr/cell.h; they saturate */
    uint32_t *clips;                  /* as in BB_BUFFER_CLIPS, or NULL */
    const struct bb_complex *phasors; /* bb_prb_phase_compensation, whose conjugates put the phase term in */
    /* Where the grid begins, and how many antennas it has. All zeros is the cell's whole grid. */
    struct bb_grid_part {
        int first_prb, first_antenna, antennas;
    } part;
};

static inline int bb_pack_antennas(const struct bb_pack_job *job)
{
    return job->part.antennas ? job->part.antennas : job->cell->antennas;
}

/* Both are counted in the cell. */
static inline const struct bb_complex *bb_pack_row(const struct bb_pack_job *job, int prb, int antenna)
{
    return job->grid +
           bb_grid_index(bb_pack_antennas(job), prb - job->part.first_prb, antenna - job->part.first_antenna, 0);
}

/* That of a slot's own grid. */
struct bb_pack_job bb_pack_job_of(const struct bb_work *work);

/* Zeroes the range's counts, if the job has any. */
void bb_pack_clear_clips(const struct bb_pack_job *job, struct bb_range range);

/* The range is of PRBs and symbols. */
void bb_cpu_pack(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

/* The same for any grid and gain. */
void bb_pack_grid(const struct bb_cpu *cpu, const struct bb_pack_job *job, struct bb_range range);

/* The same for one antenna, whose clips are added. No byte outside the range's PRBs is written. */
void bb_pack_plain(const struct bb_pack_job *job, int antenna, struct bb_range range);
void bb_pack_avx2(const struct bb_pack_job *job, int antenna, struct bb_range range);

/* The range is of PRBs and symbols. */
void bb_cpu_unpack(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

/* The same for one antenna. No byte outside the range's PRBs is read. */
void bb_unpack_plain(const struct bb_work *work, int antenna, struct bb_range range);
void bb_unpack_avx2(const struct bb_work *work, int antenna, struct bb_range range);

#endif
