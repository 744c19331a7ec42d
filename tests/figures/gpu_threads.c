/* gpu_threads CONFIG CELLS SECONDS [TIME_SCALE]: what copies of a cell on GPU 0 take of the engine's thread and of the
 * submitting one, under each setting of BBPOOL_CUDA_GRAPHS.
 *
 * Neither time includes waiting, polling or waking, which a thread that is fully used does not do. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "bench/timing.h"
#include "tests/figures/gpu_snr.h"
#include "tests/support/feed.h"

/* A dry emulation writes no results, and a block that has failed takes less to deliver than a good one. So each set of
 * buffers is given the results that the CPU has for such a slot. */
#define RESULTS (BB_ON(BLOCK_STATUS) | BB_ON(TRACKS) | BB_ON(SINR) | BB_ON(DMRS_STATS) | BB_ON(PUCCH_RESULTS))

struct trial {
    const struct bb_cell_config *cell;
    void *results[BB_BUFFERS];
    int slots, missed, failed_blocks;
};

static void copy_results(const struct trial *trial, void *const *to, void *const *from)
{
    BB_EACH_BIT (buffer, RESULTS)
        if (to[buffer] && from[buffer])
            memcpy(to[buffer], from[buffer], bb_buffer_bytes(&trial->cell->cell, buffer, false));
}

static void keep_results(void *context, const struct fed_slot *slot)
{
    struct trial *trial = context;
    if (slot->outcome == BB_ON_TIME && slot->flow == BB_FLOW_UPLINK)
        copy_results(trial, trial->results, slot->host);
}

static bool decode_on_the_cpu(struct trial *trial, struct bb_config *config, struct bb_error *error)
{
    enum { SLOW_MOTION = 50 };
    BB_EACH_BIT (buffer, RESULTS)
        if (!(trial->results[buffer] = bb_memory_zeros(bb_buffer_bytes(&trial->cell->cell, buffer, false) + 1, error)))
            return false;
    config->cells->fronthaul.time_scale *= SLOW_MOTION;
    struct feed *feed = feed_create(config, gpu_snr_db(trial->cell), error);
    config->cells->fronthaul.time_scale /= SLOW_MOTION;
    bool fine = feed && bb_config_override_pool(&config->pool, "cpu:1", NULL, BB_CONFIG_OFFLINE, error) &&
                feed_config(feed, &config->pool, 1) && feed_start(feed, 0, keep_results, trial, error) &&
                feed_play(feed, 0, error) && feed_finish(feed, error);
    feed_destroy(feed);
    return fine;
}

static void count_slot(void *context, const struct fed_slot *slot)
{
    struct trial *trial = context;
    trial->slots++;
    trial->missed += slot->outcome != BB_ON_TIME;
    trial->failed_blocks += slot->failed_blocks;
    if (slot->failed_blocks)
        copy_results(trial, slot->host, trial->results);
}

struct counts {
    double launches, items, submit_ns;
};

static struct counts counts_of(const struct bb_engine *engine)
{
    const struct bb_sched_counts *own = bb_engine_counts(engine, 0);
    struct counts counts = {.submit_ns =
                                (double)bb_counter_get(&bb_engine_device_stats(engine, 0)->busy_ns[BB_RESOURCE_HOST])};
    for (int step = 0; step < BB_STEPS; step++)
        counts.launches += (double)bb_counter_get(&own->issued[step]);
    counts.items = counts.launches + (double)bb_counter_get(&own->merged);
    return counts;
}

static bool print_row(struct trial *trial, struct feed *feed, const char *graphs, double seconds,
                      struct bb_error *error)
{
    setenv("BBPOOL_CUDA_GRAPHS", graphs, 1);
    trial->slots = trial->missed = trial->failed_blocks = 0;
    if (!feed_start(feed, seconds / 10, count_slot, trial, error))
        return false;
    struct counts before = counts_of(feed_engine(feed));
    int64_t engine_ns = 0;
    feed_time(feed, &engine_ns);
    bool fine = feed_play(feed, seconds, error);
    feed_time(feed, NULL);
    struct counts after = counts_of(feed_engine(feed));
    if (!fine || !feed_finish(feed, error))
        return false;
    printf("  %-9s %9.2f %9.2f %12.1f %8.2f %13d  %d of %d\n", graphs, (double)engine_ns / BB_US / trial->slots,
           (after.submit_ns - before.submit_ns) / BB_US / trial->slots, (after.items - before.items) / trial->slots,
           (after.launches - before.launches) / trial->slots, trial->failed_blocks, trial->missed, trial->slots);
    return true;
}

static double number(const char *text)
{
    char *end;
    double value = strtod(text, &end);
    return end == text || *end ? -1 : value;
}

static bool print_all(int argc, char **argv, struct bb_error *error)
{
    static const char *const settings[] = {"never", "always", "measured"};
    double cells = argc == 4 || argc == 5 ? number(argv[2]) : 0, time_scale = argc == 5 ? number(argv[4]) : 1;
    if (!(cells >= 1 && cells <= FEED_MOST_CELLS && number(argv[3]) >= 0 && time_scale >= 1))
        return bb_invalid(error, "usage: gpu_threads CONFIG CELLS SECONDS [TIME_SCALE]");
    struct bb_config *config = bb_config_load(argv[1], BB_CONFIG_OFFLINE, error);
    if (!config)
        return false;
    struct trial trial = {.cell = config->cells};
    struct feed *feed = NULL;
    bool fine = !getenv("BBPOOL_EMULATION_DRY") || decode_on_the_cpu(&trial, config, error);
    config->cells->fronthaul.time_scale *= time_scale;
    fine = fine && bb_config_override_pool(&config->pool, "cuda:0", NULL, BB_CONFIG_OFFLINE, error) &&
           (feed = feed_create(config, gpu_snr_db(trial.cell), error));
    if (fine) {
        feed_config(feed, &config->pool, (int)cells);
        printf("%d copies of %s at a time_scale of %g. The first four figures are for each slot of each cell.\n"
               "  GRAPHS    ENGINE_US SUBMIT_US INSTRUCTIONS LAUNCHES FAILED_BLOCKS  MISSED\n",
               (int)cells, argv[1], trial.cell->fronthaul.time_scale);
    }
    for (int i = 0; fine && i < BB_COUNT(settings); i++)
        fine = print_row(&trial, feed, settings[i], number(argv[3]), error);
    feed_destroy(feed);
    BB_EACH_BIT (buffer, RESULTS)
        free(trial.results[buffer]);
    bb_config_free(config);
    return fine;
}

int main(int argc, char **argv)
{
    struct bb_error error;
    setlinebuf(stdout); /* so that a run that is cut short leaves what it has */
    return print_all(argc, argv, &error) ? bb_finish_output() : bb_report_error(&error);
}
