#include "bench/timed_control.h"

#include "base/random.h"
#include "config/cell_request.h"

enum {
    GROUP = 6,      /* PUCCHs that go together */
    GROUP_PRBS = 5, /* in each hop */
    SHORT_PRACH_PRBS = 12,
    SSB_PRBS = BB_SSB_SUBCARRIERS / BB_SUBCARRIERS,
    CORESET_SYMBOLS = 2,
    MATRICES = 4,
    FIRST_RNTI = 1000,
};

static struct bb_pdu *add(struct bb_periodic_list *pdus, enum bb_channel_id channel)
{
    pdus->times[pdus->count] = (struct bb_timetable){.period.slots = 1};
    struct bb_pdu *pdu = &pdus->pdus[pdus->count++];
    memset(pdu, 0, sizeof *pdu);
    pdu->channel = channel;
    return pdu;
}

/* As a configuration's are when it is read. */
static bool check(const struct bb_cell_config *config, const struct bb_cell *cell, struct bb_error *error)
{
    static struct bb_slot_request made, checked;
    struct bb_grant_fault fault;
    bb_cell_request(&made, config, cell, 0, BB_ALL_CHANNELS & ~(1u << BB_SRS));
    bb_cell_request(&checked, config, cell, 0, 1u << BB_SRS);
    for (int i = 0; i < made.count; i++)
        if (!bb_request_add(&checked, cell, &made.pdus[i], &fault))
            return bb_fail(error, "a made-up PDU was refused: %s: %s", fault.key, fault.reason);
    return true;
}

bool bb_timed_copies(const struct bb_pdu *pdu, struct bb_cell_config *config, struct bb_error *error)
{
    enum { HOP = 5, LONG_ROOT_STEP = 100, SHORT_ROOT_STEP = 17 };
    struct bb_cell *cell = &config->cell;
    struct bb_periodic_list *pdus = &config->control.lists[BB_UPLINK];
    cell->has_prach = pdu->channel == BB_PRACH;
    if (cell->has_prach && bb_prach_is_long(pdu->prach.format))
        cell->scs_khz = 15;
    for (int i = 0; i < BB_TIMED_COPIES; i++) {
        struct bb_pdu *copy = add(pdus, pdu->channel);
        *copy = *pdu;
        if (pdu->channel == BB_PUCCH) {
            copy->pucch.rnti = FIRST_RNTI + i;
            copy->pucch.prb_start = i * pdu->pucch.prbs;
            copy->pucch.second_hop_prb = (struct bb_optional){true, (i + HOP) % BB_TIMED_COPIES * pdu->pucch.prbs};
        } else {
            copy->prach.prb_start = i * (cell->prbs / BB_TIMED_COPIES);
            copy->prach.root_index = i * (bb_prach_is_long(pdu->prach.format) ? LONG_ROOT_STEP : SHORT_ROOT_STEP);
            copy->prach.frequency_index = i;
        }
    }
    return check(config, cell, error);
}

