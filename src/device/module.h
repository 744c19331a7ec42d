/* Finding and loading a module: a part of bbpool whose libraries most hosts lack. Any thread, outside the slot path. */
#ifndef BB_DEVICE_MODULE_H
#define BB_DEVICE_MODULE_H

#include <stddef.h>

#include "base/error.h"

/* What a module exports begins with these two fields, so that one from another build is refused. */
struct bb_module_stamp {
    char version[16]; /* BBPOOL_VERSION */
    size_t layout;    /* changes with the structs that cross into it */
};

struct bb_module_kind {
    const char *name;     /* for people */
    const char *package;  /* its file is this and ".so" */
    const char *variable; /* that may name another file */
    const char *symbol;
    size_t layout;
};

/* Returns the symbol of the file that the variable names, or else of the one that was built or installed with this
 * code. It is never unloaded. NULL on error. */
const void *bb_module_load(const struct bb_module_kind *kind, struct bb_error *error);

#endif
