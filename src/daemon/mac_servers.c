/* The cells' FAPI servers, from one configuration to the next. A cell that has not changed keeps its server and its
 * MAC. */
#include <string.h>

#include "config/dump.h"
#include "daemon/daemon.h"

static int find_socket(const struct bb_mac_servers *servers, const char *path)
{
    for (int i = 0; i < BB_MAX_CELLS; i++)
        if (servers->serving[i] && strcmp(bb_mac_server_config(servers->serving[i])->mac.socket, path) == 0)
            return i;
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

bool bb_mac_servers_prepare(struct bb_mac_servers *servers, const struct bb_config *config, struct bb_error *error)
{
    if (servers->retiring_count > BB_MAX_CELLS)
        return bb_fail(error, "the slots of earlier MACs are still in flight; try again");
    for (int i = 0; i < config->cell_count; i++) {
        const struct bb_cell_config *cell = &config->cells[i];
        if (!cell->cell.has_mac)
            continue;
        int found = find_socket(servers, cell->mac.socket);
        struct bb_mac_server *old = found == BB_NONE ? NULL : servers->serving[found];
        if (!(servers->prepared[i] = old && bb_cell_config_equal(cell, bb_mac_server_config(old))
                                         ? old
                                         : bb_mac_server_create(cell, old, error))) {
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
        bb_live_cell(daemon->live, i)->requests = queue;
        if (queue)
            atomic_store(&queue->engine_fd, bb_engine_wake_fd(engine));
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
        int found = find_socket(servers, bb_mac_server_config(servers->prepared[i])->mac.socket);
        bb_realtime_adopt(&bb_live_config(daemon->live)->realtime, bb_mac_server_thread(servers->prepared[i]));
        bb_mac_server_start(servers->prepared[i], found == BB_NONE ? NULL : servers->serving[found]);
    }
    for (; retiring < servers->retiring_count; retiring++)
        bb_mac_server_retire(servers->retiring[retiring]);
    memcpy(servers->serving, servers->prepared, sizeof servers->serving);
    memset(servers->prepared, 0, sizeof servers->prepared);
    bb_live_call_locked(daemon->live, attach, daemon);
}

void bb_mac_servers_tidy(struct bb_daemon *daemon)
{
    struct bb_mac_servers *servers = &daemon->mac_servers;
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
