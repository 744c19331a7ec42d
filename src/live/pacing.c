#include "live/pacing.h"

#include <string.h>

#include "live/downlink.h"
#include "live/grants.h"
#include "live/lockstep.h"
#include "live/state.h"

/* How long the clock runs on after the last uplink slot, beyond the pattern's period and the lead. */
enum { HOLDOVER_SLOTS = 20 };

/* By the system's clock, the most slots that are counted as late after this thread was held up. */
enum { OWED_SLOTS = 20000 };

static struct bb_air_clock clock_of(const struct bb_live_cell *cell, enum bb_direction direction)
{
    struct bb_air_clock clock = *cell->port->ops->clock(cell->port);
    clock.start_ns += direction == BB_DOWNLINK ? cell->port->n_ta_offset_ns : 0;
    return clock;
}

static int64_t last_trusted_slot(const struct bb_cell_config *config, const struct bb_air_clock *clock, int64_t lead_ns)
{
    return clock->number + (int64_t)strlen(config->cell.tdd_pattern) + lead_ns / clock->slot_ns + 1 + HOLDOVER_SLOTS;
}

/* Tells the cell's MAC of the slot that is mac.slots_ahead away. */
static int64_t indicate_slot(struct bb_live_cell *cell, int64_t now_ns)
{
    const struct bb_air_clock *clock = cell->port->ops->clock(cell->port);
    struct bb_cursor *cursor = &cell->indicating;
    if (!cell->requests || !clock->running || atomic_load(&cell->stopped)) {
        cursor->epoch = 0;
        return BB_NEVER;
    }
    int64_t lead_ns = cell->config->mac.slots_ahead * clock->slot_ns,
            last = last_trusted_slot(cell->config, clock, lead_ns);
    int64_t due = bb_min64(clock->number + (now_ns + lead_ns - clock->start_ns) / clock->slot_ns, last);
    if (cursor->epoch != clock->epoch || due >= cursor->next) {
        bb_request_queue_announce(cell->requests, due, cursor->epoch != clock->epoch);
        *cursor = (struct bb_cursor){due + 1, clock->epoch};
    }
    return cursor->next > last ? BB_NEVER : bb_air_clock_start(clock, cursor->next) - lead_ns;
}

/* The cursor is one of the cell's: of a direction, or for its PRACH. */
static int64_t pace(struct bb_live *live, struct bb_live_cell *cell, struct bb_cursor *cursor, int64_t now_ns)
{
    bool prach = cursor == &cell->asking_prach, uplink = cursor != &cell->cursors[BB_DOWNLINK];
    const struct bb_air_clock own_clock = clock_of(cell, uplink ? BB_UPLINK : BB_DOWNLINK), *clock = &own_clock;
    int64_t notice_ns = prach ? cell->port->prach_notice_ns : cell->port->uplink_notice_ns;
    if ((uplink ? !notice_ns : cell->downlink == BB_NONE) || !clock->running || atomic_load(&cell->stopped)) {
        cursor->epoch = 0;
        return BB_NEVER;
    }
    const struct bb_cell_config *config = uplink ? cell->config : bb_engine_cell_config(live->engine, cell->downlink);
    int64_t lead_ns = !uplink                        ? bb_scaled_ns(config, config->downlink.lead_us)
                      : config->cell.array && !prach ? bb_scaled_ns(config, config->weights_lead_us)
                                                     : notice_ns;
    int64_t last = last_trusted_slot(config, clock, lead_ns);
    /* Nothing is owed for the time in which there was no radio, or the cell was stopped. */
    if (cursor->epoch != clock->epoch ||
        cursor->next < clock->number - (config->fronthaul.wire.clock == BB_CLOCK_SYSTEM ? OWED_SLOTS : HOLDOVER_SLOTS))
        cursor->next = clock->number + (now_ns + lead_ns - clock->start_ns) / clock->slot_ns + 1;
    cursor->epoch = clock->epoch;
    for (; cursor->next <= last; cursor->next++) {
        int64_t start_ns = bb_air_clock_start(clock, cursor->next);
        if (start_ns - lead_ns > now_ns)
            return start_ns - lead_ns;
        int64_t again_ns = uplink && !prach ? bb_live_ask(cell, cursor->next, start_ns, now_ns) : 0;
        if (again_ns)
            return again_ns;
        if (prach && bb_cell_config_has_work_in(config, cursor->next))
            bb_live_ask_for_prach(cell, cursor->next, start_ns);
        else if (!uplink && bb_cell_config_has_work_in(config, cursor->next))
            bb_live_begin_downlink(live, cell, config, cursor->next, start_ns - lead_ns, now_ns);
    }
    return BB_NEVER;
}

int64_t bb_live_pace(struct bb_live *live, int64_t now_ns)
{
    int64_t next_ns = BB_NEVER;
    live->lockstep_cells = 0;
    for (int i = 0; i < live->cell_count && !atomic_load(&live->stopping); i++) {
        if (live->cells[i]->port->lockstep) {
            live->lockstep_cells++;
            next_ns = bb_min64(next_ns, bb_lockstep_pace(live, live->cells[i], now_ns));
            continue;
        }
        live->cells[i]->lockstep.running = false;
        next_ns = bb_min64(next_ns, indicate_slot(live->cells[i], now_ns));
        for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
            next_ns = bb_min64(next_ns, pace(live, live->cells[i], &live->cells[i]->cursors[direction], now_ns));
        next_ns = bb_min64(next_ns, pace(live, live->cells[i], &live->cells[i]->asking_prach, now_ns));
    }
    return next_ns;
}
