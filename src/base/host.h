/* What Linux says about the host, in /proc and /sys. Any thread, outside the slot path. */
#ifndef BB_BASE_HOST_H
#define BB_BASE_HOST_H

#include <limits.h>

#include "base/util.h"

/* The rest of a file's first line that begins with `key`, without the blanks before it. False if there is none. */
bool bb_host_text(const char *path, const char *key, char *text, size_t size);

/* The number that this text begins with, or else `otherwise`. */
int64_t bb_host_number(const char *path, const char *key, int64_t otherwise);

/* The folder of the file that this code is in: the shared library, or else the program. */
bool bb_host_own_folder(char folder[PATH_MAX]);

#endif
