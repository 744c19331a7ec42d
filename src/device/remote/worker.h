/* `bbpool worker`: a rank of an MPI job that lends its devices to rank 0. */
#ifndef BB_DEVICE_REMOTE_WORKER_H
#define BB_DEVICE_REMOTE_WORKER_H

#include "device/remote/loan.h"

/* Joins the job, and serves rank 0 until that leaves. False on error, such as when rank 0 is of another build or has
 * gone silent. Once `*interrupted` is set it goes on for two seconds more, in which a rank 0 that was told to stop
 * with it can finish its slots. */
bool bb_worker_run(const struct bb_mpi_module *mpi, const struct bb_lendable *devices, int count,
                   const _Atomic bool *interrupted, struct bb_error *error);

#endif
