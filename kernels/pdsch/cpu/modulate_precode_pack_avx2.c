/* Eight subcarriers at a time, with real and imaginary parts in vectors of their own, so that the products need no
 * shuffle. Each value is rounded as in modulate_avx2.c, matmul_avx2.c and pack_avx2.c. */
#include "kernels/ofdm/cpu/pack.h"
#include "kernels/ofdm/cpu/pack_avx2.h"
#include "kernels/pdsch/cpu/stages.h"
#include "nr/dmrs.h"

enum {
    WIDTH = 8,
    PAIR_VECTORS = 3,
    VALUE_BYTES = 2 * sizeof(int16_t),
    PRG_BYTES = BB_MAX_BEAM_PRBS * BB_SUBCARRIERS * VALUE_BYTES
};

struct values {
    __m256 re, im;
};

struct points {
    struct values of_layer[BB_MAX_USER_LAYERS];
};

/* What is the same all along a symbol. */
struct setting {
    __m256i table;
    __m256 step;
    struct values gain;
    __m256i word_order, byte_order; /* to the row's, from values and from four real parts and four imaginary ones */
    /* Of DM-RS: see turns_of; and where the subcarriers that a PRB's last four repeat begin, in bytes. */
    __m256i to_top[2];
    int repeated_from;
    size_t weights_per_antenna, row_bytes;
    size_t ahead; /* to what is fetched of a row */
    int antennas;
};

UNROLLED __m256i places(void)
{
    return _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
}

UNROLLED __m256i in_pairs(void)
{
    return _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15));
}

/* Each half gets the indices of four subcarriers. Those of the second begin at its byte `*second`. */
UNROLLED __m256i load_indices(const uint8_t *qam_indices, int layers, int *second)
{
    *second = layers == 4 ? 0 : layers == 2 ? 8 : 4;
    if (layers == 4)
        return load_bytes(qam_indices);
    if (layers == 3)
        return _mm256_loadu2_m128i((const __m128i *)(qam_indices + 8), (const __m128i *)qam_indices);
    if (layers == 2)
        return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)qam_indices));
    return _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)qam_indices));
}

UNROLLED __m256i axis_levels(const struct setting *s, __m256i axis)
{
    axis &= _mm256_set1_epi8(0x55);
    return _mm256_shuffle_epi8(s->table, (axis | _mm256_srli_epi16(axis, 3)) & _mm256_set1_epi8(15));
}

/* Some vectors, whose first subcarriers are so far `apart`. */
UNROLLED void modulate(const struct setting *s, const uint8_t *qam_indices, int layers, int vectors, int apart,
                       struct points *points)
{
    int second = 0;
    __m256i real[PAIR_VECTORS], imaginary[PAIR_VECTORS];
    EACH (v, vectors) {
        __m256i indices = load_indices(qam_indices + v * apart * layers, layers, &second);
        real[v] = axis_levels(s, indices);
        imaginary[v] = axis_levels(s, _mm256_srli_epi16(indices, 1));
        /* All are looked up before any is needed. */
        X86_HINT(__asm__ volatile("" : "+x"(real[v]), "+x"(imaginary[v])));
    }
    EACH (layer, layers) {
        /* The layer's levels, each to the top of a word. */
        int at = 0x00808080 + (layer << 24), on = layers << 24, later = at + (second << 24);
        __m256i order =
            _mm256_setr_epi32(at, at + on, at + 2 * on, at + 3 * on, later, later + on, later + 2 * on, later + 3 * on);
        EACH (v, vectors)
            points[v].of_layer[layer] =
                (struct values){_mm256_cvtepi32_ps(_mm256_shuffle_epi8(real[v], order)) * s->step,
                                _mm256_cvtepi32_ps(_mm256_shuffle_epi8(imaginary[v], order)) * s->step};
    }
}

/* The first layer begins a sum. The barrier keeps the products in this order, in which the sums fit the registers. */
UNROLLED void add_layer(struct sum *sum, bool first, __m256 real, __m256 imaginary, __m256 value)
{
    X86_HINT(__asm__ volatile("" : "+x"(value)));
    sum->by_real = first ? _mm256_mul_ps(real, value) : _mm256_fmadd_ps(real, value, sum->by_real);
    sum->by_imaginary = first ? _mm256_mul_ps(imaginary, value) : _mm256_fmadd_ps(imaginary, value, sum->by_imaginary);
    X86_HINT(__asm__ volatile("" : "+x"(sum->by_real), "+x"(sum->by_imaginary)));
}

