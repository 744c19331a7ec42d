/* The command `capture`. The packets go to the client, so that the daemon writes no file on anyone's behalf. */
#include <resolv.h>
#include <stdlib.h>

#include "base/clock.h"
#include "daemon/daemon.h"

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

bool bb_capturing_begin(struct bb_daemon *daemon, const struct bb_request *request, uint64_t ticket,
                        struct bb_error *error)
{
    if (daemon->capture_ticket)
        return bb_fail(error, "another capture is being taken");
    bb_live_lock(daemon->live);
    const struct bb_cell_config *cell = find_cell(bb_live_config(daemon->live), request->name, error);
    bool begun = cell && bb_recorder_start(bb_live_recorder(daemon->live), cell, request->slots, error);
    bb_live_unlock(daemon->live);
    daemon->capture_ticket = begun ? ticket : 0;
    daemon->capture_until_ns = bb_now_ns() + request->seconds * BB_SECOND;
    return begun;
}

static json_t *packet_json(const struct bb_record *record)
{
    static char text[(UINT16_MAX + BB_ETHERNET_MAX_HEADER + 2) / 3 * 4 + 2];
    int length = b64_ntop((const uint8_t *)(record + 1), (size_t)record->length, text, sizeof text);
    return json_pack("[I I o]", (json_int_t)(record->time_ns / BB_SECOND), (json_int_t)(record->time_ns % BB_SECOND),
                     json_stringn_nocheck(text, (size_t)bb_max(length, 0)));
}

/* NULL if out of memory. */
static json_t *capture_json(const struct bb_recorder *recorder)
{
    size_t count;
    const struct bb_record **records = bb_recorder_list(recorder, &count);
    json_t *packets = records ? json_array() : NULL;
    int slots = recorder->complete && !recorder->full ? recorder->slots : 0;
    for (size_t i = 0; packets && i < count; i++) {
        slots = bb_max(slots, records[i]->slot + 1);
        if (json_array_append_new(packets, packet_json(records[i])) != 0) {
            json_decref(packets);
            packets = NULL;
        }
    }
    free(records);
    return json_pack("{ss si sb so}", "cell", recorder->cell_name, "slots", slots, "full", recorder->full, "packets",
                     packets);
}

void bb_capturing_follow_up(struct bb_daemon *daemon)
{
    if (!daemon->capture_ticket)
        return;
    struct bb_recorder *recorder = bb_live_recorder(daemon->live);
    bool wanted = bb_control_awaits(daemon->control, daemon->capture_ticket);
    bool over =
        !wanted || daemon->stopping || recorder->complete || recorder->full || bb_now_ns() >= daemon->capture_until_ns;
    if (!over || !bb_recorder_stop(recorder))
        return;
    json_t *result = wanted ? capture_json(recorder) : NULL;
    bb_recorder_free(recorder);
    bb_control_answer(daemon->control, daemon->capture_ticket, result, &(struct bb_error){BB_FAILED, "out of memory"});
    daemon->capture_ticket = 0;
}
