/* What the MPI module exports. This is the only file that knows MPI. */
#include "device/mpi_module.h"

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "bbpool/version.h"

_Static_assert(sizeof(MPI_Request) <= sizeof(void *), "a message has room for its request");

static MPI_Request *request_of(struct bb_mpi_message *message)
{
    return (MPI_Request *)&message->request;
}

static bool check(int code, const char *call, struct bb_error *error)
{
    if (code == MPI_SUCCESS)
        return true;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return bb_fail(error, "%s: %.200s", call, text);
}

#define CALL(error, function, ...) check(function(__VA_ARGS__), #function, error)

static bool is_cuda_aware(void)
{
#if defined(MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
    return MPIX_Query_cuda_support();
#else
    return false;
#endif
}

static bool join(struct bb_mpi_world *world, struct bb_error *error)
{
    int threads;
    /* By default any error would end the job, and a lost worker take the daemon with it. */
    bool joined = CALL(error, MPI_Init_thread, NULL, NULL, MPI_THREAD_FUNNELED, &threads) &&
                  CALL(error, MPI_Comm_set_errhandler, MPI_COMM_WORLD, MPI_ERRORS_RETURN) &&
                  CALL(error, MPI_Comm_rank, MPI_COMM_WORLD, &world->rank) &&
                  CALL(error, MPI_Comm_size, MPI_COMM_WORLD, &world->ranks);
    world->cuda_aware = joined && is_cuda_aware();
    return joined;
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): a request is completed by a later call */

static bool start_sending(struct bb_mpi_message *message, struct bb_error *error)
{
    return CALL(error, MPI_Isend, message->memory, (int)message->bytes, MPI_BYTE, message->rank, message->tag,
                MPI_COMM_WORLD, request_of(message));
}

static bool start_receiving(struct bb_mpi_message *message, struct bb_error *error)
{
    return CALL(error, MPI_Irecv, message->memory, (int)message->bytes, MPI_BYTE, message->rank, message->tag,
                MPI_COMM_WORLD, request_of(message));
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static bool is_sent(struct bb_mpi_message *message, struct bb_error *error)
{
    int done = 0;
    return CALL(error, MPI_Test, request_of(message), &done, MPI_STATUS_IGNORE) && done;
}

static bool is_received(struct bb_mpi_message *message, struct bb_error *error)
{
    int done = 0, bytes = 0;
    MPI_Status status;
    if (!CALL(error, MPI_Test, request_of(message), &done, &status) || !done ||
        !CALL(error, MPI_Get_count, &status, MPI_BYTE, &bytes))
        return false;
    message->bytes = (size_t)bytes;
    return true;
}

static void cancel(struct bb_mpi_message *message)
{
    MPI_Cancel(request_of(message));
    MPI_Request_free(request_of(message));
}

static void leave(void)
{
    MPI_Finalize();
}

static void end_job(int status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
}

const struct bb_mpi_module bb_mpi_module = {
    {BBPOOL_VERSION, BB_MPI_MODULE_LAYOUT},
    join,
    start_sending,
    start_receiving,
    is_sent,
    is_received,
    cancel,
    leave,
    end_job,
};
