/* Checks each kind of slot that a cell's configuration makes, PDU by PDU, as a MAC's would be. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "config/cell_request.h"
#include "config/rules.h"

struct kind {
    struct bb_control_due due;
    unsigned srs_symbols;
};

struct checking {
    const struct bb_place *place;
    const struct bb_cell_config *config;
    struct bb_cell cell;
    struct bb_error *error;
    struct bb_slot_request given, checked;
    bool granted[BB_MAX_USERS]; /* in any slot */
    uint64_t sent[BB_MAX_PERIODIC / 64];
    int kind_count;
    struct kind kinds[BB_CYCLE_SLOTS];
};

static struct bb_place place_of_periodic(const struct checking *c, int index)
{
    const struct bb_pdu *pdus = c->config->control.lists[c->cell.direction].pdus;
    int first = index;
    while (first > 0 && pdus[first - 1].channel == pdus[index].channel)
        first--;
    return bb_place_of_entry(c->place, bb_periodic_forms[pdus[index].channel].list, index - first);
}

static struct bb_place place_of_user(const struct checking *c, int index)
{
    return bb_place_of_entry(c->place, c->cell.direction == BB_UPLINK ? "uplink.users" : "downlink.users", index);
}

static bool refuse(const struct checking *c, struct bb_place place, struct bb_grant_fault *fault, bool names_slot)
{
    size_t used = strlen(fault->reason);
    if (names_slot)
        snprintf(fault->reason + used, sizeof fault->reason - used, " (in sfn %d slot %d)",
                 bb_cell_sfn(&c->cell, c->checked.number), bb_cell_slot_in_frame(&c->cell, c->checked.number));
    return bb_blame_pdu(&place, fault, c->error);
}

/* Only a valid PDU has an extent. So each is tried first on a carrier that has its direction in every slot. */
static bool find_symbols(struct checking *c, struct bb_periodic_list *list)
{
    struct bb_cell cell = c->cell;
    cell.tdd_pattern[0] = '\0';
    for (int i = 0; i < list->count; i++) {
        struct bb_grant_fault fault;
        bb_cell_request(&c->checked, c->config, &cell, 0, 0);
        if (!bb_request_add(&c->checked, &cell, &list->pdus[i], &fault))
            return refuse(c, place_of_periodic(c, i), &fault, false);
        list->times[i].symbols = bb_pdu_extent(&list->pdus[i]).symbols;
    }
    return true;
}

static bool check_section(struct checking *c, enum bb_channel_id channel, const char *key)
{
    struct bb_grant_fault fault;
    bb_cell_request(&c->given, c->config, &c->cell, c->checked.number, 1u << channel);
    for (int i = 0; i < c->given.count; i++)
        if (!bb_request_add(&c->checked, &c->cell, &c->given.pdus[i], &fault))
            return refuse(c, bb_place_under(c->place, key, bb_node_get(c->place->node, key)), &fault, false);
    return true;
}

static bool check_users(struct checking *c, const struct bb_control_due *due)
{
    bool uplink = c->cell.direction == BB_UPLINK, alone = c->checked.count == c->checked.counts[BB_SRS];
    const struct bb_grant *users = uplink ? c->config->users : c->config->downlink.users;
    for (int i = 0; i < (uplink ? c->config->user_count : c->config->downlink.user_count); i++) {
        struct bb_grant_fault fault;
        if (!bb_user_has_room(&c->checked, due->prach, &users[i]))
            continue;
        c->granted[i] = true;
        if (!bb_request_add(&c->checked, &c->cell,
                            &(struct bb_pdu){bb_shared_channel(c->cell.direction), .grant = users[i]}, &fault))
            return refuse(c, place_of_user(c, i), &fault, !alone);
    }
    return true;
}

/* In the order of bb_cell_request. */
static bool check_slot(struct checking *c, int number, const struct bb_control_due *due)
{
    const struct bb_periodic_list *list = &c->config->control.lists[c->cell.direction];
    bb_cell_request(&c->checked, c->config, &c->cell, number, 1u << BB_SRS);
    if (!check_section(c, BB_SSB, "downlink.ssb") || !check_section(c, BB_PRACH, "uplink.prach"))
        return false;
    for (int word = 0; word < BB_COUNT(due->periodic); word++) {
        struct bb_grant_fault fault;
        c->sent[word] |= due->periodic[word];
        BB_EACH_BIT (bit, due->periodic[word])
            if (!bb_request_add(&c->checked, &c->cell, &list->pdus[64 * word + bit], &fault))
                return refuse(c, place_of_periodic(c, 64 * word + bit), &fault, true);
    }
    return due->symbols != BB_ALL_SYMBOLS || check_users(c, due);
}

static bool check_kinds(struct checking *c)
{
    for (int number = 0; number < BB_CYCLE_SLOTS; number++) {
        struct kind *kind = &c->kinds[c->kind_count], *same = c->kinds;
        kind->due = bb_control_due_in(&c->config->control, &c->cell, number);
        kind->srs_symbols = c->cell.direction == BB_UPLINK ? bb_sounding_symbols(&c->config->sounding, number) : 0;
        while (same->srs_symbols != kind->srs_symbols || memcmp(&same->due, &kind->due, sizeof kind->due) != 0)
            same++;
        c->kind_count += same == kind;
        if (same == kind && !check_slot(c, number, &kind->due))
            return false;
    }
    return true;
}

static bool check_all_have_a_slot(const struct checking *c)
{
    const struct bb_periodic_list *list = &c->config->control.lists[c->cell.direction];
    bool uplink = c->cell.direction == BB_UPLINK;
    struct bb_grant_fault fault;
    for (int i = 0; i < list->count; i++) {
        const struct bb_timetable *time = &list->times[i];
        if (c->sent[i / 64] >> i % 64 & 1)
            continue;
        bb_refuse(&fault, "offset_slots",
                  "with period_slots %d and offset_slots %d, no slot of tdd_pattern %s has the %s in symbols %d to %d; "
                  "choose another offset, or other symbols",
                  time->period.slots, time->period.offset, c->cell.tdd_pattern, bb_direction_name(c->cell.direction),
                  __builtin_ctz(time->symbols), 31 - __builtin_clz(time->symbols));
        return refuse(c, place_of_periodic(c, i), &fault, false);
    }
    for (int i = 0; i < (uplink ? c->config->user_count : c->config->downlink.user_count); i++)
        if (!c->granted[i]) {
            bb_refuse(&fault, "prb_start", "the user gives way to the %s in each of its slots; choose other PRBs",
                      uplink ? "PRACH" : "SSB");
            return refuse(c, place_of_user(c, i), &fault, false);
        }
    return true;
}

bool bb_check_slots(const struct bb_place *place, struct bb_cell_config *config, struct bb_error *error)
{
    struct checking *c = bb_memory_zeros(sizeof *c, error);
    bool fine = c != NULL;
    for (enum bb_direction direction = 0; fine && direction < BB_DIRECTIONS; direction++) {
        c->place = place;
        c->config = config;
        c->cell = direction == BB_UPLINK ? config->cell : bb_downlink_cell(config);
        c->error = error;
        c->kind_count = 0;
        memset(c->granted, 0, sizeof c->granted);
        memset(c->sent, 0, sizeof c->sent);
        fine = find_symbols(c, &config->control.lists[direction]) && check_kinds(c) && check_all_have_a_slot(c);
    }
    free(c);
    return fine;
}
