#include "device/remote/loan.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "device/cpu/cpu_cell.h"
#include "device/cpu/cpu_device.h"
#include "device/cuda_module.h"
#include "device/lanes.h"

/* What rank 0's host has of a cell. */
struct host_copy {
    struct bb_cell_setup setup;
    char *memory; /* the lasting buffers, and then each set */
    void *sets[][BB_BUFFERS];
};

struct loan_lane {
    uint64_t received, reported;
    struct loan_launch {
        struct bb_remote_transfer transfer;
        int64_t received_ns;
    } launches[BB_LANE_DEPTH];
    /* Beside the device's items: those of a payload that MPI moves in their stead. */
    struct bb_work_item direct_items[BB_COUNT(((struct bb_lane *)NULL)->items)];
};

struct bb_loan {
    struct bb_device *device;
    struct bb_lendable lendable;
    int number;
    bool ended; /* it was halted, or its failure has been reported */
    struct host_copy *cells[BB_CELL_PLACES];
    const struct bb_cell *shapes[BB_CELL_PLACES];
    struct loan_lane lanes[BB_MAX_LANES];
};

static struct bb_device *start(const struct bb_lendable *lendable, bool portable, int wake_fd, struct bb_error *error)
{
    if (!lendable->is_gpu)
        return bb_cpu_device_create_as(bb_profile_when_remote(bb_profile_of_cpu(lendable->number)), portable, wake_fd,
                                       error);
    const struct bb_cuda_module *cuda = bb_cuda_module_load(error);
    return cuda ? cuda->create(lendable->number, wake_fd, error) : NULL;
}

struct bb_loan *bb_loan_open(const struct bb_lendable *lendable, const struct bb_call_record *call, int wake_fd,
                             struct bb_reply_record *reply)
{
    struct bb_loan *loan = bb_memory_allocate(sizeof *loan, true, &reply->error);
    if (!loan || !(loan->device = start(lendable, call->portable, wake_fd, &reply->error))) {
        free(loan);
        return NULL;
    }
    loan->lendable = *lendable;
    loan->number = call->loan;
    reply->error.status = BB_OK;
    reply->profile = lendable->is_gpu ? bb_profile_when_remote(loan->device->profile) : loan->device->profile;
    memcpy(reply->description, loan->device->description, sizeof reply->description);
    return loan;
}

bool bb_loan_is_at_work(const struct bb_loan *loan)
{
    return !loan->ended && !loan->lendable.is_gpu && !bb_bell_is_awaited(&loan->device->bell);
}

int bb_loan_threads(const struct bb_loan *loan)
{
    return loan->device->thread_count;
}

/* All that may come from rank 0's host or go there, under any policy. */
static bb_buffer_set travelling_buffers(const struct bb_cell_setup *setup)
{
    return bb_host_buffers(setup->dump) | bb_staged_buffers_of(&setup->cell, bb_staged_buffers(&(struct bb_tuning){0}));
}

static size_t set_bytes(const struct bb_cell_setup *setup)
{
    return bb_buffers_place(&setup->cell, setup->dump, travelling_buffers(setup), NULL, NULL);
}

static size_t lasting_bytes(const struct bb_cell_setup *setup)
{
    return setup->has_uplink ? 0 : bb_lasting_place(&setup->cell, BB_ALL_BUFFERS, NULL, NULL);
}

static size_t host_bytes(const struct bb_cell_setup *setup)
{
    return lasting_bytes(setup) + (size_t)setup->slots * set_bytes(setup);
}

/* Linux would grant the memory all the same, and end the process once it was touched. */
static bool fits(const struct bb_loan *loan, const struct bb_cell_setup *setup, struct bb_error *error)
{
    size_t wanted = host_bytes(setup) + (loan->lendable.is_gpu ? 0 : bb_cpu_cell_bytes(setup));
    size_t available = bb_memory_available();
    if ((setup->tuned || loan->lendable.is_gpu) && wanted > available)
        return bb_invalid(error, "the cell wants %zu MB of memory, and that host has %zu available", wanted / 1000000,
                          available / 1000000);
    if (!loan->lendable.is_gpu)
        return true;
    const struct bb_cuda_module *cuda = bb_cuda_module_load(error);
    return cuda && cuda->fits(loan->lendable.number, setup, 1, loan->device, error);
}

