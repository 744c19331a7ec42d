#include "model/profile.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/document.h"
#include "config/value.h"

/* The files in profiles/ are part of the program, so that it needs nothing beside it. */
#define EMBED(name)                                                                                                    \
    __asm__(".pushsection .rodata\nprofile_" #name ": .incbin \"profiles/" #name ".yaml\"\n.byte 0\n.popsection");     \
    extern const char profile_##name[] __attribute__((visibility("hidden")))

EMBED(v100);
EMBED(a100);
EMBED(h100);
EMBED(h200);
EMBED(l40s);
EMBED(gh200);

static const struct {
    const char *name, *text;
} built_in[] = {{"v100", profile_v100}, {"a100", profile_a100}, {"h100", profile_h100},
                {"h200", profile_h200}, {"l40s", profile_l40s}, {"gh200", profile_gh200}};

enum unit { PLAIN, MICROSECONDS, GB_PER_SECOND, MEGABYTES };
static const double unit_sizes[] = {[PLAIN] = 1, [MICROSECONDS] = 1e3, [MEGABYTES] = 1e6};

struct number {
    const char *name;
    size_t offset; /* of a float */
    enum unit unit;
    double low, high;
};

/* How much slower a device is than the one that it is like. */
struct slowness {
    float latency, operations, bytes;
};

static const struct number top_numbers[] = {
    {"memory_gb_s", offsetof(struct bb_model, memory_ns_per_byte), GB_PER_SECOND, 0.01, 1e6},
    {"cache_mb", offsetof(struct bb_model, cache_bytes), MEGABYTES, 0, 1e5},
    {"notice_us", offsetof(struct bb_model, notice_ns), MICROSECONDS, 0, 1e5},
    {"jitter", offsetof(struct bb_model, jitter), PLAIN, 0, 0.25},
    {0}};
static const struct number link_numbers[] = {{"latency_us", offsetof(struct bb_link, latency_ns), MICROSECONDS, 0, 1e5},
                                             {"gb_s", offsetof(struct bb_link, ns_per_byte), GB_PER_SECOND, 0.01, 1e6},
                                             {0}};
static const struct number stage_numbers[] = {
    {"submit_us", offsetof(struct bb_stage_model, submit_ns), MICROSECONDS, 0, 1e5},
    {"library_us", offsetof(struct bb_stage_model, library_ns), MICROSECONDS, 0, 1e5},
    {"fixed_us", offsetof(struct bb_stage_model, fixed_ns), MICROSECONDS, 0, 1e6},
    {"serial_ns_per_op", offsetof(struct bb_stage_model, serial_ns_per_op), PLAIN, 0, 1e3},
    {"ns_per_item", offsetof(struct bb_stage_model, ns_per_item), PLAIN, 0, 1e9},
    {"ns_per_op", offsetof(struct bb_stage_model, ns_per_op), PLAIN, 0, 1e3},
    {"ns_per_byte", offsetof(struct bb_stage_model, ns_per_byte), PLAIN, 0, 1e3},
    {0}};
static const struct number slowness_numbers[] = {
    {"latency", offsetof(struct slowness, latency), PLAIN, 0.01, 100},
    {"operations", offsetof(struct slowness, operations), PLAIN, 0.01, 100},
    {"bytes", offsetof(struct slowness, bytes), PLAIN, 0.01, 100},
    {0}};
static const char *const route_names[BB_ROUTES] = {"in", "out", "peer"};

void bb_model_derive(struct bb_model *model)
{
    for (bb_stage_id type = 0; type < BB_STAGES; type++) {
        if (!bb_stage(type)->stand_in)
            model->derived &= ~BB_BIT(type);
        if (!(model->derived >> type & 1))
            continue;
        model->stages[type] = model->stages[bb_stage(type)->stand_in];
        model->stages[type].library_ns = 0;
        model->cold_stages[type] = model->cold_stages[bb_stage(type)->stand_in];
    }
}

struct reader {
    const char *name;
    struct bb_error *error;
    int version;
};

static bool blame(const struct reader *reader, const struct bb_yaml_node *key)
{
    bb_error_prefix(reader->error, "%s:%d: %.64s: ", reader->name, key->line, key->text);
    return false;
}

static bool refuse(const struct reader *reader, const struct bb_yaml_node *key, const char *reason)
{
    bb_error_set(reader->error, BB_INVALID, "%s", reason);
    return blame(reader, key);
}

/* `pair` is a key and its value. */
static bool read_scalar(const struct reader *reader, const struct bb_yaml_node *const *pair, struct bb_key key,
                        void *target)
{
    if (pair[1]->kind != BB_NODE_SCALAR)
        return refuse(reader, pair[0], "expected one value");
    return bb_value_set(&key, target, pair[1]->text, 0, reader->error) || blame(reader, pair[0]);
}

static bool read_number(const struct reader *reader, const struct bb_yaml_node *const *pair,
                        const struct number *numbers, const char *others, void *target)
{
    char known[300];
    snprintf(known, sizeof known, "there is no such key; here there are%s", others);
    for (const struct number *number = numbers; number->name; number++) {
        snprintf(known + strlen(known), sizeof known - strlen(known), " %s%s", number->name, number[1].name ? "," : "");
        double value;
        if (strcmp(number->name, pair[0]->text) != 0)
            continue;
        if (!read_scalar(reader, pair, (struct bb_key){.type = BB_KEY_REAL, .low = number->low, .high = number->high},
                         &value))
            return false;
        *(float *)((char *)target + number->offset) =
            (float)(number->unit == GB_PER_SECOND ? 1 / value : value * unit_sizes[number->unit]);
        return true;
    }
    return refuse(reader, pair[0], known);
}

static bool has_keys(const struct reader *reader, const struct bb_yaml_node *const *pair)
{
    return pair[1]->kind == BB_NODE_MAPPING || refuse(reader, pair[0], "expected keys under it");
}

static bool read_numbers(const struct reader *reader, const struct bb_yaml_node *const *pair,
                         const struct number *numbers, void *target)
{
    bool fine = has_keys(reader, pair);
    for (int i = 0; fine && i < pair[1]->count; i += 2)
        fine = read_number(reader, pair[1]->children + i, numbers, "", target);
    return fine;
}

static bool read_link(const struct reader *reader, const struct bb_yaml_node *const *pair, struct bb_model *model)
{
    for (int route = 0; route < BB_ROUTES; route++)
        if (strcmp(pair[0]->text, route_names[route]) == 0)
            return read_numbers(reader, pair, link_numbers, &model->links[route]);
    return refuse(reader, pair[0], "there is no such link; there are in, out and peer");
}

/* Version 1 had other names for these. */
static const char *const first_names[BB_STAGES] = {
    [BB_STAGE_LOAD_PLAN] = "describe",           [BB_STAGE_ANTENNA_NOISE] = "screen",
    [BB_STAGE_DMRS_BEAM_WEIGHTS] = "steer",      [BB_STAGE_IRC_COVARIANCE] = "locate",
    [BB_STAGE_RZF_WEIGHTS] = "separate",         [BB_STAGE_SRS_ESTIMATE] = "sound",
    [BB_STAGE_UNPACK_SRS_ESTIMATE] = "listen",   [BB_STAGE_UNPACK_BEAMFORM_DMRS] = "focus",
    [BB_STAGE_UNPACK_BEAMFORM_DEMAP] = "detect", [BB_STAGE_MODULATE_PRECODE_PACK] = "emit",
};

static const char *stage_key(int version, bb_stage_id type)
{
    return version == 1 && first_names[type] ? first_names[type] : bb_stage(type)->name;
}

/* A stage that is given replaces the one that was inherited. */
static bool read_stage(const struct reader *reader, const struct bb_yaml_node *const *pair, struct bb_model *model,
                       bool cold)
{
    struct bb_stage_model *stages = cold ? model->cold_stages : model->stages;
    for (bb_stage_id type = 0; type < BB_STAGES; type++)
        if (strcmp(pair[0]->text, stage_key(reader->version, type)) == 0) {
            stages[type] = (struct bb_stage_model){0};
            model->derived &= cold ? model->derived : ~BB_BIT(type);
            return read_numbers(reader, pair, stage_numbers, &stages[type]);
        }
    return refuse(reader, pair[0], "there is no such stage; 'bbpool calibrate' writes all that there are");
}

static void slow_down(struct bb_stage_model stages[BB_STAGES], struct slowness slowness)
{
    for (struct bb_stage_model *stage = stages; stage < stages + BB_STAGES; stage++) {
        stage->fixed_ns *= slowness.latency;
        stage->serial_ns_per_op *= slowness.latency;
        stage->ns_per_item *= slowness.operations;
        stage->ns_per_op *= slowness.operations;
        stage->ns_per_byte *= slowness.bytes;
    }
}

static bool read_name(const struct reader *reader, const struct bb_yaml_node *const *pair, struct bb_model *model)
{
    bool plain = pair[1]->kind == BB_NODE_SCALAR && pair[1]->text[0] && strlen(pair[1]->text) < sizeof model->name;
    for (const char *letter = pair[1]->text; *letter; letter++)
        plain &= (unsigned char)*letter >= ' ';
    bb_text_escape(model->name, sizeof model->name, pair[1]->text);
    return plain || refuse(reader, pair[0], "expected one line of up to 95 bytes");
}

static bool read_key(const struct reader *reader, const struct bb_yaml_node *const *pair, struct bb_model *model,
                     struct slowness *slowness)
{
    static const char *const kinds[] = {"gpu", "cpu", NULL};
    const char *key = pair[0]->text;
    if (strcmp(key, "version") == 0 || strcmp(key, "like") == 0)
        return true;
    if (strcmp(key, "name") == 0)
        return read_name(reader, pair, model);
    if (strcmp(key, "units") == 0)
        return read_scalar(reader, pair, (struct bb_key){.type = BB_KEY_INT, .low = 1, .high = 4096}, &model->units);
    if (strcmp(key, "slower") == 0)
        return read_numbers(reader, pair, slowness_numbers, slowness);
    if (strcmp(key, "kind") == 0) {
        int kind = 0;
        bool known = read_scalar(reader, pair, (struct bb_key){.type = BB_KEY_CHOICE, .choices = kinds}, &kind);
        model->is_cpu = kind;
        return known;
    }
    bool links = strcmp(key, "links") == 0, cold = strcmp(key, "cold_stages") == 0;
    if (!links && !cold && strcmp(key, "stages") != 0)
        return read_number(reader, pair, top_numbers,
                           " version, name, like, slower, kind, units, links, stages, cold_stages,", model);
    bool fine = has_keys(reader, pair);
    for (int i = 0; fine && i < pair[1]->count; i += 2)
        fine = links ? read_link(reader, pair[1]->children + i, model)
                     : read_stage(reader, pair[1]->children + i, model, cold);
    return fine;
}

static const char *find_built_in(const char *name)
{
    for (int i = 0; i < BB_COUNT(built_in); i++)
        if (strcasecmp(name, built_in[i].name) == 0)
            return built_in[i].text;
    return NULL;
}

/* What a profile that is like no other lacks, or NULL. */
static const char *first_missing(int version, const struct bb_yaml_node *root, const struct bb_model *model,
                                 char path[32])
{
    static const char *const needed[] = {"kind", "units", "links.in.gb_s", "links.out.gb_s"};
    for (int i = 0; i < (model->is_cpu ? 2 : BB_COUNT(needed)); i++)
        if (!bb_node_get(root, needed[i]))
            return needed[i];
    for (bb_stage_id type = 0; type < BB_STAGES; type++) {
        snprintf(path, 32, "stages.%s", stage_key(version, type));
        if (!bb_stage(type)->stand_in && !bb_node_get(root, path))
            return path;
    }
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): only into built-in profiles, which form no circle */
static bool read_profile(struct reader *reader, const struct bb_yaml_node *root, struct bb_model *model)
{
    const struct bb_yaml_node *version = root ? bb_node_get(root, "version") : NULL;
    if (!version)
        return bb_invalid(reader->error, "%s: this is no profile, as it has no version", reader->name);
    reader->version = strcmp(version->text, "1") == 0 ? 1 : strcmp(version->text, "2") == 0 ? 2 : 0;
    if (!reader->version)
        return bb_invalid(reader->error, "%s:%d: version: this release reads versions 1 and 2", reader->name,
                          version->line);
    *model = (struct bb_model){.derived = BB_BIT(BB_STAGES) - 1};
    const struct bb_yaml_node *like = bb_node_get(root, "like");
    if (like && !find_built_in(like->text))
        return bb_invalid(reader->error, "%s:%d: like: expected v100, a100, h100, h200, l40s or gh200", reader->name,
                          like->line);
    if (like && !bb_model_load(model, like->text, reader->error))
        return false;
    struct slowness slowness = {1, 1, 1};
    for (int i = 0; i < root->count; i += 2)
        if (!read_key(reader, root->children + i, model, &slowness))
            return false;
    if (like && model->is_cpu)
        return bb_invalid(reader->error, "%s: a cpu cannot be like a GPU; 'bbpool calibrate' makes its profile",
                          reader->name);
    bb_model_derive(model);
    slow_down(model->stages, slowness);
    slow_down(model->cold_stages, slowness);
    if (!bb_node_get(root, "name"))
        return bb_invalid(reader->error, "%s: name is missing; results say by it what was modelled", reader->name);
    char path[32];
    const char *missing = like ? NULL : first_missing(reader->version, root, model, path);
    return !missing ||
           bb_invalid(reader->error, "%s: %s is missing; give it, or take it from another profile with 'like'",
                      reader->name, missing);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
bool bb_model_parse(struct bb_model *model, const char *name, const char *text, size_t length, struct bb_error *error)
{
    struct bb_document document;
    bool read = bb_document_parse(&document, name, text, length, error) &&
                read_profile(&(struct reader){.name = name, .error = error}, document.root, model);
    bb_document_free(&document);
    return read;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
bool bb_model_load(struct bb_model *model, const char *name, struct bb_error *error)
{
    const char *known = find_built_in(name);
    if (known)
        return bb_model_parse(model, name, known, strlen(known), error);
    size_t length;
    char *text = bb_file_read(name, "profile (built in are v100, a100, h100, h200, l40s and gh200)",
                              BB_DOCUMENT_MAX_BYTES, &length, error);
    bool read = text && bb_model_parse(model, name, text, length, error);
    free(text);
    return read;
}

/* Those that are not 0. */
static void write_numbers(const struct number *numbers, const void *source, const char *between, FILE *file)
{
    const char *before = "";
    for (const struct number *number = numbers; number->name; number++) {
        double value = *(const float *)((const char *)source + number->offset);
        if (value <= 0)
            continue;
        value = number->unit == GB_PER_SECOND ? 1 / value : value / unit_sizes[number->unit];
        fprintf(file, "%s%s: %.4g", before, number->name, fmin(fmax(value, number->low), number->high));
        before = between;
    }
}

static void write_stages(const struct bb_model *model, const char *key, const struct bb_stage_model *stages, FILE *file)
{
    fprintf(file, "%s:\n", key);
    for (bb_stage_id type = 0; type < BB_STAGES; type++) {
        if (model->derived >> type & 1) {
            fprintf(file, "  # %s: derived from %s\n", bb_stage(type)->name, bb_stage(bb_stage(type)->stand_in)->name);
            continue;
        }
        fprintf(file, "  %s: {", bb_stage(type)->name);
        write_numbers(stage_numbers, &stages[type], ", ", file);
        fputs("}\n", file);
    }
}

void bb_model_write(const struct bb_model *model, FILE *file)
{
    fputs("version: 2\nname: '", file);
    for (const char *letter = model->name; *letter; letter++)
        fprintf(file, *letter == '\'' ? "'%c" : "%c", *letter);
    fprintf(file, "'\nkind: %s\nunits: %d\n", model->is_cpu ? "cpu" : "gpu", model->units);
    write_numbers(top_numbers, model, "\n", file);
    fputs(model->is_cpu ? "\n" : "\nlinks:\n", file);
    for (int route = 0; !model->is_cpu && route < BB_ROUTES && model->links[route].ns_per_byte > 0; route++) {
        fprintf(file, "  %s: {", route_names[route]);
        write_numbers(link_numbers, &model->links[route], ", ", file);
        fputs("}\n", file);
    }
    write_stages(model, "stages", model->stages, file);
    if (model->cache_bytes > 0)
        write_stages(model, "cold_stages", model->cold_stages, file);
}
