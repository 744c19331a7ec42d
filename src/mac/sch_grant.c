/* From a PUSCH or PDSCH PDU to a grant, and back. */
#include "mac/sch_pdu.h"

#include "nr/ptrs.h"
#include "nr/ulsch_uci.h"

/* FAPI's rates are in tenths of 1024ths. */
enum { TENTHS_PER_STEP = 10240 / BB_RATE_ONE };
enum { TRANSFORM_PRECODING_ON, TRANSFORM_PRECODING_OFF };
enum { BY_BITMAP, CONTIGUOUS };                               /* resourceAlloc */
enum { QAM64_TRANSFORMED = 3, QAM64_LOW_SE_TRANSFORMED = 4 }; /* mcsTable, after those of enum bb_mcs_table */
enum { MOST_POWER_OFFSET = 23, SEQUENCE_GROUPS = 30 };

static const double ALPHAS[] = {0.5, 0.65, 0.8, 1};     /* by alphaScaling */
static const double PTRS_POWERS_DB[] = {0, 3, 4.77, 6}; /* by ulPTRSPower; in the downlink, by the layers less one */

bool bb_fapi_mcs_is_reserved(const struct bb_fapi_channel *pdu)
{
    return pdu->mcs >= (pdu->mcs_table == BB_MCS_QAM64 || pdu->mcs_table == BB_MCS_QAM64_LOW_SE ? 29 : 28);
}

static bool has_data(const struct bb_cell *cell, const struct bb_fapi_channel *pdu)
{
    return cell->direction == BB_DOWNLINK || pdu->bitmap & BB_FAPI_PUSCH_DATA;
}

static int lbrm_bytes_of(const struct bb_cell *cell, const struct bb_fapi_channel *pdu)
{
    if (pdu->maintenance != BB_FAPI_NO_MAINTENANCE)
        return pdu->lbrm_bytes;
    return cell->lbrm_layers ? bb_lbrm_bytes(pdu->bwp.size, pdu->mcs_table == BB_MCS_QAM256, cell->lbrm_layers) : 0;
}

/* A reserved MCS has no rate. With data a rate only chooses the base graph (TS 38.212 6.2.2), so any that chooses the
 * MAC's will do. */
static int rate_of(const struct bb_fapi_channel *pdu)
{
    if (pdu->base_graph && bb_fapi_mcs_is_reserved(pdu))
        return pdu->base_graph == 1 ? 3 * BB_RATE_ONE / 4 : BB_RATE_ONE / 4;
    return bb_ceil_div(pdu->rate, TENTHS_PER_STEP);
}

static bool take_common(const struct bb_cell *cell, const struct bb_fapi_channel *pdu, struct bb_grant *grant,
                        struct bb_pdu_fault *fault)
{
    int ports = pdu->dmrs_ports ? pdu->dmrs_ports : 1; /* as DCI 0_0 and 1_0 have it */
    const struct bb_demand supported[] = {
        {pdu->layers <= BB_MAX_USER_LAYERS, "nrOfLayers", pdu->layers, "a user has at most 4"},
    };
    const struct bb_demand valid[] = {
        {__builtin_popcount((unsigned)ports) == pdu->layers, "dmrsPorts", pdu->dmrs_ports, "each layer needs one bit"},
        {pdu->dmrs_symbols != 0, "DmrsSymbPos", 0, "at least one symbol must hold DM-RS"},
        {pdu->tb_bytes || !has_data(cell, pdu), "TBSize", 0, "a transport block is needed"},
        {pdu->dmrs_type <= 1, "dmrsConfigType", pdu->dmrs_type, "use 0 or 1"},
        {pdu->resource_alloc <= CONTIGUOUS, "resourceAlloc", pdu->resource_alloc, "use 0 or 1"},
    };
    if (!BB_CHECK_DEMANDS(supported, BB_MAC_UNSUPPORTED, fault) || !bb_check_bwp(cell, &pdu->bwp, fault) ||
        !BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault))
        return false;
    *grant = (struct bb_grant){
        .rnti = pdu->rnti,
        .rv = pdu->rv,
        .tbs_lbrm_bytes = has_data(cell, pdu) ? lbrm_bytes_of(cell, pdu) : 0,
        .symbol_start = pdu->symbol_start,
        .symbols = pdu->symbols,
        .scrambling_id = pdu->scrambling_id,
        .harq_id = BB_NO_HARQ_ID,
        .dmrs = {.type = pdu->dmrs_type + 1,
                 /* One hop's DM-RS may be next to the other's. */
                 .length = !pdu->hopping && bb_dmrs_is_double((unsigned)pdu->dmrs_symbols) ? 2 : 1,
                 .type_a_position = 2,
                 .cdm_groups_without_data = pdu->cdm_groups,
                 .id = pdu->dmrs_id,
                 .n_scid = pdu->n_scid,
                 .symbols = pdu->dmrs_symbols},
        .coding = {pdu->tb_bytes, pdu->bits_per_symbol, rate_of(pdu)},
        .bwp_start = pdu->bwp.start,
        .bwp_prbs = pdu->bwp.size,
    };
    BB_EACH_BIT (port, ports)
        grant->dmrs.ports[grant->dmrs.layers++] = port;
    return true;
}

