#include "emulator/mac_scheduler.h"

#include "emulator/mac_features.h"
#include "emulator/mac_messages.h"
#include "nr/allocation.h"

/* Users that sound in one symbol, each on its own comb offset; and slots between such symbols where no weights need
 * them. */
enum { SOUNDING_AT_ONCE = 4, IDLE_SOUNDING_SLOTS = 4 };

/* One direction of the slot that is being filled, from the first PRB upwards. */
struct allocation {
    struct bb_mac_scheduler *scheduler;
    const struct bb_cell *cell;
    unsigned symbols, coreset_symbols;
    int next_prb;
    struct bb_grant group; /* the last new grant, whose PRBs the next user may share */
    int group_layers;
};

static int below(struct bb_mac_scheduler *scheduler, int bound)
{
    return bb_random_below(&scheduler->random, bound);
}

static bool needs_sounding(const struct bb_mac_scheduler *scheduler)
{
    return bb_cell_uses_soundings(&scheduler->cells[BB_UPLINK]) ||
           (scheduler->has_downlink && bb_cell_uses_soundings(&scheduler->cells[BB_DOWNLINK]));
}

/* With a layer for each antenna, fading would leave little to decode. */
static int usable_layers(const struct bb_cell *cell)
{
    bool cabled = cell->direction == BB_DOWNLINK && !bb_cell_uses_soundings(cell);
    return cabled ? cell->max_layers : bb_clamp((cell->beams ? cell->beams : cell->antennas) / 2, 1, cell->max_layers);
}

bool bb_mac_scheduler_init(struct bb_mac_scheduler *scheduler, const struct bb_cell_config *config,
                           struct bb_error *error)
{
    const struct bb_cell *cell = &config->cell;
    scheduler->cells[BB_UPLINK] = *cell;
    scheduler->cells[BB_DOWNLINK] = bb_downlink_cell(config);
    scheduler->has_downlink = config->downlink.max_layers > 0;
    scheduler->control.random.state = bb_random_next(&scheduler->random);
    scheduler->control.users = scheduler->users.count;
    bb_mac_control_init(&scheduler->control, config);
    int ports = 0;
    for (int i = 0; i < scheduler->users.count; i++) {
        struct bb_mac_user *user = &scheduler->users.all[i];
        user->rnti = scheduler->control.rntis[i] = BB_FIRST_RNTI + i;
        user->bwp_prbs = i % 2 ? cell->prbs - below(scheduler, cell->prbs / 2) : cell->prbs;
        user->bwp_start = below(scheduler, cell->prbs - user->bwp_prbs + 1);
        user->rank = i % 8 == 7 ? 4 : i % 4 == 2 ? 2 : 1;
        while (user->rank > usable_layers(cell))
            user->rank /= 2;
        ports += user->rank;
    }
    return !needs_sounding(scheduler) || ports <= cell->srs_ports ||
           bb_invalid(error, "--users: %d users have %d SRS ports, and mac.srs_ports is %d; raise that, or have fewer",
                      scheduler->users.count, ports, cell->srs_ports);
}

static void add_soundings(struct allocation *allocation)
{
    struct bb_mac_scheduler *scheduler = allocation->scheduler;
    const struct bb_cell *cell = allocation->cell;
    struct bb_slot_request *request = &scheduler->request;
    int between = bb_max((int)strlen(cell->tdd_pattern), IDLE_SOUNDING_SLOTS), c_srs = BB_SRS_CONFIGS - 1;
    if (!cell->srs_ports || !(allocation->symbols >> (BB_SYMBOLS - 1)) ||
        !(needs_sounding(scheduler) || below(scheduler, IDLE_SOUNDING_SLOTS) == 0))
        return;
    while (bb_srs_bandwidth(c_srs, 0) > cell->prbs)
        c_srs--;
    for (int i = 0; i < bb_min(SOUNDING_AT_ONCE, scheduler->users.count); i++) {
        const struct bb_mac_user *user = &scheduler->users.all[scheduler->next_to_sound];
        struct bb_fapi_srs *pdu = &scheduler->soundings[request->counts[BB_SRS]];
        *pdu = (struct bb_fapi_srs){user->rnti,
                                    .bwp = {cell->prbs, .numerology = bb_numerology(cell)},
                                    .ports = __builtin_ctz((unsigned)user->rank),
                                    .symbol_start = BB_SYMBOLS - 1,
                                    .c_srs = c_srs,
                                    .id = cell->pci,
                                    .comb = 1,
                                    .comb_offset = i,
                                    .n_shift = (cell->prbs - bb_srs_bandwidth(c_srs, 0)) / 2,
                                    .period = between * bb_ceil_div(scheduler->users.count, SOUNDING_AT_ONCE)};
        struct bb_pdu_fault fault;
        struct bb_srs srs;
        if (user->state != BB_RNTI_ATTACHED ||
            (bb_srs_from_pdu(cell, pdu, &srs, &fault) &&
             bb_request_add(request, cell, &(struct bb_pdu){BB_SRS, .srs = srs}, &fault.fault)))
            scheduler->next_to_sound = (scheduler->next_to_sound + 1) % scheduler->users.count;
    }
    allocation->symbols &= BB_ALL_SYMBOLS >> 1;
}

