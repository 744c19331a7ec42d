#include "emulator/beam_loop.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

struct bb_late_srs {
    struct bb_late_srs *next;
    struct bb_slot_request request;
    char samples[];
};

/* The last SRS symbol's window must close before work on the weights begins. */
int bb_sounding_lag_slots(const struct bb_cell_config *config)
{
    int lag_us = config->cell.array ? config->fronthaul.wire.ta4_srs.max_us + config->weights_lead_us : 0;
    return 1 + bb_ceil_div(lag_us, (int)(bb_cell_slot_ns(&config->cell) / BB_US));
}

bool bb_beam_loop_take(struct bb_beam_loop *loop, const struct bb_slot_result *result)
{
    if (result->role == BB_ROLE_WEIGHTS)
        loop->out_of_memory |=
            !bb_emulator_steer(loop->emulator, &bb_engine_cell_config(loop->engine, result->cell)->cell, result->host,
                               result->number, true);
    return result->role != BB_ROLE_DATA;
}

static size_t srs_bytes(const struct bb_beam_loop *loop)
{
    return bb_cell_row_offset(&bb_engine_cell_config(loop->engine, bb_engine_srs(loop->engine, 0))->cell, BB_SYMBOLS,
                              0);
}

static void drop_first(struct bb_beam_loop *loop)
{
    struct bb_late_srs *first = loop->first;
    loop->first = first->next;
    free(first);
}

static bool run_alone(struct bb_beam_loop *loop, int place, const struct bb_slot_request *request, const void *samples,
                      struct bb_error *error)
{
    if (!bb_engine_drain(loop->engine, 0, error))
        return false;
    struct bb_slot *slot = bb_engine_reserve(loop->engine, place);
    if (samples)
        memcpy(bb_slot_samples(slot), samples, srs_bytes(loop));
    bb_engine_begin_request(loop->engine, slot, request, NULL);
    bb_engine_arrived(loop->engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    return bb_engine_drain(loop->engine, 0, error);
}

static bool has_come(const struct bb_beam_loop *loop, int64_t srs_slot, int64_t number)
{
    return srs_slot < loop->prompt_until ||
           srs_slot + bb_sounding_lag_slots(bb_engine_cell_config(loop->engine, 0)) <= number;
}

bool bb_beam_loop_steer(struct bb_beam_loop *loop, const struct bb_slot_request *request, struct bb_error *error)
{
    int weights = bb_engine_weights(loop->engine, 0);
    for (; loop->first && has_come(loop, loop->first->request.number, request->number); drop_first(loop))
        if (!run_alone(loop, bb_engine_srs(loop->engine, 0), &loop->first->request, loop->first->samples, error))
            return false;
    if (weights == BB_NONE || !(request->counts[BB_PUSCH] + request->counts[BB_PUCCH]))
        return true;
    return run_alone(loop, weights, request, NULL, error) && (!loop->out_of_memory || bb_fail(error, "out of memory"));
}

bool bb_beam_loop_sound(struct bb_beam_loop *loop, const struct bb_slot_request *request, struct bb_error *error)
{
    if (!request->counts[BB_SRS] || bb_engine_srs(loop->engine, 0) == BB_NONE)
        return true;
    struct bb_late_srs *srs = bb_memory_zeros(sizeof *srs + srs_bytes(loop), error);
    if (!srs)
        return false;
    srs->request = *request;
    bb_emulator_srs(loop->emulator, srs->samples);
    *(loop->first ? &loop->last->next : &loop->first) = srs;
    loop->last = srs;
    return true;
}

void bb_beam_loop_free(struct bb_beam_loop *loop)
{
    while (loop->first)
        drop_first(loop);
}
