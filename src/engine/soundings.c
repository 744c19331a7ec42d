#include "engine/soundings.h"

#include <stdlib.h>
#include <string.h>

#include "slot/buffers.h"

static void assign_user(const struct bb_soundings *soundings, struct bb_plan *plan, struct bb_user *user,
                        const struct bb_cell *cell, int max_age, int64_t number)
{
    const struct bb_port_state *ports = &soundings->ports[user->srs_port];
    for (int layer = 0; layer < user->transport.layers && user->freshness != BB_SOUNDING_NONE; layer++) {
        bool known = ports[layer].known && ports[layer].rnti == user->grant.rnti;
        /* After a radio's restart, a sounding may seem to lie in the future. */
        if (!known || llabs(number - ports[layer].number) > max_age)
            user->freshness = known ? BB_SOUNDING_STALE : BB_SOUNDING_NONE;
    }
    /* An uplink user sends whatever we know, so an old channel still helps to keep it out of the others' way. */
    bool used =
        user->freshness == BB_SOUNDING_FRESH || (user->freshness == BB_SOUNDING_STALE && cell->direction == BB_UPLINK);
    for (int layer = 0; layer < user->transport.layers; layer++)
        plan->banks[user->srs_port + layer] = (int8_t)(used ? ports[layer].latest : BB_NO_BANK);
    user->srs_port = used ? user->srs_port : BB_NO_SRS;
}

static unsigned free_banks(const struct bb_port_state *port)
{
    unsigned banks = 0;
    for (int bank = 0; bank < BB_SRS_BANKS; bank++)
        banks |= (unsigned)(!port->holds[bank] && !(port->known && port->latest == bank)) << bank;
    return banks;
}

/* Ports in one bank travel as one copy. */
static int assign_ports(const struct bb_soundings *soundings, struct bb_plan *plan)
{
    unsigned common = ~0u;
    int wanted = plan->srs_count;
    for (int i = 0; i < wanted; i++)
        common &= free_banks(&soundings->ports[plan->srs[i].index]);
    plan->srs_count = 0;
    for (int i = 0; i < wanted; i++) {
        unsigned banks = common ? common : free_banks(&soundings->ports[plan->srs[i].index]);
        if (!banks)
            continue;
        plan->srs[plan->srs_count] = plan->srs[i];
        plan->srs[plan->srs_count++].bank = (int8_t)__builtin_ctz(banks);
    }
    bb_plan_find_srs_symbols(plan);
    return wanted - plan->srs_count;
}

int bb_soundings_assign(struct bb_soundings *soundings, struct bb_plan *plan, const struct bb_cell *cell,
                        const struct bb_sounding *sounding, int64_t number)
{
    for (struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++)
        if (user->srs_port != BB_NO_SRS)
            assign_user(soundings, plan, user, cell,
                        sounding->users[bb_sounding_find(sounding, user->grant.rnti)].max_age_slots, number);
    int left_out = assign_ports(soundings, plan);
    bb_soundings_hold(soundings, plan, cell, 1);
    return left_out;
}

void bb_soundings_hold(struct bb_soundings *soundings, const struct bb_plan *plan, const struct bb_cell *cell,
                       int change)
{
    for (int port = 0; port < cell->srs_ports; port++)
        if (plan->banks[port] != BB_NO_BANK)
            soundings->ports[port].holds[plan->banks[port]] += change;
    for (const struct bb_srs_port *port = plan->srs; port < plan->srs + plan->srs_count; port++)
        soundings->ports[port->index].holds[port->bank] += change;
}

void bb_soundings_renew(struct bb_soundings *soundings, const struct bb_plan *plan, int64_t number)
{
    for (const struct bb_srs_port *port = plan->srs; port < plan->srs + plan->srs_count; port++) {
        struct bb_port_state *state = &soundings->ports[port->index];
        state->known = true;
        state->rnti = port->rnti;
        state->latest = port->bank;
        state->number = number;
    }
    soundings->epoch++;
}

/* Whether it is the same antennas of the same radio, on the same PRBs. */
static bool same_channel(const struct bb_cell_config *a, const struct bb_cell_config *b)
{
    const struct bb_wire *first = &a->fronthaul.wire, *second = &b->fronthaul.wire;
    return a->cell.antennas == b->cell.antennas && a->cell.prbs == b->cell.prbs && a->cell.scs_khz == b->cell.scs_khz &&
           a->cell.carrier_hz == b->cell.carrier_hz && a->cell.split == b->cell.split &&
           bb_address_equal(&a->fronthaul.listen, &b->fronthaul.listen) &&
           strcmp(first->interface, second->interface) == 0 && first->vlan == second->vlan &&
           memcmp(first->radio_mac.bytes, second->radio_mac.bytes, BB_MAC_BYTES) == 0 &&
           memcmp(&first->eaxc[BB_UPLINK], &second->eaxc[BB_UPLINK], sizeof *first->eaxc) == 0;
}

/* The index that a port has in the new configuration, if its user sounds no further PRBs there; or BB_NO_SRS. A MAC
 * gives the ports out itself. */
static int find_port(const struct bb_cell_config *old, const struct bb_cell_config *new, int port)
{
    if (old->cell.has_mac || new->cell.has_mac)
        return old->cell.has_mac == new->cell.has_mac &&port < new->cell.srs_ports ? port : BB_NO_SRS;
    const struct bb_srs_port *was = &old->sounding.ports[port];
    int user = bb_sounding_find(&new->sounding, was->rnti);
    int layer = port - old->sounding.first_port[bb_sounding_find(&old->sounding, was->rnti)];
    if (user == BB_NO_SRS)
        return BB_NO_SRS;
    const struct bb_srs *srs = &new->sounding.users[user];
    bool covered = srs->prb_start >= was->prb_start && srs->prb_start + srs->prbs <= was->prb_start + was->prbs;
    return covered && layer < srs->ports ? new->sounding.first_port[user] + layer : BB_NO_SRS;
}

static struct bb_complex *channel_of(struct bb_sounding_store store, int port)
{
    const struct bb_cell *cell = &store.config->cell;
    return store.banks + bb_sounding_index(cell, store.soundings->ports[port].latest * cell->srs_ports + port, 0);
}

void bb_soundings_hand_over(struct bb_sounding_store from, struct bb_sounding_store to)
{
    int ports = same_channel(from.config, to.config) ? from.config->cell.srs_ports : 0;
    for (int port = 0; port < ports; port++) {
        const struct bb_port_state *old = &from.soundings->ports[port];
        int index = old->known ? find_port(from.config, to.config, port) : BB_NO_SRS;
        struct bb_port_state *new = index == BB_NO_SRS ? NULL : &to.soundings->ports[index];
        if (!new || (new->known &&new->number == old->number) || !free_banks(new))
            continue;
        new->latest = (int8_t)__builtin_ctz(free_banks(new));
        new->known = true;
        new->rnti = old->rnti;
        new->number = old->number;
        memcpy(channel_of(to, index), channel_of(from, port),
               bb_sounding_index(&to.config->cell, 1, 0) * sizeof *to.banks);
        to.soundings->epoch++;
    }
}

struct bb_sounding_mark bb_soundings_mark(const struct bb_soundings *soundings, const struct bb_plan *plan,
                                          const struct bb_cell *cell)
{
    struct bb_sounding_mark mark = {.epoch = soundings->epoch};
    for (int port = 0; port < cell->srs_ports; port++)
        mark.ports[port / 64] |= (uint64_t)(plan->banks[port] != BB_NO_BANK) << port % 64;
    return mark;
}
