#include "config/document.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/memory.h"
#include "base/util.h"

struct anchor {
    char *name;
    const struct bb_yaml_node *node;
};

struct builder {
    yaml_parser_t parser;
    struct bb_document *document;
    const char *text;
    size_t length;
    struct anchor anchors[BB_DOCUMENT_MAX_ANCHORS];
    int anchor_count;
    int nodes;
    int line; /* where an error is */
    struct bb_error *error;
};

/* Whether a line, counted from 1, holds some text. */
static bool line_holds(const struct builder *builder, int line, const char *part)
{
    const char *start = builder->text, *end = start + builder->length;
    for (int i = 1; start < end; i++) {
        const char *newline = memchr(start, '\n', (size_t)(end - start));
        if (i == line)
            return memmem(start, (size_t)((newline ? newline : end) - start), part, strlen(part)) != NULL;
        start = newline ? newline + 1 : end;
    }
    return false;
}

static bool explain_syntax(struct builder *builder)
{
    const yaml_parser_t *parser = &builder->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return bb_fail(builder->error, "out of memory");
    if (parser->error == YAML_READER_ERROR) {
        builder->line = 1;
        for (size_t i = 0; i < parser->problem_offset && i < builder->length; i++)
            builder->line += builder->text[i] == '\n';
        return bb_invalid(builder->error, "%s; save the file as UTF-8 text", parser->problem);
    }
    builder->line = (int)parser->problem_mark.line + 1;
    if (line_holds(builder, builder->line, "\t"))
        return bb_invalid(builder->error, "YAML does not allow a tab here; indent with spaces");
    if (line_holds(builder, builder->line, "```"))
        return bb_invalid(builder->error, "``` is Markdown, not YAML; remove the line");
    /* Text with such a space for a plain one runs on, and the parser notices only on the next line. */
    for (int line = bb_max(builder->line - 1, 1); line <= builder->line; line++)
        if (line_holds(builder, line, "\xc2\xa0"))
            return bb_invalid(builder->error, "not valid YAML: line %d holds a no-break space; retype its spaces",
                              line);
    if (line_holds(builder, builder->line, "]:") && !line_holds(builder, builder->line, "\"["))
        return bb_invalid(builder->error, "%s; an IPv6 address needs quotes, as in \"[::1]:5000\"", parser->problem);
    if (parser->context)
        return bb_invalid(builder->error, "not valid YAML: %s %s that starts on line %zu", parser->problem,
                          parser->context, parser->context_mark.line + 1);
    return bb_invalid(builder->error, "not valid YAML: %s; check the indentation, and the space after each colon",
                      parser->problem);
}

static bool next_event(struct builder *builder, yaml_event_t *event)
{
    if (!yaml_parser_parse(&builder->parser, event))
        return explain_syntax(builder);
    builder->line = (int)event->start_mark.line + 1;
    return true;
}

static bool count_nodes(struct builder *builder, int count)
{
    builder->nodes += count;
    return builder->nodes <= BB_DOCUMENT_MAX_NODES ||
           bb_invalid(builder->error, "too many keys and values, with aliases expanded (at most %d)",
                      BB_DOCUMENT_MAX_NODES);
}

static struct bb_yaml_node *new_node(struct builder *builder, enum bb_node_kind kind, const void *text, size_t length)
{
    if (!count_nodes(builder, 1))
        return NULL;
    struct bb_yaml_node *node = bb_memory_zeros(sizeof *node + length + 1, builder->error);
    if (!node)
        return NULL;
    node->kind = kind;
    node->line = builder->line;
    node->expanded_nodes = 1;
    node->allocated_before = builder->document->allocated_last;
    memcpy(node->text, text, length);
    builder->document->allocated_last = node;
    return node;
}

static bool append(struct builder *builder, struct bb_yaml_node *parent, const struct bb_yaml_node *child)
{
    /* The array doubles, so it is full when the count is a power of two. */
    if ((parent->count & (parent->count - 1)) == 0) {
        void *grown = reallocarray(parent->children, (size_t)bb_max(2 * parent->count, 1), sizeof(void *));
        if (!grown)
            return bb_fail(builder->error, "out of memory");
        parent->children = grown;
    }
    parent->children[parent->count++] = child;
    if (parent->kind == BB_NODE_MAPPING && parent->count > 2 * BB_DOCUMENT_MAX_KEYS)
        return bb_invalid(builder->error, "too many keys in one section (at most %d)", BB_DOCUMENT_MAX_KEYS);
    return true;
}

