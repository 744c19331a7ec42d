/* What the MAC is told of slots, and of what became of its requests. */
#include <endian.h>
#include <stdlib.h>

#include "attach/attaches.h"
#include "attach/pdu_capture.h"
#include "base/clock.h"
#include "mac/block_indications.h"
#include "mac/prach_pdu.h"
#include "mac/session.h"
#include "mac/srs_pdu.h"
#include "mac/uci_indication.h"

/* Packets may open an uplink slot after the next one. */
enum { REORDERED_SLOTS = 2 };

static void report_uplink(struct bb_session *session, const struct bb_tti_request *tti)
{
    struct bb_codec *out = &session->stream.out;
    const struct bb_cell *cell = &session->config.cell;
    int handle = session->stream.handle;
    bb_session_count(session, BB_MAC_CRCS, bb_put_blocks(out, handle, cell, &tti->request, tti->blocks));
    bb_session_count(session, BB_MAC_UCI_REPORTS, bb_put_uci(out, handle, cell, tti));
    bb_put_preambles(out, handle, cell, tti->control->preambles, tti->control->preamble_count);
    bb_session_count(session, BB_MAC_PREAMBLES, tti->control->preamble_count);
}

void bb_session_close_tti(struct bb_session *session, enum bb_direction direction, struct bb_tti_request *tti)
{
    bool withdrawn = bb_tti_state(tti) == BB_TTI_DRAFT || bb_tti_claim(tti, tti->request.number, BB_TTI_DRAFT);
    if (!withdrawn && bb_tti_state(tti) != BB_TTI_DONE)
        return;
    if (withdrawn)
        bb_tti_lose(tti);
    if (!tti->orphaned) {
        bb_attaches_follow(session->queue->attaches, direction, tti);
        bb_pdu_capture_add(session->config.name, direction, tti);
    }
    struct bb_fapi_slot slot = bb_fapi_slot_of(&session->config.cell, tti->request.number, 0);
    bool running = atomic_load(&session->queue->stats.state) == BB_MAC_RUNNING;
    if (!tti->orphaned && direction == BB_UPLINK)
        report_uplink(session, tti);
    else if (!tti->orphaned && running && (withdrawn || tti->lacks_data))
        bb_session_refuse(session, tti->lacks_data ? BB_FAPI_TX_DATA_REQUEST : BB_FAPI_DL_TTI_REQUEST, &slot,
                          BB_MAC_LATE, "%s",
                          tti->lacks_data ? "none came before the slot began" : "the slot has passed without it");
    bb_tti_set(tti, BB_TTI_FREE);
}

/* Returns the first slot to indicate. A MAC that has fallen far behind hears only of the newest. */
static int64_t follow_clock(struct bb_session *session)
{
    int64_t announced = atomic_load(&session->queue->announced), next = session->indicated + 1;
    bool running = atomic_load(&session->queue->stats.state) == BB_MAC_RUNNING;
    next = bb_max64(next, session->first_slot);
    if (announced < session->indicated)
        memset(session->requested, -1, sizeof session->requested);
    if (announced < session->indicated || announced - next > session->config.mac.slots_ahead) {
        if (running && announced > next && announced - next < BB_FRAMES)
            bb_session_count(session, BB_MAC_SLOTS_SKIPPED, (int)(announced - next));
        next = announced;
    }
    session->indicated = announced;
    return running ? next : announced + 1;
}

static void indicate_slots(struct bb_session *session, int64_t next)
{
    struct bb_stream *stream = &session->stream;
    for (; next <= session->indicated; next++) {
        stream->stalls = bb_stream_has_output(stream) ? bb_min(stream->stalls + 1, BB_QUEUE_SLOTS) : 0;
        bool reads = bb_stream_has_room(stream) && stream->stalls < BB_QUEUE_SLOTS;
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
    struct bb_ring *ring = &session->queue->srs_reports;
    for (const struct bb_srs_report *sounded; bb_stream_has_room(stream) && (sounded = bb_ring_peek(ring));
         bb_ring_release(ring)) {
        if (session->requested[BB_UPLINK][sounded->number % BB_QUEUE_SLOTS] < 0)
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

static int64_t expiry_of(const struct bb_session *session, const struct bb_tti_request *tti)
{
    return atomic_load(&session->queue->awaited) < 0 ? tti->expiry_ns : BB_NEVER;
}

/* Whether the engine will not take it, or must not. */
static bool is_over(const struct bb_session *session, enum bb_direction direction, const struct bb_tti_request *tti)
{
    int64_t number = tti->request.number, closed = atomic_load(&session->queue->closed[direction]);
    return session->now_ns >= expiry_of(session, tti) ||
           closed >= number + (direction == BB_UPLINK ? REORDERED_SLOTS : 0) ||
           llabs(number - session->indicated) >= BB_QUEUE_SLOTS ||
           atomic_load(&session->queue->stats.state) != BB_MAC_RUNNING;
}

int64_t bb_session_indicate(struct bb_session *session)
{
    int64_t again_ns = BB_NEVER, next = follow_clock(session);
    indicate_soundings(session);
    /* The downlink first, since the uplink that is over with it may hold the answer. */
    for (int direction = BB_DOWNLINK; direction >= BB_UPLINK; direction--)
        for (int i = 1; session->queue->ttis[direction] && i <= BB_QUEUE_SLOTS && bb_stream_has_room(&session->stream);
             i++) {
            /* The oldest first. */
            struct bb_tti_request *tti = bb_tti_at(session->queue, direction, session->indicated + BB_EARLY_SLOTS + i);
            enum bb_tti_state state = bb_tti_state(tti);
            if (state == BB_TTI_FREE || state == BB_TTI_TAKEN)
                continue;
            if (state == BB_TTI_DONE || is_over(session, direction, tti))
                bb_session_close_tti(session, direction, tti);
            else
                again_ns = bb_min64(again_ns, expiry_of(session, tti));
        }
    indicate_slots(session, next); /* last, so that the MAC decides with all that is known */
    return again_ns;
}
