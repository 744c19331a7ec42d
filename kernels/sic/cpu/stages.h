/* The stages of successive interference cancellation on a CPU. `redecode` is in kernels/pusch/cpu/decode.c. Any thread.
 */
#ifndef BB_KERNELS_SIC_CPU_STAGES_H
#define BB_KERNELS_SIC_CPU_STAGES_H

#include "kernels/common/cpu/cpu.h"

/* The range is of the slot's code blocks. Each takes only those that the plan's struct bb_sic gives it. */
bb_cpu_stage bb_cpu_reencode, bb_cpu_redecode;

/* The range is of PRBs. */
bb_cpu_stage bb_cpu_cancel;

/* One of them. Both are cancel_lanes.h. */
void bb_cancel_prb_plain(const struct bb_cpu *cpu, const struct bb_work *work, int prb);
void bb_cancel_prb_avx2(const struct bb_cpu *cpu, const struct bb_work *work, int prb);

/* The range is of users. */
bb_cpu_stage bb_cpu_reprecode;

/* One of them. Both are reprecode_lanes.h. */
void bb_reprecode_plain(const struct bb_work *work, int user, void *scratch);
void bb_reprecode_avx2(const struct bb_work *work, int user, void *scratch);

#endif
