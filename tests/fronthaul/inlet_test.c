/* Two inlets and their assembler, taking turns on one thread. receive_threads_test.c runs them at once. */
#include "fronthaul/assembly/inlet.h"

#include "tests/fronthaul/oran_rig.h"

enum { INLETS = 2, MOST_HELD = 2 * ROWS };

static int passed_on;            /* packets that the assembler has had to take itself */
static uint8_t *held[MOST_HELD]; /* until the inlets settle */
static int held_count;

static void assemble(void *context __attribute__((unused)), const struct bb_packet *packet)
{
    passed_on++;
    bb_assembler_add(rig.assembler, packet->bytes, packet->length, packet->arrival_ns);
}

static uint32_t collect(void)
{
    uint32_t answered;
    assert_true(bb_assembler_collect(rig.assembler, assemble, NULL, &answered));
    return answered;
}

static struct bb_inlet *inlet(int index)
{
    return bb_assembler_inlet(rig.assembler, index);
}

/* The packet that has been built. */
static bool try_inlet(int index)
{
    uint8_t *exact = held[held_count++] = memcpy(malloc(rig.length), rig.packet, rig.length);
    const struct bb_packet packet = {exact, rig.length, .arrival_ns = rig.now_ns};
    rig.length = 0;
    return bb_inlet_add(inlet(index), &packet, false);
}

static void to_inlet(int index, int64_t number, int symbol, int antenna, int first, int prbs)
{
    message(number, symbol, antenna);
    section(first, prbs);
    assert_true(try_inlet(index));
}

static void settle(void)
{
    for (int i = 0; i < INLETS; i++)
        bb_inlet_settle(inlet(i));
    while (held_count)
        free(held[--held_count]);
}

/* Each antenna has its inlet. */
static void rows_to_inlets(int64_t number, int first, int end)
{
    for (int row = first; row < end; row++)
        to_inlet(row % ANTENNAS, number, row / ANTENNAS, row % ANTENNAS, 0, 0);
    settle();
}

/* SLOT is open, and has its first symbol. */
static void start_with_inlets(void)
{
    struct bb_error error;
    start();
    assert_true(bb_assembler_add_inlets(rig.assembler, INLETS, 3, &error));
    rows_to_inlets(SLOT, 0, ANTENNAS);
    collect();
    assert_int_equal(rig.symbols, 1);
    passed_on = 0;
}

static void start_usual(void)
{
    describe(BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC);
    start_with_inlets();
}

TEST(only_the_first_packet_of_a_slot_goes_to_the_assembler)
{
    start_usual();
    rows_to_inlets(SLOT, ANTENNAS, ROWS);
    assert_int_equal(collect(), 0);
    assert_int_equal(passed_on, 0);
    assert_totals(1, 0);

    rig.now_ns += SLOT_NS;
    rows_to_inlets(SLOT + 1, 0, ROWS);
    assert_int_equal(bb_inlet_kept_ns(inlet(0)), rig.now_ns);
    assert_int_equal(collect(), 3);
    assert_totals(1, 0);
    settle();
    assert_int_equal(bb_inlet_kept_ns(inlet(0)), BB_NEVER);
    collect();
    assert_int_equal(passed_on, INLETS);
    assert_totals(2, 0);
    assert_count(BB_RX_PACKETS, 2 * ROWS);
    assert_count(BB_RX_BYTES, (size_t)2 * ROWS * (16 + PRBS * rig.prb_bytes));
    assert_int_equal(rig.air_end_ns, rig.now_ns);
}

TEST(a_prb_that_comes_to_both_is_counted_once)
{
    start_usual();
    to_inlet(0, SLOT, 1, 0, 60, 70);
    to_inlet(1, SLOT, 1, 0, 0, 200);
    to_inlet(0, SLOT, 1, 0, 100, 50);
    to_inlet(1, SLOT, 1, 0, 190, 82);
    rows_to_inlets(SLOT, ANTENNAS + 1, ROWS);
    collect();
    assert_int_equal(rig.symbols, BB_ALL_SYMBOLS & ~2u);
    assert_count(BB_REFUSED_DUPLICATE, 1);
    add(SLOT, 1, 0, 250, 23);
    assert_totals(1, 1);
}

