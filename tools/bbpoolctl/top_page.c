/* The page of `bbpoolctl top`. Its columns are chosen so that it fits a terminal of 80. */
#include "tools/bbpoolctl/bbpoolctl.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/util.h"
#include "report/table.h"

enum { WIDTH = 80, NAME_BYTES = 16, DOTS = 3 };

static const struct bb_column devices[] = {
    {"DEVICE", "name", .decimals = BB_TEXT}, {"ENTRY", "entry", .decimals = BB_TEXT},
    {"STATE", "state", .decimals = BB_TEXT}, {"UNITS", "units", .decimals = 0},
    {"BUSY_%", "use.units", 1, 100},         {"IN_%", "use.link_in", 1, 100},
    {"OUT_%", "use.link_out", 1, 100},       {"PEER_%", "use.link_peer", 1, 100},
    {"LAUNCHES_%", "use.launches", 1, 100},  {0}};

static const struct bb_column uplinks[] = {{"UPLINK", "name", .decimals = BB_TEXT},
                                           {"HEALTH", "health", .decimals = BB_TEXT},
                                           {"SLOTS/S", "slots_per_s", .decimals = 0},
                                           {"MISSED/S", "misses_per_s", .decimals = 0},
                                           {"MBIT/S", "mbit_per_s", .decimals = 1},
                                           {"SINR_DB", "sinr_db", .decimals = 1},
                                           {"P99_US", "latency_us.p99", .decimals = 0},
                                           {"BAD_CRC", "blocks.failed", .decimals = 0},
                                           {0}};

static const struct bb_column downlinks[] = {{"DOWNLINK", "name", .decimals = BB_TEXT},
                                             {"MISSED/S", "downlink.misses_per_s", .decimals = 0},
                                             {"MBIT/S", "downlink.mbit_per_s", .decimals = 1},
                                             {"SSB/S", "control.ssb.per_s", .decimals = 0},
                                             {"DCI/S", "control.pdcch.per_s", .decimals = 0},
                                             {"CSI_RS/S", "control.csi_rs.per_s", .decimals = 0},
                                             {0}};

static const struct bb_column controls[] = {{"CONTROL", "name", .decimals = BB_TEXT},
                                            {"PUCCH/S", "control.pucch.per_s", .decimals = 0},
                                            {"UNDETECTED", "control.pucch.undetected", .decimals = 0},
                                            {"UCI/S", "control.pusch_uci.per_s", .decimals = 0},
                                            {"BAD_UCI", "control.pusch_uci.failed", .decimals = 0},
                                            {"PRACH/S", "control.prach.per_s", .decimals = 0},
                                            {"PREAMBLES", "control.prach.preambles", .decimals = 0},
                                            {0}};

/* No character of UTF-8 takes more columns than bytes. */
static json_t *shortened(const char *text, size_t most_bytes)
{
    char start[WIDTH];
    if (strlen(text) <= most_bytes)
        return json_string(text);
    bb_text_escape(start, most_bytes - DOTS + 1, text);
    return json_sprintf("%s...", start);
}

/* Shortens each name, and adds a line to `reasons` for each item that has something wrong with it. */
static void fit(json_t *items, json_t *reasons)
{
    size_t i;
    json_t *item;
    json_array_foreach (items, i, item) {
        char line[2 * WIDTH];
        json_object_set_new(item, "name", shortened(bb_text_at(item, "name"), NAME_BYTES));
        snprintf(line, sizeof line, "%s: %s", bb_text_at(item, "name"), bb_text_at(item, "reason"));
        if (bb_json_at(item, "reason"))
            json_array_append_new(reasons, json_pack("{so}", "line", shortened(line, WIDTH)));
    }
}

void bb_print_top(json_t *snapshot, int lines)
{
    static const struct bb_column reasons[] = {{"WHAT IS WRONG", "line", .decimals = BB_TEXT}, {0}};
    enum { UPLINK, DOWNLINK, CONTROL, REASONS, TABLES };
    static const struct bb_column *const columns[TABLES] = {uplinks, downlinks, controls, reasons};
    json_t *cells = json_object_get(snapshot, "cells"), *pool = json_object_get(snapshot, "devices"), *cell;
    json_t *rows[TABLES] = {json_incref(cells), json_array(), json_array(), json_array()};
    size_t i;
    fit(pool, rows[REASONS]);
    fit(cells, rows[REASONS]);
    json_array_foreach (cells, i, cell) {
        if (bb_json_at(cell, "downlink"))
            json_array_append(rows[DOWNLINK], cell);
        if (bb_has_counts(bb_json_at(cell, "control.pucch")) || bb_has_counts(bb_json_at(cell, "control.pusch_uci")) ||
            bb_has_counts(bb_json_at(cell, "control.prach")))
            json_array_append(rows[CONTROL], cell);
    }
    /* The heading and the cursor take a line each, and each table two more than its rows. */
    int tables = 0, room = lines - 4 - (int)json_array_size(pool);
    for (int table = 0; table < TABLES; table++)
        tables += json_array_size(rows[table]) > 0;
    printf("bbpoold %s, up %.0f s, policy %s: %s\n\n", bb_text_at(snapshot, "version"),
           bb_number_at(snapshot, "uptime_s"), bb_text_at(snapshot, "policy"), bb_text_at(snapshot, "health"));
    bb_table_print(devices, pool, 0);
    for (int table = 0; table < TABLES; table++) {
        if (json_array_size(rows[table])) {
            putchar('\n');
            bb_table_print(columns[table], rows[table], lines ? bb_max(room / bb_max(tables, 1) - 2, 2) : 0);
        }
        json_decref(rows[table]);
    }
}
