#include "emulator/ue_pusch.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/pdsch/cpu/stages.h"
#include "kernels/pusch/low_papr_dmrs.h"
#include "kernels/pusch/uci.h"

struct bb_ue_pusch {
    uint8_t *qam_indices, *data; /* a byte for each modulation symbol */
    uint8_t *coded;              /* a byte for each coded bit of a part of the UCI */
    struct bb_complex turns[BB_MAX_DFT_SIZE], samples[BB_MAX_DFT_SIZE], subcarriers[BB_MAX_DFT_SIZE];
};

struct bb_ue_pusch *bb_ue_pusch_create(int prbs)
{
    size_t points = (size_t)prbs * BB_PRB_ELEMENTS * BB_MAX_USER_LAYERS + BB_CACHE_LINE;
    struct bb_ue_pusch *ue = calloc(1, sizeof *ue);
    if (ue && (ue->qam_indices = malloc(points)) && (ue->data = malloc(points)) && (ue->coded = malloc(8 * points)))
        return ue;
    bb_ue_pusch_destroy(ue);
    return NULL;
}

void bb_ue_pusch_destroy(struct bb_ue_pusch *ue)
{
    if (!ue)
        return;
    free(ue->qam_indices);
    free(ue->data);
    free(ue->coded);
    free(ue);
}

/* Scrambles, or descrambles, the modulation symbols from `first` up to `end`. */
static void scramble(const struct bb_user *user, int first, int end, uint8_t *qam_indices)
{
    int bits = user->transport.bits_per_symbol;
    struct bb_gold gold = bb_gold_seek(&bb_tables()->gold, bb_scrambling_c_init(&user->grant), first * bits);
    for (int i = first; i < end; i++)
        qam_indices[i] ^= (uint8_t)bb_gold_next(&gold, bits);
}

/* The encoder has left the data where a receiver moves it. The whole is scrambled again for its true places. */
static void place_data(struct bb_ue_pusch *ue, const struct bb_user *user)
{
    int layers = user->transport.layers, points = bb_pusch_first_re(&user->pusch, BB_SYMBOLS) * layers;
    memset(ue->qam_indices, 0, (size_t)points);
    if (user->transport.blocks)
        scramble(user, user->transport.first_bit / user->transport.bits_per_symbol, points, ue->data);
    for (int symbol = 0; user->transport.blocks && symbol < BB_SYMBOLS; symbol++) {
        struct bb_data_move move = bb_data_move_of(user, symbol);
        struct bb_uci_combs combs = bb_uci_combs_of(&user->pusch.layout, symbol);
        for (int nth = 0; nth < move.count; nth++)
            memcpy(ue->qam_indices + (move.from + bb_data_re(&combs, nth)) * layers,
                   ue->data + (move.to + nth) * layers, (size_t)layers);
    }
    scramble(user, 0, points, ue->qam_indices);
}

static void place_part(struct bb_ue_pusch *ue, const struct bb_user *user, enum bb_ulsch_part part,
                       const uint32_t *words)
{
    const struct bb_uci_layout *layout = &user->pusch.layout;
    int layers = user->transport.layers, bits = user->transport.bits_per_symbol;
    const uint8_t *coded = ue->coded;
    bb_uci_encode(bb_pusch_uci_code(user, part), words, ue->coded);
    for (int symbol = 0, first_re = 0; symbol < BB_SYMBOLS; first_re += layout->symbols[symbol++].res) {
        struct bb_uci_combs combs = bb_uci_combs_of(layout, symbol);
        for (int nth = 0; nth < layout->symbols[symbol].taken[part]; nth++) {
            int first = (first_re + bb_uci_re(&combs, part, nth)) * layers;
            struct bb_gold gold = bb_gold_seek(&bb_tables()->gold, bb_scrambling_c_init(&user->grant), first * bits);
            for (int layer = 0; layer < layers; layer++, coded += bits)
                ue->qam_indices[first + layer] =
                    (uint8_t)bb_uci_scrambled(coded, bits, (unsigned)bb_gold_next(&gold, bits));
        }
    }
}

/* HARQ-ACK goes last, since it may puncture. Where the standard pads it to two bits, it is always sent. */
static void multiplex(struct bb_ue_pusch *ue, const struct bb_user *user, const struct bb_uci *uci)
{
    const struct bb_uci_layout *layout = &user->pusch.layout;
    const struct bb_uci_field *harq = &uci->fields[BB_UCI_HARQ];
    int harq_bits = user->grant.uci.harq_bits;
    place_data(ue, user);
    for (enum bb_ulsch_part part = BB_ULSCH_CSI1; part <= BB_ULSCH_CSI2; part++)
        if (layout->bits[part])
            place_part(ue, user, part, uci->fields[bb_ulsch_kind(part)].words);
    uint32_t few = harq->count ? harq->words[0] & ((1u << bb_min(harq_bits, 2)) - 1) : 0;
    if (harq_bits > 2)
        place_part(ue, user, BB_ULSCH_HARQ, harq->words);
    else if ((harq_bits && harq->count) || bb_harq_is_padded(&user->grant))
        place_part(ue, user, BB_ULSCH_HARQ, &few);
}

