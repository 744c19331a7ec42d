/* The parser and the writers, against bytes that follow the tables of O-RAN WG4 CUS. Wireshark reads them alike. */
#include "tests/support/test.h"

#include "fronthaul/wire/ethernet.h"
#include "fronthaul/wire/oran.h"

static const struct bb_iq_format bfp_9 = {BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC},
                                 dynamic_9 = {BB_COMPRESSION_BFP, 9, BB_HEADER_DYNAMIC};

static const uint8_t uplink[12 + 4 + 2 * 28 + 4 + 28] = {
    0x10,        0x00, 0x00, 0x64, /* revision 1, IQ data, 100 bytes */
    0xab,        0xcd, 0x07, 0x80, /* eAxC, sequence id 7, the E bit */
    0x10,        0xc8, 0x90, 0x4b, /* uplink, version 1, filter 0; frame 200; subframe 9, slot 1, symbol 11 */
    0x12,        0x31, 0x0e, 0x02, /* section 0x123, from PRB 270, 2 PRBs */
    [72] = 0xff, 0xf4, 0x05, 0x01, /* section 0xfff, symInc, from PRB 5, 1 PRB */
};

static const uint8_t dynamic[12 + 6 + 43 + 6 + 48] = {
    0x10,        0x00, 0x00, 0x6f, /* 111 bytes */
    0x00,        0x01, 0xff, 0x80, /* eAxC 1, sequence id 255 */
    0x90,        0x00, 0x00, 0x00, /* downlink */
    0x00,        0x10, 0x00, 0x01, /* section 1, from PRB 0, 1 PRB */
    0xe1,        0x00,             /* 14 bits, block floating point */
    [61] = 0x00, 0x28, 0x01, 0x01, /* section 2, every other PRB, from PRB 1, 1 PRB */
    0x00,        0x00,             /* 16 bits, uncompressed */
};

static const uint8_t extended[] = {
    0x10, 0x02, 0x00, 0x30, /* real-time control, 48 bytes */
    0x00, 0x03, 0x00, 0x80, /* eAxC 3 */
    0x90, 0x05, 0x20, 0x02, /* downlink; frame 5; subframe 2, slot 0, from symbol 2 */
    0x02, 0x01, 0x00, 0x00, /* 2 sections of type 1 */
    0x00, 0x10, 0x00, 0x00, /* section 1, all PRBs */
    0xff, 0xfc, 0x92, 0x34, /* all elements, 12 symbols; extended, beam 0x1234 */
    0xe3, 0x02, 0x00, 0x00, /* more follow; type 99, which is not defined; 2 words */
    0x00, 0x00, 0x00, 0x00, /* its rest */
    0x0b, 0x00, 0x03, 0x80, /* the last; type 11, whose length takes two bytes; 3 words; no weights */
    0xff, 0x00, 0x01, 0x00, /* bundles of 255 PRBs, beam 1 */
    0x02, 0x00, 0x00, 0x00, /* beam 2 */
    0x00, 0x20, 0xff, 0x12, /* section 2, from PRB 255, 18 PRBs */
    0x55, 0x51, 0x00, 0x07, /* every other element, 1 symbol; beam 7 */
};

static struct bb_oran_message parse(const uint8_t *bytes, size_t length)
{
    struct bb_oran_message message;
    assert_int_equal(bb_oran_parse(bytes, length, &message), BB_ECPRI_OK);
    return message;
}

TEST(data_is_read_section_by_section)
{
    struct bb_oran_message m = parse(uplink, sizeof uplink);
    assert_true(!m.control && m.eaxc == 0xabcd && m.sequence == 7 && !m.fragment && m.next == 0);
    assert_true(m.direction == BB_UPLINK && m.filter == 0);
    assert_true(m.frame == 200 && m.subframe == 9 && m.slot == 1 && m.symbol == 11);
    struct bb_oran_section s;
    assert_true(bb_oran_next_data(&m, bfp_9, 273, &s));
    assert_true(s.id == 0x123 && !s.every_other && s.symbol == 11 && s.first_prb == 270 && s.prbs == 2);
    assert_true(s.samples == uplink + 16 && s.compression_header == 0x91);
    assert_true(bb_oran_next_data(&m, bfp_9, 273, &s));
    assert_true(s.id == 0xfff && s.symbol == 12 && s.first_prb == 5 && s.prbs == 1 && s.samples == uplink + 76);
    assert_int_equal(m.rest_length, 0);
    assert_false(bb_oran_next_data(&m, bfp_9, 273, &s));
}

