/* Formats 2 to 4: decoding, and then the evidence for the codeword that was found, from all of its REs. */
#ifndef BB_KERNELS_PUCCH_CODED_H
#define BB_KERNELS_PUCCH_CODED_H

#include "kernels/pucch/combining.h"

INLINE int coded_bits_of(const struct receiver *rx)
{
    return rx->planned->codes[0].coded_bits + rx->planned->codes[1].coded_bits;
}

INLINE uint16_t *scrambling_of(const struct receiver *rx)
{
    return (uint16_t *)(rx->scratch + rx->at.scrambling);
}

/* Format 2's rows get their pilots, and zeros between them. */
STEP void make_spaced_pilots(const struct receiver *rx)
{
    const struct bb_pucch *pucch = rx->pucch;
    EACH_SHARE (nth, pucch->symbols) {
        struct bb_gold gold = bb_gold_seek(&rx->work->tables->gold, bb_pucch_2_c_init(pucch, rx->planned->slot, nth),
                                           2 * GROUPS * bb_pucch_hop_prb(pucch, nth % rx->hops));

        EACH_TURN (prb, pucch->prbs) {
            /* Pair i goes to bit 3 i. */
            unsigned bits = (unsigned)bb_gold_next(&gold, 2 * GROUPS);
            bits = (bits & 3) | (bits & 0xc) << 1 | (bits & 0x30) << 2 | (bits & 0xc0) << 3;
            set_row(sent_rows(rx, nth), prb,
                    row_scale(row_of(signs_of_bits(bits << 1, 0.70710678f), signs_of_bits(bits, 0.70710678f)),
                              lanes_of_bits(FORMAT_2_PILOTS)));
        }
    }
}

STEP void make_dmrs_symbols(const struct receiver *rx)
{
    const struct bb_gold_jumps *jumps = &rx->work->tables->gold;
    uint64_t shifts = bb_pucch_shifts(jumps, rx->pucch, rx->planned->slot);
    EACH_TURN (hop, rx->hops) {
        struct bb_base_sequence base = bb_pucch_base_sequence(jumps, rx->pucch, rx->planned->slot, hop);
        EACH_SHARE (prb, rx->pucch->prbs) {
            struct row sequence = base_row(rx, base, prb);
            EACH_OF (nth, pilot_symbols(rx, hop))
                set_row(sent_rows(rx, nth), prb, row_mul(sequence, shift_row(rx, (int)(shifts >> 4 * nth & 15))));
        }
    }
    EACH_SHARE (only, 1) {
        struct row roots = phasors_of(scaled(lane_numbers(), 1 / (float)rx->pucch->prbs));
        EACH_LANE (k, BB_PUCCH_LANES)
            prb_roots(rx)[k] = bb_cmake(LANE(roots.re, k), LANE(roots.im, k));
    }
}

STEP void make_sequences(const struct receiver *rx)
{
    if (rx->pucch->format == 2)
        make_spaced_pilots(rx);
    else
        make_dmrs_symbols(rx);
    if (is_first_thread()) {
        struct bb_gold gold = bb_gold_seek(&rx->work->tables->gold, bb_pucch_scrambling_c_init(rx->pucch), 0);
        EACH_TURN (i, bb_ceil_div(coded_bits_of(rx), BB_PUCCH_LANES))
            scrambling_of(rx)[i] = (uint16_t)bb_gold_next(&gold, BB_PUCCH_LANES);
    }
    sync_teams();
}

/* The decoders take no notice of the LLRs' scale, so it is the one that suits eight bits. False if they are all
 * zeros, or any is not a number. */
STEP bool make_llrs(const struct receiver *rx, int8_t *llrs)
{
    const float mean_llr = 28;
    float *soft = soft_bits(rx);
    int count = coded_bits_of(rx), vectors = bb_ceil_div(count, BB_PUCCH_LANES);
    EACH_THREAD (i, vectors * BB_PUCCH_LANES - count)
        soft[count + i] = 0;
    sync_teams();
    lanes sum = all_lanes(0);
    EACH_SHARE (i, vectors)
        sum = plus(sum, magnitudes(load_lanes(soft + i * BB_PUCCH_LANES)));
    float scale = mean_llr * (float)count / total_of(rx, sum);
    EACH_SHARE (i, vectors)
        store_bytes(llrs + i * BB_PUCCH_LANES,
                    times(load_lanes(soft + i * BB_PUCCH_LANES), signs_of_bits(scrambling_of(rx)[i], scale)));
    sync_teams();
    return scale > 0 && scale < INFINITY;
}

