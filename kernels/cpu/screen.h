/* `screen`: each antenna's weight in the slot; see kernels/common/screen.h. Any thread. */
#ifndef BB_KERNELS_CPU_SCREEN_H
#define BB_KERNELS_CPU_SCREEN_H

#include "kernels/cpu/cpu.h"

/* It has one tile. */
void bb_cpu_screen(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

#endif
