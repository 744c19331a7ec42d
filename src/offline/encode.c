/* Downlink blocks and control channels through the engine, into a recording. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "config/blocks_file.h"
#include "config/grants_file.h"
#include "offline/offer.h"
#include "offline/offline.h"
#include "offline/recording.h"
#include "phy/request.h"
#include "recording/writer.h"

struct encoding {
    struct bb_encode_options options;
    struct bb_cell_config *cell;
    struct bb_cell downlink;
    struct bb_blocks_file *blocks;
    struct bb_grants_file *grants;
    struct bb_recording *sounding;
    int64_t next_sounded; /* slot of that recording; BB_NEVER after its end */
    struct bb_engine *engine;
    struct bb_slot *spare; /* of the uplink */

    struct bb_block_line next;      /* that has been read, and not used yet */
    struct bb_slot_request request; /* of the slot that is being gathered */
    uint8_t *payloads;              /* of its blocks */
    int64_t pdus[BB_CHANNELS];      /* so far */

    struct bb_recording_writer *writer;
    void *silence;
    int64_t first_slot, next_written;
    struct bb_error output_error; /* its status is BB_OK until there is one */
    bool warned[UINT16_MAX + 1];  /* by RNTI */
};

static void warn_of_sounding(struct encoding *e, const struct bb_block *block)
{
    if (block->freshness == BB_SOUNDING_FRESH || e->warned[block->rnti])
        return;
    e->warned[block->rnti] = true;
    bb_log(BB_LOG_WARNING, "sfn %d slot %d: RNTI %d has %s, so its block is left out", block->sfn, block->slot,
           block->rnti, block->freshness == BB_SOUNDING_NONE ? "no sounding yet" : "a stale sounding");
}

static void write_slot(void *context, const struct bb_slot_result *result)
{
    struct encoding *e = context;
    if (result->direction != BB_DOWNLINK)
        return;
    for (int i = 0; i < result->block_count; i++)
        warn_of_sounding(e, &result->blocks[i]);
    /* A slot that only reserves REs has not been made. */
    bool is_made = result->block_count || result->results->transmits;
    for (; e->next_written <= result->number && !e->output_error.status && !*e->options.interrupted;
         e->next_written++) {
        bool is_sent = is_made && e->next_written == result->number;
        if (!e->downlink.array)
            bb_recording_writer_add(e->writer, is_sent ? result->host[BB_BUFFER_SAMPLES] : e->silence, is_sent,
                                    &e->output_error);
        else if (is_sent)
            bb_recording_writer_add_sections(e->writer, result->number, result->host, &e->output_error);
    }
}

static bool open_sounding(struct encoding *e, struct bb_error *error)
{
    e->next_sounded = BB_NEVER;
    if (!e->options.sounding_path)
        return true;
    if (e->cell->downlink.weighting != BB_WEIGHTS_SOUNDED)
        return bb_invalid(error, "--sounding needs precoding: zf, and cell '%s' has identity", e->cell->name);
    struct bb_cell_config srs = *e->cell;
    if (srs.cell.array)
        bb_cell_config_to_srs(&srs);
    if (!(e->sounding = bb_recording_open(e->options.sounding_path, srs.cell.array ? &srs : e->cell,
                                          BB_RECORDING_DECODE, -1, NULL, error)))
        return false;
    e->next_sounded = bb_recording_next(e->sounding);
    return true;
}

/* The engine gives both directions of a cell the same split. */
static bool choose_split(struct encoding *e, struct bb_error *error)
{
    struct bb_cell *cell = &e->cell->cell;
    enum bb_split own = cell->split;
    if (!bb_recording_writer_suit(e->options.output_path, e->cell, error))
        return false;
    enum bb_split split = cell->split;
    cell->split = own;
    if (!open_sounding(e, error))
        return false;
    if (e->sounding && cell->split != split)
        return bb_invalid(error, "cell '%s' has split 7.2, so --sounding and -o must both be captures, or both SigMF",
                          e->cell->name);
    cell->split = split;
    return true;
}

