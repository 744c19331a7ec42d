#include "mac/answers.h"

#include "base/clock.h"

static const int64_t LEAST_GRACE_NS = BB_MS, MOST_GRACE_NS = 64 * BB_MS;
static const int64_t LEAST_PAUSE_NS = 25 * BB_US, MOST_PAUSE_NS = 4 * BB_MS;
enum { GRACE_MEMORY = 4096 }; /* answers */

static bool is_running(const struct bb_session *session)
{
    return atomic_load(&session->queue->stats.state) == BB_MAC_RUNNING;
}

static void learn_from_late_requests(struct bb_answers *answers, const struct bb_session *session)
{
    uint64_t late = bb_counter_get(&session->queue->stats.refusals[BB_MAC_LATE]);
    if (late != answers->late)
        answers->grace_ns = bb_min64(2 * bb_max64(answers->grace_ns, LEAST_GRACE_NS), MOST_GRACE_NS);
    answers->late = late;
}

bool bb_answers_look(struct bb_answers *answers, struct bb_mac_link *link, int64_t now_ns)
{
    const struct bb_session *session = link->session;
    int64_t awaited = atomic_load(&session->queue->awaited), answered = atomic_load(&session->queue->answered);
    if (awaited < 0 || !is_running(session) || answers->slot > session->indicated)
        answers->due_ns = 0;
    if (awaited < 0 || !is_running(session))
        return false;
    /* A look before the next SLOT.indication goes out usually saves the engine from waiting. */
    bool is_behind = answered < awaited || (atomic_load(&session->queue->announced) > session->indicated &&
                                            answered < session->indicated - 1);
    if (!answers->due_ns && is_behind) {
        struct bb_mac_progress progress = link->ops->progress(link, awaited);
        learn_from_late_requests(answers, session);
        int64_t grace_ns =
            progress.finished && answers->grace_ns < LEAST_GRACE_NS ? 0 : bb_max64(answers->grace_ns, LEAST_GRACE_NS);
        answers->slot = progress.slot;
        answers->due_ns = progress.slot > answered ? now_ns + grace_ns : 0;
    }
    return answers->due_ns && answers->due_ns <= now_ns;
}

int64_t bb_answers_give(struct bb_answers *answers, const struct bb_session *session, int64_t now_ns)
{
    struct bb_request_queue *queue = session->queue;
    if (!is_running(session)) {
        bb_request_queue_answer(queue, session->indicated);
        return BB_NEVER;
    }
    if (answers->due_ns && answers->due_ns <= now_ns) {
        bb_request_queue_answer(queue, bb_min64(answers->slot, session->indicated));
        answers->due_ns = answers->pause_ns = 0;
        answers->grace_ns -= answers->grace_ns / GRACE_MEMORY;
    }
    if (answers->due_ns)
        return answers->due_ns;
    if (atomic_load(&queue->awaited) <= atomic_load(&queue->answered))
        return BB_NEVER;
    answers->pause_ns = bb_min64(bb_max64(2 * answers->pause_ns, LEAST_PAUSE_NS), MOST_PAUSE_NS);
    return now_ns + answers->pause_ns;
}