static bool has_rb(const struct bb_fapi_channel *pdu, int rb)
{
    return pdu->rb_bitmap[rb / 8] >> rb % 8 & 1;
}

static bool take_prbs(const struct bb_fapi_channel *pdu, struct bb_grant *grant, struct bb_pdu_fault *fault)
{
    bool by_bitmap = pdu->resource_alloc == BY_BITMAP;
    int first = by_bitmap ? 0 : pdu->rb_start, end = by_bitmap ? 8 * BB_FAPI_RB_BITMAP_BYTES : first + pdu->rb_size;
    while (by_bitmap && end > 0 && !has_rb(pdu, end - 1))
        end--;
    while (by_bitmap && first < end && !has_rb(pdu, first))
        first++;
    if (by_bitmap && (!end || end > pdu->bwp.size))
        return bb_refuse(&fault->fault, "rbBitmap", "needs some of the part's %d PRBs, and no others", pdu->bwp.size);
    if (end > pdu->bwp.size)
        return bb_refuse(&fault->fault, "rbSize", "is %d; it ends outside the bandwidth part", pdu->rb_size);
    grant->prb_start = pdu->bwp.start + first;
    grant->prbs = end - first;
    grant->prb_bitmap.count = by_bitmap ? grant->prbs : 0;
    for (int i = 0; i < grant->prb_bitmap.count; i++)
        if (has_rb(pdu, first + i))
            bb_bit_set(grant->prb_bitmap.words, i);
    return true;
}

/* The layer that has a DM-RS port, or -1. */
static int layer_of(const struct bb_dmrs *dmrs, int port)
{
    int layer = dmrs->layers - 1;
    while (layer >= 0 && dmrs->ports[layer] != port)
        layer--;
    return layer;
}

/* The uplink's PTRSReOffset is k_ref itself (TS 38.211 table 6.4.1.2.2.1-1). */
static bool find_re_offset(struct bb_grant *grant, int subcarrier, struct bb_pdu_fault *fault)
{
    for (grant->ptrs.re_offset = 0; grant->ptrs.re_offset <= 3; grant->ptrs.re_offset++)
        if (bb_ptrs_subcarrier(grant) == subcarrier)
            return true;
    return bb_refuse(&fault->fault, "PTRSReOffset", "is %d; DM-RS port %d has no PT-RS on that subcarrier", subcarrier,
                     grant->dmrs.ports[grant->ptrs.layer]);
}

