#include "kernels/sch/cpu/scrambling.h"

#include <endian.h>
#include <string.h>

void bb_extend_gold_plain(uint64_t *words, int count)
{
    enum { S = BB_GOLD_STRIDE };
    for (uint64_t *w = words; w + BB_GOLD_HISTORY < words + count; w += S)
        for (int i = 0; i < S; i++)
            w[62 * S + i] = w[i] ^ w[S + i] ^ w[2 * S + i] ^ w[4 * S + i] ^ w[5 * S + i] ^ w[6 * S + i] ^
                            w[32 * S + i] ^ w[33 * S + i];
}

void bb_make_gold_sequence(const struct bb_cpu *cpu, uint32_t c_init, int start, int bits,
                           struct bb_scrambling_sequence *sequence)
{
    struct bb_gold gold = bb_gold_seek(&bb_tables()->gold, c_init, start);
    for (int bit = 0, stepped = bb_min(bits, 64 * BB_GOLD_HISTORY); bit < stepped; bit += BB_GOLD_STEP) {
        uint64_t word = htole64(bb_gold_next(&gold, BB_GOLD_STEP));
        memcpy((char *)sequence->words + bit / 8, &word, sizeof word);
    }
    cpu->loops->extend_gold(sequence->words, bb_ceil_div(bits, 64));
}

void bb_make_scrambling_sequence(const struct bb_cpu *cpu, const struct bb_user *user, int first, int end,
                                 struct bb_scrambling_sequence *sequence)
{
    int start = bb_code_block_start(&user->transport, first);
    bb_make_gold_sequence(cpu, bb_scrambling_c_init(&user->grant), start,
                          bb_code_block_start(&user->transport, end) - start, sequence);
}

void bb_scramble_plain(const uint8_t *sequence, int bits_per_symbol, int symbols, uint8_t *qam_indices)
{
    for (int i = 0, bit = 0; i < symbols; i++, bit += bits_per_symbol)
        qam_indices[i] ^=
            (uint8_t)((sequence[bit / 8] | sequence[bit / 8 + 1] << 8) >> bit % 8 & ((1 << bits_per_symbol) - 1));
}
