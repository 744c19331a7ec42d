#include "live/reload.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "config/dump.h"
#include "live/devices.h"
#include "live/state.h"
#include "live/uplink.h"

/* A cell of the new configuration. */
struct entry {
    struct bb_live_cell *cell;     /* NULL until it has a port, if no cell had its name */
    bool added;                    /* no cell had its name */
    bool same;                     /* as it was configured */
    bool keeps_mac;                /* it is the same to that */
    const struct bb_new_cell *new; /* NULL if the engine's cell stays */
    struct bb_live_port *port;     /* NULL if its own stays */
};

struct reload {
    struct bb_live *live;
    struct bb_config *config; /* after the commit, the old one */
    struct bb_change change;
    struct entry entries[BB_MAX_CELLS];
    int count;
    struct bb_live_cell *removed[BB_MAX_CELLS];
    int removed_count;
};

static struct bb_live_cell *find_cell(const struct bb_live *live, const char *name)
{
    for (int i = 0; i < live->cell_count; i++)
        if (strcmp(live->cells[i]->config->name, name) == 0)
            return live->cells[i];
    return NULL;
}

static void match_cells(struct reload *reload)
{
    struct bb_live *live = reload->live;
    struct bb_change *change = &reload->change;
    for (; reload->count < reload->config->cell_count; reload->count++) {
        const struct bb_cell_config *config = &reload->config->cells[reload->count];
        struct entry *entry = &reload->entries[reload->count];
        entry->added = !(entry->cell = find_cell(live, config->name));
        entry->same = !entry->added && bb_cell_config_equal(config, entry->cell->config);
        entry->keeps_mac = entry->same || (!entry->added && bb_cell_config_equal_for_mac(config, entry->cell->config));
        /* The engine began with the cells of the first configuration. */
        if (!live->config || (entry->same && !bb_change_is_short_of_buffers(live->engine, entry->cell->place)))
            continue;
        change->cells[change->cell_count] =
            (struct bb_new_cell){config, .replaces = entry->added ? BB_NONE : entry->cell->place};
        entry->new = &change->cells[change->cell_count++];
    }
    for (int i = 0; i < live->cell_count; i++) {
        struct bb_error absent;
        if (bb_config_find_cell(reload->config, live->cells[i]->config->name, &absent) >= 0)
            continue;
        reload->removed[reload->removed_count++] = live->cells[i];
        change->removed[change->removed_count++] = live->cells[i]->place;
    }
}

static bool same_devices(const struct bb_pool_config *a, const struct bb_pool_config *b)
{
    bool same = a->device_count == b->device_count;
    for (int i = 0; same && i < a->device_count; i++)
        same = a->devices[i].kind == b->devices[i].kind && a->devices[i].number == b->devices[i].number;
    return same;
}

static bool match_pool(struct reload *reload, struct bb_error *error)
{
    const struct bb_pool_config *old = &reload->live->config->pool, *new = &reload->config->pool;
    struct bb_change *change = &reload->change;
    enum bb_policy policy = old->tuning.policy == new->tuning.policy ? change->tuning.policy : new->tuning.policy;
    change->tuning = new->tuning;
    change->tuning.policy = policy;
    change->hang_ms = new->hang_ms;
    return same_devices(old, new) || bb_live_match_devices(reload->live, new, change, error);
}

/* The engine began with the cells of the first configuration, each at its index. */
static int place_of(const struct reload *reload, const struct entry *entry)
{
    return entry->new ? entry->new->place : entry->added ? (int)(entry - reload->entries) : entry->cell->place;
}

static struct bb_radio_port *open_radio_port(const struct bb_live *live, const struct bb_port_setup *setup,
                                             struct bb_error *error)
{
    struct bb_radio_port *port = live->options.open_port ? live->options.open_port(live->options.context, setup, error)
                                                         : bb_fronthaul_open_port(live->fronthaul, setup, error);
    if (!port)
        bb_error_prefix(error, "cell %s: ", setup->config->name);
    return port;
}

static const struct bb_air_clock *uplink_clock(void *context)
{
    const struct bb_live_cell *cell = context;
    return cell->port->ops->clock(cell->port);
}

