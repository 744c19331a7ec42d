#include "emulator/ru_uplink.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "config/cell_request.h"
#include "kernels/ofdm/cpu/ifft.h"
#include "phy/sch/block.h"

enum { RETRY_NS = 20 * BB_MS, PATIENCE_SECONDS = 10, FADING_SLOTS = 32 };

struct run {
    struct bb_ru_uplink *ru;
    struct bb_slot_request *request;
    char *samples, *floats;
    int64_t start_ns; /* when the first slot began on the air; 0 until something is to be sent */
    double slot_ns;
    struct bb_ru_answers answers; /* with split 7.2 */
    int64_t least_behind_ns;      /* of the packets of the slot in hand */
    int64_t behind_ns;            /* the same of recent slots, fading */
};

static void note_sent(struct bb_ru_uplink *ru)
{
    const struct bb_results *sent = bb_emulator_sent(ru->emulator);
    for (int i = 0; i < sent->block_count; i++)
        ru->blocks_sent += sent->blocks[i].tb_bits > 0;
    ru->pucchs_sent += sent->pucch_count;
    ru->preambles_sent += sent->preamble_count;
    if (!ru->blocks)
        return;
    flockfile(ru->blocks);
    for (int i = 0; i < sent->block_count; i++)
        bb_block_print(ru->blocks, ru->config->name, &sent->blocks[i]);
    bb_pucch_print(ru->blocks, ru->config->name, sent, 0);
    bb_prach_print(ru->blocks, ru->config->name, sent, 0);
    funlockfile(ru->blocks);
}

static bool emulate_slot(struct run *p, int64_t number, bool uplink, struct bb_error *error)
{
    struct bb_ru_uplink *ru = p->ru;
    if (ru->link)
        bb_side_channel_take(ru->link, BB_UPLINK, number, p->request);
    else
        bb_cell_request(p->request, ru->config, &ru->config->cell, number,
                        ru->grants || number < ru->first_granted ? BB_ALL_BUT_USERS : BB_ALL_CHANNELS);
    if (ru->grants && !bb_grants_file_fill(ru->grants, p->request, error))
        return false;
    if (!uplink && !ru->record)
        return true;
    char *samples = ru->config->cell.array ? NULL : p->samples; /* the streams must wait for their weights */
    if (ru->du) {
        if (!bb_recorded_du_run(ru->du, p->request, error))
            return false;
    } else if (ru->link) {
        struct bb_ue_signal signals[BB_MAX_PDUS];
        bb_side_channel_answer(ru->link, p->request, signals);
        bb_emulator_play(ru->emulator, p->request, signals, samples);
    } else {
        bb_emulator_send(ru->emulator, p->request, samples);
    }
    note_sent(ru);
    return true;
}

/* Floats come at any level, so each slot is scaled until its peak fills the 16 bits. */
static void narrow_slot(struct run *p)
{
    int count = (int)(bb_cell_row_offset(&p->ru->replay_cell, BB_SYMBOLS, 0) / sizeof(float));
    const float *values = (const float *)p->floats;
    float peak = 0;
    for (int i = 0; i < count; i++)
        if (isfinite(values[i]) && fabsf(values[i]) > peak)
            peak = fabsf(values[i]);
    bb_to_int16_plain(values, count, peak > 0 ? INT16_MAX / peak : 0, (int16_t *)p->samples);
    memset(p->floats, 0, (size_t)count * sizeof *values); /* the next slot may have shorter prefixes */
}

/* A slot that a capture lacks takes its time, and is not sent. */
static bool replay_slot(struct run *p, int64_t number, bool *uplink, struct bb_error *error)
{
    bb_request_clear(p->request, number);
    if (bb_recording_next(p->ru->replay) > p->ru->replay_first + p->ru->slots_done) {
        *uplink = false;
        return true;
    }
    int read = bb_recording_read(p->ru->replay, p->floats ? p->floats : p->samples, error);
    if (read > 0 && p->floats)
        narrow_slot(p);
    p->ru->reached_end = read == 0;
    return read >= 0;
}

/* `slots` counts from the start of the first. A recording only takes note. */
static void sleep_until(struct run *p, double slots)
{
    struct bb_ru_uplink *ru = p->ru;
    if (ru->record) {
        bb_recording_writer_set_time(ru->record, ru->first_slot, (int64_t)(slots * p->slot_ns));
        return;
    }
    int64_t due_ns = p->start_ns + (int64_t)(slots * p->slot_ns), now_ns;
    while ((now_ns = bb_now_ns()) < due_ns && !atomic_load(ru->stop))
        bb_sleep_until(bb_min64(due_ns, now_ns + 100 * BB_MS));
}

/* Sends what is held, as it falls due up to a moment. */
static bool release_until(struct run *p, double slots, struct bb_error *error)
{
    struct bb_ru_sender *sender = p->ru->sender;
    while (sender && sender->held.first && !atomic_load(p->ru->stop)) {
        double due =
            (double)(sender->held.first->key - bb_ru_ticks(p->ru->first_slot - sender->shift, 0)) / BB_RU_SLOT_TICKS;
        if (due > slots)
            break;
        sleep_until(p, due);
        if (!bb_ru_sender_release(sender, error))
            return false;
    }
    return true;
}

