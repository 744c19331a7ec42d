/* The radio port for eCPRI and O-RAN packets, over UDP or Ethernet. The uplink goes from its radios' sockets through an
 * assembler; the downlink and the C-plane go through the transmitters. fronthaul.c opens it, and what its sockets
 * receive is fed to it there or by the receive threads. */
#ifndef BB_FRONTHAUL_PACKET_PORT_H
#define BB_FRONTHAUL_PACKET_PORT_H

#include "config/packet_threads.h"
#include "fronthaul/receive_threads.h"
#include "fronthaul/tx_group.h"

/* What all the packet ports share. */
struct bb_packet_io {
    struct bb_packets_config config;
    struct bb_receiver *receiver;       /* of the engine's thread */
    struct bb_receive_threads *threads; /* or NULL, if that receives */
    struct bb_poll_result last_poll;
    struct bb_transmitter *transmitters[BB_MAX_PACKET_THREADS];
    struct bb_recorder recorder;
};

struct bb_packet_port {
    struct bb_radio_port port; /* first */
    struct bb_packet_io *io;
    struct bb_socket_user users[BB_MAX_RADIOS];
    /* If its predecessor's would take the same packets, that one moves here at the start, with its open slots. */
    struct bb_assembler *assembler;
    struct bb_tx_group *tx_groups[BB_DIRECTIONS]; /* NULL where there is nothing to send */
    struct bb_assembler_options options;
    int turn;                /* for packets.steering: cell */
    uint32_t receive_queues; /* a bit each */
    int antennas, buffer_bytes;
    bool takes_prach;
    char name[BB_NAME_SIZE];
    struct bb_wire wire;
};

/* With a socket for each of the cell's radios. NULL on error. */
struct bb_radio_port *bb_packet_port_open(struct bb_packet_io *io, struct bb_socket *const *sockets, int turn,
                                          const struct bb_port_setup *setup, struct bb_error *error);

/* NULL for a port of another kind, or none. */
struct bb_packet_port *bb_packet_port_of(const struct bb_radio_port *port);

/* For the engine's thread: adds it to its sockets' users. */
void bb_packet_port_join_sockets(struct bb_packet_port *port);

/* Adds the rules for those of its radios that are on a socket: for their antennas, or else for their PRACH. */
void bb_packet_port_steer(const struct bb_packet_port *port, const struct bb_socket *socket, bool prach,
                          struct bb_queue_rules *rules);

/* For the engine's thread, if it receives: hands a packet to the socket's users. `last` is as for bb_socket_owner. */
void bb_packet_port_receive(const struct bb_socket *socket, struct bb_packet *packet,
                            const struct bb_socket_user **last);

#endif
