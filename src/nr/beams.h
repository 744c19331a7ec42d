/* Beams that the radio forms (O-RAN category B): their ids, the static ones, and how weights travel. Plain data and
 * pure functions.
 *
 * A beam is a weight w for each antenna. The radio sends w times the stream on that antenna, and receives the sum of w
 * times the antennas; it conjugates nothing. A static beam has a norm of 1, and so has about one uplink beam from
 * sounding, or all the downlink's on a PRB together. */
#ifndef BB_NR_BEAMS_H
#define BB_NR_BEAMS_H

#include "base/complex.h"
#include "nr/cell.h"

enum {
    BB_MAX_BEAM_ID = 32767, /* 0 is O-RAN's "no beam" */
    BB_MAX_TABLE_BEAMS = 64,
    BB_MAX_TABLE_WEIGHTS = 8192,
};

/* The static beams that a PDU asks for: stream or layer i takes entry i, and any further ones take the cell's default
 * beams. With none, a user takes weights from sounding if it has them. */
struct bb_beam_ids {
    int count;
    uint16_t ids[BB_MAX_STREAMS];
};

/* Static beams whose weights the configuration gives. */
struct bb_beam_table {
    int count;
    int ids[BB_MAX_TABLE_BEAMS];
    struct bb_complex weights[BB_MAX_TABLE_WEIGHTS]; /* [beam][antenna] */
};

/* A default beam that has been asked for already gives way to another. */
int bb_beam_of_stream(const struct bb_cell *cell, const struct bb_beam_ids *asked, int stream);

/* A weight for each of the cell's `array`: from the table, or for ids 1 to `array` a built-in beam. Those are wide, and
 * orthogonal to each other. False for any other id, which only the radio knows. */
bool bb_static_beam(const struct bb_cell *cell, const struct bb_beam_table *table, int id, struct bb_complex *weights);

/* One beam as in section extensions 1 and 11: with BFP an exponent byte; then big-endian mantissas, I before Q, padded
 * to a byte. A weight is its mantissa times 2^exponent / 32768. Without BFP the exponent is 16 - weight_bits. */
BB_INLINE int bb_beam_bytes(const struct bb_cell *cell)
{
    return (cell->weight_compression == BB_COMPRESSION_BFP) + bb_ceil_div(2 * cell->array * cell->weight_bits, 8);
}

/* From one such beam to the next in memory. */
BB_INLINE int bb_beam_stride(const struct bb_cell *cell)
{
    return (int)bb_round_up((size_t)bb_beam_bytes(cell), 4);
}

#endif
