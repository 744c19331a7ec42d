/* The end of `rzf_weights` for a category B radio: from BB_BUFFER_BEAMS to BB_BUFFER_BUNDLES. Any thread. */
#ifndef BB_KERNELS_BEAMS_CPU_BUNDLES_H
#define BB_KERNELS_BEAMS_CPU_BUNDLES_H

#include "kernels/common/cpu/cpu.h"

enum { BB_BEAM_PADDING = 8 };

/* Those of the regions that begin in a range of PRBs. */
void bb_pack_bundles(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

/* One of them, of whose weights `values` are the conjugates. Zeros follow those, up to a multiple of BB_BEAM_PADDING.
 * It writes bb_beam_bytes. */
void bb_pack_bundle_plain(const struct bb_cell *cell, const struct bb_complex *values, uint8_t *bytes);
void bb_pack_bundle_avx2(const struct bb_cell *cell, const struct bb_complex *values, uint8_t *bytes);

#endif
