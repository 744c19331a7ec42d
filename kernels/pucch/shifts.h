/* Formats 0 and 1, whose UEs share a PRB by cyclic shifts. A DFT of the despread symbols has a bin for each shift. The
 * payload is the one with the most energy, and the bins that no other UE may send on show the noise. */
#ifndef BB_KERNELS_PUCCH_SHIFTS_H
#define BB_KERNELS_PUCCH_SHIFTS_H

#include "kernels/pucch/evidence.h"
#include "kernels/pucch/nulling.h"

enum { LEAST_NOISE_BINS = 5 };

/* What another UE may leak into a bin, as a share of its energy: from the next bin and the one after it, by its delay
 * spread, and from another cover code, by its Doppler shift. Less than that is not taken for a UE. */
#define NEXT_BIN_LEAK 0.08f
#define SECOND_BIN_LEAK 0.004f
#define COVER_LEAK 0.015f
/* A delay spread also leaks into the bins that show the noise. What is this far above those is no leak. */
#define ABOVE_ANY_LEAK 80

/* Over both hops and all antennas. */
struct bins {
    lanes energy;
    struct row correlation; /* of format 1's DM-RS and data */
};

/* What is made of the bins once the payload is chosen. Each set has a bit for each bin. */
struct choice {
    unsigned payload;
    int bin;
    unsigned kept;    /* as they are */
    unsigned emptied; /* kept, less format 1's symbol that fits them best, or format 0's mean of two symbols */
    float nats;       /* of all the choices that were made, which noise could have taken too */
};

INLINE unsigned rotated(unsigned bins, int by)
{
    return (bins << by | bins >> (BB_SUBCARRIERS - by)) & WHOLE_PRB;
}

INLINE int payloads_of(const struct bb_pucch *pucch)
{
    return 1 << (pucch->bits[BB_UCI_HARQ] + pucch->bits[BB_UCI_SR]);
}

INLINE unsigned own_bins(const struct bb_pucch *pucch)
{
    unsigned bins = 1;
    EACH_TURN (payload, pucch->format == 0 ? payloads_of(pucch) : 0)
        bins |= 1u << bb_pucch_0_shift(pucch, (unsigned)payload);
    return bins;
}

STEP void find_neighbours(struct receiver *rx)
{
    const struct bb_pucch *own = rx->pucch;
    const struct bb_planned_pucch *all = bb_plan_pucchs(rx->work->plan);

    EACH_TURN (i, rx->work->plan->lists[BB_PUCCH].count) {
        const struct bb_pucch *other = &all[i].pdu;
        if ((own->format == 4 ? other->format != 4 : other->format > 1) || other == own ||
            other->hopping_id != own->hopping_id || !shares_elements(own, other))
            continue;
        int distance = (bb_pucch_initial_shift(other) - bb_pucch_initial_shift(own) + BB_SUBCARRIERS) % BB_SUBCARRIERS;
        if (own->format == 1 && other->format == 1 && other->occ_index != own->occ_index &&
            other->symbol_start == own->symbol_start && other->symbols == own->symbols &&
            bb_pucch_hops(other) == rx->hops) {
            rx->shares_shift |= distance == 0;
            continue;
        }
        rx->claimed |= rotated(own_bins(other), distance);
        rx->neighbours++;
    }
    rx->claimed &= ~own_bins(own);
}

/* Whether format 0 sees the noise in the difference of its two symbols, for want of free bins. */
INLINE bool takes_differences(const struct receiver *rx)
{
    return rx->pucch->format == 0 && rx->pucch->symbols > rx->hops &&
           BB_SUBCARRIERS - 1 - rx->neighbours < LEAST_NOISE_BINS;
}

/* What a UE on time sends in a hop, before its shift and cover. */
INLINE struct row hop_sequence(const struct receiver *rx, int hop)
{
    struct bb_base_sequence base = bb_pucch_base_sequence(&rx->work->tables->gold, rx->pucch, rx->planned->slot, hop);
    return row_mul(base_row(rx, base, 0), row_conj(ramp_of(rx, hop, 0)));
}

