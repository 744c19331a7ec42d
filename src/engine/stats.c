#include "engine/stats.h"

#include "base/clock.h"
#include "kernels/ofdm/bfp.h"

const char *const bb_sic_outcome_names[] = {"done", "skipped", "dropped"};

const struct bb_bounds bb_latency_bounds = {1e-9,
                                            15,
                                            {125 * BB_US, 250 * BB_US, 500 * BB_US, 750 * BB_US, BB_MS, 1500 * BB_US,
                                             2 * BB_MS, 3 * BB_MS, 5 * BB_MS, 10 * BB_MS, 25 * BB_MS, 50 * BB_MS,
                                             100 * BB_MS, 250 * BB_MS, BB_SECOND}};

const struct bb_bounds bb_slack_bounds = {1e-9,
                                          14,
                                          {-10 * BB_MS, -BB_MS, -250 * BB_US, 0, 125 * BB_US, 250 * BB_US, 500 * BB_US,
                                           BB_MS, 1500 * BB_US, 2 * BB_MS, 4 * BB_MS, 10 * BB_MS, 100 * BB_MS,
                                           BB_SECOND}};

const struct bb_bounds bb_sinr_bounds = {0.1, 14, {-100, -50, 0, 30, 60, 90, 120, 150, 180, 210, 250, 300, 350, 400}};

void bb_stats_count_slot(struct bb_cell_stats *stats, const struct bb_group *group, const struct bb_block *common)
{
    if (group->given_up) {
        bb_counter_add(&stats->losses[common->loss], 1);
    } else {
        bb_histogram_add(&stats->latency_ns, common->latency_ns);
        bb_buckets_add(&stats->latency, &bb_latency_bounds, bb_max64(common->latency_ns, 0));
        bb_buckets_add(&stats->slack, &bb_slack_bounds, group->deadline_ns - group->air_end_ns - common->latency_ns);
    }
    bb_counter_add(&stats->slots[common->outcome], 1);
}

void bb_stats_count_results(struct bb_cell_stats *stats, const struct bb_results *results)
{
    const struct bb_block *blocks = results->blocks;
    bb_counter_add(&stats->ports_sounded, (uint64_t)results->ports_sounded);
    bb_counter_add(&stats->ports_lost, (uint64_t)results->ports_lost);
    for (const struct bb_block *block = blocks; block < blocks + results->block_count; block++) {
        const struct bb_user_freshness user = {(uint16_t)block->rnti, (uint16_t)block->freshness};
        atomic_store_explicit(&stats->freshness[block - blocks], user, memory_order_relaxed);
        bb_counter_add(&stats->blocks_unsounded, block->freshness == BB_SOUNDING_NONE);
        bb_counter_add(&stats->blocks_stale, block->freshness == BB_SOUNDING_STALE);
        if (block->uci && !block->tb_bits) /* it has no transport block */
            continue;
        bb_counter_add(block->outcome == BB_GIVEN_UP ? &stats->blocks_given_up
                       : block->crc_ok               ? &stats->blocks_ok
                                                     : &stats->blocks_failed,
                       1);
        bb_counter_add(&stats->blocks_undetected, !block->crc_ok && block->measured.taken && !block->measured.detected);
        bb_counter_add(&stats->blocks_saved, block->saved_by_sic);
        bb_counter_add(&stats->bits_ok, block->crc_ok ? (uint64_t)block->tb_bits : 0);
        if (results->cell->direction == BB_UPLINK && block->outcome != BB_GIVEN_UP)
            bb_buckets_add(&stats->sinr, &bb_sinr_bounds, lrintf(10 * fminf(block->sinr_db, 100)));
    }
}

void bb_stats_count_clips(struct bb_cell_stats *stats, const struct bb_cell *cell, const uint32_t *clips,
                          struct bb_span symbols)
{
    /* With sums of a fixed number, the compiler uses vectors. A slot has fewer than 2^32 values. */
    enum { SUMS = 8 };
    uint32_t sums[SUMS] = {0}, sum = 0;
    const uint32_t *end = clips + (ptrdiff_t)symbols.end * bb_clip_columns(cell);
    clips += (ptrdiff_t)symbols.first * bb_clip_columns(cell);
    for (; end - clips >= SUMS; clips += SUMS)
        for (int i = 0; i < SUMS; i++)
            sums[i] += clips[i];
    for (int i = 0; i < SUMS; i++)
        sum += sums[i] + (i < end - clips ? clips[i] : 0);
    bb_counter_add(&stats->clipped, sum);
}

static float power_of_samples(const int16_t *values)
{
    enum { SAMPLES = BB_FFT_STEP };
    int64_t sum = 0;
    for (int k = 0; k < 2 * SAMPLES; k++)
        sum += values[k] * values[k];
    return (float)sum / SAMPLES;
}

/* Of PRBs from all over the carrier, since users may have only part of it. */
static float power_of_prbs(const struct bb_cell *cell, const uint8_t *row)
{
    int count = bb_min(cell->prbs, 8);
    float sum = 0;
    for (int i = 0; i < count; i++) {
        const uint8_t *prb = row + bb_cell_prb_offset(cell, 0, 0, (2 * i + 1) * cell->prbs / (2 * count));
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            sum += bb_cpower(bb_prb_element(bb_prb_format_of(cell), prb, k));
    }
    return sum / (float)(count * BB_SUBCARRIERS);
}

void bb_stats_sample_power(struct bb_cell_stats *stats, const struct bb_cell *cell, const void *rows, int symbol)
{
    enum { ANTENNAS = 8, MEMORY = 8, ONE_IN = 8 };
    static const float SILENCE = 1e-12f; /* -120 dBFS */
    /* The samples are not in the cache, so once every antenna has a figure most slots are left out. */
    uint64_t slots = 0;
    for (int outcome = 0; outcome < BB_OUTCOMES; outcome++)
        slots += bb_counter_get(&stats->slots[outcome]);
    bool known = atomic_load_explicit(&stats->power[0], memory_order_relaxed) > 0; /* its turn comes last */
    if (known && (slots + (uint64_t)cell->pci) % ONE_IN != 0)
        return;
    for (int i = 0; i < bb_min(cell->antennas, ANTENNAS); i++) {
        int antenna = stats->next_antenna = (stats->next_antenna + 1) % cell->antennas;
        const char *row = (const char *)rows + bb_cell_row_offset(cell, symbol, antenna);
        float power = cell->split == BB_SPLIT_8 ? power_of_samples((const int16_t *)row)
                                                : power_of_prbs(cell, (const uint8_t *)row);
        power = fmaxf(power / 0x1p30f, SILENCE);
        float before = atomic_load_explicit(&stats->power[antenna], memory_order_relaxed);
        atomic_store_explicit(&stats->power[antenna], before > 0 ? before + (power - before) / MEMORY : power,
                              memory_order_relaxed);
    }
}
