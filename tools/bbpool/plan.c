/* `bbpool plan`: what a pool would make of a configuration, by the model. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "config/document.h"
#include "model/capacity.h"
#include "model/full_load.h"
#include "report/table.h"
#include "tools/bbpool/commands.h"
#include "tools/bbpool/plan_hosts.h"
#include "tools/bbpool/plan_text.h"

struct planning {
    struct bb_pool_options pool;
    const char *only, *load, *tenant, *trace_path, *svg_path, *values_path;
    int64_t cells, slots, seed, timeline_slots, hosts;
    double adapter_gb_s, nic_gbps, cores, block_errors;
    bool slow_motion, users_only, no_control, no_search, quick, verbose, as_json;

    char *text; /* of the configuration, which may have come through a pipe */
    size_t length;
    struct bb_config *config;
    struct bb_scenario scenario;
    unsigned policies;
    struct bb_timeline timeline;
};

static bool read_policies(const char *list, unsigned *policies, struct bb_error *error)
{
    *policies = list ? 0 : (1u << BB_POLICIES) - 1;
    for (const char *name = list; name; name = strchr(name, ',') ? strchr(name, ',') + 1 : NULL) {
        size_t length = strcspn(name, ",");
        int policy = 0;
        while (policy < BB_POLICIES &&
               (strlen(bb_policy_names[policy]) != length || strncmp(name, bb_policy_names[policy], length) != 0))
            policy++;
        if (policy == BB_POLICIES)
            return bb_invalid(error,
                              "--only: '%.*s' is not one of lroc, frame, symbol, task, pinned, round_robin, fifo",
                              (int)length, name);
        *policies |= 1u << policy;
    }
    return true;
}

static bool read_tenant(const char *list, struct bb_sim_setup *pool, struct bb_error *error)
{
    for (int device = 0; list; device++) {
        char *end;
        double share = strtod(list, &end);
        if (end == list || (*end && *end != ',') || !(share >= 0 && share < 1))
            return bb_invalid(error, "--tenant: '%.*s' is not a fraction from 0 to below 1", (int)strcspn(list, ","),
                              list);
        if (device == pool->devices)
            return bb_invalid(error, "--tenant has more entries than the pool has devices (%d)", pool->devices);
        pool->tenant[device] = (float)share;
        list = *end ? end + 1 : NULL;
    }
    return true;
}

static bool read_config(struct planning *p, const char *path, struct bb_error *error)
{
    p->text = bb_file_read(path, "configuration", BB_DOCUMENT_MAX_BYTES, &p->length, error);
    p->config = p->text ? bb_config_parse(path, p->text, p->length, BB_CONFIG_MODEL, error) : NULL;
    if (!p->config)
        return false;
    struct bb_pool_config *pool = &p->config->pool;
    if (!p->pool.devices && pool->device_count == 1 && pool->devices[0].kind == BB_DEVICE_AUTO) {
        p->pool.devices = "sim:a100";
        bb_log(BB_LOG_INFO, "modelling one A100; choose others with --devices, such as 'sim:h100*4'");
    }
    for (int i = 0; !p->slow_motion && i < p->config->cell_count; i++)
        if (p->config->cells[i].fronthaul.time_scale != 1) {
            bb_log(BB_LOG_INFO, "modelling the real pace; --slow-motion applies time_scale");
            break;
        }
    return bb_config_override_pool(pool, p->pool.devices, p->pool.policy, BB_CONFIG_MODEL, error) &&
           bb_config_tune_pool(pool, p->pool.settings, error);
}

/* The users may still name the matrices. */
static void drop_control(struct bb_control_config *control)
{
    control->has_prach = control->has_ssb = false;
    control->lists[BB_UPLINK].count = control->lists[BB_DOWNLINK].count = 0;
}

/* With --users-only they stay as the daemon runs their `users`, which get no S slot. */
static bool load_cells(struct planning *p, struct bb_error *error)
{
    for (struct bb_cell_config *cell = p->config->cells; cell < p->config->cells + p->config->cell_count; cell++) {
        if (p->no_control)
            drop_control(&cell->control);
        if (p->users_only)
            cell->downlink.whole_slots_only = true;
        else if (!bb_load_fully(cell, error))
            return false;
        if (cell->cell.has_mac)
            bb_log(BB_LOG_INFO, "cell %s has a MAC; modelling it fully loaded, with %d layer%s up and %d down",
                   cell->name, cell->user_count, bb_plural(cell->user_count), cell->downlink.user_count);
    }
    return true;
}

