/* Changing an engine's cells and devices while it runs. All that is slow or can fail happens first, in another thread
 * than the engine's; the commit then takes that thread a moment, and cannot fail. One change at a time, and all from
 * one thread. An engine's first cells and devices come the same way. */
#ifndef BB_ENGINE_CHANGE_H
#define BB_ENGINE_CHANGE_H

#include "engine/engine.h"

/* The cells that come and go with an uplink. */
enum bb_companion { BB_COMPANION_DOWNLINK, BB_COMPANION_SRS, BB_COMPANION_WEIGHTS, BB_COMPANIONS };

struct bb_new_cell {
    const struct bb_cell_config *config;
    int replaces; /* a cell whose statistics and soundings it takes over, and whose slots leave before its own; or
                     BB_NONE */
    int place;    /* set by bb_change_prepare, as is the next */
    int like;     /* the cell whose rates it starts with */
    const struct bb_new_cell *uplink; /* NULL but in the companions, which bb_change_prepare adds */
    enum bb_companion companion;
};

/* Start from bb_change_begin. */
struct bb_change {
    struct bb_new_cell cells[(1 + BB_COMPANIONS) * BB_MAX_CELLS];
    int cell_count;
    int removed[(1 + BB_COMPANIONS) * BB_MAX_CELLS]; /* cells; their slots in flight are still delivered */
    int removed_count;
    struct bb_device_config devices[BB_MAX_DEVICES]; /* that join, as bb_pool_resolve gives them */
    int device_count;
    unsigned drained, resumed; /* devices, a bit each */
    struct bb_tuning tuning;
    int hang_ms;

    /* Set by bb_change_prepare. */
    unsigned joining;
    bool cores_suffice; /* for each device's threads and the engine's */
    int device_places[BB_MAX_DEVICES];
    uint16_t reaches[BB_MAX_DEVICES];
    struct bb_sched *calibrations[BB_MAX_DEVICES];
};

/* Makes a change that changes nothing. */
void bb_change_begin(const struct bb_engine *engine, struct bb_change *change);

/* What would not fit in memory is refused before anything is allocated. Call bb_change_end either way. */
bool bb_change_prepare(struct bb_engine *engine, struct bb_change *change, struct bb_error *error);

/* In the engine's thread, while the preparing one waits. */
void bb_change_commit(struct bb_engine *engine, struct bb_change *change);

/* Undoes what was not committed. */
void bb_change_end(struct bb_engine *engine, struct bb_change *change);

/* Frees the cells that have left. */
void bb_change_tidy(struct bb_engine *engine);

/* Whether a device that hangs keeps some of a cell's buffers from being used. Replacing the cell makes up for them. */
bool bb_change_is_short_of_buffers(const struct bb_engine *engine, int cell);

/* Removing a device: drain it, and wait until it is idle; halt it, and wait until it is quiet; have the engine's thread
 * forget it; and free it. One that does not become quiet is abandoned instead, in the engine's thread. */
bool bb_change_is_idle(const struct bb_engine *engine, int device);
void bb_change_forget_device(struct bb_engine *engine, int device);
void bb_change_abandon_device(struct bb_engine *engine, int device);
void bb_change_free_device(struct bb_engine *engine, int device);

/* A device that has writes pending and could still copy into this one, or BB_NONE. */
int bb_change_pending_writer_of(const struct bb_engine *engine, int device);

#endif
