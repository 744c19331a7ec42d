/* How many calls of CUDA a slot of the 64x16 cell on packed samples takes, through the engine. The emulation checks and
 * counts its kernels, and does not run them. */
#include "base/clock.h"
#include "engine/state.h"
#include "slot/grant_check.h"
#include "tests/device/cuda_rig.h"
#include "tests/engine/costs.h"

enum { MOST_WORK = 40, MOST_CALLS = 30, WARM_UP = 4, PERIODS = 12, SOUNDING_SLOT = 3, UPLINK_SLOT = 4, PERIOD = 5 };

static void (*read_counters)(struct bb_emu_counters *copy);

struct calls {
    int work;                      /* the most of any slot */
    int with_events, timed_events; /* of all slots */
};

static void check_slot(void *context, const struct bb_slot_result *result)
{
    (void)context;
    assert_int_not_equal(result->outcome, BB_GIVEN_UP);
}

static void count_slot(struct bb_engine *engine, struct bb_slot *slot, bool by_symbol, struct calls *calls)
{
    struct bb_emu_counters before, after;
    struct bb_error error;
    read_counters(&before);
    int64_t end_ns = bb_now_ns() + (by_symbol ? BB_SECOND : 0), again_ns;
    for (int symbols = 1; by_symbol && symbols < BB_SYMBOLS; symbols++) {
        bb_engine_arrived(engine, slot, (1u << symbols) - 1, end_ns, 0);
        assert_true(bb_engine_step(engine, &again_ns, &error));
    }
    bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, end_ns, 0);
    if (!bb_engine_drain(engine, 0, &error))
        fail_msg("%s", error.message);
    read_counters(&after);
    int work = (int)(after.work_calls - before.work_calls);
    calls->work = bb_max(calls->work, work);
    calls->with_events +=
        work + (int)(after.event_calls - before.event_calls + after.graph_updates - before.graph_updates);
    calls->timed_events += (int)(after.timed_events - before.timed_events);
}

/* The cell's 16 layers on each of so many parts of the carrier; or with 0, its first user alone. */
static int make_grants(const struct bb_cell_config *config, int parts, struct bb_grant *grants)
{
    int count = bb_max(parts * config->user_count, 1), prbs = config->cell.prbs / bb_max(parts, 1);
    for (int i = 0; i < count; i++) {
        grants[i] = config->users[i % config->user_count];
        grants[i].rnti += i / config->user_count * 0x100;
        grants[i].prb_start = i / config->user_count * prbs;
        grants[i].prbs = prbs;
    }
    struct bb_grant_fault fault;
    assert_true(bb_grants_check(&config->cell, grants, count, &fault));
    return count;
}

/* Every slot with grants follows a new sounding, and so computes its weights. */
static void count_period(struct bb_engine *engine, int first, const struct bb_grant *grants, int count, bool by_symbol,
                         struct calls calls[BB_FLOWS])
{
    struct bb_slot *slot = bb_engine_reserve(engine, 0);
    bb_engine_begin(engine, slot, first + SOUNDING_SLOT, NULL, 0);
    count_slot(engine, slot, by_symbol, &calls[BB_FLOW_SOUNDING]);
    slot = bb_engine_reserve(engine, 0);
    bb_engine_begin(engine, slot, first + UPLINK_SLOT, grants, count);
    count_slot(engine, slot, by_symbol, &calls[BB_FLOW_UPLINK]);
    slot = bb_engine_reserve(engine, bb_engine_downlink(engine, 0));
    bb_engine_begin(engine, slot, first + PERIOD, grants, count);
    count_slot(engine, slot, false, &calls[BB_FLOW_DOWNLINK]);
}

static void need_counters(void)
{
    if (!(read_counters = find_hook("bb_emu_read_counters"))) {
        print_message("skipped: only the emulation counts calls\n");
        skip();
    }
}