/* With no downlink, nobody else empties the socket during a long wait. */
static bool listen_until(const struct run *p, double slots, struct bb_error *error)
{
    struct bb_ru_port *port = p->ru->port;
    int64_t until_ns = p->start_ns + (int64_t)(slots * p->slot_ns) - BB_MS;
    for (int64_t now_ns; port && !port->shared && (now_ns = bb_now_ns()) < until_ns && !atomic_load(p->ru->stop);)
        if (!bb_ru_port_poll(port, bb_min64(until_ns, now_ns + 100 * BB_MS), &(struct bb_poll_result){0}, error))
            return false;
    return true;
}

static bool wait_for(struct run *p, double slots, struct bb_error *error)
{
    if (!release_until(p, slots, error) || !listen_until(p, slots, error))
        return false;
    sleep_until(p, slots);
    int64_t behind_ns = p->ru->record ? 0 : bb_now_ns() - p->start_ns - (int64_t)(slots * p->slot_ns);
    p->ru->most_behind_ns = bb_max64(p->ru->most_behind_ns, behind_ns);
    p->least_behind_ns = bb_min64(p->least_behind_ns, behind_ns);
    return true;
}

static void tell_time(const struct run *p)
{
    if (p->ru->port && p->start_ns)
        bb_ru_port_set_time(p->ru->port, p->ru->first_slot, p->start_ns, p->behind_ns);
}

/* The first burst of a symbol has it received. */
static bool send_burst(struct run *p, int symbol, int first, int count, struct bb_error *error)
{
    const struct bb_cell *cell = &p->ru->config->cell;
    if (cell->split == BB_SPLIT_8)
        return bb_sender_send(p->ru->sender->radios[0], p->request->number, symbol, first, count,
                              p->samples + bb_cell_row_offset(cell, symbol, first), error);
    return (first > 0 || bb_ru_answers_receive(&p->answers, symbol, p->samples, error)) &&
           bb_ru_answers_send(&p->answers, symbol, first, count, p->samples, error);
}

/* Repeats the first antenna of the first symbol for as long as the network says that nobody listens, so that a daemon
 * started a moment ago misses nothing. That antenna then counts as sent. */
static bool await_daemon(struct run *p, int symbol, struct bb_error *error)
{
    struct bb_ru_uplink *ru = p->ru;
    const char *address = ru->config->fronthaul.listen.text;
    for (int tries = 0; !atomic_load(ru->stop); tries++) {
        if (!(tries && p->answers.own ? bb_ru_answers_send(&p->answers, symbol, 0, 1, p->samples, error)
                                      : send_burst(p, symbol, 0, 1, error)) ||
            !bb_ru_sender_push(ru->sender, true, error))
            return false;
        if (!bb_sender_take_refusal(ru->sender->radios[0]))
            break;
        if (tries == BB_SECOND / RETRY_NS)
            bb_log(BB_LOG_INFO, "cell %s: waiting for a daemon on %s", ru->config->name, address);
        if (tries == PATIENCE_SECONDS * BB_SECOND / RETRY_NS)
            return bb_fail(error, "cell %s: nothing listens on %s; is bbpoold running?", ru->config->name, address);
        bb_sleep_until(bb_now_ns() + RETRY_NS);
    }
    return true;
}

static bool send_symbols(struct run *p, int first_symbol, struct bb_error *error)
{
    const struct bb_ru_uplink *ru = p->ru;
    const struct bb_cell *cell = &ru->config->cell;
    int per_burst = ru->record ? cell->antennas : bb_sender_burst(cell);
    double slots_before = (double)ru->slots_done;
    bool first = !p->start_ns && !ru->record;
    if (first && !await_daemon(p, first_symbol, error))
        return false;
    if (first)
        p->start_ns =
            bb_now_ns() - (int64_t)((slots_before + (first_symbol + 1.0 / cell->antennas) / BB_SYMBOLS) * p->slot_ns);
    tell_time(p);
    p->least_behind_ns = BB_NEVER;
    for (int symbol = first_symbol; symbol < BB_SYMBOLS; symbol++)
        for (int antenna = first && symbol == first_symbol; antenna < cell->antennas; antenna += per_burst) {
            int count = bb_min(per_burst, cell->antennas - antenna);
            if (!wait_for(p, slots_before + (symbol + (double)(antenna + count) / cell->antennas) / BB_SYMBOLS,
                          error) ||
                !send_burst(p, symbol, antenna, count, error))
                return false;
        }
    if (p->least_behind_ns != BB_NEVER)
        p->behind_ns = bb_max64(p->least_behind_ns, p->behind_ns - p->behind_ns / FADING_SLOTS);
    tell_time(p);
    return true;
}

