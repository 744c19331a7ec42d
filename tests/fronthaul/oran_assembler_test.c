/* What real equipment does, a habit a test. The packets are built here, but for those that test the sender. */
#include "tests/support/test.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/random.h"
#include "fronthaul/assembler.h"
#include "fronthaul/sender.h"

enum {
    PRBS = 273,
    ANTENNAS = 2,
    MOST_ANTENNAS = 48,
    SLOT_NS = 500 * BB_US,
    WAIT_NS = 100 * BB_US,
    BUFFERS = 2,
    CYCLE = 256 * 20,       /* of frameId, in slots */
    FIRST = BB_FRAMES * 20, /* where the radio's clock puts frameId 0 */
    SLOT = FIRST + 47,
};

static struct {
    struct bb_cell cell;
    struct bb_wire wire;
    struct bb_assembler *assembler;
    size_t prb_bytes;
    int64_t now_ns;
    uint8_t sequence;
    uint8_t packet[1 << 16];
    size_t length, message; /* where its last message begins */
    int64_t number;         /* of that message, as are the next two */
    int symbol, antenna;

    struct buffer {
        bool lent;
        int64_t number;
        uint8_t *rows; /* keeps what earlier slots have left */
    } buffers[BUFFERS];
    unsigned symbols; /* of the last report, as are the next three */
    int64_t reported, air_end_ns;
    int missing_samples;
} rig;

/* Never zero. */
static uint8_t byte_at(int64_t number, size_t offset)
{
    return (uint8_t)(1 + ((uint64_t)number * 7 + offset) % 251);
}

static enum bb_slot_answer on_open(void *context __attribute__((unused)), int64_t number, void **token, void **rows)
{
    struct buffer *buffer = &rig.buffers[rig.buffers[0].lent];
    assert_false(buffer->lent);
    buffer->lent = true;
    buffer->number = number;
    *token = buffer;
    buffer->rows = buffer->rows ? buffer->rows : calloc(1, bb_cell_row_offset(&rig.cell, BB_SYMBOLS, 0));
    *rows = buffer->rows;
    return BB_SLOT_OPENED;
}

/* Each byte of a slot that closes is its own, or is counted as missing and zero. */
static void on_ready(void *context __attribute__((unused)), void *token, unsigned symbols, int64_t air_end_ns,
                     int missing_samples)
{
    struct buffer *buffer = token;
    rig.symbols = symbols;
    rig.reported = buffer->number;
    rig.air_end_ns = air_end_ns;
    rig.missing_samples = missing_samples;
    if (symbols != BB_ALL_SYMBOLS)
        return;
    size_t zeros = 0, bytes = bb_cell_row_offset(&rig.cell, BB_SYMBOLS, 0);
    for (size_t i = 0; i < bytes; i++) {
        zeros += !buffer->rows[i];
        if (buffer->rows[i] && buffer->rows[i] != byte_at(buffer->number, i))
            fail_msg("byte %zu of slot %lld is another's", i, (long long)buffer->number);
    }
    assert_int_equal(zeros, (size_t)missing_samples / BB_SUBCARRIERS * rig.prb_bytes);
    buffer->lent = false;
}

static int stop(void **state __attribute__((unused)))
{
    bb_assembler_destroy(rig.assembler);
    for (int i = 0; i < BUFFERS; i++)
        free(rig.buffers[i].rows);
    memset(&rig, 0, sizeof rig);
    return 0;
}

/* A test may change the cell and the wire before it calls `start`. */
static void describe(enum bb_compression compression, int bits, enum bb_compression_header header)
{
    stop(NULL);
    rig.cell = (struct bb_cell){.scs_khz = 30,
                                .prbs = PRBS,
                                .antennas = ANTENNAS,
                                .fft_size = 4096,
                                .split = BB_SPLIT_7_2,
                                .compression = compression,
                                .iq_bits = bits};
    rig.wire = (struct bb_wire){.radio_mac = {true, {2, 0, 0x5e, 0x10, 0, 1}},
                                .vlan = 5,
                                .formats = {{compression, bits, header}, {compression, bits, header}},
                                .eaxc = {{ANTENNAS, {0xffff, 0x100}}, {ANTENNAS, {0xffff, 0x100}}},
                                .t1a_up = {100, 300},
                                .ta4 = {50, 200}};
    rig.prb_bytes = (size_t)3 * bits + (compression == BB_COMPRESSION_BFP);
    rig.now_ns = 100 * BB_SECOND;
}

static void start(void)
{
    struct bb_error error;
    const struct bb_assembler_options options = {SLOT_NS, WAIT_NS, BUFFERS, .wire = &rig.wire};
    rig.assembler = bb_assembler_create(&rig.cell, &options, &(struct bb_slot_sink){NULL, on_open, on_ready}, &error);
    assert_non_null(rig.assembler);
}