/* Two groups take turns at the same PRBs of the two edges. Their `prb_start` counts from there. */
static const struct bb_pucch pucch_mix[2 * GROUP] = {
    {.format = 0, .prbs = 1, .symbol_start = 12, .symbols = 2, .bits = {[BB_UCI_HARQ] = 1}},
    {.format = 0, .prbs = 1, .symbol_start = 12, .symbols = 2, .cyclic_shift = 3, .bits = {[BB_UCI_HARQ] = 1}},
    {.format = 1, .prb_start = 1, .prbs = 1, .symbols = 14, .bits = {[BB_UCI_HARQ] = 2}},
    {.format = 1,
     .prb_start = 1,
     .prbs = 1,
     .symbols = 14,
     .cyclic_shift = 6,
     .occ_index = 1,
     .bits = {[BB_UCI_SR] = 1}},
    {.format = 2, .prb_start = 2, .prbs = 2, .symbol_start = 12, .symbols = 2, .bits = {[BB_UCI_HARQ] = 6}},
    {.format = 3, .prb_start = 4, .prbs = 1, .symbols = 14, .bits = {[BB_UCI_HARQ] = 4, [BB_UCI_CSI1] = 20}},

    {.format = 0, .prbs = 1, .symbol_start = 12, .symbols = 2, .bits = {[BB_UCI_HARQ] = 2}},
    {.format = 0, .prbs = 1, .symbol_start = 12, .symbols = 2, .cyclic_shift = 1, .bits = {[BB_UCI_SR] = 1}},
    {.format = 1, .prb_start = 1, .prbs = 1, .symbols = 14, .bits = {[BB_UCI_HARQ] = 1}},
    {.format = 1,
     .prb_start = 1,
     .prbs = 1,
     .symbols = 14,
     .cyclic_shift = 6,
     .occ_index = 1,
     .bits = {[BB_UCI_HARQ] = 2}},
    {.format = 2, .prb_start = 2, .prbs = 2, .symbol_start = 12, .symbols = 2, .bits = {[BB_UCI_CSI1] = 16}},
    {.format = 4, .prb_start = 4, .prbs = 1, .symbols = 14, .occ_length = 2, .bits = {[BB_UCI_CSI1] = 11}},
};

static void add_pucch(struct bb_periodic_list *pdus, const struct bb_cell *cell, int index)
{
    struct bb_pucch *pucch = &add(pdus, BB_PUCCH)->pucch;
    *pucch = pucch_mix[index % BB_COUNT(pucch_mix)];
    int low = index / BB_COUNT(pucch_mix) * GROUP_PRBS + pucch->prb_start, high = cell->prbs - low - pucch->prbs;
    bool rises = index / GROUP % 2 == 0;
    pucch->rnti = FIRST_RNTI + index;
    pucch->prb_start = rises ? low : high;
    pucch->second_hop_prb = (struct bb_optional){true, rises ? high : low};
    pucch->hopping_id = pucch->scrambling_id = pucch->dmrs_id = cell->pci;
}

static void add_uplink(const struct bb_timed_control *control, struct bb_cell_config *config,
                       struct bb_periodic_list *pdus)
{
    int edge = bb_ceil_div(control->pucchs, BB_COUNT(pucch_mix)) * GROUP_PRBS;
    config->cell.has_prach = control->prachs > 0;
    for (int i = 0; i < control->pucchs; i++)
        add_pucch(pdus, &config->cell, i);
    for (int i = 0; i < control->prachs; i++)
        add(pdus, BB_PRACH)->prach = (struct bb_prach){.format = BB_PRACH_B4,
                                                       .prb_start = edge + i * SHORT_PRACH_PRBS,
                                                       .zero_correlation_zone = 14,
                                                       .frequency_index = i};
    for (struct bb_grant *user = config->users; user < config->users + config->user_count; user++) {
        user->prb_start = edge + control->prachs * SHORT_PRACH_PRBS;
        user->prbs = config->cell.prbs - edge - user->prb_start;
    }
}

/* Beams of a uniform array. */
static void make_matrices(struct bb_control_config *control, int antennas)
{
    control->matrix_count = MATRICES;
    for (int i = 0; i < MATRICES; i++) {
        control->matrices[i] = (struct bb_precoding_matrix){i + 1, 1, antennas, i * antennas};
        for (int antenna = 0; antenna < antennas; antenna++)
            control->weights[i * antennas + antenna] =
                bb_cscale(bb_cexpj(0.5f * (float)(i * antenna)), 1 / sqrtf((float)antennas));
    }
}

static struct bb_precoding beam(int index)
{
    return (struct bb_precoding){.count = 1, .pmis = {(uint16_t)(1 + index % MATRICES)}};
}

