#include "config/rules.h"

#include <netinet/in.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "nr/prach_section.h"

enum { NOT_GIVEN = -1, LEAST_IQ_BITS = 8 };

struct bb_fronthaul_config bb_fronthaul_draft(void)
{
    const struct bb_iq_format open = {(enum bb_compression)NOT_GIVEN, NOT_GIVEN, (enum bb_compression_header)NOT_GIVEN};
    return (struct bb_fronthaul_config){
        .wait_us = NOT_GIVEN,
        .format.iq_bits = 16,
        .rfsim.noise_dbfs = NAN,
        .wire = {.vlan = BB_NO_VLAN,
                 .formats = {open, open},
                 .t1a_cp_dl = {250, 450},
                 .t1a_cp_ul = {200, 400},
                 .t1a_up = {100, 300},
                 .ta4 = {0, 500},
                 .ta4_srs = {0, 1800}},
    };
}

static void finish_format(struct bb_iq_format *format, struct bb_iq_format both)
{
    format->compression = (int)format->compression == NOT_GIVEN ? both.compression : format->compression;
    format->iq_bits = format->iq_bits == NOT_GIVEN ? both.iq_bits : format->iq_bits;
    format->header = (int)format->header == NOT_GIVEN ? both.header : format->header;
}

static bool finish_eaxc(const struct bb_cell_config *config, enum bb_direction direction, const char *key,
                        struct bb_ints *ids, struct bb_grant_fault *fault)
{
    if (config->cell.array && ids->count && ids->count != bb_cell_config_antennas(config, direction))
        return bb_refuse(fault, key, "has %d id%s; give one for each of the %d streams", ids->count,
                         bb_plural(ids->count), bb_cell_config_antennas(config, direction));
    return bb_finish_eaxc(ids, bb_cell_config_antennas(config, direction), key,
                          direction == BB_UPLINK ? "" : ", or set downlink.antennas", fault);
}

/* They follow the highest of the radio's uplink, as on most radios. */
void bb_fronthaul_default_prach_eaxc(struct bb_cell_config *config)
{
    struct bb_wire *wire = &config->fronthaul.wire;
    if (!bb_cell_has_prach_rows(&config->cell) || wire->prach_eaxc.count)
        return;
    for (int index = 0; index < bb_wire_radios(wire); index++) {
        struct bb_wire_radio radio = bb_wire_radio(wire, &config->cell, index);
        int highest = 0, first = radio.first[BB_UPLINK];
        for (int i = 0; i < radio.antennas[BB_UPLINK]; i++)
            highest = bb_max(highest, wire->eaxc[BB_UPLINK].values[first + i]);
        for (int i = 0; i < radio.antennas[BB_UPLINK]; i++)
            wire->prach_eaxc.values[first + i] = (uint16_t)(highest + 1 + i);
    }
}

static bool check_windows(const struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    const struct bb_wire *wire = &config->fronthaul.wire;
    const struct {
        const char *key;
        struct bb_window window;
    } windows[] = {{"fronthaul.t1a_cp_dl_us", wire->t1a_cp_dl},
                   {"fronthaul.t1a_cp_ul_us", wire->t1a_cp_ul},
                   {"fronthaul.t1a_up_us", wire->t1a_up},
                   {"fronthaul.ta4_us", wire->ta4}};
    int most_us = (int)((BB_MAX_LEAD_SLOTS - 4) * bb_cell_slot_ns(&config->cell) / BB_US);
    for (int i = 0; i < BB_COUNT(windows); i++) {
        if (windows[i].window.max_us <= windows[i].window.min_us)
            return bb_refuse(fault, windows[i].key, "give the least and then the most, as in [100, 300]");
        if (windows[i].window.max_us > most_us)
            return bb_refuse(fault, windows[i].key, "%d is more than %d slots (at most %d)", windows[i].window.max_us,
                             BB_MAX_LEAD_SLOTS - 4, most_us);
    }
    return bb_window_aim_us(wire->t1a_cp_dl) > wire->t1a_up.min_us ||
           bb_refuse(fault, "fronthaul.t1a_cp_dl_us",
                     "begins too late for t1a_up_us, which ends at %d; the C-plane is sent first", wire->t1a_up.min_us);
}

