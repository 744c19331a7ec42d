/* Data scrambling, and long stretches of its Gold sequence (TS 38.211 5.2.1, 6.3.1.1, 7.3.1.1). Any thread.
 *
 * The Gold sequence is the sum of two m-sequences. It obeys the product of their polynomials, and so also its 256th
 * power, whose taps are whole vectors apart. Once 62 vectors are known, each further one is the sum of eight earlier
 * ones. */
#ifndef BB_KERNELS_SCH_CPU_SCRAMBLING_H
#define BB_KERNELS_SCH_CPU_SCRAMBLING_H

#include "kernels/common/cpu/cpu.h"

enum { BB_GOLD_STRIDE = 4, BB_GOLD_HISTORY = 62 * BB_GOLD_STRIDE }; /* in words */

/* Room for all of one user's, with words to spare. */
struct bb_scrambling_sequence {
    _Alignas(BB_CACHE_LINE) uint64_t words[BB_GOLD_MAX_BITS / 64 + 4 * BB_GOLD_STRIDE];
};

/* Some bits from `start` on. The first is bit 0 of the first byte. */
void bb_make_gold_sequence(const struct bb_cpu *cpu, uint32_t c_init, int start, int bits,
                           struct bb_scrambling_sequence *sequence);

/* Those of a user's code blocks from `first` to before `end`. */
void bb_make_scrambling_sequence(const struct bb_cpu *cpu, const struct bb_user *user, int first, int end,
                                 struct bb_scrambling_sequence *sequence);

/* From BB_GOLD_HISTORY words to `count`, or up to three more. */
void bb_extend_gold_plain(uint64_t *words, int count);
void bb_extend_gold_avx2(uint64_t *words, int count);

/* `sequence` has its first bit in bit 0, and 63 bytes to spare. */
void bb_scramble_plain(const uint8_t *sequence, int bits_per_symbol, int symbols, uint8_t *qam_indices);
void bb_scramble_avx2(const uint8_t *sequence, int bits_per_symbol, int symbols, uint8_t *qam_indices);

#endif
