#include "config/grants_file.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/value.h"

struct bb_grants_file {
    FILE *stream;
    const struct bb_config *config;
    int cell_index;
    struct bb_cell cell;
    int64_t line; /* the last one read */
    int64_t unused_lines;
    bool ended;
    bool started; /* `latest` and `latest_number` hold a grant */
    bool waiting; /* it is the last line read, and has not been used */
    struct bb_grant_draft latest;
    int64_t latest_number; /* its slot; negative if before slot 0 */
    char text[BB_GRANTS_MAX_LINE + 1];
    char path[];
};

struct bb_grants_file *bb_grants_file_open(const char *path, const struct bb_config *config, int cell_index,
                                           const struct bb_cell *cell, struct bb_error *error)
{
    struct bb_grants_file *file = calloc(1, sizeof *file + strlen(path) + 1);
    if (!file) {
        bb_error_set(error, BB_FAILED, "out of memory");
        return NULL;
    }
    file->stream = fopen(path, "rbe");
    if (!file->stream) {
        bb_error_set(error, BB_INVALID, "%s: cannot open the grants: %s", path, strerror(errno));
        free(file);
        return NULL;
    }
    memcpy(file->path, path, strlen(path) + 1);
    file->config = config;
    file->cell_index = cell_index;
    file->cell = *cell;
    return file;
}

void bb_grants_file_close(struct bb_grants_file *file)
{
    if (!file)
        return;
    fclose(file->stream);
    free(file);
}

/* Sets `text` to the next line, without a byte order mark, which files that were joined have in the middle too. */
static bool read_line(struct bb_grants_file *file, const char **text, struct bb_error *error)
{
    int length = 0, byte;
    file->line++;
    while ((byte = getc_unlocked(file->stream)) != EOF && byte != '\n' && byte != '\r') {
        if (byte == '\0')
            return bb_invalid(error, "holds a zero byte; save the file as UTF-8 text, not UTF-16");
        if (length == BB_GRANTS_MAX_LINE)
            return bb_invalid(error, "the line is too long (at most %d bytes); write one grant a line",
                              BB_GRANTS_MAX_LINE);
        file->text[length++] = (char)byte;
    }
    if (byte == '\r') {
        int next = getc_unlocked(file->stream);
        if (next != '\n')
            ungetc(next, file->stream);
    }
    if (ferror(file->stream))
        return bb_invalid(error, "cannot read the grants: %s", strerror(errno));
    file->text[length] = '\0';
    file->ended = byte == EOF;
    *text = file->text + (strncmp(file->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    return true;
}

static bool set_scalar(const struct bb_key *key, const json_t *value, int index, struct bb_grant_draft *draft,
                       struct bb_error *error)
{
    char text[64] = "";
    if (json_is_string(value))
        return bb_value_set(key, draft, json_string_value(value), index, error);
    if (json_is_object(value) || json_is_array(value))
        return bb_invalid(error, "expected a value, not %s", json_is_array(value) ? "a list" : "an object");
    json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return bb_value_set(key, draft, text, index, error);
}

static bool set_value(const struct bb_key *key, const json_t *value, struct bb_grant_draft *draft,
                      struct bb_error *error)
{
    if (json_is_null(value))
        return true;
    if (!json_is_array(value) || !bb_key_takes_list(key))
        return set_scalar(key, value, 0, draft, error);
    if (json_array_size(value) == 0)
        return bb_invalid(error, "the list is empty; give an entry, or leave the key out");
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!set_scalar(key, json_array_get(value, i), (int)i, draft, error))
            return false;
    return true;
}

static bool read_object(json_t *object, unsigned sections, struct bb_grant_draft *draft, struct bb_error *error)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *name = json_object_iter_key(at);
        json_t *value = json_object_iter_value(at);
        const struct bb_key *key = bb_key_find(sections, name, error);
        bool inner = key && key->type == BB_KEY_SECTION && json_is_object(value);
        if (!key || !(inner ? read_object(value, key->inner, draft, error) : set_value(key, value, draft, error))) {
            bb_error_prefix(error, "%.64s%s", name, inner ? "." : ": ");
            return false;
        }
    }
    for (const struct bb_key *key = bb_keys; key < bb_keys + bb_key_count; key++) {
        if (!(key->section & sections) || !key->required)
            continue;
        const json_t *value = json_object_get(object, key->name);
        if (!value || json_is_null(value))
            return bb_invalid(error, "%s: missing; this key is required", key->name);
    }
    return true;
}

