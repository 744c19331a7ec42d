#include "emulator/mac_access.h"

#include <stdlib.h>

#include "attach/steps.h"
#include "nr/coreset.h"

/* At MCS 0, these hold Msg3 and Msg4. */
enum { UPLINK_PRBS = 3, DOWNLINK_PRBS = BB_CORESET_GROUP_PRBS };
enum { MOST_TRIES = 4, PATIENCE_SLOTS = 64, TIME_ROWS = 16, DCI_LEVEL = 2, TPC_0_DB = 3 };

#define EACH_PROCEDURE(procedure, access)                                                                              \
    for (struct bb_mac_procedure * (procedure) = (access)->procedures;                                                 \
         (procedure) < (access)->procedures + BB_MOST_PROCEDURES; (procedure)++)

bool bb_mac_access_check(const struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_cell downlink = bb_downlink_cell(config);
    if (!config->downlink.max_layers)
        return bb_invalid(error, "--attach needs a downlink; set fronthaul.radio");
    if (!bb_cell_takes_prach(&config->cell))
        return bb_invalid(error, "--attach needs PRACH; with split 7.2, set fronthaul.prach_eaxc or uplink.prach");
    if (bb_cell_is_sounded(&config->cell) || bb_cell_is_sounded(&downlink))
        return bb_invalid(error, "--attach cannot work with precoding: zf or channel_from: srs, since a UE sounds only "
                                 "once it is attached");
    return true;
}

bool bb_mac_access_init(struct bb_mac_access *access, const struct bb_cell_config *config, struct bb_mac_users *users,
                        struct bb_mac_control *control, struct bb_error *error)
{
    if (!bb_mac_access_check(config, error))
        return false;
    if (!control->setup.fd_occasions)
        return bb_invalid(error, "--attach: cell %s has no room for a PRACH", config->name);
    *access = (struct bb_mac_access){users, .control = control};
    bb_mac_access_detach_all(access);
    return true;
}

static void set_state(struct bb_mac_access *access, int rnti, enum bb_rnti_state state)
{
    struct bb_mac_control *control = access->control;
    bb_mac_user_of(access->users, rnti)->state = state;
    access->changed = true;
    if (state != BB_RNTI_ATTACHED)
        return;
    control->rntis[control->users++] = rnti;
    access->most_attached = bb_max(access->most_attached, control->users);
}

void bb_mac_access_detach_all(struct bb_mac_access *access)
{
    if (!access->users)
        return;
    memset(access->procedures, 0, sizeof access->procedures);
    access->control->users = 0;
    for (int i = 0; i < access->users->count; i++)
        set_state(access, BB_FIRST_RNTI + i, BB_RNTI_FREE);
}

static void end(struct bb_mac_access *access, struct bb_mac_procedure *procedure, bool attached)
{
    access->given_up += !attached;
    set_state(access, procedure->rar.tc_rnti, attached ? BB_RNTI_ATTACHED : BB_RNTI_FREE);
    procedure->phase = BB_PROCEDURE_FREE;
}

static void try_again(struct bb_mac_access *access, struct bb_mac_procedure *procedure)
{
    procedure->phase = BB_DOWNLINK_DUE;
    if (procedure->tries == MOST_TRIES)
        end(access, procedure, false);
}

/* A preamble is left unanswered if there is no procedure or no RNTI for it. */
static void begin(struct bb_mac_access *access, int64_t number, int ra_rnti, const struct bb_fapi_preamble *preamble)
{
    int user = 0;
    while (user < access->users->count && access->users->all[user].state != BB_RNTI_FREE)
        user++;
    EACH_PROCEDURE (procedure, access)
        if (procedure->phase == BB_PROCEDURE_FREE && user < access->users->count) {
            *procedure = (struct bb_mac_procedure){
                BB_DOWNLINK_DUE, .ra_rnti = ra_rnti, .number = number,
                .rar = {preamble->index, preamble->timing_advance, .power = TPC_0_DB, .tc_rnti = BB_FIRST_RNTI + user}};
            set_state(access, procedure->rar.tc_rnti, BB_RNTI_ATTACHING);
            return;
        }
}

void bb_mac_access_take_rach(struct bb_mac_access *access, const struct bb_cell *cell, int64_t number,
                             const struct bb_fapi_rach *pdu)
{
    const struct bb_prach_config *prach = &access->control->prach;
    bool is_long = bb_prach_is_long(bb_prach_row(bb_prach_table_of(cell, prach->table), prach->config_index)->format);
    int ra_rnti = bb_ra_rnti_of(cell, number, pdu->symbol, pdu->frequency_index, is_long);
    access->preambles += pdu->count;
    for (int i = 0; i < pdu->count; i++)
        begin(access, number, ra_rnti, &pdu->preambles[i]);
}

