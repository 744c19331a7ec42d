#include "config/config.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "config/document.h"
#include "config/rules.h"
#include "config/value.h"
#include "slot/grant_check.h"

/* A section of the file, with what a message needs to point at it. */
struct place {
    const char *file;
    const struct bb_node *node;
    char path[256]; /* as in cells[0].uplink; empty at the top */
};

static struct place place_under(const struct place *outer, const char *key, const struct bb_node *node)
{
    struct place place = *outer;
    size_t used = strlen(place.path);
    snprintf(place.path + used, sizeof place.path - used, "%s%s", used && *key ? "." : "", key);
    place.node = node;
    return place;
}

static struct place place_of_entry(const struct place *outer, const char *list, int index)
{
    struct place place = place_under(outer, list, bb_node_get(outer->node, list)->children[index]);
    size_t used = strlen(place.path);
    snprintf(place.path + used, sizeof place.path - used, "[%d]", index);
    return place;
}

/* These put the file, line and key before the error's message, and are false. */
static bool blame_line(const struct place *place, const char *key, int line, struct bb_error *error)
{
    struct place at = place_under(place, key, NULL);
    return bb_fail_at(error, "%s:%d: %s%s", place->file, line, at.path, at.path[0] ? ": " : "");
}

static bool blame(const struct place *place, const char *key, struct bb_error *error)
{
    return blame_line(place, key, bb_node_line(place->node, key), error);
}

static bool blame_fault(const struct place *place, const struct bb_grant_fault *fault, struct bb_error *error)
{
    bb_error_set(error, BB_INVALID, "%s", fault->reason);
    return blame(place, fault->key, error);
}

/* Replaces the nearest key, where the cause is more likely something else than spelling. */
static void explain_unknown(const char *name, const struct bb_node *value, bool top, struct bb_error *error)
{
    if (value->kind == BB_NODE_NULL && name[0] && !name[strspn(name, "0123456789")])
        bb_error_set(error, BB_INVALID, "unknown key; if it is the end of a number, use a decimal point, not a comma");
    else if (strchr(name, ':'))
        bb_error_set(error, BB_INVALID, "unknown key; put a space after the colon");
    else if (strstr(name, "\xc2\xa0"))
        bb_error_set(error, BB_INVALID, "unknown key; it holds a no-break space, so retype the spaces on this line");
    else if (top && value->anchored)
        bb_error_prefix(error, "a key that only holds an anchor must start with x-; ");
}

/* Comes before the values, since a misspelt key explains a missing one and not the other way round. */
static bool check_keys(const struct place *place, enum bb_section section, struct bb_error *error)
{
    const struct bb_node *node = place->node;
    if (node->kind != BB_NODE_MAPPING) {
        if (node->kind == BB_NODE_LIST)
            bb_error_set(error, BB_INVALID, "expected keys, not a list; remove the dash or the brackets");
        else
            bb_error_set(error, BB_INVALID, "expected lines of `key: value`, not \"%.64s\"", node->text);
        return blame(place, "", error);
    }
    for (int i = 0; i < node->count; i += 2) {
        const char *name = node->children[i]->text;
        bool top = section == BB_SECTION_TOP;
        if ((top && strncmp(name, "x-", 2) == 0) || bb_key_find(BB_BIT(section), name, error))
            continue;
        explain_unknown(name, node->children[i + 1], top, error);
        return blame_line(place, name, node->children[i]->line, error);
    }
    return true;
}

static bool read_value(const struct bb_key *key, const struct bb_node *node, void *target, struct bb_error *error)
{
    if (node->kind == BB_NODE_SCALAR)
        return bb_value_set(key, target, node->text, 0, error);
    if (node->kind == BB_NODE_MAPPING || !bb_key_takes_list(key))
        return bb_invalid(error, "expected a value, not %s", node->kind == BB_NODE_LIST ? "a list" : "keys");
    if (node->count == 0)
        return bb_invalid(error, "the list is empty; give an entry, or leave the key out");
    for (int i = 0; i < node->count; i++) {
        if (node->children[i]->kind != BB_NODE_SCALAR)
            return bb_invalid(error, "each entry must be one value, with no space after a colon");
        if (!bb_value_set(key, target, node->children[i]->text, i, error))
            return false;
    }
    return true;
}

