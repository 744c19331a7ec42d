#include "tools/bbpool/recording.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "engine/json.h"
#include "fronthaul/capture_fit.h"
#include "fronthaul/capture_slots.h"
#include "fronthaul/sigmf.h"

struct bb_recording {
    const char *path;
    enum bb_recording_use use;
    int64_t next, slots;
    struct bb_sigmf_reader *sigmf;

    /* A capture is read one slot ahead, to know its number. */
    struct bb_capture *capture;
    struct bb_capture_slots *reader;
    size_t slot_bytes;
    const void *ahead;
    int found; /* what that read returned */
    struct bb_error error;
};

int bb_recording_cell(const struct bb_config *config, const char *name, struct bb_error *error)
{
    if (name)
        return bb_config_find_cell(config, name, error);
    if (config->cell_count > 1)
        bb_log(BB_LOG_INFO, "taking the first of %d cells, '%s'; --cell chooses another", config->cell_count,
               config->cells[0].name);
    return 0;
}

static bool open_sigmf(struct bb_recording *recording, struct bb_cell_config *cell, int64_t first_slot,
                       struct bb_error *error)
{
    bool replay = recording->use == BB_RECORDING_REPLAY;
    if (replay && cell->cell.split != BB_SPLIT_8)
        return bb_invalid(error, "%s: SigMF holds time-domain samples, and cell '%s' has split 7.2; replay a capture",
                          recording->path, cell->name);
    cell->cell.split = BB_SPLIT_8;
    if (!(recording->sigmf = bb_sigmf_open(recording->path, &cell->cell, cell->fft_size_given || replay, error)))
        return false;
    recording->next = first_slot < 0 ? bb_sigmf_first_slot(recording->sigmf) : first_slot;
    return true;
}

static void read_ahead(struct bb_recording *recording)
{
    recording->found = bb_capture_slots_next(recording->reader, &recording->next, &recording->ahead, &recording->error);
}

/* Both families have it in the same place. */
static int port_of(const struct bb_address *address)
{
    return address->length ? ntohs(((const struct sockaddr_in *)&address->socket)->sin_port) : 0;
}

static bool open_capture(struct bb_recording *recording, struct bb_cell_config *cell, int64_t first_slot,
                         struct bb_error *error)
{
    const struct bb_fronthaul_config *fronthaul = &cell->fronthaul;
    bool replay = recording->use == BB_RECORDING_REPLAY;
    const struct bb_capture_wish wish = {&fronthaul->wire, port_of(&fronthaul->listen), port_of(&fronthaul->radio),
                                         replay, cell->fft_size_given || replay};
    struct bb_capture_slots_options options = {&fronthaul->wire, .near = first_slot};
    if (!(recording->capture = bb_capture_open(recording->path, error)) ||
        !bb_capture_fit(recording->capture, &cell->cell, &wish, &options.flow, error) ||
        !(recording->reader = bb_capture_slots_create(recording->capture, &cell->cell, &options, error)))
        return false;
    recording->slot_bytes = bb_cell_row_offset(&cell->cell, BB_SYMBOLS, 0);
    read_ahead(recording);
    return true;
}

struct bb_recording *bb_recording_open(const char *path, struct bb_cell_config *cell, enum bb_recording_use use,
                                       int64_t first_slot, struct bb_error *error)
{
    struct bb_recording *recording = bb_memory_zeros(sizeof *recording, error);
    if (!recording)
        return NULL;
    recording->path = path;
    recording->use = use;
    if ((bb_is_capture(path) ? open_capture : open_sigmf)(recording, cell, first_slot, error))
        return recording;
    bb_recording_close(recording);
    return NULL;
}

void bb_recording_close(struct bb_recording *recording)
{
    if (!recording)
        return;
    bb_sigmf_close(recording->sigmf);
    bb_capture_slots_destroy(recording->reader);
    bb_capture_close(recording->capture);
    free(recording);
}

void bb_recording_interleave(struct bb_recording *recording, struct bb_meanwhile meanwhile)
{
    if (recording->sigmf)
        bb_sigmf_interleave(recording->sigmf, meanwhile);
    else
        bb_capture_slots_interleave(recording->reader, meanwhile);
}

int64_t bb_recording_next(const struct bb_recording *recording)
{
    return recording->next;
}

int bb_recording_read(struct bb_recording *recording, void *rows, struct bb_error *error)
{
    if (recording->sigmf) {
        int read = bb_sigmf_read_slot(recording->sigmf, recording->next, rows, error);
        recording->next += read > 0;
        recording->slots += read > 0;
        return read;
    }
    if (recording->found < 0)
        *error = recording->error;
    if (recording->found <= 0)
        return recording->found;
    memcpy(rows, recording->ahead, recording->slot_bytes);
    read_ahead(recording);
    return 1;
}

int64_t bb_recording_bytes_read(const struct bb_recording *recording)
{
    return recording->sigmf ? bb_sigmf_bytes_read(recording->sigmf) : bb_capture_bytes_read(recording->capture);
}

int64_t bb_recording_bytes_total(const struct bb_recording *recording)
{
    return recording->sigmf ? bb_sigmf_bytes_total(recording->sigmf) : bb_capture_bytes_total(recording->capture);
}

static void warn_of_sigmf(const struct bb_sigmf_reader *reader, const char *path, int64_t whole_slots)
{
    if (bb_sigmf_samples_left_over(reader))
        bb_log(BB_LOG_WARNING,
               "%s is cut short: after %" PRId64 " whole slot%s, the %" PRId64
               " samples of a partial one were left out",
               path, whole_slots, bb_plural(whole_slots), bb_sigmf_samples_left_over(reader));
    else if (whole_slots == 0)
        bb_log(BB_LOG_WARNING, "%s holds no samples", path);
    if (bb_sigmf_samples_not_finite(reader))
        bb_log(BB_LOG_WARNING, "%s has %" PRId64 " samples that are NaN or infinite; their symbols are lost", path,
               bb_sigmf_samples_not_finite(reader));
}

void bb_recording_report(const struct bb_recording *recording)
{
    if (recording->sigmf)
        warn_of_sigmf(recording->sigmf, recording->path, recording->slots);
    else
        bb_capture_slots_warn(recording->reader);
}

void bb_recording_print_stats(const struct bb_engine *engine)
{
    json_t *devices = json_array();
    for (int i = 0; i < bb_engine_pool(engine)->count; i++)
        json_array_append_new(devices, bb_engine_device_json(engine, i));
    json_t *stats =
        json_pack("{so so}", "transfers", bb_crossovers_json(bb_engine_crossovers(engine)), "devices", devices);
    fflush(stdout); /* both may go to one file */
    json_dumpf(stats, stderr, 0);
    fputc('\n', stderr);
    json_decref(stats);
}