static bool open_inputs(struct encoding *e, const struct bb_chosen_cell *chosen, struct bb_error *error)
{
    if (!choose_split(e, error))
        return false;
    e->downlink = bb_cell_config_only_to_send(e->cell, e->options.grants_path);
    if ((e->options.grants_path && !(e->grants = bb_grants_file_open(e->options.grants_path, chosen->config,
                                                                     chosen->index, &e->downlink, error))) ||
        !(e->blocks = bb_blocks_file_open(e->options.blocks_path, chosen->config, chosen->index,
                                          e->sounding ? e->next_sounded : 0, error)) ||
        !bb_blocks_file_read(e->blocks, &e->next, error))
        return false;
    return e->next.payload ||
           bb_invalid(error, "%s holds no block of cell '%s'", e->options.blocks_path, e->cell->name);
}

static bool start(struct encoding *e, const struct bb_config *config, struct bb_error *error)
{
    e->first_slot = e->next_written = e->next.number;
    const struct bb_recording_writer_options output = {e->cell, .first_slot = e->first_slot};
    return (e->writer = bb_recording_writer_create(e->options.output_path, &e->downlink, &output, error)) &&
           (e->payloads = bb_memory_zeros(bb_most_block_bytes(&e->downlink), error)) &&
           (e->silence = bb_memory_zeros(bb_buffer_bytes(&e->downlink, BB_BUFFER_SAMPLES, false), error)) &&
           (e->engine = bb_engine_create(
                config, &(struct bb_engine_options){.polls = true, .deliver = write_slot, .context = e}, error));
}

/* Takes the SRS of the slots before `number`. */
static bool sound_until(struct encoding *e, int64_t number, struct bb_error *error)
{
    for (; e->next_sounded < number; e->next_sounded = bb_recording_next(e->sounding)) {
        e->spare =
            e->spare ? e->spare : bb_engine_reserve(e->engine, e->downlink.array ? bb_engine_srs(e->engine, 0) : 0);
        int read = bb_recording_read(e->sounding, bb_slot_samples(e->spare), error);
        if (read <= 0) {
            e->next_sounded = BB_NEVER;
            return read == 0;
        }
        if (!bb_sounding_symbols(&e->cell->sounding, e->next_sounded))
            continue;
        /* Slots in flight would keep banks from it. */
        if (!bb_engine_drain(e->engine, 0, error))
            return false;
        bb_engine_begin(e->engine, e->spare, e->next_sounded, NULL, 0);
        bb_engine_arrived(e->engine, e->spare, BB_ALL_SYMBOLS, bb_now_ns(), 0);
        e->spare = NULL;
        if (!bb_engine_drain(e->engine, 0, error))
            return false;
    }
    return true;
}

static bool add_control(struct encoding *e, struct bb_error *error)
{
    struct bb_grant_fault fault;
    return bb_request_add(&e->request, &e->downlink, &e->next.control, &fault) ||
           bb_invalid(error, "%s: %s", fault.key, fault.reason);
}

/* `bytes` are those of the slot's blocks so far. */
static bool take_block(struct encoding *e, struct bb_offer *offer, size_t *bytes, struct bb_error *error)
{
    const struct bb_block_line *block = &e->next;
    if (!e->sounding && bb_cell_uses_soundings(&e->downlink))
        return bb_invalid(error,
                          "cell '%s' has precoding: zf; give an uplink recording with its users' SRS as --sounding",
                          e->cell->name);
    if (!bb_offer_take(offer, block->rnti, block->bytes, block->line, error))
        return false;
    memcpy(e->payloads + *bytes, block->payload, block->bytes);
    *bytes += block->bytes;
    return true;
}

static bool gather(struct encoding *e, int64_t number, struct bb_error *error)
{
    struct bb_offer offer = {e->cell, &e->downlink, .request = &e->request};
    size_t bytes = 0;
    bb_cell_request(&e->request, e->cell, &e->downlink, number, BB_ALL_BUT_USERS);
    if (!bb_offer_make(&offer, e->grants, e->options.grants_path, error))
        return false;
    while (e->next.payload && e->next.number == number) {
        if (!(e->next.control.channel != BB_PDSCH ? add_control(e, error) : take_block(e, &offer, &bytes, error)))
            return bb_fail_at(error, "%s:%" PRId64 ": ", e->options.blocks_path, e->next.line);
        if (!bb_blocks_file_read(e->blocks, &e->next, error))
            return false;
    }
    return true;
}

