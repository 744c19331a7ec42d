/* Prints a hash of what each intrinsic gives for many seeded operands. Built for x86 it says what the processor does,
 * and built for aarch64 what kernels/common/cpu/neon.h does; neon_test.sh compares the two. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "kernels/common/cpu/intrinsics.h"

enum { ROUNDS = 2000, BYTES = 32 };

union operand {
    __m256i i;
    __m256 f;
    __m128i hi[2];
    __m128 hf[2];
    uint8_t bytes[BYTES];
    float floats[BYTES / 4];
};

static union operand operands[ROUNDS][3];

static uint64_t draw(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return state ^ state >> 32;
}

/* The ends of ranges and small counts, in lanes of 1 to 8 bytes; or floats that round, overflow or are not numbers. */
static void fill(union operand *operand, int kind)
{
    static const float floats[] = {0,       -0.0f,    0.5f,           -1.5f,    2.5f,      32767.5f, 1e-40f,
                                   0x1p31f, -0x1p31f, 0x1.fffffep30f, INFINITY, -INFINITY, NAN,      -NAN};
    int size = kind < 4 ? 1 << kind : 4;
    for (int at = 0; at < BYTES; at += size) {
        uint64_t top = 1ull << (8 * size - 1);
        uint64_t any = draw(), values[] = {0, ~0ull, top, top - 1, any % 70, 256 + any % 8, any, any};
        float value = kind == 4 ? floats[draw() % (sizeof floats / sizeof *floats)] : (int32_t)draw() * 0x1p-17f;
        memcpy(operand->bytes + at, kind < 4 ? (void *)&values[draw() % 8] : &value, (size_t)size);
    }
}

