#include "phy/pusch/harq_ack.h"

#include <string.h>

#include "kernels/pdsch/cpu/stages.h"
#include "kernels/pusch/uci.h"

/* What a UE that has missed its downlink grants sends on an RE of HARQ-ACK: a byte for each coded bit, as bb_uci_encode
 * gives them. These return false if that is not known. */

static bool csi2_at(const struct bb_user *user, const struct bb_decoded_part *part, int nth_re, uint8_t *bits)
{
    enum { PERIOD = 3 * BB_REED_MULLER_BITS }; /* REs, after which every short code repeats */
    uint8_t coded[2 * BB_POLAR_MAX_SENT_BITS];
    struct bb_uci_code code = bb_pusch_uci_code(user, BB_ULSCH_CSI2);
    int per_re = bb_llrs_per_re(user);
    if (!part->holds)
        return false;
    if (!bb_uci_is_polar(code)) {
        code.coded_bits = PERIOD * per_re;
        nth_re %= PERIOD;
    }
    bb_uci_encode(code, part->words, coded);
    memcpy(bits, coded + nth_re * per_re, (size_t)per_re);
    return true;
}

static bool data_at(const struct bb_user *user, const uint8_t *payload, int place, uint8_t *bits)
{
    const struct bb_transport *transport = &user->transport;
    for (int layer = 0; payload && layer < transport->layers; layer++) {
        unsigned index = bb_encode_point(transport, payload, place * transport->layers + layer);
        for (int bit = 0; bit < transport->bits_per_symbol; bit++)
            *bits++ = index >> bit & 1;
    }
    return payload != NULL;
}

static bool punctured_at(const struct bb_user *user, const struct bb_decoded_uci *uci, const uint8_t *payload,
                         int symbol, int re, uint8_t *bits)
{
    const struct bb_uci_layout *layout = &user->pusch.layout;
    struct bb_uci_combs combs = bb_uci_combs_of(layout, symbol);
    int earlier = 0;
    for (int before = 0; before < symbol; before++)
        earlier += layout->symbols[before].taken[BB_ULSCH_CSI2];
    for (int nth = 0; nth < combs.csi2.count; nth++)
        if (bb_uci_re(&combs, BB_ULSCH_CSI2, nth) == re)
            return csi2_at(user, &uci->parts[BB_ULSCH_CSI2], earlier + nth, bits);
    struct bb_data_move move = bb_data_move_of(user, symbol);
    for (int nth = 0; nth < move.count; nth++)
        if (bb_data_re(&combs, nth) == re)
            return data_at(user, payload, move.to + nth, bits);
    return false;
}

/* The sum of the LLRs of an RE that speak against these bits. */
static int misfit(const uint8_t *bits, int count, unsigned scrambling, const int8_t *llrs)
{
    unsigned sent = bb_uci_scrambled(bits, count, scrambling);
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += bb_max(sent >> i & 1 ? llrs[i] : -llrs[i], 0);
    return sum;
}

/* One or two bits must fit the LLRs clearly better than what they have punctured. */
static bool beats_what_it_punctures(const struct bb_user *user, const struct bb_decoded_uci *uci,
                                    const uint8_t *payload)
{
    enum { MARGIN = 3 * BB_LLR_PER_NAT };
    const struct bb_uci_layout *layout = &user->pusch.layout;
    const struct bb_decoded_part *harq = &uci->parts[BB_ULSCH_HARQ];
    uint8_t coded[BB_DOUBTFUL_LLRS], punctured[BB_DOUBTFUL_LLRS] = {0};
    bb_uci_encode(bb_pusch_uci_code(user, BB_ULSCH_HARQ), harq->words, coded);
    int per_re = bb_llrs_per_re(user), done = 0, lead = 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        struct bb_uci_combs combs = bb_uci_combs_of(layout, symbol);
        for (int nth = 0; nth < combs.harq.count; nth++, done += per_re) {
            int re = bb_uci_re(&combs, BB_ULSCH_HARQ, nth);
            if (!punctured_at(user, uci, payload, symbol, re, punctured))
                return false;
            struct bb_gold gold = bb_gold_seek(&bb_tables()->gold, bb_scrambling_c_init(&user->grant),
                                               (bb_pusch_first_re(&user->pusch, symbol) + re) * per_re);
            unsigned scrambling = (unsigned)bb_gold_next(&gold, per_re);
            lead += misfit(punctured, per_re, scrambling, harq->llrs + done) -
                    misfit(coded + done, per_re, scrambling, harq->llrs + done);
        }
    }
    return lead >= MARGIN;
}

bool bb_harq_ack_is_confirmed(const struct bb_user *user, const struct bb_decoded_uci *uci, const uint8_t *payload)
{
    const struct bb_uci_layout *layout = &user->pusch.layout;
    if (!bb_harq_is_doubtful(bb_pusch_uci_code(user, BB_ULSCH_HARQ)))
        return true;
    /* With neither data nor CSI part 2, a UE without HARQ-ACK sends NACKs or nothing (TS 38.212 6.3.2.1.1). */
    if (bb_harq_punctures(layout))
        return (!user->transport.blocks && !layout->bits[BB_ULSCH_CSI2]) || beats_what_it_punctures(user, uci, payload);
    /* The rest is rate-matched round more bits, so its CRC holds only if the UE has left room for them. */
    if (user->transport.blocks)
        return payload != NULL;
    return !layout->bits[BB_ULSCH_CSI1] ||
           uci->parts[layout->bits[BB_ULSCH_CSI2] ? BB_ULSCH_CSI2 : BB_ULSCH_CSI1].holds;
}
