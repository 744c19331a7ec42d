/* Radios that send only what was granted, or state their payload sizes wrongly. */
#include "tests/fronthaul/oran_rig.h"

#include "fronthaul/wire/bytes.h"

enum { FIRST_PRB = 60, GRANTED = 10, SYMBOLS = 9, ALL_PRBS = ROWS * PRBS };

static void start_scheduled(void)
{
    static struct bb_prb_set needs;
    const struct bb_grant grant = {.prb_start = FIRST_PRB, .prbs = GRANTED, .symbol_start = 2, .symbols = SYMBOLS};
    needs = bb_prb_set_of(&grant, 1, NULL, 0, 0);
    describe(BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC);
    rig.needs = &needs;
    rig.unneeded_prbs = ALL_PRBS - SYMBOLS * ANTENNAS * GRANTED;
    start();
}

static void add_granted(int64_t number, int rows)
{
    rig.now_ns += 2 * SLOT_NS;
    for (int row = 0; row < rows; row++)
        add(number, 2 + row / ANTENNAS, row % ANTENNAS, FIRST_PRB, GRANTED);
}

static void wait_out(void)
{
    bb_assembler_expire(rig.assembler, rig.now_ns + 2 * SLOT_NS);
}

TEST(prbs_that_nobody_needs_are_not_missing_and_soon_not_waited_for)
{
    start_scheduled();
    for (int i = 0; i < 6; i++) {
        add_granted(SLOT + i, SYMBOLS * ANTENNAS);
        assert_int_equal(bb_assembler_next_expiry(rig.assembler) == BB_NEVER, i >= 4);
        wait_out();
        assert_true(rig.reported == SLOT + i && rig.symbols == BB_ALL_SYMBOLS && rig.missing_samples == 0);
    }
    assert_totals(6, 0);
    add_granted(SLOT + 6, SYMBOLS * ANTENNAS - 1);
    wait_out();
    assert_int_equal(rig.missing_samples, GRANTED * BB_SUBCARRIERS);
    assert_count(BB_SLOTS_INCOMPLETE, 1);
}

TEST(a_radio_that_sends_everything_again_is_waited_for_again)
{
    start_scheduled();
    for (int i = 0; i < 5; i++) {
        add_granted(SLOT + i, SYMBOLS * ANTENNAS);
        wait_out();
    }
    add(SLOT + 4, 13, 0, 0, 0);
    rig.unneeded_prbs = 0;
    add_slot(SLOT + 5);
    assert_totals(6, 1);
}

TEST(what_was_not_asked_for_is_never_waited_for_and_no_fault)
{
    start_scheduled();
    rig.asked = true;
    for (int i = 0; i < 3; i++) {
        add_granted(SLOT + i, SYMBOLS * ANTENNAS - 1);
        add(SLOT + i, 0, 0, 0, 0);
        add(SLOT + i, 10, 1, 0, FIRST_PRB);
        add(SLOT + i, 10, 0, FIRST_PRB + GRANTED - 1, 1);
        add(SLOT + i, 10, 1, FIRST_PRB, GRANTED);
        assert_true(rig.reported == SLOT + i && rig.symbols == BB_ALL_SYMBOLS && rig.missing_samples == 0);
        add(SLOT + i, 13, 0, 0, 0);
    }
    assert_count(BB_RX_UNASKED, 9);
    assert_count(BB_REFUSED_DUPLICATE, 3);
    assert_totals(3, 3);
}

TEST(packets_that_were_not_asked_for_still_time_their_slot)
{
    start_scheduled();
    rig.asked = true;
    add_rows(SLOT, 0, ANTENNAS);
    assert_int_equal(bb_assembler_next_expiry(rig.assembler),
                     rig.now_ns + 13 * SLOT_NS / 14 - 11 * SLOT_NS / 14 + WAIT_NS);
}

TEST(a_slot_that_was_not_asked_for_is_not_missing)
{
    start_plain();
    add_slot(SLOT);
    bb_assembler_excuse(rig.assembler, SLOT + 1);
    bb_assembler_excuse(rig.assembler, SLOT + 3);
    rig.now_ns += 4 * SLOT_NS;
    add_slot(SLOT + 4);
    assert_count(BB_SLOTS_MISSING, 1);
}

TEST(an_idle_cell_misses_no_slot_however_long_it_runs)
{
    enum { AHEAD = 3, PROBED = 8 };
    start_plain();
    for (int64_t number = SLOT; number < SLOT + 1600; number++, rig.now_ns += SLOT_NS) {
        if ((number + AHEAD - SLOT) % PROBED)
            bb_assembler_excuse(rig.assembler, number + AHEAD);
        if (number < SLOT + AHEAD || (number - SLOT) % PROBED == 0)
            add_slot(number);
    }
    assert_count(BB_SLOTS_MISSING, 0);
}

/* The packet has `trailing` more bytes, the last four of which are an FCS. */
static void add_misstated(int64_t number, int row, int size_error, int trailing)
{
    message(number, row / ANTENNAS, row % ANTENNAS);
    section(0, 100);
    section(100, PRBS - 100);
    bb_put16(rig.packet + 2, bb_get16(rig.packet + 2) + size_error);
    for (int i = trailing; i > 0; i--)
        rig.packet[rig.length++] = i <= 4 ? 0xa5 : 0;
    deliver();
}

TEST(a_wrong_payload_size_is_ignored_on_request)
{
    static const int errors[] = {4, -4, 1, -2, 8, 1000, -7000}, trailing[] = {0, 4, 6};
    describe(BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC);
    rig.wire.ignores_size = 1;
    start();
    for (int row = 0; row < ROWS; row++)
        add_misstated(SLOT, row, errors[row % BB_COUNT(errors)], trailing[row % BB_COUNT(trailing)]);
    assert_totals(1, 0);
    message(SLOT + 1, 0, 0);
    section(0, 10);
    rig.length--;
    deliver();
    assert_count(BB_REFUSED_BAD_SIZE, 1);
}

TEST(otherwise_the_refusal_names_the_key)
{
    start_plain();
    add_misstated(SLOT, 0, 4, 0);
    assert_explained(BB_REFUSED_BAD_SIZE,
                     "an eCPRI payload size of 7664 was seen, with 7660 bytes; ignore_ecpri_size: true takes those");
    message(SLOT, 0, 0);
    section(0, 10);
    rig.packet[3] -= 4;
    deliver();
    assert_explained(BB_REFUSED_BAD_SIZE,
                     "an eCPRI payload size of 288 was seen, with 292 bytes; ignore_ecpri_size: true takes those");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(prbs_that_nobody_needs_are_not_missing_and_soon_not_waited_for, stop),
        cmocka_unit_test_teardown(a_radio_that_sends_everything_again_is_waited_for_again, stop),
        cmocka_unit_test_teardown(what_was_not_asked_for_is_never_waited_for_and_no_fault, stop),
        cmocka_unit_test_teardown(packets_that_were_not_asked_for_still_time_their_slot, stop),
        cmocka_unit_test_teardown(a_slot_that_was_not_asked_for_is_not_missing, stop),
        cmocka_unit_test_teardown(an_idle_cell_misses_no_slot_however_long_it_runs, stop),
        cmocka_unit_test_teardown(a_wrong_payload_size_is_ignored_on_request, stop),
        cmocka_unit_test_teardown(otherwise_the_refusal_names_the_key, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