/* Between the order in which the bits are sent, and one part after the other. */
STEP void sort_parts(const struct receiver *rx, int8_t *sent, int8_t *parts, bool back, bool with_second)
{
    int per_symbol = bb_pucch_points(rx->pucch) * bb_pucch_bits_per_point(rx->pucch);
    int8_t *second = parts + rx->planned->codes[0].coded_bits;
    EACH_OF (nth, bb_pucch_data_symbols(rx->pucch)) {
        int count = rx->planned->first_counts[nth];
        EACH_THREAD (i, per_symbol) {
            int8_t *place = i < count ? parts + i : second + (i - count);
            if (back)
                sent[i] = (int8_t)(i < count || with_second ? *place : 0);
            else
                *place = sent[i];
        }
        sent += per_symbol;
        parts += count;
        second += per_symbol - count;
    }
    sync_teams();
}

struct decoding {
    bool ok, likeliest, second_ok; /* the first two as in struct bb_uci_decoded */
    float score;                   /* the first part's correlation with its LLRs, in deviations of that under noise */
};

/* The soft bits become the scrambled codeword, or 0 where it is unknown. */
STEP struct decoding decode_parts(const struct receiver *rx)
{
    const struct bb_uci_code *codes = rx->planned->codes;
    int count = codes[1].bits ? 2 : 1;
    int8_t *llrs = (int8_t *)rx->scratch + rx->at.llrs, *parts = llrs + (count - 1) * whole_lines(coded_bits_of(rx));
    bool has_llrs = make_llrs(rx, llrs);
    if (count == 2)
        sort_parts(rx, llrs, parts, false, true);
    struct decoding decoding = {false, false, false, 0};
    EACH_TURN (part, count) {
        struct bb_uci_decoded decoded = decode_part(rx->work, codes[part], parts + part * codes[0].coded_bits,
                                                    bb_pucch_words_in(rx->work->pucch_results, rx->planned, part),
                                                    rx->scratch, rx->scratch + rx->at.across);
        decoding.second_ok = part == 1 && decoded.ok;
        if (part == 0) {
            decoding.ok = decoded.ok && has_llrs;
            decoding.likeliest = decoded.likeliest;
            decoding.score = (float)decoded.correlation / sqrtf(decoded.energy);
        }
    }
    if (count == 2)
        sort_parts(rx, llrs, parts, true, decoding.second_ok);
    EACH_SHARE (i, bb_ceil_div(coded_bits_of(rx), BB_PUCCH_LANES))
        store_lanes(soft_bits(rx) + i * BB_PUCCH_LANES,
                    times(load_bytes(llrs + i * BB_PUCCH_LANES), signs_of_bits(scrambling_of(rx)[i], 0.70710678f)));
    sync_teams();
    return decoding;
}

/* despread_symbols backwards. */
STEP void spread_symbols(const struct receiver *rx)
{
    const struct bb_pucch *pucch = rx->pucch;
    int prbs = pucch->prbs, points = bb_pucch_points(pucch), per_row = points / prbs;
    int items = prbs * bb_popcount(bb_pucch_data_symbols(pucch));
    bool bpsk = bb_pucch_bits_per_point(pucch) == 1;
    const float *soft = soft_bits(rx);
    char *rows = rx->scratch + rx->at.spread;
    EACH_SHARE (item, items) {
        struct row row = zero_row();
        EACH_LANE (k, per_row) {
            int i = item / prbs * points + item % prbs + k * prbs;
            LANE(row.re, k) = !bpsk ? soft[2 * i] : i % 2 ? -soft[i] : soft[i];
            LANE(row.im, k) = soft[bpsk ? i : 2 * i + 1];
        }
        set_row(rows, item, row_mul(transformed(rx, row, false), row_conj(twiddles_of(item % prbs, prbs))));
    }
    sync_teams();
    lanes gains = scaled(lanes_of_bits(comb_of(pucch)), BB_SUBCARRIERS / ((float)per_row * sqrtf((float)prbs)));
    EACH_SHARE (item, items)
        set_row(sent_rows(rx, data_symbol(pucch, item / prbs)), item % prbs,
                row_scale(between_rows(rx, rows + (item - item % prbs) * ROW_BYTES, item % prbs, false), gains));
}

/* Completes the rows of `sent` with the codeword. */
STEP void remodulate(const struct receiver *rx)
{
    if (rx->pucch->format > 2)
        spread_symbols(rx);
    else
        EACH_SHARE (i, rx->pucch->symbols * rx->pucch->prbs)
            set_row(sent_rows(rx, 0), i,
                    row_add(row_scale(row_at(sent_rows(rx, 0), i), lanes_of_bits(FORMAT_2_PILOTS)),
                            load_values(soft_bits(rx) + i * BB_PUCCH_LANES, FORMAT_2_DATA)));
    sync_teams();
}

