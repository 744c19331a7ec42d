/* A configuration's JSON in YAML's block style. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "config/dump.h"

/* Whether every reader of YAML would take it for this text without quotes. */
static bool is_plain(const char *text)
{
    static const char *const words[] = {"null", "true", "false", "on", "off", "yes", "no", "y", "n"};
    static const char letters[] = "/abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcasecmp(text, words[i]) == 0)
            return false;
    bool plain = strspn(text, letters) > 0;
    for (; plain && *text; text++)
        plain = strchr(letters, *text) || strchr("0123456789_-.", *text);
    return plain;
}

/* The fewest that give the same number back. */
static int digits_of(double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", number);
    return strtod(text, NULL) == number ? 15 : 17;
}

/* JSON's own forms are YAML's too, once the characters that YAML takes for line ends or does not allow are escaped. */
static void print_value(json_t *value, FILE *file)
{
    const char *text = json_string_value(value);
    if (text && is_plain(text))
        fputs(text, file);
    else
        bb_text_print_json(file, value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits_of(json_real_value(value))));
}

/* The first key of a list's entry follows its dash. */
static void print_section(json_t *section, int indent, bool entry, FILE *file)
{
    const char *key;
    json_t *value, *item;
    size_t index;
    json_object_foreach (section, key, value) {
        fprintf(file, "%*s%s:", indent, entry ? "- " : "", key);
        entry = false;
        if (json_object_size(value) > 0) {
            putc('\n', file);
            print_section(value, indent + 2, false, file);
        } else if (json_is_object(json_array_get(value, 0))) {
            putc('\n', file);
            json_array_foreach (value, index, item)
                print_section(item, indent + 4, true, file);
        } else {
            putc(' ', file);
            print_value(value, file);
            putc('\n', file);
        }
    }
}

char *bb_config_yaml(json_t *config)
{
    char *text = NULL;
    size_t length;
    FILE *file = open_memstream(&text, &length);
    if (!file)
        return NULL;
    print_section(config, 0, false, file);
    fclose(file);
    return text;
}
