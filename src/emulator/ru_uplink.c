#include "emulator/ru_uplink.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "config/cell_request.h"
#include "kernels/ofdm/cpu/ifft.h"
#include "phy/sch/block.h"

enum { RETRY_NS = 20 * BB_MS, PATIENCE_SECONDS = 10 };

struct run {
    struct bb_ru_uplink *ru;
    struct bb_slot_request *request;
    char *samples, *floats;
    int64_t start_ns; /* when the first slot began on the air; 0 until something is to be sent */
    double slot_ns;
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
                        ru->grants ? BB_ALL_BUT_USERS : BB_ALL_CHANNELS);
    if (ru->grants && !bb_grants_file_fill(ru->grants, p->request, error))
        return false;
    if (!uplink && !ru->record)
        return true;
    if (ru->link) {
        struct bb_ue_signal signals[BB_MAX_PDUS];
        bb_side_channel_answer(ru->link, p->request, signals);
        bb_emulator_play(ru->emulator, p->request, signals, p->samples);
    } else {
        bb_emulator_send(ru->emulator, p->request, p->samples);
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
static bool replay_slot(struct run *p, bool *uplink, struct bb_error *error)
{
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

/* `slots` counts from the start of the first. */
static void wait_for(struct run *p, double slots)
{
    int64_t due_ns = p->start_ns + (int64_t)(slots * p->slot_ns), now_ns;
    while ((now_ns = bb_now_ns()) < due_ns && !atomic_load(p->ru->stop))
        bb_sleep_until(bb_min64(due_ns, now_ns + 100 * BB_MS));
    p->ru->most_behind_ns = bb_max64(p->ru->most_behind_ns, now_ns - due_ns);
}

/* Repeats the first antenna of the first symbol for as long as the network says that nobody listens, so that a daemon
 * started a moment ago misses nothing. That antenna then counts as sent. */
static bool await_daemon(struct run *p, int64_t number, int symbol, struct bb_error *error)
{
    struct bb_ru_uplink *ru = p->ru;
    const char *address = ru->config->fronthaul.listen.text;
    for (int tries = 0; !atomic_load(ru->stop); tries++) {
        if (!bb_sender_send(ru->sender, number, symbol, 0, 1,
                            p->samples + bb_cell_row_offset(&ru->config->cell, symbol, 0), error) ||
            !bb_sender_flush(ru->sender, error))
            return false;
        if (!bb_sender_take_refusal(ru->sender))
            break;
        if (tries == BB_SECOND / RETRY_NS)
            bb_log(BB_LOG_INFO, "cell %s: waiting for a daemon on %s", ru->config->name, address);
        if (tries == PATIENCE_SECONDS * BB_SECOND / RETRY_NS)
            return bb_fail(error, "cell %s: nothing listens on %s; is bbpoold running?", ru->config->name, address);
        bb_sleep_until(bb_now_ns() + RETRY_NS);
    }
    return true;
}

static bool send_slot(struct run *p, int64_t number, struct bb_error *error)
{
    struct bb_ru_uplink *ru = p->ru;
    const struct bb_cell *cell = &ru->config->cell;
    int per_burst = bb_sender_burst(cell);
    double slots_before = (double)(number - ru->first_slot);
    bool first = !p->start_ns;
    int first_symbol = __builtin_ctz(bb_cell_uplink_symbols(cell, number));
    if (first && !await_daemon(p, number, first_symbol, error))
        return false;
    if (first)
        p->start_ns =
            bb_now_ns() - (int64_t)((slots_before + (first_symbol + 1.0 / cell->antennas) / BB_SYMBOLS) * p->slot_ns);
    for (int symbol = first_symbol; symbol < BB_SYMBOLS; symbol++)
        for (int antenna = first && symbol == first_symbol; antenna < cell->antennas; antenna += per_burst) {
            int count = bb_min(per_burst, cell->antennas - antenna);
            wait_for(p, slots_before + (symbol + (double)(antenna + count) / cell->antennas) / BB_SYMBOLS);
            if (!bb_sender_send(ru->sender, number, symbol, antenna, count,
                                p->samples + bb_cell_row_offset(cell, symbol, antenna), error))
                return false;
        }
    for (int i = 0; i < BB_COUNT(ru->lists) && !ru->slots_sent; i++)
        if (ru->lists[i] && !bb_file_publish(ru->lists[i], error))
            return false;
    ru->slots_sent++;
    return bb_sender_flush(ru->sender, error);
}

static bool run_slots(struct run *p, struct bb_error *error)
{
    struct bb_ru_uplink *ru = p->ru;
    for (; ru->slots_done < ru->slots && !atomic_load(ru->stop); ru->slots_done++) {
        int64_t number = ru->first_slot + ru->slots_done;
        bool uplink = bb_cell_uplink_symbols(&ru->config->cell, number) == BB_ALL_SYMBOLS ||
                      bb_cell_config_has_work_in(ru->config, number) ||
                      (ru->emulator && bb_emulator_goes_on(ru->emulator, number));
        if (p->start_ns && bb_now_ns() - p->start_ns > ru->most_ns)
            break;
        if (!(ru->replay ? replay_slot(p, &uplink, error) : emulate_slot(p, number, uplink, error)))
            return false;
        if (ru->reached_end)
            break;
        bool sent = bb_cell_uplink_symbols(&ru->config->cell, number) != 0;
        if (ru->record ? !bb_recording_writer_add(ru->record, p->samples, sent, error)
                       : uplink && !send_slot(p, number, error))
            return false;
        if (ru->prach && (ru->record ? sent : uplink) &&
            !bb_ru_prach_send(ru->prach, ru->emulator, p->request,
                              ru->record ? bb_recording_writer_sender(ru->record) : ru->sender, error))
            return false;
    }
    ru->elapsed_ns = p->start_ns ? bb_now_ns() - p->start_ns : 0;
    ru->end_ns = p->start_ns + (int64_t)((double)ru->slots_done * p->slot_ns);
    return true;
}

bool bb_ru_uplink_run(struct bb_ru_uplink *ru, struct bb_error *error)
{
    const struct bb_cell_config *config = ru->config;
    struct run p = {ru, .start_ns = ru->start_ns,
                    .slot_ns = floor((double)bb_cell_slot_ns(&config->cell) * config->fronthaul.time_scale)};
    size_t bytes = bb_cell_slot_bytes(&config->cell);
    bool floats = ru->replay && ru->replay_cell.sample_format == BB_SAMPLES_CF32;
    bool ok = (p.request = bb_memory_zeros(sizeof *p.request, error)) &&
              (p.samples = bb_memory_allocate(bytes, true, error)) &&
              (!floats || (p.floats = bb_memory_allocate(2 * bytes, true, error))) && run_slots(&p, error);
    free(p.request);
    free(p.samples);
    free(p.floats);
    return ok;
}
