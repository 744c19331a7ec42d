#include "nr/grant.h"

#include <stdarg.h>
#include <stdio.h>

struct bb_grant bb_grant_default(const struct bb_cell *cell)
{
    return (struct bb_grant){
        .rnti = 1,
        .prbs = cell->prbs,
        .symbols = BB_SYMBOLS,
        .scrambling_id = cell->pci,
        .harq_id = BB_NO_HARQ_ID,
        .direction = cell->direction,
        .dmrs = {.layers = 1,
                 .type = 1,
                 .length = 1,
                 .additional_position = 1,
                 .type_a_position = 2,
                 .cdm_groups_without_data = 2,
                 .id = cell->pci},
    };
}

bool bb_refuse(struct bb_grant_fault *fault, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->reason, sizeof fault->reason, format, arguments);
    va_end(arguments);
    fault->key = key;
    return false;
}

bool bb_check_allowed(const struct bb_allowed *ranges, int count, struct bb_grant_fault *fault)
{
    for (const struct bb_allowed *range = ranges; range < ranges + count; range++)
        if (range->value < range->low || range->value > range->high)
            return bb_refuse(fault, range->key, "%d is out of range (%d to %d)", range->value, range->low, range->high);
    return true;
}

bool bb_beam_id_check(const struct bb_cell *cell, int id, const char *key, struct bb_grant_fault *fault)
{
    int first = cell->first_dynamic_id, last = first + cell->dynamic_ids - 1;
    if (id < 1 || id > BB_MAX_BEAM_ID)
        return bb_refuse(fault, key, "%d is out of range (1 to %d)", id, BB_MAX_BEAM_ID);
    return id < first || id > last ||
           bb_refuse(fault, key, "%d is among the ids for weights from sounding (%d to %d)", id, first, last);
}

bool bb_beam_ids_check(const struct bb_cell *cell, const struct bb_beam_ids *beams, struct bb_grant_fault *fault)
{
    if (beams->count && !cell->array)
        return bb_refuse(fault, "beam_ids", "needs fronthaul.category: B");
    if (beams->count > cell->antennas)
        return bb_refuse(fault, "beam_ids", "has %d ids, and the %s has %d stream%s", beams->count,
                         bb_direction_name(cell->direction), cell->antennas, cell->antennas == 1 ? "" : "s");
    for (int i = 0; i < beams->count; i++)
        if (!bb_beam_id_check(cell, beams->ids[i], "beam_ids", fault))
            return false;
    return true;
}
