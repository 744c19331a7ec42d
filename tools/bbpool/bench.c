/* `bbpool bench`: runs the cases, and shows their times. */
#include <jansson.h>
#include <string.h>

#include "base/text.h"
#include "bench/bench.h"
#include "tools/bbpool/bench_packets.h"
#include "tools/bbpool/commands.h"

enum { SLOT_US = 500 }; /* of every case */

static struct bb_bench bench = {.options = {.seconds = 0.5, .air.seed = 1}};
static struct bb_pool_options pool = {.devices = "cpu:1"};
static bool as_json;

static json_t *stages_json(const struct bb_timing *timing)
{
    json_t *stages = json_object();
    for (bb_stage_id type = 0; type < BB_STAGES; type++)
        if (timing->stages[type].us > 0)
            json_object_set_new(stages, bb_stage(type)->name, json_real(timing->stages[type].us));
    return stages;
}

static json_t *floors_json(const struct bb_bench_result *result)
{
    json_t *stages = json_object();
    for (bb_stage_id type = 0; type < BB_STAGES; type++)
        if (result->floors_us[type] > 0)
            json_object_set_new(stages, bb_stage(type)->name, json_real(result->floors_us[type]));
    return json_pack("{sf so sf sf sf sf}", "floor_us", result->floor_us, "floors_us", stages, "gflop_per_s",
                     result->operations_per_us[BB_OPERATION_FLOAT] / 1e3, "gbyte_op_per_s",
                     result->operations_per_us[BB_OPERATION_BYTE] / 1e3, "gbyte_per_s", result->bytes_per_us / 1e3,
                     "cores", result->best.us / SLOT_US);
}

static double added_share(const struct bb_bench_result *result)
{
    return result->best.us / result->without_control.us - 1;
}

static void print_json(const struct bb_bench_case *c, const struct bb_bench_result *result)
{
    const struct bb_timing *best = &result->best, *portable = &result->portable;
    json_t *line = json_pack("{ss sf ss si si}", "case", c->name, "us", best->us, "device", best->device, "runs",
                             best->runs, "bits", best->bits);
    bool staged = c->kind != BB_BENCH_ROW && c->kind != BB_BENCH_LDPC;
    if (staged)
        json_object_update_new(line,
                               json_pack("{si si sI so}", "blocks", best->blocks, "good_blocks", best->good_blocks,
                                         "operations", (json_int_t)best->operations, "stages_us", stages_json(best)));
    if (result->floor_us > 0)
        json_object_update_new(line, floors_json(result));
    if (c->kind == BB_BENCH_PDU)
        json_object_update_new(line, json_pack("{si sf si}", "pdus", BB_TIMED_COPIES, "with_signal_us",
                                               result->with_signal.us, "detected", result->with_signal.detected));
    if (c->kind == BB_BENCH_CONTROL)
        json_object_update_new(line, json_pack("{sf sf si so}", "without_control_us", result->without_control.us,
                                               "added", added_share(result), "detected", best->detected,
                                               "without_control_stages_us", stages_json(&result->without_control)));
    if (result->two_workers.us > 0)
        json_object_set_new(line, "two_workers_us", json_real(result->two_workers.us));
    if (portable->us > 0)
        json_object_set_new(line, "portable_us", json_real(portable->us));
    if (portable->us > 0 && staged)
        json_object_set_new(line, "portable_stages_us", stages_json(portable));
    bb_print_json_line(stdout, line, 6);
}

static void print_row(const char *name, double us, double whole_us, double floor_us, double portable_us)
{
    printf("  %-*s %10.*f %5.0f %%", BB_STAGE_NAME_WIDTH, name, whole_us < 10 ? 2 : 1, us, 100 * us / whole_us);
    if (floor_us > 0)
        printf(" %10.1f %6.0f %%", floor_us, 100 * floor_us / us);
    if (portable_us > 0)
        printf(" %12.1f %7.1fx", portable_us, portable_us / us);
    putchar('\n');
}

static void print_floors(const struct bb_bench_result *result)
{
    printf("  %.2f times the floors, at %.0f Gflop/s, %.0f G operations on bytes a second and %.1f GB/s\n",
           result->best.us / result->floor_us, result->operations_per_us[BB_OPERATION_FLOAT] / 1e3,
           result->operations_per_us[BB_OPERATION_BYTE] / 1e3, result->bytes_per_us / 1e3);
    printf("  %.1f such cores for every slot in real time\n", result->best.us / SLOT_US);
    if (result->two_workers.us > 0)
        printf("  %.1f us with two workers: %.2f times as fast\n", result->two_workers.us,
               result->best.us / result->two_workers.us);
}

