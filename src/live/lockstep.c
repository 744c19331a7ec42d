#include "live/lockstep.h"

#include "live/pacing.h"
#include "live/state.h"

enum {
    SLOTS_AHEAD = 4, /* of a cell without a MAC */
    /* A MAC is known to have answered a slot once it has gone on to a later one, so it hears of more than is needed. */
    MARGIN_SLOTS = 2,
    MOST_ROUNDS = 8, /* before other cells get their turn */
};

/* The first slot of a direction that is not wholly done, of those before `next`. */
static int64_t first_undone(const struct bb_live *live, int place, int64_t next)
{
    return place == BB_NONE ? next : bb_min64(next, bb_engine_first_in_flight(live->engine, place));
}

/* The MAC is never more than mac.slots_ahead beyond the results that it has been given, however long those take. */
static int64_t consult_mac(const struct bb_live *live, struct bb_live_cell *cell)
{
    const struct bb_lockstep *steps = cell->port->lockstep;
    struct bb_lockstep_cursors *own = &cell->lockstep;
    struct bb_request_queue *queue = atomic_load(&cell->stopped) ? NULL : cell->requests;
    int ahead = cell->config->cell.has_mac ? cell->config->mac.slots_ahead : SLOTS_AHEAD;
    int64_t due = bb_min64(first_undone(live, cell->place, steps->next[BB_UPLINK]), steps->next[BB_DOWNLINK]) + ahead;
    if (queue && due > own->announced)
        bb_request_queue_announce(queue, due, false);
    own->announced = bb_max64(own->announced, due);
    int64_t wanted = own->announced - (queue ? bb_clamp(ahead - MARGIN_SLOTS, 0, MARGIN_SLOTS) : 0);
    while (own->answered < wanted && bb_request_queue_has_answer(queue, own->answered + 1))
        own->answered++;
    return wanted;
}

static void begin_downlink(struct bb_live *live, struct bb_live_cell *cell, int64_t now_ns)
{
    struct bb_lockstep_cursors *own = &cell->lockstep;
    for (; own->downlink <= own->answered; own->downlink++) {
        if (cell->downlink == BB_NONE || atomic_load(&cell->stopped))
            continue;
        const struct bb_cell_config *config = bb_engine_cell_config(live->engine, cell->downlink);
        if (!bb_cell_config_has_work_in(config, own->downlink))
            continue;
        if (!bb_engine_can_reserve(live->engine, cell->downlink))
            return;
        bb_live_begin_downlink(live, cell, config, own->downlink, now_ns, now_ns);
    }
}

/* A UE that is starved of the downlink is not to blame. */
static enum bb_party find_awaited(const struct bb_live_cell *cell, int64_t wanted)
{
    const struct bb_lockstep *steps = cell->port->lockstep;
    if (steps->awaited != BB_PARTY_POOL)
        return steps->awaited;
    bool needs_answer = bb_min64(steps->next[BB_UPLINK], steps->next[BB_DOWNLINK]) > cell->lockstep.answered;
    return needs_answer && cell->lockstep.answered < wanted ? BB_PARTY_MAC : BB_PARTY_POOL;
}

int64_t bb_lockstep_pace(struct bb_live *live, struct bb_live_cell *cell, int64_t now_ns)
{
    struct bb_lockstep *steps = cell->port->lockstep;
    struct bb_lockstep_cursors *own = &cell->lockstep;
    if (!own->running) {
        int64_t first = steps->next[BB_DOWNLINK];
        *own = (struct bb_lockstep_cursors){true, first - 1, first - 1, first, now_ns};
    }
    bb_counter_add(&steps->waited_ns[steps->waits_for], (uint64_t)(now_ns - own->looked_ns));
    own->looked_ns = now_ns;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        int64_t wanted = consult_mac(live, cell), before = steps->next[BB_UPLINK] + steps->next[BB_DOWNLINK];
        begin_downlink(live, cell, now_ns);
        /* A MAC that has answered for slots to come wants nothing of them. */
        steps->hurries = cell->requests && atomic_load(&cell->requests->answered) > own->announced;
        steps->end[BB_UPLINK] = own->answered + 1;
        steps->end[BB_DOWNLINK] = first_undone(live, cell->downlink, own->downlink);
        int64_t again_ns = cell->port->ops->poll(cell->port);
        if (steps->next[BB_UPLINK] + steps->next[BB_DOWNLINK] == before) {
            atomic_store_explicit(&steps->waits_for, find_awaited(cell, wanted), memory_order_relaxed);
            return again_ns;
        }
    }
    return 0;
}
