/* The PDUs of UL_TTI.request, DL_TTI.request and UL_DCI.request are checked, and added to their slot's request. */
#include "mac/beam_table.h"
#include "mac/control_pdus.h"
#include "mac/sch_pdu.h"
#include "mac/slot_message.h"
#include "mac/srs_pdu.h"

/* A PDSCH counts once its block has come, and a PUSCH only if it is to get a CRC. */
static void count(const struct bb_slot_message *message, const struct bb_pdu *pdu)
{
    static const enum bb_mac_event events[BB_CHANNELS] = {
        [BB_PUSCH] = BB_MAC_PUSCH, [BB_PUCCH] = BB_MAC_PUCCH, [BB_PRACH] = BB_MAC_PRACH,
        [BB_SSB] = BB_MAC_SSB,     [BB_PDCCH] = BB_MAC_PDCCH, [BB_CSI_RS] = BB_MAC_CSI_RS};
    if (pdu->channel != BB_PDSCH && (pdu->channel != BB_PUSCH || !pdu->grant.uci.without_data))
        bb_session_count(message->session, events[pdu->channel], 1);
}

static void refuse_of_user(const struct bb_slot_message *message, const char *name, int rnti,
                           const struct bb_pdu_fault *fault)
{
    BB_REFUSE(message, fault->kind, "%s of RNTI %d: %s: %s", name, rnti, fault->fault.key, fault->fault.reason);
}

static void add_grant(const struct bb_slot_message *message, const struct bb_fapi_channel *given, const char *name)
{
    const struct bb_session *session = message->session;
    const struct bb_cell *cell = &session->queue->cells[message->direction];
    struct bb_slot_request *asked = &message->tti->request;
    struct bb_pdu pdu = {bb_shared_channel(message->direction), .handle = (uint32_t)given->handle};
    struct bb_pdu_fault fault;
    bool added = bb_grant_from_pdu(cell, given, &pdu.grant, &fault);
    if (added)
        pdu.grant.serial = (uint32_t)session->harq_epoch << 16 | session->new_data_counts[given->rnti][given->harq_id];
    if (added)
        bb_setup_resolve_beams(&session->setup, cell, &pdu);
    BB_EACH_PDU (other, asked, BB_PDSCH)
        if (added && other->handle == pdu.handle)
            added = bb_refuse(&fault.fault, "pduIndex", "%d is also that of RNTI %d", given->handle, other->grant.rnti);
    if (added && bb_request_add(asked, cell, &pdu, &fault.fault))
        count(message, &pdu);
    else
        refuse_of_user(message, name, given->rnti, &fault);
}

/* Even in a request that is refused whole, new data ends the process's last block. */
static void follow_process(struct bb_session *session, struct bb_fapi_channel *pdu)
{
    int process = pdu->harq_id % BB_HARQ_PROCESSES;
    uint16_t *first_rate = &session->first_rates[pdu->rnti][process];
    if (pdu->new_data) {
        session->new_data_counts[pdu->rnti][process]++;
        *first_rate = (uint16_t)pdu->rate;
    } else if (pdu->bitmap & BB_FAPI_PUSCH_DATA && bb_fapi_mcs_is_reserved(pdu) && *first_rate) {
        pdu->rate = *first_rate;
    }
}

/* Each of these is false if the PDU is cut short. */
static bool take_pusch(const struct bb_slot_message *message, struct bb_codec *codec)
{
    struct bb_fapi_channel pdu = {0};
    bb_fapi_pusch(codec, &pdu);
    follow_process(message->session, &pdu);
    if (!codec->overrun && message->tti)
        add_grant(message, &pdu, "PUSCH");
    return !codec->overrun;
}

static bool take_pdsch(const struct bb_slot_message *message, struct bb_codec *codec)
{
    struct bb_fapi_channel pdu = {0};
    bb_fapi_pdsch(codec, &pdu);
    if (!codec->overrun)
        add_grant(message, &pdu, "PDSCH");
    return !codec->overrun;
}

static bool take_srs(const struct bb_slot_message *message, struct bb_codec *codec)
{
    const struct bb_cell *cell = &message->session->config.cell;
    struct bb_fapi_srs pdu = {0};
    struct bb_pdu_fault fault;
    struct bb_srs srs;
    bb_fapi_srs(codec, &pdu);
    if (codec->overrun)
        return false;
    if (bb_srs_from_pdu(cell, &pdu, &srs, &fault) &&
        bb_srs_port_table_add_srs(&message->session->srs_port_table, &message->tti->request, cell, &srs,
                                  (uint32_t)pdu.handle, &fault.fault))
        bb_session_count(message->session, BB_MAC_SRS, 1);
    else
        refuse_of_user(message, "SRS", pdu.rnti, &fault);
    return true;
}

