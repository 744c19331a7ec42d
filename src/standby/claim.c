#include "standby/claim.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

const char *const bb_lock_role_names[BB_LOCK_ROLES] = {"standby", "joining", "active", "yielding"};
const char *const bb_takeover_names[BB_TAKEOVERS] = {"free", "handed", "ended", "silent"};

enum {
    RENEWALS = 5, /* in one silence */
    /* Beyond the lead, for a successor to hear the radio and its UEs' soundings. The holder's clock runs on for about
     * as long without an uplink. */
    WARMING_SLOTS = 30,
};

struct turn {
    struct bb_claim *claim;
    struct bb_lock *lock;
    struct bb_lock_record record; /* as it was read, and then as it is to be */
    int64_t now_ns;               /* after the read, and before the write */
    bool hurries;
    bool overtaken;
};

static int64_t silence_ns(const struct bb_claim *claim)
{
    return claim->silence_ms * BB_MS;
}

static int64_t warming_ns(const struct bb_claim *claim)
{
    return claim->lead_ns + WARMING_SLOTS * claim->slot_ns;
}

int64_t bb_claim_patience_ns(const struct bb_claim *claim)
{
    return 2 * silence_ns(claim) + warming_ns(claim);
}

static bool is_own(const struct bb_claim *claim, const char *identity)
{
    return strcmp(identity, claim->identity) == 0;
}

static void note_trouble(struct bb_claim *claim, const struct bb_error *error)
{
    bb_text_escape(claim->standing.trouble, sizeof claim->standing.trouble, error->message);
}

static bool write_record(struct turn *turn)
{
    struct bb_error error;
    enum bb_write result = turn->lock->ops->replace(turn->lock, &turn->record, &error);
    turn->overtaken = result == BB_WRITE_OVERTAKEN;
    if (result == BB_WRITE_FAILED)
        note_trouble(turn->claim, &error);
    else
        turn->claim->standing.trouble[0] = '\0';
    if (result == BB_WRITE_DONE)
        memcpy(turn->claim->standing.holder, turn->record.holder, BB_IDENTITY_SIZE);
    return result == BB_WRITE_DONE;
}

/* As Kubernetes writes a MicroTime, and never the same twice. */
static void stamp(struct turn *turn)
{
    struct bb_claim *claim = turn->claim;
    struct tm parts;
    char *text = turn->record.renewed;
    claim->stamp_us = bb_max64(claim->stamp_us + 1, bb_read_clock_ns(CLOCK_REALTIME) / BB_US);
    size_t used = strftime(text, sizeof turn->record.renewed, "%Y-%m-%dT%H:%M:%S",
                           gmtime_r(&(time_t){claim->stamp_us / 1000000}, &parts));
    snprintf(text + used, sizeof turn->record.renewed - used, ".%06dZ", (int)(claim->stamp_us % 1000000));
}

/* Returns until when the cell may send, or 0. The rest of the silence is for packets that are on their way, and for
 * clocks that run at different rates. */
static int64_t renew(struct turn *turn)
{
    struct bb_claim *claim = turn->claim;
    snprintf(turn->record.holder, sizeof turn->record.holder, "%s", claim->identity);
    turn->record.silence_ms = claim->silence_ms;
    turn->record.last_slot = BB_NO_SLOT;
    stamp(turn);
    if (!write_record(turn))
        return 0;
    claim->renew_ns = turn->now_ns + silence_ns(claim) / RENEWALS / 2;
    return turn->now_ns + silence_ns(claim) / 5 * 4;
}

static void call_off(struct bb_lock_record *record)
{
    record->handover = BB_HANDOVER_NONE;
    record->successor[0] = '\0';
}

static void step_down(struct bb_claim *claim)
{
    bb_fence_break(&claim->fence);
    claim->standing.role = BB_LOCK_STANDBY;
}

static void release(struct turn *turn)
{
    struct bb_lock_record *record = &turn->record;
    if (record->handover != BB_HANDOVER_READY)
        call_off(record);
    record->holder[0] = '\0';
    record->handover = BB_HANDOVER_RELEASED;
    record->last_slot = atomic_load(&turn->claim->fence.last);
    stamp(turn);
    if (write_record(turn) || !turn->overtaken)
        step_down(turn->claim);
}

