/* The entries of fronthaul.radios: several radios in one cell, each with some of its antennas. */
#include <stdio.h>
#include <string.h>

#include "config/rules.h"
#include "nr/prach_section.h"

static const char RADIOS[] = "fronthaul.radios";

enum { NOT_GIVEN = -1 };

bool bb_finish_eaxc(struct bb_ints *ids, int count, const char *key, const char *advice, struct bb_grant_fault *fault)
{
    if (ids->count && ids->count != count)
        return bb_refuse(fault, key, "has %d id%s; give one for each of the %d antennas%s", ids->count,
                         bb_plural(ids->count), count, advice);
    for (int i = 0; i < count; i++) {
        ids->values[i] = ids->count ? ids->values[i] : i;
        for (int j = 0; j < i; j++)
            if (ids->values[j] == ids->values[i])
                return bb_refuse(fault, key, "%d is given twice; each antenna needs its own", ids->values[i]);
    }
    return true;
}

static void append_ids(struct bb_ints *all, int first, const struct bb_ints *own, int count)
{
    memcpy(all->values + first, own->values, (size_t)count * sizeof *own->values);
    all->count = first + count;
}

static bool check_antennas(const struct bb_cell_config *config, const struct bb_wire_radio *radio, bool last,
                           struct bb_grant_fault *fault)
{
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        int sum = radio->first[direction] + radio->antennas[direction],
            all = bb_cell_config_antennas(config, direction);
        if (sum > all || (last && sum < all))
            return bb_refuse(fault, direction == BB_UPLINK ? "antennas" : "downlink_antennas",
                             "the radios up to this one have %d %s antenna%s, and the cell has %d", sum,
                             bb_direction_name(direction), bb_plural(sum), all);
    }
    return true;
}

static bool add_radio(struct bb_cell_config *config, struct bb_radio_draft *draft, bool last,
                      struct bb_grant_fault *fault)
{
    struct bb_wire *wire = &config->fronthaul.wire;
    struct bb_wire_radio *radio = &draft->wire;
    int index = wire->radio_count, *antennas = radio->antennas;
    if (antennas[BB_DOWNLINK] == NOT_GIVEN)
        antennas[BB_DOWNLINK] = antennas[BB_UPLINK];
    for (enum bb_direction direction = 0; index && direction < BB_DIRECTIONS; direction++)
        radio->first[direction] =
            wire->radios[index - 1].first[direction] + wire->radios[index - 1].antennas[direction];
    if (index && !draft->prach_eaxc.count != !wire->prach_eaxc.count)
        return bb_refuse(fault, "prach_eaxc", "give it for every radio of the cell, or for none");
    if (!check_antennas(config, radio, last, fault) ||
        !bb_finish_eaxc(&draft->eaxc[BB_UPLINK], antennas[BB_UPLINK], "uplink_eaxc", "", fault) ||
        !bb_finish_eaxc(&draft->eaxc[BB_DOWNLINK], antennas[BB_DOWNLINK], "downlink_eaxc", ", or set downlink_antennas",
                        fault) ||
        !bb_finish_eaxc(&draft->prach_eaxc, antennas[BB_UPLINK], "prach_eaxc", "", fault))
        return false;
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        append_ids(&wire->eaxc[direction], radio->first[direction], &draft->eaxc[direction], antennas[direction]);
    if (draft->prach_eaxc.count)
        append_ids(&wire->prach_eaxc, radio->first[BB_UPLINK], &draft->prach_eaxc, antennas[BB_UPLINK]);
    /* Wires are compared byte by byte, and a shorter name has been read over the cell's. */
    size_t length = strlen(radio->interface);
    memset(radio->interface + length, 0, sizeof radio->interface - length);
    config->fronthaul.radios[index] = draft->addresses;
    wire->radios[wire->radio_count++] = *radio;
    return true;
}

static bool check_cell(const struct bb_place *place, const struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    static const char *const own[] = {"fronthaul.listen",      "fronthaul.radio",         "fronthaul.radio_mac",
                                      "fronthaul.uplink_eaxc", "fronthaul.downlink_eaxc", "fronthaul.prach_eaxc"};
    if (config->cell.split != BB_SPLIT_7_2)
        return bb_refuse(fault, RADIOS, "this needs split: 7.2");
    for (int i = 0; i < BB_COUNT(own); i++)
        if (bb_node_get(place->node, own[i]))
            return bb_refuse(fault, own[i], "each of fronthaul.radios has its own; move it there");
    return true;
}

