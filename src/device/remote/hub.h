/* Rank 0's thread for MPI, `bb-mpi`. It serves each worker, and passes other threads' calls on. A second thread ends
 * the process if the library hangs. There is one in a process, as MPI can be joined only once. Any thread, outside the
 * slot path. */
#ifndef BB_DEVICE_REMOTE_HUB_H
#define BB_DEVICE_REMOTE_HUB_H

#include "device/remote/peer.h"

/* Joins the job and waits for every worker's offer. Returns how many ranks there are, or 0 on error. It is to be
 * stopped either way. */
int bb_hub_start(const struct bb_mpi_module *mpi, struct bb_error *error);

/* Every proxy fails, and the workers end. If one of them does not answer, the whole job is ended with `status`. */
void bb_hub_stop(int status);

const char *bb_hub_host(int rank);
int bb_hub_offered(int rank);
bool bb_hub_answers(int rank);

/* Asks a worker, and waits for its reply. That ends early if the worker is lost, or the proxy, which a probe does
 * without, becomes quiet. BB_CALL_OPEN gives the proxy to the hub, also if it fails: halting it is then enough. */
bool bb_hub_call(int rank, struct bb_proxy *proxy, const struct bb_call_record *request, struct bb_reply_record *reply,
                 struct bb_error *error);

#endif
