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
