/* An input is datagrams for a cell, each after a byte of time and a byte of length. Where the length's top bit is set,
 * that many bytes are only the start of a message, which gets its samples and a payload size that fits them.
 *
 * Every packet is taken or refused, and every slot that was opened is closed once. */
#include "tests/fuzz/fuzz.h"

#include "base/clock.h"
#include "fronthaul/assembler.h"
#include "fronthaul/ecpri.h"

enum { BUFFERS = 3, SLOT_NS = 250 * BB_US };

static const struct bb_cell cell = {
    .scs_khz = 60, .prbs = 6, .antennas = 2, .fft_size = 128, .tdd_pattern = "UUSU", .special_uplink = 4};

struct buffer {
    void *rows; /* NULL unless it is lent */
    unsigned symbols;
};

static struct buffer buffers[BUFFERS];
static uint64_t opened;

static enum bb_slot_answer open_slot(void *context, int64_t number, void **token, void **rows)
{
    (void)context;
    REQUIRE(number >= 0 && bb_cell_uplink_symbols(&cell, number) == BB_ALL_SYMBOLS);
    if (number % 16 >= 13)
        return (enum bb_slot_answer)(BB_SLOT_NO_BUFFER + number % 16 - 13);
    struct buffer *buffer = buffers;
    while (buffer->rows)
        REQUIRE(++buffer < buffers + BUFFERS);
    *buffer = (struct buffer){*rows = malloc(bb_cell_row_offset(&cell, BB_SYMBOLS, 0)), 0};
    *token = buffer;
    opened++;
    return BB_SLOT_OPENED;
}

static void ready(void *context, void *token, unsigned symbols, int64_t air_end_ns, int missing_samples)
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

static void add(struct bb_assembler *assembler, const uint8_t *bytes, size_t given, bool completed, int64_t now_ns)
{
    size_t length = completed && given > 3 ? BB_ECPRI_HEADER_BYTES + (size_t)bytes[3] * BB_ECPRI_SAMPLE_BYTES : given;
    uint8_t *datagram = calloc(1, length + !length); /* of its exact size, so that reading past it shows */
    REQUIRE(datagram);
    memcpy(datagram, bytes, given < length ? given : length);
    if (length != given) {
        datagram[2] = (uint8_t)((length - 4) >> 8);
        datagram[3] = (uint8_t)(length - 4);
    }
    bb_assembler_add(assembler, datagram, length, now_ns);
    free(datagram);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bb_error error;
    struct bb_assembler *assembler =
        bb_assembler_create(&cell, &(struct bb_assembler_options){SLOT_NS, SLOT_NS, .max_open = BUFFERS},
                            &(struct bb_slot_sink){NULL, open_slot, ready}, &error);
    uint64_t packets = opened = 0, refused = 0;
    int64_t now_ns = BB_SECOND;
    for (size_t at = 0; at + 2 <= size && at + 2 + (data[at + 1] & 127) <= size;
         at += 2 + (data[at + 1] & 127), packets++) {
        now_ns += (int64_t)(data[at] & 15) << 2 * (data[at] >> 4);
        bb_assembler_expire(assembler, now_ns);
        REQUIRE(bb_assembler_next_expiry(assembler) >= now_ns);
        add(assembler, data + at + 2, data[at + 1] & 127, data[at + 1] >> 7, now_ns);
    }
    bb_assembler_flush(assembler);
    for (enum bb_assembler_counter i = BB_REFUSED_FIRST; i <= BB_REFUSED_LAST; i++)
        refused += bb_assembler_count(assembler, i);
    REQUIRE(bb_assembler_count(assembler, BB_ASSEMBLER_PACKETS) == packets && refused + opened <= packets);
    REQUIRE(bb_assembler_count(assembler, BB_SLOTS_COMPLETE) + bb_assembler_count(assembler, BB_SLOTS_INCOMPLETE) ==
            opened);
    for (int i = 0; i < BUFFERS; i++)
        REQUIRE(!buffers[i].rows);
    bb_assembler_destroy(assembler);
    return 0;
}
