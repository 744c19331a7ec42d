#include "tests/support/feed.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/memory.h"
#include "bench/made_air.h"
#include "bench/timing.h"

enum { MOST_SETS = BB_MAX_LIVE_DEPTH, LEAST_PERIODS = 4, WARM_UP_PERIODS = 2 };

struct shape {
    const struct bb_cell_config *config;
    int period;
    double symbol_ns;
    void *samples[BB_MAX_TDD_SLOTS]; /* by position in the period; NULL where there is no uplink work */
    void *srs;                       /* with category B: of the slot at `srs_position`, from all antennas */
    int srs_position;
    int64_t ticks; /* symbols that have ended */
};

/* One of a cell's sets of buffers in the uplink, and the slot of the period whose samples it holds. */
struct set {
    void *samples;
    int position;
    struct bb_slot *free; /* reserved from the engine, and not begun */
};

struct cell {
    struct set sets[MOST_SETS];
    struct bb_slot *on_air;
    void *srs_sets[MOST_SETS]; /* that have been given the samples */
};

struct feed {
    struct bb_config config;
    struct bb_cell_config configs[FEED_MOST_CELLS];
    struct shape shapes[FEED_MOST_CELLS];
    struct cell cells[FEED_MOST_CELLS];
    int owners[BB_CELL_PLACES]; /* the cell of each of the engine's places */
    int shape_count;
    int64_t period_ns; /* the longest */
    struct bb_engine *engine;
    cpu_set_t cpus;
    int64_t origin_ns, from_ns, until_ns; /* slots count if they end on the air after `from_ns` */
    void (*count)(void *context, const struct fed_slot *slot);
    void *context;
    int in_flight;
    int64_t *cpu_ns;
};

static int64_t number_of(const struct shape *shape, int64_t index)
{
    return index / shape->period * bb_cell_slots_per_frame(&shape->config->cell) + index % shape->period;
}

static struct fed_slot lost_slot(const struct feed *feed, int cell, enum bb_direction direction, int64_t number)
{
    const struct bb_cell_config *config = &feed->configs[cell];
    bool sends = direction == BB_DOWNLINK;
    int allowed_us = sends ? config->downlink.lead_us - config->downlink.deadline_us : config->deadline_us;
    enum bb_flow uplink_flow = bb_cell_config_users_in(config, number) ? BB_FLOW_UPLINK : BB_FLOW_SOUNDING;
    return (struct fed_slot){cell, sends ? BB_FLOW_DOWNLINK : uplink_flow, BB_GIVEN_UP,
                             .allowed_ns = (int64_t)(allowed_us * config->fronthaul.time_scale * BB_US)};
}

static void report(const struct feed *feed, struct fed_slot slot, int64_t air_end_ns)
{
    if (air_end_ns > feed->from_ns)
        feed->count(feed->context, &slot);
}

/* Of the cell with BB_ROLE_SRS or BB_ROLE_WEIGHTS at a place. */
static struct fed_slot lost_companion(const struct feed *feed, int place)
{
    const struct bb_cell_config *config = bb_engine_cell_config(feed->engine, place);
    return (struct fed_slot){feed->owners[place], config->cell.role == BB_ROLE_SRS ? BB_FLOW_SOUNDING : BB_FLOW_WEIGHTS,
                             BB_GIVEN_UP,
                             .allowed_ns = (int64_t)(config->deadline_us * config->fronthaul.time_scale * BB_US)};
}

static void take_result(void *context, const struct bb_slot_result *result)
{
    struct feed *feed = context;
    feed->in_flight--;
    struct fed_slot slot = result->role == BB_ROLE_DATA
                               ? lost_slot(feed, feed->owners[result->cell], result->direction, result->number)
                               : lost_companion(feed, result->cell);
    int64_t air_end_ns = result->deadline_ns - slot.allowed_ns;
    slot.outcome = result->outcome;
    slot.host = result->host;
    slot.latency_ns = bb_now_ns() - air_end_ns;
    for (int i = 0; result->outcome == BB_ON_TIME && i < result->block_count; i++)
        slot.failed_blocks += !result->blocks[i].crc_ok;
    report(feed, slot, air_end_ns);
}

static int next_position(const struct shape *shape, int position)
{
    do
        position = (position + 1) % shape->period;
    while (!shape->samples[position]);
    return position;
}

/* Takes the sets that the engine has freed. One that is new gets its samples. */
static void collect_sets(struct feed *feed, int place)
{
    const struct shape *shape = &feed->shapes[place % feed->shape_count];
    struct set *sets = feed->cells[place].sets;
    for (struct bb_slot *slot; (slot = bb_engine_reserve(feed->engine, place));) {
        struct set *set = sets;
        while (set->samples && set->samples != bb_slot_samples(slot))
            set++;
        if (!set->samples) {
            *set = (struct set){bb_slot_samples(slot), next_position(shape, set == sets ? -1 : set[-1].position), NULL};
            memcpy(set->samples, shape->samples[set->position], bb_cell_slot_bytes(&shape->config->cell));
        }
        set->free = slot;
    }
}

