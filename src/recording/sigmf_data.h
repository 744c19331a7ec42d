/* A SigMF data file's samples by their index, in the cell's format. Private to the SigMF reader. One thread; it blocks
 * on the file. */
#ifndef BB_RECORDING_SIGMF_DATA_H
#define BB_RECORDING_SIGMF_DATA_H

#include "recording/sigmf_meta.h"
#include "recording/sigmf_samples.h"

struct bb_sigmf_data {
    _Alignas(BB_CACHE_LINE) char chunk[BB_SIGMF_CHUNK_BYTES + BB_CACHE_LINE]; /* what was read, interleaved */
    char raw[2 * BB_SIGMF_CHUNK_BYTES + BB_CACHE_LINE];
    const struct bb_sigmf_meta *meta;
    const struct bb_cell *cell;
    FILE *file;
    int64_t end_byte; /* of the samples; INT64_MAX until a pipe has ended */
    bool is_pipe;
    struct bb_error error; /* its status is BB_OK until a read has failed */

    struct bb_sigmf_datatype datatype;
    bool knows_zero;

    /* Doubles are multiplied by 2 to this. It is chosen by the first that are not zero, after `leveled` is cleared. */
    int exponent;
    bool leveled;

    /* A pipe has given `taken` bytes. Those from `kept_from` up to `kept_to` are also in `kept`. */
    FILE *kept;
    int64_t taken, kept_from, kept_to;
    int64_t passed; /* no byte before it is read again */
    bool keeping;
};

/* It has been zeroed, and borrows the metadata and the cell. Call bb_sigmf_data_close either way. */
bool bb_sigmf_data_open(struct bb_sigmf_data *data, const struct bb_sigmf_meta *meta, const struct bb_cell *cell,
                        struct bb_error *error);
void bb_sigmf_data_close(struct bb_sigmf_data *data);

/* While it is on, what is read of a pipe can be read again. Otherwise a pipe is only read forwards. */
void bb_sigmf_data_keep(struct bb_sigmf_data *data, bool on);

/* Puts up to bb_sigmf_chunk_samples in the chunk, with zeros for those outside of `low` up to `high`. Returns how many
 * came before the file's end or an error; the others are zeros too. */
int bb_sigmf_data_read(struct bb_sigmf_data *data, int64_t first, int count, int64_t low, int64_t high);

/* The index after the last whole sample, as far as that is known; with `cut`, after a part of one too. */
int64_t bb_sigmf_data_end(const struct bb_sigmf_data *data, bool cut);

#endif
