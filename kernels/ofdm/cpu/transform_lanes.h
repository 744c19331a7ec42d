/* The vector transform, which is compiled for 16 registers and for 32.
 *
 * Lane l holds samples l, l + 8, l + 16 and so on, with real and imaginary parts apart. All lanes go through the same
 * transform of an eighth of the size, which needs no shuffle: passes of radix 8 by decimation in frequency, in place,
 * with the plan's `twiddles`. That leaves each bin at its `place`. The last pass transposes eight bins, applies
 * `last_twiddles`, and joins the lanes. An inverse transform is the same with real and imaginary parts exchanged. */
#ifndef BB_KERNELS_OFDM_CPU_TRANSFORM_LANES_H
#define BB_KERNELS_OFDM_CPU_TRANSFORM_LANES_H

#include "kernels/common/cpu/avx2.h"
#include "kernels/ofdm/cpu/transform.h"

struct values {
    __m256 re, im;
};

UNROLLED struct values plus(struct values a, struct values b)
{
    return (struct values){a.re + b.re, a.im + b.im};
}

UNROLLED struct values minus(struct values a, struct values b)
{
    return (struct values){a.re - b.re, a.im - b.im};
}

UNROLLED struct values times(struct values a, __m256 re, __m256 im)
{
    return (struct values){_mm256_fmsub_ps(a.re, re, a.im * im), _mm256_fmadd_ps(a.re, im, a.im * re)};
}

UNROLLED void four_points(struct values *x, int step)
{
    struct values sum = plus(x[0], x[2 * step]), difference = minus(x[0], x[2 * step]);
    struct values odd_sum = plus(x[step], x[3 * step]), odd = minus(x[step], x[3 * step]);
    x[0] = plus(sum, odd_sum);
    x[2 * step] = minus(sum, odd_sum);
    x[step] = (struct values){difference.re + odd.im, difference.im - odd.re};
    x[3 * step] = (struct values){difference.re - odd.im, difference.im + odd.re};
}

UNROLLED void eight_points(struct values x[8])
{
    four_points(x, 2);
    four_points(x + 1, 2);
    __m256 half = _mm256_set1_ps((float)M_SQRT1_2);
    struct values a = x[0], b = x[2], c = x[4], d = x[6], e = x[1], g = x[5];
    struct values f = {x[3].re + x[3].im, x[3].im - x[3].re}, h = {x[7].im - x[7].re, x[7].re + x[7].im};
    x[0] = plus(a, e);
    x[4] = minus(a, e);
    x[1] = (struct values){_mm256_fmadd_ps(half, f.re, b.re), _mm256_fmadd_ps(half, f.im, b.im)};
    x[5] = (struct values){_mm256_fnmadd_ps(half, f.re, b.re), _mm256_fnmadd_ps(half, f.im, b.im)};
    x[2] = (struct values){c.re + g.im, c.im - g.re};
    x[6] = (struct values){c.re - g.im, c.im + g.re};
    x[3] = (struct values){_mm256_fmadd_ps(half, h.re, d.re), _mm256_fnmadd_ps(half, h.im, d.im)};
    x[7] = (struct values){_mm256_fnmadd_ps(half, h.re, d.re), _mm256_fmadd_ps(half, h.im, d.im)};
}

UNROLLED void twiddle_and_store(struct values x[8], const struct bb_complex *twiddles, struct values *out, size_t step)
{
    out[0] = x[0];
    EACH (i, 7)
        out[(i + 1) * step] =
            times(x[i + 1], _mm256_broadcast_ss(&twiddles[i + 1].re), _mm256_broadcast_ss(&twiddles[i + 1].im));
}

UNROLLED struct values samples_at(const void *samples, size_t index, enum bb_sample_format format, bool inverse)
{
    __m256 re, im;
    if (format == BB_SAMPLES_CI16) {
        __m256i pairs = load_bytes((const __m256i *)samples + index);
        re = _mm256_cvtepi32_ps(_mm256_madd_epi16(pairs, _mm256_set1_epi32(1)));
        im = _mm256_cvtepi32_ps(_mm256_srai_epi32(pairs, 16));
    } else {
        const float *floats = (const float *)samples + 16 * index;
        __m256 low = _mm256_loadu2_m128(floats + 8, floats), high = _mm256_loadu2_m128(floats + 12, floats + 4);
        re = _mm256_shuffle_ps(low, high, 0x88);
        im = _mm256_shuffle_ps(low, high, 0xdd);
    }
    return inverse ? (struct values){im, re} : (struct values){re, im};
}

