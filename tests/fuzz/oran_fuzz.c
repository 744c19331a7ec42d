/* An input is a byte that chooses the cell's settings, and then packets of O-RAN. Each comes after a byte of time, and
 * two bytes that hold its length and how it is delivered.
 *
 * No section reaches beyond its packet, and every slot that was opened is closed once. */
#include "tests/fuzz/slots.h"

#include "fronthaul/wire/oran_extensions.h"

enum setting { DYNAMIC = 1, SYSTEM_CLOCK = 2, OFFLINE = 4, DOWNLINK = 8, PLAIN = 16, ANY_RADIO = 32, PRACH = 64 };

enum delivery {
    LENGTH = 0x3ff,
    IN_FRAME = 1 << 10,
    SIZED = 1 << 11,        /* it gets a payload size that fits */
    EVERY_SYMBOL = 1 << 12, /* it comes for each symbol from its own on */
    STEP_BACK = 1 << 13,    /* the host's clock is set, by as much as the time that has just passed */
    STEP_ON = 1 << 14,
};

enum { PRBS = 3, SYMBOL_AT = 11 };

static void make_cell(int settings, struct bb_cell *cell, struct bb_wire *wire)
{
    const struct bb_iq_format format = {settings & PLAIN ? BB_COMPRESSION_NONE : BB_COMPRESSION_BFP,
                                        settings & PLAIN ? 16 : 8,
                                        settings & DYNAMIC ? BB_HEADER_DYNAMIC : BB_HEADER_STATIC};
    *cell = (struct bb_cell){.direction = settings & DOWNLINK ? BB_DOWNLINK : BB_UPLINK,
                             .scs_khz = 60,
                             .prbs = PRBS,
                             .antennas = 2,
                             .fft_size = 128,
                             .special_downlink = 6,
                             .special_uplink = 4,
                             .split = BB_SPLIT_7_2,
                             .compression = format.compression,
                             .iq_bits = format.iq_bits,
                             .has_prach = settings & PRACH};
    memcpy(cell->tdd_pattern, settings & DOWNLINK ? "DDSD" : "UUSU", 4);
    *wire = (struct bb_wire){.radio_mac = {!(settings & ANY_RADIO), {2, 0, 0, 0, 0, 2}},
                             .vlan = settings & ANY_RADIO ? BB_NO_VLAN : 5,
                             .formats = {format, format},
                             .eaxc = {{2, {0, 0xffff}}, {2, {0, 0xffff}}},
                             .prach_eaxc = {2, {0, 4}},
                             .clock = settings & SYSTEM_CLOCK ? BB_CLOCK_SYSTEM : BB_CLOCK_RADIO,
                             .t1a_up = {100, 300},
                             .ta4 = {0, 200}};
}

/* As a reader does that has no cell, and takes any format that a header names. */
static void walk(const uint8_t *bytes, size_t length, struct bb_iq_format format)
{
    struct bb_oran_message message = {.next = 1};
    for (; message.next && bb_oran_parse(bytes, length, &message) == BB_ECPRI_OK;
         bytes += message.next, length -= message.next) {
        struct bb_oran_section section;
        REQUIRE(message.next < length);
        while (message.control ? bb_oran_next_control(&message, BB_MAX_PRBS, &section)
                               : bb_oran_next_data(&message, format, PRBS, &section)) {
            REQUIRE(!message.control || bb_oran_prach_section(&message, &section).spacing_hz >= 0);
            struct bb_oran_extensions extensions;
            REQUIRE(!message.control || bb_oran_read_extensions(&section, 0, &extensions) < BB_ORAN_FAULTS);
            size_t prb_bytes = (size_t)bb_iq_prb_bytes(bb_oran_format_of(section.compression_header));
            REQUIRE(message.control || section.samples + (size_t)section.prbs * prb_bytes == message.rest);
            REQUIRE(message.rest + message.rest_length <= bytes + length);
        }
    }
}

/* Returns how many packets the assembler was given. */
static int add(struct bb_assembler *assembler, const struct bb_wire *wire, const uint8_t *bytes, int delivery,
               int64_t now_ns)
{
    size_t length = (size_t)(delivery & LENGTH);
    uint8_t *packet = malloc(length + !length); /* of its exact size, so that reading past it shows */
    REQUIRE(packet);
    memcpy(packet, bytes, length);
    struct bb_frame frame = {.payload = packet, .length = length};
    int added = 0;
    bool more = !(delivery & IN_FRAME) || bb_frame_parse(packet, length, &frame);
    uint8_t *message = packet + (frame.payload - packet);
    if (more && delivery & SIZED && frame.length >= 4)
        bb_put16(message + 2, (int)frame.length - 4);
    for (; more; added++) {
        walk(message, frame.length, wire->formats[BB_UPLINK]);
        if (delivery & IN_FRAME) {
            bb_assembler_claims(assembler, &frame);
            bb_assembler_add_frame(assembler, &frame, now_ns);
        } else {
            bb_assembler_add(assembler, message, length, now_ns);
        }
        more = delivery & EVERY_SYMBOL && frame.length > SYMBOL_AT && (++message[SYMBOL_AT] & 15) < BB_SYMBOLS;
    }
    free(packet);
    return added;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct bb_cell cell;
    struct bb_wire wire;
    make_cell(data[0], &cell, &wire);
    struct bb_assembler *assembler = start(&cell, &wire, data[0] & OFFLINE);
    uint64_t packets = 0;
    /* A frame whose frameId is 0 begins now. */
    int64_t now_ns = BB_SECOND, gps_offset_ns = INT64_C(500000000) * BB_ORAN_FRAMES * 10 * BB_MS - now_ns;
    for (size_t at = 1; at + 3 <= size && at + 3 + (bb_get16(data + at + 1) & LENGTH) <= size;
         at += 3 + (bb_get16(data + at + 1) & LENGTH)) {
        int delivery = bb_get16(data + at + 1);
        int64_t before_ns = now_ns;
        pass_time(assembler, data[at], &now_ns);
        gps_offset_ns += (now_ns - before_ns) * (delivery & STEP_ON ? 1 : delivery & STEP_BACK ? -1 : 0);
        if ((data[0] & (SYSTEM_CLOCK | OFFLINE)) == SYSTEM_CLOCK)
            bb_assembler_set_time(assembler, gps_offset_ns, now_ns);
        packets += (uint64_t)add(assembler, &wire, data + at + 3, delivery, now_ns);
    }
    finish(assembler, packets);
    return 0;
}
