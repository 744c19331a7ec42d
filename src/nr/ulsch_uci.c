#include "nr/ulsch_uci.h"

#include "base/symbols.h"
#include "nr/allocation.h"
#include "nr/dmrs.h"
#include "nr/ptrs.h"

/* Beta offsets are in eighths and alpha is in twentieths, so that no rounding moves a ceiling. */
enum { BETA_ONE = 8, ALPHA_ONE = 20 };

/* TS 38.213 tables 9.3-1 and 9.3-2. */
static const short harq_betas[] = {8, 16, 20, 25, 32, 40, 50, 64, 80, 101, 127, 160, 248, 400, 640, 1008};
static const short csi_betas[] = {9, 10, 11, 13, 14, 16, 18, 20, 23, 25, 28, 32, 40, 50, 64, 80, 101, 127, 160};

static const char *const bits_keys[BB_ULSCH_PARTS] = {"uci.harq_bits", "uci.csi1_bits", "uci.csi2_bits"};

/* What the rules of 6.3.2.4.1 and 6.2.7 work from. Symbols are a bit each. */
struct room {
    const struct bb_grant *grant;
    struct bb_uci_layout *layout;
    int hops;
    unsigned for_csi[2], for_harq[2]; /* in each hop */
    /* One RE carries as much as bits / res of the data does. */
    int64_t bits, res;
};

static int alpha_of(const struct bb_grant *grant)
{
    return grant->uci.alpha == 0 ? ALPHA_ONE : (int)lround(grant->uci.alpha * ALPHA_ONE);
}

static int ptrs_per_symbol(const struct bb_grant *grant)
{
    return grant->transform_precoding
               ? grant->ptrs.groups * grant->ptrs.group_samples
               : bb_ceil_div(bb_grant_prb_count(grant) - bb_ptrs_first_prb(grant), grant->ptrs.frequency_density);
}

static void count_res(const struct bb_grant *grant, struct bb_uci_layout *layout)
{
    unsigned with_dmrs = bb_dmrs_symbols(grant);
    int prbs = bb_grant_prb_count(grant), beside_dmrs = bb_popcount(bb_dmrs_data_subcarriers(&grant->dmrs));
    BB_EACH_BIT (symbol, bb_grant_symbols(grant))
        layout->symbols[symbol].res = (uint16_t)(prbs * (with_dmrs >> symbol & 1 ? beside_dmrs : BB_SUBCARRIERS));
    BB_EACH_BIT (symbol, bb_ptrs_symbols(grant))
        layout->symbols[symbol].res -= (uint16_t)ptrs_per_symbol(grant);
}

static int res_in(const struct bb_uci_layout *layout, unsigned symbols)
{
    int res = 0;
    BB_EACH_BIT (symbol, symbols)
        res += layout->symbols[symbol].res;
    return res;
}

/* The symbols after the first of some. */
static unsigned after_first(unsigned symbols)
{
    return symbols ^ -symbols;
}

static struct room room_of(const struct bb_grant *grant, struct bb_uci_layout *layout)
{
    struct room room = {grant, layout, .hops = 1 + grant->second_hop_prb.given};
    unsigned with_dmrs = bb_dmrs_symbols(grant);
    unsigned first_hop = bb_symbols_in(grant->symbol_start, bb_grant_second_hop_symbol(grant));
    for (int hop = 0; hop < room.hops; hop++) {
        unsigned symbols = hop ? bb_grant_symbols(grant) & ~first_hop : first_hop;
        room.for_csi[hop] = symbols & ~with_dmrs;
        room.for_harq[hop] = room.for_csi[hop] & after_first(symbols & with_dmrs);
    }
    if (grant->uci.without_data) {
        struct bb_tb_format format = bb_grant_format(grant);
        room.bits = (int64_t)format.rate * format.bits_per_symbol;
        room.res = BB_RATE_ONE;
    } else {
        struct bb_transport transport = bb_transport_of(grant);
        room.bits = (int64_t)transport.blocks * transport.info_bits;
        room.res = res_in(layout, room.for_csi[0] | room.for_csi[1]);
    }
    return room;
}

/* The first term of each Q', or `most` if that is less. */
static int res_for(const struct room *room, int bits, int beta, int most)
{
    int crc_bits = bb_uci_crc_bits(bits);
    int64_t each = BETA_ONE * room->bits;
    return bits ? (int)bb_min64(((int64_t)(bits + crc_bits) * beta * room->res + each - 1) / each, bb_max(most, 0)) : 0;
}

