/* From a section of the configuration's YAML to its struct, by the table of keys. Private to src/config. Any one
 * thread. */
#ifndef BB_CONFIG_READER_H
#define BB_CONFIG_READER_H

#include "config/document.h"
#include "config/keys.h"

/* A section of the file, with what a message needs to point at it. */
struct bb_place {
    const char *file;
    const struct bb_yaml_node *node;
    char path[256]; /* as in cells[0].uplink; empty at the top */
};

struct bb_place bb_place_under(const struct bb_place *outer, const char *key, const struct bb_yaml_node *node);
struct bb_place bb_place_of_entry(const struct bb_place *outer, const char *list, int index);

/* These put the file, line and key before the error's message or the fault's reason, and are false. */
bool bb_blame(const struct bb_place *place, const char *key, struct bb_error *error);
bool bb_blame_fault(const struct bb_place *place, const struct bb_grant_fault *fault, struct bb_error *error);

/* A channel blames `channel` or `slot` for what is wrong with a PDU as a whole, and the configuration has neither key.
 */
bool bb_blame_pdu(const struct bb_place *place, const struct bb_grant_fault *fault, struct bb_error *error);

/* Reads the keys of some sections, and the sections inside those. Lists of sections are left to the caller: their
 * defaults depend on the rest. */
bool bb_read_section(const struct bb_place *place, bb_section_set sections, void *target, struct bb_error *error);

#endif
