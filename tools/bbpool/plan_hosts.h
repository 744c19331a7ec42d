/* `bbpool plan --hosts`: the cells' shares, as the values of the Helm chart. */
#ifndef BB_TOOLS_BBPOOL_PLAN_HOSTS_H
#define BB_TOOLS_BBPOOL_PLAN_HOSTS_H

#include "model/hosts.h"

/* Adds `values` to a report of bb_hosts_report. The cells are taken from the text of the configuration, so that they
 * stay as they were written and not as they were modelled. */
bool bb_plan_add_values(json_t *report, const struct bb_scenario *scenario, const char *path, const char *text,
                        size_t length, struct bb_error *error);

/* Both take that report. */
void bb_plan_write_values(const void *report, FILE *file);
void bb_plan_print_hosts(json_t *report);

#endif
