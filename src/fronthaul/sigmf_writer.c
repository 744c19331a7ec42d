#include "fronthaul/sigmf.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fronthaul/sigmf_meta.h"
#include "fronthaul/sigmf_samples.h"

struct bb_sigmf_writer {
    struct bb_sigmf_meta meta;
    bool aside;
    struct bb_sigmf_meta wanted; /* then, the names that it is to have */
    struct bb_cell cell;
    int descriptor;
    int64_t next_slot;
    char chunk[BB_SIGMF_CHUNK_BYTES];
};

static bool create_files(struct bb_sigmf_writer *writer, const char *path, struct bb_error *error)
{
    if (!bb_sigmf_meta_name(&writer->meta, path, error) || !bb_sigmf_meta_write(&writer->meta, &writer->cell, error))
        return false;
    writer->descriptor = open(writer->meta.data_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return writer->descriptor >= 0 ||
           bb_invalid(error, "%s: cannot create the recording: %s", writer->meta.data_path, strerror(errno));
}

struct bb_sigmf_writer *bb_sigmf_create(const char *path, const struct bb_cell *cell, int64_t first_slot,
                                        struct bb_error *error)
{
    struct bb_sigmf_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        bb_error_set(error, BB_FAILED, "out of memory");
        return NULL;
    }
    writer->cell = *cell;
    writer->next_slot = writer->meta.first_slot = first_slot;
    if (create_files(writer, path, error))
        return writer;
    free(writer);
    return NULL;
}

/* Renaming would put a file in the place of a pipe or a device. */
static bool is_replaceable(const char *path, struct bb_error *error)
{
    struct stat status;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
           bb_invalid(error, "%s: is there already, and is not a plain file", path);
}

struct bb_sigmf_writer *bb_sigmf_create_aside(const char *path, const struct bb_cell *cell, int64_t first_slot,
                                              struct bb_error *error)
{
    struct bb_sigmf_meta wanted, aside;
    if (!bb_sigmf_meta_name(&wanted, path, error) || !is_replaceable(wanted.meta_path, error) ||
        !is_replaceable(wanted.data_path, error))
        return NULL;
    char stem[PATH_MAX + 32];
    snprintf(stem, sizeof stem, "%.*s.unfinished-%d", (int)(strlen(wanted.meta_path) - strlen(".sigmf-meta")),
             wanted.meta_path, (int)getpid());
    if (!bb_sigmf_meta_name(&aside, stem, error))
        return NULL;
    struct bb_sigmf_writer *writer = bb_sigmf_create(stem, cell, first_slot, error);
    if (!writer) {
        int cause = errno;
        unlink(aside.meta_path);
        bb_error_set(error, error->status, "%s: cannot create the recording: %s", wanted.meta_path, strerror(cause));
        return NULL;
    }
    writer->aside = true;
    writer->wanted = wanted;
    return writer;
}

void bb_sigmf_discard(struct bb_sigmf_writer *writer)
{
    if (!writer)
        return;
    if (writer->descriptor >= 0)
        close(writer->descriptor);
    unlink(writer->meta.meta_path);
    unlink(writer->meta.data_path);
    free(writer);
}

static bool write_failed(const struct bb_sigmf_writer *writer, struct bb_error *error)
{
    return bb_fail(error, "%s: cannot write the recording: %s",
                   (writer->aside ? &writer->wanted : &writer->meta)->data_path, strerror(errno));
}

static bool write_chunk(struct bb_sigmf_writer *writer, size_t length, struct bb_error *error)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = write(writer->descriptor, writer->chunk + done, length - done);
        if (count < 0 && errno != EINTR)
            return write_failed(writer, error);
        done += (size_t)bb_max64(count, 0);
    }
    return true;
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
            if (!write_chunk(writer, count * cell->antennas * sample_bytes, error))
                return false;
        }
    }
    writer->next_slot++;
    return true;
}

bool bb_sigmf_finish(struct bb_sigmf_writer *writer, struct bb_error *error)
{
    bool ok = close(writer->descriptor) == 0 || write_failed(writer, error);
    if (!writer->aside) {
        free(writer);
        return ok;
    }
    ok = ok && ((rename(writer->meta.data_path, writer->wanted.data_path) == 0 &&
                 rename(writer->meta.meta_path, writer->wanted.meta_path) == 0) ||
                write_failed(writer, error));
    writer->descriptor = -1;
    bb_sigmf_discard(writer);
    return ok;
}
