/* The commands that change the daemon, and what it logs about them. */
#include <string.h>

#include "daemon/daemon.h"
#include "live/devices.h"
#include "live/open_files.h"
#include "live/reload.h"

static void warn_of_small_buffers(const struct bb_live *live, json_t *outcome)
{
    for (int i = 0; i < bb_live_config(live)->cell_count; i++) {
        const struct bb_live_cell *cell = bb_live_cell(live, i);
        struct bb_link_status link = cell->port->ops->link(cell->port);
        if (link.buffer_bytes < link.wanted_buffer_bytes)
            bb_outcome_warn(outcome,
                            "cell %s: its socket holds only %d KB, so packets may be lost; run "
                            "'sysctl -w net.core.rmem_max=%d'",
                            cell->config->name, link.buffer_bytes >> 10, link.wanted_buffer_bytes);
    }
}

static void log_outcome(json_t *outcome)
{
    static const char *const lists[][3] = {{"added", "cell", "added"},
                                           {"changed", "cell", "changed"},
                                           {"removed", "cell", "removed"},
                                           {"devices_added", "device", "added"},
                                           {"devices_removed", "device", "removed"}};
    size_t index;
    json_t *text;
    for (int i = 0; i < BB_COUNT(lists); i++)
        json_array_foreach (json_object_get(outcome, lists[i][0]), index, text)
            bb_log(BB_LOG_INFO, "%s %s was %s", lists[i][1], json_string_value(text), lists[i][2]);
    json_array_foreach (json_object_get(outcome, "warnings"), index, text)
        bb_log(BB_LOG_WARNING, "%s", json_string_value(text));
}

static void log_controls(const struct bb_cell_config *cell)
{
    const struct bb_control_config *control = &cell->control;
    int pucchs = control->lists[BB_UPLINK].count, others = control->lists[BB_DOWNLINK].count;
    if (control->has_ssb && cell->downlink.max_layers)
        bb_log(BB_LOG_INFO, "cell %s: SSBs every %d ms%s", cell->name, control->ssb.period_ms,
               cell->cell.has_mac ? ", until its MAC sends its own" : "");
    if (!cell->cell.has_mac && (pucchs || others || control->has_prach))
        bb_log(BB_LOG_INFO, "cell %s: %d periodic PUCCH%s%s, and %d PDU%s of downlink control", cell->name, pucchs,
               bb_plural(pucchs), control->has_prach ? ", a PRACH" : "", others, bb_plural(others));
}

void bb_changes_announce_start(struct bb_daemon *daemon)
{
    const struct bb_config *config = bb_live_config(daemon->live);
    const struct bb_pool *pool = bb_engine_pool(bb_live_engine(daemon->live));
    const char *fallback = bb_fronthaul_fallback_reason(bb_live_fronthaul(daemon->live));
    if (pool->no_gpu.message[0])
        bb_log(BB_LOG_INFO, "running on the CPU: %s", pool->no_gpu.message);
    for (int i = 0; i < pool->count; i++)
        bb_log(BB_LOG_INFO, "device %s: %s", pool->devices[i]->name, pool->devices[i]->description);
    if (fallback)
        bb_log(BB_LOG_WARNING, "receiving with recvmmsg, not io_uring: %s", fallback);
    for (const struct bb_cell_config *cell = config->cells; cell < config->cells + config->cell_count; cell++) {
        bb_log(BB_LOG_INFO, "cell %s: %d PRBs at %d kHz, %d antenna%s, %d user%s, on %s", cell->name, cell->cell.prbs,
               cell->cell.scs_khz, bb_cell_array(&cell->cell), bb_plural(bb_cell_array(&cell->cell)), cell->user_count,
               bb_plural(cell->user_count), bb_fronthaul_port(&cell->fronthaul));
        if (cell->cell.array)
            bb_log(BB_LOG_INFO, "cell %s: its radio forms the beams, of %d stream%s down and %d up", cell->name,
                   cell->downlink.antennas, bb_plural(cell->downlink.antennas), cell->cell.antennas);
        if (cell->cell.has_mac)
            bb_log(BB_LOG_INFO, "cell %s: its users come from a MAC on %s%s", cell->name, bb_mac_place(&cell->mac),
                   cell->downlink.max_layers ? "" : "; without fronthaul.radio, it has no downlink");
        log_controls(cell);
        if (cell->downlink.user_count)
            bb_log(BB_LOG_INFO, "cell %s: a test pattern for %d downlink user%s, to %s", cell->name,
                   cell->downlink.user_count, bb_plural(cell->downlink.user_count),
                   bb_cell_is_lockstep(cell)      ? "the simulated UEs"
                   : cell->fronthaul.radio.length ? cell->fronthaul.radio.text
                                                  : bb_describe_mac(cell->fronthaul.wire.radio_mac.bytes).text);
    }
    json_t *outcome = bb_outcome_create();
    bb_realtime_lock_memory(&config->realtime, outcome);
    bb_realtime_apply(daemon->live, outcome);
    warn_of_small_buffers(daemon->live, outcome);
    bb_live_warn_of_overload(daemon->live, outcome);
    log_outcome(outcome);
    json_decref(outcome);
}

