/* Where a PUCCH's symbols lie, their sequences, and their coded bits (TS 38.211 6.3.2 and 6.4.1.3, TS 38.212 6.3.1 and
 * TS 38.213 9.2). `nth` counts the PUCCH's own symbols, and `slot` those of the frame. Pure functions, for a PUCCH that
 * has passed its check; the inline ones also run on a GPU. */
#ifndef BB_NR_PUCCH_FORMAT_H
#define BB_NR_PUCCH_FORMAT_H

#include "nr/allocation.h"
#include "nr/gold.h"
#include "nr/low_papr.h"
#include "nr/pucch.h"
#include "nr/uci_code.h"

enum {
    BB_PUCCH_MAX_PRBS = 16,
    BB_PUCCH_MAX_DATA_SYMBOLS = 12,
    BB_PUCCH_MAX_CODED_BITS = 2 * BB_PUCCH_MAX_PRBS * BB_SUBCARRIERS * BB_PUCCH_MAX_DATA_SYMBOLS,
    BB_PUCCH_PARTS = 2, /* that are coded apart: all but CSI part 2, and that */
};

/* Checks its values, and them against the cell and the slot's uplink symbols. Keys that its format lacks are ignored.
 */
bool bb_pucch_check(const struct bb_cell *cell, int64_t number, const struct bb_pucch *pucch,
                    struct bb_grant_fault *fault);

BB_INLINE int bb_pucch_hops(const struct bb_pucch *pucch)
{
    return pucch->second_hop_prb.given && pucch->symbols > 1 ? 2 : 1;
}

/* A hop's first symbol; or with the number of hops, the end of the last. */
BB_INLINE int bb_pucch_hop_start(const struct bb_pucch *pucch, int hop)
{
    return hop == 0 ? 0 : hop == bb_pucch_hops(pucch) ? pucch->symbols : pucch->symbols / 2;
}

BB_INLINE int bb_pucch_hop_prb(const struct bb_pucch *pucch, int hop)
{
    return hop ? pucch->second_hop_prb.value : pucch->prb_start;
}

/* A bit for each `nth`, as in the next two. */
BB_INLINE unsigned bb_pucch_hop_symbols(const struct bb_pucch *pucch, int hop)
{
    return bb_symbols_in(bb_pucch_hop_start(pucch, hop), bb_pucch_hop_start(pucch, hop + 1));
}

/* Those that hold only DM-RS: 6.4.1.3.1.2, and table 6.4.1.3.3.2-1. */
BB_INLINE unsigned bb_pucch_dmrs_symbols(const struct bb_pucch *pucch)
{
    int length = pucch->symbols;
    if (pucch->format < 3)
        return pucch->format == 1 ? 0x1555 & bb_symbols_in(0, length) : 0;
    if (length <= 5)
        return length == 5 ? 0x9 : bb_pucch_hops(pucch) == 2 ? 0x5 : 0x2;
    if (length < 10 || !pucch->additional_dmrs) {
        /* A hexadecimal digit for each length from 6 on, from the right. */
        unsigned first = UINT64_C(0x322221111) >> 4 * (length - 6) & 15,
                 second = UINT64_C(0xa98776544) >> 4 * (length - 6) & 15;
        return 1u << first | 1u << second;
    }
    return length == 10 ? 0x14a : length == 11 ? 0x24a : length == 12 ? 0x492 : length == 13 ? 0x892 : 0x1122;
}

BB_INLINE unsigned bb_pucch_data_symbols(const struct bb_pucch *pucch)
{
    return bb_symbols_in(0, pucch->symbols) & ~bb_pucch_dmrs_symbols(pucch);
}

/* 6.3.2.2.1. */
BB_INLINE struct bb_base_sequence bb_pucch_base_sequence(const struct bb_gold_jumps *jumps,
                                                         const struct bb_pucch *pucch, int slot, int hop)
{
    int group = pucch->hopping_id % BB_LOW_PAPR_GROUPS, high = pucch->hopping_id / BB_LOW_PAPR_GROUPS, number = 0;
    if (pucch->group_hopping != BB_GROUP_HOPPING_NEITHER) {
        bool groups = pucch->group_hopping == BB_GROUP_HOPPING_ENABLE;
        struct bb_gold gold =
            bb_gold_seek(jumps, (uint32_t)(groups ? high : 32 * high + group), (groups ? 8 : 1) * (2 * slot + hop));
        int bits = (int)bb_gold_next(&gold, 8);
        group = groups ? (group + bits) % BB_LOW_PAPR_GROUPS : group;
        number = groups ? 0 : bits & 1;
    }
    return bb_base_sequence_of(pucch->prbs * BB_SUBCARRIERS, group, number);
}

/* m_0: with format 4, by table 6.4.1.3.3.1-1. */
BB_INLINE int bb_pucch_initial_shift(const struct bb_pucch *pucch)
{
    return pucch->format < 2 ? pucch->cyclic_shift : pucch->format == 4 ? 0x9360 >> 4 * pucch->occ_index & 15 : 0;
}

