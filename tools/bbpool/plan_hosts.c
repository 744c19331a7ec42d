#include "tools/bbpool/plan_hosts.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "config/document.h"
#include "config/dump.h"
#include "report/table.h"
#include "tools/bbpool/plan_text.h"

/* Helm reads YAML 1.1 and keeps numbers as doubles, so it would turn the bits 0101 into 65. The daemon reads a quoted
 * value like any other, so all is quoted but for what is sure to come through. */
static json_t *scalar_of(const char *text)
{
    enum { MOST_DIGITS = 15 };
    size_t length = strlen(text);
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        return json_boolean(text[0] == 't');
    bool whole =
        length && length <= MOST_DIGITS && strspn(text, "0123456789") == length && (text[0] != '0' || length == 1);
    return whole ? json_integer(strtoll(text, NULL, 10)) : json_string(text);
}

static json_t *json_of(const struct bb_yaml_node *node)
{
    if (node->kind == BB_NODE_SCALAR)
        return scalar_of(node->text);
    json_t *value = node->kind == BB_NODE_LIST ? json_array() : json_object();
    for (int i = 0; node->kind == BB_NODE_LIST && i < node->count; i++)
        json_array_append_new(value, json_of(node->children[i]));
    for (int i = 0; node->kind == BB_NODE_MAPPING && i < node->count; i += 2) {
        const char *key = node->children[i]->text;
        if (node->children[i + 1]->kind != BB_NODE_NULL && strncmp(key, "x-", 2) != 0 && !json_object_get(value, key))
            json_object_set_new(value, key, json_of(node->children[i + 1]));
    }
    return value;
}

/* Leaves what a pod can use of the rest: not the paths, addresses, CPUs and devices of the host that it was for. */
static void drop_local_keys(json_t *config)
{
    static const char *const keys[] = {"version", "cells", "control", "metrics", "output", "standby"};
    static const char *const cpus[] = {"engine_cpus", "device_cpus", "receive_cpus", "send_cpus", "own_cpus"};
    for (int i = 0; i < BB_COUNT(keys); i++)
        json_object_del(config, keys[i]);
    for (int i = 0; i < BB_COUNT(cpus); i++)
        json_object_del(json_object_get(config, "realtime"), cpus[i]);
    json_object_del(json_object_get(config, "pool"), "devices");
}

bool bb_plan_add_values(json_t *report, const struct bb_scenario *scenario, const char *path, const char *text,
                        size_t length, struct bb_error *error)
{
    struct bb_document document;
    json_t *config = bb_document_parse(&document, path, text, length, error) ? json_of(document.root) : NULL;
    bb_document_free(&document);
    if (!config)
        return false;
    size_t index;
    json_t *cells = json_incref(json_object_get(config, "cells")), *hosts = json_array(), *item;
    json_array_foreach (json_object_get(report, "hosts"), index, item)
        json_array_append_new(hosts, json_pack("{sO}", "cells", json_object_get(item, "cells")));
    /* The chart compares the names as texts. */
    json_array_foreach (cells, index, item)
        json_object_set_new(item, "name", json_string(scenario->shapes[index].config->name));
    drop_local_keys(config);
    if (!json_object_get(config, "pool"))
        json_object_set_new(config, "pool", json_object());
    json_object_set_new(json_object_get(config, "pool"), "policy",
                        json_string(bb_policy_names[scenario->tuning.policy]));
    int gpus = 0, cores = 1 + (int)ceil(scenario->packet_cores);
    for (int device = 0; device < scenario->pool.devices; device++) {
        gpus += !scenario->pool.models[device].is_cpu;
        cores += scenario->pool.models[device].is_cpu ? bb_sim_units(&scenario->pool, device) : 1;
    }
    json_object_set_new(
        report, "values",
        json_pack("{si si so so so}", "gpus", gpus, "cpus", cores, "hosts", hosts, "config", config, "cells", cells));
    return true;
}

void bb_plan_write_values(const void *report, FILE *file)
{
    char *text = bb_config_yaml(json_object_get(report, "values"));
    fprintf(file, "# For bbpool's Helm chart, by `bbpool plan --hosts`.\n%s", text ? text : "");
    free(text);
}

void bb_plan_print_hosts(json_t *report)
{
    size_t index, at;
    json_t *host, *name;
    json_array_foreach (json_object_get(report, "hosts"), index, host) {
        printf("Host %zu %s its cells, which need at least %.0f %% of %s:", index,
               json_is_true(json_object_get(host, "holds")) ? "holds" : "does not hold",
               100 * bb_number_at(host, "load"), bb_plan_limit_in_words(bb_text_at(host, "resource")));
        json_array_foreach (json_object_get(host, "cells"), at, name)
            printf("%s %s", at ? "," : "", json_string_value(name));
        putchar('\n');
    }
    puts("These figures are modelled, not measured.");
}
