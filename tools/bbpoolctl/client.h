/* One request to the daemon's control socket. */
#ifndef BB_TOOLS_CLIENT_H
#define BB_TOOLS_CLIENT_H

#include "control/request.h"

/* The result; or NULL with an error, which may be the daemon's own. */
json_t *bb_client_ask(const char *path, json_t *request, int patience_s, struct bb_error *error);

#endif
