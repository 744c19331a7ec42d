/* The answer to `attaches`. */
#include <stdlib.h>
#include <string.h>

#include "attach/attaches.h"
#include "base/clock.h"
#include "control/report.h"
#include "control/values.h"

static json_t *event_of(const struct bb_attempt *attempt, enum bb_attach_step step, const struct bb_cell *cell)
{
    const struct bb_attach_event *event = &attempt->events[step];
    const struct bb_preamble *preamble = &attempt->preamble;
    char identity[BB_IDENTITY_TEXT_SIZE];
    json_t *object = json_pack("{si si si}", "sfn", bb_cell_sfn(cell, event->number), "slot",
                               bb_cell_slot_in_frame(cell, event->number), "transmissions", event->count);
    if (step == BB_STEP_PREAMBLE)
        json_object_update_new(object, json_pack("{si si si si so}", "index", preamble->index, "symbol_start",
                                                 preamble->symbol_start, "frequency_index", preamble->frequency_index,
                                                 "ra_rnti", attempt->ra_rnti, "delay_ns",
                                                 bb_json_rounded(preamble->delay_ns, 1)));
    if (step == BB_STEP_MSG2)
        json_object_update_new(object, json_pack("{si si}", "tc_rnti", attempt->rar.tc_rnti, "timing_advance",
                                                 attempt->rar.timing_advance));
    if (step == BB_STEP_MSG3 && attempt->has_identity)
        json_object_set_new(object, "identity", json_string(bb_attempt_identity(attempt, identity)));
    if (step == BB_STEP_MSG3 && attempt->c_rnti)
        json_object_set_new(object, "c_rnti", json_integer(attempt->c_rnti));
    if (isfinite(event->sinr_db))
        json_object_set_new(object, "sinr_db", bb_json_rounded(event->sinr_db, 10));
    return object;
}

static json_t *describe(const struct bb_attempt *attempt, const struct bb_cell *cell)
{
    char reason[BB_ATTACH_REASON_SIZE];
    bool attached = attempt->result == BB_ATTACHED, failed = attempt->ended && !attached;
    int rnti = bb_attempt_rnti(attempt);
    bb_attempt_explain(attempt, reason);
    json_t *object =
        json_pack("{sI so ss ss* ss* ss* so* so}", "id", (json_int_t)attempt->id, "age_s",
                  bb_json_rounded((double)(bb_now_ns() - attempt->began_ns) / BB_SECOND, 10), "state",
                  attached ? "attached"
                  : failed ? "failed"
                           : "waiting",
                  "step", attached ? NULL : bb_attach_step_names[attempt->step], "cause",
                  failed ? bb_attach_result_names[attempt->result] : NULL, "reason", failed ? reason : NULL, "rnti",
                  rnti ? json_integer(rnti) : NULL, "air_ms", bb_json_rounded(bb_attempt_ms(attempt, cell), 1000));
    for (enum bb_attach_step step = 0; step < BB_ATTACH_STEPS; step++)
        if (attempt->events[step].count)
            json_object_set_new(object, bb_attach_step_names[step], event_of(attempt, step, cell));
    return object;
}

json_t *bb_report_attach_counts(const struct bb_live_cell *cell)
{
    const struct bb_attach_counts *counts = bb_attaches_counts(cell->requests->attaches);
    return json_pack("{so so}", "attach_steps", bb_json_counts(bb_attach_step_names, counts->steps, BB_ATTACH_STEPS),
                     "attach_results", bb_json_counts(bb_attach_result_names, counts->results, BB_ATTACH_RESULTS));
}

/* The SSBs and the occasions say how far things have got while there is no preamble. */
static json_t *attaches_of(const struct bb_live_cell *cell, struct bb_attempt *attempts)
{
    const struct bb_mac_stats *mac = &cell->requests->stats;
    json_t *list = json_array();
    for (int i = 0, count = bb_attaches_list(cell->requests->attaches, attempts); i < count; i++)
        json_array_append_new(list, describe(&attempts[i], &cell->config->cell));
    json_t *object = json_pack("{ss ss sI sI}", "name", cell->config->name, "mac_state", bb_mac_state_names[mac->state],
                               "ssbs", bb_json_count(&mac->events[BB_MAC_SSB]), "prach_occasions",
                               bb_json_count(&mac->events[BB_MAC_PRACH]));
    json_object_update_new(object, bb_report_attach_counts(cell));
    json_object_set_new(object, "attempts", list);
    return object;
}

json_t *bb_report_attaches(const struct bb_report *report, const char *name, struct bb_error *error)
{
    const struct bb_config *config = bb_live_config(report->watch.live);
    if (name[0] && bb_config_find_cell(config, name, error) < 0)
        return NULL;
    struct bb_attempt *attempts = malloc(BB_MOST_ATTEMPTS * sizeof *attempts);
    json_t *cells = json_array();
    for (int i = 0; attempts && i < config->cell_count; i++) {
        const struct bb_live_cell *cell = bb_live_cell(report->watch.live, i);
        if (cell->requests && (!name[0] || strcmp(name, cell->config->name) == 0))
            json_array_append_new(cells, attaches_of(cell, attempts));
    }
    if (attempts && !json_array_size(cells))
        bb_error_set(error, BB_INVALID, "%s, so no UE can attach",
                     name[0] ? "that cell has no MAC" : "no cell has a MAC");
    free(attempts);
    if (json_array_size(cells))
        return json_pack("{so}", "cells", cells);
    json_decref(cells);
    return NULL;
}
