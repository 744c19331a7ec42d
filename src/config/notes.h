/* The keys of a cell that will not do what they seem to when it runs live. They are no errors, since offline commands
 * read the same file and have a use for some. Private to src/config. Pure. */
#ifndef BB_CONFIG_NOTES_H
#define BB_CONFIG_NOTES_H

#include "config/config.h"

enum { BB_MAX_CELL_NOTES = 24 };

struct bb_cell_note {
    const char *key; /* as a path from the cell */
    const char *text;
    bool fails_check; /* the packets would not be what the file says */
};

/* Returns how many it wrote. A key at its default is never noted, so that a dump of a configuration has none. */
int bb_cell_notes(const struct bb_cell_config *config, struct bb_cell_note notes[BB_MAX_CELL_NOTES]);

#endif