/* The answer is for the pool's policy, or else for the first of --only. Only tables and JSON have room for all. */
static bool choose_policies(struct planning *p, struct bb_error *error)
{
    enum bb_policy *own = &p->scenario.tuning.policy;
    if (!read_policies(p->only, &p->policies, error))
        return false;
    if (!p->only && !p->verbose && !p->as_json)
        p->policies = 1u << *own;
    if (!(p->policies >> *own & 1))
        *own = (enum bb_policy)__builtin_ctz(p->policies);
    return true;
}

static bool set_up(struct planning *p, struct bb_error *error)
{
    struct bb_scenario *scenario = &p->scenario;
    if (strcmp(p->load, "steady") != 0 && strcmp(p->load, "bursty") != 0)
        return bb_invalid(error, "--load: '%s' is neither steady nor bursty", p->load);
    if (p->quick && p->no_search)
        return bb_invalid(error, "--quick shortens the search that --no-search leaves out; give one of them");
    if (p->hosts && (p->cells || p->trace_path || p->svg_path || p->verbose || p->pool.settings))
        return bb_invalid(error, "--hosts shares out the configuration as it is, so it goes with none of --cells, "
                                 "--pool, --trace, --svg and --verbose");
    if (p->values_path && !p->hosts)
        return bb_invalid(error, "--output is for the values of --hosts");
    if (!load_cells(p, error) || !bb_scenario_init(scenario, p->config, p->slow_motion, error))
        return false;
    scenario->cells = p->cells ? (int)p->cells : scenario->cells;
    scenario->bursty = strcmp(p->load, "bursty") == 0;
    scenario->block_errors = p->block_errors / 100;
    scenario->seed = (uint64_t)p->seed;
    scenario->slots = p->slots;
    scenario->nic_gbps = p->nic_gbps;
    scenario->packet_cores = p->cores;
    scenario->pool.adapter_ns_per_byte = p->adapter_gb_s > 0 ? (float)(1 / p->adapter_gb_s) : 0;
    return choose_policies(p, error) && read_tenant(p->tenant, &scenario->pool, error) &&
           (!p->trace_path || bb_file_check(p->trace_path, error)) &&
           (!p->values_path || bb_file_check(p->values_path, error)) &&
           (!p->svg_path || bb_file_check(p->svg_path, error));
}

static void write_trace(const void *context, FILE *file)
{
    const struct planning *p = context;
    bb_timeline_write_trace(&p->timeline, &p->scenario, file);
}

static void write_svg(const void *context, FILE *file)
{
    const struct planning *p = context;
    bb_timeline_write_svg(&p->timeline, &p->scenario, file);
}

static bool write_timelines(struct planning *p, struct bb_error *error)
{
    if (!p->trace_path && !p->svg_path)
        return true;
    static struct bb_simulation unused;
    struct bb_scenario scenario = p->scenario;
    scenario.slots = 1;
    scenario.tuning = p->config->pool.tuning;
    /* Far enough for a slot of each direction, whatever the pattern. */
    for (int i = 0; i < scenario.shape_count; i++) {
        int64_t slots = bb_max64(p->timeline_slots, (int64_t)strlen(scenario.shapes[i].config->cell.tdd_pattern) * 2);
        p->timeline.span_ns = bb_max64(p->timeline.span_ns, slots * scenario.shapes[i].slot_ns);
    }
    return bb_simulate(&scenario, &unused, &p->timeline, error) &&
           (!p->trace_path || bb_file_write(p->trace_path, write_trace, p, error)) &&
           (!p->svg_path || bb_file_write(p->svg_path, write_svg, p, error));
}

static bool plan_pool(struct planning *p, struct bb_error *error)
{
    enum bb_search how = p->no_search ? BB_SEARCH_NONE : p->quick ? BB_SEARCH_QUICK : BB_SEARCH_EVERY_COUNT;
    json_t *report = bb_capacity_report(&p->scenario, p->policies, how, error);
    bool done = report && write_timelines(p, error);
    if (done && p->as_json)
        bb_print_json_line(stdout, json_incref(report), 6);
    else if (done)
        bb_plan_print_answer(report);
    if (done && p->verbose && !p->as_json)
        bb_plan_print_tables(report);
    json_decref(report);
    return done;
}

