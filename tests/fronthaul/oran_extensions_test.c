/* Section extensions, against bytes that follow the tables of O-RAN WG4 CUS 7.7. The parser of the O-RAN Software
 * Community's o-du-phy reads them alike. */
#include "tests/support/test.h"

#include "base/random.h"
#include "fronthaul/wire/oran_writer.h"

enum { PRBS = 273, ROOM = 9000, SECTION_AT = 16, EXTENSION_AT = 24 };

static const struct bb_cell cell = {BB_DOWNLINK, .scs_khz = 30, .prbs = PRBS};
static const struct bb_oran_head head = {&cell, .number = 21, .symbol = 2, .eaxc = 3};
static const struct bb_oran_weight_format two_of_8 = {2, 8, true};
static const uint8_t vectors[] = {3, 0x7f, 0x80, 0x01, 0xff, 0, 0x10, 0x20, 0x30, 0x40};

static const uint8_t scales_and_bundles[] = {
    0x10, 0x02, 0x00, 0x34, 0x00, 0x03, 0x00, 0x80, /* 52 bytes; eAxC 3 */
    0x90, 0x01, 0x00, 0x42, 0x01, 0x01, 0x00, 0x00, /* frame 1, slot 1, symbol 2; 1 section of type 1 */
    0x00, 0x70, 0x0a, 0x03, 0xff, 0xf4, 0xff, 0xff, /* section 7, PRBs 10 to 12, 4 symbols; extended */
    0x85, 0x03, 0xaa, 0xa8, 0xc0, 0x05, 0x55, 0x7a, /* type 5; 0xaaa, csf, exponent 1, 0x400; 0x555, exponent 15 */
    0xbc, 0x00, 0x00, 0x00,                         /* 0x2bc */
    0x0b, 0x00, 0x05, 0x00, 0x02, 0x81,             /* type 11, 5 words; bundles of 2 PRBs; 8 bits, BFP */
    0x03, 0x41, 0x00, 0x7f, 0x80, 0x01, 0xff,       /* exponent 3, beam 0x4100 */
    0x00, 0x41, 0x01, 0x10, 0x20, 0x30, 0x40,       /* exponent 0, beam 0x4101 */
};

static const uint8_t scale_and_beam[] = {
    0x10, 0x02, 0x00, 0x20, 0x00, 0x03, 0x00, 0x80, /* 32 bytes */
    0x90, 0x01, 0x00, 0x42, 0x01, 0x01, 0x00, 0x00, /* as above */
    0x00, 0x10, 0x00, 0x00, 0x0f, 0x01, 0x80, 0x09, /* section 1, all PRBs, subcarriers 4 to 7, 1 symbol; beam 9 */
    0x84, 0x01, 0x92, 0x34,                         /* type 4; csf, 0x1234 */
    0x01, 0x02, 0x81, 0x03, 0x7f, 0x80, 0x01, 0xff, /* type 1; 8 bits, BFP; exponent 3 */
};

static enum bb_oran_fault read_first(const uint8_t *bytes, size_t length, int antennas,
                                     struct bb_oran_extensions *extensions)
{
    struct bb_oran_message message = {0};
    struct bb_oran_section section;
    assert_int_equal(bb_oran_parse(bytes, length, &message), BB_ECPRI_OK);
    assert_true(bb_oran_next_control(&message, PRBS, &section));
    return bb_oran_read_extensions(&section, antennas, extensions);
}

static void assert_written(struct bb_oran_request request, const uint8_t *right, size_t length)
{
    uint8_t bytes[ROOM];
    struct bb_oran_writer writer;
    bb_oran_begin_control(&writer, &head, memset(bytes, 0xee, sizeof bytes), (int)length);
    assert_true(bb_oran_add_section(&writer, &request) > 0 && request.prbs == 0);
    assert_int_equal(writer.length, length);
    assert_memory_equal(bytes, right, length);
}

TEST(all_four_are_written)
{
    assert_written((struct bb_oran_request){7, 10, 3, 4, .beam = 0x4100, .bundle_prbs = 2, .weights = vectors,
                                            .weights_stride = 5, .weight_format = two_of_8,
                                            .scales = {2, {{0xaaa, true, 0xc00}, {0x555, false, 0x7abc}}}},
                   scales_and_bundles, sizeof scales_and_bundles);
    assert_written((struct bb_oran_request){1, 0, PRBS, 1, 0x0f0, 9, .weights = vectors, .weight_format = two_of_8,
                                            .scales = {1, {{0xfff, true, 0x1234}}}},
                   scale_and_beam, sizeof scale_and_beam);
}

