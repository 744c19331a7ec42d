#include "tools/bbpoolctl/bbpoolctl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "config/dump.h"
#include "report/table.h"

static void print_heading(json_t *status)
{
    printf("bbpoold %s, process %.0f, up %.0f s, policy %s, fronthaul on %s: %s\n", bb_text_at(status, "version"),
           bb_number_at(status, "pid"), bb_number_at(status, "uptime_s"), bb_text_at(status, "policy"),
           bb_text_at(status, "fronthaul_io"), bb_text_at(status, "health"));
}

/* A line for each that has something wrong with it. */
static void print_reasons(json_t *list, const char *kind, const char *state)
{
    size_t i;
    json_t *item;
    json_array_foreach (list, i, item)
        if (json_object_get(item, "reason"))
            printf("%s %s is %s: %s\n", kind, bb_text_at(item, "name"), bb_text_at(item, state),
                   bb_text_at(item, "reason"));
}

static void print_arrivals(json_t *cells)
{
    size_t i;
    json_t *cell;
    json_array_foreach (cells, i, cell) {
        json_t *arrivals = json_object_get(cell, "arrivals");
        int own[2], fitting[2];
        if (json_unpack(arrivals, "{s[ii] s[ii]}", "ta4_us", &own[0], &own[1], "fitting_ta4_us", &fitting[0],
                        &fitting[1]) != 0)
            continue;
        printf("\ncell %s: packets arrive %+.0f to %+.0f us after their symbols begin, %+.0f in the median\n",
               bb_text_at(cell, "name"), bb_number_at(arrivals, "offset_us.min"),
               bb_number_at(arrivals, "offset_us.max"), bb_number_at(arrivals, "offset_us.p50"));
        printf("  against ta4_us [%d, %d]: %.0f early, %.0f on time, %.0f late; [%d, %d] would fit 99.8 %% of them\n",
               own[0], own[1], bb_number_at(arrivals, "early"), bb_number_at(arrivals, "on_time"),
               bb_number_at(arrivals, "late"), fitting[0], fitting[1]);
    }
}

static void print_macs(json_t *cells)
{
    size_t i, shown = 0;
    json_t *cell;
    json_array_foreach (cells, i, cell)
        if (json_object_get(cell, "mac_state"))
            printf("%scell %s: its MAC is %s\n", shown++ ? "" : "\n", bb_text_at(cell, "name"),
                   bb_text_at(cell, "mac_state"));
}

static void print_locks(json_t *cells)
{
    size_t i, shown = 0;
    json_t *cell, *lock;
    json_array_foreach (cells, i, cell) {
        if (!(lock = json_object_get(cell, "lock")))
            continue;
        printf("%scell %s: %s", shown++ ? "" : "\n", bb_text_at(cell, "name"), bb_text_at(lock, "role"));
        if (json_object_get(lock, "holder"))
            printf("; its lock is held by %s", bb_text_at(lock, "holder"));
        if (json_object_get(lock, "slots_skipped"))
            printf("; slots skipped in the handover: %.0f", bb_number_at(lock, "slots_skipped"));
        putchar('\n');
    }
}

static void print_rfsims(json_t *cells)
{
    size_t i, shown = 0;
    json_t *cell, *rfsim;
    json_array_foreach (cells, i, cell)
        if ((rfsim = json_object_get(cell, "rfsim")))
            printf("%scell %s: its simulated radio has %.0f UE%s, and runs at %.3g times real time\n",
                   shown++ ? "" : "\n", bb_text_at(cell, "name"), bb_number_at(rfsim, "ues"),
                   bb_number_at(rfsim, "ues") == 1 ? "" : "s", bb_number_at(rfsim, "speed"));
}

