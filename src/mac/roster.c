#include "mac/roster.h"

#include <string.h>

static int find(const struct bb_roster *roster, int rnti)
{
    for (int port = 0; port < BB_MAX_SRS_PORTS; port++)
        if (roster->holders[port].rnti == rnti)
            return port;
    return BB_NO_SRS;
}

/* A user's ports begin at a multiple of their number. Those that sound in this turn stay. */
static int choose(const struct bb_roster *roster, const struct bb_srs *srs, int ports)
{
    int own = find(roster, srs->rnti), best = BB_NO_SRS;
    if (own != BB_NO_SRS && roster->holders[own].ports == srs->ports)
        return own;
    uint64_t oldest = roster->turn + 1;
    for (int first = 0; first + srs->ports <= ports; first += srs->ports) {
        uint64_t used = 0;
        for (const struct bb_holder *holder = roster->holders + first; holder < roster->holders + first + srs->ports;
             holder++)
            used = holder->rnti != srs->rnti && holder->used > used ? holder->used : used;
        best = used < oldest ? first : best;
        oldest = used < oldest ? used : oldest;
    }
    return best;
}

static void evict(struct bb_roster *roster, int rnti)
{
    int first = rnti ? find(roster, rnti) : BB_NO_SRS;
    if (first != BB_NO_SRS)
        memset(&roster->holders[first], 0, (size_t)roster->holders[first].ports * sizeof roster->holders[0]);
}

bool bb_roster_add_srs(struct bb_roster *roster, struct bb_schedule *schedule, const struct bb_cell *cell,
                       const struct bb_srs *srs, uint32_t handle, struct bb_grant_fault *fault)
{
    int first = choose(roster, srs, cell->srs_ports);
    if (first == BB_NO_SRS)
        return bb_refuse(fault, "srs.ports",
                         "this slot's users leave no %d of the cell's %d ports; raise mac.srs_ports", srs->ports,
                         cell->srs_ports);
    if (!bb_schedule_add_srs(schedule, cell, srs, handle, fault))
        return false;
    evict(roster, srs->rnti);
    for (int port = first; port < first + srs->ports; port++)
        evict(roster, roster->holders[port].rnti);
    for (int port = first; port < first + srs->ports; port++)
        roster->holders[port] = (struct bb_holder){srs->rnti, srs->ports, srs->max_age_slots, roster->turn + 1};
    return true;
}

static void move_ports(const struct bb_roster *roster, struct bb_sounding *sounding)
{
    struct bb_srs_port before[BB_MAX_SRS_PORTS];
    memcpy(before, sounding->ports, (size_t)sounding->port_count * sizeof before[0]);
    for (int user = 0; user < sounding->user_count; user++) {
        int first = find(roster, sounding->users[user].rnti);
        for (int i = 0; i < sounding->users[user].ports; i++) {
            sounding->ports[first + i] = before[sounding->first_port[user] + i];
            sounding->ports[first + i].index = (int16_t)(first + i);
        }
        sounding->first_port[user] = first;
    }
}

void bb_roster_finish(struct bb_roster *roster, struct bb_schedule *schedule)
{
    _Static_assert(2 * BB_MAX_SCHEDULED <= BB_MAX_USERS, "there is room for the users of the grants");
    struct bb_sounding *sounding = &schedule->sounding;
    roster->turn++;
    move_ports(roster, sounding);
    for (const struct bb_grant *grant = schedule->grants; grant < schedule->grants + schedule->count; grant++) {
        int first = find(roster, grant->rnti);
        if (first == BB_NO_SRS || bb_sounding_find(sounding, grant->rnti) != BB_NO_SRS)
            continue;
        struct bb_holder *holder = &roster->holders[first];
        for (int i = 0; i < holder->ports; i++)
            holder[i].used = roster->turn;
        /* With this offset it is never due. */
        sounding->users[sounding->user_count] = (struct bb_srs){
            grant->rnti, holder->ports, .period_slots = 1, .offset_slots = -1, .max_age_slots = holder->max_age_slots};
        sounding->first_port[sounding->user_count++] = first;
    }
}
