/* The CUDA device is a module of its own, so that the programs start where CUDA's libraries are absent. This is what
 * it exports, and how it is found. Any thread, outside the slot path. */
#ifndef BB_DEVICE_CUDA_MODULE_H
#define BB_DEVICE_CUDA_MODULE_H

#include <stdlib.h>

#include "bbpool/version.h"
#include "device/device.h"
#include "device/module.h"
#include "kernels/common/work.h"

#define BB_CUDA_MODULE_SYMBOL "bb_cuda_module"

/* Changes with the structs that cross into the module, so that one from another build is refused. */
#define BB_CUDA_MODULE_LAYOUT                                                                                          \
    (sizeof(struct bb_device) + sizeof(struct bb_plan) + sizeof(struct bb_tables) + sizeof(struct bb_cell_setup) +     \
     sizeof(struct bb_gpu_facts) + sizeof(struct bb_cuda_module))

struct bb_gpu_facts {
    char name[96];
    int sms, reserved_sms; /* those that the yielding lanes cannot take */
    struct bb_error why_unreserved;
    size_t bytes;
    bool needs_memlock; /* CUDA does not lock the host memory that it pins, so RLIMIT_MEMLOCK must allow that */
    double operations_per_s, bytes_per_s; /* the peaks that its clocks give: in single precision, and of its memory */
};

/* Whether a cell's stage goes through cuFFT or cuBLAS, or takes a kernel of our own instead. */
struct bb_cuda_choice {
    bool has_own, takes_own;
    float library_us, own_us; /* for a whole slot. Only a `tuned` cell is timed */
};

struct bb_cuda_module {
    struct bb_module_stamp stamp;
    /* How many GPUs there are. If none, `why_not` says why. */
    int (*count)(struct bb_error *why_not);
    /* False if the GPU cannot be used. It tries a partition, and so uses the GPU for a moment. */
    bool (*inspect)(int index, struct bb_gpu_facts *facts, struct bb_error *error);
    /* Whether a copy from one GPU straight into another arrives. Neither may be running cells. */
    bool (*reaches)(int from, int to);
    /* Whether a GPU's memory has room for further cells of `device`, or with NULL of a new one. It allocates nothing.
     */
    bool (*fits)(int index, const struct bb_cell_setup *cells, int count, const struct bb_device *device,
                 struct bb_error *error);
    /* With no cells yet. NULL on error. */
    struct bb_device *(*create)(int index, int wake_fd, struct bb_error *error);
    /* A cell's, by stage. A check of both ways may change `takes_own` while the cell has no launch. */
    struct bb_cuda_choice *(*choices)(struct bb_device *device, int cell);
};

/* For what the user has not set. CUDA reads these once, when it starts. */
static inline void bb_cuda_set_environment(void)
{
    /* With fewer hardware queues than streams, one stream's wait would hold up another. The default is 8. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    /* Otherwise a library loads a kernel in the slot that first needs it. */
    setenv("CUDA_MODULE_LOADING", "EAGER", 0);
    /* As nvidia-smi numbers them. CUDA would put the one first that it takes for the fastest. */
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 0);
}

/* Loads the file that BBPOOL_CUDA_MODULE names, or else the one that was built or installed with this code. It is
 * never unloaded. */
const struct bb_cuda_module *bb_cuda_module_load(struct bb_error *error);

/* False if there is surely no GPU. Far quicker than loading the module, whose libraries are large. */
bool bb_cuda_worth_trying(struct bb_error *why_not);

#endif