static bool take_ptrs(const struct bb_cell *cell, const struct bb_fapi_channel *pdu, struct bb_grant *grant,
                      struct bb_pdu_fault *fault)
{
    const struct bb_fapi_ptrs *ptrs = &pdu->ptrs;
    const struct bb_dmrs *dmrs = &grant->dmrs;
    bool uplink = cell->direction == BB_UPLINK, in_time = grant->transform_precoding;
    int port = uplink              ? ptrs->dmrs_port
               : ptrs->port_bitmap ? __builtin_ctz((unsigned)ptrs->port_bitmap)
                                   : dmrs->ports[0];
    const struct bb_demand supported[] = {
        {ptrs->ports <= 1, "numPtrsPorts", ptrs->ports, "only one is supported"},
        {uplink || __builtin_popcount((unsigned)ptrs->port_bitmap) <= 1, "PTRSPortIndex", ptrs->port_bitmap,
         "only one port is supported"},
    };
    const struct bb_demand valid[] = {
        {ptrs->time_density <= 2, "PTRSTimeDensity", ptrs->time_density, "use 0, 1 or 2"},
        {!in_time || pdu->bitmap & BB_FAPI_PUSCH_DFT, "pduBitmap", pdu->bitmap,
         "with transform precoding, PT-RS needs dftsOfdm too"},
        {in_time || ptrs->frequency_density <= 1, "PTRSFreqDensity", ptrs->frequency_density, "use 0 or 1"},
        {in_time || layer_of(dmrs, port) >= 0, uplink ? "PTRSDmrsPort" : "PTRSPortIndex",
         uplink ? port : ptrs->port_bitmap, "that port is not among dmrsPorts"},
        {ptrs->power <= (uplink ? 3 : 1), uplink ? "ulPTRSPower" : "nEpreRatioOfPDSCHToPTRS", ptrs->power,
         uplink ? "use 0 to 3" : "use 0 or 1"},
    };
    if (!BB_CHECK_DEMANDS(supported, BB_MAC_UNSUPPORTED, fault) || !BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault))
        return false;
    /* TS 38.214 table 4.1-2: with epre-Ratio 0, the PT-RS has the power of all layers. */
    int power = uplink ? ptrs->power : ptrs->power ? 0 : dmrs->layers - 1;
    grant->ptrs = in_time
                      ? (struct bb_ptrs){.groups = pdu->dft.ptrs_groups, .group_samples = pdu->dft.ptrs_group_samples}
                      : (struct bb_ptrs){.frequency_density = 2 << ptrs->frequency_density,
                                         .re_offset = ptrs->re_offset,
                                         .layer = layer_of(dmrs, port),
                                         .power_db = PTRS_POWERS_DB[power]};
    grant->ptrs.time_density = 1 << ptrs->time_density;
    return !uplink || in_time || find_re_offset(grant, ptrs->re_offset, fault);
}

static bool check_pusch(const struct bb_fapi_channel *pdu, struct bb_pdu_fault *fault)
{
    const struct bb_fapi_pusch_uci *uci = &pdu->uci;
    bool maintained = pdu->maintenance == BB_FAPI_PUSCH_MAINTENANCE;
    const struct bb_demand supported[] = {
        {pdu->bitmap < 2 * BB_FAPI_PUSCH_DFT, "pduBitmap", pdu->bitmap, "only bits 0 to 3 are known"},
        {!pdu->shift_7p5, "uplinkFrequencyShift7p5khz", pdu->shift_7p5, "the shift is not supported"},
        {!pdu->code_blocks, "numCb", pdu->code_blocks, "code block groups are not supported"},
    };
    const struct bb_demand valid[] = {
        {pdu->bitmap & BB_FAPI_PUSCH_DATA || uci->harq_bits || uci->csi1_bits, "pduBitmap", pdu->bitmap,
         "there is neither data nor UCI"},
        {pdu->bitmap & BB_FAPI_PUSCH_DATA || !bb_fapi_mcs_is_reserved(pdu), "mcsIndex", pdu->mcs,
         "a reserved one has no rate, which UCI without data needs"},
        {pdu->harq_id < BB_HARQ_PROCESSES, "harqProcessID", pdu->harq_id, "a user has processes 0 to 15"},
        {pdu->transform_precoding <= TRANSFORM_PRECODING_OFF, "TransformPrecoding", pdu->transform_precoding,
         "use 0 for on or 1 for off"},
        {!pdu->vrb_to_prb, "VRBtoPRBMapping", pdu->vrb_to_prb, "a PUSCH is never interleaved"},
        {!pdu->hopping || maintained, "FrequencyHopping", pdu->hopping,
         "it needs puschSecondHopPRB; end the PDU with the maintenance parameters of 222.10.03"},
        {!pdu->dft.sequence || maintained, "lowPaprSequenceNumber", pdu->dft.sequence,
         "it needs groupOrSequenceHopping; end the PDU with the maintenance parameters of 222.10.03"},
        {pdu->dmrs_hopping <= BB_DMRS_HOPPING_SEQUENCE, "groupOrSequenceHopping", pdu->dmrs_hopping, "use 0, 1 or 2"},
        {pdu->dft.group < SEQUENCE_GROUPS, "lowPaprGroupNumber", pdu->dft.group, "use 0 to 29"},
        {uci->alpha < BB_COUNT(ALPHAS), "alphaScaling", uci->alpha, "use 0 to 3"},
    };
    return BB_CHECK_DEMANDS(supported, BB_MAC_UNSUPPORTED, fault) && BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault);
}