/* The first key that only O-RAN has a use for, or NULL. */
static const char *oran_key(const struct bb_cell_config *config)
{
    const struct bb_fronthaul_config *fronthaul = &config->fronthaul;
    if (config->cell.phase_compensation == BB_PHASE_BY_DU)
        return "fronthaul.phase_compensation";
    const struct bb_wire *wire = &fronthaul->wire;
    if (wire->ignores_size)
        return "fronthaul.ignore_ecpri_size";
    if (config->cell.prach_guard_omitted)
        return "fronthaul.prach_guard";
    if (wire->prach_eaxc.count || !wire->asks_for_prach)
        return wire->prach_eaxc.count ? "fronthaul.prach_eaxc" : "fronthaul.prach_cplane";
    for (int direction = 0; direction < BB_DIRECTIONS; direction++) {
        const struct bb_iq_format *format = &wire->formats[direction];
        const char *own = direction == BB_UPLINK ? "fronthaul.uplink" : "fronthaul.downlink";
        if (format->compression != BB_COMPRESSION_NONE)
            return fronthaul->format.compression != BB_COMPRESSION_NONE ? "fronthaul.compression" : own;
        if (format->iq_bits != 16)
            return fronthaul->format.iq_bits != 16 ? "fronthaul.iq_bits" : own;
        if (format->header != BB_HEADER_STATIC)
            return fronthaul->format.header != BB_HEADER_STATIC ? "fronthaul.compression_header" : own;
        if (wire->eaxc[direction].count)
            return direction == BB_UPLINK ? "fronthaul.uplink_eaxc" : "fronthaul.downlink_eaxc";
    }
    return wire->transport == BB_TRANSPORT_ETHERNET ? "fronthaul.transport"
           : wire->clock == BB_CLOCK_SYSTEM         ? "fronthaul.clock"
           : wire->vlan != BB_NO_VLAN               ? "fronthaul.vlan"
                                                    : NULL;
}

bool bb_fronthaul_finish(struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    struct bb_fronthaul_config *fronthaul = &config->fronthaul;
    struct bb_wire *wire = &fronthaul->wire;
    if (fronthaul->wait_us == NOT_GIVEN)
        fronthaul->wait_us = (int)(bb_cell_slot_ns(&config->cell) / BB_US);
    for (int direction = 0; direction < BB_DIRECTIONS; direction++)
        finish_format(&wire->formats[direction], fronthaul->format);
    if (!bb_beams_finish_formats(config, fault))
        return false;
    wire->ignores_size = fronthaul->ignore_ecpri_size == BB_SWITCH_ON;
    wire->asks_for_prach = fronthaul->prach_cplane != BB_SWITCH_OFF;
    config->cell.prach_guard_omitted = fronthaul->prach_guard == BB_SWITCH_OFF;
    config->cell.compression = wire->formats[BB_UPLINK].compression;
    config->cell.iq_bits = wire->formats[BB_UPLINK].iq_bits;
    if (bb_cell_is_lockstep(config) && (config->cell.split != BB_SPLIT_8 || oran_key(config)))
        return bb_refuse(fault, config->cell.split != BB_SPLIT_8 ? "fronthaul.split" : oran_key(config),
                         "does not go with transport: rfsim, which carries plain 16-bit samples in time; remove it");
    if (config->cell.split == BB_SPLIT_8 && oran_key(config))
        return bb_refuse(fault, oran_key(config),
                         "this needs split: 7.2; split 8 carries plain 16-bit samples over UDP, timed by its packets");
    return finish_eaxc(config, BB_UPLINK, "fronthaul.uplink_eaxc", &wire->eaxc[BB_UPLINK], fault) &&
           finish_eaxc(config, BB_DOWNLINK, "fronthaul.downlink_eaxc", &wire->eaxc[BB_DOWNLINK], fault) &&
           (!wire->prach_eaxc.count ||
            finish_eaxc(config, BB_UPLINK, "fronthaul.prach_eaxc", &wire->prach_eaxc, fault)) &&
           check_windows(config, fault);
}

static int common_id(const struct bb_ints *first, int first_count, const struct bb_ints *second, int second_count)
{
    for (int i = 0; i < first_count; i++)
        for (int j = 0; j < second_count; j++)
            if (first->values[i] == second->values[j])
                return first->values[i];
    return -1;
}

/* One of the first cell's PRACH ids that the second has for its uplink or its PRACH, or -1. */
static int shared_prach_eaxc(const struct bb_cell_config *a, const struct bb_cell_config *b)
{
    const struct bb_wire *first = &a->fronthaul.wire, *second = &b->fronthaul.wire;
    if (!bb_cell_has_prach_rows(&a->cell) || b->cell.split != BB_SPLIT_7_2)
        return -1;
    int prach_ids = bb_cell_has_prach_rows(&b->cell) ? b->cell.antennas : 0;
    return bb_max(common_id(&first->prach_eaxc, a->cell.antennas, &second->eaxc[BB_UPLINK], b->cell.antennas),
                  common_id(&first->prach_eaxc, a->cell.antennas, &second->prach_eaxc, prach_ids));
}

