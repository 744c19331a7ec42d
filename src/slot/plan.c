#include "slot/plan.h"

#include <string.h>

#include "slot/streams.h"

static void place_dmrs(struct bb_user *user, int slot_in_frame)
{
    const struct bb_grant *grant = &user->grant;
    int dmrs_count = 0;
    BB_EACH_BIT (symbol, bb_dmrs_symbols(grant) & bb_grant_symbols(grant)) {
        user->dmrs_c_init[dmrs_count] = bb_dmrs_c_init(&grant->dmrs, slot_in_frame, symbol);
        user->dmrs_symbol[dmrs_count++] = symbol;
    }
    user->dmrs_sent = dmrs_count;
    user->ptrs_c_init = user->dmrs_c_init[0];
    user->occasions = dmrs_count / grant->dmrs.length;
}

void bb_plan_add_user(struct bb_plan *plan, const struct bb_grant *grant, int slot_in_frame)
{
    struct bb_re_map maps[BB_MAX_SEGMENTS];
    bb_re_maps_make(&plan->reserved, grant, maps);
    struct bb_user *user = &plan->users[plan->grant_count++];
    plan->user_count++;
    *user = (struct bb_user){
        .grant = *grant,
        .transport = bb_transport_of(grant),
        .amplitude = powf(10, (float)grant->power_db / 20),
        .map = maps[0],
        .first_block = plan->blocks,
        .first_llr = plan->llrs,
        .first_point = plan->points,
        .first_byte = plan->bytes,
        .srs_port = BB_NO_SRS,
    };
    /* The block's size takes no notice of reservations (TS 38.214 5.1.3.2), but rate matching does. */
    user->transport.elements = user->map.first_re[BB_SYMBOLS];
    user->grant.dmrs.n_scid *= !grant->transform_precoding; /* whose sequences have no such choice */
    place_dmrs(user, slot_in_frame);
    for (int layer = 0; layer < grant->dmrs.layers; layer++)
        user->streams[layer] = (uint8_t)grant->dmrs.ports[layer];
    if (grant->ptrs.time_density)
        user->ptrs_amplitude = user->amplitude * powf(10, (float)grant->ptrs.power_db / 20) * sqrtf(0.5f);
    const struct bb_transport *transport = &user->transport;
    plan->blocks += transport->blocks;
    plan->llrs += (int)bb_round_up((size_t)bb_transport_coded_bits(transport), BB_LLR_PADDING);
    plan->points += transport->elements * transport->layers;
    plan->bytes += (transport->tb_bits + transport->tb_crc_bits) / 8;
    struct bb_extent extent = bb_grant_extent(grant);
    plan->prb_start = bb_min(plan->prb_start, extent.prb_start);
    plan->prb_end = bb_max(plan->prb_end, extent.prb_start + extent.prbs);
    plan->symbols |= extent.symbols;
    plan->dmrs_symbols |= bb_dmrs_symbols(grant);
    bb_plan_pusch_user(plan, user, slot_in_frame);
}

static struct bb_user *add_segment(struct bb_plan *plan, struct bb_user *previous)
{
    struct bb_user *segment = &plan->users[plan->user_count];
    *segment = *previous;
    previous->next_segment = plan->user_count++;
    segment->first_block = plan->blocks;
    segment->transport.blocks = 0;
    return segment;
}

static void split(struct bb_plan *plan, struct bb_user *first, int slot_in_frame)
{
    const struct bb_grant whole = first->grant;
    struct bb_extent extents[BB_MAX_SEGMENTS];
    struct bb_re_map maps[BB_MAX_SEGMENTS];
    int count = bb_re_maps_make(&plan->reserved, &whole, maps);
    bb_grant_segments(&whole, extents);
    struct bb_user *segment = first;
    for (int i = 0; i < count; i++) {
        segment = i ? add_segment(plan, segment) : first;
        segment->grant = bb_grant_of_segment(&whole, extents[i]);
        segment->grant.harq_id = i ? BB_NO_HARQ_ID : whole.harq_id;
        segment->map = maps[i];
        place_dmrs(segment, slot_in_frame);
    }
}

