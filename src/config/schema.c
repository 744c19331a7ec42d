#include "config/schema.h"

#include <limits.h>
#include <math.h>

#include "config/rules.h"
#include "config/value.h"

static json_t *section_schema(bb_section_set sections);

/* As YAML reads a word that has no quotes. */
static json_t *word_of(const char *text)
{
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    return value ? value : json_string(text);
}

static json_t *choices_of(const struct bb_key *key)
{
    json_t *words = json_array();
    for (const char *const *choice = key->choices; *choice; choice++)
        if (**choice)
            json_array_append_new(words, word_of(*choice));
    return json_pack("{so}", "enum", words);
}

static json_t *limit_of(double limit)
{
    return limit == floor(limit) ? json_integer((json_int_t)limit) : json_real(limit);
}

/* A key without a range here is checked by its channel. */
static json_t *number_of(const struct bb_key *key, const char *type)
{
    bool ranged = key->low != -INT_MAX;
    return json_pack("{ss so* so*}", "type", type, "minimum", ranged ? limit_of(key->low) : NULL, "maximum",
                     ranged ? limit_of(key->high) : NULL);
}

static json_t *text_of(const char *pattern, const char *example)
{
    return json_pack("{s[ss] ss s[s]}", "type", "string", "number", "pattern", pattern, "examples", example);
}

static json_t *entries_of(const struct bb_key *key)
{
    bb_section_set sections = BB_BIT(key->inner);
    for (int id = 0; id < BB_CHANNELS; id++)
        if (bb_periodic_forms[id].list && bb_periodic_forms[id].keys == key->inner)
            sections |= BB_IN(PERIOD);
    return json_pack("{s[ss] so si si}", "type", "array", "null", "items", section_schema(sections), "minItems",
                     key->required, "maxItems", (int)key->high);
}

/* Of the value, or of one entry if the key takes a list. */
static json_t *value_of(const struct bb_key *key)
{
    switch (key->type) {
    case BB_KEY_SECTION:
        return section_schema(BB_BIT(key->inner));
    case BB_KEY_LIST:
        return entries_of(key);
    case BB_KEY_REAL:
    case BB_KEY_REALS:
        return number_of(key, "number");
    case BB_KEY_NUMBER_CHOICE:
    case BB_KEY_CHOICE:
    case BB_KEY_FIXED:
        return choices_of(key);
    case BB_KEY_SWITCH:
    case BB_KEY_FLAG:
        return json_pack("{s[bbssss]}", "enum", true, false, "on", "off", "yes", "no");
    case BB_KEY_FREQUENCY:
        return text_of("^[0-9_.eE+]+ *([kKmMgG]?[hH][zZ])?$", "3.5 GHz");
    case BB_KEY_BAND:
        return text_of("^[nN]?[0-9]+$", "n78");
    case BB_KEY_PATTERN:
        return text_of("^([0-9]*[DSUdsu][ +,]*)+$", "7D1S2U");
    case BB_KEY_BITS:
        return text_of("^[01]+$", "1010");
    case BB_KEY_ADDRESS:
        return text_of(":[0-9]+$", "127.0.0.1:5000");
    case BB_KEY_MAC:
        return text_of("^[0-9a-fA-F:.-]+$", "02:00:5e:10:00:01");
    case BB_KEY_DEVICES:
        return json_pack("{ss s[ssss]}", "type", "string", "examples", "auto", "cuda", "cuda:0", "cpu:2");
    case BB_KEY_CPUS:
        return text_of("^[0-9, -]+$", "2-5,8");
    case BB_KEY_NAME:
    case BB_KEY_PATH:
        return json_pack("{s[ss] si si}", "type", "string", "number", "minLength", 1, "maxLength", (int)key->high);
    default:
        return number_of(key, "integer");
    }
}

static json_t *key_schema(const struct bb_key *key)
{
    json_t *schema = value_of(key);
    if (bb_key_takes_list(key))
        schema = json_pack("{s[O{ss so si}]}", "anyOf", schema, "type", "array", "items", schema, "minItems", 1);
    if (key->fallback)
        json_object_set_new(schema, "default", word_of(key->fallback));
    return schema;
}

static json_t *section_schema(bb_section_set sections)
{
    json_t *keys = json_object(), *required = json_array();
    for (const struct bb_key *key = bb_keys; key < bb_keys + bb_key_count; key++) {
        if (!(BB_BIT(key->section) & sections))
            continue;
        json_object_set_new(keys, key->name, key_schema(key));
        if (key->required)
            json_array_append_new(required, json_string(key->name));
    }
    return json_pack("{s[ss] so so sb}", "type", "object", "null", "properties", keys, "required", required,
                     "additionalProperties", false);
}

json_t *bb_config_schema(void)
{
    json_t *schema = json_pack("{ss ss s{s{}}}", "$schema", "http://json-schema.org/draft-07/schema#", "title",
                               "bbpool's configuration", "patternProperties", "^x-");
    json_object_update_new(schema, section_schema(BB_IN(TOP)));
    return schema;
}
