/* The client's side of the control socket. Any thread. */
#ifndef BB_CONTROL_CLIENT_H
#define BB_CONTROL_CLIENT_H

#include "control/request.h"

/* One request to the daemon's control socket. The result; or NULL with an error, which may be the daemon's own. Once
 * `hurry` is set, unless that is NULL, the daemon is asked to answer with what it has. */
json_t *bb_client_ask(const char *path, json_t *request, int patience_s, _Atomic bool *hurry, struct bb_error *error);

/* The same for `status`. */
json_t *bb_client_status(const char *path, struct bb_error *error);

#endif