/* Some vectors of one antenna. */
UNROLLED void precode(const struct bb_complex *weights, const struct points *points, int layers, int vectors,
                      struct values *out)
{
    struct sum re[PAIR_VECTORS], im[PAIR_VECTORS];
    EACH (layer, layers) {
        __m256 real = _mm256_broadcast_ss(&weights[layer].re), imaginary = _mm256_broadcast_ss(&weights[layer].im);
        EACH (v, vectors) {
            add_layer(&re[v], layer == 0, real, imaginary, points[v].of_layer[layer].re);
            add_layer(&im[v], layer == 0, real, imaginary, points[v].of_layer[layer].im);
        }
    }
    EACH (v, vectors)
        out[v] = (struct values){re[v].by_real + im[v].by_imaginary, im[v].by_real - re[v].by_imaginary};
}

UNROLLED __m256i quantize(const struct setting *s, struct values sum, bool rotated)
{
    struct values scaled = {s->gain.re * sum.re, s->gain.re * sum.im};
    if (rotated)
        scaled = (struct values){_mm256_fmsub_ps(s->gain.re, sum.re, s->gain.im * sum.im),
                                 _mm256_fmadd_ps(s->gain.re, sum.im, s->gain.im * sum.re)};
    return _mm256_packs_epi32(_mm256_cvtps_epi32(scaled.re), _mm256_cvtps_epi32(scaled.im));
}

/* Writes each antenna's 16-bit levels of one or two PRBs to its row. The two vectors of one PRB overlap. Returns the
 * largest magnitudes, with those of `most`. */
UNROLLED __m256i send_prbs(const struct setting *s, const struct bb_complex *weights, int prbs,
                           const uint8_t *qam_indices, int layers, bool rotated, uint8_t *rows, __m256i most)
{
    int vectors = prbs + 1, apart = prbs == 2 ? WIDTH : BB_SUBCARRIERS - WIDTH;
    struct points points[PAIR_VECTORS];
    modulate(s, qam_indices, layers, vectors, apart, points);
    for (int left = s->antennas; left > 0; left--, weights += s->weights_per_antenna, rows += s->row_bytes) {
        struct values sums[PAIR_VECTORS];
        __asm__ volatile("" : "+m"(points)); /* They are to stay in memory. */
        precode(weights, points, layers, vectors, sums);
        EACH (v, vectors) {
            __m256i levels = quantize(s, sums[v], rotated);
            most = _mm256_max_epu16(most, _mm256_abs_epi16(levels));
            store_bytes(rows + v * apart * VALUE_BYTES, _mm256_shuffle_epi8(levels, s->byte_order));
        }
        EACH (line, prbs)
            __builtin_prefetch(rows + s->ahead + line * BB_CACHE_LINE, 1);
    }
    return most;
}

UNROLLED __m256i send_prg(const struct setting *s, struct bb_prg prg, const uint8_t *qam_indices, int layers,
                          bool rotated, uint8_t *rows, __m256i most)
{
    for (; prg.prbs >= 2; prg.prbs -= 2) {
        most = send_prbs(s, prg.weights, 2, qam_indices, layers, rotated, rows, most);
        qam_indices += 2 * BB_SUBCARRIERS * layers;
        rows += 2 * BB_SUBCARRIERS * VALUE_BYTES;
    }
    return prg.prbs ? send_prbs(s, prg.weights, 1, qam_indices, layers, rotated, rows, most) : most;
}

/* What turns the levels for bits of 0 into those for a PRB's bits of the sequence. All layers have the same pilot but
 * for its sign, so the antennas' values turn with it by quarters: a flip of I, of Q and, after just one, an exchange.
 */
struct turns {
    __m256i order, signs;
};

