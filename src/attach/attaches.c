#include "attach/attaches.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "attach/steps.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

/* For any step but Msg2. A UE gives up sooner: ra-ContentionResolutionTimer is at most 64 ms (TS 38.331). */
enum { PATIENCE_MS = 100 };

struct bb_attaches {
    char cell_name[BB_NAME_SIZE];
    struct bb_attach_counts counts;
    uint32_t ra_rntis[BB_LAST_RA_RNTI / 32 + 1];
    uint64_t refusals; /* of the MAC's requests, at the last look */

    pthread_mutex_t lock; /* for changing the rest, and for other threads to read it */
    int count;
    struct bb_attempt under_way[BB_ATTEMPTS_UNDER_WAY]; /* the oldest first */
    /* Those without a Msg2 are apart, so that a run of false preambles cannot push the UEs out. */
    struct history {
        uint64_t count;
        struct bb_attempt attempts[BB_ATTEMPTS_KEPT];
    } unanswered, answered;
};

struct bb_attaches *bb_attaches_create(const char *cell_name, struct bb_error *error)
{
    struct bb_attaches *attaches = bb_memory_allocate(sizeof *attaches, true, error);
    if (!attaches)
        return NULL;
    snprintf(attaches->cell_name, sizeof attaches->cell_name, "%s", cell_name);
    pthread_mutex_init(&attaches->lock, NULL);
    return attaches;
}

void bb_attaches_destroy(struct bb_attaches *attaches)
{
    if (attaches)
        pthread_mutex_destroy(&attaches->lock);
    free(attaches);
}

/* The log limits its lines by format, so each step has its own: many preambles then hide no later step. */
#define LOG(level, attaches, attempt, format, ...)                                                                     \
    bb_log(level, "cell %s: attach %" PRIu64 format, (attaches)->cell_name, (attempt)->id, __VA_ARGS__)

static void log_step(const struct bb_attaches *attaches, const struct bb_attempt *attempt, enum bb_attach_step step,
                     const struct bb_cell *cell)
{
    const struct bb_attach_event *event = &attempt->events[step];
    int sfn = bb_cell_sfn(cell, event->number), slot = bb_cell_slot_in_frame(cell, event->number);
    char name[32] = "no identity", hex[BB_IDENTITY_TEXT_SIZE];
    if (attempt->c_rnti)
        snprintf(name, sizeof name, "C-RNTI %d", attempt->c_rnti);
    else if (attempt->has_identity)
        snprintf(name, sizeof name, "identity %s", bb_attempt_identity(attempt, hex));
    if (step == BB_STEP_PREAMBLE)
        LOG(BB_LOG_INFO, attaches, attempt, ": preamble %d in slot %d.%d, RA-RNTI %d, delay %.0f ns, SNR %.1f dB",
            attempt->preamble.index, sfn, slot, attempt->ra_rnti, attempt->preamble.delay_ns, event->sinr_db);
    else if (step == BB_STEP_MSG2)
        LOG(BB_LOG_INFO, attaches, attempt, ": Msg2 in slot %d.%d, TC-RNTI %d (0x%04x), timing advance %d", sfn, slot,
            attempt->rar.tc_rnti, attempt->rar.tc_rnti, attempt->rar.timing_advance);
    else if (step == BB_STEP_MSG3)
        LOG(BB_LOG_INFO, attaches, attempt, ": Msg3 in slot %d.%d, %s, SINR %.1f dB, transmission %d", sfn, slot, name,
            event->sinr_db, event->count);
    else if (step == BB_STEP_MSG4)
        LOG(BB_LOG_INFO, attaches, attempt, ": Msg4 in slot %d.%d, for %s", sfn, slot, name);
    if (attempt->result == BB_ATTACHED)
        LOG(BB_LOG_INFO, attaches, attempt, ": complete in slot %d.%d, after %.1f ms; the UE has RNTI %d", sfn, slot,
            bb_attempt_ms(attempt, cell), bb_attempt_rnti(attempt));
}

