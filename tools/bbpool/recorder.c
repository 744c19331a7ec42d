#include "tools/bbpool/recorder.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "fronthaul/capture_writer.h"
#include "fronthaul/sender.h"
#include "fronthaul/sigmf.h"

/* When slot 0 of frame 0 is on the air, as UTC: a start of frame 0 by GPS time, in June 2025. It is fixed so that the
 * same input gives the same file. */
static const int64_t ZERO_NS = INT64_C(1749564782) * BB_SECOND;

struct bb_recorder {
    struct bb_sigmf_writer *sigmf;

    const char *path;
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

enum bb_split bb_recorder_split(const char *path, const struct bb_cell *cell)
{
    return ends_with(path, ".pcap") ? cell->split : BB_SPLIT_8;
}

static void tap(void *context, const uint8_t *head, size_t head_length, const uint8_t *rest, size_t rest_length)
{
    struct bb_recorder *recorder = context;
    bb_capture_writer_add(recorder->capture, recorder->time_ns, head, head_length, rest, rest_length);
}

static bool create_capture(struct bb_recorder *recorder, const struct bb_recorder_options *options,
                           struct bb_error *error)
{
    const struct bb_sender_options link = {.mtu = options->mtu,
                                           .wire = options->wire,
                                           .from_radio = recorder->cell.direction == BB_UPLINK,
                                           .tap = tap,
                                           .tap_context = recorder,
                                           .tap_only = true};
    FILE *stream;
    return (recorder->sender = bb_sender_create(&recorder->cell, &link, error)) &&
           (recorder->file = bb_file_create(recorder->path, "capture", error)) &&
           (stream = bb_file_second_stream(recorder->file, error)) &&
           (recorder->capture = bb_capture_writer_create(stream, recorder->path, error));
}

struct bb_recorder *bb_recorder_create(const char *path, const struct bb_cell *cell,
                                       const struct bb_recorder_options *options, struct bb_error *error)
{
    struct bb_recorder *recorder = bb_memory_zeros(sizeof *recorder, error);
    if (!recorder)
        return NULL;
    *recorder = (struct bb_recorder){.path = path, .cell = *cell, .wire = options->wire, .number = options->first_slot};
    if (ends_with(path, ".pcapng"))
        bb_error_set(error, BB_INVALID, "%s: captures are written as .pcap; 'editcap' converts one to pcapng", path);
    else if (!ends_with(path, ".pcap"))
        recorder->sigmf = bb_sigmf_create(path, cell, options->first_slot, error);
    else if (create_capture(recorder, options, error))
        return recorder;
    if (recorder->sigmf)
        return recorder;
    bb_recorder_discard(recorder);
    return NULL;
}

/* The C-plane goes in the middle of its window, or later in it if the stamps then keep their order. The U-plane goes
 * early in its own, which leaves room for that. A radio sends a symbol when it has ended. */
static bool capture_slot(struct bb_recorder *recorder, int64_t number, const char *rows, struct bb_error *error)
{
    const struct bb_cell *cell = &recorder->cell;
    struct bb_window control = recorder->wire->t1a_cp_dl, data = recorder->wire->t1a_up;
    int64_t slot_ns = bb_cell_slot_ns(cell), start_ns = ZERO_NS + number * slot_ns;
    bool downlink = cell->direction == BB_DOWNLINK;
    if (downlink && cell->split == BB_SPLIT_7_2) {
        recorder->time_ns = bb_max64(recorder->time_ns, start_ns - (control.min_us + control.max_us) / 2 * BB_US);
        recorder->time_ns = bb_min64(recorder->time_ns, start_ns - control.min_us * BB_US);
        if (!bb_sender_send_control(recorder->sender, number, error))
            return false;
    }
    BB_EACH_BIT (symbol, bb_cell_symbols(cell, number)) {
        recorder->time_ns = start_ns + (symbol + !downlink) * slot_ns / BB_SYMBOLS -
                            (downlink ? (data.min_us + 3 * data.max_us) / 4 * BB_US : 0);
        if (!bb_sender_send(recorder->sender, number, symbol, 0, cell->antennas,
                            rows + bb_cell_row_offset(cell, symbol, 0), error))
            return false;
    }
    return bb_capture_writer_check(recorder->capture, error);
}

bool bb_recorder_write(struct bb_recorder *recorder, const void *rows, bool sent, struct bb_error *error)
{
    if (recorder->sigmf)
        return bb_sigmf_write_slot(recorder->sigmf, rows, error);
    int64_t number = recorder->number++;
    return !sent || capture_slot(recorder, number, rows, error);
}

bool bb_recorder_finish(struct bb_recorder *recorder, struct bb_error *error)
{
    bool done =
        recorder->sigmf ? bb_sigmf_finish(recorder->sigmf, error) : bb_capture_writer_finish(recorder->capture, error);
    recorder->sigmf = NULL;
    recorder->capture = NULL;
    done = done && (!recorder->file || bb_file_publish(recorder->file, error));
    bb_recorder_discard(recorder);
    return done;
}

void bb_recorder_discard(struct bb_recorder *recorder)
{
    struct bb_error ignored;
    if (!recorder)
        return;
    bb_sigmf_discard(recorder->sigmf);
    if (recorder->capture)
        bb_capture_writer_finish(recorder->capture, &ignored);
    bb_file_close(recorder->file);
    bb_sender_destroy(recorder->sender);
    free(recorder);
}
