/* `bbpool bench packets-*`: how many O-RAN packets a second one core takes. One thread. */
#ifndef BB_BENCH_PACKETS_H
#define BB_BENCH_PACKETS_H

#include "base/error.h"
#include "bench/timed_cell.h"

struct bb_packet_bench {
    const char *name, *about;
    const struct bb_timed_cell *cell; /* gets split 7.2 and 9-bit BFP */
    int mtu;
    double seconds;
    bool as_json;
};

/* Sends to sockets of its own on loopback. Prints a table, or a line of JSON. */
bool bb_bench_packets(const struct bb_packet_bench *options, struct bb_error *error);

#endif
