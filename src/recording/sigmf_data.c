#include "recording/sigmf_data.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

_Static_assert((int)BB_SIGMF_SPARE_BYTES <= BB_CACHE_LINE, "room after the chunks");

/* Returns 0, as at the end. */
static int64_t fail(struct bb_sigmf_data *data, const char *what)
{
    if (!data->error.status)
        bb_error_set(&data->error, BB_FAILED, "%s: cannot %s: %s", data->meta->data_path, what, strerror(errno));
    return 0;
}

static int64_t take_from_pipe(struct bb_sigmf_data *data, char *to, int64_t wanted)
{
    ssize_t count;
    while ((count = read(fileno(data->file), to, (size_t)wanted)) < 0)
        if (errno != EINTR)
            return fail(data, "read the samples");
    if (data->keeping && pwrite(fileno(data->kept), to, (size_t)count, data->taken - data->kept_from) != count)
        return fail(data, "keep the samples in a temporary file");
    data->taken += count;
    data->kept_to = data->keeping ? data->taken : data->kept_to;
    data->end_byte = count ? data->end_byte : data->taken;
    return count;
}

/* Some of the bytes from `byte` on, or 0 at the end. */
static int64_t read_some(struct bb_sigmf_data *data, int64_t byte, char *to, int64_t wanted)
{
    while (data->is_pipe && data->taken < byte) {
        char skipped[1 << 14];
        if (!take_from_pipe(data, skipped, bb_min64(byte - data->taken, sizeof skipped)))
            return 0;
    }
    if (data->is_pipe && byte == data->taken)
        return take_from_pipe(data, to, wanted);
    ssize_t count = data->is_pipe ? pread(fileno(data->kept), to, (size_t)bb_min64(wanted, data->kept_to - byte),
                                          byte - data->kept_from)
                                  : pread(fileno(data->file), to, (size_t)wanted, byte);
    return count < 0 ? fail(data, "read the samples") : count;
}

static int64_t read_bytes(struct bb_sigmf_data *data, int64_t byte, char *to, int64_t wanted)
{
    int64_t done = 0;
    data->passed = data->keeping ? data->passed : byte;
    for (int64_t count = 1; count && done < wanted && byte + done < data->end_byte && !data->error.status;
         done += count)
        count = read_some(data, byte + done, to + done, bb_min64(wanted - done, data->end_byte - byte - done));
    return done;
}

void bb_sigmf_data_keep(struct bb_sigmf_data *data, bool on)
{
    if (on && data->is_pipe && !data->kept && !(data->kept = tmpfile()))
        fail(data, "keep the samples in a temporary file");
    if (on && data->kept_to != data->taken)
        data->kept_from = data->kept_to = data->taken;
    /* With many captures the file never starts afresh, so its disk space is given back. */
    if (on && data->kept && data->passed > data->kept_from)
        fallocate(fileno(data->kept), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, data->passed - data->kept_from);
    data->keeping = on && data->kept;
}

static bool too_short(const struct bb_sigmf_meta *meta, int64_t size, struct bb_error *error)
{
    return bb_invalid(error,
                      "%s: has %" PRId64 " bytes, fewer than the %" PRId64 " that core:sample_start, "
                      "core:header_bytes and core:trailing_bytes leave out",
                      meta->data_path, size, meta->segments[0].byte + meta->trailing_bytes);
}

bool bb_sigmf_data_open(struct bb_sigmf_data *data, const struct bb_sigmf_meta *meta, const struct bb_cell *cell,
                        struct bb_error *error)
{
    struct stat status;
    int64_t first = meta->segments[0].byte;
    data->meta = meta;
    data->cell = cell;
    data->datatype = meta->datatype;
    if (!(data->file = bb_file_open(meta->data_path, "recording's samples", error)))
        return false;
    if (fstat(fileno(data->file), &status) != 0 || S_ISDIR(status.st_mode))
        return bb_invalid(error, "%s: is a folder, not the recording's samples", meta->data_path);
    data->is_pipe = !S_ISREG(status.st_mode);
    data->end_byte = data->is_pipe ? INT64_MAX : status.st_size - meta->trailing_bytes;
    if (data->is_pipe && meta->trailing_bytes)
        return bb_invalid(error, "%s: core:trailing_bytes needs a regular file, not a pipe", meta->data_path);
    if (data->is_pipe && first)
        read_bytes(data, first - 1, data->raw, 1);
    posix_fadvise(fileno(data->file), 0, 0, POSIX_FADV_SEQUENTIAL);
    return data->end_byte >= first || too_short(meta, data->end_byte + meta->trailing_bytes, error);
}

void bb_sigmf_data_close(struct bb_sigmf_data *data)
{
    if (data->file)
        fclose(data->file);
    if (data->kept)
        fclose(data->kept);
}

/* The last that begins at or before a sample, or with `by_byte` a byte. */
static const struct bb_sigmf_segment *segment_at(const struct bb_sigmf_meta *meta, int64_t place, bool by_byte)
{
    int low = 0;
    for (int high = meta->segment_count; high - low > 1;) {
        const struct bb_sigmf_segment *middle = &meta->segments[(low + high) / 2];
        *((by_byte ? middle->byte : middle->index) <= place ? &low : &high) = (low + high) / 2;
    }
    return &meta->segments[low];
}

/* Samples of one segment. Returns how many were there. */
static int read_samples(struct bb_sigmf_data *data, int64_t byte, int count, char *to)
{
    const struct bb_sigmf_meta *meta = data->meta;
    bool native = bb_sigmf_datatype_is_native(meta->datatype);
    count = (int)(read_bytes(data, byte, native ? to : data->raw, count * meta->bytes_across) / meta->bytes_across);
    int values = 2 * count * data->cell->antennas;
    if (!data->knows_zero)
        data->knows_zero = bb_sigmf_datatype_find_zero(&data->datatype, data->raw, values);
    if (!data->leveled)
        data->leveled = bb_sigmf_datatype_gain(meta->datatype, data->raw, values, &data->exponent);
    if (!native)
        bb_sigmf_datatype_convert(data->datatype, data->raw, values, data->exponent, to);
    return count;
}

int bb_sigmf_data_read(struct bb_sigmf_data *data, int64_t first, int count, int64_t low, int64_t high)
{
    size_t across = (size_t)data->cell->antennas * bb_cell_sample_bytes(data->cell);
    const struct bb_sigmf_segment *last = &data->meta->segments[data->meta->segment_count - 1];
    for (int done = 0, part; done < count; done += part) {
        int64_t index = first + done;
        const struct bb_sigmf_segment *segment = segment_at(data->meta, index, false);
        int64_t end = bb_min64(segment->index + segment->count, high);
        char *to = data->chunk + done * across;
        if (index < low || index >= end) {
            int64_t next = index < low ? low : index < high && segment < last ? segment[1].index : first + count;
            part = (int)bb_min64(next - index, count - done);
            memset(to, 0, part * across);
            continue;
        }
        part = (int)bb_min64(end - index, count - done);
        int got = read_samples(data, segment->byte + (index - segment->index) * data->meta->bytes_across, part, to);
        if (got < part) {
            memset(to + got * across, 0, (size_t)(count - done - got) * across);
            return done + got;
        }
    }
    return count;
}

int64_t bb_sigmf_data_end(const struct bb_sigmf_data *data, bool cut)
{
    const struct bb_sigmf_segment *segment = segment_at(data->meta, data->end_byte, true);
    int64_t bytes = data->end_byte - segment->byte, across = data->meta->bytes_across;
    return segment->index + bb_min64(bytes / across + (cut && bytes % across), segment->count);
}
