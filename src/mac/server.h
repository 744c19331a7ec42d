/* The thread that serves a cell's MAC, over its socket or nFAPI. For the thread that makes changes. */
#ifndef BB_MAC_SERVER_H
#define BB_MAC_SERVER_H

#include <pthread.h>

#include "config/carrier.h"
#include "live/request_queue.h"

struct bb_mac_server;

/* Listens on mac.socket; or, given the server that does so now, shares its socket. It accepts no connection, and with
 * mac.nfapi makes none, before bb_mac_server_start. NULL on error. */
struct bb_mac_server *bb_mac_server_create(const struct bb_cell_config *config, const struct bb_mac_server *predecessor,
                                           struct bb_error *error);

/* From now on the socket's file is this server's to remove, and no longer its predecessor's. */
void bb_mac_server_start(struct bb_mac_server *server, struct bb_mac_server *predecessor);

/* The socket's file is another daemon's now, and this server leaves it alone. */
void bb_mac_server_disown(struct bb_mac_server *server);

/* It accepts no further connection, stops as by STOP.request, and hangs up on its MAC once all is answered. */
void bb_mac_server_retire(struct bb_mac_server *server);
bool bb_mac_server_has_retired(const struct bb_mac_server *server);

/* The engine is done with its requests. It waits up to two seconds for a MAC that is slow to read. Accepts NULL. */
void bb_mac_server_destroy(struct bb_mac_server *server);

/* The carrier that its MAC's CONFIG.request waits for the cell to have, or NULL; and the end of that wait. */
const struct bb_carrier *bb_mac_server_wanted_carrier(const struct bb_mac_server *server);
void bb_mac_server_end_retuning(struct bb_mac_server *server, bool done);

/* As the file has it. */
const struct bb_cell_config *bb_mac_server_config(const struct bb_mac_server *server);
struct bb_request_queue *bb_mac_server_queue(const struct bb_mac_server *server);
pthread_t bb_mac_server_thread(const struct bb_mac_server *server);

#endif
