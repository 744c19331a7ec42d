/* What a daemon's radio ports share: the one wait in which the engine's thread sleeps, the sockets, the threads that
 * receive and send, and the packet recorder. Unless it says otherwise, a function is for the thread that makes changes.
 */
#ifndef BB_FRONTHAUL_FRONTHAUL_H
#define BB_FRONTHAUL_FRONTHAUL_H

#include <pthread.h>

#include "fronthaul/port.h"
#include "fronthaul/recorder.h"

struct bb_fronthaul;

/* `wake_fd` is an eventfd that nobody else reads. NULL on error. */
struct bb_fronthaul *bb_fronthaul_create(int wake_fd, const struct bb_packets_config *packets, struct bb_error *error);

/* Slots that wait to be sent are dropped. Its ports can then only be destroyed. Accepts NULL. */
void bb_fronthaul_destroy(struct bb_fronthaul *fronthaul);

/* Opens the port that a cell's configuration asks for; NULL on error. A change has three steps: open the new ports; on
 * the engine's thread, start them and commit all the ports now in use; then tidy, also if the change was called off. */
struct bb_radio_port *bb_fronthaul_open_port(struct bb_fronthaul *fronthaul, const struct bb_port_setup *setup,
                                             struct bb_error *error);
void bb_fronthaul_commit(struct bb_fronthaul *fronthaul, struct bb_radio_port *const *ports, int count);

/* Releases what no port in use needs. Call it a few times a second too, so that it finds interfaces that come late. */
void bb_fronthaul_tidy(struct bb_fronthaul *fronthaul);

/* For the engine's thread, which then polls each port. Sleeps until a radio has news, `wake_fd` is written to, which
 * sets `*woken`, or `until_ns`. */
bool bb_fronthaul_wait(struct bb_fronthaul *fronthaul, int64_t until_ns, bool *woken, struct bb_error *error);

/* The rest is for any thread. From now on slots go out at once, since the daemon is stopping. */
void bb_fronthaul_hurry(struct bb_fronthaul *fronthaul);

/* "io_uring" or "recvmmsg"; and why it is not the first, or NULL. */
const char *bb_fronthaul_io(const struct bb_fronthaul *fronthaul);
const char *bb_fronthaul_fallback_reason(const struct bb_fronthaul *fronthaul);

/* Below the counts that it was created with. */
pthread_t bb_fronthaul_sending_thread(const struct bb_fronthaul *fronthaul, int index);
pthread_t bb_fronthaul_receiving_thread(const struct bb_fronthaul *fronthaul, int index);
uint64_t bb_fronthaul_thread_packets(const struct bb_fronthaul *fronthaul, int index); /* that one has received */

struct bb_recorder *bb_fronthaul_recorder(struct bb_fronthaul *fronthaul);

#endif
