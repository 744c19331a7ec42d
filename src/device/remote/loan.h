/* A device that a worker has started for rank 0. The worker stands in for rank 0's host: it keeps a copy of each slot's
 * host buffers, which payloads fill and empty, and runs the launches unchanged on that. */
#ifndef BB_DEVICE_REMOTE_LOAN_H
#define BB_DEVICE_REMOTE_LOAN_H

#include "device/remote/connection.h"

/* One entry of a worker's list. */
struct bb_lendable {
    bool is_gpu;
    int number; /* the GPU's index, or the CPU's workers */
};

struct bb_loan;

/* These four may be slow. One thread calls them, while another runs the cells that are there. */

/* Fills in the reply, and on error its `error`, for which it returns NULL. `wake_fd` hears of completions. */
struct bb_loan *bb_loan_open(const struct bb_lendable *lendable, const struct bb_call_record *call, int wake_fd,
                             struct bb_reply_record *reply);
void bb_loan_add_cell(struct bb_loan *loan, const struct bb_call_record *call, struct bb_reply_record *reply);
void bb_loan_remove_cell(struct bb_loan *loan, int place);

/* The connection has none of its transfers, or has been closed. A device that hangs keeps its memory. Accepts NULL. */
void bb_loan_close(struct bb_loan *loan);

/* The rest are for the thread that has joined MPI. */

void bb_loan_take_plan(struct bb_loan *loan, const struct bb_plan_record *record);

/* False if the record must wait. */
bool bb_loan_take_launch(struct bb_loan *loan, struct bb_connection *connection, const struct bb_launch_record *record);

/* Gives the device the launches whose payloads have come, and reports those that it has completed, or its failure. */
void bb_loan_serve(struct bb_loan *loan, struct bb_connection *connection);

/* It reports nothing from now on. Returns whether the connection has let go of it. */
bool bb_loan_halt(struct bb_loan *loan);

/* Whether all its threads are computing. A completion then wakes the worker soon enough. */
bool bb_loan_is_at_work(const struct bb_loan *loan);

int bb_loan_threads(const struct bb_loan *loan);

#endif