static void start_plain(void)
{
    describe(BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC);
    start();
}

#define assert_count(counter, value) assert_int_equal(bb_assembler_count(rig.assembler, counter), value)

static void assert_totals(uint64_t complete, uint64_t refused)
{
    uint64_t refusals = 0;
    for (enum bb_assembler_counter i = BB_REFUSED_FIRST; i <= BB_REFUSED_LAST; i++)
        refusals += bb_assembler_count(rig.assembler, i);
    assert_int_equal(refusals, refused);
    assert_count(BB_SLOTS_COMPLETE, complete);
}

static void assert_explained(enum bb_assembler_counter refusal, const char *expected)
{
    char text[200];
    assert_true(bb_assembler_count(rig.assembler, refusal) > 0);
    bb_assembler_explain(rig.assembler, refusal, text, sizeof text);
    assert_string_equal(text, expected);
}

/* Adds a field to the last message, and keeps its payload size true. */
static void put(int bytes, uint32_t value)
{
    while (bytes--)
        rig.packet[rig.length++] = (uint8_t)(value >> 8 * bytes);
    rig.packet[rig.message + 2] = (uint8_t)((rig.length - rig.message - 4) >> 8);
    rig.packet[rig.message + 3] = (uint8_t)(rig.length - rig.message - 4);
}

/* Begins a message, behind any that the packet has. */
static void message(int64_t number, int symbol, int antenna)
{
    if (rig.length)
        rig.packet[rig.message] |= 1;
    while (rig.length % 4)
        rig.packet[rig.length++] = 0;
    rig.message = rig.length;
    rig.number = number;
    rig.symbol = symbol;
    rig.antenna = antenna;
    put(4, 0x10000000);
    put(2, rig.wire.eaxc[rig.cell.direction].values[antenna]);
    put(2, rig.sequence++ << 8 | 0x80);
    put(1, rig.cell.direction == BB_DOWNLINK ? 0x90 : 0x10);
    put(1, number / 20 % 256);
    put(2, number % 20 / 2 << 12 | number % 2 << 6 | symbol);
}

static void section_with(bool next_symbol, int first, int num_prbu)
{
    struct bb_iq_format format = rig.wire.formats[rig.cell.direction];
    rig.symbol += next_symbol;
    put(4, 1 << 20 | next_symbol << 18 | first << 8 | num_prbu);
    if (format.header == BB_HEADER_DYNAMIC)
        put(2, (format.iq_bits & 15) << 12 | format.compression << 8);
    size_t offset = (size_t)((rig.symbol * rig.cell.antennas + rig.antenna) * PRBS + first) * rig.prb_bytes;
    for (size_t i = 0; i < (num_prbu ? num_prbu : PRBS) * rig.prb_bytes; i++)
        put(1, byte_at(rig.number, offset + i));
}

static void section(int first, int num_prbu)
{
    section_with(false, first, num_prbu);
}

static void deliver(void)
{
    uint8_t *exact = memcpy(malloc(rig.length), rig.packet, rig.length);
    bb_assembler_add(rig.assembler, exact, rig.length, rig.now_ns);
    free(exact);
    rig.length = 0;
}

static void add(int64_t number, int symbol, int antenna, int first, int num_prbu)
{
    message(number, symbol, antenna);
    section(first, num_prbu);
    deliver();
}

/* Rows count by symbol and then antenna. Each goes with numPrbu 0. */
static void add_rows(int64_t number, int first, int end)
{
    for (int row = first; row < end; row++)
        add(number, row / ANTENNAS, row % ANTENNAS, 0, 0);
}

enum { ROWS = BB_SYMBOLS * ANTENNAS };

static void add_slot(int64_t number)
{
    add_rows(number, 0, ROWS);
    assert_true(rig.symbols == BB_ALL_SYMBOLS && rig.missing_samples == 0);
    assert_int_equal(rig.reported, number);
}

static void add_changed(size_t at, int byte)
{
    message(SLOT, 0, 0);
    section(0, 10);
    rig.packet[at] = (uint8_t)byte;
    deliver();
}

static void shuffle(struct bb_random *random, int *values, int count)
{
    for (int i = 0; i < count; i++) {
        int other = bb_random_below(random, i + 1);
        values[i] = other == i ? i : values[other];
        values[other] = i;
    }
}

TEST(shuffled_sequence_ids_are_counted_and_decide_nothing)
{
    start_plain();
    for (int row = 0; row < ROWS; row++) {
        rig.sequence = (uint8_t)(250 + row / ANTENNAS); /* each eAxC counts its own, past 255 */
        add_rows(SLOT, row, row + 1);
    }
    assert_count(BB_ASSEMBLER_OUT_OF_SEQUENCE, 0);
    int ids[ROWS];
    shuffle(&(struct bb_random){1}, ids, ROWS);
    for (int row = 0; row < ROWS; row++) {
        rig.sequence = (uint8_t)(ids[row] / ANTENNAS);
        add_rows(SLOT + 1, row, row + 1);
    }
    assert_between(bb_assembler_count(rig.assembler, BB_ASSEMBLER_OUT_OF_SEQUENCE), BB_SYMBOLS, ROWS);
    assert_totals(2, 0);
}

