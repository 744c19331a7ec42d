/* What a live cell asks its radio for. The test is both the engine's thread and the MAC. */
#include "live/grants.h"

#include "tests/mac/session_rig.h"

enum { SLOT_NS = 500 * BB_US, WINDOW_NS = 400 * BB_US, PUNCTUAL = 32 };
enum asked { NOT_SUBMITTED, NOTHING, PROBE, SOME, CARRIER };

static struct bb_live *live;
static struct bb_live_cell *cell;
static struct bb_prb_set prbs; /* of the last slot */
static enum asked asked;

static struct bb_prb_set set_of(const struct bb_extent *extents, int count)
{
    struct bb_prb_set set = {0};
    for (int i = 0; i < count; i++)
        bb_prb_set_add(&set, extents[i].symbols, extents[i].prb_start, extents[i].prbs);
    return set;
}

static void submit(struct bb_radio_port *port __attribute__((unused)), const struct bb_radio_slot *slot)
{
    struct bb_prb_set probe = set_of(&(struct bb_extent){3 << 12, 0, 1}, 1);
    prbs = slot->prbs ? *slot->prbs : (struct bb_prb_set){0};
    asked = !slot->prbs                               ? CARRIER
            : bb_prb_set_is_empty(&prbs)              ? NOTHING
            : memcmp(&prbs, &probe, sizeof prbs) == 0 ? PROBE
                                                      : SOME;
}

static void ignore_start(struct bb_radio_port *port __attribute__((unused)),
                         struct bb_radio_port *predecessor __attribute__((unused)))
{
}

static void ignore(struct bb_radio_port *port __attribute__((unused)))
{
}

static const struct bb_air_clock *clock_of(const struct bb_radio_port *port __attribute__((unused)))
{
    static const struct bb_air_clock clock = {true, .slot_ns = SLOT_NS};
    return &clock;
}

static struct bb_radio_port *open_port(void *context __attribute__((unused)),
                                       const struct bb_port_setup *port_setup __attribute__((unused)),
                                       struct bb_error *error __attribute__((unused)))
{
    static const struct bb_radio_port_ops ops = {ignore_start, .clock = clock_of, .submit = submit, .destroy = ignore};
    static struct bb_radio_port port = {&ops, .uplink_notice_ns = WINDOW_NS + 3 * SLOT_NS};
    return &port;
}

static void open_cell(const char *fronthaul_keys, const char *keys)
{
    char text[1024];
    struct bb_error error;
    snprintf(text, sizeof text,
             "pool: {devices: 'cpu:1'}\ncells: [{name: a, pci: 7, scs_khz: 30, prbs: 51, antennas: 1, %s,"
             " fronthaul: {split: 7.2, listen: '127.0.0.1:1', %s}}]",
             keys, fronthaul_keys);
    struct bb_config *config = bb_config_parse("c.yaml", text, strlen(text), BB_CONFIG_LIVE, &error);
    if (!config || !(live = bb_live_create(config, &(struct bb_live_options){.open_port = open_port}, &error))) {
        print_error("%s\n", error.message);
        abort();
    }
    cell = bb_live_cell(live, 0);
}

static int close_cell(void **state __attribute__((unused)))
{
    bb_live_destroy(live);
    return 0;
}

/* So long before the slot's window opens. */
static enum asked ask_at(int64_t number, int64_t before_ns)
{
    int64_t start_ns = number * SLOT_NS;
    asked = NOT_SUBMITTED;
    int64_t again_ns = bb_live_ask(cell, number, start_ns, start_ns - WINDOW_NS - before_ns);
    assert_int_equal(again_ns, asked || !cell->requests ? 0 : start_ns - WINDOW_NS - SLOT_NS);
    return asked;
}

static enum asked ask_for(int64_t number)
{
    return ask_at(number, SLOT_NS);
}