/* (m_0 + n_cs) mod 12 of 6.3.2.2.2, in four bits for each `nth`. */
BB_INLINE uint64_t bb_pucch_shifts(const struct bb_gold_jumps *jumps, const struct bb_pucch *pucch, int slot)
{
    struct bb_gold gold =
        bb_gold_seek(jumps, (uint32_t)pucch->hopping_id, 8 * (BB_SYMBOLS * slot + pucch->symbol_start));
    uint64_t shifts = 0;
    unsigned initial = (unsigned)bb_pucch_initial_shift(pucch);
    for (int nth = 0; nth < pucch->symbols; nth++)
        shifts |= (uint64_t)(((unsigned)bb_gold_next(&gold, 8) + initial) % BB_SUBCARRIERS) << 4 * nth;
    return shifts;
}

/* With formats 0 and 1, a payload has HARQ-ACK from bit 0 on and then the SR, as with the others. */

/* m_cs of format 0: tables 9.2.3-3, 9.2.3-4, 9.2.5-1 and 9.2.5-2 of TS 38.213. */
BB_INLINE int bb_pucch_0_shift(const struct bb_pucch *pucch, unsigned payload)
{
    int harq_bits = pucch->bits[BB_UCI_HARQ];
    return harq_bits == 0 ? 0 : (harq_bits == 1 ? 0x9360 : 0x74a16390) >> 4 * payload & 15;
}

/* A negative SR is told by silence: alone, and on the resource that format 1 has for a positive one (9.2.5.1). */
BB_INLINE bool bb_pucch_is_sent(const struct bb_pucch *pucch, unsigned payload)
{
    bool only_positive = pucch->format == 1 || (pucch->format == 0 && !pucch->bits[BB_UCI_HARQ]);
    return !only_positive || !pucch->bits[BB_UCI_SR] || payload >> pucch->bits[BB_UCI_HARQ] & 1;
}

BB_INLINE struct bb_complex bb_pucch_qpsk(unsigned bits)
{
    return bb_cscale(bb_cmake(bits & 1 ? -1 : 1, bits & 2 ? -1 : 1), 0.70710678f);
}

/* d(0) of format 1. */
BB_INLINE struct bb_complex bb_pucch_1_point(const struct bb_pucch *pucch, unsigned payload)
{
    int harq_bits = pucch->bits[BB_UCI_HARQ];
    return bb_pucch_qpsk(harq_bits == 2 ? payload : harq_bits == 1 ? 3 * (payload & 1) : 0);
}

/* The phase of w_i(m) of table 6.3.2.4.1-2, in `length`ths of a cycle. */
BB_INLINE int bb_pucch_1_cover(int length, int index, int m)
{
    return length == 4 ? 2 * (bb_popcount((unsigned)(index & m)) & 1) : index * m % length;
}

/* c_init of format 2's DM-RS (6.4.1.3.2.1), which has eight bits for each PRB from point A on. */
BB_INLINE uint32_t bb_pucch_2_c_init(const struct bb_pucch *pucch, int slot, int nth)
{
    uint32_t id = (uint32_t)pucch->dmrs_id, symbol = (uint32_t)(BB_SYMBOLS * slot + pucch->symbol_start + nth);
    return (((symbol + 1) * (2 * id + 1) << 17) + 2 * id) & 0x7fffffff;
}

/* The rest is of formats 2 to 4. */

BB_INLINE uint32_t bb_pucch_scrambling_c_init(const struct bb_pucch *pucch)
{
    return ((uint32_t)pucch->rnti << 15) + (uint32_t)pucch->scrambling_id;
}

BB_INLINE int bb_pucch_bits_per_point(const struct bb_pucch *pucch)
{
    return pucch->format > 2 && pucch->pi2_bpsk ? 1 : 2;
}

/* Modulation symbols in an OFDM symbol. */
BB_INLINE int bb_pucch_points(const struct bb_pucch *pucch)
{
    return pucch->format == 4 ? BB_SUBCARRIERS / pucch->occ_length
                              : pucch->prbs * (pucch->format == 2 ? 8 : BB_SUBCARRIERS);
}

/* E_tot. */
BB_INLINE int bb_pucch_coded_bits(const struct bb_pucch *pucch)
{
    return bb_pucch_points(pucch) * bb_pucch_bits_per_point(pucch) * bb_popcount(bb_pucch_data_symbols(pucch));
}

/* Table 6.3.1.4.1-1 of TS 38.212. The second has no bits without CSI part 2. */
void bb_pucch_codes(const struct bb_pucch *pucch, struct bb_uci_code codes[BB_PUCCH_PARTS]);

/* How many of each symbol's coded bits, from its first on, are of the first part: the symbols nearest to DM-RS fill up
 * first (TS 38.212 6.3.1.6). */
void bb_pucch_multiplex(const struct bb_pucch *pucch, int first_coded_bits, int16_t counts[BB_SYMBOLS]);

BB_INLINE struct bb_extent bb_pucch_hop_extent(const struct bb_pucch *pucch, int hop)
{
    struct bb_extent box = {bb_pucch_hop_symbols(pucch, hop) << pucch->symbol_start, bb_pucch_hop_prb(pucch, hop),
                            pucch->prbs};
    return box;
}

#endif
