#include "emulator/ue_access.h"

#include <stdlib.h>

#include "emulator/random_access.h"

#define EACH_UE(ue, access)                                                                                            \
    for (struct bb_attaching_ue * (ue) = (access)->ues; (ue) < (access)->ues + BB_UES_AT_ONCE; (ue)++)

/* Its contention resolution timer is the MAC's word that it has done with the RNTI, one way or the other. */
static bool is_over(const struct bb_ue_access *access, const struct bb_cell *cell, const struct bb_attaching_ue *ue,
                    int64_t number)
{
    int user = ue->rar.tc_rnti - BB_FIRST_RNTI;
    if (ue->phase == BB_UE_AWAITS_MSG2)
        return llabs(number - ue->number) > bb_rar_window_slots(cell);
    return user < 0 || user >= access->users || access->states[user] != BB_RNTI_ATTACHING;
}

/* RRCSetupRequest in unaligned PER (TS 38.331 6.2.2): a random value of 39 bits, and the cause mo-Signalling. */
static void draw_request(struct bb_random *random, uint8_t request[BB_IDENTITY_BYTES])
{
    enum { RANDOM_VALUE = 0x10, MO_SIGNALLING = 3 << 1 };
    bb_random_bytes(random, request, BB_IDENTITY_BYTES);
    request[0] = RANDOM_VALUE | (request[0] & 0x0f);
    request[BB_IDENTITY_BYTES - 1] = (request[BB_IDENTITY_BYTES - 1] & 0xe0) | MO_SIGNALLING;
}

/* One UE has an occasion to itself. */
static int choose_preamble(struct bb_ue_access *access, const struct bb_cell *cell, int64_t number,
                           const struct bb_prach *prach)
{
    struct bb_attaching_ue *idle = NULL;
    int waiting = 0;
    for (int i = 0; i < access->users; i++)
        waiting += access->states[i] != BB_RNTI_ATTACHED;
    EACH_UE (ue, access) {
        waiting -= ue->phase != BB_UE_IDLE;
        idle = ue->phase == BB_UE_IDLE ? ue : idle;
    }
    if (!idle || waiting <= 0 || !access->has_heard_ssb)
        return BB_NO_PREAMBLE;
    *idle = (struct bb_attaching_ue){
        BB_UE_AWAITS_MSG2,
        bb_ra_rnti_of(cell, number, prach->symbol_start, prach->frequency_index, bb_prach_is_long(prach->format)),
        number, .rar.preamble = bb_random_below(&access->random, BB_PREAMBLES)};
    draw_request(&access->random, idle->request);
    return idle->rar.preamble;
}

/* The first Msg3 goes where the response has said, and so is not received if the MAC listens elsewhere. */
static bool is_granted(const struct bb_cell *cell, int64_t number, const struct bb_attaching_ue *ue,
                       const struct bb_grant *grant)
{
    return grant->retransmission ||
           (number == ue->number + bb_msg3_delay(cell, ue->rar.time) &&
            ue->rar.frequency == bb_riv(cell, grant->prb_start, grant->prbs) && ue->rar.mcs == grant->mcs);
}

/* False if no UE sends it. */
static bool answer(struct bb_ue_access *access, const struct bb_cell *cell, int64_t number, const struct bb_pdu *pdu,
                   struct bb_ue_signal *signal)
{
    EACH_UE (ue, access) {
        if (pdu->channel == BB_PUCCH && ue->phase == BB_UE_RESOLVED && pdu->pucch.rnti == ue->rar.tc_rnti) {
            *signal = (struct bb_ue_signal){.given = true, .harq = 1};
            return true;
        }
        if (pdu->channel == BB_PUSCH && ue->phase == BB_UE_AWAITS_MSG4 && pdu->grant.rnti == ue->rar.tc_rnti &&
            is_granted(cell, number, ue, &pdu->grant)) {
            *signal = (struct bb_ue_signal){.given = true};
            uint8_t *rest = bb_subpdu_write(BB_UPLINK, signal->bytes, BB_LCID_CCCH_48, ue->request, BB_IDENTITY_BYTES);
            bb_subpdu_write(BB_UPLINK, rest, BB_LCID_PADDING, NULL, 0);
            return true;
        }
    }
    return false;
}

void bb_ue_access_send(struct bb_ue_access *access, const struct bb_cell *cell, struct bb_slot_request *request,
                       struct bb_ue_signal signals[BB_MAX_PDUS])
{
    EACH_UE (ue, access)
        if (is_over(access, cell, ue, request->number))
            ue->phase = BB_UE_IDLE;
    for (int i = 0; i < request->count; i++) {
        const struct bb_pdu *pdu = &request->pdus[i];
        signals[i] = (struct bb_ue_signal){0};
        if (!access->users || pdu->channel == BB_SRS)
            continue;
        if (pdu->channel == BB_PRACH)
            signals[i] =
                (struct bb_ue_signal){true, .preamble = choose_preamble(access, cell, request->number, &pdu->prach)};
        else if (pdu->handle == BB_ACCESS_HANDLE && !answer(access, cell, request->number, pdu, &signals[i]))
            bb_request_remove(request, i--);
    }
}

static bool has_heard_dci(const struct bb_slot_request *request, const bool *right, int rnti)
{
    BB_EACH_PDU (pdu, request, BB_PDCCH)
        if (pdu->pdcch.rnti == rnti && right[pdu - request->pdus])
            return true;
    return false;
}

/* A UE that finds another's identity in Msg4 has lost the contention. */
static void take_block(struct bb_attaching_ue *ue, int64_t number, const struct bb_block *block)
{
    int length = block->tb_bits / 8;
    if (ue->phase == BB_UE_AWAITS_MSG2 && block->rnti == ue->ra_rnti && number > ue->number &&
        bb_rar_find(block->payload, length, ue->rar.preamble, &ue->rar)) {
        ue->phase = BB_UE_AWAITS_MSG4;
        ue->number = number;
    } else if (ue->phase == BB_UE_AWAITS_MSG4 && block->rnti == ue->rar.tc_rnti) {
        const uint8_t *identity = bb_subpdu_find(BB_DOWNLINK, block->payload, length, BB_LCID_CONTENTION_RESOLUTION);
        if (identity)
            ue->phase = memcmp(identity, ue->request, BB_IDENTITY_BYTES) == 0 ? BB_UE_RESOLVED : BB_UE_IDLE;
    }
}

void bb_ue_access_hear(struct bb_ue_access *access, const struct bb_slot_request *request,
                       const struct bb_block *blocks, const bool *right)
{
    BB_EACH_PDU (pdu, request, BB_SSB)
        access->has_heard_ssb |= right[pdu - request->pdus];
    for (const struct bb_block *block = blocks; block < blocks + request->counts[BB_PDSCH]; block++)
        if (block->crc_ok && has_heard_dci(request, right, block->rnti))
            EACH_UE (ue, access)
                take_block(ue, request->number, block);
}
