/* Drives a cuda device without the engine, so that a test chooses every launch's range and lane. */
#ifndef BB_TESTS_CUDA_RIG_H
#define BB_TESTS_CUDA_RIG_H

#include <dlfcn.h>
#include <poll.h>
#include <stdlib.h>

#include "base/memory.h"
#include "instr/job.h"
#include "kernels/srs/buffers.h"
#include "phy/pusch/crc_check.h"
#include "slot/grant_check.h"
#include "tests/emu/emu.h"
#include "tests/support/pieces.h"
#include "tests/support/scene.h"
#include "tests/support/test.h"

enum { RIG_PATIENCE_MS = 120000 };

struct rig {
    struct bb_cell_setup setup;
    struct bb_device *device;
    int wake_fd;
    void *memory, *host[BB_BUFFERS];
    size_t bytes;
    uint64_t planned[BB_MAX_LANES];
    uint64_t stage_start[BB_MAX_LANES]; /* what the next launches wait for */
    int next_lane;
    bool untimed;
    struct bb_error error;
};

/* A function of emu.h, or NULL on a real GPU. Skips the test if there is neither kind. */
static inline void *find_hook(const char *name)
{
    need_gpus(1);
    const char *path = getenv("BBPOOL_CUDA_MODULE");
    void *handle = path && *path ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : NULL;
    void *hook = handle ? dlsym(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    return hook;
}

/* Lays out host memory with some buffers, a bit each, and after them the banks of soundings. Returns its size. */
static inline size_t rig_place(const struct bb_cell *cell, bb_buffer_set buffers, char *memory, void *host[BB_BUFFERS])
{
    size_t bytes = bb_buffers_place(cell, true, buffers, memory, host);
    return bytes + bb_lasting_place(cell, ~bb_pipeline()->held, memory ? memory + bytes : NULL, host);
}

/* The host's side: those buffers, empty but for the plan of the scene's slot 0. */
static inline struct rig *rig_create_with(const struct scene *scene, unsigned buffers)
{
    struct rig *rig = calloc(1, sizeof *rig);
    if (!rig)
        abort();
    struct bb_grant_fault fault;
    if (!bb_grants_check(&scene->cell, scene->grants, scene->count, &fault))
        fail_msg("grant %d: %s: %s", fault.index, fault.key, fault.reason);
    rig->setup = (struct bb_cell_setup){.cell = scene->cell, .slots = 2, .dump = true, .tuned = true};
    rig->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    rig->bytes = rig_place(&scene->cell, buffers, NULL, NULL);
    rig->memory = bb_memory_allocate(rig->bytes, true, &rig->error);
    assert_true(rig->wake_fd >= 0 && rig->memory);
    rig_place(&scene->cell, buffers, rig->memory, rig->host);
    scene_plan(scene, &scene->reserved, rig->host[BB_BUFFER_PLAN]);
    return rig;
}

/* Fills in the samples that the emulator makes. */
static inline void rig_play(struct rig *rig, const struct scene *scene)
{
    struct bb_emulator *emulator = bb_emulator_create(&scene->cell, &scene->air, &rig->error);
    assert_non_null(emulator);
    if (scene->has_pucchs) {
        struct bb_slot_request request;
        scene_request(scene, &scene->reserved, &request);
        bb_emulator_send(emulator, &request, rig->host[BB_BUFFER_SAMPLES]);
    } else {
        bb_emulator_slot(emulator, 0, scene->grants, scene->count, rig->host[BB_BUFFER_SAMPLES]);
    }
    bb_emulator_destroy(emulator);
}

/* An uplink slot, with its samples. */
static inline struct rig *rig_create(const struct scene *scene)
{
    struct rig *rig = rig_create_with(scene, bb_host_buffers(true));
    rig_play(rig, scene);
    return rig;
}

static inline bool rig_start(struct rig *rig, int gpu)
{
    const struct bb_cuda_module *module = bb_cuda_module_load(&rig->error);
    memset(rig->planned, 0, sizeof rig->planned);
    rig->device = module && module->count(&rig->error) > gpu && module->fits(gpu, &rig->setup, 1, NULL, &rig->error)
                      ? module->create(gpu, rig->wake_fd, &rig->error)
                      : NULL;
    return rig->device && rig->device->add_cell(rig->device, 0, &rig->setup, &rig->error) &&
           rig->device->pin(rig->device, rig->memory, rig->bytes, &rig->error);
}

static inline struct bb_cuda_choice *choices_of(struct bb_device *device, int cell)
{
    struct bb_error error;
    return bb_cuda_module_load(&error)->choices(device, cell);
}

/* Has a cell take our own kernels wherever it has them, or the libraries, whichever is the faster. */
static inline void choose_own_kernels(struct bb_device *device, int cell, bool own)
{
    struct bb_cuda_choice *choices = choices_of(device, cell);
    for (bb_stage_id stage = 0; stage < BB_STAGES; stage++)
        choices[stage].takes_own = own && choices[stage].has_own;
}

static inline void rig_stop(struct rig *rig)
{
    if (rig->device)
        rig->device->destroy(rig->device);
    rig->device = NULL;
}

static inline void rig_destroy(struct rig *rig)
{
    rig_stop(rig);
    close(rig->wake_fd);
    free(rig->memory);
    free(rig);
}

/* What the slot's job moves, on a range's symbols. A `store` takes the dump too, and no soundings. */
static inline struct bb_instr rig_whole_move(const struct rig *rig, bb_stage_id type, struct bb_range range)
{
    const struct bb_cell *cell = &rig->setup.cell;
    struct bb_job job = {0};
    bb_job_make(&job, cell, rig->host[BB_BUFFER_PLAN], false);
    struct bb_instr instr = job.whole[type];
    instr.piece.tiles.symbols = (uint16_t)bb_range_symbols(range);
    if (type == BB_STAGE_STORE)
        instr.piece.buffers =
            (instr.piece.buffers & ~BB_ON(NEW_SRS_CHANNEL)) | (job.stages & BB_RUNS(EQUALIZE) ? BB_DUMP_BUFFERS : 0);
    return instr;
}

/* Each launch goes on the next lane, so all order between stages is by events. */
static inline struct bb_launch *rig_plan(struct rig *rig, int slot, bb_stage_id type, struct bb_range range)
{
    int lane = rig->next_lane++ % (rig->device->profile.lanes - rig->device->profile.inbound_lanes);
    size_t index = rig->planned[lane]++ % BB_LANE_DEPTH;
    struct bb_launch *launch = &rig->device->lanes[lane].launches[index];
    struct bb_work_item *item = &rig->device->lanes[lane].items[index];
    struct bb_instr instr = bb_stage_moves(type) ? rig_whole_move(rig, type, range) : (struct bb_instr){0};
    *item = (struct bb_work_item){.set = (uint16_t)slot, .range = range, instr.piece, rig->host, rig->host};
    *launch = (struct bb_launch){type, instr.route, .count = 1, .time_weight = !rig->untimed, .items = item};
    memcpy(launch->after, rig->stage_start, sizeof launch->after);
    return launch;
}

static inline struct bb_piece rig_whole_piece(const struct rig *rig, bb_buffer_set buffers)
{
    const struct bb_cell *cell = &rig->setup.cell;
    const struct bb_plan *plan = rig->host[BB_BUFFER_PLAN];
    int blocks = buffers & BB_ON(SRS_CHANNEL) ? bb_max(plan->blocks, cell->srs_ports) : plan->blocks;
    return (struct bb_piece){
        buffers, {bb_span_of(0, cell->antennas), bb_span_of(0, cell->prbs), bb_span_of(0, blocks), BB_ALL_SYMBOLS}};
}

/* A piece from or to the host, after all that has been planned. */
static inline struct bb_launch *rig_plan_move(struct rig *rig, int slot, enum bb_route route, struct bb_piece piece)
{
    memcpy(rig->stage_start, rig->planned, sizeof rig->planned);
    struct bb_launch *launch = rig_plan(rig, slot, BB_STAGE_COPY, (struct bb_range){0, 1, 0, BB_SYMBOLS});
    launch->route = route;
    launch->items->piece = piece;
    return launch;
}

/* Of a stage's axis. */
static inline int rig_length(const struct rig *rig, bb_stage_id type)
{
    return axis_length(&rig->setup.cell, rig->host[BB_BUFFER_PLAN], type);
}

/* A stage over everything, cut into up to `cuts` pieces along its axis and as many along the symbols. */
static inline void rig_plan_stage(struct rig *rig, int slot, bb_stage_id type, int cuts)
{
    int length = rig_length(rig, type), along = bb_min(cuts, length), across = bb_stage(type)->by_symbol ? cuts : 1;
    memcpy(rig->stage_start, rig->planned, sizeof rig->planned);
    for (int i = 0; i < along; i++)
        for (int j = 0; j < across; j++) {
            int first = length * i / along, symbol = BB_SYMBOLS * j / across;
            rig_plan(rig, slot, type,
                     (struct bb_range){first, length * (i + 1) / along - first, symbol,
                                       BB_SYMBOLS * (j + 1) / across - symbol});
        }
}

/* Submits what has been planned. The first lane goes last, so that the device finds everything else waiting. */
static inline void rig_release(struct rig *rig)
{
    for (int lane = rig->device->profile.lanes - 1; lane >= 0; lane--)
        atomic_store(&rig->device->lanes[lane].submitted, rig->planned[lane]);
    bb_bell_ring(&rig->device->bell, 1);
}

/* A whole uplink slot with weights from DM-RS, with the types in `cut`, a bit each, in pieces. */
static inline void rig_submit(struct rig *rig, int slot, bb_stage_set cut, int cuts)
{
    rig->next_lane = 0;
    BB_EACH_BIT (type, BB_RUNS(LOAD_PLAN) | BB_RUNS(LOAD) | bb_cell_kernels(&rig->setup.cell))
        rig_plan_stage(rig, slot, type, cut >> type & 1 ? cuts : 1);
    rig_plan_stage(rig, slot, BB_STAGE_STORE, 1);
    rig_release(rig);
}

/* False, with the fault in `error`, if the device fails. */
static inline bool rig_wait(struct rig *rig)
{
    for (int lane = 0; lane < rig->device->profile.lanes; lane++)
        while (atomic_load(&rig->device->lanes[lane].completed) < rig->planned[lane]) {
            if (atomic_load(&rig->device->failed)) {
                rig->error = rig->device->fault;
                return false;
            }
            struct pollfd wake = {.fd = rig->wake_fd, .events = POLLIN};
            eventfd_t rings;
            assert_int_equal(poll(&wake, 1, RIG_PATIENCE_MS), 1);
            eventfd_read(rig->wake_fd, &rings);
        }
    return true;
}

static inline bool rig_run(struct rig *rig, int slot, bb_stage_set cut, int cuts)
{
    rig_submit(rig, slot, cut, cuts);
    return rig_wait(rig);
}

static inline bool rig_decoded_all(const struct rig *rig)
{
    const struct bb_plan *plan = rig->host[BB_BUFFER_PLAN];
    bool all = true;
    for (int user = 0; user < plan->user_count; user++) {
        struct bb_block block;
        bb_block_collect(&block, &rig->setup.cell, rig->host, user);
        all &= block.crc_ok;
    }
    return all;
}

/* Fails the test with the rig's error unless `call` is true. */
#define assert_rig(rig, call)                                                                                          \
    do {                                                                                                               \
        if (!(call))                                                                                                   \
            fail_msg("%s", (rig)->error.message);                                                                      \
    } while (0)

#endif