static bool parse_line(const char *text, struct bb_grant_draft *draft, struct bb_error *error)
{
    if (text[strspn(text, " \t")] == '[')
        return bb_invalid(error, "expected one object a line, not a list; `jq -c '.[]'` converts it");
    json_error_t syntax;
    json_t *object = json_loads(text, JSON_REJECT_DUPLICATES, &syntax);
    if (!object)
        return bb_invalid(error, "not valid JSON at column %d: %s; write one whole object a line, in UTF-8",
                          syntax.column, syntax.text);
    bool ok = json_object_get(object, "srs")
                  ? bb_invalid(error, "srs: is periodic, so it belongs to the user of this RNTI in the configuration")
                  : read_object(object, BB_SECTION_USER | BB_SECTION_GRANT_LINE, draft, error);
    json_decref(object);
    return ok;
}

/* The index of the line's cell, or -1. */
static int cell_of(const struct bb_config *config, const struct bb_grant_draft *draft, struct bb_error *error)
{
    int index = -1;
    if (draft->cell[0])
        index = bb_config_find_cell(config, draft->cell, error);
    else if (config->cell_count == 1)
        index = 0;
    else
        bb_error_set(error, BB_INVALID, "missing; it is required when the configuration has several cells");
    if (index < 0)
        bb_error_prefix(error, "cell: ");
    return index;
}

/* Slots from one slot on to another that is known only within the cycle of frame numbers. The first line of a file may
 * lie either way, and is taken to be across the wrap only if that puts it near. */
static int64_t slots_between(int64_t from, int64_t to_in_cycle, int64_t cycle, bool first_line)
{
    int64_t distance = to_in_cycle - (from % cycle + cycle) % cycle, reach = first_line ? cycle / 4 : cycle / 2;
    if (distance < reach - cycle)
        return distance + cycle;
    return distance >= cycle - reach ? distance - cycle : distance;
}

static bool accept_line(struct bb_grants_file *file, const struct bb_grant_draft *draft, int64_t slot_asked,
                        struct bb_error *error)
{
    int per_frame = bb_cell_slots_per_frame(&file->cell);
    if (draft->slot < 0 || draft->slot >= per_frame)
        return bb_invalid(error, "slot: %d is outside the frame at %d kHz (0 to %d)", draft->slot, file->cell.scs_khz,
                          per_frame - 1);
    int64_t from = file->started ? file->latest_number : slot_asked;
    int64_t ahead = slots_between(from, draft->sfn * per_frame + draft->slot, BB_FRAMES * per_frame, !file->started);
    if (ahead < 0 && file->started)
        return bb_invalid(error,
                          "sfn %d slot %d is out of order after sfn %d slot %d; sort the lines by slot, with gaps of "
                          "under %d frames",
                          draft->sfn, draft->slot, file->latest.sfn, file->latest.slot, BB_FRAMES / 2);
    file->latest_number = from + ahead;
    file->latest = *draft;
    file->started = file->waiting = true;
    return true;
}

static bool take_line(struct bb_grants_file *file, int64_t slot_asked, struct bb_error *error)
{
    const char *text;
    if (!read_line(file, &text, error))
        return false;
    if (!text[strspn(text, " \t")])
        return true;
    struct bb_grant_draft draft = bb_grant_draft_start(&file->cell);
    int index = parse_line(text, &draft, error) ? cell_of(file->config, &draft, error) : -1;
    return index >= 0 && (index != file->cell_index || accept_line(file, &draft, slot_asked, error));
}