/* The first PRB that neither the slot's PRACH nor an earlier appointment has, with room for Msg3; or BB_NONE. */
static int find_room(const struct bb_mac_access *access, const struct bb_cell *cell, int64_t number)
{
    struct bb_prach occasions[BB_MAX_PRACHS];
    int first = 0;
    if (bb_cell_uplink_symbols(cell, number) != BB_ALL_SYMBOLS)
        return BB_NONE;
    /* The longest preamble lasts less than half a frame. */
    for (int64_t began = bb_max64(number - bb_cell_slots_per_frame(cell) / 2, 0); began <= number; began++)
        for (int i = bb_prach_occasions(cell, &access->control->prach, began, occasions) - 1; i >= 0; i--)
            if (began + bb_prach_slots(cell, &occasions[i], began) > number)
                first = bb_max(first, occasions[i].prb_start + bb_prach_prbs(cell, occasions[i].format));
    for (const struct bb_mac_procedure *other = access->procedures; other < access->procedures + BB_MOST_PROCEDURES;
         other++)
        if (other->phase == BB_UPLINK_DUE && other->number == number)
            first = bb_max(first, other->prb_start + UPLINK_PRBS);
    return first + UPLINK_PRBS <= cell->prbs ? first : BB_NONE;
}

/* As late as a response can say, so that the emulated UE has time to decode. */
static bool make_appointment(const struct bb_mac_access *access, const struct bb_cell *cell, int64_t number,
                             struct bb_mac_procedure *procedure)
{
    for (int time = TIME_ROWS - 1; time >= 0; time--) {
        int delay = bb_msg3_delay(cell, time), first = delay ? find_room(access, cell, number + delay) : BB_NONE;
        if (first == BB_NONE)
            continue;
        procedure->phase = BB_UPLINK_DUE;
        procedure->number = number + delay;
        procedure->prb_start = first;
        procedure->rar.time = time;
        procedure->rar.frequency = bb_riv(cell, first, UPLINK_PRBS);
        procedure->tries++;
        return true;
    }
    return false;
}

/* At MCS 0, with the DM-RS that a UE assumes before it has been configured. */
static struct bb_grant common_grant(const struct bb_cell *cell, int rnti, int prb_start, int prbs, int symbol_start)
{
    struct bb_grant grant = bb_grant_default(cell);
    grant.rnti = rnti;
    grant.harq_id = 0;
    grant.prb_start = prb_start;
    grant.prbs = prbs;
    grant.bwp_prbs = cell->prbs;
    grant.symbol_start = symbol_start;
    grant.symbols = BB_SYMBOLS - symbol_start;
    grant.dmrs.additional_position = 2;
    grant.coding = bb_tb_format_of(&grant);
    return grant;
}

/* A Msg3 is asked for again by a DCI alone. */
static void add_message(struct bb_mac_access *access, const struct bb_cell *cell, struct bb_slot_request *request,
                        struct bb_mac_procedure *procedure, int nth)
{
    bool is_msg2 = !procedure->has_msg3 && procedure->tries == 1;
    bool has_block = is_msg2 || procedure->has_msg3;
    int rnti = is_msg2 ? procedure->ra_rnti : procedure->rar.tc_rnti;
    int groups = bb_min(cell->prbs / BB_CORESET_GROUP_PRBS, BB_MOST_PROCEDURES);
    struct bb_pdu dci = {BB_PDCCH, !has_block,
                         .pdcch = {.coreset = {.groups = {groups, {(1u << groups) - 1}},
                                               .symbols = BB_ACCESS_CORESET_SYMBOLS,
                                               .dmrs_id = cell->pci,
                                               .bundle = BB_CCE_REGS},
                                   .rnti = rnti,
                                   .cce = nth * DCI_LEVEL,
                                   .level = DCI_LEVEL,
                                   .scrambling_id = cell->pci,
                                   .bits = {32, {(uint32_t)bb_random_next(&access->control->random)}}}};
    struct bb_pdu block = {BB_PDSCH, BB_ACCESS_HANDLE,
                           .grant =
                               common_grant(cell, rnti, nth * DOWNLINK_PRBS, DOWNLINK_PRBS, BB_ACCESS_CORESET_SYMBOLS)};
    struct bb_grant_fault fault;
    if (!bb_request_add(request, cell, &dci, &fault) || (has_block && !bb_request_add(request, cell, &block, &fault)))
        bb_log(BB_LOG_WARNING, "the cell cannot send to RNTI %d for random access: %s: %s", rnti, fault.key,
               fault.reason);
    else
        procedure->sending = &request->pdus[request->count - 1];
}

/* A slot that was not indicated, or whose result does not come, costs a try. */
static void expire(struct bb_mac_access *access, const struct bb_cell *cell, int64_t number,
                   struct bb_mac_procedure *procedure)
{
    int64_t since = number - procedure->number;
    if (procedure->phase == BB_DOWNLINK_DUE && llabs(since) > bb_rar_window_slots(cell))
        end(access, procedure, false);
    else if ((procedure->phase == BB_UPLINK_DUE && since > 0) ||
             (procedure->phase >= BB_UPLINK_DUE && llabs(since) > PATIENCE_SLOTS))
        try_again(access, procedure);
}