static void print_status(json_t *status)
{
    static const struct bb_column devices[] = {{"DEVICE", "name", .decimals = BB_TEXT},
                                               {"UNITS", "units", .decimals = 0},
                                               {"DESCRIPTION", "description", .decimals = BB_TEXT},
                                               {"STATE", "state", .decimals = BB_TEXT},
                                               {0}};
    static const struct bb_column cells[] = {{"CELL", "name", .decimals = BB_TEXT},
                                             {"STATE", "state", .decimals = BB_TEXT},
                                             {"SCS_KHZ", "scs_khz", .decimals = 0},
                                             {"PRBS", "prbs", .decimals = 0},
                                             {"ANTENNAS", "antennas", .decimals = 0},
                                             {"USERS", "users", .decimals = 0},
                                             {"DEADLINE_US", "deadline_us", .decimals = 0},
                                             {"TIME_SCALE", "time_scale", .decimals = BB_AS_NEEDED},
                                             {"LISTEN", "listen", .decimals = BB_TEXT},
                                             {"HEALTH", "health", .decimals = BB_TEXT},
                                             {0}};
    print_heading(status);
    putchar('\n');
    bb_table_print(devices, json_object_get(status, "devices"), 0);
    putchar('\n');
    bb_table_print(cells, json_object_get(status, "cells"), 0);
    print_locks(json_object_get(status, "cells"));
    print_macs(json_object_get(status, "cells"));
    print_rfsims(json_object_get(status, "cells"));
    print_arrivals(json_object_get(status, "cells"));
    if (strcmp(bb_text_at(status, "health"), "ok") != 0 || json_object_get(status, "reload_error"))
        putchar('\n');
    if (json_object_get(status, "output_fault"))
        puts(bb_text_at(status, "reason"));
    print_reasons(json_object_get(status, "devices"), "device", "state");
    print_reasons(json_object_get(status, "cells"), "cell", "health");
    if (json_object_get(status, "reload_error"))
        printf("the last reload was refused: %s\n", bb_text_at(status, "reload_error"));
}

/* One line of counts. Those that are 0 are left out after the first `always`. */
static void print_counts(json_t *owner, const char *key, size_t always)
{
    const char *name;
    json_t *value;
    size_t seen = 0, shown = 0;
    printf("  %-11s", key);
    json_object_foreach (json_object_get(owner, key), name, value)
        if (seen++ < always || json_integer_value(value))
            printf("%s %s %" JSON_INTEGER_FORMAT, shown++ ? "," : "", name, json_integer_value(value));
    puts(shown ? "" : " none");
}

bool bb_has_counts(json_t *counts)
{
    const char *name;
    json_t *value;
    json_object_foreach (counts, name, value)
        if (json_number_value(value) > 0)
            return true;
    return false;
}

/* A line for each control channel that the cell has had. */
static void print_controls(json_t *cell)
{
    const char *channel;
    json_t *controls = json_object_get(cell, "control"), *counts;
    json_object_foreach (controls, channel, counts)
        if (bb_has_counts(counts))
            print_counts(controls, channel, SIZE_MAX);
}

static void print_stats(json_t *stats)
{
    const size_t all = (size_t)-1;
    json_t *item;
    size_t i;
    json_array_foreach (json_object_get(stats, "cells"), i, item) {
        printf("cell %s: %.1f Mbit decoded\n", bb_text_at(item, "name"), bb_number_at(item, "bits_ok") * 1e-6);
        print_counts(item, "slots", all);
        print_counts(item, "lost", 0);
        print_counts(item, "blocks", all);
        print_counts(item, "latency_us", all);
        print_counts(item, "fronthaul", 1);
        if (json_object_get(item, "rfsim_ues")) {
            print_counts(item, "rfsim_ues", 1);
            print_counts(item, "rfsim_ms", all);
        }
        if (json_object_get(item, "requests"))
            print_counts(item, "requests", 1);
        if (json_object_get(item, "sounding"))
            print_counts(item, "sounding", 2);
        if (json_object_get(item, "mac")) {
            print_counts(item, "mac", all);
            print_counts(item, "mac_refusals", 0);
            print_counts(item, "harq", 0);
        }
        if (bb_has_counts(json_object_get(item, "attach_steps"))) {
            print_counts(item, "attach_steps", all);
            print_counts(item, "attach_results", 1);
        }
        print_controls(item);
        json_t *downlink = json_object_get(item, "downlink");
        if (!downlink)
            continue;
        printf("cell %s, downlink: %.0f slots sent, %.1f Mbit, %.0f values clipped, %.0f bursts late\n",
               bb_text_at(item, "name"), bb_number_at(downlink, "sent"), bb_number_at(downlink, "bits_ok") * 1e-6,
               bb_number_at(downlink, "clipped"), bb_number_at(downlink, "late_bursts"));
        print_counts(downlink, "lost", 0);
        print_counts(downlink, "blocks", all);
        print_counts(downlink, "latency_us", all);
    }
    json_array_foreach (json_object_get(stats, "devices"), i, item) {
        printf("device %s: %.0f slots, %.0f missing pieces\n", bb_text_at(item, "name"), bb_number_at(item, "slots"),
               bb_number_at(item, "missing_pieces"));
        print_counts(item, "issued", all);
        print_counts(item, "cases", all);
        print_counts(item, "transfers", 0);
        print_counts(item, "run_us", 0);
    }
    printf("daemon: up %.0f s\n", bb_number_at(stats, "uptime_s"));
    print_counts(stats, "output", 2);
    print_counts(stats, "daemon", 0);
}

