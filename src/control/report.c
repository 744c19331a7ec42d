#include "control/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "config/dump.h"
#include "control/lockstep_report.h"
#include "control/radios_report.h"
#include "control/values.h"
#include "engine/json.h"

static double uptime_s(const struct bb_report *report)
{
    return round((double)(bb_now_ns() - report->started_ns) * 1e-6) / 1e3;
}

static json_t *each_cell(const struct bb_report *report, json_t *(*describe)(const struct bb_live_cell *cell))
{
    json_t *cells = json_array();
    for (int i = 0; i < bb_live_config(report->watch.live)->cell_count; i++)
        json_array_append_new(cells, describe(bb_live_cell(report->watch.live, i)));
    return cells;
}

/* In microseconds before time_scale, like the window. NULL unless the system's clock has timed a packet. */
static json_t *arrival_status(const struct bb_live_cell *cell, const struct bb_radio_port *port,
                              const struct bb_window *window)
{
    const struct bb_arrivals *arrivals = &port->rx->arrivals;
    static const double fractions[] = {0, 0.001, 0.5, 0.999, 1};
    double us[BB_COUNT(fractions)];
    if (!bb_arrivals_total(arrivals))
        return NULL;
    for (int i = 0; i < BB_COUNT(fractions); i++)
        us[i] = (double)bb_arrivals_quantile(arrivals, fractions[i]) / BB_US / cell->config->fronthaul.time_scale;
    /* Rounded outwards, beyond what the histogram may be off by. */
    json_int_t from = (json_int_t)floor((us[1] - fabs(us[1]) / 32) / 5) * 5,
               to = (json_int_t)floor((us[3] + fabs(us[3]) / 32) / 5) * 5 + 5;
    return json_pack("{sI sI sI s{so so so so so} s[ii] s[II]}", "early", bb_json_count(&arrivals->early), "on_time",
                     bb_json_count(&arrivals->on_time), "late", bb_json_count(&arrivals->late), "offset_us", "min",
                     bb_json_rounded(us[0], 1), "p001", bb_json_rounded(us[1], 1), "p50", bb_json_rounded(us[2], 1),
                     "p999", bb_json_rounded(us[3], 1), "max", bb_json_rounded(us[4], 1), "ta4_us", window->min_us,
                     window->max_us, "fitting_ta4_us", from, to);
}

static json_t *beams_status(const struct bb_live_cell *live)
{
    const struct bb_cell_config *cell = live->config;
    return json_pack("{ss si si si si so*}", "category", "B", "antennas", cell->cell.array, "downlink_antennas",
                     cell->cell.array, "uplink_streams", cell->cell.antennas, "downlink_streams",
                     bb_cell_config_antennas(cell, BB_DOWNLINK), "srs_arrivals",
                     live->srs_port ? arrival_status(live, live->srs_port, &cell->fronthaul.wire.ta4_srs) : NULL);
}

/* NULL if it has none. */
static json_t *lock_status(const struct bb_cell_watch *watch)
{
    const struct bb_standing *standing = &watch->standing;
    if (!watch->post)
        return NULL;
    json_t *takeovers = json_object();
    for (int i = 0; i < BB_TAKEOVERS; i++)
        json_object_set_new(takeovers, bb_takeover_names[i], json_integer((json_int_t)standing->takeovers[i]));
    int64_t skipped = atomic_load(&watch->post->claim.fence.skipped);
    bool handed = bb_holds_lock(standing->role) && standing->last_takeover == BB_TAKEOVER_HANDED;
    return json_pack("{ss ss* so so*}", "role", bb_lock_role_names[standing->role], "holder",
                     standing->holder[0] ? standing->holder : NULL, "takeovers", takeovers, "slots_skipped",
                     handed && skipped != BB_NO_SLOT ? json_integer(skipped) : NULL);
}

