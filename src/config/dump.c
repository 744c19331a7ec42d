#include "config/dump.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "config/rules.h"

json_t *bb_device_config_json(const struct bb_device_config *device)
{
    const char *kind = bb_device_kind_name(device->kind);
    if (device->kind == BB_DEVICE_SIM)
        return json_sprintf("sim:%s", device->profile);
    return device->number == BB_DEVICE_ALL ? json_string(kind) : json_sprintf("%s:%d", kind, device->number);
}

static json_t *word(const char *text)
{
    return text[strspn(text, "0123456789")] ? json_string(text) : json_integer(strtol(text, NULL, 10));
}

static json_t *text_or_null(const char *text)
{
    return text && *text ? json_string(text) : NULL;
}

static json_t *bits_or_null(const struct bb_bit_string *bits)
{
    char text[BB_MAX_STRING_BITS + 1] = "";
    for (int i = 0; i < bits->count; i++)
        text[i] = bb_bit_at(bits->words, i) ? '1' : '0';
    return text_or_null(text);
}

static json_t *unless_empty(json_t *list)
{
    if (json_array_size(list) > 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *list_of(const struct bb_key *key, const void *place)
{
    json_t *list = json_array();
    const struct bb_pool_config *pool = place;
    const struct bb_dmrs *dmrs = place;
    const struct bb_reals *reals = place;
    const struct bb_ints *ints = place;
    const struct bb_precoding *precoding = place;
    const struct bb_beam_ids *beams = place;
    for (int i = 0; key->type == BB_KEY_DEVICES && i < pool->device_count; i++)
        json_array_append_new(list, bb_device_config_json(&pool->devices[i]));
    for (int i = 0; key->type == BB_KEY_PORTS && i < dmrs->layers; i++)
        json_array_append_new(list, json_integer(dmrs->ports[i]));
    for (int cpu = 0; key->type == BB_KEY_CPUS && cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, (const cpu_set_t *)place))
            json_array_append_new(list, json_integer(cpu));
    for (int i = 0; key->type == BB_KEY_REALS && i < reals->count; i++)
        json_array_append_new(list, json_real(reals->values[i]));
    for (int i = 0; key->type == BB_KEY_INTS && i < ints->count; i++)
        json_array_append_new(list, json_integer(ints->values[i]));
    for (int i = 0; key->type == BB_KEY_PMIS && i < precoding->count; i++)
        json_array_append_new(list, json_integer(precoding->pmis[i]));
    for (int i = 0; key->type == BB_KEY_BEAMS && i < beams->count; i++)
        json_array_append_new(list, json_integer(beams->ids[i]));
    return unless_empty(list);
}

static json_t *section_of(enum bb_section section, const void *source);

/* With category B, the file's antennas are the radio's. */
static json_t *cell_of(const struct bb_cell_config *config)
{
    struct bb_cell_draft draft = {.config = *config};
    if (config->cell.array)
        draft.config.cell.antennas = draft.config.downlink.antennas = config->cell.array;
    json_t *cell = section_of(BB_SECTION_CELL, &draft);
    if (!config->cell.array)
        json_object_del(json_object_get(cell, "fronthaul"), "ta4_srs_us");
    return cell;
}

static void add_users(json_t *list, const struct bb_grant *users, int count, const struct bb_sounding *sounding)
{
    for (const struct bb_grant *user = users; user < users + count; user++) {
        int found = bb_sounding_find(sounding, user->rnti);
        struct bb_grant_draft draft = {.grant = *user,
                                       .srs = found == BB_NO_SRS ? (struct bb_srs){0} : sounding->users[found]};
        json_t *entry = section_of(BB_SECTION_USER, &draft);
        if (found == BB_NO_SRS)
            json_object_del(entry, "srs");
        json_array_append_new(list, entry);
    }
}

static void add_periodic(json_t *list, const struct bb_control_config *control, enum bb_section keys)
{
    for (const struct bb_periodic_list *own = control->lists; own < control->lists + BB_DIRECTIONS; own++)
        for (int i = 0; i < own->count; i++) {
            if (bb_periodic_forms[own->pdus[i].channel].keys != keys)
                continue;
            const struct bb_grant_draft draft = {.control = own->pdus[i], .period = own->times[i].period};
            json_t *entry = section_of(keys, &draft);
            json_object_update_new(entry, section_of(BB_SECTION_PERIOD, &draft));
            json_array_append_new(list, entry);
        }
}

/* With the fewest digits that give the same float back. */
static double widen(float weight)
{
    char text[32];
    for (int digits = 6;; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, (double)weight);
        if ((float)strtod(text, NULL) == weight)
            return strtod(text, NULL);
    }
}