static bool check_list(const struct bb_key *key, const struct bb_node *node, struct bb_error *error)
{
    if (node->kind != BB_NODE_LIST)
        return bb_invalid(error, "expected a list; start each entry with a dash");
    if (node->count < key->required || node->count > key->high)
        return bb_invalid(error, "has %d entries (%d to %.0f)", node->count, key->required, key->high);
    return true;
}

/* Reads a section and those inside it. Lists of sections are left to the caller: their defaults depend on the rest. */
static bool read_section(const struct place *place, enum bb_section section, void *target, struct bb_error *error)
{
    bool present = place->node && place->node->kind != BB_NODE_NULL;
    if (present && !check_keys(place, section, error))
        return false;
    for (const struct bb_key *key = bb_keys; key < bb_keys + bb_key_count; key++) {
        if (key->section != section)
            continue;
        const struct bb_node *node = present ? bb_node_get(place->node, key->name) : NULL;
        bool ok = true;
        if (key->type == BB_KEY_SECTION) {
            struct place inner = place_under(place, key->name, node);
            if (!read_section(&inner, key->inner, target, error))
                return false;
        } else if (node) {
            ok = key->type == BB_KEY_LIST ? check_list(key, node, error) : read_value(key, node, target, error);
        } else if (present && key->type != BB_KEY_LIST && bb_node_is_blank(place->node, key->name)) {
            ok = bb_invalid(error, "has no value; give one%s", key->required ? "" : ", or remove the key");
        } else if (key->required) {
            ok = bb_invalid(error, "missing; this key is required");
        } else if (key->fallback && !bb_value_set(key, target, key->fallback, 0, error)) {
            return false;
        }
        if (!ok)
            return blame(place, key->name, error);
    }
    return true;
}

/* The users of one direction. */
struct side {
    const char *list; /* its key */
    struct bb_cell cell;
    struct bb_grant *users;
    int *count;
};

static bool blame_user(const struct place *place, const struct side *side, int index,
                       const struct bb_grant_fault *fault, struct bb_error *error)
{
    struct place user = place_of_entry(place, side->list, index);
    return blame_fault(&user, fault, error);
}

/* A user who is in both directions may have its SRS in either, or the same in both. */
static bool add_srs(struct bb_cell_config *config, const struct bb_grant_draft *draft, struct bb_grant_fault *fault)
{
    struct bb_srs srs = bb_srs_draft_finish(draft, &config->cell);
    int found = bb_sounding_find(&config->sounding, srs.rnti);
    if (found == BB_NO_SRS)
        return bb_sounding_add(&config->sounding, &config->cell, &srs, fault);
    return memcmp(&srs, &config->sounding.users[found], sizeof srs) == 0 ||
           bb_refuse(fault, "srs", "RNTI %d has another srs further up; a user has one, for both directions", srs.rnti);
}

static bool read_users(const struct place *place, struct bb_cell_config *config, const struct side *side,
                       struct bb_error *error)
{
    const struct bb_node *users = bb_node_get(place->node, side->list);
    struct bb_grant_fault fault;
    for (int i = 0; users && i < users->count; i++) {
        struct place user = place_of_entry(place, side->list, i);
        struct bb_grant_draft draft = bb_grant_draft_start(&side->cell);
        if (!read_section(&user, BB_SECTION_USER, &draft, error))
            return false;
        side->users[(*side->count)++] = bb_grant_draft_finish(&draft, &side->cell);
        if (bb_node_is_blank(user.node, "srs")) {
            bb_error_set(error, BB_INVALID, "has no value; write `srs: {}` for the defaults, or remove the key");
            return blame(&user, "srs", error);
        }
        if (bb_node_get(user.node, "srs") && !add_srs(config, &draft, &fault))
            return blame_user(place, side, i, &fault, error);
    }
    if (!bb_grants_check(&side->cell, side->users, *side->count, &fault))
        return blame_user(place, side, fault.index, &fault, error);
    const char *pattern = side->cell.tdd_pattern, letter = side->cell.direction == BB_UPLINK ? 'U' : 'D';
    if (*side->count && pattern[0] && !strchr(pattern, letter)) {
        bb_error_set(error, BB_INVALID, "%s has no %c slot, and %s get only those", pattern, letter, side->list);
        return blame(place, "tdd_pattern", error);
    }
    return true;
}

