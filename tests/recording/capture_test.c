/* Captures made in memory: their link layers, the statistics of their messages, and the slots that come out. */
#include "tests/support/test.h"

#include <pcap/dlt.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/random.h"
#include "recording/capture_analysis.h"
#include "recording/capture_slots.h"

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})
#define MACS 2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2
#define MESSAGE 0x10, 0, 0, 4, 0, 7, 0, 0x80
#define UDP(bytes) 0x13, 0x89, 0x13, 0x88, 0, 8 + (bytes), 0, 0
#define IPV4(flags, offset) 0x45, 0, 0, 0, 0, 0, flags, offset, 64, 17, 0, 0, 10, 0, 0, 2, 10, 0, 0, 1
#define HOST6(last) 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, last
#define IPV6(next) 0x60, 0, 0, 0, 0, 0, next, 64, HOST6(2), HOST6(1)

static struct bb_error error;
static struct {
    uint8_t bytes[4 << 20];
    size_t length;
} file;

static void put(const void *bytes, size_t length)
{
    assert_true(file.length + length <= sizeof file.bytes);
    memcpy(file.bytes + file.length, bytes, length);
    file.length += length;
}

static void begin_file(int link_type)
{
    file.length = 0;
    put((const uint32_t[]){0xa1b23c4d, 2 | 4 << 16, 0, 0, 1 << 18, (uint32_t)link_type}, 24);
}

static void add_record(int64_t time_ns, const uint8_t *bytes, size_t length)
{
    put((const uint32_t[]){time_ns / BB_SECOND, time_ns % BB_SECOND, length, length}, 16);
    put(bytes, length);
}

static struct bb_capture *open_file(void)
{
    struct bb_capture *capture = bb_capture_adopt(fmemopen(file.bytes, file.length, "r"), "test", &error);
    assert_non_null(capture);
    return capture;
}

static void assert_unwraps(int link_type, const uint8_t *bytes, size_t length, int vlan, const char *from,
                           const char *to)
{
    struct bb_captured packet;
    assert_int_equal(bb_link_unwrap(link_type, bytes, length, length, &packet), BB_RECORD_ECPRI);
    assert_int_equal(packet.length, 8);
    assert_ptr_equal(packet.bytes, bytes + length - 8);
    assert_int_equal(packet.flow.vlan, vlan);
    assert_string_equal(bb_describe_endpoint(packet.flow.family, &packet.flow.from).text, from);
    assert_string_equal(bb_describe_endpoint(packet.flow.family, &packet.flow.to).text, to);
    assert_int_equal(bb_link_unwrap(link_type, bytes, length - 1, length, &packet), BB_RECORD_SNAPPED);
    for (size_t cut = 1; cut < length; cut++) {
        uint8_t *start = memcpy(malloc(cut), bytes, cut);
        assert_int_not_equal(bb_link_unwrap(link_type, start, cut, length, &packet), BB_RECORD_ECPRI);
        free(start);
    }
}

TEST(every_link_type_leads_to_the_message)
{
    const char *du = "02:00:00:00:00:01", *radio = "02:00:00:00:00:02";
    assert_unwraps(DLT_EN10MB, BYTES(MACS, 0xae, 0xfe, MESSAGE), BB_NO_VLAN, radio, du);
    assert_unwraps(DLT_EN10MB, BYTES(MACS, 0x88, 0xa8, 0, 9, 0x81, 0, 0xe0, 5, 0xae, 0xfe, MESSAGE), 5, radio, du);
    assert_unwraps(DLT_LINUX_SLL, BYTES(0, 0, 0, 1, 0, 6, 2, 0, 0, 0, 0, 2, 0, 0, 0x81, 0, 0, 5, 0xae, 0xfe, MESSAGE),
                   5, radio, "unknown");
    assert_unwraps(DLT_LINUX_SLL2, BYTES(0xae, 0xfe, 0, 0, 0, 0, 0, 2, 0, 1, 0, 6, 2, 0, 0, 0, 0, 2, 0, 0, MESSAGE),
                   BB_NO_VLAN, radio, "unknown");
    assert_unwraps(DLT_EN10MB, BYTES(MACS, 0x81, 0, 0, 5, 8, 0, IPV4(0x40, 0), UDP(8), MESSAGE), 5, "10.0.0.2:5001",
                   "10.0.0.1:5000");
    assert_unwraps(DLT_NULL, BYTES(2, 0, 0, 0, IPV4(0, 0), UDP(8), MESSAGE), BB_NO_VLAN, "10.0.0.2:5001",
                   "10.0.0.1:5000");
    assert_unwraps(DLT_RAW, BYTES(IPV6(17), UDP(8), MESSAGE), BB_NO_VLAN, "[::2]:5001", "[::1]:5000");
    assert_unwraps(DLT_RAW, BYTES(IPV6(60), 17, 0, 1, 4, 0, 0, 0, 0, UDP(8), MESSAGE), BB_NO_VLAN, "[::2]:5001",
                   "[::1]:5000");
}

