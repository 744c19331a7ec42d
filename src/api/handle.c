#include "api/handle.h"

#include <inttypes.h>
#include <unistd.h>

#include "api/samples.h"

_Thread_local struct bb_error bb_api_error;

const char *bbpool_version(void)
{
    return BBPOOL_VERSION;
}

const char *bbpool_error(void)
{
    return bb_api_error.message;
}

bool bbpool_error_is_input(void)
{
    return bb_api_error.status == BB_INVALID;
}

bool bb_handle_load(struct bb_handle *handle, const char *config_path, const char *cell, const char *devices,
                    unsigned flags)
{
    *handle = (struct bb_handle){flags, .owner = getpid()};
    if (flags & ~(unsigned)(BB_FORMS | BBPOOL_PDUS | BBPOOL_DETAILS) || (flags & BB_FORMS) == BB_FORMS)
        return bb_invalid(&bb_api_error, "flags 0x%x: give one form, and only flags that this version knows", flags);
    struct bb_config *config = handle->config = bb_config_load(config_path, BB_CONFIG_OFFLINE, &bb_api_error);
    int index = !config ? -1 : cell ? bb_config_find_cell(config, cell, &bb_api_error) : 0;
    if (index < 0 || !bb_config_override_pool(&config->pool, devices, NULL, BB_CONFIG_OFFLINE, &bb_api_error))
        return false;
    handle->alone = (struct bb_config){.pool = config->pool, .cells = &config->cells[index], .cell_count = 1};
    bb_samples_configure(handle->alone.cells, flags);
    return true;
}

bool bb_handle_start(struct bb_handle *handle, const struct bb_cell *cell, struct bb_engine_options options)
{
    options.tuned = options.polls = true;
    return (!(handle->flags & BBPOOL_PDUS) ||
            (handle->pdus = bb_grants_file_open(NULL, &handle->alone, 0, cell, &bb_api_error))) &&
           (handle->engine = bb_engine_create(&handle->alone, &options, &bb_api_error));
}

bool bb_handle_close(struct bb_handle *handle)
{
    if (handle->owner != getpid())
        return false;
    bb_engine_destroy(handle->engine);
    bb_grants_file_close(handle->pdus);
    bb_config_free(handle->config);
    return true;
}

bool bb_handle_check(const struct bb_handle *handle)
{
    if (handle->owner != getpid())
        return bb_fail(&bb_api_error, "this was opened before a fork, and its threads stayed in the parent; open "
                                      "another in this process");
    return bb_error_check(&handle->fault, &bb_api_error);
}

bool bb_handle_prepare(struct bb_handle *handle, int64_t number, const char *pdus)
{
    static const int64_t MOST_SLOTS = INT64_C(1) << 40; /* 4 years at 120 kHz; times stay within 64 bits */
    if (!bb_handle_check(handle))
        return false;
    if (number < 0 || number >= MOST_SLOTS)
        return bb_invalid(&bb_api_error, "slot %" PRId64 " is %s; slots count from slot 0 of frame 0", number,
                          number < 0 ? "negative" : "past 2^40");
    if (handle->submitted - handle->collected == BBPOOL_MOST_IN_FLIGHT)
        return bb_invalid(&bb_api_error, "%d slots are in flight, which is the most; collect one",
                          BBPOOL_MOST_IN_FLIGHT);
    if (pdus && !handle->pdus)
        return bb_invalid(&bb_api_error, "a slot's own PDUs need the flag BBPOOL_PDUS");
    return !pdus || bb_grants_file_take_text(handle->pdus, pdus, number, &bb_api_error);
}

bool bb_handle_has_slot(const struct bb_handle *handle)
{
    return bb_handle_check(handle) &&
           (handle->collected < handle->submitted || bb_invalid(&bb_api_error, "no slot is in flight"));
}

void bb_handle_step(void *context)
{
    struct bb_handle *handle = context;
    int64_t again_ns;
    if (handle->in_engine && !handle->fault.status)
        bb_engine_step(handle->engine, &again_ns, &handle->fault);
}

bool bb_handle_drain(struct bb_handle *handle, int slots)
{
    if (!handle->fault.status)
        bb_engine_drain(handle->engine, slots, &handle->fault);
    return bb_error_check(&handle->fault, &bb_api_error);
}

struct bb_slot *bb_handle_reserve(struct bb_handle *handle, int place)
{
    bool has_room = bb_engine_can_reserve(handle->engine, place) ||
                    bb_handle_drain(handle, bb_engine_depth(handle->engine, place) - 1);
    return has_room ? bb_engine_reserve(handle->engine, place) : NULL;
}