/* One of the first cell's SRS ids that the second has for its uplink, its PRACH or its SRS, or -1. */
static int shared_srs_eaxc(const struct bb_cell_config *a, const struct bb_cell_config *b)
{
    const struct bb_ints *own = &a->fronthaul.wire.srs_eaxc;
    const struct bb_wire *other = &b->fronthaul.wire;
    if (b->cell.split != BB_SPLIT_7_2)
        return -1;
    int count = a->cell.array, prach_ids = bb_cell_has_prach_rows(&b->cell) ? b->cell.antennas : 0;
    return bb_max(common_id(own, count, &other->eaxc[BB_UPLINK], b->cell.antennas),
                  bb_max(common_id(own, count, &other->prach_eaxc, prach_ids),
                         common_id(own, count, &other->srs_eaxc, b->cell.array)));
}

/* An eAxC id that both cells have in a direction, or -1. With split 8 the ids are the antennas' numbers. */
static int shared_eaxc(const struct bb_cell_config *a, const struct bb_cell_config *b, enum bb_direction direction)
{
    return common_id(&a->fronthaul.wire.eaxc[direction], bb_cell_config_antennas(a, direction),
                     &b->fronthaul.wire.eaxc[direction], bb_cell_config_antennas(b, direction));
}

/* Whether the daemon addresses the radio by the cell's ids of that direction. The uplink's are in the C-plane. */
static bool uses_eaxc(const struct bb_cell_config *cell, enum bb_direction direction)
{
    return direction == BB_UPLINK ? cell->cell.split == BB_SPLIT_7_2 : cell->downlink.max_layers > 0;
}

/* A frame without a VLAN id fits any VLAN, but is not expected where both cells have one. */
static bool share_radio(const struct bb_fronthaul_config *a, const struct bb_fronthaul_config *b)
{
    const struct bb_wire *first = &a->wire, *second = &b->wire;
    if (first->transport != second->transport || first->transport == BB_TRANSPORT_RFSIM)
        return false;
    if (first->radio_count || second->radio_count)
        return false; /* bb_radios_fit_in compares those */
    if (first->transport == BB_TRANSPORT_UDP)
        return a->radio.length && bb_address_equal(&a->radio, &b->radio);
    return strcmp(first->interface, second->interface) == 0 &&
           memcmp(first->radio_mac.bytes, second->radio_mac.bytes, BB_MAC_BYTES) == 0 &&
           (first->vlan == second->vlan || first->vlan <= 0 || second->vlan <= 0);
}

static bool check_sharing(const struct bb_cell_config *cell, const struct bb_cell_config *other,
                          struct bb_grant_fault *fault)
{
    const struct bb_wire *own = &cell->fronthaul.wire, *theirs = &other->fronthaul.wire;
    if (own->clock == BB_CLOCK_SYSTEM && theirs->clock == BB_CLOCK_SYSTEM &&
        own->system_timescale != theirs->system_timescale)
        return bb_refuse(fault, "fronthaul.system_timescale",
                         "differs from that of cell %s, and the host has one system clock", other->name);
    if (!share_radio(&cell->fronthaul, &other->fronthaul))
        return true;
    bool udp = own->transport == BB_TRANSPORT_UDP;
    const char *key = udp ? "fronthaul.radio" : "fronthaul.radio_mac";
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        bool both_used = uses_eaxc(cell, direction) && uses_eaxc(other, direction);
        int id = both_used ? shared_eaxc(cell, other, direction) : -1;
        if (id >= 0 && (cell->cell.split == BB_SPLIT_8 || other->cell.split == BB_SPLIT_8))
            return bb_refuse(fault, key, "cell %s also sends its downlink to %s; use another address or port",
                             other->name, cell->fronthaul.radio.text);
        if (id >= 0)
            return bb_refuse(fault, key, "cell %s has the same %s and %s eAxC %d; one of those must differ",
                             other->name, udp ? "radio" : "interface, radio, VLAN", bb_direction_name(direction), id);
    }
    int srs_id = bb_max(shared_srs_eaxc(cell, other), shared_srs_eaxc(other, cell));
    if (srs_id >= 0)
        return bb_refuse(fault, "fronthaul.srs_eaxc",
                         "cell %s has the same radio, and both use eAxC %d, one of them for SRS; choose other ids",
                         other->name, srs_id);
    int id = bb_max(shared_prach_eaxc(cell, other), shared_prach_eaxc(other, cell));
    return id < 0 ||
           bb_refuse(fault, "fronthaul.prach_eaxc",
                     "cell %s has the same radio, and both use eAxC %d, one of them for PRACH; choose other ids",
                     other->name, id);
}

