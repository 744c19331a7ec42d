/* The live downlink: slots begin by the radio's clock, and go to the transmitter if they are ready in time. */
#include <string.h>

#include "base/clock.h"
#include "engine/live_state.h"
#include "engine/state.h"
#include "nr/pattern.h"

/* How long the clock runs on after the last uplink slot, beyond the pattern's period and the lead. */
enum { FREEWHEEL_SLOTS = 20 };

static int64_t scaled_ns(const struct bb_cell_config *config, int us)
{
    return (int64_t)(us * config->fronthaul.time_scale * BB_US);
}

bool bb_live_make_outlet(struct bb_live *live, int cell, struct bb_error *error)
{
    int place = bb_engine_downlink(live->engine, cell);
    struct bb_engine_cell *downlink = place == BB_NONE ? NULL : live->engine->made[place];
    return !downlink || downlink->outlet ||
           (downlink->outlet = bb_outlet_create(live->transmitter, &downlink->config, error));
}

static void begin_slot(struct bb_live *live, struct bb_engine_cell *cell, int64_t number, int64_t release_ns,
                       int64_t now_ns)
{
    const struct bb_cell_config *config = &cell->config;
    bool late = now_ns > release_ns + scaled_ns(config, config->deadline_us);
    struct bb_slot *slot = late ? NULL : bb_engine_reserve(live->engine, cell->place);
    if (!slot) {
        bb_counter_add(&cell->stats->unsent[late ? BB_UNSENT_LATE : BB_UNSENT_NO_BUFFER], 1);
        return;
    }
    bb_engine_begin(live->engine, slot, number, config->users, config->user_count);
    for (int i = 0; i < config->user_count; i++) {
        size_t bytes;
        uint8_t *payload = bb_slot_payload(slot, i, &bytes);
        bb_test_pattern(&config->cell, number, config->users[i].rnti, payload, bytes);
    }
    bb_engine_arrived(live->engine, slot, BB_ALL_SYMBOLS, release_ns, 0);
    live->arrivals = true;
}

static int64_t release(struct bb_live *live, struct bb_live_cell *cell, int64_t now_ns)
{
    struct bb_engine_cell *downlink = live->engine->cells[cell->downlink];
    const struct bb_cell_config *config = &downlink->config;
    const struct bb_air_clock *clock = bb_assembler_clock(cell->assembler);
    int64_t lead_ns = scaled_ns(config, config->downlink.lead_us), lead = lead_ns / bb_max64(clock->slot_ns, 1) + 1;
    int64_t last = clock->number + (int64_t)strlen(config->cell.tdd_pattern) + lead + FREEWHEEL_SLOTS;
    if (!clock->running || atomic_load(&cell->stopped)) {
        cell->clock_epoch = 0;
        return BB_NEVER;
    }
    /* Nothing is owed for the time in which there was no radio, or the cell was stopped. */
    if (cell->clock_epoch != clock->epoch || cell->next_downlink < clock->number - FREEWHEEL_SLOTS)
        cell->next_downlink = clock->number + (now_ns + lead_ns - clock->start_ns) / clock->slot_ns + 1;
    cell->clock_epoch = clock->epoch;
    for (; cell->next_downlink <= last; cell->next_downlink++) {
        int64_t release_ns = bb_air_clock_start(clock, cell->next_downlink) - lead_ns;
        if (!bb_cell_config_users_in(config, cell->next_downlink))
            continue;
        if (release_ns > now_ns)
            return release_ns;
        begin_slot(live, downlink, cell->next_downlink, release_ns, now_ns);
    }
    return BB_NEVER;
}

int64_t bb_live_release_downlinks(struct bb_live *live)
{
    int64_t next_ns = BB_NEVER, now_ns = bb_now_ns();
    for (int i = 0; i < live->cell_count && !atomic_load(&live->stopping); i++)
        if (live->cells[i]->downlink != BB_NONE)
            next_ns = bb_min64(next_ns, release(live, live->cells[i], now_ns));
    return next_ns;
}

void bb_live_send(struct bb_live *live, const struct bb_slot_result *result)
{
    struct bb_engine_cell *cell = live->engine->cells[result->cell];
    bool any = false;
    for (int i = 0; i < result->block_count; i++)
        any |= result->blocks[i].crc_ok;
    if (any)
        bb_outlet_send(cell->outlet,
                       &(struct bb_outgoing){
                           .number = result->number,
                           .samples = result->host[BB_BUFFER_SAMPLES],
                           .first_ns = result->deadline_ns,
                           .last_ns = result->deadline_ns + scaled_ns(&cell->config, cell->config.downlink.deadline_us),
                           .stats = cell->stats,
                           .lent = result->lent,
                       });
    else if (result->outcome != BB_GIVEN_UP)
        bb_counter_add(&cell->stats->unsent[result->outcome == BB_LATE ? BB_UNSENT_LATE : BB_UNSENT_UNSOUNDED], 1);
}
