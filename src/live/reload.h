/* A live engine's cells, from one configuration to the next. These may take seconds, and are for one thread, which does
 * not hold the lock. Whatever is refused has changed nothing. */
#ifndef BB_LIVE_RELOAD_H
#define BB_LIVE_RELOAD_H

#include "live/live.h"
#include "live/outcome.h"

/* The caller's own part in a reload, which cannot be undone. It is taken when nothing else can fail any more. */
struct bb_last_step {
    bool (*take)(void *context, struct bb_error *error);
    void *context;
};

/* Has the cells of a new configuration, which it takes over if it succeeds. The devices and the tuning follow only if
 * the file's have changed, so that what was set since the last load stays. */
bool bb_live_reload(struct bb_live *live, struct bb_config *config, const struct bb_last_step *last, json_t *outcome,
                    struct bb_error *error);

/* Gives a cell a new port for the same configuration, and changes nothing else. It is quick. */
bool bb_live_reopen_port(struct bb_live *live, int index, struct bb_error *error);

/* Call it a few times a second. It frees the cells and ports that have left, and replaces the buffers that a hanging
 * device holds. */
void bb_live_tidy(struct bb_live *live);

/* For live.c: gives the engine's first cells their ports; and frees the ports that are done, or all. */
bool bb_live_load_first(struct bb_live *live, struct bb_config *config, struct bb_error *error);
void bb_live_free_ports(struct bb_live *live, bool all);

#endif