TEST(a_symbol_comes_in_any_packets_and_sections_in_every_format)
{
    enum { STEP = 13, PIECES = PRBS / STEP };
    struct bb_random random = {2};
    for (int format = 0; format < 4 * 9; format++) {
        describe(format & 1 ? BB_COMPRESSION_BFP : BB_COMPRESSION_NONE, 8 + format / 4,
                 format & 2 ? BB_HEADER_DYNAMIC : BB_HEADER_STATIC);
        start();
        int rows[ROWS], pieces[PIECES];
        shuffle(&random, rows, ROWS);
        for (int i = 0; i < ROWS; i++) {
            shuffle(&random, pieces, PIECES);
            for (int piece = 0; piece < PIECES; piece++) {
                if (!rig.length || bb_random_below(&random, 3) == 0) /* concatenated, if there is one before */
                    message(SLOT, rows[i] / ANTENNAS, rows[i] % ANTENNAS);
                section(pieces[piece] * STEP, STEP);
                if (piece == PIECES - 1 || bb_random_below(&random, 4) == 0)
                    deliver();
            }
        }
        assert_totals(1, 0);
    }
}

TEST(a_slot_that_is_written_past_the_caches_has_every_byte)
{
    describe(BB_COMPRESSION_BFP, 8, BB_HEADER_STATIC);
    rig.cell.antennas = MOST_ANTENNAS;
    for (int antenna = 0; antenna < MOST_ANTENNAS; antenna++)
        rig.wire.eaxc[BB_UPLINK].values[antenna] = antenna;
    start();
    assert_true(bb_cell_row_offset(&rig.cell, BB_SYMBOLS, 0) > 4 << 20);
    struct bb_random random = {3};
    for (int row = BB_SYMBOLS * MOST_ANTENNAS; row--;)
        for (int end = PRBS, count; end > 0; end -= count) {
            count = 1 + bb_random_below(&random, bb_min(end, 60));
            add(SLOT, row / MOST_ANTENNAS, row % MOST_ANTENNAS, end - count, count);
        }
    assert_totals(1, 0);
}

TEST(syminc_moves_on_to_the_next_symbol)
{
    start_plain();
    for (int antenna = 0; antenna < ANTENNAS; antenna++)
        for (int first = 0; first < PRBS; first += 91) {
            message(SLOT, 0, antenna);
            for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
                section_with(symbol > 0, first, 1);
                section(first + 1, 90);
            }
            deliver();
        }
    assert_totals(1, 0);
    message(SLOT + 1, 13, 0);
    section(0, 1);
    section_with(true, 0, 1);
    deliver();
    assert_explained(BB_REFUSED_BAD_POSITION, "subframe 4, slot 0, symbol 14 was seen; scs_khz is 30");
}

TEST(all_prbs_come_as_0_or_as_255_and_18)
{
    start_plain();
    add_slot(SLOT);
    for (int row = 0; row < ROWS; row++) {
        add(SLOT + 1, row / ANTENNAS, row % ANTENNAS, 0, 255);
        add(SLOT + 1, row / ANTENNAS, row % ANTENNAS, 255, 18);
    }
    assert_totals(2, 0);
}

TEST(duplicates_and_overlaps_never_complete_a_symbol)
{
    start_plain();
    add(SLOT, 0, 0, 0, 0);
    for (int first = 0; first <= 72; first += 8)
        add(SLOT, 0, 1, first, 200);
    add(SLOT, 0, 1, 60, 70);
    add(SLOT, 0, 0, 0, 0);
    assert_count(BB_REFUSED_DUPLICATE, 2);
    assert_int_equal(rig.symbols, 0);
    add(SLOT, 0, 1, 263, 10); /* only the last is new */
    assert_int_equal(rig.symbols, 1);
    add_rows(SLOT, 2, ROWS - 1);
    for (int i = 0; i < 3; i++)
        add(SLOT, 13, 1, 0, 91);
    bb_assembler_flush(rig.assembler);
    assert_int_equal(rig.missing_samples, 182 * BB_SUBCARRIERS);
    assert_totals(0, 4);
}

