#include "phy/state.h"

#include <string.h>

#include "kernels/srs/buffers.h"
#include "phy/beams/beams.h"
#include "phy/pipeline.h"

bool bb_state_init(struct bb_cell_state *state, const struct bb_cell *cell, const struct bb_sounding *sounding,
                   struct bb_cell_state *uplink, int sets, struct bb_error *error)
{
    state->cell = cell;
    state->sounding = sounding;
    state->uplink = uplink;
    state->cache.size = state->weights.count = sets;
    return bb_processes_init(&state->harq.processes, cell->harq_blocks, error);
}

void bb_state_free(struct bb_cell_state *state)
{
    bb_processes_free(&state->harq.processes);
}

static void pass_on_freshness(struct bb_cell_state *state, struct bb_plan *plan, int64_t number)
{
    struct bb_steered_slot *slot = &state->uplink->steered[(uint64_t)number % BB_STEERED_SLOTS];
    if (state->cell->role == BB_ROLE_WEIGHTS) {
        slot->end = number + 1;
        for (int i = 0; i < plan->grant_count; i++)
            slot->freshness[i] = (uint8_t)plan->users[i].freshness;
    } else if (slot->end == number + 1) {
        for (int i = 0; i < plan->grant_count; i++)
            plan->users[i].freshness = slot->freshness[i];
    }
}

int bb_state_take_mirrored(struct bb_cell_state *state, struct bb_slot_state *share, struct bb_plan *plan,
                           const struct bb_slot_request *request)
{
    share->has_prach_pages = true;
    bb_prach_pages_assign(&state->prach_pages, plan, state->cell);
    share->has_mirrored = state->cell->srs_ports > 0;
    int left_out = share->has_mirrored ? bb_soundings_assign(&state->uplink->soundings, plan, state->cell,
                                                             &request->sounding, request->number)
                                       : 0;
    if (state->cell->array && state->cell->direction == BB_UPLINK)
        pass_on_freshness(state, plan, request->number);
    return left_out;
}

void bb_state_retake_mirrored(struct bb_cell_state *state, struct bb_slot_state *share, struct bb_plan *plan,
                              const struct bb_slot_state *first)
{
    share->has_prach_pages = first->has_prach_pages;
    bb_prach_pages_hold(&state->prach_pages, plan, share->has_prach_pages);
    share->has_mirrored = first->has_mirrored;
    if (share->has_mirrored)
        bb_soundings_reassign(&state->uplink->soundings, plan, state->cell);
}

void bb_state_take_bundles(struct bb_cell_state *state, struct bb_slot_state *share, void **host, bool may_reuse)
{
    struct bb_plan *plan = host[BB_BUFFER_PLAN];
    if (!bb_plan_has_bundles(state->cell, plan))
        return;
    share->weights = bb_host_weights_take(&state->weights,
                                          bb_soundings_key(&state->uplink->soundings, plan, state->cell), may_reuse);
    plan->reuses_bundles = share->weights->is_filled;
    host[BB_BUFFER_BUNDLES] = share->weights->bundles;
}

void bb_state_release_bundles(struct bb_slot_state *share)
{
    if (share->weights)
        share->weights->holds--;
    share->weights = NULL;
}

void bb_state_lease(struct bb_cell_state *state, struct bb_slot_state *share, struct bb_job *job)
{
    bb_lease_end(&share->lease);
    job->lease = share->has_mirrored ? &share->lease : NULL;
    if (job->lease)
        bb_soundings_lease(&state->uplink->soundings, job->plan, state->cell, &state->cache, job->lease);
}

void bb_state_release_mirrored(struct bb_cell_state *state, struct bb_slot_state *share, const struct bb_plan *plan)
{
    if (share->has_mirrored)
        bb_soundings_hold(&state->uplink->soundings, plan, state->cell, -1);
    bb_lease_end(&share->lease);
    if (share->has_prach_pages)
        bb_prach_pages_hold(&state->prach_pages, plan, -1);
    share->has_mirrored = share->has_prach_pages = false;
}

static bool wants_soft_bits(const struct bb_cell_state *state, const struct bb_plan *plan)
{
    return state->cell->harq_blocks && bb_plan_has_harq(plan);
}

/* The last slot of a PRACH occasion waits in the same way for the slots that have its other parts. */
bool bb_state_wants_held(const struct bb_cell_state *state, const struct bb_plan *plan)
{
    return wants_soft_bits(state, plan) || bb_prach_pages_pending(&state->prach_pages, plan);
}

bool bb_state_take_held(struct bb_cell_state *state, struct bb_slot_state *share, struct bb_plan *plan, int64_t number,
                        struct bb_job *job)
{
    if (bb_prach_pages_pending(&state->prach_pages, plan))
        return false;
    if (!wants_soft_bits(state, plan))
        return true;
    share->has_held = bb_harq_assign(&state->harq, plan, number);
    job->holders = bb_soft_holders(plan);
    return share->has_held;
}