TEST(trains_are_split_and_other_traffic_is_counted)
{
    begin_file(DLT_EN10MB);
    add_record(1, BYTES(MACS, 0x88, 0xf7, 0, 2));
    add_record(2, BYTES(MACS, 8, 0, IPV4(0, 0), UDP(12), MESSAGE, 1, 2, 3, 4));
    add_record(3, BYTES(MACS, 8, 0, IPV4(0x20, 0), UDP(99), MESSAGE));
    add_record(4, BYTES(MACS, 8, 0, IPV4(0, 2), UDP(8), MESSAGE));
    add_record(5, BYTES(MACS, 0x86, 0xdd, IPV6(44), 17, 0, 0, 1, 0, 0, 0, 0, UDP(99), MESSAGE));
    add_record(6, BYTES(MACS, 8, 0, IPV4(0, 0), UDP(24), MESSAGE, 0x11, 0, 0, 1, 9, 0, 0, 0, MESSAGE, 0, 0));
    struct bb_capture *capture = open_file();
    struct bb_captured packet;
    for (size_t length = 8; length <= 16; length += 8) {
        assert_int_equal(bb_capture_next(capture, &packet, &error), 1);
        assert_int_equal(packet.length, length);
        assert_int_equal(packet.time_ns, 6);
    }
    assert_int_equal(bb_capture_next(capture, &packet, &error), 0);
    const int64_t kinds[BB_RECORD_KINDS] = {
        [BB_RECORD_ECPRI] = 1, [BB_RECORD_FRAGMENT] = 2, [BB_RECORD_PTP] = 1, [BB_RECORD_OTHER] = 2};
    assert_memory_equal(bb_capture_status(capture)->kinds, kinds, sizeof kinds);
    char text[256];
    assert_true(bb_capture_explain_loss(capture, text, sizeof text));
    assert_contains(text, "2 datagrams came in IP fragments");
    bb_capture_close(capture);
}

/* A U-plane message at 30 kHz, whose sections follow each other in PRBs, or with numPrbu 0 in symbols. */
struct data {
    struct bb_iq_format format;
    int64_t slot;
    int symbol, prbs, sections;
    bool zero, silent, downlink;
    int filter, size_error;
    int64_t time_ns;
};

static void add_data(struct data data)
{
    static uint8_t frame[1 << 16] = {MACS, 0xae, 0xfe, 0x10};
    struct bb_random random = {.state = (uint64_t)(data.slot * BB_SYMBOLS + data.symbol)};
    uint8_t *message = frame + 14, *next = message + 12;
    message[7] = 0x80;
    message[8] = (uint8_t)(data.downlink << 7 | 0x10 | data.filter);
    message[9] = (uint8_t)(data.slot / 20);
    bb_put16(message + 10, (int)(data.slot % 20 / 2 << 12 | data.slot % 2 << 6 | data.symbol));
    for (int i = 0; i < bb_max(data.sections, 1); i++) {
        bb_put32(next, (uint32_t)(1 << 20 | (data.zero ? (i > 0) << 18 : i * data.prbs << 8 | data.prbs)));
        bb_put16(next + 4, bb_oran_compression_header(data.format) << 8);
        next += data.format.header == BB_HEADER_DYNAMIC ? 6 : 4;
        for (int j = 0, bytes = bb_iq_prb_bytes(data.format); j < data.prbs * bytes; j++)
            *next++ = data.silent
                          ? 0
                          : (uint8_t)bb_random_below(&random, data.format.compression && j % bytes == 0 ? 16 : 256);
    }
    bb_put16(message + 2, (int)(next - message) - 4 + data.size_error);
    add_record(data.time_ns, frame, (size_t)(next - frame));
}

