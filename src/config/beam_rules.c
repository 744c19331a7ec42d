/* The keys of a cell whose radio forms the beams. */
#include <math.h>

#include "base/clock.h"
#include "config/rules.h"
#include "nr/prach_section.h"

enum { USUAL_STREAMS = 16, LEAST_STREAMS = 4, USUAL_FIRST_DYNAMIC_ID = 16528, WEIGHTS_SLOTS = 2 };

static const char *const stream_keys[] = {"fronthaul.uplink_streams", "fronthaul.downlink_streams"};

static bool check_compression(struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    struct bb_iq_format *formats = config->fronthaul.wire.formats, *down = &formats[BB_DOWNLINK];
    if (formats[BB_UPLINK].compression == BB_COMPRESSION_MODULATION)
        return bb_refuse(fault,
                         config->fronthaul.format.compression == BB_COMPRESSION_MODULATION
                             ? "fronthaul.compression"
                             : "fronthaul.uplink.compression",
                         "modulation is only for the downlink; give it under fronthaul.downlink");
    if (down->compression != BB_COMPRESSION_MODULATION)
        return true;
    if (config->fronthaul.category != BB_CATEGORY_B)
        return bb_refuse(fault, "fronthaul.downlink.compression",
                         "modulation needs category: B, where the streams are not yet precoded");
    /* The width changes from section to section. */
    *down = (struct bb_iq_format){BB_COMPRESSION_MODULATION, BB_MODULATED_BITS, BB_HEADER_DYNAMIC};
    return config->cell.phase_compensation == BB_PHASE_BY_RADIO ||
           bb_refuse(fault, "fronthaul.phase_compensation",
                     "du turns the constellation, which compression: modulation cannot carry; use radio");
}

static bool check_category_a(const struct bb_place *place, struct bb_grant_fault *fault)
{
    static const char *const keys[] = {"fronthaul.uplink_streams", "fronthaul.downlink_streams",
                                       "fronthaul.srs_eaxc",       "fronthaul.ta4_srs_us",
                                       "fronthaul.beamforming",    "uplink.weights_lead_us"};
    for (int i = 0; i < BB_COUNT(keys); i++)
        if (bb_node_get(place->node, keys[i]))
            return bb_refuse(fault, keys[i], "needs fronthaul.category: B");
    return true;
}

static bool check_array(const struct bb_place *place, const struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    if (config->cell.split != BB_SPLIT_7_2)
        return bb_refuse(fault, "fronthaul.category", "B needs split: 7.2");
    if (bb_node_get(place->node, "fronthaul.radios"))
        return bb_refuse(fault, "fronthaul.radios",
                         "needs category: A, since one radio must form a beam from all antennas");
    if (config->cell.beams)
        return bb_refuse(fault, "uplink.beams", "with category B the radio forms the beams; give %s instead",
                         stream_keys[BB_UPLINK]);
    return !config->downlink.antennas || config->downlink.antennas == config->cell.antennas ||
           bb_refuse(fault, "downlink.antennas", "with category B the same antennas send and receive; give %s instead",
                     stream_keys[BB_DOWNLINK]);
}

static void set_streams(struct bb_cell_config *config, enum bb_direction direction, int streams)
{
    *(direction == BB_UPLINK ? &config->cell.antennas : &config->downlink.antennas) = streams;
}

bool bb_beams_begin(const struct bb_place *place, struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    struct bb_fronthaul_config *fronthaul = &config->fronthaul;
    struct bb_cell *cell = &config->cell;
    if (fronthaul->category == BB_CATEGORY_A)
        return check_category_a(place, fault);
    if (!check_array(place, config, fault))
        return false;
    cell->array = cell->antennas;
    int most = bb_min(cell->array, BB_MAX_STREAMS);
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        int *given = &fronthaul->streams[direction], ids = fronthaul->wire.eaxc[direction].count;
        if (*given > most)
            return bb_refuse(fault, stream_keys[direction], "%d is more than the cell has antennas (1 to %d)", *given,
                             most);
        if (!*given && ids > most)
            return bb_refuse(fault, direction == BB_UPLINK ? "fronthaul.uplink_eaxc" : "fronthaul.downlink_eaxc",
                             "has %d ids; with category B give one for each stream (at most %d)", ids, most);
        *given = *given ? *given : ids;
        set_streams(config, direction, *given ? *given : most);
    }
    if (!fronthaul->streams[BB_UPLINK] && fronthaul->wire.prach_eaxc.count <= most)
        fronthaul->streams[BB_UPLINK] = fronthaul->wire.prach_eaxc.count;
    if (fronthaul->streams[BB_UPLINK])
        cell->antennas = fronthaul->streams[BB_UPLINK];
    return true;
}