/* Once all the users' SRS are known. */
static bool check_sounding(const struct place *place, const struct bb_sounding *sounding, const struct side *side,
                           struct bb_error *error)
{
    unsigned symbols =
        side->cell.direction == BB_UPLINK ? bb_sounding_symbols_in_whole_slots(sounding, &side->cell) : 0;
    struct bb_grant_fault fault;
    for (int i = 0; i < *side->count; i++)
        if (!bb_sounding_check_grant(symbols, &side->users[i], &fault) ||
            !bb_sounding_check_user(sounding, &side->cell, &side->users[i], &fault))
            return blame_user(place, side, i, &fault, error);
    return true;
}

static bool read_all_users(const struct place *place, struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_downlink_config *downlink = &config->downlink;
    const struct side up = {"uplink.users", config->cell, config->users, &config->user_count};
    const struct side down = {"downlink.users", bb_downlink_cell(config), downlink->users, &downlink->user_count};
    if (!read_users(place, config, &up, error) || !read_users(place, config, &down, error) ||
        !check_sounding(place, &config->sounding, &up, error) ||
        !check_sounding(place, &config->sounding, &down, error))
        return false;
    config->cell.srs_ports = config->sounding.port_count;
    downlink->max_layers = bb_grants_most_layers(downlink->users, downlink->user_count);
    if (config->user_count || downlink->user_count)
        config->cell.max_layers = bb_max(bb_grants_most_layers(config->users, config->user_count), 1);
    return true;
}

static bool add_warnings(const struct place *place, struct bb_config *config, int index, struct bb_error *error)
{
    struct bb_cell_warning found[BB_MAX_CELL_WARNINGS + 1];
    struct bb_grant_fault repeated;
    int count = bb_cell_warnings(&config->cells[index], found);
    if (!bb_fronthaul_has_own_eaxc(config, index, &repeated))
        found[count++] = (struct bb_cell_warning){repeated.key, repeated.reason, true};
    if (!count)
        return true;
    struct bb_config_warning *warnings =
        reallocarray(config->warnings, (size_t)config->warning_count + count, sizeof *warnings);
    if (!warnings)
        return bb_fail(error, "out of memory");
    config->warnings = warnings;
    for (int i = 0; i < count; i++) {
        struct bb_config_warning *warning = &warnings[config->warning_count++];
        warning->fails_check = found[i].fails_check;
        bb_error_set(&warning->error, BB_INVALID, "%s", found[i].text);
        blame(place, found[i].key, &warning->error);
    }
    return true;
}

static bool read_cell(const struct place *place, struct bb_config *config, int index, enum bb_config_use use,
                      struct bb_error *error)
{
    struct bb_cell_draft draft = {.config.cell.dc_subcarrier = BB_NO_DC,
                                  .config.fronthaul = bb_fronthaul_draft(),
                                  .config.downlink = {.level_dbfs = NAN, .limit_dbfs = NAN}};
    struct bb_grant_fault fault;
    if (!read_section(place, BB_SECTION_CELL, &draft, error))
        return false;
    if (!bb_cell_draft_finish(&draft, &fault))
        return blame_fault(place, &fault, error);
    if (!read_all_users(place, &draft.config, error))
        return false;
    if (!bb_mac_finish(&draft.config, use, &fault))
        return blame_fault(place, &fault, error);
    config->cells[index] = draft.config;
    if (!bb_cell_fits_in(config, index, use, &fault))
        return blame_fault(place, &fault, error);
    return add_warnings(place, config, index, error);
}

