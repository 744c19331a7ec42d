/* A YAML document as a tree of bounded size, with aliases and merge keys resolved and a line on every node. For
 * configurations and profiles. Any one thread. */
#ifndef BB_CONFIG_DOCUMENT_H
#define BB_CONFIG_DOCUMENT_H

#include <stddef.h>

#include "base/error.h"

enum {
    BB_DOCUMENT_MAX_BYTES = 8 << 20,
    BB_DOCUMENT_MAX_DEPTH = 16,
    BB_DOCUMENT_MAX_NODES = 2000000, /* counting an alias as what it stands for */
    BB_DOCUMENT_MAX_ANCHORS = 1024,
    BB_DOCUMENT_MAX_KEYS = 256, /* in one mapping */
};

enum bb_node_kind { BB_NODE_NULL, BB_NODE_SCALAR, BB_NODE_LIST, BB_NODE_MAPPING };

struct bb_yaml_node {
    enum bb_node_kind kind;
    int line;
    int count; /* of children; a mapping's are key, value, key, value */
    int expanded_nodes;
    bool anchored;
    const struct bb_yaml_node **children;
    struct bb_yaml_node *allocated_before;
    char text[]; /* empty for a list or a mapping */
};

struct bb_document {
    const struct bb_yaml_node *root;
    struct bb_yaml_node *allocated_last;
};

/* Free the document whether or not this succeeds. `name` stands for the file in messages. */
bool bb_document_parse(struct bb_document *document, const char *name, const char *text, size_t length,
                       struct bb_error *error);

void bb_document_free(struct bb_document *document);

/* The value at a path of keys such as "dmrs.ports". NULL if it is not there, or is null. */
const struct bb_yaml_node *bb_node_get(const struct bb_yaml_node *node, const char *path);

/* Whether the path's last key is there with nothing at all after it, not even `null`. */
bool bb_node_is_blank(const struct bb_yaml_node *node, const char *path);

/* The line of the path's last key that is there, or else of the node. */
int bb_node_line(const struct bb_yaml_node *node, const char *path);

#endif
