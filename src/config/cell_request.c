#include "config/cell_request.h"

#include <string.h>

#include "phy/channels.h"

static bool is_due(const struct bb_timetable *time, int place_in_cycle, unsigned symbols)
{
    return !(time->symbols & ~symbols) &&
           (time->period.slots == 1 || place_in_cycle % time->period.slots == time->period.offset);
}

static int ssbs_in(const struct bb_control_config *control, const struct bb_cell *cell, int64_t number,
                   struct bb_ssb blocks[BB_MAX_SSBS])
{
    return control->has_ssb && cell->direction == BB_DOWNLINK ? bb_ssb_burst_blocks(&control->ssb, cell, number, blocks)
                                                              : 0;
}

static int occasions_in(const struct bb_control_config *control, const struct bb_cell *cell, int64_t number,
                        struct bb_prach occasions[BB_MAX_PRACHS])
{
    return control->has_prach && cell->direction == BB_UPLINK
               ? bb_prach_occasions(cell, &control->prach, number, occasions)
               : 0;
}

static void find_prach(const struct bb_control_config *control, const struct bb_cell *cell, int64_t number,
                       struct bb_control_due *due)
{
    enum { LONGEST_MS = 4 }; /* format 2 lasts 3.5 ms, and begins at most half a subframe late */
    struct bb_prach occasions[BB_MAX_PRACHS];
    int reach = control->has_prach ? LONGEST_MS * cell->scs_khz / 15 : 0;
    for (int age = 0; age < reach && age <= number; age++)
        for (int i = 0, count = occasions_in(control, cell, number - age, occasions); i < count;
             i += control->prach.fdm) {
            if (age && age >= bb_prach_slots(cell, &occasions[i], number - age))
                continue;
            due->prach.symbols |= bb_prach_symbols(cell, &occasions[i], number - age, age);
            due->prach.prb_start = control->prach.prb_start;
            due->prach.prbs = control->prach.fdm * bb_prach_prbs(cell, occasions[i].format);
            due->prach_age = age;
            due->channels |= 1u << BB_PRACH;
        }
}

struct bb_control_due bb_control_due_in(const struct bb_control_config *control, const struct bb_cell *cell,
                                        int64_t number)
{
    struct bb_control_due due = {.symbols = bb_cell_symbols(cell, number)};
    const struct bb_periodic_list *list = &control->lists[cell->direction];
    for (int i = 0, place = (int)(number % BB_CYCLE_SLOTS); due.symbols && i < list->count; i++)
        if (is_due(&list->times[i], place, due.symbols)) {
            due.periodic[i / 64] |= BB_BIT(i % 64);
            due.channels |= 1u << list->pdus[i].channel & ~(1u << BB_RATE_MATCH);
        }
    struct bb_ssb blocks[BB_MAX_SSBS];
    for (int i = 0, count = ssbs_in(control, cell, number, blocks); i < count; i++) {
        due.ssbs |= BB_BIT(blocks[i].index);
        due.channels |= 1u << BB_SSB;
    }
    if (due.symbols && cell->direction == BB_UPLINK)
        find_prach(control, cell, number, &due);
    return due;
}

static bool meets(struct bb_extent box, const struct bb_grant *grant)
{
    struct bb_extent segments[BB_MAX_SEGMENTS];
    for (int i = 0, count = bb_grant_segments(grant, segments); i < count; i++)
        if (bb_extents_meet(box, segments[i]))
            return true;
    return false;
}

bool bb_user_has_room(const struct bb_slot_request *request, struct bb_extent prach, const struct bb_grant *grant)
{
    struct bb_grant_fault ignored;
    if (prach.symbols)
        return !meets(prach, grant);
    if (request->counts[BB_SSB])
        BB_EACH_PDU (ssb, request, BB_SSB)
            if (meets(bb_pdu_extent(ssb), grant))
                return bb_channels[BB_PDSCH]->fits_round(&request->reserved,
                                                         &(struct bb_pdu){BB_PDSCH, .grant = *grant}, &ignored);
    return true;
}

