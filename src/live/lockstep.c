#include "live/lockstep.h"

#include "live/downlink.h"
#include "live/state.h"

enum {
    SLOTS_AHEAD = 4, /* of a cell without a MAC */
    MOST_ROUNDS = 8, /* before other cells get their turn */
};

/* The longest that results wait for the next SLOT.indication, with which they go to the MAC for free. */
static const int64_t NEWS_NS = 2 * BB_MS;

/* The first slot of a direction that is not wholly done, of those before `next`. */
static int64_t first_undone(const struct bb_live *live, int place, int64_t next)
{
    return place == BB_NONE ? next : bb_min64(next, bb_engine_first_in_flight(live->engine, place));
}

/* The MAC is never more than mac.slots_ahead beyond the results that it has been given, however long those take. Waking
 * a thread costs more than a small slot's work, so it is told of nearly half that many at a time, and works on those
 * while the stride before goes on the air. That one is known to be answered but for its last slot. Returns the last
 * slot whose answer is wanted. */
static int64_t consult_mac(const struct bb_live *live, struct bb_live_cell *cell)
{
    const struct bb_lockstep *steps = cell->port->lockstep;
    struct bb_lockstep_cursors *own = &cell->lockstep;
    struct bb_request_queue *queue = atomic_load(&cell->stopped) ? NULL : cell->requests;
    int ahead = cell->config->cell.has_mac ? cell->config->mac.slots_ahead : SLOTS_AHEAD;
    int stride = bb_max((ahead - 1) / 2, 1);
    int64_t room = first_undone(live, cell->place, steps->next[BB_UPLINK]) + ahead - own->announced;
    bool announces = room >= stride;
    own->announced += announces ? room - room % stride : 0;
    int64_t wanted = own->announced - (queue ? bb_min(stride + 1, ahead - stride) : 0);
    if (queue && announces) {
        atomic_store(&queue->awaited, wanted); /* so that one wake-up serves both */
        bb_request_queue_announce(queue, own->announced, false);
    }
    if (own->answered < wanted && bb_request_queue_has_answer(queue, wanted))
        own->answered = wanted;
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

static enum bb_party find_awaited(const struct bb_live_cell *cell, int64_t wanted)
{
    const struct bb_lockstep *steps = cell->port->lockstep;
    if (steps->awaited != BB_PARTY_POOL)
        return steps->awaited;
    bool needs_answer = steps->next[BB_UPLINK] > cell->lockstep.answered;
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
            return bb_min64(again_ns, bb_request_queue_pass_news(cell->requests, now_ns, NEWS_NS));
        }
    }
    return 0;
}
