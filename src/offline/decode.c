/* An uplink recording through the engine. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "config/grants_file.h"
#include "offline/dump.h"
#include "offline/offline.h"
#include "offline/phase_search.h"
#include "offline/recording.h"
#include "phy/prach/carry.h"
#include "report/progress.h"

enum { GAINS = 64 }; /* more than the slots in flight */

struct tally {
    int64_t blocks, good, detected;
    int64_t pucchs, pucchs_detected, occasions, preambles;
};

struct decoding {
    struct bb_decode_options options;
    struct bb_cell_config *cell;
    struct bb_recording *recording;
    struct bb_grants_file *grants;
    struct bb_phase_search search;
    struct bb_engine *engine; /* the search's leader */
    struct bb_slot_request request;
    struct bb_prach_carry carry;
    bool carried;      /* the request continues a PRACH occasion */
    bool requested;    /* some slot has had more than sounding */
    int64_t occasions; /* that have been asked for */

    /* The lines of a slot that is being tried, which a better result replaces. */
    FILE *tried;
    char *tried_text;
    size_t tried_bytes;
    struct tally tally, before_slot;

    float gains_db[GAINS]; /* of the slots in flight, in their order */
    int64_t slots, begun, delivered;
    struct bb_error output_error, engine_error; /* the status is BB_OK until there is one */
    bool to_terminal;
};

static void show_progress(const struct decoding *d)
{
    char share[16] = "";
    int64_t total = bb_recording_status(d->recording).bytes_total;
    if (total)
        snprintf(share, sizeof share, "%3d %%  ", (int)(100 * bb_recording_status(d->recording).bytes_read / total));
    bb_progress_show(false, "%s%" PRId64 " slots, %" PRId64 " of %" PRId64 " blocks good", share, d->slots,
                     d->tally.good, d->tally.blocks);
}

static void check_output(struct decoding *d)
{
    if (ferror(stdout) && !d->output_error.status)
        bb_error_set(&d->output_error, BB_FAILED, "cannot write to standard output: %s", strerror(errno));
}

static void print_slot(void *context, const struct bb_slot_result *result)
{
    struct decoding *d = context;
    bool trying = d->search.count > 1;
    float gain_db = d->gains_db[d->delivered % GAINS];
    d->delivered += !trying;
    if (d->to_terminal)
        bb_progress_clear();
    if (trying) {
        rewind(d->tried);
        d->tally = d->before_slot;
    }
    for (int i = 0; i < result->block_count; i++) {
        struct bb_block block = result->blocks[i];
        block.measured.power_dbfs -= gain_db;
        bb_block_print(trying ? d->tried : stdout, d->cell->name, &block);
        if (!block.tb_bits) /* it has only UCI */
            continue;
        d->tally.blocks++;
        d->tally.good += block.crc_ok;
        d->tally.detected += block.measured.detected;
    }
    for (int i = 0; i < result->results->pucch_count; i++)
        d->tally.pucchs_detected += result->results->pucchs[i].detected;
    d->tally.pucchs += result->results->pucch_count;
    d->tally.occasions += result->results->occasions;
    d->tally.preambles += result->results->preamble_count;
    FILE *out = trying ? d->tried : stdout;
    bb_pucch_print(out, d->cell->name, result->results, gain_db);
    bb_prach_print(out, d->cell->name, result->results, gain_db);
    check_output(d);
    if (d->options.dump_folder && result->block_count > 0 && !d->output_error.status)
        bb_dump_slot(d->options.dump_folder, result, gain_db, &d->output_error);
}

static bool open_inputs(struct decoding *d, const struct bb_chosen_cell *chosen, struct bb_error *error)
{
    if (!d->options.grants_path && d->cell->user_count == 0 && !bb_control_has(&d->cell->control, BB_UPLINK))
        return bb_invalid(error, "%s: cell '%s' has no uplink.users; add them, or give --grants", chosen->path,
                          d->cell->name);
    if (d->options.dump_folder && bb_cell_is_sounded(&d->cell->cell))
        return bb_invalid(error, "--dump shows the channel from DM-RS, and cell '%s' has channel_from: srs",
                          d->cell->name);
    d->cell->downlink.max_layers = 0;
    if (d->options.grants_path) {
        d->cell->cell.max_layers = bb_cell_layer_room(&d->cell->cell);
        d->cell->cell.has_prach |= d->cell->cell.split == BB_SPLIT_8;
        bb_cell_config_allow_harq(d->cell);
        if (!(d->grants =
                  bb_grants_file_open(d->options.grants_path, chosen->config, chosen->index, &d->cell->cell, error)))
            return false;
    }
    d->recording = bb_recording_open(d->options.recording_path, d->cell, BB_RECORDING_DECODE, d->options.first_slot,
                                     d->grants, error);
    if (!d->recording)
        return false;
    d->options.first_slot = bb_recording_next(d->recording);
    return !d->options.dump_folder || bb_dump_prepare(d->options.dump_folder, error);
}