/* The key's place among the children, with its value next to it, or NULL. */
static const struct bb_yaml_node **find_key(const struct bb_yaml_node *node, const char *name, size_t length)
{
    for (int i = 0; node->kind == BB_NODE_MAPPING && i < node->count; i += 2)
        if (strncmp(node->children[i]->text, name, length) == 0 && node->children[i]->text[length] == '\0')
            return &node->children[i];
    return NULL;
}

static bool check_key(struct builder *builder, const struct bb_yaml_node *mapping, const struct bb_yaml_node *key)
{
    enum { MAX_KEY_BYTES = 128 };
    if (key->kind == BB_NODE_LIST || key->kind == BB_NODE_MAPPING || strlen(key->text) > MAX_KEY_BYTES)
        return bb_invalid(builder->error, "a key must be a word of at most %d bytes", MAX_KEY_BYTES);
    const struct bb_yaml_node **earlier = find_key(mapping, key->text, strlen(key->text));
    return !earlier ||
           bb_invalid(builder->error, "%s is given twice, first on line %d; keep one", key->text, earlier[0]->line);
}

static bool merge_mapping(struct builder *builder, struct bb_yaml_node *mapping, const struct bb_yaml_node *source)
{
    if (source->kind != BB_NODE_MAPPING)
        return bb_invalid(builder->error, "<< takes an alias of a section, or a list of them");
    for (int i = 0; i < source->count; i += 2) {
        const struct bb_yaml_node *key = source->children[i];
        if (!find_key(mapping, key->text, strlen(key->text)) &&
            !(append(builder, mapping, key) && append(builder, mapping, source->children[i + 1])))
            return false;
    }
    return true;
}

/* Replaces `<<` by the keys that the mapping does not have itself. Earlier sources win over later ones. */
static bool resolve_merge(struct builder *builder, struct bb_yaml_node *mapping)
{
    const struct bb_yaml_node **pair = find_key(mapping, "<<", 2);
    if (!pair)
        return true;
    const struct bb_yaml_node *sources = pair[1];
    builder->line = pair[0]->line;
    mapping->count -= 2;
    memmove(pair, pair + 2, (size_t)(mapping->children + mapping->count - pair) * sizeof(void *));
    if (sources->kind != BB_NODE_LIST)
        return merge_mapping(builder, mapping, sources);
    for (int i = 0; i < sources->count; i++)
        if (!merge_mapping(builder, mapping, sources->children[i]))
            return false;
    return true;
}

/* An anchor is known only once its node is complete, so no node can come to hold itself. */
static const struct bb_yaml_node *add_anchor(struct builder *builder, struct bb_yaml_node *node,
                                             const yaml_char_t *name)
{
    if (!node || !name)
        return node;
    if (builder->anchor_count == BB_DOCUMENT_MAX_ANCHORS) {
        bb_error_set(builder->error, BB_INVALID, "too many anchors (at most %d)", BB_DOCUMENT_MAX_ANCHORS);
        return NULL;
    }
    char *copy = strdup((const char *)name);
    if (!copy) {
        bb_error_set(builder->error, BB_FAILED, "out of memory");
        return NULL;
    }
    builder->anchors[builder->anchor_count++] = (struct anchor){copy, node};
    node->anchored = true;
    return node;
}

static const struct bb_yaml_node *read_alias(struct builder *builder, const char *name)
{
    for (int i = builder->anchor_count - 1; i >= 0; i--)
        if (strcmp(builder->anchors[i].name, name) == 0)
            return count_nodes(builder, builder->anchors[i].node->expanded_nodes) ? builder->anchors[i].node : NULL;
    bb_error_set(builder->error, BB_INVALID, "*%.64s needs a complete &%.64s before it", name, name);
    return NULL;
}

static struct bb_yaml_node *read_scalar(struct builder *builder, const yaml_event_t *event)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    const char *text = (const char *)event->data.scalar.value;
    if (strlen(text) != event->data.scalar.length) {
        bb_error_set(builder->error, BB_INVALID, "a value holds a zero byte; remove it");
        return NULL;
    }
    enum bb_node_kind kind = BB_NODE_SCALAR;
    for (int i = 0; i < BB_COUNT(nulls); i++)
        if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && strcmp(text, nulls[i]) == 0)
            kind = BB_NODE_NULL;
    return new_node(builder, kind, text, event->data.scalar.length);
}

static const struct bb_yaml_node *read_node(struct builder *builder, const yaml_event_t *event, int depth);

