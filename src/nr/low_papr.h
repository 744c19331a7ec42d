/* The low-PAPR base sequences of TS 38.211 5.2.2, of every length. Pure functions; the inline ones also run on a GPU.
 */
#ifndef BB_NR_LOW_PAPR_H
#define BB_NR_LOW_PAPR_H

#include "base/complex.h"

enum { BB_LOW_PAPR_GROUPS = 30, BB_LOW_PAPR_TABLED = 24 /* the longest that comes from a table */ };

/* Tables 5.2.2.2-1 to -4: the sequences of 6, 12, 18 and 24 values, in quarters of pi. */
struct bb_low_papr {
    int8_t phi[BB_LOW_PAPR_TABLED / 6][BB_LOW_PAPR_GROUPS][BB_LOW_PAPR_TABLED];
};

const struct bb_low_papr *bb_low_papr(void);

struct bb_base_sequence {
    int16_t length, group;
    int16_t prime, root; /* N_ZC and q; 0 for one from a table */
};

/* N_ZC: the largest prime below a length of 36 or more. */
BB_INLINE int bb_prime_below(int length)
{
    int prime = (length - 2) | 1;
    for (int divisor = 3; divisor * divisor <= prime; divisor += 2)
        if (prime % divisor == 0) {
            prime -= 2;
            divisor = 1;
        }
    return prime;
}

/* The length is a multiple of 6. `group` is u, and `number` is v, which counts only from a length of 72. */
BB_INLINE struct bb_base_sequence bb_base_sequence_of(int length, int group, int number)
{
    int prime = length <= BB_LOW_PAPR_TABLED ? 0 : length == 30 ? 31 : bb_prime_below(length);
    int twice = 2 * prime * (group + 1) / 31, root = (twice + 1) / 2;
    if (number && length >= 72)
        root += twice % 2 ? -1 : 1;
    struct bb_base_sequence sequence = {(int16_t)length, (int16_t)group, (int16_t)prime, (int16_t)root};
    return sequence;
}

/* The phase of value `n`, in cycles, between -1 and 1. */
BB_INLINE float bb_base_sequence_cycles(const struct bb_low_papr *tables, struct bb_base_sequence sequence, int n)
{
    if (!sequence.prime)
        return (float)tables->phi[sequence.length / 6 - 1][sequence.group][n] / 8; /* NOLINT(*-division): an index */
    int m = (n + (sequence.length == 30)) % sequence.prime;
    int steps = m * (m + 1) / 2 % sequence.prime * sequence.root % sequence.prime;
    return -(float)steps / (float)sequence.prime;
}

BB_INLINE struct bb_complex bb_base_sequence_value(const struct bb_low_papr *tables, struct bb_base_sequence sequence,
                                                   int n)
{
    return bb_cexpj(2 * BB_PI * bb_base_sequence_cycles(tables, sequence, n));
}

#endif
