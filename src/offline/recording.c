#include "offline/recording.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "engine/json.h"
#include "offline/offline.h"
#include "phy/prach/carry.h"
#include "phy/request.h"

struct bb_recording {
    const char *path;
    enum bb_recording_use use;
    struct bb_cell_config cell; /* as it was configured */
    struct bb_expected_grants expected;
    struct bb_sigmf_reader *sigmf;

    /* To know the number of a capture's next slot, it is read. */
    struct bb_capture *capture;
    struct bb_capture_slots *reader;
    size_t slot_bytes;
    bool has_read_ahead;
    int64_t next;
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

bool bb_choose_cell(struct bb_chosen_cell *chosen, const char *path, struct bb_error *error)
{
    struct bb_config *config = chosen->config = bb_config_load_with(path, BB_CONFIG_OFFLINE, &chosen->pool, error);
    if (!config || (chosen->index = bb_recording_cell(config, chosen->name, error)) < 0)
        return false;
    chosen->path = path;
    chosen->alone = (struct bb_config){.pool = config->pool, .cells = &config->cells[chosen->index], .cell_count = 1};
    return true;
}

static bool is_same_carrier(int64_t first_hz, int64_t second_hz)
{
    return llabs(first_hz - second_hz) < BB_SIGMF_SAME_HZ;
}

static bool open_sigmf(struct bb_recording *recording, struct bb_cell_config *cell, int64_t first_slot,
                       struct bb_error *error)
{
    bool replay = recording->use == BB_RECORDING_REPLAY;
    if (cell->cell.array)
        return bb_invalid(
            error, "%s: SigMF holds antennas' samples, and cell '%s' has the streams of category B; give a capture",
            recording->path, cell->name);
    if (replay && cell->cell.split != BB_SPLIT_8)
        return bb_invalid(error, "%s: SigMF holds time-domain samples, and cell '%s' has split 7.2; replay a capture",
                          recording->path, cell->name);
    cell->cell.split = BB_SPLIT_8;
    if (!(recording->sigmf = bb_sigmf_open(recording->path, &cell->cell, cell->fft_size_given || replay, error)))
        return false;
    const int64_t *stated_hz = bb_sigmf_status(recording->sigmf).frequencies_hz;
    int count = bb_sigmf_status(recording->sigmf).frequency_count;
    if (count > 1)
        bb_log(BB_LOG_WARNING,
               "%s: core:frequency changes between its captures, from %" PRId64 " to %" PRId64
               " Hz; only those that are centred on the cell can decode",
               recording->path, stated_hz[0], stated_hz[1]);
    else if (count && cell->cell.carrier_hz && !is_same_carrier(stated_hz[0], cell->cell.carrier_hz))
        bb_log(BB_LOG_WARNING,
               "%s: core:frequency is %" PRId64 " Hz, and the cell's carrier_hz is %" PRId64
               "; the samples must be centred on the carrier",
               recording->path, stated_hz[0], cell->cell.carrier_hz);
    else if (count && replay && !cell->cell.carrier_hz)
        bb_log(BB_LOG_WARNING,
               "%s: core:frequency is %" PRId64 " Hz; if the samples have its phase term, as a phone's "
               "do, the daemon's cell needs that carrier_hz",
               recording->path, stated_hz[0]);
    return bb_sigmf_align(recording->sigmf, &recording->expected, first_slot, error);
}

/* Both families have it in the same place. */
static int port_of(const struct bb_address *address)
{
    return address->length ? ntohs(((const struct sockaddr_in *)&address->socket)->sin_port) : 0;
}

static bool open_capture(struct bb_recording *recording, struct bb_cell_config *cell, int64_t first_slot,
                         struct bb_error *error)
{
    const struct bb_fronthaul_config *fronthaul = &recording->cell.fronthaul,
                                     *radios = fronthaul->wire.radio_count ? fronthaul : NULL;
    bool replay = recording->use == BB_RECORDING_REPLAY;
    const struct bb_capture_match_options match = {&fronthaul->wire,
                                                   port_of(&fronthaul->listen),
                                                   port_of(&fronthaul->radio),
                                                   replay,
                                                   cell->fft_size_given || replay,
                                                   &recording->expected,
                                                   radios};
    struct bb_capture_slots_options options = {&fronthaul->wire, .near = first_slot, .expected = &recording->expected,
                                               .radios = radios};
    if (!(recording->capture = bb_capture_open(recording->path, error)) ||
        !bb_capture_match(recording->capture, &cell->cell, &match, &options.flow, error) ||
        !(recording->reader = bb_capture_slots_create(recording->capture, &cell->cell, &options, error)))
        return false;
    recording->slot_bytes = bb_cell_row_offset(&cell->cell, BB_SYMBOLS, 0);
    return true;
}

struct bb_recording *bb_recording_open(const char *path, struct bb_cell_config *cell, enum bb_recording_use use,
                                       int64_t first_slot, struct bb_grants_file *grants, struct bb_error *error)
{
    struct bb_recording *recording = bb_memory_zeros(sizeof *recording, error);
    if (!recording)
        return NULL;
    recording->path = path;
    recording->use = use;
    recording->cell = *cell;
    recording->expected =
        (struct bb_expected_grants){recording->cell.users, cell->user_count,
                                    bb_cell_takes_srs(&cell->cell) ? &recording->cell.sounding : NULL, grants};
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

void bb_recording_set_poll_hook(struct bb_recording *recording, struct bb_poll_hook poll_hook)
{
    if (recording->sigmf)
        bb_sigmf_set_poll_hook(recording->sigmf, poll_hook);
    else
        bb_capture_slots_set_poll_hook(recording->reader, poll_hook);
}

void bb_recording_set_message_hook(struct bb_recording *recording, struct bb_message_hook message_hook)
{
    if (recording->reader)
        bb_capture_slots_set_message_hook(recording->reader, message_hook);
}

int64_t bb_recording_next(struct bb_recording *recording)
{
    if (recording->sigmf)
        return bb_sigmf_next(recording->sigmf);
    if (!recording->has_read_ahead)
        recording->found =
            bb_capture_slots_next(recording->reader, &recording->next, &recording->ahead, &recording->error);
    recording->has_read_ahead = true;
    return recording->next;
}

int bb_recording_read(struct bb_recording *recording, void *rows, struct bb_error *error)
{
    if (recording->sigmf)
        return bb_sigmf_read_slot(recording->sigmf, rows, error);
    bb_recording_next(recording);
    if (recording->found < 0)
        *error = recording->error;
    if (recording->found <= 0)
        return recording->found;
    memcpy(rows, recording->ahead, recording->slot_bytes);
    recording->has_read_ahead = false;
    return 1;
}

int bb_recording_read_prach(struct bb_recording *recording, struct bb_slot_request *request, void *rows,
                            struct bb_error *error)
{
    struct bb_prach_list list;
    for (int i = bb_capture_slots_only_prach(recording->reader) ? request->count : 0; i-- > 0;)
        if (request->pdus[i].channel != BB_PRACH)
            bb_request_remove(request, i);
    bb_prach_list_of(request, &list);
    return bb_capture_slots_prach(recording->reader, &list, rows, error);
}

int bb_recording_carriers(const struct bb_recording *recording, int64_t carriers_hz[BB_MOST_CARRIERS])
{
    struct bb_sigmf_status stated = recording->sigmf ? bb_sigmf_status(recording->sigmf) : (struct bb_sigmf_status){0};
    int64_t own_hz = recording->cell.cell.carrier_hz;
    int count = 0;
    if (own_hz || !recording->sigmf)
        carriers_hz[count++] = own_hz;
    for (int i = 0; i < stated.frequency_count; i++)
        if (!is_same_carrier(stated.frequencies_hz[i], own_hz))
            carriers_hz[count++] = stated.frequencies_hz[i];
    if (recording->sigmf)
        carriers_hz[count++] = 0;
    return count;
}

void bb_recording_report_carrier(const struct bb_recording *recording, int64_t carrier_hz)
{
    int64_t own_hz = recording->cell.cell.carrier_hz;
    if (own_hz && !carrier_hz)
        bb_log(BB_LOG_WARNING, "%s lacks the phase term of the cell's carrier_hz, and was decoded without it",
               recording->path);
    else if (own_hz && carrier_hz != own_hz)
        bb_log(BB_LOG_WARNING,
               "%s was decoded with the phase term of its core:frequency, and not of the cell's carrier_hz",
               recording->path);
}

struct bb_recording_status bb_recording_status(const struct bb_recording *recording)
{
    if (recording->sigmf) {
        struct bb_sigmf_status status = bb_sigmf_status(recording->sigmf);
        return (struct bb_recording_status){status.bytes_read, status.bytes_total, status.gain_db};
    }
    const struct bb_capture_status *status = bb_capture_status(recording->capture);
    return (struct bb_recording_status){status->bytes_read, status->bytes_total, 0};
}

void bb_recording_report(const struct bb_recording *recording)
{
    if (recording->sigmf)
        bb_sigmf_warn(recording->sigmf);
    else
        bb_capture_slots_warn(recording->reader);
}

json_t *bb_offline_stats_json(const struct bb_engine *engine)
{
    json_t *devices = json_array();
    for (int i = 0; i < bb_engine_pool(engine)->count; i++)
        json_array_append_new(devices, bb_engine_device_json(engine, i));
    return json_pack("{so so}", "transfers", bb_crossovers_json(bb_engine_crossovers(engine)), "devices", devices);
}
