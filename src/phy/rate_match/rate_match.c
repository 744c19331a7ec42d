#include "phy/rate_match/rate_match.h"

#include "nr/coreset.h"
#include "phy/control/control.h"

static void defaults(struct bb_pdu *pdu, const struct bb_cell *cell)
{
    bb_coreset_defaults(&pdu->rate_match.coreset, cell);
}

static int prbs_of(const struct bb_rate_match *pattern)
{
    return pattern->prb_bitmap.count ? pattern->prb_bitmap.count : pattern->prbs;
}

static bool check_bitmap(const struct bb_bit_string *bitmap, const char *key, int most, struct bb_grant_fault *fault)
{
    if (bitmap->count > most)
        return bb_refuse(fault, key, "has %d bits, and may have %d", bitmap->count, most);
    return bitmap->words[0] || bb_refuse(fault, key, "has no 1; set one for each that PDSCH must leave out");
}

static bool check_pattern(const struct bb_rate_match *pattern, const struct bb_cell *cell, struct bb_grant_fault *fault)
{
    if (!pattern->symbol_bitmap.count)
        return bb_refuse(fault, "symbol_bitmap", "missing; give it, or a coreset");
    int room = cell->prbs - bb_clamp(pattern->prb_start, 0, cell->prbs);
    const struct bb_allowed ranges[] = {
        {"prb_start", pattern->prb_start, 0, cell->prbs - 1},
        {"prbs", pattern->prb_bitmap.count ? 1 : pattern->prbs, 1, room},
    };
    if (!bb_check_allowed(ranges, BB_COUNT(ranges), fault))
        return false;
    if (pattern->prb_bitmap.count > room)
        return bb_refuse(fault, "prb_bitmap", "has %d bits, and the carrier has %d PRBs from PRB %d",
                         pattern->prb_bitmap.count, room, pattern->prb_start);
    return check_bitmap(&pattern->symbol_bitmap, "symbol_bitmap", BB_SYMBOLS, fault) &&
           (!pattern->subcarrier_bitmap.count ||
            check_bitmap(&pattern->subcarrier_bitmap, "subcarrier_bitmap", BB_SUBCARRIERS, fault));
}

/* It may lie on anything, and on symbols that are not the downlink's. */
static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    const struct bb_rate_match *pattern = &pdu->rate_match;
    if (request->counts[BB_RATE_MATCH] == BB_MAX_RATE_MATCHES)
        return bb_refuse(fault, "channel", "a slot holds at most %d of rate_match", BB_MAX_RATE_MATCHES);
    if (!pattern->coreset.groups.count)
        return check_pattern(pattern, cell, fault);
    if (pattern->prb_start || prbs_of(pattern) || pattern->symbol_bitmap.count || pattern->subcarrier_bitmap.count)
        return bb_refuse(fault, "coreset", "takes the place of the other keys; give the pattern a line of its own");
    return bb_coreset_check_place(&pattern->coreset, cell, fault);
}

static struct bb_extent extent(const struct bb_pdu *pdu)
{
    const struct bb_rate_match *pattern = &pdu->rate_match;
    if (!pattern->coreset.groups.count)
        return (struct bb_extent){pattern->symbol_bitmap.words[0], pattern->prb_start, prbs_of(pattern)};
    struct bb_cce_map map = bb_cce_map_of(&pattern->coreset);
    return (struct bb_extent){bb_coreset_symbols(&map), map.prb_start, map.prbs};
}

static void reserve(struct bb_reserved *reserved, const struct bb_cell *cell, const struct bb_pdu *pdu)
{
    (void)cell;
    const struct bb_rate_match *pattern = &pdu->rate_match;
    struct bb_re_set res = {extent(pdu).symbols, BB_ALL_SUBCARRIERS, {{0}}};
    if (pattern->subcarrier_bitmap.count)
        res.subcarriers = pattern->subcarrier_bitmap.words[0];
    if (pattern->coreset.groups.count) {
        struct bb_cce_map map = bb_cce_map_of(&pattern->coreset);
        res.prbs = bb_coreset_prbs(&map, map.groups);
    } else if (!pattern->prb_bitmap.count) {
        bb_prb_bits_add(&res.prbs, pattern->prb_start, pattern->prbs);
    }
    for (int word = 0; 32 * word < pattern->prb_bitmap.count; word++)
        BB_EACH_BIT (bit, pattern->prb_bitmap.words[word])
            bb_bit_set(res.prbs.words, pattern->prb_start + 32 * word + bit);
    bb_control_reserve(reserved, &res);
}

static void add_to_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                        const struct bb_pdu *pdu)
{
    (void)plan, (void)cell, (void)request, (void)pdu;
}

static struct bb_channel_work work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    (void)cell, (void)plan;
    return (struct bb_channel_work){0};
}

static const struct bb_descriptors descriptors = {NULL, NULL};

const struct bb_channel bb_rate_match = {
    .name = "rate_match",
    .direction = BB_DOWNLINK,
    .descriptors = &descriptors,
    .defaults = defaults,
    .check = check,
    .reserve = reserve,
    .extent = extent,
    .plan = add_to_plan,
    .work = work,
};
