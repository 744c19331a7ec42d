#include "config/slot_lines.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "config/value.h"
#include "phy/channels.h"

/* The lines of control channels, which hold all of their PDU. */
static const struct form {
    enum bb_section keys;
    size_t payload_offset, payload_bytes; /* in the PDU */
} forms[BB_CHANNELS] = {
    [BB_PUCCH] = {.keys = BB_SECTION_PUCCH},
    [BB_PRACH] = {.keys = BB_SECTION_PRACH},
    [BB_PDCCH] = {.keys = BB_SECTION_PDCCH},
    [BB_CSI_RS] = {.keys = BB_SECTION_CSI_RS},
    [BB_RATE_MATCH] = {.keys = BB_SECTION_RATE_MATCH},
    [BB_SSB] = {BB_SECTION_SSB, offsetof(struct bb_pdu, ssb.payload), BB_SSB_PAYLOAD_BYTES},
};

bool bb_lines_open(struct bb_slot_lines *lines, const char *path, const char *item, int most_bytes,
                   struct bb_error *error)
{
    char what[16];
    snprintf(what, sizeof what, "%ss", item);
    *lines = (struct bb_slot_lines){.item = item, .most_bytes = most_bytes};
    if (path && !(lines->stream = bb_file_open(path, what, error)))
        return false;
    return ((lines->path = strdup(path ? path : what)) && (lines->text = malloc((size_t)most_bytes + 1))) ||
           bb_fail(error, "out of memory");
}

bool bb_lines_take_text(struct bb_slot_lines *lines, const char *text, int64_t number, struct bb_error *error)
{
    if (lines->stream)
        fclose(lines->stream);
    lines->line = 0;
    lines->ended = false;
    lines->of_one_slot = true;
    lines->number = number;
    return (lines->stream = fmemopen((char *)text, strlen(text), "r")) || bb_fail(error, "out of memory");
}

void bb_lines_default_slot(const struct bb_slot_lines *lines, const struct bb_cell *cell, json_t *object)
{
    if (lines->of_one_slot && !json_object_get(object, "sfn"))
        json_object_set_new(object, "sfn", json_integer(bb_cell_sfn(cell, lines->number)));
    if (lines->of_one_slot && !json_object_get(object, "slot"))
        json_object_set_new(object, "slot", json_integer(bb_cell_slot_in_frame(cell, lines->number)));
}

void bb_lines_close(struct bb_slot_lines *lines)
{
    if (lines->stream)
        fclose(lines->stream);
    free(lines->path);
    free(lines->text);
}

