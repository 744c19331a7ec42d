/* Where an emulated O-RU with split 7.2 or a downlink hears the daemon: its sockets, its clock, and what it has made of
 * the C-plane. One thread polls it; that is the uplink's unless it is `shared`. */
#ifndef BB_EMULATOR_RU_PORT_H
#define BB_EMULATOR_RU_PORT_H

#include <pthread.h>

#include "base/bell.h"
#include "emulator/ru_cplane.h"
#include "fronthaul/transport/receiver.h"

struct bb_ru_port {
    const struct bb_cell_config *config;
    struct bb_receiver *receiver;
    int wake_fd;
    bool shared;                /* another thread polls it */
    _Atomic int64_t drained_ns; /* all that had arrived by then has been heard */
    struct bb_bell bell;

    /* If set, it gets every packet, with the index of its socket. Over UDP that is its radio's. */
    bb_datagram_handler *listener;
    void *context;

    pthread_mutex_t lock;                        /* of the rest */
    struct bb_ru_time times[BB_DIRECTIONS];      /* nothing is taken until their clocks run */
    struct bb_ru_cplane *cplanes[BB_DIRECTIONS]; /* with split 7.2; the downlink's only with category B */
};

/* Binds each radio's address, or the interface. The configuration must outlast it. NULL on error. */
struct bb_ru_port *bb_ru_port_open(const struct bb_cell_config *config, struct bb_error *error);

/* Accepts NULL. */
void bb_ru_port_close(struct bb_ru_port *port);

/* Says when an uplink slot begins on the air, and how late the radio's packets have recently been. */
void bb_ru_port_set_time(struct bb_ru_port *port, int64_t number, int64_t start_ns, int64_t behind_ns);

/* As bb_receiver_poll. */
bool bb_ru_port_poll(struct bb_ru_port *port, int64_t until_ns, struct bb_poll_result *result, struct bb_error *error);

/* For the thread that has shared it, when it polls no more. */
void bb_ru_port_leave(struct bb_ru_port *port);

/* For the uplink's thread: returns once all has been heard that arrived by a moment, or by now if that is sooner. */
bool bb_ru_port_catch_up(struct bb_ru_port *port, int64_t until_ns, struct bb_error *error);

#endif