TEST(a_dynamic_header_decides_its_sections_length)
{
    struct bb_oran_message m = parse(dynamic, sizeof dynamic);
    struct bb_oran_section s;
    assert_true(m.direction == BB_DOWNLINK && m.sequence == 255);
    assert_true(bb_oran_next_data(&m, dynamic_9, 273, &s) && s.compression_header == 0xe1 && s.samples == dynamic + 18);
    assert_true(bb_oran_next_data(&m, dynamic_9, 273, &s) && s.compression_header == 0 && s.samples == dynamic + 67);
    assert_true(s.every_other && m.rest_length == 0);
    assert_true(bb_oran_format_of(0xe1).iq_bits == 14 && bb_oran_format_of(0xe1).compression == BB_COMPRESSION_BFP);
    assert_true(bb_oran_format_of(0).iq_bits == 16 && bb_oran_format_of(0).compression == BB_COMPRESSION_NONE);
    assert_int_equal(bb_oran_compression_header((struct bb_iq_format){BB_COMPRESSION_BFP, .iq_bits = 16}), 0x01);
}

TEST(unknown_extensions_are_skipped_by_their_length)
{
    struct bb_oran_message m = parse(extended, sizeof extended);
    struct bb_oran_section s;
    assert_true(m.control && m.direction == BB_DOWNLINK && m.section_count == 2 && m.section_type == 1);
    assert_true(bb_oran_next_control(&m, 273, &s));
    assert_true(s.id == 1 && s.first_prb == 0 && s.prbs == 273 && s.symbol == 2 && s.symbols == 12);
    assert_true(s.element_mask == 0xfff && s.beam == 0x1234 && s.extensions == 2);
    assert_true(bb_oran_next_control(&m, 273, &s));
    assert_true(s.id == 2 && s.first_prb == 255 && s.prbs == 18 && s.symbols == 1);
    assert_true(s.element_mask == 0x555 && s.beam == 7 && s.extensions == 0 && m.rest_length == 0);

    uint8_t bytes[sizeof extended];
    memcpy(bytes, extended, sizeof bytes);
    for (int words = 0; words <= 200; words += 200) {
        bytes[25] = (uint8_t)words;
        m = parse(bytes, sizeof bytes);
        assert_false(bb_oran_next_control(&m, 273, &s));
    }
}

TEST(length_comes_from_the_ecpri_header)
{
    uint8_t bytes[2 * sizeof dynamic + 1] = {0};
    memcpy(bytes, dynamic, sizeof dynamic);
    struct bb_oran_message m = parse(bytes, sizeof bytes);
    assert_true(m.rest_length == sizeof dynamic - 12 && m.next == 0);
    bytes[0] |= 1; /* another follows, at the next word */
    assert_int_equal(parse(bytes, sizeof bytes).next, 116);
    assert_int_equal(parse(bytes, 116).next, 0);
}

static enum bb_ecpri_result parse_with(size_t at, int byte)
{
    uint8_t bytes[sizeof extended];
    struct bb_oran_message message;
    memcpy(bytes, extended, sizeof bytes);
    bytes[at] = (uint8_t)byte;
    return bb_oran_parse(bytes, sizeof bytes, &message);
}

TEST(malformed_headers_are_refused)
{
    struct bb_oran_message m;
    for (size_t length = 0; length < sizeof uplink; length++)
        assert_int_equal(bb_oran_parse(uplink, length, &m), length < 12 ? BB_ECPRI_SHORT : BB_ECPRI_BAD_SIZE);
    assert_int_equal(parse_with(0, 0x20), BB_ECPRI_BAD_REVISION);
    assert_int_equal(parse_with(1, 5), BB_ECPRI_BAD_TYPE); /* a measurement of delay */
    assert_int_equal(parse_with(3, 7), BB_ECPRI_BAD_SIZE);
    assert_int_equal(parse_with(3, 11), BB_ECPRI_BAD_SIZE);
}

/* Antenna 1, in slot 19 of frame 456, whose frameId is 200. */
static struct bb_cell cell;
static struct bb_wire wire;
static const struct bb_oran_outgoing outgoing = {&cell, &wire, (BB_FRAMES + 456) * 20 + 19, 1, .sequence = 7};

static void set(enum bb_direction direction, struct bb_iq_format format, enum bb_all_prbs all_prbs)
{
    cell = (struct bb_cell){.direction = direction, .scs_khz = 30, .prbs = 273, .antennas = 2};
    wire = (struct bb_wire){.all_prbs = all_prbs};
    wire.formats[direction] = format;
    wire.eaxc[direction].values[1] = 0xabcd;
}

#define assert_written(length, bytes, ...)                                                                             \
    do {                                                                                                               \
        static const uint8_t expected[] = {__VA_ARGS__};                                                               \
        assert_int_equal(length, sizeof expected);                                                                     \
        assert_memory_equal(bytes, expected, sizeof expected);                                                         \
    } while (0)

/* From the eAxC to the frame. */
#define UP 0xab, 0xcd, 0x07, 0x80, 0x10, 0xc8
#define DOWN 0xab, 0xcd, 0x07, 0x80, 0x90, 0xc8

