#include "offline/phase_search.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"

enum {
    DECISIVE_BLOCKS = 3, /* of a lead */
    MOST_SLOTS = 20,     /* with good blocks. Carriers that are still level by then are as good as each other */
    STRONG_PUCCH_DB = 3, /* an SINR that no false alarm has */
};

#define CLEARLY_MORE_POWER 1.25

/* A PUCCH may be detected under a wrong term, even with wrong bits, but its symbols then add up to less. */
static double power_of_pucchs(const struct bb_results *results)
{
    double sum = 0;
    for (const struct bb_pucch_result *pucch = results->pucchs; pucch < results->pucchs + results->pucch_count; pucch++)
        sum += pucch->sinr_db > STRONG_PUCCH_DB ? pow(10, pucch->power_dbfs / 10.0) : 0;
    return sum;
}

/* A wrong term that does no harm still shows as a frequency offset. */
static bool wins_tie(const struct bb_phase_hypothesis *own, const struct bb_phase_hypothesis *other)
{
    const struct bb_phase_search *search = own->search;
    if (own->good_blocks != other->good_blocks)
        return own->good_blocks > other->good_blocks;
    if (fmax(own->pucch_power, other->pucch_power) > CLEARLY_MORE_POWER * fmin(own->pucch_power, other->pucch_power))
        return own->pucch_power > other->pucch_power;
    return !(search->configured && other == search->hypotheses) && own->offsets_hz < other->offsets_hz;
}

static void score_slot(void *context, const struct bb_slot_result *result)
{
    struct bb_phase_hypothesis *own = context;
    struct bb_phase_search *search = own->search;
    int good = 0;
    for (const struct bb_block *block = result->blocks; block < result->blocks + result->block_count; block++) {
        float offset_hz = block->measured.frequency_offset_hz;
        good += block->crc_ok;
        own->offsets_hz += block->crc_ok && !isnan(offset_hz) ? fabsf(offset_hz) : 0;
    }
    own->good_blocks += good;
    own->pucch_power += search->count > 1 ? power_of_pucchs(result->results) : 0;
    if (search->count > 1 && search->best &&
        (good == search->best_good ? !wins_tie(own, search->best) : good < search->best_good))
        return;
    search->best = own;
    search->best_good = good;
    search->options.deliver(search->options.context, result);
}

bool bb_phase_search_start(struct bb_phase_search *search, const struct bb_config *config, const int64_t *carriers_hz,
                           int count, bool configured, const struct bb_engine_options *options, struct bb_error *error)
{
    *search = (struct bb_phase_search){.leader = search->hypotheses, .options = *options, .configured = configured};
    for (struct bb_phase_hypothesis *own = search->hypotheses; search->count < count; own++, search->count++) {
        struct bb_engine_options scored = *options;
        scored.deliver = score_slot;
        scored.context = own;
        *own = (struct bb_phase_hypothesis){search, .carrier_hz = carriers_hz[search->count]};
        config->cells->cell.carrier_hz = own->carrier_hz;
        if ((own->engine = bb_engine_create(config, &scored, error)))
            continue;
        if (search->count)
            bb_log(BB_LOG_WARNING, "not trying the recording with other phase terms: %s", error->message);
        break;
    }
    return search->count > 0;
}

void bb_phase_search_free(struct bb_phase_search *search)
{
    for (int i = 0; i < BB_MOST_CARRIERS; i++)
        bb_engine_destroy(search->hypotheses[i].engine);
}

static void drop_losers(struct bb_phase_search *search)
{
    struct bb_phase_hypothesis *leader = NULL, *end = search->hypotheses + BB_MOST_CARRIERS;
    for (struct bb_phase_hypothesis *own = search->hypotheses; own < end; own++)
        if (own->engine && (!leader || wins_tie(own, leader)))
            leader = own;
    search->leader = leader;
    for (struct bb_phase_hypothesis *own = search->hypotheses; own < end; own++)
        if (own->engine && own != leader &&
            (search->good_slots >= MOST_SLOTS || leader->good_blocks - own->good_blocks >= DECISIVE_BLOCKS)) {
            bb_engine_destroy(own->engine);
            own->engine = NULL;
            search->count--;
        }
}

bool bb_phase_search_run(struct bb_phase_search *search, struct bb_slot *slot, const struct bb_slot_request *request,
                         struct bb_error *error)
{
    struct bb_slot *slots[BB_MOST_CARRIERS] = {0};
    size_t bytes = bb_cell_row_offset(&bb_engine_cell_config(search->leader->engine, 0)->cell, BB_SYMBOLS, 0);
    for (int i = 0; i < BB_MOST_CARRIERS; i++)
        if (&search->hypotheses[i] == search->leader) {
            slots[i] = slot;
        } else if (search->hypotheses[i].engine) {
            slots[i] = bb_engine_reserve(search->hypotheses[i].engine, 0);
            memcpy(bb_slot_samples(slots[i]), bb_slot_samples(slot), bytes);
        }
    search->best = NULL;
    for (int i = 0; i < BB_MOST_CARRIERS; i++) {
        struct bb_engine *engine = search->hypotheses[i].engine;
        if (!engine)
            continue;
        bb_engine_begin_request(engine, slots[i], request, NULL);
        bb_engine_arrived(engine, slots[i], BB_ALL_SYMBOLS, bb_now_ns(), 0);
        if (!bb_engine_drain(engine, 0, error))
            return false;
    }
    search->good_slots += search->best_good > 0;
    drop_losers(search);
    return true;
}