/* Returns whether the record has changed. */
static bool answer_successor(struct turn *turn)
{
    struct bb_claim *claim = turn->claim;
    struct bb_lock_record *record = &turn->record;
    if (record->handover == BB_HANDOVER_ASKED) {
        record->handover = BB_HANDOVER_HEARD;
        claim->since_ns = turn->now_ns;
        return true;
    }
    if (record->handover != BB_HANDOVER_HEARD || turn->now_ns - claim->since_ns < bb_claim_patience_ns(claim))
        return false;
    call_off(record);
    claim->standing.bindings++;
    return true;
}

static void hold(struct turn *turn, enum bb_fitness fitness)
{
    struct bb_claim *claim = turn->claim;
    if (claim->standing.role == BB_LOCK_ACTIVE &&
        (fitness == BB_LEAVING || turn->record.handover == BB_HANDOVER_READY)) {
        claim->standing.role = BB_LOCK_YIELDING;
        claim->since_ns = turn->now_ns;
    }
    bool yields = claim->standing.role == BB_LOCK_YIELDING;
    atomic_store(&claim->wanted, false);
    turn->hurries = true;
    if (yields && bb_fence_close(&claim->fence)) {
        release(turn);
        return;
    }
    /* A slot that never ends has a sending thread that hangs, and only the silence makes that harmless. */
    if (fitness == BB_UNFIT || (yields && turn->now_ns - claim->since_ns > bb_claim_patience_ns(claim))) {
        turn->hurries = false;
        return;
    }
    bool changed = !yields && answer_successor(turn);
    int64_t until_ns = changed || !claim->seen.exists || turn->now_ns >= claim->renew_ns ? renew(turn) : 0;
    if (until_ns)
        bb_fence_extend(&claim->fence, until_ns);
    turn->hurries = yields || turn->record.handover != BB_HANDOVER_NONE;
}

/* BB_TAKEOVERS if it may not be taken. One that does not exist may have been removed under its holder. */
static enum bb_takeover reason_to_take(const struct turn *turn)
{
    const struct bb_claim *claim = turn->claim;
    const struct bb_lock_record *record = &turn->record;
    bool released = record->handover == BB_HANDOVER_RELEASED && !record->holder[0];
    if (released && is_own(claim, record->successor))
        return BB_TAKEOVER_HANDED;
    if ((released && !record->successor[0]) || is_own(claim, record->holder))
        return BB_TAKEOVER_FREE;
    if (claim->seen.holder_has_ended)
        return BB_TAKEOVER_ENDED;
    if (turn->now_ns - claim->seen_ns < (record->silence_ms ? record->silence_ms * BB_MS : silence_ns(claim)))
        return BB_TAKEOVERS;
    return record->holder[0] ? BB_TAKEOVER_SILENT : BB_TAKEOVER_FREE;
}

static void take(struct turn *turn, enum bb_takeover reason)
{
    struct bb_claim *claim = turn->claim;
    struct bb_standing *standing = &claim->standing;
    /* A holder that did not say how far it got may have sent all that it had begun work on. */
    bool released = turn->record.handover == BB_HANDOVER_RELEASED;
    struct bb_fence_start start = {released ? 0 : claim->lead_ns + claim->slot_ns,
                                   released ? turn->record.last_slot : BB_NO_SLOT, claim->slot_ns};
    call_off(&turn->record);
    int64_t until_ns = renew(turn);
    if (!until_ns)
        return;
    start.from_ns += claim->now_ns();
    bb_fence_open(&claim->fence, start, until_ns);
    standing->bindings += standing->role == BB_LOCK_STANDBY;
    standing->role = BB_LOCK_ACTIVE;
    standing->takeovers[standing->last_takeover = reason]++;
    standing->terms++;
    atomic_store(&claim->wanted, false);
}

static bool is_warm(const struct turn *turn)
{
    struct bb_claim *claim = turn->claim;
    enum bb_warmth warmth = claim->warmth;
    if (claim->bound != claim->standing.bindings) {
        claim->since_ns = turn->now_ns;
        return false;
    }
    return warmth == BB_WARM_AT_ONCE || turn->now_ns - claim->since_ns > warming_ns(claim) ||
           atomic_load(warmth == BB_WARM_BY_SAMPLES ? &claim->fence.offered_samples : &claim->fence.offered_request);
}