static const struct bb_iq_format bfp9 = {BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC};

static void add_symbols(int64_t slot, unsigned symbols, int64_t start_ns)
{
    BB_EACH_BIT (symbol, symbols)
        add_data((struct data){bfp9, slot, symbol, 2, .time_ns = start_ns ? start_ns + symbol * BB_MS / 28 : 0});
}

static struct bb_capture_stats *gather_stats(void)
{
    struct bb_capture *capture = open_file();
    struct bb_capture_stats *stats = bb_capture_stats_create(&error);
    for (struct bb_captured packet; bb_capture_next(capture, &packet, &error) > 0;)
        assert_true(bb_capture_stats_add(stats, &packet, &error));
    bb_capture_stats_finish(stats);
    bb_capture_close(capture);
    return stats;
}

static void assert_format_is_found(struct data data)
{
    begin_file(DLT_EN10MB);
    for (data.symbol = 0; data.symbol < 4; data.symbol++)
        add_data(data);
    struct bb_capture_stats *stats = gather_stats();
    const struct bb_stream_stats *stream = stats->streams[0];
    assert_true(bb_stream_has_grid(stream));
    struct bb_iq_format found = bb_format_of_candidate(&stream->votes, bb_format_winner(&stream->votes));
    if (data.silent && data.format.iq_bits == 16) /* zeros are also a header for that width */
        assert_true(bb_format_find(&stream->votes, data.format) >= 0);
    else
        assert_memory_equal(&found, &data.format, sizeof found);
    assert_int_equal(bb_stream_prbs(stream), data.prbs * (data.zero ? 1 : data.sections));
    assert_int_equal(stream->wrong_size, data.size_error ? 4 : 0);
    bb_capture_stats_destroy(stats);
}

TEST(every_format_is_worked_out_from_the_lengths)
{
    for (int i = 0; i < 4 * 9; i++) {
        struct bb_iq_format format = {(enum bb_compression)(i % 2), 8 + i / 4, (enum bb_compression_header)(i / 2 % 2)};
        assert_format_is_found((struct data){format, .prbs = 1, .sections = 1});
        assert_format_is_found((struct data){format, .prbs = 2, .sections = 1, .silent = true});
        assert_format_is_found((struct data){format, .prbs = 17, .sections = 3});
        assert_format_is_found((struct data){format, .prbs = 273, .sections = 1, .zero = true});
        assert_format_is_found((struct data){format, .prbs = 273, .sections = 1, .zero = true, .silent = true});
        assert_format_is_found((struct data){format, .prbs = 51, .sections = 3, .zero = true});
    }
    assert_format_is_found((struct data){{(enum bb_compression)3, 8, BB_HEADER_DYNAMIC}, .prbs = 20, .sections = 2});
    assert_format_is_found((struct data){bfp9, .prbs = 20, .sections = 1, .size_error = 4});
    assert_format_is_found((struct data){bfp9, .prbs = 20, .sections = 1, .size_error = -4});
}

TEST(silence_with_all_prbs_is_ambiguous_and_a_signal_is_not)
{
    const struct bb_iq_format rival = {BB_COMPRESSION_NONE, 13, BB_HEADER_STATIC}; /* 196 PRBs are as long as 273 */
    for (int silent = 0; silent < 2; silent++) {
        begin_file(DLT_EN10MB);
        add_data((struct data){bfp9, .prbs = 273, .zero = true, .silent = silent});
        struct bb_capture_stats *stats = gather_stats();
        assert_int_equal(bb_format_find(&stats->streams[0]->votes, rival) >= 0, silent);
        bb_capture_stats_destroy(stats);
    }
}

