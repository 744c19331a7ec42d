/* The PRACH stages on a CPU. Any thread.
 *
 * Their loops are written once, in the *_lanes.h headers, and compiled for vectors of 4, 8 and 16 floats. */
#ifndef BB_KERNELS_PRACH_CPU_STAGES_H
#define BB_KERNELS_PRACH_CPU_STAGES_H

#include "kernels/common/cpu/cpu.h"

/* The range is of antennas. */
void bb_cpu_prach_demodulate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

/* The range is of the plan's occasions. */
void bb_cpu_prach_detect(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

/* Each is for one of the plan's occasions. */
struct bb_prach_loops {
    void (*demodulate)(const struct bb_work *work, int occasion, struct bb_range antennas, void *scratch);
    void (*detect)(const struct bb_work *work, int occasion, void *scratch);
};

extern const struct bb_prach_loops bb_prach_plain, bb_prach_avx2, bb_prach_avx512;

#endif
