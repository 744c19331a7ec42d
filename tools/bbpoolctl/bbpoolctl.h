/* The parts of bbpoolctl. */
#ifndef BB_TOOLS_BBPOOLCTL_BBPOOLCTL_H
#define BB_TOOLS_BBPOOLCTL_BBPOOLCTL_H

#include "control/client.h"

/* An answer, for people. */
void bb_print_result(const struct bb_request *request, json_t *result);

void bb_print_attaches(json_t *result);

/* Whether any number in an object is above 0. */
bool bb_has_counts(json_t *counts);

/* A status whose cells and devices have their details, in 80 columns, and in at most so many lines unless that is 0. */
void bb_print_top(json_t *snapshot, int lines);

/* Makes every string in it fit for a terminal. */
void bb_escape_strings(json_t *value);

/* These write the answers that are files, to standard output if `path` is NULL. */
bool bb_save_trace(json_t *trace, const struct bb_request *request, const char *path, struct bb_error *error);
bool bb_save_capture(json_t *capture, const struct bb_request *request, const char *path, struct bb_error *error);

/* Shows the cells and devices `count` times, or with 0 until interrupted: in place on a terminal, else one picture
 * after another. */
bool bb_top(const char *socket, double interval_s, int64_t count, bool as_json, struct bb_error *error);

#endif
