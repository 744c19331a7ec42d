#include "bench/control_errors.h"

#include "emulator/test_signals.h"

const struct bb_control_error_kind *bb_control_error_kind(enum bb_control_error error)
{
    static const struct bb_control_error_kind kinds[BB_CONTROL_ERRORS] = {
        [BB_MISSED_ACK] = {"missed_ack", "missed ACK", 0.01},
        [BB_NACK_TO_ACK] = {"nack_to_ack", "NACK to ACK", 0.001},
        [BB_UCI_ERROR] = {"uci_bler", "UCI block errors", 0.01},
        [BB_CSI1_ERROR] = {"csi1_bler", "CSI part 1 errors", 0.001},
        [BB_CSI2_ERROR] = {"csi2_bler", "CSI part 2 errors", 0.01},
        [BB_MISSED_PREAMBLE] = {"missed_preamble", "missed preambles", 0.01},
        [BB_OTHER_PREAMBLE] = {"other_preamble", "other preambles", 0},
        [BB_DTX_TO_ACK] = {"dtx_to_ack", "DTX to ACK", 0.01},
        [BB_FALSE_UCI] = {"false_uci", "false UCI", 0},
        [BB_FALSE_ALARM] = {"false_alarm", "false alarms", 0.001},
    };
    return &kinds[error];
}

static void count(struct bb_tally *tally, enum bb_control_error error, bool happened)
{
    tally->trials[error]++;
    tally->errors[error] += happened;
}

static bool has_any_field(const struct bb_uci *uci)
{
    bool any = false;
    for (int kind = 0; kind < BB_UCI_KINDS; kind++)
        any |= uci->fields[kind].count && uci->fields[kind].ok;
    return any;
}

void bb_tally_uci(struct bb_tally *tally, enum bb_channel_id channel, const struct bb_uci *sent,
                  const struct bb_uci *received)
{
    const struct bb_uci_field *harq = &sent->fields[BB_UCI_HARQ], *heard = &received->fields[BB_UCI_HARQ];
    tally->pdus++;
    for (int bit = 0; bit < harq->count; bit++) {
        bool ack = heard->ok && bb_bit_at(heard->words, bit);
        if (harq->ok && bb_bit_at(harq->words, bit))
            count(tally, BB_MISSED_ACK, !ack);
        else
            count(tally, harq->ok ? BB_NACK_TO_ACK : BB_DTX_TO_ACK, ack);
    }
    if (!has_any_field(sent)) {
        count(tally, BB_FALSE_UCI, has_any_field(received));
        return;
    }
    bool wrong = false;
    for (int kind = 0; kind < BB_UCI_KINDS; kind++) {
        bool right = bb_uci_field_is_right(&sent->fields[kind], &received->fields[kind]);
        wrong |= !right;
        if (channel == BB_PUSCH && kind >= BB_UCI_CSI1 && sent->fields[kind].count)
            count(tally, kind == BB_UCI_CSI1 ? BB_CSI1_ERROR : BB_CSI2_ERROR, !right);
    }
    if (channel == BB_PUCCH)
        count(tally, BB_UCI_ERROR, wrong);
}

static bool share_an_occasion(const struct bb_preamble *a, const struct bb_preamble *b)
{
    return a->number == b->number && a->symbol_start == b->symbol_start && a->prb_start == b->prb_start;
}

void bb_tally_preambles(struct bb_tally *tally, int occasions, const struct bb_preamble *sent, int sent_count,
                        const struct bb_results *received, double tolerance_ns)
{
    const struct bb_preamble *found = received->preambles;
    tally->pdus += occasions;
    if (!sent_count) {
        tally->trials[BB_FALSE_ALARM] += occasions;
        for (int i = 0; i < received->preamble_count; i++)
            tally->errors[BB_FALSE_ALARM] += i == 0 || !share_an_occasion(&found[i - 1], &found[i]);
    }
    for (const struct bb_preamble *own = sent; own < sent + sent_count; own++) {
        bool right = false, other = false;
        for (int i = 0; i < received->preamble_count; i++)
            if (share_an_occasion(own, &found[i])) {
                right |= found[i].index == own->index && fabsf(found[i].delay_ns - own->delay_ns) <= tolerance_ns;
                other |= found[i].index != own->index;
            }
        count(tally, BB_MISSED_PREAMBLE, !right || other);
        count(tally, BB_OTHER_PREAMBLE, other);
    }
}

/* In AWGN it is about a step of the timing advance. TDLC300's spread adds 1.51 us. */
double bb_preamble_tolerance_ns(bool is_long, int scs_khz, bool fading)
{
    return (is_long ? 1040 : 520.0 * 15 / scs_khz) + (fading ? 1510 : 0);
}
