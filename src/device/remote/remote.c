#include "device/remote/remote.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "device/remote/hub.h"

enum { PROBES = 3, PROBE_BYTES = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct job {
    _Atomic bool tried;
    struct bb_error refusal;
    int count;
    struct lent {
        int rank, offered;
        struct bb_link links[BB_ROUTES];
    } lent[BB_MAX_DEVICES * BB_MAX_DEVICES];
} job;

/* The median time of a call that carries so many bytes there and back. */
static bool probe(int rank, size_t in_bytes, size_t out_bytes, float *ns, struct bb_error *error)
{
    const struct bb_call_record request = {.verb = BB_CALL_PROBE, .in_bytes = in_bytes, .out_bytes = out_bytes};
    struct bb_reply_record reply;
    float times_ns[PROBES];
    for (int i = 0; i < PROBES; i++) {
        int64_t start_ns = bb_now_ns();
        if (!bb_hub_call(rank, NULL, &request, &reply, error))
            return false;
        times_ns[i] = (float)(bb_now_ns() - start_ns);
    }
    qsort(times_ns, PROBES, sizeof *times_ns, bb_compare_floats);
    *ns = times_ns[PROBES / 2];
    return true;
}

static bool add_rank(int rank, struct bb_error *error)
{
    float trip_ns, ns[BB_ROUTE_PEER];
    if (!probe(rank, 0, 0, &trip_ns, error) || !probe(rank, PROBE_BYTES, 0, &ns[BB_ROUTE_IN], error) ||
        !probe(rank, 0, PROBE_BYTES, &ns[BB_ROUTE_OUT], error))
        return false;
    struct lent lent = {.rank = rank};
    for (int route = 0; route < BB_ROUTE_PEER; route++)
        lent.links[route] = (struct bb_link){trip_ns / 2, fmaxf(ns[route] - trip_ns, ns[route] / 4) / PROBE_BYTES};
    lent.links[BB_ROUTE_PEER] = lent.links[BB_ROUTE_OUT];
    for (; lent.offered < bb_hub_offered(rank); lent.offered++)
        job.lent[job.count++] = lent;
    return true;
}

static void leave_at_exit(int status, void *unused)
{
    (void)unused;
    bb_remote_leave(status);
}

static bool join(const struct bb_mpi_module *mpi, struct bb_error *error)
{
    on_exit(leave_at_exit, NULL);
    int ranks = bb_hub_start(mpi, error);
    job.count = 0;
    for (int rank = 1; rank < ranks; rank++)
        if (!add_rank(rank, error))
            return false;
    return ranks > 0;
}

int bb_remote_join(const struct bb_mpi_module *mpi, struct bb_error *error)
{
    pthread_mutex_lock(&lock);
    if (!job.tried && (mpi || (mpi = bb_mpi_module_load(error)))) {
        job.tried = true;
        job.refusal.status = BB_OK;
        if (!join(mpi, error))
            job.refusal = *error;
    }
    int count = job.tried && bb_error_check(&job.refusal, error) ? job.count : 0;
    pthread_mutex_unlock(&lock);
    return count;
}

void bb_remote_leave(int status)
{
    if (!atomic_exchange(&job.tried, false))
        return;
    fflush(NULL); /* ending the job would lose what is buffered */
    bb_hub_stop(status);
}

bool bb_remote_has_joined(void)
{
    return atomic_load(&job.tried);
}

bool bb_remote_answers(int index)
{
    return bb_hub_answers(job.lent[index].rank);
}

static bool add_cell(struct bb_device *base, int place, const struct bb_cell_setup *setup, struct bb_error *error)
{
    struct bb_proxy *proxy = (struct bb_proxy *)base;
    struct bb_proxy_cell *cell = bb_memory_zeros(sizeof *cell + (size_t)setup->slots * sizeof *cell->plans, error);
    const struct bb_call_record request = {.verb = BB_CALL_ADD_CELL, .place = place, .setup = *setup};
    struct bb_reply_record reply;
    if (!cell || !bb_hub_call(proxy->rank, proxy, &request, &reply, error)) {
        free(cell);
        return false;
    }
    cell->setup = *setup;
    memcpy(cell->occupancy, reply.occupancy, sizeof cell->occupancy);
    proxy->cells[place] = cell;
    proxy->shapes[place] = &cell->setup.cell;
    return true;
}

static void remove_cell(struct bb_device *base, int place)
{
    struct bb_proxy *proxy = (struct bb_proxy *)base;
    const struct bb_call_record request = {.verb = BB_CALL_REMOVE_CELL, .place = place};
    struct bb_reply_record reply;
    struct bb_error ignored; /* the device has then failed, and closing it frees all its cells */
    if (proxy->cells[place])
        bb_hub_call(proxy->rank, proxy, &request, &reply, &ignored);
    bb_proxy_forget_cell(proxy, place);
}

static const float *occupancy(const struct bb_device *base, int cell)
{
    return ((const struct bb_proxy *)base)->cells[cell]->occupancy;
}

/* What passes between two of them goes through rank 0. */
static bool reach(struct bb_device *base, const struct bb_device *other)
{
    (void)base;
    (void)other;
    return false;
}

static void destroy(struct bb_device *base)
{
    bb_device_stop(base);
    for (int place = 0; place < BB_CELL_PLACES; place++)
        bb_proxy_forget_cell((struct bb_proxy *)base, place);
    bb_proxy_release((struct bb_proxy *)base);
}

struct bb_device *bb_remote_device_create(int index, bool portable, int wake_fd, struct bb_error *error)
{
    const struct lent *lent = &job.lent[index];
    struct bb_proxy *proxy = bb_memory_allocate(sizeof *proxy, true, error);
    if (!proxy)
        return NULL;
    struct bb_device *base = &proxy->base;
    proxy->owners = 1;
    proxy->rank = lent->rank;
    proxy->trip_ns = 2 * lent->links[BB_ROUTE_IN].latency_ns;
    base->wake_fd = wake_fd;
    base->add_cell = add_cell;
    base->remove_cell = remove_cell;
    base->occupancy = occupancy;
    base->reach = reach;
    base->destroy = destroy;
    const struct bb_call_record request = {.verb = BB_CALL_OPEN, .offered = lent->offered, .portable = portable};
    struct bb_reply_record reply;
    if (!bb_hub_call(lent->rank, proxy, &request, &reply, error)) {
        destroy(base);
        return NULL;
    }
    proxy->may_go_direct = reply.may_go_direct;
    memcpy(base->profile.links, lent->links, sizeof lent->links);
    snprintf(base->description, sizeof base->description, "%.100s, at rank %d on %.32s", reply.description, lent->rank,
             bb_hub_host(lent->rank));
    return base;
}
