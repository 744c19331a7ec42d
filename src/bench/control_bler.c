#include "bench/control_bler.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "config/cell_request.h"
#include "emulator/beam_loop.h"
#include "phy/prach/carry.h"
#include "report/progress.h"

enum { MOST_IN_FLIGHT = 4 };

/* Of the search for the curves. */
enum { LOWEST_DB = -50, HIGHEST_DB = 50, PROBE_PDUS = 40, MOST_STEPS = 25 };

struct run {
    const struct bb_control_sweep *control;
    const struct bb_bler_test *test;
    const struct bb_cell_config *cell;
    struct bb_engine *engine;
    struct bb_emulator *emulator;
    struct bb_beam_loop beams;
    struct bb_slot_request request;
    struct bb_prach_carry carry;
    struct sent {
        int count, occasions;
        struct bb_uci uci[BB_MAX_PUCCHS + BB_MAX_USERS];
        struct bb_preamble preambles[BB_MAX_SLOT_PREAMBLES];
    } in_flight[MOST_IN_FLIGHT];
    int64_t slots;
    struct bb_tally tally;
};

static bool is_measured(const struct bb_pdu *pdu, enum bb_channel_id channel)
{
    return pdu->channel == channel && (channel != BB_PUSCH || bb_grant_has_uci(&pdu->grant));
}

/* The first such PDU that any slot has, which lasts until the next call; or NULL. */
static const struct bb_pdu *first_measured(const struct bb_cell_config *config, enum bb_channel_id channel)
{
    static struct bb_slot_request request;
    for (int number = 0; number < BB_CYCLE_SLOTS; number++) {
        bb_cell_request(&request, config, &config->cell, number, BB_ALL_CHANNELS);
        for (int i = 0; i < request.count; i++)
            if (is_measured(&request.pdus[i], channel))
                return &request.pdus[i];
    }
    return NULL;
}

bool bb_cell_has_control(const struct bb_cell_config *config, enum bb_channel_id channel)
{
    return first_measured(config, channel) != NULL;
}

static bool has_enough(const struct run *run)
{
    const struct bb_tally *tally = &run->tally;
    bool enough = run->test->errors && tally->pdus;
    for (enum bb_control_error kind = 0; kind < BB_CONTROL_ERRORS; kind++)
        if (tally->trials[kind] && bb_control_error_kind(kind)->limit > 0)
            enough &= tally->errors[kind] >= run->test->errors;
    return enough || tally->pdus >= run->test->blocks;
}

/* Lists the UCI of the channel's PDUs in their order, and returns how many have any. */
static int list_uci(const struct bb_results *results, enum bb_channel_id channel, const struct bb_uci **list)
{
    int count = 0;
    for (int i = 0; channel == BB_PUCCH && i < results->pucch_count; i++)
        list[count++] = &results->pucchs[i].uci;
    for (int i = 0; channel == BB_PUSCH && i < results->block_count; i++)
        if (results->blocks[i].uci)
            list[count++] = results->blocks[i].uci;
    return count;
}

/* Slots that were in flight when there was enough do not count, since their number depends on the pool. */
static void take_slot(void *context, const struct bb_slot_result *result)
{
    struct run *run = context;
    const struct sent *sent = result->tag;
    enum bb_channel_id channel = run->control->channel;
    if (bb_beam_loop_take(&run->beams, result) || has_enough(run))
        return;
    if (channel == BB_PRACH)
        bb_tally_preambles(&run->tally, sent->occasions, sent->preambles, sent->count, result->results,
                           run->control->tolerance_ns);
    const struct bb_uci *received[BB_COUNT(sent->uci)];
    for (int i = 0, count = list_uci(result->results, channel, received); i < count; i++)
        bb_tally_uci(&run->tally, channel, &sent->uci[i], received[i]);
}

static void keep_sent(const struct run *run, struct sent *sent)
{
    const struct bb_results *results = bb_emulator_sent(run->emulator);
    const struct bb_uci *list[BB_COUNT(sent->uci)];
    sent->count = list_uci(results, run->control->channel, list);
    for (int i = 0; i < sent->count; i++)
        sent->uci[i] = *list[i];
    if (run->control->channel == BB_PRACH) {
        sent->occasions = results->occasions;
        sent->count = results->preamble_count;
        memcpy(sent->preambles, results->preambles, (size_t)sent->count * sizeof *sent->preambles);
    }
}

static bool is_needed(const struct run *run)
{
    const struct bb_slot_request *request = &run->request;
    bool needed = bb_emulator_goes_on(run->emulator, request->number) ||
                  (run->control->channel == BB_PUSCH && request->counts[BB_SRS] && run->test->air.sounding);
    for (int i = 0; i < request->count; i++)
        needed |= is_measured(&request->pdus[i], run->control->channel);
    return needed;
}

