/* The cells' FAPI servers, from one configuration to the next. A cell that has not changed keeps its server and its
 * MAC. */
#include <string.h>
#include <sys/stat.h>

#include "config/dump.h"
#include "daemon/daemon.h"
#include "live/reload.h"

/* The one that has the cell's socket, or with nFAPI its name. */
static int find_predecessor(const struct bb_mac_servers *servers, const struct bb_cell_config *cell)
{
    for (int i = 0; i < BB_MAX_CELLS; i++) {
        const struct bb_cell_config *old = servers->serving[i] ? bb_mac_server_config(servers->serving[i]) : NULL;
        if (old && strcmp(old->mac.socket, cell->mac.socket) == 0 &&
            (cell->mac.socket[0] || strcmp(old->name, cell->name) == 0))
            return i;
    }
    return BB_NONE;
}

static bool is_among(struct bb_mac_server *const list[BB_MAX_CELLS], const struct bb_mac_server *server)
{
    for (int i = 0; i < BB_MAX_CELLS; i++)
        if (list[i] == server)
            return true;
    return false;
}

void bb_mac_servers_discard(struct bb_mac_servers *servers)
{
    for (int i = 0; i < BB_MAX_CELLS; i++) {
        if (!is_among(servers->serving, servers->prepared[i]))
            bb_mac_server_destroy(servers->prepared[i]);
        servers->prepared[i] = NULL;
    }
}

void bb_mac_servers_keep(struct bb_daemon *daemon, struct bb_config *config)
{
    struct bb_mac_servers *servers = &daemon->mac_servers;
    for (int i = 0; i < config->cell_count; i++) {
        struct bb_cell_config *cell = &config->cells[i];
        int found = cell->cell.has_mac ? find_predecessor(servers, cell) : BB_NONE;
        if (found == BB_NONE || !bb_cell_config_equal_for_mac(cell, bb_mac_server_config(servers->serving[found])))
            continue;
        struct bb_carrier carrier = bb_carrier_of(&bb_live_config(daemon->live)->cells[found]);
        bb_carrier_apply(cell, &carrier);
        servers->prepared[i] = servers->serving[found];
    }
}

bool bb_mac_servers_prepare(struct bb_daemon *daemon, const struct bb_config *config, struct bb_error *error)
{
    struct bb_mac_servers *servers = &daemon->mac_servers;
    if (servers->retiring_count > BB_MAX_CELLS)
        return bb_fail(error, "the slots of earlier MACs are still in flight; try again");
    for (int i = 0; i < config->cell_count; i++) {
        const struct bb_cell_config *cell = &config->cells[i];
        const struct bb_post *post = bb_keeper_find(daemon->keeper, cell->name);
        if (!cell->cell.has_mac || servers->prepared[i] || (post && !post->mac_term))
            continue;
        int found = find_predecessor(servers, cell);
        struct bb_mac_server *old = found == BB_NONE ? NULL : servers->serving[found];
        if (!(servers->prepared[i] = bb_mac_server_create(cell, old, error))) {
            bb_mac_servers_discard(servers);
            return false;
        }
    }
    return true;
}

static void attach(struct bb_engine *engine, void *context)
{
    const struct bb_daemon *daemon = context;
    for (int i = 0; i < bb_live_config(daemon->live)->cell_count; i++) {
        const struct bb_mac_server *server = daemon->mac_servers.serving[i];
        struct bb_request_queue *queue = server ? bb_mac_server_queue(server) : NULL;
        struct bb_live_cell *cell = bb_live_cell(daemon->live, i);
        if (queue)
            atomic_store(&queue->engine_fd, bb_engine_wake_fd(engine));
        /* Time has gone on without the queue, and a MAC that starts now must not hear of those slots. */
        if (queue && queue != cell->requests && cell->port->lockstep && cell->lockstep.running)
            bb_request_queue_announce(queue, cell->lockstep.announced, false);
        cell->requests = queue;
    }
}

