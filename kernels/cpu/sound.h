/* `sound`: the channel of each SRS port; see kernels/common/sound.h. Any thread. */
#ifndef BB_KERNELS_CPU_SOUND_H
#define BB_KERNELS_CPU_SOUND_H

#include "kernels/cpu/cpu.h"

/* The range is of the plan's SRS ports. */
void bb_cpu_sound(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

#endif