/* Puts a grant on the next PRBs of the user's bandwidth part. False if it has no room for `least` of them. */
static bool place(const struct allocation *allocation, const struct bb_mac_user *user, struct bb_grant *grant,
                  int least)
{
    int first = bb_max(allocation->next_prb, user->bwp_start);
    grant->prbs = bb_min(grant->prbs, (user->bwp_start + user->bwp_prbs - first) / (1 + grant->second_hop_prb.given));
    if (grant->prbs < least)
        return false;
    bb_mac_move_grant(&allocation->scheduler->control, grant, first);
    return true;
}

/* `process` is NULL for UCI without data. */
static bool commit(struct allocation *allocation, struct bb_mac_process *process, const struct bb_grant *grant,
                   uint32_t handle)
{
    struct bb_slot_request *request = &allocation->scheduler->request;
    struct bb_grant_fault fault;
    struct bb_pdu pdu = {bb_shared_channel(allocation->cell->direction), handle, .grant = *grant};
    pdu.grant.retransmission &= pdu.channel == BB_PUSCH; /* the PHY checks a PDSCH without knowing that */
    if (!bb_request_add(request, allocation->cell, &pdu, &fault))
        return false;
    request->pdus[request->count - 1].grant.retransmission = grant->retransmission;
    struct bb_extent extent = bb_grant_extent(grant);
    allocation->next_prb = bb_max(allocation->next_prb, extent.prb_start + extent.prbs);
    if (!process)
        return true;
    int earlier = process->state == BB_PROCESS_AGAIN ? process->transmissions : 0;
    *process = (struct bb_mac_process){BB_PROCESS_SENT, *grant, handle, request->number, .transmissions = earlier + 1};
    return true;
}

static bool retransmit(struct allocation *allocation, struct bb_mac_user *user)
{
    static const int versions[] = {0, 2, 3, 1};
    struct bb_mac_process *processes = user->links[allocation->cell->direction].processes;
    for (struct bb_mac_process *process = processes; process < processes + BB_HARQ_PROCESSES; process++) {
        struct bb_grant grant = process->grant;
        grant.retransmission = process->transmissions > 0;
        grant.rv = versions[process->transmissions % BB_COUNT(versions)];
        if (process->transmissions > 1) /* its UCI may have left the data too little */
            grant.uci = (struct bb_pusch_uci){0};
        if (process->state == BB_PROCESS_AGAIN && !(bb_grant_symbols(&grant) & ~allocation->symbols) &&
            place(allocation, user, &grant, grant.prbs) && commit(allocation, process, &grant, process->handle))
            return true;
    }
    return false;
}