static struct bb_yaml_node *read_collection(struct builder *builder, enum bb_node_kind kind, int depth)
{
    if (depth == BB_DOCUMENT_MAX_DEPTH) {
        bb_error_set(builder->error, BB_INVALID, "nested too deeply (at most %d levels)", BB_DOCUMENT_MAX_DEPTH);
        return NULL;
    }
    int nodes_before = builder->nodes;
    struct bb_yaml_node *node = new_node(builder, kind, "", 0);
    yaml_event_t event;
    while (node && next_event(builder, &event)) {
        if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT) {
            node->expanded_nodes = builder->nodes - nodes_before;
            return resolve_merge(builder, node) ? node : NULL;
        }
        const struct bb_yaml_node *child = read_node(builder, &event, depth + 1);
        yaml_event_delete(&event);
        bool is_key = kind == BB_NODE_MAPPING && node->count % 2 == 0;
        if (!child || (is_key && !check_key(builder, node, child)) || !append(builder, node, child))
            return NULL;
    }
    return NULL;
}

static const struct bb_yaml_node *read_node(struct builder *builder, const yaml_event_t *event, int depth)
{
    switch (event->type) {
    case YAML_ALIAS_EVENT:
        return read_alias(builder, (const char *)event->data.alias.anchor);
    case YAML_SEQUENCE_START_EVENT:
        return add_anchor(builder, read_collection(builder, BB_NODE_LIST, depth), event->data.sequence_start.anchor);
    case YAML_MAPPING_START_EVENT:
        return add_anchor(builder, read_collection(builder, BB_NODE_MAPPING, depth), event->data.mapping_start.anchor);
    default:
        return add_anchor(builder, read_scalar(builder, event), event->data.scalar.anchor);
    }
}

/* Empty documents, such as a stray `---` makes, do not count. */
static bool read_stream(struct builder *builder)
{
    yaml_event_t event;
    while (next_event(builder, &event)) {
        if (event.type == YAML_STREAM_END_EVENT) {
            builder->line = 1;
            return builder->document->root || bb_invalid(builder->error, "the file is empty");
        }
        bool frame = event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT ||
                     event.type == YAML_DOCUMENT_END_EVENT;
        const struct bb_yaml_node *root = frame ? NULL : read_node(builder, &event, 0);
        yaml_event_delete(&event);
        if (!frame && !root)
            return false;
        if (frame || root->kind == BB_NODE_NULL)
            continue;
        builder->line = root->line;
        if (builder->document->root)
            return bb_invalid(builder->error, "a second YAML document starts here; remove the --- before it");
        builder->document->root = root;
    }
    return false;
}

bool bb_document_parse(struct bb_document *document, const char *name, const char *text, size_t length,
                       struct bb_error *error)
{
    *document = (struct bb_document){0};
    if (length > BB_DOCUMENT_MAX_BYTES)
        return bb_invalid(error, "%s: too large for a configuration (at most %d MiB)", name,
                          BB_DOCUMENT_MAX_BYTES >> 20);
    struct builder builder = {.document = document, .text = text, .length = length, .error = error};
    if (!yaml_parser_initialize(&builder.parser))
        return bb_fail(error, "out of memory");
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text, length);
    bool ok = read_stream(&builder);
    if (!ok)
        bb_error_prefix(error, "%s:%d: ", name, builder.line);
    for (int i = 0; i < builder.anchor_count; i++)
        free(builder.anchors[i].name);
    yaml_parser_delete(&builder.parser);
    return ok;
}

void bb_document_free(struct bb_document *document)
{
    while (document->allocated_last) {
        struct bb_yaml_node *node = document->allocated_last;
        document->allocated_last = node->allocated_before;
        free(node->children);
        free(node);
    }
}

static const struct bb_yaml_node *follow(const struct bb_yaml_node *node, const char *path, int *line)
{
    *line = node->line;
    while (*path) {
        size_t length = strcspn(path, ".");
        const struct bb_yaml_node **pair = find_key(node, path, length);
        if (!pair)
            return NULL;
        *line = pair[0]->line;
        node = pair[1];
        path += length + (path[length] == '.');
    }
    return node;
}

const struct bb_yaml_node *bb_node_get(const struct bb_yaml_node *node, const char *path)
{
    int line;
    node = follow(node, path, &line);
    return node && node->kind != BB_NODE_NULL ? node : NULL;
}

bool bb_node_is_blank(const struct bb_yaml_node *node, const char *path)
{
    int line;
    node = follow(node, path, &line);
    return node && node->kind == BB_NODE_NULL && !node->text[0];
}

int bb_node_line(const struct bb_yaml_node *node, const char *path)
{
    int line;
    follow(node, path, &line);
    return line;
}