static bool encode_slot(struct encoding *e, int64_t number, struct bb_error *error)
{
    int place = bb_engine_downlink(e->engine, 0);
    if (!gather(e, number, error) || !sound_until(e, number, error))
        return false;
    struct bb_slot *slot = bb_engine_reserve(e->engine, place);
    bb_engine_begin_request(e->engine, slot, &e->request, NULL);
    for (int id = 0; id < BB_CHANNELS; id++)
        e->pdus[id] += e->request.counts[id];
    const uint8_t *payload = e->payloads;
    for (int i = 0; i < e->request.counts[BB_PDSCH]; i++) {
        size_t bytes;
        uint8_t *room = bb_slot_payload(slot, i, &bytes);
        memcpy(room, payload, bytes);
        payload += bytes;
    }
    bb_engine_arrived(e->engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    return bb_engine_drain(e->engine, bb_engine_depth(e->engine, place) - 1, error);
}

static void sum_up(const struct encoding *e, struct bb_offline_totals *totals)
{
    const struct bb_cell_stats *stats = bb_engine_cell_stats(e->engine, bb_engine_downlink(e->engine, 0));
    int64_t left_out = (int64_t)bb_counter_get(&stats->blocks_failed),
            clipped = (int64_t)bb_counter_get(&stats->clipped);
    if (left_out)
        bb_log(BB_LOG_WARNING, "%" PRId64 " block%s left out, for want of a fresh sounding", left_out,
               left_out == 1 ? " was" : "s were");
    if (clipped)
        bb_log(BB_LOG_WARNING, "%" PRId64 " value%s of I or Q clipped; lower downlink.level_dbfs", clipped,
               bb_plural(clipped));
    totals->slots = e->next_written - e->first_slot;
    totals->blocks = totals->good_blocks = (int64_t)bb_counter_get(&stats->blocks_ok);
    totals->ssbs = e->pdus[BB_SSB];
    totals->dcis = e->pdus[BB_PDCCH];
    totals->csi_rs = e->pdus[BB_CSI_RS];
    totals->stats = e->options.stats ? bb_offline_stats_json(e->engine) : NULL;
}

/* Between two lines of the blocks file, the configuration and the grants file may have control channels to send. */
static int64_t next_slot(const struct encoding *e)
{
    int64_t next = e->next.number;
    if (next == e->first_slot)
        return next;
    if (bb_control_has(&e->cell->control, BB_DOWNLINK))
        for (next = e->request.number + 1;
             next < e->next.number && !bb_control_due_in(&e->cell->control, &e->downlink, next).channels;)
            next++;
    return e->grants ? bb_grants_file_next_control(e->grants, next) : next;
}

static bool encode(struct encoding *e, struct bb_error *error)
{
    bool fine = true;
    while (fine && e->next.payload && !e->output_error.status && !*e->options.interrupted)
        fine = encode_slot(e, next_slot(e), error);
    int64_t unused;
    fine = fine && bb_engine_drain(e->engine, 0, error) &&
           (!e->grants || bb_grants_file_finish(e->grants, &unused, error));
    if (e->output_error.status)
        *error = e->output_error;
    if (*e->options.interrupted)
        return bb_fail(error, "interrupted; nothing was written");
    if (!fine || e->output_error.status)
        return false;
    fine = bb_recording_writer_finish(e->writer, error);
    e->writer = NULL;
    return fine;
}

bool bb_encode_recording(struct bb_chosen_cell *chosen, const struct bb_encode_options *options,
                         struct bb_offline_totals *totals, struct bb_error *error)
{
    struct encoding e = {*options, .cell = chosen->alone.cells};
    bool done = open_inputs(&e, chosen, error) && start(&e, &chosen->alone, error) && encode(&e, error);
    if (done)
        sum_up(&e, totals);
    bb_recording_writer_discard(e.writer);
    bb_engine_destroy(e.engine);
    bb_recording_close(e.sounding);
    bb_grants_file_close(e.grants);
    bb_blocks_file_close(e.blocks);
    free(e.payloads);
    free(e.silence);
    return done;
}
