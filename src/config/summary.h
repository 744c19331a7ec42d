/* What follows from a cell's keys, for `bbpoold --check` to show. */
#ifndef BB_CONFIG_SUMMARY_H
#define BB_CONFIG_SUMMARY_H

#include <stdio.h>

#include "config/config.h"

void bb_cell_summary_print(FILE *file, const struct bb_cell_config *config);

#endif