static bool run_slots(struct run *run, const char *label, double snr_db, struct bb_error *error)
{
    int depth = bb_min(bb_engine_depth(run->engine, 0), MOST_IN_FLIGHT);
    int64_t first = bb_first_slot_with_grants(run->test);
    for (int64_t number = 0; !has_enough(run); number++) {
        unsigned channels = number < first ? BB_ALL_BUT_USERS : BB_ALL_CHANNELS;
        bb_cell_request(&run->request, run->cell, &run->cell->cell, number, channels);
        if (!is_needed(run))
            continue;
        if (!bb_beam_loop_steer(&run->beams, &run->request, error))
            return false;
        struct bb_slot *slot = bb_engine_reserve(run->engine, 0);
        struct sent *sent = &run->in_flight[run->slots++ % MOST_IN_FLIGHT];
        bb_emulator_send(run->emulator, &run->request, bb_slot_samples(slot));
        keep_sent(run, sent);
        bb_prach_carry_on(&run->carry, &run->cell->cell, &run->request);
        bb_engine_begin_request(run->engine, slot, &run->request, sent);
        bb_engine_arrived(run->engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
        /* The slots that follow use its sounding, whatever the pool. */
        if (!bb_beam_loop_sound(&run->beams, &run->request, error) ||
            !bb_engine_drain(run->engine, run->request.counts[BB_SRS] ? 0 : depth - 1, error))
            return false;
        bb_progress_show(true, "%s, %.2f dB: %" PRId64 " of %" PRId64, label, snr_db, run->tally.pdus,
                         run->test->blocks);
    }
    return bb_engine_drain(run->engine, 0, error);
}

static bool measure(const struct bb_control_sweep *control, const struct bb_bler_test *test, const char *label,
                    double snr_db, struct bb_tally *tally, struct bb_error *error)
{
    struct run *run = calloc(1, sizeof *run);
    if (!run)
        return bb_fail(error, "out of memory");
    run->control = control;
    run->test = test;
    run->cell = test->config->cells;
    struct bb_emulator_options air = test->air;
    air.snr_db = snr_db;
    air.beams = &run->cell->beamforming.table;
    const struct bb_engine_options options = {.deliver = take_slot, .context = run};
    run->emulator = bb_emulator_create(&run->cell->cell, &air, error);
    run->engine = run->emulator ? bb_engine_create(test->config, &options, error) : NULL;
    run->beams = (struct bb_beam_loop){run->engine, .emulator = run->emulator};
    bool ok = run->engine && run_slots(run, label, snr_db, error);
    *tally = run->tally;
    bb_engine_destroy(run->engine);
    bb_beam_loop_free(&run->beams);
    bb_emulator_destroy(run->emulator);
    free(run);
    return ok;
}

static bool add_point(struct bb_control_sweep *control, const struct bb_sweep *sweep, double snr_db,
                      struct bb_tally *tally, struct bb_error *error)
{
    if (!measure(control, &sweep->test, "measuring", snr_db, tally, error))
        return false;
    for (enum bb_control_error kind = 0; kind < BB_CONTROL_ERRORS; kind++)
        if (tally->trials[kind])
            bb_curve_add(&control->curves[kind],
                         &(struct bb_point){snr_db, tally->trials[kind], tally->trials[kind],
                                            .decoded = {tally->trials[kind] - tally->errors[kind]}});
    return true;
}

/* Whether the rates that have limits are all at most `share`, or with 0 within those limits. */
static bool rates_are_within(const struct bb_tally *tally, double share)
{
    bool within = true;
    for (enum bb_control_error kind = 0; kind < BB_CONTROL_ERRORS; kind++) {
        double limit = bb_control_error_kind(kind)->limit;
        if (limit > 0)
            within &= (double)tally->errors[kind] <= (share > 0 ? share : limit) * (double)tally->trials[kind];
    }
    return within;
}

/* Bisects for the last step at which some rate is over a fifth, and goes up until all are within their limits. */
static bool follow_curves(struct bb_control_sweep *control, const struct bb_sweep *sweep, struct bb_error *error)
{
    struct bb_tally tally;
    struct bb_bler_test probe = sweep->test;
    probe.blocks = PROBE_PDUS;
    probe.errors = 0;
    int low = (int)(LOWEST_DB / sweep->step_db), high = (int)(HIGHEST_DB / sweep->step_db);
    while (high - low > 1) {
        int step = low + (high - low) / 2;
        if (!measure(control, &probe, "finding the curve", step * sweep->step_db, &tally, error))
            return false;
        *(rates_are_within(&tally, 0.2) ? &high : &low) = step;
    }
    for (int step = low; step <= low + MOST_STEPS && step * sweep->step_db <= HIGHEST_DB; step++) {
        if (!add_point(control, sweep, step * sweep->step_db, &tally, error))
            return false;
        if (rates_are_within(&tally, 0))
            break;
    }
    return true;
}

static bool prepare_cell(struct bb_control_sweep *control, struct bb_bler_test *test, struct bb_chosen_cell *chosen,
                         struct bb_error *error)
{
    struct bb_cell_config *cell = chosen->alone.cells;
    const struct bb_pdu *pdu = first_measured(cell, control->channel);
    if (!pdu)
        return bb_invalid(error, "%s: no slot of cell '%s' has %s, whose errors would be counted", chosen->path,
                          cell->name,
                          control->channel == BB_PUSCH   ? "any of uplink.users with uci"
                          : control->channel == BB_PUCCH ? "any of uplink.pucch"
                                                         : "an occasion of uplink.prach");
    enum bb_channel_model model = test->air.channel.model;
    if (control->channel == BB_PRACH && control->tolerance_ns == 0)
        control->tolerance_ns =
            bb_preamble_tolerance_ns(bb_prach_is_long(pdu->prach.format), cell->cell.scs_khz, model != BB_CHANNEL_AWGN);
    test->air.sounding = cell->sounding.user_count ? &cell->sounding : NULL;
    cell->downlink.max_layers = 0;
    test->config = &chosen->alone;
    return true;
}

bool bb_control_sweep_run(struct bb_control_sweep *control, struct bb_sweep *sweep, struct bb_chosen_cell *chosen,
                          struct bb_error *error)
{
    struct bb_tally tally;
    bool ok = prepare_cell(control, &sweep->test, chosen, error) &&
              (sweep->snr_count || follow_curves(control, sweep, error));
    for (int i = 0; ok && i < sweep->snr_count; i++)
        ok = add_point(control, sweep, sweep->snrs[i], &tally, error);
    bb_progress_clear();
    return ok;
}