TEST(only_what_is_granted_is_asked_for)
{
    open_cell(
        "",
        "tdd_pattern: DDDSU, uplink: {"
        "users: [{rnti: 1, mcs: 1, prb_start: 10, prbs: 4, symbol_start: 0, symbols: 12, second_hop_prb: 30,"
        " srs: {symbol_start: 13, prb_start: 4, prbs: 8}}],"
        "pucch: [{rnti: 2, format: 1, prb_start: 0, second_hop_prb: 50, symbol_start: 3, symbols: 6, harq_bits: 1}]}");
    assert_int_equal(ask_for(102), NOT_SUBMITTED);
    assert_int_equal(ask_for(103), SOME);
    struct bb_prb_set wanted = set_of(&(struct bb_extent){1 << 13, 4, 8}, 1);
    assert_memory_equal(&prbs, &wanted, sizeof prbs);
    assert_int_equal(ask_for(104), SOME);
    wanted = set_of((struct bb_extent[]){{0x3f, 10, 4}, {0xfc0, 30, 4}, {0x38, 0, 1}, {0x1c0, 50, 1}}, 4);
    assert_memory_equal(&prbs, &wanted, sizeof prbs);
}

TEST(a_key_asks_for_the_whole_carrier)
{
    open_cell("uplink_prbs: all", "uplink: {users: [{rnti: 1, mcs: 1, prbs: 4}]}");
    assert_int_equal(ask_for(100), CARRIER);
}

/* Format 1 lasts 2.3 ms, from subframe 1 of every sixteenth frame (TS 38.211 table 6.3.3.2-2). */
TEST(one_prb_opens_each_slot_of_a_prach_and_ends_a_silence)
{
    open_cell("", "uplink: {prach: {config_index: 28, root_index: 1, zero_correlation_zone: 5}}");
    const char *wanted = "P........P..PPPPP........P";
    for (int i = 0; wanted[i]; i++)
        assert_int_equal(ask_for(330 + i), wanted[i] == 'P' ? PROBE : NOTHING);
}

static void answer_in_time(int64_t first, int count)
{
    for (int64_t number = first; number < first + count; number++) {
        announce(number);
        ask(BB_UPLINK, number, NULL, 0);
        assert_in_range(ask_at(number, 3 * SLOT_NS), NOTHING, PROBE);
        expect_no_more();
    }
}

TEST(a_mac_is_waited_for_and_trusted_only_while_it_is_in_time)
{
    open_cell("", "mac: {socket: a.fapi, max_layers: 1}");
    assert_int_equal(ask_for(N - 2), PROBE);
    assert_int_equal(ask_for(N - 1), NOTHING);
    connect_to_cell(cell->config);
    run();
    cell->requests = queue;
    const struct bb_counter *unasked = &queue->stats.events[BB_MAC_UPLINK_UNASKED];
    assert_int_equal(ask_at(N, SLOT_NS + 1), NOT_SUBMITTED);
    assert_int_equal(ask_for(N), CARRIER);
    ask_one(N, true);
    assert_int_equal(bb_counter_get(unasked), 0);
    ask_one(N + 1, true);
    assert_int_equal(ask_at(N + 1, 3 * SLOT_NS), SOME);
    struct bb_prb_set wanted = set_of(&(struct bb_extent){BB_ALL_SYMBOLS, 1, 1}, 1);
    assert_memory_equal(&prbs, &wanted, sizeof prbs);
    bb_tti_set(take(BB_UPLINK, N, 1), BB_TTI_FREE);
    bb_tti_set(take(BB_UPLINK, N + 1, 1), BB_TTI_FREE);

    answer_in_time(N + 2, PUNCTUAL - 2);
    assert_int_equal(ask_for(N + PUNCTUAL), CARRIER);
    answer_in_time(N + PUNCTUAL + 1, 1);
    assert_int_equal(ask_for(N + PUNCTUAL + 2), NOTHING);
    ask_one(N + PUNCTUAL + 2, true);
    assert_int_equal(bb_counter_get(unasked), 1);
    assert_int_equal(ask_for(N + PUNCTUAL + 3), CARRIER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(only_what_is_granted_is_asked_for, close_cell),
        cmocka_unit_test_teardown(a_key_asks_for_the_whole_carrier, close_cell),
        cmocka_unit_test_teardown(one_prb_opens_each_slot_of_a_prach_and_ends_a_silence, close_cell),
        cmocka_unit_test_teardown(a_mac_is_waited_for_and_trusted_only_while_it_is_in_time, close_cell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
