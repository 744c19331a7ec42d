/* What the vector versions of the LDPC decoder do to a vector of a row's checks, whether those are of one code block
 * (ldpc_lanes.h) or of several (ldpc_pack.h). Each version defines the type `lanes` before it includes these files, and
 * afterwards the functions that are only declared here. */
#ifndef BB_KERNELS_SCH_CPU_LDPC_CHECKS_H
#define BB_KERNELS_SCH_CPU_LDPC_CHECKS_H

#include <string.h>

#include "kernels/common/cpu/avx2.h"
#include "kernels/sch/cpu/ldpc_decode.h"

enum { WIDTH = sizeof(lanes) };

/* Those of ldpc.h from 0 to 15, over and over. */
struct offsets {
    lanes by_least, by_gap, by_second;
};

/* An edge of a pack: how `permute` takes a column's bits to the checks, and back. */
struct link {
    lanes to_checks, to_bits;
};

/* Where the checks find the bits of each edge. `in_pack` is a constant wherever this is used. */
struct edges {
    bool in_pack;
    int8_t *sums;
    /* Of one code block: offsets into the sums. */
    int chunk;
    uint16_t (*from)[16], *to;
    /* Of a pack. */
    const struct bb_ldpc_edge *graph;
    const struct link *links;
};

/* `degree` leaves out the lone parity bit, which is NULL in the core. The row has `sent` messages on so many of its
 * first edges, and after its `last` iteration they are not needed. */
UNROLLED void decode_checks(const struct offsets *offsets, struct edges edges, int degree, lanes *messages,
                            const int8_t *lone, int sent, bool last);

/* What checks send on one further edge, whose bits are all undecided. */
UNROLLED lanes message_to_undecided(const struct offsets *offsets, struct edges edges, int degree);

/* A bit for each check that has odd parity or an undecided bit. */
UNROLLED uint64_t failing_checks(struct edges edges, int degree);

/* Writes WIDTH signs, the first on top of the first byte. */
UNROLLED void store_signs(uint8_t *bytes, lanes sums);

/* `order_of` takes for each lane the lane that it is to come from. */
UNROLLED lanes order_of(lanes sources);
UNROLLED lanes permute(lanes bytes, lanes order);

/* In lanes of 16 bits: an edge's shift, from the two bytes of its table that `picks` names, modulo a lifting size.
 * `reciprocals` are 65536 over those, rounded up. */
UNROLLED lanes shifts_of(const struct bb_ldpc_edge *edge, lanes picks, lanes liftings, lanes reciprocals);

UNROLLED lanes load_lanes(const void *bytes)
{
    lanes value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

UNROLLED void store_lanes(void *bytes, lanes value)
{
    memcpy(bytes, &value, sizeof value);
}

UNROLLED lanes read_edge(struct edges edges, int e)
{
    return edges.in_pack ? permute(load_lanes(edges.sums + edges.graph[e].column * WIDTH), edges.links[e].to_checks)
                         : load_lanes(edges.sums + edges.from[e][edges.chunk]);
}

UNROLLED void write_edge(struct edges edges, int e, lanes sums)
{
    if (edges.in_pack)
        store_lanes(edges.sums + edges.graph[e].column * WIDTH, permute(sums, edges.links[e].to_bits));
    else
        store_lanes(edges.sums + edges.chunk * WIDTH + edges.to[e], sums);
}

UNROLLED void make_offsets(struct offsets *offsets)
{
#pragma GCC unroll 64
    for (int i = 0; i < WIDTH; i++) {
        ((uint8_t *)&offsets->by_least)[i] = (uint8_t)bb_ldpc_offset_by_least(i % 16);
        ((uint8_t *)&offsets->by_gap)[i] = (uint8_t)bb_ldpc_offset_by_gap(i % 16);
        ((uint8_t *)&offsets->by_second)[i] = (uint8_t)bb_ldpc_offset_by_second(i % 16);
    }
}

/* `line` has so many sums, and room for a vector more. */
UNROLLED void store_line(int8_t *line, int bits, uint8_t *bytes)
{
    memset(line + bits, 0, WIDTH);
    for (int bit = 0; bit < bits; bit += WIDTH)
        store_signs(bytes + bit / 8, load_lanes(line + bit));
}

/* Calls `work` with some arguments and then a row's degree, as a constant. */
#define WITH_DEGREE(graph, row, work, ...)                                                                             \
    switch ((graph)->row_start[(row) + 1] - (graph)->row_start[row] - ((row) >= BB_LDPC_CORE_ROWS)) {                  \
        DEGREE_CASE(2, work, __VA_ARGS__);                                                                             \
        DEGREE_CASE(3, work, __VA_ARGS__);                                                                             \
        DEGREE_CASE(4, work, __VA_ARGS__);                                                                             \
        DEGREE_CASE(5, work, __VA_ARGS__);                                                                             \
        DEGREE_CASE(6, work, __VA_ARGS__);                                                                             \
        DEGREE_CASE(7, work, __VA_ARGS__);                                                                             \
        DEGREE_CASE(8, work, __VA_ARGS__);                                                                             \
        DEGREE_CASE(9, work, __VA_ARGS__);                                                                             \
        DEGREE_CASE(10, work, __VA_ARGS__);                                                                            \
        DEGREE_CASE(19, work, __VA_ARGS__);                                                                            \
    }
#define DEGREE_CASE(degree, work, ...)                                                                                 \
    case degree:                                                                                                       \
        work(__VA_ARGS__, degree);                                                                                     \
        break

#endif
