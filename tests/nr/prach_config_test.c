/* From a configuration index to the occasions of a slot. */
#include "nr/prach_config.h"

#include "phy/request.h"
#include "tests/support/random_access.h"
#include "tests/support/test.h"

TEST(occasions_are_in_the_slots_that_the_tables_give)
{
    const struct {
        int scs_khz;
        enum bb_prach_table table;
        int index, number, count, first_symbol, last_symbol;
        enum bb_prach_format last_format;
    } known[] = {{15, BB_PRACH_FR1_PAIRED, 0, 11, 1, 0, 0, BB_PRACH_0},
                 {15, BB_PRACH_FR1_PAIRED, 0, 1, .count = 0},
                 {30, BB_PRACH_FR1_UNPAIRED, 16, 2, .count = 0},
                 {30, BB_PRACH_FR1_UNPAIRED, 16, 3, 1, 0, 0, BB_PRACH_0},
                 {15, BB_PRACH_FR1_UNPAIRED, 16, 6, 1, 7, 7, BB_PRACH_0},
                 {30, BB_PRACH_FR1_UNPAIRED, 159, 18, .count = 0},
                 {30, BB_PRACH_FR1_UNPAIRED, 159, 19, 1, 0, 0, BB_PRACH_B4},
                 {30, BB_PRACH_FR1_UNPAIRED, 255, 7, 2, 2, 8, BB_PRACH_B3},
                 {120, BB_PRACH_FR2, 2, 2 * 80 + 18, 6, 0, 10, BB_PRACH_A1},
                 {120, BB_PRACH_FR2, 2, 3 * 80 + 18, .count = 0}};
    for (int i = 0; i < BB_COUNT(known); i++) {
        const struct bb_cell cell = access_cell(known[i].scs_khz, 51, 1);
        const struct bb_prach_config config = {known[i].index, known[i].table, .prb_start = 3, .fdm = 2};
        struct bb_prach all[BB_MAX_PRACHS];
        assert_int_equal(bb_prach_occasions(&cell, &config, known[i].number, all), 2 * known[i].count);
        if (!known[i].count)
            continue;
        const struct bb_prach *last = &all[2 * known[i].count - 1];
        assert_int_equal(all[0].symbol_start, known[i].first_symbol);
        assert_int_equal(last->symbol_start, known[i].last_symbol);
        assert_int_equal(last->format, known[i].last_format);
        assert_int_equal(last->prb_start, 3 + bb_prach_prbs(&cell, last->format));
        assert_int_equal(last->frequency_index, 1);
    }
}

/* Its first slot with occasions, with as many side by side as there can be. */
static void check_row(const struct bb_cell *cell, enum bb_prach_table table, int index)
{
    static struct bb_slot_request request;
    const struct bb_prach_config config = {index, table, .fdm = BB_MAX_PRACH_FDM};
    struct bb_grant_fault fault;
    struct bb_prach all[BB_MAX_PRACHS];
    int number = 0, count;
    assert_true(bb_prach_config_check(cell, &config, &fault));
    while (!(count = bb_prach_occasions(cell, &config, number, all)))
        number++;
    bb_request_clear(&request, number);
    for (int i = 0; i < count; i++)
        if (!bb_request_add(&request, cell, &(struct bb_pdu){BB_PRACH, .prach = all[i]}, &fault))
            fail_msg("index %d at %d kHz: %s: %s", index, cell->scs_khz, fault.key, fault.reason);
}

TEST(every_row_gives_occasions_that_a_slot_takes)
{
    for (int scs_khz = 15; scs_khz <= 120; scs_khz *= 2)
        for (enum bb_prach_table table = BB_PRACH_FR1_PAIRED; table <= BB_PRACH_FR2; table++) {
            const struct bb_cell cell = access_cell(scs_khz, 216, scs_khz == 30 ? 1 : 64);
            for (int index = 0; (table == BB_PRACH_FR2) == (scs_khz >= 60) && bb_prach_row(table, index); index++)
                check_row(&cell, table, index);
        }
}

TEST(a_configuration_is_refused_by_name)
{
    const struct {
        int scs_khz;
        struct bb_prach_config config;
        const char *key, *reason;
    } bad[] = {{30, {263, .fdm = 1}, "config_index", "0 to 262"},
               {30, {159, .fdm = 3}, "fdm", "1, 2, 4 or 8"},
               {30, {159, .prb_start = 4, .fdm = 4}, "fdm", "pass the carrier"},
               {30, {159, BB_PRACH_FR2, .fdm = 1}, "table", "30 kHz"},
               {60, {159, .fdm = 1}, "config_index", "60 kHz"},
               {30, {7, .fdm = 1}, "config_index", "wholly in the uplink"}};
    for (int i = 0; i < BB_COUNT(bad); i++) {
        struct bb_cell cell = access_cell(bad[i].scs_khz, 51, 1);
        struct bb_grant_fault fault;
        memcpy(cell.tdd_pattern, "DDDSU", sizeof "DDDSU");
        assert_false(bb_prach_config_check(&cell, &bad[i].config, &fault));
        assert_string_equal(fault.key, bad[i].key);
        assert_contains(fault.reason, bad[i].reason);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(occasions_are_in_the_slots_that_the_tables_give),
        cmocka_unit_test(every_row_gives_occasions_that_a_slot_takes),
        cmocka_unit_test(a_configuration_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
