#include "tools/bbpoolctl/save.h"

#include <errno.h>
#include <resolv.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/private_file.h"
#include "engine/recorder.h"
#include "fronthaul/capture_writer.h"

static const char *name_of(const char *path)
{
    return path ? path : "standard output";
}

static void warn_if_few(const struct bb_request *request, int slots)
{
    if (slots < request->slots)
        bb_log(BB_LOG_WARNING, "only %d of %d slots came in %d s; --seconds waits longer", slots, request->slots,
               request->seconds);
}

bool bb_save_trace(json_t *trace, const struct bb_request *request, const char *path, struct bb_error *error)
{
    int slots = (int)json_integer_value(json_object_get(json_object_get(trace, "otherData"), "slots"));
    if (slots == 0)
        return bb_fail(error, "no slot came in %d s; 'bbpoolctl cells' says why", request->seconds);
    warn_if_few(request, slots);
    if (json_integer_value(json_object_get(json_object_get(trace, "otherData"), "left_out")))
        bb_log(BB_LOG_WARNING, "the trace was full before its end; ask for fewer slots");
    FILE *file = path ? fopen(path, "we") : stdout;
    bool written = file && json_dumpf(trace, file, JSON_COMPACT | JSON_REAL_PRECISION(BB_CONTROL_DIGITS)) == 0 &&
                   putc('\n', file) != EOF;
    if (file && path)
        written &= fclose(file) == 0;
    if (written && path)
        bb_log(BB_LOG_INFO, "%s has %d slot%s; open it in Perfetto", path, slots, bb_plural(slots));
    return written || bb_fail(error, "cannot write %s: %s", path ? path : "to standard output", strerror(errno));
}

static void add_packet(struct bb_capture_writer *writer, json_t *packet)
{
    static uint8_t frame[UINT16_MAX];
    json_int_t seconds = 0, nanoseconds = 0;
    const char *text = "";
    json_unpack(packet, "[I I s]", &seconds, &nanoseconds, &text);
    size_t length = (size_t)bb_max(b64_pton(text, frame, sizeof frame), 0);
    bb_capture_writer_add(writer, seconds * BB_SECOND + nanoseconds, frame, length, NULL, 0);
}

bool bb_save_capture(json_t *capture, const struct bb_request *request, const char *path, struct bb_error *error)
{
    json_t *packets = json_object_get(capture, "packets"), *packet;
    size_t count = json_array_size(packets), index;
    int slots = (int)json_integer_value(json_object_get(capture, "slots"));
    if (count == 0)
        return bb_fail(error, "no packet came in %d s; 'bbpoolctl cells' says why", request->seconds);
    if (json_is_true(json_object_get(capture, "full")))
        bb_log(BB_LOG_WARNING, "the capture was full at %d MiB, in slot %d of %d", BB_RECORDER_BYTES >> 20, slots,
               request->slots);
    else
        warn_if_few(request, slots);
    FILE *file = path ? bb_private_create(path) : fdopen(dup(STDOUT_FILENO), "w");
    if (!file)
        return bb_fail(error, "cannot write %s: %s", name_of(path), strerror(errno));
    struct bb_capture_writer *writer = bb_capture_writer_create(file, name_of(path), error);
    if (!writer)
        return false;
    json_array_foreach (packets, index, packet)
        add_packet(writer, packet);
    if (!bb_capture_writer_finish(writer, error))
        return false;
    if (path)
        bb_log(BB_LOG_INFO, "%s has %zu packet%s of %d slot%s", path, count, bb_plural((int)count), slots,
               bb_plural(slots));
    return true;
}