bool bb_read_radios(const struct bb_place *place, struct bb_cell_config *config, struct bb_error *error)
{
    const struct bb_yaml_node *list = bb_node_get(place->node, RADIOS);
    struct bb_fronthaul_config *fronthaul = &config->fronthaul;
    struct bb_wire *wire = &fronthaul->wire;
    struct bb_grant_fault fault;
    if (!list || !list->count)
        return true;
    if (!check_cell(place, config, &fault))
        return bb_blame_fault(place, &fault, error);
    for (int i = 0; i < list->count; i++) {
        struct bb_place entry = bb_place_of_entry(place, RADIOS, i);
        struct bb_radio_draft draft = {.wire = {.antennas[BB_DOWNLINK] = NOT_GIVEN, .vlan = wire->vlan}};
        memcpy(draft.wire.interface, wire->interface, sizeof wire->interface);
        if (!bb_read_section(&entry, BB_IN(RADIO), &draft, error))
            return false;
        if (!add_radio(config, &draft, i + 1 == list->count, &fault))
            return bb_blame_fault(&entry, &fault, error);
    }
    fronthaul->listen = fronthaul->radios[0].listen;
    fronthaul->radio = fronthaul->radios[0].radio;
    memcpy(wire->interface, wire->radios[0].interface, sizeof wire->interface);
    wire->radio_mac = wire->radios[0].mac;
    wire->vlan = wire->radios[0].vlan;
    return true;
}

static struct bb_ints slice(const struct bb_ints *all, int first, int count)
{
    struct bb_ints own = {.count = count};
    memcpy(own.values, all->values + first, (size_t)count * sizeof *own.values);
    return own;
}

struct bb_radio_draft bb_radio_draft_of(const struct bb_fronthaul_config *fronthaul, int index)
{
    const struct bb_wire *wire = &fronthaul->wire;
    const struct bb_wire_radio *radio = &wire->radios[index];
    struct bb_radio_draft draft = {.wire = *radio, .addresses = fronthaul->radios[index]};
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        draft.eaxc[direction] = slice(&wire->eaxc[direction], radio->first[direction], radio->antennas[direction]);
    if (wire->prach_eaxc.count)
        draft.prach_eaxc = slice(&wire->prach_eaxc, radio->first[BB_UPLINK], radio->antennas[BB_UPLINK]);
    return draft;
}

/* A radio of a cell, which may be its only one. */
struct member {
    const struct bb_cell_config *cell;
    int index;
    struct bb_wire_radio radio;
};

static struct member member_of(const struct bb_cell_config *cell, int index)
{
    struct member member = {cell, index, bb_wire_radio(&cell->fronthaul.wire, &cell->cell, index)};
    if (!cell->fronthaul.wire.radio_count)
        member.radio.antennas[BB_DOWNLINK] = bb_cell_config_antennas(cell, BB_DOWNLINK);
    return member;
}

/* Blames one of its keys. */
static bool refuse(const struct member *member, const char *key, struct bb_grant_fault *fault)
{
    char reason[sizeof fault->reason];
    snprintf(reason, sizeof reason, "%s", fault->reason);
    if (!member->cell->fronthaul.wire.radio_count)
        return bb_refuse(fault, "fronthaul", "%s: %s", key, reason);
    return bb_refuse(fault, RADIOS, "radio %d: %s: %s", member->index, key, reason);
}

#define REFUSE(member, key, fault, ...) ((void)bb_refuse(fault, "", __VA_ARGS__), refuse(member, key, fault))

static bool check_udp(const struct member *own, struct bb_grant_fault *fault)
{
    const struct bb_fronthaul_config *fronthaul = &own->cell->fronthaul;
    const struct bb_address *listen = bb_radio_listen(fronthaul, own->index),
                            *radio = bb_radio_address(fronthaul, own->index);
    if (own->radio.interface[0] || own->radio.mac.given || own->radio.vlan != BB_NO_VLAN)
        return REFUSE(own,
                      own->radio.interface[0] ? "interface"
                      : own->radio.mac.given  ? "radio_mac"
                                              : "vlan",
                      fault, "needs transport: ethernet");
    if (!listen->length)
        return REFUSE(own, "listen", fault, "missing; each radio needs an address of its own to send to");
    if (!radio->length != !fronthaul->radio.length || (!radio->length && own->cell->downlink.max_layers))
        return REFUSE(own, "radio", fault, "give it for every radio of the cell; without a downlink, none will do too");
    return !radio->length || radio->socket.ss_family == listen->socket.ss_family ||
           REFUSE(own, "radio", fault, "%s cannot reach %s; use IPv4 for both or IPv6 for both", radio->text,
                  listen->text);
}

static bool check_ethernet(const struct member *own, struct bb_grant_fault *fault)
{
    const struct bb_fronthaul_config *fronthaul = &own->cell->fronthaul;
    const struct bb_radio_addresses *addresses = &fronthaul->radios[own->index];
    if (addresses->listen.length || addresses->radio.length)
        return REFUSE(own, addresses->listen.length ? "listen" : "radio", fault,
                      "is for transport: udp; ethernet takes interface and radio_mac");
    if (!own->radio.interface[0] || !own->radio.mac.given)
        return REFUSE(own, own->radio.interface[0] ? "radio_mac" : "interface", fault,
                      "missing; transport: ethernet needs it for each radio");
    const struct bb_mac *du = &fronthaul->wire.du_mac;
    return !du->given || memcmp(du->bytes, own->radio.mac.bytes, BB_MAC_BYTES) != 0 ||
           REFUSE(own, "radio_mac", fault, "is also du_mac, which is this host's address");
}

