/* `bbpool bench`: the cases, and how their times are shown. */
#include <jansson.h>
#include <string.h>

#include "base/options.h"
#include "tools/bbpool/commands.h"
#include "tools/bbpool/dispatch.h"
#include "tools/bbpool/packets.h"
#include "tools/bbpool/scaling.h"

/* A cell, a count of LLRs for the LDPC decoder, the scheduler alone with that cell, or cells of many sizes. */
static const struct bench_case {
    const char *name, *about;
    struct bb_timed_cell cell;
    double snr_db;
    int llrs;
    int mtu; /* for the cell's packets alone */
    enum bb_flow flow;
    bool sounded, packed, dispatch, scaling;
} cases[] = {
    {"uplink-8x4", "10 MHz, 8 antennas, 4 users, MCS 20", {24, 8, 0, 4, BB_MCS_QAM64, 20}, .snr_db = 15},
    {"uplink-4x1", "100 MHz, 4 antennas, 1 user, MCS 27 of qam256", {273, 4, 0, 1, BB_MCS_QAM256, 27}, .snr_db = 30},
    {"uplink-64x12", "20 MHz, 64 antennas, 12 users, MCS 20", {51, 64, 0, 12, BB_MCS_QAM64, 20}, .snr_db = 5},
    {"uplink-64x32x4",
     "100 MHz, 64 antennas to 32 beams, 4 users, MCS 20",
     {273, 64, 32, 4, BB_MCS_QAM64, 20},
     .snr_db = 5},
    {"uplink-srs-64x16",
     "100 MHz, 64 antennas, 16 users, MCS 20, weights from sounding",
     {273, 64, 0, 16, BB_MCS_QAM64, 20},
     .snr_db = 25,
     .sounded = true},
    {"sounding-64x16",
     "a slot in which those users only sound",
     {273, 64, 0, 16, BB_MCS_QAM64, 20},
     .snr_db = 25,
     .flow = BB_FLOW_SOUNDING,
     .sounded = true},
    {"downlink-64x16",
     "their downlink, with zero forcing",
     {273, 64, 0, 16, BB_MCS_QAM64, 20},
     .snr_db = 25,
     .flow = BB_FLOW_DOWNLINK,
     .sounded = true},
    {"uplink-bfp-64x16",
     "uplink-srs-64x16 with split 7.2 and 9-bit BFP",
     {273, 64, 0, 16, BB_MCS_QAM64, 20},
     .snr_db = 25,
     .sounded = true,
     .packed = true},
    {"downlink-bfp-64x16",
     "downlink-64x16 with split 7.2 and 9-bit BFP",
     {273, 64, 0, 16, BB_MCS_QAM64, 20},
     .snr_db = 25,
     .flow = BB_FLOW_DOWNLINK,
     .sounded = true,
     .packed = true},
    {"ldpc-decode-short", "base graph 1, Z 384, 9216 LLRs, 6 iterations", .llrs = 9216},
    {"ldpc-decode-long", "base graph 1, Z 384, 25344 LLRs, 6 iterations", .llrs = 25344},
    {"dispatch",
     "scheduling an instruction, with 8 GPUs and 32 cells of 64x12",
     {51, 64, 0, 12, BB_MCS_QAM64, 20},
     .dispatch = true},
    {"packets-1500",
     "receiving O-RAN: 100 MHz, 64 antennas, 9-bit BFP, MTU 1500",
     {273, 64, 0, 1, BB_MCS_QAM64, 20},
     .mtu = 1500},
    {"packets-9000", "the same with MTU 9000", {273, 64, 0, 1, BB_MCS_QAM64, 20}, .mtu = 9000},
    {"scaling", "both directions from 16 to 256 antennas; runs only if named", .scaling = true},
};

struct bench {
    struct bb_pool_config pool;
    struct bb_timing_options options;
    bool as_json;
};

static bool time_case(const struct bench *bench, const struct bench_case *c, bool portable, struct bb_timing *timing,
                      struct bb_error *error)
{
    static struct bb_cell_config cell;
    struct bb_timing_options options = bench->options;
    options.portable = portable;
    options.flow = c->flow;
    options.air.snr_db = c->snr_db;
    if (c->llrs)
        return bb_time_ldpc(c->llrs, &options, timing, error);
    bb_timed_cell_make(&c->cell, &cell);
    if (c->sounded)
        bb_timed_cell_sound(&cell, c->flow);
    if (c->packed)
        bb_timed_cell_pack(&cell);
    return bb_time_slots(&(struct bb_config){.pool = bench->pool, .cells = &cell, .cell_count = 1}, &options, timing,
                         error);
}

