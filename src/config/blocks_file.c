#include "config/blocks_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "config/slot_lines.h"
#include "config/value.h"

struct bb_blocks_file {
    struct bb_slot_lines lines;
    const struct bb_config *config;
    int cell_index;
    int64_t near;
    uint8_t payload[BB_BLOCKS_MAX_LINE / 2];
};

struct bb_blocks_file *bb_blocks_file_open(const char *path, const struct bb_config *config, int cell_index,
                                           int64_t near, struct bb_error *error)
{
    struct bb_blocks_file *file = bb_memory_zeros(sizeof *file, error);
    if (!file)
        return NULL;
    file->config = config;
    file->cell_index = cell_index;
    file->near = near;
    if (bb_lines_open(&file->lines, path, "block", BB_BLOCKS_MAX_LINE, error))
        return file;
    bb_blocks_file_close(file);
    return NULL;
}

void bb_blocks_file_close(struct bb_blocks_file *file)
{
    if (file)
        bb_lines_close(&file->lines);
    free(file);
}

static bool read_address(const json_t *object, struct bb_grant_draft *draft, struct bb_error *error)
{
    static const char *const names[] = {"cell", "sfn", "slot", "rnti"};
    for (int i = 0; i < BB_COUNT(names); i++) {
        const struct bb_key *key = bb_key_find(BB_IN(USER) | BB_IN(LINE), names[i], error);
        const json_t *value = json_object_get(object, names[i]);
        bool given = value && !json_is_null(value);
        if (given ? bb_lines_set(key, value, draft, error)
                  : !key->required || bb_invalid(error, "missing; this key is required"))
            continue;
        bb_error_prefix(error, "%s: ", names[i]);
        return false;
    }
    return true;
}

static bool read_payload(struct bb_blocks_file *file, const json_t *object, size_t *bytes, struct bb_error *error)
{
    const json_t *bits = json_object_get(object, "tb_bits");
    return bb_lines_read_payload(object, file->payload, sizeof file->payload, bytes, error) &&
           (!json_is_number(bits) || json_number_value(bits) == (double)(8 * *bytes) ||
            bb_invalid(error, "payload: has %zu bits, but tb_bits is %.0f", 8 * *bytes, json_number_value(bits)));
}

/* A block may have come from `decode` or from elsewhere, so whatever else its `channel` says is passed over. */
static bool read_channel(json_t *object, struct bb_grant_draft *draft, struct bb_error *error)
{
    draft->control.channel = BB_PDSCH;
    return bb_lines_take_channel(object, BB_DOWNLINK, draft, error) ||
           (json_object_get(object, "rnti") && json_object_get(object, "payload"));
}

/* The block stays as it is if the line is of another cell. */
static bool take_line(struct bb_blocks_file *file, json_t *object, struct bb_block_line *block, struct bb_error *error)
{
    const struct bb_cell *cell = &file->config->cells[file->cell_index].cell;
    struct bb_grant_draft draft = bb_grant_draft_start(cell);
    if (!read_channel(object, &draft, error))
        return false;
    bool control = bb_lines_is_control(draft.control.channel);
    bool read = control ? bb_lines_read_control(object, cell, &draft, error) : read_address(object, &draft, error);
    if (!read)
        return !control && bb_lines_suggest_channel(object, BB_DOWNLINK, error);
    int index = bb_lines_cell(file->config, &draft, error);
    if (index != file->cell_index)
        return index >= 0;
    if (!bb_lines_place(&file->lines, cell, &draft, file->near, error))
        return false;
    if (file->lines.number < 0)
        file->lines.number += BB_FRAMES * bb_cell_slots_per_frame(cell);
    *block =
        (struct bb_block_line){file->lines.line, file->lines.number, draft.grant.rnti, file->payload, 0, draft.control};
    return control || read_payload(file, object, &block->bytes, error) ||
           bb_lines_suggest_channel(object, BB_DOWNLINK, error);
}

bool bb_blocks_file_read(struct bb_blocks_file *file, struct bb_block_line *block, struct bb_error *error)
{
    for (block->payload = NULL; !block->payload && !file->lines.ended;) {
        json_t *object;
        bool fine = bb_lines_next(&file->lines, &object, error) && (!object || take_line(file, object, block, error));
        json_decref(object);
        if (!fine)
            return bb_lines_blame(&file->lines, error);
    }
    return true;
}
