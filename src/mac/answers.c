#include "mac/answers.h"

#include "base/clock.h"

static const int64_t LEAST_GRACE_NS = BB_MS, MOST_GRACE_NS = 64 * BB_MS;
static const int64_t LEAST_PAUSE_NS = 25 * BB_US, MOST_PAUSE_NS = 4 * BB_MS;
/* After so much waiting, about a third of a grace is left. One that the link says is not needed is forgotten sooner. */
static const int64_t MEMORY_NS = 30 * BB_SECOND, SHORT_MEMORY_NS = BB_SECOND;

static bool is_running(const struct bb_session *session)
{
    return atomic_load(&session->queue->stats.state) == BB_MAC_RUNNING;
}

/* How long the MAC gets for a slot that it has read. Late requests lengthen that, and each wait wears it off. */
static int64_t take_grace(struct bb_answers *answers, const struct bb_session *session, bool finished)
{
    if (session->overdue != answers->overdue)
        answers->grace_ns = bb_min64(2 * bb_max64(answers->grace_ns, LEAST_GRACE_NS), MOST_GRACE_NS);
    answers->overdue = session->overdue;
    int64_t grace_ns = answers->grace_ns;
    answers->grace_ns -= grace_ns * grace_ns / (finished ? SHORT_MEMORY_NS : MEMORY_NS);
    return grace_ns >= LEAST_GRACE_NS ? grace_ns : finished ? 0 : LEAST_GRACE_NS;
}

/* A MAC may read on one thread and answer on another. While that is in doubt, it has as long as with a real radio. */
static int64_t due_ns(struct bb_answers *answers, const struct bb_session *session, int64_t now_ns)
{
    const struct bb_cell_config *config = &session->config;
    int64_t grace_ns = take_grace(answers, session, answers->seen.finished && !session->doubts);
    if (!session->doubts)
        return now_ns + grace_ns;
    double lead_ns = (double)(config->mac.slots_ahead * bb_cell_slot_ns(&config->cell)) * config->fronthaul.time_scale;
    return bb_max64(now_ns + grace_ns,
                    answers->told_ns[answers->seen.slot % BB_QUEUE_SLOTS] + (int64_t)lead_ns + answers->grace_ns);
}

bool bb_answers_look(struct bb_answers *answers, struct bb_mac_link *link, int64_t now_ns)
{
    const struct bb_session *session = link->session;
    int64_t awaited = atomic_load(&session->queue->awaited), answered = atomic_load(&session->queue->answered);
    if (awaited < 0 || !is_running(session) || answers->seen.slot > session->indicated)
        answers->due_ns = 0;
    if (awaited < 0 || !is_running(session))
        return false;
    /* A look before the next SLOT.indication goes out usually saves the engine from waiting. */
    bool is_behind = answered < awaited || (atomic_load(&session->queue->announced) > session->indicated &&
                                            answered < session->indicated - 1);
    if (answers->due_ns || !is_behind)
        return answers->due_ns && answers->due_ns <= now_ns;
    answers->seen = link->ops->progress(link, awaited);
    if (session->doubts) /* a later slot would be due later */
        answers->seen.slot = bb_min64(answers->seen.slot, awaited);
    answers->due_ns = answers->seen.slot > answered ? due_ns(answers, session, now_ns) : 0;
    return answers->due_ns != 0;
}

int64_t bb_answers_give(struct bb_answers *answers, struct bb_session *session, int64_t now_ns)
{
    struct bb_request_queue *queue = session->queue;
    for (int64_t slot = bb_max64(answers->told, session->indicated - BB_QUEUE_SLOTS); slot < session->indicated;)
        answers->told_ns[++slot % BB_QUEUE_SLOTS] = now_ns;
    answers->told = session->indicated;
    if (!is_running(session)) {
        bb_request_queue_answer(queue, session->indicated);
        return BB_NEVER;
    }
    if (answers->due_ns && answers->seen.finished)
        session->finished = answers->seen.slot;
    if (answers->due_ns && answers->due_ns <= now_ns) {
        bb_request_queue_answer(queue, bb_min64(answers->seen.slot, session->indicated));
        answers->due_ns = answers->pause_ns = 0;
    }
    if (answers->due_ns)
        return answers->due_ns;
    if (atomic_load(&queue->awaited) <= atomic_load(&queue->answered))
        return BB_NEVER;
    answers->pause_ns = bb_min64(bb_max64(2 * answers->pause_ns, LEAST_PAUSE_NS), MOST_PAUSE_NS);
    return now_ns + answers->pause_ns;
}