static bool blame(const struct bb_grants_file *file, struct bb_error *error)
{
    bb_error_prefix(error, "%s:%" PRId64 ": ", file->path, file->line);
    return false;
}

/* Reads on until one of this cell's grants is waiting, or the file ends. */
static bool look_ahead(struct bb_grants_file *file, int64_t slot_asked, struct bb_error *error)
{
    while (!file->waiting && !file->ended)
        if (!take_line(file, slot_asked, error))
            return blame(file, error);
    return true;
}

static bool check_place(const struct bb_grants_file *file, const struct bb_grant *grant, int64_t number,
                        struct bb_grant_fault *fault)
{
    const struct bb_cell *cell = &file->cell;
    const struct bb_sounding *sounding = &file->config->cells[file->cell_index].sounding;
    unsigned symbols = bb_cell_symbols(cell, number);
    bool uplink = cell->direction == BB_UPLINK;
    if (!symbols)
        return bb_refuse(fault, "slot", "sfn %d slot %d has no %s in tdd_pattern %s", bb_cell_sfn(cell, number),
                         bb_cell_slot_in_frame(cell, number), bb_direction_name(cell->direction), cell->tdd_pattern);
    if (bb_grant_symbols(grant) & ~symbols && uplink)
        return bb_refuse(fault, "symbol_start", "%d is before the uplink of this S slot (symbols %d to %d)",
                         grant->symbol_start, __builtin_ctz(symbols), BB_SYMBOLS - 1);
    if (bb_grant_symbols(grant) & ~symbols)
        return bb_refuse(fault, "symbols",
                         "%d symbols from symbol %d end after the downlink of this S slot (symbols 0 to %d)",
                         grant->symbols, grant->symbol_start, cell->special_downlink - 1);
    return bb_sounding_check_grant(uplink ? bb_sounding_symbols(sounding, number) : 0, grant, fault) &&
           bb_sounding_check_user(sounding, cell, grant, fault);
}

static bool check_slot(struct bb_grants_file *file, const struct bb_grant *grants, const int64_t *lines, int count,
                       int64_t number, struct bb_error *error)
{
    struct bb_grant_fault fault;
    bool fine = bb_grants_check(&file->cell, grants, count, &fault);
    for (int i = 0; fine && i < count; i++) {
        fault.index = i;
        fine = check_place(file, &grants[i], number, &fault);
    }
    return fine || bb_invalid(error, "%s:%" PRId64 ": %s: %s", file->path, lines[fault.index], fault.key, fault.reason);
}

bool bb_grants_file_read(struct bb_grants_file *file, int64_t slot_number, struct bb_grant grants[BB_MAX_USERS],
                         int *count, struct bb_error *error)
{
    int64_t lines[BB_MAX_USERS] = {0};
    *count = 0;
    while (look_ahead(file, slot_number, error)) {
        if (!file->waiting || file->latest_number > slot_number)
            return check_slot(file, grants, lines, *count, slot_number, error);
        file->waiting = false;
        if (file->latest_number < slot_number) {
            file->unused_lines++;
            continue;
        }
        if (*count == BB_MAX_USERS) {
            bb_error_set(error, BB_INVALID, "too many grants in one slot (at most %d)", BB_MAX_USERS);
            return blame(file, error);
        }
        lines[*count] = file->line;
        grants[(*count)++] = bb_grant_draft_finish(&file->latest, &file->cell);
    }
    return false;
}

bool bb_grants_file_finish(struct bb_grants_file *file, int64_t *unused_lines, struct bb_error *error)
{
    while (look_ahead(file, 0, error)) {
        if (!file->waiting) {
            *unused_lines = file->unused_lines;
            return true;
        }
        file->waiting = false;
        file->unused_lines++;
    }
    return false;
}