static bool start_engine(struct decoding *d, const struct bb_config *config, struct bb_error *error)
{
    /* Finding the fastest FFT takes longer than decoding a short recording does. */
    struct bb_engine_options options = {.tuned = bb_recording_status(d->recording).bytes_total > INT64_C(1) << 30,
                                        .dump = d->options.dump_folder != NULL,
                                        .polls = true,
                                        .deliver = print_slot,
                                        .context = d};
    int64_t carriers_hz[BB_MOST_CARRIERS];
    int carriers = bb_recording_carriers(d->recording, carriers_hz);
    if (!bb_phase_search_start(&d->search, config, carriers_hz, carriers, d->cell->cell.carrier_hz != 0, &options,
                               error))
        return false;
    d->engine = d->search.leader->engine;
    return (d->tried = open_memstream(&d->tried_text, &d->tried_bytes)) || bb_fail(error, "out of memory");
}

static bool read_request(struct decoding *d, int64_t number, struct bb_error *error)
{
    bb_cell_request(&d->request, d->cell, &d->cell->cell, number, d->grants ? BB_ALL_BUT_USERS : BB_ALL_CHANNELS);
    if (d->grants && !bb_grants_file_fill(d->grants, &d->request, error))
        return false;
    d->occasions += d->request.counts[BB_PRACH];
    d->requested |= d->request.count > d->request.counts[BB_SRS];
    d->carried = bb_prach_is_carried(&d->carry, number);
    bb_prach_carry_on(&d->carry, &d->cell->cell, &d->request);
    return true;
}

/* The scheduler issues only a little ahead, so the devices would run dry while a slot is read. */
static void step_engine(void *context)
{
    struct decoding *d = context;
    int64_t again_ns;
    if (!d->engine_error.status)
        bb_engine_step(d->engine, &again_ns, &d->engine_error);
}

/* An engine that has failed can only be destroyed. */
static bool drain(struct decoding *d, int slots, struct bb_error *error)
{
    if (!d->engine_error.status)
        bb_engine_drain(d->engine, slots, &d->engine_error);
    return bb_error_check(&d->engine_error, error);
}

static bool try_slot(struct decoding *d, struct bb_slot *slot, struct bb_error *error)
{
    d->before_slot = d->tally;
    if (!bb_phase_search_run(&d->search, slot, &d->request, &d->engine_error))
        return bb_error_check(&d->engine_error, error);
    d->engine = d->search.leader->engine;
    d->delivered++;
    if (fflush(d->tried) != 0)
        return bb_fail(error, "out of memory");
    fwrite(d->tried_text, 1, d->tried_bytes, stdout);
    check_output(d);
    return true;
}

static bool feed_slot(struct decoding *d, struct bb_slot *slot, int missing, struct bb_error *error)
{
    d->gains_db[d->begun++ % GAINS] = bb_recording_status(d->recording).gain_db;
    if (d->search.count > 1)
        return try_slot(d, slot, error);
    bb_engine_begin_request(d->engine, slot, &d->request, NULL);
    bb_engine_arrived(d->engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), missing);
    bool is_awaited = bb_is_awaited(&d->request, &d->carry, d->carried);
    return drain(d, is_awaited ? 0 : bb_min(bb_engine_depth(d->engine, 0), GAINS) - 1, error);
}

static bool feed_slots(struct decoding *d, struct bb_error *error)
{
    bb_recording_set_poll_hook(d->recording, (struct bb_poll_hook){step_engine, d});
    struct bb_slot *slot = bb_engine_reserve(d->engine, 0);
    while (!d->output_error.status) {
        int64_t number = bb_recording_next(d->recording);
        int read = bb_recording_read(d->recording, bb_slot_samples(slot), error);
        if (read <= 0 || d->engine_error.status)
            return read >= 0;
        d->slots++;
        show_progress(d);
        if (!read_request(d, number, error))
            return false;
        bool has_rows = bb_cell_has_prach_rows(&d->cell->cell);
        int missing = has_rows ? bb_recording_read_prach(d->recording, &d->request, bb_slot_samples(slot), error) : 0;
        if (missing < 0)
            return false;
        if (d->request.count == 0)
            continue;
        if (!feed_slot(d, slot, missing, error))
            return false;
        slot = bb_engine_reserve(d->engine, 0);
    }
    return true;
}