static bool check_devices(const struct bb_pool_config *pool, enum bb_config_use use, struct bb_error *error)
{
    for (int i = 0; use != BB_CONFIG_MODEL && i < pool->device_count; i++)
        if (pool->devices[i].kind == BB_DEVICE_SIM)
            return bb_invalid(error,
                              "sim:%s is a model and computes nothing, so only `bbpool plan` takes it; use cpu or cuda",
                              pool->devices[i].profile);
    return true;
}

static bool read_config(const struct place *top, struct bb_config *config, enum bb_config_use use,
                        struct bb_error *error)
{
    if (!read_section(top, BB_SECTION_TOP, config, error))
        return false;
    if (!check_devices(&config->pool, use, error))
        return blame(top, "pool.devices", error);
    if (use == BB_CONFIG_LIVE && config->blocks_path && strcmp(config->blocks_path, config->control_socket) == 0) {
        bb_error_set(error, BB_INVALID, "%s is control.socket; choose another path", config->blocks_path);
        return blame(top, "output.blocks", error);
    }
    config->pool.cores = CPU_COUNT(&config->realtime.device_cpus);
    config->cell_count = bb_node_get(top->node, "cells")->count;
    config->cells = calloc((size_t)config->cell_count, sizeof *config->cells);
    if (!config->cells)
        return bb_fail(error, "out of memory");
    for (int i = 0; i < config->cell_count; i++) {
        struct place cell = place_of_entry(top, "cells", i);
        if (!read_cell(&cell, config, i, use, error))
            return false;
    }
    return true;
}

struct bb_config *bb_config_parse(const char *name, const char *text, size_t length, enum bb_config_use use,
                                  struct bb_error *error)
{
    struct bb_config *config = bb_memory_zeros(sizeof *config, error);
    if (!config)
        return NULL;
    struct bb_document document;
    bool ok = bb_document_parse(&document, name, text, length, error) &&
              read_config(&(struct place){.file = name, .node = document.root}, config, use, error);
    bb_document_free(&document);
    if (ok)
        return config;
    bb_config_free(config);
    return NULL;
}

struct bb_config *bb_config_load(const char *path, enum bb_config_use use, struct bb_error *error)
{
    size_t length;
    char *text = bb_file_read(path, "configuration", BB_DOCUMENT_MAX_BYTES, &length, error);
    struct bb_config *config = text ? bb_config_parse(path, text, length, use, error) : NULL;
    free(text);
    if (!config || use != BB_CONFIG_LIVE || !config->blocks_path || !bb_file_is_same(config->blocks_path, path))
        return config;
    bb_error_set(error, BB_INVALID, "%s: output.blocks: %s is this configuration; choose another name for the blocks",
                 path, config->blocks_path);
    bb_config_free(config);
    return NULL;
}

char *bb_config_socket(const char *path, struct bb_error *error)
{
    size_t length;
    struct bb_document document = {0};
    struct bb_config config = {0};
    char *text = bb_file_read(path, "configuration", BB_DOCUMENT_MAX_BYTES, &length, error);
    if (text && bb_document_parse(&document, path, text, length, error))
        read_section(&(struct place){path, bb_node_get(document.root, "control"), "control"}, BB_SECTION_CONTROL,
                     &config, error);
    bb_document_free(&document);
    free(text);
    return config.control_socket;
}

void bb_config_free(struct bb_config *config)
{
    if (!config)
        return;
    free(config->control_socket);
    free(config->blocks_path);
    free(config->cells);
    free(config->warnings);
    free(config);
}

bool bb_config_has_addresses(const struct bb_config *config)
{
    for (int i = 0; i < config->cell_count; i++)
        if (bb_fronthaul_port(&config->cells[i].fronthaul)[0])
            return true;
    return false;
}

