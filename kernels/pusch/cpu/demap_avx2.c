/* A first pass scales each point to its distance from the first fold. The second makes the folds, in 16-bit fixed point
 * and for two symbols at a time. In one pass, a vector's chain of steps would be longer than a processor looks ahead.
 */
#include <string.h>

#include "kernels/common/cpu/avx2.h"
#include "kernels/common/demap.h"
#include "kernels/pusch/buffers.h"
#include "kernels/pusch/cpu/demap.h"

enum { FRACTION_BITS = 6 }; /* which leaves room for twice the first fold of 256QAM */

/* Of four subcarriers. */
struct scaling {
    __m256 real, imaginary; /* of the factor that takes a point to its distance; the second with alternating signs */
    __m256i fold;
};

/* Of a modulation. */
struct steps {
    float full_scale, saturation, first_fold;
};

UNROLLED struct steps steps_of(int bits)
{
    float step = bb_qam_step(bits), full_scale = (4 * BB_LLR_PER_NAT << FRACTION_BITS) * step;
    return (struct steps){full_scale, bb_saturation_sinr(bits) * full_scale, step * (float)(1 << (bits / 2 - 1))};
}

UNROLLED struct scaling scaling_of(const struct bb_demap_job *job, struct steps steps, int symbol, int v)
{
    __m256 gains = load(job->gains + symbol * job->weights_per_symbol, v), sinr = imaginaries(gains);
    __m256 scale = _mm256_min_ps(steps.saturation / sinr, _mm256_set1_ps(steps.full_scale));
    struct scaling scaling = {.real = reals(gains) * scale,
                              .fold = _mm256_cvtps_epi32(sinr * scale * steps.first_fold)};
    if (job->phasors) {
        scaling.imaginary = _mm256_addsub_ps(_mm256_setzero_ps(), imaginaries(load(job->phasors, v)) * scaling.real);
        scaling.real *= reals(load(job->phasors, v));
    }
    return scaling;
}

/* Of a stream in one term of the matched filter: the channel's parts, each in both places of a value. */
struct taps {
    __m256 real[PRB_VECTORS], imaginary[PRB_VECTORS];
};

UNROLLED void make_taps(const struct bb_matched_filter *filter, struct taps *taps)
{
    for (int i = 0; i < filter->terms * filter->streams; i++)
        EACH (v, PRB_VECTORS) {
            taps[i].real[v] = reals(load(filter->channel + i * BB_SUBCARRIERS, v));
            taps[i].imaginary[v] = imaginaries(load(filter->channel + i * BB_SUBCARRIERS, v));
        }
}

UNROLLED void match(const struct taps *taps, const struct bb_complex *received, int streams, __m256 points[PRB_VECTORS])
{
    struct sum sums[PRB_VECTORS];
    EACH (v, PRB_VECTORS)
        sums[v] = (struct sum){taps->real[v] * load(received, v), taps->imaginary[v] * load(received, v)};
    for (int s = 1; s < streams; s++)
        EACH (v, PRB_VECTORS) {
            __m256 value = load(received + s * BB_PRB_ELEMENTS, v);
            X86_HINT(__asm__("" : "+x"(value))); /* Or it would be loaded for each product. */
            sums[v].by_real = _mm256_fmadd_ps(taps[s].real[v], value, sums[v].by_real);
            sums[v].by_imaginary = _mm256_fmadd_ps(taps[s].imaginary[v], value, sums[v].by_imaginary);
        }
    EACH (v, PRB_VECTORS)
        points[v] = conjugate_total(sums[v]);
}

/* A symbol of the next PRB's streams. */
UNROLLED void fetch_next(const struct bb_demap_job *job, int symbol)
{
    const struct bb_complex *row = job->points + bb_grid_index(job->filter.streams, 1, 0, symbol);
    for (int s = 0; s < job->filter.streams; s++, row += BB_PRB_ELEMENTS) {
        __builtin_prefetch(row);
        __builtin_prefetch(row + BB_LINE_VALUES);
    }
}