static void deliver_in_frame(int last_of_mac, int vlan)
{
    static uint8_t bytes[sizeof rig.packet];
    const uint8_t header[18] = {[6] = 2,          0,          0x5e, 0x10, 0, last_of_mac, 0x81, 0,
                                0xe0 | vlan >> 8, vlan & 255, 0xae, 0xfe};
    size_t head = vlan == BB_NO_VLAN ? 14 : 18, length = head + rig.length < 60 ? 60 : head + rig.length;
    memset(bytes, 0x10, 60);
    memcpy(bytes, header, head - 2);
    memcpy(bytes + head - 2, header + 16, 2);
    memcpy(bytes + head, rig.packet, rig.length);
    struct bb_frame frame;
    assert_true(bb_frame_parse(bytes, length, &frame));
    assert_int_equal(bb_assembler_claims(rig.assembler, &frame), last_of_mac == 1 && vlan <= 5);
    bb_assembler_add_frame(rig.assembler, &frame, rig.now_ns);
    rig.length = 0;
}

TEST(padding_is_passed_over)
{
    describe(BB_COMPRESSION_BFP, 8, BB_HEADER_STATIC);
    start();
    for (int first = 0; first < PRBS; first++) {
        message(SLOT, 0, 0);
        section(first, 1);
        if (first % 2)
            put(3, 0); /* to a whole word, counted in the payload size */
        deliver_in_frame(1, first % 3 == 0 ? 5 : first % 3 == 1 ? 0 : BB_NO_VLAN);
    }
    add_rows(SLOT, 1, ROWS);
    assert_totals(1, 0);
}

TEST(other_traffic_is_counted_and_leaves_the_slot_alone)
{
    start_plain();
    add_rows(SLOT, 2, ROWS);
    static const uint8_t ptp_sync[44] = {0x00, 0x02, 0, 44, 24};
    bb_assembler_add(rig.assembler, ptp_sync, sizeof ptp_sync, rig.now_ns);
    assert_count(BB_REFUSED_BAD_REVISION, 1);
    add_changed(1, 5); /* eCPRI's measurement of delay */
    assert_count(BB_REFUSED_BAD_TYPE, 1);
    add_changed(8, 0x13); /* PRACH, on the antenna's own eAxC */
    assert_count(BB_REFUSED_OTHER_CHANNEL, 1);
    add_changed(8, 0x90);
    assert_count(BB_REFUSED_NOT_UPLINK, 1);
    add_changed(7, 0x81);
    assert_explained(BB_REFUSED_BAD_TYPE, "messages that the transport has cut up were seen, which are not supported");
    bb_assembler_flush(rig.assembler);
    assert_int_equal(rig.missing_samples, ANTENNAS * PRBS * BB_SUBCARRIERS);
    assert_totals(0, 5);
}

static void control(int section_type, int extension_words)
{
    message(SLOT, 0, 0);
    rig.packet[rig.message + 1] = 2;
    put(4, 1 << 24 | section_type << 16);
    put(4, 1 << 20);
    put(4, 0xfffe8000);
    put(4, 99 << 24 | extension_words << 16);
    put(4, 0);
}

TEST(control_messages_are_counted_whatever_their_extensions)
{
    start_plain();
    control(1, 2);
    control(3, 9);
    message(SLOT, 0, 0);
    section(0, 0);
    deliver();
    add_rows(SLOT, 1, ROWS);
    assert_count(BB_ASSEMBLER_CONTROL, 2);
    assert_totals(1, 0);
    control(1, 3);
    deliver();
    assert_count(BB_REFUSED_BAD_SIZE, 1);
}

TEST(eaxc_ids_are_any_16_bits)
{
    static const int ids[][ANTENNAS] = {{1, 0}, {0x8000, 0x0080}, {0x1234, 0x3412}, {0xffff, 0xfffe}};
    for (int i = 0; i < BB_COUNT(ids); i++) {
        describe(BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC);
        memcpy(rig.wire.eaxc[BB_UPLINK].values, ids[i], sizeof ids[i]);
        start();
        add_slot(SLOT);
        add_changed(4, 0x40);
        assert_count(BB_REFUSED_BAD_ANTENNA, 1);
    }
}

TEST(a_late_packet_never_lands_in_a_later_slot)
{
    /* As many slots on as the buffers, a frame, the history, and nearly half of frameId's cycle. */
    static const int distances[] = {1, BUFFERS, 20, 512, CYCLE / 2 - 1};
    for (int i = 0; i < BB_COUNT(distances); i++) {
        start_plain();
        add_rows(SLOT, 1, ROWS);
        rig.now_ns += (int64_t)distances[i] * SLOT_NS;
        bb_assembler_expire(rig.assembler, rig.now_ns + WAIT_NS);
        add_rows(SLOT + distances[i], 1, ROWS);
        assert_int_equal(rig.buffers[0].number, SLOT + distances[i]);
        add_rows(SLOT, 0, 1);
        assert_count(BB_REFUSED_LATE, 1);
        bb_assembler_flush(rig.assembler);
        assert_int_equal(rig.missing_samples, PRBS * BB_SUBCARRIERS);
        assert_count(BB_SLOTS_INCOMPLETE, 2);
    }
}

