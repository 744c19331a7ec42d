#include "config/config.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/memory.h"
#include "config/reader.h"
#include "config/rules.h"
#include "config/value.h"
#include "slot/grant_check.h"

/* The users of one direction. */
struct side {
    const char *list; /* its key */
    struct bb_cell cell;
    struct bb_grant *users;
    int *count;
};

static bool blame_user(const struct bb_place *place, const struct side *side, int index,
                       const struct bb_grant_fault *fault, struct bb_error *error)
{
    struct bb_place user = bb_place_of_entry(place, side->list, index);
    return bb_blame_fault(&user, fault, error);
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

static bool read_users(const struct bb_place *place, struct bb_cell_config *config, const struct side *side,
                       struct bb_error *error)
{
    const struct bb_yaml_node *users = bb_node_get(place->node, side->list);
    struct bb_grant_fault fault;
    for (int i = 0; users && i < users->count; i++) {
        struct bb_place user = bb_place_of_entry(place, side->list, i);
        struct bb_grant_draft draft = bb_grant_draft_start(&side->cell);
        if (!bb_read_section(&user, BB_IN(USER), &draft, error))
            return false;
        side->users[(*side->count)++] = bb_grant_draft_finish(&draft, &side->cell);
        if (bb_node_is_blank(user.node, "srs")) {
            bb_error_set(error, BB_INVALID, "has no value; write `srs: {}` for the defaults, or remove the key");
            return bb_blame(&user, "srs", error);
        }
        if (bb_node_get(user.node, "srs") && !add_srs(config, &draft, &fault))
            return blame_user(place, side, i, &fault, error);
    }
    if (!bb_grants_check(&side->cell, side->users, *side->count, &fault))
        return blame_user(place, side, fault.index, &fault, error);
    const char *pattern = side->cell.tdd_pattern, letter = side->cell.direction == BB_UPLINK ? 'U' : 'D';
    if (*side->count && pattern[0] && !strchr(pattern, letter)) {
        bb_error_set(error, BB_INVALID, "%s has no %c slot, and %s get only those", pattern, letter, side->list);
        return bb_blame(place, "tdd_pattern", error);
    }
    return true;
}

/* Once all the users' SRS are known. */
static bool check_sounding(const struct bb_place *place, const struct bb_sounding *sounding, const struct side *side,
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

static bool read_all_users(const struct bb_place *place, struct bb_cell_config *config, struct bb_error *error)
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

static bool add_warnings(const struct bb_place *place, struct bb_config *config, int index, struct bb_error *error)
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
        bb_blame(place, found[i].key, &warning->error);
    }
    return true;
}

/* Zeros that take no memory until they are written to, which calloc does not promise. Most of a cell's room is for
 * users and control channels that it does not have. */