static struct bb_engine *start(struct bb_config **config, bool recomputes)
{
    need_counters();
    struct bb_error error;
    *config = bb_config_load("configs/grid/64x16-both.yaml", BB_CONFIG_OFFLINE, &error);
    assert_true(*config && bb_config_override_pool(&(*config)->pool, "cuda:0", NULL, BB_CONFIG_OFFLINE, &error));
    struct bb_engine_options options = {.recomputes = recomputes, .deliver = check_slot};
    struct bb_engine *engine = bb_engine_create(*config, &options, &error);
    if (!engine) {
        fail_msg("%s", error.message);
        abort();
    }
    return engine;
}

/* Returns the calls of all slots. */
static int check_calls(bool by_symbol, bool graphs)
{
    setenv("BBPOOL_CUDA_GRAPHS", graphs ? "always" : "never", 1);
    struct bb_config *config;
    struct bb_engine *engine = start(&config, false);
    engine->samples_times = true;
    const int parts[] = {0, 1, BB_MAX_USERS / 16};
    struct calls calls[BB_COUNT(parts)][BB_FLOWS] = {0}, first[BB_FLOWS] = {0};
    int slot = 0, all = 0;
    for (int i = 0; i < BB_COUNT(parts); i++) {
        struct bb_grant grants[BB_MAX_USERS];
        int count = make_grants(config->cells, parts[i], grants);
        /* The first launches of each stage are all timed. */
        for (int period = i ? 0 : -WARM_UP; period < PERIODS; period++, slot += PERIOD)
            count_period(engine, slot, grants, count, by_symbol, period < 0 ? first : calls[i]);
        for (enum bb_flow flow = 0; (int)flow < BB_CATEGORY_A_FLOWS; flow++) {
            struct calls own = calls[i][flow];
            print_message("%d users, %s%s: %d calls put work on a stream, and %.1f with the events'\n", count,
                          bb_flow_name(flow), graphs ? ", with graphs" : "", own.work,
                          (double)own.with_events / PERIODS);
            all += own.with_events;
            assert_in_range(own.work, 1, MOST_WORK);
            assert_true(by_symbol || own.with_events <= MOST_CALLS * PERIODS);
            assert_true(graphs || 2 * own.timed_events <= own.work * PERIODS);
            /* How many runs a slot in pieces gets depends on how long launches have taken. */
            assert_true(graphs || by_symbol || flow == BB_FLOW_DOWNLINK || own.work == calls[0][flow].work);
        }
    }
    bb_engine_destroy(engine);
    bb_config_free(config);
    return all;
}

TEST(a_slot_that_is_all_there_takes_at_most_30_calls_with_its_events)
{
    int without_graphs = check_calls(false, false);
    assert_true(check_calls(false, true) < without_graphs);
}

TEST(one_that_comes_symbol_by_symbol_takes_at_most_40_without_them)
{
    check_calls(true, false);
}

/* The mean of a slot of all the cells, with its events and the changes to its graphs. */
static double count_small_cells(enum bb_direction direction, const char *graphs)
{
    enum { CELLS = 8, SLOTS = 64, FIRST_UPLINK_SLOT = 4, TDD_PERIOD = 10 };
    static struct bb_cell_config cells[CELLS];
    struct bb_error error;
    struct bb_config *loaded = bb_config_load("configs/grid/4t4r.yaml", BB_CONFIG_OFFLINE, &error);
    assert_true(loaded && bb_config_override_pool(&loaded->pool, "cuda:0", NULL, BB_CONFIG_OFFLINE, &error));
    /* By the first guesses, whole carriers are too large to batch. */
    for (int i = 0; i < loaded->cells->user_count; i++)
        loaded->cells->users[i].prbs = 8;
    struct bb_config config = *loaded;
    for (config.cells = cells, config.cell_count = 0; config.cell_count < CELLS; config.cell_count++)
        cells[config.cell_count] = *loaded->cells;
    setenv("BBPOOL_CUDA_GRAPHS", graphs, 1);
    struct bb_engine *engine = bb_engine_create(&config, &(struct bb_engine_options){.deliver = check_slot}, &error);
    assert_non_null(engine);
    engine->samples_times = true;
    struct calls calls = {0}, first = {0};
    for (int i = 0; i < 2 * WARM_UP + SLOTS; i++) {
        bool up = direction == BB_UPLINK;
        forget_costs(engine);
        for (int cell = 0; cell < CELLS; cell++) {
            struct bb_slot *slot = bb_engine_reserve(engine, up ? cell : bb_engine_downlink(engine, cell));
            bb_engine_begin(engine, slot, i * TDD_PERIOD + (up ? FIRST_UPLINK_SLOT : 0),
                            up ? cells->users : cells->downlink.users, cells->user_count);
            if (cell < CELLS - 1)
                bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
            else
                count_slot(engine, slot, false, i < 2 * WARM_UP ? &first : &calls);
        }
    }
    bb_engine_destroy(engine);
    bb_config_free(loaded);
    return (double)calls.with_events / SLOTS;
}