TEST(planes_directions_and_prach_are_kept_apart)
{
    const struct bb_iq_format plain = {BB_COMPRESSION_NONE, 16, BB_HEADER_STATIC};
    begin_file(DLT_EN10MB);
    add_data((struct data){bfp9, .prbs = 24});
    add_data((struct data){plain, .prbs = 12, .filter = 3});
    add_data((struct data){plain, .prbs = 51, .downlink = true});
    /* Two sections, the first with an extension that no release of the specification has. */
    add_record(0, BYTES(MACS, 0xae, 0xfe, 0x10, 2, 0, 36, 0, 9, 0, 0x80, 0x90, 0, 0, 0, 2, 1, 0, 0, 0, 0x10, 0, 10,
                        0xff, 0xfe, 0x80, 0, 60, 2, 1, 2, 3, 4, 5, 6, 0, 0x20, 10, 41, 0xff, 0xfe, 0, 0));
    add_record(0, BYTES(MACS, 0xae, 0xfe, 0x10, 5, 0, 8, 1, 2, 3, 4, 5, 6, 7, 8));
    struct bb_capture_stats *stats = gather_stats();
    assert_int_equal(stats->stream_count, 2);
    assert_int_equal(stats->other_types, 1);
    const struct bb_stream_stats *up = stats->streams[0], *down = stats->streams[1];
    assert_true(bb_stream_prbs(up) == 24 && bb_format_find(&up->votes, bfp9) >= 0);
    assert_true(up->prach == 1 && bb_format_find(&up->prach_votes, plain) >= 0);
    assert_true(down->direction == BB_DOWNLINK && bb_format_find(&down->votes, plain) >= 0);
    assert_true(down->extensions == UINT64_C(1) << 60 && down->control_prbs == 51 && !down->malformed);
    assert_int_equal(bb_id_set_next(&down->eaxc[BB_CONTROL_PLANE], 0), 9);
    bb_capture_stats_destroy(stats);
}

TEST(pattern_gaps_and_gps_time_show_across_the_wrap)
{
    const int64_t frame_0_ns = (315964800 - 18 + 256 * INT64_C(5000000)) * BB_SECOND;
    begin_file(DLT_EN10MB);
    for (int64_t slot = 5100; slot < 5200; slot++)
        if (slot % 5 >= 3 && slot != 5154)
            add_symbols(slot, slot % 5 == 3 ? 0x3c00 : BB_ALL_SYMBOLS, frame_0_ns + slot * BB_MS / 2 + 120 * BB_US);
    add_symbols(5199, 1, frame_0_ns);
    struct bb_capture_stats *stats = gather_stats();
    const struct bb_stream_stats *stream = stats->streams[0];
    struct bb_spacing spacing = bb_stream_spacing(stream);
    assert_true(spacing.scs_khz == 30 && spacing.certain);
    struct bb_slot_pattern pattern = bb_find_pattern((const struct bb_stream_stats *const[]){stream, NULL}, 1);
    assert_string_equal(pattern.letters, "---SU");
    assert_int_equal(pattern.special[BB_UPLINK], 4);
    assert_int_equal(bb_stream_missing_slots(stream, 1), 1);
    assert_int_equal(stream->duplicates, 1);
    struct bb_stream_timing timing = bb_stream_timing(stream, BB_USER_PLANE, 1);
    assert_string_equal(timing.clock, "UTC");
    assert_between(timing.least_ns, 119990, 120010);
    assert_between(timing.most_ns, 119990, 120010);
    bb_capture_stats_destroy(stats);
}

TEST(slot_ids_may_count_at_a_wider_spacing)
{
    begin_file(DLT_EN10MB);
    add_data((struct data){bfp9, .prbs = 273, .zero = true});
    file.bytes[24 + 16 + 14 + 11] = 2 << 6;
    struct bb_capture_stats *stats = gather_stats();
    struct bb_spacing spacing = bb_stream_spacing(stats->streams[0]);
    assert_true(spacing.scs_khz == 30 && spacing.numerology == 2 && !spacing.certain);
    bb_capture_stats_destroy(stats);
}