static bool send_slot(struct run *p, struct bb_error *error)
{
    struct bb_ru_uplink *ru = p->ru;
    int first_symbol = __builtin_ctz(bb_cell_uplink_symbols(&ru->config->cell, p->request->number));
    bool has_sections = p->answers.own != NULL;
    if ((p->answers.port && p->start_ns &&
         !wait_for(p, (double)ru->slots_done + (double)first_symbol / BB_SYMBOLS, error)) ||
        (has_sections && !bb_ru_answers_begin(&p->answers, p->request, error)) ||
        !send_symbols(p, first_symbol, error) || (has_sections && !bb_ru_answers_end(&p->answers, error)))
        return false;
    for (int i = 0; i < BB_COUNT(ru->lists) && !ru->slots_sent && !ru->record; i++)
        if (ru->lists[i] && !bb_file_publish(ru->lists[i], error))
            return false;
    ru->slots_sent++;
    return bb_ru_sender_push(ru->sender, true, error);
}

/* The C-plane may ask for an S slot in which the users have nothing to send. That is known once its window closes. */
static bool find_if_sent(struct run *p, int64_t number, bool *uplink, struct bb_error *error)
{
    const struct bb_ru_uplink *ru = p->ru;
    const struct bb_cell_config *config = ru->config;
    unsigned symbols = bb_cell_uplink_symbols(&config->cell, number);
    *uplink = symbols == BB_ALL_SYMBOLS || bb_cell_config_has_work_in(config, number) ||
              (config->cell.array && bb_sounding_symbols(&config->sounding, number)) ||
              (ru->emulator && bb_emulator_goes_on(ru->emulator, number));
    if (*uplink || !symbols || !p->answers.port || !p->start_ns)
        return true;
    double lead = (double)config->fronthaul.wire.t1a_cp_ul.min_us * BB_US / (double)bb_cell_slot_ns(&config->cell);
    if (!wait_for(p, (double)ru->slots_done + (double)__builtin_ctz(symbols) / BB_SYMBOLS - lead, error) ||
        !bb_ru_port_catch_up(ru->port, BB_NEVER, error))
        return false;
    *uplink = bb_ru_answers_are_due(&p->answers, number);
    return true;
}

/* A capture has every slot with uplink symbols. */
static bool run_slot(struct run *p, int64_t number, struct bb_error *error)
{
    struct bb_ru_uplink *ru = p->ru;
    bool uplink, has_symbols = bb_cell_uplink_symbols(&ru->config->cell, number) != 0;
    if (!find_if_sent(p, number, &uplink, error) ||
        !(ru->replay ? replay_slot(p, number, &uplink, error) : emulate_slot(p, number, uplink, error)))
        return false;
    if (ru->reached_end)
        return true;
    if (ru->record && !bb_recording_writer_add(ru->record, p->samples, has_symbols && !ru->sender, error))
        return false;
    return !(ru->record ? has_symbols && ru->sender : uplink) || send_slot(p, error);
}

static bool run_slots(struct run *p, struct bb_error *error)
{
    struct bb_ru_uplink *ru = p->ru;
    tell_time(p);
    for (; ru->slots_done < ru->slots && !atomic_load(ru->stop); ru->slots_done++) {
        if (p->start_ns && bb_now_ns() - p->start_ns > ru->most_ns)
            break;
        if (!run_slot(p, ru->first_slot + ru->slots_done, error))
            return false;
        if (ru->reached_end)
            break;
    }
    ru->elapsed_ns = p->start_ns ? bb_now_ns() - p->start_ns : 0;
    ru->end_ns = p->start_ns + (int64_t)((double)ru->slots_done * p->slot_ns);
    return !ru->slots_sent ||
           release_until(p, (double)ru->slots_done + (ru->config->cell.array ? BB_MAX_LEAD_SLOTS : 0), error);
}

bool bb_ru_uplink_run(struct bb_ru_uplink *ru, struct bb_error *error)
{
    const struct bb_cell_config *config = ru->config;
    double scale = ru->record ? 1 : config->fronthaul.time_scale;
    struct run p = {ru, .start_ns = ru->start_ns, .slot_ns = floor((double)bb_cell_slot_ns(&config->cell) * scale)};
    size_t bytes = bb_cell_slot_bytes(&config->cell);
    bool floats = ru->replay && ru->replay_cell.sample_format == BB_SAMPLES_CF32;
    if (config->cell.split == BB_SPLIT_7_2)
        p.answers = (struct bb_ru_answers){ru->sender, ru->port, .emulator = ru->emulator};
    bool ok = (p.request = bb_memory_zeros(sizeof *p.request, error)) &&
              (p.samples = bb_memory_allocate(bytes, true, error)) &&
              (!floats || (p.floats = bb_memory_allocate(2 * bytes, true, error))) &&
              (!p.answers.sender || bb_ru_answers_open(&p.answers, error)) && run_slots(&p, error);
    bb_ru_answers_close(&p.answers);
    free(p.request);
    free(p.samples);
    free(p.floats);
    return ok;
}