TEST(slots_count_on_when_frameid_wraps)
{
    start_plain();
    add_slot(FIRST + CYCLE - 2);
    add_rows(FIRST + CYCLE, 0, 2);
    add_slot(FIRST + CYCLE - 1);
    add_rows(FIRST + CYCLE, 2, ROWS);
    assert_totals(3, 0);

    start_plain(); /* between a stream's first two packets */
    add_rows(FIRST + CYCLE - 1, 0, 1);
    add_rows(FIRST + CYCLE, 0, 1);
    add_rows(FIRST + CYCLE - 1, 1, ROWS);
    add_rows(FIRST + CYCLE, 1, ROWS);
    assert_totals(2, 0);
}

TEST(time_tells_how_often_frameid_wrapped_in_a_silence)
{
    static const int silences[] = {CYCLE / 2 + 9, CYCLE - 3, CYCLE, CYCLE + 1, 5 * CYCLE + 700};
    start_plain();
    int64_t number = SLOT;
    add_slot(number);
    for (int i = 0; i < BB_COUNT(silences); i++) {
        rig.now_ns += (int64_t)silences[i] * SLOT_NS;
        add_slot(number += silences[i]);
    }
    rig.now_ns += 2 * BB_SECOND; /* a radio that was held up */
    add_slot(number + 1);
    assert_totals(7, 0);
    assert_count(BB_ASSEMBLER_RESTARTS, 0);
}

TEST(refusals_show_what_was_seen_beside_what_is_configured)
{
    describe(BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC);
    memcpy(rig.cell.tdd_pattern, "DU", 2);
    start();
    for (int i = 0; i < 2; i++) {
        message(SLOT, 0, 0);
        section(0, 1);
        deliver_in_frame(i ? 1 : 0xfe, 4094);
    }
    assert_explained(BB_REFUSED_OTHER_RADIO, "MAC 02:00:5e:10:00:fe was seen; radio_mac is 02:00:5e:10:00:01");
    assert_explained(BB_REFUSED_OTHER_VLAN, "VLAN 4094 was seen; vlan is 5");
    add_changed(5, 0);
    assert_explained(BB_REFUSED_BAD_ANTENNA, "eAxC 65280 was seen; uplink_eaxc is [65535, 256]");
    add(SLOT, 0, 0, 264, 10);
    assert_explained(BB_REFUSED_BAD_POSITION, "PRBs 264 to 273 were seen; the cell has 273");
    add_changed(13, 0x18);
    assert_explained(BB_REFUSED_BAD_POSITION, "sections of every other PRB were seen, which are not supported");
    add_changed(11, 0x80);
    assert_explained(BB_REFUSED_BAD_POSITION, "subframe 3, slot 2, symbol 0 was seen; scs_khz is 30");
    add(SLOT + 1, 6, 0, 0, 1);
    assert_explained(BB_REFUSED_NOT_UPLINK, "subframe 4, slot 0, symbol 6 was seen; tdd_pattern is DU");

    /* One that takes over has the counts, but has seen nothing. */
    struct bb_assembler *old = rig.assembler;
    start();
    bb_assembler_inherit(rig.assembler, old);
    bb_assembler_destroy(old);
    assert_explained(BB_REFUSED_OTHER_RADIO, "");
    assert_explained(BB_REFUSED_BAD_ANTENNA, "");
}

TEST(another_format_is_refused_and_named)
{
#define TAKES(bytes, header, own)                                                                                      \
    "a section of 50 PRBs in " #bytes " bytes was seen; with bfp, 9 bits and a " #header " header it takes " #own
    static const struct {
        enum bb_compression_header own;
        struct bb_iq_format sent;
        const char *text;
    } cases[] = {
        {BB_HEADER_STATIC, {BB_COMPRESSION_BFP, 14, BB_HEADER_STATIC}, TAKES(2154, static, 1404)},
        {BB_HEADER_STATIC, {BB_COMPRESSION_NONE, 9, BB_HEADER_STATIC}, TAKES(1354, static, 1404)},
        {BB_HEADER_STATIC, {BB_COMPRESSION_BFP, 9, BB_HEADER_DYNAMIC}, TAKES(1406, static, 1404)},
        {BB_HEADER_DYNAMIC, {BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC}, TAKES(1404, dynamic, 1406)},
        {BB_HEADER_DYNAMIC,
         {BB_COMPRESSION_NONE, 16, BB_HEADER_DYNAMIC},
         "none with 16 bits was seen; the cell has bfp with 9"},
        {BB_HEADER_DYNAMIC,
         {BB_COMPRESSION_BFP, 12, BB_HEADER_DYNAMIC},
         "bfp with 12 bits was seen; the cell has bfp with 9"},
    };
    for (int i = 0; i < BB_COUNT(cases); i++) {
        describe(BB_COMPRESSION_BFP, 9, cases[i].own);
        start();
        rig.wire.formats[BB_UPLINK] = cases[i].sent;
        rig.prb_bytes = (size_t)bb_iq_prb_bytes(cases[i].sent);
        add(SLOT, 0, 0, 0, 50);
        assert_explained(cases[i].text[0] == 'a' ? BB_REFUSED_BAD_SIZE : BB_REFUSED_BAD_COMPRESSION, cases[i].text);
        assert_totals(0, 1);
    }
}

