#include "bench/bler.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "emulator/beam_loop.h"
#include "report/progress.h"

/* Of the search for the curve. */
enum {
    LOWEST_DB = -50,
    HIGHEST_DB = 50,
    PROBE_BLOCKS = 12,
    MOST_STEPS = 25, /* to either side, which only a curve with a floor takes */
};

/* One user's block in one process. */
struct attempt {
    int sent;     /* transmissions so far; 0 if there is no block */
    bool counted; /* the others only keep the slot as full as ever while the last that count are finished */
    uint64_t digest;
    bool crc_ok, right, combined, saved;
    float sinr_db;
};

/* The processes take turns, and a result is read only when its process is next due. */
struct process {
    int64_t number; /* of its slot */
    bool in_flight;
    struct attempt users[BB_MAX_USERS];
};

struct run {
    const struct bb_bler_test *test;
    const struct bb_cell_config *cell;
    struct bb_engine *engine;
    struct bb_emulator *emulator;
    struct bb_beam_loop beams;
    struct bb_point *point;
    const char *label;     /* for the progress line */
    int64_t begun, errors; /* of the blocks that count, finished or not */
    struct process processes[BB_HARQ_PROCESSES];
};

/* No CRC would do, since a wrong block has passed those. */
static uint64_t digest_of(const uint8_t *bytes, int bits)
{
    struct bb_random mixer = {0};
    for (int done = 0; done < bits / 8; done += 8) {
        uint64_t word = 0;
        memcpy(&word, bytes + done, (size_t)bb_min(bits / 8 - done, 8));
        mixer.state = bb_random_next(&mixer) ^ word;
    }
    return mixer.state;
}

static void take_slot(void *context, const struct bb_slot_result *result)
{
    struct run *run = context;
    if (bb_beam_loop_take(&run->beams, result))
        return;
    for (struct process *process = run->processes; process < run->processes + run->test->round_trip; process++) {
        if (!process->in_flight || process->number != result->number)
            continue;
        process->in_flight = false;
        for (int i = 0; i < result->block_count; i++) {
            const struct bb_block *block = &result->blocks[i];
            struct attempt *attempt = &process->users[i];
            attempt->crc_ok = block->crc_ok;
            attempt->right = block->crc_ok && digest_of(block->payload, block->tb_bits) == attempt->digest;
            attempt->combined = block->transmissions == attempt->sent;
            attempt->saved = block->saved_by_sic;
            attempt->sinr_db = block->sinr_db;
        }
    }
}

static void settle(struct run *run, struct attempt *attempt)
{
    struct bb_point *point = run->point;
    bool over = attempt->crc_ok || attempt->sent == run->test->most_transmissions;
    if (attempt->counted) {
        point->transmissions++;
        point->sinr_sum += isnan(attempt->sinr_db) ? 0 : pow(10, attempt->sinr_db / 10);
        point->blocks += over;
        point->decoded[attempt->sent - 1] += attempt->right;
        point->saved += attempt->sent == 1 && attempt->right && attempt->saved;
        point->wrong += attempt->crc_ok && !attempt->right;
        point->uncombined += !attempt->combined;
        run->errors += attempt->sent == 1 && !attempt->right;
    }
    if (over)
        *attempt = (struct attempt){0};
}

static bool wants_blocks(const struct run *run)
{
    return run->begun < run->test->blocks && (!run->test->errors || run->errors < run->test->errors);
}

/* Reads the process's results and makes its next grants. False if none of those is of a block that counts. */
static bool grant(struct run *run, struct process *process, struct bb_grant *grants)
{
    static const int versions[] = {0, 2, 3, 1};
    bool needed = false;
    for (int i = 0; i < run->cell->user_count; i++) {
        struct attempt *attempt = &process->users[i];
        if (attempt->sent)
            settle(run, attempt);
        if (!attempt->sent && wants_blocks(run)) {
            attempt->counted = true;
            run->begun++;
        }
        grants[i] = run->cell->users[i];
        if (run->test->most_transmissions > 1) {
            grants[i].harq_id = (int)(process - run->processes);
            grants[i].rv = versions[attempt->sent % BB_COUNT(versions)];
            grants[i].retransmission = attempt->sent > 0;
        }
        needed |= attempt->counted;
    }
    for (int i = 0; i < run->cell->user_count; i++)
        process->users[i].sent = needed ? process->users[i].sent + 1 : 0;
    return needed;
}