/* Sets `text` to the next line, without a byte order mark, which files that were joined have in the middle too. */
static bool read_line(struct bb_slot_lines *lines, const char **text, struct bb_error *error)
{
    int length = 0, byte;
    lines->line++;
    while ((byte = getc_unlocked(lines->stream)) != EOF && byte != '\n' && byte != '\r') {
        if (byte == '\0')
            return bb_invalid(error, "holds a zero byte; save the file as UTF-8 text, not UTF-16");
        if (length == lines->most_bytes)
            return bb_invalid(error, "the line is too long (at most %d bytes); write one %s a line", lines->most_bytes,
                              lines->item);
        lines->text[length++] = (char)byte;
    }
    if (byte == '\r') {
        int next = getc_unlocked(lines->stream);
        if (next != '\n')
            ungetc(next, lines->stream);
    }
    if (ferror(lines->stream))
        return bb_invalid(error, "cannot read the %ss: %s", lines->item, strerror(errno));
    lines->text[length] = '\0';
    lines->ended = byte == EOF;
    *text = lines->text + (strncmp(lines->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    return true;
}

static bool set_scalar(const struct bb_key *key, const json_t *value, int index, void *draft, struct bb_error *error)
{
    char text[64] = "";
    if (json_is_string(value))
        return bb_value_set(key, draft, json_string_value(value), index, error);
    if (json_is_object(value) || json_is_array(value))
        return bb_invalid(error, "expected a value, not %s", json_is_array(value) ? "a list" : "an object");
    json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return bb_value_set(key, draft, text, index, error);
}

bool bb_lines_set(const struct bb_key *key, const json_t *value, void *draft, struct bb_error *error)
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

bool bb_lines_next(struct bb_slot_lines *lines, json_t **object, struct bb_error *error)
{
    const char *text = "";
    *object = NULL;
    while (!text[strspn(text, " \t")]) {
        if (lines->ended)
            return true;
        if (!read_line(lines, &text, error))
            return false;
    }
    if (text[strspn(text, " \t")] == '[')
        return bb_invalid(error, "expected one object a line, not a list; `jq -c '.[]'` converts it");
    json_error_t syntax;
    return (*object = json_loads(text, JSON_REJECT_DUPLICATES, &syntax)) ||
           bb_invalid(error, "not valid JSON at column %d: %s; write one whole object a line, in UTF-8", syntax.column,
                      syntax.text);
}

static bool check_required(const json_t *object, bb_section_set sections, struct bb_error *error)
{
    for (const struct bb_key *key = bb_keys; key < bb_keys + bb_key_count; key++) {
        if (!(BB_BIT(key->section) & sections) || !key->required)
            continue;
        const json_t *value = json_object_get(object, key->name);
        if (!value || json_is_null(value))
            return bb_invalid(error, "%s: missing; this key is required", key->name);
    }
    return true;
}

bool bb_lines_read_keys(json_t *object, bb_section_set sections, struct bb_grant_draft *draft, struct bb_error *error)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *name = json_object_iter_key(at);
        json_t *value = json_object_iter_value(at);
        const struct bb_key *key = bb_key_find(sections, name, error);
        bool inner = key && key->type == BB_KEY_SECTION && json_is_object(value);
        if (!key || !(inner ? bb_lines_read_keys(value, BB_BIT(key->inner), draft, error)
                            : bb_lines_set(key, value, draft, error))) {
            bb_error_prefix(error, "%.64s%s", name, inner ? "." : ": ");
            return false;
        }
    }
    return check_required(object, sections, error);
}

static int digit_of(char letter)
{
    return letter <= '9' ? letter - '0' : bb_ascii_lower(letter) - 'a' + 10;
}

bool bb_lines_read_payload(const json_t *object, uint8_t *payload, size_t room, size_t *bytes, struct bb_error *error)
{
    const char *text = json_string_value(json_object_get(object, "payload"));
    if (!text)
        return bb_invalid(error, "payload: %s",
                          json_is_false(json_object_get(object, "crc_ok"))
                              ? "missing, as this block has failed its CRC; leave the line out"
                              : "missing; give the block as hex digits in quotes");
    text += text[0] == '0' && bb_ascii_lower(text[1]) == 'x' ? 2 : 0;
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    if (text[digits])
        return bb_invalid(error, "payload: character %zu is not a hex digit", digits + 1);
    if (digits % 2)
        return bb_invalid(error, "payload: has %zu hex digits, which is not whole bytes", digits);
    *bytes = digits / 2;
    for (size_t i = 0; i < *bytes && i < room; i++)
        payload[i] = (uint8_t)(16 * digit_of(text[2 * i]) + digit_of(text[2 * i + 1]));
    return true;
}

bool bb_lines_take_channel(json_t *object, enum bb_direction direction, struct bb_grant_draft *draft,
                           struct bb_error *error)
{
    const char *names[BB_CHANNELS + 1] = {0};
    enum bb_channel_id ids[BB_CHANNELS] = {bb_shared_channel(direction)};
    for (int id = 0, count = 0; id < BB_CHANNELS; id++)
        if (bb_channels[id]->direction == direction && (id == (int)bb_shared_channel(direction) || forms[id].keys)) {
            ids[count] = (enum bb_channel_id)id;
            names[count++] = bb_channels[id]->name;
        }
    int chosen = 0;
    const json_t *value = json_object_get(object, "channel");
    if (value && !bb_lines_set(&(struct bb_key){.type = BB_KEY_CHOICE, .choices = names}, value, &chosen, error))
        return bb_fail_at(error, "channel: ");
    draft->control.channel = ids[chosen];
    json_object_del(object, "channel");
    return true;
}