static struct bb_cell_config *map_cells(int count)
{
    void *cells = mmap(NULL, (size_t)count * sizeof(struct bb_cell_config), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return cells == MAP_FAILED ? NULL : cells;
}

/* Into those zeros. */
static void store_cell(struct bb_cell_config *to, const struct bb_cell_config *cell)
{
    static const char zeros[1024];
    for (size_t at = 0; at < sizeof *cell; at += sizeof zeros) {
        size_t bytes = (size_t)bb_min64(sizeof zeros, (int64_t)(sizeof *cell - at));
        if (memcmp((const char *)cell + at, zeros, bytes) != 0)
            memcpy((char *)to + at, (const char *)cell + at, bytes);
    }
}

static bool read_cell(const struct bb_place *place, struct bb_config *config, int index, enum bb_config_use use,
                      struct bb_error *error)
{
    struct bb_cell_draft draft = {.config.cell.dc_subcarrier = BB_NO_DC,
                                  .config.fronthaul = bb_fronthaul_draft(),
                                  .config.downlink = {.level_dbfs = NAN, .limit_dbfs = NAN}};
    struct bb_grant_fault fault;
    if (!bb_read_section(place, BB_IN(CELL), &draft, error))
        return false;
    if (!bb_beams_begin(place, &draft.config, &fault) || !bb_cell_draft_finish(&draft, &fault))
        return bb_blame_fault(place, &fault, error);
    if (!bb_read_rfsim(place, &draft.config, error) || !bb_read_radios(place, &draft.config, error) ||
        !read_all_users(place, &draft.config, error) || !bb_read_beams(place, &draft.config, error) ||
        !bb_read_controls(place, &draft, error))
        return false;
    if (!bb_mac_finish(&draft.config, use, &fault) || !bb_beams_finish_srs_eaxc(&draft.config, &fault))
        return bb_blame_fault(place, &fault, error);
    store_cell(&config->cells[index], &draft.config);
    if (!bb_cell_fits_in(config, index, use, &fault))
        return bb_blame_fault(place, &fault, error);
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

static bool read_config(const struct bb_place *top, struct bb_config *config, enum bb_config_use use,
                        struct bb_error *error)
{
    if (!bb_read_section(top, BB_IN(TOP), config, error))
        return false;
    if (!check_devices(&config->pool, use, error))
        return bb_blame(top, "pool.devices", error);
    if (use == BB_CONFIG_LIVE && config->blocks_path && strcmp(config->blocks_path, config->control_socket) == 0) {
        bb_error_set(error, BB_INVALID, "%s is control.socket; choose another path", config->blocks_path);
        return bb_blame(top, "output.blocks", error);
    }
    config->pool.cores = CPU_COUNT(&config->realtime.device_cpus);
    config->cell_count = bb_node_get(top->node, "cells")->count;
    config->cells = map_cells(config->cell_count);
    if (!config->cells)
        return bb_fail(error, "out of memory");
    for (int i = 0; i < config->cell_count; i++) {
        struct bb_place cell = bb_place_of_entry(top, "cells", i);
        if (!read_cell(&cell, config, i, use, error))
            return false;
    }
    struct bb_grant_fault fault;
    if (!bb_standby_finish(config, &fault) || !bb_own_cpus_finish(config, &fault))
        return bb_blame_fault(top, &fault, error);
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
              read_config(&(struct bb_place){.file = name, .node = document.root}, config, use, error);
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
        bb_read_section(&(struct bb_place){path, bb_node_get(document.root, "control"), "control"}, BB_IN(CONTROL),
                        &config, error);
    bb_document_free(&document);
    free(text);
    return config.control_socket;
}

struct bb_config *bb_config_copy(const struct bb_config *config, struct bb_error *error)
{
    struct bb_config *copy = bb_memory_zeros(sizeof *copy, error);
    if (!copy)
        return NULL;
    *copy = *config;
    copy->warnings = NULL;
    copy->warning_count = 0;
    copy->control_socket = strdup(config->control_socket);
    copy->blocks_path = config->blocks_path ? strdup(config->blocks_path) : NULL;
    copy->cells = map_cells(config->cell_count);
    if (!copy->cells || !copy->control_socket || (config->blocks_path && !copy->blocks_path)) {
        bb_config_free(copy);
        bb_error_set(error, BB_FAILED, "out of memory");
        return NULL;
    }
    for (int i = 0; i < config->cell_count; i++)
        store_cell(&copy->cells[i], &config->cells[i]);
    return copy;
}

void bb_config_free(struct bb_config *config)
{
    if (!config)
        return;
    free(config->control_socket);
    free(config->blocks_path);
    if (config->cells)
        munmap(config->cells, (size_t)config->cell_count * sizeof *config->cells);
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

bool bb_config_override_places(struct bb_config *config, const char *socket, const char *metrics,
                               struct bb_error *error)
{
    if (socket) {
        free(config->control_socket);
        config->control_socket = NULL;
        if (!bb_value_set(bb_key_find(BB_IN(CONTROL), "socket", error), config, socket, 0, error))
            return bb_fail_at(error, "--socket: ");
    }
    if (metrics)
        config->metrics = (struct bb_address){0};
    return !metrics || strcmp(metrics, "off") == 0 ||
           bb_value_set(bb_key_find(BB_IN(METRICS), "listen", error), config, metrics, 0, error) ||
           bb_fail_at(error, "--metrics: ");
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
