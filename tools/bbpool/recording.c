#include "tools/bbpool/recording.h"

#include <inttypes.h>

#include "base/log.h"
#include "engine/json.h"

int bb_recording_cell(const struct bb_config *config, const char *name, struct bb_error *error)
{
    if (name)
        return bb_config_find_cell(config, name, error);
    if (config->cell_count > 1)
        bb_log(BB_LOG_INFO, "taking the first of %d cells, '%s'; --cell chooses another", config->cell_count,
               config->cells[0].name);
    return 0;
}

void bb_recording_warn(const struct bb_sigmf_reader *reader, const char *path, int64_t whole_slots)
{
    if (bb_sigmf_samples_left_over(reader))
        bb_log(BB_LOG_WARNING,
               "%s is cut short: after %" PRId64 " whole slot%s, the %" PRId64
               " samples of a partial one were left out",
               path, whole_slots, bb_plural(whole_slots), bb_sigmf_samples_left_over(reader));
    else if (whole_slots == 0)
        bb_log(BB_LOG_WARNING, "%s holds no samples", path);
    if (bb_sigmf_samples_not_finite(reader))
        bb_log(BB_LOG_WARNING, "%s has %" PRId64 " samples that are NaN or infinite; their symbols are lost", path,
               bb_sigmf_samples_not_finite(reader));
}

void bb_recording_print_stats(const struct bb_engine *engine)
{
    json_t *devices = json_array();
    for (int i = 0; i < bb_engine_pool(engine)->count; i++)
        json_array_append_new(devices, bb_engine_device_json(engine, i));
    json_t *stats =
        json_pack("{so so}", "transfers", bb_crossovers_json(bb_engine_crossovers(engine)), "devices", devices);
    fflush(stdout); /* both may go to one file */
    json_dumpf(stats, stderr, 0);
    fputc('\n', stderr);
    json_decref(stats);
}