static void take_transform_precoding(const struct bb_fapi_channel *pdu, struct bb_grant *grant)
{
    grant->transform_precoding = true;
    grant->pi2_bpsk = pdu->bits_per_symbol == 1;
    grant->dmrs.hopping = (enum bb_dmrs_hopping)pdu->dmrs_hopping;
    /* Without hopping, n_RS_ID counts only as the group that it gives (TS 38.211 6.4.1.1.1.2). */
    grant->dmrs.id =
        pdu->bitmap & BB_FAPI_PUSCH_DFT && !pdu->dmrs_hopping && pdu->dft.group != pdu->pusch_identity % SEQUENCE_GROUPS
            ? pdu->dft.group
            : pdu->pusch_identity;
}

static bool take_pusch(const struct bb_cell *cell, const struct bb_fapi_channel *pdu, struct bb_grant *grant,
                       struct bb_pdu_fault *fault)
{
    const struct bb_fapi_pusch_uci *uci = &pdu->uci;
    if (!check_pusch(pdu, fault) || !take_common(cell, pdu, grant, fault) || !take_prbs(pdu, grant, fault) ||
        !bb_beams_from_pdu(cell, &pdu->beams, &grant->precoding.beams, fault))
        return false;
    if (uci->harq_bits || uci->csi1_bits || uci->csi2_bits)
        grant->uci = (struct bb_pusch_uci){uci->harq_bits, uci->csi1_bits, uci->csi2_bits,     uci->beta_harq,
                                           uci->beta_csi1, uci->beta_csi2, ALPHAS[uci->alpha], !has_data(cell, pdu)};
    if (has_data(cell, pdu)) {
        grant->harq_id = pdu->harq_id;
        grant->retransmission = !pdu->new_data;
    }
    if (pdu->hopping)
        grant->second_hop_prb = (struct bb_optional){true, pdu->bwp.start + pdu->second_hop_prb};
    if (pdu->transform_precoding == TRANSFORM_PRECODING_ON)
        take_transform_precoding(pdu, grant);
    return !(pdu->bitmap & BB_FAPI_PUSCH_PTRS) || take_ptrs(cell, pdu, grant, fault);
}

