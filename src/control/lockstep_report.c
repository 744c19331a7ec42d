#include "control/lockstep_report.h"

#include "control/values.h"
#include "control/watch.h"

const char *const bb_party_names[BB_PARTIES] = {"clock", "ue", "mac", "pool"};
const char *const bb_ue_end_names[BB_UE_ENDS] = {"left", "stalled", "malformed", "no_room", "reload"};

void bb_report_lockstep_status(json_t *object, const struct bb_live_cell *cell)
{
    const struct bb_lockstep *steps = cell->port->lockstep;
    if (steps)
        json_object_set_new(object, "rfsim",
                            json_pack("{sI so ss}", "ues", bb_json_count(&steps->ues), "speed",
                                      bb_json_rounded(bb_watch_of(cell)->speed, 1000), "waits_for",
                                      bb_party_names[atomic_load(&steps->waits_for)]));
}

void bb_report_lockstep_stats(json_t *object, const struct bb_live_cell *cell)
{
    const struct bb_lockstep *steps = cell->port->lockstep;
    if (!steps)
        return;
    json_t *ues = json_pack("{sI}", "connected", bb_json_count(&steps->connections));
    json_object_update_new(ues, bb_json_counts(bb_ue_end_names, steps->ends, BB_UE_ENDS));
    json_t *times = json_pack("{sI}", "air", bb_json_count(&steps->air_ns) / BB_MS);
    for (enum bb_party party = 0; party < BB_PARTIES; party++)
        json_object_set_new(times, bb_party_names[party],
                            json_integer(bb_json_count(&steps->waited_ns[party]) / BB_MS));
    json_object_set_new(object, "rfsim_ues", ues);
    json_object_set_new(object, "rfsim_ms", times);
}