/* `to_top` has for each I and Q the power of two that takes its bit to the top. */
UNROLLED struct turns turns_of(int bits, __m256i to_top)
{
    __m256i signs = _mm256_mullo_epi16(_mm256_set1_epi16((short)bits), to_top);
    __m256i exchanged = _mm256_srai_epi32(signs ^ _mm256_slli_epi32(signs, 16), 31) & _mm256_set1_epi8(2);
    return (struct turns){places() ^ exchanged, signs | _mm256_set1_epi16(1)};
}

UNROLLED __m256i turn(const struct setting *s, struct turns turns, __m256i levels)
{
    levels = _mm256_sign_epi16(_mm256_shuffle_epi8(levels, turns.order), turns.signs);
    return _mm256_shuffle_epi8(levels, s->word_order);
}

/* As send_prg, for DM-RS. `points` are those of the first eight subcarriers if all bits are 0. */
UNROLLED __m256i send_pilots(const struct setting *s, struct bb_prg prg, const struct points *points,
                             const uint16_t *bits, int layers, bool rotated, uint8_t *rows, __m256i most)
{
    __m256i plain[BB_MAX_ANTENNAS];
    for (int antenna = 0; antenna < s->antennas; antenna++) {
        struct values sum;
        precode(prg.weights + (size_t)antenna * s->weights_per_antenna, points, layers, 1, &sum);
        plain[antenna] = _mm256_shuffle_epi8(quantize(s, sum, rotated), in_pairs());
        most = _mm256_max_epu16(most, _mm256_abs_epi16(plain[antenna]));
    }
    for (int prb = 0; prb < prg.prbs; prb++, rows += BB_SUBCARRIERS * VALUE_BYTES) {
        struct turns front = turns_of(bits[prb], s->to_top[0]), back = turns_of(bits[prb], s->to_top[1]);
        uint8_t *out = rows;
        for (int antenna = 0; antenna < s->antennas; antenna++, out += s->row_bytes) {
            __m128i last = _mm_loadu_si128((const __m128i *)((const uint8_t *)&plain[antenna] + s->repeated_from));
            store_bytes(out, turn(s, front, plain[antenna]));
            _mm_storeu_si128((__m128i *)(out + WIDTH * VALUE_BYTES),
                             _mm256_castsi256_si128(turn(s, back, _mm256_broadcastsi128_si256(last))));
            __builtin_prefetch(out + s->ahead, 1);
        }
    }
    return most;
}

UNROLLED struct levels levels_at(const uint8_t *rows, int antenna, int prb)
{
    rows += antenna * PRG_BYTES + prb * BB_SUBCARRIERS * VALUE_BYTES;
    return (struct levels){load_bytes(rows),
                           _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(rows + WIDTH * VALUE_BYTES)))};
}

/* From the rows of levels to each antenna's PRBs. Those that are at full scale get nonsense. */
UNROLLED void compress(const struct bb_cell *cell, struct bb_prb_format format, const uint8_t *rows, int prbs,
                       uint8_t *out)
{
    size_t row_bytes = bb_cell_row_offset(cell, 0, 1), prb_bytes = (size_t)(3 * format.bits) + format.bfp;
    int antennas = cell->antennas, magnitudes[BB_MAX_ANTENNAS][BB_MAX_BEAM_PRBS];
    struct orders orders = orders_for(format.bits);
    for (int antenna = 0; antenna < antennas; antenna++)
        for (int prb = 0; prb < prbs; prb++)
            magnitudes[antenna][prb] = format.bfp ? magnitude_of(levels_at(rows, antenna, prb)) : 0;
    for (int antenna = 0; antenna < antennas; antenna++, out += row_bytes) {
        __builtin_prefetch(out + 3 * BB_CACHE_LINE, 1);
        __builtin_prefetch(out + 4 * BB_CACHE_LINE, 1);
        for (int prb = 0; prb < prbs; prb++)
            pack_levels(format, levels_at(rows, antenna, prb), magnitudes[antenna][prb], orders,
                        out + (size_t)prb * prb_bytes);
    }
}

static __attribute__((noinline)) void compress_prg(const struct bb_cell *cell, const uint8_t *rows, int prbs,
                                                   uint8_t *out)
{
    struct bb_prb_format format = bb_prb_format_of(cell);
    if (format.bfp && format.bits == 9)
        compress(cell, (struct bb_prb_format){9, true}, rows, prbs, out);
    else
        compress(cell, format, rows, prbs, out);
}

