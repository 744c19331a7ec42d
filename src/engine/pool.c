#include "engine/pool.h"

#include <stdio.h>
#include <string.h>

#include "device/cpu/cpu_device.h"
#include "device/remote/remote.h"

static bool want(struct bb_pool *pool, enum bb_device_kind kind, int number, struct bb_error *error)
{
    if (pool->count == BB_MAX_DEVICES)
        return bb_invalid(error, "a pool holds at most %d devices; list those to use", BB_MAX_DEVICES);
    pool->wanted[pool->count++] = (struct bb_device_config){.kind = kind, .number = number};
    return true;
}

static int count_gpus(struct bb_error *why_not)
{
    const struct bb_cuda_module *cuda = bb_cuda_module_load(why_not);
    return cuda ? cuda->count(why_not) : 0;
}

static bool want_gpus(struct bb_pool *pool, int index, struct bb_error *error)
{
    int gpus = count_gpus(error);
    if (gpus == 0) {
        bb_error_prefix(error, "no GPU can be used (--devices cpu runs without one): ");
        error->status = BB_INVALID;
        return false;
    }
    if (index >= gpus)
        return bb_invalid(error, "there is no cuda:%d; this host has cuda:0 to cuda:%d", index, gpus - 1);
    for (int i = 0; i < gpus; i++)
        if ((index == BB_DEVICE_ALL || index == i) && !want(pool, BB_DEVICE_CUDA, i, error))
            return false;
    return true;
}

/* `mpi` leaves out those of a worker that is lost, so that the others can still be listed. */
static bool want_lent(struct bb_pool *pool, int index, struct bb_error *error)
{
    int lent = bb_remote_join(NULL, error);
    if (lent == 0)
        return bb_fail_at(error, "no mpi device can be used: ");
    if (index >= lent)
        return bb_invalid(error, "there is no mpi:%d; the workers lend mpi:0 to mpi:%d", index, lent - 1);
    for (int i = 0; i < lent; i++)
        if ((index == BB_DEVICE_ALL ? bb_remote_answers(i) : index == i) && !want(pool, BB_DEVICE_MPI, i, error))
            return false;
    return true;
}

bool bb_pool_resolve(struct bb_pool *pool, const struct bb_pool_config *config, struct bb_error *error)
{
    for (int i = 0; i < config->device_count; i++) {
        struct bb_device_config device = config->devices[i];
        if (device.kind == BB_DEVICE_AUTO) {
            bool gpu = bb_cuda_worth_trying(&pool->no_gpu) && count_gpus(&pool->no_gpu) > 0;
            device = (struct bb_device_config){.kind = gpu ? BB_DEVICE_CUDA : BB_DEVICE_CPU, .number = BB_DEVICE_ALL};
        }
        if (device.kind == BB_DEVICE_CPU && device.number == BB_DEVICE_ALL)
            device.number = bb_min(config->cores ? config->cores : bb_cpu_cores(), BB_MAX_WORKERS);
        if (!(device.kind == BB_DEVICE_CPU   ? want(pool, BB_DEVICE_CPU, device.number, error)
              : device.kind == BB_DEVICE_MPI ? want_lent(pool, device.number, error)
                                             : want_gpus(pool, device.number, error)))
            return false;
    }
    return pool->count > 0 || config->device_count == 0 ||
           bb_fail(error, "no mpi device can be used: every worker is lost");
}

int bb_pool_spare_cores(const struct bb_pool *pool)
{
    int threads = 0;
    for (int i = 0; i < pool->count; i++)
        threads += pool->wanted[i].kind == BB_DEVICE_CPU ? pool->wanted[i].number : 1;
    return bb_cpu_cores() - threads;
}

static bool is_taken(const struct bb_pool *pool, const char *name)
{
    for (int i = 0; i < BB_MAX_DEVICES; i++)
        if (pool->devices[i] && strcmp(pool->devices[i]->name, name) == 0)
            return true;
    return false;
}

static struct bb_device *create(const struct bb_device_config *wanted, bool portable, int wake_fd,
                                struct bb_error *error)
{
    if (wanted->kind == BB_DEVICE_CPU)
        return bb_cpu_device_create(wanted->number, portable, wake_fd, error);
    if (wanted->kind == BB_DEVICE_MPI)
        return bb_remote_device_create(wanted->number, portable, wake_fd, error);
    const struct bb_cuda_module *cuda = bb_cuda_module_load(error);
    return cuda ? cuda->create(wanted->number, wake_fd, error) : NULL;
}

bool bb_pool_start(struct bb_pool *pool, int place, const struct bb_device_config *wanted, bool portable, int wake_fd,
                   struct bb_error *error)
{
    char name[sizeof pool->devices[place]->name];
    int number = 0;
    do
        snprintf(name, sizeof name, "%s%d", bb_device_kind_name(wanted->kind), number++);
    while (is_taken(pool, name));
    struct bb_device *device = create(wanted, portable, wake_fd, error);
    if (!device) {
        bb_error_prefix(error, "%s: ", name);
        return false;
    }
    memcpy(device->name, name, sizeof name);
    pool->wanted[place] = *wanted;
    pool->devices[place] = device;
    return true;
}