/* Half have all the symbols that there are. Most keep clear of the CORESET, and the others are sent round it. */
static struct bb_grant random_shape(const struct allocation *allocation)
{
    struct bb_mac_scheduler *scheduler = allocation->scheduler;
    struct bb_grant grant = bb_grant_default(allocation->cell);
    unsigned clear = allocation->symbols & ~allocation->coreset_symbols;
    unsigned symbols = __builtin_popcount(clear) >= 2 && below(scheduler, 4) ? clear : allocation->symbols;
    int room = __builtin_popcount(symbols);
    grant.symbols = below(scheduler, 2) ? room : 2 + below(scheduler, room - 1);
    grant.symbol_start = __builtin_ctz(symbols) + below(scheduler, room - grant.symbols + 1);
    grant.prbs = 1 + below(scheduler, bb_max(3 * allocation->cell->prbs / scheduler->users.count, 2));
    struct bb_dmrs *dmrs = &grant.dmrs;
    dmrs->type = 1 + (below(scheduler, 4) == 0);
    dmrs->length = 1 + (grant.symbols > 5 && below(scheduler, 4) == 0);
    dmrs->cdm_groups_without_data = below(scheduler, 4) ? bb_dmrs_cdm_groups(dmrs->type) : 1;
    dmrs->id = below(scheduler, UINT16_MAX + 1);
    dmrs->n_scid = below(scheduler, 2);
    for (int at = below(scheduler, bb_min(grant.symbols - 1, 4)), count = 0;
         at + dmrs->length <= grant.symbols && count < BB_MAX_DMRS_SYMBOLS;
         at += 3 + below(scheduler, 7), count += dmrs->length)
        dmrs->symbols |= (2 * dmrs->length - 1) << (grant.symbol_start + at);
    return grant;
}

/* Of those in the CDM groups without data; -1 if there is none left. */
static int nth_port(const struct bb_cell *cell, const struct bb_dmrs *dmrs, int nth)
{
    int each = 2 * dmrs->cdm_groups_without_data;
    int port = nth / each * 2 * bb_dmrs_cdm_groups(dmrs->type) + nth % each;
    return nth < bb_min(each * dmrs->length, usable_layers(cell)) ? port : -1;
}

static bool may_share(const struct allocation *allocation, const struct bb_mac_user *user)
{
    const struct bb_grant *group = &allocation->group;
    return allocation->group_layers && nth_port(allocation->cell, &group->dmrs, allocation->group_layers) >= 0 &&
           group->prb_start >= user->bwp_start && group->prb_start + group->prbs <= user->bwp_start + user->bwp_prbs;
}

/* With pi/2-BPSK it takes the lowest MCS, since only that has it. Some PUSCH get UCI, and a few of those no data. */
static void choose_contents(const struct allocation *allocation, const struct bb_mac_link *link, struct bb_grant *grant)
{
    struct bb_mac_scheduler *scheduler = allocation->scheduler;
    grant->scrambling_id = below(scheduler, 1024);
    grant->mcs_table = grant->rnti % 2 && !grant->pi2_bpsk ? BB_MCS_QAM256 : BB_MCS_QAM64;
    grant->uci = (struct bb_pusch_uci){0};
    grant->mcs = grant->pi2_bpsk ? 0 : bb_mac_choose_mcs(link, grant);
    if (allocation->cell->direction == BB_UPLINK && bb_mac_is_roomy(grant) && below(scheduler, 4) == 0) {
        grant->uci = bb_mac_draw_uci(&scheduler->control, grant);
        grant->uci.without_data = grant->uci.csi1_bits && below(scheduler, 4) == 0;
    }
    grant->coding = bb_tb_format_of(grant);
    grant->coding.tb_bytes *= !grant->uci.without_data;
}

static void transmit(struct allocation *allocation, struct bb_mac_user *user)
{
    struct bb_mac_scheduler *scheduler = allocation->scheduler;
    struct bb_mac_link *link = &user->links[allocation->cell->direction];
    int id = 0;
    while (id < BB_HARQ_PROCESSES && link->processes[id].state != BB_PROCESS_FREE)
        id++;
    bool shares = may_share(allocation, user) && below(scheduler, 3);
    struct bb_grant grant = shares ? allocation->group : random_shape(allocation);
    if (id == BB_HARQ_PROCESSES || (!shares && !place(allocation, user, &grant, 1)))
        return;
    int first = shares ? allocation->group_layers : 0;
    for (grant.dmrs.layers = 0;
         grant.dmrs.layers < user->rank && nth_port(allocation->cell, &grant.dmrs, first + grant.dmrs.layers) >= 0;
         grant.dmrs.layers++)
        grant.dmrs.ports[grant.dmrs.layers] = nth_port(allocation->cell, &grant.dmrs, first + grant.dmrs.layers);
    grant.rnti = user->rnti;
    grant.harq_id = id;
    grant.bwp_start = user->bwp_start;
    grant.bwp_prbs = user->bwp_prbs;
    bool alone = !shares && bb_mac_draw_feature(&scheduler->control, allocation->cell, &grant, !allocation->next_prb);
    choose_contents(allocation, link, &grant);
    if (++scheduler->handles == BB_ACCESS_HANDLE)
        scheduler->handles++;
    if (!commit(allocation, grant.uci.without_data ? NULL : &link->processes[id], &grant, scheduler->handles))
        return;
    allocation->group = grant;
    allocation->group_layers = alone ? 0 : first + grant.dmrs.layers;
    if (grant.uci.without_data)
        return;
    scheduler->users.tallies[allocation->cell->direction].blocks++;
    scheduler->users.tallies[allocation->cell->direction].mcs += grant.mcs;
}

