/* PRACH rows through the assembler, in packets that are built field by field. */
#include "tests/fronthaul/oran_rig.h"

enum { FILTER_AT = 8, FIRST_EAXC = 4, NO_BAD_ROW = -1 };

static struct bb_prach_list list;

/* The occasions end in SLOT + 1. The slot before it has come. */
static void start_with(struct bb_prach first, int side_by_side)
{
    describe(BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC);
    rig.cell.has_prach = true;
    rig.wire.prach_eaxc = (struct bb_ints){ANTENNAS, {FIRST_EAXC, FIRST_EAXC + 1}};
    list = (struct bb_prach_list){SLOT + 1, .count = side_by_side};
    for (int i = 0; i < side_by_side; i++) {
        list.occasions[i] = first;
        list.occasions[i].frequency_index = i;
    }
    rig.prach = &list;
    start();
    add_slot(SLOT);
}

/* Every byte of a row is the same. */
static uint8_t mark_of(int occasion, int repetition, int antenna)
{
    return (uint8_t)(1 + (occasion * 12 + repetition) * ANTENNAS + antenna);
}

static void begin_row(int64_t number, int filter, int symbol, int antenna)
{
    message(number, symbol, 0);
    rig.packet[4] = 0;
    rig.packet[5] = (uint8_t)(FIRST_EAXC + antenna);
    rig.packet[FILTER_AT] |= (uint8_t)filter;
}

static void put_section(int id, int first, int prbs, uint8_t mark)
{
    put(4, (uint32_t)id << 20 | (uint32_t)(first << 8 | prbs));
    for (size_t i = 0; i < prbs * rig.prb_bytes; i++)
        put(1, mark);
}

static void add_short_row(int id, int occasion, int repetition, int antenna)
{
    begin_row(SLOT + 1, 3, list.occasions[0].symbol_start + repetition, antenna);
    put_section(id, 0, 12, mark_of(occasion, repetition, antenna));
    deliver();
}

/* Of each row, the first `sent` PRBs; the bad one has none. */
static void assert_rows(int repetitions, int prbs, int sent, int bad_mark)
{
    assert_true(rig.reported == SLOT + 1 && rig.symbols == BB_ALL_SYMBOLS);
    for (int antenna = 0; antenna < ANTENNAS; antenna++)
        for (int prb = 0; prb < list.count * repetitions * prbs; prb++) {
            const uint8_t *bytes = rig.buffers[0].rows + bb_prach_prb_offset(&rig.cell, antenna, prb);
            int mark = mark_of(prb / prbs / repetitions, prb / prbs % repetitions, antenna);
            for (size_t i = 0; i < rig.prb_bytes; i++)
                assert_int_equal(bytes[i], mark == bad_mark || prb % prbs >= sent ? 0 : mark);
        }
}

TEST(section_ids_tell_occasions_apart_and_the_last_symbol_waits_for_them)
{
    start_with((struct bb_prach){BB_PRACH_A2, .symbol_start = 9}, 2);
    for (int row = 0; row < 4 * ANTENNAS; row++)
        add_short_row(73, 1, row / ANTENNAS, row % ANTENNAS); /* before their slot is open */
    add_rows(SLOT + 1, 0, ROWS);
    for (int row = 4 * ANTENNAS - 1; row >= 0; row--) {
        assert_int_equal(rig.symbols, BB_ALL_SYMBOLS >> 1);
        add_short_row(72, 0, row / ANTENNAS, row % ANTENNAS);
    }
    assert_rows(4, 12, 12, NO_BAD_ROW);
    assert_totals(2, 0);
}

TEST(a_lone_occasion_may_have_any_section_id)
{
    start_with((struct bb_prach){.format = BB_PRACH_C0}, 1);
    for (int antenna = 0; antenna < ANTENNAS; antenna++)
        add_short_row(2049, 0, 0, antenna);
    add_slot(SLOT + 1);
    assert_rows(1, 12, 12, NO_BAD_ROW);
}

