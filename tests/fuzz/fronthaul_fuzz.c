/* An input is datagrams for a cell, each after a byte of time and a byte of length. Where the length's top bit is set,
 * that many bytes are only the start of a message, which gets its samples and a payload size that fits them.
 *
 * Every packet is taken or refused, and every slot that was opened is closed once. */
#include "tests/fuzz/slots.h"

#include "fronthaul/wire/ecpri.h"

static const struct bb_cell cell = {
    .scs_khz = 60, .prbs = 6, .antennas = 2, .fft_size = 128, .tdd_pattern = "UUSU", .special_uplink = 4};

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
    struct bb_assembler *assembler = start(&cell, NULL, false);
    uint64_t packets = 0;
    int64_t now_ns = BB_SECOND;
    for (size_t at = 0; at + 2 <= size && at + 2 + (data[at + 1] & 127) <= size;
         at += 2 + (data[at + 1] & 127), packets++) {
        pass_time(assembler, data[at], &now_ns);
        add(assembler, data + at + 2, data[at + 1] & 127, data[at + 1] >> 7, now_ns);
    }
    uint64_t refused = finish(assembler, packets);
    REQUIRE(refused + opened <= packets);
    return 0;
}
