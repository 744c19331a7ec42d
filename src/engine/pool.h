/* From the configured list of devices to running ones. One thread at a time, outside the slot path. */
#ifndef BB_ENGINE_POOL_H
#define BB_ENGINE_POOL_H

#include "config/config.h"
#include "device/cuda_module.h"

struct bb_pool {
    int count; /* the places that have been used; in a pool that has changed, some may be empty */
    struct bb_device_config wanted[BB_MAX_DEVICES]; /* with `auto`, `cuda`, `cpu` and `mpi` spelt out */
    struct bb_device *devices[BB_MAX_DEVICES];
    struct bb_error no_gpu; /* why `auto` chose the CPU; its message is empty otherwise */
};

/* Finds out which devices the list means on this host. The pool starts as all zeros. */
bool bb_pool_resolve(struct bb_pool *pool, const struct bb_pool_config *config, struct bb_error *error);

/* This process's cores, less the threads of the devices that are wanted. */
int bb_pool_spare_cores(const struct bb_pool *pool);

/* Starts a device, with no cells, in an empty place. Its name has the lowest number that is free for its kind. */
bool bb_pool_start(struct bb_pool *pool, int place, const struct bb_device_config *wanted, bool portable, int wake_fd,
                   struct bb_error *error);

#endif
