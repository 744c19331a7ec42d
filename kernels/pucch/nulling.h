/* Finding the direction that an interferer comes from, and taking it out of the antennas' rows.
 *
 * The direction is the strongest one in all of a hop's REs. It thus favours no cyclic shift and no codeword, so the
 * test of kernels/pucch/evidence.h still holds afterwards. */
#ifndef BB_KERNELS_PUCCH_NULLING_H
#define BB_KERNELS_PUCCH_NULLING_H

#include "kernels/pucch/receiver.h"

INLINE struct bb_complex *direction_of(const struct receiver *rx, int hop, int null)
{
    return (struct bb_complex *)(rx->scratch + rx->at.directions) + (hop * MOST_NULLS + null) * rx->antennas;
}

INLINE struct row along(const struct receiver *rx, const struct bb_complex *direction, const void *rows)
{
    struct row sum = zero_row();
    EACH_SHARE (a, rx->antennas)
        sum = add_multiple(sum, bb_conj(direction[a]), row_at(rows, a));
    return row_across(rx, sum);
}

STEP void apply_nulls(const struct receiver *rx, int hop, void *rows)
{
    EACH_TURN (null, rx->nulls) {
        const struct bb_complex *direction = direction_of(rx, hop, null);
        struct row component = along(rx, direction, rows);
        EACH_SHARE (a, rx->antennas)
            set_row(rows, a, add_multiple(row_at(rows, a), bb_cscale(direction[a], -1), component));
    }
}

/* Multiplies the direction by the covariance of the hop's REs, or of a sample of them, and scales it to length 1. */
STEP void improve_direction(const struct receiver *rx, int hop, struct bb_complex *direction)
{
    enum { MOST_ROWS = 16 };
    void *rows = rx->scratch + rx->at.first, *sums = rx->scratch + rx->at.second;
    int first = bb_pucch_hop_start(rx->pucch, hop), symbols = bb_pucch_hop_start(rx->pucch, hop + 1) - first;
    int prbs = rx->pucch->prbs, count = bb_min(prbs * symbols, MOST_ROWS);
    EACH_SHARE (a, rx->antennas)
        set_row(sums, a, zero_row());
    EACH_TURN (i, count) {
        int prb = bb_pucch_hop_prb(rx->pucch, hop) + i * prbs / count;
        lanes used = add_power(all_lanes(0), ramp_of(rx, hop, i * prbs / count));
        EACH_SHARE (a, rx->antennas)
            set_row(rows, a, row_scale(row_from(rx, prb, a, first + i % symbols), used));
        apply_nulls(rx, hop, rows);
        struct row component = along(rx, direction, rows);
        EACH_SHARE (a, rx->antennas)
            set_row(sums, a, add_dot(row_at(sums, a), component, row_at(rows, a)));
    }
    /* The squares of these sums might not fit a float. */
    lanes size = all_lanes(0), power = all_lanes(0);
    EACH_SHARE (a, rx->antennas)
        size = plus(size, plus(magnitudes(row_at(sums, a).re), magnitudes(row_at(sums, a).im)));
    float scale = 1 / (total_of(rx, size) + 1e-30f);
    EACH_SHARE (a, rx->antennas) {
        struct row value = row_of_value(bb_cscale(sum_of_row(row_at(sums, a)), scale));
        set_row(sums, a, value);
        power = add_power(power, value);
    }
    scale = 1 / sqrtf(total_of(rx, power) / BB_PUCCH_LANES + 1e-30f);
    EACH_SHARE (a, rx->antennas)
        EACH_LANE (k, 1)
            direction[a] = bb_cscale(value_at(sums, a, k), scale);
    sync_team();
}

STEP void add_null(struct receiver *rx)
{
    enum { ROUNDS = 3 };
    EACH_TURN (hop, rx->hops) {
        /* A chirp has about as much of every beam. */
        struct bb_complex *direction = direction_of(rx, hop, rx->nulls);
        EACH_THREAD (a, rx->antennas)
            direction[a] = bb_cexpj((float)(a * (a + 2 + 3 * rx->nulls) % 257) * (BB_PI * 158 / 257));
        sync_teams();
        EACH_TURN (round, ROUNDS)
            improve_direction(rx, hop, direction);
    }
    rx->nulls++;
}

#endif
