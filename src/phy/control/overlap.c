/* Whether two of a slot's SSBs, PDCCHs and CSI-RS send on the same RE. */
#include <stdio.h>
#include <string.h>

#include "nr/coreset.h"
#include "nr/csi_rs_pattern.h"
#include "phy/control/control.h"

enum { MOST_SETS = 2 };

/* A bit each; none for a PDU that is not one of those, or sends nothing. */
static unsigned symbols_of(const struct bb_pdu *pdu)
{
    if (pdu->channel == BB_PDCCH)
        return bb_symbols_in(pdu->pdcch.coreset.symbol_start,
                             pdu->pdcch.coreset.symbol_start + pdu->pdcch.coreset.symbols);
    if (pdu->channel == BB_SSB)
        return bb_ssb_place_of(&pdu->ssb).symbols;
    return pdu->channel == BB_CSI_RS && !pdu->csi_rs.zero_power ? bb_csi_rs_pattern_of(&pdu->csi_rs).symbols : 0;
}

/* An SSB keeps the others out of the whole of its PRBs (TS 38.213 10 and TS 38.214 5.1.6.1). Returns how many sets. */
static int res_of(const struct bb_pdu *pdu, struct bb_re_set sets[MOST_SETS])
{
    if (pdu->channel == BB_CSI_RS) {
        sets[0] = bb_csi_rs_res(&pdu->csi_rs);
        return 1;
    }
    sets[0] = (struct bb_re_set){symbols_of(pdu), BB_ALL_SUBCARRIERS, {{0}}};
    if (pdu->channel == BB_SSB) {
        struct bb_ssb_place place = bb_ssb_place_of(&pdu->ssb);
        bb_prb_bits_add(&sets[0].prbs, place.prb_start, place.prbs);
        return 1;
    }
    const struct bb_pdcch *pdcch = &pdu->pdcch;
    struct bb_cce_map map = bb_cce_map_of(&pdcch->coreset);
    sets[0].prbs = bb_cce_prbs(&map, pdcch->cce, pdcch->level);
    if (pdcch->coreset.granularity == BB_SAME_AS_BUNDLE)
        return 1;
    sets[1] = (struct bb_re_set){sets[0].symbols, BB_PDCCH_DMRS_SUBCARRIERS,
                                 bb_coreset_prbs(&map, bb_cce_runs(&map, pdcch->cce, pdcch->level))};
    return 2;
}

static bool refuse(const struct bb_pdu *other, int prb, unsigned symbols, const char *key, struct bb_grant_fault *fault)
{
    char name[64];
    if (other->channel == BB_PDCCH)
        snprintf(name, sizeof name, "PDCCH of RNTI %d", other->pdcch.rnti);
    else if (other->channel == BB_SSB)
        snprintf(name, sizeof name, "SSB of index %d", other->ssb.index);
    else
        snprintf(name, sizeof name, "CSI-RS of row %d and bitmap %d", other->csi_rs.row, other->csi_rs.bitmap);
    return bb_refuse(fault, key, "it overlaps the %s, in symbol %d and PRB %d; move one of them", name,
                     __builtin_ctz(symbols), prb);
}

/* Two may share a PRB. */
static bool check_ssbs(const struct bb_ssb *ssb, const struct bb_ssb *other, struct bb_grant_fault *fault)
{
    return ssb->subcarrier_start >= other->subcarrier_start + bb_ssb_place_of(other).subcarriers ||
           other->subcarrier_start >= ssb->subcarrier_start + bb_ssb_place_of(ssb).subcarriers ||
           bb_refuse(fault, "symbol_start", "the SSB overlaps that of index %d, from symbol %d and subcarrier %d",
                     other->index, other->symbol_start, other->subcarrier_start);
}

static bool is_same_coreset(const struct bb_coreset *a, const struct bb_coreset *b)
{
    return memcmp(a->groups.words, b->groups.words, sizeof(uint64_t)) == 0 && a->prb_start == b->prb_start &&
           a->symbol_start == b->symbol_start && a->symbols == b->symbols && a->rows == b->rows &&
           (!a->rows || (a->bundle == b->bundle && a->shift == b->shift)) && a->from_mib == b->from_mib &&
           a->granularity == b->granularity && (a->granularity == BB_SAME_AS_BUNDLE || a->dmrs_id == b->dmrs_id);
}

static int first_pmi(const struct bb_precoding *precoding)
{
    return precoding->count ? precoding->pmis[0] : 0;
}

static const char *differing_key(const struct bb_pdcch *pdcch, const struct bb_pdcch *other)
{
    const struct bb_beam_ids *own = &pdcch->precoding.beams, *theirs = &other->precoding.beams;
    if (first_pmi(&pdcch->precoding) != first_pmi(&other->precoding))
        return "pmi";
    if (own->count != theirs->count || memcmp(own->ids, theirs->ids, (size_t)own->count * sizeof *own->ids) != 0)
        return "beam_ids";
    return pdcch->power_db != other->power_db ? "power_db" : NULL;
}

/* With `all contiguous`, the DCIs in a run of PRBs share its DM-RS. */
static bool check_in_coreset(const struct bb_pdcch *pdcch, const struct bb_pdcch *other, struct bb_grant_fault *fault)
{
    if (pdcch->cce < other->cce + other->level && other->cce < pdcch->cce + pdcch->level)
        return bb_refuse(fault, "cce", "CCE %d is taken by the PDCCH of RNTI %d; choose another candidate",
                         bb_max(pdcch->cce, other->cce), other->rnti);
    const char *key = pdcch->coreset.granularity == BB_SAME_AS_BUNDLE ? NULL : differing_key(pdcch, other);
    if (!key)
        return true;
    struct bb_cce_map map = bb_cce_map_of(&pdcch->coreset);
    return !(bb_cce_runs(&map, pdcch->cce, pdcch->level) & bb_cce_runs(&map, other->cce, other->level)) ||
           bb_refuse(fault, key,
                     "differs from that of the PDCCH of RNTI %d, whose DM-RS it shares; give both the same, or use "
                     "granularity bundle",
                     other->rnti);
}

bool bb_control_check_clear(const struct bb_slot_request *request, const struct bb_pdu *pdu, const char *key,
                            struct bb_grant_fault *fault)
{
    struct bb_re_set own[MOST_SETS], others[MOST_SETS];
    unsigned symbols = symbols_of(pdu);
    int own_count = 0;
    for (const struct bb_pdu *other = request->pdus; other < request->pdus + request->count; other++) {
        if (!(symbols & symbols_of(other)))
            continue;
        if (pdu->channel == other->channel && pdu->channel != BB_CSI_RS &&
            (pdu->channel == BB_SSB || is_same_coreset(&pdu->pdcch.coreset, &other->pdcch.coreset))) {
            if (pdu->channel == BB_SSB ? check_ssbs(&pdu->ssb, &other->ssb, fault)
                                       : check_in_coreset(&pdu->pdcch, &other->pdcch, fault))
                continue;
            return false;
        }
        own_count = own_count ? own_count : res_of(pdu, own);
        for (int j = 0, count = res_of(other, others); j < count; j++)
            for (int i = 0; i < own_count; i++) {
                int prb = bb_re_sets_meet(&own[i], &others[j]);
                if (prb >= 0)
                    return refuse(other, prb, symbols & others[j].symbols, key, fault);
            }
    }
    return true;
}
