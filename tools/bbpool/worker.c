/* `bbpool worker`. */
#include "device/remote/worker.h"

#include "engine/pool.h"
#include "tools/bbpool/commands.h"

static const char *devices = "auto";

static bool run(char *const *operands, struct bb_error *error)
{
    (void)operands;
    struct bb_pool_config list = {0};
    struct bb_pool pool = {0};
    if (!bb_config_override_pool(&list, devices, NULL, BB_CONFIG_OFFLINE, error))
        return false;
    for (int i = 0; i < list.device_count; i++)
        if (list.devices[i].kind == BB_DEVICE_MPI)
            return bb_invalid(error, "--devices: a worker lends only its own host's devices; use cpu or cuda");
    const struct bb_mpi_module *mpi = bb_mpi_module_load(error);
    if (!mpi || !bb_pool_resolve(&pool, &list, error))
        return false;
    struct bb_lendable lent[BB_MAX_DEVICES];
    for (int i = 0; i < pool.count; i++)
        lent[i] = (struct bb_lendable){pool.wanted[i].kind == BB_DEVICE_CUDA, pool.wanted[i].number};
    signal(SIGPIPE, SIG_IGN); /* or the death of rank 0 could end this one without a word */
    return bb_worker_run(mpi, lent, pool.count, bb_catch_interrupts(SA_RESTART | SA_RESETHAND), error);
}

static const struct bb_option options[] = {
    {"devices", "LIST", "those to lend, such as cpu:4 or cuda:0,cuda:1", .text = &devices},
    {0},
};

const struct bb_command bb_worker_command = {
    .name = "bbpool worker",
    .usage = "[OPTIONS]",
    .about = "As a rank of an MPI job, lends this host's devices to rank 0, which uses them as --devices mpi:\n\n"
             "  mpirun --bind-to none -H du -n 1 bbpoold -c CONFIG --devices cuda,mpi : -H gpus -n 1 bbpool worker\n\n"
             "It needs no configuration, and ends when rank 0 does.",
    .options = options,
    .run = run,
};