TEST(a_message_is_taken_whole_or_not_at_all)
{
    start_plain();
    add_rows(SLOT, 1, ROWS);
    message(SLOT, 0, 0);
    section(0, 100);
    section(200, 100);
    deliver();
    message(SLOT, 0, 0);
    for (int i = 0; i < 3 * PRBS; i++) /* more sections than there is room for */
        section(i % PRBS, 1);
    deliver();
    bb_assembler_flush(rig.assembler);
    assert_int_equal(rig.missing_samples, PRBS * BB_SUBCARRIERS);
    assert_totals(0, 2);
}

struct sent {
    size_t longest;
    int count;
    int num_prbu[8]; /* of the first packets of antenna 0 */
};

static void tap(void *context, const uint8_t *head, size_t head_length, const uint8_t *rest, size_t rest_length)
{
    struct sent *sent = context;
    struct bb_frame frame;
    memcpy(rig.packet, head, head_length);
    if (rest_length)
        memcpy(rig.packet + head_length, rest, rest_length);
    assert_true(bb_frame_parse(rig.packet, head_length + rest_length, &frame));
    assert_true(frame.vlan == 5 && frame.ethertype == BB_ETHERTYPE_ECPRI);
    sent->longest = frame.length > sent->longest ? frame.length : sent->longest;
    if (rest_length && frame.payload[4] == 0xff && frame.payload[11] % 64 == 0)
        sent->num_prbu[sent->count++] = frame.payload[15];
    bb_assembler_add_frame(rig.assembler, &frame, rig.now_ns);
}

TEST(the_sender_cuts_to_the_mtu_and_as_the_radio_wants)
{
    static const struct {
        int mtu, bits;
        enum bb_compression_header header;
        enum bb_all_prbs all_prbs;
        struct sent sent;
    } cases[] = {
        {9000, 9, BB_HEADER_STATIC, BB_ALL_PRBS_ZERO, {7660, 1, {0}}},
        {9000, 9, BB_HEADER_DYNAMIC, BB_ALL_PRBS_SECTIONS, {7158, 2, {255, 18}}},
        {9000, 16, BB_HEADER_STATIC, BB_ALL_PRBS_ZERO, {8983, 2, {183, 90}}},
        {1500, 9, BB_HEADER_STATIC, BB_ALL_PRBS_ZERO, {1500, 6, {53, 53, 53, 53, 53, 8}}},
        {1500, 9, BB_HEADER_DYNAMIC, BB_ALL_PRBS_SECTIONS, {1474, 6, {52, 52, 52, 52, 47, 18}}},
    };
    static uint8_t rows[ROWS * PRBS * 49];
    for (size_t i = 0; i < sizeof rows; i++)
        rows[i] = byte_at(SLOT, i);
    for (int i = 0; i < BB_DIRECTIONS * BB_COUNT(cases); i++) {
        int c = i / BB_DIRECTIONS;
        describe(BB_COMPRESSION_BFP, cases[c].bits, cases[c].header);
        rig.cell.direction = i % BB_DIRECTIONS;
        rig.wire.mtu = cases[c].mtu;
        rig.wire.all_prbs = cases[c].all_prbs;
        start();
        struct sent sent = {0};
        struct bb_error error;
        const struct bb_sender_options options = {.wire = &rig.wire,
                                                  .from_radio = rig.cell.direction == BB_UPLINK,
                                                  .tap = tap,
                                                  .tap_context = &sent,
                                                  .tap_only = true};
        struct bb_sender *sender = bb_sender_create(&rig.cell, &options, &error);
        assert_true(sender && bb_sender_send_control(sender, SLOT, &error));
        for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
            assert_true(bb_sender_send(sender, SLOT, symbol, 0, ANTENNAS,
                                       rows + bb_cell_row_offset(&rig.cell, symbol, 0), &error));
        bb_sender_destroy(sender);
        assert_true(sent.longest == cases[c].sent.longest && sent.count == cases[c].sent.count);
        assert_memory_equal(sent.num_prbu, cases[c].sent.num_prbu, sizeof sent.num_prbu);
        assert_count(BB_ASSEMBLER_CONTROL, ANTENNAS);
        assert_count(BB_ASSEMBLER_OUT_OF_SEQUENCE, 0);
        assert_totals(1, 0);
    }
}

