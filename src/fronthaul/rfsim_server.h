/* The listening socket of a simulated radio, and the UEs that are connected to it. It outlasts a port, so that a reload
 * keeps the UEs and the time. Unless it says otherwise, a function is for the engine's thread. */
#ifndef BB_FRONTHAUL_RFSIM_SERVER_H
#define BB_FRONTHAUL_RFSIM_SERVER_H

#include <poll.h>

#include "base/ring.h"
#include "fronthaul/port.h"
#include "fronthaul/rfsim/inflow.h"
#include "fronthaul/rfsim/outflow.h"
#include "fronthaul/transport/address.h"

enum { BB_RFSIM_SOCKETS = 1 + BB_MAX_RFSIM_UES };

struct bb_rfsim_ue {
    struct bb_inflow in;
    struct bb_outflow out;
    struct sockaddr_storage address;
    socklen_t address_length;
    bool awaited;                           /* its samples are needed, and its socket is empty */
    int64_t waited_since_ns[BB_DIRECTIONS]; /* for its part of the slot in hand, or 0 */
};

struct bb_rfsim_server {
    int listener;
    bool acceptable;       /* a UE may be waiting there */
    int64_t deaf_until_ns; /* after the process has run out of descriptors */
    unsigned places;       /* that have a UE, a bit each */
    struct bb_rfsim_ue ues[BB_MAX_RFSIM_UES];
    struct bb_lockstep steps;
    struct bb_rx_stats rx;
    struct bb_ring events; /* for the log */

    /* What it was made for. */
    struct bb_address address;
    int scs_khz, fft_size, downlink_antennas, ue_antennas[BB_MAX_RFSIM_UES];

    /* Of rfsim_port.c. */
    int ports;
    const struct bb_radio_port *owner;
    struct bb_radio_slot held[2 * BB_MAX_SLOTS_AHEAD]; /* downlink slots that wait their turn, by their numbers */
};

/* These four are for the thread that makes changes. Unless it is NULL, `outgoing` listens on the same address, and is
 * about to be destroyed. NULL on error. */
struct bb_rfsim_server *bb_rfsim_server_create(const struct bb_cell_config *config,
                                               const struct bb_rfsim_server *outgoing, struct bb_error *error);
void bb_rfsim_server_destroy(struct bb_rfsim_server *server);

/* Whether its UEs' streams would look the same with that configuration. */
bool bb_rfsim_server_suits(const struct bb_rfsim_server *server, const struct bb_cell_config *config);

/* Logs who has come and gone. */
void bb_rfsim_server_log(struct bb_rfsim_server *server, const char *cell_name);

/* Gives a UE that is waiting the first free place, and returns that; or -1. It is silent before `timestamp`. */
int bb_rfsim_server_accept(struct bb_rfsim_server *server, int64_t timestamp);

void bb_rfsim_server_drop(struct bb_rfsim_server *server, int place, enum bb_ue_end why);

/* Lists the sockets to sleep on, and takes what poll has said of them. Both return how many there are. */
int bb_rfsim_server_watch(const struct bb_rfsim_server *server, struct pollfd fds[BB_RFSIM_SOCKETS]);
int bb_rfsim_server_notice(struct bb_rfsim_server *server, const struct pollfd *fds);

#endif