void bb_state_settle(struct bb_cell_state *state, const struct bb_slot_state *share, const struct bb_fate *fate)
{
    if (share->has_held)
        bb_harq_settle(&state->harq, fate);
}

void bb_state_note_writer(struct bb_cell_state *state, const struct bb_slot_state *share, const struct bb_plan *plan,
                          int change)
{
    if (share->has_held)
        bb_harq_note_writer(&state->harq, plan, change);
}

void bb_state_release_held(struct bb_cell_state *state, struct bb_slot_state *share, const struct bb_plan *plan)
{
    if (share->has_held)
        bb_harq_release(&state->harq, plan);
    share->has_held = false;
}

void bb_state_abandon_held(struct bb_cell_state *state, struct bb_slot_state *share, const struct bb_fate *fate,
                           struct bb_job *job)
{
    struct bb_plan *plan = fate->host[BB_BUFFER_PLAN];
    /* If the plan is a copy, the first one's share still has the pages. */
    bb_harq_settle(&state->harq, fate);
    bb_state_release_held(state, share, plan);
    for (int i = 0; i < plan->user_count; i++)
        plan->users[i].soft = (struct bb_soft){0};
    job->holders = 0;
}

bool bb_state_needs_device(const struct bb_cell_state *state, int device)
{
    return state->harq.processes.held[device] > 0;
}

bool bb_state_plan_migration(struct bb_cell_state *state, struct bb_slot_state *share, struct bb_plan *plan, int device,
                             struct bb_instr *copy)
{
    bb_harq_plan_migration(&state->harq, plan, device);
    share->has_held = plan->user_count > 0;
    if (share->has_held)
        *copy = bb_instr_move(bb_pipeline(), state->cell, plan, BB_STAGE_COPY, BB_ROUTE_OUT,
                              bb_held_piece(BB_ON(SOFT), bb_span_of(0, plan->blocks), device));
    return share->has_held;
}

void bb_state_go_on_without(struct bb_cell_state *state, const struct bb_slot_state *share, struct bb_plan *plan,
                            struct bb_job *job, int device)
{
    if (!share->has_held)
        return;
    bb_harq_start_afresh(&state->harq, plan, device);
    job->holders = bb_soft_holders(plan);
}

void bb_state_lose_device(struct bb_cell_state *state, int device)
{
    bb_harq_lose_device(&state->harq, device);
}

void bb_state_forget_device(struct bb_cell_state *state, int device)
{
    bb_soundings_forget(&state->uplink->soundings, device);
    bb_cache_forget(&state->cache, device);
}

/* The index that a port has in the new cell, if its user sounds no further PRBs there; or BB_NO_SRS. A MAC gives the
 * ports out itself. */
static int find_port(const struct bb_cell_state *from, const struct bb_cell_state *to, int port)
{
    if (from->cell->has_mac || to->cell->has_mac)
        return from->cell->has_mac == to->cell->has_mac && port < to->cell->srs_ports ? port : BB_NO_SRS;
    const struct bb_srs_port *was = &from->sounding->ports[port];
    int user = bb_sounding_find(to->sounding, was->rnti);
    int layer = port - from->sounding->first_port[bb_sounding_find(from->sounding, was->rnti)];
    if (user == BB_NO_SRS)
        return BB_NO_SRS;
    const struct bb_srs *srs = &to->sounding->users[user];
    bool covered = srs->prb_start >= was->prb_start && srs->prb_start + srs->prbs <= was->prb_start + was->prbs;
    return covered && layer < srs->ports ? to->sounding->first_port[user] + layer : BB_NO_SRS;
}

static struct bb_complex *channel_of(const struct bb_cell_state *owner, int bank, int port)
{
    return (struct bb_complex *)owner->lasting[BB_BUFFER_SRS_CHANNEL] +
           bb_srs_channel_index(owner->cell, bb_srs_row(owner->cell, bank, port), 0);
}

/* A downlink knows no soundings of its own, and so hands none over. */
void bb_state_hand_over(const struct bb_cell_state *from, struct bb_cell_state *to)
{
    for (int port = 0; port < from->cell->srs_ports; port++) {
        const struct bb_port_state *old = &from->soundings.ports[port];
        int index = old->known ? find_port(from, to, port) : BB_NO_SRS;
        int bank = index == BB_NO_SRS ? BB_NO_BANK : bb_soundings_adopt(&to->soundings, index, old);
        if (bank != BB_NO_BANK)
            memcpy(channel_of(to, bank, index), channel_of(from, old->latest, port),
                   bb_srs_channel_index(to->cell, 1, 0) * sizeof(struct bb_complex));
    }
}
