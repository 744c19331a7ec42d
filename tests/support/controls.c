#include "tests/support/controls.h"

#include "nr/coreset.h"
#include "nr/csi_rs_pattern.h"

struct bb_codebook controls_codebook(int antennas)
{
    static const int pmis[] = {1, 2, 3, 4, 8, 12, 16, 24, 32};
    static struct bb_precoding_matrix matrices[BB_COUNT(pmis)];
    static struct bb_complex weights[100 * BB_MAX_ANTENNAS];
    struct bb_random random = {1};
    for (int i = 0, used = 0; i < BB_COUNT(pmis); i++) {
        int layers = pmis[i] % 2 ? 1 : pmis[i];
        matrices[i] = (struct bb_precoding_matrix){pmis[i], layers, pmis[i] == 3 ? (antennas + 1) / 2 : antennas, used};
        for (int n = 0; n < layers * matrices[i].antennas; n++)
            weights[used++] = bb_cscale(bb_cexpj(7 * (float)bb_random_uniform(&random)), 0.5f / sqrtf((float)layers));
    }
    return (struct bb_codebook){BB_COUNT(pmis), matrices, weights};
}

struct bb_bit_string controls_bits(const char *text)
{
    struct bb_bit_string bits = {0};
    for (; text[bits.count]; bits.count++)
        if (text[bits.count] == '1')
            bb_bit_set(bits.words, bits.count);
    return bits;
}

/* Three in four are ones, as is the last. */
static struct bb_bit_string random_bits(struct bb_random *random, int count)
{
    struct bb_bit_string bits = {.count = count};
    for (int i = 0; i < count; i++)
        if (bb_random_below(random, 4) || i == count - 1)
            bb_bit_set(bits.words, i);
    return bits;
}

static struct bb_precoding random_precoding(struct bb_random *random, int ports, struct bb_extent box)
{
    struct bb_precoding precoding = {.count = bb_random_below(random, 3), .prg_prbs = 6};
    if (precoding.count == 2)
        precoding.count = (box.prb_start + box.prbs - 1) / 6 - box.prb_start / 6 + 1;
    for (int i = 0; i < precoding.count; i++)
        precoding.pmis[i] = (uint16_t)(!bb_random_below(random, 8) ? 0
                                       : ports > 1                 ? ports
                                                                   : 1 + 2 * bb_random_below(random, 2));
    return precoding;
}

static double random_power_db(struct bb_random *random)
{
    return 1.5 * bb_random_below(random, 5) - 3;
}

static struct bb_coreset random_coreset(const struct bb_cell *cell, struct bb_random *random)
{
    struct bb_coreset coreset = {.prb_start = bb_random_below(random, 2) * bb_random_below(random, cell->prbs - 5)};
    bb_coreset_defaults(&coreset, cell);
    int room = bb_min((cell->prbs - coreset.prb_start) / BB_CORESET_GROUP_PRBS, BB_CORESET_GROUPS);
    coreset.symbols = 1 + bb_random_below(random, BB_CORESET_SYMBOLS);
    coreset.symbol_start = bb_random_below(random, BB_SYMBOLS + 1 - coreset.symbols);
    coreset.from_mib = room >= 4 && !bb_random_below(random, 5);
    if (coreset.from_mib) {
        coreset.groups = controls_bits(room >= 8 ? "11111111" : "1111");
        return coreset;
    }
    coreset.groups = random_bits(random, room - bb_random_below(random, (room + 1) / 2));
    coreset.dmrs_id = bb_random_below(random, 1 << 16);
    coreset.granularity = bb_random_below(random, 3) ? BB_SAME_AS_BUNDLE : BB_ALL_CONTIGUOUS;
    coreset.rows = (const int[]){0, 2, 3, 6}[bb_random_below(random, 4)];
    coreset.bundle = coreset.rows && bb_random_below(random, 3) ? bb_max(coreset.symbols, 2) : BB_CCE_REGS;
    coreset.shift = bb_random_below(random, 275);
    return coreset;
}

static void try_pdu(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu)
{
    struct bb_grant_fault fault;
    (void)bb_request_add(request, cell, pdu, &fault);
}

