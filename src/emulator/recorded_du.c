#include "emulator/recorded_du.h"

#include <stdlib.h>

#include "base/memory.h"

struct bb_recorded_du {
    struct bb_cell_config cell;
    struct bb_config alone;
    struct bb_beam_loop loop;
    struct bb_recording_writer *writer;
    struct bb_error error; /* its status is BB_OK until writing fails */
};

static void take_slot(void *context, const struct bb_slot_result *result)
{
    struct bb_recorded_du *du = context;
    bb_beam_loop_take(&du->loop, result);
    if (result->role == BB_ROLE_WEIGHTS && !du->error.status)
        bb_recording_writer_add_sections(du->writer, result->number, result->host, &du->error);
}

/* One worker gives the same file on any host. */
struct bb_recorded_du *bb_recorded_du_create(const struct bb_config *config, int cell, int64_t first_slot,
                                             struct bb_emulator *emulator, struct bb_recording_writer *writer,
                                             struct bb_error *error)
{
    struct bb_recorded_du *du = bb_memory_zeros(sizeof *du, error);
    if (!du)
        return NULL;
    du->cell = config->cells[cell];
    du->cell.downlink.max_layers = 0;
    du->alone = (struct bb_config){.pool = config->pool, .cells = &du->cell, .cell_count = 1};
    du->writer = writer;
    du->loop.emulator = emulator;
    for (int i = 0; i < du->cell.sounding.user_count; i++)
        du->loop.prompt_until = bb_max64(du->loop.prompt_until, first_slot + du->cell.sounding.users[i].period_slots);
    const struct bb_engine_options options = {.on_one_thread = true, .deliver = take_slot, .context = du};
    if (bb_config_override_pool(&du->alone.pool, "cpu:1", NULL, BB_CONFIG_OFFLINE, error) &&
        (du->loop.engine = bb_engine_create(&du->alone, &options, error)))
        return du;
    free(du);
    return NULL;
}

void bb_recorded_du_destroy(struct bb_recorded_du *du)
{
    if (!du)
        return;
    bb_engine_destroy(du->loop.engine);
    bb_beam_loop_free(&du->loop);
    free(du);
}

bool bb_recorded_du_run(struct bb_recorded_du *du, const struct bb_slot_request *request, struct bb_error *error)
{
    if (!bb_beam_loop_steer(&du->loop, request, error) || !bb_error_check(&du->error, error))
        return false;
    bb_emulator_send(du->loop.emulator, request, NULL);
    return bb_beam_loop_sound(&du->loop, request, error);
}