static bool make_copy(struct bb_loan *loan, int place, const struct bb_cell_setup *setup, struct bb_error *error)
{
    struct host_copy *cell = loan->cells[place] =
        bb_memory_zeros(sizeof *cell + (size_t)setup->slots * sizeof *cell->sets, error);
    if (!cell || !(cell->memory = bb_memory_allocate(host_bytes(setup), setup->tuned, error)))
        return false;
    cell->setup = *setup;
    loan->shapes[place] = &cell->setup.cell;
    const struct host_copy *owner = setup->has_uplink ? loan->cells[setup->uplink] : cell;
    for (int set = 0; set < setup->slots; set++) {
        bb_buffers_place(&setup->cell, setup->dump, travelling_buffers(setup),
                         cell->memory + lasting_bytes(setup) + (size_t)set * set_bytes(setup), cell->sets[set]);
        bb_lasting_place(&owner->setup.cell, BB_ALL_BUFFERS, owner->memory, cell->sets[set]);
        /* Rank 0 sends only what differs from this. */
        memset(cell->sets[set][BB_BUFFER_PLAN], 0, sizeof(struct bb_plan));
    }
    return !loan->device->pin || loan->device->pin(loan->device, cell->memory, host_bytes(setup), error);
}

void bb_loan_add_cell(struct bb_loan *loan, const struct bb_call_record *call, struct bb_reply_record *reply)
{
    struct bb_device *device = loan->device;
    struct bb_error error;
    if (!fits(loan, &call->setup, &error) || !make_copy(loan, call->place, &call->setup, &error) ||
        !device->add_cell(device, call->place, &call->setup, &error)) {
        reply->error = error;
        bb_loan_remove_cell(loan, call->place);
    } else if (device->occupancy) {
        memcpy(reply->occupancy, device->occupancy(device, call->place), sizeof reply->occupancy);
    }
}

void bb_loan_remove_cell(struct bb_loan *loan, int place)
{
    struct host_copy *cell = loan->cells[place];
    if (!cell)
        return;
    loan->device->remove_cell(loan->device, place);
    if (loan->device->unpin && cell->memory)
        loan->device->unpin(loan->device, cell->memory);
    free(cell->memory);
    free(cell);
    loan->cells[place] = NULL;
}

void bb_loan_close(struct bb_loan *loan)
{
    if (!loan || !bb_device_halts_soon(loan->device))
        return;
    for (int place = 0; place < BB_CELL_PLACES; place++)
        bb_loan_remove_cell(loan, place);
    loan->device->destroy(loan->device);
    free(loan);
}

void bb_loan_take_plan(struct bb_loan *loan, const struct bb_plan_record *record)
{
    memcpy((char *)loan->cells[record->cell]->sets[record->set][BB_BUFFER_PLAN] + record->offset, record->bytes,
           (size_t)record->count);
}

/* MPI then moves the bytes, and the launch only keeps its place among the others. Nothing reads what a launch brings in
 * before that has completed, so it may be written at once. */
static void make_direct(const struct bb_loan *loan, struct bb_launch *launch, struct bb_work_item *direct,
                        struct bb_remote_transfer *transfer)
{
    for (int i = 0; i < launch->count; i++) {
        direct[i] = launch->items[i];
        direct[i].far = loan->device->buffers(loan->device, direct[i].cell, direct[i].set);
        launch->items[i].piece.buffers &= BB_ON(PLAN);
    }
    transfer->payload.items = direct;
}

