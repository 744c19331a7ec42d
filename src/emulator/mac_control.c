#include "emulator/mac_control.h"

#include "mac/beam_table.h"
#include "mac/ssb_pdu.h"
#include "nr/coreset.h"
#include "nr/csi_rs_pattern.h"

/* A PDU that the cell would refuse is drawn again, up to so many times. */
enum { TRIES = 8, PRACH_TRIES = 2000 };
enum { MATRICES_EACH = 3, FIRST_PMI = 1000, FIRST_BEAM = 1000, MOST_DCIS = 4, MOST_PUCCH_RESOURCES = 4 };

static int below(struct bb_mac_control *control, int bound)
{
    return bb_random_below(&control->random, bound);
}

static bool add(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu)
{
    struct bb_grant_fault fault;
    return bb_request_add(request, cell, pdu, &fault);
}

static int pmi_of(int layers, int nth)
{
    return FIRST_PMI + (layers - 1) * MATRICES_EACH + nth;
}

/* Columns of a DFT, which are orthogonal, with a random phase for each antenna. */
static void draw_matrices(struct bb_mac_control *control, int antennas)
{
    for (int layers = 1; layers <= bb_min(antennas, BB_MAX_USER_LAYERS); layers++)
        for (int nth = 0; nth < MATRICES_EACH; nth++) {
            struct bb_complex *weights = bb_setup_add_matrix(&control->setup, pmi_of(layers, nth), layers, antennas);
            for (int antenna = 0; weights && antenna < antennas; antenna++) {
                float quarters = (float)below(control, 4), scale = 1 / sqrtf((float)antennas);
                for (int layer = 0; layer < layers; layer++) {
                    float angle = (float)(2 * M_PI) * (quarters / 4 + (float)(layer * antenna) / (float)antennas);
                    weights[layer * antennas + antenna] = bb_cmake(scale * cosf(angle), scale * sinf(angle));
                }
            }
        }
}

static bool has_matrices(const struct bb_mac_control *control, int layers)
{
    const struct bb_mac_setup *setup = &control->setup;
    return setup->matrix_count && setup->matrices[setup->matrix_count - 1].pmi >= pmi_of(layers, 0);
}

struct bb_precoding bb_mac_draw_precoding(struct bb_mac_control *control, int layers, const struct bb_extent *extent)
{
    struct bb_precoding precoding = {.count = has_matrices(control, layers)};
    if (precoding.count && extent && below(control, 2)) {
        precoding.prg_prbs = 2 << below(control, 2);
        precoding.count =
            (extent->prb_start + extent->prbs - 1) / precoding.prg_prbs - extent->prb_start / precoding.prg_prbs + 1;
    }
    for (int i = 0; i < precoding.count; i++)
        precoding.pmis[i] = (uint16_t)pmi_of(layers, below(control, MATRICES_EACH));
    return precoding;
}

static bool draw_burst(struct bb_mac_control *control, const struct bb_cell *cell)
{
    struct bb_ssb_burst *burst = &control->burst;
    struct bb_grant_fault fault;
    *burst = bb_ssb_burst_default(cell);
    bb_ssb_pattern_of(cell, &control->setup, &burst->pattern, &burst->l_max);
    int room = cell->prbs * BB_SUBCARRIERS - BB_SSB_SUBCARRIERS * bb_ssb_case_scs_khz(burst->pattern) / cell->scs_khz;
    if (room < 0)
        return false;
    burst->period_ms = 10;
    burst->subcarrier_start = 2 * below(control, room / 2 + 1);
    burst->k_ssb = bb_ssb_offset_of(cell, burst->subcarrier_start);
    burst->pss_db = 3 * below(control, 2);
    burst->mib.pdcch_config_sib1 = below(control, 256);
    burst->pmis[1] = bb_mac_draw_precoding(control, 1, NULL).pmis[0];
    for (burst->positions.count = 3; burst->positions.count; burst->positions.count--) {
        burst->positions.words[0] = (1u << burst->positions.count) - 1;
        if (bb_ssb_burst_check(burst, cell, &fault))
            return true;
    }
    return false;
}

