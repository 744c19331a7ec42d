/* Memory, for what is made outside the slot path. Any thread. */
#ifndef BB_BASE_MEMORY_H
#define BB_BASE_MEMORY_H

#include "base/error.h"
#include "base/util.h"

/* Whole pages, huge ones where they pay, to be given to free(). A `resident` buffer is zeroed, so that its first use
 * takes no page fault; another one holds anything, and costs only the pages that are touched. */
void *bb_memory_allocate(size_t bytes, bool resident, struct bb_error *error);

/* calloc, with an error. */
void *bb_memory_zeros(size_t bytes, struct bb_error *error);

/* What this process could still take without swapping, within the limits of its control groups. */
size_t bb_memory_available(void);

#endif
