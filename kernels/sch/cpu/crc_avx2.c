/* Sixteen bytes are folded onto later ones by multiplying each half with a power of x modulo the polynomial, which
 * leaves the remainder as it is. The tables then finish the last sixteen. */
#include <pthread.h>
#include <string.h>

#include "kernels/common/cpu/avx2.h"
#include "kernels/common/cpu/cpu.h"

enum { WORD = 16, CHAINS = 4, ROUND = CHAINS * WORD };

static __m128i by_word[BB_CRC_KINDS], by_round[BB_CRC_KINDS], by_two_rounds[BB_CRC_KINDS];

static __m128i powers_for(enum bb_crc kind, int bytes)
{
    uint32_t low = 1, high = 1;
    for (int bit = 0; bit < 8 * bytes + 64; bit++) {
        low = bit < 8 * bytes ? bb_crc_shift(kind, low) : low;
        high = bb_crc_shift(kind, high);
    }
    return _mm_set_epi64x(high, low);
}

static void make_powers(void)
{
    for (enum bb_crc kind = 0; kind < BB_CRC_KINDS; kind++) {
        by_word[kind] = powers_for(kind, WORD);
        by_round[kind] = powers_for(kind, ROUND);
        by_two_rounds[kind] = powers_for(kind, 2 * ROUND);
    }
}

UNROLLED __m128i reversed(__m128i word)
{
    return _mm_shuffle_epi8(word, _mm_setr_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0));
}

UNROLLED __m128i word_at(const uint8_t *bytes, int index)
{
    return reversed(_mm_loadu_si128((const __m128i *)bytes + index));
}

UNROLLED __m128i fold(__m128i word, __m128i powers, __m128i later)
{
    return _mm_clmulepi64_si128(word, powers, 0x00) ^ _mm_clmulepi64_si128(word, powers, 0x11) ^ later;
}

#ifdef __x86_64__
#define WIDE __attribute__((target("vpclmulqdq")))

WIDE UNROLLED __m256i fold_two(__m256i words, __m256i powers, __m256i later)
{
    return _mm256_clmulepi64_epi128(words, powers, 0x00) ^ _mm256_clmulepi64_epi128(words, powers, 0x11) ^ later;
}

UNROLLED __m256i words_at(const uint8_t *bytes, int index)
{
    return _mm256_shuffle_epi8(
        load_bytes(bytes + index * WORD),
        _mm256_broadcastsi128_si256(reversed(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))));
}

/* Folds in an odd number of rounds, two at a time, for processors that multiply two words at once. */
static WIDE void fold_rounds_wide(enum bb_crc kind, __m128i chains[CHAINS], const uint8_t *bytes, size_t rounds)
{
    __m256i wide[CHAINS] = {_mm256_set_m128i(chains[1], chains[0]), _mm256_set_m128i(chains[3], chains[2]),
                            words_at(bytes, 0), words_at(bytes, 2)};
    __m256i powers = _mm256_broadcastsi128_si256(by_two_rounds[kind]);
    for (size_t round = 1; round < rounds; round += 2)
        EACH (i, CHAINS)
            wide[i] = fold_two(wide[i], powers, words_at(bytes + round * ROUND, 2 * i));
    EACH (i, 2)
        store_bytes(chains + 2 * i, fold_two(wide[i], _mm256_broadcastsi128_si256(by_round[kind]), wide[2 + i]));
}
#endif

uint32_t bb_crc_avx2(enum bb_crc kind, const uint8_t *bytes, size_t count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (count < ROUND)
        return bb_crc(kind, bytes, count);
    pthread_once(&once, make_powers);
    uint8_t head[ROUND] = {0}; /* zeros in front change no CRC */
    memcpy(head + ROUND - count % ROUND, bytes, count % ROUND);
    __m128i chains[CHAINS], powers = by_round[kind];
    for (int i = 0; i < CHAINS; i++)
        chains[i] = word_at(head, i);
    size_t done = count % ROUND;
#ifdef __x86_64__
    size_t rounds = count / ROUND;
    if (rounds > 4 && __builtin_cpu_supports("vpclmulqdq")) {
        rounds -= 1 - rounds % 2;
        fold_rounds_wide(kind, chains, bytes + done, rounds);
        done += rounds * ROUND;
    }
#endif
    for (; done < count; done += ROUND)
        for (int i = 0; i < CHAINS; i++)
            chains[i] = fold(chains[i], powers, word_at(bytes + done, i));
    for (int i = 1; i < CHAINS; i++)
        chains[i] = fold(chains[i - 1], by_word[kind], chains[i]);
    _mm_storeu_si128((__m128i *)head, reversed(chains[CHAINS - 1]));
    return bb_crc(kind, head, WORD);
}
