#include "bench/scaling.h"

#include <jansson.h>

static const struct {
    int antennas, users;
} sizes[] = {{16, 4}, {32, 8}, {64, 16}, {128, 32}, {256, 32}};

enum { SIZES = BB_COUNT(sizes), ROUNDS = 3, PRBS = 273, MCS = 20, SNR_DB = 25 };

static double time_of(const struct bb_timing *timing)
{
    return timing->on_cpus ? timing->cpu_us : timing->us;
}

/* A shared host changes its speed from second to second. So the sizes take turns, and each one's best round counts. */
static bool time_sizes(const struct bb_pool_config *pool, const struct bb_timing_options *options,
                       struct bb_timing best[SIZES], struct bb_error *error)
{
    static struct bb_cell_config cell;
    for (int turn = 0; turn < ROUNDS * SIZES; turn++) {
        int i = turn % SIZES;
        struct bb_timing timing;
        bb_timed_cell_make(&(struct bb_timed_cell){PRBS, sizes[i].antennas, 0, sizes[i].users, BB_MCS_QAM64, MCS},
                           &cell);
        bb_timed_cell_sound(&cell, options->flow);
        if (!bb_time_slots(&(struct bb_config){.pool = *pool, .cells = &cell, .cell_count = 1}, options, &timing,
                           error))
            return false;
        if (turn < SIZES || time_of(&timing) < time_of(&best[i]))
            best[i] = timing;
    }
    return true;
}

static void print_size(enum bb_flow flow, int i, const struct bb_timing timings[SIZES], bool as_json)
{
    const struct bb_timing *own = &timings[i];
    double operations = own->operations / timings->operations, time = time_of(own) / time_of(timings);
    double memory = (double)own->resident_bytes / (double)timings->resident_bytes;
    if (!as_json) {
        printf("  %-9s %4dx%-3d %12.1f %10.0f %8.1f %10.1fx %6.1fx %6.1fx\n", bb_flow_name(flow), sizes[i].antennas,
               sizes[i].users, own->operations / 1e6, time_of(own), (double)own->resident_bytes / 1e6, operations, time,
               memory);
        return;
    }
    json_t *line = json_pack("{so sf sf ss si si sI sI sf sf sf so}", "case",
                             json_sprintf("scaling-%s-%dx%d", bb_flow_name(flow), sizes[i].antennas, sizes[i].users),
                             "us", own->us, "cpu_us", own->cpu_us, "device", own->device, "blocks", own->blocks,
                             "good_blocks", own->good_blocks, "operations", (json_int_t)own->operations,
                             "resident_bytes", (json_int_t)own->resident_bytes, "operations_ratio", operations,
                             "time_ratio", time, "memory_ratio", memory, "stages_us", bb_timing_stages_json(own));
    json_dumpf(line, stdout, JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(line);
}

bool bb_bench_scaling(const struct bb_pool_config *pool, const struct bb_timing_options *options, bool as_json,
                      struct bb_error *error)
{
    struct bb_timing_options own = *options;
    own.air.snr_db = SNR_DB;
    for (own.flow = 0; own.flow < BB_FLOWS; own.flow++) {
        struct bb_timing timings[SIZES];
        if (!time_sizes(pool, &own, timings, error))
            return false;
        if (!as_json && own.flow == 0)
            printf("scaling: one slot on %s, and its ratios to the smallest cell's\n  %-9s %8s %12s %10s %8s %11s %7s "
                   "%7s\n",
                   timings->device, "slot", "cell ", "M operations", timings->on_cpus ? "CPU us" : "us", "MB",
                   "operations", "time", "memory");
        for (int i = 0; i < SIZES; i++)
            print_size(own.flow, i, timings, as_json);
        fflush(stdout);
    }
    return true;
}
