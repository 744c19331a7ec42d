/* Reads a cell's control channels and precoding matrices. */
#include <math.h>
#include <string.h>

#include "config/rules.h"
#include "phy/channels.h"

const struct bb_periodic_form bb_periodic_forms[BB_CHANNELS] = {
    [BB_PUCCH] = {"uplink.pucch", BB_SECTION_PUCCH},
    [BB_PDCCH] = {"downlink.pdcch", BB_SECTION_PDCCH},
    [BB_CSI_RS] = {"downlink.csi_rs", BB_SECTION_CSI_RS},
    [BB_RATE_MATCH] = {"downlink.rate_match", BB_SECTION_RATE_MATCH},
};

static int entries_of(const struct bb_place *place, const char *list)
{
    const struct bb_yaml_node *node = bb_node_get(place->node, list);
    return node ? node->count : 0;
}

static bool add_layer(struct bb_control_config *control, struct bb_precoding_matrix *matrix,
                      const struct bb_matrix_draft *draft, int antennas, struct bb_grant_fault *fault)
{
    int count = draft->real.count;
    if (count > antennas)
        return bb_refuse(fault, "real", "has %d numbers, and the downlink has %d antenna%s", count, antennas,
                         bb_plural(antennas));
    if (matrix->layers && count != matrix->antennas)
        return bb_refuse(fault, "real", "has %d number%s, and the first layer has %d; give one for each antenna", count,
                         bb_plural(count), matrix->antennas);
    if (draft->imag.count && draft->imag.count != count)
        return bb_refuse(fault, "imag", "has %d number%s, and real has %d; give as many, or leave it out",
                         draft->imag.count, bb_plural(draft->imag.count), count);
    int first = matrix->first_weight + matrix->layers * count;
    if (first + count > BB_MAX_SLOT_WEIGHTS)
        return bb_refuse(fault, "real", "a cell's matrices hold at most %d weights together", BB_MAX_SLOT_WEIGHTS);
    for (int i = 0; i < count; i++)
        control->weights[first + i] =
            bb_cmake((float)draft->real.values[i], draft->imag.count ? (float)draft->imag.values[i] : 0);
    matrix->antennas = count;
    matrix->layers++;
    return true;
}

/* Keeps them in the order of their PMIs. */
static bool insert_matrix(struct bb_control_config *control, const struct bb_precoding_matrix *matrix,
                          struct bb_grant_fault *fault)
{
    int at = 0;
    while (at < control->matrix_count && control->matrices[at].pmi < matrix->pmi)
        at++;
    if (at < control->matrix_count && control->matrices[at].pmi == matrix->pmi)
        return bb_refuse(fault, "pmi", "%d is also that of a matrix further up; each needs its own", matrix->pmi);
    memmove(&control->matrices[at + 1], &control->matrices[at],
            (size_t)(control->matrix_count++ - at) * sizeof *matrix);
    control->matrices[at] = *matrix;
    return true;
}

static bool read_matrices(const struct bb_place *place, struct bb_control_config *control, int antennas,
                          struct bb_error *error)
{
    struct bb_grant_fault fault;
    for (int i = 0, weights = 0; i < entries_of(place, "downlink.matrices"); i++) {
        struct bb_place entry = bb_place_of_entry(place, "downlink.matrices", i);
        struct bb_matrix_draft draft = {0};
        if (!bb_read_section(&entry, BB_IN(MATRIX), &draft, error))
            return false;
        struct bb_precoding_matrix matrix = {draft.pmi, .first_weight = weights};
        for (int layer = 0; layer < entries_of(&entry, "layers"); layer++) {
            struct bb_place row = bb_place_of_entry(&entry, "layers", layer);
            draft.imag.count = 0;
            if (!bb_read_section(&row, BB_IN(MATRIX_LAYER), &draft, error))
                return false;
            if (!add_layer(control, &matrix, &draft, antennas, &fault))
                return bb_blame_fault(&row, &fault, error);
        }
        if (!insert_matrix(control, &matrix, &fault))
            return bb_blame_fault(&entry, &fault, error);
        weights += matrix.layers * matrix.antennas;
    }
    return true;
}

static bool share_out(const struct bb_ssb_burst *burst, const struct bb_ints *given, const char *key,
                      uint16_t *by_index, struct bb_grant_fault *fault)
{
    int blocks = 0;
    for (int index = 0; index < burst->positions.count; index++)
        if (bb_bit_at(burst->positions.words, index)) {
            by_index[index] = (uint16_t)(given->count ? given->values[bb_min(blocks, given->count - 1)] : 0);
            blocks++;
        }
    return given->count <= 1 || given->count == blocks ||
           bb_refuse(fault, key, "has %d entries, and positions has %d block%s; give one, or one for each block",
                     given->count, blocks, bb_plural(blocks));
}

/* Finds a section that asks for a channel by being there. Its node is NULL if it is not. */
static bool find_section(const struct bb_place *cell, const char *key, const char *advice, struct bb_place *place,
                         struct bb_error *error)
{
    *place = bb_place_under(cell, key, bb_node_get(cell->node, key));
    if (!bb_node_is_blank(cell->node, key))
        return true;
    bb_error_set(error, BB_INVALID, "has no value; %s, or remove the key", advice);
    return bb_blame(cell, key, error);
}

