#include "emulator/ru_answers.h"

#include <stdlib.h>

#include "base/memory.h"
#include "emulator/ru_beams.h"

bool bb_ru_answers_open(struct bb_ru_answers *answers, struct bb_error *error)
{
    const struct bb_cell *cell = &answers->sender->config->cell;
    const struct bb_cell antennas = bb_cell_of_antennas(cell);
    if (!(answers->own = bb_ru_slot_create(cell)))
        return bb_fail(error, "out of memory");
    return !answers->emulator ||
           ((!bb_cell_has_prach_rows(cell) || (answers->prach = bb_ru_prach_create(cell, error))) &&
            (!cell->array ||
             (answers->antennas = bb_memory_zeros(bb_cell_row_offset(&antennas, BB_SYMBOLS, 0), error))));
}

void bb_ru_answers_close(struct bb_ru_answers *answers)
{
    bb_ru_slot_destroy(answers->own);
    bb_ru_prach_destroy(answers->prach);
    free(answers->antennas);
}

static struct bb_ru_cplane *lock(const struct bb_ru_answers *answers)
{
    if (!answers->port)
        return NULL;
    pthread_mutex_lock(&answers->port->lock);
    return answers->port->cplanes[BB_UPLINK];
}

static void unlock(const struct bb_ru_answers *answers)
{
    if (answers->port)
        pthread_mutex_unlock(&answers->port->lock);
}

bool bb_ru_answers_are_due(const struct bb_ru_answers *answers, int64_t number)
{
    const struct bb_ru_cplane *cplane = lock(answers);
    bool due = cplane && bb_ru_cplane_controls(cplane, number) && bb_ru_cplane_find(cplane, number);
    unlock(answers);
    return due;
}

/* The slot that has the sections of a kind. Under the lock. */
static const struct bb_ru_slot *slot_with(const struct bb_ru_answers *answers, enum bb_ru_kind kind)
{
    int64_t number = answers->own->number;
    const struct bb_ru_slot *slot = NULL;
    if (!answers->asked || (kind == BB_RU_PRACH && !answers->sender->config->fronthaul.wire.asks_for_prach)) {
        if (kind == BB_RU_DATA && answers->emulator)
            slot = bb_emulator_steering(answers->emulator, number);
        return slot ? slot : answers->own;
    }
    static const struct bb_ru_slot nothing;
    slot = bb_ru_cplane_find(answers->port->cplanes[BB_UPLINK], number);
    return slot ? slot : &nothing;
}

/* Of the C-plane that may still come for sections that begin at a symbol. */
static bool catch_up(const struct bb_ru_answers *answers, int symbol, struct bb_error *error)
{
    const struct bb_ru_cplane *cplane = lock(answers);
    int64_t closes_ns =
        cplane ? bb_ru_cplane_closes_ns(cplane, &answers->port->times[BB_UPLINK], answers->own->number, symbol) : 0;
    unlock(answers);
    return !cplane || bb_ru_port_catch_up(answers->port, closes_ns, error);
}

bool bb_ru_answers_begin(struct bb_ru_answers *answers, const struct bb_slot_request *request, struct bb_error *error)
{
    const struct bb_cell_config *config = answers->sender->config;
    const struct bb_beam_table *table = &config->beamforming.table;
    enum bb_all_prbs all_prbs = config->fronthaul.wire.all_prbs;
    unsigned symbols = bb_cell_symbols(&config->cell, request->number);
    bb_ru_slot_clear(answers->own, request->number);
    bb_ru_slot_add_carrier(answers->own, table, BB_RU_DATA, symbols, all_prbs);
    BB_EACH_BIT (symbol, answers->antennas ? bb_sounding_symbols(&request->sounding, request->number) : 0)
        bb_ru_slot_add_carrier(answers->own, table, BB_RU_SRS, 1U << symbol, all_prbs);
    BB_EACH_PDU (pdu, request, BB_PRACH)
        bb_ru_slot_add_occasion(answers->own, table, &pdu->prach);
    if (!catch_up(answers, __builtin_ctz(symbols), error))
        return false;
    const struct bb_ru_cplane *cplane = lock(answers);
    answers->asked = cplane && bb_ru_cplane_controls(cplane, request->number);
    unlock(answers);
    return true;
}

static bool covers(const struct bb_ru_section *section, enum bb_ru_kind kind, int symbol)
{
    return section->kind == kind && symbol >= section->symbol_start &&
           symbol < section->symbol_start + section->symbols;
}

static struct bb_ru_answer answer_to(const struct bb_ru_section *section, int64_t number, int symbol,
                                     const struct bb_cell *cell, const char *rows)
{
    return (struct bb_ru_answer){
        section->kind,
        section->port,
        number,
        symbol,
        section->id,
        section->prb_start,
        section->prbs,
        .bytes = (const uint8_t *)rows + bb_cell_prb_offset(cell, symbol, section->port, section->prb_start)};
}

/* The antennas' SRS are spread over the second eighth of their window, a burst at a time. */
static int64_t due_in_window(const struct bb_cell_config *config, const struct bb_ru_answer *srs)
{
    struct bb_window window = config->fronthaul.wire.ta4_srs;
    int burst = bb_sender_burst(&config->cell);
    int first = srs->port / burst * burst;
    double us = window.min_us + (window.max_us - window.min_us) / 8.0 * (1 + (double)first / config->cell.array);
    return bb_ru_ticks(srs->number,
                       (double)srs->symbol / BB_SYMBOLS + us * BB_US / (double)bb_cell_slot_ns(&config->cell));
}

