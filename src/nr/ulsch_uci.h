/* Which of a PUSCH's resource elements (REs) carry uplink control information (UCI), and which are left for data (TS
 * 38.212 6.3.2.4 and 6.2.7). An RE here is one of all the grant's layers, and they count from the first in their symbol
 * that is neither DM-RS nor PT-RS. Plain data and pure functions; the inline ones also run on a GPU. */
#ifndef BB_NR_ULSCH_UCI_H
#define BB_NR_ULSCH_UCI_H

#include "nr/transport.h"
#include "nr/uci_code.h"

/* In the order in which they choose their REs. */
enum bb_ulsch_part { BB_ULSCH_HARQ, BB_ULSCH_CSI1, BB_ULSCH_CSI2, BB_ULSCH_PARTS };

struct bb_uci_symbol {
    uint16_t res;
    uint16_t reserved; /* for HARQ-ACK. Three bits or more take all of them */
    uint16_t taken[BB_ULSCH_PARTS];
};

struct bb_uci_layout {
    int16_t bits[BB_ULSCH_PARTS]; /* that are coded; see bb_harq_is_padded */
    int res[BB_ULSCH_PARTS];      /* Q' */
    struct bb_uci_symbol symbols[BB_SYMBOLS];
};

BB_INLINE bool bb_grant_has_uci(const struct bb_grant *grant)
{
    return grant->uci.harq_bits || grant->uci.csi1_bits || grant->uci.csi2_bits;
}

/* Whether it has at least two bits of HARQ-ACK, with zeros for those that it lacks (6.3.2.1.1). */
BB_INLINE bool bb_harq_is_padded(const struct bb_grant *grant)
{
    return grant->uci.without_data && grant->uci.csi1_bits && !grant->uci.csi2_bits;
}

/* Of a grant whose other keys have passed their checks. Without UCI, it has only each symbol's `res`. Returns false if
 * the UCI does not fit. */
bool bb_uci_layout_make(const struct bb_grant *grant, struct bb_uci_layout *layout, struct bb_grant_fault *fault);

/* Whether its `uci` is valid and fits, on the same terms. */
bool bb_ulsch_check_uci(const struct bb_grant *grant, struct bb_grant_fault *fault);

BB_INLINE enum bb_uci_kind bb_ulsch_kind(enum bb_ulsch_part part)
{
    return part == BB_ULSCH_HARQ ? BB_UCI_HARQ : part == BB_ULSCH_CSI1 ? BB_UCI_CSI1 : BB_UCI_CSI2;
}

BB_INLINE struct bb_uci_code bb_ulsch_code(const struct bb_uci_layout *layout, const struct bb_transport *transport,
                                           enum bb_ulsch_part part)
{
    struct bb_uci_code code = {layout->bits[part], layout->res[part] * transport->layers * transport->bits_per_symbol,
                               transport->bits_per_symbol};
    return code;
}

/* One or two bits of HARQ-ACK overwrite data or CSI part 2, which are sent as if there were none. */
BB_INLINE bool bb_harq_punctures(const struct bb_uci_layout *layout)
{
    return layout->bits[BB_ULSCH_HARQ] <= 2;
}

/* How many REs of a symbol the data is rate-matched round. */
BB_INLINE int bb_uci_res_in(const struct bb_uci_layout *layout, int symbol)
{
    const uint16_t *taken = layout->symbols[symbol].taken;
    return (bb_harq_punctures(layout) ? 0 : taken[BB_ULSCH_HARQ]) + taken[BB_ULSCH_CSI1] + taken[BB_ULSCH_CSI2];
}

/* The same in all symbols. */
BB_INLINE int bb_uci_res(const struct bb_uci_layout *layout)
{
    return (bb_harq_punctures(layout) ? 0 : layout->res[BB_ULSCH_HARQ]) + layout->res[BB_ULSCH_CSI1] +
           layout->res[BB_ULSCH_CSI2];
}

/* So many of some REs, evenly spaced from the first. */
struct bb_re_comb {
    int count, step;
};

BB_INLINE struct bb_re_comb bb_re_comb_of(int count, int among)
{
    struct bb_re_comb comb = {count, count ? among / count : 1};
    return comb;
}

/* Where the `nth` of the REs lies that a comb leaves. */
BB_INLINE int bb_re_beside(struct bb_re_comb comb, int nth)
{
    return nth + (comb.step == 1 ? comb.count : bb_min(nth / (comb.step - 1) + 1, comb.count));
}

/* A symbol's combs. Each is over the REs that are open to it. */
struct bb_uci_combs {
    struct bb_re_comb reserved, harq, csi1, csi2;
    bool punctures;
};

BB_INLINE struct bb_uci_combs bb_uci_combs_of(const struct bb_uci_layout *layout, int symbol)
{
    const struct bb_uci_symbol *own = &layout->symbols[symbol];
    int csi2 = own->taken[BB_ULSCH_CSI2];
    struct bb_uci_combs combs = {
        bb_re_comb_of(own->reserved, own->res), bb_re_comb_of(own->taken[BB_ULSCH_HARQ], own->reserved),
        bb_re_comb_of(own->taken[BB_ULSCH_CSI1], own->res - own->reserved),
        bb_re_comb_of(csi2, own->res - bb_uci_res_in(layout, symbol) + csi2), bb_harq_punctures(layout)};
    return combs;
}

/* The `nth` RE that is open to CSI part 2. Where those include the reserved ones, the REs of part 1 are not evenly
 * spaced among them, and a bisection finds how many come before. */
BB_INLINE int bb_re_beside_csi1(const struct bb_uci_combs *combs, int nth)
{
    if (!combs->punctures || !combs->reserved.count)
        return bb_re_beside(combs->reserved, bb_re_beside(combs->csi1, nth));
    int low = 0;
    for (int high = combs->csi1.count; low < high;) {
        int middle = (low + high) / 2;
        if (bb_re_beside(combs->reserved, middle * combs->csi1.step) - middle <= nth)
            low = middle + 1;
        else
            high = middle;
    }
    return nth + low;
}

/* The `nth` RE of a part in the symbol. */
BB_INLINE int bb_uci_re(const struct bb_uci_combs *combs, enum bb_ulsch_part part, int nth)
{
    return part == BB_ULSCH_HARQ   ? nth * combs->harq.step * combs->reserved.step
           : part == BB_ULSCH_CSI1 ? bb_re_beside(combs->reserved, nth * combs->csi1.step)
                                   : bb_re_beside_csi1(combs, nth * combs->csi2.step);
}

BB_INLINE bool bb_re_has_harq(const struct bb_uci_combs *combs, int re)
{
    int step = combs->harq.step * combs->reserved.step;
    return re % step == 0 && re / step < combs->harq.count; /* NOLINT(*DivideZero): no step is under 1 */
}

/* The `nth` RE of the data. */
BB_INLINE int bb_data_re(const struct bb_uci_combs *combs, int nth)
{
    return bb_re_beside_csi1(combs, bb_re_beside(combs->csi2, nth));
}

#endif
