/* The radio port of a cell that stands by. It has no socket and no time, and keeps the counts of the port before it. */
#ifndef BB_STANDBY_IDLE_PORT_H
#define BB_STANDBY_IDLE_PORT_H

#include "fronthaul/port.h"

/* NULL on error. */
struct bb_radio_port *bb_idle_port_open(struct bb_error *error);

#endif