static void add_users(struct bb_slot_request *request, const struct bb_cell_config *config, const struct bb_cell *cell)
{
    bool uplink = cell->direction == BB_UPLINK;
    const struct bb_grant *users = uplink ? config->users : config->downlink.users;
    struct bb_control_due due = {0};
    if (uplink)
        find_prach(&config->control, cell, request->number, &due);
    for (int i = 0; i < (uplink ? config->user_count : config->downlink.user_count); i++)
        if (bb_user_has_room(request, due.prach, &users[i]))
            bb_request_add_valid(request, cell,
                                 &(struct bb_pdu){bb_shared_channel(cell->direction), .grant = users[i]});
}

void bb_cell_request(struct bb_slot_request *request, const struct bb_cell_config *config, const struct bb_cell *cell,
                     int64_t number, unsigned channels)
{
    const struct bb_control_config *control = &config->control;
    const struct bb_periodic_list *list = &control->lists[cell->direction];
    unsigned symbols = bb_cell_symbols(cell, number);
    if (channels >> BB_SRS & 1)
        bb_request_of_users(request, cell, number, NULL, 0, &config->sounding);
    else
        bb_request_clear(request, number);
    request->codebook = bb_control_codebook(control);
    struct bb_ssb blocks[BB_MAX_SSBS];
    for (int i = 0, count = channels >> BB_SSB & 1 ? ssbs_in(control, cell, number, blocks) : 0; i < count; i++)
        bb_request_add_valid(request, cell, &(struct bb_pdu){BB_SSB, .ssb = blocks[i]});
    struct bb_prach occasions[BB_MAX_PRACHS];
    for (int i = 0, count = channels >> BB_PRACH & 1 ? occasions_in(control, cell, number, occasions) : 0; i < count;
         i++)
        bb_request_add_valid(request, cell, &(struct bb_pdu){BB_PRACH, .prach = occasions[i]});
    for (int i = 0, place = (int)(number % BB_CYCLE_SLOTS); i < list->count; i++)
        if (is_due(&list->times[i], place, symbols) && channels >> list->pdus[i].channel & 1)
            bb_request_add_valid(request, cell, &list->pdus[i]);
    if (channels >> bb_shared_channel(cell->direction) & 1 && symbols == BB_ALL_SYMBOLS)
        add_users(request, config, cell);
}

struct bb_slot_request *bb_cell_request_cached(struct bb_request_cache *cache, struct bb_slot_request *spare,
                                               const struct bb_cell_config *config, const struct bb_cell *cell,
                                               int64_t number, unsigned channels)
{
    const struct bb_control_due due = bb_control_due_in(&config->control, cell, number);
    /* `due` does not say all of a PRACH, or anything of an SRS. */
    if (due.channels >> BB_PRACH & 1 ||
        (cell->direction == BB_UPLINK && bb_sounding_symbols(&config->sounding, number))) {
        bb_cell_request(spare, config, cell, number, channels);
        return spare;
    }
    struct bb_cached_request *own = &cache->entries[bb_cache_entry_of(&due)];
    if (!own->count || own->count != own->request.count || own->channels != channels ||
        memcmp(&due, &own->due, sizeof due) != 0) {
        bb_cell_request(&own->request, config, cell, number, channels);
        own->count = own->request.count;
        own->channels = channels;
        own->due = due;
    }
    /* SSBs come first, and have the frame's number in them. */
    struct bb_ssb blocks[BB_MAX_SSBS];
    for (int i = 0, count = own->request.counts[BB_SSB] ? ssbs_in(&config->control, cell, number, blocks) : 0;
         i < count; i++)
        own->request.pdus[i].ssb = blocks[i];
    own->request.number = number;
    return &own->request;
}
