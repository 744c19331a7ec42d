/* The cell whose frames the benchmarks of Ethernet and of queues move, and a sink for its slots. */
#ifndef BB_BENCH_PACKET_CELL_H
#define BB_BENCH_PACKET_CELL_H

#include "bench/bench.h"
#include "fronthaul/assembly/slot_sink.h"

enum { BB_PACKET_BUFFERS = 4 }; /* slots that are filled in turn, as a daemon's are */

/* All zeros before it is made. */
struct bb_packet_cell {
    struct bb_cell_config config;
    uint8_t *samples; /* of a symbol */
    uint8_t *slots;
    int next_slot;
};

/* The case's cell, with split 7.2 and 9-bit BFP. Its slots are never given up. */
bool bb_packet_cell_make(struct bb_packet_cell *cell, const struct bb_bench_case *c, struct bb_error *error);
void bb_packet_cell_free(struct bb_packet_cell *cell);

struct bb_slot_sink bb_packet_cell_sink(struct bb_packet_cell *cell);

/* Whether every symbol of the slot that was opened last holds the samples. It is spoilt for its next use. */
bool bb_packet_cell_check(struct bb_packet_cell *cell, struct bb_error *error);

#endif
