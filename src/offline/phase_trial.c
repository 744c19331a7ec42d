#include "offline/phase_trial.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"

enum {
    DECISIVE_BLOCKS = 3, /* of a lead */
    MOST_SLOTS = 20,     /* with good blocks. Carriers that are still level by then are as good as each other */
};

/* A wrong term that does no harm still shows as a frequency offset. */
static bool wins_tie(const struct bb_phase_contender *own, const struct bb_phase_contender *other)
{
    const struct bb_phase_trial *trial = own->trial;
    if (own->good_blocks != other->good_blocks)
        return own->good_blocks > other->good_blocks;
    return !(trial->configured && other == trial->contenders) && own->offsets_hz < other->offsets_hz;
}

static void score_slot(void *context, const struct bb_slot_result *result)
{
    struct bb_phase_contender *own = context;
    struct bb_phase_trial *trial = own->trial;
    int good = 0;
    for (const struct bb_block *block = result->blocks; block < result->blocks + result->block_count; block++) {
        float offset_hz = block->measured.frequency_offset_hz;
        good += block->crc_ok;
        own->offsets_hz += block->crc_ok && !isnan(offset_hz) ? fabsf(offset_hz) : 0;
    }
    own->good_blocks += good;
    if (trial->count > 1 && trial->best &&
        (good == trial->best_good ? !wins_tie(own, trial->best) : good < trial->best_good))
        return;
    trial->best = own;
    trial->best_good = good;
    trial->options.deliver(trial->options.context, result);
}

bool bb_phase_trial_start(struct bb_phase_trial *trial, const struct bb_config *config, const int64_t *carriers_hz,
                          int count, bool configured, const struct bb_engine_options *options, struct bb_error *error)
{
    *trial = (struct bb_phase_trial){.leader = trial->contenders, .options = *options, .configured = configured};
    for (struct bb_phase_contender *own = trial->contenders; trial->count < count; own++, trial->count++) {
        struct bb_engine_options scored = *options;
        scored.deliver = score_slot;
        scored.context = own;
        *own = (struct bb_phase_contender){trial, .carrier_hz = carriers_hz[trial->count]};
        config->cells->cell.carrier_hz = own->carrier_hz;
        if ((own->engine = bb_engine_create(config, &scored, error)))
            continue;
        if (trial->count)
            bb_log(BB_LOG_WARNING, "not trying the recording with other phase terms: %s", error->message);
        break;
    }
    return trial->count > 0;
}

void bb_phase_trial_free(struct bb_phase_trial *trial)
{
    for (int i = 0; i < BB_MOST_CARRIERS; i++)
        bb_engine_destroy(trial->contenders[i].engine);
}

static void drop_losers(struct bb_phase_trial *trial)
{
    struct bb_phase_contender *leader = NULL, *end = trial->contenders + BB_MOST_CARRIERS;
    for (struct bb_phase_contender *own = trial->contenders; own < end; own++)
        if (own->engine && (!leader || wins_tie(own, leader)))
            leader = own;
    trial->leader = leader;
    for (struct bb_phase_contender *own = trial->contenders; own < end; own++)
        if (own->engine && own != leader &&
            (trial->good_slots >= MOST_SLOTS || leader->good_blocks - own->good_blocks >= DECISIVE_BLOCKS)) {
            bb_engine_destroy(own->engine);
            own->engine = NULL;
            trial->count--;
        }
}

bool bb_phase_trial_run(struct bb_phase_trial *trial, struct bb_slot *slot, int64_t number,
                        const struct bb_grant *grants, int count, struct bb_error *error)
{
    struct bb_slot *slots[BB_MOST_CARRIERS] = {0};
    size_t bytes = bb_cell_row_offset(&bb_engine_cell_config(trial->leader->engine, 0)->cell, BB_SYMBOLS, 0);
    for (int i = 0; i < BB_MOST_CARRIERS; i++)
        if (&trial->contenders[i] == trial->leader) {
            slots[i] = slot;
        } else if (trial->contenders[i].engine) {
            slots[i] = bb_engine_reserve(trial->contenders[i].engine, 0);
            memcpy(bb_slot_samples(slots[i]), bb_slot_samples(slot), bytes);
        }
    trial->best = NULL;
    for (int i = 0; i < BB_MOST_CARRIERS; i++) {
        struct bb_engine *engine = trial->contenders[i].engine;
        if (!engine)
            continue;
        bb_engine_begin(engine, slots[i], number, grants, count);
        bb_engine_arrived(engine, slots[i], BB_ALL_SYMBOLS, bb_now_ns(), 0);
        if (!bb_engine_drain(engine, 0, error))
            return false;
    }
    trial->good_slots += trial->best_good > 0;
    drop_losers(trial);
    return true;
}