static void print_json(const struct bench_case *c, const struct bb_timing *best, const struct bb_timing *portable)
{
    json_t *line = json_pack("{ss sf ss si si}", "case", c->name, "us", best->us, "device", best->device, "runs",
                             best->runs, "bits", best->bits);
    if (!c->llrs)
        json_object_update_new(line, json_pack("{si si sI so}", "blocks", best->blocks, "good_blocks",
                                               best->good_blocks, "operations", (json_int_t)best->operations,
                                               "stages_us", bb_timing_stages_json(best)));
    if (portable)
        json_object_set_new(line, "portable_us", json_real(portable->us));
    if (portable && !c->llrs)
        json_object_set_new(line, "portable_stages_us", bb_timing_stages_json(portable));
    json_dumpf(line, stdout, JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(line);
}

static void print_row(const char *name, double us, double whole_us, double portable_us)
{
    printf("  %-12s %10.1f %5.0f %%", name, us, 100 * us / whole_us);
    if (portable_us > 0)
        printf(" %12.1f %7.1fx", portable_us, portable_us / us);
    putchar('\n');
}

static void print_table(const struct bench_case *c, const struct bb_timing *best, const struct bb_timing *portable)
{
    printf("%s: %s\n  on %s, median of %d runs", c->name, c->about, best->device, best->runs);
    if (best->blocks)
        printf("; %d of %d blocks good", best->good_blocks, best->blocks);
    printf("\n  %-12s %10s %7s%s\n", "stage", "us", "share", portable ? "  portable us    ratio" : "");
    for (enum bb_instr_type type = 0; type < BB_INSTR_TYPES; type++)
        if (best->stages[type].us > 0)
            print_row(bb_instr_traits(type)->name, best->stages[type].us, best->us,
                      portable ? portable->stages[type].us : 0);
    print_row("whole", best->us, best->us, portable ? portable->us : 0);
    if (best->bits)
        printf("  %.0f Mbit/s\n", best->bits / best->us);
    putchar('\n');
}

static bool run_dispatch(const struct bench *bench, const struct bench_case *c, struct bb_error *error)
{
    enum { DEEP = 10 };
    static struct bb_cell_config cell;
    double us, deep_us;
    bb_timed_cell_make(&c->cell, &cell);
    if (!bb_time_dispatch(&cell, &bench->pool.tuning, 1, bench->options.seconds, &us, error) ||
        !bb_time_dispatch(&cell, &bench->pool.tuning, DEEP, bench->options.seconds, &deep_us, error))
        return false;
    if (bench->as_json)
        printf("{\"case\": \"%s\", \"us\": %.4f, \"devices\": %d, \"cells\": %d, \"deep_us\": %.4f, \"deep_ratio\": "
               "%.3f}\n",
               c->name, us, BB_DISPATCH_DEVICES, BB_DISPATCH_CELLS, deep_us, deep_us / us);
    else
        printf("%s: %s\n  %.3f us with a slot of each cell in flight\n  %.3f us with %d: %.2fx\n\n", c->name, c->about,
               us, deep_us, DEEP, deep_us / us);
    return true;
}

static bool run_case(const struct bench *bench, const struct bench_case *c, struct bb_error *error)
{
    if (c->scaling)
        return bb_bench_scaling(&bench->pool, &bench->options, bench->as_json, error);
    if (c->mtu)
        return bb_bench_packets(
            &(struct bb_packet_bench){c->name, c->about, &c->cell, c->mtu, bench->options.seconds, bench->as_json},
            error);
    bool on_cpu = true;
    for (int i = 0; i < bench->pool.device_count; i++)
        on_cpu &= c->llrs || bench->pool.devices[i].kind == BB_DEVICE_CPU;
    struct bb_timing best, portable;
    if (!time_case(bench, c, false, &best, error) || (on_cpu && !time_case(bench, c, true, &portable, error)))
        return false;
    (bench->as_json ? print_json : print_table)(c, &best, on_cpu ? &portable : NULL);
    fflush(stdout);
    return true;
}

static bool run_cases(const struct bench *bench, char **names, int count, struct bb_error *error)
{
    unsigned chosen = 0;
    for (int i = 0; count == 0 && i < BB_COUNT(cases); i++)
        chosen |= (unsigned)!cases[i].scaling << i;
    for (int n = 0; n < count; n++) {
        int i = 0;
        while (i < BB_COUNT(cases) && strcmp(names[n], cases[i].name) != 0)
            i++;
        if (i == BB_COUNT(cases))
            return bb_invalid(error, "there is no case '%s'; 'bbpool bench --help' lists them", names[n]);
        chosen |= 1u << i;
    }
    for (int i = 0; i < BB_COUNT(cases); i++)
        if (chosen >> i & 1 && !(cases[i].dispatch ? run_dispatch : run_case)(bench, &cases[i], error))
            return false;
    return true;
}

int bb_bench_main(int argc, char **argv)
{
    struct bench bench = {.options = {.seconds = 0.5, .air.seed = 1}};
    const char *devices = "cpu:1", *policy = NULL, *settings = NULL;
    const struct bb_option options[] = {
        {"devices", "LIST", "such as cpu:4 or cuda:0 (cpu:1)", .text = &devices},
        {"policy", "NAME", "lroc, frame, symbol or task (lroc)", .text = &policy},
        BB_POOL_OPTION(&settings),
        {"seconds", "S", "to repeat each case for (0.5)", .real = &bench.options.seconds, .high = 3600},
        {"doppler-hz", "HZ", "of the channel; one that changes needs weights for every symbol (0)",
         .real = &bench.options.air.channel.doppler_hz, .high = 1e4},
        {"json", NULL, "print a line of JSON for each case", .flag = &bench.as_json},
        {0},
    };
    char about[2048] = "Times each stage and the whole chain, and on the CPU the portable kernels too. Cases:";
    for (int i = 0; i < BB_COUNT(cases); i++)
        snprintf(about + strlen(about), sizeof about - strlen(about), "\n  %-22s%s", cases[i].name, cases[i].about);
    const struct bb_command command = {"bbpool bench", "[CASE...] [OPTIONS]", about, options, 0, argc};
    int status, count = bb_options_parse(&command, argc, argv, &status);
    if (count < 0)
        return status;
    struct bb_error error;
    bool ok = bb_config_override_pool(&bench.pool, devices, policy, BB_CONFIG_OFFLINE, &error) &&
              bb_config_tune_pool(&bench.pool, settings, &error) && run_cases(&bench, argv + 1, count, &error);
    return ok ? bb_finish_output() : bb_report_error(&error);
}
