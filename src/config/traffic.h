/* What a cell's samples put on the fronthaul. Pure. */
#ifndef BB_CONFIG_TRAFFIC_H
#define BB_CONFIG_TRAFFIC_H

#include "config/config.h"

/* While its symbols are on the air, at the real pace. A symbol's packets are due within about its own time, so a link
 * must carry this peak, however few slots TDD gives to the direction. With category B, the SRS and the weights come on
 * top. */
struct bb_wire_traffic {
    double gbps; /* with the packets' headers */
    double packets_per_s, sample_bytes_per_s;
};

struct bb_wire_traffic bb_wire_traffic_of(const struct bb_cell_config *config, enum bb_direction direction);

/* What moving that takes of a host's cores. Modelled. */
struct bb_packet_cores {
    double thread;  /* of the threads that receive or send */
    double softirq; /* that the kernel takes before, to receive Ethernet */
};

/* `io` stands in for the cell's own. */
struct bb_packet_cores bb_packet_cores_of(const struct bb_cell_config *config, enum bb_direction direction,
                                          enum bb_frame_io io);

/* How much of a core a thread can be given, since packets come in bursts. */
#define BB_PACKET_THREAD_LOAD 0.8

/* The value of packets.receive_threads or packets.send_threads for so many cores of theirs. */
int bb_packet_threads_needed(enum bb_direction direction, double cores);

#endif
