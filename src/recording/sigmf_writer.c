#include "recording/sigmf.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "recording/sigmf_meta.h"
#include "recording/sigmf_samples.h"

struct bb_sigmf_writer {
    struct bb_file *meta, *data; /* the first is NULL once it is published */
    struct bb_cell cell;
    int64_t next_slot;
    char chunk[BB_SIGMF_CHUNK_BYTES];
};

static bool create_files(struct bb_sigmf_writer *writer, const char *path, struct bb_error *error)
{
    struct bb_sigmf_meta names;
    if (!bb_sigmf_meta_name(&names, path, error) ||
        !(writer->meta = bb_file_create(names.meta_path, "recording", error)))
        return false;
    bb_sigmf_meta_write(bb_file_stream(writer->meta), &writer->cell, writer->next_slot);
    /* Whoever is to read the samples from a pipe needs the metadata first. */
    if (bb_file_is_pipe(names.data_path)) {
        if (!bb_file_publish(writer->meta, error))
            return false;
        bb_file_close(writer->meta);
        writer->meta = NULL;
    }
    return (!writer->meta || bb_file_flush(writer->meta, error)) &&
           (writer->data = bb_file_create(names.data_path, "recording", error));
}

struct bb_sigmf_writer *bb_sigmf_create(const char *path, const struct bb_cell *cell, int64_t first_slot,
                                        struct bb_error *error)
{
    struct bb_sigmf_writer *writer = bb_memory_zeros(sizeof *writer, error);
    if (!writer)
        return NULL;
    writer->cell = *cell;
    writer->next_slot = first_slot;
    if (create_files(writer, path, error))
        return writer;
    bb_sigmf_discard(writer);
    return NULL;
}

void bb_sigmf_discard(struct bb_sigmf_writer *writer)
{
    if (!writer)
        return;
    bb_file_close(writer->meta);
    bb_file_close(writer->data);
    free(writer);
}

bool bb_sigmf_write_slot(struct bb_sigmf_writer *writer, const void *rows, struct bb_error *error)
{
    const struct bb_cell *cell = &writer->cell;
    size_t sample_bytes = bb_cell_sample_bytes(cell);
    int step = bb_sigmf_chunk_samples(cell);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        const char *row = (const char *)rows + bb_cell_row_offset(cell, symbol, 0);
        int samples = bb_cell_prefix(cell, writer->next_slot, symbol) + cell->fft_size;
        for (int first = 0; first < samples; first += step) {
            int count = bb_min(step, samples - first);
            bb_sigmf_transpose(writer->chunk, (size_t)cell->antennas, row + first * sample_bytes,
                               (size_t)bb_cell_row_samples(cell), cell->antennas, count, sample_bytes);
            fwrite(writer->chunk, cell->antennas * sample_bytes, (size_t)count, bb_file_stream(writer->data));
        }
    }
    writer->next_slot++;
    return bb_file_flush(writer->data, error);
}

bool bb_sigmf_finish(struct bb_sigmf_writer *writer, struct bb_error *error)
{
    bool ok = bb_file_publish(writer->data, error) && (!writer->meta || bb_file_publish(writer->meta, error));
    bb_sigmf_discard(writer);
    return ok;
}