void bb_mac_servers_commit(struct bb_daemon *daemon)
{
    struct bb_mac_servers *servers = &daemon->mac_servers;
    int retiring = servers->retiring_count;
    for (int i = 0; i < BB_MAX_CELLS; i++)
        if (servers->serving[i] && !is_among(servers->prepared, servers->serving[i]))
            servers->retiring[servers->retiring_count++] = servers->serving[i];
    for (int i = 0; i < BB_MAX_CELLS; i++) {
        if (!servers->prepared[i] || is_among(servers->serving, servers->prepared[i]))
            continue;
        int found = find_predecessor(servers, bb_mac_server_config(servers->prepared[i]));
        bb_realtime_adopt(&bb_live_config(daemon->live)->realtime, bb_mac_server_thread(servers->prepared[i]));
        bb_mac_server_start(servers->prepared[i], found == BB_NONE ? NULL : servers->serving[found]);
        /* By the time that it ends, the file may be the next holder's. */
        if (daemon->keeper)
            bb_mac_server_disown(servers->prepared[i]);
    }
    for (; retiring < servers->retiring_count; retiring++)
        bb_mac_server_retire(servers->retiring[retiring]);
    memcpy(servers->serving, servers->prepared, sizeof servers->serving);
    memset(servers->prepared, 0, sizeof servers->prepared);
    bb_live_call_locked(daemon->live, attach, daemon);
}

bool bb_mac_servers_add(struct bb_daemon *daemon, int index, struct bb_error *error)
{
    struct bb_mac_servers *servers = &daemon->mac_servers;
    const struct bb_config *config = bb_live_config(daemon->live);
    const char *path = config->cells[index].mac.socket;
    struct stat file;
    if (!config->cells[index].cell.has_mac)
        return true;
    /* The last holder may still listen there, if it hangs. */
    if (lstat(path, &file) == 0 && S_ISSOCK(file.st_mode))
        unlink(path);
    memcpy(servers->prepared, servers->serving, sizeof servers->prepared);
    if (!bb_mac_servers_prepare(daemon, config, error)) {
        bb_mac_servers_discard(servers);
        return false;
    }
    bb_mac_servers_commit(daemon);
    return true;
}

void bb_mac_servers_drop(struct bb_daemon *daemon, int index)
{
    struct bb_mac_servers *servers = &daemon->mac_servers;
    if (!servers->serving[index])
        return;
    memcpy(servers->prepared, servers->serving, sizeof servers->prepared);
    servers->prepared[index] = NULL;
    bb_mac_servers_commit(daemon);
}

/* A reload of the running configuration, in which only that cell differs. */
static bool retune(struct bb_daemon *daemon, int index, const struct bb_carrier *carrier)
{
    struct bb_error error;
    struct bb_config *config = bb_config_copy(bb_live_config(daemon->live), &error);
    json_t *outcome = bb_outcome_create();
    if (config)
        bb_carrier_apply(&config->cells[index], carrier);
    bool done = config && bb_live_reload(daemon->live, config, NULL, outcome, &error);
    json_decref(outcome);
    const struct bb_cell_config *cell = &bb_live_config(daemon->live)->cells[index];
    if (!done) {
        bb_log(BB_LOG_WARNING, "cell %s: cannot take its MAC's carrier: %s", cell->name, error.message);
        bb_config_free(config);
        return false;
    }
    bb_live_call_locked(daemon->live, attach, daemon);
    bb_log(BB_LOG_INFO, "cell %s: by its MAC, the downlink is at %.3f MHz and the uplink at %.3f MHz, with %s%s",
           cell->name, (double)bb_downlink_cell(cell).carrier_hz / 1e6, (double)cell->cell.carrier_hz / 1e6,
           carrier->tdd_pattern[0] ? "the TDD pattern " : "FDD", carrier->tdd_pattern);
    return true;
}

void bb_mac_servers_tidy(struct bb_daemon *daemon)
{
    struct bb_mac_servers *servers = &daemon->mac_servers;
    for (int i = 0; i < BB_MAX_CELLS; i++) {
        const struct bb_carrier *wanted =
            servers->serving[i] ? bb_mac_server_wanted_carrier(servers->serving[i]) : NULL;
        if (wanted)
            bb_mac_server_end_retuning(servers->serving[i], retune(daemon, i, wanted));
    }
    for (int i = servers->retiring_count - 1; i >= 0; i--) {
        if (!bb_mac_server_has_retired(servers->retiring[i]))
            continue;
        /* After any call, the engine's thread has finished with the request that it handed back last. */
        bb_live_call_locked(daemon->live, attach, daemon);
        bb_mac_server_destroy(servers->retiring[i]);
        servers->retiring[i] = servers->retiring[--servers->retiring_count];
    }
}

void bb_mac_servers_close(struct bb_mac_servers *servers)
{
    bb_mac_servers_discard(servers);
    for (int i = 0; i < BB_MAX_CELLS; i++)
        if (servers->serving[i])
            bb_mac_server_retire(servers->serving[i]);
    for (int i = 0; i < BB_MAX_CELLS; i++)
        bb_mac_server_destroy(servers->serving[i]);
    while (servers->retiring_count > 0)
        bb_mac_server_destroy(servers->retiring[--servers->retiring_count]);
}
