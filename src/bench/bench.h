/* The cases of `bbpool bench`, and their measurements. One thread. */
#ifndef BB_BENCH_BENCH_H
#define BB_BENCH_BENCH_H

#include "bench/timed_control.h"
#include "bench/timing.h"
#include "kernels/common/cpu/cpu.h"

enum bb_bench_kind {
    BB_BENCH_SLOT,
    BB_BENCH_FLOORS,   /* a slot, beside what the core could do at best */
    BB_BENCH_ROW,      /* `unpack`, for one antenna and symbol */
    BB_BENCH_LDPC,     /* the decoder alone */
    BB_BENCH_PDU,      /* one PUCCH's or PRACH occasion's share of a slot of them */
    BB_BENCH_CONTROL,  /* a slot with its control channels, beside the same without */
    BB_BENCH_DISPATCH, /* the scheduler alone */
    BB_BENCH_PACKETS,  /* the cell's packets alone */
    BB_BENCH_THREADS,  /* the same from memory, on one thread and on two */
    BB_BENCH_WIRE,     /* the same over veth. From here on, they run only if named */
    BB_BENCH_SCALING,  /* cells of many sizes */
};

struct bb_bench_case {
    const char *name, *about;
    enum bb_bench_kind kind;
    struct bb_timed_cell cell;
    double snr_db;
    enum bb_flow flow;
    bool crowded, sounded, joined, thinned;
    enum bb_compression beamformed; /* the downlink's, with category B */
    bool keeps;                     /* as in struct bb_timing_options */
    int iq_bits;                    /* of split 7.2; 0 for split 8 */
    int iterations;                 /* of every code block; 0 to stop early */
    int llrs, mtu;
    const struct bb_pdu *pdu;
    struct bb_timed_control control;
};

/* NULL after the last. */
const struct bb_bench_case *bb_bench_case_at(int index);

struct bb_bench {
    struct bb_pool_config pool;
    struct bb_timing_options options;
    bool no_portable;
};

/* What was not measured has times of 0. */
struct bb_bench_result {
    struct bb_timing best, portable, two_workers;
    struct bb_timing with_signal; /* of a PDU, whose other times are on noise */
    struct bb_timing without_control;
    /* A stage's floor is the least time that it could take on one core: its operations at the core's best rate, or its
     * bytes at the core's rate to and from memory, whichever is longer. */
    double floors_us[BB_STAGES], floor_us;
    double operations_per_us[BB_OPERATIONS], bytes_per_us;
};

/* A case of one of the first six kinds. */
bool bb_bench_slot(const struct bb_bench *bench, const struct bb_bench_case *c, struct bb_bench_result *result,
                   struct bb_error *error);

enum { BB_SCALING_SIZES = 5 };

struct bb_scaled_cell {
    int antennas, users;
    struct bb_timing timing;
    double us; /* on CPUs, of their time; else on the clock */
};

/* One flow of cells of rising size. */
bool bb_bench_scaling(const struct bb_bench *bench, enum bb_flow flow, struct bb_scaled_cell cells[BB_SCALING_SIZES],
                      struct bb_error *error);

enum { BB_DISPATCH_DEVICES = 8, BB_DISPATCH_CELLS = 32 };

/* The median time that the instruction unit and the scheduler take for each instruction, with `depth` slots of every
 * cell in flight at all times. The devices only say that they have finished, and each completion gets its own pass. */
bool bb_time_dispatch(const struct bb_cell_config *cell, const struct bb_tuning *tuning, int depth, double seconds,
                      double *us, struct bb_error *error);

/* How a slot's packets are taken: parsed and assembled, through the whole receive path, by plain recvmmsg, and that
 * with their sending. */
enum bb_packet_path { BB_PATH_ASSEMBLE, BB_PATH_RECEIVE, BB_PATH_RECVMMSG, BB_PATH_LOOPBACK, BB_PACKET_PATHS };

struct bb_packet_timing {
    double us[BB_PACKET_PATHS]; /* medians, of one core's time */
    int runs, packets;          /* the latter, and the bytes, are of a slot */
    size_t bytes;
    const char *backend;
};

/* The case's cell gets split 7.2 and 9-bit BFP. It sends to sockets of its own on loopback. */
bool bb_time_packets(const struct bb_bench_case *c, double seconds, struct bb_packet_timing *timing,
                     struct bb_error *error);

struct bb_wire_timing {
    /* Medians of the CPU time for a slot, by enum bb_frame_io. */
    struct bb_wire_way {
        double receive_us; /* of the thread that receives, from the socket or ring to the assembled slot */
        double softirq_us; /* that the kernel takes before that, on another core */
        double send_us;    /* to a link on which nobody listens */
    } ways[BB_IO_XDP + 1];
    int runs, packets;
    const char *backend, *xdp_mode;
};

/* The same cell's frames over veth pairs, in a network namespace of its own. */
bool bb_time_wire(const struct bb_bench_case *c, double seconds, struct bb_wire_timing *timing, struct bb_error *error);

enum { BB_BENCH_QUEUES = 2 };

struct bb_queue_timing {
    double us[BB_BENCH_QUEUES]; /* medians for a slot on the clock, with one queue and with two */
    int slots, packets;
};

bool bb_time_queues(const struct bb_bench_case *c, double seconds, struct bb_queue_timing *timing,
                    struct bb_error *error);

#endif
