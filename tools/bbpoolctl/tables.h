/* The daemon's answers, for people. */
#ifndef BB_TOOLS_TABLES_H
#define BB_TOOLS_TABLES_H

#include "control/request.h"

void bb_print_result(const struct bb_request *request, json_t *result);

/* A status whose cells and devices have their details, in at most so many lines unless that is 0. */
void bb_print_top(json_t *picture, int lines);

/* On one line. */
void bb_print_json(json_t *result);

/* Makes every string in it fit for a terminal. */
void bb_escape_strings(json_t *value);

#endif
