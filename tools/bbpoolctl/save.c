#include "tools/bbpoolctl/bbpoolctl.h"

#include <resolv.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "fronthaul/recorder.h"
#include "recording/capture_writer.h"
#include "report/table.h"

/* A path that cannot be written shows only after the daemon has done its work, so it is a failure. */
static struct bb_file *create(const char *path, const char *what, bool private, struct bb_error *error)
{
    struct bb_file *file = (private ? bb_file_create_private : bb_file_create)(path, what, error);
    if (!file) {
        bb_error_prefix(error, "cannot write ");
        error->status = BB_FAILED;
    }
    return file;
}

static void warn_if_few(const struct bb_request *request, int slots)
{
    if (slots < request->slots)
        bb_log(BB_LOG_WARNING, "only %d of %d slots came in %d s; --seconds waits longer", slots, request->slots,
               request->seconds);
}

bool bb_save_trace(json_t *trace, const struct bb_request *request, const char *path, struct bb_error *error)
{
    int slots = (int)bb_whole_at(trace, "otherData.slots");
    if (slots == 0)
        return bb_fail(error, "no slot came in %d s; 'bbpoolctl cells' says why", request->seconds);
    warn_if_few(request, slots);
    if (bb_whole_at(trace, "otherData.left_out"))
        bb_log(BB_LOG_WARNING, "the trace was full before its end; ask for fewer slots");
    struct bb_file *file = create(path, "trace", false, error);
    if (file) {
        json_dumpf(trace, bb_file_stream(file), JSON_COMPACT | JSON_REAL_PRECISION(BB_CONTROL_DIGITS));
        putc('\n', bb_file_stream(file));
    }
    bool written = file && bb_file_publish(file, error);
    bb_file_close(file);
    if (written && path)
        bb_log(BB_LOG_INFO, "%s has %d slot%s; open it in Perfetto", path, slots, bb_plural(slots));
    return written;
}

static void add_packet(struct bb_capture_writer *writer, json_t *packet)
{
    static uint8_t frame[BB_MOST_RECORD_BYTES];
    json_int_t seconds = 0, nanoseconds = 0;
    const char *text = "";
    json_unpack(packet, "[I I s]", &seconds, &nanoseconds, &text);
    size_t length = (size_t)bb_max(b64_pton(text, frame, sizeof frame), 0);
    bb_capture_writer_add(writer, seconds * BB_SECOND + nanoseconds, frame, length, NULL, 0);
}

bool bb_save_capture(json_t *capture, const struct bb_request *request, const char *path, struct bb_error *error)
{
    json_t *packets = json_object_get(capture, "packets");
    size_t count = json_array_size(packets);
    int slots = (int)json_integer_value(json_object_get(capture, "slots"));
    const char *noun = request->mac ? "MAC PDU" : "packet";
    if (count == 0 && request->mac)
        return bb_fail(error, "no MAC PDU came; 'bbpoolctl cells' says why");
    if (count == 0)
        return bb_fail(error, "no packet came in %d s; 'bbpoolctl cells' says why", request->seconds);
    bool full = json_is_true(json_object_get(capture, "full"));
    if (full && !request->slots)
        bb_log(BB_LOG_WARNING, "the capture was full at %d MiB, in slot %d", BB_RECORDER_BYTES >> 20, slots);
    else if (full)
        bb_log(BB_LOG_WARNING, "the capture was full at %d MiB, in slot %d of %d", BB_RECORDER_BYTES >> 20, slots,
               request->slots);
    else
        warn_if_few(request, slots);
    struct bb_file *file = create(path, "capture", true, error);
    struct bb_capture_writer *writer = bb_capture_writer_create(file, request->mac, error);
    for (size_t i = 0; writer && i < count; i++)
        add_packet(writer, json_array_get(packets, i));
    bool written = writer && bb_capture_writer_finish(writer, error) && bb_file_publish(file, error);
    bb_file_close(file);
    if (written && path)
        bb_log(BB_LOG_INFO, "%s has %zu %s%s of %d slot%s%s", path, count, noun, bb_plural((int)count), slots,
               bb_plural(slots), request->mac ? "; run wireshark or tshark with --enable-heuristic mac_nr_udp" : "");
    return written;
}
