/* A MAC's messages for one slot and direction become one bb_tti_request. Since none marks the slot's end, the request
 * is posted after each, and taken back for the next. */
#include "mac/slot_message.h"
#include "mac/translate.h"

static struct bb_tti_request *open_tti(const struct bb_slot_message *message)
{
    struct bb_session *session = message->session;
    if (!session->queue->ttis[message->direction]) {
        BB_REFUSE(message, BB_MAC_UNSUPPORTED, "the cell has no downlink; set fronthaul.radio");
        return NULL;
    }
    int64_t *requested = &session->requested[message->direction][message->number % BB_QUEUE_SLOTS];
    if (message->type != BB_FAPI_UL_DCI_REQUEST) {
        if (*requested == message->number && session->damaged[message->direction] != message->number) {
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
    const struct bb_counter *malformed = &session->queue->stats.refusals[BB_MAC_MALFORMED];
    uint64_t before = bb_counter_get(malformed);
    bb_take_pdus(message);
    if (!tti)
        return;
    if (message->type != BB_FAPI_UL_DCI_REQUEST)
        session->damaged[message->direction] = bb_counter_get(malformed) != before ? message->number : -1;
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
    bool straggles = about.number >= bb_max64(session->newest, 0) && about.number <= session->finished;
    session->doubts = straggles ? BB_MOST_DOUBTS : bb_max(session->doubts - 1, 0);
    if (about.body->overrun)
        BB_REFUSE(&about, BB_MAC_MALFORMED, "%zu bytes are too few", message->length);
    else if (about.slot.pdus)
        (about.type == BB_FAPI_TX_DATA_REQUEST ? bb_take_tx_data : take_tti)(&about);
    if (!about.body->overrun && about.type == BB_FAPI_UL_TTI_REQUEST && about.number >= 0 &&
        about.number <= session->indicated + BB_EARLY_SLOTS)
        bb_session_count(session, BB_MAC_UPLINK_UNASKED,
                         !bb_request_queue_tell_uplink(session->queue, about.number) && about.slot.pdus &&
                             !session->config.cell.array);
}
