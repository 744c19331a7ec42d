/* The last step of `ifft`: see kernels/ssb/waveform.h. Any thread. */
#ifndef BB_KERNELS_SSB_CPU_WAVEFORM_H
#define BB_KERNELS_SSB_CPU_WAVEFORM_H

#include "kernels/ofdm/cpu/transform.h"

/* The range is of antennas and symbols. */
void bb_cpu_add_ssb_waveforms(const struct bb_cpu *cpu, const struct bb_fft_plan *inverse, const struct bb_work *work,
                              struct bb_range range);

#endif
