/* What the parts of the PUCCH receiver share. It is written once, for vectors of 16 lanes, and docs/pucch.md explains
 * it.
 *
 * Whoever includes this has included cpu/lanes.h or cuda/lanes.cuh. A row is a complex vector: one PRB, and then four
 * lanes of zeros. One or more teams work on a PUCCH. Each has its own vectors, and all have the same scalars.
 *
 *     EACH_TURN, EACH_OF(i, bits)   plain loops, which a GPU does not unroll; and EACH_FIXED, which all do
 *     IS_ONE_TEAM                   true on a CPU, which also has much more scratch memory
 *     EACH_SHARE(i, count)          a team's share of some items. It is always the same, so it needs no barrier
 *     EACH_THREAD(i, count)         all items, for scalar work
 *     EACH_LANE(k, count), LANE     scalar work on a vector's first lanes
 *     across_teams, sum_of_...      sums, which everyone gets
 *     ahead(vector, distance)       lane k gets lane k + distance (1 to 3); those with none of the PRB's are undefined
 *     load_values, store_values     complex values in memory, from and to some of a row's lanes, a bit each
 *     push_means(window, row)       moves 12 complex values down by four, and adds every third of a row's
 *     smoothed(window, filter)      the product of those and a filter of kernels/pucch/tables.h
 *     hold, held_value              one lane of a row, for all
 *     decode_part                   decodes UCI, and leaves the codeword's signs in place of the LLRs */
#ifndef BB_KERNELS_PUCCH_RECEIVER_H
#define BB_KERNELS_PUCCH_RECEIVER_H

