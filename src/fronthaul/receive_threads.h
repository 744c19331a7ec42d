/* The threads that receive in place of the engine's. Each has a queue of every socket, and writes what that gets into
 * the cells' slots through their inlets (assembly/inlet.h). Unless it says otherwise, a function is for the engine's
 * thread. */
#ifndef BB_FRONTHAUL_RECEIVE_THREADS_H
#define BB_FRONTHAUL_RECEIVE_THREADS_H

#include <pthread.h>

#include "fronthaul/recorder.h"
#include "fronthaul/sockets.h"

struct bb_receive_threads;

/* `sockets` has BB_RECEIVER_MAX_SOCKETS, by index, and changes only in a pause. They write to the eventfd `wake_fd`
 * when the ports should be polled. NULL on error. */
struct bb_receive_threads *bb_receive_threads_create(int count, struct bb_socket *const *sockets,
                                                     struct bb_recorder *recorder, int wake_fd, struct bb_error *error);

/* Closes their sockets. Accepts NULL. */
void bb_receive_threads_destroy(struct bb_receive_threads *threads);

/* Between these two, the sockets and their users may be changed. The first waits until each has finished its batch. */
void bb_receive_threads_pause(struct bb_receive_threads *threads);
void bb_receive_threads_resume(struct bb_receive_threads *threads);

/* For the thread that makes changes: waits until they have let go of the sockets that the last pause took away. */
void bb_receive_threads_await(struct bb_receive_threads *threads);

/* Every packet that arrived before this time has been stored or passed on. It moves only while packets come. */
int64_t bb_receive_threads_drained_ns(const struct bb_receive_threads *threads);

/* Has that time reach `wanted_ns`, which is past, and the ports be polled then. True if it has already. */
bool bb_receive_threads_catch_up(struct bb_receive_threads *threads, int64_t wanted_ns);

/* Those with a bit have their inlets settle. */
void bb_receive_threads_nudge(const struct bb_receive_threads *threads, uint32_t which);

/* False if one of them can receive no more. */
bool bb_receive_threads_are_well(const struct bb_receive_threads *threads, struct bb_error *error);

/* Any thread. */
pthread_t bb_receive_thread(const struct bb_receive_threads *threads, int index);
uint64_t bb_receive_threads_truncated(const struct bb_receive_threads *threads, int socket_index);
uint64_t bb_receive_thread_packets(const struct bb_receive_threads *threads, int index);

#endif
