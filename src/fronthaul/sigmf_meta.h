/* A SigMF recording's file names and metadata. Private to the SigMF reader and writer. Any thread. */
#ifndef BB_FRONTHAUL_SIGMF_META_H
#define BB_FRONTHAUL_SIGMF_META_H

#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "nr/cell.h"

enum { BB_SIGMF_MAX_META_BYTES = 16 << 20 };

struct bb_sigmf_meta {
    char meta_path[PATH_MAX];
    char data_path[PATH_MAX];
    int64_t first_slot;
    int64_t leading_bytes; /* of the data file, before the first slot */
    int64_t trailing_bytes;
};

/* Sets both paths from either of them, or from their stem. */
bool bb_sigmf_meta_name(struct bb_sigmf_meta *meta, const char *path, struct bb_error *error);

/* Checks the metadata against the cell, and sets the cell's fft_size and sample_format. */
bool bb_sigmf_meta_read(struct bb_sigmf_meta *meta, struct bb_cell *cell, bool fft_size_given, struct bb_error *error);

void bb_sigmf_meta_write(FILE *file, const struct bb_cell *cell, int64_t first_slot);

#endif