/* In every frame, but in few of its subframes, so that it is seen soon and leaves room. */
static bool draw_prach(struct bb_mac_control *control, const struct bb_cell *cell)
{
    struct bb_prach_config *config = &control->prach;
    struct bb_grant_fault fault;
    for (int tries = 0; tries < PRACH_TRIES; tries++) {
        *config = (struct bb_prach_config){.config_index = below(control, 256), .fdm = 1 + below(control, 2)};
        const struct bb_prach_row *row = bb_prach_row(bb_prach_table_of(cell, config->table), config->config_index);
        if (!row || row->period > 1 || __builtin_popcountll(row->subframes) > 3)
            continue;
        config->root_index = below(control, bb_prach_shape(row->format)->length - 1);
        config->zero_correlation_zone = 8 + below(control, 8);
        if (bb_prach_config_check(cell, config, &fault) &&
            (config->fdm == 1 || 4 * bb_prach_prbs(cell, row->format) <= cell->prbs))
            return true;
    }
    return false;
}

/* A table of wide beams, for the SSBs and the PRACH that the file gives none. */
static void name_beams(struct bb_mac_control *control, const struct bb_cell_config *config)
{
    const struct bb_cell *cell = &config->cell;
    struct bb_beam_ids table = {0};
    for (struct bb_grant_fault fault; table.count < cell->antennas; table.count++) {
        table.ids[table.count] = (uint16_t)(FIRST_BEAM + table.count);
        if (!bb_beam_id_check(cell, table.ids[table.count], "beamIdx", &fault))
            return;
        bb_static_beam(cell, &config->beamforming.table, cell->array - table.count,
                       bb_setup_add_beam(&control->setup, cell, table.ids[table.count]));
    }
    for (int i = 0; i < BB_COUNT(control->burst.beam_ids); i++)
        control->burst.beam_ids[i] =
            control->burst.beam_ids[i] ? control->burst.beam_ids[i] : table.ids[i % cell->antennas];
    if (!control->prach.beams.count)
        control->prach.beams = table;
}

void bb_mac_control_init(struct bb_mac_control *control, const struct bb_cell_config *config)
{
    struct bb_cell downlink = bb_downlink_cell(config);
    bb_setup_init(&control->setup, config);
    if (!config->control.matrix_count && config->downlink.max_layers)
        draw_matrices(control, downlink.antennas);
    control->burst = config->control.ssb;
    control->setup.has_ssb = config->downlink.max_layers && (config->control.has_ssb || draw_burst(control, &downlink));
    control->prach = config->control.prach;
    if (config->control.has_prach || draw_prach(control, &config->cell))
        bb_setup_take_prach(&control->setup, &config->cell, &control->prach);
    control->prach_last = -1;
    if (config->cell.array)
        name_beams(control, config);
}

int bb_mac_add_prach(struct bb_mac_control *control, const struct bb_cell *cell, struct bb_slot_request *request)
{
    struct bb_prach occasions[BB_MAX_PRACHS];
    int64_t number = request->number;
    int count = control->setup.fd_occasions ? bb_prach_occasions(cell, &control->prach, number, occasions) : 0;
    for (const struct bb_prach *prach = occasions; prach < occasions + count; prach++) {
        add(request, cell, &(struct bb_pdu){BB_PRACH, .prach = *prach});
        control->prach_first = number;
        control->prach_last = number + bb_prach_slots(cell, prach, number) - 1;
        control->prach_end_prb = bb_max(control->prach_end_prb, prach->prb_start + bb_prach_prbs(cell, prach->format));
    }
    return number >= control->prach_first && number <= control->prach_last ? control->prach_end_prb : 0;
}

/* At a rate of a third at most. */
static void draw_pucch_bits(struct bb_mac_control *control, struct bb_pucch *pucch)
{
    int *bits = pucch->bits;
    if (pucch->format <= 1) {
        bits[BB_UCI_HARQ] = below(control, 3);
        bits[BB_UCI_SR] = !bits[BB_UCI_HARQ] || below(control, 2);
        return;
    }
    int coded = pucch->format == 2 ? 16 * pucch->symbols * pucch->prbs
                                   : (pucch->pi2_bpsk ? 12 : 24) * (pucch->symbols * 3 / 5) * pucch->prbs /
                                         bb_max(pucch->occ_length, 1);
    int count = 3 + below(control, bb_max(coded / 3 - 11, 3));
    bits[BB_UCI_SR] = below(control, 2);
    bits[BB_UCI_CSI2] = pucch->format >= 3 && count >= 16 && below(control, 2) ? count / 3 : 0;
    pucch->max_code_rate = bits[BB_UCI_CSI2] ? 0.25 : 0;
    count -= bits[BB_UCI_SR] + bits[BB_UCI_CSI2];
    bits[BB_UCI_HARQ] = below(control, count + !bits[BB_UCI_CSI2]);
    bits[BB_UCI_CSI1] = count - bits[BB_UCI_HARQ];
}

