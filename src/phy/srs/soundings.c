#include "phy/srs/soundings.h"

#include <stdlib.h>

#include "base/random.h"
#include "slot/buffers.h"
#include "slot/streams.h"

_Static_assert((int)BB_MAX_SRS_PORTS <= BB_MIRRORED_ITEMS, "each port is an item");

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
    if (cell->array && cell->direction == BB_DOWNLINK)
        bb_plan_find_silent_users(plan);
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
        state->versions[port->bank] = ++soundings->last_version;
    }
}

int bb_soundings_adopt(struct bb_soundings *soundings, int port, const struct bb_port_state *other)
{
    struct bb_port_state *own = &soundings->ports[port];
    if ((own->known && own->number == other->number) || !free_banks(own))
        return BB_NO_BANK;
    own->latest = (int8_t)__builtin_ctz(free_banks(own));
    own->known = true;
    own->rnti = other->rnti;
    own->number = other->number;
    own->versions[own->latest] = ++soundings->last_version;
    own->mirrors[own->latest] = (struct bb_mirror){0};
    return own->latest;
}

void bb_soundings_reassign(struct bb_soundings *soundings, struct bb_plan *plan, const struct bb_cell *cell)
{
    for (struct bb_srs_port *port = plan->srs; port < plan->srs + plan->srs_count; port++) {
        unsigned banks = free_banks(&soundings->ports[port->index]);
        port->bank = (int8_t)(banks ? __builtin_ctz(banks) : port->bank);
    }
    bb_soundings_hold(soundings, plan, cell, 1);
}

/* Each step is a bijection of the word, and of the key so far. So two lists that differ in one word have different
 * keys, and any others have the same with a chance of 2^-64. */
static uint64_t add_to_key(uint64_t key, uint64_t word)
{
    return bb_random_next(&(struct bb_random){key ^ word});
}

static uint64_t word_of(struct bb_complex value)
{
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}

/* The regions, the order of their layers and their streams follow from the users' PRBs and layers. */
uint64_t bb_soundings_key(const struct bb_soundings *soundings, const struct bb_plan *plan, const struct bb_cell *cell)
{
    bool sends = cell->direction == BB_DOWNLINK;
    uint64_t key = add_to_key(plan->is_tracked, (uint64_t)plan->user_count << 1);
    for (const struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++) {
        const struct bb_grant *grant = &user->grant;
        key = add_to_key(key,
                         (uint64_t)grant->prb_start << 32 | (uint64_t)grant->prbs << 16 | (uint64_t)grant->dmrs.layers);
        key = add_to_key(key, sends ? word_of(bb_cmake(user->amplitude, 0)) : 0);
        for (int layer = 0, port = user->srs_port; layer < grant->dmrs.layers; layer++, port++)
            key = add_to_key(key, user->srs_port == BB_NO_SRS ? 0 : soundings->ports[port].versions[plan->banks[port]]);
    }
    for (int antenna = 0; sends && antenna < bb_cell_array(cell); antenna++)
        key = add_to_key(key, word_of(plan->calibration[antenna]));
    return key;
}

void bb_soundings_lease(struct bb_soundings *soundings, const struct bb_plan *plan, const struct bb_cell *cell,
                        struct bb_cache *cache, struct bb_lease *lease)
{
    lease->items = cell->srs_ports;
    for (int port = 0; port < cell->srs_ports; port++) {
        int bank = (int)plan->banks[port];
        lease->reads[port] = bank == BB_NO_BANK ? NULL : &soundings->ports[port].mirrors[bank];
        lease->writes[port] = NULL;
    }
    for (const struct bb_srs_port *port = plan->srs; port < plan->srs + plan->srs_count; port++) {
        lease->writes[port->index] = &soundings->ports[port->index].mirrors[port->bank];
        *lease->writes[port->index] = (struct bb_mirror){0};
    }
    lease->cache = cache;
    lease->key = bb_cell_makes_weights(cell) ? bb_soundings_key(soundings, plan, cell) : 0;
    lease->use.devices = lease->use.fills = 0;
}

void bb_soundings_forget(struct bb_soundings *soundings, int device)
{
    for (struct bb_port_state *port = soundings->ports; port < soundings->ports + BB_MAX_SRS_PORTS; port++)
        for (int bank = 0; bank < BB_SRS_BANKS; bank++)
            port->mirrors[bank].prbs[device] = (struct bb_span){0};
}
