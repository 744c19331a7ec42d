/* An assembler of split 7.2, a sink that checks every byte, and packets for it that are built field by field. */
#ifndef BB_TESTS_FRONTHAUL_ORAN_RIG_H
#define BB_TESTS_FRONTHAUL_ORAN_RIG_H

#include "tests/support/test.h"

#include <stdlib.h>

#include "base/clock.h"
#include "fronthaul/assembly/assembler.h"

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

    const struct bb_prb_set *needs; /* a test may set these */
    bool asked;
    const struct bb_prach_list *prach;
    size_t unneeded_prbs; /* that it does not send of a slot */
    int missing_prach_prbs;
} rig;

/* Never zero. */
static inline uint8_t byte_at(int64_t number, size_t offset)
{
    return (uint8_t)(1 + ((uint64_t)number * 7 + offset) % 251);
}

static inline enum bb_slot_answer on_open(void *context __attribute__((unused)), int64_t number,
                                          struct bb_slot_buffer *lent)
{
    struct buffer *buffer = &rig.buffers[rig.buffers[0].lent];
    assert_false(buffer->lent);
    buffer->lent = true;
    buffer->number = number;
    lent->token = buffer;
    lent->needs = rig.needs;
    lent->asked = rig.asked;
    lent->prach = rig.prach && rig.prach->number == number ? rig.prach : NULL;
    buffer->rows = buffer->rows ? buffer->rows : calloc(1, bb_cell_slot_bytes(&rig.cell));
    lent->rows = buffer->rows;
    return BB_SLOT_OPENED;
}

/* Each byte of a slot that closes is its own, or is counted as missing and zero. */
static inline void on_ready(void *context __attribute__((unused)), void *token, unsigned symbols, int64_t air_end_ns,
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
    missing_samples -= rig.missing_prach_prbs * BB_SUBCARRIERS;
    assert_int_equal(zeros, ((size_t)missing_samples / BB_SUBCARRIERS + rig.unneeded_prbs) * rig.prb_bytes);
    buffer->lent = false;
}

static inline int stop(void **state __attribute__((unused)))
{
    bb_assembler_destroy(rig.assembler);
    for (int i = 0; i < BUFFERS; i++)
        free(rig.buffers[i].rows);
    memset(&rig, 0, sizeof rig);
    return 0;
}

/* A test may change the cell and the wire before it calls `start`. */
static inline void describe(enum bb_compression compression, int bits, enum bb_compression_header header)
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

static inline void start(void)
{
    struct bb_error error;
    const struct bb_assembler_options options = {SLOT_NS, WAIT_NS, BUFFERS, .wire = &rig.wire};
    rig.assembler = bb_assembler_create(&rig.cell, &options, &(struct bb_slot_sink){NULL, on_open, on_ready}, &error);
    assert_non_null(rig.assembler);
}

static inline void start_plain(void)
{
    describe(BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC);
    start();
}

#define assert_count(counter, value) assert_int_equal(bb_assembler_count(rig.assembler, counter), value)

static inline void assert_totals(uint64_t complete, uint64_t refused)
{
    uint64_t refusals = 0;
    for (enum bb_rx_counter i = BB_REFUSED_FIRST; i <= BB_REFUSED_LAST; i++)
        refusals += bb_assembler_count(rig.assembler, i);
    assert_int_equal(refusals, refused);
    assert_count(BB_SLOTS_COMPLETE, complete);
}

static inline void assert_explained(enum bb_rx_counter refusal, const char *expected)
{
    char text[200];
    assert_true(bb_assembler_count(rig.assembler, refusal) > 0);
    bb_assembler_explain(rig.assembler, refusal, text, sizeof text);
    assert_string_equal(text, expected);
}

/* Adds a field to the last message, and keeps its payload size true. */
static inline void put(int bytes, uint32_t value)
{
    while (bytes--)
        rig.packet[rig.length++] = (uint8_t)(value >> 8 * bytes);
    rig.packet[rig.message + 2] = (uint8_t)((rig.length - rig.message - 4) >> 8);
    rig.packet[rig.message + 3] = (uint8_t)(rig.length - rig.message - 4);
}

/* Begins a message, behind any that the packet has. */
static inline void message(int64_t number, int symbol, int antenna)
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

static inline void section_with(bool next_symbol, int first, int num_prbu)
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

static inline void section(int first, int num_prbu)
{
    section_with(false, first, num_prbu);
}

static inline void deliver(void)
{
    uint8_t *exact = memcpy(malloc(rig.length), rig.packet, rig.length);
    bb_assembler_add(rig.assembler, exact, rig.length, rig.now_ns);
    free(exact);
    rig.length = 0;
}

static inline void add(int64_t number, int symbol, int antenna, int first, int num_prbu)
{
    message(number, symbol, antenna);
    section(first, num_prbu);
    deliver();
}

/* Rows count by symbol and then antenna. Each goes with numPrbu 0. */
static inline void add_rows(int64_t number, int first, int end)
{
    for (int row = first; row < end; row++)
        add(number, row / ANTENNAS, row % ANTENNAS, 0, 0);
}

enum { ROWS = BB_SYMBOLS * ANTENNAS };

static inline void add_slot(int64_t number)
{
    add_rows(number, 0, ROWS);
    assert_true(rig.symbols == BB_ALL_SYMBOLS && rig.missing_samples == 0);
    assert_int_equal(rig.reported, number);
}

#endif