TEST(all_four_are_read)
{
    struct bb_oran_extensions e;
    struct bb_complex w[2];
    assert_int_equal(read_first(scales_and_bundles, sizeof scales_and_bundles, 2, &e), BB_ORAN_SOUND);
    assert_true(e.bundles == 2 && bb_oran_bundle_of(&e, 1) == 0 && bb_oran_bundle_of(&e, 2) == 1);
    assert_true(bb_oran_bundle_beam(&e, 0) == 0x4100 && bb_oran_bundle_beam(&e, 1) == 0x4101);
    bb_oran_bundle_weights(&e, 1, w);
    assert_true(w[0].re == 16.0f / 32768 && w[1].im == 64.0f / 32768);
    const struct bb_oran_scale *sets = e.scales.sets;
    assert_true(e.scales.count == 2 && sets[0].element_mask == 0xaaa && sets[0].shifted && sets[0].scaler == 0xc00);
    assert_true(sets[1].element_mask == 0x555 && !sets[1].shifted && sets[1].scaler == 0x7abc);

    assert_int_equal(read_first(scale_and_beam, sizeof scale_and_beam, 0, &e), BB_ORAN_SOUND);
    assert_true(e.format.antennas == 2 && e.bundles == 1 && bb_oran_bundle_beam(&e, 0) == 9);
    bb_oran_bundle_weights(&e, 0, w);
    assert_true(w[0].re == 127 * 8.0f / 32768 && w[0].im == -128 * 8.0f / 32768 && w[1].im == -8.0f / 32768);
    assert_true(e.scales.count == 1 && sets[0].element_mask == 0x0f0 && sets[0].shifted && sets[0].scaler == 0x1234);
}

TEST(each_fault_has_its_reason)
{
    enum { BUNDLES_AT = EXTENSION_AT + 12 };
    static const struct {
        int at, value;
        enum bb_oran_fault fault;
    } cases[] = {
        {SECTION_AT + 3, 5, BB_ORAN_BAD_LENGTH},     /* a third bundle */
        {BUNDLES_AT + 3, 0x80, BB_ORAN_BAD_LENGTH},  /* disableBFWs */
        {BUNDLES_AT + 5, 0xc1, BB_ORAN_BAD_LENGTH},  /* 12 bits */
        {EXTENSION_AT, 0x84, BB_ORAN_BAD_LENGTH},    /* a type 4 of three words */
        {BUNDLES_AT + 4, 0, BB_ORAN_BAD_WEIGHTS},    /* numBundPrb */
        {BUNDLES_AT + 5, 0x83, BB_ORAN_BAD_WEIGHTS}, /* mu-law */
        {EXTENSION_AT + 2, 0xfa, BB_ORAN_BAD_SCALES},
    };
    struct bb_oran_extensions e;
    uint8_t bytes[sizeof scales_and_bundles];
    for (int i = 0; i < BB_COUNT(cases); i++) {
        memcpy(bytes, scales_and_bundles, sizeof bytes);
        bytes[cases[i].at] = (uint8_t)cases[i].value;
        assert_int_equal(read_first(bytes, sizeof bytes, 2, &e), cases[i].fault);
    }
    assert_int_equal(read_first(scales_and_bundles, sizeof bytes, 64, &e), BB_ORAN_BAD_LENGTH);
    memcpy(bytes, scale_and_beam, sizeof scale_and_beam);
    bytes[EXTENSION_AT + 4] = BB_ORAN_SCALES;
    assert_int_equal(read_first(bytes, sizeof scale_and_beam, 2, &e), BB_ORAN_REPEATED);
}