static void warn_of_harq(const struct decoding *d)
{
    static const char *const troubles[BB_HARQ_EVENTS] = {
        [BB_HARQ_UNMATCHED] = "retransmitted with no earlier one of that size and harq_id to combine with",
        [BB_HARQ_NO_ROOM] =
            "not kept for combining; raise uplink.harq_memory_mb, or have fewer than 4096 wait at once"};
    const struct bb_counter *counts = bb_engine_cell_stats(d->engine, 0)->harq;
    for (int i = 0; i < BB_HARQ_EVENTS; i++) {
        uint64_t blocks = bb_counter_get(&counts[i]);
        bool expired = i == BB_HARQ_UNMATCHED && bb_counter_get(&counts[BB_HARQ_EXPIRED]);
        if (troubles[i] && blocks)
            bb_log(BB_LOG_WARNING, "%" PRIu64 " block%s %s%s", blocks, blocks == 1 ? " was" : "s were", troubles[i],
                   expired ? "; some waited longer than uplink.harq_expiry_ms" : "");
    }
}

static void warn_of_failure(const struct decoding *d)
{
    const struct bb_cell *cell = &d->cell->cell;
    int64_t carriers_hz[BB_MOST_CARRIERS];
    bool no_carrier = bb_recording_carriers(d->recording, carriers_hz) == 1 && !carriers_hz[0];
    if (d->tally.good || d->tally.pucchs_detected)
        bb_recording_report_carrier(d->recording, d->search.leader->carrier_hz);
    if (d->tally.blocks && !d->tally.good)
        bb_log(BB_LOG_WARNING, "no block has decoded; %s",
               2 * d->tally.detected < d->tally.blocks ? "the grants' DM-RS is not there, or is too weak"
               : no_carrier && cell->split == BB_SPLIT_8
                   ? "the grants' DM-RS is there, so check rnti, mcs and sinr_db; a phone needs carrier_hz"
                   : "the grants' DM-RS is there, so check rnti, mcs and sinr_db");
}

static bool sum_up(struct decoding *d, struct bb_error *error)
{
    int64_t unused = 0;
    bb_recording_report(d->recording);
    if (d->grants && !bb_grants_file_finish(d->grants, &unused, error))
        return false;
    if (unused)
        bb_log(BB_LOG_WARNING, "%s: %" PRId64 " grant%s for slots that the recording does not hold",
               d->options.grants_path, unused, unused == 1 ? " is" : "s are");
    if (d->occasions > d->tally.occasions)
        bb_log(BB_LOG_WARNING,
               "%" PRId64 " of %" PRId64 " PRACH occasions were not searched: the recording lacks some of their slots, "
               "or more than %d long ones run at once",
               d->occasions - d->tally.occasions, d->occasions, BB_MAX_PRACH_FDM);
    if (d->slots && !d->requested)
        bb_log(BB_LOG_WARNING, "none of the %" PRId64 " slots has an uplink grant; the first is sfn %d, slot %d",
               d->slots, bb_cell_sfn(&d->cell->cell, d->options.first_slot),
               bb_cell_slot_in_frame(&d->cell->cell, d->options.first_slot));
    warn_of_failure(d);
    warn_of_harq(d);
    return true;
}

static bool decode(struct decoding *d, struct bb_error *error)
{
    bool fed = feed_slots(d, error);
    /* The slots before a bad line or a failed read are still results. */
    struct bb_error later;
    bool drained = drain(d, 0, fed ? error : &later);
    bb_progress_clear();
    return bb_error_check(&d->output_error, error) && fed && drained && sum_up(d, error);
}

bool bb_decode_recording(struct bb_chosen_cell *chosen, const struct bb_decode_options *options,
                         struct bb_offline_totals *totals, struct bb_error *error)
{
    struct decoding d = {*options, chosen->alone.cells, .to_terminal = isatty(STDOUT_FILENO)};
    bool done = open_inputs(&d, chosen, error) && start_engine(&d, &chosen->alone, error) && decode(&d, error);
    *totals = (struct bb_offline_totals){d.slots,
                                         d.tally.blocks,
                                         d.tally.good,
                                         d.tally.pucchs,
                                         d.tally.pucchs_detected,
                                         d.tally.occasions,
                                         d.tally.preambles,
                                         .stats = done && options->stats ? bb_offline_stats_json(d.engine) : NULL};
    bb_phase_search_free(&d.search);
    if (d.tried)
        fclose(d.tried);
    free(d.tried_text);
    bb_recording_close(d.recording);
    bb_grants_file_close(d.grants);
    return done;
}
