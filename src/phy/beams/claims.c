/* The REs that each control channel has on the streams, with their static beams. */
#include "kernels/csi_rs/csi_rs.h"
#include "kernels/pdcch/pdcch.h"
#include "nr/pucch_format.h"
#include "phy/beams/beams.h"
#include "phy/channels.h"
#include "phy/control/control.h"

enum { SSB_CLAIMS = 9, MOST_CDM_GROUPS = BB_CSI_RS_MOST_PORTS / 2 };

_Static_assert(BB_MAX_SSBS *SSB_CLAIMS + 2 * BB_MAX_PDCCHS + BB_MAX_CSI_RS * MOST_CDM_GROUPS <= BB_MAX_CLAIMS &&
                   2 * BB_MAX_PUCCHS <= BB_MAX_CLAIMS,
               "a plan has room for them");

const struct bb_beam_ids *bb_pdu_beams(const struct bb_pdu *pdu)
{
    static const struct bb_beam_ids none;
    switch (pdu->channel) {
    case BB_PUSCH:
        return &pdu->grant.precoding.beams;
    case BB_PUCCH:
        return &pdu->pucch.beams;
    case BB_PRACH:
        return &pdu->prach.beams;
    default:
        return bb_channels[pdu->channel]->precoding ? &bb_channels[pdu->channel]->precoding(pdu)->beams : &none;
    }
}

bool bb_beams_check(const struct bb_cell *cell, const struct bb_pdu *pdu, struct bb_grant_fault *fault)
{
    const struct bb_channel *channel = bb_channels[pdu->channel];
    return bb_beam_ids_check(cell, bb_pdu_beams(pdu), fault) &&
           (!channel->precoding || bb_precoding_suits_format(cell, channel->precoding(pdu), fault));
}

static uint32_t streams_in(int first, int count)
{
    return (uint32_t)((BB_BIT(count) - 1) << first);
}

/* Without a matrix, port p is on stream p. */
static struct bb_beam_claim claim_of(const struct bb_cell *cell, const struct bb_precoding *precoding, int first_port,
                                     int ports, double power_db)
{
    int reached = precoding->beams.count ? precoding->beams.count : cell->antennas;
    return (struct bb_beam_claim){
        bb_precoding_has_matrix(precoding) ? streams_in(0, reached) : streams_in(first_port, ports),
        .beams = precoding->beams, .amplitude = bb_control_amplitude(power_db) * BB_QPSK_LEVEL};
}

static void add(struct bb_plan *plan, struct bb_beam_claim claim, struct bb_re_set res)
{
    claim.res = res;
    *(struct bb_beam_claim *)bb_plan_append(plan, &plan->claims, sizeof claim) = claim;
}

static void add_box(struct bb_plan *plan, struct bb_beam_claim claim, struct bb_extent box, unsigned subcarriers)
{
    struct bb_re_set res = {box.symbols, subcarriers, {{0}}};
    if (box.prbs <= 0 || !subcarriers)
        return;
    bb_prb_bits_add(&res.prbs, box.prb_start, box.prbs);
    add(plan, claim, res);
}

/* From one of the carrier's subcarriers up to another, which is in a later PRB. */
static void add_band(struct bb_plan *plan, struct bb_beam_claim claim, unsigned symbols, int first, int end)
{
    int whole = bb_ceil_div(first, BB_SUBCARRIERS), last = end / BB_SUBCARRIERS;
    add_box(plan, claim, (struct bb_extent){symbols, whole - 1, 1},
            BB_ALL_SUBCARRIERS & ~(BB_ALL_SUBCARRIERS >> (whole * BB_SUBCARRIERS - first)));
    add_box(plan, claim, (struct bb_extent){symbols, whole, last - whole}, BB_ALL_SUBCARRIERS);
    add_box(plan, claim, (struct bb_extent){symbols, last, 1}, (1u << end % BB_SUBCARRIERS) - 1);
}

/* The PSS and the SSS are real, and so have all their power in I. An earlier claim has the REs that two name. */
static void add_ssb(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_ssb *ssb)
{
    enum { SSS_START = 48, SSS_END = BB_SSB_SUBCARRIERS - SSS_START };
    struct bb_beam_claim pbch = claim_of(cell, &ssb->precoding, 0, 1, ssb->power_db), sss = pbch, pss = pbch;
    int first = ssb->subcarrier_start;
    sss.amplitude = bb_control_amplitude(ssb->power_db);
    pss.amplitude = sss.amplitude * bb_control_amplitude(ssb->pss_db);
    add_band(plan, pss, 1u << ssb->symbol_start, first, first + BB_SSB_SUBCARRIERS);
    add_band(plan, sss, 4u << ssb->symbol_start, first + SSS_START, first + SSS_END);
    add_band(plan, pbch, 14u << ssb->symbol_start, first, first + BB_SSB_SUBCARRIERS);
}

static void add_pdcch(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_pdcch *pdcch,
                      const struct bb_planned_pdcch *own)
{
    struct bb_beam_claim claim = claim_of(cell, &pdcch->precoding, 0, 1, pdcch->power_db);
    unsigned symbols = bb_coreset_symbols(&own->map);
    add(plan, claim, (struct bb_re_set){symbols, BB_ALL_SUBCARRIERS, bb_cce_prbs(&own->map, pdcch->cce, pdcch->level)});
    if (own->pilot_groups)
        add(plan, claim,
            (struct bb_re_set){symbols, BB_PDCCH_DMRS_SUBCARRIERS, bb_coreset_prbs(&own->map, own->pilot_groups)});
}

/* One claim for each CDM group. */
static void add_csi_rs(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_csi_rs *csi_rs)
{
    struct bb_csi_rs_pattern pattern = bb_csi_rs_pattern_of(csi_rs);
    struct bb_re_set res = bb_csi_rs_res(csi_rs);
    int ports = bb_csi_rs_group_ports(&pattern);
    for (int first = 0; first < pattern.ports; first += ports) {
        res.symbols = res.subcarriers = 0;
        for (int nth = 0; nth < bb_popcount(pattern.symbols); nth++)
            BB_EACH_BIT (k, pattern.subcarriers)
                if (bb_csi_rs_first_port(&pattern, nth, k) == first) {
                    res.symbols |= 1u << pattern.order[nth];
                    res.subcarriers |= 1u << k;
                }
        add(plan, claim_of(cell, &csi_rs->precoding, first, ports, csi_rs->power_db), res);
    }
}

static void add_pucch(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_pucch *pucch)
{
    struct bb_beam_claim claim = {streams_in(0, cell->antennas), .beams = pucch->beams};
    for (int hop = 0; hop < bb_pucch_hops(pucch); hop++)
        add_box(plan, claim, bb_pucch_hop_extent(pucch, hop), BB_ALL_SUBCARRIERS);
}

void bb_plan_claims(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request)
{
    const struct bb_planned_pdcch *planned = bb_plan_pdcchs(plan);
    if (!cell->array || (cell->direction == BB_UPLINK && cell->role != BB_ROLE_WEIGHTS))
        return;
    for (const struct bb_pdu *pdu = request->pdus; pdu < request->pdus + request->count; pdu++) {
        if (pdu->channel == BB_SSB)
            add_ssb(plan, cell, &pdu->ssb);
        else if (pdu->channel == BB_PDCCH)
            add_pdcch(plan, cell, &pdu->pdcch, planned++);
        else if (pdu->channel == BB_CSI_RS && !pdu->csi_rs.zero_power)
            add_csi_rs(plan, cell, &pdu->csi_rs);
        else if (pdu->channel == BB_PUCCH)
            add_pucch(plan, cell, &pdu->pucch);
    }
}
