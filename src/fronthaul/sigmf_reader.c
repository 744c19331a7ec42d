#include "fronthaul/sigmf.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "fronthaul/sigmf_meta.h"
#include "fronthaul/sigmf_samples.h"

struct bb_sigmf_reader {
    _Alignas(BB_CACHE_LINE) float chunk[BB_SIGMF_CHUNK_BYTES / sizeof(float)];
    struct bb_sigmf_meta meta;
    struct bb_cell cell;
    struct bb_meanwhile meanwhile;
    int descriptor;
    bool sized; /* bytes_total is known */
    int64_t bytes_total;
    int64_t bytes_read;
    int64_t bytes_in_slots; /* in whole ones */
    int64_t not_finite;
};

/* Fills the chunk, unless the data end first. The bytes read, or -1. */
static int64_t read_chunk(struct bb_sigmf_reader *reader, int64_t wanted, struct bb_error *error)
{
    int64_t done = 0;
    while (done < wanted) {
        ssize_t count = read(reader->descriptor, (char *)reader->chunk + done, (size_t)(wanted - done));
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR) {
            bb_error_set(error, BB_FAILED, "%s: cannot read the samples: %s", reader->meta.data_path, strerror(errno));
            return -1;
        }
        done += bb_max64(count, 0);
    }
    return done;
}

static bool too_short(const struct bb_sigmf_meta *meta, int64_t size, struct bb_error *error)
{
    return bb_invalid(error,
                      "%s: has %" PRId64 " bytes, fewer than the %" PRId64 " that core:sample_start, "
                      "core:header_bytes and core:trailing_bytes leave out",
                      meta->data_path, size, meta->leading_bytes + meta->trailing_bytes);
}

static bool start_stream(struct bb_sigmf_reader *reader, struct bb_error *error)
{
    const struct bb_sigmf_meta *meta = &reader->meta;
    if (meta->trailing_bytes)
        return bb_invalid(error, "%s: core:trailing_bytes needs a regular file, not a pipe", meta->data_path);
    for (int64_t skipped = 0, count; skipped < meta->leading_bytes; skipped += count) {
        count = read_chunk(reader, bb_min64(meta->leading_bytes - skipped, BB_SIGMF_CHUNK_BYTES), error);
        if (count <= 0)
            return count == 0 && too_short(meta, skipped, error);
    }
    return true;
}

static bool open_data(struct bb_sigmf_reader *reader, struct bb_error *error)
{
    const struct bb_sigmf_meta *meta = &reader->meta;
    struct stat status;
    FILE *file = bb_file_open(meta->data_path, "recording's samples", error);
    if (!file)
        return false;
    reader->descriptor = dup(fileno(file));
    fclose(file);
    if (reader->descriptor < 0 || fstat(reader->descriptor, &status) != 0)
        return bb_invalid(error, "%s: cannot open the recording's samples: %s", meta->data_path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return bb_invalid(error, "%s: is a folder, not the recording's samples", meta->data_path);
    if (!S_ISREG(status.st_mode))
        return start_stream(reader, error);
    reader->sized = true;
    reader->bytes_total = status.st_size - meta->leading_bytes - meta->trailing_bytes;
    if (reader->bytes_total < 0)
        return too_short(meta, status.st_size, error);
    if (lseek(reader->descriptor, meta->leading_bytes, SEEK_SET) < 0)
        return bb_fail(error, "%s: cannot seek to the first sample: %s", meta->data_path, strerror(errno));
    posix_fadvise(reader->descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    return true;
}

struct bb_sigmf_reader *bb_sigmf_open(const char *path, struct bb_cell *cell, bool fft_size_given,
                                      struct bb_error *error)
{
    struct bb_sigmf_reader *reader = aligned_alloc(BB_CACHE_LINE, sizeof *reader);
    if (!reader) {
        bb_error_set(error, BB_FAILED, "out of memory");
        return NULL;
    }
    memset(reader, 0, sizeof *reader);
    reader->cell = *cell;
    reader->descriptor = -1;
    if (!bb_sigmf_meta_name(&reader->meta, path, error) ||
        !bb_sigmf_meta_read(&reader->meta, &reader->cell, fft_size_given, error) || !open_data(reader, error)) {
        bb_sigmf_close(reader);
        return NULL;
    }
    *cell = reader->cell;
    return reader;
}

void bb_sigmf_interleave(struct bb_sigmf_reader *reader, struct bb_meanwhile meanwhile)
{
    reader->meanwhile = meanwhile;
}

/* Returns as bb_sigmf_read_slot does. */
static int read_symbol(struct bb_sigmf_reader *reader, int samples, char *rows, int64_t *not_finite,
                       struct bb_error *error)
{
    const struct bb_cell *cell = &reader->cell;
    size_t sample_bytes = bb_cell_sample_bytes(cell);
    for (int first = 0, step = bb_sigmf_chunk_samples(cell); first < samples; first += step) {
        int count = bb_min(step, samples - first);
        int64_t wanted = count * cell->antennas * (int64_t)sample_bytes;
        int64_t left = reader->sized ? reader->bytes_total - reader->bytes_read : wanted;
        int64_t got = read_chunk(reader, bb_min64(wanted, left), error);
        if (got < 0)
            return -1;
        reader->bytes_read += got;
        if (got < wanted)
            return 0;
        if (cell->sample_format == BB_SAMPLES_CF32)
            *not_finite += bb_sigmf_count_not_finite(reader->chunk, count * cell->antennas);
        bb_sigmf_transpose(rows + first * sample_bytes, (size_t)bb_cell_row_samples(cell), reader->chunk,
                           (size_t)cell->antennas, count, cell->antennas, sample_bytes);
    }
    return 1;
}

int bb_sigmf_read_slot(struct bb_sigmf_reader *reader, int64_t number, void *rows, struct bb_error *error)
{
    const struct bb_cell *cell = &reader->cell;
    int64_t not_finite = 0;
    if (reader->bytes_read != reader->bytes_in_slots)
        return 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        int result = read_symbol(reader, bb_cell_prefix(cell, number, symbol) + cell->fft_size,
                                 (char *)rows + bb_cell_row_offset(cell, symbol, 0), &not_finite, error);
        if (result != 1)
            return result;
        bb_meanwhile_run(reader->meanwhile);
    }
    if (cell->sample_format == BB_SAMPLES_CF32)
        bb_sigmf_level_slot(cell, number, rows);
    reader->bytes_in_slots = reader->bytes_read;
    reader->not_finite += not_finite;
    return 1;
}

int64_t bb_sigmf_first_slot(const struct bb_sigmf_reader *reader)
{
    return reader->meta.first_slot;
}

int64_t bb_sigmf_bytes_read(const struct bb_sigmf_reader *reader)
{
    return reader->bytes_read;
}

int64_t bb_sigmf_bytes_total(const struct bb_sigmf_reader *reader)
{
    return reader->bytes_total;
}

int64_t bb_sigmf_samples_left_over(const struct bb_sigmf_reader *reader)
{
    int64_t across_antennas = reader->cell.antennas * (int64_t)bb_cell_sample_bytes(&reader->cell);
    return (reader->bytes_read - reader->bytes_in_slots + across_antennas - 1) / across_antennas;
}

int64_t bb_sigmf_samples_not_finite(const struct bb_sigmf_reader *reader)
{
    return reader->not_finite;
}

void bb_sigmf_close(struct bb_sigmf_reader *reader)
{
    if (reader && reader->descriptor >= 0)
        close(reader->descriptor);
    free(reader);
}