/* Its defaults follow from the carrier, so it is read again over those. */
static bool read_ssb(const struct bb_place *cell_place, struct bb_cell_draft *draft, const struct bb_cell *cell,
                     struct bb_error *error)
{
    struct bb_control_config *control = &draft->config.control;
    struct bb_place place;
    struct bb_grant_fault fault;
    if (!find_section(cell_place, "downlink.ssb", "write `ssb: {}` for the defaults", &place, error))
        return false;
    if (!place.node)
        return true;
    control->has_ssb = true;
    control->ssb = bb_ssb_burst_default(cell);
    if (!bb_band_default_ssb(&draft->config, cell, &fault))
        return bb_blame_fault(&place, &fault, error);
    if (!bb_read_section(&place, BB_IN(SSB_BURST), draft, error))
        return false;
    if (!bb_band_place_ssb(&place, draft, cell, &fault))
        return bb_blame_fault(&place, &fault, error);
    if (!bb_node_get(place.node, "k_ssb"))
        control->ssb.k_ssb = bb_ssb_offset_of(cell, control->ssb.subcarrier_start);
    return (bb_ssb_burst_check(&control->ssb, cell, &fault) &&
            share_out(&control->ssb, &control->ssb_pmis, "pmi", control->ssb.pmis, &fault) &&
            share_out(&control->ssb, &control->ssb_beam_ids, "beam_ids", control->ssb.beam_ids, &fault)) ||
           bb_blame_fault(&place, &fault, error);
}

static bool finish_prach(const struct bb_place *cell_place, struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_place place;
    struct bb_grant_fault fault;
    if (!find_section(cell_place, "uplink.prach", "give its keys", &place, error))
        return false;
    config->control.has_prach = place.node != NULL;
    config->cell.has_prach = place.node || config->fronthaul.wire.prach_eaxc.count;
    bb_fronthaul_default_prach_eaxc(config);
    struct bb_prach_config *prach = &config->control.prach;
    if (place.node && !bb_node_get(place.node, "config_index") && !bb_prach_config_choose(&config->cell, prach, &fault))
        return bb_blame_pdu(&place, &fault, error);
    if (!place.node || bb_prach_config_check(&config->cell, prach, &fault))
        return true;
    return bb_blame_pdu(&place, &fault, error);
}

static bool check_period(struct bb_period period, struct bb_grant_fault *fault)
{
    if (BB_CYCLE_SLOTS % period.slots)
        return bb_refuse(fault, "period_slots", "%d does not divide %d; use a power of two, or five times one",
                         period.slots, BB_CYCLE_SLOTS);
    return period.offset < period.slots ||
           bb_refuse(fault, "offset_slots", "%d is not within period_slots (0 to %d)", period.offset, period.slots - 1);
}

static bool read_periodic(const struct bb_place *place, enum bb_channel_id id, const struct bb_cell *cell,
                          struct bb_periodic_list *list, struct bb_error *error)
{
    const struct bb_periodic_form *form = &bb_periodic_forms[id];
    for (int i = 0; i < entries_of(place, form->list); i++) {
        struct bb_place entry = bb_place_of_entry(place, form->list, i);
        struct bb_grant_draft draft = {.control.channel = id};
        struct bb_grant_fault fault;
        if (bb_channels[id]->defaults)
            bb_channels[id]->defaults(&draft.control, cell);
        if (!bb_read_section(&entry, BB_BIT(form->keys) | BB_IN(PERIOD), &draft, error))
            return false;
        if (list->count == BB_MAX_PERIODIC) {
            bb_error_set(error, BB_INVALID, "the %s has more than %d entries of control channels together",
                         bb_direction_name(cell->direction), BB_MAX_PERIODIC);
            return bb_blame(&entry, "", error);
        }
        if (!check_period(draft.period, &fault))
            return bb_blame_fault(&entry, &fault, error);
        list->times[list->count].period = draft.period;
        list->pdus[list->count++] = draft.control;
    }
    return true;
}

bool bb_read_controls(const struct bb_place *place, struct bb_cell_draft *draft, struct bb_error *error)
{
    struct bb_cell_config *config = &draft->config;
    struct bb_control_config *control = &config->control;
    const struct bb_cell cells[BB_DIRECTIONS] = {config->cell, bb_downlink_cell(config)};
    if (!read_matrices(place, control, cells[BB_DOWNLINK].antennas, error) ||
        !read_ssb(place, draft, &cells[BB_DOWNLINK], error) || !finish_prach(place, config, error))
        return false;
    for (enum bb_channel_id id = 0; id < BB_CHANNELS; id++) {
        enum bb_direction direction = bb_channels[id]->direction;
        if (bb_periodic_forms[id].list &&
            !read_periodic(place, id, &cells[direction], &control->lists[direction], error))
            return false;
    }
    config->cell.has_control = bb_control_has(control, BB_UPLINK) || bb_control_has(control, BB_DOWNLINK);
    if (bb_control_has(control, BB_DOWNLINK))
        config->downlink.max_layers = bb_max(config->downlink.max_layers, 1);
    return bb_check_slots(place, config, error);
}
