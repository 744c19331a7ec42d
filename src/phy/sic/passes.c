/* Which code blocks a pass subtracts, and which it decodes again. */
#include <string.h>

#include "phy/pusch/measurements.h"
#include "phy/sic/sic.h"

/* A grant that nothing new is known around can gain only from its own soft decisions and from more iterations. */
enum {
    LEAST_LONE_LIFTING = 32, /* smaller codes too often end in a wrong codeword, which only a 16-bit CRC then refuses */
    MOST_LONE_LAYERS = 8,    /* on its PRBs. The work grows with their cube */
};

/* What a pass is planned from, for each grant. */
struct standing {
    bool has_failed; /* in any code block */
    bool has_fresh;
    bool meets_failed, meets_fresh; /* any grant that it shares a PRB with has, itself included */
    int most_layers;
};

static bool has_passed(const struct bb_user *user, const struct bb_code_block_status *statuses, int block)
{
    return bb_code_block_status_is_final(&user->transport, statuses[block]);
}

/* A slot that is tracked has no room for the subcarriers of a user with transform precoding. With category B, a GPU has
 * then also written over that user's stream. */
static bool takes_part(const struct bb_cell *cell, const struct bb_plan *plan, const struct bb_user *user)
{
    return !bb_plan_is_tracked(cell, plan) || !(cell->array ? plan->low_papr_symbols : user->grant.transform_precoding);
}

/* Marks the grants that SIC could do something for. False if there is none. */
static bool find_failed(const struct bb_cell *cell, const struct bb_plan *plan,
                        const struct bb_code_block_status *statuses, struct standing *grants)
{
    bool any = false;
    for (int u = 0; u < plan->grant_count; u++) {
        const struct bb_user *user = &plan->users[u];
        grants[u] = (struct standing){0};
        for (int block = user->first_block; block < user->first_block + user->transport.blocks; block++)
            grants[u].has_failed |= !has_passed(user, statuses, block);
        grants[u].has_failed &= takes_part(cell, plan, user);
        any |= grants[u].has_failed;
    }
    return any;
}

static struct bb_sic *next_pass(struct bb_plan *plan)
{
    if (plan->sic.count) {
        struct bb_sic *sic = (struct bb_sic *)((char *)plan + plan->sic.offset);
        sic->pass++;
        return sic;
    }
    size_t bytes = bb_round_up(offsetof(struct bb_sic, states) + (size_t)plan->blocks, sizeof(uint64_t));
    struct bb_sic *sic = memset(bb_plan_append(plan, &plan->sic, bytes), 0, bytes);
    for (int u = 0; u < plan->grant_count; u++)
        BB_EACH_SEGMENT (segment, plan, &plan->users[u])
            sic->users[segment - plan->users].grant = (uint8_t)u;
    return sic;
}

static void find_neighbours(const struct bb_plan *plan, const struct bb_sic *sic, struct standing *grants)
{
    for (const struct bb_region *region = plan->regions; region < plan->regions + plan->region_count; region++) {
        bool failed = false, fresh = false;
        for (int layer = 0; layer < region->layers; layer++) {
            failed |= grants[sic->users[region->user[layer]].grant].has_failed;
            fresh |= grants[sic->users[region->user[layer]].grant].has_fresh;
        }
        for (int layer = 0; layer < region->layers; layer++) {
            struct standing *grant = &grants[sic->users[region->user[layer]].grant];
            grant->meets_failed |= failed;
            grant->meets_fresh |= fresh;
            grant->most_layers = bb_max(grant->most_layers, region->layers);
        }
    }
}

/* A block that HARQ has given is subtracted only if this transmission is known to carry it. */
static bool is_certain(const struct bb_user *user, const struct bb_code_block_status *statuses, int block)
{
    return has_passed(user, statuses, block) &&
           (!user->soft.earlier_rows || statuses[block].harq_match == BB_HARQ_MATCH);
}

/* With transform precoding it is all of a grant's code blocks, or none. */
static void mark_known(const struct bb_cell *cell, const struct bb_plan *plan, const struct bb_user *user,
                       const struct bb_code_block_status *statuses, struct bb_sic *sic, struct standing *grant)
{
    int end = user->first_block + user->transport.blocks;
    bool is_of_use = grant->meets_failed && takes_part(cell, plan, user);
    for (int block = user->first_block; user->grant.transform_precoding && block < end; block++)
        is_of_use &= is_certain(user, statuses, block);
    for (int block = user->first_block; block < end; block++) {
        sic->states[block] = !is_of_use || !is_certain(user, statuses, block) ? BB_SIC_LEFT
                             : sic->states[block] < BB_SIC_FRESH              ? BB_SIC_FRESH
                                                                              : BB_SIC_KNOWN;
        grant->has_fresh |= sic->states[block] == BB_SIC_FRESH;
    }
}

/* The mean SINR overstates what a fading channel can carry, so under the code's own rate there is no hope. */
static bool has_hope(const struct bb_cell *cell, void *const *host, int u)
{
    const struct bb_user *user = &((const struct bb_plan *)host[BB_BUFFER_PLAN])->users[u];
    float bits = (float)user->transport.tb_bits / (float)(user->transport.elements * user->transport.layers);
    float capacity = log2f(1 + powf(10, bb_sinr_db_of(cell, host, u) / 10));
    return capacity * (float)bb_max(user->soft.transmissions, 1) > bits;
}

