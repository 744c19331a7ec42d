#include "device/remote/proxy.h"

#include <stdlib.h>
#include <string.h>

#include "device/lanes.h"

enum { PLAN_STEP = 256 }; /* bytes of a plan that are compared at a time */

static bool step_differs(const char *plan, const char *there, size_t at, size_t bytes)
{
    return memcmp(plan + at, there + at, bytes - at < PLAN_STEP ? bytes - at : PLAN_STEP) != 0;
}

/* Most of a plan is as in the slot that had the set before. False if the connection has no room for the rest. */
static bool send_plan(struct bb_proxy *proxy, const struct bb_work_item *item)
{
    struct bb_proxy_cell *cell = proxy->cells[item->cell];
    int set = item->set % cell->setup.slots;
    const char *plan = item->host[BB_BUFFER_PLAN];
    char *there = (char *)&cell->plans[set];
    size_t bytes = bb_plan_bytes(item->host[BB_BUFFER_PLAN]);
    if (memcmp(plan, there, bytes) == 0)
        return true;
    for (size_t first = 0, end; first<bytes; first = end> first ? end : first + PLAN_STEP) {
        for (end = first; end < bytes && end - first < BB_INLINE_BYTES && step_differs(plan, there, end, bytes);)
            end += PLAN_STEP;
        size_t count = (end < bytes ? end : bytes) - first;
        if (count == 0)
            continue;
        struct bb_plan_record *record = bb_connection_write(proxy->connection, BB_RECORD_PLAN, sizeof *record + count);
        if (!record)
            return false;
        *record = (struct bb_plan_record){record->head, proxy->loan, item->cell, set, (int)first, (int)count};
        memcpy(record->bytes, memcpy(there + first, plan + first, count), count);
    }
    return true;
}

/* A slot's first launch on a device moves data, so only such a launch can find the plan out of date. */
static bool prepare_move(struct bb_proxy *proxy, const struct bb_launch *launch, struct bb_remote_transfer *transfer)
{
    for (int i = 0; i < launch->count; i++)
        if (!send_plan(proxy, &launch->items[i]))
            return false;
    transfer->payload = (struct bb_payload){launch->items, launch->count, proxy->shapes,
                                            proxy->base.profile.is_gpu ? BB_LAYOUT_GPU : BB_LAYOUT_CPU};
    transfer->manifest = bb_payload_plan(&transfer->payload, (size_t)atomic_load(&proxy->base.pipeline_from_bytes),
                                         proxy->may_go_direct);
    return true;
}

static bool send_launch(struct bb_proxy *proxy, int lane)
{
    int64_t start_ns = bb_now_ns();
    size_t at = proxy->sent[lane] % BB_LANE_DEPTH;
    struct bb_launch *launch = &proxy->base.lanes[lane].launches[at];
    struct bb_remote_transfer *transfer = &proxy->launches[lane][at].transfer;
    bool moves = bb_stage_moves(launch->stage), brings = moves && launch->route == BB_ROUTE_IN;
    *transfer = (struct bb_remote_transfer){0};
    if (moves && !prepare_move(proxy, launch, transfer))
        return false;
    size_t items = (size_t)launch->count * sizeof *launch->items;
    size_t inline_bytes = brings && transfer->manifest.method == BB_REMOTE_INLINE ? transfer->manifest.bytes : 0;
    struct bb_launch_record *record =
        bb_connection_write(proxy->connection, BB_RECORD_LAUNCH, sizeof *record + items + inline_bytes);
    if (!record)
        return false;
    *record = (struct bb_launch_record){record->head, proxy->loan, lane, transfer->manifest, *launch};
    memcpy(record->items, launch->items, items);
    if (inline_bytes)
        bb_payload_pack(&transfer->payload, 0, inline_bytes, record->items + launch->count);
    if (brings)
        bb_connection_send(proxy->connection, transfer);
    int64_t now_ns = proxy->launches[lane][at].sent_ns = bb_now_ns();
    launch->submit_ns = now_ns - start_ns;
    proxy->sent[lane]++;
    if (proxy->unfinished++ == 0)
        proxy->progress_ns = now_ns;
    return true;
}

void bb_proxy_send(struct bb_proxy *proxy)
{
    for (int lane; (lane = bb_lane_to_pass_on(&proxy->base, proxy->sent)) >= 0 && send_launch(proxy, lane);)
        ;
}

