/* SigMF recordings of a cell's antennas, read and written a slot at a time in constant memory. `rows` are a slot's
 * samples as nr/cell.h lays them out. One thread a reader or writer; both block on their files.
 *
 * A path names the .sigmf-meta file, the .sigmf-data file, or what the two names have in common. */
#ifndef BB_FRONTHAUL_SIGMF_H
#define BB_FRONTHAUL_SIGMF_H

#include "base/error.h"
#include "fronthaul/meanwhile.h"
#include "nr/cell.h"

struct bb_sigmf_reader;

/* Checks the recording against the cell, and sets the cell's fft_size and sample_format from it. NULL on error, with
 * the cell unchanged. The data may be a FIFO. */
struct bb_sigmf_reader *bb_sigmf_open(const char *path, struct bb_cell *cell, bool fft_size_given,
                                      struct bb_error *error);

/* It is then called after each symbol. */
void bb_sigmf_interleave(struct bb_sigmf_reader *reader, struct bb_meanwhile meanwhile);

/* The number that the metadata gives the first slot, or 0. */
int64_t bb_sigmf_first_slot(const struct bb_sigmf_reader *reader);

/* Reads the next slot, whose length follows from `number`. 1 if it was whole, 0 at the end, -1 on error. A cf32 slot
 * at an extreme level is scaled by a power of two; NaN and infinity stay where they are. */
int bb_sigmf_read_slot(struct bb_sigmf_reader *reader, int64_t number, void *rows, struct bb_error *error);

/* Bytes of samples, for a progress line. The total is 0 if it is not known. */
int64_t bb_sigmf_bytes_read(const struct bb_sigmf_reader *reader);
int64_t bb_sigmf_bytes_total(const struct bb_sigmf_reader *reader);

/* At the end: samples of one antenna after the last whole slot, a cut one counting as one. */
int64_t bb_sigmf_samples_left_over(const struct bb_sigmf_reader *reader);

/* Samples in the whole slots so far, over all antennas, whose I or Q is NaN or infinite. */
int64_t bb_sigmf_samples_not_finite(const struct bb_sigmf_reader *reader);

void bb_sigmf_close(struct bb_sigmf_reader *reader);

struct bb_sigmf_writer;

/* Begins a recording in the cell's sample_format. One that is there stays as it is until bb_sigmf_finish succeeds.
 * NULL on error. */
struct bb_sigmf_writer *bb_sigmf_create(const char *path, const struct bb_cell *cell, int64_t first_slot,
                                        struct bb_error *error);

/* Removes what it has written, and frees it. Accepts NULL. */
void bb_sigmf_discard(struct bb_sigmf_writer *writer);

/* Adds the next slot. */
bool bb_sigmf_write_slot(struct bb_sigmf_writer *writer, const void *rows, struct bb_error *error);

/* Gives the files their names. It frees the writer, whether or not it succeeds. */
bool bb_sigmf_finish(struct bb_sigmf_writer *writer, struct bb_error *error);

#endif