static bool has_keys_of(json_t *object, const struct form *form)
{
    struct bb_error ignored;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *name = json_object_iter_key(at);
        if (!bb_key_find(BB_IN(LINE) | BB_BIT(form->keys), name, &ignored) &&
            !(form->payload_bytes && strcmp(name, "payload") == 0))
            return false;
    }
    return check_required(object, BB_BIT(form->keys), &ignored);
}

bool bb_lines_suggest_channel(json_t *object, enum bb_direction direction, struct bb_error *error)
{
    /* A rate_match requires no key, so any line might pass for one. */
    for (int id = 0; id < BB_CHANNELS; id++)
        if (forms[id].keys && id != BB_RATE_MATCH && bb_channels[id]->direction == direction &&
            has_keys_of(object, &forms[id]))
            return bb_invalid(error, "channel: missing; the line has the keys of %s, so add \"channel\": \"%s\"",
                              bb_channels[id]->name, bb_channels[id]->name);
    return false;
}

bool bb_lines_is_control(enum bb_channel_id channel)
{
    return forms[channel].keys != 0;
}

static bool take_payload(json_t *object, const struct form *form, struct bb_pdu *pdu, struct bb_error *error)
{
    size_t bytes = 0;
    if (!bb_lines_read_payload(object, (uint8_t *)pdu + form->payload_offset, form->payload_bytes, &bytes, error))
        return false;
    json_object_del(object, "payload");
    return bytes == form->payload_bytes ||
           bb_invalid(error, "payload: has %zu bits, and must have %zu", 8 * bytes, 8 * form->payload_bytes);
}

bool bb_lines_read_control(json_t *object, const struct bb_cell *cell, struct bb_grant_draft *draft,
                           struct bb_error *error)
{
    const struct form *form = &forms[draft->control.channel];
    if (bb_channels[draft->control.channel]->defaults)
        bb_channels[draft->control.channel]->defaults(&draft->control, cell);
    return (!form->payload_bytes || take_payload(object, form, &draft->control, error)) &&
           bb_lines_read_keys(object, BB_IN(LINE) | BB_BIT(form->keys), draft, error);
}

int bb_lines_cell(const struct bb_config *config, const struct bb_grant_draft *draft, struct bb_error *error)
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

bool bb_lines_place(struct bb_slot_lines *lines, const struct bb_cell *cell, const struct bb_grant_draft *draft,
                    int64_t near, struct bb_error *error)
{
    int per_frame = bb_cell_slots_per_frame(cell);
    if (draft->slot < 0 || draft->slot >= per_frame)
        return bb_invalid(error, "slot: %d is outside the frame at %d kHz (0 to %d)", draft->slot, cell->scs_khz,
                          per_frame - 1);
    if (lines->of_one_slot) {
        int sfn = bb_cell_sfn(cell, lines->number), slot = bb_cell_slot_in_frame(cell, lines->number);
        return (draft->sfn == sfn && draft->slot == slot) ||
               bb_invalid(error, "is for sfn %d slot %d, and slot %" PRId64 " is sfn %d slot %d", draft->sfn,
                          draft->slot, lines->number, sfn, slot);
    }
    int64_t from = lines->started ? lines->number : near;
    int64_t ahead = slots_between(from, draft->sfn * per_frame + draft->slot, BB_FRAMES * per_frame, !lines->started);
    if (ahead < 0 && lines->started)
        return bb_invalid(error,
                          "sfn %d slot %d is out of order after sfn %d slot %d; sort the lines by slot, with gaps of "
                          "under %d frames",
                          draft->sfn, draft->slot, lines->sfn, lines->slot, BB_FRAMES / 2);
    lines->number = from + ahead;
    lines->sfn = draft->sfn;
    lines->slot = draft->slot;
    lines->started = true;
    return true;
}

bool bb_lines_blame(const struct bb_slot_lines *lines, struct bb_error *error)
{
    bb_error_prefix(error, "%s:%" PRId64 ": ", lines->path, lines->line);
    return false;
}
