#include "tools/bbpool/plan_text.h"

#include <string.h>

#include "base/text.h"
#include "model/capacity.h"
#include "report/table.h"

const char *bb_plan_limit_in_words(const char *limit)
{
    static const char *const words[][2] = {
        {"link_in", "the links from the host to the GPUs"},
        {"link_out", "the links from the GPUs to the host"},
        {"link_peer", "the links between the GPUs"},
        {"adapter", "the link that the GPUs share"},
        {"units", "the devices' compute"},
        {"memory", "the devices' memory bandwidth"},
        {"launches", "the threads that launch the GPUs' work"},
        {"engine", "the engine's thread"},
        {"nic", "the network (--nic-gb-s)"},
        {"cores", "the cores for packets (--cores)"},
        {"cell_limit", "the most cells that a daemon takes"},
        {"critical_path", "a deadline that is shorter than a slot's work"},
    };
    for (int i = 0; i < BB_COUNT(words); i++)
        if (strcmp(limit, words[i][0]) == 0)
            return words[i][1];
    return "deadlines, before any resource is full";
}

static void print_first_line(json_t *report, json_t *run)
{
    long long cells = bb_whole_at(report, "cell_count"), held = bb_whole_at(run, "cells_held");
    long long copies = bb_whole_at(run, "max_cells");
    json_t *exceeds = bb_json_at(report, "needs.exceeds");
    if (!bb_json_at(run, "cells_held")) {
        bool holds = json_is_true(bb_json_at(run, "holds")) && !json_is_string(exceeds);
        printf("The modelled pool %s %lld cell%s%s%s.\n", holds ? "holds" : "does not hold", cells, bb_plural(cells),
               json_is_string(exceeds) ? ", limited by " : "",
               json_is_string(exceeds) ? bb_plan_limit_in_words(json_string_value(exceeds)) : "");
        return;
    }
    printf("The modelled pool holds %lld cell%s", held, bb_plural(held));
    if (json_array_size(bb_json_at(report, "cells")) > 1)
        printf(" (%lld whole cop%s of the configuration)", copies, copies == 1 ? "y" : "ies");
    printf(", limited by %s.\n", bb_plan_limit_in_words(bb_text_at(run, "limit")));
}

/* Neighbours of one model are counted together. */
static void print_pool(json_t *devices)
{
    const char *label = "Pool";
    for (size_t i = 0, first = 0; i < json_array_size(devices); i++) {
        const char *model = bb_text_at(json_array_get(devices, i), "model");
        if (i + 1 < json_array_size(devices) && strcmp(model, bb_text_at(json_array_get(devices, i + 1), "model")) == 0)
            continue;
        printf("  %-10s %zu x %s\n", label, i + 1 - first, model);
        first = i + 1;
        label = "";
    }
}

static void print_fronthaul(json_t *load)
{
    printf("  %-10s up to %.1f Gb/s in and %.1f out, and %.1f cores for the packets\n", "Fronthaul",
           bb_number_at(load, "uplink_gbps"), bb_number_at(load, "downlink_gbps"), bb_number_at(load, "cores"));
    double receive = bb_number_at(load, "receive_threads.needed"), send = bb_number_at(load, "send_threads.needed");
    double receives = bb_number_at(load, "receive_threads.configured"),
           sends = bb_number_at(load, "send_threads.configured");
    if (receive > receives || send > sends)
        printf("  %-10s that takes packets: {receive_threads: %.0f, send_threads: %.0f}; the configuration has %.0f "
               "and %.0f\n",
               "", receive, send, receives, sends);
}

static void print_own_cells(json_t *report, json_t *run)
{
    json_t *needs = bb_json_at(report, "needs"), *devices = json_object_get(needs, "devices"), *cell;
    const char *model = bb_text_at(json_array_get(bb_json_at(report, "devices"), 0), "model");
    long long cells = bb_whole_at(report, "cell_count");
    if (json_is_integer(devices))
        printf("\n%lld cell%s need%s %lld x %s.\n", cells, bb_plural(cells), cells == 1 ? "s" : "",
               json_integer_value(devices), model);
    else if (devices)
        printf("\nNo pool of up to %d devices holds %lld cell%s, with %s.\n", BB_MAX_DEVICES, cells, bb_plural(cells),
               model);
    print_fronthaul(needs);
    if (devices && json_is_string(bb_json_at(needs, "exceeds")))
        printf("  %-10s which is too much for %s\n", "", bb_plan_limit_in_words(bb_text_at(needs, "exceeds")));
    printf("  %-10s %.0f us at the median and %.0f at p99.9, with %.3f %% of the slots missed%s\n", "Latency",
           bb_number_at(run, "p50_us"), bb_number_at(run, "p999_us"), 100 * bb_number_at(run, "miss_rate"),
           devices ? ", on the pool above" : "");
    json_t *worst = NULL;
    size_t i;
    json_array_foreach (bb_json_at(run, "cells"), i, cell)
        worst = bb_number_at(cell, "miss_rate") > (worst ? bb_number_at(worst, "miss_rate") : 0) ? cell : worst;
    if (worst && cells > 1)
        printf("  %-10s cell %s misses %.3f %%\n", "Worst", bb_text_at(worst, "name"),
               100 * bb_number_at(worst, "miss_rate"));
}

