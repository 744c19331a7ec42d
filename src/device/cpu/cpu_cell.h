/* One cell's buffers on a cpu device, and running a part of a work item on them. Workers run different parts at
 * once. */
#ifndef BB_DEVICE_CPU_CELL_H
#define BB_DEVICE_CPU_CELL_H

#include "device/device.h"
#include "kernels/ofdm/cpu/fft.h"

/* Those that it has its own of. The samples and soundings stay where the host has them. */
#define BB_CPU_BUFFERS                                                                                                 \
    (~(BB_ON(SAMPLES) | BB_ON(SRS_CHANNEL) | BB_ON(NEW_SRS_CHANNEL) | BB_ON(PRACH_EARLIER) | BB_ON(PRACH_LATER)))

struct bb_cpu_set {
    void *memory;
    void *buffers[BB_BUFFERS];
    struct bb_work work;
};

struct bb_cpu_cell {
    struct bb_cell_setup setup;
    struct bb_fft_plan *fft;
    struct bb_cpu_set *sets; /* one for each view; only the first `slots` own their memory */
    void *lasting;
};

/* Of all its buffers. */
size_t bb_cpu_cell_bytes(const struct bb_cell_setup *setup);

/* NULL on error. */
struct bb_cpu_cell *bb_cpu_cell_create(const struct bb_cell_setup *setup, struct bb_error *error);

/* Accepts NULL. */
void bb_cpu_cell_destroy(struct bb_cpu_cell *cell);

/* How many parts of one of a launch's items give its units enough to share, and are as many as it asks for. */
int bb_cpu_count_parts(const struct bb_launch *launch, const struct bb_work_item *item);

void bb_cpu_cell_run(const struct bb_cpu_cell *cell, const struct bb_cpu *cpu, const struct bb_launch *launch,
                     const struct bb_work_item *item, int part, int parts);

#endif