/* Of a message whose sections should go on from `*prb`. */
static void check_bundles(const struct bb_oran_writer *writer, const struct bb_oran_request *whole,
                          const struct bb_complex *weights, int *prb)
{
    struct bb_oran_weight_format format = whole->weight_format;
    struct bb_oran_message message = {0};
    assert_int_equal(bb_oran_parse(writer->bytes, (size_t)writer->length, &message), BB_ECPRI_OK);
    for (int i = 0; i < message.section_count; i++) {
        struct bb_oran_section section;
        struct bb_oran_extensions e;
        assert_true(bb_oran_next_control(&message, PRBS, &section) && section.first_prb == *prb);
        assert_int_equal(bb_oran_read_extensions(&section, format.antennas, &e), BB_ORAN_SOUND);
        assert_int_equal(e.has_weights, whole->weights != NULL);
        for (int k = 0; k < section.prbs; k++, ++*prb) {
            int bundle = (*prb - whole->first_prb) / whole->bundle_prbs;
            struct bb_complex read[BB_MAX_ANTENNAS];
            assert_int_equal(bb_oran_bundle_beam(&e, bb_oran_bundle_of(&e, k)), whole->beam + bundle);
            if (e.has_weights)
                bb_oran_bundle_weights(&e, bb_oran_bundle_of(&e, k), read);
            for (int a = 0; e.has_weights && a < format.antennas; a++)
                assert_between(bb_cabs(bb_csub(read[a], weights[bundle + a])), 0, 1.5 / (1 << (format.bits - 1)));
        }
    }
    assert_int_equal(message.rest_length, 0);
}

TEST(long_sections_are_split_between_bundles)
{
    enum { STRIDE = 1 + 4 * 64 };
    static uint8_t packed[PRBS * STRIDE], bytes[ROOM];
    struct bb_complex weights[PRBS + 64];
    struct bb_random random = {1};
    for (int i = 0; i < BB_COUNT(weights); i++)
        weights[i] = bb_cscale(bb_cexpj(7 * (float)bb_random_uniform(&random)), (float)bb_random_uniform(&random));
    for (int round = 0; round < 60; round++) {
        struct bb_oran_weight_format format = {1 + bb_random_below(&random, 64), 4 + round % 13, round % 2};
        for (int i = 0; i < PRBS; i++)
            bb_oran_pack_weights(format, weights + i, packed + i * STRIDE);
        struct bb_oran_request whole = {.first_prb = round % 3,
                                        .prbs = PRBS - round % 3,
                                        .symbols = 1,
                                        .beam = 17000,
                                        .bundle_prbs = 1 + round % 7,
                                        .weights = round % 5 ? packed : NULL,
                                        .weights_stride = STRIDE,
                                        .weight_format = format},
                               left = whole;
        int prb = whole.first_prb, room = round % 4 ? 300 + bb_random_below(&random, 1200) : ROOM;
        while (left.prbs) {
            struct bb_oran_writer writer;
            bb_oran_begin_control(&writer, &head, bytes, room);
            while (left.prbs && bb_oran_add_section(&writer, &left))
                continue;
            assert_true(writer.sections > 0 && writer.length <= room);
            check_bundles(&writer, &whole, weights, &prb);
        }
        assert_int_equal(prb, PRBS);
    }
}

TEST(a_scaler_is_a_fraction_over_a_power_of_two)
{
    assert_between(bb_oran_scaler_level(2 << 11 | 1024) / M_SQRT2, 0.124999, 0.125001);
    assert_int_equal(bb_oran_scaler_for(0.125f * (float)M_SQRT2), 2 << 11 | 1024);
    assert_int_equal(bb_oran_scaler_for(2), 0x7ff);
    for (int i = 0; i < 200; i++) {
        float level = 1.41f * powf(0.95f, (float)i);
        assert_between(bb_oran_scaler_level(bb_oran_scaler_for(level)) / level, 0.9995, 1.0005);
    }
}

/* 16QAM on the even subcarriers but the last, and QPSK between. */
TEST(modulation_compression_gives_the_constellations)
{
    const uint8_t prb[] = {0x17, 0xbd, 0, 0, 0, 0xff};
    const struct bb_oran_scales scales = {
        2, {{0xaa8, true, bb_oran_scaler_for(0.4f)}, {0x555, false, bb_oran_scaler_for(1)}}};
    const struct bb_complex right[] = {{0.1f, 0.3f}, {0.5f, -0.5f}, {-0.3f, -0.1f}, {-0.5f, 0.5f}};
    struct bb_complex elements[BB_SUBCARRIERS] = {0};
    bb_oran_unpack_modulation(2, &scales, prb, elements);
    for (int i = 0; i < BB_COUNT(right); i++)
        assert_between(bb_cabs(bb_csub(elements[i], right[i])), 0, 5e-4);
    assert_true(bb_cpower(elements[10]) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_four_are_written),
        cmocka_unit_test(all_four_are_read),
        cmocka_unit_test(each_fault_has_its_reason),
        cmocka_unit_test(long_sections_are_split_between_bundles),
        cmocka_unit_test(a_scaler_is_a_fraction_over_a_power_of_two),
        cmocka_unit_test(modulation_compression_gives_the_constellations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
