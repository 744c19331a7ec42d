/* A MAC's messages for one slot and direction become one bb_tti_request. Since none marks the slot's end, the request
 * is posted after each, and taken back for the next. */
#include "base/clock.h"
#include "mac/slot_message.h"
#include "mac/translate.h"

bool bb_message_is_in_time(const struct bb_slot_message *message)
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
        BB_REFUSE(message, BB_MAC_LATE, "the slot has begun; answer sooner, or raise mac.slots_ahead");
    else
        return true;
    return false;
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
        bb_tti_set(tti, BB_TTI_POSTED);
}

static struct bb_tti_request *open_tti(const struct bb_slot_message *message)
{
    struct bb_session *session = message->session;
    if (!session->queue->ttis[message->direction]) {
        BB_REFUSE(message, BB_MAC_UNSUPPORTED, "the cell has no downlink; set fronthaul.radio");
        return NULL;
    }
    int64_t *requested = &session->requested[message->direction][message->number % BB_QUEUE_SLOTS];
    if (message->type != BB_FAPI_UL_DCI_REQUEST) {
        if (*requested == message->number) {
            BB_REFUSE(message, BB_MAC_INVALID, "the slot has had one already");
            return NULL;
        }
        *requested = message->number;
    }
    struct bb_tti_request *tti = bb_message_draft(message, message->number);
    if (!tti && bb_tti_at(session->queue, message->direction, message->number)->request.number == message->number)
        BB_REFUSE(message, BB_MAC_LATE, "the slot has begun; answer sooner, or raise mac.slots_ahead");
    else if (!tti)
        BB_REFUSE(message, BB_MAC_BUSY, "the pool is still at work on the slot %d before", BB_QUEUE_SLOTS);
    return tti;
}

static void take_tti(struct bb_slot_message *message)
{
    struct bb_session *session = message->session;
    struct bb_tti_request *tti = message->tti = bb_message_is_in_time(message) ? open_tti(message) : NULL;
    bb_take_pdus(message);
    if (!tti)
        return;
    struct bb_slot_request *asked = &tti->request;
    if (message->type != BB_FAPI_UL_DCI_REQUEST)
        bb_srs_port_table_finish(&session->srs_port_table, asked);
    if (message->type == BB_FAPI_DL_TTI_REQUEST) {
        memcpy(asked->sounding.calibration, session->config.sounding.calibration, sizeof asked->sounding.calibration);
        tti->lacks_data = asked->counts[BB_PDSCH] > 0;
    }
    bb_post_draft(tti);
}

void bb_session_request(struct bb_session *session, struct bb_message *message)
{
    struct bb_slot_message about = {session, message->type, &message->body,
                                    .direction = message->type == BB_FAPI_UL_TTI_REQUEST ? BB_UPLINK : BB_DOWNLINK};
    bb_fapi_slot(about.body, (enum bb_fapi_type)about.type, &about.slot);
    about.number = bb_fapi_number(&session->config.cell, &about.slot, bb_max64(session->indicated, 0));
    if (about.body->overrun)
        BB_REFUSE(&about, BB_MAC_MALFORMED, "%zu bytes are too few", message->length);
    else if (about.slot.pdus)
        (about.type == BB_FAPI_TX_DATA_REQUEST ? bb_take_tx_data : take_tti)(&about);
}