bool bb_loan_take_launch(struct bb_loan *loan, struct bb_connection *connection, const struct bb_launch_record *record)
{
    struct loan_lane *own = &loan->lanes[record->lane];
    struct bb_lane *lane = &loan->device->lanes[record->lane];
    size_t at = own->received % BB_LANE_DEPTH;
    struct bb_remote_transfer *transfer = &own->launches[at].transfer;
    if (transfer->active)
        return false;
    own->received++;
    own->launches[at].received_ns = bb_now_ns();
    struct bb_launch *launch = &lane->launches[at];
    *launch = record->launch;
    launch->items = bb_lane_take_items(lane, launch->count);
    for (int i = 0; i < launch->count; i++) {
        struct bb_work_item *item = memcpy(&launch->items[i], &record->items[i], sizeof *item);
        struct host_copy *cell = loan->cells[item->cell];
        item->far = item->host = cell->sets[item->set % cell->setup.slots];
    }
    *transfer = (struct bb_remote_transfer){
        {launch->items, launch->count, loan->shapes, loan->lendable.is_gpu ? BB_LAYOUT_GPU : BB_LAYOUT_CPU},
        record->manifest,
        .in_place = true};
    if (!bb_stage_moves(launch->stage))
        return true;
    /* The link waits for these, and they take a CPU next to no time. */
    if (!loan->lendable.is_gpu)
        launch->latest_start_ns = INT64_MIN;
    if (record->manifest.method == BB_REMOTE_DIRECT)
        make_direct(loan, launch, own->direct_items + (launch->items - lane->items), transfer);
    if (launch->route == BB_ROUTE_IN && record->manifest.method == BB_REMOTE_INLINE)
        bb_payload_unpack(&transfer->payload, 0, record->manifest.bytes, record->items + launch->count);
    if (launch->route == BB_ROUTE_IN)
        bb_connection_receive(connection, transfer);
    return true;
}

/* Returns whether there were any. */
static bool submit(const struct loan_lane *own, struct bb_lane *lane)
{
    uint64_t first = atomic_load(&lane->submitted), end = first;
    while (end < own->received && !own->launches[end % BB_LANE_DEPTH].transfer.active &&
           !own->launches[end % BB_LANE_DEPTH].transfer.abandoned)
        end++;
    if (end > first)
        atomic_store(&lane->submitted, end);
    return end > first;
}

/* False if the connection has no room. */
static bool report(struct bb_loan *loan, struct bb_connection *connection, int lane)
{
    size_t at = loan->lanes[lane].reported % BB_LANE_DEPTH;
    const struct bb_launch *launch = &loan->device->lanes[lane].launches[at];
    struct loan_launch *own = &loan->lanes[lane].launches[at];
    struct bb_remote_transfer *transfer = &own->transfer;
    bool gives = bb_stage_moves(launch->stage) && launch->route == BB_ROUTE_OUT;
    size_t inline_bytes = gives && transfer->manifest.method == BB_REMOTE_INLINE ? transfer->manifest.bytes : 0;
    struct bb_completion_record *record =
        bb_connection_write(connection, BB_RECORD_COMPLETION, sizeof *record + inline_bytes);
    if (!record)
        return false;
    *record = (struct bb_completion_record){record->head,
                                            loan->number,
                                            lane,
                                            launch->items->lost,
                                            launch->run_ns,
                                            loan->lendable.is_gpu ? launch->submit_ns : 0,
                                            transfer->link_ns,
                                            bb_now_ns() - own->received_ns};
    bb_connection_count_stay(connection, record->held_ns);
    if (inline_bytes)
        bb_payload_pack(&transfer->payload, 0, inline_bytes, record->payload);
    if (gives)
        bb_connection_send(connection, transfer);
    loan->lanes[lane].reported++;
    return true;
}

void bb_loan_serve(struct bb_loan *loan, struct bb_connection *connection)
{
    struct bb_device *device = loan->device;
    bool submitted = false;
    for (int lane = 0; !loan->ended && lane < device->profile.lanes; lane++) {
        submitted |= submit(&loan->lanes[lane], &device->lanes[lane]);
        while (loan->lanes[lane].reported < atomic_load(&device->lanes[lane].completed) &&
               report(loan, connection, lane))
            ;
    }
    if (submitted)
        bb_device_ring(device, 1);
    struct bb_fault_record *record = !loan->ended && atomic_load(&device->failed)
                                         ? bb_connection_write(connection, BB_RECORD_FAULT, sizeof *record)
                                         : NULL;
    if (!record)
        return;
    *record = (struct bb_fault_record){record->head, loan->number, device->fault};
    loan->ended = true;
}

bool bb_loan_halt(struct bb_loan *loan)
{
    bb_device_halt(loan->device);
    loan->ended = true;
    for (int lane = 0; lane < BB_MAX_LANES; lane++)
        for (int at = 0; at < BB_LANE_DEPTH; at++)
            if (loan->lanes[lane].launches[at].transfer.active)
                return false;
    return true;
}
