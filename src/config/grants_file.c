#include "config/grants_file.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "config/slot_lines.h"

struct bb_grants_file {
    struct bb_slot_lines lines;
    const struct bb_config *config;
    int cell_index;
    struct bb_cell cell;
    int64_t unused_lines;
    bool waiting; /* `latest` is the last line read, and has not been used */
    struct bb_grant_draft latest;
    /* Each process's count of new data. A recording may lack the slot of a first transmission, and the next must not be
     * taken for one of the block before. */
    uint32_t serials[UINT16_MAX + 1][BB_HARQ_PROCESSES];
};

struct bb_grants_file *bb_grants_file_open(const char *path, const struct bb_config *config, int cell_index,
                                           const struct bb_cell *cell, struct bb_error *error)
{
    struct bb_grants_file *file = bb_memory_zeros(sizeof *file, error);
    if (!file)
        return NULL;
    file->config = config;
    file->cell_index = cell_index;
    file->cell = *cell;
    if (bb_lines_open(&file->lines, path, "grant", BB_GRANTS_MAX_LINE, error))
        return file;
    bb_grants_file_close(file);
    return NULL;
}

void bb_grants_file_close(struct bb_grants_file *file)
{
    if (file)
        bb_lines_close(&file->lines);
    free(file);
}

static bool read_object(json_t *object, unsigned sections, struct bb_grant_draft *draft, struct bb_error *error)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *name = json_object_iter_key(at);
        json_t *value = json_object_iter_value(at);
        const struct bb_key *key = bb_key_find(sections, name, error);
        bool inner = key && key->type == BB_KEY_SECTION && json_is_object(value);
        if (!key || !(inner ? read_object(value, key->inner, draft, error) : bb_lines_set(key, value, draft, error))) {
            bb_error_prefix(error, "%.64s%s", name, inner ? "." : ": ");
            return false;
        }
    }
    return bb_lines_check_required(object, sections, error);
}

static bool take_line(struct bb_grants_file *file, json_t *object, int64_t slot_asked, struct bb_error *error)
{
    if (json_object_get(object, "srs"))
        return bb_invalid(error, "srs: is periodic, so it belongs to the user of this RNTI in the configuration");
    file->latest = bb_grant_draft_start(&file->cell);
    if (!read_object(object, BB_SECTION_USER | BB_SECTION_GRANT_LINE, &file->latest, error))
        return false;
    file->latest.grant.retransmission = file->latest.new_data == BB_SWITCH_OFF;
    if (file->latest.grant.retransmission && file->latest.grant.harq_id == BB_NO_HARQ_ID)
        return bb_invalid(error, "new_data: false needs harq_id, the process to combine with");
    int index = bb_lines_cell(file->config, &file->latest, error);
    file->waiting = index == file->cell_index;
    struct bb_grant *grant = &file->latest.grant;
    if (file->waiting && grant->harq_id != BB_NO_HARQ_ID)
        grant->serial = file->serials[(uint16_t)grant->rnti][grant->harq_id] += !grant->retransmission;
    return index >= 0 &&
           (!file->waiting || bb_lines_place(&file->lines, &file->cell, &file->latest, slot_asked, error));
}

/* Reads on until one of this cell's grants is waiting, or the file ends. */
static bool look_ahead(struct bb_grants_file *file, int64_t slot_asked, struct bb_error *error)
{
    while (!file->waiting && !file->lines.ended) {
        json_t *object;
        bool fine =
            bb_lines_next(&file->lines, &object, error) && (!object || take_line(file, object, slot_asked, error));
        json_decref(object);
        if (!fine)
            return bb_lines_blame(&file->lines, error);
    }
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
    return fine ||
           bb_invalid(error, "%s:%" PRId64 ": %s: %s", file->lines.path, lines[fault.index], fault.key, fault.reason);
}

bool bb_grants_file_read(struct bb_grants_file *file, int64_t slot_number, struct bb_grant grants[BB_MAX_USERS],
                         int *count, struct bb_error *error)
{
    int64_t lines[BB_MAX_USERS] = {0};
    *count = 0;
    while (look_ahead(file, slot_number, error)) {
        if (!file->waiting || file->lines.number > slot_number)
            return check_slot(file, grants, lines, *count, slot_number, error);
        file->waiting = false;
        if (file->lines.number < slot_number) {
            file->unused_lines++;
            continue;
        }
        if (*count == BB_MAX_USERS) {
            bb_error_set(error, BB_INVALID, "too many grants in one slot (at most %d)", BB_MAX_USERS);
            return bb_lines_blame(&file->lines, error);
        }
        lines[*count] = file->lines.line;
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
