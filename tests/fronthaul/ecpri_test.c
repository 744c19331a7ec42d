#include "tests/support/test.h"

#include <stdlib.h>

#include "fronthaul/wire/ecpri.h"

/* The example in docs/fronthaul.md. */
static const uint8_t example[] = {0x10, 0x00, 0x00, 0x18, 0x00, 0x07, 0x2a, 0x80, 0xbe, 0xef, 0x00, 0x01, 0x02, 0x03,
                                  0x13, 0x0d, 0x04, 0x40, 0x00, 0x00, 0x01, 0x00, 0xfe, 0xff, 0x34, 0x12, 0x00, 0x80};

TEST(a_header_has_exactly_these_bytes)
{
    struct bb_ecpri_message message = {.antenna = 7,
                                       .sequence = 42,
                                       .stream = 0xbeef,
                                       .frame = 0x10203,
                                       .slot = 19,
                                       .symbol = 13,
                                       .first_sample = 1088,
                                       .sample_count = 2};
    uint8_t header[BB_ECPRI_HEADER_BYTES];
    memset(header, 0xff, sizeof header);
    bb_ecpri_write_header(&message, header);
    assert_memory_equal(header, example, sizeof header);
}

TEST(every_field_is_read)
{
    struct bb_ecpri_message message;
    assert_int_equal(bb_ecpri_parse(example, sizeof example, &message), BB_ECPRI_OK);
    assert_int_equal(message.antenna, 7);
    assert_int_equal(message.sequence, 42);
    assert_int_equal(message.stream, 0xbeef);
    assert_int_equal(message.frame, 0x10203);
    assert_int_equal(message.slot, 19);
    assert_int_equal(message.symbol, 13);
    assert_int_equal(message.first_sample, 1088);
    assert_int_equal(message.sample_count, 2);
    assert_memory_equal(message.samples, ((int16_t[]){1, -2, 0x1234, INT16_MIN}), 8);
}

TEST(a_message_cut_anywhere_is_refused_without_reading_past_it)
{
    for (size_t length = 1; length < sizeof example; length++) {
        uint8_t *bytes = memcpy(malloc(length), example, length);
        struct bb_ecpri_message message;
        enum bb_ecpri_result result = bb_ecpri_parse(bytes, length, &message);
        free(bytes);
        assert_int_equal(result, length < BB_ECPRI_HEADER_BYTES ? BB_ECPRI_SHORT : BB_ECPRI_BAD_SIZE);
    }
}

static enum bb_ecpri_result parse_with(int flags, int type, size_t length)
{
    uint8_t bytes[BB_ECPRI_MAX_BYTES + 4] = {flags, type, (length - 4) >> 8, (length - 4) & 0xff};
    struct bb_ecpri_message message;
    return bb_ecpri_parse(bytes, length, &message);
}

TEST(the_common_header_is_checked)
{
    assert_int_equal(parse_with(0x1e, 0, 24), BB_ECPRI_OK); /* reserved bits are ignored */
    assert_int_equal(parse_with(0x20, 0, 24), BB_ECPRI_BAD_REVISION);
    assert_int_equal(parse_with(0x11, 0, 24), BB_ECPRI_BAD_TYPE);
    assert_int_equal(parse_with(0x10, 2, 24), BB_ECPRI_BAD_TYPE);
    assert_int_equal(parse_with(0x10, 0, 20), BB_ECPRI_BAD_SIZE);
    assert_int_equal(parse_with(0x10, 0, 26), BB_ECPRI_BAD_SIZE);
    assert_int_equal(parse_with(0x10, 0, BB_ECPRI_MAX_BYTES), BB_ECPRI_OK);
    assert_int_equal(parse_with(0x10, 0, BB_ECPRI_MAX_BYTES + 4), BB_ECPRI_BAD_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_has_exactly_these_bytes),
        cmocka_unit_test(every_field_is_read),
        cmocka_unit_test(a_message_cut_anywhere_is_refused_without_reading_past_it),
        cmocka_unit_test(the_common_header_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