/* The scheduler counts the queues on a link itself, so this follows the quicker trips. */
static void learn_trip(struct bb_proxy *proxy, float trip_ns)
{
    float seen_ns = fminf(fmaxf(trip_ns, BB_US), 2 * proxy->trip_ns);
    proxy->trip_ns += (seen_ns - proxy->trip_ns) / (seen_ns < proxy->trip_ns ? 4.0f : 32.0f);
}

void bb_proxy_take(struct bb_proxy *proxy, const struct bb_completion_record *record)
{
    size_t at = proxy->reported[record->lane]++ % BB_LANE_DEPTH;
    struct bb_proxy_launch *own = &proxy->launches[record->lane][at];
    struct bb_launch *launch = &proxy->base.lanes[record->lane].launches[at];
    bool takes = bb_stage_moves(launch->stage) && launch->route == BB_ROUTE_OUT;
    if (takes)
        bb_connection_receive(proxy->connection, &own->transfer);
    if (atomic_load(&proxy->base.quiet))
        return;
    if (takes && own->transfer.manifest.method == BB_REMOTE_INLINE)
        bb_payload_unpack(&own->transfer.payload, 0, own->transfer.manifest.bytes, record->payload);
    bb_connection_count_stay(proxy->connection, record->held_ns);
    learn_trip(proxy, (float)(bb_now_ns() - own->sent_ns - record->held_ns));
    launch->items->lost = record->lost;
    launch->run_ns = record->run_ns == BB_UNTIMED ? BB_UNTIMED : record->run_ns + record->link_ns;
    launch->submit_ns += record->submit_ns;
}

/* A move takes its time on the worker, the time in which its payload was being received, and half a trip. */
static void finish_timing(const struct bb_proxy *proxy, struct bb_launch *launch,
                          const struct bb_remote_transfer *transfer, int64_t now_ns)
{
    launch->start_ns = launch->end_ns = BB_UNTIMED;
    if (launch->run_ns == BB_UNTIMED)
        return;
    if (bb_stage_moves(launch->stage))
        launch->run_ns += (int64_t)proxy->trip_ns / 2 + (launch->route == BB_ROUTE_OUT ? transfer->link_ns : 0);
    launch->start_ns = now_ns - launch->run_ns;
    launch->end_ns = now_ns;
}

void bb_proxy_complete(struct bb_proxy *proxy)
{
    int before = proxy->unfinished;
    for (int index = 0; before > 0 && index < BB_MAX_LANES; index++) {
        struct bb_lane *lane = &proxy->base.lanes[index];
        for (uint64_t n = atomic_load(&lane->completed); n < proxy->reported[index]; n++) {
            const struct bb_remote_transfer *transfer = &proxy->launches[index][n % BB_LANE_DEPTH].transfer;
            if (transfer->active)
                break;
            proxy->progress_ns = bb_now_ns();
            finish_timing(proxy, &lane->launches[n % BB_LANE_DEPTH], transfer, proxy->progress_ns);
            proxy->unfinished--;
            atomic_store(&lane->completed, n + 1);
        }
    }
    if (proxy->unfinished < before)
        bb_device_wake_engine(&proxy->base);
}

void bb_proxy_stop(struct bb_proxy *proxy, const struct bb_error *fault)
{
    if (atomic_load(&proxy->base.quiet))
        return;
    for (int lane = 0; lane < BB_MAX_LANES; lane++)
        for (int at = 0; at < BB_LANE_DEPTH; at++)
            proxy->launches[lane][at].transfer.abandoned = true;
    if (fault) {
        proxy->base.fault = *fault;
        atomic_store(&proxy->base.failed, true);
    }
    /* Once it is quiet, the engine may be destroyed and its descriptor closed. */
    bb_device_wake_engine(&proxy->base);
    atomic_store(&proxy->base.quiet, true);
}

bool bb_proxy_is_transferring(const struct bb_proxy *proxy)
{
    for (int lane = 0; lane < BB_MAX_LANES; lane++)
        for (int at = 0; at < BB_LANE_DEPTH; at++)
            if (proxy->launches[lane][at].transfer.active)
                return true;
    return false;
}

void bb_proxy_forget_cell(struct bb_proxy *proxy, int place)
{
    free(proxy->cells[place]);
    proxy->cells[place] = NULL;
    proxy->shapes[place] = NULL;
}

void bb_proxy_release(struct bb_proxy *proxy)
{
    if (atomic_fetch_sub(&proxy->owners, 1) == 1)
        free(proxy);
}