static void begin_uplink(struct feed *feed, const struct shape *shape, int place, int64_t index, int64_t air_end_ns)
{
    struct cell *cell = &feed->cells[place];
    int64_t number = number_of(shape, index);
    collect_sets(feed, place);
    cell->on_air = NULL;
    for (struct set *set = cell->sets; !cell->on_air && set < cell->sets + MOST_SETS; set++)
        if (set->free && set->position == index % shape->period) {
            cell->on_air = set->free;
            set->free = NULL;
        }
    feed->in_flight += cell->on_air != NULL;
    if (cell->on_air)
        bb_engine_begin_request(feed->engine, cell->on_air,
                                bb_engine_cell_request(feed->engine, place, number, BB_ALL_CHANNELS), NULL);
    else
        report(feed, lost_slot(feed, place, BB_UPLINK, number), air_end_ns);
}

/* Its blocks are whatever the buffer holds. */
static void release_downlink(struct feed *feed, int place, int64_t number, int64_t now_ns)
{
    int downlink = bb_engine_downlink(feed->engine, place);
    struct bb_slot *slot = bb_engine_reserve(feed->engine, downlink);
    if (!slot) {
        report(feed, lost_slot(feed, place, BB_DOWNLINK, number), now_ns);
        return;
    }
    feed->in_flight++;
    bb_engine_begin_request(feed->engine, slot, bb_engine_cell_request(feed->engine, downlink, number, BB_ALL_CHANNELS),
                            NULL);
    bb_engine_arrived(feed->engine, slot, BB_ALL_SYMBOLS, now_ns, 0);
}

static void give_srs(struct cell *cell, const struct shape *shape, void *samples)
{
    void **set = cell->srs_sets;
    while (*set && *set != samples)
        set++;
    if (!*set)
        *set = memcpy(samples, shape->srs, bb_made_air_sounding_bytes(shape->config));
}

static void release_companion(struct feed *feed, int place, int64_t number, int64_t air_end_ns)
{
    struct bb_slot *slot = bb_engine_reserve(feed->engine, place);
    int owner = feed->owners[place];
    if (!slot) {
        report(feed, lost_companion(feed, place), air_end_ns);
        return;
    }
    feed->in_flight++;
    if (place == bb_engine_srs(feed->engine, owner))
        give_srs(&feed->cells[owner], &feed->shapes[owner % feed->shape_count], bb_slot_samples(slot));
    bb_engine_begin_request(feed->engine, slot, bb_engine_cell_request(feed->engine, owner, number, BB_ALL_CHANNELS),
                            NULL);
    bb_engine_arrived(feed->engine, slot, BB_ALL_SYMBOLS, air_end_ns, 0);
}

static int64_t tick_ns(const struct feed *feed, const struct shape *shape, int64_t tick)
{
    return feed->origin_ns + (int64_t)((double)(tick + 1) * shape->symbol_ns);
}

static bool has_downlink_in(const struct bb_cell_config *config, int64_t number)
{
    const struct bb_cell cell = bb_downlink_cell(config);
    return (config->downlink.user_count && bb_cell_symbols(&cell, number) == BB_ALL_SYMBOLS) ||
           bb_control_due_in(&config->control, &cell, number).channels;
}

static int64_t symbols_in(const struct bb_cell_config *config, int us)
{
    return us * BB_US * BB_SYMBOLS / bb_cell_slot_ns(&config->cell);
}

/* With category B, weights are made ahead of their slot, and SRS come at the end of their window. */
static void play_companions(struct feed *feed, const struct shape *shape, int place, int64_t tick)
{
    int64_t ahead = tick + 1 + symbols_in(shape->config, shape->config->weights_lead_us);
    int64_t behind = tick - symbols_in(shape->config, bb_srs_delay_us(shape->config));
    if (ahead % BB_SYMBOLS == 0 && shape->samples[ahead / BB_SYMBOLS % shape->period])
        release_companion(feed, bb_engine_weights(feed->engine, place), number_of(shape, ahead / BB_SYMBOLS),
                          tick_ns(feed, shape, tick));
    if (shape->srs && behind % BB_SYMBOLS == BB_SYMBOLS - 1 &&
        behind / BB_SYMBOLS % shape->period == shape->srs_position)
        release_companion(feed, bb_engine_srs(feed->engine, place), number_of(shape, behind / BB_SYMBOLS),
                          tick_ns(feed, shape, behind));
}

