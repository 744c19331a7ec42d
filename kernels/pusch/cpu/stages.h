/* The PUSCH receiver's stages on a CPU. Each is in the file of its name, and src/phy/pusch/chain.c gives their order.
 * Any thread. */
#ifndef BB_KERNELS_PUSCH_CPU_STAGES_H
#define BB_KERNELS_PUSCH_CPU_STAGES_H

#include "kernels/common/cpu/cpu.h"
#include "kernels/pusch/buffers.h"

/* It has one tile. */
bb_cpu_stage bb_cpu_antenna_noise;

/* The range is of users. */
bb_cpu_stage bb_cpu_measure, bb_cpu_track, bb_cpu_data_cfo, bb_cpu_deprecode, bb_cpu_uci;

/* The range is of PRBs. `dmrs_beam_weights` takes in the regions that begin there. `estimate` reads one PRB beyond each
 * end, but never beyond a region. */
bb_cpu_stage bb_cpu_dmrs_beam_weights, bb_cpu_estimate, bb_cpu_irc_covariance, bb_cpu_weights;

/* The range is of PRBs and symbols. */
bb_cpu_stage bb_cpu_beamform, bb_cpu_equalize, bb_cpu_demap, bb_cpu_convert_dmrs;

/* `convert_dmrs` for a range of antennas and symbols. */
bb_cpu_stage bb_cpu_convert_antenna_dmrs;

/* The range is of the slot's code blocks. */
bb_cpu_stage bb_cpu_decode;

/* `data_cfo` for one user. Both are data_cfo_lanes.h, which the compiler puts in vectors. */
float bb_find_cfo_plain(const struct bb_work *work, int user, void *scratch);
float bb_find_cfo_avx2(const struct bb_work *work, int user, void *scratch);

/* For `dmrs_beam_weights`: Gram-Schmidt, in place, on vectors that follow each other. `length` is a multiple of 4. */
void bb_orthonormalize_plain(struct bb_complex *vectors, int count, int length);
void bb_orthonormalize_avx2(struct bb_complex *vectors, int count, int length);

#endif