static void print_table(const struct bb_bench_case *c, const struct bb_bench_result *result)
{
    const struct bb_timing *best = &result->best, *portable = &result->portable;
    printf("%s: %s\n  on %s, median of %d runs", c->name, c->about, best->device, best->runs);
    if (best->blocks)
        printf("; %d of %d blocks good", best->good_blocks, best->blocks);
    printf("\n  %-*s %10s %7s%s%s\n", BB_STAGE_NAME_WIDTH, "stage", "us", "share",
           result->floor_us > 0 ? "   floor us  reached" : "", portable->us > 0 ? "  portable us    ratio" : "");
    for (bb_stage_id type = 0; type < BB_STAGES; type++)
        if (best->stages[type].us > 0)
            print_row(bb_stage(type)->name, best->stages[type].us, best->us, result->floors_us[type],
                      portable->stages[type].us);
    print_row("whole", best->us, best->us, result->floor_us, portable->us);
    if (best->bits)
        printf("  %.0f Mbit/s\n", best->bits / best->us);
    if (c->kind == BB_BENCH_PDU && best->stages[BB_STAGE_PRACH_DEMODULATE].us > 0)
        puts("  the whole is from the subcarriers on, and so without prach_demodulate");
    if (c->kind == BB_BENCH_PDU)
        printf("  each is one PDU's share of a slot of %d, on noise; %.2f us with signals, of which %d were detected\n",
               BB_TIMED_COPIES, result->with_signal.us, result->with_signal.detected);
    if (c->kind == BB_BENCH_CONTROL)
        printf("  %.1f us for the same users alone: control adds %.1f %%\n", result->without_control.us,
               100 * added_share(result));
    if (result->floor_us > 0)
        print_floors(result);
    putchar('\n');
}

static bool run_dispatch(const struct bb_bench_case *c, struct bb_error *error)
{
    enum { DEEP = 10 };
    static struct bb_cell_config cell;
    double us, deep_us;
    bb_timed_cell_make(&c->cell, &cell);
    if (!bb_time_dispatch(&cell, &bench.pool.tuning, 1, bench.options.seconds, &us, error) ||
        !bb_time_dispatch(&cell, &bench.pool.tuning, DEEP, bench.options.seconds, &deep_us, error))
        return false;
    if (as_json)
        printf("{\"case\": \"%s\", \"us\": %.4f, \"devices\": %d, \"cells\": %d, \"deep_us\": %.4f, \"deep_ratio\": "
               "%.3f}\n",
               c->name, us, BB_DISPATCH_DEVICES, BB_DISPATCH_CELLS, deep_us, deep_us / us);
    else
        printf("%s: %s\n  %.3f us with a slot of each cell in flight\n  %.3f us with %d: %.2fx\n\n", c->name, c->about,
               us, deep_us, DEEP, deep_us / us);
    return true;
}

static bool run_slot(const struct bb_bench_case *c, struct bb_error *error)
{
    struct bb_bench_result result;
    if (!bb_bench_slot(&bench, c, &result, error))
        return false;
    (as_json ? print_json : print_table)(c, &result);
    return true;
}

static void print_packets(const struct bb_bench_case *c, const struct bb_packet_timing *timing)
{
    static const char *const paths[BB_PACKET_PATHS][2] = {{"assemble", "parsing and assembly"},
                                                          {"receive", "the whole receive path"},
                                                          {"recvmmsg", "plain recvmmsg"},
                                                          {"loopback", "with its sending"}};
    double ratio = timing->us[BB_PATH_RECVMMSG] / timing->us[BB_PATH_ASSEMBLE];
    json_t *line = json_pack("{ss sf si si ss sf}", "case", c->name, "us", timing->us[BB_PATH_ASSEMBLE], "runs",
                             timing->runs, "packets", timing->packets, "backend", timing->backend, "ratio", ratio);
    if (!as_json)
        printf("%s: %s\n  on one core, with %s; median of %d slots of %d packets\n  %-24s %10s %12s %8s %9s\n", c->name,
               c->about, timing->backend, timing->runs, timing->packets, "", "us", "packets/s", "Gb/s", "antennas");
    for (int i = 0; i < BB_PACKET_PATHS; i++) {
        double us = timing->us[i], rate = timing->packets / us * 1e6, gbps = (double)timing->bytes * 8 / us / 1e3;
        double antennas = c->cell.antennas * SLOT_US / us;
        json_object_set_new(
            line, paths[i][0],
            json_pack("{sf sf sf sf}", "us", us, "packets_per_s", rate, "gbps", gbps, "antennas", antennas));
        if (!as_json)
            printf("  %-24s %10.1f %12.0f %8.1f %9.1f\n", paths[i][1], us, rate, gbps, antennas);
    }
    if (as_json)
        bb_print_json_line(stdout, json_incref(line), 6);
    else
        printf("  parsing and assembly are %.1fx as fast as plain recvmmsg\n\n", ratio);
    json_decref(line);
}

static bool run_packets(const struct bb_bench_case *c, struct bb_error *error)
{
    struct bb_packet_timing timing;
    if (!bb_time_packets(c, bench.options.seconds, &timing, error))
        return false;
    print_packets(c, &timing);
    return true;
}

