#include "config/reader.h"

#include <stdio.h>
#include <string.h>

#include "config/value.h"

struct bb_place bb_place_under(const struct bb_place *outer, const char *key, const struct bb_yaml_node *node)
{
    struct bb_place place = *outer;
    size_t used = strlen(place.path);
    snprintf(place.path + used, sizeof place.path - used, "%s%s", used && *key ? "." : "", key);
    place.node = node;
    return place;
}

struct bb_place bb_place_of_entry(const struct bb_place *outer, const char *list, int index)
{
    struct bb_place place = bb_place_under(outer, list, bb_node_get(outer->node, list)->children[index]);
    size_t used = strlen(place.path);
    snprintf(place.path + used, sizeof place.path - used, "[%d]", index);
    return place;
}

static bool blame_line(const struct bb_place *place, const char *key, int line, struct bb_error *error)
{
    struct bb_place at = bb_place_under(place, key, NULL);
    return bb_fail_at(error, "%s:%d: %s%s", place->file, line, at.path, at.path[0] ? ": " : "");
}

bool bb_blame(const struct bb_place *place, const char *key, struct bb_error *error)
{
    return blame_line(place, key, bb_node_line(place->node, key), error);
}

bool bb_blame_fault(const struct bb_place *place, const struct bb_grant_fault *fault, struct bb_error *error)
{
    bb_error_set(error, BB_INVALID, "%s", fault->reason);
    return bb_blame(place, fault->key, error);
}

bool bb_blame_pdu(const struct bb_place *place, const struct bb_grant_fault *fault, struct bb_error *error)
{
    bool whole = strcmp(fault->key, "channel") == 0 || strcmp(fault->key, "slot") == 0;
    bb_error_set(error, BB_INVALID, "%s", fault->reason);
    return bb_blame(place, whole ? "" : fault->key, error);
}

/* Replaces the nearest key, where the cause is more likely something else than spelling. */
static void explain_unknown(const char *name, const struct bb_yaml_node *value, bool top, struct bb_error *error)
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
static bool check_keys(const struct bb_place *place, bb_section_set sections, struct bb_error *error)
{
    const struct bb_yaml_node *node = place->node;
    if (node->kind != BB_NODE_MAPPING) {
        if (node->kind == BB_NODE_LIST)
            bb_error_set(error, BB_INVALID, "expected keys, not a list; remove the dash or the brackets");
        else
            bb_error_set(error, BB_INVALID, "expected lines of `key: value`, not \"%.64s\"", node->text);
        return bb_blame(place, "", error);
    }
    for (int i = 0; i < node->count; i += 2) {
        const char *name = node->children[i]->text;
        bool top = sections == BB_IN(TOP);
        if ((top && strncmp(name, "x-", 2) == 0) || bb_key_find(sections, name, error))
            continue;
        explain_unknown(name, node->children[i + 1], top, error);
        return blame_line(place, name, node->children[i]->line, error);
    }
    return true;
}

static bool read_value(const struct bb_key *key, const struct bb_yaml_node *node, void *target, struct bb_error *error)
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

static bool check_list(const struct bb_key *key, const struct bb_yaml_node *node, struct bb_error *error)
{
    if (node->kind != BB_NODE_LIST)
        return bb_invalid(error, "expected a list; start each entry with a dash");
    if (node->count < key->required || node->count > key->high)
        return bb_invalid(error, "has %d entries (%d to %.0f)", node->count, key->required, key->high);
    return true;
}

static bool read_keys(const struct bb_place *place, bb_section_set sections, bool needed, void *target,
                      struct bb_error *error)
{
    bool present = place->node && place->node->kind != BB_NODE_NULL;
    if (present && !check_keys(place, sections, error))
        return false;
    for (const struct bb_key *key = bb_keys; key < bb_keys + bb_key_count; key++) {
        if (!(BB_BIT(key->section) & sections))
            continue;
        const struct bb_yaml_node *node = present ? bb_node_get(place->node, key->name) : NULL;
        bool ok = true;
        if (key->type == BB_KEY_SECTION && (node || !key->required)) {
            struct bb_place inner = bb_place_under(place, key->name, node);
            if (!read_keys(&inner, BB_BIT(key->inner), node != NULL, target, error))
                return false;
        } else if (node) {
            ok = key->type == BB_KEY_LIST ? check_list(key, node, error) : read_value(key, node, target, error);
        } else if (present && key->type != BB_KEY_LIST && bb_node_is_blank(place->node, key->name)) {
            ok = bb_invalid(error, "has no value; give one%s", key->required ? "" : ", or remove the key");
        } else if (key->required && needed) {
            ok = bb_invalid(error, "missing; this key is required");
        } else if (key->fallback && !bb_value_set(key, target, key->fallback, 0, error)) {
            return false;
        }
        if (!ok)
            return bb_blame(place, key->name, error);
    }
    return true;
}

bool bb_read_section(const struct bb_place *place, bb_section_set sections, void *target, struct bb_error *error)
{
    return read_keys(place, sections, true, target, error);
}