#include "kernels/pucch/buffers.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_OF(i, bits)                                                                                               \
    ROLLED for (int i##_left = (int)(bits), i; i##_left && (i = first_of((unsigned)i##_left), true);                   \
                i##_left &= i##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

enum {
    WHOLE_PRB = (1 << BB_SUBCARRIERS) - 1,
    MOST_NULLS = 3, /* interferers that are taken out */
};

/* Where a PUCCH's scratch memory has what, in bytes. Three things take turns at its start: the antennas' rows, behind
 * format 2's soft bits; the soft bits of formats 3 and 4, and rows for their DFT; and the decoder. */
struct layout {
    int first, second; /* a row for each antenna */
    int spread;        /* a row for each PRB of each symbol of data */
    int sent;          /* a row for each PRB of each symbol */
    int ramps, gram, directions, roots, scrambling, llrs, across, end;
};

BB_INLINE int whole_lines(int bytes)
{
    return (bytes + BB_CACHE_LINE - 1) & -BB_CACHE_LINE;
}

BB_INLINE struct layout layout_of(int antennas, const struct bb_planned_pucch *planned)
{
    const struct bb_pucch *pucch = &planned->pdu;
    int bits = whole_lines(planned->codes[0].coded_bits + planned->codes[1].coded_bits);
    int rows = pucch->format < 2 ? 0 : pucch->prbs * pucch->symbols;
    struct layout at;
    at.spread = bits * (int)sizeof(float);
    at.first = pucch->format == 2 ? at.spread : 0;
    at.second = at.first + antennas * ROW_BYTES;
    int shared = bb_max(at.second + antennas * ROW_BYTES, at.spread + (pucch->format > 2 ? rows * ROW_BYTES : 0));
    at.sent = whole_lines(bb_max(shared, bb_max(decoder_bytes(planned->codes[0]), decoder_bytes(planned->codes[1]))));
    at.ramps = at.sent + rows * ROW_BYTES;
    at.gram = at.ramps + pucch->prbs * ROW_BYTES;
    at.directions = at.gram + BB_SUBCARRIERS * ROW_BYTES;
    at.roots = at.directions + whole_lines(2 * MOST_NULLS * antennas * (int)sizeof(struct bb_complex));
    at.scrambling = at.roots + BB_PUCCH_LANES * (int)sizeof(struct bb_complex);
    at.llrs = at.scrambling + whole_lines(bits / 8);
    at.across = at.llrs + (planned->codes[1].bits ? 2 : 1) * bits;
    at.end = at.across + ACROSS_BYTES;
    return at;
}

struct receiver {
    const struct bb_work *work;
    const struct bb_planned_pucch *planned;
    const struct bb_pucch *pucch;
    char *scratch;
    struct layout at;
    bool packed; /* it reads the samples, since there is no grid */
    int antennas, hops;
    int tries, nulls;  /* so far */
    float slope;       /* radians a subcarrier beyond those of a UE on time, if the UE seems late or early; or 0 */
    bool delayed;      /* this try takes that out */
    unsigned claimed;  /* cyclic shifts from its own m_0 that other UEs may send on, a bit each */
    int neighbours;    /* those UEs */
    bool shares_shift; /* with a UE that has another cover code */
    lanes strong;      /* of each cyclic shift, the energy that stood out in the first try */
};

INLINE lanes scaled(lanes a, float factor)
{
    return times(a, all_lanes(factor));
}

/* sum + a b, and sum - a b. */

INLINE lanes add_product(lanes sum, lanes a, lanes b)
{
    return plus(sum, times(a, b));
}

INLINE lanes take_product(lanes sum, lanes a, lanes b)
{
    return minus(sum, times(a, b));
}

/* `size` for each bit that is 0, and its negative for each 1. */
INLINE lanes signs_of_bits(unsigned bits, float size)
{
    return take_product(all_lanes(size), lanes_of_bits(bits), all_lanes(2 * size));
}

INLINE struct row row_of(lanes re, lanes im)
{
    struct row row = {re, im};
    return row;
}

INLINE struct row zero_row(void)
{
    return row_of(all_lanes(0), all_lanes(0));
}

INLINE struct row row_add(struct row a, struct row b)
{
    return row_of(plus(a.re, b.re), plus(a.im, b.im));
}

INLINE struct row row_scale(struct row a, lanes factors)
{
    return row_of(times(a.re, factors), times(a.im, factors));
}

INLINE struct row add_scaled(struct row sum, struct row a, lanes factors)
{
    return row_of(add_product(sum.re, a.re, factors), add_product(sum.im, a.im, factors));
}

INLINE struct row row_conj(struct row a)
{
    return row_of(a.re, scaled(a.im, -1));
}

INLINE struct row row_mul(struct row a, struct row b)
{
    return row_of(take_product(times(a.re, b.re), a.im, b.im), add_product(times(a.re, b.im), a.im, b.re));
}

/* sum + conj(a) b. */
INLINE struct row add_dot(struct row sum, struct row a, struct row b)
{
    return row_of(add_product(add_product(sum.re, a.re, b.re), a.im, b.im),
                  take_product(add_product(sum.im, a.re, b.im), a.im, b.re));
}

/* sum + a b. */
INLINE struct row add_multiple(struct row sum, struct bb_complex a, struct row b)
{
    sum = add_scaled(sum, b, all_lanes(a.re));
    return row_of(take_product(sum.re, b.im, all_lanes(a.im)), add_product(sum.im, b.re, all_lanes(a.im)));
}

INLINE struct row row_of_value(struct bb_complex value)
{
    return row_of(all_lanes(value.re), all_lanes(value.im));
}

INLINE lanes add_power(lanes sum, struct row a)
{
    return plus(sum, add_product(times(a.re, a.re), a.im, a.im));
}

INLINE struct row row_ahead(struct row a, int distance)
{
    return row_of(ahead(a.re, distance), ahead(a.im, distance));
}

INLINE lanes across(const struct receiver *rx, lanes vector)
{
    return across_teams(rx->scratch + rx->at.across, vector);
}

INLINE struct row row_across(const struct receiver *rx, struct row a)
{
    lanes re = across(rx, a.re);
    return row_of(re, across(rx, a.im));
}

INLINE float total_of(const struct receiver *rx, lanes vector)
{
    return sum_of_lanes(across(rx, vector));
}

INLINE struct row shift_row(const struct receiver *rx, int shift)
{
    const struct bb_pucch_tables *tables = &rx->work->tables->pucch;
    return row_of(load_lanes(tables->cosines[shift]), load_lanes(tables->sines[shift]));
}

/* The DFT of a row, or its inverse. Both keep the energy. */
INLINE struct row transformed(const struct receiver *rx, struct row row, bool inverse)
{
    row = row_scale(inverse ? row : row_conj(row), all_lanes(0.28867513f));
    struct held held;
    hold(&held, row);
    struct row even = zero_row(), odd = zero_row();
    EACH_FIXED (k, BB_SUBCARRIERS / 2) {
        even = add_multiple(even, held_value(&held, 2 * k), shift_row(rx, 2 * k));
        odd = add_multiple(odd, held_value(&held, 2 * k + 1), shift_row(rx, 2 * k + 1));
    }
    return inverse ? row_add(even, odd) : row_conj(row_add(even, odd));
}

/* Makes what undoes the delay on each PRB. */
STEP void make_ramps(const struct receiver *rx)
{
    float cycles = ((rx->delayed ? rx->slope : 0) + bb_cell_on_time_slope(&rx->work->cell)) * (-0.5f / BB_PI);
    sync_teams();
    struct row first = row_scale(phasors_of(scaled(lane_numbers(), cycles)), lanes_of_bits(WHOLE_PRB));
    struct held turns;
    hold(&turns, rx->pucch->prbs > 1 ? phasors_of(scaled(lane_numbers(), cycles * BB_SUBCARRIERS)) : first);
    EACH_SHARE (prb, rx->pucch->prbs)
        set_row(rx->scratch + rx->at.ramps, prb, row_mul(first, row_of_value(held_value(&turns, prb))));
    sync_teams();
}

/* That of the `prb`th PRB of a hop. It is zero on the subcarrier that the cell discounts, which is thus left out. */
INLINE struct row ramp_of(const struct receiver *rx, int hop, int prb)
{
    unsigned dc = (unsigned)(bb_cell_dc(&rx->work->cell) - (bb_pucch_hop_prb(rx->pucch, hop) + prb) * BB_SUBCARRIERS);
    struct row ramp = row_at(rx->scratch + rx->at.ramps, prb);
    return dc < BB_SUBCARRIERS ? row_scale(ramp, lanes_of_bits(~(1u << dc))) : ramp;
}

INLINE struct row base_row(const struct receiver *rx, struct bb_base_sequence base, int prb)
{
    lanes cycles = all_lanes(0);
    EACH_LANE (k, BB_SUBCARRIERS)
        LANE(cycles, k) = bb_base_sequence_cycles(&rx->work->tables->low_papr, base, prb * BB_SUBCARRIERS + k);
    return phasors_of(cycles);
}

/* `prb` counts within the carrier, and `nth` within the PUCCH. */
INLINE struct row row_from(const struct receiver *rx, int prb, int antenna, int nth)
{
    return received_row(rx->work, rx->packed, prb, antenna, rx->pucch->symbol_start + nth);
}

/* Of the one PRB of formats 0, 1 and 4: whether another PUCCH is on any of its REs. */
INLINE bool shares_elements(const struct bb_pucch *own, const struct bb_pucch *other)
{
    EACH_TURN (i, bb_pucch_hops(own))
        EACH_TURN (j, bb_pucch_hops(other))
            if (bb_pucch_hop_prb(own, i) == bb_pucch_hop_prb(other, j) &&
                bb_pucch_hop_symbols(own, i) << own->symbol_start & bb_pucch_hop_symbols(other, j)
                                                                        << other->symbol_start)
                return true;
    return false;
}

#endif