/* Adds a PRB, with the signal taken out, to the `second` rows. Returns the energy that was sent on each subcarrier. */
INLINE lanes fold_prb(const struct receiver *rx, struct hop hop, int prb, bool begins, struct measurements *sums)
{
    unsigned shared = rx->claimed ? hop.pilots : 0;
    /* A wide PUCCH is measured well enough on six to eight of its PRBs. Only those need rows of their own. */
    bool measured = rx->pucch->prbs < 12 || prb % 2 == 0, apart = measured && !begins;
    void *chunk = rx->scratch + rx->at.second, *rows = apart ? rx->scratch + rx->at.first : chunk;
    lanes sent = all_lanes(0);
    EACH_OF (nth, hop.symbols)
        sent = add_power(sent, row_at(sent_rows(rx, nth), prb));
    if (shared) {
        correlate(rx, hop, shared, prb, true, rows);
        remove_neighbours(rx, rows);
    }
    correlate(rx, hop, hop.symbols & ~shared, prb, (begins || apart) && !shared, rows);
    if (rx->nulls)
        apply_nulls(rx, hop.index, rows);
    EACH_SHARE (a, apart ? rx->antennas : 0)
        set_row(chunk, a, row_add(row_at(chunk, a), row_at(rows, a)));
    if (!measured)
        return sent;
    lanes gains = over(lanes_of_bits(WHOLE_PRB), plus(sent, all_lanes(1e-6f)));
    EACH_SHARE (a, rx->antennas)
        measure_row(sums, row_scale(row_at(rows, a), gains));
    measure_gains(sums, gains);
    return sent;
}

/* A chunk is the PRBs over which a channel is about the same: 720 kHz. */
INLINE int chunk_prbs(const struct receiver *rx)
{
    return bb_max(60 / rx->work->cell.scs_khz, 1);
}

STEP void fold_hops(const struct receiver *rx, struct evidence *evidence, struct measurements *result)
{
    struct measurements sums = no_measurements();
    void *chunk = rx->scratch + rx->at.second;
    int prbs = rx->pucch->prbs, chunks = bb_ceil_div(prbs, chunk_prbs(rx));
    EACH_TURN (index, rx->hops) {
        struct hop hop = hop_of(rx, index);
        for (int i = 1, prb = 0; i <= chunks; i++) {
            lanes sent = all_lanes(0);
            for (int first = prb; prb * chunks < i * prbs; prb++)
                sent = plus(sent, fold_prb(rx, hop, prb, prb == first, &sums));
            lanes amplitudes = roots_of(sent), whitening = over(all_lanes(1), plus(amplitudes, all_lanes(1e-6f)));
            EACH_SHARE (a, rx->antennas)
                set_row(chunk, a, row_scale(row_at(chunk, a), whitening));
            add_evidence(rx, evidence, chunk, scaled(amplitudes, 1 / sqrtf(sum_of_lanes(sent))));
        }
    }
    *result = sums;
}

/* Noise has one try for each codeword. A CRC of 11 bits stops enough of it alone, so that needs little evidence. The
 * margin is for an interferer with QPSK, which matches a short codeword more often than noise does. */
INLINE float codeword_nats(struct bb_uci_code code)
{
    return 0.25f + NATS_PER_BIT * (float)(bb_uci_crc_bits(code.bits) > 6 ? 11 : code.bits);
}

/* Scrambling gives the LLRs of any noise random signs, so their correlation is a second test. It sees all of a long
 * PUCCH's REs apart, and thus finds more than the first one does when there are many bits and few antennas. */
INLINE float score_surprise(float score)
{
    return score * score / 2 + logf(2.5066f * score);
}

STEP enum finding try_codeword(const struct receiver *rx, const struct survey *survey,
                               struct bb_pucch_reception *reception)
{
    const struct bb_uci_code *codes = rx->planned->codes;
    make_soft_bits(rx, survey);
    struct decoding decoding = decode_parts(rx);
    unsigned kept = WHOLE_PRB & ~rx->claimed;
    remodulate(rx);

    struct evidence evidence =
        no_evidence(rx, codeword_nats(codes[0]) + (decoding.second_ok ? codeword_nats(codes[1]) : 0),
                    rx->hops * bb_ceil_div(rx->pucch->prbs, chunk_prbs(rx)), bb_popcount(kept));
    struct measurements sums;
    fold_hops(rx, &evidence, &sums);
    /* Each try gives noise another chance to pass the long CRC, so in the later ones only the best path has one. */
    bool plausible = decoding.ok && (!rx->tries || bb_uci_crc_bits(codes[0].bits) <= 6 || decoding.likeliest);
    enum finding finding = finding_of(&evidence, plausible);
    if (plausible && bb_uci_is_polar(codes[0]) && score_surprise(decoding.score) > evidence.needed)
        finding = FOUND;
    if (finding == FOUND) {
        report_measurements(rx, &sums, kept, reception);
        if (is_first_thread())
            reception->second_ok = decoding.second_ok;
    }
    return finding;
}

#endif
