#include "kernels/sch/cpu/scrambling_avx2.h"

#include "kernels/sch/cpu/scrambling.h"

enum { WIDTH = 32 };

void bb_extend_gold_avx2(uint64_t *words, int count)
{
    for (int done = BB_GOLD_HISTORY; done < count; done += BB_GOLD_STRIDE) {
        __m256i *v = (__m256i *)(words + done - BB_GOLD_HISTORY);
        v[62] = v[0] ^ v[1] ^ v[2] ^ v[4] ^ v[5] ^ v[6] ^ v[32] ^ v[33];
    }
}

UNROLLED void scramble(const uint8_t *sequence, int bits, int symbols, uint8_t *qam_indices)
{
    for (; symbols >= WIDTH; symbols -= WIDTH, qam_indices += WIDTH, sequence += bits * WIDTH / 8)
        store_bytes(qam_indices, load_bytes(qam_indices) ^ spread_sequence(sequence, 0, bits));
    bb_scramble_plain(sequence, bits, symbols, qam_indices);
}

void bb_scramble_avx2(const uint8_t *sequence, int bits_per_symbol, int symbols, uint8_t *qam_indices)
{
    if (bits_per_symbol == 8)
        scramble(sequence, 8, symbols, qam_indices);
    else if (bits_per_symbol == 6)
        scramble(sequence, 6, symbols, qam_indices);
    else
        scramble(sequence, bits_per_symbol, symbols, qam_indices);
}