TEST(a_packet_of_several_symbols_is_stored_whole_or_passed_on_whole)
{
    start_usual();
    for (int first_symbol = 0; first_symbol < 2; first_symbol++) {
        message(SLOT, first_symbol, first_symbol);
        section(0, 0);
        section_with(true, 0, 100);
        assert_true(try_inlet(0));
    }
    settle();
    collect();
    assert_int_equal(passed_on, 1);
    assert_count(BB_REFUSED_DUPLICATE, 1);
    bb_assembler_flush(rig.assembler);
    assert_int_equal(rig.missing_samples, ((ROWS - 3) * PRBS - 200) * BB_SUBCARRIERS);
}

TEST(a_symbol_is_not_given_up_while_a_thread_writes_to_it)
{
    start_usual();
    to_inlet(0, SLOT, 1, 0, 0, 0);
    bb_assembler_expire(rig.assembler, rig.now_ns + BB_SECOND);
    assert_int_equal(rig.symbols, 1);
    to_inlet(1, SLOT, 1, 1, 0, 10);
    assert_true(bb_inlet_settle(inlet(0)));
    settle();
    collect();
    assert_int_equal(passed_on, 1);
    bb_assembler_expire(rig.assembler, rig.now_ns + BB_SECOND);
    assert_int_equal(rig.symbols, BB_ALL_SYMBOLS);
    assert_int_equal(rig.missing_samples, ((ROWS - 3) * PRBS - 10) * BB_SUBCARRIERS);
    rows_to_inlets(SLOT, ROWS - 1, ROWS);
    collect();
    assert_count(BB_REFUSED_LATE, 1);
}

/* Both share a place, and only the low bits of their numbers. */
TEST(a_packet_of_another_slot_does_not_get_into_an_open_one)
{
    start_usual();
    to_inlet(0, SLOT + 64, 1, 0, 0, 0);
    message(SLOT, 1, 0);
    section(270, 4);
    assert_true(try_inlet(1));
    rows_to_inlets(SLOT, ANTENNAS, ROWS);
    collect();
    assert_totals(1, 2);
    assert_explained(BB_REFUSED_BAD_POSITION, "PRBs 270 to 273 were seen; the cell has 273");
}

TEST(the_system_s_clock_judges_what_an_inlet_stores_too)
{
    describe(BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC);
    rig.wire.clock = BB_CLOCK_SYSTEM;
    start();
    struct bb_error error;
    assert_true(bb_assembler_add_inlets(rig.assembler, INLETS, 3, &error));
    bb_assembler_set_time(rig.assembler, (int64_t)SLOT * SLOT_NS - rig.now_ns, rig.now_ns);
    rig.now_ns += 100 * BB_US;
    rows_to_inlets(SLOT, 0, ANTENNAS);
    collect();
    rows_to_inlets(SLOT, ANTENNAS, 2 * ANTENNAS);
    rig.now_ns += 200 * BB_US;
    to_inlet(0, SLOT, 2, 0, 0, 0);
    rig.now_ns += WAIT_NS;
    to_inlet(0, SLOT, 2, 1, 0, 0);
    settle();
    collect();
    const struct bb_arrivals *arrivals = &bb_assembler_stats(rig.assembler)->arrivals;
    assert_int_equal(bb_counter_get(&arrivals->on_time), 4);
    assert_int_equal(bb_counter_get(&arrivals->late), 2);
    assert_totals(0, 1);
}

TEST(a_full_inlet_takes_the_packet_once_the_assembler_has_collected)
{
    start_usual();
    int taken = 0;
    for (bool room = true; room; taken += room) {
        message(SLOT, 0, 0);
        section(0, 0);
        room = try_inlet(0);
        settle();
    }
    collect();
    assert_true(taken > ROWS / 2);
    assert_count(BB_REFUSED_DUPLICATE, taken);
    to_inlet(0, SLOT, 0, 0, 0, 0);
    settle();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_first_packet_of_a_slot_goes_to_the_assembler),
        cmocka_unit_test(a_prb_that_comes_to_both_is_counted_once),
        cmocka_unit_test(a_packet_of_several_symbols_is_stored_whole_or_passed_on_whole),
        cmocka_unit_test(a_symbol_is_not_given_up_while_a_thread_writes_to_it),
        cmocka_unit_test(a_packet_of_another_slot_does_not_get_into_an_open_one),
        cmocka_unit_test(the_system_s_clock_judges_what_an_inlet_stores_too),
        cmocka_unit_test(a_full_inlet_takes_the_packet_once_the_assembler_has_collected),
    };
    return cmocka_run_group_tests(tests, NULL, stop);
}