/* Despreads some symbols of a hop, and leaves each antenna's bins in `rows`. Noise keeps its power. */
STEP void despread(const struct receiver *rx, int hop, unsigned symbols, int cover, struct row sequence,
                   uint64_t shifts, void *rows)
{
    void *references = rx->scratch + rx->at.gram;
    int length = bb_popcount(symbols), prb = bb_pucch_hop_prb(rx->pucch, hop), first = first_of(symbols),
        step = rx->pucch->format + 1;
    sequence = row_scale(sequence, all_lanes(1 / sqrtf((float)length)));
    sync_teams();
    EACH_SHARE (m, length) {
        struct row reference = row_mul(sequence, shift_row(rx, (int)(shifts >> 4 * (first + step * m) & 15)));
        if (cover)
            reference = row_mul(reference, row_of_value(rx->work->tables->pucch.covers[length - 1][cover][m]));
        set_row(references, m, reference);
    }
    sync_teams();
    EACH_SHARE (a, rx->antennas) {
        struct row sum = zero_row();
        EACH_TURN (m, length)
            sum = add_dot(sum, row_at(references, m), row_from(rx, prb, a, first + step * m));
        set_row(rows, a, transformed(rx, sum, false));
    }
    apply_nulls(rx, hop, rows);
}

/* The `first` rows get format 0, or format 1's data; and the `second` format 0's differences, or format 1's DM-RS. */
STEP void despread_hop(const struct receiver *rx, int hop, uint64_t shifts)
{
    struct row sequence = hop_sequence(rx, hop);
    bool has_dmrs = rx->pucch->format == 1;
    EACH_TURN (second, 1 + (has_dmrs || takes_differences(rx))) {
        unsigned symbols = second && has_dmrs ? bb_pucch_dmrs_symbols(rx->pucch) : bb_pucch_data_symbols(rx->pucch);
        despread(rx, hop, symbols & bb_pucch_hop_symbols(rx->pucch, hop), has_dmrs ? rx->pucch->occ_index : second,
                 sequence, shifts, rx->scratch + (second ? rx->at.second : rx->at.first));
    }
}

STEP struct bins sum_bins(const struct receiver *rx, uint64_t shifts)
{
    struct bins bins = {all_lanes(0), zero_row()};
    EACH_TURN (hop, rx->hops) {
        despread_hop(rx, hop, shifts);
        EACH_SHARE (a, rx->antennas) {
            struct row data = row_at(rx->scratch + rx->at.first, a);
            bins.energy = add_power(bins.energy, data);
            if (rx->pucch->format == 1) {
                struct row dmrs = row_at(rx->scratch + rx->at.second, a);
                bins.energy = add_power(bins.energy, dmrs);
                bins.correlation = add_dot(bins.correlation, dmrs, data);
            }
        }
    }
    bins.energy = across(rx, bins.energy);
    bins.correlation = row_across(rx, bins.correlation);
    return bins;
}

/* On a crowded PRB, some bins of other UEs must show the noise. With format 0 those are the weakest, of which each UE
 * can fill only one; but not any that stands out like the UE's own. With format 1 any will do. */
STEP void add_noise_bins(const struct receiver *rx, const struct bins *bins, struct choice *choice)
{
    const float gap = 8;
    unsigned left = rx->claimed;
    int free = bb_popcount(choice->kept) - 1, wanted = LEAST_NOISE_BINS - free;
    if (takes_differences(rx)) {
        choice->emptied = left;
        return;
    }
    if (wanted > 0 && rx->pucch->format == 0)
        wanted = bb_max(wanted, bb_popcount(left) - rx->neighbours);
    float last = INFINITY;
    for (int taken = 1; taken <= wanted; taken++) {
        int weakest = first_of(left);
        EACH_OF (bin, rx->pucch->format == 0 ? left : 0)
            if (lane_of(bins->energy, bin) < lane_of(bins->energy, weakest))
                weakest = bin;
        if (rx->pucch->format == 0) {
            float energy = lane_of(bins->energy, weakest);
            if (energy > gap * last && gap * energy > lane_of(bins->energy, choice->bin)) {
                choice->nats += LATER_SURPRISE - FIRST_SURPRISE;
                return;
            }
            last = energy;
            choice->nats += logf((float)bb_popcount(left) / (float)taken);
            choice->kept |= 1u << weakest;
        } else {
            choice->nats += 2 * NATS_PER_BIT;
            choice->emptied |= 1u << weakest;
        }
        left &= ~(1u << weakest);
    }
}

