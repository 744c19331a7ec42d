/* Changing a live engine. These may take seconds, and are for one thread, which does not hold the lock. Whatever is
 * refused has changed nothing.
 *
 * Each adds to `outcome`, an object of lists of texts: `added`, `changed` and `removed` for cells, `devices_added` and
 * `devices_removed`, and `warnings`. */
#ifndef BB_LIVE_RELOAD_H
#define BB_LIVE_RELOAD_H

#include <jansson.h>

#include "live/live.h"

/* With every list empty. */
json_t *bb_outcome_create(void);

/* Takes `text` over. */
void bb_outcome_add(json_t *outcome, const char *list, json_t *text);

/* The caller's own part in a reload, which cannot be undone. It is taken when nothing else can fail any more. */
struct bb_last_step {
    bool (*take)(void *context, struct bb_error *error);
    void *context;
};

/* Has the cells of a new configuration, which it takes over if it succeeds. The devices and the tuning follow only if
 * the file's have changed, so that what was set since the last load stays. */
bool bb_live_reload(struct bb_live *live, struct bb_config *config, const struct bb_last_step *last, json_t *outcome,
                    struct bb_error *error);

/* `what` is an entry of a list of devices, or the name of one that was drained or has failed. */
bool bb_live_add_device(struct bb_live *live, const char *what, json_t *outcome, struct bb_error *error);

/* These return when its last slot is done. */
bool bb_live_drain_device(struct bb_live *live, const char *name, struct bb_error *error);
bool bb_live_remove_device(struct bb_live *live, const char *name, json_t *outcome, struct bb_error *error);

bool bb_live_set_policy(struct bb_live *live, enum bb_policy policy, struct bb_error *error);

/* Call it a few times a second. It frees the cells that have left, and replaces the buffers that a hanging device
 * holds.
 */
void bb_live_tidy(struct bb_live *live);

/* Warns if the pool is unlikely to meet the cells' deadlines, with the figures. */
void bb_live_forecast(struct bb_live *live, json_t *outcome);

#endif