/* The standard has frame = floor((GPS seconds - beta * 0.01 - alpha / 1.2288e9) / 0.01) mod 1024. The time here is
 * 1,400,000,005.123456789 s, and 140,000,000,000 frames are a multiple of 1024. */
TEST(frames_count_from_gps_time_less_alpha_and_beta)
{
    static const struct {
        int alpha, beta, sfn, slot, since_ns;
    } cases[] = {
        {0, 0, 512, 6, 456789},           {1228800, 3, 509, 4, 456789}, /* 1 ms and 30 ms */
        {12288000, -600, 87, 6, 456789},  {6144, 0, 512, 6, 451789},    /* 5 us */
        {4915200, 513, 1022, 18, 456789},                               /* 4 ms, into the frame before */
    };
    const struct bb_cell cell = {.scs_khz = 30};
    const int64_t now_ns = 77 * BB_SECOND, offset_ns = INT64_C(1400000005123456789) - now_ns;
    for (int i = 0; i < BB_COUNT(cases); i++) {
        const struct bb_wire wire = {.gps_alpha = cases[i].alpha, .gps_beta = cases[i].beta};
        struct bb_air_clock clock = bb_air_clock_of_gps(&wire, SLOT_NS, offset_ns, now_ns);
        assert_int_equal(bb_cell_sfn(&cell, clock.number), cases[i].sfn);
        assert_int_equal(bb_cell_slot_in_frame(&cell, clock.number), cases[i].slot);
        assert_int_equal(now_ns - clock.start_ns, cases[i].since_ns);
    }
    /* GPS time began at 315,964,800 s of Unix time, and has since gained 18 leap seconds. */
    assert_between((double)(bb_gps_offset_ns() + bb_now_ns()) / BB_SECOND - (double)(time(NULL) - 315964800), 16, 20);
}

/* It is on the air from ON_AIR_NS. */
#define GPS_SLOT (INT64_C(2800000000000) + 3 * CYCLE - 1)
#define ON_AIR_NS (100 * BB_SECOND)
#define GPS_OFFSET_NS (GPS_SLOT * SLOT_NS - ON_AIR_NS)

static void start_by_system(enum bb_direction direction)
{
    describe(BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC);
    rig.cell.direction = direction;
    rig.wire.clock = BB_CLOCK_SYSTEM;
    start();
    bb_assembler_set_time(rig.assembler, GPS_OFFSET_NS, ON_AIR_NS - BB_MS);
}

/* So long after its start on the air. */
static void add_symbol_at(int slots_on, int symbol, int64_t offset_ns)
{
    rig.now_ns = ON_AIR_NS + slots_on * SLOT_NS + symbol * SLOT_NS / BB_SYMBOLS + offset_ns;
    add_rows(GPS_SLOT + slots_on, symbol * ANTENNAS, (symbol + 1) * ANTENNAS);
}

static void assert_arrivals(int early, int on_time, int late)
{
    const struct bb_arrivals *arrivals = bb_assembler_arrivals(rig.assembler);
    assert_int_equal(bb_counter_get(&arrivals->early), early * ANTENNAS);
    assert_int_equal(bb_counter_get(&arrivals->on_time), on_time * ANTENNAS);
    assert_int_equal(bb_counter_get(&arrivals->late), late * ANTENNAS);
}

TEST(packets_outside_ta4_are_counted_and_taken_while_they_are_of_use)
{
    static const int offsets_ns[BB_SYMBOLS] = {-20000, 49999,  50000,  100000, 100000, 100000, 100000,
                                               100000, 100000, 100000, 100000, 200000, 200001, 300000};
    start_by_system(BB_UPLINK);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        add_symbol_at(0, symbol, offsets_ns[symbol]);
    assert_true(rig.reported == GPS_SLOT && rig.air_end_ns == ON_AIR_NS + SLOT_NS);
    assert_arrivals(2, 10, 2);
    assert_totals(1, 0);

    /* frameId wraps here. A symbol is given up at the window's end and the wait, whenever the others came. */
    add_symbol_at(1, 1, 0);
    assert_int_equal(rig.reported, GPS_SLOT + 1);
    assert_int_equal(bb_assembler_next_expiry(rig.assembler), ON_AIR_NS + SLOT_NS + 200 * BB_US + WAIT_NS);
    add_symbol_at(1, 0, 300001);
    assert_count(BB_REFUSED_LATE, ANTENNAS);
    add_symbol_at(100, 0, -100 * SLOT_NS);
    assert_count(BB_REFUSED_EARLY, ANTENNAS);
    assert_arrivals(4, 10, 3);
}

