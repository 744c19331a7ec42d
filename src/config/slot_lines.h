/* What files of grants and of blocks share: JSON Lines in slot order, each line of one cell. Private to src/config.
 * Errors do not name the file and line until bb_lines_blame. */
#ifndef BB_CONFIG_SLOT_LINES_H
#define BB_CONFIG_SLOT_LINES_H

#include "config/keys.h"
#include <jansson.h>
#include <stdio.h>

struct bb_slot_lines {
    FILE *stream;
    char *path, *text;
    const char *item; /* that a line holds: "grant" or "block" */
    int most_bytes;
    int64_t line; /* the last one read */
    bool ended;
    bool of_one_slot; /* they are all for `number`, and need not say so */

    /* The slot of the last line that was placed. */
    bool started;
    int sfn, slot;
    int64_t number; /* negative if before slot 0 */
};

/* Call bb_lines_close either way. With `path` NULL the lines come from bb_lines_take_text. */
bool bb_lines_open(struct bb_slot_lines *lines, const char *path, const char *item, int most_bytes,
                   struct bb_error *error);
void bb_lines_close(struct bb_slot_lines *lines);

/* Reads on in a text whose lines are all for one slot. It must last until they have been read. */
bool bb_lines_take_text(struct bb_slot_lines *lines, const char *text, int64_t number, struct bb_error *error);

/* Gives a line of such a text the `sfn` and `slot` that it lacks. */
void bb_lines_default_slot(const struct bb_slot_lines *lines, const struct bb_cell *cell, json_t *object);

/* The next line that is not blank, for the caller to release; NULL at the end. */
bool bb_lines_next(struct bb_slot_lines *lines, json_t **object, struct bb_error *error);

/* Sets a key of a draft. A null leaves it as it is. */
bool bb_lines_set(const struct bb_key *key, const json_t *value, void *draft, struct bb_error *error);

/* Sets all of an object's keys. They must be of these sections, and include those that are required. */
bool bb_lines_read_keys(json_t *object, bb_section_set sections, struct bb_grant_draft *draft, struct bb_error *error);

/* Counts the bytes of `payload`, and stores as many as there is room for. */
bool bb_lines_read_payload(const json_t *object, uint8_t *payload, size_t room, size_t *bytes, struct bb_error *error);

/* Takes `channel` out of an object, into the draft's `control`. Without one, it is the direction's shared channel. */
bool bb_lines_take_channel(json_t *object, enum bb_direction direction, struct bb_grant_draft *draft,
                           struct bb_error *error);

/* For a line that was refused as a grant or a block: names the cause instead, if the line has the keys of a control
 * channel and lacks only `channel`. Always false. */
bool bb_lines_suggest_channel(json_t *object, enum bb_direction direction, struct bb_error *error);

bool bb_lines_is_control(enum bb_channel_id channel);

/* Reads the rest of such a channel's line into the draft. Its values are checked when it is added to a request. */
bool bb_lines_read_control(json_t *object, const struct bb_cell *cell, struct bb_grant_draft *draft,
                           struct bb_error *error);

/* The index of a line's cell, or -1. */
int bb_lines_cell(const struct bb_config *config, const struct bb_grant_draft *draft, struct bb_error *error);

/* Finds the number of a line's slot: for the first line the one nearest to `near`, and then in order. */
bool bb_lines_place(struct bb_slot_lines *lines, const struct bb_cell *cell, const struct bb_grant_draft *draft,
                    int64_t near, struct bb_error *error);

/* Puts the file and the last line before the message, and is false. */
bool bb_lines_blame(const struct bb_slot_lines *lines, struct bb_error *error);

#endif
