/* Writes the answers that are files, to standard output if `path` is NULL. */
#ifndef BB_TOOLS_SAVE_H
#define BB_TOOLS_SAVE_H

#include "control/request.h"

bool bb_save_trace(json_t *trace, const struct bb_request *request, const char *path, struct bb_error *error);
bool bb_save_capture(json_t *capture, const struct bb_request *request, const char *path, struct bb_error *error);

#endif