static bool hold_srs(struct bb_ru_answers *answers, int symbol, struct bb_error *error)
{
    const struct bb_cell_config *config = answers->sender->config;
    const struct bb_cell antennas = bb_cell_of_antennas(&config->cell);
    const struct bb_ru_slot *slot = slot_with(answers, BB_RU_SRS);
    bool packed = false;
    BB_EACH_RU_SECTION (section, slot) {
        if (!covers(section, BB_RU_SRS, symbol))
            continue;
        if (!packed)
            bb_emulator_antennas(answers->emulator, symbol, answers->antennas);
        packed = true;
        struct bb_ru_answer srs = answer_to(section, slot->number, symbol, &antennas, answers->antennas);
        if (!bb_ru_sender_hold(answers->sender, &srs, due_in_window(config, &srs), error))
            return false;
    }
    return true;
}

bool bb_ru_answers_receive(struct bb_ru_answers *answers, int symbol, char *samples, struct bb_error *error)
{
    if (!catch_up(answers, symbol, error))
        return false;
    if (!answers->antennas)
        return true;
    lock(answers);
    const struct bb_ru_slot *slot = slot_with(answers, BB_RU_DATA);
    if (slot->section_count)
        bb_emulator_combine(answers->emulator, slot, symbol, samples);
    bool ok = hold_srs(answers, symbol, error);
    unlock(answers);
    return ok;
}

/* Sections that differ only in their elements and beams have one answer. */
bool bb_ru_answers_send(struct bb_ru_answers *answers, int symbol, int first_port, int ports, const char *samples,
                        struct bb_error *error)
{
    bool ok = true, answered[BB_MAX_ANTENNAS][BB_MAX_PRBS];
    memset(answered, 0, (size_t)ports * sizeof answered[0]);
    lock(answers);
    const struct bb_ru_slot *slot = slot_with(answers, BB_RU_DATA);
    BB_EACH_RU_SECTION (section, slot) {
        int port = section->port - first_port;
        if (!ok || port < 0 || port >= ports || !covers(section, BB_RU_DATA, symbol) ||
            !memchr(&answered[port][section->prb_start], false, (size_t)section->prbs))
            continue;
        memset(&answered[port][section->prb_start], true, (size_t)section->prbs);
        struct bb_ru_answer data = answer_to(section, slot->number, symbol, &answers->own->cell, samples);
        ok = bb_ru_sender_queue(answers->sender, &data, error);
    }
    unlock(answers);
    return ok && bb_ru_sender_push(answers->sender, false, error);
}

bool bb_ru_answers_end(struct bb_ru_answers *answers, struct bb_error *error)
{
    int64_t number = answers->own->number;
    struct bb_ru_cplane *cplane = lock(answers);
    if (answers->prach)
        bb_ru_prach_order(answers->prach, slot_with(answers, BB_RU_PRACH));
    for (struct bb_ru_slot *past; cplane && (past = bb_ru_cplane_take(cplane, number + 1));)
        bb_ru_cplane_give_back(cplane, past);
    unlock(answers);
    return !answers->prach || bb_ru_prach_send(answers->prach, answers->emulator, number, answers->sender, error);
}

static bool find_recorded_port(const struct bb_cell_config *config, int radio, const struct bb_oran_message *message,
                               struct bb_ru_answer *answer)
{
    const struct bb_wire *wire = &config->fronthaul.wire;
    const struct bb_cell *cell = &config->cell;
    int ports = !message->filter ? cell->array : answer->filter && bb_cell_has_prach_rows(cell) ? cell->antennas : 0;
    answer->port = bb_ru_port_among(wire, BB_UPLINK, answer->filter ? &wire->prach_eaxc : &wire->srs_eaxc, ports,
                                    message->eaxc, radio);
    return answer->port != BB_RU_NO_PORT;
}

/* The daemon keeps a long preamble's rows until the slot in which it ends. */
bool bb_ru_hold_recorded(void *sender, int radio, int64_t number, struct bb_oran_message message,
                         struct bb_error *error)
{
    const struct bb_cell_config *config = ((struct bb_ru_sender *)sender)->config;
    struct bb_iq_format format = config->fronthaul.wire.formats[BB_UPLINK];
    struct bb_ru_answer answer = {message.filter ? BB_RU_PRACH : BB_RU_SRS, .number = number,
                                  .filter = bb_oran_prach_filter(message.filter)};
    if (!find_recorded_port(config, radio, &message, &answer))
        return true;
    int row_prbs = answer.filter ? bb_prach_filter_prbs(&config->cell, answer.filter) : config->cell.prbs;
    for (struct bb_oran_section section; bb_oran_next_data(&message, format, row_prbs, &section);) {
        if (section.compression_header != bb_oran_compression_header(format) || section.every_other ||
            section.symbol >= BB_SYMBOLS || section.first_prb + section.prbs > row_prbs)
            break;
        answer = (struct bb_ru_answer){answer.kind,       answer.port,  number,        section.symbol, section.id,
                                       section.first_prb, section.prbs, answer.filter, section.samples};
        if (!bb_ru_sender_hold(sender, &answer, answer.filter ? bb_ru_ticks(number, 1) : due_in_window(config, &answer),
                               error))
            return false;
    }
    return true;
}
