/* What a decoder and an encoder share: one cell on an engine of its own, and the slots in flight. */
#ifndef BB_API_HANDLE_H
#define BB_API_HANDLE_H

#include <sys/types.h>

#include "bbpool/bbpool.h"
#include "config/grants_file.h"
#include "engine/engine.h"

enum { BB_FORMS = BBPOOL_CF32 | BBPOOL_GRID };

extern _Thread_local struct bb_error bb_api_error;

struct bb_handle {
    unsigned flags;
    pid_t owner;
    struct bb_config *config, alone; /* the second has only the cell */
    struct bb_engine *engine;
    struct bb_grants_file *pdus;
    struct bb_error fault; /* its status is BB_OK until a device fails */
    int64_t submitted, collected;
    int in_engine; /* slots that have been begun, and not delivered */
};

/* Reads the configuration, and gives the cell the flags' form. Call bb_handle_close either way. */
bool bb_handle_load(struct bb_handle *handle, const char *config_path, const char *cell, const char *devices,
                    unsigned flags);

/* `cell` is the direction that PDUs are for. Whoever is given a slot counts `in_engine` down. */
bool bb_handle_start(struct bb_handle *handle, const struct bb_cell *cell, struct bb_engine_options options);

/* False in the child of a fork, where nothing may be freed: the engine's threads are not there to be stopped. */
bool bb_handle_close(struct bb_handle *handle);

/* Whether it can be used at all. */
bool bb_handle_check(const struct bb_handle *handle);

/* That, and whether it can take this slot. The slot's PDUs, if it has any, are then to be read from `pdus`. */
bool bb_handle_prepare(struct bb_handle *handle, int64_t number, const char *pdus);

/* That, and whether there is a slot to collect. */
bool bb_handle_has_slot(const struct bb_handle *handle);

/* Waits for one of a place's sets of buffers. NULL if a device has failed. */
struct bb_slot *bb_handle_reserve(struct bb_handle *handle, int place);

/* Keeps a handle's devices busy, and does not wait. */
void bb_handle_step(void *context);

/* Waits until at most that many slots are in the engine. */
bool bb_handle_drain(struct bb_handle *handle, int slots);

#endif