/* A tick is the end of a symbol. The downlink's lead is rounded down to whole symbols, and its deadline with it. */
static void play_tick(struct feed *feed, struct shape *shape)
{
    const struct bb_cell_config *config = shape->config;
    int64_t tick = shape->ticks++, index = tick / BB_SYMBOLS;
    int64_t lead = symbols_in(config, config->downlink.lead_us);
    int64_t sent = number_of(shape, (tick + 1 + lead) / BB_SYMBOLS);
    int symbol = (int)(tick % BB_SYMBOLS);
    int64_t air_end_ns = tick_ns(feed, shape, tick + BB_SYMBOLS - 1 - symbol);
    bool receives = shape->samples[index % shape->period] != NULL;
    bool sends = (tick + 1 + lead) % BB_SYMBOLS == 0 && has_downlink_in(config, sent);
    for (int place = (int)(shape - feed->shapes); place < feed->config.cell_count; place += feed->shape_count) {
        if (config->cell.array)
            play_companions(feed, shape, place, tick);
        if (sends)
            release_downlink(feed, place, sent, tick_ns(feed, shape, tick));
        if (receives && symbol == 0)
            begin_uplink(feed, shape, place, index, air_end_ns);
        if (receives && feed->cells[place].on_air)
            bb_engine_arrived(feed->engine, feed->cells[place].on_air, (2u << symbol) - 1, air_end_ns, 0);
    }
}

/* When its next symbol ends, or BB_NEVER if that is past what is to be played. */
static int64_t due_ns(const struct feed *feed, const struct shape *shape, bool finishing)
{
    int64_t time_ns = tick_ns(feed, shape, shape->ticks);
    return (finishing ? shape->ticks % BB_SYMBOLS == 0 : time_ns > feed->until_ns) ? BB_NEVER : time_ns;
}

/* Reading it is a system call, which those who do not ask are spared. */
static int64_t cpu_clock_ns(const struct feed *feed)
{
    return feed->cpu_ns ? bb_read_clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
}

static void charge(const struct feed *feed, int64_t since_ns, bool busy)
{
    if (feed->cpu_ns && busy)
        *feed->cpu_ns += cpu_clock_ns(feed) - since_ns;
}

static bool step_until(struct feed *feed, int64_t until_ns, struct bb_error *error)
{
    do {
        bool busy = feed->in_flight > 0;
        int64_t again_ns, before_ns = cpu_clock_ns(feed);
        if (!bb_engine_step(feed->engine, &again_ns, error))
            return false;
        charge(feed, before_ns, busy);
        bb_wait_for_engine(feed->engine, bb_min64(again_ns, until_ns));
    } while (bb_now_ns() < until_ns);
    return true;
}

static bool play(struct feed *feed, bool finishing, struct bb_error *error)
{
    struct shape *end = feed->shapes + feed->shape_count;
    for (;;) {
        int64_t next_ns = BB_NEVER;
        for (const struct shape *shape = feed->shapes; shape < end; shape++)
            next_ns = bb_min64(next_ns, due_ns(feed, shape, finishing));
        if (next_ns == BB_NEVER)
            return true;
        if (!step_until(feed, next_ns, error))
            return false;
        int64_t before_ns = cpu_clock_ns(feed);
        for (struct shape *shape = feed->shapes; shape < end; shape++)
            if (due_ns(feed, shape, finishing) == next_ns)
                play_tick(feed, shape);
        charge(feed, before_ns, feed->in_flight > 0);
    }
}

static int64_t whole_periods_ns(const struct feed *feed, double seconds, int least)
{
    return bb_max64((int64_t)(seconds * BB_SECOND) / feed->period_ns, least) * feed->period_ns;
}

bool feed_start(struct feed *feed, double warm_up_seconds, void (*count)(void *context, const struct fed_slot *slot),
                void *context, struct bb_error *error)
{
    const struct bb_engine_options options = {.live = true, .deliver = take_result, .context = feed};
    if (!(feed->engine = bb_engine_create(&feed->config, &options, error)))
        return false;
    bb_pin_threads(feed->engine, &feed->cpus);
    feed->count = count;
    feed->context = context;
    memset(feed->cells, 0, sizeof feed->cells);
    for (int place = 0; place < feed->config.cell_count; place++) {
        const int own[] = {place, bb_engine_downlink(feed->engine, place), bb_engine_srs(feed->engine, place),
                           bb_engine_weights(feed->engine, place)};
        for (int i = 0; i < BB_COUNT(own); i++)
            feed->owners[own[i] == BB_NONE ? place : own[i]] = place;
        collect_sets(feed, place);
    }
    for (int i = 0; i < feed->shape_count; i++)
        feed->shapes[i].ticks = 0;
    feed->origin_ns = bb_now_ns();
    feed->from_ns = feed->until_ns = feed->origin_ns + whole_periods_ns(feed, warm_up_seconds, WARM_UP_PERIODS);
    return play(feed, false, error);
}

