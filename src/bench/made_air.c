#include "bench/made_air.h"

#include <stdlib.h>

#include "base/memory.h"
#include "emulator/beam_loop.h"

struct bb_made_air {
    const struct bb_cell_config *config;
    struct bb_beam_loop loop; /* it has no engine with category A */
    struct bb_slot_request request;
};

bool bb_sounds_first(const struct bb_sounding *sounding, int user)
{
    const struct bb_srs *first = sounding->users;
    while (first->offset_slots != sounding->users[user].offset_slots)
        first++;
    return first == &sounding->users[user];
}

static void take_result(void *context, const struct bb_slot_result *result)
{
    bb_beam_loop_take(context, result);
}

static bool close_loop(struct bb_made_air *air, struct bb_error *error)
{
    const struct bb_sounding *sounding = &air->config->sounding;
    const struct bb_config one = {.pool = {.devices = {{BB_DEVICE_CPU, 1}}, .device_count = 1},
                                  .cells = (struct bb_cell_config *)air->config,
                                  .cell_count = 1};
    air->loop.prompt_until = INT64_MAX;
    air->loop.engine =
        bb_engine_create(&one, &(struct bb_engine_options){.deliver = take_result, .context = &air->loop}, error);
    bool fine = air->loop.engine != NULL;
    for (int user = 0; fine && user < sounding->user_count; user++) {
        if (!bb_sounds_first(sounding, user))
            continue;
        bb_request_of_users(&air->request, &air->config->cell, sounding->users[user].offset_slots, NULL, 0, sounding);
        bb_emulator_send(air->loop.emulator, &air->request, NULL);
        fine = bb_beam_loop_sound(&air->loop, &air->request, error);
    }
    return fine;
}

struct bb_made_air *bb_made_air_create(const struct bb_cell_config *config, struct bb_emulator_options options,
                                       struct bb_error *error)
{
    struct bb_made_air *air = bb_memory_zeros(sizeof *air, error);
    if (!air)
        return NULL;
    air->config = config;
    options.sounding = config->sounding.user_count ? &config->sounding : NULL;
    options.beams = &config->beamforming.table;
    if ((air->loop.emulator = bb_emulator_create(&config->cell, &options, error)) &&
        (!config->cell.array || close_loop(air, error)))
        return air;
    bb_made_air_destroy(air);
    return NULL;
}

void bb_made_air_destroy(struct bb_made_air *air)
{
    if (!air)
        return;
    bb_beam_loop_free(&air->loop);
    bb_engine_destroy(air->loop.engine);
    bb_emulator_destroy(air->loop.emulator);
    free(air);
}

bool bb_made_air_send(struct bb_made_air *air, const struct bb_slot_request *request, void *samples,
                      struct bb_error *error)
{
    if (air->loop.engine && !bb_beam_loop_steer(&air->loop, request, error))
        return false;
    bb_emulator_send(air->loop.emulator, request, samples);
    return true;
}

void bb_made_air_sound(struct bb_made_air *air, int64_t number, void *samples)
{
    bb_emulator_slot(air->loop.emulator, number, NULL, 0, air->loop.engine ? NULL : samples);
    if (air->loop.engine)
        bb_emulator_srs(air->loop.emulator, samples);
}

size_t bb_made_air_sounding_bytes(const struct bb_cell_config *config)
{
    const struct bb_cell *cell = &config->cell;
    return cell->array ? bb_cell_row_offset(cell, 0, BB_SYMBOLS * cell->array) : bb_cell_slot_bytes(cell);
}
