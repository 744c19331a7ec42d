#include "mac/slot_message.h"

#include "base/clock.h"
#include "mac/translate.h"

static void refuse_as_late(const struct bb_slot_message *message)
{
    message->session->overdue += message->number >= message->session->newest;
    BB_REFUSE(message, BB_MAC_LATE, "the slot has begun; answer sooner, or raise mac.slots_ahead");
}

static bool check_time(const struct bb_slot_message *message)
{
    const struct bb_session *session = message->session;
    enum bb_mac_state state = atomic_load(&session->queue->stats.state);
    if (state != BB_MAC_RUNNING)
        BB_REFUSE(message, BB_MAC_WRONG_STATE, "the cell is %s, not running", bb_mac_state_names[state]);
    else if (message->number < 0)
        BB_REFUSE(message, BB_MAC_MALFORMED, "there is no such slot");
    else if (session->indicated < 0 || message->number > session->indicated + BB_EARLY_SLOTS)
        BB_REFUSE(message, BB_MAC_EARLY, "it is over %d slots after the last SLOT.indication", BB_EARLY_SLOTS);
    else if (message->number <= atomic_load(&session->queue->closed[message->direction]) ||
             message->number <= session->indicated + BB_EARLY_SLOTS - BB_QUEUE_SLOTS)
        refuse_as_late(message);
    else if (message->direction == BB_UPLINK && session->config.cell.array &&
             message->number <= atomic_load(&session->queue->asked))
        BB_REFUSE(message, BB_MAC_LATE, "the slot's weights have been begun; answer sooner, or raise mac.slots_ahead");
    else
        return true;
    return false;
}

bool bb_message_is_in_time(const struct bb_slot_message *message)
{
    if (!check_time(message))
        return false;
    message->session->newest = bb_max64(message->session->newest, message->number);
    return true;
}

/* By then, the radio's slot is not coming. */
static int64_t expiry_ns(const struct bb_session *session, int64_t number)
{
    const struct bb_cell_config *config = &session->config;
    int64_t slots = number - session->indicated + config->mac.slots_ahead + BB_QUEUE_SLOTS / 2;
    return session->now_ns +
           (int64_t)((double)(slots * bb_cell_slot_ns(&config->cell) + config->fronthaul.wait_us * BB_US) *
                     config->fronthaul.time_scale);
}

struct bb_tti_request *bb_message_draft(const struct bb_slot_message *message, int64_t number)
{
    struct bb_session *session = message->session;
    struct bb_tti_request *tti = bb_tti_at(session->queue, message->direction, number);
    if (bb_tti_state(tti) != BB_TTI_FREE && tti->request.number == number && !tti->orphaned)
        return bb_tti_state(tti) == BB_TTI_DRAFT || bb_tti_claim(tti, number, BB_TTI_DRAFT) ? tti : NULL;
    bb_session_close_tti(session, message->direction, tti);
    if (bb_tti_state(tti) != BB_TTI_FREE)
        return NULL;
    bb_request_clear(&tti->request, number);
    tti->request.codebook = bb_setup_codebook(&session->setup);
    tti->orphaned = tti->lacks_data = tti->ends_occasion = false;
    tti->expiry_ns = expiry_ns(session, number);
    bb_tti_set(tti, BB_TTI_DRAFT);
    return tti;
}

void bb_post_draft(struct bb_tti_request *tti)
{
    const struct bb_slot_request *request = &tti->request;
    if (!request->count && !tti->ends_occasion)
        bb_tti_set(tti, BB_TTI_FREE);
    else if (!tti->lacks_data || request->count > request->counts[BB_PDSCH])
        bb_tti_post(tti);
}