int bb_mac_access_add_downlink(struct bb_mac_access *access, const struct bb_cell cells[BB_DIRECTIONS],
                               struct bb_slot_request *request)
{
    const struct bb_cell *cell = &cells[BB_DOWNLINK];
    bool usable = !request->count && bb_cell_symbols(cell, request->number) == BB_ALL_SYMBOLS;
    int count = 0;
    EACH_PROCEDURE (procedure, access) {
        procedure->sending = NULL;
        expire(access, cell, request->number, procedure);
        if (usable && procedure->phase == BB_DOWNLINK_DUE && (count + 1) * DOWNLINK_PRBS <= cell->prbs &&
            !bb_request_has_dci(request, procedure->ra_rnti) &&
            make_appointment(access, &cells[BB_UPLINK], request->number, procedure))
            add_message(access, cell, request, procedure, count++);
    }
    return count * DOWNLINK_PRBS;
}

int bb_mac_access_add_uplink(struct bb_mac_access *access, const struct bb_cell *cell, struct bb_slot_request *request)
{
    int end_prb = 0;
    EACH_PROCEDURE (procedure, access) {
        if (procedure->phase != BB_UPLINK_DUE || procedure->number != request->number)
            continue;
        struct bb_pdu pdu = {procedure->has_msg3 ? BB_PUCCH : BB_PUSCH, .handle = BB_ACCESS_HANDLE};
        if (procedure->has_msg3) {
            pdu.pucch = (struct bb_pucch){procedure->rar.tc_rnti,
                                          .format = 1,
                                          .prb_start = procedure->prb_start,
                                          .prbs = 1,
                                          .symbols = BB_SYMBOLS,
                                          .hopping_id = cell->pci,
                                          .bits[BB_UCI_HARQ] = 1};
        } else {
            pdu.grant = common_grant(cell, procedure->rar.tc_rnti, procedure->prb_start, UPLINK_PRBS, 0);
            pdu.grant.retransmission = procedure->had_pusch;
        }
        struct bb_grant_fault fault;
        if (!bb_request_add(request, cell, &pdu, &fault))
            continue;
        procedure->phase = BB_RESULT_DUE;
        procedure->had_pusch = true;
        end_prb = bb_max(end_prb, procedure->prb_start + UPLINK_PRBS);
    }
    return end_prb;
}

static void write_msg4(const struct bb_mac_procedure *procedure, uint8_t *bytes, int length)
{
    /* RRCSetup in unaligned PER (TS 38.331 6.2.2), with SRB1 and its RLC bearer, and the defaults for all else. */
    static const uint8_t setup[] = {0x20, 0x40, 0x00, 0x22, 0x00, 0x04, 0x00, 0x00};
    memset(bytes, 0, (size_t)length);
    bytes = bb_subpdu_write(BB_DOWNLINK, bytes, BB_LCID_CONTENTION_RESOLUTION, procedure->identity, BB_IDENTITY_BYTES);
    bytes = bb_subpdu_write(BB_DOWNLINK, bytes, BB_LCID_CCCH, setup, sizeof setup);
    bb_subpdu_write(BB_DOWNLINK, bytes, BB_LCID_PADDING, NULL, 0);
}

void bb_mac_access_write_block(const struct bb_mac_access *access, const struct bb_pdu *pdu, uint8_t *bytes)
{
    for (const struct bb_mac_procedure *procedure = access->procedures;
         procedure < access->procedures + BB_MOST_PROCEDURES; procedure++)
        if (procedure->sending != pdu)
            continue;
        else if (procedure->has_msg3)
            write_msg4(procedure, bytes, pdu->grant.coding.tb_bytes);
        else
            bb_rar_write(&procedure->rar, bytes, pdu->grant.coding.tb_bytes);
}

/* NULL if none waits for that result. */
static struct bb_mac_procedure *find(struct bb_mac_access *access, int64_t number, int rnti)
{
    EACH_PROCEDURE (procedure, access)
        if (procedure->phase == BB_RESULT_DUE && procedure->number == number && procedure->rar.tc_rnti == rnti)
            return procedure;
    return NULL;
}

void bb_mac_access_take_msg3(struct bb_mac_access *access, int64_t number, const struct bb_fapi_result *pdu)
{
    struct bb_mac_procedure *procedure = find(access, number, pdu->rnti);
    const uint8_t *sdu = procedure ? bb_ccch_find(pdu->bytes, pdu->length) : NULL;
    if (sdu) {
        memcpy(procedure->identity, sdu, BB_IDENTITY_BYTES);
        procedure->has_msg3 = true;
        procedure->tries = 0;
    }
    if (procedure)
        try_again(access, procedure);
}

void bb_mac_access_take_ack(struct bb_mac_access *access, int64_t number, const struct bb_fapi_uci *pdu)
{
    const struct bb_uci_field *harq = &pdu->uci.fields[BB_UCI_HARQ];
    struct bb_mac_procedure *procedure = find(access, number, pdu->rnti);
    if (procedure && harq->ok && bb_bit_at(harq->words, 0))
        end(access, procedure, true);
    else if (procedure)
        try_again(access, procedure);
}

void bb_mac_access_take_refusal(struct bb_mac_access *access, int64_t number)
{
    EACH_PROCEDURE (procedure, access)
        if (procedure->phase == BB_RESULT_DUE && procedure->number == number)
            try_again(access, procedure);
}