static void print_scaled(enum bb_flow flow, const struct bb_scaled_cell *cell, const struct bb_scaled_cell *smallest)
{
    const struct bb_timing *own = &cell->timing;
    double operations = own->operations / smallest->timing.operations, time = cell->us / smallest->us;
    double memory = (double)own->resident_bytes / (double)smallest->timing.resident_bytes;
    if (!as_json) {
        printf("  %-9s %4dx%-3d %12.1f %10.0f %8.1f %10.1fx %6.1fx %6.1fx\n", bb_flow_name(flow), cell->antennas,
               cell->users, own->operations / 1e6, cell->us, (double)own->resident_bytes / 1e6, operations, time,
               memory);
        return;
    }
    json_t *line = json_pack("{so sf sf ss si si sI sI sf sf sf so}", "case",
                             json_sprintf("scaling-%s-%dx%d", bb_flow_name(flow), cell->antennas, cell->users), "us",
                             own->us, "cpu_us", own->cpu_us, "device", own->device, "blocks", own->blocks,
                             "good_blocks", own->good_blocks, "operations", (json_int_t)own->operations,
                             "resident_bytes", (json_int_t)own->resident_bytes, "operations_ratio", operations,
                             "time_ratio", time, "memory_ratio", memory, "stages_us", stages_json(own));
    bb_print_json_line(stdout, line, 6);
}

static bool run_scaling(struct bb_error *error)
{
    for (enum bb_flow flow = 0; (int)flow < BB_CATEGORY_A_FLOWS; flow++) {
        struct bb_scaled_cell cells[BB_SCALING_SIZES];
        if (!bb_bench_scaling(&bench, flow, cells, error))
            return false;
        if (!as_json && flow == 0)
            printf("scaling: one slot on %s, and its ratios to the smallest cell's\n  %-9s %8s %12s %10s %8s %11s %7s "
                   "%7s\n",
                   cells->timing.device, "slot", "cell ", "M operations", cells->timing.on_cpus ? "CPU us" : "us", "MB",
                   "operations", "time", "memory");
        for (int i = 0; i < BB_SCALING_SIZES; i++)
            print_scaled(flow, &cells[i], cells);
        fflush(stdout);
    }
    return true;
}

static bool run_case(const struct bb_bench_case *c, struct bb_error *error)
{
    fflush(stdout);
    if (c->kind == BB_BENCH_SCALING)
        return run_scaling(error);
    if (c->kind == BB_BENCH_WIRE || c->kind == BB_BENCH_THREADS)
        return (c->kind == BB_BENCH_WIRE ? bb_run_wire_case : bb_run_queues_case)(c, bench.options.seconds, as_json,
                                                                                  error);
    return (c->kind == BB_BENCH_DISPATCH  ? run_dispatch
            : c->kind == BB_BENCH_PACKETS ? run_packets
                                          : run_slot)(c, error);
}

static bool run_cases(char *const *names, struct bb_error *error)
{
    uint64_t chosen = 0;
    for (int i = 0; !names[0] && bb_bench_case_at(i); i++)
        chosen |= (uint64_t)(bb_bench_case_at(i)->kind < BB_BENCH_WIRE) << i;
    for (int n = 0; names[n]; n++) {
        int i = 0;
        while (bb_bench_case_at(i) && strcmp(names[n], bb_bench_case_at(i)->name) != 0)
            i++;
        if (!bb_bench_case_at(i))
            return bb_invalid(error, "there is no case '%s'; 'bbpool bench --help' lists them", names[n]);
        chosen |= UINT64_C(1) << i;
    }
    BB_EACH_BIT (i, chosen)
        if (!run_case(bb_bench_case_at(i), error))
            return false;
    return true;
}

static bool run(char *const *operands, struct bb_error *error)
{
    return bb_config_override_pool(&bench.pool, pool.devices, pool.policy, BB_CONFIG_OFFLINE, error) &&
           bb_config_tune_pool(&bench.pool, pool.settings, error) && run_cases(operands, error);
}

static void list_cases(void)
{
    for (int i = 0; bb_bench_case_at(i); i++)
        printf("  %-22s%s\n", bb_bench_case_at(i)->name, bb_bench_case_at(i)->about);
}

static const struct bb_option options[] = {
    {"devices", "LIST", "such as cpu:4 or cuda:0 (cpu:1)", .text = &pool.devices},
    {"policy", "NAME", "lroc, frame, symbol, task, pinned, round_robin or fifo (lroc)", .text = &pool.policy},
    BB_POOL_OPTION(&pool),
    {"seconds", "S", "to repeat each case for (0.5)", .real = &bench.options.seconds, .high = 3600},
    {"doppler-hz", "HZ", "of the channel; one that changes needs weights for every symbol (0)",
     .real = &bench.options.air.channel.doppler_hz, .high = 1e4},
    {"no-portable", NULL, "do not time the portable kernels", .flag = &bench.no_portable},
    {"json", NULL, "print a line of JSON for each case", .flag = &as_json},
    {0},
};

const struct bb_command bb_bench_command = {
    .name = "bbpool bench",
    .usage = "[CASE...] [OPTIONS]",
    .about = "Times each stage and the whole chain, and on the CPU the portable kernels too. Cases:",
    .print_more = list_cases,
    .options = options,
    .operands = {0, INT_MAX},
    .run = run,
};