static void take_row(struct bb_matrix_draft *draft, const struct bb_complex *weights)
{
    for (int i = 0; i < draft->real.count; i++) {
        draft->real.values[i] = widen(weights[i].re);
        draft->imag.values[i] = widen(weights[i].im);
    }
}

static json_t *matrix_of(const struct bb_precoding_matrix *matrix, const struct bb_complex *weights)
{
    struct bb_matrix_draft draft = {matrix->pmi, {.count = matrix->antennas}, {.count = matrix->antennas}};
    json_t *entry = section_of(BB_SECTION_MATRIX, &draft);
    for (int layer = 0; layer < matrix->layers; layer++) {
        take_row(&draft, weights + layer * matrix->antennas);
        json_array_append_new(json_object_get(entry, "layers"), section_of(BB_SECTION_MATRIX_LAYER, &draft));
    }
    return entry;
}

/* NULL if there are none. */
static json_t *controls_of(const struct bb_key *key, const struct bb_control_config *control)
{
    json_t *list = json_array();
    add_periodic(list, control, key->inner);
    for (int i = 0; key->inner == BB_SECTION_MATRIX && i < control->matrix_count; i++)
        json_array_append_new(list,
                              matrix_of(&control->matrices[i], control->weights + control->matrices[i].first_weight));
    return unless_empty(list);
}

static json_t *table_of(const struct bb_beam_table *table, int antennas)
{
    json_t *list = json_array();
    for (int beam = 0; beam < table->count; beam++) {
        struct bb_matrix_draft draft = {table->ids[beam], {.count = antennas}, {.count = antennas}};
        take_row(&draft, table->weights + beam * antennas);
        json_array_append_new(list, section_of(BB_SECTION_TABLE_BEAM, &draft));
    }
    return unless_empty(list);
}

static json_t *rfsim_ues_of(const struct bb_rfsim_config *rfsim)
{
    json_t *list = json_array();
    for (int i = 0; i < rfsim->ue_count; i++)
        json_array_append_new(list, section_of(BB_SECTION_RFSIM_UE, &rfsim->ues[i]));
    return unless_empty(list);
}

static json_t *radios_of(const struct bb_fronthaul_config *fronthaul)
{
    json_t *list = json_array();
    for (int i = 0; i < fronthaul->wire.radio_count; i++) {
        struct bb_radio_draft draft = bb_radio_draft_of(fronthaul, i);
        json_array_append_new(list, section_of(BB_SECTION_RADIO, &draft));
    }
    return unless_empty(list);
}

static json_t *entries_of(const struct bb_key *key, const void *source)
{
    const struct bb_config *config = source;
    const struct bb_cell_draft *cell = source;
    if (key->inner == BB_SECTION_RADIO)
        return radios_of(&cell->config.fronthaul);
    if (key->inner == BB_SECTION_RFSIM_UE)
        return rfsim_ues_of(&cell->config.fronthaul.rfsim);
    if (key->inner == BB_SECTION_TABLE_BEAM)
        return table_of(&cell->config.beamforming.table, cell->config.cell.array);
    if (key->inner != BB_SECTION_CELL && key->inner != BB_SECTION_USER && key->inner != BB_SECTION_MATRIX_LAYER)
        return controls_of(key, &cell->config.control);
    json_t *list = json_array();
    for (int i = 0; key->inner == BB_SECTION_CELL && i < config->cell_count; i++)
        json_array_append_new(list, cell_of(&config->cells[i]));
    if (key->inner == BB_SECTION_USER && key->section == BB_SECTION_UPLINK)
        add_users(list, cell->config.users, cell->config.user_count, &cell->config.sounding);
    else if (key->inner == BB_SECTION_USER)
        add_users(list, cell->config.downlink.users, cell->config.downlink.user_count, &cell->config.sounding);
    return list;
}

/* Of the sections that ask for something by being there. */
static bool is_left_out(enum bb_section section, const void *source)
{
    const struct bb_cell_draft *cell = source;
    const struct bb_grant_draft *line = source;
    switch (section) {
    case BB_SECTION_STANDBY:
        return !bb_standby_is_on(&((const struct bb_config *)source)->standby);
    case BB_SECTION_MAC:
        return !bb_mac_place(&cell->config.mac)[0];
    case BB_SECTION_RFSIM:
        return !bb_cell_is_lockstep(&cell->config);
    case BB_SECTION_BEAMFORMING:
        return !cell->config.cell.array;
    case BB_SECTION_SSB_BURST:
        return !cell->config.control.has_ssb;
    case BB_SECTION_PRACH_CONFIG:
        return !cell->config.control.has_prach;
    case BB_SECTION_CORESET:
        return !line->control.pdcch.coreset.groups.count;
    case BB_SECTION_INTERLEAVING:
        return !line->control.pdcch.coreset.rows;
    case BB_SECTION_PTRS:
        return !line->grant.ptrs.time_density && !line->grant.ptrs.groups;
    case BB_SECTION_UCI:
        return !line->grant.uci.harq_bits && !line->grant.uci.csi1_bits && !line->grant.uci.csi2_bits;
    default:
        return false;
    }
}

