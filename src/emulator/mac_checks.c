#include "emulator/mac_checks.h"

#include "emulator/access_rules.h"
#include "emulator/test_signals.h"
#include "nr/ulsch_uci.h"

static struct bb_uci *await(struct bb_mac_checks *checks, int64_t number, uint32_t handle, int rnti,
                            enum bb_fapi_uci_type type)
{
    struct bb_awaited_uci *own = &checks->awaited[checks->next++ % BB_AWAITED_UCI];
    checks->unanswered += own->state == BB_UCI_AWAITED;
    *own = (struct bb_awaited_uci){BB_UCI_AWAITED, number, handle, rnti, .type = type};
    return &own->sent;
}

void bb_mac_expect(struct bb_mac_checks *checks, const struct bb_slot_request *request)
{
    for (const struct bb_pdu *pdu = request->pdus; pdu < request->pdus + request->count; pdu++) {
        if ((pdu->channel == BB_PUSCH && !bb_grant_has_uci(&pdu->grant)) ||
            (pdu->channel == BB_PUCCH && pdu->handle == BB_ACCESS_HANDLE) ||
            (pdu->channel == BB_CSI_RS && pdu->csi_rs.zero_power))
            continue;
        checks->tallies[pdu->channel].sent++;
        if (pdu->channel == BB_PUSCH)
            bb_test_pusch_uci(&pdu->grant, pdu->handle,
                              await(checks, request->number, pdu->handle, pdu->grant.rnti, BB_FAPI_UCI_PUSCH));
        else if (pdu->channel == BB_PUCCH)
            bb_test_pucch_uci(&pdu->pucch, pdu->handle,
                              await(checks, request->number, pdu->handle, pdu->pucch.rnti,
                                    pdu->pucch.format <= 1 ? BB_FAPI_UCI_PUCCH_0_1 : BB_FAPI_UCI_PUCCH_2_3_4));
    }
}

/* The newest first. NULL if none waits for this report. */
static struct bb_awaited_uci *find(struct bb_mac_checks *checks, int64_t number, enum bb_fapi_uci_type type,
                                   const struct bb_fapi_uci *pdu)
{
    for (size_t age = 1; age <= BB_AWAITED_UCI; age++) {
        struct bb_awaited_uci *own = &checks->awaited[(checks->next - age) % BB_AWAITED_UCI];
        if (own->state != BB_UCI_NOT_AWAITED && own->number == number && own->handle == (uint32_t)pdu->handle &&
            own->rnti == pdu->rnti && own->type == type)
            return own;
    }
    return NULL;
}

void bb_mac_take_uci(struct bb_mac_checks *checks, int64_t number, enum bb_fapi_uci_type type,
                     const struct bb_fapi_uci *pdu)
{
    struct bb_awaited_uci *own = find(checks, number, type, pdu);
    checks->stray += !own;
    if (!own)
        return;
    bool right = true, wrong = false;
    for (enum bb_uci_kind kind = 0; kind < BB_UCI_KINDS; kind++) {
        const struct bb_uci_field *sent = &own->sent.fields[kind], *received = &pdu->uci.fields[kind];
        bool same = bb_uci_field_is_right(sent, received);
        right &= same;
        wrong |= received->count != sent->count || (received->ok && !same);
    }
    struct bb_control_tally *tally = &checks->tallies[type == BB_FAPI_UCI_PUSCH ? BB_PUSCH : BB_PUCCH];
    tally->right += right && !wrong;
    tally->wrong += wrong;
    own->state = BB_UCI_NOT_AWAITED;
}

void bb_mac_take_rach(struct bb_mac_checks *checks, const struct bb_cell *cell, int64_t number,
                      const struct bb_fapi_rach *pdu)
{
    int sent = bb_test_preamble(
        cell, number, &(struct bb_prach){.symbol_start = pdu->symbol, .frequency_index = pdu->frequency_index});
    struct bb_control_tally *tally = &checks->tallies[BB_PRACH];
    for (int i = 0; i < pdu->count; i++)
        ++*(pdu->preambles[i].index == sent ? &tally->right : &tally->wrong);
}

void bb_mac_excuse_uci(struct bb_mac_checks *checks, int64_t number)
{
    for (struct bb_awaited_uci *own = checks->awaited; own < checks->awaited + BB_AWAITED_UCI; own++)
        if (own->state == BB_UCI_AWAITED && own->number == number)
            own->state = BB_UCI_MAYBE_REFUSED;
}

void bb_mac_stop_awaiting(struct bb_mac_checks *checks, bool stopped)
{
    for (struct bb_awaited_uci *own = checks->awaited; own < checks->awaited + BB_AWAITED_UCI; own++) {
        checks->unanswered += stopped && own->state == BB_UCI_AWAITED;
        own->state = BB_UCI_NOT_AWAITED;
    }
}