bool bb_fronthaul_has_own_eaxc(const struct bb_config *config, int index, struct bb_grant_fault *fault)
{
    const struct bb_cell_config *cell = &config->cells[index];
    if (!cell->fronthaul.wire.eaxc[BB_DOWNLINK].count || !bb_fronthaul_port(&cell->fronthaul)[0])
        return true;
    for (const struct bb_cell_config *other = config->cells; other < cell; other++) {
        int id = other->fronthaul.wire.eaxc[BB_DOWNLINK].count && share_radio(&cell->fronthaul, &other->fronthaul)
                     ? shared_eaxc(cell, other, BB_DOWNLINK)
                     : -1;
        if (id >= 0)
            return bb_refuse(fault, "fronthaul.downlink_eaxc",
                             "cell %s has the same radio and downlink eAxC %d, so only one of them can send",
                             other->name, id);
    }
    return true;
}

/* Whether what is sent to `to` comes to a socket of this host that listens on `listen`. */
static bool comes_back(const struct bb_address *to, const struct bb_address *listen)
{
    const struct sockaddr_in *to4 = (const void *)&to->socket;
    const struct sockaddr_in6 *to6 = (const void *)&to->socket;
    bool loopback = to->socket.ss_family == AF_INET ? ntohl(to4->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                                                    : IN6_IS_ADDR_LOOPBACK(&to6->sin6_addr);
    return to->length && (loopback ? bb_addresses_collide(to, listen) : bb_address_equal(to, listen));
}

static bool refuse_taken(const struct bb_fronthaul_config *own, const struct bb_cell_config *other,
                         struct bb_grant_fault *fault)
{
    return bb_refuse(fault, "fronthaul.listen", "%s is taken by cell %s, which listens on %s; use another port",
                     own->listen.text, other->name, other->fronthaul.listen.text);
}

static bool check_addresses(const struct bb_config *config, int index, struct bb_grant_fault *fault)
{
    const struct bb_fronthaul_config *own = &config->cells[index].fronthaul;
    if (!own->listen.length)
        return bb_refuse(fault, "fronthaul.listen",
                         "missing; a live cell needs an address to listen on, such as 127.0.0.1:5000");
    for (int i = 0; i <= index; i++) {
        const struct bb_cell_config *other = &config->cells[i];
        if (other->fronthaul.wire.transport != BB_TRANSPORT_UDP)
            continue;
        if (i < index && bb_addresses_collide(&own->listen, &other->fronthaul.listen))
            return refuse_taken(own, other, fault);
        if (i < index && comes_back(&other->fronthaul.radio, &own->listen))
            return bb_refuse(fault, "fronthaul.listen", "%s is taken by the radio of cell %s; use another port",
                             own->listen.text, other->name);
        if (comes_back(&own->radio, &other->fronthaul.listen))
            return bb_refuse(fault, "fronthaul.radio", "%s is where cell %s listens; use another port", own->radio.text,
                             other->name);
    }
    if (config->cells[index].downlink.max_layers && !own->radio.length)
        return bb_refuse(fault, "fronthaul.radio",
                         "missing; a live cell with %s needs an address to send to, such as 127.0.0.1:5001",
                         config->cells[index].downlink.user_count ? "downlink.users" : "downlink control channels");
    if (own->radio.length && own->radio.socket.ss_family != own->listen.socket.ss_family)
        return bb_refuse(fault, "fronthaul.radio", "%s cannot reach %s; use IPv4 for both or IPv6 for both",
                         own->radio.text, own->listen.text);
    return true;
}

static bool check_rfsim(const struct bb_config *config, int index, struct bb_grant_fault *fault)
{
    const struct bb_fronthaul_config *own = &config->cells[index].fronthaul;
    if (!own->listen.length)
        return bb_refuse(
            fault, "fronthaul.listen",
            "missing; transport: rfsim needs an address for the UEs to connect to, such as 127.0.0.1:4043");
    if (own->radio.length)
        return bb_refuse(fault, "fronthaul.radio", "is for transport: udp; with rfsim the UEs connect to listen");
    if (config->metrics.length && bb_addresses_collide(&own->listen, &config->metrics))
        return bb_refuse(fault, "fronthaul.listen", "%s is taken by metrics.listen; use another port",
                         own->listen.text);
    for (const struct bb_cell_config *other = config->cells; other < config->cells + index; other++)
        if (bb_cell_is_lockstep(other) && bb_addresses_collide(&own->listen, &other->fronthaul.listen))
            return refuse_taken(own, other, fault);
    return true;
}

static bool check_ethernet(const struct bb_config *config, int index, struct bb_grant_fault *fault)
{
    const struct bb_cell_config *cell = &config->cells[index];
    if (!cell->fronthaul.wire.interface[0])
        return bb_refuse(fault, "fronthaul.interface",
                         "missing; transport: ethernet needs the network interface, such as eth1");
    if (cell->fronthaul.listen.length || cell->fronthaul.radio.length)
        return bb_refuse(fault, cell->fronthaul.listen.length ? "fronthaul.listen" : "fronthaul.radio",
                         "is for transport: udp; ethernet takes interface and radio_mac");
    if (!cell->fronthaul.wire.radio_mac.given)
        return bb_refuse(fault, "fronthaul.radio_mac",
                         "missing; transport: ethernet needs the radio's address, such as 02:00:5e:10:00:01");
    const struct bb_wire *wire = &cell->fronthaul.wire;
    return !wire->du_mac.given || memcmp(wire->du_mac.bytes, wire->radio_mac.bytes, BB_MAC_BYTES) != 0 ||
           bb_refuse(fault, "fronthaul.du_mac", "is also radio_mac; give this host's address, or leave the key out");
}

bool bb_fronthaul_fits_in(const struct bb_config *config, int index, enum bb_config_use use,
                          struct bb_grant_fault *fault)
{
    const struct bb_cell_config *cell = &config->cells[index];
    const struct bb_wire *wire = &cell->fronthaul.wire;
    int bits = wire->formats[BB_UPLINK].iq_bits;
    if (wire->formats[BB_DOWNLINK].compression != BB_COMPRESSION_MODULATION)
        bits = bb_min(bits, wire->formats[BB_DOWNLINK].iq_bits);
    if (use != BB_CONFIG_MODEL && bits < LEAST_IQ_BITS)
        return bb_refuse(fault, "fronthaul.iq_bits", "%d is too few (%d to 16); only `bbpool plan` takes fewer", bits,
                         LEAST_IQ_BITS);
    if (use != BB_CONFIG_LIVE)
        return true;
    if (wire->transport != BB_TRANSPORT_ETHERNET && wire->interface[0])
        return bb_refuse(fault, "fronthaul.interface", "needs transport: ethernet");
    if (!bb_packets_fit_in(config, index, fault))
        return false;
    if (bb_cell_is_lockstep(cell))
        return check_rfsim(config, index, fault);
    if (cell->cell.array && !bb_fronthaul_has_radio(&cell->fronthaul))
        return bb_refuse(
            fault, "fronthaul.radio",
            "missing; a category B radio must be sent its beams, so give its address, such as 127.0.0.1:5001");
    if (!bb_radios_fit_in(config, index, fault))
        return false;
    if (!(wire->transport == BB_TRANSPORT_UDP ? check_addresses : check_ethernet)(config, index, fault))
        return false;
    for (int i = 0; i < index; i++)
        if (!check_sharing(cell, &config->cells[i], fault))
            return false;
    if (bb_cell_compensates_phase(&cell->cell) && !cell->cell.carrier_hz && !cell->cell.has_mac)
        return bb_refuse(fault, "carrier_hz", "missing; phase_compensation: du needs the uplink's frequency too");
    return bb_fronthaul_has_time(cell, fault);
}

bool bb_fronthaul_has_time(const struct bb_cell_config *cell, struct bb_grant_fault *fault)
{
    const struct bb_wire *wire = &cell->fronthaul.wire;
    const char *pattern = cell->cell.tdd_pattern;
    return !(cell->downlink.max_layers || cell->cell.has_mac) || wire->clock == BB_CLOCK_SYSTEM || !pattern[0] ||
           strchr(pattern, 'U') || bb_cell_is_lockstep(cell) ||
           bb_refuse(fault, "tdd_pattern", "%s has no U slot, and %s takes its time from those", pattern,
                     cell->cell.has_mac ? "the MAC" : "a live downlink");
}
