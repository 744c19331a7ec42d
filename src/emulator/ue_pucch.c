#include "emulator/ue_pucch.h"

#include "kernels/common/tables.h"
#include "nr/pucch_format.h"
#include "slot/buffers.h"

enum { MOST_SUBCARRIERS = BB_PUCCH_MAX_PRBS * BB_SUBCARRIERS };

struct sender {
    const struct bb_pucch *pucch;
    const struct bb_gold_jumps *jumps;
    int slot;
    uint32_t words[BB_PUCCH_PARTS][(BB_MAX_UCI_BITS + 31) / 32];
    uint8_t scrambled[BB_PUCCH_MAX_CODED_BITS];
    int points_sent;
};

void bb_draw_pucch_uci(struct bb_random *random, const struct bb_pucch *pucch, struct bb_uci *uci)
{
    for (int kind = 0; kind < BB_UCI_KINDS; kind++) {
        struct bb_uci_field *field = &uci->fields[kind];
        *field = (struct bb_uci_field){.count = pucch->bits[kind], .ok = pucch->bits[kind] > 0};
        for (int i = 0; i < field->count; i++)
            if (bb_random_below(random, 2))
                bb_bit_set(field->words, i);
    }
    if (!bb_pucch_is_sent(pucch, 0))
        uci->fields[BB_UCI_SR].words[0] = 1;
}

static void concatenate(struct sender *sender, const struct bb_uci *uci)
{
    for (int kind = 0, next = 0; kind < BB_UCI_KINDS; kind++) {
        next = kind == BB_UCI_CSI2 ? 0 : next;
        for (int i = 0; i < sender->pucch->bits[kind]; i++, next++)
            if (bb_bit_at(uci->fields[kind].words, i))
                bb_bit_set(sender->words[kind == BB_UCI_CSI2], next);
    }
}

static void encode(struct sender *sender)
{
    const struct bb_pucch *pucch = sender->pucch;
    struct bb_uci_code codes[BB_PUCCH_PARTS];
    uint8_t coded[BB_PUCCH_PARTS][BB_PUCCH_MAX_CODED_BITS] = {0}, *out = sender->scrambled;
    const uint8_t *next[BB_PUCCH_PARTS] = {coded[0], coded[1]};
    bb_pucch_codes(pucch, codes);
    for (int part = 0; part < BB_PUCCH_PARTS && codes[part].bits; part++)
        bb_uci_encode(codes[part], sender->words[part], coded[part]);
    int16_t counts[BB_SYMBOLS];
    bb_pucch_multiplex(pucch, codes[0].coded_bits, counts);
    struct bb_gold gold = bb_gold_seek(sender->jumps, bb_pucch_scrambling_c_init(pucch), 0);
    BB_EACH_BIT (nth, bb_pucch_data_symbols(pucch))
        for (int i = 0; i < bb_pucch_points(pucch) * bb_pucch_bits_per_point(pucch); i++)
            *out++ = *next[i >= counts[nth]]++ ^ (uint8_t)bb_gold_next(&gold, 1);
}

static struct bb_complex next_point(struct sender *sender)
{
    int i = sender->points_sent++;
    if (bb_pucch_bits_per_point(sender->pucch) == 2)
        return bb_pucch_qpsk(sender->scrambled[2 * i] | (unsigned)sender->scrambled[2 * i + 1] << 1);
    return bb_pucch_qpsk((3u * sender->scrambled[i]) ^ (unsigned)(i % 2));
}

static struct bb_complex turn(int steps, int whole)
{
    return bb_cexpj(2 * BB_PI * (float)(steps % whole) / (float)whole);
}

static void make_sequence(const struct sender *sender, int hop, int nth, int extra_shift, struct bb_complex gain,
                          struct bb_complex *values)
{
    struct bb_base_sequence base = bb_pucch_base_sequence(sender->jumps, sender->pucch, sender->slot, hop);
    int shift = (int)(bb_pucch_shifts(sender->jumps, sender->pucch, sender->slot) >> 4 * nth & 15) + extra_shift;
    for (int n = 0; n < base.length; n++)
        values[n] =
            bb_cmul(bb_cmul(gain, turn(shift * n, BB_SUBCARRIERS)), bb_base_sequence_value(bb_low_papr(), base, n));
}