static bool plan_hosts(struct planning *p, const char *path, struct bb_error *error)
{
    json_t *report = bb_hosts_report(p->config, &p->scenario, p->slow_motion, (int)p->hosts, error);
    bool done = report && bb_plan_add_values(report, &p->scenario, path, p->text, p->length, error) &&
                ((p->as_json && !p->values_path) || bb_file_write(p->values_path, bb_plan_write_values, report, error));
    if (done && p->as_json)
        bb_print_json_line(stdout, json_incref(report), 6);
    else if (done && p->values_path)
        bb_plan_print_hosts(report);
    if (done && !json_is_true(json_object_get(report, "holds")))
        bb_log(BB_LOG_WARNING, "by the model, not every host holds its cells; give more --hosts or --devices");
    json_decref(report);
    return done;
}

static struct planning given = {.load = "steady", .slots = 10000, .seed = 1, .timeline_slots = 4};

static bool run(char *const *operands, struct bb_error *error)
{
    bool done = read_config(&given, operands[0], error) && set_up(&given, error) &&
                (given.hosts ? plan_hosts(&given, operands[0], error) : plan_pool(&given, error));
    free(given.text);
    bb_timeline_free(&given.timeline);
    bb_scenario_free(&given.scenario);
    bb_config_free(given.config);
    return done;
}

static const struct bb_option options[] = {
    {"devices", "LIST", "such as 'sim:a100*4' or sim:FILE, in place of pool.devices", .text = &given.pool.devices},
    {"policy", "NAME", "of the answer and the timeline, in place of pool.policy", .text = &given.pool.policy},
    BB_POOL_OPTION(&given.pool),
    {"only", "LIST", "the policies to model (all, with --verbose or --json)", .text = &given.only, .is_list = true},
    {"cells", "N", "model so many, taking the configuration's in turn (each once)", .whole = &given.cells, .low = 1,
     .high = BB_MAX_CELLS},
    {"hosts", "N", "share the cells out among so many such pools, as values for the Helm chart", .whole = &given.hosts,
     .low = 1, .high = BB_MAX_CELLS},
    {"output", "FILE", "write those values there, and print each host's load (standard output)", 'o',
     .text = &given.values_path},
    {"load", "KIND", "steady, or bursty: each cell has grants half of the time (steady)", .text = &given.load},
    {"block-errors", "PERCENT", "of the uplink's blocks, which then get passes of SIC (0)", .real = &given.block_errors,
     .high = 100},
    {"adapter-gb-s", "RATE", "gigabytes a second of a host link that all devices share (none)",
     .real = &given.adapter_gb_s, .low = 0.01, .high = 1e6},
    {"nic-gb-s", "RATE", "gigabits a second that the fronthaul may take each way (no limit)", .real = &given.nic_gbps,
     .low = 0.001, .high = 1e6},
    {"cores", "N", "that the fronthaul's packets may take (no limit)", .real = &given.cores, .low = 0.001, .high = 1e6},
    {"tenant", "LIST", "the fraction of each device's units that someone else takes (0)", .text = &given.tenant,
     .is_list = true},
    {"users-only", NULL, "model only the cells' users: no MAC's maxima, and no S slot's downlink",
     .flag = &given.users_only},
    {"no-control", NULL, "leave out the cells' control channels, to see what they cost", .flag = &given.no_control},
    {"slow-motion", NULL, "apply each cell's time_scale", .flag = &given.slow_motion},
    {"slots", "N", "to model in each run, of all cells together (10000)", .whole = &given.slots, .low = 1, .high = 1e7},
    {"seed", "N", "of the bursts and the jitter (1)", .whole = &given.seed, .high = UINT32_MAX},
    {"no-search", NULL, "model only the given cells, and search for no other count", .flag = &given.no_search},
    {"quick", NULL, "search by halves, so that a smaller count than the answer may fail", .flag = &given.quick},
    {"trace", "FILE", "write a timeline that Perfetto opens", .text = &given.trace_path},
    {"svg", "FILE", "draw the timeline", .text = &given.svg_path},
    {"timeline-slots", "N", "its length, and at least two TDD periods (4)", .whole = &given.timeline_slots, .low = 1,
     .high = BB_LEAST_ROUNDS},
    {"verbose", NULL, "also print the tables: every policy, each stage, and the devices' use", .flag = &given.verbose},
    {"json", NULL, "print one object of JSON", .flag = &given.as_json},
    {0},
};

const struct bb_command bb_plan_command = {
    .name = "bbpool plan",
    .usage = "CONFIG [OPTIONS]",
    .about = "Models how many of the cells a pool holds, what limits that, and how many GPUs the cells need.",
    .options = options,
    .operands = {1, 1},
    .run = run,
};
