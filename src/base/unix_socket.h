/* Unix stream sockets that never block. In errors, `key` names the setting and `owner` the program that listens. Any
 * thread. */
#ifndef BB_BASE_UNIX_SOCKET_H
#define BB_BASE_UNIX_SOCKET_H

#include "base/error.h"

/* Removes a socket that nobody listens on any more. False if the path is taken. */
bool bb_unix_clear(const char *path, const char *key, const char *owner, struct bb_error *error);

/* Listens there, for its owner and group only; the last folder is made if need be. -1 on error. */
int bb_unix_listen(const char *path, const char *key, const char *owner, struct bb_error *error);

/* -1, with errno, if nobody takes the call. */
int bb_unix_connect(const char *path);

#endif