static json_t *cell_status(const struct bb_live_cell *live)
{
    const struct bb_cell_config *cell = live->config;
    const struct bb_cell_watch *watch = bb_watch_of(live);
    json_t *status =
        json_pack("{ss ss ss ss* ss* ss si si si si si si sf ss ss* so* ss*}", "name", cell->name, "state",
                  bb_radio_state_name(watch->state), "health", bb_health_name(watch->health), "reason",
                  watch->reason[0] ? watch->reason : NULL, "cause", bb_cause_name(watch->cause), "listen",
                  bb_fronthaul_port(&cell->fronthaul), "scs_khz", cell->cell.scs_khz, "prbs", cell->cell.prbs,
                  "antennas", cell->cell.antennas, "downlink_antennas", bb_cell_config_antennas(cell, BB_DOWNLINK),
                  "users", cell->user_count, "deadline_us", cell->deadline_us, "time_scale", cell->fronthaul.time_scale,
                  "split", cell->cell.split == BB_SPLIT_8 ? "8" : "7.2", "link",
                  cell->fronthaul.wire.transport != BB_TRANSPORT_ETHERNET ? NULL
                  : watch->link_fault                                     ? "down"
                                                                          : "up",
                  "arrivals", arrival_status(live, live->port, &cell->fronthaul.wire.ta4), "mac_state",
                  live->requests ? bb_mac_state_names[live->requests->stats.state] : NULL);
    json_object_set_new(status, "n_ta_offset", json_integer(bb_n_ta_offset_tc(cell)));
    if (cell->cell.array)
        json_object_update_new(status, beams_status(live));
    json_object_update_new(status,
                           json_pack("{so* ss*}", "radios", bb_radios_status(live, bb_radio_state_name(watch->state)),
                                     "xdp", live->port->ops->link(live->port).xdp_mode));
    json_object_set_new(status, "lock", lock_status(watch));
    bb_report_lockstep_status(status, live);
    return status;
}

static json_t *device_status(const struct bb_engine *engine, int place)
{
    const struct bb_pool *pool = bb_engine_pool(engine);
    enum bb_device_state state = bb_engine_device_state(engine, place);
    return json_pack("{ss ss si so ss ss*}", "name", pool->devices[place]->name, "description",
                     pool->devices[place]->description, "units", pool->devices[place]->profile.units, "entry",
                     bb_device_config_json(&pool->wanted[place]), "state", bb_device_state_name(state), "reason",
                     state == BB_DEVICE_FAILED ? bb_engine_device_fault(engine, place) : NULL);
}

static json_t *each_device(const struct bb_engine *engine,
                           json_t *(*describe)(const struct bb_engine *engine, int place))
{
    json_t *devices = json_array();
    BB_EACH_BIT (place, bb_engine_devices(engine))
        json_array_append_new(devices, describe(engine, place));
    return devices;
}

json_t *bb_report_status(const struct bb_report *report)
{
    const struct bb_live *live = report->watch.live;
    const struct bb_engine *engine = bb_live_engine(live);
    char reason[BB_REASON_SIZE];
    enum bb_health health = bb_watch_health(&report->watch, reason);
    /* A path need not be UTF-8, and is then left out. */
    json_t *status = json_pack(
        "{ss si sf ss ss* ss* so* ss* ss ss so so so}", "version", BBPOOL_VERSION, "pid", (int)getpid(), "uptime_s",
        uptime_s(report), "health", bb_health_name(health), "reason", reason[0] ? reason : NULL, "output_fault",
        bb_output_fault_name(report->watch.output_fault), "config", json_string(report->config_path), "reload_error",
        report->reload_error[0] ? report->reload_error : NULL, "policy",
        bb_policy_names[bb_engine_tuning(engine)->policy], "fronthaul_io", bb_fronthaul_io(bb_live_fronthaul(live)),
        "transfers", bb_crossovers_json(bb_engine_crossovers(engine)), "devices", each_device(engine, device_status),
        "cells", each_cell(report, cell_status));
    if (report->watch.keeper)
        json_object_set_new(status, "standby",
                            json_pack("{ss so*}", "identity", bb_keeper_identity(report->watch.keeper), "locks",
                                      json_string(bb_keeper_place(report->watch.keeper))));
    return status;
}

static json_t *fronthaul_stats(const struct bb_radio_port *port)
{
    struct bb_link_status link = port->ops->link(port);
    json_t *counts = json_object();
    for (enum bb_rx_counter i = 0; i < BB_RX_COUNTERS; i++)
        json_object_set_new(counts, bb_rx_counter_name(i), json_integer((json_int_t)bb_rx_count(port->rx, i)));
    json_object_set_new(counts, "kernel_drops", json_integer((json_int_t)link.kernel_drops));
    json_object_set_new(counts, "truncated", json_integer((json_int_t)link.truncated));
    return counts;
}

