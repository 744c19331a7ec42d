#include "bench/control_errors.h"

#include "tests/support/test.h"

static struct bb_tally tally;
static struct bb_results received;

#define assert_tally(kind, wrong, all)                                                                                 \
    do {                                                                                                               \
        assert_int_equal(tally.errors[kind], wrong);                                                                   \
        assert_int_equal(tally.trials[kind], all);                                                                     \
    } while (0)

static void count_harq(bool was_sent, uint32_t sent, bool was_heard, uint32_t heard)
{
    bb_tally_uci(&tally, BB_PUCCH, &(struct bb_uci){{[BB_UCI_HARQ] = {4, was_sent, {sent}}}},
                 &(struct bb_uci){{[BB_UCI_HARQ] = {4, was_heard, {heard}}}});
}

TEST(acknowledgements_are_counted_by_the_bit)
{
    tally = (struct bb_tally){0};
    count_harq(true, 0x7, true, 0xf7); /* what lies beyond the count is no error */
    count_harq(true, 0x7, true, 0x9);
    count_harq(true, 0x1, false, 0xf);
    assert_tally(BB_MISSED_ACK, 0 + 2 + 1, 3 + 3 + 1);
    assert_tally(BB_NACK_TO_ACK, 1, 1 + 1 + 3);
    assert_tally(BB_UCI_ERROR, 2, 3);
    assert_tally(BB_DTX_TO_ACK, 0, 0);

    count_harq(false, 0xf, true, 0x5);
    count_harq(false, 0xf, false, 0xf);
    assert_tally(BB_DTX_TO_ACK, 2, 8);
    assert_tally(BB_FALSE_UCI, 1, 2);
    assert_tally(BB_UCI_ERROR, 2, 3);
    assert_int_equal(tally.pdus, 5);
}

TEST(the_parts_of_csi_on_a_pusch_are_counted_apart)
{
    const struct bb_uci sent = {{[BB_UCI_CSI1] = {5, true, {9}}, [BB_UCI_CSI2] = {40, true, {1, 0x80}}}};
    struct bb_uci heard = sent;
    tally = (struct bb_tally){0};
    heard.fields[BB_UCI_CSI2].words[1] = 0;
    bb_tally_uci(&tally, BB_PUSCH, &sent, &heard);
    assert_tally(BB_CSI1_ERROR, 0, 1);
    assert_tally(BB_CSI2_ERROR, 1, 1);
    assert_tally(BB_UCI_ERROR, 0, 0);
}

static void find(int prb_start, int index, float delay_ns)
{
    received.preambles[received.preamble_count++] =
        (struct bb_preamble){.prb_start = prb_start, .index = index, .delay_ns = delay_ns};
}

TEST(a_preamble_is_missed_if_it_is_absent_mistimed_or_not_alone)
{
    struct bb_preamble sent[5];
    for (int i = 0; i < BB_COUNT(sent); i++)
        sent[i] = (struct bb_preamble){.prb_start = i, .index = 7, .delay_ns = 1000};
    find(0, 7, 1250);
    find(1, 7, 700);
    find(2, 7, 1000);
    find(2, 8, 1000);
    find(3, 9, 1000);
    tally = (struct bb_tally){0};
    bb_tally_preambles(&tally, BB_COUNT(sent), sent, BB_COUNT(sent), &received, 260);
    assert_tally(BB_MISSED_PREAMBLE, 4, 5);
    assert_tally(BB_OTHER_PREAMBLE, 2, 5);
    assert_tally(BB_FALSE_ALARM, 0, 0);
    bb_tally_preambles(&tally, BB_COUNT(sent), sent, 0, &received, 260);
    assert_tally(BB_FALSE_ALARM, 4, 5);
}

TEST(the_tolerances_are_those_of_the_standard)
{
    assert_float_equal(bb_preamble_tolerance_ns(true, 30, false), 1040, 0);
    assert_float_equal(bb_preamble_tolerance_ns(true, 15, true), 2550, 0);
    assert_float_equal(bb_preamble_tolerance_ns(false, 15, true), 2030, 0);
    assert_float_equal(bb_preamble_tolerance_ns(false, 30, false), 260, 0);
    assert_float_equal(bb_preamble_tolerance_ns(false, 30, true), 1770, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(acknowledgements_are_counted_by_the_bit),
        cmocka_unit_test(the_parts_of_csi_on_a_pusch_are_counted_apart),
        cmocka_unit_test(a_preamble_is_missed_if_it_is_absent_mistimed_or_not_alone),
        cmocka_unit_test(the_tolerances_are_those_of_the_standard),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
