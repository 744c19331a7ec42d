/* The stages of SRS on a CPU, and their inner loops. Each is in the file of its name. Any thread. */
#ifndef BB_KERNELS_SRS_CPU_STAGES_H
#define BB_KERNELS_SRS_CPU_STAGES_H

#include "kernels/common/cpu/cpu.h"

enum { BB_SRS_BATCH = 24 }; /* antennas at once */

/* Makes a port's LS estimates on some antennas, and filters them across frequency to one estimate for each PRB. */
struct bb_srs_filter_job {
    const struct bb_tables *tables;
    const struct bb_srs_port *port;
    const struct bb_complex *sequence, *received; /* the second is [value][BB_SRS_BATCH] */
    struct bb_complex *values;                    /* room for as much */
    struct bb_complex *out;
    int out_prb, antennas;
};

void bb_filter_srs_plain(const struct bb_srs_filter_job *job);
void bb_filter_srs_avx2(const struct bb_srs_filter_job *job);

/* The range is of the plan's SRS ports. */
bb_cpu_stage bb_cpu_srs_estimate;

/* The range is of PRBs, and takes in the regions that begin there. */
bb_cpu_stage bb_cpu_rzf_weights;

/* Gauss-Jordan, in place: a positive definite matrix needs no search for pivots. Rows are BB_MAX_LAYERS apart, and are
 * padded with zeros to a multiple of 4. */
void bb_invert_plain(struct bb_complex *matrix, int size, float least_pivot);
void bb_invert_avx2(struct bb_complex *matrix, int size, float least_pivot);

/* `rzf_weights` for a few regions of a small array, which all have as many layers. There is no plain version. */
enum { BB_SMALL_RZF_ANTENNAS = 8, BB_SMALL_RZF_LAYERS = 4, BB_SMALL_RZF_REGIONS = 8 };

void bb_small_rzf_weights_avx2(const struct bb_work *work, const struct bb_region *const *regions, int count);

#endif
