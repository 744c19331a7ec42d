/* What the fronthaul's targets share: an assembler whose sink checks that every slot that was opened is closed once. A
 * slot's buffer is freed when it closes, so that a later write shows. */
#ifndef BB_TESTS_FUZZ_SLOTS_H
#define BB_TESTS_FUZZ_SLOTS_H

#include "tests/fuzz/fuzz.h"

#include "base/clock.h"
#include "fronthaul/assembly/assembler.h"

enum { BUFFERS = 3, SLOT_NS = 250 * BB_US };

struct buffer {
    void *rows; /* NULL unless it is lent */
    unsigned symbols;
};

static struct buffer buffers[BUFFERS];
static uint64_t opened;

static inline enum bb_slot_answer open_slot(void *context, int64_t number, struct bb_slot_buffer *lent)
{
    const struct bb_cell *cell = context;
    REQUIRE(number >= 0 && bb_cell_symbols(cell, number) == BB_ALL_SYMBOLS);
    if (number % 16 >= 13)
        return (enum bb_slot_answer)(BB_SLOT_NO_BUFFER + number % 16 - 13);
    struct buffer *buffer = buffers;
    while (buffer->rows)
        REQUIRE(++buffer < buffers + BUFFERS);
    *buffer = (struct buffer){lent->rows = malloc(bb_cell_slot_bytes(cell)), 0};
    /* For a cell that takes PRACH rows. Format 0 takes four slots at 60 kHz. */
    static struct bb_prach_list occasions = {
        .count = 3,
        .occasions = {{.format = BB_PRACH_C0}, {BB_PRACH_A1, .frequency_index = 1}, {BB_PRACH_0, .slots_ago = 3}}};
    occasions.number = number;
    occasions.count = 1 + (int)(number % 3);
    lent->prach = &occasions;
    lent->token = buffer;
    opened++;
    return BB_SLOT_OPENED;
}

static inline void ready(void *context, void *token, unsigned symbols, int64_t air_end_ns, int missing_samples)
{
    (void)context, (void)air_end_ns;
    struct buffer *buffer = token;
    REQUIRE(buffer->rows && !(buffer->symbols & ~symbols) && symbols != buffer->symbols && missing_samples >= 0);
    buffer->symbols = symbols;
    if (symbols != BB_ALL_SYMBOLS)
        return;
    free(buffer->rows);
    buffer->rows = NULL;
}

static inline struct bb_assembler *start(const struct bb_cell *cell, const struct bb_wire *wire, bool offline)
{
    struct bb_error error;
    const struct bb_assembler_options options = {SLOT_NS, SLOT_NS, BUFFERS, .wire = wire, .offline = offline};
    opened = 0;
    return bb_assembler_create(cell, &options, &(struct bb_slot_sink){(void *)cell, open_slot, ready}, &error);
}

/* Moves the time on by what a byte says, from nothing to 16 s. */
static inline void pass_time(struct bb_assembler *assembler, uint8_t byte, int64_t *now_ns)
{
    *now_ns += (int64_t)(byte & 15) << 2 * (byte >> 4);
    bb_assembler_expire(assembler, *now_ns);
    REQUIRE(bb_assembler_next_expiry(assembler) >= *now_ns);
}

/* Returns how many refusals there were. */
static inline uint64_t finish(struct bb_assembler *assembler, uint64_t packets)
{
    uint64_t refused = 0;
    bb_assembler_flush(assembler);
    for (enum bb_rx_counter i = BB_REFUSED_FIRST; i <= BB_REFUSED_LAST; i++) {
        char text[200];
        bb_assembler_explain(assembler, i, text, sizeof text);
        REQUIRE(strlen(text) < sizeof text - 1);
        refused += bb_assembler_count(assembler, i);
    }
    REQUIRE(bb_assembler_count(assembler, BB_RX_PACKETS) == packets);
    REQUIRE(bb_assembler_count(assembler, BB_SLOTS_COMPLETE) + bb_assembler_count(assembler, BB_SLOTS_INCOMPLETE) ==
            opened);
    for (int i = 0; i < BUFFERS; i++)
        REQUIRE(!buffers[i].rows);
    bb_assembler_destroy(assembler);
    return refused;
}

#endif
