/* The bytes are those of an attach between OpenAirInterface's gNB and its UE, or are laid out by hand from TS 38.321.
 */
#include "nr/mac_pdu.h"

#include "base/random.h"
#include "tests/support/test.h"

/* A backoff indicator, and the response to preamble 37. What follows is padding that was not cleared. */
static const uint8_t RESPONSE[] = {0x80, 0x65, 0x00, 0x18, 0x0a, 0x80, 0x16, 0xc4, 0xbd, 0x00,
                                   0x40, 0x02, 0xf1, 0x85, 0x3a, 0x90, 0x84, 0xd0, 0x04};

TEST(a_real_response_is_read_and_written)
{
    struct bb_rar rar;
    assert_true(bb_rar_find(RESPONSE, sizeof RESPONSE, 37, &rar));
    /* The gNB then received 8 of 24 PRBs from the first, at MCS 1. */
    const struct bb_rar known = {37, 3, .frequency = 24 * 7, .mcs = 1, .power = 3, .tc_rnti = 50365};
    assert_memory_equal(&rar, &known, sizeof rar);
    uint8_t bytes[BB_RAR_BYTES + 1];
    bb_rar_write(&known, bytes, sizeof bytes);
    assert_memory_equal(bytes, RESPONSE + 1, sizeof bytes);
    assert_false(bb_rar_find(RESPONSE, sizeof RESPONSE, 0, &rar)); /* neither the indicator nor the padding */
    assert_false(bb_rar_find(RESPONSE, BB_RAR_BYTES, 37, &rar));
}

TEST(each_of_several_responses_is_found)
{
    const uint8_t bytes[] = {0xc5, 0x7f, 0xf8, 0, 0, 0, 0, 1, 0x46, 0, 0x07, 0xff, 0xff, 0xff, 0xff, 0xef};
    struct bb_rar rar;
    assert_true(bb_rar_find(bytes, sizeof bytes, 5, &rar));
    assert_memory_equal(&rar, (&(struct bb_rar){5, 4095, .tc_rnti = 1}), sizeof rar);
    assert_true(bb_rar_find(bytes, sizeof bytes, 6, &rar));
    assert_memory_equal(&rar, (&(struct bb_rar){6, 0, 1, 16383, 15, 15, 7, 1, 0xffef}), sizeof rar);
}

TEST(subpdus_are_found_behind_others)
{
    const uint8_t msg3[] = {0x34, 0x13, 0x92, 0xab, 0x4c, 0x13, 0xe6, 0x3f, 0x3a, 0, 1};
    assert_ptr_equal(bb_ccch_find(msg3, sizeof msg3), msg3 + 1);
    assert_null(bb_subpdu_find(BB_UPLINK, msg3, sizeof msg3, BB_LCID_C_RNTI));
    assert_null(bb_ccch_find(msg3, 6));
    /* SDUs with a short and a long length, a long BSR, a single PHR, and a C-RNTI. */
    const uint8_t again[] = {0x01, 1, 0x3a, 0x44, 0, 2, 0x3a, 0x34, 0x3e, 1, 0, 0x39, 1, 2, 0x3a, 0x46, 0x01};
    assert_ptr_equal(bb_subpdu_find(BB_UPLINK, again, sizeof again, BB_LCID_C_RNTI), again + 15);
    assert_null(bb_ccch_find(again, sizeof again));
    /* A timing advance command, and the identity. */
    const uint8_t msg4[] = {0x3d, 0x1f, 0x3e, 0x13, 0x92, 0xab, 0x4c, 0x13, 0xe6, 0x00, 0x01, 0x28};
    assert_ptr_equal(bb_subpdu_find(BB_DOWNLINK, msg4, sizeof msg4, BB_LCID_CONTENTION_RESOLUTION), msg4 + 3);
    assert_ptr_equal(bb_subpdu_find(BB_DOWNLINK, msg4, sizeof msg4, BB_LCID_CCCH), msg4 + 11);
}

TEST(a_long_preamble_counts_its_ra_rnti_in_subframes)
{
    const struct bb_cell cell = {.scs_khz = 30};
    assert_int_equal(bb_ra_rnti_of(&cell, 183 * 20 + 19, 0, 0, false), 267);
    assert_int_equal(bb_ra_rnti_of(&cell, 19, 0, 1, true), 1 + 7 + 14 * 9 + 14 * 80);
}

/* Each lies at the end of its memory, so that the sanitiser sees a read beyond it. */
TEST(nothing_is_found_beyond_the_end_of_random_bytes)
{
    struct bb_random random = {1};
    uint8_t memory[24], *end = memory + sizeof memory;
    int found = 0;
    for (int i = 0; i < 100000; i++) {
        int length = bb_random_below(&random, sizeof memory + 1);
        bb_random_bytes(&random, memory, sizeof memory);
        const uint8_t *sdu = bb_ccch_find(end - length, length);
        const uint8_t *identity = bb_subpdu_find(BB_DOWNLINK, end - length, length, BB_LCID_CONTENTION_RESOLUTION);
        assert_true((!sdu || sdu + BB_IDENTITY_BYTES <= end) && (!identity || identity + BB_IDENTITY_BYTES <= end));
        found += sdu || identity || bb_rar_find(end - length, length, 1, &(struct bb_rar){0});
    }
    assert_true(found > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_real_response_is_read_and_written),
        cmocka_unit_test(each_of_several_responses_is_found),
        cmocka_unit_test(subpdus_are_found_behind_others),
        cmocka_unit_test(a_long_preamble_counts_its_ra_rnti_in_subframes),
        cmocka_unit_test(nothing_is_found_beyond_the_end_of_random_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
