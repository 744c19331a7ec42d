/* The cpu device: worker threads that run the kernels of kernels/CHANNEL/cpu. Any thread, outside the slot path. */
#ifndef BB_DEVICE_CPU_DEVICE_H
#define BB_DEVICE_CPU_DEVICE_H

#include "device/device.h"

/* With `portable`, it uses the plain loops even where there are vector ones. NULL on error. */
struct bb_device *bb_cpu_device_create(int workers, bool portable, int wake_fd, struct bb_error *error);

/* The same with a profile's units and lanes. */
struct bb_device *bb_cpu_device_create_as(struct bb_profile profile, bool portable, int wake_fd,
                                          struct bb_error *error);

/* The cores that this process may run on. */
int bb_cpu_cores(void);

#endif