void bb_plan_split(struct bb_plan *plan, int slot_in_frame)
{
    for (struct bb_user *user = plan->users; user < plan->users + plan->grant_count; user++)
        if (!bb_grant_is_contiguous(&user->grant))
            split(plan, user, slot_in_frame);
}

/* The symbols in which other users send data on a user's pilots, a bit each. */
static unsigned symbols_hit(const struct bb_plan *plan, const struct bb_user *user)
{
    const struct bb_grant *grant = &user->grant;
    unsigned pilots = 0, hit = 0;
    for (int layer = 0; layer < grant->dmrs.layers; layer++)
        pilots |= 1u << bb_dmrs_subcarrier(grant->dmrs.type,
                                           bb_dmrs_cdm_group(grant->dmrs.type, grant->dmrs.ports[layer]), 0);
    for (const struct bb_user *other = plan->users; other < plan->users + plan->user_count; other++) {
        if (other->grant.prb_start >= grant->prb_start + grant->prbs ||
            grant->prb_start >= other->grant.prb_start + other->grant.prbs)
            continue;
        for (int nth = 0; nth < user->dmrs_sent; nth++)
            if (other->map.subcarriers[user->dmrs_symbol[nth]] & pilots)
                hit |= 1u << user->dmrs_symbol[nth];
    }
    return hit;
}

static void put_clean_occasions_first(const struct bb_plan *plan, struct bb_user *user)
{
    unsigned hit = symbols_hit(plan, user);
    if (!hit)
        return;
    const struct bb_user before = *user;
    int length = user->grant.dmrs.length, last = user->occasions;
    user->occasions = 0;
    for (int first = 0; first < user->dmrs_sent; first += length) {
        int place = hit >> before.dmrs_symbol[first] & (length == 2 ? 3 : 1) ? --last : user->occasions++;
        for (int i = 0; i < length; i++) {
            user->dmrs_symbol[place * length + i] = before.dmrs_symbol[first + i];
            user->dmrs_c_init[place * length + i] = before.dmrs_c_init[first + i];
        }
    }
    if (user->occasions == 0)
        *user = before;
}

/* The region that begins at a PRB. It has no layers if no user is there. */
static struct bb_region region_at(const struct bb_plan *plan, int prb)
{
    struct bb_region region = {.prb_start = (int16_t)prb};
    int end = plan->prb_end;
    unsigned common = BB_ALL_SYMBOLS;
    for (int u = 0; u < plan->user_count; u++) {
        const struct bb_grant *grant = &plan->users[u].grant;
        if (prb < grant->prb_start) {
            end = bb_min(end, grant->prb_start);
        } else if (prb < grant->prb_start + grant->prbs) {
            end = bb_min(end, grant->prb_start + grant->prbs);
            common &= bb_grant_symbols(grant);
            for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
                region.symbols |= (plan->users[u].map.subcarriers[symbol] != 0) << symbol;
            for (int layer = 0; layer < grant->dmrs.layers; layer++) {
                region.user[region.layers] = (uint8_t)u;
                region.user_layer[region.layers++] = (uint8_t)layer;
            }
        }
    }
    region.prbs = (int16_t)(end - prb);
    region.takes_turns = !common;
    return region;
}

/* Regions end at the multiples of this. */
static int width_of(const struct bb_cell *cell, int layers)
{
    if (bb_cell_makes_weights(cell))
        return cell->prb_group;
    /* The wider the region, the more a channel changes over it, and the more beams each layer takes up. */
    int per_layer = cell->beams / layers;
    return !cell->beams ? BB_MAX_PRBS : per_layer >= 5 ? BB_MAX_BEAM_PRBS : per_layer >= 3 ? 2 : 1;
}

static void add_regions(struct bb_plan *plan, struct bb_region region, int width)
{
    for (int prb = region.prb_start, end = prb + region.prbs; prb < end; plan->region_count++) {
        region.prb_start = (int16_t)prb;
        region.prbs = (int16_t)(bb_min(end, (prb / width + 1) * width) - prb);
        plan->regions[plan->region_count] = region;
        for (; prb < region.prb_start + region.prbs; prb++)
            plan->region_of_prb[prb] = (int16_t)plan->region_count;
    }
    plan->most_layers = bb_max(plan->most_layers, region.layers);
    plan->takes_turns |= region.takes_turns;
}

