/* The `captures` of SigMF metadata: where samples lie in the data file, and where they break off in time. Private to
 * the SigMF reader. Any thread. */
#ifndef BB_RECORDING_SIGMF_CAPTURES_H
#define BB_RECORDING_SIGMF_CAPTURES_H

#include <jansson.h>

#include "recording/sigmf_meta.h"

/* NULL if the field is missing or null. */
const json_t *bb_sigmf_field(const json_t *object, const char *name);

/* Leaves `count` as it is if the field is not given. */
bool bb_sigmf_read_count(const json_t *object, const char *name, int64_t *count, struct bb_error *error);

/* Sets the segments and the frequencies. The datatype and the cell's fft_size are known. */
bool bb_sigmf_read_captures(const json_t *global, const json_t *captures, const struct bb_cell *cell,
                            struct bb_sigmf_meta *meta, struct bb_error *error);

#endif
