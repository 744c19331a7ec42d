/* Files that hold users' payloads or a radio's samples. They are for their owner and group, whatever the umask. Any
 * thread, outside the slot path. */
#ifndef BB_BASE_PRIVATE_FILE_H
#define BB_BASE_PRIVATE_FILE_H

#include <stdio.h>

/* Opens it for writing, with these further flags of open(2), and makes it if need be. A regular file that is there
 * already loses the rights of others, if it is ours to change. -1, with errno, on error. */
int bb_private_open(const char *path, int flags);

/* The same, as an empty stream. NULL, with errno, on error. */
FILE *bb_private_create(const char *path);

#endif