static void find_regions(struct bb_plan *plan, const struct bb_cell *cell)
{
    for (int prb = 0; prb < cell->prbs; prb++)
        plan->region_of_prb[prb] = BB_NO_REGION;
    for (int prb = plan->prb_start; prb < plan->prb_end;) {
        struct bb_region region = region_at(plan, prb);
        prb += region.prbs;
        if (region.layers)
            add_regions(plan, region, width_of(cell, region.layers));
    }
}

/* A turn that grows evenly over the FFT window has these lines. The window's place in the symbol turns them. */
static void make_ici_taps(struct bb_plan *plan, const struct bb_cell *cell)
{
    struct bb_complex step = bb_cexpj(2 * BB_PI * (float)plan->advance / (float)cell->fft_size), phasor = step;
    for (int distance = 1; distance < BB_SUBCARRIERS; distance++, phasor = bb_cmul(phasor, step))
        plan->ici_taps[distance] = bb_cscale(phasor, -1 / (float)distance);
}

void bb_plan_open(struct bb_plan *plan, const struct bb_cell *cell, int64_t number, const struct bb_reserved *reserved)
{
    memset(plan, 0, offsetof(struct bb_plan, reserved.words));
    if (reserved)
        bb_reserved_copy(&plan->reserved, reserved);
    plan->prb_start = cell->prbs;
    plan->advance = bb_cell_window_advance(cell);
    make_ici_taps(plan, cell);
    float scale = cell->split == BB_SPLIT_8 ? 1 / sqrtf((float)cell->fft_size) : 1;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        plan->prefix[symbol] = bb_cell_prefix(cell, number, symbol);
        plan->phase_compensation[symbol] =
            bb_cscale(bb_cexpj((float)-bb_cell_carrier_phase(cell, number, symbol)), scale);
    }
}

void *bb_plan_append(struct bb_plan *plan, struct bb_plan_list *list, size_t entry_bytes)
{
    enum { ALIGNMENT = 16 };
    if (list->count++ == 0)
        plan->lists_end = list->offset = (int)bb_round_up(bb_plan_bytes(plan), ALIGNMENT);
    plan->lists_end += (int)entry_bytes;
    return (char *)plan + plan->lists_end - entry_bytes;
}

void bb_plan_find_srs_symbols(struct bb_plan *plan)
{
    plan->srs_symbols = 0;
    for (const struct bb_srs_port *port = plan->srs; port < plan->srs + plan->srs_count; port++)
        plan->srs_symbols |= ((1u << port->symbols) - 1) << port->symbol_start;
}

void bb_plan_close(struct bb_plan *plan, const struct bb_cell *cell)
{
    find_regions(plan, cell);
    if (cell->array)
        bb_plan_assign_streams(plan, cell);
    for (int i = 0; i < plan->user_count && !bb_plan_is_tracked(cell, plan) && !bb_cell_makes_weights(cell); i++)
        put_clean_occasions_first(plan, &plan->users[i]);
    for (int i = 0; i < plan->user_count && cell->direction == BB_UPLINK; i++)
        plan->needs_data_cfo |= bb_user_waits_for_phase(&plan->users[i]);
    bb_plan_find_srs_symbols(plan);
}

void bb_plan_make_round(struct bb_plan *plan, const struct bb_cell *cell, int64_t number,
                        const struct bb_reserved *reserved, const struct bb_grant *grants, int count)
{
    bb_plan_open(plan, cell, number, reserved);
    for (int i = 0; i < count; i++)
        bb_plan_add_user(plan, &grants[i], bb_cell_slot_in_frame(cell, number));
    bb_plan_split(plan, bb_cell_slot_in_frame(cell, number));
    bb_plan_close(plan, cell);
}

void bb_plan_make(struct bb_plan *plan, const struct bb_cell *cell, int64_t number, const struct bb_grant *grants,
                  int count)
{
    bb_plan_make_round(plan, cell, number, NULL, grants, count);
}