/* NULL for a key that was left out and has no default. */
static json_t *value_of(const struct bb_key *key, const void *source)
{
    const void *place = (const char *)source + key->offset;
    switch (key->type) {
    case BB_KEY_SECTION:
        return is_left_out(key->inner, source) ? NULL : section_of(key->inner, source);
    case BB_KEY_LIST:
        return entries_of(key, source);
    case BB_KEY_INT:
    case BB_KEY_NUMBER_CHOICE:
        return *(const int *)place < key->low ? NULL : json_integer(*(const int *)place);
    case BB_KEY_BAND:
        return *(const int *)place ? json_sprintf("n%d", *(const int *)place) : NULL;
    case BB_KEY_INT64:
    case BB_KEY_FREQUENCY:
        return (double)*(const int64_t *)place < key->low ? NULL : json_integer(*(const int64_t *)place);
    case BB_KEY_REAL:
        return json_real(*(const double *)place);
    case BB_KEY_CHOICE:
        return word(key->choices[*(const int *)place]);
    case BB_KEY_SWITCH:
        return json_boolean(*(const enum bb_switch *)place == BB_SWITCH_ON);
    case BB_KEY_FLAG:
        return json_boolean(*(const bool *)place);
    case BB_KEY_OPTIONAL:
        return ((const struct bb_optional *)place)->given ? json_integer(((const struct bb_optional *)place)->value)
                                                          : NULL;
    case BB_KEY_BITS:
        return bits_or_null(place);
    case BB_KEY_FIXED:
        return word(key->choices[0]);
    case BB_KEY_NAME:
    case BB_KEY_PATTERN:
        return text_or_null(place);
    case BB_KEY_PATH:
        return text_or_null(*(char *const *)place);
    case BB_KEY_ADDRESS:
        return text_or_null(((const struct bb_address *)place)->text);
    case BB_KEY_WINDOW:
        return json_pack("[ii]", ((const struct bb_window *)place)->min_us, ((const struct bb_window *)place)->max_us);
    case BB_KEY_MAC:
        return ((const struct bb_mac *)place)->given
                   ? json_string(bb_describe_mac(((const struct bb_mac *)place)->bytes).text)
                   : NULL;
    default:
        return list_of(key, place);
    }
}

/* With several radios, each of them has these keys and the cell has none. */
static bool is_of_each_radio(const struct bb_key *key, const void *source)
{
    struct bb_error unknown;
    return key->section == BB_SECTION_FRONTHAUL &&
           ((const struct bb_cell_draft *)source)->config.fronthaul.wire.radio_count &&
           bb_key_find(BB_IN(RADIO), key->name, &unknown);
}

static json_t *section_of(enum bb_section section, const void *source)
{
    json_t *object = json_object();
    for (const struct bb_key *key = bb_keys; key < bb_keys + bb_key_count; key++) {
        json_t *value = key->section == section && !is_of_each_radio(key, source) ? value_of(key, source) : NULL;
        if (value)
            json_object_set_new(object, key->name, value);
    }
    return object;
}

json_t *bb_config_json(const struct bb_config *config)
{
    return section_of(BB_SECTION_TOP, config);
}

static bool are_equal(const struct bb_cell_config *a, const struct bb_cell_config *b, bool in_rfsim_too)
{
    json_t *first = cell_of(a);
    json_t *second = cell_of(b);
    if (!in_rfsim_too) {
        json_object_del(json_object_get(first, "fronthaul"), "rfsim");
        json_object_del(json_object_get(second, "fronthaul"), "rfsim");
    }
    bool equal = json_equal(first, second);
    json_decref(first);
    json_decref(second);
    return equal;
}

bool bb_cell_config_equal(const struct bb_cell_config *a, const struct bb_cell_config *b)
{
    return are_equal(a, b, true);
}

bool bb_cell_config_equal_for_mac(const struct bb_cell_config *a, const struct bb_cell_config *b)
{
    return are_equal(a, b, false);
}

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
    if (entry && json_object_size(section) == 0)
        fprintf(file, "%*s{}\n", indent, "- ");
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