UNROLLED void find_points(const struct bb_demap_job *job, const struct taps *taps, int symbol,
                          __m256 points[PRB_VECTORS])
{
    const struct bb_complex *received = job->points + symbol * BB_SUBCARRIERS;
    int streams = job->filter.streams;
    if (!streams) {
        EACH (v, PRB_VECTORS)
            points[v] = load(received, v);
        return;
    }
    match(taps + (job->filter.terms - 1) * streams, received, streams, points);
    for (int term = job->filter.terms - 2; term >= 0; term--) {
        __m256 lower[PRB_VECTORS];
        match(taps + term * streams, received, streams, lower);
        EACH (v, PRB_VECTORS)
            points[v] = _mm256_fmadd_ps(points[v], _mm256_set1_ps(bb_symbol_time(symbol)), lower[v]);
    }
}

/* What is not a number becomes INT32_MIN, and nothing else does. */
UNROLLED void find_distances(const struct bb_demap_job *job, const struct taps *taps,
                             const struct scaling scalings[PRB_VECTORS], int symbol, __m256i distances[PRB_VECTORS])
{
    __m256 points[PRB_VECTORS], most = _mm256_set1_ps(INT16_MAX);
    find_points(job, taps, symbol, points);
    EACH (v, PRB_VECTORS)
        points[v] = _mm256_fmsubadd_ps(points[v], _mm256_broadcast_ss(&job->cfo_phasor[symbol].re),
                                       swapped(points[v]) * _mm256_broadcast_ss(&job->cfo_phasor[symbol].im));
    EACH (v, PRB_VECTORS) {
        __m256 distance = points[v] * scalings[v].real;
        if (job->phasors)
            distance = _mm256_fmadd_ps(swapped(points[v]), scalings[v].imaginary, distance);
        distances[v] = _mm256_cvtps_epi32(_mm256_max_ps(-most, _mm256_min_ps(most, distance)));
    }
}

UNROLLED __m256i to_llrs(__m256i low, __m256i high)
{
    __m256i unit = _mm256_set1_epi16(1 << (15 - FRACTION_BITS));
    return limit_bytes(_mm256_packs_epi16(_mm256_mulhrs_epi16(low, unit), _mm256_mulhrs_epi16(high, unit)), BB_LLR_MAX);
}

/* The LLRs of four subcarriers in each of two symbols, eight bytes for each. */
UNROLLED void fold_up(__m256i distance, __m256i fold, int bits, __m256i llrs[2])
{
    __m256i lost = _mm256_cmpeq_epi16(distance, _mm256_set1_epi16(INT16_MIN));
    __m256i levels[4] = {_mm256_andnot_si256(lost, distance)};
    fold = _mm256_andnot_si256(lost, fold);
    for (int level = 1; level < bits / 2; level++, fold = _mm256_srai_epi16(fold, 1))
        levels[level] = _mm256_subs_epi16(fold, _mm256_abs_epi16(levels[level - 1]));
    __m256i even = to_llrs(levels[0], levels[2]), odd = bits > 2 ? to_llrs(levels[1], levels[3]) : levels[1];
    __m256i low = _mm256_unpacklo_epi16(even, odd), high = _mm256_unpackhi_epi16(even, odd);
    llrs[0] = _mm256_unpacklo_epi32(low, high);
    llrs[1] = _mm256_unpackhi_epi32(low, high);
}

/* Nothing is written beyond the PRB's last subcarrier, which is in vector 2. */
UNROLLED void put(int8_t *out, __m256i llrs, int bits, int stride, int v)
{
    out += v * PER_VECTOR * stride;
    if (stride > bits) {
        for (int k = 0; k < PER_VECTOR; k++) {
            long long word = llrs[k];
            memcpy(out + k * stride, &word, (size_t)bits);
        }
    } else if (bits == 8) {
        store_bytes(out, llrs);
    } else {
        __m256i place =
            _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
        __m256i gap = _mm256_cmpgt_epi8(place, _mm256_set1_epi8((char)(bits - 1))) & _mm256_set1_epi8((char)(8 - bits));
        llrs = _mm256_shuffle_epi8(llrs, _mm256_add_epi8(place, gap));
        __m128i low = _mm256_castsi256_si128(llrs), high = _mm256_extracti128_si256(llrs, 1);
        memcpy(out, &low, bits == 6 ? sizeof low : 2 * (size_t)bits);
        memcpy(out + 2 * bits, &high, bits == 6 && v + 1 < PRB_VECTORS ? sizeof high : 2 * (size_t)bits);
    }
}

