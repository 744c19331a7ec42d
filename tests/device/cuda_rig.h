/* Drives a cuda device without the engine, so that a test chooses every launch's range and lane. */
#ifndef BB_TESTS_CUDA_RIG_H
#define BB_TESTS_CUDA_RIG_H

#include <dlfcn.h>
#include <poll.h>
#include <stdlib.h>

#include "base/memory.h"
#include "tests/emu/emu.h"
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

/* The host's side: one slot of the scene, with its plan. */
static inline struct rig *rig_create(const struct scene *scene)
{
    struct rig *rig = calloc(1, sizeof *rig);
    if (!rig)
        abort();
    struct bb_grant_fault fault;
    if (!bb_grants_check(&scene->cell, scene->grants, scene->count, &fault))
        fail_msg("grant %d: %s: %s", fault.index, fault.key, fault.reason);
    rig->setup = (struct bb_cell_setup){.cell = scene->cell, .slots = 2, .dump = true, .tuned = true};
    rig->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    rig->bytes = bb_buffers_place(&scene->cell, true, bb_host_buffers(true), NULL, NULL);
    rig->memory = bb_memory_allocate(rig->bytes, true, &rig->error);
    struct bb_emulator *emulator = bb_emulator_create(&scene->cell, &scene->air, &rig->error);
    assert_true(rig->wake_fd >= 0 && rig->memory && emulator);
    bb_buffers_place(&scene->cell, true, bb_host_buffers(true), rig->memory, rig->host);
    bb_plan_make(rig->host[BB_BUFFER_PLAN], &scene->cell, 0, scene->grants, scene->count);
    bb_emulator_slot(emulator, 0, scene->grants, scene->count, rig->host[BB_BUFFER_SAMPLES]);
    bb_emulator_destroy(emulator);
    return rig;
}

static inline bool rig_start(struct rig *rig, int gpu)
{
    const struct bb_cuda_module *module = bb_cuda_module_load(&rig->error);
    memset(rig->planned, 0, sizeof rig->planned);
    rig->device = module && module->count(&rig->error) > gpu && module->fits(gpu, &rig->setup, 1, true, &rig->error)
                      ? module->create(gpu, rig->wake_fd, &rig->error)
                      : NULL;
    return rig->device && rig->device->add_cell(rig->device, 0, &rig->setup, &rig->error) &&
           rig->device->pin(rig->device, rig->memory, rig->bytes, &rig->error);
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

/* Each launch goes on the next lane, so all order between stages is by events. */
static inline void rig_plan(struct rig *rig, int slot, enum bb_instr_type type, struct bb_range range)
{
    int lane = rig->next_lane++ % (rig->device->profile.lanes - rig->device->profile.inbound_lanes);
    struct bb_launch *launch = &rig->device->lanes[lane].launches[rig->planned[lane]++ % BB_LANE_DEPTH];
    struct bb_instr instr = bb_instr_make(&rig->setup.cell, rig->host[BB_BUFFER_PLAN], type, range);
    *launch = (struct bb_launch){type, range, instr.piece, instr.route, rig->host, .slot = slot, .host = rig->host};
    if (type == BB_INSTR_STORE)
        launch->piece.buffers = bb_result_buffers(&rig->setup.cell, true);
    memcpy(launch->after, rig->stage_start, sizeof launch->after);
}

/* A stage over everything, cut into up to `cuts` pieces along its axis and as many along the symbols. */
static inline void rig_plan_stage(struct rig *rig, int slot, enum bb_instr_type type, int cuts)
{
    const struct bb_plan *plan = rig->host[BB_BUFFER_PLAN];
    const struct bb_instr_traits *traits = bb_instr_traits(type);
    const int lengths[] = {[BB_AXIS_NONE] = 1,
                           [BB_AXIS_ANTENNAS] = rig->setup.cell.antennas,
                           [BB_AXIS_USERS] = plan->user_count,
                           [BB_AXIS_PRBS] = rig->setup.cell.prbs,
                           [BB_AXIS_BLOCKS] = plan->blocks};
    int length = lengths[traits->axis], along = bb_min(cuts, length), across = traits->by_symbol ? cuts : 1;
    memcpy(rig->stage_start, rig->planned, sizeof rig->planned);
    for (int i = 0; i < along; i++)
        for (int j = 0; j < across; j++) {
            int first = length * i / along, symbol = BB_SYMBOLS * j / across;
            rig_plan(rig, slot, type,
                     (struct bb_range){first, length * (i + 1) / along - first, symbol,
                                       BB_SYMBOLS * (j + 1) / across - symbol});
        }
}

/* Submits a whole slot, with the types in `cut`, a bit each, in pieces. Its first lane goes last, so that the device
 * finds everything else waiting. */
static inline void rig_submit(struct rig *rig, int slot, unsigned cut, int cuts)
{
    rig->next_lane = 0;
    for (enum bb_instr_type type = 0; type < BB_INSTR_TYPES; type++)
        if (type != BB_INSTR_UNPACK && type != BB_INSTR_COPY &&
            (rig->setup.cell.beams || (type != BB_INSTR_STEER && type != BB_INSTR_BEAMFORM)))
            rig_plan_stage(rig, slot, type, cut >> type & 1 ? cuts : 1);
    for (int lane = rig->device->profile.lanes - 1; lane >= 0; lane--)
        atomic_store(&rig->device->lanes[lane].submitted, rig->planned[lane]);
    bb_bell_ring(&rig->device->bell, 1);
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

static inline bool rig_run(struct rig *rig, int slot, unsigned cut, int cuts)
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