static void add_dcis(struct bb_periodic_list *pdus, const struct bb_cell *cell, int count)
{
    enum { DCI_BITS = 48 };
    static const int levels[] = {8, 4, 2, 2};
    struct bb_coreset coreset = {
        .groups.count = cell->prbs / 6, .symbols = CORESET_SYMBOLS, .dmrs_id = cell->pci, .bundle = 6, .rows = 2};
    for (int group = 0; group < coreset.groups.count; group++)
        bb_bit_set(coreset.groups.words, group);
    struct bb_random random = {1};
    for (int i = 0, cce = 0; i < count; cce += levels[i++ % BB_COUNT(levels)]) {
        uint64_t bits = bb_random_next(&random) >> (64 - DCI_BITS);
        add(pdus, BB_PDCCH)->pdcch = (struct bb_pdcch){.rnti = FIRST_RNTI + i,
                                                       .coreset = coreset,
                                                       .cce = cce,
                                                       .level = levels[i % BB_COUNT(levels)],
                                                       .scrambling_id = cell->pci,
                                                       .bits = {DCI_BITS, {(uint32_t)bits, (uint32_t)(bits >> 32)}},
                                                       .precoding = beam(i)};
    }
}

static void add_csi_rs(struct bb_periodic_list *pdus, const struct bb_cell *cell, int index)
{
    struct bb_csi_rs *csi_rs = &add(pdus, BB_CSI_RS)->csi_rs;
    *csi_rs = (struct bb_csi_rs){.bitmap = 1, .prbs = cell->prbs, .scrambling_id = cell->pci};
    csi_rs->row = index < 2 ? 1 : cell->antennas < 4 ? 2 : 4;
    csi_rs->symbol = index < 2 ? 6 + 4 * index : BB_SYMBOLS - 1;
    csi_rs->density = index < 2 ? BB_DENSITY_3 : BB_DENSITY_1;
    if (index < 2)
        csi_rs->precoding = beam(0);
}

static void add_downlink(const struct bb_timed_control *control, struct bb_cell_config *config,
                         struct bb_periodic_list *pdus)
{
    const struct bb_cell *cell = &config->cell;
    struct bb_downlink_config *downlink = &config->downlink;
    make_matrices(&config->control, cell->antennas);
    if (control->ssbs)
        add(pdus, BB_SSB)->ssb = (struct bb_ssb){.l_max = 8, .symbol_start = CORESET_SYMBOLS, .precoding = beam(0)};
    add_dcis(pdus, cell, control->dcis);
    for (int i = 0; i < control->csi_rs; i++)
        add_csi_rs(pdus, cell, i);
    for (struct bb_grant *user = downlink->users; user < downlink->users + downlink->user_count; user++) {
        user->prb_start = control->ssbs * SSB_PRBS;
        user->prbs = cell->prbs - user->prb_start;
        user->symbol_start = CORESET_SYMBOLS;
        user->symbols = BB_SYMBOLS - CORESET_SYMBOLS;
    }
}

bool bb_timed_control_add(const struct bb_timed_control *control, struct bb_cell_config *config, struct bb_error *error)
{
    bool downlink = config->downlink.user_count > 0;
    (downlink ? add_downlink : add_uplink)(control, config, &config->control.lists[downlink ? BB_DOWNLINK : BB_UPLINK]);
    const struct bb_cell cell = downlink ? bb_downlink_cell(config) : config->cell;
    return check(config, &cell, error);
}

void bb_timed_control_lengthen(const struct bb_prach *prach, struct bb_cell_config *config)
{
    struct bb_periodic_list *pdus = &config->control.lists[BB_UPLINK];
    for (int i = 0; i < pdus->count; i++)
        if (pdus->pdus[i].channel == BB_PRACH) {
            pdus->pdus[i].prach.format = prach->format;
            pdus->pdus[i].prach.zero_correlation_zone = prach->zero_correlation_zone;
            pdus->times[i].period.slots = BB_TIMED_SPAN;
        }
}