static bool is_worth_trying(const struct bb_job *job, void *const *host, int u, struct standing grant, int pass)
{
    if (!grant.has_failed || grant.meets_fresh)
        return grant.has_failed;
    return pass == 0 && job->plan->users[u].transport.lifting >= LEAST_LONE_LIFTING &&
           grant.most_layers <= MOST_LONE_LAYERS && (!host || has_hope(job->cell, host, u));
}

/* The elements of a segment's data in a symbol, as bb_code_block_at counts them, or a range round those. */
static struct bb_data_move elements_in(const struct bb_plan *plan, const struct bb_user *segment, int symbol)
{
    if (bb_grant_has_uci(&segment->grant) || segment->grant.transform_precoding)
        return bb_data_move_of(segment, symbol);
    const struct bb_re_map *map = &segment->map;
    int first = bb_re_map_first(map, &plan->reserved, map->prbs.start, symbol);
    return (struct bb_data_move){first, first, bb_re_map_count(map, &plan->reserved, map->prbs, map->prbs.end, symbol)};
}

static void find_symbols(const struct bb_plan *plan, struct bb_sic *sic, int u)
{
    struct bb_sic_user *own = &sic->users[u];
    const struct bb_user *segment = &plan->users[u], *user = &plan->users[own->grant];
    unsigned by_state[BB_SIC_KNOWN + 1] = {0};
    BB_EACH_BIT (symbol, bb_grant_symbols(&segment->grant)) {
        if (!segment->map.per_prb[symbol])
            continue;
        struct bb_data_move data = elements_in(plan, segment, symbol);
        bool has_data = user->transport.blocks && data.count;
        const struct bb_uci_layout *uci = &user->pusch.layout;
        if (!has_data || bb_uci_res_in(uci, symbol) || uci->symbols[symbol].taken[BB_ULSCH_HARQ])
            by_state[BB_SIC_LEFT] |= 1u << symbol;
        int last = has_data ? bb_code_block_at(&user->transport, data.to + data.count - 1) : -1;
        for (int block = has_data ? bb_code_block_at(&user->transport, data.to) : 0; block <= last; block++)
            by_state[sic->states[user->first_block + block]] |= 1u << symbol;
    }
    own->known_symbols = (uint16_t)(by_state[BB_SIC_FRESH] | by_state[BB_SIC_KNOWN]);
    own->unknown_symbols = (uint16_t)(by_state[BB_SIC_LEFT] | by_state[BB_SIC_WANTED]);
    own->wanted_symbols = (uint16_t)by_state[BB_SIC_WANTED];
    if (!user->grant.transform_precoding)
        return;
    own->known_symbols &= (uint16_t)~own->unknown_symbols;
    own->wanted_symbols = own->wanted_symbols ? own->unknown_symbols : 0;
}

bool bb_sic_plan(struct bb_job *job, struct bb_plan *plan, const struct bb_code_block_status *statuses,
                 void *const *host)
{
    struct standing grants[BB_MAX_USERS];
    if (!bb_cell_cancels(job->cell) || !find_failed(job->cell, plan, statuses, grants))
        return false;
    struct bb_sic *sic = next_pass(plan);
    find_neighbours(plan, sic, grants);
    for (int u = 0; u < plan->grant_count; u++)
        mark_known(job->cell, plan, &plan->users[u], statuses, sic, &grants[u]);
    find_neighbours(plan, sic, grants);
    bool any = false;
    for (int u = 0; u < plan->grant_count; u++) {
        const struct bb_user *user = &plan->users[u];
        if (!is_worth_trying(job, host, u, grants[u], sic->pass))
            continue;
        any = sic->users[u].is_tried = true;
        for (int block = user->first_block; block < user->first_block + user->transport.blocks; block++)
            sic->states[block] = has_passed(user, statuses, block) ? sic->states[block] : BB_SIC_WANTED;
    }
    for (int u = 0; any && u < plan->user_count; u++)
        find_symbols(plan, sic, u);
    job->plan = plan;
    job->whole[BB_STAGE_LOAD_PLAN] =
        bb_job_move(job, BB_STAGE_LOAD_PLAN, BB_ROUTE_IN, job->whole[BB_STAGE_LOAD_PLAN].piece);
    return any;
}

void bb_sic_merge(void *const *host)
{
    const struct bb_plan *plan = host[BB_BUFFER_PLAN];
    const struct bb_code_block_status *gained = host[BB_BUFFER_SIC_STATUS];
    struct bb_code_block_status *statuses = host[BB_BUFFER_BLOCK_STATUS];
    for (const struct bb_user *user = plan->users; user < plan->users + plan->grant_count; user++)
        for (int index = 0, block = user->first_block; index < user->transport.blocks; index++, block++) {
            if (bb_sic_of(plan)->states[block] != BB_SIC_WANTED || !has_passed(user, gained, block))
                continue;
            size_t share = (size_t)bb_code_block_bytes(&user->transport), at = user->first_byte + index * share;
            statuses[block] = gained[block];
            memcpy((uint8_t *)host[BB_BUFFER_BYTES] + at, (const uint8_t *)host[BB_BUFFER_SIC_BYTES] + at, share);
        }
}