static bool open_port(const struct reload *reload, struct entry *entry, const struct bb_cell_config *config,
                      struct bb_error *error)
{
    struct bb_live *live = reload->live;
    struct bb_live_port *port = entry->port = bb_memory_zeros(sizeof *port, error);
    if (!port || (entry->added && !(entry->cell = bb_memory_zeros(sizeof *entry->cell, error)))) {
        free(port);
        return false;
    }
    if (entry->added)
        *entry->cell = (struct bb_live_cell){live, .downlink = BB_NONE, .srs = BB_NONE, .weights = BB_NONE};
    *port = (struct bb_live_port){.cell = entry->cell, .next = live->ports};
    live->ports = port;
    int place = place_of(reload, entry), srs = bb_engine_srs(live->engine, place);
    struct bb_port_setup setup = {
        config,          bb_engine_depth(live->engine, place), bb_uplink_sink(entry->cell),
        entry->cell->tx, bb_engine_wake_fd(live->engine),      .predecessor = entry->cell->port};
    if (!(port->port = open_radio_port(live, &setup, error)) || srs == BB_NONE)
        return port->port != NULL;
    setup.config = bb_engine_cell_config(live->engine, srs);
    setup.depth = bb_engine_depth(live->engine, srs);
    setup.sink = bb_srs_sink(entry->cell);
    setup.leader = uplink_clock;
    setup.tx = entry->cell->srs_tx;
    setup.predecessor = entry->cell->srs_port;
    return (port->srs_port = open_radio_port(live, &setup, error)) != NULL;
}

static bool has_port(const struct bb_live *live, const struct bb_live_cell *cell)
{
    const struct bb_live_port *port = live->ports;
    while (port && port->cell != cell)
        port = port->next;
    return port != NULL;
}

static bool is_sending(const struct bb_radio_port *port)
{
    return port && !port->ops->is_idle(port);
}

void bb_live_free_ports(struct bb_live *live, bool all)
{
    for (struct bb_live_port **link = &live->ports, *port; (port = *link);) {
        if (!all && (port->in_use || port->downlink_slots || is_sending(port->port) || is_sending(port->srs_port))) {
            link = &port->next;
            continue;
        }
        *link = port->next;
        if (port->port)
            port->port->ops->destroy(port->port);
        if (port->srs_port)
            port->srs_port->ops->destroy(port->srs_port);
        bb_beam_store_release(port->retired_table);
        if (!has_port(live, port->cell)) {
            free(port->cell->watch);
            free(port->cell);
        }
        free(port);
    }
}

static void retire_port(const struct bb_live *live, const struct bb_live_cell *cell)
{
    bb_live_flush_ports(cell);
    struct bb_live_port *port = live->port_at[cell->place];
    port->retired_table = bb_beam_store_hold(bb_live_beam_table(port));
    port->in_use = false;
}

static void commit_entry(const struct reload *reload, const struct entry *entry)
{
    struct bb_live *live = reload->live;
    struct bb_live_cell *cell = entry->cell;
    struct bb_radio_port *port = entry->port->port;
    port->ops->start(port, cell->port);
    if (entry->port->srs_port)
        entry->port->srs_port->ops->start(entry->port->srs_port, cell->srs_port);
    if (cell->port)
        retire_port(live, cell);
    /* A downlink that is added counts from zero, here as in the engine. */
    if (cell->downlink == BB_NONE)
        cell->tx[BB_DOWNLINK] = (struct bb_tx_stats){0};
    cell->port = port;
    cell->srs_port = entry->port->srs_port;
    cell->prach.count = 0; /* the samples that it has gathered stay with the engine's old cell */
    cell->place = place_of(reload, entry);
    cell->downlink = bb_engine_downlink(live->engine, cell->place);
    cell->srs = bb_engine_srs(live->engine, cell->place);
    cell->weights = bb_engine_weights(live->engine, cell->place);
    cell->config = bb_engine_cell_config(live->engine, cell->place);
    cell->requests = entry->keeps_mac ? cell->requests : NULL;
    entry->port->in_use = true;
    live->port_at[cell->place] = entry->port;
    if (cell->downlink != BB_NONE)
        live->port_at[cell->downlink] = entry->port;
    if (cell->weights != BB_NONE)
        live->port_at[cell->weights] = entry->port;
}

static void commit_ports(const struct bb_live *live)
{
    struct bb_radio_port *ports[2 * BB_MAX_CELLS];
    int count = 0;
    for (int i = 0; i < live->cell_count; i++) {
        ports[count++] = live->cells[i]->port;
        if (live->cells[i]->srs_port)
            ports[count++] = live->cells[i]->srs_port;
    }
    bb_fronthaul_commit(live->fronthaul, ports, count);
}

static void commit(struct bb_engine *engine, void *context)
{
    struct reload *reload = context;
    struct bb_live *live = reload->live;
    if (live->config)
        bb_change_commit(engine, &reload->change);
    for (int i = 0; i < reload->removed_count; i++)
        retire_port(live, reload->removed[i]);
    for (int i = 0; i < reload->count; i++) {
        if (reload->entries[i].port)
            commit_entry(reload, &reload->entries[i]);
        live->cells[i] = reload->entries[i].cell;
    }
    live->cell_count = reload->count;
    commit_ports(live);
    struct bb_config *old = live->config;
    live->config = reload->config;
    reload->config = old;
}

