/* The command `capture`. The packets go to the client, so that the daemon writes no file on anyone's behalf. */
#include <inttypes.h>
#include <resolv.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/daemon.h"

/* How long a client that has stopped reading keeps the recorder: at all, and once another client wants it. */
static const int64_t PATIENCE_NS = 30 * BB_SECOND, CONTENDED_PATIENCE_NS = BB_SECOND;

/* With the lock held. */
static const struct bb_cell_config *find_cell(const struct bb_config *config, const char *name, struct bb_error *error)
{
    if (!name[0] && config->cell_count != 1) {
        bb_error_set(error, BB_INVALID, "there are %d cells; --cell names the one to capture", config->cell_count);
        return NULL;
    }
    int index = name[0] ? bb_config_find_cell(config, name, error) : 0;
    return index < 0 ? NULL : &config->cells[index];
}

/* With the lock held. It is done again and again, since a reload may give a cell another queue. */
static void offer_pdu_recorder(struct bb_daemon *daemon)
{
    for (int i = 0; i < bb_live_config(daemon->live)->cell_count; i++)
        if (bb_live_cell(daemon->live, i)->requests)
            atomic_store(&bb_live_cell(daemon->live, i)->requests->recorder, &daemon->pdu_recorder);
}

static bool can_capture(const struct bb_cell_config *cell, bool mac, struct bb_error *error)
{
    return !mac || cell->cell.has_mac ||
           bb_invalid(error, "cell %s has no MAC, so its blocks are no MAC PDUs", cell->name);
}

bool bb_capture_job_begin(struct bb_daemon *daemon, const struct bb_request *request, uint64_t ticket,
                          struct bb_error *error)
{
    struct bb_capture_job *capture = &daemon->capture;
    struct bb_recorder *recorder =
        request->mac ? &daemon->pdu_recorder : bb_fronthaul_recorder(bb_live_fronthaul(daemon->live));
    bb_control_drop_stalled(daemon->control, capture, CONTENDED_PATIENCE_NS);
    if (capture->ticket || capture->records)
        return bb_fail(error, "another capture is being taken");
    bb_live_lock(daemon->live);
    const struct bb_cell_config *cell = find_cell(bb_live_config(daemon->live), request->name, error);
    bool begun =
        cell && can_capture(cell, request->mac, error) && bb_recorder_start(recorder, cell, request->slots, error);
    offer_pdu_recorder(daemon);
    bb_live_unlock(daemon->live);
    if (begun)
        *capture = (struct bb_capture_job){ticket, bb_now_ns() + request->seconds * BB_SECOND, .recorder = recorder};
    return begun;
}

static void print_heading(const struct bb_capture_job *capture, FILE *file)
{
    const struct bb_recorder *recorder = capture->recorder;
    int slots = recorder->complete && !recorder->full ? recorder->slots : 0;
    for (size_t i = 0; i < capture->count; i++)
        slots = bb_max(slots, capture->records[i]->slot + 1);
    json_t *name = json_string(recorder->cell_name);
    fputs("{\"cell\": ", file);
    bb_text_print_json(file, name, JSON_ENCODE_ANY);
    fprintf(file, ", \"slots\": %d, \"full\": %s, \"packets\": [", slots, recorder->full ? "true" : "false");
    json_decref(name);
}

static bool print_packets(void *context, FILE *file)
{
    static char text[(BB_MOST_RECORD_BYTES + 2) / 3 * 4 + 2];
    struct bb_capture_job *capture = context;
    if (capture->sent == 0)
        print_heading(capture, file);
    for (; capture->sent < capture->count; capture->sent++) {
        if (ftell(file) >= BB_PART_BYTES)
            return true;
        const struct bb_record *record = capture->records[capture->sent];
        int length = b64_ntop((const uint8_t *)(record + 1), (size_t)record->length, text, sizeof text);
        fprintf(file, "%s[%" PRId64 ", %" PRId64 ", \"%.*s\"]", capture->sent ? ", " : "", record->time_ns / BB_SECOND,
                record->time_ns % BB_SECOND, bb_max(length, 0), text);
    }
    fputs("]}", file);
    return false;
}

static void release(void *context)
{
    struct bb_capture_job *capture = context;
    bb_recorder_free(capture->recorder);
    free(capture->records);
    capture->records = NULL;
}

void bb_capture_job_follow_up(struct bb_daemon *daemon)
{
    struct bb_capture_job *capture = &daemon->capture;
    struct bb_recorder *recorder = capture->recorder;
    uint64_t ticket = capture->ticket;
    bb_control_drop_stalled(daemon->control, capture, PATIENCE_NS);
    if (!ticket)
        return;
    bb_live_lock(daemon->live);
    offer_pdu_recorder(daemon);
    bb_live_unlock(daemon->live);
    if (bb_control_take_hurry(daemon->control, ticket))
        capture->until_ns = 0;
    bool over = !bb_control_awaits(daemon->control, ticket) || daemon->stopping || recorder->complete ||
                recorder->full || bb_now_ns() >= capture->until_ns;
    if (!over || !bb_recorder_stop(recorder))
        return;
    capture->ticket = 0;
    if ((capture->records = bb_recorder_list(recorder, &capture->count))) {
        bb_control_answer_in_parts(daemon->control, ticket, (struct bb_parts){print_packets, release, capture});
        return;
    }
    release(capture);
    bb_control_answer(daemon->control, ticket, NULL, &(struct bb_error){BB_FAILED, "out of memory"});
}