static bool check_fixed_keys(const char *path, const struct bb_config *old, const struct bb_config *new,
                             struct bb_error *error)
{
    const struct bb_realtime_config *a = &old->realtime, *b = &new->realtime;
    bool same_realtime = CPU_EQUAL(&a->engine_cpus, &b->engine_cpus) && CPU_EQUAL(&a->device_cpus, &b->device_cpus) &&
                         CPU_EQUAL(&a->receive_cpus, &b->receive_cpus) && CPU_EQUAL(&a->send_cpus, &b->send_cpus) &&
                         a->priority == b->priority && a->lock_memory == b->lock_memory && a->own_cpus == b->own_cpus;
    const char *key = strcmp(old->control_socket, new->control_socket) != 0            ? "control.socket"
                      : memcmp(&old->packets, &new->packets, sizeof old->packets) != 0 ? "packets"
                      : !same_realtime                                                 ? "realtime"
                      : memcmp(&old->standby, &new->standby, sizeof old->standby) != 0 ? "standby"
                                                                                       : NULL;
    return !key ||
           bb_invalid(error, "%s: %s: it changes only with a restart; put it back, or restart the daemon", path, key);
}

/* What a reload opens outside the engine. */
struct outputs {
    struct bb_daemon *daemon;
    struct bb_config old; /* what it points to is gone after the reload */
    const struct bb_config *new;
    json_t *outcome;
    struct bb_output_file *file;
    struct bb_http *http;
};

/* The file is opened anew each time, which lets it be rotated. If only that fails, the old one is kept. */
static bool open_output(struct outputs *outputs, struct bb_error *error)
{
    const char *path = outputs->new->blocks_path, *old_path = outputs->old.blocks_path;
    if (!path || (outputs->file = bb_output_file_open(path, error)))
        return true;
    bb_outcome_add(outputs->outcome, "warnings", json_string(error->message));
    return old_path && strcmp(old_path, path) == 0;
}

static bool open_outputs(void *context, struct bb_error *error)
{
    struct outputs *outputs = context;
    struct bb_daemon *daemon = outputs->daemon;
    const struct bb_address *from = &outputs->old.metrics, *to = &outputs->new->metrics;
    bool moves = !bb_address_equal(from, to);
    if (!bb_mac_servers_prepare(daemon, outputs->new, error))
        return false;
    if (moves && from->length && to->length && bb_addresses_collide(from, to)) {
        bb_http_close(daemon->http);
        daemon->http = NULL;
    }
    if ((!moves || !to->length || (outputs->http = bb_http_open(to, &daemon->report, error))) &&
        open_output(outputs, error))
        return true;
    bb_http_close(outputs->http);
    bb_mac_servers_discard(&daemon->mac_servers);
    struct bb_error later;
    if (from->length && !daemon->http && !(daemon->http = bb_http_open(from, &daemon->report, &later)))
        bb_log(BB_LOG_ERROR, "%s", later.message);
    return false;
}

static bool reload(struct bb_daemon *daemon, json_t *outcome, struct bb_error *error)
{
    struct bb_config *new = bb_source_load(daemon->source, BB_CONFIG_LIVE, error);
    struct outputs outputs = {daemon, *bb_live_config(daemon->live), new, .outcome = outcome};
    if (new)
        bb_mac_servers_keep(daemon, new);
    if (!new || !check_fixed_keys(daemon->source->path, &outputs.old, new, error) || !bb_open_files_claim(new, error) ||
        !bb_keeper_prepare(daemon->keeper, new, error) ||
        !bb_live_reload(daemon->live, new, &(struct bb_last_step){open_outputs, &outputs}, outcome, error)) {
        bb_mac_servers_discard(&daemon->mac_servers);
        bb_config_free(new);
        return false;
    }
    bb_mac_servers_commit(daemon);
    bb_keeper_commit(daemon->keeper, new);
    if (outputs.file || !new->blocks_path)
        bb_output_switch(daemon->output, outputs.file);
    if (!bb_address_equal(&outputs.old.metrics, &new->metrics)) {
        bb_http_close(daemon->http);
        daemon->http = outputs.http;
    }
    if (outputs.old.log_level != new->log_level)
        bb_log_set_level(new->log_level);
    warn_of_small_buffers(daemon->live, outcome);
    return true;
}

static bool change(struct bb_daemon *daemon, const struct bb_request *request, json_t *outcome, struct bb_error *error)
{
    switch (request->verb) {
    case BB_VERB_RELOAD:
        return reload(daemon, outcome, error);
    case BB_VERB_DEVICE_ADD:
        return bb_live_add_device(daemon->live, request->name, outcome, error);
    case BB_VERB_DEVICE_DRAIN:
        return bb_live_drain_device(daemon->live, request->name, error);
    case BB_VERB_DEVICE_REMOVE:
        return bb_live_remove_device(daemon->live, request->name, outcome, error);
    default:
        return bb_live_set_policy(daemon->live, (enum bb_policy)request->choice, error);
    }
}

void bb_changes_make(struct bb_daemon *daemon, struct bb_change_request *change_request)
{
    const struct bb_request *request = &change_request->request;
    const char *command = bb_verbs[request->verb].command, *space = request->name[0] ? " " : "";
    json_t *outcome = bb_outcome_create();
    if (!change(daemon, request, outcome, &change_request->error)) {
        bb_log(BB_LOG_WARNING, "%s%s%s was refused: %s", command, space, request->name, change_request->error.message);
        json_decref(outcome);
        return;
    }
    if (json_array_size(json_object_get(outcome, "devices_added")) +
        json_array_size(json_object_get(outcome, "devices_removed")))
        bb_realtime_apply(daemon->live, outcome);
    bb_live_warn_of_overload(daemon->live, outcome);
    log_outcome(outcome);
    bb_log(BB_LOG_INFO, "%s%s%s is done", command, space, request->name);
    if (request->verb == BB_VERB_POLICY)
        json_object_set_new(outcome, "policy", json_string(bb_policy_names[request->choice]));
    change_request->result = outcome;
}
