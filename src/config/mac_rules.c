#include "config/rules.h"

#include <string.h>

#include "base/clock.h"

enum { MAC_SLOTS = 2, USUAL_SRS_PORTS = 32 }; /* the first is what a MAC usually gets for its decisions */

/* A cell whose carrier or pattern has no room for an SRS gets no ports. */
static void make_room_for_srs(struct bb_cell_config *config)
{
    struct bb_grant_draft draft = bb_grant_draft_start(&config->cell);
    draft.srs.comb = 2;
    draft.srs.symbols = 1;
    struct bb_srs srs = bb_srs_draft_finish(&draft, &config->cell);
    struct bb_grant_fault ignored;
    config->sounding.user_count = config->sounding.port_count = 0;
    config->cell.srs_ports =
        bb_sounding_add(&config->sounding, &config->cell, &srs, &ignored) ? config->mac.srs_ports : 0;
}

static void size_for_mac(struct bb_cell_config *config, int downlink_layers)
{
    config->cell.has_mac = true;
    config->user_count = config->downlink.user_count = 0;
    config->cell.max_layers = bb_min(config->mac.max_layers, bb_cell_layer_room(&config->cell));
    config->downlink.max_layers =
        bb_fronthaul_has_radio(&config->fronthaul) ? bb_min(config->mac.max_layers, downlink_layers) : 0;
    make_room_for_srs(config);
    bb_cell_config_allow_harq(config);
}

static bool check_nfapi(const struct bb_mac_config *mac, struct bb_grant_fault *fault)
{
    if (!mac->nfapi.length)
        return (!mac->nfapi_p7.length && mac->nfapi_transport == BB_NFAPI_SCTP) ||
               bb_refuse(fault, "mac.nfapi", "missing; nfapi_transport and nfapi_p7 need it");
    if (mac->socket[0])
        return bb_refuse(fault, "mac.nfapi", "a cell has one MAC; remove either this or mac.socket");
    return !mac->nfapi_p7.length || mac->nfapi_p7.socket.ss_family == mac->nfapi.socket.ss_family ||
           bb_refuse(fault, "mac.nfapi_p7", "%s and mac.nfapi, %s, must both be IPv4 or both IPv6", mac->nfapi_p7.text,
                     mac->nfapi.text);
}

/* A simulated radio goes in strides, which are the cheaper the longer they are. These still leave a MAC the time to
 * answer a preamble within 10 ms. */
static int usual_slots_ahead(const struct bb_cell_config *config, int lead_slots)
{
    int least = !bb_cell_is_lockstep(config) ? 0 : config->cell.scs_khz == 15 ? 7 : 9;
    return bb_max(lead_slots + MAC_SLOTS, least);
}

bool bb_mac_finish(struct bb_cell_config *config, enum bb_config_use use, struct bb_grant_fault *fault)
{
    struct bb_mac_config *mac = &config->mac;
    if (!check_nfapi(mac, fault))
        return false;
    if (!bb_mac_place(mac)[0])
        return !(mac->slots_ahead || mac->max_layers || mac->srs_ports || mac->lbrm_layers ||
                 mac->uplink_lbrm == BB_SWITCH_ON) ||
               bb_refuse(fault, "mac.socket", "missing; the other keys under mac need it, or mac.nfapi");
    int lead_us = bb_max(config->downlink.lead_us, config->weights_lead_us);
    int lead_slots = (int)(lead_us * BB_US / bb_cell_slot_ns(&config->cell));
    mac->slots_ahead = mac->slots_ahead ? mac->slots_ahead : usual_slots_ahead(config, lead_slots);
    if (mac->slots_ahead <= lead_slots && bb_fronthaul_has_radio(&config->fronthaul))
        return bb_refuse(fault, "mac.slots_ahead", "%d leaves the MAC no time before %s, %d (at least %d)",
                         mac->slots_ahead,
                         lead_us == config->downlink.lead_us ? "downlink.lead_us" : "uplink.weights_lead_us", lead_us,
                         lead_slots + 1);
    struct bb_cell downlink = bb_downlink_cell(config);
    int downlink_layers = bb_cell_most_layers(&downlink),
        most = bb_max(bb_cell_layer_room(&config->cell), downlink_layers);
    /* Even on one antenna, a few users can take turns on a PRB. */
    int usual =
        bb_clamp(bb_max(bb_cell_most_layers(&config->cell), downlink_layers), BB_MAX_USER_LAYERS, BB_MAX_LAYERS);
    if (mac->max_layers > most)
        return bb_refuse(fault, "mac.max_layers", "%d is more than the cell can keep apart (1 to %d)", mac->max_layers,
                         most);
    mac->max_layers = mac->max_layers ? mac->max_layers : bb_min(usual, most);
    mac->srs_ports = mac->srs_ports ? mac->srs_ports : USUAL_SRS_PORTS;
    mac->lbrm_layers = mac->lbrm_layers ? mac->lbrm_layers : BB_MAX_USER_LAYERS;
    config->cell.lbrm_layers = mac->uplink_lbrm == BB_SWITCH_ON ? mac->lbrm_layers : 0;
    if (use != BB_CONFIG_LIVE)
        return true;
    size_for_mac(config, downlink_layers);
    return config->cell.srs_ports || !(bb_cell_uses_soundings(&config->cell) || bb_cell_uses_soundings(&downlink)) ||
           bb_refuse(fault, "mac",
                     "weights from sounding need room for an SRS: 4 PRBs, and a slot that ends in the uplink");
}

static bool nfapi_fits_in(const struct bb_config *config, int index, struct bb_grant_fault *fault)
{
    const struct bb_address *p7 = &config->cells[index].mac.nfapi_p7;
    for (const struct bb_cell_config *other = config->cells; p7->length && other < config->cells + index; other++)
        if (other->mac.nfapi_p7.length && bb_addresses_collide(p7, &other->mac.nfapi_p7))
            return bb_refuse(fault, "mac.nfapi_p7", "%s is taken by cell %s; each cell needs its own", p7->text,
                             other->name);
    return true;
}

bool bb_mac_fits_in(const struct bb_config *config, int index, struct bb_grant_fault *fault)
{
    const char *socket = config->cells[index].mac.socket;
    if (strcmp(socket, config->control_socket) == 0)
        return bb_refuse(fault, "mac.socket", "%s is control.socket; choose another path", socket);
    if (config->blocks_path && strcmp(socket, config->blocks_path) == 0)
        return bb_refuse(fault, "mac.socket", "%s is output.blocks; choose another path", socket);
    for (int i = 0; socket[0] && i < index; i++)
        if (strcmp(socket, config->cells[i].mac.socket) == 0)
            return bb_refuse(fault, "mac.socket", "%s is also that of cell %s; each cell needs its own", socket,
                             config->cells[i].name);
    return nfapi_fits_in(config, index, fault);
}