/* `process` is NULL for a slot with only an SRS. */
static bool send_slot(struct run *run, int64_t number, struct process *process, const struct bb_grant *grants,
                      struct bb_error *error)
{
    int count = process ? run->cell->user_count : 0;
    const struct bb_slot_request *request = bb_engine_request(run->engine, 0, number, grants, count);
    if (!bb_beam_loop_steer(&run->beams, request, error))
        return false;
    struct bb_slot *slot = bb_engine_reserve(run->engine, 0);
    bb_emulator_slot(run->emulator, number, grants, count, bb_slot_samples(slot));
    for (int i = 0, bits; i < count; i++) {
        const uint8_t *bytes = bb_emulator_block(run->emulator, i, &bits);
        process->users[i].digest = digest_of(bytes, bits);
    }
    if (process) {
        process->number = number;
        process->in_flight = true;
    }
    bb_engine_begin_request(run->engine, slot, request, NULL);
    bb_engine_arrived(run->engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    return bb_beam_loop_sound(&run->beams, request, error);
}

int64_t bb_first_slot_with_grants(const struct bb_bler_test *test)
{
    const struct bb_sounding *sounding = test->air.sounding;
    int64_t first = 0;
    for (int i = 0; sounding && i < sounding->user_count; i++)
        first = bb_max64(first, sounding->users[i].offset_slots + bb_sounding_lag_slots(test->config->cells));
    return first;
}

static bool run_slots(struct run *run, struct bb_error *error)
{
    const struct bb_sounding *sounding = run->test->air.sounding;
    int64_t first = bb_first_slot_with_grants(run->test), turn = 0;
    for (int64_t number = 0; wants_blocks(run) || run->point->blocks < run->begun; number++) {
        struct bb_grant grants[BB_MAX_USERS];
        struct process *process = NULL;
        if (number >= first && bb_cell_config_users_in(run->cell, number)) {
            process = &run->processes[turn++ % run->test->round_trip];
            if (process->in_flight && !bb_engine_drain(run->engine, 0, error))
                return false;
            if (!grant(run, process, grants))
                process = NULL;
        }
        bool sounds = sounding && bb_sounding_symbols(sounding, number);
        if (!process && !sounds)
            continue;
        if (!send_slot(run, number, process, grants, error))
            return false;
        /* The slots that follow use its sounding, whatever the pool. */
        if (!bb_engine_drain(run->engine, sounds ? 0 : bb_engine_depth(run->engine, 0) - 1, error))
            return false;
        const struct bb_point *point = run->point;
        bb_progress_show(true, "%s, %.2f dB: %" PRId64 " error%s in %" PRId64 " block%s", run->label, point->snr_db,
                         bb_point_errors(point), bb_plural(bb_point_errors(point)), point->blocks,
                         bb_plural(point->blocks));
    }
    return true;
}

/* Each SNR has an engine of its own, so that no sounding or soft buffer is left from the last. */
static bool measure(const struct bb_bler_test *test, const char *label, double snr_db, struct bb_point *point,
                    struct bb_error *error)
{
    struct run *run = calloc(1, sizeof *run);
    if (!run)
        return bb_fail(error, "out of memory");
    *point = (struct bb_point){.snr_db = snr_db};
    run->test = test;
    run->cell = test->config->cells;
    run->point = point;
    run->label = label;
    struct bb_emulator_options air = test->air;
    air.snr_db = snr_db;
    air.beams = &run->cell->beamforming.table;
    const struct bb_engine_options options = {.deliver = take_slot, .context = run};
    run->emulator = bb_emulator_create(&run->cell->cell, &air, error);
    run->engine = run->emulator ? bb_engine_create(test->config, &options, error) : NULL;
    run->beams = (struct bb_beam_loop){run->engine, .emulator = run->emulator};
    bool ok = run->engine && run_slots(run, error);
    bb_engine_destroy(run->engine);
    bb_beam_loop_free(&run->beams);
    bb_emulator_destroy(run->emulator);
    free(run);
    return ok;
}

static bool add_point(struct bb_sweep *sweep, double snr_db, struct bb_point *point, struct bb_error *error)
{
    char label[48];
    snprintf(label, sizeof label, sweep->snr_count ? "point %d of %d" : "point %d", sweep->curve.count + 1,
             sweep->snr_count);
    if (!measure(&sweep->test, label, snr_db, point, error))
        return false;
    bb_curve_add(&sweep->curve, point);
    return true;
}

/* Bisects, with a few blocks a time, for the first step at which most of them decode. */
static bool find_middle(struct bb_sweep *sweep, int *middle, struct bb_error *error)
{
    struct bb_bler_test probe = sweep->test;
    probe.blocks = PROBE_BLOCKS;
    probe.errors = 0;
    probe.most_transmissions = 1;
    int low = (int)(LOWEST_DB / sweep->step_db), high = (int)(HIGHEST_DB / sweep->step_db);
    while (high - low > 1) {
        struct bb_point point;
        int step = low + (high - low) / 2;
        if (!measure(&probe, "finding the curve", step * sweep->step_db, &point, error))
            return false;
        *(2 * bb_point_errors(&point) < point.blocks ? &high : &low) = step;
    }
    *middle = high;
    return true;
}

/* From where 90 % of blocks fail, or with HARQ the throughput is 40 %, to where 1 % do. */
static bool follow_curve(struct bb_sweep *sweep, struct bb_error *error)
{
    const struct bb_curve *curve = &sweep->curve;
    struct bb_point point;
    int middle;
    if (!find_middle(sweep, &middle, error))
        return false;
    for (int step = middle - 1; step >= middle - MOST_STEPS; step--) {
        if (!add_point(sweep, step * sweep->step_db, &point, error))
            return false;
        if (bb_curve_rate(curve, &point, BB_SHARE_THROUGHPUT).value <= (curve->most_transmissions > 1 ? 0.4 : 0.1))
            break;
    }
    for (int step = middle; step <= middle + MOST_STEPS; step++) {
        if (!add_point(sweep, step * sweep->step_db, &point, error))
            return false;
        enum bb_share slowest = sweep->compares_sic ? BB_SHARE_WITHOUT_SIC : BB_SHARE_ERRORS;
        if (bb_curve_rate(curve, &point, slowest).value <= 0.01 || point.snr_db + sweep->step_db > HIGHEST_DB)
            break;
    }
    return true;
}

static void warn_of_harq(const struct bb_curve *curve)
{
    int64_t count = 0;
    for (int i = 0; i < curve->count; i++)
        count += curve->points[i].uncombined;
    if (count)
        bb_log(BB_LOG_WARNING,
               "%" PRId64 " retransmission%s lacked earlier soft bits; raise uplink.harq_memory_mb or harq_expiry_ms",
               count, bb_plural(count));
}

static bool prepare_cell(struct bb_bler_test *test, struct bb_chosen_cell *chosen, struct bb_error *error)
{
    struct bb_cell_config *cell = chosen->alone.cells;
    if (cell->user_count == 0)
        return bb_invalid(error, "%s: cell '%s' has no uplink.users, whose blocks would be counted", chosen->path,
                          cell->name);
    for (int i = 0; i < cell->user_count; i++)
        if (cell->users[i].uci.without_data)
            return bb_invalid(error, "%s: RNTI %d of cell '%s' sends no blocks, only UCI; use --measure uci",
                              chosen->path, cell->users[i].rnti, cell->name);
    if (cell->cell.tdd_pattern[0] && !strchr(cell->cell.tdd_pattern, 'U'))
        return bb_invalid(error, "cell '%s' has no U in its tdd_pattern, so there is nothing to send", cell->name);
    if (bb_cell_uses_soundings(&cell->cell)) {
        if (test->air.independent)
            return bb_invalid(error,
                              "--independent: cell '%s' has channel_from: srs, which needs a channel that goes on",
                              cell->name);
        test->air.sounding = &cell->sounding;
    }
    if (test->most_transmissions > 1)
        bb_cell_config_allow_harq(cell);
    cell->downlink.max_layers = 0;
    test->config = &chosen->alone;
    return true;
}

bool bb_sweep_run(struct bb_sweep *sweep, struct bb_chosen_cell *chosen, struct bb_error *error)
{
    struct bb_point point;
    bool ok = prepare_cell(&sweep->test, chosen, error) && (sweep->snr_count || follow_curve(sweep, error));
    for (int i = 0; ok && i < sweep->snr_count; i++)
        ok = add_point(sweep, sweep->snrs[i], &point, error);
    bb_progress_clear();
    warn_of_harq(&sweep->curve);
    return ok;
}