/* Retransmissions come first. */
static void add_grants(struct allocation *allocation)
{
    struct bb_mac_scheduler *scheduler = allocation->scheduler;
    int count = scheduler->users.count, first = below(scheduler, count);
    bool served[BB_MOST_MAC_USERS] = {0}, sounded_only = bb_cell_uses_soundings(allocation->cell);
    for (int i = 0; i < 2 * count; i++) {
        int index = (first + i) % count;
        struct bb_mac_user *user = &scheduler->users.all[index];
        if (i < count)
            served[index] = retransmit(allocation, user);
        else if (!served[index] && !scheduler->draining && user->state == BB_RNTI_ATTACHED &&
                 (user->sounded || !sounded_only))
            transmit(allocation, user);
    }
}

/* A slot with a PRACH or a Msg3 has no SRS, which would cross it. If all other slots have one, its grants leave the
 * last symbol free too, or they could never be sent again. */
static void add_uplink_control(struct allocation *allocation)
{
    struct bb_mac_scheduler *scheduler = allocation->scheduler;
    if (!scheduler->draining) {
        int prach_end = bb_mac_add_prach(&scheduler->control, allocation->cell, &scheduler->request);
        allocation->next_prb =
            bb_max(prach_end, bb_mac_access_add_uplink(&scheduler->access, allocation->cell, &scheduler->request));
    }
    if (!allocation->next_prb)
        add_soundings(allocation);
    else if (needs_sounding(scheduler))
        allocation->symbols &= BB_ALL_SYMBOLS >> 1;
    if (!scheduler->draining)
        allocation->next_prb = bb_mac_add_pucchs(&scheduler->control, allocation->cell, &scheduler->request,
                                                 allocation->symbols, allocation->next_prb);
}

static void add_downlink_control(struct allocation *allocation)
{
    struct bb_mac_scheduler *scheduler = allocation->scheduler;
    bb_mac_add_ssbs(&scheduler->control, allocation->cell, &scheduler->request);
    allocation->next_prb = bb_mac_access_add_downlink(&scheduler->access, scheduler->cells, &scheduler->request);
    allocation->coreset_symbols =
        allocation->next_prb ? bb_symbols_in(0, BB_ACCESS_CORESET_SYMBOLS)
                             : bb_mac_add_downlink_control(&scheduler->control, allocation->cell, &scheduler->request);
}

static void schedule_direction(struct bb_mac_scheduler *scheduler, const struct bb_cell *cell, int64_t number,
                               struct bb_codec *out, struct bb_codec *air)
{
    struct allocation allocation = {scheduler, cell, .symbols = bb_cell_symbols(cell, number)};
    bb_request_clear(&scheduler->request, number);
    scheduler->request.codebook = bb_setup_codebook(&scheduler->control.setup);
    if (cell->direction == BB_UPLINK)
        add_uplink_control(&allocation);
    else if (!scheduler->draining)
        add_downlink_control(&allocation);
    if (__builtin_popcount(allocation.symbols) >= 2)
        add_grants(&allocation);
    bb_mac_expect(&scheduler->checks, &scheduler->request);
    bb_mac_put_requests(scheduler, cell, out, air);
}

void bb_mac_schedule(struct bb_mac_scheduler *scheduler, int64_t number, struct bb_codec *out, struct bb_codec *air)
{
    if (air && scheduler->access.users && scheduler->access.changed)
        bb_mac_put_states(&scheduler->users, air);
    scheduler->access.changed &= !air;
    if (scheduler->has_downlink)
        schedule_direction(scheduler, &scheduler->cells[BB_DOWNLINK], number, out, air);
    schedule_direction(scheduler, &scheduler->cells[BB_UPLINK], number, out, air);
}