TEST(data_headers_are_written)
{
    uint8_t b[BB_ORAN_MAX_HEADER];
    int prbs;
    set(BB_UPLINK, bfp_9, BB_ALL_PRBS_ZERO);
    assert_written(bb_oran_write_data(&outgoing, 11, 0, 9000, &prbs, b), b, 0x10, 0, 0x1d, 0xe8, UP, 0x90, 0x4b, 0,
                   0x10, 0, 0);
    assert_int_equal(prbs, 273);
    assert_written(bb_oran_write_data(&outgoing, 11, 53, 1500, &prbs, b), b, 0x10, 0, 0x05, 0xd8, UP, 0x90, 0x4b, 0,
                   0x10, 53, 53);
    bb_oran_write_data(&outgoing, 11, 0, 16 + 272 * 28, &prbs, b);
    assert_true(prbs == 255 && b[15] == 255);

    set(BB_DOWNLINK, dynamic_9, BB_ALL_PRBS_SECTIONS);
    assert_written(bb_oran_write_data(&outgoing, 0, 0, 9000, &prbs, b), b, 0x10, 0, 0x1b, 0xf2, DOWN, 0x90, 0x40, 0,
                   0x10, 0, 255, 0x91, 0);
    assert_written(bb_oran_write_data(&outgoing, 0, 255, 9000, &prbs, b), b, 0x10, 0, 0x02, 0x06, DOWN, 0x90, 0x40, 0,
                   0x20, 255, 18, 0x91, 0);
}

TEST(control_messages_are_written)
{
    uint8_t b[BB_ORAN_MAX_HEADER];
    set(BB_UPLINK, dynamic_9, BB_ALL_PRBS_SECTIONS);
    assert_written(bb_oran_write_control(&outgoing, b), b, 0x10, 2, 0, 28, UP, 0x90, 0x40, 2, 1, 0x91, 0, 0, 0x10, 0,
                   255, 0xff, 0xfe, 0, 0, 0, 0x20, 255, 18, 0xff, 0xfe, 0, 0);
    set(BB_UPLINK, bfp_9, BB_ALL_PRBS_ZERO);
    cell.prbs = 106;
    cell.special_uplink = 4;
    memcpy(cell.tdd_pattern, "US", 2);
    assert_written(bb_oran_write_control(&outgoing, b), b, 0x10, 2, 0, 20, UP, 0x90, 0x4a, 1, 1, 0, 0, 0, 0x10, 0, 106,
                   0xff, 0xf4, 0, 0);
}

TEST(the_downlinks_control_has_compression_header_0)
{
    uint8_t b[BB_ORAN_MAX_HEADER];
    for (int i = 0; i < 2; i++) {
        set(BB_DOWNLINK, i ? dynamic_9 : bfp_9, BB_ALL_PRBS_ZERO);
        assert_written(bb_oran_write_control(&outgoing, b), b, 0x10, 2, 0, 20, DOWN, 0x90, 0x40, 1, 1, 0, 0, 0, 0x10, 0,
                       0, 0xff, 0xfe, 0, 0);
    }
}

TEST(frames_are_written_and_read_with_their_tags)
{
    uint8_t b[BB_ETHERNET_MAX_HEADER];
    wire = (struct bb_wire){.radio_mac = {true, {1, 2, 3, 4, 5, 6}},
                            .du_mac = {true, {7, 8, 9, 10, 11, 12}},
                            .vlan = 0x123,
                            .vlan_priority = 7};
    assert_written(bb_frame_write_header(&wire, false, b), b, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 0x81, 0, 0xe1,
                   0x23, 0xae, 0xfe);
    wire.vlan = BB_NO_VLAN;
    assert_written(bb_frame_write_header(&wire, true, b), b, 7, 8, 9, 10, 11, 12, 1, 2, 3, 4, 5, 6, 0xae, 0xfe);
    struct bb_frame f;
    assert_true(bb_frame_parse(b, 14, &f) && f.to == b && f.from == b + 6 && f.vlan == BB_NO_VLAN && f.length == 0);

    static const uint8_t ptp[24] = {[12] = 0x88, 0xa8, 0, 9, 0x81, 0, 0xe0, 5, 0x88, 0xf7};
    assert_true(bb_frame_parse(ptp, sizeof ptp, &f));
    assert_true(f.vlan == 5 && f.ethertype == 0x88f7 && f.payload == ptp + 22 && f.length == 2);
    for (size_t length = 0; length < 22; length++)
        assert_false(bb_frame_parse(ptp, length, &f));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_is_read_section_by_section),
        cmocka_unit_test(a_dynamic_header_decides_its_sections_length),
        cmocka_unit_test(unknown_extensions_are_skipped_by_their_length),
        cmocka_unit_test(length_comes_from_the_ecpri_header),
        cmocka_unit_test(malformed_headers_are_refused),
        cmocka_unit_test(data_headers_are_written),
        cmocka_unit_test(control_messages_are_written),
        cmocka_unit_test(the_downlinks_control_has_compression_header_0),
        cmocka_unit_test(frames_are_written_and_read_with_their_tags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
