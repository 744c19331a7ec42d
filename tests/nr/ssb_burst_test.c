#include "nr/ssb_burst.h"

#include "tests/support/test.h"

static struct bb_cell cell_at(int scs_khz)
{
    return (struct bb_cell){.direction = BB_DOWNLINK, .scs_khz = scs_khz, .prbs = 66, .antennas = 1, .fft_size = 1024};
}

static struct bb_ssb_burst full_burst(const struct bb_cell *cell, enum bb_ssb_case pattern, int l_max)
{
    struct bb_ssb_burst burst = bb_ssb_burst_default(cell);
    burst.pattern = pattern;
    burst.l_max = burst.positions.count = l_max;
    for (int index = 0; index < l_max; index++)
        bb_bit_set(burst.positions.words, index);
    return burst;
}

/* TS 38.213 4.1, in the carrier's symbols from the half frame's first. */
TEST(each_case_has_its_blocks_in_their_places)
{
    static const struct {
        enum bb_ssb_case pattern;
        int scs_khz, l_max, first_four[4], middle, last;
    } cases[] = {
        {BB_SSB_CASE_A, 15, 4, {2, 8, 16, 22}, 16, 22},   {BB_SSB_CASE_A, 15, 8, {2, 8, 16, 22}, 30, 50},
        {BB_SSB_CASE_B, 30, 8, {4, 8, 16, 20}, 32, 48},   {BB_SSB_CASE_B, 15, 4, {2, 4, 8, 10}, 8, 10},
        {BB_SSB_CASE_C, 30, 8, {2, 8, 16, 22}, 30, 50},   {BB_SSB_CASE_D, 120, 64, {4, 8, 16, 20}, 284, 524},
        {BB_SSB_CASE_D, 60, 64, {2, 4, 8, 10}, 142, 262}, {BB_SSB_CASE_E, 120, 64, {4, 6, 8, 10}, 144, 246},
    };
    for (int i = 0; i < BB_COUNT(cases); i++) {
        struct bb_cell cell = cell_at(cases[i].scs_khz);
        struct bb_ssb_burst burst = full_burst(&cell, cases[i].pattern, cases[i].l_max);
        struct bb_grant_fault fault;
        assert_true(bb_ssb_burst_check(&burst, &cell, &fault));
        int starts[BB_MOST_L_MAX] = {0}, found = 0;
        for (int number = 0; number < 2 * bb_cell_slots_per_frame(&cell); number++) {
            struct bb_ssb blocks[BB_MAX_SSBS];
            for (int n = 0, count = bb_ssb_burst_blocks(&burst, &cell, number, blocks); n < count; n++) {
                assert_int_equal(blocks[n].index, found);
                assert_int_equal(blocks[n].double_spacing, bb_ssb_case_scs_khz(burst.pattern) > cell.scs_khz);
                starts[found++] = BB_SYMBOLS * number + blocks[n].symbol_start;
            }
        }
        assert_int_equal(found, burst.l_max);
        assert_memory_equal(starts, cases[i].first_four, sizeof cases[i].first_four);
        assert_int_equal(starts[found / 2], cases[i].middle);
        assert_int_equal(starts[found - 1], cases[i].last);
    }
}

TEST(a_burst_comes_once_a_period_with_its_frame_and_beams)
{
    struct bb_cell cell = cell_at(30);
    struct bb_ssb_burst burst = bb_ssb_burst_default(&cell);
    burst.positions = (struct bb_bit_string){4, {8}};
    burst.period_ms = 40;
    burst.offset_ms = 25;
    burst.pmis[3] = 9;
    int found = 0;
    for (int number = 1020 * 20; number < 1028 * 20; number++) {
        struct bb_ssb blocks[BB_MAX_SSBS];
        if (!bb_ssb_burst_blocks(&burst, &cell, number, blocks))
            continue;
        assert_int_equal(number, (found ? 1026 : 1022) * 20 + 11);
        assert_int_equal(blocks[0].payload[0] >> 1, found++ ? 0 : 63);
        assert_true(blocks[0].index == 3 && blocks[0].precoding.count == 1 && blocks[0].precoding.pmis[0] == 9);
    }
    assert_int_equal(found, 2);
}

TEST(a_mib_has_its_fields_in_the_order_of_ts_38_331)
{
    uint8_t payload[BB_SSB_PAYLOAD_BYTES];
    bb_mib_pack(&(struct bb_mib){30, 2, 0xc0, false, false}, 15, 16, payload);
    assert_memory_equal(payload, "\x01\x06\x04", sizeof payload);
    bb_mib_pack(&(struct bb_mib){60, 3, 0x21, true, true}, 0x2a0, 9, payload);
    assert_memory_equal(payload, "\x54\x99\x0a", sizeof payload);
    struct bb_cell narrow = cell_at(15), wide = cell_at(30);
    assert_true(bb_ssb_offset_of(&narrow, 35) == 11 && bb_ssb_offset_of(&wide, 35) == 22);
}

#define assert_refused(change, name, text)                                                                             \
    do {                                                                                                               \
        struct bb_cell cell = cell_at(30);                                                                             \
        struct bb_ssb_burst burst = full_burst(&cell, BB_SSB_CASE_C, 8);                                               \
        struct bb_grant_fault fault;                                                                                   \
        change;                                                                                                        \
        assert_false(bb_ssb_burst_check(&burst, &cell, &fault));                                                       \
        assert_string_equal(fault.key, name);                                                                          \
        assert_contains(fault.reason, text);                                                                           \
    } while (0)

TEST(a_bad_burst_is_refused_by_its_key)
{
    assert_refused(burst.pattern = BB_SSB_CASE_A, "case", "A has 15 kHz");
    assert_refused((cell.scs_khz = 15, cell.split = BB_SPLIT_7_2), "case", "needs split 8");
    assert_refused(burst.l_max = 64, "l_max", "case C has 4 or 8");
    assert_refused(burst.l_max = 4, "positions", "has 8 bits");
    assert_refused(burst.positions.words[0] = 0, "positions", "has no 1");
    assert_refused(burst.period_ms = 15, "period_ms", "15 is not");
    assert_refused(burst.offset_ms = 20, "offset_ms", "below the period");
    assert_refused(burst.mib.common_scs_khz = 60, "mib.common_scs_khz", "15 or 30");
    assert_refused(burst.mib.pdcch_config_sib1 = 256, "mib.pdcch_config_sib1", "out of range");
    assert_refused((strcpy(cell.tdd_pattern, "DDDSU"), cell.special_downlink = 6), "positions",
                   "block 7 takes symbols 8 to 11 of sfn 0 slot 3");
    assert_refused((strcpy(cell.tdd_pattern, "DDDDDDUU"), burst.period_ms = 10), "positions", "of sfn 1 slot 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_case_has_its_blocks_in_their_places),
        cmocka_unit_test(a_burst_comes_once_a_period_with_its_frame_and_beams),
        cmocka_unit_test(a_mib_has_its_fields_in_the_order_of_ts_38_331),
        cmocka_unit_test(a_bad_burst_is_refused_by_its_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
