#include "slot/streams.h"

#include <string.h>

bool bb_regions_are_alike(const struct bb_region *first, const struct bb_region *second)
{
    return first->prb_start + first->prbs == second->prb_start && first->layers == second->layers &&
           memcmp(first->user, second->user, sizeof first->user) == 0;
}

static bool continues(const struct bb_plan *plan, const struct bb_region *region)
{
    return region > plan->regions && bb_regions_are_alike(region - 1, region);
}

/* Whether DM-RS alone cannot tell its layers apart. */
static bool shares_ports(const struct bb_plan *plan, const struct bb_region *region)
{
    enum { MOST_PORTS = BB_MAX_DMRS_LAYERS };
    unsigned symbols_of_port[MOST_PORTS] = {0};
    int length = 2;
    for (int layer = 0; layer < region->layers; layer++)
        length = bb_min(length, plan->users[region->user[layer]].grant.dmrs.length);
    for (int layer = 0; layer < region->layers; layer++) {
        const struct bb_grant *grant = &plan->users[region->user[layer]].grant;
        int port = grant->dmrs.ports[region->user_layer[layer]] % (2 * bb_dmrs_cdm_groups(grant->dmrs.type) * length);
        if (symbols_of_port[port] & bb_grant_symbols(grant))
            return true;
        symbols_of_port[port] |= bb_grant_symbols(grant);
    }
    return region->layers > BB_MAX_DMRS_LAYERS;
}

/* Users are runs of PRBs, so going up the carrier takes no more streams than any one PRB has layers. */
static void fill_free_streams(struct bb_plan *plan, const struct bb_region *region)
{
    uint64_t taken = 0;
    for (int layer = 0; layer < region->layers; layer++) {
        const struct bb_user *user = &plan->users[region->user[layer]];
        if (user->grant.prb_start < region->prb_start)
            taken |= BB_BIT(user->streams[region->user_layer[layer]]);
    }
    for (int layer = 0; layer < region->layers; layer++) {
        struct bb_user *user = &plan->users[region->user[layer]];
        if (user->grant.prb_start < region->prb_start)
            continue;
        user->streams[region->user_layer[layer]] = (uint8_t)__builtin_ctzll(~taken);
        taken |= taken + 1;
    }
}

void bb_plan_assign_streams(struct bb_plan *plan, const struct bb_cell *cell)
{
    bool uplink = cell->direction == BB_UPLINK;
    if (!uplink && !bb_cell_uses_soundings(cell))
        return;
    for (const struct bb_region *region = plan->regions; region < plan->regions + plan->region_count; region++) {
        if (continues(plan, region))
            continue;
        fill_free_streams(plan, region);
        plan->is_tracked |= uplink && bb_cell_uses_soundings(cell) && shares_ports(plan, region);
    }
}

static bool meet(const struct bb_grant *a, const struct bb_grant *b)
{
    return bb_grant_symbols(a) & bb_grant_symbols(b) && a->prb_start < b->prb_start + b->prbs &&
           b->prb_start < a->prb_start + a->prbs;
}

static bool shares_res(const struct bb_plan *plan, const struct bb_user *user)
{
    BB_EACH_SEGMENT (segment, plan, user)
        for (const struct bb_user *other = plan->users; other < plan->users + plan->user_count; other++)
            if (other != segment && meet(&segment->grant, &other->grant))
                return true;
    return false;
}

void bb_plan_find_silent_users(struct bb_plan *plan)
{
    for (struct bb_user *user = plan->users; user < plan->users + plan->grant_count; user++) {
        bool is_silent = user->freshness != BB_SOUNDING_FRESH && shares_res(plan, user);
        BB_EACH_SEGMENT (segment, plan, user)
            plan->users[segment - plan->users].is_silent = is_silent;
    }
}