void bb_plan_print_answer(json_t *report)
{
    const char *policy = bb_text_at(report, "policy"), *name;
    json_t *run = json_object_get(bb_json_at(report, "policies"), policy), *other;
    print_first_line(report, run);
    print_pool(bb_json_at(report, "devices"));
    printf("  %-10s %s, under %s load", "Policy", policy, bb_text_at(report, "load"));
    json_object_foreach (bb_json_at(report, "policies"), name, other)
        if (other != run && bb_json_at(other, "cells_held"))
            printf("; %s %lld", name, bb_whole_at(other, "cells_held"));
    putchar('\n');
    if (bb_whole_at(run, "cells_held") > 0)
        print_fronthaul(bb_json_at(run, "fronthaul"));
    if (bb_json_at(run, "first_to_miss"))
        printf("  %-10s cell %s misses its %s deadlines; no scheduler could hold more than %lld\n", "One more",
               bb_text_at(run, "first_to_miss.cell"), bb_text_at(run, "first_to_miss.direction"),
               bb_whole_at(report, "bound.cells_held"));
    print_own_cells(report, run);
}

static void print_device(json_t *device)
{
    const char *before = "\n         derived from other stages, not measured: ", *stage;
    json_t *stand_in;
    printf("  %-6s %s; %lld units", bb_text_at(device, "name"), bb_text_at(device, "model"),
           bb_whole_at(device, "units"));
    json_object_foreach (bb_json_at(device, "derived_stages"), stage, stand_in) {
        printf("%s%s", before, stage);
        before = ", ";
    }
    putchar('\n');
}

static void print_needs(json_t *cell)
{
    const char *flow, *name;
    json_t *needs, *stage;
    json_object_foreach (bb_json_at(cell, "directions"), flow, needs) {
        printf("\nOne %s slot of cell %s\n  %-*s %12s %10s\n", flow, bb_text_at(cell, "name"), BB_STAGE_NAME_WIDTH,
               "STAGE", "M_OPERATIONS", "KB");
        json_object_foreach (bb_json_at(needs, "stages"), name, stage)
            printf("  %-*s %12.2f %10.1f\n", BB_STAGE_NAME_WIDTH, name, bb_number_at(stage, "operations") / 1e6,
                   bb_number_at(stage, "bytes") / 1e3);
        printf("  %g slots and %.1f G operations a second. Each has %g us, and takes %.1f MB on a device and %.1f on "
               "the host\n",
               bb_number_at(needs, "slots_per_s"), bb_number_at(needs, "operations_per_s") / 1e9,
               bb_number_at(needs, "deadline_us"), bb_number_at(needs, "device_bytes") / 1e6,
               bb_number_at(needs, "host_bytes") / 1e6);
    }
    if (bb_whole_at(cell, "sounding_bytes"))
        printf("\nThe soundings of cell %s take %.1f MB on the host and on each GPU\n", bb_text_at(cell, "name"),
               bb_number_at(cell, "sounding_bytes") / 1e6);
}

static void print_use(json_t *policies)
{
    const char *policy, *resource;
    json_t *run, *device, *share;
    size_t i;
    printf("\nModelled use, in %%\n  %-11s %-6s", "POLICY", "DEVICE");
    for (enum bb_sim_resource kind = 0; kind < BB_SIM_RESOURCES; kind++)
        printf(" %9s", bb_sim_resource_name(kind));
    json_object_foreach (policies, policy, run)
        json_array_foreach (bb_json_at(run, "devices"), i, device) {
            printf("\n  %-11s %-6s", i ? "" : policy, bb_text_at(device, "name"));
            json_object_foreach (bb_json_at(device, "use"), resource, share)
                printf(" %9.1f", 100 * json_number_value(share));
        }
    putchar('\n');
}

static void print_capacity(json_t *report, json_t *run)
{
    if (!bb_json_at(run, "max_cells"))
        return;
    printf(" %10lld", bb_whole_at(run, "max_cells"));
    if (json_array_size(bb_json_at(report, "cells")) > 1)
        printf(" (%lld cell%s)", bb_whole_at(run, "cells_held"), bb_plural(bb_whole_at(run, "cells_held")));
}

static void print_latency(int indent, const char *label, json_t *tally)
{
    printf("%*s%-*s %9.0f %9.0f %9.0f %9.0f %7.3f %%", indent, "", 13 - indent, label, bb_number_at(tally, "p50_us"),
           bb_number_at(tally, "p99_us"), bb_number_at(tally, "p999_us"), bb_number_at(tally, "max_us"),
           100 * bb_number_at(tally, "miss_rate"));
}

static void print_policies(json_t *report)
{
    const char *policy, *flow;
    json_t *run, *tally, *bound = bb_json_at(report, "bound");
    printf("\nModelled latency of %lld cell%s under %s load, and the most copies of the configuration that hold\n",
           bb_whole_at(report, "cell_count"), bb_plural(bb_whole_at(report, "cell_count")), bb_text_at(report, "load"));
    printf("  %-11s %9s %9s %9s %9s %9s %10s\n", "POLICY", "P50_US", "P99_US", "P999_US", "MAX_US", "MISSED",
           "MAX_CELLS");
    json_object_foreach (bb_json_at(report, "policies"), policy, run) {
        print_latency(2, policy, run);
        print_capacity(report, run);
        json_object_foreach (bb_json_at(run, "directions"), flow, tally)
            if (bb_whole_at(tally, "slots") && bb_whole_at(tally, "slots") < bb_whole_at(run, "slots")) {
                putchar('\n');
                print_latency(4, flow, tally);
            }
        putchar('\n');
    }
    printf("  %-11s %9.0f %39s", "bound", bb_number_at(bound, "critical_path_us"), "");
    print_capacity(report, bound);
    printf(", limited by %s\n", bb_text_at(bound, "limit"));
}

void bb_plan_print_tables(json_t *report)
{
    json_t *item;
    size_t i;
    puts("\nModelled devices");
    json_array_foreach (bb_json_at(report, "devices"), i, item)
        print_device(item);
    json_array_foreach (bb_json_at(report, "cells"), i, item)
        print_needs(item);
    print_use(bb_json_at(report, "policies"));
    print_policies(report);
}
