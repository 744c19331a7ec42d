/* What the MAC is told of slots, and of what became of its orders. */
#include <endian.h>
#include <stdlib.h>

#include "base/clock.h"
#include "mac/session.h"
#include "mac/translate.h"

/* Packets may open an uplink slot after the next one. */
enum { REORDERED_SLOTS = 2 };

static void report_blocks(struct bb_session *session, const struct bb_order *order)
{
    const struct bb_schedule *schedule = &order->schedule;
    if (!schedule->count)
        return;
    bb_put_blocks(&session->stream.out, session->stream.handle, &session->config.cell, schedule, order->blocks);
    bb_session_count(session, BB_MAC_CRCS, schedule->count);
}

void bb_session_close_order(struct bb_session *session, enum bb_direction direction, struct bb_order *order)
{
    bool draft = bb_order_state(order) == BB_ORDER_DRAFT;
    bool withdrawn = draft || bb_order_claim(order, order->schedule.number, BB_ORDER_DRAFT);
    if (!withdrawn && bb_order_state(order) != BB_ORDER_DONE)
        return;
    if (withdrawn)
        bb_order_lose(order);
    struct bb_fapi_slot slot = bb_fapi_slot_of(&session->config.cell, order->schedule.number, 0);
    bool running = atomic_load(&session->orders->stats.state) == BB_MAC_RUNNING;
    if (!order->orphaned && direction == BB_UPLINK)
        report_blocks(session, order);
    else if (!order->orphaned && withdrawn && running)
        bb_session_refuse(session, draft ? BB_FAPI_TX_DATA_REQUEST : BB_FAPI_DL_TTI_REQUEST, &slot, BB_MAC_LATE, "%s",
                          draft ? "none came before the slot began" : "the slot has passed without it");
    bb_order_set(order, BB_ORDER_FREE);
}

/* A MAC that has fallen far behind hears only of the newest. */
static void indicate_slots(struct bb_session *session)
{
    struct bb_stream *stream = &session->stream;
    int64_t announced = atomic_load(&session->orders->announced), next = session->indicated + 1;
    bool running = atomic_load(&session->orders->stats.state) == BB_MAC_RUNNING;
    if (announced < session->indicated)
        memset(session->requested, -1, sizeof session->requested);
    if (announced < session->indicated || announced - next > session->config.mac.slots_ahead) {
        if (running && announced > next && announced - next < BB_FRAMES)
            bb_session_count(session, BB_MAC_SLOTS_SKIPPED, (int)(announced - next));
        next = announced;
    }
    session->indicated = announced;
    for (; running && next <= announced; next++) {
        stream->stalls = bb_stream_has_output(stream) ? bb_min(stream->stalls + 1, BB_ORDERS) : 0;
        bool reads = bb_stream_has_room(stream) && stream->stalls < BB_ORDERS;
        bb_session_count(session, reads ? BB_MAC_SLOTS : BB_MAC_SLOTS_SKIPPED, 1);
        if (!reads)
            continue;
        struct bb_fapi_slot slot = bb_fapi_slot_of(&session->config.cell, next, 0);
        size_t begun = bb_fapi_begin(&stream->out, stream->handle, BB_FAPI_SLOT_INDICATION);
        bb_fapi_slot(&stream->out, BB_FAPI_SLOT_INDICATION, &slot);
        bb_fapi_end(&stream->out, begun);
    }
}

static void indicate_soundings(struct bb_session *session)
{
    _Static_assert(BYTE_ORDER == LITTLE_ENDIAN, "the matrix is sent as it lies in memory");
    struct bb_stream *stream = &session->stream;
    struct bb_ring *ring = &session->orders->sounded;
    for (const struct bb_sounded *sounded; bb_stream_has_room(stream) && (sounded = bb_ring_peek(ring));
         bb_ring_release(ring)) {
        if (session->requested[BB_UPLINK][sounded->number % BB_ORDERS] < 0)
            continue; /* an earlier MAC's */
        struct bb_fapi_slot slot = bb_fapi_slot_of(&session->config.cell, sounded->number, 1);
        size_t begun = bb_fapi_begin(&stream->out, stream->handle, BB_FAPI_SRS_INDICATION);
        bb_fapi_slot(&stream->out, BB_FAPI_SRS_INDICATION, &slot);
        struct bb_fapi_sounding pdu = bb_pdu_from_sounding(&session->config.cell, sounded);
        bb_fapi_sounding(&stream->out, &pdu);
        bb_fapi_end(&stream->out, begun);
        bb_session_count(session, BB_MAC_SRS_REPORTS, 1);
    }
}

/* Whether the engine will not take it, or must not. */
static bool is_over(const struct bb_session *session, enum bb_direction direction, const struct bb_order *order)
{
    int64_t number = order->schedule.number, closed = atomic_load(&session->orders->closed[direction]);
    return session->now_ns >= order->expiry_ns || closed >= number + (direction == BB_UPLINK ? REORDERED_SLOTS : 0) ||
           llabs(number - session->indicated) >= BB_ORDERS ||
           atomic_load(&session->orders->stats.state) != BB_MAC_RUNNING;
}

int64_t bb_session_indicate(struct bb_session *session)
{
    int64_t again_ns = BB_NEVER;
    indicate_slots(session);
    indicate_soundings(session);
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        for (int i = 1; session->orders->places[direction] && i <= BB_ORDERS && bb_stream_has_room(&session->stream);
             i++) {
            /* The oldest first. */
            struct bb_order *order = bb_order_at(session->orders, direction, session->indicated + BB_EARLY_SLOTS + i);
            enum bb_order_state state = bb_order_state(order);
            if (state == BB_ORDER_FREE || state == BB_ORDER_TAKEN)
                continue;
            if (state == BB_ORDER_DONE || is_over(session, direction, order))
                bb_session_close_order(session, direction, order);
            else
                again_ns = bb_min64(again_ns, order->expiry_ns);
        }
    return again_ns;
}
