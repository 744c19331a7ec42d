#include "nr/ssb.h"

#include "nr/dci.h"

enum { MESSAGE_BITS = 8 * BB_SSB_PAYLOAD_BYTES, PAYLOAD_BITS = MESSAGE_BITS + 8 };

/* G(j) of TS 38.212 table 7.1.1-1. It lists the places of the SFN's ten bits, of the half frame's, of the three that
 * the block's index may take, and then of the rest. */
static const uint8_t places[PAYLOAD_BITS] = {16, 23, 18, 17, 8,  30, 10, 6,  24, 7,  0,  5,  3,  2,  1,  4,
                                             9,  11, 12, 13, 14, 15, 19, 20, 21, 22, 25, 26, 27, 28, 29, 31};
enum { SFN_LOW = 6, SFN_THIRD_LAST = 7, SFN_SECOND_LAST = 8, HALF_FRAME = 10, INDEX = 11, OTHER = 14 };

/* TS 38.212 7.1.1. Bits 1 to 6 of the message are the top of the SFN. */
static void make_payload(const struct bb_ssb *ssb, int sfn, int half_frame, uint8_t payload[PAYLOAD_BITS])
{
    for (int i = 0, other = OTHER; i < MESSAGE_BITS; i++)
        payload[places[i >= 1 && i <= SFN_LOW ? i - 1 : other++]] = ssb->payload[i / 8] >> (7 - i % 8) & 1;
    for (int i = 0; i < 4; i++)
        payload[places[SFN_LOW + i]] = sfn >> (3 - i) & 1;
    payload[places[HALF_FRAME]] = (uint8_t)half_frame;
    int last = ssb->l_max == 64 ? ssb->index >> 3 : ssb->k_ssb >> 4 << 2;
    for (int i = 0; i < 3; i++)
        payload[places[INDEX + i]] = last >> (2 - i) & 1;
}

/* TS 38.212 7.1.2. What a UE needs to find the sequence's phase, and the block's place in time, stay as they are. */
static void scramble_payload(const struct bb_ssb *ssb, int pci, int sfn, const struct bb_gold_jumps *jumps,
                             uint8_t payload[PAYLOAD_BITS])
{
    uint32_t spared = 1u << places[SFN_THIRD_LAST] | 1u << places[SFN_SECOND_LAST] | 1u << places[HALF_FRAME];
    for (int i = 0; ssb->l_max == 64 && i < 3; i++)
        spared |= 1u << places[INDEX + i];
    int length = PAYLOAD_BITS - bb_popcount(spared);
    struct bb_gold gold = bb_gold_seek(jumps, (uint32_t)pci, (sfn >> 1 & 3) * length);
    for (int i = 0; i < PAYLOAD_BITS; i++)
        if (!(spared >> i & 1))
            payload[i] ^= (uint8_t)bb_gold_next(&gold, 1);
}

static void make_gold(const struct bb_gold_jumps *jumps, int seed, int position, uint32_t *words, int count)
{
    struct bb_gold gold = bb_gold_seek(jumps, (uint32_t)seed, position);
    for (int i = 0; i < count; i++)
        words[i] = (uint32_t)bb_gold_next(&gold, 32);
}

/* TS 38.211 7.4.2: adds x((n + shift) mod 127), where x(i + 7) = x(i + tap) + x(i) and `state` has x(0) in bit 0.
 * Squaring its polynomial gives x(i + 7 s) = x(i + tap s) + x(i) for any power of two s, so the bits that are known
 * give ever more at a time. */
static void add_m_sequence(unsigned state, int tap, int shift, uint32_t *words)
{
    __extension__ typedef unsigned __int128 wide;
    wide x = state;
    for (int known = 7, step = 1; known < BB_SYNC_LENGTH; step *= known >= 14 * step ? 2 : 1) {
        int count = (7 - tap) * step, from = known - 7 * step;
        x |= ((x >> from ^ x >> (from + tap * step)) & (((wide)1 << count) - 1)) << known;
        known += count;
    }
    const wide all = ((wide)1 << BB_SYNC_LENGTH) - 1;
    x = ((x & all) >> shift | x << (BB_SYNC_LENGTH - shift)) & all;
    for (int i = 0; i < 4; i++)
        words[i] ^= (uint32_t)(x >> 32 * i);
}

struct bb_ssb_place bb_ssb_place_of(const struct bb_ssb *ssb)
{
    int first = ssb->subcarrier_start / BB_SUBCARRIERS, subcarriers = BB_SSB_SUBCARRIERS << ssb->double_spacing;
    return (struct bb_ssb_place){
        bb_symbols_in(ssb->symbol_start, ssb->symbol_start + (BB_SSB_SYMBOLS >> ssb->double_spacing)), first,
        bb_ceil_div(ssb->subcarrier_start + subcarriers, BB_SUBCARRIERS) - first, subcarriers};
}

double bb_ssb_half_phase(const struct bb_cell *cell, int64_t number, int symbol, int half)
{
    int64_t rate = (int64_t)cell->fft_size * cell->scs_khz * 1000;
    return bb_cell_carrier_phase(cell, number, symbol) -
           2 * M_PI * (double)(cell->carrier_hz % rate * bb_ssb_half_shift(cell, half) % rate) / (double)rate;
}

void bb_ssb_encode(const struct bb_ssb *ssb, int pci, int sfn, int half_frame, const struct bb_gold_jumps *jumps,
                   const struct bb_dci_tables *codes, struct bb_ssb_bits *bits)
{
    *bits = (struct bb_ssb_bits){.dmrs_shift = pci % 4};
    int group = pci / 3, sector = pci % 3; /* N_ID^(1) and N_ID^(2) */
    add_m_sequence(0x76, 4, 43 * sector, bits->pss);
    add_m_sequence(1, 4, 15 * (group / 112) + 5 * sector, bits->sss);
    add_m_sequence(1, 1, group % 112, bits->sss);

    /* TS 38.211 7.4.1.4.1. */
    int low_index = ssb->index % 8, timing = 1 + low_index + (ssb->l_max == 4 ? 4 * half_frame : 0);
    make_gold(jumps, (timing * (pci / 4 + 1) << 11) + (timing << 6) + pci % 4, 0, bits->dmrs, BB_COUNT(bits->dmrs));

    uint8_t payload[PAYLOAD_BITS];
    make_payload(ssb, sfn, half_frame, payload);
    scramble_payload(ssb, pci, sfn, jumps, payload);
    /* TS 38.212 7.1.3 to 7.1.5 are the code of a DCI of as many bits, whose CRC has no mask. */
    struct bb_dci block = {.count = PAYLOAD_BITS, .level = BB_PBCH_BITS / BB_CCE_BITS};
    for (int i = 0; i < PAYLOAD_BITS; i++)
        block.words[0] |= (uint32_t)payload[i] << i;
    uint32_t buffer[BB_DCI_BUFFER_WORDS];
    bb_dci_encode(codes, &block, buffer);
    /* TS 38.211 7.3.3.1. */
    make_gold(jumps, pci, low_index * BB_PBCH_BITS, bits->pbch, BB_COUNT(bits->pbch));
    for (int i = 0; i < BB_COUNT(bits->pbch); i++)
        bits->pbch[i] ^= bb_dci_sent_bits(codes, &block, buffer, 32 * i);
}