static json_t *latency_of(const struct bb_cell_stats *stats)
{
    static const struct {
        const char *name;
        double fraction;
    } quantiles[] = {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p999", 0.999}, {"max", 1}};
    json_t *latency = json_object();
    for (int i = 0; i < BB_COUNT(quantiles); i++)
        json_object_set_new(latency, quantiles[i].name,
                            json_integer(bb_histogram_quantile(&stats->latency_ns, quantiles[i].fraction) / BB_US));
    return latency;
}

static json_t *blocks_of(const struct bb_cell_stats *stats)
{
    return json_pack("{sIsIsI}", "ok", bb_json_count(&stats->blocks_ok), "failed", bb_json_count(&stats->blocks_failed),
                     "given_up", bb_json_count(&stats->blocks_given_up));
}

/* NULL if there is none, as for the next. */
static json_t *downlink_stats(const struct bb_live_cell *cell)
{
    const struct bb_cell_stats *stats = bb_downlink_stats(cell);
    const struct bb_tx_stats *tx = &cell->tx[BB_DOWNLINK];
    if (!stats)
        return NULL;
    json_t *lost = json_object();
    for (int reason = 0; reason < BB_DOWNLINK_LOST_REASONS; reason++)
        json_object_set_new(lost, bb_downlink_lost_name(reason),
                            json_integer((json_int_t)bb_downlink_lost_slots(cell, reason)));
    return json_pack("{sI sI so so sI sI so sI}", "sent", bb_json_count(&tx->sent), "late_bursts",
                     bb_json_count(&tx->late_bursts), "lost", lost, "blocks", blocks_of(stats), "bits_ok",
                     bb_json_count(&stats->bits_ok), "clipped", bb_json_count(&stats->clipped), "latency_us",
                     latency_of(stats), "reruns", bb_json_count(&stats->reruns));
}

static json_t *request_stats(const struct bb_radio_port *port, const struct bb_tx_stats *tx)
{
    if (!port->uplink_notice_ns)
        return NULL;
    return json_pack(
        "{sI sI sI sI sI}", "sent", bb_json_count(&tx->sent), "held_up", bb_json_count(&tx->unsent[BB_UNSENT_HELD_UP]),
        "no_buffer", bb_json_count(&tx->unsent[BB_UNSENT_NO_BUFFER]), "network",
        bb_json_count(&tx->unsent[BB_UNSENT_NETWORK]), "no_lock", bb_json_count(&tx->unsent[BB_UNSENT_NO_LOCK]));
}

static json_t *users_with(const struct bb_live_cell *cell, enum bb_freshness freshness)
{
    int rntis[BB_DIRECTIONS * BB_MAX_USERS];
    json_t *list = json_array();
    for (int i = 0, count = bb_users_with(cell, freshness, rntis); i < count; i++)
        json_array_append_new(list, json_integer(rntis[i]));
    return list;
}

static json_t *sounding_stats(const struct bb_live_cell *cell, const struct bb_cell_stats *stats)
{
    const struct bb_cell_stats *downlink = bb_downlink_stats(cell), *srs = bb_srs_stats(cell);
    if (!cell->config->sounding.user_count)
        return NULL;
    return json_pack(
        "{sI sI sI sI so so}", "ports_sounded", bb_json_count(&srs->ports_sounded), "ports_lost",
        bb_json_count(&srs->ports_lost), "blocks_unsounded",
        bb_json_count(&stats->blocks_unsounded) + (downlink ? bb_json_count(&downlink->blocks_unsounded) : 0),
        "blocks_stale", bb_json_count(&stats->blocks_stale) + (downlink ? bb_json_count(&downlink->blocks_stale) : 0),
        "unsounded", users_with(cell, BB_SOUNDING_NONE), "stale", users_with(cell, BB_SOUNDING_STALE));
}

static void add_mac_stats(json_t *object, const struct bb_mac_stats *mac, const struct bb_cell_stats *stats)
{
    json_object_set_new(object, "mac", bb_json_counts(bb_mac_event_names, mac->events, BB_MAC_EVENTS));
    json_object_set_new(object, "mac_refusals", bb_json_counts(bb_mac_refusal_names, mac->refusals, BB_MAC_REFUSALS));
    json_object_set_new(object, "harq", bb_json_counts(bb_harq_event_names, stats->harq, BB_HARQ_EVENTS));
}

/* Of the directions that the cell has. */
static json_t *control_stats(const struct bb_live_cell *cell)
{
    json_t *all = json_object();
    for (enum bb_control_family family = 0; family < BB_CONTROL_FAMILIES; family++) {
        const struct bb_control_names *names = &bb_control_names[family];
        const struct bb_cell_stats *stats = bb_direction_stats(cell, names->direction);
        if (!stats)
            continue;
        json_t *counts = json_object();
        for (int i = 0; i < BB_CONTROL_RESULTS; i++)
            if (names->results[i])
                json_object_set_new(counts, names->results[i],
                                    json_integer(bb_json_count(&stats->control.counts[family][i])));
        if (family == BB_COUNT_PRACH)
            json_object_set_new(counts, "preambles", json_integer(bb_json_count(&stats->control.preambles)));
        json_object_set_new(all, names->name, counts);
    }
    return all;
}

static json_t *slots_of(const struct bb_cell_stats *stats)
{
    json_t *slots = json_object();
    for (enum bb_outcome i = 0; i < BB_OUTCOMES; i++)
        json_object_set_new(slots, bb_outcome_name(i), json_integer(bb_json_count(&stats->slots[i])));
    return slots;
}

static void add_beams_stats(json_t *all, const struct bb_live_cell *cell)
{
    const struct bb_cell_stats *weights = bb_engine_cell_stats(bb_live_engine(cell->live), cell->weights);
    const struct bb_cell_stats *srs = bb_srs_stats(cell);
    const struct bb_tx_stats *tx = &cell->tx[BB_UPLINK];
    json_object_set_new(all, "weights",
                        json_pack("{so so sI sI}", "slots", slots_of(weights), "latency_us", latency_of(weights),
                                  "replaced", bb_json_count(&tx->without_weights), "too_late",
                                  bb_json_count(&tx->unsent[BB_UNSENT_LATE])));
    if (cell->srs_port)
        json_object_set_new(all, "srs",
                            json_pack("{so so so so*}", "slots", slots_of(srs), "latency_us", latency_of(srs),
                                      "fronthaul", fronthaul_stats(cell->srs_port), "requests",
                                      request_stats(cell->srs_port, &cell->srs_tx[BB_UPLINK])));
}

static json_t *cell_stats(const struct bb_live_cell *cell)
{
    const struct bb_cell_stats *stats = bb_engine_cell_stats(bb_live_engine(cell->live), cell->place);
    json_t *slots = slots_of(stats), *lost = json_object();
    for (int reason = 0; reason < BB_LOST_REASONS; reason++)
        json_object_set_new(lost, bb_lost_name(reason), json_integer((json_int_t)bb_lost_slots(cell, reason)));
    json_t *all = json_pack("{ss so so sI so so so sI so* so* so*}", "name", cell->config->name, "slots", slots,
                            "blocks", blocks_of(stats), "bits_ok", bb_json_count(&stats->bits_ok), "latency_us",
                            latency_of(stats), "fronthaul", fronthaul_stats(cell->port), "lost", lost, "reruns",
                            bb_json_count(&stats->reruns), "requests", request_stats(cell->port, &cell->tx[BB_UPLINK]),
                            "sounding", sounding_stats(cell, stats), "downlink", downlink_stats(cell));
    json_object_set_new(all, "sic",
                        json_pack("{sI so}", "saved_blocks", bb_json_count(&stats->blocks_saved), "passes",
                                  bb_json_counts(bb_sic_outcome_names, stats->sic_passes, BB_SIC_OUTCOMES)));
    json_object_set_new(all, "control", control_stats(cell));
    if (cell->weights != BB_NONE)
        add_beams_stats(all, cell);
    bb_report_lockstep_stats(all, cell);
    if (cell->requests) {
        add_mac_stats(all, &cell->requests->stats, stats);
        json_object_update_new(all, bb_report_attach_counts(cell));
    }
    return all;
}

json_t *bb_report_stats(const struct bb_report *report)
{
    struct bb_output_counts output = bb_output_counts(report->watch.output);
    return json_pack(
        "{sf so so s{sIsIsIsI} s{sIsIsIsIsI}}", "uptime_s", uptime_s(report), "cells", each_cell(report, cell_stats),
        "devices", each_device(bb_live_engine(report->watch.live), bb_engine_device_json), "output", "written",
        (json_int_t)output.written, "dropped", (json_int_t)output.queue_full + (json_int_t)output.write_failed,
        "queue_full", (json_int_t)output.queue_full, "write_failed", (json_int_t)output.write_failed, "daemon",
        "reloads", (json_int_t)report->reloads, "refused_reloads", (json_int_t)report->refused_reloads, "device_faults",
        (json_int_t)report->watch.device_faults, "displaced_clients", (json_int_t)report->displaced_clients,
        "log_lines_left_out", (json_int_t)bb_log_left_out());
}

static json_t *cell_details(const struct bb_live_cell *cell)
{
    const struct bb_cell_watch *watch = bb_watch_of(cell);
    const struct bb_cell_stats *stats = bb_engine_cell_stats(bb_live_engine(cell->live), cell->place);
    json_t *details = cell_status(cell), *powers = json_array();
    for (int i = 0; i < cell->config->cell.antennas; i++)
        json_array_append_new(powers, bb_json_rounded(10 * log10f(stats->power[i]), 10));
    json_object_update_new(details, cell_stats(cell));
    json_object_del(details, "fronthaul");
    json_object_update_new(details, json_pack("{sI so so so so so}", "degradations", (json_int_t)watch->degradations,
                                              "slots_per_s", bb_json_rounded(watch->slots_per_s, 10), "misses_per_s",
                                              bb_json_rounded(watch->misses_per_s, 10), "mbit_per_s",
                                              bb_json_rounded(watch->mbit_per_s, 1000), "sinr_db",
                                              bb_json_rounded(watch->sinr_db, 10), "antenna_dbfs", powers));
    json_object_update_new(json_object_get(details, "downlink"),
                           json_pack("{si so so so}", "users", cell->config->downlink.user_count, "slots_per_s",
                                     bb_json_rounded(watch->sent_per_s, 10), "misses_per_s",
                                     bb_json_rounded(watch->unsent_per_s, 10), "mbit_per_s",
                                     bb_json_rounded(watch->downlink_mbit_per_s, 1000)));
    for (enum bb_control_family family = 0; family < BB_CONTROL_FAMILIES; family++)
        json_object_set_new(json_object_get(json_object_get(details, "control"), bb_control_names[family].name),
                            "per_s", bb_json_rounded(watch->control_per_s[family], 10));
    return details;
}

json_t *bb_report_cells(const struct bb_report *report)
{
    return json_pack("{so}", "cells", each_cell(report, cell_details));
}

json_t *bb_report_devices(const struct bb_report *report)
{
    const struct bb_engine *engine = bb_live_engine(report->watch.live);
    json_t *devices = json_array();
    BB_EACH_BIT (place, bb_engine_devices(engine)) {
        json_t *device = device_status(engine, place), *use = json_object();
        for (enum bb_resource resource = 0; resource < BB_RESOURCES; resource++)
            json_object_set_new(use, bb_resource_name(resource),
                                bb_json_rounded(report->watch.devices[place].use[resource], 1000));
        json_object_update_new(
            device,
            json_pack("{sI so}", "slots", bb_json_count(&bb_engine_device_stats(engine, place)->slots), "use", use));
        json_array_append_new(devices, device);
    }
    return json_pack("{so}", "devices", devices);
}

json_t *bb_report_config(const struct bb_report *report)
{
    const struct bb_engine *engine = bb_live_engine(report->watch.live);
    struct bb_config config = *bb_live_config(report->watch.live);
    config.pool.tuning = *bb_engine_tuning(engine);
    config.log_level = bb_log_get_level();
    config.pool.device_count = 0;
    BB_EACH_BIT (place, bb_engine_devices(engine))
        if (bb_engine_device_state(engine, place) == BB_DEVICE_ACTIVE)
            config.pool.devices[config.pool.device_count++] = bb_engine_pool(engine)->wanted[place];
    return bb_config_json(&config);
}

void bb_report_summary(const struct bb_report *report, char *text, size_t size)
{
    const struct bb_live *live = report->watch.live;
    int cells[BB_HEALTHS] = {0}, devices[BB_DEVICE_STATES] = {0};
    uint64_t lost = 0;
    for (int i = 0; i < bb_live_config(live)->cell_count; i++) {
        cells[bb_watch_of(bb_live_cell(live, i))->health]++;
        for (int reason = 0; reason < BB_LOST_STOPPED; reason++)
            lost += bb_lost_slots(bb_live_cell(live, i), reason);
        for (int reason = 0; reason < BB_DOWNLINK_LOST_REASONS; reason++)
            lost += reason == BB_LOSSES + BB_UNSENT_NO_LOCK ? 0 : bb_downlink_lost_slots(bb_live_cell(live, i), reason);
    }
    BB_EACH_BIT (place, bb_engine_devices(bb_live_engine(live)))
        devices[bb_engine_device_state(bb_live_engine(live), place)]++;
    char standing_by[32] = "";
    if (cells[BB_HEALTH_STANDBY])
        snprintf(standing_by, sizeof standing_by, ", %d on standby", cells[BB_HEALTH_STANDBY]);
    snprintf(text, size,
             "cells: %d ok, %d degraded, %d stopped%s; devices: %d active, %d failed; slots lost: %" PRIu64 "%s%s",
             cells[BB_HEALTH_OK], cells[BB_HEALTH_DEGRADED], cells[BB_HEALTH_STOPPED], standing_by,
             devices[BB_DEVICE_ACTIVE], devices[BB_DEVICE_FAILED], lost,
             report->watch.output_fault ? "; output.blocks is failing" : "",
             report->reload_error[0] ? "; the last reload was refused" : "");
}
