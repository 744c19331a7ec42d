/* Reads one cell's grants from a JSON Lines file, slot by slot and in bounded memory. The file may be a pipe. Any one
 * thread; it allocates and blocks, so not one on the slot path. */
#ifndef BB_CONFIG_GRANTS_FILE_H
#define BB_CONFIG_GRANTS_FILE_H

#include "config/config.h"
#include "slot/request.h"

enum { BB_GRANTS_MAX_LINE = 4096 }; /* bytes */

struct bb_grants_file;

/* NULL on error. Grants are checked against `cell`, which is copied; `config` must outlive the file.
 * With `path` NULL, each slot's lines come from bb_grants_file_take_text. */
struct bb_grants_file *bb_grants_file_open(const char *path, const struct bb_config *config, int cell_index,
                                           const struct bb_cell *cell, struct bb_error *error);

/* Forgets any lines that are left, and any error. These are all for one slot, which is to be read next and before the
 * text is freed. They may leave out `sfn` and `slot`. */
bool bb_grants_file_take_text(struct bb_grants_file *file, const char *text, int64_t slot_number,
                              struct bb_error *error);

/* Gives a slot's checked grants, which may be none. Slot numbers rise from call to call. After an error, only close. */
bool bb_grants_file_read(struct bb_grants_file *file, int64_t slot_number, struct bb_grant grants[BB_MAX_USERS],
                         int *count, struct bb_error *error);

/* Adds all the lines of the request's slot to it, on the same terms. */
bool bb_grants_file_fill(struct bb_grants_file *file, struct bb_slot_request *request, struct bb_error *error);

/* Adds the lines of control channels in the request's slot to it, before that slot is read. */
bool bb_grants_file_add_controls(struct bb_grants_file *file, struct bb_slot_request *request, struct bb_error *error);

/* After a slot has been read: the next that has such lines, or `until` if that is sooner. Grants before the first of
 * them count as unused. */
int64_t bb_grants_file_next_control(struct bb_grants_file *file, int64_t until);

/* Looks ahead, by up to 65,536 lines, and uses nothing up. Returns the first slot from `from` on that has grants, and
 * gives those; or `until`. If the first call has a negative `from`, slots count from the first line's run of frames. */
int64_t bb_grants_file_peek(struct bb_grants_file *file, int64_t from, int64_t until,
                            struct bb_grant grants[BB_MAX_USERS], int *count);

/* Counts the lines before a slot as unused, so that one can look further ahead. */
void bb_grants_file_forget(struct bb_grants_file *file, int64_t before);

/* Reads to the end of the file, and counts this cell's lines that no slot was given. After it, only close. */
bool bb_grants_file_finish(struct bb_grants_file *file, int64_t *unused_lines, struct bb_error *error);

void bb_grants_file_close(struct bb_grants_file *file);

#endif