static void log_failure(const struct bb_attaches *attaches, const struct bb_attempt *attempt)
{
    static const char *const steps[] = {[BB_STEP_MSG3] = "Msg3", "Msg4", "Msg4's HARQ-ACK"};
    char reason[BB_ATTACH_REASON_SIZE];
    bb_attempt_explain(attempt, reason);
    if (attempt->step == BB_STEP_MSG2)
        LOG(BB_LOG_WARNING, attaches, attempt, " (preamble %d) stopped at Msg2: %s", attempt->preamble.index, reason);
    else
        LOG(BB_LOG_WARNING, attaches, attempt, " (TC-RNTI %d) stopped at %s: %s", attempt->rar.tc_rnti,
            steps[attempt->step], reason);
}

static void end(struct bb_attaches *attaches, int index)
{
    struct bb_attempt *attempt = &attaches->under_way[index];
    struct history *history = attempt->step == BB_STEP_MSG2 ? &attaches->unanswered : &attaches->answered;
    attempt->ended = true;
    bb_counter_add(&attaches->counts.results[attempt->result], 1);
    if (attempt->result != BB_ATTACHED)
        log_failure(attaches, attempt);
    history->attempts[history->count++ % BB_ATTEMPTS_KEPT] = *attempt;
    memmove(attempt, attempt + 1, (size_t)(--attaches->count - index) * sizeof *attempt);
}

/* The oldest that has had no answer goes, if there is one. */
static void make_room(struct bb_attaches *attaches)
{
    int index = 0;
    while (index < attaches->count && attaches->under_way[index].step != BB_STEP_MSG2)
        index++;
    index = index < attaches->count ? index : 0;
    attaches->under_way[index].result = BB_ATTACH_UNTRACKED;
    end(attaches, index);
}

static void begin(struct bb_attaches *attaches, const struct bb_cell *cell, const struct bb_preamble *preamble)
{
    int rntis[2];
    bb_preamble_ra_rntis(cell, preamble, rntis);
    for (int i = 0; i < BB_COUNT(rntis); i++)
        if (rntis[i] <= BB_LAST_RA_RNTI)
            bb_bit_set(attaches->ra_rntis, rntis[i]);
    if (attaches->count == BB_ATTEMPTS_UNDER_WAY)
        make_room(attaches);
    bb_counter_add(&attaches->counts.steps[BB_STEP_PREAMBLE], 1);
    struct bb_attempt *attempt = &attaches->under_way[attaches->count++];
    *attempt = (struct bb_attempt){.id = bb_counter_get(&attaches->counts.steps[BB_STEP_PREAMBLE]),
                                   .began_ns = bb_now_ns(),
                                   .step = BB_STEP_MSG2,
                                   .result = BB_MSG2_MISSING,
                                   .events = {{1, preamble->number, preamble->snr_db}},
                                   .preamble = *preamble,
                                   .ra_rnti = rntis[0]};
    log_step(attaches, attempt, BB_STEP_PREAMBLE, cell);
}

/* By the uplink's time, which is the later to be over. Slot numbers may jump either way when the radio restarts. */
static bool is_overdue(const struct bb_attempt *attempt, enum bb_direction direction, const struct bb_tti_request *tti)
{
    const struct bb_cell *cell = &tti->queue->cells[BB_UPLINK];
    int64_t slots = tti->request.number - attempt->preamble.number - (direction == BB_DOWNLINK ? BB_QUEUE_SLOTS : 0);
    double waited_ms = (double)(slots * bb_cell_slot_ns(cell)) / BB_MS - bb_attempt_ms(attempt, cell);
    return slots < (int64_t)-2 * BB_QUEUE_SLOTS ||
           waited_ms > (attempt->step == BB_STEP_MSG2 ? BB_RAR_WINDOW_MS : PATIENCE_MS);
}

/* Returns whether the attempt is over. */
static bool follow(struct bb_attaches *attaches, struct bb_attempt *attempt, enum bb_direction direction,
                   const struct bb_tti_request *tti)
{
    enum bb_attach_step step = attempt->step;
    if (is_overdue(attempt, direction, tti))
        return true;
    if (!bb_attempt_advance(attempt, direction, tti))
        return false;
    attempt->refusals = 0;
    bb_counter_add(&attaches->counts.steps[step], 1);
    log_step(attaches, attempt, step, &tti->queue->cells[BB_UPLINK]);
    return attempt->result == BB_ATTACHED;
}