static void try_coreset(struct bb_slot_request *request, const struct bb_cell *cell, struct bb_random *random)
{
    struct bb_pdu pdu = {BB_PDCCH, .pdcch = {.coreset = random_coreset(cell, random)}};
    struct bb_pdcch *pdcch = &pdu.pdcch;
    int cces = (bb_popcount(pdcch->coreset.groups.words[0]) + bb_popcount(pdcch->coreset.groups.words[1])) *
               pdcch->coreset.symbols;
    for (int i = 0; i < 5; i++) {
        pdcch->rnti = 1 + bb_random_below(random, UINT16_MAX);
        pdcch->scrambling_id = bb_random_below(random, 1 << 16);
        pdcch->scrambling_rnti = bb_random_below(random, 1 << 16);
        pdcch->level = 1 << bb_random_below(random, 5);
        pdcch->cce = pdcch->level * bb_random_below(random, bb_max(cces / pdcch->level, 1));
        pdcch->bits = random_bits(random, 1 + bb_random_below(random, pdcch->level > 1 ? 140 : 84));
        if (i == 0 || pdcch->coreset.granularity == BB_SAME_AS_BUNDLE) {
            pdcch->power_db = random_power_db(random);
            pdcch->precoding = random_precoding(random, 1, bb_pdu_extent(&pdu));
        }
        try_pdu(request, cell, &pdu);
    }
}

static void try_csi_rs(struct bb_slot_request *request, const struct bb_cell *cell, struct bb_random *random)
{
    struct bb_pdu pdu = {BB_CSI_RS, .csi_rs = {.row = 1 + bb_random_below(random, BB_CSI_RS_ROWS)}};
    struct bb_csi_rs *csi_rs = &pdu.csi_rs;
    struct bb_grant_fault fault;
    csi_rs->prb_start = bb_random_below(random, cell->prbs / 2);
    csi_rs->prbs = 1 + bb_random_below(random, cell->prbs - csi_rs->prb_start);
    do {
        csi_rs->bitmap = csi_rs->row == 2 ? 1 << bb_random_below(random, 12) : bb_random_below(random, 64);
        csi_rs->symbol = bb_random_below(random, BB_SYMBOLS);
        csi_rs->second_symbol = bb_random_below(random, BB_SYMBOLS);
        csi_rs->density = (enum bb_csi_rs_density)bb_random_below(random, 4);
    } while (!bb_csi_rs_check(csi_rs, cell, &fault));
    csi_rs->scrambling_id = bb_random_below(random, 1024);
    csi_rs->zero_power = !bb_random_below(random, 6);
    csi_rs->power_db = random_power_db(random);
    csi_rs->precoding = random_precoding(random, bb_csi_rs_pattern_of(csi_rs).ports, bb_pdu_extent(&pdu));
    try_pdu(request, cell, &pdu);
}

static void try_ssb(struct bb_slot_request *request, const struct bb_cell *cell, struct bb_random *random)
{
    struct bb_pdu pdu = {BB_SSB, .ssb = {.index = bb_random_below(random, 64), .l_max = 64}};
    struct bb_ssb *ssb = &pdu.ssb;
    ssb->double_spacing = cell->split == BB_SPLIT_8 && cell->scs_khz >= 60;
    int room = cell->prbs * BB_SUBCARRIERS - (BB_SSB_SUBCARRIERS << ssb->double_spacing);
    ssb->symbol_start = bb_random_below(random, BB_SYMBOLS - BB_SSB_SYMBOLS + 1);
    ssb->subcarrier_start = bb_random_below(random, bb_max(room, 0) + 1);
    bb_random_bytes(random, ssb->payload, sizeof ssb->payload);
    ssb->power_db = random_power_db(random);
    ssb->pss_db = 3 * bb_random_below(random, 2);
    ssb->precoding = random_precoding(random, 1, bb_pdu_extent(&pdu));
    try_pdu(request, cell, &pdu);
}

void controls_add_random(struct bb_slot_request *request, const struct bb_cell *cell, struct bb_random *random)
{
    request->codebook = controls_codebook(cell->antennas);
    for (int round = 0; round < 3; round++) {
        if (round < 2)
            try_ssb(request, cell, random);
        try_coreset(request, cell, random);
        try_csi_rs(request, cell, random);
        try_csi_rs(request, cell, random);
    }
    try_pdu(request, cell, &(struct bb_pdu){BB_RATE_MATCH, .rate_match = {.coreset = random_coreset(cell, random)}});
}