/* Adds the columns that sum others up. */
static void sum_up(json_t *cell)
{
    const char *reason;
    size_t i;
    json_t *value;
    json_int_t lost = 0;
    json_object_foreach (json_object_get(cell, "lost"), reason, value)
        lost += json_integer_value(value);
    double weakest = 1000, strongest = -1000;
    json_array_foreach (json_object_get(cell, "antenna_dbfs"), i, value)
        if (json_is_number(value)) {
            weakest = json_number_value(value) < weakest ? json_number_value(value) : weakest;
            strongest = json_number_value(value) > strongest ? json_number_value(value) : strongest;
        }
    json_object_set_new(cell, "all_lost", json_integer(lost));
    json_object_set_new(cell, "dbfs",
                        weakest > strongest ? json_null() : json_sprintf("%.0f..%.0f", weakest, strongest));
}

static void print_cells(json_t *result)
{
    static const struct bb_column columns[] = {{"CELL", "name", .decimals = BB_TEXT},
                                               {"HEALTH", "health", .decimals = BB_TEXT},
                                               {"SLOTS/S", "slots_per_s", .decimals = 0},
                                               {"MISSED/S", "misses_per_s", .decimals = 0},
                                               {"MBIT/S", "mbit_per_s", .decimals = 1},
                                               {"SINR_DB", "sinr_db", .decimals = 1},
                                               {"DBFS", "dbfs", .decimals = 0},
                                               {"P50_US", "latency_us.p50", .decimals = 0},
                                               {"P99_US", "latency_us.p99", .decimals = 0},
                                               {"LATE", "slots.late", .decimals = 0},
                                               {"LOST", "all_lost", .decimals = 0},
                                               {"BAD_CRC", "blocks.failed", .decimals = 0},
                                               {"DL_MBIT/S", "downlink.mbit_per_s", .decimals = 1},
                                               {"DL_MISSED/S", "downlink.misses_per_s", .decimals = 0},
                                               {"REASON", "reason", .decimals = BB_TEXT},
                                               {0}};
    size_t i;
    json_t *cell;
    json_array_foreach (json_object_get(result, "cells"), i, cell)
        sum_up(cell);
    bb_table_print(columns, json_object_get(result, "cells"), 0);
}

static void print_devices(json_t *result)
{
    static const struct bb_column columns[] = {
        {"DEVICE", "name", .decimals = BB_TEXT},   {"ENTRY", "entry", .decimals = BB_TEXT},
        {"STATE", "state", .decimals = BB_TEXT},   {"UNITS", "units", .decimals = 0},
        {"BUSY_%", "use.units", 1, 100},           {"IN_%", "use.link_in", 1, 100},
        {"OUT_%", "use.link_out", 1, 100},         {"PEER_%", "use.link_peer", 1, 100},
        {"LAUNCHES_%", "use.launches", 1, 100},    {"SLOTS", "slots", .decimals = 0},
        {"REASON", "reason", .decimals = BB_TEXT}, {0}};
    bb_table_print(columns, json_object_get(result, "devices"), 0);
}