static bool take_pdsch(const struct bb_cell *cell, const struct bb_fapi_channel *pdu, struct bb_grant *grant,
                       struct bb_pdu_fault *fault)
{
    const struct bb_fapi_precoding *precoding = &pdu->precoding;
    const struct bb_demand supported[] = {
        {pdu->bitmap <= BB_FAPI_PDSCH_PTRS, "pduBitmap", pdu->bitmap, "code block groups are not supported"},
        {pdu->codewords == 1, "NrOfCodewords", pdu->codewords, "only 1 is supported"},
        {!precoding->beams.interfaces || !bb_cell_is_sounded(cell), "digBFInterfaces", precoding->beams.interfaces,
         "the cell has precoding: zf, which takes 0"},
    };
    const struct bb_demand valid[] = {
        {pdu->ref_point <= 1, "refPoint", pdu->ref_point, "use 0 or 1"},
        {pdu->vrb_to_prb <= 2, "VRBtoPRBMapping", pdu->vrb_to_prb, "use 0, 1 or 2"},
        {pdu->power_offset <= MOST_POWER_OFFSET, "powerControlOffset", pdu->power_offset,
         "use 0 to 23, for -8 to 15 dB"},
        bb_power_ss_demand(pdu->power_offset_ss),
    };
    if (!BB_CHECK_DEMANDS(supported, BB_MAC_UNSUPPORTED, fault) || !BB_CHECK_DEMANDS(valid, BB_MAC_INVALID, fault) ||
        !take_common(cell, pdu, grant, fault) || !take_prbs(pdu, grant, fault))
        return false;
    /* The first is the PDSCH's power over the CSI-RS's, and the second that over the SSB's. */
    grant->power_db = pdu->power_offset - BB_FAPI_POWER_0_DB + bb_power_ss_db(pdu->power_offset_ss);
    grant->dmrs.reference_prb = pdu->ref_point ? pdu->bwp.start : 0;
    grant->vrb_bundle = 2 * pdu->vrb_to_prb;
    return bb_precoding_from_pdu(cell, precoding, &grant->precoding, fault) &&
           (!(pdu->bitmap & BB_FAPI_PDSCH_PTRS) || take_ptrs(cell, pdu, grant, fault));
}

bool bb_grant_from_pdu(const struct bb_cell *cell, const struct bb_fapi_channel *pdu, struct bb_grant *grant,
                       struct bb_pdu_fault *fault)
{
    return (cell->direction == BB_UPLINK ? take_pusch : take_pdsch)(cell, pdu, grant, fault);
}

static void give_ptrs(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_fapi_channel *pdu)
{
    const struct bb_ptrs *ptrs = &grant->ptrs;
    int port = grant->dmrs.ports[ptrs->layer];
    pdu->ptrs = (struct bb_fapi_ptrs){.port_bitmap = 1 << port,
                                      .re_offset = ptrs->re_offset,
                                      .time_density = ptrs->time_density / 2,
                                      .frequency_density = ptrs->frequency_density / 4,
                                      .power = ptrs->power_db == 0};
    if (cell->direction == BB_DOWNLINK) {
        pdu->bitmap |= BB_FAPI_PDSCH_PTRS;
        return;
    }
    pdu->bitmap |= BB_FAPI_PUSCH_PTRS;
    pdu->ptrs.ports = pdu->ptrs.port_bitmap = 1;
    pdu->ptrs.dmrs_port = port;
    pdu->ptrs.re_offset = grant->transform_precoding ? 0 : bb_ptrs_subcarrier(grant);
    pdu->ptrs.power = bb_nearest_index(PTRS_POWERS_DB, BB_COUNT(PTRS_POWERS_DB), ptrs->power_db);
}

