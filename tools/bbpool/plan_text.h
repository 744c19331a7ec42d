/* The report of `bbpool plan`, for people, on standard output. */
#ifndef BB_TOOLS_PLAN_TEXT_H
#define BB_TOOLS_PLAN_TEXT_H

#include <jansson.h>

/* A few lines, of which the first is the answer. */
void bb_plan_print_answer(json_t *report);

void bb_plan_print_tables(json_t *report);

/* What a limit or a resource in the report is, for people. */
const char *bb_plan_limit_in_words(const char *limit);

#endif
