/* The radio port of `transport: rfsim`: a server for OpenAirInterface's simulated UEs, whose samples set the time. It
 * has no thread. Only fronthaul.c includes this. */
#ifndef BB_FRONTHAUL_RFSIM_PORT_H
#define BB_FRONTHAUL_RFSIM_PORT_H

#include "fronthaul/recorder.h"
#include "fronthaul/rfsim_server.h"

/* If one of the simulated ports in use listens on its address, it takes that one's UEs over. NULL on error. */
struct bb_radio_port *bb_rfsim_port_open(const struct bb_port_setup *setup, struct bb_recorder *recorder,
                                         struct bb_radio_port *const *in_use, int count, struct bb_error *error);

/* NULL if the port is of another kind. */
struct bb_rfsim_server *bb_rfsim_server_of(const struct bb_radio_port *port);

/* For the thread that makes changes: bb_rfsim_server_log. */
void bb_rfsim_port_log(const struct bb_radio_port *port);

#endif
