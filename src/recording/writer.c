#include "recording/writer.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "fronthaul/sections/packer.h"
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
    struct bb_packer *packer; /* with category B, as is the next */
    struct bb_section_list *sections;
    struct bb_cell cell;
    const struct bb_wire *wire;
    int64_t number, time_ns;
};

static bool ends_with(const char *path, const char *ending)
{
    const char *own = strrchr(path, '.');
    return own && strcasecmp(own, ending) == 0;
}

bool bb_recording_writer_suit(const char *path, struct bb_cell_config *config, struct bb_error *error)
{
    if (ends_with(path, ".pcap") || ends_with(path, ".pcapng"))
        return true;
    config->cell.split = BB_SPLIT_8;
    return !config->cell.array ||
           bb_invalid(error,
                      "%s: SigMF holds antennas' samples, and cell '%s' has the streams of category B; write a .pcap",
                      path, config->name);
}

static void tap(void *context, const uint8_t *head, size_t head_length, const uint8_t *rest, size_t rest_length)
{
    struct bb_recording_writer *writer = context;
    bb_capture_writer_add(writer->capture, writer->time_ns, head, head_length, rest, rest_length);
}

struct bb_sender_options bb_recording_writer_link(struct bb_recording_writer *writer)
{
    return (struct bb_sender_options){.wire = writer->wire,
                                      .from_radio = writer->cell.direction == BB_UPLINK,
                                      .tap = tap,
                                      .tap_context = writer,
                                      .tap_only = true};
}

void bb_recording_writer_set_time(struct bb_recording_writer *writer, int64_t number, int64_t after_ns)
{
    writer->time_ns = ZERO_NS + number * bb_cell_slot_ns(&writer->cell) + after_ns;
}

/* With category B its own sender is the DU's, in either direction. */
static bool create_capture(struct bb_recording_writer *writer, const char *path,
                           const struct bb_recording_writer_options *options, struct bb_error *error)
{
    const struct bb_cell *cell = &writer->cell;
    struct bb_sender_options link = bb_recording_writer_link(writer);
    link.mtu = options->mtu;
    link.from_radio &= !cell->array;
    return (writer->sender = bb_sender_create(cell, &link, error)) &&
           (!cell->array ||
            ((writer->packer = bb_packer_create(options->config, cell->direction, writer->sender, error)) &&
             (writer->sections = bb_section_list_create(cell, error)))) &&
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
    *writer = (struct bb_recording_writer){
        .cell = *cell, .wire = &options->config->fronthaul.wire, .number = options->first_slot};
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
static void time_control(struct bb_recording_writer *writer, int64_t number, int symbol)
{
    struct bb_window window = writer->cell.direction == BB_DOWNLINK ? writer->wire->t1a_cp_dl : writer->wire->t1a_cp_ul;
    int64_t last_ns = writer->time_ns;
    bb_recording_writer_set_time(writer, number, symbol * bb_cell_slot_ns(&writer->cell) / BB_SYMBOLS);
    writer->time_ns = bb_min64(bb_max64(last_ns, writer->time_ns - (window.min_us + window.max_us) / 2 * BB_US),
                               writer->time_ns - window.min_us * BB_US);
}

static void time_data(struct bb_recording_writer *writer, int64_t number, int symbol)
{
    struct bb_window window = writer->wire->t1a_up;
    bool downlink = writer->cell.direction == BB_DOWNLINK;
    bb_recording_writer_set_time(writer, number,
                                 (symbol + !downlink) * bb_cell_slot_ns(&writer->cell) / BB_SYMBOLS -
                                     (downlink ? (window.min_us + 3 * window.max_us) / 4 * BB_US : 0));
}

static bool capture_slot(struct bb_recording_writer *writer, int64_t number, const char *rows, struct bb_error *error)
{
    const struct bb_cell *cell = &writer->cell;
    if (cell->direction == BB_DOWNLINK && cell->split == BB_SPLIT_7_2) {
        time_control(writer, number, 0);
        if (!bb_sender_send_control(writer->sender, number, error))
            return false;
    }
    BB_EACH_BIT (symbol, bb_cell_symbols(cell, number)) {
        time_data(writer, number, symbol);
        if (!bb_sender_send(writer->sender, number, symbol, 0, cell->antennas,
                            rows + bb_cell_row_offset(cell, symbol, 0), error))
            return false;
    }
    return true;
}

bool bb_recording_writer_add(struct bb_recording_writer *writer, const void *rows, bool sent, struct bb_error *error)
{
    if (writer->sigmf)
        return bb_sigmf_write_slot(writer->sigmf, rows, error);
    int64_t number = writer->number++;
    return (!sent || capture_slot(writer, number, rows, error)) && bb_capture_writer_check(writer->capture, error);
}

bool bb_recording_writer_add_sections(struct bb_recording_writer *writer, int64_t number, void *const *host,
                                      struct bb_error *error)
{
    const struct bb_section_list *list = writer->sections;
    if (!bb_section_list_of_plan(writer->sections, bb_packer_rules(writer->packer), number, host, true))
        return bb_fail(error, "sfn %d slot %d has more sections than O-RAN has ids for",
                       bb_cell_sfn(&writer->cell, number), bb_cell_slot_in_frame(&writer->cell, number));
    for (struct bb_stream_burst burst = {list, .streams = writer->cell.antennas}; burst.symbol < BB_SYMBOLS;
         burst.symbol++) {
        time_control(writer, number, burst.symbol);
        if (list->starts >> burst.symbol & 1 && !bb_packer_send_control(writer->packer, &burst, NULL, error))
            return false;
        if (writer->cell.direction == BB_UPLINK)
            continue;
        time_data(writer, number, burst.symbol);
        if (!bb_packer_send_data(writer->packer, &burst, host[BB_BUFFER_SAMPLES], error))
            return false;
    }
    return bb_capture_writer_check(writer->capture, error);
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
    bb_packer_destroy(writer->packer);
    free(writer->sections);
    bb_sender_destroy(writer->sender);
    free(writer);
}
