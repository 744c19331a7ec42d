#include "device/cuda_module.h"

#include <dlfcn.h>
#include <stdlib.h>

const struct bb_cuda_module *bb_cuda_module_load(struct bb_error *error)
{
    static const struct bb_module_kind kind = {"CUDA", "bbpool-cuda", "BBPOOL_CUDA_MODULE", BB_CUDA_MODULE_SYMBOL,
                                               BB_CUDA_MODULE_LAYOUT};
    bb_cuda_set_environment();
    return bb_module_load(&kind, error);
}

bool bb_cuda_worth_trying(struct bb_error *why_not)
{
    const char *chosen = getenv("BBPOOL_CUDA_MODULE");
    if (chosen && *chosen)
        return true;
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (driver)
        dlclose(driver);
    return driver || bb_invalid(why_not, "no NVIDIA driver is installed");
}