/* A MAC may give a TC-RNTI out again as soon as it has given up on the last UE that had it. */
static bool is_superseded(const struct bb_attaches *attaches, const struct bb_attempt *attempt)
{
    if (attempt->step == BB_STEP_MSG2)
        return false;
    for (const struct bb_attempt *other = attaches->under_way; other < attaches->under_way + attaches->count; other++)
        if (other->step > BB_STEP_MSG2 && other->rar.tc_rnti == attempt->rar.tc_rnti &&
            other->events[BB_STEP_MSG2].number > attempt->events[BB_STEP_MSG2].number)
            return true;
    return false;
}

/* Whether a later preamble is the same one, in the same occasion of another frame. A response is then for that. */
static bool is_repeated(const struct bb_attaches *attaches, const struct bb_attempt *attempt, int64_t number)
{
    if (attempt->step != BB_STEP_MSG2)
        return false;
    for (const struct bb_attempt *other = attempt + 1; other < attaches->under_way + attaches->count; other++)
        if (other->preamble.index == attempt->preamble.index && other->ra_rnti == attempt->ra_rnti &&
            other->preamble.number < number)
            return true;
    return false;
}

static int count_new_refusals(struct bb_attaches *attaches, const struct bb_mac_stats *stats)
{
    uint64_t earlier = attaches->refusals;
    attaches->refusals = 0;
    for (int kind = 0; kind < BB_MAC_REFUSALS; kind++)
        attaches->refusals += bb_counter_get(&stats->refusals[kind]);
    return (int)(attaches->refusals - earlier);
}

void bb_attaches_follow(struct bb_attaches *attaches, enum bb_direction direction, const struct bb_tti_request *tti)
{
    int preambles = direction == BB_UPLINK ? tti->control->preamble_count : 0;
    int refusals = count_new_refusals(attaches, &tti->queue->stats);
    if (!attaches->count && !preambles)
        return;
    pthread_mutex_lock(&attaches->lock);
    for (int i = 0; i < attaches->count; i++) {
        struct bb_attempt *attempt = &attaches->under_way[i];
        attempt->refusals += refusals;
        if (is_superseded(attaches, attempt) || is_repeated(attaches, attempt, tti->request.number) ||
            follow(attaches, attempt, direction, tti))
            end(attaches, i--);
    }
    for (int i = 0; i < preambles; i++)
        begin(attaches, &tti->queue->cells[BB_UPLINK], &tti->control->preambles[i]);
    pthread_mutex_unlock(&attaches->lock);
}

void bb_attaches_abandon(struct bb_attaches *attaches)
{
    memset(attaches->ra_rntis, 0, sizeof attaches->ra_rntis);
    pthread_mutex_lock(&attaches->lock);
    while (attaches->count) {
        attaches->under_way[0].result = BB_ATTACH_MAC_GONE;
        end(attaches, 0);
    }
    pthread_mutex_unlock(&attaches->lock);
}

bool bb_attaches_is_ra_rnti(const struct bb_attaches *attaches, int rnti)
{
    return rnti <= BB_LAST_RA_RNTI && bb_bit_at(attaches->ra_rntis, rnti);
}

const struct bb_attach_counts *bb_attaches_counts(const struct bb_attaches *attaches)
{
    return &attaches->counts;
}

static struct bb_attempt *copy_history(const struct history *history, struct bb_attempt *to)
{
    size_t count = history->count < BB_ATTEMPTS_KEPT ? history->count : BB_ATTEMPTS_KEPT;
    return mempcpy(to, history->attempts, count * sizeof *to);
}

static int by_id(const void *a, const void *b)
{
    uint64_t first = ((const struct bb_attempt *)a)->id, second = ((const struct bb_attempt *)b)->id;
    return (first > second) - (first < second);
}

int bb_attaches_list(struct bb_attaches *attaches, struct bb_attempt attempts[BB_MOST_ATTEMPTS])
{
    pthread_mutex_lock(&attaches->lock);
    struct bb_attempt *next = mempcpy(attempts, attaches->under_way, (size_t)attaches->count * sizeof *attempts);
    next = copy_history(&attaches->answered, copy_history(&attaches->unanswered, next));
    pthread_mutex_unlock(&attaches->lock);
    qsort(attempts, (size_t)(next - attempts), sizeof *attempts, by_id);
    return (int)(next - attempts);
}