const struct bb_engine *feed_engine(const struct feed *feed)
{
    return feed->engine;
}

void feed_time(struct feed *feed, int64_t *cpu_ns)
{
    feed->cpu_ns = cpu_ns;
}

bool feed_play(struct feed *feed, double seconds, struct bb_error *error)
{
    feed->until_ns += whole_periods_ns(feed, seconds, LEAST_PERIODS);
    return play(feed, false, error);
}

bool feed_finish(struct feed *feed, struct bb_error *error)
{
    bool fine = play(feed, true, error) && bb_engine_drain(feed->engine, 0, error);
    bb_engine_destroy(feed->engine);
    feed->engine = NULL;
    sched_setaffinity(0, sizeof feed->cpus, &feed->cpus);
    return fine;
}

const struct bb_config *feed_config(struct feed *feed, const struct bb_pool_config *pool, int cells)
{
    feed->config = (struct bb_config){.pool = *pool, .cells = feed->configs, .cell_count = cells};
    return &feed->config;
}

static bool make_shape(struct shape *shape, struct bb_cell_config *config, double snr_db, struct bb_error *error)
{
    const struct bb_cell *cell = &config->cell;
    struct bb_sounding *sounding = &config->sounding;
    shape->config = config;
    shape->period = bb_max((int)strlen(cell->tdd_pattern), 1);
    shape->symbol_ns = (double)bb_cell_slot_ns(cell) * config->fronthaul.time_scale / BB_SYMBOLS;
    bool fine = bb_cell_slots_per_frame(cell) % shape->period == 0 && config->user_count > 0;
    for (struct bb_srs *user = sounding->users; user < sounding->users + sounding->user_count; user++) {
        fine &= user->period_slots == shape->period &&
                (!cell->array || user->offset_slots == sounding->users->offset_slots);
        user->max_age_slots = INT_MAX;
    }
    if (config->control.has_prach)
        return bb_invalid(error, "cell '%s' has uplink.prach, whose slots do not repeat with its TDD period",
                          config->name);
    if (!fine)
        return bb_invalid(error, "cell '%s' needs uplink.users, and a TDD period that divides a frame and is its SRS's",
                          config->name);
    struct bb_made_air *air =
        bb_made_air_create(config, (struct bb_emulator_options){.snr_db = snr_db, .seed = 1}, error);
    shape->srs_position = sounding->users->offset_slots;
    fine = air && (!cell->array || !sounding->user_count ||
                   (shape->srs = bb_memory_allocate(bb_made_air_sounding_bytes(config), true, error)));
    if (shape->srs)
        bb_made_air_sound(air, shape->srs_position, shape->srs);
    for (int i = 0; fine && i < shape->period; i++) {
        if (!bb_cell_config_has_work_in(config, i))
            continue;
        fine = (shape->samples[i] = bb_memory_allocate(bb_cell_slot_bytes(cell), true, error));
        static struct bb_slot_request request;
        bb_cell_request(&request, config, cell, i, BB_ALL_CHANNELS);
        fine = fine && bb_made_air_send(air, &request, shape->samples[i], error);
    }
    bb_made_air_destroy(air);
    return fine;
}

struct feed *feed_create(const struct bb_config *config, double snr_db, struct bb_error *error)
{
    if (config->cell_count > FEED_MOST_CELLS) {
        bb_error_set(error, BB_INVALID, "at most %d cells can be fed", FEED_MOST_CELLS);
        return NULL;
    }
    struct feed *feed = bb_memory_zeros(sizeof *feed, error);
    if (!feed)
        return NULL;
    feed->shape_count = config->cell_count;
    for (int i = 0; i < feed->shape_count; i++) {
        struct shape *shape = &feed->shapes[i];
        feed->configs[i] = config->cells[i];
        if (!make_shape(shape, &feed->configs[i], snr_db, error)) {
            feed_destroy(feed);
            return NULL;
        }
        feed->period_ns = bb_max64(feed->period_ns, (int64_t)ceil(shape->symbol_ns * BB_SYMBOLS * shape->period));
    }
    for (int i = feed->shape_count; i < FEED_MOST_CELLS; i++)
        feed->configs[i] = feed->configs[i - feed->shape_count];
    sched_getaffinity(0, sizeof feed->cpus, &feed->cpus);
    prctl(PR_SET_TIMERSLACK, (unsigned long)BB_US);
    return feed;
}

void feed_destroy(struct feed *feed)
{
    if (!feed)
        return;
    bb_engine_destroy(feed->engine);
    for (int i = 0; i < feed->shape_count; i++) {
        for (int position = 0; position < BB_MAX_TDD_SLOTS; position++)
            free(feed->shapes[i].samples[position]);
        free(feed->shapes[i].srs);
    }
    free(feed);
}
