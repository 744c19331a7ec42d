/* Measuring devices before they are used, with slots of noise that go the way of any other. */
#include "base/clock.h"
#include "base/random.h"
#include "engine/state.h"
#include "phy/ofdm/probe.h"

enum kind { USUAL, SOUNDING, CONTROL };

static struct bb_slot *begin_slot(struct bb_engine *engine, int cell, enum kind kind)
{
    const struct bb_cell_config *config = &engine->cells[cell]->config;
    struct bb_slot *slot = bb_engine_reserve(engine, cell);
    struct bb_plan *plan = slot->set->host[BB_BUFFER_PLAN];
    if (kind == SOUNDING)
        bb_cell_sounding_plan(config, plan);
    else if (kind == CONTROL)
        bb_cell_control_plan(config, plan);
    else
        bb_cell_usual_plan(config, plan);
    bb_engine_open(engine, slot, 0);
    return slot;
}

/* It is placed as a live slot is, when its first symbols have come. */
static bool run_noise(struct bb_engine *engine, int cell, int device, enum kind kind, struct bb_error *error)
{
    struct bb_slot *slot = begin_slot(engine, cell, kind);
    struct bb_random random = {1};
    enum bb_buffer input = bb_input_buffer(slot->group.job.cell);
    bb_random_bytes(&random, slot->set->host[input], bb_buffer_bytes(slot->group.job.cell, input, false));
    slot->group.device = device;
    int64_t again_ns;
    bb_engine_arrived(engine, slot, 3, bb_now_ns() + slot->group.slot_ns * (BB_SYMBOLS - 2) / BB_SYMBOLS, 0);
    if (!bb_engine_step(engine, &again_ns, error))
        return false;
    bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    return bb_engine_drain(engine, 0, error);
}

/* The first slot warms up, and loads a GPU's kernels. The next ones give the scheduler its first predictions. */
static bool measure_cell(struct bb_engine *engine, int cell, int device, struct bb_error *error)
{
    struct bb_cost *cost = bb_sched_cost(engine->sched, device, cell);
    const struct bb_cell *shape = &engine->cells[cell]->config.cell;
    bool sounds = bb_cell_takes_srs(shape) && shape->srs_ports > 0 && !shape->array;
    for (int round = 0; round < 3; round++) {
        if ((sounds && !run_noise(engine, cell, device, SOUNDING, error)) ||
            (engine->cells[cell]->has_control_plan && !run_noise(engine, cell, device, CONTROL, error)) ||
            !run_noise(engine, cell, device, USUAL, error))
            return false;
        if (round == 0)
            bb_cost_relearn(cost, &bb_sched_board(engine->sched, device)->cost);
    }
    for (bb_stage_id stage = 0; stage < BB_STAGES; stage++)
        if (bb_stage(stage)->usual_share)
            cost->per_work[stage].ns *= bb_stage(stage)->usual_share(shape);
    return true;
}

static int find_largest_grid(struct bb_engine_cell *const cells[BB_CELL_PLACES], int end)
{
    int largest = BB_NONE, most = 0;
    for (int i = 0; i < end; i++) {
        int size = cells[i] && cells[i]->config.cell.role == BB_ROLE_DATA
                       ? cells[i]->config.cell.prbs * cells[i]->config.cell.antennas
                       : 0;
        largest = size > most ? i : largest;
        most = bb_max(most, size);
    }
    return largest;
}

/* The first round touches the memory. */
static bool measure_links(struct bb_engine *engine, int device, int cell, struct bb_error *error)
{
    for (int round = 0; round < 2; round++) {
        bb_cost_relearn(bb_sched_cost(engine->sched, device, cell), &bb_sched_board(engine->sched, device)->cost);
        struct bb_slot *slot = begin_slot(engine, cell, USUAL);
        slot->group.has_graph = true;
        bb_probe_links(&slot->group.graph, &slot->cell->config.cell, slot->group.job.plan, device,
                       engine->reaches[device]);
        bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
        if (!bb_engine_drain(engine, 0, error))
            return false;
    }
    return true;
}