/* Whether the radio has an id in a direction. Those of PRACH count as the uplink's. */
static bool has_id(const struct member *member, enum bb_direction direction, int id)
{
    const struct bb_wire *wire = &member->cell->fronthaul.wire;
    bool prach = direction == BB_UPLINK && bb_cell_has_prach_rows(&member->cell->cell);
    for (int i = 0, antenna = member->radio.first[direction]; i < member->radio.antennas[direction]; i++, antenna++)
        if (wire->eaxc[direction].values[antenna] == id || (prach && wire->prach_eaxc.values[antenna] == id))
            return true;
    return false;
}

/* One that both have, or -1. */
static int shared_id(const struct member *a, const struct member *b, enum bb_direction direction)
{
    const struct bb_wire *wire = &a->cell->fronthaul.wire;
    bool prach = direction == BB_UPLINK && bb_cell_has_prach_rows(&a->cell->cell);
    if (direction == BB_DOWNLINK && !(a->cell->downlink.max_layers && b->cell->downlink.max_layers))
        return -1;
    for (int i = 0, antenna = a->radio.first[direction]; i < a->radio.antennas[direction]; i++, antenna++) {
        if (has_id(b, direction, wire->eaxc[direction].values[antenna]))
            return wire->eaxc[direction].values[antenna];
        if (prach && has_id(b, direction, wire->prach_eaxc.values[antenna]))
            return wire->prach_eaxc.values[antenna];
    }
    return -1;
}

static bool is_same_device(const struct member *a, const struct member *b)
{
    if (a->cell->fronthaul.wire.transport == BB_TRANSPORT_UDP) {
        const struct bb_address *address = bb_radio_address(&a->cell->fronthaul, a->index);
        return address->length && bb_address_equal(address, bb_radio_address(&b->cell->fronthaul, b->index));
    }
    return strcmp(a->radio.interface, b->radio.interface) == 0 &&
           memcmp(a->radio.mac.bytes, b->radio.mac.bytes, BB_MAC_BYTES) == 0 &&
           (a->radio.vlan == b->radio.vlan || a->radio.vlan <= 0 || b->radio.vlan <= 0);
}

static bool check_pair(const struct member *own, const struct member *other, struct bb_grant_fault *fault)
{
    const struct bb_fronthaul_config *first = &own->cell->fronthaul, *second = &other->cell->fronthaul;
    bool udp = first->wire.transport == BB_TRANSPORT_UDP;
    if (first->wire.transport != second->wire.transport)
        return true;
    const struct bb_address *listen = bb_radio_listen(first, own->index),
                            *taken = bb_radio_listen(second, other->index);
    if (udp && listen->length && bb_addresses_collide(listen, taken))
        return REFUSE(own, "listen", fault, "%s is taken by radio %d of cell %s; use another port", listen->text,
                      other->index, other->cell->name);
    if (udp && (bb_address_equal(bb_radio_address(first, own->index), taken) ||
                (listen->length && bb_address_equal(bb_radio_address(second, other->index), listen))))
        return REFUSE(own, "radio", fault, "it and radio %d of cell %s would send to where the other is listened for",
                      other->index, other->cell->name);
    /* Nothing in a frame shows the interface that it came on. */
    bool same_sender =
        !udp && own->cell == other->cell && memcmp(own->radio.mac.bytes, other->radio.mac.bytes, BB_MAC_BYTES) == 0;
    if (same_sender || (own->cell == other->cell && is_same_device(own, other)))
        return REFUSE(own, udp ? "radio" : "radio_mac", fault, "radio %d has it too; each needs its own", other->index);
    for (enum bb_direction direction = 0; is_same_device(own, other) && direction < BB_DIRECTIONS; direction++)
        if (shared_id(own, other, direction) >= 0)
            return REFUSE(own, udp ? "radio" : "radio_mac", fault,
                          "cell %s has the same radio and %s eAxC %d; one of those must differ", other->cell->name,
                          bb_direction_name(direction), shared_id(own, other, direction));
    return true;
}

bool bb_radios_fit_in(const struct bb_config *config, int index, struct bb_grant_fault *fault)
{
    const struct bb_cell_config *cell = &config->cells[index];
    const struct bb_wire *wire = &cell->fronthaul.wire;
    for (int i = 0; i < bb_wire_radios(wire); i++) {
        struct member own = member_of(cell, i);
        if (wire->radio_count && !(wire->transport == BB_TRANSPORT_UDP ? check_udp : check_ethernet)(&own, fault))
            return false;
        for (const struct bb_cell_config *other = config->cells; other <= cell; other++) {
            int count = other == cell ? i : bb_wire_radios(&other->fronthaul.wire);
            for (int j = 0; (wire->radio_count || other->fronthaul.wire.radio_count) && j < count; j++) {
                struct member theirs = member_of(other, j);
                if (!check_pair(&own, &theirs, fault))
                    return false;
            }
        }
    }
    return true;
}