/* Fills in Q' (6.3.2.4.1), and returns how many REs are reserved for HARQ-ACK. */
static int choose_sizes(const struct room *room)
{
    const struct bb_pusch_uci *uci = &room->grant->uci;
    struct bb_uci_layout *layout = room->layout;
    unsigned symbols = room->for_csi[0] | room->for_csi[1];
    int alpha = alpha_of(room->grant), all = res_in(layout, symbols), harq_bits = layout->bits[BB_ULSCH_HARQ];
    int for_harq = bb_ceil_div(alpha * res_in(layout, symbols & after_first(bb_dmrs_symbols(room->grant))), ALPHA_ONE);
    int reserved = res_for(room, bb_max(harq_bits, 2), harq_betas[uci->beta_harq], for_harq);
    int *res = layout->res, left = uci->without_data ? all : bb_ceil_div(alpha * all, ALPHA_ONE);
    res[BB_ULSCH_HARQ] = res_for(room, harq_bits, harq_betas[uci->beta_harq], for_harq);
    res[BB_ULSCH_CSI1] = bb_harq_is_padded(room->grant)
                             ? left - reserved
                             : res_for(room, uci->csi1_bits, csi_betas[uci->beta_csi1], left - reserved);
    left -= bb_uci_res(layout);
    res[BB_ULSCH_CSI2] =
        uci->without_data && uci->csi2_bits ? left : res_for(room, uci->csi2_bits, csi_betas[uci->beta_csi2], left);
    return reserved;
}

/* What goes in one hop. */
struct share {
    int reserved, res[BB_ULSCH_PARTS];
};

/* Without data, CSI fills the hop. */
static struct share first_hops_share(const struct room *room, struct share all)
{
    const struct bb_uci_layout *layout = room->layout;
    struct share first = {all.reserved / 2, {all.res[0] / 2, all.res[1] / 2, all.res[2] / 2}};
    if (!room->grant->uci.without_data || !all.res[BB_ULSCH_CSI1])
        return first;
    int *res = first.res, open = res_in(layout, room->for_csi[0]);
    res[BB_ULSCH_HARQ] = bb_min(res[BB_ULSCH_HARQ], res_in(layout, room->for_harq[0]));
    first.reserved = bb_harq_punctures(layout) ? first.reserved : res[BB_ULSCH_HARQ];
    res[BB_ULSCH_CSI1] =
        all.res[BB_ULSCH_CSI2] ? bb_min(res[BB_ULSCH_CSI1], open - first.reserved) : open - res[BB_ULSCH_HARQ];
    if (all.res[BB_ULSCH_CSI2])
        res[BB_ULSCH_CSI2] = open - res[BB_ULSCH_CSI1] - (bb_harq_punctures(layout) ? 0 : res[BB_ULSCH_HARQ]);
    return first;
}

static uint16_t take(int *left, int open)
{
    int count = bb_clamp(*left, 0, open);
    *left -= count;
    return (uint16_t)count;
}

/* Steps 1 to 5 of 6.2.7: each part fills symbols in turn, and spreads out over the last. Returns what is left over. */
static struct share fill_hop(const struct room *room, int hop, struct share left)
{
    BB_EACH_BIT (symbol, room->for_csi[hop]) {
        struct bb_uci_symbol *own = &room->layout->symbols[symbol];
        own->reserved = take(&left.reserved, room->for_harq[hop] >> symbol & 1 ? own->res : 0);
        own->taken[BB_ULSCH_HARQ] = take(&left.res[BB_ULSCH_HARQ], own->reserved);
        own->taken[BB_ULSCH_CSI1] = take(&left.res[BB_ULSCH_CSI1], own->res - own->reserved);
        own->taken[BB_ULSCH_CSI2] = take(&left.res[BB_ULSCH_CSI2], own->res - bb_uci_res_in(room->layout, symbol));
    }
    return left;
}