STEP struct choice choose(const struct receiver *rx, const struct bins *bins)
{
    const struct bb_pucch *pucch = rx->pucch;
    struct bb_complex correlation = bb_cmake(lane_of(bins->correlation.re, 0), lane_of(bins->correlation.im, 0));
    struct choice choice = {0, 0, WHOLE_PRB & ~rx->claimed, 0, -NATS_PER_BIT * !bb_pucch_is_sent(pucch, 0)};
    choice.nats += NATS_PER_BIT * (float)(pucch->bits[BB_UCI_HARQ] + pucch->bits[BB_UCI_SR]);
    if (pucch->format == 1 && pucch->bits[BB_UCI_HARQ] == 2) /* noise that fits one point of QPSK often fits the next */
        choice.nats -= 0.35f;
    float best = -INFINITY;
    EACH_TURN (i, payloads_of(pucch)) {
        unsigned payload = (unsigned)i;
        int bin = pucch->format == 0 ? bb_pucch_0_shift(pucch, payload) : 0;
        float fit = pucch->format == 0 ? lane_of(bins->energy, bin)
                                       : bb_conj_mul(bb_pucch_1_point(pucch, payload), correlation).re;
        if (bb_pucch_is_sent(pucch, payload) && fit > best) {
            best = fit;
            choice.payload = payload;
            choice.bin = bin;
        }
    }
    add_noise_bins(rx, bins, &choice);
    return choice;
}

/* The energy at the UE's shift in all symbols, whatever the cover code. */
STEP float energy_of_all_covers(const struct receiver *rx, uint64_t shifts)
{
    float energy = 0;
    EACH_TURN (hop, rx->hops) {
        struct row sequence = hop_sequence(rx, hop);
        EACH_OF (nth, bb_pucch_hop_symbols(rx->pucch, hop)) {
            struct row reference = row_mul(sequence, shift_row(rx, (int)(shifts >> 4 * nth & 15)));
            EACH_SHARE (a, rx->antennas)
                energy += bb_cpower(
                    sum_of_row(add_dot(zero_row(), reference, row_from(rx, bb_pucch_hop_prb(rx->pucch, hop), a, nth))));
        }
    }
    return lane_of(across(rx, all_lanes(energy)), 0) / BB_SUBCARRIERS;
}

/* `noise` is the mean energy of the bins that show it. */
INLINE float leak_from_neighbours(struct receiver *rx, const struct bins *bins, int bin, float noise)
{
    /* A null on a strong UE takes its bin out, but not its leak. */
    lanes energy = plus(bins->energy, rx->strong),
          excess = minus(energy, all_lanes(1.5f * sum_of_lanes(energy) / BB_SUBCARRIERS));
    if (!rx->tries)
        rx->strong = scaled(plus(excess, magnitudes(excess)), 0.8f);
    lanes shares = plus(scaled(lanes_of_bits(rotated(0x802, bin) & rx->claimed), NEXT_BIN_LEAK),
                        scaled(lanes_of_bits(rotated(0x404, bin) & rx->claimed), SECOND_BIN_LEAK));
    /* With few antennas and hops, the leak fades apart from its source. */
    int antennas = rx->antennas - rx->nulls;
    float leak = sum_of_lanes(times(energy, shares)) * (1 + 4.0f / (float)(antennas * rx->hops));
    /* The last echoes of the UE on the next shift fall right into this bin, also while its first ones have faded. Those
     * in between show in the noise, and the geometric mean tells its power better than either. Set by simulation. */
    float next = sum_of_lanes(times(energy, lanes_of_bits(rotated(2, bin) & rx->claimed)));
    float echoes = 7 / ((float)antennas - 0.36f) * fminf(sqrtf(next) * sqrtf(noise), ABOVE_ANY_LEAK * noise);
    return fmaxf(fminf(leak, rx->nulls ? INFINITY : ABOVE_ANY_LEAK * noise), echoes);
}

INLINE lanes signs_of(lanes vector)
{
    return over(vector, plus(magnitudes(vector), all_lanes(1e-30f)));
}

