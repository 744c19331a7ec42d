/* gpu_cells CONFIG DEVICES SECONDS [POLICY...]: the most copies of a cell that a live engine holds at the cell's pace,
 * under each policy. Samples come from memory, symbol by symbol, so no network or radio is the limit.
 *
 * The cell has a TDD pattern, and its users all sound once in each period, in a slot without grants. Each period takes
 * the same slot numbers of a new frame, so that a set of buffers can keep its samples: copying them in would take this
 * thread longer than the slot. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/options.h"
#include "bench/timing.h"
#include "emulator/emulator.h"
#include "engine/engine.h"
#include "model/scenario.h"
#include "tests/figures/gpu_snr.h"

enum { MOST_CELLS = 128, MOST_SETS = BB_MAX_LIVE_DEPTH, LEAST_PERIODS = 4, WARM_UP_PERIODS = 2 };

/* One stall of the host can spoil a short trial. So one that misses no more than this goes on, and is judged whole. */
static const double DOUBTFUL_MISSES = 0.02;
enum { MOST_ROUNDS = 5 };

/* One of a cell's sets of buffers in the uplink, and the slot of the period whose samples it holds. */
struct set {
    void *samples;
    int position;
    struct bb_slot *free; /* reserved from the engine, and not begun */
};

struct cell {
    struct set sets[MOST_SETS];
    struct bb_slot *on_air;
};

struct trial {
    struct bb_engine *engine;
    int count;
    struct cell cells[MOST_CELLS];
    bool counting;
    int64_t warming[BB_DIRECTIONS]; /* the last slot that is not counted */
    int slots[BB_DIRECTIONS], missed[BB_DIRECTIONS], wrong_blocks;
};

static struct bb_cell_config configs[MOST_CELLS];
static int period;
static void *samples[BB_MAX_TDD_SLOTS]; /* by position in the period; NULL where there is no uplink work */

static void count_slot(void *context, const struct bb_slot_result *result)
{
    struct trial *trial = context;
    bool counted = result->number > trial->warming[result->direction];
    trial->missed[result->direction] += counted && result->outcome != BB_ON_TIME;
    for (int i = 0; counted && result->outcome == BB_ON_TIME && i < result->block_count; i++)
        trial->wrong_blocks += !result->blocks[i].crc_ok;
}

static int64_t number_of(int64_t index)
{
    return index / period * bb_cell_slots_per_frame(&configs->cell) + index % period;
}

static void count_begun(struct trial *trial, enum bb_direction direction, int64_t index, bool has_buffer)
{
    trial->slots[direction] += trial->counting;
    trial->missed[direction] += trial->counting && !has_buffer;
    if (!trial->counting)
        trial->warming[direction] = number_of(index);
}

static int next_position(int position)
{
    do
        position = (position + 1) % period;
    while (!samples[position]);
    return position;
}

/* Takes the sets that the engine has freed. One that is new gets its samples. */
static void collect_sets(struct trial *trial, int place)
{
    struct set *sets = trial->cells[place].sets;
    for (struct bb_slot *slot; (slot = bb_engine_reserve(trial->engine, place));) {
        struct set *set = sets;
        while (set->samples && set->samples != bb_slot_samples(slot))
            set++;
        if (!set->samples) {
            *set = (struct set){bb_slot_samples(slot), next_position(set == sets ? -1 : set[-1].position), NULL};
            memcpy(set->samples, samples[set->position], bb_cell_row_offset(&configs->cell, BB_SYMBOLS, 0));
        }
        set->free = slot;
    }
}

static void begin_uplink(struct trial *trial, int place, int64_t index)
{
    struct cell *cell = &trial->cells[place];
    collect_sets(trial, place);
    cell->on_air = NULL;
    for (struct set *set = cell->sets; !cell->on_air && set < cell->sets + MOST_SETS; set++)
        if (set->free && set->position == index % period) {
            cell->on_air = set->free;
            set->free = NULL;
        }
    count_begun(trial, BB_UPLINK, index, cell->on_air != NULL);
    if (cell->on_air)
        bb_engine_begin(trial->engine, cell->on_air, number_of(index), configs->users,
                        bb_cell_config_users_in(configs, number_of(index)));
}