static void give_pusch(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_fapi_channel *pdu)
{
    const struct bb_pusch_uci *uci = &grant->uci;
    pdu->bitmap = (uci->without_data ? 0 : BB_FAPI_PUSCH_DATA) | (bb_grant_has_uci(grant) ? BB_FAPI_PUSCH_UCI : 0);
    pdu->uci = (struct bb_fapi_pusch_uci){
        uci->harq_bits, uci->csi1_bits, uci->csi2_bits, bb_nearest_index(ALPHAS, BB_COUNT(ALPHAS), uci->alpha),
        uci->beta_harq, uci->beta_csi1, uci->beta_csi2};
    pdu->beams = bb_pdu_from_beams(&grant->precoding.beams);
    pdu->harq_id = bb_max(grant->harq_id, 0);
    pdu->new_data = !grant->retransmission;
    pdu->transform_precoding = grant->transform_precoding ? TRANSFORM_PRECODING_ON : TRANSFORM_PRECODING_OFF;
    if (grant->transform_precoding) {
        pdu->bitmap |= BB_FAPI_PUSCH_DFT;
        pdu->mcs_table = grant->mcs_table == BB_MCS_QAM64          ? QAM64_TRANSFORMED
                         : grant->mcs_table == BB_MCS_QAM64_LOW_SE ? QAM64_LOW_SE_TRANSFORMED
                                                                   : BB_MCS_QAM256;
        pdu->pusch_identity = grant->dmrs.id;
        pdu->dft =
            (struct bb_fapi_dft){grant->dmrs.id % SEQUENCE_GROUPS, 0, grant->ptrs.groups, grant->ptrs.group_samples};
    }
    pdu->hopping = grant->second_hop_prb.given;
    pdu->second_hop_prb = pdu->hopping ? grant->second_hop_prb.value - pdu->bwp.start : 0;
    pdu->dmrs_hopping = (int)grant->dmrs.hopping;
    if (!pdu->hopping && !pdu->dmrs_hopping)
        return;
    pdu->lbrm_bytes = lbrm_bytes_of(cell, pdu);
    pdu->base_graph = uci->without_data ? 0 : bb_transport_of(grant).graph;
    pdu->maintenance = BB_FAPI_PUSCH_MAINTENANCE;
}

static void give_pdsch(const struct bb_grant *grant, struct bb_fapi_channel *pdu)
{
    pdu->codewords = 1;
    pdu->ref_point = grant->dmrs.reference_prb != 0;
    pdu->vrb_to_prb = grant->vrb_bundle / 2;
    pdu->precoding = bb_pdu_from_precoding(&grant->precoding, grant->prbs);
    pdu->power_offset = BB_FAPI_POWER_0_DB + grant->power_db;
    pdu->power_offset_ss = BB_FAPI_POWER_SS_0_DB;
}

struct bb_fapi_channel bb_pdu_from_grant(const struct bb_cell *cell, const struct bb_grant *grant, int bwp_start,
                                         int bwp_prbs, uint32_t handle)
{
    struct bb_tb_format coding = bb_grant_format(grant);
    struct bb_fapi_channel pdu = {
        .rnti = grant->rnti,
        .handle = (int)handle,
        .bwp = {bwp_prbs, bwp_start, .numerology = bb_numerology(cell)},
        .rate = coding.rate * TENTHS_PER_STEP,
        .bits_per_symbol = coding.bits_per_symbol,
        .mcs = grant->mcs,
        .mcs_table = (int)grant->mcs_table,
        .rv = grant->rv,
        .tb_bytes = coding.tb_bytes,
        .scrambling_id = grant->scrambling_id,
        .layers = grant->dmrs.layers,
        .dmrs_symbols = (int)bb_dmrs_symbols(grant),
        .dmrs_type = grant->dmrs.type - 1,
        .dmrs_id = grant->dmrs.id,
        .n_scid = grant->dmrs.n_scid,
        .cdm_groups = grant->dmrs.cdm_groups_without_data,
        .resource_alloc = grant->prb_bitmap.count ? BY_BITMAP : CONTIGUOUS,
        .rb_start = grant->prb_start - bwp_start,
        .rb_size = grant->prbs,
        .symbol_start = grant->symbol_start,
        .symbols = grant->symbols,
    };
    for (int layer = 0; layer < grant->dmrs.layers; layer++)
        pdu.dmrs_ports |= 1 << grant->dmrs.ports[layer];
    for (int i = 0, rb = pdu.rb_start; i < grant->prb_bitmap.count; i++, rb++)
        pdu.rb_bitmap[rb / 8] |= (uint8_t)(bb_bit_at(grant->prb_bitmap.words, i) << rb % 8);
    if (cell->direction == BB_UPLINK)
        give_pusch(cell, grant, &pdu);
    else
        give_pdsch(grant, &pdu);
    if (grant->ptrs.time_density)
        give_ptrs(cell, grant, &pdu);
    return pdu;
}