static void print_scoreboard(json_t *result)
{
    static const struct bb_column devices[] = {{"DEVICE", "name", .decimals = BB_TEXT},
                                               {"STATE", "state", .decimals = BB_TEXT},
                                               {"BOOKABLE", "bookable_units", .decimals = 0},
                                               {"FREE", "free_units", .decimals = 0},
                                               {"WAITING", "waiting", .decimals = 0},
                                               {"BACKLOG_US", "backlog_us.units", .decimals = 0},
                                               {"INBOUND_US", "backlog_us.link_in", .decimals = 0},
                                               {0}};
    static const struct bb_column lanes[] = {
        {"DEVICE", "device", .decimals = BB_TEXT},     {"LANE", "lane", .decimals = BB_TEXT},
        {"QUEUED", "queued", .decimals = 0},           {"FIRST", "first.type", .decimals = BB_TEXT},
        {"CELL", "first.cell", .decimals = BB_TEXT},   {"UNITS", "first.units", .decimals = 0},
        {"SLACK_US", "first.slack_us", .decimals = 0}, {0}};
    json_t *busy = json_array(), *device, *lane;
    size_t i, k;
    json_array_foreach (json_object_get(result, "devices"), i, device)
        json_array_foreach (json_object_get(device, "lanes"), k, lane) {
            json_object_set(lane, "device", json_object_get(device, "name"));
            json_object_set_new(lane, "lane", json_sprintf("%s %zu", bb_text_at(lane, "kind"), k));
            if (json_object_get(lane, "first"))
                json_array_append(busy, lane);
        }
    bb_table_print(devices, json_object_get(result, "devices"), 0);
    puts(json_array_size(busy) ? "" : "\nevery lane is empty");
    if (json_array_size(busy))
        bb_table_print(lanes, busy, 0);
    json_decref(busy);
}

static void print_config(json_t *config)
{
    char *text = bb_config_yaml(config);
    fputs(text ? text : "", stdout);
    free(text);
}

/* Returns how many lines it printed. */
static int print_outcome(json_t *outcome)
{
    static const char *const lists[][2] = {{"added", "added cell"},
                                           {"changed", "changed cell"},
                                           {"removed", "removed cell"},
                                           {"devices_added", "added device"},
                                           {"devices_removed", "removed device"}};
    int lines = 0;
    size_t index;
    json_t *name;
    for (int i = 0; i < BB_COUNT(lists); i++)
        json_array_foreach (json_object_get(outcome, lists[i][0]), index, name)
            lines += printf("%s %s\n", lists[i][1], json_string_value(name)) > 0;
    return lines;
}

void bb_escape_strings(json_t *value)
{
    const char *key, *text = json_string_value(value);
    size_t index;
    json_t *member;
    char escaped[1024];
    if (text && !bb_text_is_printable(text)) {
        bb_text_escape(escaped, sizeof escaped, text);
        json_string_set(value, escaped);
    }
    json_array_foreach (value, index, member)
        bb_escape_strings(member);
    json_object_foreach (value, key, member)
        bb_escape_strings(member);
}

static void print_takeover(json_t *result)
{
    size_t i;
    json_t *name;
    json_array_foreach (json_object_get(result, "cells"), i, name)
        printf("this daemon has cell %s\n", json_string_value(name));
}

void bb_print_result(const struct bb_request *request, json_t *result)
{
    static void (*const printers[BB_VERBS])(json_t *) = {
        [BB_VERB_STATUS] = print_status,         [BB_VERB_STATS] = print_stats,
        [BB_VERB_DEVICES] = print_devices,       [BB_VERB_ATTACHES] = bb_print_attaches,
        [BB_VERB_SCOREBOARD] = print_scoreboard, [BB_VERB_CONFIG] = print_config,
        [BB_VERB_TAKEOVER] = print_takeover,     [BB_VERB_CELLS] = print_cells};
    const struct bb_verb_traits *verb = &bb_verbs[request->verb];
    if (request->verb != BB_VERB_CONFIG && request->verb != BB_VERB_METRICS)
        bb_escape_strings(result);
    if (printers[request->verb])
        printers[request->verb](result);
    else if (request->verb == BB_VERB_METRICS)
        fputs(bb_text_at(result, "text"), stdout);
    else if (verb->choices)
        puts(bb_text_at(result, verb->argument));
    else if (request->verb == BB_VERB_CELL_START || request->verb == BB_VERB_CELL_STOP)
        printf("%s cell %s\n", request->verb == BB_VERB_CELL_STOP ? "stopped" : "started", request->name);
    else if (request->verb == BB_VERB_UPGRADE)
        printf("bbpoold %s, process %.0f, has taken over\n", bb_text_at(result, "version"),
               bb_number_at(result, "pid"));
    else if (request->verb == BB_VERB_DEVICE_DRAIN)
        printf("drained device %s\n", request->name);
    else if (!print_outcome(result))
        puts(request->verb == BB_VERB_RELOAD ? "reloaded; no cell or device has changed" : "it is active already");
}