static void join(struct turn *turn)
{
    struct bb_claim *claim = turn->claim;
    if (claim->standing.role == BB_LOCK_STANDBY) {
        claim->standing.role = BB_LOCK_JOINING;
        claim->standing.bindings++;
        atomic_store(&claim->fence.offered_samples, false);
        atomic_store(&claim->fence.offered_request, false);
    }
    turn->hurries = true;
    if (turn->record.handover == BB_HANDOVER_HEARD && is_warm(turn)) {
        turn->record.handover = BB_HANDOVER_READY;
        write_record(turn);
    }
}

static void stand_by(struct turn *turn, enum bb_fitness fitness)
{
    struct bb_claim *claim = turn->claim;
    struct bb_lock_record *record = &turn->record;
    enum bb_takeover reason = reason_to_take(turn);
    bool wanted = fitness == BB_FIT && atomic_load(&claim->wanted), next = is_own(claim, record->successor);
    if (fitness == BB_FIT && reason != BB_TAKEOVERS) {
        take(turn, reason);
    } else if (next && ((wanted && record->handover == BB_HANDOVER_HEARD) ||
                        (fitness == BB_FIT && record->handover == BB_HANDOVER_READY))) {
        join(turn);
    } else {
        claim->standing.role = BB_LOCK_STANDBY;
        if (!wanted || !record->holder[0] || record->handover != BB_HANDOVER_NONE)
            return;
        snprintf(record->successor, sizeof record->successor, "%s", claim->identity);
        record->handover = BB_HANDOVER_ASKED;
        write_record(turn);
    }
}

static void take_view(struct turn *turn, struct bb_lock_view *view)
{
    struct bb_claim *claim = turn->claim;
    const struct bb_lock_record *old = &claim->seen.record;
    if (!view->exists)
        view->record = (struct bb_lock_record){.last_slot = BB_NO_SLOT};
    if (!claim->seen_ns || view->exists != claim->seen.exists || strcmp(view->record.holder, old->holder) != 0 ||
        strcmp(view->record.renewed, old->renewed) != 0)
        claim->seen_ns = turn->now_ns;
    claim->seen = *view;
    turn->record = view->record;
    memcpy(claim->standing.holder, view->record.holder, BB_IDENTITY_SIZE);
}

int64_t bb_claim_turn(struct bb_claim *claim, struct bb_lock *lock, enum bb_fitness fitness)
{
    struct bb_lock_view view;
    struct bb_error error;
    bool read = lock->ops->read(lock, &view, &error);
    struct turn turn = {claim, lock, .now_ns = claim->now_ns()};
    bool lapsed = turn.now_ns >= atomic_load(&claim->fence.until_ns);
    if (read) {
        take_view(&turn, &view);
        /* Reading is all that a standby needs, and a holder's trouble lasts until it has written. */
        if (!bb_holds_lock(claim->standing.role) && reason_to_take(&turn) == BB_TAKEOVERS && view.exists)
            claim->standing.trouble[0] = '\0';
        if (bb_holds_lock(claim->standing.role) && (view.exists ? !is_own(claim, view.record.holder) : lapsed))
            step_down(claim);
        (bb_holds_lock(claim->standing.role) ? hold : stand_by)(&turn, fitness);
    } else {
        note_trouble(claim, &error);
    }
    /* Another daemon may have the cell by now, and the MAC must be free to go there. */
    if (claim->standing.trouble[0] && (fitness == BB_LEAVING || turn.now_ns >= atomic_load(&claim->fence.until_ns)))
        step_down(claim);
    int64_t period_ns = bb_min64(silence_ns(claim) / RENEWALS, lock->ops->slowest_ns);
    if (turn.overtaken || (turn.hurries && !claim->standing.trouble[0]))
        return turn.now_ns + lock->ops->hurried_ns;
    return (turn.now_ns / period_ns + 1) * period_ns; /* so that one wake-up serves all cells */
}