/* Turns a hop's bins back into subcarriers, with the UE's signal taken out and without the other UEs. */
STEP void fold_hop(const struct receiver *rx, int hop, const struct bins *bins, const struct choice *choice,
                   struct measurements *sums)
{
    const struct bb_pucch *pucch = rx->pucch;
    unsigned symbols = bb_pucch_hop_symbols(pucch, hop);
    float count = (float)bb_popcount(symbols),
          pilots = (float)bb_popcount(symbols & bb_pucch_dmrs_symbols(pucch)) / count;
    lanes kept = lanes_of_bits(choice->kept), emptied = lanes_of_bits(choice->emptied);
    lanes dmrs_weights = plus(scaled(kept, sqrtf(pilots)), scaled(emptied, sqrtf(1 - pilots)));
    struct row data_weights = row_of(kept, all_lanes(0)), back = row_conj(shift_row(rx, choice->bin));
    if (pucch->format == 1) {
        struct row nearest = row_of(signs_of(bins->correlation.re), signs_of(bins->correlation.im));
        data_weights =
            add_multiple(row_scale(nearest, scaled(emptied, -sqrtf(pilots / 2))),
                         bb_cscale(bb_pucch_1_point(pucch, choice->payload), sqrtf(1 - pilots)), data_weights);
    }
    void *rows = rx->scratch + rx->at.first;
    EACH_SHARE (a, rx->antennas) {
        struct row sum = pucch->format == 1 || choice->emptied
                             ? row_scale(row_at(rx->scratch + rx->at.second, a), dmrs_weights)
                             : zero_row();
        struct row row = row_mul(transformed(rx, add_dot(sum, data_weights, row_at(rows, a)), true), back);
        set_row(rows, a, row);
        measure_row(sums, row_scale(row, all_lanes(1 / sqrtf(count))));
    }
    measure_gains(sums, scaled(lanes_of_bits(WHOLE_PRB), 1 / count));
}

/* The slope of a UE that may have been missed for being late, or 0. Other UEs would leak more if it were taken out. */
INLINE float likely_slope(const struct receiver *rx, const struct measurements *sums)
{
    const float least_clarity = 3, least_slope = 0.08f;
    struct bb_complex lag = lag_of(rx, sums);
    float coherence = bb_cabs(lag) / total_of(rx, sums->power) * BB_SUBCARRIERS / (BB_SUBCARRIERS - LAG);
    float clarity = coherence * coherence * (float)((BB_SUBCARRIERS - LAG) * rx->hops * (rx->antennas - rx->nulls));
    float slope = clarity > least_clarity && !rx->claimed ? bb_carg(lag) / LAG : 0;
    return fabsf(slope) > least_slope && fabsf(slope) < MOST_SLOPE ? slope : 0;
}

STEP enum finding try_shifts(struct receiver *rx, struct bb_pucch_reception *reception)
{
    uint64_t shifts = bb_pucch_shifts(&rx->work->tables->gold, rx->pucch, rx->planned->slot);
    struct bins bins = sum_bins(rx, shifts);
    struct choice choice = choose(rx, &bins);
    unsigned used = choice.kept | choice.emptied;
    struct evidence evidence = no_evidence(rx, choice.nats, rx->hops, bb_popcount(used));
    struct measurements sums = no_measurements();
    EACH_TURN (step, rx->hops) {
        int hop = rx->hops - 1 - step;
        if (step > 0) /* the last one's bins are still there */
            despread_hop(rx, hop, shifts);
        fold_hop(rx, hop, &bins, &choice, &sums);
        add_evidence(rx, &evidence, rx->scratch + rx->at.first, all_lanes(0.28867513f));
    }
    float noise = (evidence.energy - evidence.own) / (float)(evidence.dimensions - 1);
    float leak = leak_from_neighbours(rx, &bins, choice.bin, noise) +
                 (rx->shares_shift ? COVER_LEAK * energy_of_all_covers(rx, shifts) : 0);
    enum finding finding = finding_of(&evidence, evidence.own > leak);
    if (finding == FOUND) {
        report_measurements(rx, &sums, rotated(used, (BB_SUBCARRIERS - choice.bin) % BB_SUBCARRIERS), reception);
        if (is_first_thread())
            *bb_pucch_words_in(rx->work->pucch_results, rx->planned, 0) = choice.payload;
    } else if (!rx->delayed) {
        rx->slope = likely_slope(rx, &sums);
    }
    return finding;
}

#endif