/* The DFT of `size` values that lie `step` apart, by splitting off its least factor. turns[step] is its twiddle. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each factor */
static void dft(const struct bb_complex *in, int size, int step, const struct bb_complex *turns, struct bb_complex *out)
{
    if (size == 1) {
        *out = *in;
        return;
    }
    int radix = size % 2 == 0 ? 2 : size % 3 == 0 ? 3 : 5, rest = size / radix;
    for (int r = 0; r < radix; r++)
        dft(in + r * step, rest, step * radix, turns, out + r * rest);
    for (int k = 0; k < rest; k++) {
        struct bb_complex sums[5] = {0};
        for (int q = 0; q < radix; q++)
            for (int r = 0; r < radix; r++)
                sums[q] = bb_cadd(sums[q], bb_cmul(out[r * rest + k], turns[r * (k + q * rest) % size * step]));
        for (int q = 0; q < radix; q++)
            out[k + q * rest] = sums[q];
    }
}

static void make_samples(struct bb_ue_pusch *ue, const struct bb_user *user, int symbol)
{
    const struct bb_grant *grant = &user->grant;
    int bits = user->transport.bits_per_symbol, first = bb_pusch_first_re(&user->pusch, symbol);
    bool has_ptrs = user->pusch.ptrs_symbols >> symbol & 1;
    for (int nth = 0; nth < user->pusch.layout.symbols[symbol].res; nth++) {
        int index = ue->qam_indices[first + nth];
        ue->samples[has_ptrs ? bb_data_sample(grant, nth) : nth] =
            bits == 1 ? bb_pi2_bpsk(index, first + nth) : bb_tables()->points[bits / 2 - 1][index];
    }
    uint32_t signs = has_ptrs ? bb_ptrs_signs(&bb_tables()->gold, grant, user->pusch.ptrs_c_init) : 0;
    for (int group = 0; has_ptrs && group < grant->ptrs.groups; group++)
        for (int i = 0; i < grant->ptrs.group_samples; i++)
            ue->samples[bb_ptrs_group_start(grant, group) + i] = bb_ptrs_sample(grant, signs, bits, group, i);
}

/* The grid has been cleared. */
static void precode(struct bb_ue_pusch *ue, const struct bb_user *segment, struct bb_complex *grid)
{
    const struct bb_grant *grant = &segment->grant;
    int size = grant->prbs * BB_SUBCARRIERS;
    grid += bb_grid_index(1, grant->prb_start, 0, 0);
    for (int i = 0; i < size; i++)
        ue->turns[i] = bb_cexpj(-2 * BB_PI * (float)i / (float)size);
    BB_EACH_BIT (symbol, bb_grant_symbols(grant) & ~bb_dmrs_symbols(grant)) {
        make_samples(ue, segment, symbol);
        dft(ue->samples, size, 1, ue->turns, ue->subcarriers);
        for (int k = 0; k < size; k++)
            grid[bb_grid_index(1, k / BB_SUBCARRIERS, 0, symbol) + k % BB_SUBCARRIERS] =
                bb_cscale(ue->subcarriers[k], 1 / sqrtf((float)size));
    }
    for (int nth = 0; nth < segment->dmrs_sent; nth++) {
        struct bb_base_sequence sequence = bb_low_papr_dmrs(bb_tables(), segment, nth);
        for (int n = 0; n < sequence.length; n++)
            grid[bb_grid_index(1, n / BB_LOW_PAPR_PILOTS, 0, segment->dmrs_symbol[nth]) +
                 bb_dmrs_subcarrier(1, bb_user_cdm_group(segment), n % BB_LOW_PAPR_PILOTS)] =
                bb_cscale(bb_base_sequence_value(&bb_tables()->low_papr, sequence, n),
                          (float)M_SQRT2 * (float)bb_dmrs_occ(1, grant->dmrs.ports[0], n, nth % grant->dmrs.length));
    }
}

void bb_ue_pusch_send(struct bb_ue_pusch *ue, const struct bb_cpu *cpu, const struct bb_plan *plan,
                      const struct bb_user *user, const uint8_t *bytes, const struct bb_uci *uci,
                      struct bb_complex *grid)
{
    bool has_uci = bb_grant_has_uci(&user->grant);
    int layers = user->transport.layers;
    bb_encode_user(cpu, user, bytes, (struct bb_range){.count = user->transport.blocks},
                   has_uci ? ue->data : ue->qam_indices);
    if (has_uci)
        multiplex(ue, user, uci);
    BB_EACH_SEGMENT (segment, plan, user)
        if (segment->grant.symbols < BB_SYMBOLS || user->grant.transform_precoding)
            memset(grid + bb_grid_index(layers, segment->grant.prb_start, 0, 0), 0,
                   bb_grid_index(layers, segment->grant.prbs, 0, 0) * sizeof *grid);
    BB_EACH_SEGMENT (segment, plan, user) {
        const struct bb_grant *grant = &segment->grant;
        if (grant->transform_precoding)
            precode(ue, segment, grid);
        else
            bb_modulate_user(cpu, plan, segment, ue->qam_indices,
                             (struct bb_range){grant->prb_start, grant->prbs, grant->symbol_start, grant->symbols},
                             grid);
    }
}