TEST(graphs_save_calls_in_a_slot_of_many_small_cells)
{
    need_counters();
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        double without = count_small_cells(direction, "never"), with = count_small_cells(direction, "always");
        print_message("4t4r, %s: %.1f calls with the events', and %.1f with graphs\n",
                      direction == BB_UPLINK ? "uplink" : "downlink", without, with);
        assert_true(with < without);
    }
}

struct traffic {
    int work;
    uint64_t bytes[BB_ROUTES];
};

/* One period of DDDSU, from its S slot on. */
static void count_traffic(bool recomputes, struct traffic slots[PERIOD])
{
    struct bb_config *config;
    struct bb_engine *engine = start(&config, recomputes);
    const struct bb_counter *bytes = bb_engine_device_stats(engine, 0)->bytes;
    uint64_t before[BB_ROUTES] = {0};
    for (int i = 0, number = SOUNDING_SLOT; i < PERIOD; i++, number++) {
        struct calls calls = {0};
        struct bb_slot *slot = bb_engine_reserve(engine, number < PERIOD ? 0 : bb_engine_downlink(engine, 0));
        bb_engine_begin(engine, slot, number, config->cells->users, i ? config->cells->user_count : 0);
        count_slot(engine, slot, false, &calls);
        slots[i].work = calls.work;
        for (enum bb_route route = 0; route < BB_ROUTES; route++) {
            slots[i].bytes[route] = bb_counter_get(&bytes[route]) - before[route];
            before[route] += slots[i].bytes[route];
        }
        print_message("%s, slot %c: %d launches and copies, %.2f MB in, %.2f MB out\n",
                      recomputes ? "nothing resident" : "at home", "SUDDD"[i], slots[i].work,
                      (double)slots[i].bytes[BB_ROUTE_IN] / 1e6, (double)slots[i].bytes[BB_ROUTE_OUT] / 1e6);
    }
    bb_engine_destroy(engine);
    bb_config_free(config);
}

TEST(a_sounding_crosses_the_link_only_on_its_way_to_the_host)
{
    enum { SOUNDING_BYTES = 16 * 273 * 64 * 8 };
    struct traffic away[PERIOD], home[PERIOD];
    count_traffic(true, away);
    count_traffic(false, home);
    assert_int_equal(home[0].bytes[BB_ROUTE_OUT], SOUNDING_BYTES);
    for (int i = 1; i < PERIOD; i++)
        assert_int_equal(away[i].bytes[BB_ROUTE_IN] - home[i].bytes[BB_ROUTE_IN], SOUNDING_BYTES);
    assert_int_equal(home[1].work, away[1].work - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slot_that_is_all_there_takes_at_most_30_calls_with_its_events),
        cmocka_unit_test(one_that_comes_symbol_by_symbol_takes_at_most_40_without_them),
        cmocka_unit_test(graphs_save_calls_in_a_slot_of_many_small_cells),
        cmocka_unit_test(a_sounding_crosses_the_link_only_on_its_way_to_the_host),
    };
    setenv("BBPOOL_EMULATION_DRY", "1", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