static struct bb_pucch draw_resource(struct bb_mac_control *control, unsigned symbols, int prb_start)
{
    int room = bb_popcount(symbols), format = room >= 4 ? below(control, 5) : 2 * below(control, 2);
    bool is_short = format == 0 || format == 2;
    struct bb_pucch pucch = {.format = format, .prb_start = prb_start, .hopping_id = below(control, 1024)};
    pucch.prbs = format == 2 || format == 3 ? 1 + below(control, 3) : 1;
    pucch.symbols = is_short ? 1 + below(control, bb_min(room, 2)) : 4 + below(control, room - 3);
    pucch.symbol_start = __builtin_ctz(symbols) + below(control, room - pucch.symbols + 1);
    if (pucch.symbols > 1 && below(control, 2))
        pucch.second_hop_prb = (struct bb_optional){true, prb_start + pucch.prbs};
    pucch.group_hopping = format == 2 ? BB_GROUP_HOPPING_NEITHER : (enum bb_group_hopping)below(control, 3);
    pucch.cyclic_shift = format <= 1 ? below(control, 12) : 0;
    pucch.occ_length = format == 4 ? 2 << below(control, 2) : 0;
    pucch.additional_dmrs = format >= 3 && below(control, 2);
    pucch.pi2_bpsk = format >= 3 && below(control, 4) == 0;
    pucch.dmrs_id = format == 2 ? below(control, UINT16_MAX + 1) : 0;
    return pucch;
}

/* With formats 1 and 4, several users share a resource. */
static void add_users(struct bb_mac_control *control, const struct bb_cell *cell, struct bb_slot_request *request,
                      struct bb_pucch pucch)
{
    int users = pucch.format == 1 ? 1 + below(control, 3) : pucch.format == 4 ? 1 + below(control, 2) : 1;
    for (int i = 0; i < users; i++) {
        pucch.rnti = control->rntis[below(control, control->users)];
        pucch.scrambling_id = pucch.format >= 2 ? below(control, 1024) : 0;
        draw_pucch_bits(control, &pucch);
        add(request, cell, &(struct bb_pdu){BB_PUCCH, ++control->handles, .pucch = pucch});
        pucch.cyclic_shift = pucch.format == 1 ? (pucch.cyclic_shift + 4) % 12 : 0;
        pucch.occ_index += pucch.format == 4;
    }
}

int bb_mac_add_pucchs(struct bb_mac_control *control, const struct bb_cell *cell, struct bb_slot_request *request,
                      unsigned symbols, int first_prb)
{
    int next = first_prb, end = bb_min(first_prb + cell->prbs / 3, cell->prbs);
    for (int left = symbols && control->users ? below(control, MOST_PUCCH_RESOURCES + 1) : 0; left > 0; left--) {
        struct bb_pucch pucch = draw_resource(control, symbols, next);
        int prbs = pucch.prbs << pucch.second_hop_prb.given;
        if (next + prbs > end)
            continue;
        add_users(control, cell, request, pucch);
        next += prbs;
    }
    return next;
}

static struct bb_coreset draw_coreset(struct bb_mac_control *control, const struct bb_cell *cell)
{
    enum { MIB_GROUPS = 4 };
    int groups = bb_min(cell->prbs / BB_CORESET_GROUP_PRBS, BB_CORESET_GROUPS);
    struct bb_coreset coreset = {.symbols = 1 + below(control, 2), .dmrs_id = cell->pci, .bundle = BB_CCE_REGS};
    if (groups >= MIB_GROUPS && below(control, 4) == 0) {
        coreset.from_mib = true;
        coreset.groups = (struct bb_bit_string){MIB_GROUPS, {(1 << MIB_GROUPS) - 1}};
        coreset.prb_start = below(control, cell->prbs - MIB_GROUPS * BB_CORESET_GROUP_PRBS + 1);
        coreset.symbols = coreset.rows = 2;
        coreset.shift = cell->pci;
        return coreset;
    }
    coreset.groups.count = groups;
    for (int group = 0; group < groups; group++)
        if (group == groups - 1 || below(control, 4))
            bb_bit_set(coreset.groups.words, group);
    coreset.dmrs_id = below(control, UINT16_MAX + 1);
    coreset.granularity = below(control, 4) ? BB_SAME_AS_BUNDLE : BB_ALL_CONTIGUOUS;
    if (below(control, 2)) {
        coreset.bundle = below(control, 2) ? 2 : BB_CCE_REGS;
        coreset.rows = 2 + below(control, 2);
        coreset.shift = below(control, BB_MAX_PRBS);
    }
    return coreset;
}

