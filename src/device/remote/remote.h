/* Devices on other hosts, as rank 0 of an MPI job uses them. They are numbered through the ranks, in the order of each
 * worker's list. Any thread, outside the slot path. */
#ifndef BB_DEVICE_REMOTE_REMOTE_H
#define BB_DEVICE_REMOTE_REMOTE_H

#include "device/device.h"
#include "device/mpi_module.h"

/* Joins the job and measures the link to each worker; a later call only repeats the outcome. With `mpi` NULL, it loads
 * the module. Returns how many devices the workers lend, or 0 on error. */
int bb_remote_join(const struct bb_mpi_module *mpi, struct bb_error *error);

bool bb_remote_has_joined(void);

/* False while its worker is lost. */
bool bb_remote_answers(int index);

/* With no cells yet. NULL on error. */
struct bb_device *bb_remote_device_create(int index, bool portable, int wake_fd, struct bb_error *error);

/* Lets the workers end. exit() calls it, and does nothing if the job was never joined. If a worker does not answer, it
 * ends the whole job and this process with `status`. */
void bb_remote_leave(int status);

#endif
