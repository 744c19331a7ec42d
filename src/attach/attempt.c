#include "attach/attempt.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"

const char *const bb_attach_step_names[] = {"preamble", "msg2", "msg3", "msg4", "ack"};
const char *const bb_attach_result_names[] = {"attached",       "msg2_missing",      "msg2_other_preamble",
                                              "msg2_lost",      "msg2_unsounded",    "msg3_not_scheduled",
                                              "msg3_not_heard", "msg3_bad_crc",      "msg3_lost",
                                              "msg3_unsounded", "msg4_missing",      "msg4_wrong_identity",
                                              "msg4_lost",      "ack_not_scheduled", "ack_not_heard",
                                              "ack_negative",   "ack_lost",          "mac_gone",
                                              "untracked"};

static const char *const REASONS[BB_ATTACH_RESULTS] = {
    [BB_ATTACHED] = "",
    [BB_MSG2_MISSING] = "the MAC sent no response to its RA-RNTI; the MAC's log may say why",
    [BB_MSG2_OTHER_PREAMBLE] = "the MAC's response is for other preambles; it may take only one of an occasion",
    [BB_MSG2_LOST] = "the L1 did not send the response in time; the pool is overloaded, or the MAC was late",
    [BB_MSG2_UNSOUNDED] = "downlink.precoding: zf sends nothing to a UE that has not sounded; use identity",
    [BB_MSG3_NOT_SCHEDULED] = "the MAC scheduled no PUSCH for the TC-RNTI",
    [BB_MSG3_NOT_HEARD] = "nothing was received; the UE has missed Msg2, or the preamble was a false alarm",
    [BB_MSG3_BAD_CRC] = "it failed its CRC; the uplink is weak or mistimed, or two UEs chose the same preamble",
    [BB_MSG3_LOST] = "the L1 lost its slot; the pool is overloaded, or the radio's samples did not come",
    [BB_MSG3_UNSOUNDED] = "uplink.channel_from: srs cannot receive a UE that has not sounded; use dmrs",
    [BB_MSG4_MISSING] = "the MAC did not resolve the contention; its RRC may have refused the UE",
    [BB_MSG4_WRONG_IDENTITY] = "it names another identity than Msg3 did, so the UE has lost the contention",
    [BB_MSG4_LOST] = "the L1 did not send it in time; the pool is overloaded, or the MAC was late",
    [BB_ACK_NOT_SCHEDULED] = "the MAC scheduled no HARQ-ACK for Msg4",
    [BB_ACK_NOT_HEARD] = "nothing was received; the UE has missed Msg4 or given up before it, or uses another PUCCH",
    [BB_ACK_NEGATIVE] = "the UE reported a NACK; the downlink is weak",
    [BB_ACK_LOST] = "the L1 lost its slot; the pool is overloaded, or the radio's samples did not come",
    [BB_ATTACH_MAC_GONE] = "the MAC stopped or disconnected",
    [BB_ATTACH_UNTRACKED] = "too many attempts were under way to follow this one further",
};

void bb_attempt_explain(const struct bb_attempt *attempt, char reason[BB_ATTACH_REASON_SIZE])
{
    const struct bb_attach_event *event = &attempt->events[attempt->step];
    char tries[32] = "", sinr[32] = "", refusals[80] = "";
    if (event->count > 1)
        snprintf(tries, sizeof tries, "; %d tries", event->count);
    if (attempt->result == BB_MSG3_BAD_CRC && isfinite(event->sinr_db))
        snprintf(sinr, sizeof sinr, "; SINR %.1f dB", event->sinr_db);
    if (attempt->refusals)
        snprintf(refusals, sizeof refusals, "; the L1 refused %d request%s meanwhile, as its log says",
                 attempt->refusals, bb_plural(attempt->refusals));
    snprintf(reason, BB_ATTACH_REASON_SIZE, "%s%s%s%s", REASONS[attempt->result], tries, sinr, refusals);
}

const char *bb_attempt_identity(const struct bb_attempt *attempt, char text[BB_IDENTITY_TEXT_SIZE])
{
    for (size_t i = 0; i < BB_IDENTITY_BYTES; i++)
        snprintf(text + 2 * i, 3, "%02x", attempt->identity[i]);
    return text;
}

double bb_attempt_ms(const struct bb_attempt *attempt, const struct bb_cell *cell)
{
    int64_t last = attempt->preamble.number;
    for (const struct bb_attach_event *event = attempt->events; event < attempt->events + BB_ATTACH_STEPS; event++)
        last = event->count ? bb_max64(last, event->number) : last;
    return (double)((last - attempt->preamble.number) * bb_cell_slot_ns(cell)) / BB_MS;
}