bool bb_uci_layout_make(const struct bb_grant *grant, struct bb_uci_layout *layout, struct bb_grant_fault *fault)
{
    const struct bb_pusch_uci *uci = &grant->uci;
    *layout = (struct bb_uci_layout){.bits = {(int16_t)bb_max(uci->harq_bits, bb_harq_is_padded(grant) ? 2 : 0),
                                              (int16_t)uci->csi1_bits, (int16_t)uci->csi2_bits}};
    count_res(grant, layout);
    if (!bb_grant_has_uci(grant))
        return true;
    struct room room = room_of(grant, layout);
    int reserved = choose_sizes(&room), *res = layout->res;
    struct share all = {reserved, {res[0], res[1], res[2]}},
                 first = room.hops == 2 ? first_hops_share(&room, all) : all;
    struct share shares[2] = {
        first, {reserved - first.reserved, {res[0] - first.res[0], res[1] - first.res[1], res[2] - first.res[2]}}};
    for (int hop = 0; hop < room.hops; hop++) {
        struct share left = fill_hop(&room, hop, shares[hop]);
        for (int part = 0; part < BB_ULSCH_PARTS; part++)
            if (left.res[part])
                return bb_refuse(fault, bits_keys[part],
                                 "hop %d has no room for its %d resource elements of them; choose a lower beta or "
                                 "alpha, or more symbols",
                                 hop + 1, shares[hop].res[part]);
    }
    return true;
}

static bool check_keys(const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    const struct bb_pusch_uci *uci = &grant->uci;
    const struct bb_allowed ranges[] = {
        {bits_keys[BB_ULSCH_HARQ], uci->harq_bits, 0, BB_MAX_UCI_BITS},
        {bits_keys[BB_ULSCH_CSI1], uci->csi1_bits, 0, BB_MAX_UCI_BITS},
        {bits_keys[BB_ULSCH_CSI2], uci->csi2_bits, 0, BB_MAX_UCI_BITS},
        {"uci.beta_harq", uci->beta_harq, 0, BB_COUNT(harq_betas) - 1},
        {"uci.beta_csi1", uci->beta_csi1, 0, BB_COUNT(csi_betas) - 1},
        {"uci.beta_csi2", uci->beta_csi2, 0, BB_COUNT(csi_betas) - 1},
    };
    if (!bb_check_allowed(ranges, BB_COUNT(ranges), fault))
        return false;
    if (uci->alpha != 0 && uci->alpha != 0.5 && fabs(uci->alpha - 0.65) > 1e-6 && fabs(uci->alpha - 0.8) > 1e-6 &&
        uci->alpha != 1)
        return bb_refuse(fault, "uci.alpha", "%g is not 0.5, 0.65, 0.8 or 1", uci->alpha);
    if (uci->csi2_bits && !uci->csi1_bits)
        return bb_refuse(fault, bits_keys[BB_ULSCH_CSI2], "part 2 of CSI needs part 1; give uci.csi1_bits too");
    if (uci->without_data && !bb_grant_has_uci(grant))
        return bb_refuse(fault, "uci.without_data", "the PUSCH would carry nothing; give it some UCI bits, or data");
    return !uci->without_data || !grant->retransmission ||
           bb_refuse(fault, "uci.without_data", "there is no block to send again; leave new_data out");
}

static bool check_rate(struct bb_uci_code code, const char *key, struct bb_grant_fault *fault)
{
    int least = bb_uci_least_coded_bits(code.bits, code.bits_per_symbol), most = bb_uci_most_coded_bits(code.bits);
    if (code.coded_bits < least)
        return bb_refuse(fault, key,
                         "%d would be sent in %d coded bits, and need at least %d; choose a higher beta or alpha, or "
                         "more PRBs or symbols",
                         code.bits, code.coded_bits, least);
    return code.coded_bits <= most ||
           bb_refuse(fault, key,
                     "%d would be sent in %d coded bits, and their polar code reaches %d; choose a lower beta, or "
                     "fewer PRBs",
                     code.bits, code.coded_bits, most);
}

bool bb_ulsch_check_uci(const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    if (!check_keys(grant, fault))
        return false;
    if (!bb_grant_has_uci(grant))
        return true;
    struct bb_uci_layout layout;
    if (!bb_uci_layout_make(grant, &layout, fault))
        return false;
    struct bb_transport transport = bb_transport_of(grant);
    for (int part = 0; part < BB_ULSCH_PARTS; part++)
        if (layout.bits[part] && !check_rate(bb_ulsch_code(&layout, &transport, part), bits_keys[part], fault))
            return false;
    int left = res_in(&layout, BB_ALL_SYMBOLS) - bb_uci_res(&layout);
    return left >= transport.blocks ||
           bb_refuse(fault, "uci.alpha",
                     "the UCI leaves %d resource elements for the data; choose a lower alpha or lower betas, or set "
                     "uci.without_data",
                     left);
}
