#include "model/full_load.h"

#include <string.h>

#include "config/keys.h"

enum {
    HIGHEST_MCS = 27, /* of the table for 256QAM */
    SRS_COMB = 2,
    SRS_SHIFT_STEP = 2,
    PORTS_PER_SYMBOL = 8,
    MOST_SRS_SYMBOLS = 4,
};

/* In the S slot's uplink symbols if there are any, and else in a slot's last. Returns false with the reason. */
static bool add_soundings(struct bb_cell_config *config, int ports, struct bb_grant_fault *fault)
{
    const struct bb_cell *cell = &config->cell;
    int symbols = strchr(cell->tdd_pattern, 'S') ? bb_clamp(cell->special_uplink, 1, MOST_SRS_SYMBOLS) : 1;
    int per_slot = symbols * PORTS_PER_SYMBOL, turns = 1;
    while (turns * per_slot < ports)
        turns *= 2;
    for (int port = 0; port < ports; port++) {
        struct bb_grant_draft draft = bb_grant_draft_start(cell);
        draft.grant.rnti = port + 1;
        draft.srs.symbols = 1;
        draft.srs.symbol_start = BB_SYMBOLS - 1 - port % per_slot / PORTS_PER_SYMBOL;
        draft.srs.comb = SRS_COMB;
        draft.srs.comb_offset = port % SRS_COMB;
        draft.srs.cyclic_shift = port % PORTS_PER_SYMBOL / SRS_COMB * SRS_SHIFT_STEP;
        struct bb_srs srs = bb_srs_draft_finish(&draft, cell);
        srs.offset_slots += port / per_slot * srs.period_slots;
        srs.period_slots *= turns;
        srs.max_age_slots = bb_srs_usual_age(srs.period_slots);
        if (!bb_sounding_add(&config->sounding, cell, &srs, fault))
            return false;
    }
    return true;
}

/* One user a layer, with the fewest DM-RS symbols that keep them apart. With weights from sounding they share ports. */
static void grant_layers(struct bb_grant *users, int layers, const struct bb_cell *cell, int symbols)
{
    int ports = bb_cell_uses_soundings(cell) ? 4 : layers;
    for (int i = 0; i < layers; i++) {
        struct bb_grant *user = &users[i];
        *user = bb_grant_default(cell);
        user->rnti = i + 1;
        user->mcs = HIGHEST_MCS;
        user->mcs_table = BB_MCS_QAM256;
        user->symbols = symbols;
        user->dmrs.ports[0] = i % ports;
        user->dmrs.id += i / ports;
        user->dmrs.length = ports > 4 ? 2 : 1;
        user->dmrs.type = ports > 8 ? 2 : 1;
        user->dmrs.cdm_groups_without_data = ports > 8 ? 3 : 2;
    }
}

bool bb_load_fully(struct bb_cell_config *config, struct bb_error *error)
{
    if (!bb_mac_place(&config->mac)[0])
        return true;
    struct bb_cell *up = &config->cell, down = bb_downlink_cell(config);
    struct bb_downlink_config *downlink = &config->downlink;
    /* A file without any address is only for planning, and so does not say that the cell sends nothing. */
    bool sends = bb_fronthaul_has_radio(&config->fronthaul) || !config->fronthaul.listen.length;
    up->has_mac = true;
    config->user_count = up->max_layers = bb_min(config->mac.max_layers, bb_cell_most_layers(up));
    downlink->user_count = downlink->max_layers =
        sends ? bb_min(config->mac.max_layers, bb_cell_most_layers(&down)) : 0;

    int sounded = bb_max(bb_cell_uses_soundings(up) ? config->user_count : 0,
                         bb_cell_uses_soundings(&down) ? downlink->user_count : 0);
    struct bb_grant_fault fault;
    config->sounding.user_count = config->sounding.port_count = 0;
    if (sounded && !add_soundings(config, bb_max(sounded, config->mac.srs_ports), &fault))
        return bb_invalid(error, "cell '%s' takes its weights from sounding, but has no room for an SRS: %s: %s",
                          config->name, fault.key, fault.reason);
    up->srs_ports = config->sounding.port_count;

    grant_layers(config->users, config->user_count, up,
                 BB_SYMBOLS - __builtin_popcount(bb_sounding_symbols_in_whole_slots(&config->sounding, up)));
    grant_layers(downlink->users, downlink->user_count, &down, BB_SYMBOLS);
    return true;
}