/* With `any_nan`, the result is floats, and one NaN is as good as another. */
static uint64_t add_to_hash(uint64_t hash, const void *result, size_t bytes, int any_nan)
{
    for (size_t at = 0; at < bytes; at += 4) {
        uint32_t word;
        memcpy(&word, (const char *)result + at, sizeof word);
        hash = (hash ^ (any_nan && word << 1 > 0xff000000 ? UINT32_MAX : word)) * 0x100000001b3;
        hash ^= hash >> 29;
    }
    return hash;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SHOW(text, expression, any_nan)                                                                                \
    {                                                                                                                  \
        uint64_t hash = 0;                                                                                             \
        for (int round = 0; round < ROUNDS; round++) {                                                                 \
            __attribute__((unused)) union operand a = operands[round][0], b = operands[round][1],                      \
                                                  c = operands[round][2];                                              \
            __auto_type result = (expression);                                                                         \
            hash = add_to_hash(hash, &result, sizeof result, any_nan);                                                 \
        }                                                                                                              \
        printf("%016llx %s\n", (unsigned long long)hash, text);                                                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define BITS(expression) SHOW(#expression, expression, 0)
#define NUMBERS(expression) SHOW(#expression, expression, 1)

/* A 128-bit intrinsic that is not here is what its 256-bit one does to each half. */
#define INTEGERS(name) BITS(_mm256_##name(a.i, b.i))
#define FLOATS(name) BITS(_mm256_##name(a.f, b.f))
#define NARROW(name) INTEGERS(name##8) INTEGERS(name##16)
#define ALL(name) NARROW(name) INTEGERS(name##32)
#define SHIFT(name) BITS(_mm256_##name(a.i, 3)) BITS(_mm256_##name(a.i, b.bytes[0]))
#define SHIFT_BY(name) BITS(_mm256_##name(a.i, b.hi[0]))

/* clang-format off */

static void show_integers(void)
{
    ALL(add_epi) ALL(sub_epi) ALL(cmpeq_epi) ALL(cmpgt_epi) ALL(sign_epi)
    ALL(min_epi) ALL(max_epi) ALL(min_epu) ALL(max_epu)
    NARROW(adds_epi) NARROW(subs_epi) NARROW(adds_epu) NARROW(subs_epu) NARROW(avg_epu)
    BITS(_mm256_abs_epi8(a.i)) BITS(_mm256_abs_epi16(a.i)) BITS(_mm256_abs_epi32(a.i))
    INTEGERS(and_si256) INTEGERS(andnot_si256) INTEGERS(or_si256) INTEGERS(xor_si256)
    INTEGERS(cmpeq_epi64) INTEGERS(cmpgt_epi64) INTEGERS(hadd_epi32) BITS(_mm256_blendv_epi8(a.i, b.i, c.i))
    INTEGERS(mullo_epi16) INTEGERS(mullo_epi32) INTEGERS(mulhi_epu16) INTEGERS(mulhrs_epi16)
    INTEGERS(madd_epi16) INTEGERS(maddubs_epi16) INTEGERS(packs_epi16) INTEGERS(packs_epi32)
    SHIFT(slli_epi16) SHIFT(slli_epi32) SHIFT(slli_epi64) SHIFT(srli_epi16) SHIFT(srli_epi32) SHIFT(srli_epi64)
    SHIFT(srai_epi16) SHIFT(srai_epi32) INTEGERS(sllv_epi32) INTEGERS(srlv_epi32) INTEGERS(sllv_epi64)
    SHIFT_BY(sll_epi16) SHIFT_BY(sll_epi32) SHIFT_BY(sll_epi64) SHIFT_BY(sra_epi16)
    SHIFT_BY(srl_epi16) SHIFT_BY(srl_epi32) SHIFT_BY(srl_epi64)
    BITS(_mm256_cvtepu8_epi16(a.hi[0])) BITS(_mm256_cvtepi8_epi16(a.hi[0]))
    BITS(_mm256_cvtepi8_epi32(a.hi[0])) BITS(_mm256_cvtepi16_epi32(a.hi[0]))
    BITS(_mm_clmulepi64_si128(a.hi[0], b.hi[0], 0x00)) BITS(_mm_clmulepi64_si128(a.hi[0], b.hi[0], 0x11))
    BITS(_mm_clmulepi64_si128(a.hi[0], b.hi[0], 0x01)) BITS(_mm_clmulepi64_si128(a.hi[0], b.hi[0], 0x10))
    BITS(_mm256_movemask_epi8(a.i)) BITS(_mm_minpos_epu16(a.hi[0]))
    BITS(_mm256_testz_si256(a.i & b.i, c.i & _mm256_set1_epi64x(1)))
}

static void show_floats(void)
{
    NUMBERS(_mm256_add_ps(a.f, b.f)) NUMBERS(_mm256_sub_ps(a.f, b.f)) NUMBERS(_mm256_mul_ps(a.f, b.f))
    NUMBERS(_mm256_div_ps(a.f, b.f)) NUMBERS(_mm256_addsub_ps(a.f, b.f)) NUMBERS(_mm256_hadd_ps(a.f, b.f))
    NUMBERS(_mm256_fmadd_ps(a.f, b.f, c.f)) NUMBERS(_mm256_fmsub_ps(a.f, b.f, c.f))
    NUMBERS(_mm256_fmaddsub_ps(a.f, b.f, c.f)) NUMBERS(_mm256_fmsubadd_ps(a.f, b.f, c.f))
    NUMBERS(_mm256_addsub_ps(a.f * b.f, b.f * c.f))
    NUMBERS(_mm256_fnmadd_ps(a.f, b.f, c.f)) NUMBERS(_mm256_sqrt_ps(a.f))
    FLOATS(min_ps) FLOATS(max_ps) FLOATS(and_ps) FLOATS(andnot_ps) FLOATS(or_ps) FLOATS(xor_ps)
    BITS(_mm256_blendv_ps(a.f, b.f, c.f)) BITS(_mm256_cvtps_epi32(a.f)) BITS(_mm256_cvtepi32_ps(a.i))
}

static void show_shuffles(void)
{
    ALL(unpacklo_epi) ALL(unpackhi_epi) INTEGERS(unpacklo_epi64) INTEGERS(unpackhi_epi64)
    FLOATS(unpacklo_ps) FLOATS(unpackhi_ps) BITS(_mm256_moveldup_ps(a.f)) BITS(_mm256_movehdup_ps(a.f))
    BITS(_mm256_permute_ps(a.f, 0x9c)) BITS(_mm256_shuffle_ps(a.f, b.f, 0x72)) BITS(_mm_movehl_ps(a.hf[0], b.hf[0]))
    BITS(_mm256_blend_ps(a.f, b.f, 0x92)) BITS(_mm256_blend_epi32(a.i, b.i, 0x6d))
    BITS(_mm256_permute4x64_epi64(a.i, 0x8d)) BITS(_mm256_permute2x128_si256(a.i, b.i, 0x21))
    BITS(_mm256_permute2f128_ps(a.f, b.f, 0x03)) BITS(_mm256_permute2f128_ps(a.f, b.f, 0x28))
    BITS(_mm256_alignr_epi8(a.i, b.i, 5)) BITS(_mm256_bsrli_epi128(a.i, 12)) INTEGERS(shuffle_epi8)
    BITS(_mm256_permutevar_ps(a.f, b.i)) BITS(_mm256_permutevar8x32_ps(a.f, b.i)) INTEGERS(permutevar8x32_epi32)
}

static void show_moves(void)
{
    BITS(_mm256_castps256_ps128(a.f)) BITS(_mm256_castsi256_si128(a.i))
    BITS(_mm256_extractf128_ps(a.f, 1)) BITS(_mm256_extracti128_si256(a.i, 1))
    BITS(_mm256_set_m128(a.hf[0], b.hf[0])) BITS(_mm256_set_m128i(a.hi[0], b.hi[0]))
    BITS(_mm256_setr_m128(a.hf[0], b.hf[0])) BITS(_mm256_setr_m128i(a.hi[0], b.hi[0]))
    BITS(_mm256_zextps128_ps256(a.hf[0])) BITS(_mm256_zextsi128_si256(a.hi[0]))
    BITS(_mm_cvtsi128_si32(a.hi[0])) BITS(_mm_cvtsi32_si128((int)a.i[0])) BITS(_mm_cvtss_f32(a.hf[0]))
    BITS(_mm256_broadcastsi128_si256(a.hi[0])) BITS(_mm256_broadcastq_epi64(a.hi[0]))
    BITS(_mm_broadcastw_epi16(a.hi[0])) BITS(_mm256_broadcast_ss(a.floats + 1)) BITS(_mm_set_epi64x(a.i[0], b.i[0]))
    BITS(_mm256_loadu2_m128(a.floats + 1, b.floats)) BITS(_mm256_loadu2_m128i(a.hi, b.hi)) BITS(_mm_loadl_epi64(a.hi))
    BITS(_mm_loadh_pi(a.hf[0], (__m64 *)b.hf)) BITS(_mm256_maskload_ps(a.floats, b.i))
    BITS((_mm256_maskstore_ps(a.floats, b.i, c.f), a)) BITS((_mm256_storeu2_m128i(a.hi, a.hi + 1, b.i), a))
    BITS((_mm_storel_epi64(a.hi, b.hi[0]), a)) BITS((_mm_storel_pi((__m64 *)a.hf, b.hf[0]), a))
    BITS((_mm_storeh_pi((__m64 *)a.hf, b.hf[0]), a))
}

/* clang-format on */

int main(void)
{
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < 3; i++)
            fill(&operands[round][i], round % 6);
    show_integers();
    show_floats();
    show_shuffles();
    show_moves();
    return 0;
}