static void add_dci(struct bb_mac_control *control, const struct bb_cell *cell, struct bb_slot_request *request,
                    const struct bb_coreset *coreset)
{
    struct bb_pdu pdu = {BB_PDCCH, .pdcch = {.coreset = *coreset, .scrambling_id = coreset->dmrs_id}};
    struct bb_pdcch *pdcch = &pdu.pdcch;
    int cces = (bb_popcount(coreset->groups.words[0]) + bb_popcount(coreset->groups.words[1])) * coreset->symbols;
    pdcch->rnti = control->rntis[below(control, control->users)];
    pdu.handle = (uint32_t)pdcch->rnti % 2;
    pdcch->scrambling_rnti = coreset->from_mib ? 0 : pdcch->rnti;
    pdcch->power_db = 3 * below(control, 2);
    if (below(control, 2))
        pdcch->precoding = bb_mac_draw_precoding(control, 1, NULL);
    for (int tries = 0; tries < TRIES; tries++) {
        pdcch->level = 1 << below(control, 5);
        pdcch->cce = pdcch->level * below(control, bb_max(cces / pdcch->level, 1));
        pdcch->bits = (struct bb_bit_string){.count = 12 + below(control, bb_min(30 * pdcch->level, 129))};
        for (int bit = 0; bit < pdcch->bits.count; bit++)
            if (below(control, 2))
                bb_bit_set(pdcch->bits.words, bit);
        if (add(request, cell, &pdu))
            return;
    }
}

/* Draws until the bitmap, the symbols and the density suit the row. */
static void add_csi_rs(struct bb_mac_control *control, const struct bb_cell *cell, struct bb_slot_request *request)
{
    enum { CSI_RS_TRIES = 400 };
    struct bb_pdu pdu = {BB_CSI_RS, .csi_rs = {.zero_power = below(control, 4) == 0}};
    struct bb_csi_rs *csi_rs = &pdu.csi_rs;
    struct bb_grant_fault fault;
    csi_rs->row = 1 + below(control, csi_rs->zero_power ? 8 : 5);
    csi_rs->prb_start = 4 * below(control, cell->prbs / 8 + 1);
    csi_rs->prbs = cell->prbs - csi_rs->prb_start;
    csi_rs->scrambling_id = below(control, 1024);
    csi_rs->power_db = 3 * below(control, 2);
    for (int tries = 0; tries < CSI_RS_TRIES; tries++) {
        csi_rs->bitmap = below(control, 1 << (1 + below(control, 12)));
        csi_rs->symbol = 3 + below(control, BB_SYMBOLS - 3);
        csi_rs->density = (enum bb_csi_rs_density)below(control, 4);
        if (!bb_csi_rs_check(csi_rs, cell, &fault))
            continue;
        if (!csi_rs->zero_power && below(control, 2))
            csi_rs->precoding = bb_mac_draw_precoding(control, bb_csi_rs_pattern_of(csi_rs).ports, NULL);
        add(request, cell, &pdu);
        return;
    }
}

void bb_mac_add_ssbs(const struct bb_mac_control *control, const struct bb_cell *cell, struct bb_slot_request *request)
{
    struct bb_ssb blocks[BB_MAX_SSBS];
    int count = control->setup.has_ssb ? bb_ssb_burst_blocks(&control->burst, cell, request->number, blocks) : 0;
    for (int i = 0; i < count; i++)
        add(request, cell, &(struct bb_pdu){BB_SSB, .ssb = blocks[i]});
}

unsigned bb_mac_add_downlink_control(struct bb_mac_control *control, const struct bb_cell *cell,
                                     struct bb_slot_request *request)
{
    if (!bb_cell_symbols(cell, request->number) || !control->users)
        return 0;
    struct bb_coreset coreset = draw_coreset(control, cell);
    for (int left = below(control, MOST_DCIS + 1); left > 0; left--)
        add_dci(control, cell, request, &coreset);
    if (below(control, 4) == 0)
        add_csi_rs(control, cell, request);
    return request->counts[BB_PDCCH] ? bb_symbols_in(0, coreset.symbols) : 0;
}