UNROLLED __m256i to_top_of(int dmrs_type, int first)
{
    uint16_t powers[2 * WIDTH];
#pragma GCC unroll 16
    for (int i = 0; i < 2 * WIDTH; i++)
        powers[i] = (uint16_t)(0x8000 >> (2 * bb_dmrs_pilot_at(dmrs_type, first + i / 2) + i % 2));
    return load_bytes(powers);
}

/* Without compression at 16 bits, the levels are `whole`, and go out as they are but for the order of their bytes. */
static struct setting setting_of(const struct bb_sending_job *job, bool whole)
{
    const struct bb_pack_job *pack = job->pack;
    float gain = bb_iq_level_gain(bb_prb_format_of(pack->cell), pack->gain);
    struct bb_complex phasor = pack->phasors ? pack->phasors[job->symbol] : bb_cmake(1, 0);
    bool type_1 = job->dmrs_type == 1;
    return (struct setting){
        .table = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)job->levels->of_code)),
        .step = _mm256_set1_ps(job->levels->step * 0x1p-24f),
        .gain = {_mm256_set1_ps(gain * phasor.re), _mm256_set1_ps(-gain * phasor.im)},
        .word_order = places() ^ _mm256_set1_epi8((char)whole),
        .byte_order = in_pairs() ^ _mm256_set1_epi8((char)whole),
        .to_top = {type_1 ? to_top_of(1, 0) : to_top_of(2, 0), type_1 ? to_top_of(1, WIDTH) : to_top_of(2, WIDTH)},
        .repeated_from = WIDTH % (type_1 ? bb_dmrs_subcarrier(1, 0, 2) : bb_dmrs_subcarrier(2, 0, 2)) * VALUE_BYTES,
        .weights_per_antenna = job->weights_per_antenna,
        .row_bytes = whole ? bb_cell_row_offset(pack->cell, 0, 1) : PRG_BYTES,
        .ahead = whole ? PRG_BYTES : 0,
        .antennas = pack->cell->antennas,
    };
}

UNROLLED bool send_symbol(const struct bb_sending_job *job, int layers, bool rotated)
{
    _Alignas(BB_CACHE_LINE) uint8_t levels[BB_MAX_ANTENNAS * PRG_BYTES];
    const struct bb_cell *cell = job->pack->cell;
    struct bb_prb_format format = bb_prb_format_of(cell);
    bool whole = !format.bfp && format.bits == 16;
    const struct setting s = setting_of(job, whole);
    const uint8_t *qam_indices = job->qam_indices;
    uint8_t *out = (uint8_t *)job->pack->samples + bb_cell_prb_offset(cell, job->symbol, 0, job->first_prb);
    size_t prb_bytes = bb_cell_prb_bytes(cell);
    __m256i most = _mm256_setzero_si256();
    const uint16_t *bits = job->pilot_bits;
    struct points pilots;
    modulate(&s, qam_indices, layers, 1, 0, &pilots);
    for (const struct bb_prg *prg = job->prgs, *end = prg + job->prg_count; prg < end; prg++) {
        if (bits) {
            most = send_pilots(&s, *prg, &pilots, bits, layers, rotated, whole ? out : levels, most);
            bits += prg->prbs;
        } else {
            most = send_prg(&s, *prg, qam_indices, layers, rotated, whole ? out : levels, most);
            qam_indices += prg->prbs * BB_SUBCARRIERS * layers;
        }
        if (!whole)
            compress_prg(cell, levels, prg->prbs, out);
        out += (size_t)prg->prbs * prb_bytes;
    }
    __m256i above = _mm256_subs_epu16(most, _mm256_set1_epi16((short)(bb_iq_top_level(format) - 1)));
    return _mm256_testz_si256(above, above);
}

UNROLLED bool send_layers(const struct bb_sending_job *job, int layers)
{
    return job->pack->phasors ? send_symbol(job, layers, true) : send_symbol(job, layers, false);
}

bool bb_send_symbol_avx2(const struct bb_sending_job *job)
{
    switch (job->layers) {
    case 1:
        return send_layers(job, 1);
    case 2:
        return send_layers(job, 2);
    case 3:
        return send_layers(job, 3);
    default:
        return send_layers(job, 4);
    }
}