void bb_config_warn(const struct bb_config *config)
{
    for (int i = 0; i < config->warning_count; i++)
        bb_log(BB_LOG_WARNING, "%s", config->warnings[i].error.message);
}

int bb_config_find_cell(const struct bb_config *config, const char *name, struct bb_error *error)
{
    enum { MAX_LISTED = 8 };
    for (int i = 0; i < config->cell_count; i++)
        if (strcmp(config->cells[i].name, name) == 0)
            return i;
    char names[MAX_LISTED * (BB_NAME_SIZE + 2)] = "";
    for (int i = 0; i < bb_min(config->cell_count, MAX_LISTED); i++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", config->cells[i].name);
    }
    bb_error_set(error, BB_INVALID, "there is no cell \"%.64s\"; the configuration has %s%s", name, names,
                 config->cell_count > MAX_LISTED ? " and more" : "");
    return -1;
}

static bool override_key(struct bb_config *config, const char *name, const char *text, struct bb_error *error)
{
    if (!text || bb_value_set(bb_key_find(BB_IN(POOL), name, error), config, text, 0, error))
        return true;
    return bb_fail_at(error, "--%s: ", name);
}

bool bb_config_override_pool(struct bb_pool_config *pool, const char *devices, const char *policy,
                             enum bb_config_use use, struct bb_error *error)
{
    struct bb_config changed = {.pool = *pool};
    if (!override_key(&changed, "devices", devices, error) || !override_key(&changed, "policy", policy, error))
        return false;
    if (devices && !check_devices(&changed.pool, use, error))
        return bb_fail_at(error, "--devices: ");
    *pool = changed.pool;
    return true;
}

/* Changes the text. */
static char *trim(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        text[--length] = '\0';
    return text + strspn(text, " ");
}

/* The key at a path under `pool`, which this takes apart. */
static const struct bb_key *find_pool_key(char *path, struct bb_error *error)
{
    if (strncmp(path, "pool.", strlen("pool.")) == 0)
        path += strlen("pool.");
    const struct bb_key *key = bb_key_find(BB_IN(POOL), strsep(&path, "."), error);
    while (key && path && key->type == BB_KEY_SECTION)
        key = bb_key_find(BB_BIT(key->inner), strsep(&path, "."), error);
    if (!key || !path)
        return key;
    bb_error_set(error, BB_INVALID, "%s has no keys under it", key->name);
    return NULL;
}

static bool apply_setting(struct bb_config *config, char *setting, struct bb_error *error)
{
    char *path = trim(strsep(&setting, "="));
    if (!setting || !*path)
        return bb_invalid(error, "expected KEY=VALUE, as in lroc.spread=always");
    const struct bb_key *key = find_pool_key(path, error);
    if (key && key->type == BB_KEY_DEVICES)
        return bb_invalid(error, "give the devices with --devices");
    return key && bb_value_set(key, config, trim(setting), 0, error);
}

bool bb_config_tune_pool(struct bb_pool_config *pool, const char *settings, struct bb_error *error)
{
    struct bb_config changed = {.pool = *pool};
    for (const char *next = settings; next;) {
        char setting[128];
        int length = (int)strcspn(next, ",");
        bool fits = snprintf(setting, sizeof setting, "%.*s", length, next) < (int)sizeof setting;
        if (!(fits ? apply_setting(&changed, setting, error) : bb_invalid(error, "too long to be a setting")))
            return bb_fail_at(error, "--pool: \"%.*s\": ", bb_min(length, 64), next);
        next = next[length] ? next + length + 1 : NULL;
    }
    *pool = changed.pool;
    return true;
}

struct bb_config *bb_config_load_with(const char *path, enum bb_config_use use, const struct bb_pool_options *options,
                                      struct bb_error *error)
{
    struct bb_config *config = bb_config_load(path, use, error);
    if (config && bb_config_override_pool(&config->pool, options->devices, options->policy, use, error) &&
        bb_config_tune_pool(&config->pool, options->settings, error))
        return config;
    bb_config_free(config);
    return NULL;
}
