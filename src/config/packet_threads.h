/* Which threads and interfaces move the packets of a cell's antennas. Pure functions. */
#ifndef BB_CONFIG_PACKET_THREADS_H
#define BB_CONFIG_PACKET_THREADS_H

#include "config/config.h"

/* A bit for each. Where the engine's thread receives, it counts as the first. With packets.steering: cell, the cells
 * take the threads by their `turn`, which counts from 0. */
uint32_t bb_receive_threads_of(const struct bb_packets_config *packets, const struct bb_cell_config *config, int turn);
uint32_t bb_send_threads_of(const struct bb_packets_config *packets, const struct bb_cell_config *config, int turn);

/* Each of the threads has an even share of the antennas, in a row. */
int bb_thread_of_antenna(uint32_t threads, int antenna, int antennas);

/* Of one of the wire's radios; empty over UDP. */
static inline const char *bb_wire_interface(const struct bb_wire *wire, int radio)
{
    return radio ? wire->radios[radio].interface : wire->interface;
}

/* Whether no radio before it has the same. */
bool bb_wire_is_first_on_interface(const struct bb_wire *wire, int radio);

#endif
