#include "bench/timed_cell.h"

#include <string.h>

void bb_timed_cell_make(const struct bb_timed_cell *shape, struct bb_cell_config *config)
{
    *config = (struct bb_cell_config){.user_count = shape->users};
    config->cell = (struct bb_cell){.pci = 1,
                                    .scs_khz = 30,
                                    .prbs = shape->prbs,
                                    .antennas = shape->antennas,
                                    .fft_size = bb_default_fft_size(shape->prbs),
                                    .beams = shape->beams,
                                    .max_iterations = 10,
                                    .max_layers = bb_max(shape->users, 1)};
    for (int i = 0; i < shape->users; i++) {
        struct bb_grant *grant = &config->users[i];
        *grant = bb_grant_default(&config->cell);
        grant->rnti += i;
        grant->mcs_table = shape->mcs_table;
        grant->mcs = shape->mcs;
        grant->dmrs.ports[0] = i;
        if (shape->users > 4) {
            grant->dmrs.type = grant->dmrs.length = 2;
            grant->dmrs.cdm_groups_without_data = 3;
        }
    }
}

void bb_timed_cell_crowd(struct bb_cell_config *config)
{
    enum { MOST_PRBS = 4 };
    const struct bb_grant whole = config->users[0];
    config->user_count = 0;
    for (int prb = 0, i = 0; prb + MOST_PRBS <= whole.prbs && i < BB_MAX_USERS; prb += config->users[i++].prbs) {
        struct bb_grant *grant = &config->users[config->user_count++];
        *grant = whole;
        grant->rnti += i;
        grant->prb_start = prb;
        grant->prbs = 1 + i % MOST_PRBS;
        grant->mcs = i / MOST_PRBS % (whole.mcs + 1);
    }
}

void bb_timed_cell_send(struct bb_cell_config *config)
{
    struct bb_downlink_config *downlink = &config->downlink;
    downlink->level_dbfs = -15;
    downlink->limit_dbfs = -12;
    downlink->max_layers = downlink->user_count = config->user_count;
    memcpy(downlink->users, config->users, sizeof downlink->users);
    config->user_count = 0;
    config->cell.max_layers = 1;
}

void bb_timed_cell_sound(struct bb_cell_config *config, enum bb_flow flow)
{
    enum { PORTS = 4, COMBS = 2, SRS_SYMBOLS = 4, PLACES = COMBS * SRS_SYMBOLS, PERIOD = 5 };
    struct bb_cell *cell = &config->cell;
    struct bb_downlink_config *downlink = &config->downlink;
    int prbs = bb_srs_widest(cell->prbs), per_place = (config->user_count + PLACES - 1) / PLACES;
    for (int i = 0; i < config->user_count; i++) {
        config->users[i].dmrs = bb_grant_default(cell).dmrs;
        config->users[i].dmrs.ports[0] = i % PORTS;
        config->users[i].dmrs.id = 1 + i / PORTS;
        /* As few as can be share a symbol and comb. */
        const struct bb_srs srs = {.rnti = config->users[i].rnti,
                                   .ports = 1,
                                   .comb = COMBS,
                                   .comb_offset = i / SRS_SYMBOLS % COMBS,
                                   .cyclic_shift = i / PLACES * (bb_srs_shifts(COMBS) / per_place),
                                   .symbol_start = BB_SYMBOLS - 1 - i % SRS_SYMBOLS,
                                   .symbols = 1,
                                   .prb_start = (cell->prbs - prbs) / 2,
                                   .prbs = prbs,
                                   .period_slots = PERIOD,
                                   .offset_slots = PERIOD - 1,
                                   .max_age_slots = PERIOD};
        bb_sounding_add(&config->sounding, cell, &srs, &(struct bb_grant_fault){0});
    }
    for (int i = 0; i < cell->antennas; i++)
        config->sounding.calibration[i] = bb_cexpj(0);
    cell->srs_ports = config->sounding.port_count;
    cell->prb_group = downlink->prb_group = 2;
    cell->regularization = downlink->regularization = 0.01;
    if (flow != BB_FLOW_DOWNLINK) {
        cell->weighting = BB_WEIGHTS_SOUNDED;
        return;
    }
    downlink->weighting = BB_WEIGHTS_SOUNDED;
    bb_timed_cell_send(config);
}

void bb_timed_cell_join(struct bb_cell_config *config)
{
    struct bb_downlink_config *downlink = &config->downlink;
    struct bb_grant *grant = &downlink->users[0];
    grant->symbols = 12;
    grant->dmrs.additional_position = 2;
    grant->dmrs.layers = downlink->user_count;
    for (int layer = 0; layer < grant->dmrs.layers; layer++)
        grant->dmrs.ports[layer] = layer;
    struct bb_srs srs = config->sounding.users[0];
    srs.ports = grant->dmrs.layers;
    config->sounding.user_count = config->sounding.port_count = 0;
    bb_sounding_add(&config->sounding, &config->cell, &srs, &(struct bb_grant_fault){0});
    downlink->user_count = 1;
    config->cell.prb_group = downlink->prb_group = BB_MAX_BEAM_PRBS;
}

void bb_timed_cell_pack(struct bb_cell_config *config, int iq_bits)
{
    const struct bb_iq_format format = {.compression = iq_bits < 16 ? BB_COMPRESSION_BFP : BB_COMPRESSION_NONE,
                                        .iq_bits = iq_bits};
    config->fronthaul.wire.formats[BB_UPLINK] = config->fronthaul.wire.formats[BB_DOWNLINK] = format;
    config->cell.split = BB_SPLIT_7_2;
    config->cell.compression = format.compression;
    config->cell.iq_bits = format.iq_bits;
}

void bb_timed_cell_beamform(struct bb_cell_config *config, enum bb_compression downlink)
{
    struct bb_cell *cell = &config->cell;
    cell->array = cell->antennas;
    cell->antennas = cell->max_layers;
    config->downlink.antennas = bb_max(config->downlink.max_layers, 1);
    cell->weight_compression = BB_COMPRESSION_BFP;
    cell->weight_bits = 9;
    cell->dynamic_ids = cell->ids_per_slot = (cell->antennas + config->downlink.antennas) * cell->prbs;
    cell->first_dynamic_id = BB_MAX_BEAM_ID + 1 - cell->dynamic_ids;
    for (int stream = 0; stream < BB_MAX_STREAMS; stream++)
        cell->default_beams[stream] = (uint16_t)(1 + stream % cell->array);
    config->weights_lead_us = 1000;
    if (downlink == BB_COMPRESSION_MODULATION)
        config->fronthaul.wire.formats[BB_DOWNLINK] =
            (struct bb_iq_format){downlink, BB_MODULATED_BITS, BB_HEADER_DYNAMIC};
}

void bb_timed_cell_thin_out(struct bb_cell_config *config)
{
    config->user_count = 1;
    config->users[0].prb_start = config->cell.prbs / 2;
    config->users[0].prbs = 4;
}