static bool finish_timing(struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    const struct bb_wire *wire = &config->fronthaul.wire;
    int slot_us = (int)(bb_cell_slot_ns(&config->cell) / BB_US), most_us = BB_MAX_LEAD_SLOTS * slot_us;
    if (wire->ta4_srs.max_us <= wire->ta4_srs.min_us)
        return bb_refuse(fault, "fronthaul.ta4_srs_us", "give the least and then the most, as in [676, 1800]");
    if (wire->ta4_srs.max_us > most_us)
        return bb_refuse(fault, "fronthaul.ta4_srs_us", "%d is more than %d slots (at most %d)", wire->ta4_srs.max_us,
                         BB_MAX_LEAD_SLOTS, most_us);
    if (!config->weights_lead_us)
        config->weights_lead_us = wire->t1a_cp_ul.max_us + WEIGHTS_SLOTS * slot_us;
    if (config->weights_lead_us <= wire->t1a_cp_ul.max_us)
        return bb_refuse(fault, "uplink.weights_lead_us",
                         "%d leaves no time for the work: t1a_cp_ul_us opens %d before the slot",
                         config->weights_lead_us, wire->t1a_cp_ul.max_us);
    return config->weights_lead_us <= most_us ||
           bb_refuse(fault, "uplink.weights_lead_us", "%d is more than %d slots (at most %d)", config->weights_lead_us,
                     BB_MAX_LEAD_SLOTS, most_us);
}

bool bb_beams_finish_formats(struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    return check_compression(config, fault) && (!config->cell.array || finish_timing(config, fault));
}

static int usual_streams(const struct bb_place *place, const struct bb_cell_config *config, enum bb_direction direction)
{
    bool uplink = direction == BB_UPLINK;
    const struct bb_grant *users = uplink ? config->users : config->downlink.users;
    int count = uplink ? config->user_count : config->downlink.user_count;
    bool sounded = (uplink ? config->cell.weighting : config->downlink.weighting) == BB_WEIGHTS_SOUNDED;
    if (bb_mac_place(&config->mac)[0])
        return bb_max(USUAL_STREAMS, config->mac.max_layers);
    int streams = bb_max(LEAST_STREAMS, bb_grants_most_layers(users, count));
    for (int i = 0; !uplink && !sounded && i < count; i++)
        for (int layer = 0; layer < users[i].dmrs.layers; layer++)
            streams = bb_max(streams, users[i].dmrs.ports[layer] + 1);
    /* Static beams gather little of a user's power each, and ports or matrices may want any stream. */
    bool wants_many =
        uplink ? !sounded
               : bb_node_get(place->node, "downlink.csi_rs") || bb_node_get(place->node, "downlink.matrices");
    return !count || wants_many ? bb_max(streams, USUAL_STREAMS) : streams;
}

static bool finish_ids(struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    struct bb_cell *cell = &config->cell;
    struct bb_beamforming_config *own = &config->beamforming;
    int needed = (cell->antennas + config->downlink.antennas) * cell->prbs, *range = own->dynamic_ids.values;
    if (!own->dynamic_ids.count)
        own->dynamic_ids =
            (struct bb_ints){2, {bb_min(USUAL_FIRST_DYNAMIC_ID, BB_MAX_BEAM_ID + 1 - needed), BB_MAX_BEAM_ID}};
    if (own->dynamic_ids.count != 2 || range[1] < range[0])
        return bb_refuse(fault, "fronthaul.beamforming.dynamic_ids", "give the first and the last, as in [%d, %d]",
                         USUAL_FIRST_DYNAMIC_ID, BB_MAX_BEAM_ID);
    cell->first_dynamic_id = range[0];
    cell->dynamic_ids = range[1] - range[0] + 1;
    cell->ids_per_slot = needed;
    if (cell->dynamic_ids < needed)
        return bb_refuse(fault, "fronthaul.beamforming.dynamic_ids",
                         "has %d ids, and a slot may need %d: one for each PRB of each stream", cell->dynamic_ids,
                         needed);
    for (int stream = 0; stream < BB_MAX_STREAMS; stream++) {
        const struct bb_ints *given = &own->default_ids;
        int id = given->count ? given->values[stream % given->count] : 1 + stream % cell->array;
        cell->default_beams[stream] = (uint16_t)id;
        if (!bb_beam_id_check(cell, id, "fronthaul.beamforming.default_ids", fault))
            return false;
    }
    return own->default_ids.count <= BB_MAX_STREAMS ||
           bb_refuse(fault, "fronthaul.beamforming.default_ids", "has %d ids; give at most one for each stream",
                     own->default_ids.count);
}

