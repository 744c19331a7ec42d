#include "live/live.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "live/downlink.h"
#include "live/pacing.h"
#include "live/reload.h"
#include "live/state.h"
#include "live/uplink.h"
#include "live/weights.h"

/* At the end, the slots that are still on the air are waited for no longer than this. */
static const int64_t CLOSING_NS = 2 * BB_SECOND;

enum { MOST_STEPS = 4 }; /* between two looks at the sockets */

static void take_slot(void *context, const struct bb_slot_result *result)
{
    struct bb_live *live = context;
    if (result->direction == BB_DOWNLINK)
        bb_live_send(live, result);
    else if (result->role == BB_ROLE_WEIGHTS)
        bb_live_send_weights(live, result);
    else if (result->role == BB_ROLE_SRS)
        bb_live_pass_srs(live, result);
    else if (result->block_count + result->results->pucch_count + result->results->preamble_count > 0)
        live->options.deliver(live->options.context, result);
    if (result->tag)
        bb_tti_finish(result->tag, result);
}

struct bb_live *bb_live_create(struct bb_config *config, const struct bb_live_options *options, struct bb_error *error)
{
    struct bb_live *live = bb_memory_zeros(sizeof *live, error);
    struct bb_engine_options engine = {.live = true, .deliver = take_slot, .context = live};
    if (live)
        live->options = *options;
    if (live && pthread_mutex_init(&live->lock, NULL) == 0 &&
        (live->engine = bb_engine_create(config, &engine, error)) &&
        (live->fronthaul = bb_fronthaul_create(bb_engine_wake_fd(live->engine), &config->packets, error)) &&
        bb_live_load_first(live, config, error))
        return live;
    bb_live_destroy(live);
    bb_config_free(config);
    return NULL;
}

void bb_live_destroy(struct bb_live *live)
{
    if (!live)
        return;
    bb_fronthaul_destroy(live->fronthaul);
    bb_live_free_ports(live, true);
    bb_engine_destroy(live->engine);
    bb_config_free(live->config);
    free(live);
}

static void poll_port(struct bb_live *live, struct bb_radio_port *port)
{
    if (port && !port->lockstep)
        live->poll_ns = bb_min64(live->poll_ns, port->ops->poll(port));
}

/* The engine's loop: wait, take what the radios have, begin the slots whose time has come, and step the engine. */
static bool take_turn(struct bb_live *live, int64_t until_ns, struct bb_error *error)
{
    bool woken;
    until_ns = bb_min64(bb_min64(until_ns, live->pace_ns), bb_min64(live->poll_ns, live->step_ns));
    if (!bb_fronthaul_wait(live->fronthaul, until_ns, &woken, error))
        return false;
    bool called = bb_live_answer_call(live);
    live->poll_ns = BB_NEVER;
    for (int i = 0; i < live->cell_count; i++) {
        poll_port(live, live->cells[i]->port);
        poll_port(live, live->cells[i]->srs_port);
    }
    live->pace_ns = bb_live_pace(live, bb_now_ns());
    if (!live->step_due && !woken && !called && bb_now_ns() < live->step_ns)
        return true;
    for (int steps = 0; steps == 0 || (live->step_due && steps < MOST_STEPS); steps++) {
        live->step_due = false;
        if (!(live->lockstep_cells == live->cell_count ? bb_engine_step_and_work
                                                       : bb_engine_step)(live->engine, &live->step_ns, error))
            return false;
        if (live->lockstep_cells)
            live->pace_ns = bb_live_pace(live, bb_now_ns());
    }
    live->step_ns = live->step_due ? 0 : live->step_ns;
    return true;
}

/* What waits in the ports is in flight, and so is the rest of a slot that has begun. */
static bool finish_receiving(struct bb_live *live, struct bb_error *error)
{
    int64_t limit_ns = bb_now_ns() + CLOSING_NS;
    do {
        if (!take_turn(live, live->closing ? limit_ns : 0, error))
            return false;
        live->closing |= live->poll_ns != 0 || bb_now_ns() > limit_ns - CLOSING_NS / 2;
    } while (live->poll_ns != BB_NEVER && bb_now_ns() < limit_ns);
    return true;
}

static bool run(struct bb_live *live, struct bb_error *error)
{
    bool fine = true;
    while (fine && !atomic_load(&live->stopping) && !bb_engine_fatal_error(live->engine))
        fine = take_turn(live, BB_NEVER, error);
    atomic_store(&live->stopping, true);
    bb_fronthaul_hurry(live->fronthaul);
    fine = fine && finish_receiving(live, error);
    for (int i = 0; i < live->cell_count; i++)
        bb_live_flush_ports(live->cells[i]);
    if (!bb_engine_drain(live->engine, 0, error) || !fine)
        return false;
    if (bb_engine_fatal_error(live->engine))
        *error = *bb_engine_fatal_error(live->engine);
    return error->status == BB_OK;
}

static void *run_thread(void *argument)
{
    struct bb_live *live = argument;
    pthread_setname_np(pthread_self(), "bb-engine");
    run(live, &live->error);
    atomic_store(&live->ended, true);
    atomic_store(&live->running, false);
    eventfd_write(live->ended_fd, 1);
    return NULL;
}

bool bb_live_start(struct bb_live *live, int ended_fd, struct bb_error *error)
{
    live->ended_fd = ended_fd;
    atomic_store(&live->running, true);
    if (bb_thread_start(&live->thread, "the engine's thread", run_thread, live, error))
        return true;
    atomic_store(&live->running, false);
    return false;
}

void bb_live_stop(struct bb_live *live)
{
    atomic_store(&live->stopping, true);
    bb_live_nudge(live);
}

bool bb_live_has_ended(const struct bb_live *live)
{
    return atomic_load(&live->ended);
}

bool bb_live_finish(struct bb_live *live, struct bb_error *error)
{
    pthread_join(live->thread, NULL);
    *error = live->error;
    return error->status == BB_OK;
}

const struct bb_config *bb_live_config(const struct bb_live *live)
{
    return live->config;
}

struct bb_live_cell *bb_live_cell(const struct bb_live *live, int index)
{
    return live->cells[index];
}

const struct bb_engine *bb_live_engine(const struct bb_live *live)
{
    return live->engine;
}

struct bb_fronthaul *bb_live_fronthaul(const struct bb_live *live)
{
    return live->fronthaul;
}

pthread_t bb_live_thread(const struct bb_live *live)
{
    return live->thread;
}
