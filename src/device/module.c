#include "device/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "bbpool/version.h"

static bool find_module(const struct bb_module_kind *kind, char path[PATH_MAX], struct bb_error *error)
{
    const char *chosen = getenv(kind->variable);
    if (chosen && *chosen) {
        /* Without a slash, dlopen would search the library path instead. */
        snprintf(path, PATH_MAX, "%s%s", strchr(chosen, '/') ? "" : "./", chosen);
        return true;
    }
    /* As built; as installed, from bin or lib; and from a lib folder for one architecture. */
    static const char *const places[] = {"lib", "lib/bbpool", "bbpool"};
    char folder[PATH_MAX];
    if (!bb_host_own_folder(folder))
        return bb_invalid(error, "cannot find the %s module without /proc; name it in %s", kind->name, kind->variable);
    for (int i = 0; i < BB_COUNT(places); i++)
        if (snprintf(path, PATH_MAX, "%s/../%s/%s.so", folder, places[i], kind->package) < PATH_MAX &&
            access(path, F_OK) == 0)
            return true;
    return bb_invalid(error, "there is no %s.so: this build left %s out, or the package %s is not installed",
                      kind->package, kind->name, kind->package);
}

const void *bb_module_load(const struct bb_module_kind *kind, struct bb_error *error)
{
    char path[PATH_MAX];
    if (!find_module(kind, path, error))
        return NULL;
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle) {
        bb_error_set(error, BB_INVALID, "cannot load the %s module: %s", kind->name, dlerror());
        return NULL;
    }
    const struct bb_module_stamp *stamp = dlsym(handle, kind->symbol);
    dlclose(handle);
    if (!stamp || strcmp(stamp->version, BBPOOL_VERSION) != 0 || stamp->layout != kind->layout) {
        bb_error_set(error, BB_INVALID, "%s is not the %s module of this build of bbpool %s", path, kind->name,
                     BBPOOL_VERSION);
        return NULL;
    }
    return stamp;
}