static bool add_beam(struct bb_cell_config *config, const struct bb_matrix_draft *draft, struct bb_grant_fault *fault)
{
    struct bb_beam_table *table = &config->beamforming.table;
    int antennas = config->cell.array;
    if (draft->real.count != antennas || (draft->imag.count && draft->imag.count != antennas))
        return bb_refuse(fault, draft->real.count != antennas ? "real" : "imag",
                         "give one number for each of the %d antennas", antennas);
    if ((table->count + 1) * antennas > BB_MAX_TABLE_WEIGHTS)
        return bb_refuse(fault, "id", "the table holds at most %d weights together", BB_MAX_TABLE_WEIGHTS);
    for (int i = 0; i < table->count; i++)
        if (table->ids[i] == draft->pmi)
            return bb_refuse(fault, "id", "%d is also that of a beam further up; each needs its own", draft->pmi);
    for (int i = 0; i < antennas; i++)
        table->weights[table->count * antennas + i] =
            bb_cmake((float)draft->real.values[i], draft->imag.count ? (float)draft->imag.values[i] : 0);
    table->ids[table->count++] = draft->pmi;
    return bb_beam_id_check(&config->cell, draft->pmi, "id", fault);
}

static bool read_table(const struct bb_place *place, struct bb_cell_config *config, struct bb_error *error)
{
    static const char key[] = "fronthaul.beamforming.table";
    const struct bb_yaml_node *table = bb_node_get(place->node, key);
    for (int i = 0; table && i < table->count; i++) {
        struct bb_place entry = bb_place_of_entry(place, key, i);
        struct bb_matrix_draft draft = {0};
        struct bb_grant_fault fault;
        if (!bb_read_section(&entry, BB_IN(TABLE_BEAM), &draft, error))
            return false;
        if (!add_beam(config, &draft, &fault))
            return bb_blame_fault(&entry, &fault, error);
    }
    return true;
}

bool bb_read_beams(const struct bb_place *place, struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_grant_fault fault;
    if (!config->cell.array)
        return true;
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        int *streams = &config->fronthaul.streams[direction];
        *streams = *streams ? *streams : bb_min(usual_streams(place, config, direction), config->cell.array);
        set_streams(config, direction, *streams);
    }
    config->cell.max_layers = bb_min(config->cell.max_layers, bb_cell_layer_room(&config->cell));
    return (finish_ids(config, &fault) || bb_blame_fault(place, &fault, error)) && read_table(place, config, error);
}

/* By default they follow the highest of the uplink's and the PRACH's. */
bool bb_beams_finish_srs_eaxc(struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    struct bb_wire *wire = &config->fronthaul.wire;
    struct bb_ints *own = &wire->srs_eaxc;
    const struct bb_cell *cell = &config->cell;
    bool taken[UINT16_MAX + 1] = {0};
    int highest = 0;
    for (int i = 0; cell->array && i < cell->antennas; i++) {
        int data = wire->eaxc[BB_UPLINK].values[i];
        int prach = bb_cell_has_prach_rows(cell) ? wire->prach_eaxc.values[i] : data;
        taken[data] = taken[prach] = true;
        highest = bb_max(highest, bb_max(data, prach));
    }
    if (own->count && own->count != cell->array)
        return bb_refuse(fault, "fronthaul.srs_eaxc", "has %d id%s; give one for each of the %d antennas", own->count,
                         bb_plural(own->count), cell->array);
    for (int i = 0; i < cell->array; i++) {
        own->values[i] = own->count ? own->values[i] : (uint16_t)(highest + 1 + i);
        if (taken[own->values[i]])
            return bb_refuse(fault, "fronthaul.srs_eaxc",
                             "%d is taken by the uplink, the PRACH or another antenna; each needs its own",
                             own->values[i]);
        taken[own->values[i]] = true;
    }
    return true;
}