UNROLLED void first_pass(const struct bb_transform_job *job, enum bb_sample_format format, bool inverse, size_t eighth,
                         struct values *work)
{
    const struct bb_transform_job copy = *job;
    for (size_t i = 0; i < eighth; i++) {
        struct values x[8];
        EACH (part, 8)
            x[part] = samples_at(copy.eighths[part], i, format, inverse);
        eight_points(x);
        twiddle_and_store(x, copy.plan->twiddles + 8 * i, work + i, eighth + 1);
    }
}

/* The remaining passes on one eighth, which stays in the first cache. */
UNROLLED void middle_passes(const struct bb_complex *twiddles, size_t length, struct values *work,
                            struct bb_prefetch *prefetch)
{
    size_t span = length;
    for (; span > 8; twiddles += span, span /= 8)
        for (struct values *first = work; first < work + length; first += span)
            for (size_t i = 0, step = span / 8; i < step; i++) {
                struct values x[8];
                EACH (j, 8)
                    x[j] = first[i + j * step];
                eight_points(x);
                twiddle_and_store(x, twiddles + 8 * i, first + i, step);
                bb_prefetch_line(prefetch);
                bb_prefetch_line(prefetch);
            }
    for (struct values *x = work; span == 8 && x < work + length; x += 8) {
        eight_points(x);
        bb_prefetch_line(prefetch);
        bb_prefetch_line(prefetch);
    }
    for (struct values *x = work; span == 4 && x < work + length; x += 4)
        four_points(x, 1);
    for (struct values *x = work; span == 2 && x < work + length; x += 2) {
        struct values difference = minus(x[0], x[1]);
        x[0] = plus(x[0], x[1]);
        x[1] = difference;
    }
}

/* Four lanes of eight rows, as four vectors. */
UNROLLED void transpose(const float *const rows[8], int offset, __m256 out[4])
{
    __m256 in[4];
    EACH (i, 4)
        in[i] = _mm256_loadu2_m128(rows[i + 4] + offset, rows[i] + offset);
    __m256 a = _mm256_unpacklo_ps(in[0], in[1]), b = _mm256_unpackhi_ps(in[0], in[1]);
    __m256 c = _mm256_unpacklo_ps(in[2], in[3]), d = _mm256_unpackhi_ps(in[2], in[3]);
    out[0] = _mm256_shuffle_ps(a, c, 0x44);
    out[1] = _mm256_shuffle_ps(a, c, 0xee);
    out[2] = _mm256_shuffle_ps(b, d, 0x44);
    out[3] = _mm256_shuffle_ps(b, d, 0xee);
}

UNROLLED void last_pass(const struct bb_fft_plan *plan, bool inverse, size_t length, const struct values *work,
                        struct bb_complex *out)
{
    for (size_t first = 0; first < length; first += 8) {
        const float *rows[8];
        __m256 re[8], im[8];
        EACH (i, 8)
            rows[i] = (const float *)(work + plan->places[first + i]);
        EACH (half, 2) {
            transpose(rows, 4 * half, re + 4 * half);
            transpose(rows, 8 + 4 * half, im + 4 * half);
        }
        struct values x[8] = {{re[0], im[0]}};
        EACH (i, 7) {
            const struct bb_fft_lanes *twiddle = &plan->last_twiddles[first + i + 1];
            x[i + 1] =
                times((struct values){re[i + 1], im[i + 1]}, _mm256_load_ps(twiddle->re), _mm256_load_ps(twiddle->im));
        }
        eight_points(x);
        EACH (i, 8) {
            struct values value = inverse ? (struct values){x[i].im, x[i].re} : x[i];
            struct bb_complex *to = out + first + (inverse ? i : i ^ 4) * length;
            store(to, 0, _mm256_unpacklo_ps(value.re, value.im));
            store(to, 1, _mm256_unpackhi_ps(value.re, value.im));
        }
    }
}

static void transform(const struct bb_transform_job *job, struct bb_transform_scratch *scratch)
{
    const struct bb_fft_plan *plan = job->plan;
    if (plan->size & (plan->size - 1) || (plan->inverse && job->format != BB_SAMPLES_CF32)) {
        bb_transform_plain(job, scratch);
        return;
    }
    struct values *work = (struct values *)scratch;
    size_t length = (size_t)plan->size / BB_FFT_LANES, eighth = length / 8;
    if (plan->inverse)
        first_pass(job, BB_SAMPLES_CF32, true, eighth, work);
    else if (job->format == BB_SAMPLES_CF32)
        first_pass(job, BB_SAMPLES_CF32, false, eighth, work);
    else
        first_pass(job, BB_SAMPLES_CI16, false, eighth, work);
    struct bb_prefetch prefetch = job->prefetch;
    for (size_t part = 0; part < 8; part++)
        middle_passes(plan->twiddles + length, eighth, work + part * (eighth + 1), &prefetch);
    if (plan->inverse)
        last_pass(plan, true, length, work, job->out);
    else
        last_pass(plan, false, length, work, job->out);
}

#endif
