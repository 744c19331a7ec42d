/* What the fronthaul's tests share: a small cell, samples that tell where they belong, and loopback addresses. */
#ifndef BB_TESTS_FRONTHAUL_FIXTURE_H
#define BB_TESTS_FRONTHAUL_FIXTURE_H

#include "tests/support/test.h"

#include <netinet/in.h>
#include <stdio.h>

#include "base/clock.h"
#include "fronthaul/wire/ecpri.h"
#include "nr/cell.h"

/* Only a failing test waits this long. */
#define PATIENCE_NS (20 * BB_SECOND)

/* At 60 kHz slots differ in length. A row has five chunks, the last of 18 or 26 samples. */
static inline struct bb_cell small_cell(const char *tdd_pattern)
{
    struct bb_cell cell = {.scs_khz = 60, .prbs = 11, .antennas = 2, .fft_size = 256, .special_uplink = 4};
    snprintf(cell.tdd_pattern, sizeof cell.tdd_pattern, "%s", tdd_pattern);
    return cell;
}

static inline int symbol_samples(const struct bb_cell *cell, int64_t number, int symbol)
{
    return cell->fft_size + bb_cell_prefix(cell, number, symbol);
}

/* Never zero. */
static inline uint32_t sample_at(int64_t number, int symbol, int antenna, int index)
{
    return 1U << 31 | (uint32_t)(number % 32) << 26 | (uint32_t)symbol << 22 | (uint32_t)antenna << 14 | index;
}

struct piece {
    int stream;
    int64_t number;
    int symbol;
    int antenna;
    int first;
    int count;
};

/* Returns the message's length. */
static inline size_t write_piece(const struct bb_cell *cell, struct piece piece, uint8_t *bytes)
{
    struct bb_ecpri_message message = {.antenna = piece.antenna,
                                       .stream = piece.stream,
                                       .frame = piece.number / bb_cell_slots_per_frame(cell),
                                       .slot = bb_cell_slot_in_frame(cell, piece.number),
                                       .symbol = piece.symbol,
                                       .first_sample = piece.first,
                                       .sample_count = piece.count};
    bb_ecpri_write_header(&message, bytes);
    for (int i = 0; i < piece.count; i++) {
        uint32_t sample = sample_at(piece.number, piece.symbol, piece.antenna, piece.first + i);
        memcpy(bytes + BB_ECPRI_HEADER_BYTES + i * sizeof sample, &sample, sizeof sample);
    }
    return BB_ECPRI_HEADER_BYTES + (size_t)piece.count * BB_ECPRI_SAMPLE_BYTES;
}

static inline uint32_t *row_in(const struct bb_cell *cell, void *rows, int symbol, int antenna)
{
    return (uint32_t *)((uint8_t *)rows + bb_cell_row_offset(cell, symbol, antenna));
}

struct loopback {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t length;
};

static inline struct loopback loopback(int family, int port)
{
    if (family == AF_INET6)
        return (struct loopback){
            .v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback},
            .length = sizeof(struct sockaddr_in6)};
    return (struct loopback){
        .v4 = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}},
        .length = sizeof(struct sockaddr_in)};
}

#endif