/* What the first pass leaves for the second. */
struct axes {
    __m256i distances[BB_SYMBOLS][PRB_VECTORS], folds[BB_SYMBOLS][PRB_VECTORS];
    bool steady; /* one set of weights serves all symbols, and only the first of the folds is there */
};

/* `streams` are those of the filter, or 0. */
UNROLLED void scale_points(const struct bb_demap_job *whole, struct steps steps, bool steady, bool rotated, int streams,
                           struct axes *axes)
{
    /* A copy, which cannot alias the output. */
    const struct bb_demap_job job = {.points = whole->points,
                                     .filter = {whole->filter.channel, streams, steady ? 1 : whole->filter.terms},
                                     .gains = whole->gains,
                                     .weights_per_symbol = whole->weights_per_symbol,
                                     .phasors = rotated ? whole->phasors : NULL,
                                     .cfo_phasor = whole->cfo_phasor};
    struct taps taps[BB_MAX_TERMS * BB_MAX_FILTER_STREAMS];
    if (streams)
        make_taps(&job.filter, taps);
    struct scaling scalings[PRB_VECTORS];
    for (int v = 0; steady && v < PRB_VECTORS; v++) {
        scalings[v] = scaling_of(&job, steps, 0, v);
        axes->folds[0][v] = scalings[v].fold;
    }
    axes->steady = steady;
    BB_EACH_BIT (symbol, whole->symbols) {
        for (int v = 0; !steady && v < PRB_VECTORS; v++) {
            scalings[v] = scaling_of(&job, steps, symbol, v);
            axes->folds[symbol][v] = scalings[v].fold;
        }
        find_distances(&job, taps, scalings, symbol, axes->distances[symbol]);
        fetch_next(&job, symbol);
    }
}

static __attribute__((noinline)) void find_axes(const struct bb_demap_job *job, const struct steps *steps,
                                                struct axes *axes)
{
    enum { USUAL_STREAMS = 4 };
    int streams = job->filter.channel ? job->filter.streams : 0;
    bool steady = !job->weights_per_symbol && (!streams || job->filter.terms == 1);
    if (streams == USUAL_STREAMS && steady)
        scale_points(job, *steps, true, false, USUAL_STREAMS, axes);
    else if (streams == USUAL_STREAMS)
        scale_points(job, *steps, false, false, USUAL_STREAMS, axes);
    else if (streams && steady)
        scale_points(job, *steps, true, false, streams, axes);
    else if (streams)
        scale_points(job, *steps, false, false, streams, axes);
    else if (job->phasors)
        scale_points(job, *steps, true, true, 0, axes);
    else if (steady)
        scale_points(job, *steps, true, false, 0, axes);
    else
        scale_points(job, *steps, false, false, 0, axes);
}

UNROLLED void demap(const struct bb_demap_job *job, int bits, struct axes *axes)
{
    const struct steps steps = steps_of(bits);
    find_axes(job, &steps, axes);
    int stride = job->stride, skipped = job->skipped, own_folds = axes->steady ? 0 : -1;
    for (unsigned left = job->symbols; left; left &= left - 1) {
        int first = __builtin_ctz(left);
        left = left & (left - 1) ? left & (left - 1) : left; /* an odd one out goes with itself */
        int second = __builtin_ctz(left);
        int8_t *outs[2] = {job->llrs[first] + skipped, job->llrs[second] + skipped};
        EACH (i, 2)
            __builtin_prefetch(outs[i] + 2 * BB_SUBCARRIERS * stride, 1);
        EACH (v, PRB_VECTORS) {
            __m256i llrs[2];
            fold_up(_mm256_packs_epi32(axes->distances[first][v], axes->distances[second][v]),
                    _mm256_packs_epi32(axes->folds[first & own_folds][v], axes->folds[second & own_folds][v]), bits,
                    llrs);
            put(outs[0], llrs[0], bits, stride, v);
            put(outs[1], llrs[1], bits, stride, v);
        }
    }
}

void bb_demap_avx2(const struct bb_demap_job *job)
{
    struct axes axes;
    switch (job->bits_per_symbol) {
    case 2:
        demap(job, 2, &axes);
        break;
    case 4:
        demap(job, 4, &axes);
        break;
    case 6:
        demap(job, 6, &axes);
        break;
    default:
        demap(job, 8, &axes);
    }
}