/* The numbers that come out, with a ~ after each whose symbol 5 is zeros. */
static void assert_slots(int64_t near, const char *wanted)
{
    const struct bb_cell cell = {.scs_khz = 30,
                                 .prbs = 2,
                                 .antennas = 1,
                                 .split = BB_SPLIT_7_2,
                                 .compression = BB_COMPRESSION_BFP,
                                 .iq_bits = 9};
    const struct bb_wire wire = {.vlan = BB_NO_VLAN, .formats = {bfp9}};
    struct bb_capture *capture = open_file();
    struct bb_captured first;
    assert_true(bb_capture_next(capture, &first, &error) == 1 && bb_capture_rewind(capture, &error));
    struct bb_capture_slots *reader = bb_capture_slots_create(
        capture, &cell, &(struct bb_capture_slots_options){&wire, first.flow, .near = near}, &error);
    char got[1024] = "";
    const void *rows;
    for (int64_t number; bb_capture_slots_next(reader, &number, &rows, &error) > 0;)
        snprintf(got + strlen(got), sizeof got - strlen(got), "%s%d%s", got[0] ? " " : "", (int)number,
                 bb_get32((const uint8_t *)rows + bb_cell_row_offset(&cell, 5, 0)) ? "" : "~");
    assert_string_equal(got, wanted);
    bb_capture_slots_destroy(reader);
    bb_capture_close(capture);
}

TEST(a_slot_with_a_gap_keeps_its_place_and_holds_up_no_other)
{
    begin_file(DLT_EN10MB);
    add_symbols(3, 0x7f, 0);
    add_symbols(2, 0x7f, 0);
    add_symbols(3, BB_ALL_SYMBOLS, 0);
    add_symbols(2, BB_ALL_SYMBOLS, 0);
    for (int slot = 4; slot < 26; slot++)
        add_symbols(slot, slot == 4 || slot == 24 ? BB_ALL_SYMBOLS & ~(1U << 5) : BB_ALL_SYMBOLS, 0);
    assert_slots(-1, "2 3 4~ 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24~ 25");
}

TEST(slots_that_the_ends_cut_are_left_out)
{
    begin_file(DLT_EN10MB);
    add_symbols(5118, 0x3f00, 0);
    add_symbols(5119, BB_ALL_SYMBOLS, 0);
    add_symbols(5120, BB_ALL_SYMBOLS, 0);
    add_symbols(5121, BB_ALL_SYMBOLS, 0);
    file.length -= 10;
    assert_slots(-1, "5119 5120");
    assert_slots(15000, "15359 15360");
    assert_slots(0, "20479 20480");
}

TEST(numbers_grow_across_silence_jumps_and_strays)
{
    begin_file(DLT_EN10MB);
    add_symbols(1000, BB_ALL_SYMBOLS, BB_SECOND);
    add_symbols(500, 0x30, BB_SECOND);
    add_symbols(1001, BB_ALL_SYMBOLS, BB_SECOND);
    add_symbols(13000, BB_ALL_SYMBOLS, 7 * BB_SECOND);
    add_symbols(12000, BB_ALL_SYMBOLS, 7 * BB_SECOND);
    assert_slots(-1, "1000 1001 13000 17120");
}

TEST(wild_stamps_move_no_slot)
{
    begin_file(DLT_EN10MB);
    add_symbols(10, BB_ALL_SYMBOLS, 1000 * BB_SECOND);
    add_symbols(11, BB_ALL_SYMBOLS, 1002560 * BB_MS);
    add_symbols(200, BB_ALL_SYMBOLS, BB_SECOND);
    assert_slots(-1, "10 11 200");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_link_type_leads_to_the_message),
        cmocka_unit_test(trains_are_split_and_other_traffic_is_counted),
        cmocka_unit_test(every_format_is_worked_out_from_the_lengths),
        cmocka_unit_test(silence_with_all_prbs_is_ambiguous_and_a_signal_is_not),
        cmocka_unit_test(planes_directions_and_prach_are_kept_apart),
        cmocka_unit_test(pattern_gaps_and_gps_time_show_across_the_wrap),
        cmocka_unit_test(slot_ids_may_count_at_a_wider_spacing),
        cmocka_unit_test(a_slot_with_a_gap_keeps_its_place_and_holds_up_no_other),
        cmocka_unit_test(slots_that_the_ends_cut_are_left_out),
        cmocka_unit_test(numbers_grow_across_silence_jumps_and_strays),
        cmocka_unit_test(wild_stamps_move_no_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
