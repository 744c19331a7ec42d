#include "recording/writer.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "fronthaul/transport/sender.h"
#include "recording/capture_writer.h"
#include "recording/sigmf.h"

/* When slot 0 of frame 0 is on the air, as UTC: a start of frame 0 by GPS time, in June 2025. It is fixed so that the
 * same input gives the same file. */
static const int64_t ZERO_NS = INT64_C(1749564782) * BB_SECOND;

struct bb_recording_writer {
    struct bb_sigmf_writer *sigmf;

    struct bb_file *file;
    struct bb_capture_writer *capture;
    struct bb_sender *sender;
    struct bb_cell cell;
    const struct bb_wire *wire;
    int64_t number, time_ns;
};

static bool ends_with(const char *path, const char *ending)
{
    const char *own = strrchr(path, '.');
    return own && strcasecmp(own, ending) == 0;
}

enum bb_split bb_recording_writer_split(const char *path, const struct bb_cell *cell)
{
    return ends_with(path, ".pcap") ? cell->split : BB_SPLIT_8;
}

static void tap(void *context, const uint8_t *head, size_t head_length, const uint8_t *rest, size_t rest_length)
{
    struct bb_recording_writer *writer = context;
    bb_capture_writer_add(writer->capture, writer->time_ns, head, head_length, rest, rest_length);
}

static bool create_capture(struct bb_recording_writer *writer, const char *path,
                           const struct bb_recording_writer_options *options, struct bb_error *error)
{
    const struct bb_sender_options link = {.mtu = options->mtu,
                                           .wire = options->wire,
                                           .from_radio = writer->cell.direction == BB_UPLINK,
                                           .tap = tap,
                                           .tap_context = writer,
                                           .tap_only = true};
    return (writer->sender = bb_sender_create(&writer->cell, &link, error)) &&
           (writer->file = bb_file_create(path, "capture", error)) &&
           (writer->capture = bb_capture_writer_create(writer->file, false, error));
}

struct bb_recording_writer *bb_recording_writer_create(const char *path, const struct bb_cell *cell,
                                                       const struct bb_recording_writer_options *options,
                                                       struct bb_error *error)
{
    struct bb_recording_writer *writer = bb_memory_zeros(sizeof *writer, error);
    if (!writer)
        return NULL;
    *writer = (struct bb_recording_writer){.cell = *cell, .wire = options->wire, .number = options->first_slot};
    if (ends_with(path, ".pcapng"))
        bb_error_set(error, BB_INVALID, "%s: captures are written as .pcap; 'editcap' converts one to pcapng", path);
    else if (!ends_with(path, ".pcap"))
        writer->sigmf = bb_sigmf_create(path, cell, options->first_slot, error);
    else if (create_capture(writer, path, options, error))
        return writer;
    if (writer->sigmf)
        return writer;
    bb_recording_writer_discard(writer);
    return NULL;
}

/* The C-plane goes in the middle of its window, or later in it if the stamps then keep their order. The U-plane goes
 * early in its own, which leaves room for that. A radio sends a symbol when it has ended. */
static bool capture_slot(struct bb_recording_writer *writer, int64_t number, const char *rows, struct bb_error *error)
{
    const struct bb_cell *cell = &writer->cell;
    struct bb_window control = writer->wire->t1a_cp_dl, data = writer->wire->t1a_up;
    int64_t slot_ns = bb_cell_slot_ns(cell), start_ns = ZERO_NS + number * slot_ns;
    bool downlink = cell->direction == BB_DOWNLINK;
    if (downlink && cell->split == BB_SPLIT_7_2) {
        writer->time_ns = bb_max64(writer->time_ns, start_ns - (control.min_us + control.max_us) / 2 * BB_US);
        writer->time_ns = bb_min64(writer->time_ns, start_ns - control.min_us * BB_US);
        if (!bb_sender_send_control(writer->sender, number, error))
            return false;
    }
    BB_EACH_BIT (symbol, bb_cell_symbols(cell, number)) {
        writer->time_ns = start_ns + (symbol + !downlink) * slot_ns / BB_SYMBOLS -
                          (downlink ? (data.min_us + 3 * data.max_us) / 4 * BB_US : 0);
        if (!bb_sender_send(writer->sender, number, symbol, 0, cell->antennas,
                            rows + bb_cell_row_offset(cell, symbol, 0), error))
            return false;
    }
    return bb_capture_writer_check(writer->capture, error);
}

bool bb_recording_writer_add(struct bb_recording_writer *writer, const void *rows, bool sent, struct bb_error *error)
{
    if (writer->sigmf)
        return bb_sigmf_write_slot(writer->sigmf, rows, error);
    int64_t number = writer->number++;
    return !sent || capture_slot(writer, number, rows, error);
}

struct bb_sender *bb_recording_writer_sender(const struct bb_recording_writer *writer)
{
    return writer->sender;
}

bool bb_recording_writer_finish(struct bb_recording_writer *writer, struct bb_error *error)
{
    bool done =
        writer->sigmf ? bb_sigmf_finish(writer->sigmf, error) : bb_capture_writer_finish(writer->capture, error);
    writer->sigmf = NULL;
    writer->capture = NULL;
    done = done && (!writer->file || bb_file_publish(writer->file, error));
    bb_recording_writer_discard(writer);
    return done;
}

void bb_recording_writer_discard(struct bb_recording_writer *writer)
{
    struct bb_error ignored;
    if (!writer)
        return;
    bb_sigmf_discard(writer->sigmf);
    if (writer->capture)
        bb_capture_writer_finish(writer->capture, &ignored);
    bb_file_close(writer->file);
    bb_sender_destroy(writer->sender);
    free(writer);
}