/* Format 3 takes two slots. Its rows come in two parts, and without the last PRB, which has none of the sequence. */
TEST(long_rows_name_their_first_slot_and_count_from_the_asked_symbol_or_from_zero)
{
    for (int first_label = 0; first_label < 2; first_label++) {
        start_with((struct bb_prach){BB_PRACH_3, .slots_ago = 1}, 1);
        add_rows(SLOT + 1, 0, ROWS);
        for (int part = 0; part < 2 * 4 * ANTENNAS; part++) {
            int repetition = part / 2 / ANTENNAS, antenna = part / 2 % ANTENNAS;
            begin_row(SLOT, 2, first_label + repetition, antenna);
            put_section(0, part % 2 ? 50 : 0, part % 2 ? 21 : 50, mark_of(0, repetition, antenna));
            deliver();
        }
        assert_rows(4, 72, 71, NO_BAD_ROW);
        assert_totals(2, 0);
    }
}

TEST(a_row_that_does_not_come_is_zeros_and_then_late)
{
    start_with((struct bb_prach){.format = BB_PRACH_A1}, 1);
    add_rows(SLOT + 1, 0, ROWS);
    for (int row = 0; row < 3; row++)
        add_short_row(0, 0, row / ANTENNAS, row % ANTENNAS);
    bb_assembler_expire(rig.assembler, bb_assembler_next_expiry(rig.assembler) - 1);
    assert_int_equal(rig.symbols, BB_ALL_SYMBOLS >> 1);
    rig.missing_prach_prbs = 12;
    bb_assembler_expire(rig.assembler, bb_assembler_next_expiry(rig.assembler));
    assert_rows(2, 12, 12, mark_of(0, 1, 1));
    assert_count(BB_SLOTS_INCOMPLETE, 1);
    add_short_row(0, 0, 1, 1);
    assert_count(BB_REFUSED_LATE, 1);
}

static void add_bad_row(int64_t number, int filter, int symbol, int antenna, int first)
{
    begin_row(number, filter, symbol, antenna);
    put_section(0, first, 12, 0xee);
    deliver();
}

TEST(malformed_sections_are_counted_by_reason_and_harm_no_other)
{
    enum { STRAYS = 1000 }; /* more than the store holds */
    start_with((struct bb_prach){.format = BB_PRACH_C0}, 1);
    add_short_row(0, 0, 0, 0);
    add_bad_row(SLOT + 1, 3, 0, 0, 0);
    assert_count(BB_REFUSED_DUPLICATE, 1);
    add_bad_row(SLOT + 1, 3, 0, 1, 1);
    assert_explained(BB_REFUSED_BAD_POSITION, "PRBs 1 to 12 of a PRACH were seen; with that filterIndex it has 12");
    add_bad_row(SLOT + 1, 3, 14, 1, 0);
    assert_count(BB_REFUSED_BAD_POSITION, 2);
    add_bad_row(SLOT + 1, 3, 0, 2, 0);
    assert_explained(BB_REFUSED_BAD_ANTENNA, "eAxC 6 was seen; prach_eaxc is [4, 5]");
    add_bad_row(SLOT + 1, 4, 0, 1, 0);
    assert_count(BB_REFUSED_OTHER_CHANNEL, 1);
    begin_row(SLOT + 1, 3, 0, 1);
    put(4, 12);
    deliver();
    assert_count(BB_REFUSED_BAD_SIZE, 1);
    for (int length = 0; length < 4; length++) { /* section type 3, cut short in its header and in its section */
        begin_row(SLOT + 1, 3, 0, 1);
        rig.packet[1] = 2;
        put(4, 0x010301e4);
        for (int word = 0; word < length; word++)
            put(4, 12);
        deliver();
    }
    assert_count(BB_REFUSED_BAD_SIZE, 5);
    for (int i = 0; i < STRAYS; i++) {
        add_bad_row(SLOT + 100 + i, 3, 0, 0, 0);
        add_bad_row(SLOT - 100 - i, 3, 0, 0, 0);
    }
    assert_count(BB_REFUSED_EARLY, STRAYS);
    assert_count(BB_REFUSED_LATE, STRAYS);
    add_short_row(0, 0, 0, 1);
    add_slot(SLOT + 1);
    assert_rows(1, 12, 12, NO_BAD_ROW);
    assert_totals(2, 10 + 2 * STRAYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(section_ids_tell_occasions_apart_and_the_last_symbol_waits_for_them),
        cmocka_unit_test(a_lone_occasion_may_have_any_section_id),
        cmocka_unit_test(long_rows_name_their_first_slot_and_count_from_the_asked_symbol_or_from_zero),
        cmocka_unit_test(a_row_that_does_not_come_is_zeros_and_then_late),
        cmocka_unit_test(malformed_sections_are_counted_by_reason_and_harm_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, stop);
}