/* Makes all that can fail, before anything changes. */
static bool prepare(struct reload *reload, const struct bb_last_step *last, struct bb_error *error)
{
    struct bb_live *live = reload->live;
    match_cells(reload);
    if (live->config && !(match_pool(reload, error) && bb_change_prepare(live->engine, &reload->change, error)))
        return false;
    for (int i = 0; i < reload->count; i++) {
        struct entry *entry = &reload->entries[i];
        if ((entry->added || entry->new) && !open_port(reload, entry, &reload->config->cells[i], error))
            return false;
    }
    return !last || last->take(last->context, error);
}

static void describe(const struct reload *reload, json_t *outcome)
{
    const struct bb_pool *pool = bb_engine_pool(reload->live->engine);
    for (const struct entry *entry = reload->entries; entry < reload->entries + reload->count; entry++)
        if (entry->new)
            bb_outcome_add(outcome, entry->added ? "added" : "changed", json_string(entry->cell->config->name));
    for (int i = 0; i < reload->removed_count; i++)
        bb_outcome_add(outcome, "removed", json_string(reload->removed[i]->config->name));
    for (int i = 0; i < reload->change.device_count; i++)
        bb_outcome_add(outcome, "devices_added", json_string(pool->devices[reload->change.device_places[i]]->name));
}

static bool load(struct bb_live *live, struct bb_config *config, const struct bb_last_step *last, json_t *outcome,
                 struct bb_error *error)
{
    struct reload *reload = bb_memory_zeros(sizeof *reload, error);
    if (!reload)
        return false;
    reload->live = live;
    reload->config = config;
    bb_change_begin(live->engine, &reload->change);
    bool prepared = prepare(reload, last, error);
    if (prepared) {
        bb_live_call_locked(live, commit, reload);
        describe(reload, outcome);
        if (reload->config != live->config)
            bb_config_free(reload->config);
    }
    bb_fronthaul_tidy(live->fronthaul);
    bb_live_free_ports(live, false);
    bb_change_end(live->engine, &reload->change);
    BB_EACH_BIT (device, prepared ? reload->change.drained : 0) {
        struct bb_error trouble;
        if (!bb_live_remove_drained(live, device, outcome, &trouble))
            bb_outcome_add(outcome, "warnings", json_string(trouble.message));
    }
    free(reload);
    return prepared;
}

bool bb_live_load_first(struct bb_live *live, struct bb_config *config, struct bb_error *error)
{
    return load(live, config, NULL, NULL, error);
}

bool bb_live_reload(struct bb_live *live, struct bb_config *config, const struct bb_last_step *last, json_t *outcome,
                    struct bb_error *error)
{
    bb_change_tidy(live->engine);
    return load(live, config, last, outcome, error);
}

static void swap_port(struct bb_engine *engine, void *context)
{
    const struct reload *reload = context;
    const struct entry *entry = reload->entries;
    struct bb_live *live = reload->live;
    (void)engine;
    /* The engine's cell stays, so its slots in flight will go to the new port. */
    entry->port->downlink_slots = atomic_exchange(&live->port_at[entry->cell->place]->downlink_slots, 0);
    commit_entry(reload, entry);
    commit_ports(live);
}

bool bb_live_reopen_port(struct bb_live *live, int index, struct bb_error *error)
{
    struct reload *reload = bb_memory_zeros(sizeof *reload, error);
    if (!reload)
        return false;
    reload->live = live;
    reload->entries[0] = (struct entry){live->cells[index], .keeps_mac = true};
    bool opened = open_port(reload, reload->entries, &live->config->cells[index], error);
    if (opened)
        bb_live_call_locked(live, swap_port, reload);
    bb_fronthaul_tidy(live->fronthaul);
    bb_live_free_ports(live, false);
    free(reload);
    return opened;
}

void bb_live_tidy(struct bb_live *live)
{
    bb_fronthaul_tidy(live->fronthaul);
    bb_live_free_ports(live, false);
    bb_change_tidy(live->engine);
    bool short_of_buffers = false;
    for (int i = 0; i < live->cell_count; i++)
        short_of_buffers |= bb_change_is_short_of_buffers(live->engine, live->cells[i]->place);
    if (!short_of_buffers || bb_now_ns() < live->repair_from_ns)
        return;
    struct bb_error error;
    if (load(live, live->config, NULL, NULL, &error)) {
        bb_log(BB_LOG_INFO, "replaced the buffers that a device which hangs may still write to");
        return;
    }
    bb_log(BB_LOG_WARNING, "cannot replace the buffers that a device which hangs may still write to: %s",
           error.message);
    live->repair_from_ns = bb_now_ns() + 60 * BB_SECOND;
}
