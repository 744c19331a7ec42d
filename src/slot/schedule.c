#include "slot/schedule.h"

#include <string.h>

#include "slot/grant_check.h"

void bb_schedule_clear(struct bb_schedule *schedule, int64_t number)
{
    schedule->number = number;
    schedule->count = schedule->sounding_count = schedule->sounding.user_count = schedule->sounding.port_count = 0;
    schedule->load = (struct bb_load){0};
}

bool bb_schedule_add_grant(struct bb_schedule *schedule, const struct bb_cell *cell, const struct bb_grant *grant,
                           uint32_t handle, struct bb_grant_fault *fault)
{
    if (schedule->count == BB_MAX_SCHEDULED)
        return bb_refuse(fault, "rnti", "a slot holds at most %d users", BB_MAX_SCHEDULED);
    struct bb_load load = schedule->load;
    schedule->grants[schedule->count] = *grant;
    if (!bb_grants_admit(cell, schedule->grants, schedule->count, &load, fault) ||
        !bb_sounding_check_grant(bb_sounding_symbols(&schedule->sounding, schedule->number), grant, fault))
        return false;
    if (bb_grant_symbols(grant) & ~bb_cell_symbols(cell, schedule->number))
        return bb_refuse(fault, "symbols", "%d to %d are not all of the %s in this slot", grant->symbol_start,
                         grant->symbol_start + grant->symbols - 1, bb_direction_name(cell->direction));
    schedule->load = load;
    schedule->handles[schedule->count++] = handle;
    return true;
}

bool bb_schedule_add_srs(struct bb_schedule *schedule, const struct bb_cell *cell, const struct bb_srs *srs,
                         uint32_t handle, struct bb_grant_fault *fault)
{
    struct bb_sounding *sounding = &schedule->sounding;
    if (schedule->sounding_count == BB_MAX_SCHEDULED || sounding->port_count + srs->ports > cell->srs_ports)
        return bb_refuse(fault, "srs.ports", "a slot holds the SRS of at most %d users, with %d ports together",
                         BB_MAX_SCHEDULED, cell->srs_ports);
    if (bb_sounding_find(sounding, srs->rnti) != BB_NO_SRS)
        return bb_refuse(fault, "rnti", "%d has two SRS in one slot", srs->rnti);
    for (const struct bb_grant *grant = schedule->grants; grant < schedule->grants + schedule->count; grant++)
        if (grant->symbol_start + grant->symbols > srs->symbol_start)
            return bb_refuse(fault, "srs.symbol_start", "%d is before the end of the grant of RNTI %d",
                             srs->symbol_start, grant->rnti);
    struct bb_srs once = *srs;
    once.max_age_slots = once.period_slots = BB_SRS_LONGEST_PERIOD;
    once.offset_slots = (int)(schedule->number % BB_SRS_LONGEST_PERIOD);
    struct bb_srs_port before[BB_MAX_SRS_PORTS];
    memcpy(before, sounding->ports, sizeof before);
    if (!bb_sounding_add(sounding, cell, &once, fault)) {
        memcpy(sounding->ports, before, sizeof before);
        return false;
    }
    sounding->users[schedule->sounding_count].max_age_slots = srs->max_age_slots;
    schedule->srs_handles[schedule->sounding_count++] = handle;
    return true;
}