/* Its blocks are whatever the buffer holds. */
static void release_downlink(struct trial *trial, int place, int64_t index, int64_t now_ns)
{
    struct bb_slot *slot = bb_engine_reserve(trial->engine, bb_engine_downlink(trial->engine, place));
    count_begun(trial, BB_DOWNLINK, index, slot != NULL);
    if (!slot)
        return;
    bb_engine_begin(trial->engine, slot, number_of(index), configs->downlink.users, configs->downlink.user_count);
    bb_engine_arrived(trial->engine, slot, BB_ALL_SYMBOLS, now_ns, 0);
}

static bool step_until(struct bb_engine *engine, int64_t until_ns, struct bb_error *error)
{
    do {
        if (!bb_step_and_wait(engine, until_ns, error))
            return false;
    } while (bb_now_ns() < until_ns);
    return true;
}

/* A tick is the end of a symbol. The downlink's lead is rounded down to whole symbols, and its deadline with it. */
static void play_tick(struct trial *trial, int64_t tick, int64_t now_ns, double symbol_ns)
{
    int64_t lead = configs->downlink.lead_us * BB_US * BB_SYMBOLS / bb_cell_slot_ns(&configs->cell);
    int64_t index = tick / BB_SYMBOLS, sent = (tick + 1 + lead) / BB_SYMBOLS;
    int symbol = (int)(tick % BB_SYMBOLS);
    bool sends = configs->downlink.user_count && (tick + 1 + lead) % BB_SYMBOLS == 0 &&
                 bb_cell_downlink_symbols(&configs->cell, number_of(sent)) == BB_ALL_SYMBOLS;
    for (int place = 0; place < trial->count; place++) {
        if (sends)
            release_downlink(trial, place, sent, now_ns);
        if (samples[index % period] && symbol == 0)
            begin_uplink(trial, place, index);
        if (samples[index % period] && trial->cells[place].on_air)
            bb_engine_arrived(trial->engine, trial->cells[place].on_air, (2u << symbol) - 1,
                              now_ns + (int64_t)((BB_SYMBOLS - 1 - symbol) * symbol_ns), 0);
    }
}

static bool misses_over(const struct trial *trial, double share)
{
    return trial->missed[BB_UPLINK] > share * trial->slots[BB_UPLINK] ||
           trial->missed[BB_DOWNLINK] > share * trial->slots[BB_DOWNLINK];
}

static bool play(struct trial *trial, double seconds, struct bb_error *error)
{
    double symbol_ns = (double)bb_cell_slot_ns(&configs->cell) * configs->fronthaul.time_scale / BB_SYMBOLS;
    int64_t per_period = (int64_t)period * BB_SYMBOLS;
    int64_t periods = bb_max64((int64_t)(seconds * BB_SECOND / symbol_ns) / per_period, LEAST_PERIODS);
    int64_t warm_up = bb_max64(periods / 10, WARM_UP_PERIODS);
    for (int place = 0; place < trial->count; place++)
        collect_sets(trial, place);
    int64_t start_ns = bb_now_ns();
    for (int64_t tick = 0, rounds = 1; tick < (warm_up + rounds * periods) * per_period; tick++) {
        int64_t due_ns = start_ns + (int64_t)((double)(tick + 1) * symbol_ns);
        if (!step_until(trial->engine, due_ns, error))
            return false;
        trial->counting = tick >= warm_up * per_period;
        play_tick(trial, tick, due_ns, symbol_ns);
        if (tick + 1 == (warm_up + periods) * per_period && misses_over(trial, BB_MOST_MISSES) &&
            !misses_over(trial, DOUBTFUL_MISSES))
            rounds = MOST_ROUNDS;
    }
    return bb_engine_drain(trial->engine, 0, error);
}

/* What came of a number of cells. */
struct outcome {
    bool held;
    struct bb_error said;
};

static bool try_cells(const struct bb_config *config, double seconds, struct outcome *outcome, struct bb_error *error)
{
    static struct trial trial;
    const struct bb_engine_options options = {.live = true, .deliver = count_slot, .context = &trial};
    outcome->held = false;
    if (config->cell_count > 1 && !bb_engine_would_fit(config, &outcome->said))
        return true;
    trial = (struct trial){.count = config->cell_count};
    bool fine = (trial.engine = bb_engine_create(config, &options, error)) && play(&trial, seconds, error);
    bb_engine_destroy(trial.engine);
    outcome->held = !misses_over(&trial, BB_MOST_MISSES);
    bb_error_set(&outcome->said, BB_OK, "%d of %d uplink slots and %d of %d downlink slots missed",
                 trial.missed[BB_UPLINK], trial.slots[BB_UPLINK], trial.missed[BB_DOWNLINK], trial.slots[BB_DOWNLINK]);
    return fine && (!outcome->held || !trial.wrong_blocks ||
                    bb_fail(error, "%d blocks of slots that were on time failed", trial.wrong_blocks));
}

