/* How many file descriptors a daemon takes, and the limit on them. Any thread. */
#ifndef BB_LIVE_OPEN_FILES_H
#define BB_LIVE_OPEN_FILES_H

#include "config/config.h"

/* What it cannot run without, once its MACs have connected. */
int bb_open_files_needed(const struct bb_config *config);

/* What leaves room for a reload of every cell, all the clients, and GPUs. With NULL, for any configuration. */
int bb_open_files_wanted(const struct bb_config *config);

/* The hard limit. */
int bb_open_files_limit(void);

/* Raises the soft limit to that. False if it is less than what is needed. */
bool bb_open_files_claim(const struct bb_config *config, struct bb_error *error);

#endif
