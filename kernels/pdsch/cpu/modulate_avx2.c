#include "kernels/common/cpu/avx2.h"
#include "kernels/pdsch/cpu/stages.h"

UNROLLED void map(const struct bb_qam_job *job, int layers)
{
    const struct bb_complex *points = job->points;
    BB_EACH_BIT (symbol, job->symbols)
        for (int layer = 0; layer < layers; layer++) {
            const uint8_t *qam_indices = job->qam_indices[symbol] + layer;
            struct bb_complex *out = job->rows[layer] + symbol * BB_SUBCARRIERS;
            for (int v = 0; v < PRB_VECTORS; v++, qam_indices += PER_VECTOR * layers) {
                __m256 low =
                    _mm256_blend_ps(broadcast(points + qam_indices[0]), broadcast(points + qam_indices[layers]), 0x0c);
                __m256 high = _mm256_blend_ps(broadcast(points + qam_indices[2 * layers]),
                                              broadcast(points + qam_indices[3 * layers]), 0xc0);
                store(out, v, _mm256_blend_ps(low, high, 0xf0));
            }
        }
}

/* Four subcarriers are then 16 QAM indices, whose levels come from a table in a register. */
static void map_four_layers(const struct bb_qam_job *job)
{
    __m256i table = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)job->levels.of_code));
    __m256 step = _mm256_set1_ps(job->levels.step * 0x1p-24f);
    /* Layer 0's levels, each to the top of a word. */
    __m256i order = _mm256_broadcastsi128_si256(_mm_setr_epi32(0x00808080, 0x01808080, 0x08808080, 0x09808080));
    struct bb_complex *rows[4] = {job->rows[0], job->rows[1], job->rows[2], job->rows[3]};
    BB_EACH_BIT (symbol, job->symbols) {
        const __m128i *qam_indices = (const __m128i *)job->qam_indices[symbol];
        for (int v = 0; v < PRB_VECTORS; v++) {
            __m256i axes = _mm256_cvtepu8_epi16(_mm_loadu_si128(qam_indices + v));
            axes = (axes | _mm256_slli_epi16(axes, 7)) & _mm256_set1_epi8(0x55);
            __m256i levels = _mm256_shuffle_epi8(table, (axes | _mm256_srli_epi16(axes, 3)) & _mm256_set1_epi8(15));
            for (int layer = 0; layer < 4; layer++) {
                __m256i own = _mm256_shuffle_epi8(levels, _mm256_add_epi32(order, _mm256_set1_epi32(2 * layer << 24)));
                store(rows[layer] + symbol * BB_SUBCARRIERS, v, _mm256_cvtepi32_ps(own) * step);
            }
        }
    }
}

UNROLLED void add_pilots(const struct bb_pilot_symbol *pilots, int layer, struct bb_complex *row, bool has_data)
{
    __m256i bits = _mm256_set1_epi32(pilots->bits);
    for (int v = 0; v < PRB_VECTORS; v++) {
        __m256i set = _mm256_cmpgt_epi32(bits & load_bytes(pilots->bit_of[layer] + 8 * v), _mm256_setzero_si256());
        __m256 value = _mm256_xor_ps(load(pilots->values[layer], v), _mm256_castsi256_ps(_mm256_slli_epi32(set, 31)));
        if (has_data)
            value += load(row, v);
        store(row, v, value);
    }
}

void bb_map_qam_avx2(const struct bb_qam_job *job)
{
    if (job->layers == 1)
        map(job, 1);
    else if (job->layers == 4)
        map_four_layers(job);
    else
        map(job, job->layers);
    for (const struct bb_pilot_symbol *pilots = job->pilots; pilots < job->pilots + job->pilot_count; pilots++)
        for (int layer = 0; layer < job->layers; layer++)
            add_pilots(pilots, layer, job->rows[layer] + pilots->symbol * BB_SUBCARRIERS, pilots->has_data);
}
