/* The slots that stand for a cell's before it has had any: to calibrate devices by, and to estimate its load. */
#include "engine/state.h"
#include "phy/channels.h"

void bb_cell_sounding_plan(const struct bb_cell_config *config, struct bb_plan *plan)
{
    bb_plan_users(plan, &config->cell, config->sounding.users[0].offset_slots, NULL, 0, &config->sounding);
}

void bb_cell_usual_plan(const struct bb_cell_config *config, struct bb_plan *plan)
{
    const struct bb_cell *cell = &config->cell;
    const struct bb_periodic_list *list = &config->control.lists[cell->direction];
    const struct bb_grant whole_carrier = bb_grant_default(cell);
    struct bb_slot_request request;
    if (cell->role == BB_ROLE_SRS) {
        bb_cell_sounding_plan(config, plan);
        return;
    }
    bb_cell_request(&request, config, cell, 0, 1u << BB_SRS);
    for (int i = 0; !cell->has_mac && i < list->count; i++)
        if (list->times[i].period.slots == 1 && config->user_count)
            bb_request_add_valid(&request, cell, &list->pdus[i]);
    for (int i = 0; i < bb_max(config->user_count, 1); i++)
        bb_request_add_valid(&request, cell,
                             &(struct bb_pdu){bb_shared_channel(cell->direction),
                                              .grant = config->user_count ? config->users[i] : whole_carrier});
    bb_plan_request(plan, cell, &request);
    plan->srs_count = 0;
    bb_plan_find_srs_symbols(plan);
}

static struct bb_pdu made_up(enum bb_channel_id channel, const struct bb_cell *cell)
{
    struct bb_pdu pdu = {.channel = channel};
    if (bb_channels[channel]->defaults)
        bb_channels[channel]->defaults(&pdu, cell);
    switch (channel) {
    case BB_PUCCH:
        pdu.pucch.rnti = 1;
        pdu.pucch.format = 3;
        pdu.pucch.symbols = BB_SYMBOLS;
        pdu.pucch.bits[BB_UCI_CSI1] = 20;
        break;
    case BB_PRACH:
        pdu.prach = (struct bb_prach){BB_PRACH_B4, .zero_correlation_zone = 12};
        break;
    case BB_SSB:
        pdu.ssb = (struct bb_ssb){.l_max = cell->scs_khz < 60 ? 4 : 64, .symbol_start = 4};
        break;
    case BB_PDCCH:
        pdu.pdcch.rnti = 1;
        pdu.pdcch.level = 2;
        pdu.pdcch.bits.count = 40;
        pdu.pdcch.coreset.groups = (struct bb_bit_string){1, {1}};
        pdu.pdcch.coreset.symbols = 2;
        break;
    default:
        pdu.csi_rs.row = pdu.csi_rs.bitmap = 1;
        pdu.csi_rs.symbol = BB_SYMBOLS - 1;
        break;
    }
    return pdu;
}

bool bb_cell_control_plan(const struct bb_cell_config *config, struct bb_plan *plan)
{
    const struct bb_control_config *control = &config->control;
    struct bb_cell cell = config->cell;
    const struct bb_periodic_list *list = &control->lists[cell.direction];
    unsigned channels = cell.has_mac ? BB_CONTROL_CHANNELS
                                     : (unsigned)control->has_prach << BB_PRACH | (unsigned)control->has_ssb << BB_SSB;
    for (int i = 0; i < list->count; i++)
        if (list->times[i].period.slots > 1 || !config->user_count)
            channels |= 1u << list->pdus[i].channel;
    struct bb_slot_request request;
    struct bb_grant_fault ignored; /* what the cell cannot have is left out */
    cell.tdd_pattern[0] = '\0';
    bb_request_clear(&request, 0);
    BB_EACH_BIT (channel, channels & ~(1u << BB_RATE_MATCH)) {
        struct bb_pdu pdu = made_up((enum bb_channel_id)channel, &cell);
        bb_request_add(&request, &cell, &pdu, &ignored);
    }
    bb_plan_request(plan, &cell, &request);
    return request.count > 0 && cell.role == BB_ROLE_DATA;
}