static void make_format_1(const struct sender *sender, int hop, int nth, struct bb_complex *values)
{
    const struct bb_pucch *pucch = sender->pucch;
    unsigned alike =
        bb_pucch_hop_symbols(pucch, hop) & (nth % 2 ? bb_pucch_data_symbols(pucch) : bb_pucch_dmrs_symbols(pucch));
    int length = bb_popcount(alike), m = bb_popcount(alike & bb_symbols_in(0, nth));
    struct bb_complex cover = turn(bb_pucch_1_cover(length, pucch->occ_index, m), length);
    make_sequence(sender, hop, nth, 0, nth % 2 ? bb_cmul(cover, bb_pucch_1_point(pucch, sender->words[0][0])) : cover,
                  values);
}

static void make_format_2(struct sender *sender, int hop, int nth, struct bb_complex *values)
{
    const struct bb_pucch *pucch = sender->pucch;
    struct bb_gold gold =
        bb_gold_seek(sender->jumps, bb_pucch_2_c_init(pucch, sender->slot, nth), 8 * bb_pucch_hop_prb(pucch, hop));
    for (int k = 0; k < pucch->prbs * BB_SUBCARRIERS; k++)
        values[k] = k % 3 == 1 ? bb_pucch_qpsk((unsigned)bb_gold_next(&gold, 2)) : next_point(sender);
}

/* Block-wise spreading (6.3.2.6.3), and transform precoding. */
static void make_spread_data(struct sender *sender, struct bb_complex *values)
{
    const struct bb_pucch *pucch = sender->pucch;
    int size = pucch->prbs * BB_SUBCARRIERS, points = bb_pucch_points(pucch);
    struct bb_complex spread[MOST_SUBCARRIERS], roots[MOST_SUBCARRIERS];
    for (int i = 0; i < size; i++) {
        spread[i] = i < points ? next_point(sender)
                               : bb_conj_mul(turn(pucch->occ_index, pucch->occ_length), spread[i - points]);
        roots[i] = turn(i, size);
    }
    for (int k = 0; k < size; k++) {
        struct bb_complex sum = {0};
        for (int i = 0, root = 0; i < size; i++, root -= root + k >= size ? size - k : -k)
            sum = bb_cadd(sum, bb_conj_mul(roots[root], spread[i]));
        values[k] = bb_cscale(sum, 1 / sqrtf((float)size));
    }
}

static void make_symbol(struct sender *sender, int hop, int nth, struct bb_complex *values)
{
    const struct bb_pucch *pucch = sender->pucch;
    if (pucch->format == 0)
        make_sequence(sender, hop, nth, bb_pucch_0_shift(pucch, sender->words[0][0]), bb_cmake(1, 0), values);
    else if (pucch->format == 1)
        make_format_1(sender, hop, nth, values);
    else if (pucch->format == 2)
        make_format_2(sender, hop, nth, values);
    else if (bb_pucch_dmrs_symbols(pucch) >> nth & 1)
        make_sequence(sender, hop, nth, 0, bb_cmake(1, 0), values);
    else
        make_spread_data(sender, values);
}

bool bb_ue_send_pucch(const struct bb_cell *cell, int64_t number, const struct bb_pucch *pucch,
                      const struct bb_uci *uci, struct bb_complex *grid)
{
    struct sender sender = {.pucch = pucch, .jumps = &bb_tables()->gold, .slot = bb_cell_slot_in_frame(cell, number)};
    concatenate(&sender, uci);
    if (!bb_pucch_is_sent(pucch, sender.words[0][0]))
        return false;
    if (pucch->format >= 2)
        encode(&sender);
    for (int hop = 0; hop < bb_pucch_hops(pucch); hop++)
        BB_EACH_BIT (nth, bb_pucch_hop_symbols(pucch, hop)) {
            struct bb_complex values[MOST_SUBCARRIERS];
            make_symbol(&sender, hop, nth, values);
            for (int prb = 0; prb < pucch->prbs; prb++)
                memcpy(grid + bb_grid_index(1, bb_pucch_hop_prb(pucch, hop) + prb, 0, pucch->symbol_start + nth),
                       values + prb * BB_SUBCARRIERS, BB_SUBCARRIERS * sizeof *values);
        }
    return true;
}
