/* MPI is a module of its own, so that the programs start where no MPI library is installed. It only passes messages;
 * device/remote says what they mean. After `join`, only the thread that called that may call it. */
#ifndef BB_DEVICE_MPI_MODULE_H
#define BB_DEVICE_MPI_MODULE_H

#include "device/module.h"

struct bb_mpi_world {
    int rank, ranks;
    bool cuda_aware; /* a message may lie in a GPU's memory */
};

/* One message on its way. Those with the same rank and tag are matched in the order in which they were begun. */
struct bb_mpi_message {
    int rank, tag;
    void *memory;
    size_t bytes;  /* at most; once it has been received, those that came */
    void *request; /* the module's */
};

/* None waits, but for `join` and `leave`. */
struct bb_mpi_module {
    struct bb_module_stamp stamp;
    bool (*join)(struct bb_mpi_world *world, struct bb_error *error);
    bool (*send)(struct bb_mpi_message *message, struct bb_error *error);
    bool (*receive)(struct bb_mpi_message *message, struct bb_error *error);
    /* These two are false while it is on its way, and after an error, for which they set the error's status. */
    bool (*is_sent)(struct bb_mpi_message *message, struct bb_error *error);
    bool (*is_received)(struct bb_mpi_message *message, struct bb_error *error);
    /* Gives up one that is being received. Its memory must stay until after `leave`. */
    void (*cancel)(struct bb_mpi_message *message);
    /* Waits for all other ranks to do the same. */
    void (*leave)(void);
    /* Ends every rank, this one too, and gives the job an exit status. */
    void (*end_job)(int status);
};

#define BB_MPI_MODULE_LAYOUT                                                                                           \
    (sizeof(struct bb_mpi_module) + sizeof(struct bb_mpi_message) + sizeof(struct bb_mpi_world) +                      \
     sizeof(struct bb_error))

static inline const struct bb_mpi_module *bb_mpi_module_load(struct bb_error *error)
{
    static const struct bb_module_kind kind = {"MPI", "bbpool-mpi", "BBPOOL_MPI_MODULE", "bb_mpi_module",
                                               BB_MPI_MODULE_LAYOUT};
    return bb_module_load(&kind, error);
}

#endif