/* Preambles come with the slot in which their occasion ends, and the MAC may ask nothing of that. */
static void await_preambles(const struct bb_slot_message *message, int64_t number, const struct bb_prach *prach)
{
    int64_t last = number + bb_prach_slots(&message->session->config.cell, prach, number) - 1;
    struct bb_tti_request *tti = last > number ? bb_message_draft(message, last) : NULL;
    if (!tti)
        return;
    tti->ends_occasion = true;
    bb_post_draft(tti);
}

static bool add_control(void *context, int64_t number, const struct bb_pdu *pdu, struct bb_grant_fault *fault)
{
    const struct bb_slot_message *message = context;
    struct bb_tti_request *tti = number == message->number ? message->tti : bb_message_draft(message, number);
    if (!tti)
        return bb_refuse(fault, "prachStartSymbol", "the pool is still at work on the slot %d before", BB_QUEUE_SLOTS);
    bool added = bb_request_add(&tti->request, &message->session->queue->cells[message->direction], pdu, fault);
    if (tti != message->tti)
        bb_post_draft(tti);
    if (added)
        count(message, pdu);
    if (added && pdu->channel == BB_PRACH)
        await_preambles(message, number, &pdu->prach);
    return added;
}

static void refuse_control(void *context, const char *what, const struct bb_pdu_fault *fault)
{
    BB_REFUSE((const struct bb_slot_message *)context, fault->kind, "%s: %s: %s", what, fault->fault.key,
              fault->fault.reason);
}

static bool take_pdu(const struct bb_slot_message *message, int type, struct bb_codec *pdu)
{
    struct bb_session *session = message->session;
    bool uplink = message->direction == BB_UPLINK;
    const struct bb_control_reader reader = {&session->queue->cells[message->direction],
                                             &session->setup,
                                             message->number,
                                             (void *)message,
                                             add_control,
                                             refuse_control};
    if (uplink && type == BB_FAPI_PUSCH)
        return take_pusch(message, pdu);
    if (!message->tti)
        return true;
    if (message->type == BB_FAPI_UL_DCI_REQUEST && type != BB_FAPI_PDCCH)
        BB_REFUSE(message, BB_MAC_UNSUPPORTED, "PDU type %d is not PDCCH", type);
    else if (bb_is_control_pdu(message->direction, type))
        return bb_read_control_pdu(&reader, type, pdu);
    else if (type == (uplink ? BB_FAPI_SRS : BB_FAPI_PDSCH))
        return (uplink ? take_srs : take_pdsch)(message, pdu);
    else
        BB_REFUSE(message, BB_MAC_UNSUPPORTED, "PDU type %d is not known", type);
    return true;
}

/* Takes either the PDUs of control channels or the others. Returns how many of all there are before a wrong size. */
static int take_some(const struct bb_slot_message *message, bool control)
{
    struct bb_codec body = *message->body, pdu;
    int whole = 0, type = 0;
    for (; whole < message->slot.pdus && bb_fapi_next_pdu(&body, &type, &pdu); whole++)
        if (bb_is_control_pdu(message->direction, type) == control && !take_pdu(message, type, &pdu))
            BB_REFUSE(message, BB_MAC_MALFORMED, "PDU %d of %d is cut short", whole + 1, message->slot.pdus);
    return whole;
}

static bool has_ssb_pdu(const struct bb_slot_message *message)
{
    struct bb_codec body = *message->body, pdu;
    int type = 0;
    for (int i = 0; type != BB_FAPI_SSB && i < message->slot.pdus && bb_fapi_next_pdu(&body, &type, &pdu);)
        i++;
    return type == BB_FAPI_SSB && message->type == BB_FAPI_DL_TTI_REQUEST;
}

/* The file's SSB is sent until the MAC has one of its own. */
static void add_files_ssb(const struct bb_slot_message *message)
{
    const struct bb_control_config *control = &message->session->config.control;
    struct bb_request_queue *queue = message->session->queue;
    struct bb_slot_request *request = &message->tti->request;
    if (has_ssb_pdu(message))
        atomic_store(&queue->mac_sends_ssb, true);
    if (!control->has_ssb || request->count || atomic_load(&queue->mac_sends_ssb))
        return;
    struct bb_ssb blocks[BB_MAX_SSBS];
    struct bb_grant_fault fault;
    for (int i = 0, count = bb_ssb_burst_blocks(&control->ssb, &queue->cells[BB_DOWNLINK], request->number, blocks);
         i < count; i++)
        bb_request_add(request, &queue->cells[BB_DOWNLINK], &(struct bb_pdu){BB_SSB, .ssb = blocks[i]}, &fault);
}

/* Control channels go first, so that where a PDSCH clashes with one, it is the PDSCH that is refused. */
void bb_take_pdus(const struct bb_slot_message *message)
{
    if (message->tti && message->direction == BB_DOWNLINK)
        add_files_ssb(message);
    take_some(message, true);
    int whole = take_some(message, false);
    if (whole < message->slot.pdus)
        BB_REFUSE(message, BB_MAC_MALFORMED, "the size of PDU %d of %d does not fit the message", whole + 1,
                  message->slot.pdus);
}
