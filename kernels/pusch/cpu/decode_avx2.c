#include "kernels/pusch/cpu/decode.h"
#include "kernels/pusch/harq_match.h"
#include "kernels/sch/cpu/scrambling_avx2.h"

enum { WIDTH = BB_DEINTERLEAVE_STEP };

/* Transposes 32 symbols, 16 in each half of the vectors. */
UNROLLED void transpose(const int8_t *llrs, int bits, __m256i planes[8])
{
    /* Two symbols' bytes side by side, so that the rest is a transposition of 8 by 8 pairs. */
    __m128i first = _mm_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7), second = _mm_add_epi16(first, _mm_set1_epi16((short)bits));
    __m256i pair_up = _mm256_broadcastsi128_si256(first | _mm_slli_epi16(second, 8));
    __m256i rows[8], pairs[8], quads[8];
    for (int i = 0; i < 8; i++) {
        const int8_t *two = llrs + 2 * i * bits;
        rows[i] =
            _mm256_shuffle_epi8(_mm256_loadu2_m128i((const __m128i *)(two + 16 * bits), (const __m128i *)two), pair_up);
    }
    for (int i = 0; i < 4; i++) {
        pairs[i] = _mm256_unpacklo_epi16(rows[2 * i], rows[2 * i + 1]);
        pairs[4 + i] = _mm256_unpackhi_epi16(rows[2 * i], rows[2 * i + 1]);
    }
    for (int i = 0; i < 4; i++) {
        quads[i / 2 * 4 + i % 2] = _mm256_unpacklo_epi32(pairs[2 * i], pairs[2 * i + 1]);
        quads[i / 2 * 4 + i % 2 + 2] = _mm256_unpackhi_epi32(pairs[2 * i], pairs[2 * i + 1]);
    }
    for (int bit = 0; bit < bits; bit += 2) {
        planes[bit] = _mm256_unpacklo_epi64(quads[bit], quads[bit + 1]);
        planes[bit + 1] = _mm256_unpackhi_epi64(quads[bit], quads[bit + 1]);
    }
}

UNROLLED void deinterleave(struct bb_deinterleave_job job, int bits)
{
    for (int done = 0; done < job.symbols; done += WIDTH) {
        /* The last round overlaps the one before, so as to end with the symbols. */
        int first = bb_max(bb_min(done, job.symbols - WIDTH), 0);
        __m256i planes[8], one = _mm256_set1_epi8(1);
        if (bits == 1)
            planes[0] = load_bytes(job.llrs + first);
        else
            transpose(job.llrs + first * bits, bits, planes);
        /* Each bit of the sequence comes to the top in turn. The ones keep a sign from being 0. */
        __m256i signs = _mm256_slli_epi16(spread_sequence(job.sequence, job.first_bit + first * bits, bits), 8 - bits);
        store_bytes(job.planes + (bits - 1) * job.plane + first, _mm256_sign_epi8(planes[bits - 1], signs | one));
        signs = _mm256_add_epi8(signs, signs) | one;
#pragma GCC unroll 8
        for (int bit = bits - 2; bit >= 0; bit--, signs = _mm256_add_epi8(signs, signs))
            store_bytes(job.planes + bit * job.plane + first, _mm256_sign_epi8(planes[bit], signs));
    }
}

void bb_deinterleave_avx2(const struct bb_deinterleave_job *job)
{
    switch (job->bits_per_symbol) {
    case 2:
        deinterleave(*job, 2);
        break;
    case 4:
        deinterleave(*job, 4);
        break;
    case 6:
        deinterleave(*job, 6);
        break;
    case 8:
        deinterleave(*job, 8);
        break;
    default:
        deinterleave(*job, 1);
    }
}

void bb_combine_llrs_avx2(int8_t *sums, const int8_t *llrs, int count)
{
    __m256i index = _mm256_setr_epi64x(0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x1716151413121110, 0x1f1e1d1c1b1a1918);
    for (int i = 0; i < count; i += WIDTH) {
        __m256i before = load_bytes(sums + i);
        __m256i after = limit_bytes(_mm256_adds_epi8(before, load_bytes(llrs + i)), BB_LLR_MAX);
        if (count - i < WIDTH)
            after = _mm256_blendv_epi8(before, after, _mm256_cmpgt_epi8(_mm256_set1_epi8((char)(count - i)), index));
        store_bytes(sums + i, after);
    }
}

/* Adds the products of unsigned and signed bytes, four to a word. */
static __m256i add_products(__m256i sums, __m256i sizes, __m256i values)
{
    return _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(sizes, values), _mm256_set1_epi16(1)));
}

static int add_words(__m256i words)
{
    __m128i half = _mm_add_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
    half = _mm_hadd_epi32(half, half);
    return _mm_cvtsi128_si32(_mm_hadd_epi32(half, half));
}

void bb_correlate_llrs_avx2(struct bb_llr_correlation *correlation, const int8_t *llrs, const uint8_t *qam_indices,
                            int bit, int count)
{
    __m256i one = _mm256_set1_epi8(1), zero = _mm256_setzero_si256(), mask = _mm256_set1_epi8((char)(1 << bit));
    __m256i sum = zero, energy = zero, wrong = zero, expected = zero;
    int whole = count - count % WIDTH;
    for (int i = 0; i < whole; i += WIDTH) {
        __m256i flip = _mm256_cmpeq_epi8(load_bytes(qam_indices + i) & mask, mask);
        __m256i llr = _mm256_sub_epi8(load_bytes(llrs + i) ^ flip, flip), size = _mm256_abs_epi8(llr);
        __m256i rest = _mm256_sub_epi8(_mm256_set1_epi8(BB_LLR_MAX), size);
        __m256i falling = _mm256_avg_epu8(zero, _mm256_avg_epu8(rest, zero));
        sum = add_products(sum, one, llr);
        energy = add_products(energy, size, size);
        wrong = add_products(wrong, size, size & _mm256_cmpgt_epi8(zero, llr));
        expected = add_products(expected, one, _mm256_min_epi8(size, falling));
    }
    correlation->sum += add_words(sum);
    correlation->energy += add_words(energy);
    correlation->wrong += add_words(wrong);
    correlation->expected += add_words(expected);
    bb_correlate_llrs_plain(correlation, llrs + whole, qam_indices + whole, bit, count - whole);
}