/* It doubles the cells until they are not held, and then halves the gap. */
static bool print_policy(struct bb_config config, double seconds, struct bb_error *error)
{
    struct outcome outcome, one_more = {.said.message = "not tried"};
    int most_held = 0, least_failed = MOST_CELLS + 1;
    config.cells = configs;
    while (most_held + 1 < least_failed) {
        config.cell_count = least_failed > MOST_CELLS ? bb_max(2 * most_held, 1) : (most_held + least_failed) / 2;
        if (!try_cells(&config, seconds, &outcome, error))
            return false;
        printf("    trying %3d: %s; %s\n", config.cell_count, outcome.held ? "held" : "not held", outcome.said.message);
        *(outcome.held ? &most_held : &least_failed) = config.cell_count;
        if (!outcome.held)
            one_more = outcome;
    }
    printf("  %-8s %5d  %s\n", bb_policy_names[config.pool.tuning.policy], most_held, one_more.said.message);
    return true;
}

static bool prepare_cells(const struct bb_cell_config *cell, struct bb_error *error)
{
    period = (int)strlen(cell->cell.tdd_pattern);
    bool fits = period > 0 && bb_cell_slots_per_frame(&cell->cell) % period == 0 && cell->user_count > 0;
    configs[0] = *cell;
    for (struct bb_srs *user = configs->sounding.users; user < configs->sounding.users + cell->sounding.user_count;
         user++) {
        fits &= user->period_slots == period;
        user->max_age_slots = INT_MAX;
    }
    if (!fits)
        return bb_invalid(error,
                          "the cell needs uplink.users, and a tdd_pattern that divides a frame and is its SRS period");
    for (int i = 1; i < MOST_CELLS; i++)
        configs[i] = configs[0];
    const struct bb_emulator_options air = {
        .snr_db = gpu_snr_db(cell), .seed = 1, .sounding = cell->sounding.user_count ? &cell->sounding : NULL};
    struct bb_emulator *emulator = bb_emulator_create(&cell->cell, &air, error);
    bool fine = emulator != NULL;
    for (int i = 0; fine && i < period; i++) {
        if (!bb_cell_config_has_work_in(cell, i))
            continue;
        fine = (samples[i] = bb_memory_allocate(bb_cell_row_offset(&cell->cell, BB_SYMBOLS, 0), true, error));
        if (fine)
            bb_emulator_slot(emulator, i, cell->users, bb_cell_config_users_in(cell, i), samples[i]);
    }
    bb_emulator_destroy(emulator);
    return fine;
}

static bool print_all(int argc, char **argv, struct bb_error *error)
{
    char *end = NULL;
    double seconds = argc >= 4 ? strtod(argv[3], &end) : 0;
    if (!end || *end || !(seconds >= 0))
        return bb_invalid(error, "usage: gpu_cells CONFIG DEVICES SECONDS [POLICY...]");
    struct bb_config *config = bb_config_load(argv[1], BB_CONFIG_OFFLINE, error);
    bool fine = config && bb_config_override_pool(&config->pool, argv[2], NULL, BB_CONFIG_OFFLINE, error) &&
                prepare_cells(config->cells, error);
    prctl(PR_SET_TIMERSLACK, (unsigned long)BB_US);
    if (fine)
        printf("Copies of %s on %s that keep 99.9 %% of their deadlines, at %d dB and a time_scale of %g\n  %-8s %5s  "
               "%s\n",
               argv[1], argv[2], gpu_snr_db(configs), configs->fronthaul.time_scale, "POLICY", "CELLS",
               "WITH_ONE_MORE");
    for (int i = 0; fine && i < (argc > 4 ? argc - 4 : BB_POLICIES); i++)
        fine = bb_config_override_pool(&config->pool, NULL, argc > 4 ? argv[4 + i] : bb_policy_names[i],
                                       BB_CONFIG_OFFLINE, error) &&
               print_policy(*config, seconds, error);
    bb_config_free(config);
    return fine;
}

int main(int argc, char **argv)
{
    struct bb_error error;
    setlinebuf(stdout); /* so that a run that is cut short leaves what it has */
    return print_all(argc, argv, &error) ? bb_finish_output() : bb_report_error(&error);
}