bool bb_engine_calibrate(struct bb_engine *engine, struct bb_error *error)
{
    int cells = engine->options.live ? engine->cell_end : 0,
        largest = find_largest_grid(engine->cells, engine->cell_end);
    bool spreads = engine->cells[largest]->staged, fine = true;
    engine->calibrating = true;
    for (int cell = 0; cell < cells; cell++)
        BB_EACH_BIT (device, engine->cells[cell] ? engine->present : 0)
            fine = fine && measure_cell(engine, cell, device, error);
    BB_EACH_BIT (device, spreads ? engine->present : 0)
        fine = fine && measure_links(engine, device, largest, error);
    bb_sched_settle(engine->sched);
    bb_engine_publish_crossovers(engine);
    /* A slot without a deadline has time to learn its cell's whole mapping. */
    for (int cell = 0; fine && spreads && engine->pool.count > 1 && cell < cells; cell++)
        fine = run_noise(engine, cell, BB_ANY_DEVICE, USUAL, error);
    bb_sched_clear_counts(engine->sched);
    engine->calibrating = false;
    return fine;
}

/* The device has the cells already. On the host each gets one set of its own, which is all that calibration uses. */
static bool fill_trial(struct bb_engine *trial, const struct bb_engine *engine, struct bb_device *device,
                       struct bb_error *error)
{
    int largest = find_largest_grid(engine->made, engine->cell_room);
    trial->pool.devices[0] = device;
    trial->pool.count = 1;
    trial->memory = engine->memory;
    trial->present = trial->usable = 1;
    bb_sched_open(trial->sched, 0, &device->profile);
    bb_engine_use(trial);
    for (int place = 0; place < engine->cell_room; place++) {
        if (!engine->made[place])
            continue;
        struct bb_engine_cell *cell = trial->cells[place] = trial->made[place] =
            bb_cell_create(trial, &engine->made[place]->config, NULL, 0, place, 1, error);
        if (!cell || (place == largest && !bb_cell_make_staging(trial, cell, BB_ON(GRID), error)) ||
            !bb_cell_pin(cell, device, error))
            return false;
        bb_cell_stage(cell);
        trial->cell_end = place + 1;
        bb_sched_add_cell(trial->sched, place, BB_NONE);
        if (device->occupancy)
            bb_cost_occupy(bb_sched_cost(trial->sched, 0, place), device->occupancy(device, place));
    }
    return true;
}

struct bb_sched *bb_engine_calibrate_device(const struct bb_engine *engine, int device, struct bb_error *error)
{
    struct bb_device *joining = engine->pool.devices[device];
    struct bb_engine *trial = bb_engine_create_empty(&engine->options, 1, engine->cell_room, error);
    if (!trial)
        return NULL;
    /* The device may be about to write to its descriptor even when its work is done, so that is one that stays open. */
    close(trial->wake_fd);
    trial->wake_fd = engine->calibration_fd;
    atomic_store(&joining->wake_fd, trial->wake_fd);
    bool fine = fill_trial(trial, engine, joining, error) && bb_engine_calibrate(trial, error);
    atomic_store(&joining->wake_fd, engine->wake_fd);
    if (!fine && !bb_device_halts_soon(joining))
        return NULL; /* it may yet write to the trial's memory */
    struct bb_sched *sched = fine ? trial->sched : NULL;
    trial->sched = fine ? NULL : trial->sched;
    trial->present = 0;
    trial->wake_fd = -1;
    bb_engine_destroy(trial);
    return sched;
}

bool bb_engine_links(const struct bb_engine *engine, int device, struct bb_link links[BB_ROUTES], float *submit_ns)
{
    const struct bb_device_cost *cost = &bb_sched_board(engine->sched, device)->cost;
    bb_device_cost_links(cost, links);
    *submit_ns = cost->submit[BB_STAGE_COPY].ns;
    return engine->reaches[device] != 0;
}
