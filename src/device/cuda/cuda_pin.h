/* Pinned host memory. CUDA pins a range once for the whole process, so it stays pinned until the last device that asked
 * for it lets go. Any thread, outside the slot path. Both calls change the thread's current GPU. */
#ifndef BB_DEVICE_CUDA_PIN_H
#define BB_DEVICE_CUDA_PIN_H

#include "device/device.h"

bool bb_cuda_pin(const struct bb_device *holder, int gpu, void *memory, size_t bytes, struct bb_error *error);

/* Lets go of one range, or with NULL of all. The holder has no copies left to do there. */
void bb_cuda_unpin(const struct bb_device *holder, const void *memory);

#endif