TEST(the_downlinks_window_is_t1a_before_the_air)
{
    start_by_system(BB_DOWNLINK);
    static const int offsets_ns[] = {-300001, -300000, -100000, -99999};
    for (int symbol = 0; symbol < BB_COUNT(offsets_ns); symbol++)
        add_symbol_at(0, symbol, offsets_ns[symbol]);
    assert_arrivals(1, 2, 1);
    assert_int_equal(rig.symbols, 15);
}

TEST(a_radio_on_another_time_is_never_followed)
{
    start_by_system(BB_UPLINK);
    for (int symbol = 0; symbol < 6 * BB_SYMBOLS; symbol++)
        add_symbol_at(symbol / BB_SYMBOLS, symbol % BB_SYMBOLS, 80 * BB_MS);
    assert_totals(0, 6 * ROWS);
    assert_explained(BB_REFUSED_LATE,
                     "packets come 80.000 ms after their symbols by this host's clock; check PTP, gps_beta and ta4_us");
}

TEST(arrivals_have_signed_quantiles)
{
    static struct bb_arrivals arrivals;
    assert_int_equal(bb_arrivals_quantile(&arrivals, 0.5), 0);
    for (int us = -300; us < 700; us++) {
        bb_arrivals_add(&arrivals, us * BB_US, 0, 0);
        if (us == -101)
            assert_between(bb_arrivals_quantile(&arrivals, 1), -105000, -101000);
    }
    assert_int_equal(bb_arrivals_total(&arrivals), 1000);
    for (int tenths = 0; tenths <= 10; tenths++) {
        double expected = (100 * tenths - 300) * BB_US, margin = fabs(expected) / 32 + 1100;
        assert_between(bb_arrivals_quantile(&arrivals, tenths / 10.0), expected - margin, expected + margin);
    }
}

TEST(a_step_of_the_clock_closes_the_slots_and_numbers_may_come_again)
{
    for (int slots = -3000; slots <= 3000; slots += 1500) {
        start_by_system(BB_UPLINK);
        add_symbol_at(0, 0, 100 * BB_US);
        int epoch = bb_assembler_clock(rig.assembler)->epoch;
        bb_assembler_set_time(rig.assembler, GPS_OFFSET_NS + 5 * BB_US, rig.now_ns); /* as PTP steers it */
        assert_true(bb_assembler_clock(rig.assembler)->epoch == epoch && rig.symbols == 1);

        rig.now_ns += 10 * SLOT_NS;
        bb_assembler_set_time(rig.assembler, GPS_OFFSET_NS + (int64_t)(slots - 10) * SLOT_NS, rig.now_ns);
        assert_int_equal(bb_assembler_clock(rig.assembler)->epoch, epoch + 1);
        assert_count(BB_SLOTS_INCOMPLETE, 1);
        add_slot(GPS_SLOT + slots);
        assert_totals(1, 0);
        assert_count(BB_SLOTS_MISSING, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shuffled_sequence_ids_are_counted_and_decide_nothing),
        cmocka_unit_test(a_symbol_comes_in_any_packets_and_sections_in_every_format),
        cmocka_unit_test(a_slot_that_is_written_past_the_caches_has_every_byte),
        cmocka_unit_test(syminc_moves_on_to_the_next_symbol),
        cmocka_unit_test(all_prbs_come_as_0_or_as_255_and_18),
        cmocka_unit_test(duplicates_and_overlaps_never_complete_a_symbol),
        cmocka_unit_test(padding_is_passed_over),
        cmocka_unit_test(other_traffic_is_counted_and_leaves_the_slot_alone),
        cmocka_unit_test(control_messages_are_counted_whatever_their_extensions),
        cmocka_unit_test(eaxc_ids_are_any_16_bits),
        cmocka_unit_test(a_late_packet_never_lands_in_a_later_slot),
        cmocka_unit_test(slots_count_on_when_frameid_wraps),
        cmocka_unit_test(time_tells_how_often_frameid_wrapped_in_a_silence),
        cmocka_unit_test(refusals_show_what_was_seen_beside_what_is_configured),
        cmocka_unit_test(another_format_is_refused_and_named),
        cmocka_unit_test(a_message_is_taken_whole_or_not_at_all),
        cmocka_unit_test(the_sender_cuts_to_the_mtu_and_as_the_radio_wants),
        cmocka_unit_test(frames_count_from_gps_time_less_alpha_and_beta),
        cmocka_unit_test(packets_outside_ta4_are_counted_and_taken_while_they_are_of_use),
        cmocka_unit_test(the_downlinks_window_is_t1a_before_the_air),
        cmocka_unit_test(a_radio_on_another_time_is_never_followed),
        cmocka_unit_test(arrivals_have_signed_quantiles),
        cmocka_unit_test(a_step_of_the_clock_closes_the_slots_and_numbers_may_come_again),
    };
    return cmocka_run_group_tests(tests, NULL, stop);
}
